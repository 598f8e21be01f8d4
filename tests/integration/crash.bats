#!/usr/bin/env bats
# After a kill -9 of the runtime at any moment, delete --force removes everything and frees the id.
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

# Usage: kill_at N ARGUMENT... Prints how many system calls the runtime entered.
kill_at() {
    timeout --foreground "$LAZARET_PATIENCE" "$LAZARET_TOOLS/kill-at" "$1" "$LAZARET" --root "$ROOT" "${@:2}" \
        </dev/null 2>>box.out
}

# Usage: crash PREPARATION ARGUMENT... Kills the command once in each of $LAZARET_KILLS equal stretches of its system
# calls, so that the moments are random yet cover it from end to end. Ten tests make 500 kills.
crash() (
    trap - DEBUG # bats' tracing would take most of the time.
    JOBS+=("$BASHPID") # Not a stray.
    local kills=${LAZARET_KILLS:-50} calls round moment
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
        # Any other preparation takes the id again by itself.
        [[ $1 == *_box ]] || reuse_id
    done
    create_box
)

reuse_id() {
    create_box
    lazaret delete --force box
}

empty_cache() {
    rm -rf "$ROOT/.seccomp@cache"
}

@test "create is killed" {
    crash true create --bundle "$BUNDLE" box
}

@test "create is killed, with a cold seccomp cache and a user namespace" {
    use_user_namespace
    crash empty_cache create --bundle "$BUNDLE" box
}

@test "run is killed" {
    edit_config '.process.args = ["true"]'
    crash true run --bundle "$BUNDLE" box
}

@test "run --detach is killed, with no pid namespace" {
    drop_namespace pid
    set_script 'sleep 10000 & exec sleep 10000'
    crash true run --detach --bundle "$BUNDLE" box
}

@test "start is killed" {
    crash create_box start box
}

@test "exec is killed" {
    crash start_box exec box true
}

@test "exec --detach is killed, with no pid namespace" {
    drop_namespace pid
    crash start_box exec --detach box sleep 10000
}

@test "update is killed" {
    crash start_box update --memory 128M --memory-swap 128M --pids-limit 32 --cpu-quota 50000 box
}

@test "delete is killed" {
    crash create_box delete box
}

@test "delete --force is killed" {
    crash start_box delete --force box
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
