#!/usr/bin/env bats
# Commands that race on one id end in a state that one order of them would have given.

load helpers

# Usage: racer NAME SPINS ARGUMENT...
racer() {
    local spin status=0
    for ((spin = 0; spin < $2; spin++)); do :; done
    lazaret "${@:3}" </dev/null &>"$1.out" || status=$?
    echo "$status" >"$1.status"
}

# Usage: race PREPARATION VERDICT FIRST SECOND. Each command is a string of words. One of them gets a seeded head start
# of up to a few milliseconds. VERDICT finds their statuses in $FIRST and $SECOND.
race() (
    trap - DEBUG # bats' tracing would take most of the time.
    JOBS+=("$BASHPID") # Not a stray.
    local round lead first second racers
    read -ra first <<<"$3"
    read -ra second <<<"$4"
    RANDOM=${LAZARET_SEED:-1}
    for ((round = 0; round < ${LAZARET_KILLS:-50}; round++)); do
        "$1"
        lead=$((RANDOM % 3000 - 1500))
        racer first "$lead" "${first[@]}" &
        racers=($!)
        racer second "$((-lead))" "${second[@]}" &
        wait "${racers[@]}" $!
        FIRST=$(<first.status) SECOND=$(<second.status)
        echo "round $round: $FIRST $SECOND"
        "$2"
        assert_no_sanitizer_report
        lazaret delete --force box
        assert_nothing_left
    done
)

one_created() {
    [[ $FIRST$SECOND == @(01|10) ]]
    grep -q 'already exists' first.out second.out
    local winner=first
    ((FIRST == 0)) || winner=second
    [[ $(lazaret ps --format json box) =~ ^[^0-9]*$(<"$winner.pid")[^0-9]*$ ]]
    lazaret start box
}

@test "create against create: one wins, and its container works" {
    race true one_created "create -b bundle --pid-file first.pid box" "create -b bundle --pid-file second.pid box"
}

deleted_despite_exec() {
    [[ $FIRST == 0 && $SECOND == @(0|255) ]]
    assert_nothing_left
}

@test "delete against exec: no process survives" {
    race start_box deleted_despite_exec "delete --force box" "exec --detach box sleep 10000"
}

@test "delete against exec, with no pid namespace: no process survives" {
    drop_namespace pid
    race start_box deleted_despite_exec "delete --force box" "exec --detach box sleep 10000"
}

killed() {
    ((FIRST == 0))
    ((SECOND == 0)) || grep -q 'has stopped' second.out
    wait_until has_status stopped
}

@test "kill against start: the container stops" {
    race create_box killed "kill box KILL" "start box"
}

one_started() {
    [[ $FIRST$SECOND == @(01|10) ]]
    grep -q 'already running' first.out second.out
    has_status running
}

@test "start against start: one wins" {
    race create_box one_started "start box" "start box"
}

both_deleted() {
    ((FIRST == 0 && SECOND == 0))
    assert_nothing_left
}

@test "delete against delete: both succeed" {
    race start_box both_deleted "delete --force box" "delete --force box"
}

whole_or_gone() {
    [[ $FIRST == [01] && $SECOND == 0 ]]
    if [[ -e $ROOT/box ]]; then
        ((FIRST == 0))
        lazaret start box
        has_status running
    else
        assert_nothing_left
    fi
}

@test "create against delete: the container is whole or gone" {
    race true whole_or_gone "create -b bundle box" "delete --force box"
}

## Reused pids

# Ends the container, and gives its pid to $JOB. That blocks what it can, so a signal would stay pending.
reuse_pid() {
    local before
    start_box
    lazaret kill box KILL
    wait_until test ! -e "/proc/$PID"
    # Start times count in hundredths of a second.
    read -r before _ </proc/uptime
    wait_until awk -v before="$before" '{ exit !($1 > before + 0.015) }' /proc/uptime
    echo $((PID - 1)) >/proc/sys/kernel/ns_last_pid
    background env --block-signal sleep 10000
    ((JOB == PID))
    wait_until grep -qx sleep "/proc/$JOB/comm"
}

# Usage: spares_reused_pid STATUS. That is the status of a plain kill with SIGKILL.
spares_reused_pid() {
    reuse_pid
    run -1 lazaret kill box TERM
    run "-$1" lazaret kill box KILL
    for signal in TERM KILL; do
        lazaret kill --all box "$signal"
    done
    run -255 lazaret exec box true
    lazaret delete --force box
    [[ $(grep -cE '^(Sig|Shd)Pnd:.0+$' "/proc/$JOB/status") == 2 ]]
    is_alive "$JOB"
}

@test "kill, kill --all and delete --force spare a process that reuses the pid" {
    spares_reused_pid 1
}

@test "they spare it when there was no pid namespace" {
    drop_namespace pid
    spares_reused_pid 0 # It goes to the whole cgroup, which is empty.
}
