#include "linux/confine.h"
#include "base/fd.h"
#include "linux/credentials.h"

#include <seccomp.h>
#include <sys/capability.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

bool lz_confine_drop_privileges(uid_t uid, gid_t gid, GError **error) {
    cap_t none = cap_init();
    bool dropped = uid ? lz_credentials_apply(&(LzUser){.uid = uid, .gid = gid}, &(LzCapabilitySets){0}, false, error)
                       : cap_set_proc(none) == 0 || lz_fail(error, errno, "drop the capabilities");
    cap_free(none);
    return dropped && (prctl(PR_SET_DUMPABLE, 0) == 0 || lz_fail(error, errno, "make the process undumpable"));
}

/* The mount is attached nowhere, so it has no way up. */
bool lz_confine_drop_files(GError **error) {
    lz_autofd int context_fd = fsopen("tmpfs", FSOPEN_CLOEXEC);
    lz_autofd int root_fd = context_fd < 0 || fsconfig(context_fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0
        ? -1
        : fsmount(context_fd, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    return (root_fd >= 0 && fchdir(root_fd) == 0 && chroot(".") == 0) || lz_fail(error, errno, "enter an empty root");
}

bool lz_confine_calls(const char *text, const LzCallCondition *conditions, GError **error) {
    g_auto(GStrv) names = g_strsplit(text, " ", -1);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int result = filter ? 0 : -ENOMEM;
    for (const LzCallCondition *row = conditions; row->name && result == 0; row++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(row->name), 1,
                                  SCMP_CMP(row->index, SCMP_CMP_MASKED_EQ, row->mask, row->value));
    for (char **name = names; *name && result == 0; name++)
        result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(*name), 0);
    result = result == 0 ? seccomp_load(filter) : result; /* Which sets no_new_privs too. */
    seccomp_release(filter);
    return result == 0 || lz_fail(error, -result, "load the seccomp filter");
}
