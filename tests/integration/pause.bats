#!/usr/bin/env bats
# bats file_tags=cgroup

load helpers

is_frozen() {
    [[ $(cgroup_value freezer.state cgroup.events) =~ FROZEN|frozen\ 1 ]]
}

@test "pause freezes a container and resume thaws it" {
    set_script 'trap "echo woke" USR1; echo ready; while :; do sleep 0.02; done'
    start_box
    wait_until has_printed ready
    lazaret pause box
    is_frozen
    kill -USR1 "$PID"
    has_status paused
    run -1 grep woke box.out
    lazaret resume box
    has_status running
    wait_until has_printed woke
}

@test "resume refuses a running container, and pause a stopped one" {
    start_box
    run -1 lazaret resume box
    [[ $output == *"not paused"* ]]
    lazaret kill box KILL
    wait_until has_status stopped
    run -1 lazaret pause box
    [[ $output == *"not running"* ]]
}

@test "exec and plain delete refuse a paused container" {
    start_box
    lazaret pause box
    run -255 lazaret exec box true
    [[ $output == *paused* ]]
    run -1 lazaret delete box
    is_frozen
}

@test "SIGKILL ends a paused container" {
    start_box
    lazaret pause box
    lazaret kill box KILL
    wait_until is_dead "$PID"
    wait_until has_status stopped
}

@test "delete --force removes a paused container" {
    start_box
    lazaret pause box
    lazaret delete --force box
    assert_nothing_left
}

@test "update and ps leave a paused container paused" {
    start_box
    lazaret pause box
    lazaret update --pids-limit 20 box
    has_processes 1
    is_frozen
}

@test "a frozen cgroup is refused" {
    group=/sys/fs/cgroup/$(by_layout freezer/ "")frozen
    mkdir "$group"
    by_layout FROZEN 1 >"$group/$(by_layout freezer.state cgroup.freeze)"
    edit_config '.linux.cgroupsPath = "/frozen"'
    run -1 create_box
    has_printed frozen
    [[ ! -d $group ]] || rmdir "$group"
}
