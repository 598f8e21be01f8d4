#include "policy/images.h"
#include "test.h"

#include <string.h>

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const Case spellings[] = {
    {"python", "docker.io/library/python:latest"},
    {"python:3.12", "docker.io/library/python:3.12"},
    {"docker://index.docker.io/python", "docker.io/library/python:latest"},
    {"acme/tool", "docker.io/acme/tool:latest"},
    {"python:3.12@" DIGEST, "docker.io/library/python@" DIGEST},
    {"GHCR.io/acme/a/b:V1", "ghcr.io/acme/a/b:V1"},
    {"localhost/a", "localhost/a:latest"},
    {"localhost:5000", "docker.io/library/localhost:5000"},
    {"[::1]:5000/a", "[::1]:5000/a:latest"},
};

TEST_EACH(reference_has_one_spelling, spellings) {
    LzReference reference;
    assert_ok(lz_reference_parse(arena, spellings[_i].given, &reference, &error));
    ck_assert_str_eq(reference.text, spellings[_i].expected);
}
END_TEST

static const char *const malformed[] = {
    "",   "/etc",       "../a",       "a/../b",     "a//b",          "a/",         "Python",
    "a:", "a:-b",       "a:b/c",      "a@sha256:0", "a.test/b%2f..", "u@a.test/b", "a b",
    "-a", "a.test:x/b", "a.test/b?c", "a:*",        "oci:/tmp/a:b",  "Acme/tool",
};

TEST_EACH(malformed_reference_is_refused, malformed) {
    ck_assert(!lz_reference_parse(arena, malformed[_i], &(LzReference){0}, &error));
    ck_assert(strstr(error->message, "is not an image in a registry"));
    g_clear_error(&error);
}
END_TEST

static LzPolicy parse(const char *text) {
    LzPolicy policy;
    assert_ok(lz_policy_parse(arena, text, strlen(text), &policy, &error));
    return policy;
}

static const struct {
    const char *pattern, *image;
    bool is_allowed;
} matches[] = {
    {"python:*", "docker.io/library/python:3.12", true},
    {"python:*", "python@" DIGEST, true},
    {"python:3.*", "python@" DIGEST, false},
    {"python:3.*", "python:3.12@" DIGEST, false},
    {"python:*", "python:5000/tool", false},
    {"python:*", "python2", false},
    {"python", "python:3.12", false},
    {"python*", "python.evil.test/a", false},
    {"*", "node:22", true},
    {"*", "acme/tool", false},
    {"*/*", "acme/tool", true},
    {"*/*", "127.0.0.1:5000/a", false},
    {"*/*", "localhost/a", false},
    {"*/*", "10.0.0.7/a", false},
    {"*/*", "169.254.169.254/a", false},
    {"*/*", "[::1]/a", false},
    {"r.test/evals/*", "r.test/evals/a/b:1", true},
    {"r.test/evals/*", "r.test/other/a", false},
    {"r.test/evals/*", "r.test:444/evals/a", false},
    {"127.0.0.1:5000/*", "127.0.0.1:5000/a", true},
    {"a@" DIGEST, "a:1@" DIGEST, true},
    {"a@" DIGEST, "a:1", false},
};

TEST_EACH(pattern_allows_only_its_own_registry, matches) {
    LzPolicy policy = parse(format("images: ['%s']", matches[_i].pattern));
    LzReference reference;
    assert_ok(lz_reference_parse(arena, matches[_i].image, &reference, &error));
    ck_assert_int_eq(lz_policy_allows_image(&policy, &reference), matches[_i].is_allowed);
}
END_TEST

TEST(registry_may_have_no_wildcard) {
    const char *text = "images: ['*.test/a']";
    assert_fails(
        lz_policy_parse(arena, text, strlen(text), &(LzPolicy){0}, &error),
        "line 1: images[0]: '*.test/a' is not an image in a registry: a registry must be named in full, without '*'");
}
END_TEST

TEST(new_keys_survive_being_written) {
    LzPolicy first =
        parse("{root: {snapshot: ready}, readonly_root: false, user: '7:users', sudo: true, workdir: image,"
              " images: ['*', 'r.test/a:1'], limits: {disk: 3G}}");
    LzPolicy second = parse(keep(lz_policy_format(&first)));
    ck_assert_str_eq(format("%s %s %d %s %s", second.root.snapshot, second.user, second.sudo, second.workdir,
                            test_join(second.images)),
                     "ready 7:users 1 image docker.io/library/*:* r.test/a:1");
    ck_assert_int_eq(second.limits.disk, INT64_C(3) << 30);
}
END_TEST
