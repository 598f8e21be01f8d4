/* The JSON of a run, a sandbox, an exec and a process. What is accepted must be acceptable to the daemon too. */
#include "api/execution.h"
#include "daemon/monitor.h"
#include "fuzz.h"
#include "json_mutator.h"

static void check_accepted(const LzExecution *execution) {
    LzAsk ask = {
        .kind = LZ_ASK_NEW_SANDBOX,
        .policy = "default",
        .agent = execution->claim.agent,
        .limits = execution->claim.limits,
        .env = execution->claim.env,
        .command = execution->start.command,
    };
    g_assert_true(lz_ask_check(&ask, NULL) && lz_connection_fits(LZ_START, &execution->start));
    LZ_EACH (file, execution->files) {
        g_autofree char *padded = g_strconcat("/", file->name, "/", NULL);
        g_assert_true(*file->name != '/' && !strstr(padded, "/../"));
        g_free(g_memdup2(file->content.data, file->content.size)); /* So that ASan sees each byte read. */
    }
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    const LzHandle sandbox = {.status.limits = lz_policy_defaults.limits};
    g_autoptr(GBytes) body = g_bytes_new(data, size);
    GError *error = NULL;
    for (LzRequestKind kind = LZ_FOR_RUN; kind <= LZ_FOR_PROCESS; kind++) {
        g_autoptr(LzExecution) execution = lz_execution_new(NULL, NULL);
        LzRequestOptions options;
        bool is_read = lz_request_read(&(LzHttpRequest){.body = body}, kind, &sandbox, execution, &options, &error);
        g_assert_true(is_read || lz_fault_of(error) < LZ_FAULT_OURS);
        if (fuzz_outcome(is_read, &error))
            check_accepted(execution);
    }
    return 0;
}
