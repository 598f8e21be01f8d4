/* kubelet and containerd keep a pod's files under its uid and its sandbox's id, wherever they have their directories.
 * Neither is known before the pod's volumes are fixed, so a hostPath can get there only by a link, and then to nothing
 * but the pod's own files or a directory that was made up for it. */
#include "base/file.h"
#include "base/text.h"
#include "pod/agent.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Where path lies in its file system, as "MAJOR:MINOR:/PATH", to be freed. NULL if that cannot be found. */
static char *locate(const char *mounts, const char *path) {
    enum { DEVICE = 2, ROOT, POINT, REST };
    struct statx st;
    if (statx(AT_FDCWD, path, 0, STATX_MNT_ID, &st) < 0) /* Not lz_mount_id(), whose ids mountinfo does not have. */
        return NULL;
    g_autofree char *start = g_strdup_printf("\n%llu ", st.stx_mnt_id);
    const char *found = strstr(mounts, start);
    g_autofree char *line = found ? g_strndup(found + 1, strcspn(found + 1, "\n")) : g_strdup("");
    g_auto(GStrv) fields = g_strsplit(line, " ", REST + 1);
    if (g_strv_length(fields) <= REST)
        return NULL;
    g_autofree char *root = g_strcompress(fields[ROOT]);
    g_autofree char *point = g_strcompress(fields[POINT]);
    g_autofree char *place =
        lz_text_path_within(path, point) ? g_build_filename(root, path + strlen(point), NULL) : NULL;
    return place ? g_strconcat(fields[DEVICE], ":", place, NULL) : NULL;
}

/* kubelet binds a subPath into the pod's directory whatever its volume is. A hostPath has no directory of its own
 * there, but may share its name with a volume that has, so the two must also be the same files. */
static bool check_subpath(const char *pod_dir, const char *source, const char *name, GError **error) {
    g_autofree char *text = lz_file_read(AT_FDCWD, "/proc/self/mountinfo", NULL, error);
    if (!text)
        return false;
    g_autofree char *mounts = g_strconcat("\n", text, NULL);
    g_autofree char *volumes = g_build_filename(pod_dir, "volumes", NULL);
    g_autofree char *place = locate(mounts, source);
    g_auto(GStrv) plugins = place ? lz_file_list(AT_FDCWD, volumes, DT_DIR, NULL) : NULL;
    for (char **plugin = plugins; plugin && *plugin; plugin++) {
        const char *below = g_str_equal(*plugin, "kubernetes.io~csi") ? "mount" : NULL;
        g_autofree char *volume = g_build_filename(volumes, *plugin, name, below, NULL);
        g_autofree char *home = locate(mounts, volume);
        if (home && lz_text_path_within(place, home))
            return true;
    }
    return lz_fail(error, 0, "hostPath is not allowed: this is a subPath of '%s', which is not the pod's own", name);
}

static bool is_from_containerd(const LzPod *pod, const char *path) {
    static const char *const folders[] = {"sandboxes", "image-volumes"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *part = g_strdup_printf("/io.containerd.grpc.v1.cri/%s/%s/", folders[i], pod->sandbox_id);
        if (strstr(path, part))
            return true;
    }
    /* What an image declares with VOLUME. */
    g_autofree char *part = g_strdup_printf("/io.containerd.grpc.v1.cri/containers/%s/volumes/", pod->container_id);
    return strstr(path, part);
}

bool lz_pod_pin_source(LzArena *arena, const LzPod *pod, LzMount *mount, GError **error) {
    const char *source = mount->source;
    const char *path = g_path_is_absolute(source) ? lz_arena_keep(arena, realpath(source, NULL)) : NULL;
    if (!path)
        return lz_fail(error, g_path_is_absolute(source) ? errno : EINVAL, "open '%s'", source);
    mount->source = path;
    mount->flags |= LZ_MOUNT_NO_LINKS;
    g_autofree char *part = g_strdup_printf("/pods/%s/", pod->uid);
    const char *found = strstr(path, part);
    g_auto(GStrv) below = g_strsplit(found ? found + strlen(part) : "", "/", 3);
    if (found && g_str_equal(below[0], "volume-subpaths") && below[1]) {
        g_autofree char *pod_dir = g_strndup(path, (size_t) (found - path) + strlen(part));
        return check_subpath(pod_dir, path, below[1], error);
    }
    return (found && g_strv_contains((const char *[]){"volumes", "containers", "etc-hosts", NULL}, below[0]))
        || is_from_containerd(pod, path)
        || lz_fail(error, 0, "hostPath is not allowed: '%s' is not the pod's own", source);
}
