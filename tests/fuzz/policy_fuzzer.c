/* A policy. Whatever is read can be stored with a container, reads the same from there, and only tightens a config. */
#include "fuzz.h"
#include "sandbox/terms.h"

#include <string.h>

static const char small_config[] =
    "{\"root\": {\"path\": \"r\"}, \"process\": {\"args\": [\"sh\"], \"cwd\": \"/\"},"
    "\"mounts\": [{\"destination\": \"/dev\", \"type\": \"tmpfs\"}],"
    "\"linux\": {\"resources\": {\"memory\": {\"limit\": 1073741824}, \"pids\": {\"limit\": 100}}}}";

static void store(LzArena *arena, const LzTerms *terms) {
    GError *error = NULL;
    LzTerms again;
    g_autofree char *text = lz_policy_format(&terms->policy);
    lz_terms_parse(arena, lz_terms_format(arena, terms), &again, &error);
    g_assert_no_error(error);
    g_autofree char *second = lz_policy_format(&again.policy);
    g_assert_cmpstr(text, ==, second);
    g_assert(memcmp(&terms->policy.limits, &again.policy.limits, sizeof(LzLimits)) == 0);
}

static void apply(LzArena *arena, const LzTerms *terms) {
    const LzLimits *limits = &terms->policy.limits;
    GError *error = NULL;
    LzConfig config;
    if (lz_config_parse(arena, small_config, strlen(small_config), &config, &error))
        lz_terms_apply(arena, terms, &config, &error);
    g_assert_no_error(error);
    g_assert(config.resources.memory.limit == MIN(limits->memory, 1 << 30) && config.resources.memory.limit > 0);
    g_assert(*config.resources.pids_limit == MIN(limits->pids, 100) && *config.resources.pids_limit > 0);
    g_assert(terms->role == LZ_FOR_PAUSE || config.resources.cpu.quota >= 1000); /* The least that the kernel takes. */
    fuzz_resources(arena, &config.resources);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    g_autoptr(LzArena) arena = lz_arena_new();
    GError *error = NULL;
    LzTerms terms = {.role = size % (LZ_FOR_SANDBOX + 1), .landlock = true};
    bool read = lz_policy_parse(arena, data, size, &terms.policy, &error);
    g_assert(read || size > LZ_POLICY_MAX || g_str_has_prefix(error->message, "line "));
    if (!fuzz_outcome(read, &error))
        return 0;
    terms.policy.name = "fuzzed";
    store(arena, &terms);
    apply(arena, &terms);
    return 0;
}
