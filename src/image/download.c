/* Has skopeo print a manifest, or copy an image into staging as it is. It checks the digest of each blob. */
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "files/walk.h"
#include "image/image.h"
#include "linux/self.h"
#include "policy/images.h"
#include "storage/tree.h"

#include <stdlib.h>
#include <string.h>

/* The jail's root in staging, and paths in that. */
#define JAIL "download"
#define WORK "/work"
#define IMAGE "image"
#define BLOBS WORK "/" IMAGE
#define OUTPUT "output"

#define LONGEST_STALL (2 * G_TIME_SPAN_MINUTE)

typedef struct {
    LzStrings argv, env;
    const char *flag_prefix; /* Of those that are about the source. */
} Skopeo;

static bool run_skopeo(void *data, GError **error) {
    const Skopeo *skopeo = data;
    execve(*skopeo->argv.items, (char **) skopeo->argv.items, (char **) skopeo->env.items);
    return lz_fail(error, errno, "run it");
}

static void show(LzArena *arena, LzJail *jail, const char *source, const char *target) {
    if (source)
        lz_list_append(arena, jail->binds, ((LzPair){source, target ? target : source}));
}

static void show_system(LzArena *arena, const char *program, LzJail *jail) {
    LzStrings paths = LZ_STRINGS("/dev/null", "/lib", "/lib64", "/usr", jail->has_network ? "/etc" : "/etc/containers");
    LZ_EACH (path, paths)
        show(arena, jail, *path, NULL);
    show(arena, jail, program, "/skopeo");
    if (lz_self_is_rootless() && getenv("HOME"))
        show(arena, jail, lz_arena_printf(arena, "%s/.config/containers", getenv("HOME")), WORK "/.config/containers");
}

/* As Docker does, it takes plain HTTP from the machine itself. */
static bool plan_for_registry(const LzPull *pull, const char *text, int work_fd, LzJail *jail, Skopeo *skopeo,
                              GError **error) {
    static const char *const passed_on[] = {"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY",
                                            "https_proxy", "http_proxy", "no_proxy"};
    LzArena *arena = pull->arena;
    LzReference reference;
    const char *credentials = NULL;
    if (!lz_reference_parse(arena, text, &reference, error)
        || !lz_image_find_credentials(arena, reference.registry, &credentials, error)
        || !lz_file_replace(work_fd, "auth.json", credentials, error)
        || !lz_jails_give(pull, work_fd, "auth.json", error))
        return false;
    const char *resolver = lz_arena_keep(arena, realpath("/etc/resolv.conf", NULL));
    if (resolver && !g_str_has_prefix(resolver, "/etc/"))
        show(arena, jail, resolver, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++)
        if (getenv(passed_on[i]))
            lz_list_append(arena, skopeo->env, lz_arena_printf(arena, "%s=%s", passed_on[i], getenv(passed_on[i])));
    if (lz_reference_is_on_loopback(&reference))
        lz_list_append(arena, skopeo->argv, lz_arena_printf(arena, "%stls-verify=false", skopeo->flag_prefix));
    lz_list_append(arena, skopeo->argv, lz_arena_printf(arena, "%sauthfile=" WORK "/auth.json", skopeo->flag_prefix));
    lz_list_append(arena, skopeo->argv, lz_arena_printf(arena, "docker://%s", reference.text));
    return true;
}

static bool plan_for_file(const LzPull *pull, LzJail *jail, Skopeo *skopeo, GError **error) {
    const LzImageSource *source = &pull->source;
    if (access(source->path, R_OK) < 0)
        return lz_fail(error, errno, "open '%s'", source->path);
    show(pull->arena, jail, source->path, "/source");
    lz_list_append(pull->arena, skopeo->argv,
                   lz_arena_printf(pull->arena, "%s:/source%s", source->transport, source->rest));
    return true;
}

static bool add_size(void *sum, const LzNode *node, GError **error) {
    *(int64_t *) sum += MAX(node->st.st_blocks * S_BLKSIZE, LZ_TREE_ENTRY_BYTES);
    return true;
}

static bool pass_over(void *sum, const LzNode *node, LzSkip why, GError **error) {
    return true;
}

/* An archive is unpacked once more on the way. */
static bool watch(const LzPull *pull, const LzJail *jail, int work_fd, GError **error) {
    LzAllowance allowance = {pull->data_fd, .most = pull->source.transport ? 2 * pull->limit : pull->limit};
    int64_t moved_at = g_get_monotonic_time();
    while (!lz_process_await(jail->pidfd, 50)) {
        int64_t bytes = 0, now = g_get_monotonic_time();
        lz_walk(&(LzWalk){add_size, .skip = pass_over, .data = &bytes, .max_depth = LZ_MAX_DEPTH}, work_fd, ".", ".",
                NULL);
        moved_at = bytes == allowance.used ? moved_at : now;
        lz_progress_show("Downloading", bytes);
        if (!lz_progress_check(error) || !lz_allowance_take(&allowance, bytes - allowance.used, error))
            return false;
        if (now > moved_at + LONGEST_STALL)
            return lz_fail(error, 0, "the download has stood still for two minutes");
    }
    return true;
}

static bool find_skopeo(const LzPull *pull, const char **out, GError **error) {
    *out = lz_arena_keep(pull->arena, g_find_program_in_path("skopeo"));
    return *out || lz_fail(error, 0, "skopeo is not in PATH; install the package skopeo");
}

/* Each run has a new one, since the last was skopeo's to change. */
static bool make_work(const LzPull *pull, int *out_fd, GError **error) {
    lz_autofd int jail_fd = -1;
    return lz_tree_remove(pull->staging.fd, JAIL, error)
        && lz_tree_make_directory(pull->staging.fd, JAIL, &jail_fd, error)
        && lz_tree_make_directory(jail_fd, &WORK[1], out_fd, error);
}

/* It copies to target, or if that is NULL prints the manifest to OUTPUT in its directory, which it gives. */
static bool run_in_jail(const LzPull *pull, const char *reference, const char *target, int *out_work_fd,
                        GError **error) {
    LzArena *arena = pull->arena;
    const char *program = NULL;
    bool is_file = pull->source.transport;
    LzStrings command = target ? LZ_STRINGS("copy", "--quiet", "--remove-signatures") : LZ_STRINGS("inspect", "--raw");
    Skopeo skopeo = {lz_strings_join(arena, LZ_STRINGS("/skopeo", "--tmpdir", WORK), command),
                     LZ_STRINGS("HOME=" WORK, "XDG_RUNTIME_DIR=" WORK, "TMPDIR=" WORK), target ? "--src-" : "--"};
    if (!find_skopeo(pull, &program, error) || !make_work(pull, out_work_fd, error))
        return false;
    lz_autofd int output_fd = openat(*out_work_fd, OUTPUT, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    g_auto(LzJail)
        jail = {JAIL, .has_network = !is_file, .reads_all = is_file, .fds = {-1, output_fd}, run_skopeo, &skopeo};
    show_system(arena, program, &jail);
    if (!(is_file ? plan_for_file(pull, &jail, &skopeo, error)
                  : plan_for_registry(pull, reference, *out_work_fd, &jail, &skopeo, error)))
        return false;
    if (target)
        lz_list_append(arena, skopeo.argv, target);
    return lz_jails_give(pull, *out_work_fd, ".", error) && lz_jail_start(pull, &jail, error)
        && watch(pull, &jail, *out_work_fd, error) && (lz_jail_finish(&jail, error) || lz_wrap(error, "skopeo"));
}

const char *lz_image_inspect(const LzPull *pull, const char *reference, size_t *out_size, GError **error) {
    lz_autofd int work_fd = -1, fd = -1;
    bool is_open = run_in_jail(pull, reference, NULL, &work_fd, error)
        && ((fd = lz_path_open_node(work_fd, OUTPUT, O_RDONLY, S_IFREG, 0)) >= 0
            || lz_fail(error, errno, "open the manifest"));
    return is_open ? lz_arena_keep(pull->arena, lz_file_read_fd(fd, "the manifest", out_size, error)) : NULL;
}

/* The machine's own Docker or podman gives its images only to whoever has our rights. No request can name those. */
static bool copy_from_engine(const LzPull *pull, int *out_work_fd, GError **error) {
    const char *target = lz_arena_printf(pull->arena, "dir:%s/%s/" JAIL BLOBS, pull->data, pull->staging.path);
    const char *program = NULL;
    if (!find_skopeo(pull, &program, error) || !make_work(pull, out_work_fd, error))
        return false;
    LzStrings argv = LZ_STRINGS(program, "copy", "--quiet", "--remove-signatures", pull->source.reference, target);
    return lz_process_run(&(LzProgram){.argv = argv.items, .timeout_seconds = 3600}, NULL, error)
        || lz_wrap(error, "skopeo");
}

bool lz_image_download(const LzPull *pull, int *out_fd, GError **error) {
    lz_autofd int work_fd = -1;
    bool is_of_engine = pull->source.transport && !pull->source.path;
    if (!(is_of_engine ? copy_from_engine(pull, &work_fd, error)
                       : run_in_jail(pull, pull->pinned, "dir:" BLOBS, &work_fd, error)))
        return false;
    *out_fd = lz_path_open(work_fd, IMAGE, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    return *out_fd >= 0 || lz_fail(error, errno, "open what skopeo has written");
}
