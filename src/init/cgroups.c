/* Makes the cgroup that holds a guest's groups, and gives it to process 1's uid. Process 1 itself stays outside. */
#include "base/file.h"
#include "init/groups.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#define CGROUPS "/sys/fs/cgroup"
#define SANDBOX "sandbox"

static bool set_limit(int dir_fd, const char *name, const char *file, uint64_t value, GError **error) {
    g_autofree char *path = g_build_filename(name, file, NULL);
    g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, value);
    return lz_file_write(dir_fd, path, text, error);
}

/* Each group repeats the limits of the whole, since Java and Go read those of their own cgroup. There is no swap. */
bool lz_guest_set_limits(const LzGuest *guest, int dir_fd, const char *name, GError **error) {
    return set_limit(dir_fd, name, "pids.max", guest->pids, error)
        && (guest->tier == LZ_TIER_GVISOR || set_limit(dir_fd, name, "memory.max", guest->memory, error));
}

/* With the first of the options that the kernel knows. */
static bool open_root(const char *type, LzStrings options, int *out_fd, GError **error) {
    LZ_EACH (option, options) {
        if (mount(type, CGROUPS, type, 0, *option) < 0)
            continue;
        *out_fd = open(CGROUPS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        return (*out_fd >= 0 && umount2(CGROUPS, MNT_DETACH) == 0) || lz_fail(error, errno, "open the guest's cgroups");
    }
    return lz_fail(error, errno, "mount the guest's cgroups");
}

static bool own(int dir_fd, LzStrings names, GError **error) {
    LZ_EACH (name, names)
        if (fchownat(dir_fd, *name, LZ_GUEST_INIT_UID, (gid_t) -1, 0) < 0)
            return lz_fail(error, errno, "take '%s' of the guest's cgroups", *name);
    return true;
}

/* A workload can mount these too, in a user namespace. It must not own the files through which it could leave. */
static bool open_in_gvisor(int *out_fd, GError **error) {
    return open_root("cgroup", LZ_STRINGS("pids"), out_fd, error)
        && (fchmod(*out_fd, 0755) == 0 || lz_fail(error, errno, "make the guest's cgroups writable"))
        && own(*out_fd, LZ_STRINGS(".", "cgroup.procs", "tasks"), error);
}

/* Commands see the sandbox's cgroup as the root. Only a process that is in it can make a namespace for that. */
static bool show_sandbox(int root_fd, GError **error) {
    if (!lz_file_write(root_fd, SANDBOX "/cgroup.procs", "0", error))
        return false;
    if (unshare(CLONE_NEWCGROUP) < 0
        || mount("cgroup2", CGROUPS, "cgroup2", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0)
        return lz_fail(error, errno, "show the guest its cgroup");
    return lz_file_write(root_fd, "cgroup.procs", "0", error);
}

/* favordynmods spares each move a wait for RCU. pids_localevents counts a refused fork where it was tried, as kernels
 * before 6.11 do. With the cpu controller, process 1 weighs as much as all of the workload. To move a child, it must
 * own cgroup.procs where the old cgroup and the new one meet. */
static bool open_in_microvm(const LzGuest *guest, int *out_fd, GError **error) {
    lz_autofd int root_fd = -1;
    /* clang-format off */
    bool is_made = open_root("cgroup2", LZ_STRINGS("favordynmods,pids_localevents", "favordynmods", ""), &root_fd, error)
        && lz_file_write(root_fd, "cgroup.subtree_control", "+cpu +memory +pids", error)
        && (mkdirat(root_fd, SANDBOX, 0755) == 0 || lz_fail(error, errno, "make the guest's cgroup"))
        && show_sandbox(root_fd, error)
        && lz_guest_set_limits(guest, root_fd, SANDBOX, error)
        && lz_file_write(root_fd, SANDBOX "/cgroup.subtree_control", "+memory +pids", error)
        && own(root_fd, LZ_STRINGS("cgroup.procs", SANDBOX), error);
    /* clang-format on */
    if (!is_made)
        return false;
    *out_fd = openat(root_fd, SANDBOX, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *out_fd >= 0 || lz_fail(error, errno, "open the guest's cgroup");
}

bool lz_guest_open_cgroups(const LzGuest *guest, int *out_fd, GError **error) {
    return guest->tier == LZ_TIER_GVISOR ? open_in_gvisor(out_fd, error) : open_in_microvm(guest, out_fd, error);
}
