#!/usr/bin/env bats
# After a kill -9 of the runtime at any moment, delete --force removes everything.
# bats file_tags=cgroup

load helpers
load seccomp

setup() {
    make_scratch
    set_errno 33
    set_memory_limit 268435456
    edit_config '.linux.resources.pids.limit = 64'
    # LeakSanitizer cannot work in a traced process.
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
}

# Usage: kill_at N SUBCOMMAND... Prints how many system calls the runtime entered.
kill_at() {
    timeout --foreground "$LAZARET_PATIENCE" "$LAZARET_TOOLS/kill-at" "$1" "$LAZARET" --root "$ROOT" "${@:2}" box \
        </dev/null 2>>box.out
}

# Usage: crash PREPARATION SUBCOMMAND... Kills the subcommand once in each of $LAZARET_KILLS equal stretches of its
# system calls, so that the moments are random yet cover it from end to end.
crash() {
    local kills=${LAZARET_KILLS:-25} calls round moment
    "$1"
    calls=$(kill_at 0 "${@:2}")
    lazaret delete --force box
    RANDOM=${LAZARET_SEED:-1}
    for ((round = 0; round < kills; round++)); do
        moment=$((1 + (round * calls + RANDOM % calls) / kills))
        echo "killing at call $moment of $calls"
        "$1"
        kill_at "$moment" "${@:2}" >/dev/null
        lazaret delete --force box
        assert_nothing_left
        # No half-written filter stays beside the one entry.
        (($(find "$ROOT" ! -type d | wc -l) <= 1))
    done
}

empty_cache() {
    rm -rf "$ROOT/.seccomp@cache"
}

@test "create is killed" {
    crash true create --bundle "$BUNDLE"
}

@test "create is killed, with a cold seccomp cache and a user namespace" {
    use_user_namespace
    crash empty_cache create --bundle "$BUNDLE"
}

@test "run is killed" {
    edit_config '.process.args = ["true"]'
    crash true run --bundle "$BUNDLE"
}

@test "run --detach is killed, with no pid namespace" {
    drop_namespace pid
    set_script 'sleep 10000 & exec sleep 10000'
    crash true run --detach --bundle "$BUNDLE"
}

@test "delete --force is killed" {
    crash start_box delete --force
}

@test "create is killed while a hook runs, and the id can be used again" {
    edit_config --arg script "echo waiting >$SCRATCH/hook.out; exec sleep 10000" \
        '.hooks.createContainer = [{path: "/bin/sh", args: ["sh", "-c", $script]}]'
    background "$LAZARET" --root "$ROOT" create --bundle "$BUNDLE" box &>box.out
    wait_until has_printed waiting hook
    kill -KILL "$JOB"
    job_exits 137
    lazaret delete --force box
    assert_nothing_left
    edit_config 'del(.hooks)'
    start_box
}
