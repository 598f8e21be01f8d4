#pragma once

#include "events/store.h"
#include "policy/sample.h"
#include "warden/private.h"

/* Of a run that has ended, under the default policy. The test's directory is both its data and its cgroup. */
static inline LzWatch sample_watch(void) {
    static LzPolicy policy;
    static LzContainer container;
    LzWatch watch = {.arena = arena,
                     .policy = &policy,
                     .container = &container,
                     .started = 1,
                     .ended = G_TIME_SPAN_MINUTE,
                     .verdict = lz_verdict_new(arena, "box")};
    policy = policy_of("{}");
    watch.limits = policy.limits;
    container.state.cgroup.v2 = true;
    lz_list_append(arena, container.state.cgroup.dirs, ((LzCgroupDir){.controllers = "", .path = "."}));
    assert_ok(lz_store_open(".", &watch.data_fd, &error));
    return watch;
}
