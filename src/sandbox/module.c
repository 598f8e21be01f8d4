/* A command of the wasm tier. Its module is hostile, so it is compiled in the sandbox too, as a command of its own. */
#include "base/file.h"
#include "base/path.h"
#include "linux/program.h"
#include "sandbox/delegate.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

enum { MAX_MODULE = 256 << 20 };

typedef struct {
    const char *name;
    int fd;
} Copy;

/* Anything else might be taken for a module that is already compiled, which is native code. */
static bool copy_module(const LzWorkspace *workspace, const void *data, GError **error) {
    const Copy *copy = data;
    g_autofree char *name = lz_workspace_name(copy->name);
    lz_autofd int fd = name ? lz_workspace_open(workspace->fd, name, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1;
    char magic[4] = "";
    struct stat st;
    if (fd < 0)
        return lz_fail(error, LZ_PROGRAM_MISSING, "exec %s: there is no such module in " LZ_WORKSPACE, copy->name);
    if (fstat(fd, &st) < 0 || pread(fd, magic, sizeof magic, 0) != sizeof magic
        || memcmp(magic, "\0asm", sizeof magic) != 0)
        return lz_fail(error, LZ_PROGRAM_UNFIT, "exec %s: it is not a WebAssembly module", copy->name);
    if (st.st_size > MAX_MODULE)
        return lz_fail(error, LZ_PROGRAM_UNFIT, "exec %s: it is larger than the limit of %d MiB", copy->name,
                       MAX_MODULE >> 20);
    if (st.st_size > st.st_blocks * S_BLKSIZE) /* Our copy is outside its limits, so it must have paid for its size. */
        return lz_fail(error, LZ_PROGRAM_UNFIT, "exec %s: it has holes", copy->name);
    return sendfile(copy->fd, fd, NULL, (size_t) st.st_size) == st.st_size
        || lz_fail(error, errno, "read '%s'", copy->name);
}

static bool blame_module(const char *name, int log_fd, GError **error) {
    char said[LZ_HINT_SIZE / 2] = "";
    return pread(log_fd, said, sizeof said - 1, 0) >= 0
        ? lz_fail(error, LZ_PROGRAM_UNFIT, "exec %s: it does not compile: %s", name,
                  g_strstrip(g_strdelimit(said, "\n", ' ')))
        : lz_fail(error, errno, "read what the compiler said");
}

/* If a limit or the caller stops it, that is the run's end. */
static bool compile(LzOwner *owner, const Copy *module, const char *key, int64_t deadline, GError **error) {
    lz_autofd int compiled_fd = memfd_create("compiled", MFD_CLOEXEC);
    lz_autofd int log_fd = memfd_create("log", MFD_CLOEXEC);
    LzStrings command = lz_wasm_compile_command(owner->container->arena, &owner->engine);
    lz_autofd int preload_fd = -1;
    if (!lz_wasm_preload_open(&preload_fd, error)
        || !lz_delegate_run_compiler(owner, command, (int[]){module->fd, compiled_fd, log_fd}, preload_fd, deadline,
                                     error))
        return false;
    if (owner->ending.reason || owner->ending.status < 0 || owner->ending.status == SIGKILL)
        return true;
    if (owner->ending.status != 0)
        return blame_module(module->name, log_fd, error);
    owner->ending.status = -1;
    if (!lz_wasm_preload_check(&owner->engine, preload_fd, error))
        return false;
    return lz_wasm_cache_put(&owner->engine, key, compiled_fd, error) || lz_wrap(error, "keep '%s'", module->name);
}

bool lz_module_prepare(LzOwner *owner, const char *name, int64_t deadline, const char **out_key, GError **error) {
    lz_autofd int module_fd = memfd_create("module", MFD_CLOEXEC);
    Copy module = {name, module_fd};
    if (!lz_files_with_access(copy_module, &owner->workspace, &module, error))
        return false;
    const char *key = lz_arena_keep(owner->container->arena, lz_wasm_cache_key(&owner->engine, module_fd, error));
    if (!key || (!lz_wasm_cache_has(&owner->engine, key) && !compile(owner, &module, key, deadline, error)))
        return false;
    *out_key = owner->ending.reason || owner->ending.status >= 0 || owner->unwatched ? NULL : key;
    return true;
}
