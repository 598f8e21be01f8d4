#!/usr/bin/env bats
# kill, and the signals that a foreground run or exec passes on.

load helpers

LISTENER='for name in HUP INT QUIT USR1 USR2; do trap "echo got $name" $name; done
    trap "exit 7" TERM
    echo ready
    while :; do sleep 0.02; done'

@test "kill takes a number or a name in any case, and defaults to TERM" {
    set_script "$LISTENER"
    start_box
    wait_until has_printed ready
    for pair in 1:HUP SIGINT:INT usr1:USR1 SigUsr2:USR2; do
        lazaret kill box "${pair%:*}"
        wait_until has_printed "got ${pair#*:}"
    done
    lazaret kill box
    wait_until has_status stopped
}

@test "kill names an unknown signal" {
    start_box
    run -1 lazaret kill box NOSUCH
    [[ $output == *NOSUCH* ]]
    has_status running
}

@test "kill ends a created container" {
    create_box
    lazaret kill box 9
    wait_until has_status stopped
}

@test "kill says that a stopped container is not running, except with --all" {
    set_script true
    run_box --keep
    run -1 lazaret kill box 9
    [[ $output == *"container not running"* ]]
    run -0 lazaret kill --all box 9
}

# bats test_tags=cgroup
@test "kill --all sends any signal to every process" {
    set_script 'sh -c "echo ready; exec sleep 10000"; echo done'
    start_box
    wait_until has_printed ready
    lazaret kill --all box 15
    wait_until has_printed '^done'
}

# bats test_tags=cgroup
@test "without a pid namespace, kill --all reaches what outlived init" {
    drop_namespace pid
    set_script 'sleep 10000 & echo $!'
    start_box
    wait_until has_status stopped
    survivor=$(<box.out)
    is_alive "$survivor"
    lazaret kill --all box 9
    wait_until is_dead "$survivor"
    lazaret delete box
}

# bats test_tags=cgroup
@test "without a pid namespace, run still leaves no process" {
    drop_namespace pid
    run -0 in_box 'sleep 10000 >&- 2>&- &'
    assert_nothing_left
}

@test "run forwards signals" {
    set_script "$LISTENER"
    background "$LAZARET" --root "$ROOT" run --bundle "$BUNDLE" box &>box.out
    wait_until has_printed ready
    for name in HUP INT QUIT USR1 USR2; do
        kill -s "$name" "$JOB"
        wait_until has_printed "got $name"
    done
    kill -TERM "$JOB"
    job_exits 7
    assert_nothing_left
}

@test "exec forwards signals" {
    start_box
    background "$LAZARET" --root "$ROOT" exec box sh -c "$LISTENER" &>exec.out
    wait_until has_printed ready exec
    kill -USR1 "$JOB"
    wait_until has_printed "got USR1" exec
    kill -TERM "$JOB"
    job_exits 7
    has_status running
}

@test "run returns 128 plus the signal that ended the workload" {
    set_script 'echo ready; exec sleep 10000'
    background "$LAZARET" --root "$ROOT" run --bundle "$BUNDLE" box &>box.out
    wait_until has_printed ready
    lazaret kill box KILL
    job_exits 137
    assert_nothing_left
}

@test "the workload starts with no signal blocked or ignored" {
    edit_config '.process.args = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]'
    run -0 env --default-signal "$LAZARET" --root "$ROOT" run --bundle "$BUNDLE" box
    output_is $'SigBlk:\t0000000000000000' $'SigIgn:\t0000000000000000'
}
