/* A command of the tier wasm. Its module is hostile, so it is read and compiled in the sandbox, in the command's group:
 *
 *   fetch --- hash --- in the cache? --- yes -------------------- run
 *                                    `-- no --- compile --- store -'
 *
 * Hashing and storing go a piece at a time, so that the loop is never held up. */
#include "tier/wasm.h"
#include "base/fd.h"
#include "files/files.h"
#include "policy/apply.h"
#include "supervisor/supervisor.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { MAX_MODULE = 256 << 20, PIECE = 256 << 10, MAX_SAID = 400 };

/* Error codes, and so exit statuses, for what is the module's fault and not ours. */
enum { UNFIT = -126, MISSING = -127 };

struct LzModule {
    LzStrings env;
    int fd, compiled_fd, preload_fd; /* Memory files. Whoever writes to one is charged for it. */
    size_t size, hashed;
    GChecksum *checksum;
    const char *key;
    LzWasmDraft *draft;
    guint idle;
};

void lz_wasm_close(LzRequest *request) {
    g_autofree LzModule *module = g_steal_pointer(&request->module);
    if (!module)
        return;
    g_clear_handle_id(&module->idle, g_source_remove);
    g_clear_pointer(&module->draft, lz_wasm_draft_free);
    g_checksum_free(module->checksum);
    lz_fd_clear(&module->fd);
    lz_fd_clear(&module->compiled_fd);
    lz_fd_clear(&module->preload_fd);
}

static const LzEngine *engine_of(const LzRequest *request) {
    return &request->supervisor->sandbox->engine;
}

static void give_up(LzRequest *request, GError *error) {
    if (error->code == UNFIT || error->code == MISSING) {
        lz_error_prefix(&error, "exec %s", *request->start.command.items);
        lz_request_finish_as(request, LZ_REASON_NONE, W_EXITCODE(-error->code, 0), error->message);
    } else {
        lz_request_finish_as(request, LZ_REASON_SETUP_FAILED, -1, error->message);
    }
    g_error_free(error);
}

/* Not in the workspace, where it might read its settings. */
static LzStart describe_wasmer(LzStrings command, uint32_t given_fds) {
    return (LzStart){
        .command = command, .env = lz_wasm_env, .cwd = "/", .given_fds = given_fds | 1U << LZ_WASM_PRELOAD_FD};
}

static void run(LzRequest *request) {
    const LzModule *module = request->module;
    GError *error = NULL;
    lz_autofd int preload_fd = -1;
    LzStart start = describe_wasmer(
        lz_wasm_run_command(request->arena, engine_of(request), module->key, request->start.command, module->env), 0);
    start.merge_stderr = request->start.merge_stderr;
    lz_wasm_close(request);
    if (!lz_connection_fits(LZ_START, &start))
        lz_error_set(&error, UNFIT, "it has too many variables for Wasmer's command line");
    if (error || !lz_wasm_preload_open(&preload_fd, &error))
        return give_up(request, error);
    lz_request_launch(request, &start, &preload_fd, 1);
}

/* A Wasmer that an earlier module has subverted could still be there, and tamper with the compiler. So only what is
 * compiled for a sandbox's first and only command is for other sandboxes too. */
static const char *name_own_entry(const LzRequest *request) {
    return lz_arena_keep(request->arena, lz_wasm_cache_own_key(request->module->key));
}

static gboolean store_piece(void *data) {
    LzRequest *request = data;
    LzModule *module = request->module;
    GError *error = NULL;
    bool is_stored = false;
    if (lz_wasm_draft_step(module->draft, module->compiled_fd, PIECE, &is_stored, &error) && !is_stored)
        return G_SOURCE_CONTINUE;
    module->idle = 0;
    if (error)
        give_up(request, error);
    else
        run(request);
    return G_SOURCE_REMOVE;
}

static bool check_compiler(const LzRequest *request, const LzExit *exit, const GByteArray *errors, GError **error) {
    if (exit->status == 0)
        return lz_wasm_preload_check(engine_of(request), request->module->preload_fd, error);
    g_autofree char *said = g_utf8_make_valid(errors->len ? (char *) errors->data : "", MIN(errors->len, MAX_SAID));
    return lz_fail(error, UNFIT, "it does not compile: %s", g_strstrip(g_strdelimit(said, "\n", ' ')));
}

/* If a limit has killed a helper, that is the command's end. */
static void on_compiled(LzRequest *request, const LzExit *exit, GByteArray *const printed[2]) {
    LzModule *module = request->module;
    GError *error = NULL;
    lz_fd_clear(&module->fd);
    if (exit->status == SIGKILL)
        return lz_request_finish_as(request, LZ_REASON_NONE, SIGKILL, NULL);
    if (request->supervisor->commands > 1)
        module->key = name_own_entry(request);
    if (!check_compiler(request, exit, printed[1], &error)
        || !(module->draft = lz_wasm_draft_new(engine_of(request), module->key, module->compiled_fd, &error)))
        return give_up(request, error);
    module->idle = g_idle_add_full(G_PRIORITY_DEFAULT, store_piece, request, NULL);
}

static void compile(LzRequest *request) {
    LzModule *module = request->module;
    GError *error = NULL;
    LzStart start = describe_wasmer(lz_wasm_compile_command(request->arena, engine_of(request)),
                                    1U << STDIN_FILENO | 1U << STDOUT_FILENO);
    module->compiled_fd = memfd_create("compiled", MFD_CLOEXEC);
    if (module->compiled_fd < 0 || ftruncate(module->fd, (off_t) module->size) < 0
        || lseek(module->fd, 0, SEEK_SET) < 0)
        lz_error_set(&error, errno, "hand the module to the compiler");
    if (error || !lz_wasm_preload_open(&module->preload_fd, &error))
        return give_up(request, error);
    lz_request_run_helper(request, &start, (int[]){module->fd, module->compiled_fd, module->preload_fd}, 3,
                          on_compiled);
}

static bool find_in_cache(LzRequest *request) {
    LzModule *module = request->module;
    module->key = lz_arena_printf(request->arena, "%s", g_checksum_get_string(module->checksum));
    if (lz_wasm_cache_has(engine_of(request), module->key))
        return true;
    const char *own_key = name_own_entry(request);
    if (!lz_wasm_cache_has(engine_of(request), own_key))
        return false;
    module->key = own_key;
    return true;
}

/* It also moves the piece forward, over the head that READ has put before it. Anything but a module might be taken for
 * one that is already compiled, which is native code. */
static bool take_piece(LzModule *module, GError **error) {
    static guchar piece[PIECE];
    ssize_t size = (ssize_t) MIN(module->size - module->hashed, PIECE);
    if (pread(module->fd, piece, (size_t) size, (off_t) (sizeof(LzReadHead) + module->hashed)) != size
        || pwrite(module->fd, piece, (size_t) size, (off_t) module->hashed) != size)
        return lz_fail(error, errno, "read the module");
    if (module->hashed == 0 && (size < 4 || memcmp(piece, "\0asm", 4) != 0))
        return lz_fail(error, UNFIT, "it is not a WebAssembly module");
    g_checksum_update(module->checksum, piece, size);
    module->hashed += (size_t) size;
    return true;
}

static gboolean hash_piece(void *data) {
    LzRequest *request = data;
    LzModule *module = request->module;
    GError *error = NULL;
    if (take_piece(module, &error) && module->hashed < module->size)
        return G_SOURCE_CONTINUE;
    module->idle = 0;
    if (error)
        give_up(request, error);
    else if (find_in_cache(request))
        run(request);
    else
        compile(request);
    return G_SOURCE_REMOVE;
}

static bool check_fetched(LzModule *module, const LzExit *exit, const GByteArray *errors, GError **error) {
    g_autoptr(LzReport) report = lz_report_new();
    g_autoptr(GError) failure = NULL;
    LzReadHead head = {0};
    if (pread(module->fd, &head, sizeof head, 0) != sizeof head)
        return lz_fail(error, errno, "read the module");
    if (head.is_directory)
        return lz_fail(error, UNFIT, "it is not a WebAssembly module");
    if (head.size > MAX_MODULE)
        return lz_fail(error, UNFIT, "it is larger than the limit of %d MiB", MAX_MODULE >> 20);
    module->size = head.size;
    if (lz_report_read(report, (LzBytes){errors->data, errors->len}, exit->status, &failure))
        return true;
    if (failure->code == LZ_FILES_ABSENT)
        return lz_fail(error, MISSING, "there is no such module in " LZ_WORKSPACE);
    return lz_fail(error, UNFIT, "%s", failure->message);
}

static void on_fetched(LzRequest *request, const LzExit *exit, GByteArray *const printed[2]) {
    GError *error = NULL;
    if (exit->status == SIGKILL)
        return lz_request_finish_as(request, LZ_REASON_NONE, SIGKILL, NULL);
    if (!check_fetched(request->module, exit, printed[1], &error))
        return give_up(request, error);
    request->module->idle = g_idle_add_full(G_PRIORITY_DEFAULT, hash_piece, request, NULL);
}

/* The file starts as one hole, and cannot grow past that. */
static bool make_module_file(LzModule *module, GError **error) {
    module->fd = memfd_create("module", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return (module->fd >= 0 && ftruncate(module->fd, sizeof(LzReadHead) + MAX_MODULE) == 0
            && fcntl(module->fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SEAL) == 0)
        || lz_fail(error, errno, "make a file for the module");
}

void lz_wasm_launch(LzRequest *request, const LzStart *start) {
    GError *error = NULL;
    const char *name = lz_arena_keep(request->arena, lz_files_name(*start->command.items));
    LzModule *module = request->module = g_new(LzModule, 1);
    *module = (LzModule){start->env, -1, -1, -1, .checksum = lz_wasm_cache_begin_key(engine_of(request))};
    if (!name)
        lz_error_set(&error, MISSING, "there is no such module in " LZ_WORKSPACE);
    if (error || !make_module_file(module, &error))
        return give_up(request, error);
    LzStart fetch = lz_files_read(request->arena, name);
    fetch.given_fds = 1U << STDOUT_FILENO;
    lz_request_run_helper(request, &fetch, &module->fd, 1, on_fetched);
}
