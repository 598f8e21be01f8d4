#!/usr/bin/env bats
# Workloads that run into their limits. Each starts only once its limit has been read back.
# bats file_tags=cgroup

load helpers

HOG='dd if=/dev/zero of=/dev/null bs=128M count=1'

start_fork_bomb() {
    edit_config '.linux.resources.pids.limit = 32 | .process.args = ["fork-bomb"]'
    create_box
    [[ $(cgroup_value pids.max) == 32 ]]
    lazaret start box
    wait_until has_printed held
}

start_under_32m() {
    set_memory_limit 33554432
    set_script "$1"
    create_box
    [[ $(memory_limit) == 33554432 ]]
    lazaret start box
}

@test "a fork bomb is held at its pids limit, and delete --force removes it" {
    start_fork_bomb
    wait_until has_processes 32
    [[ $(cgroup_value pids.events) =~ max\ [1-9] ]]
    lazaret delete --force box
    assert_nothing_left
}

@test "delete --force removes a fork bomb that has no pid namespace" {
    drop_namespace pid
    start_fork_bomb
    lazaret delete --force box
    assert_nothing_left
}

@test "a container starts with a pids limit of 1" {
    edit_config '.linux.resources.pids.limit = 1'
    run -2 in_box 'echo started; /bin/true; echo forked'
    [[ ${lines[0]} == started && ${lines[1]} == *"can't fork"* ]]
}

@test "a memory hog is killed at its limit, and its container lives on" {
    start_under_32m "$HOG; echo status \$?; exec sleep 10000"
    wait_until has_printed "status 137"
    has_oom_kills
    has_status running
}

@test "run returns 137 when init is the hog" {
    set_memory_limit 33554432
    run -137 in_box "exec $HOG"
    assert_nothing_left
}

@test "delete --force removes a hog that keeps coming back" {
    start_under_32m "while :; do $HOG; done"
    wait_until has_oom_kills
    lazaret delete --force box
    assert_nothing_left
}

@test "a busy loop is throttled" {
    edit_config '.linux.resources.cpu = {quota: 20000, period: 100000}'
    set_script 'while :; do :; done'
    start_box
    wait_until grep -q 'nr_throttled [1-9]' "$(cgroup_dir cpu)/cpu.stat"
}

# bats test_tags=footprint
@test "a container starts under a memory limit of 256 KiB" {
    set_memory_limit 262144
    edit_config '.process.args = ["/bin/echo", "fits"]'
    run -0 run_box
    output_is fits
}
