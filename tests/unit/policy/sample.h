#pragma once

#include "policy/policy.h"
#include "test.h"

static inline bool parse_policy(const char *text, LzPolicy *out) {
    return lz_policy_parse(arena, text, strlen(text), out, &error);
}

static inline LzPolicy policy_of(const char *text) {
    LzPolicy policy;
    assert_ok(parse_policy(text, &policy));
    return policy;
}
