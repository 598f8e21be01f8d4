#pragma once

#include "events/store.h"
#include "policy/sample.h"
#include "warden/private.h"

/* The test's directory is both its data and its cgroup, which is v2's. */
static inline LzWatch *sample_watch(LzRole role, const char *policy) {
    static LzTerms terms;
    static LzContainer container = {.pidfd = -1, .state.cgroup.v2 = true};
    static LzWatch *volatile watch; /* So that the leak checker finds it. */
    LzVerdict verdict = lz_verdict_new(arena, "box");
    terms = (LzTerms){.policy = policy_of(policy), .role = role};
    lz_list_append(arena, container.state.cgroup.dirs, ((LzCgroupDir){.controllers = "", .path = "."}));
    watch = lz_watch_new(&terms, ".", &verdict);
    watch->container = &container;
    assert_ok(lz_store_open(".", &watch->data_fd, &error));
    return watch;
}

/* One that has stopped, under the default policy. */
static inline LzRun *sample_run(void) {
    LzRun *run = sample_watch(LZ_FOR_SANDBOX, "{}")->own;
    run->state = LZ_RUN_STOPPED;
    run->started = 1;
    run->stopped = G_TIME_SPAN_MINUTE;
    return run;
}

static inline void deny(LzRun *run, const char *kind, const char *name, const char *advice) {
    lz_run_count(run, &(LzAttempt){LZ_CALL_DENIED, kind, name, advice}, LZ_TELL);
}

static inline void try_escape(LzRun *run) {
    lz_run_count(run, &(LzAttempt){LZ_CALL_ESCAPE, "bpf", "bpf", NULL}, LZ_TELL);
}
