#!/usr/bin/env bats
# create, start, run and delete.

load helpers

# bats test_tags=cgroup
@test "a container is created, started, stopped and deleted" {
    share_directory
    set_script 'echo started; until [ -e /shared/stop ]; do sleep 0.02; done'
    create_box
    has_status created
    [[ ! -s box.out ]]
    lazaret start box
    wait_until has_printed started
    has_status running
    touch shared/stop
    wait_until has_status stopped
    lazaret delete box
    assert_nothing_left
}

@test "run passes stdio through, returns the exit code and leaves nothing" {
    set_script 'cat; echo complaint >&2; exit 42'
    run -42 --separate-stderr run_box <<<input
    [[ $output == input && $stderr == complaint ]]
    assert_nothing_left
}

@test "the bundle defaults to the working directory, and may be relative" {
    set_script 'echo ran'
    run -0 lazaret run -b bundle box
    output_is ran
    cd "$BUNDLE"
    run -0 lazaret run box
    output_is ran
}

@test "run --keep leaves a stopped container" {
    set_script 'exit 3'
    run -3 run_box --keep
    has_status stopped
}

@test "--no-pivot and --no-new-keyring still run in the root file system" {
    set_script 'ls /bin/probe'
    run -0 run_box --no-pivot --no-new-keyring
    output_is /bin/probe
}

@test "the pid file holds, with no newline, the pid that execs" {
    create_box
    [[ $PID =~ ^[0-9]+$ && $(stat -c %s box.pid) == "${#PID}" ]]
    lazaret start box
    wait_until grep -qx sleep "/proc/$PID/comm"
}

@test "after create the workload is a child of the reaper, and the only process" {
    create_box
    grep -qx 'PPid:.1' "/proc/$PID/status"
    JOBS=("$PID")
    wait_until no_strays
    JOBS=()
}

@test "nothing but the workload holds stdout open" {
    set_script 'echo bye; exec sleep 10000 >&- 2>&-'
    run -0 timeout "$LAZARET_PATIENCE" bash -c '"$@" 2>&1 | cat' - "$LAZARET" --root "$ROOT" run -d -b "$BUNDLE" box
    output_is bye
    has_status running
}

@test "editing the config after create has no effect" {
    set_script 'echo original'
    create_box
    set_script 'echo edited'
    lazaret start box
    wait_until has_status stopped
    [[ $(<box.out) == original ]]
}

@test "start refuses a running or stopped container" {
    start_box
    run -1 lazaret start box
    [[ $output != *"does not exist"* ]]
    has_status running
    lazaret kill box KILL
    wait_until has_status stopped
    run -1 lazaret start box
    [[ $output != *"does not exist"* ]]
}

@test "start needs no environment" {
    create_box
    env -i "$LAZARET" --root "$ROOT" start box
    has_status running
}

@test "a duplicate id is refused and the first container is unharmed" {
    start_box
    run -1 lazaret create --bundle "$BUNDLE" box
    [[ $output == *exists* ]]
    run -0 lazaret exec box echo alive
}

@test "of several creates that race for an id, one wins" {
    racers=()
    for n in 1 2 3 4; do
        { lazaret create --bundle "$BUNDLE" box && echo "$n" >>winners; } </dev/null &>>box.out 3>&- &
        racers+=($!)
    done
    wait "${racers[@]}" || true
    [[ $(wc -l <winners) == 1 ]]
    lazaret start box
    has_status running
}

@test "an id may hold letters, digits and _+.-" {
    detach Az09_+.-x create
    has_status created Az09_+.-x
}

@test "any other id is refused" {
    for id in "" . .. ../escape a/b "a b" .seccomp@cache; do
        run -1 lazaret create --bundle "$BUNDLE" "$id"
        [[ -n $output ]]
    done
    [[ ! -e escape ]]
    assert_nothing_left
}

@test "delete --force cannot be aimed outside the state root" {
    mkdir victim
    for id in ../victim ..; do
        run -1 lazaret delete --force "$id"
    done
    [[ -d victim && -d $ROOT ]]
}

@test "delete kills a created container" {
    create_box
    lazaret delete box
    is_dead "$PID"
    assert_nothing_left
}

# bats test_tags=cgroup
@test "delete refuses a running container unless forced" {
    start_box
    run -1 lazaret delete box
    [[ $output != *"does not exist"* ]]
    has_status running
    lazaret delete -f box
    is_dead "$PID"
    assert_nothing_left
}

@test "an unknown container does not exist, except for delete --force" {
    for name in start kill delete state ps pause resume; do
        run -1 lazaret "$name" absent
        [[ $output == *"does not exist"* ]]
    done
    run -0 lazaret delete --force absent
    [[ -z $output ]]
}
