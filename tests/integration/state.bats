#!/usr/bin/env bats
# state, list, ps, and the state root behind them.

load helpers

@test "state describes the container" {
    edit_config '.annotations = {"a.b": "quote \" and é"}'
    create_box
    run -0 lazaret state box
    output_json --argjson pid "$PID" --arg bundle "$BUNDLE" '(.ociVersion | startswith("1.")) and .id == "box"
        and .pid == $pid and .status == "created" and .bundle == $bundle and .rootfs == $bundle + "/rootfs"
        and .annotations == {"a.b": "quote \" and é"} and has("owner")
        and (.created | test("^\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d(\\.\\d+)?(Z|[+-]\\d\\d:\\d\\d)$"))'
}

@test "a stopped container has pid 0" {
    create_box
    kill -KILL "$PID"
    wait_until has_status stopped
    run -0 lazaret state box
    output_json '.pid == 0'
}

@test "a process that reuses init's pid is not taken for it" {
    start_box
    kill -KILL "$PID"
    wait_until test ! -e "/proc/$PID"
    # Start times count in ticks of 10 ms, so let some pass. The pid counter is our namespace's own.
    read -r before _ </proc/uptime
    wait_until awk -v before="$before" '{ exit !($1 > before + 0.015) }' /proc/uptime
    echo $((PID - 1)) >/proc/sys/kernel/ns_last_pid
    background sleep 10000
    ((JOB == PID))
    has_status stopped
    run -1 lazaret kill box KILL
    lazaret delete --force box
    is_alive "$JOB"
}

@test "state carries a format version, and an unknown one is refused" {
    create_box
    saved=$(<"$ROOT/box/state.json")
    output=$saved output_json '.version == 1'
    jq '.version = 999' <<<"$saved" >"$ROOT/box/state.json"
    run lazaret state box
    echo "$saved" >"$ROOT/box/state.json"
    [[ $status == 1 && $output == *version* && $output != *"does not exist"* ]]
}

@test "only its owner can write state" {
    umask 0
    create_box
    run -0 find "$ROOT/box" -maxdepth 1 \( -type d -o -type f \) -perm /022
    [[ -z $output ]]
}

@test "list shows containers as a table, as ids and as JSON" {
    detach one create
    first=$PID
    detach two run --detach
    run -0 lazaret list
    [[ ${lines[0]} =~ ^ID\ +PID\ +STATUS\ +BUNDLE\ +CREATED\ +OWNER ]]
    [[ ${lines[1]} =~ ^one\ +$first\ +created\ +$BUNDLE\  ]]
    [[ ${lines[2]} =~ ^two\ +$PID\ +running\ +$BUNDLE\  ]]
    run -0 lazaret list --quiet
    output_is one two
    run -0 lazaret list --format=json
    output_json --argjson pid "$PID" 'map([.id, .status]) == [["one", "created"], ["two", "running"]]
        and .[1].pid == $pid'
}

@test "list of an empty root is empty" {
    run -0 lazaret list --quiet
    [[ -z $output ]]
    run -0 lazaret list --format json
    output_json 'length == 0'
}

# bats test_tags=cgroup
@test "ps lists the host pids of all the container's processes" {
    set_script 'sleep 10001 & exec sleep 10002'
    start_box
    wait_until has_processes 2
    wait_until grep -q 10002 "/proc/$PID/cmdline"
    run -0 lazaret ps --format json box
    output_json --argjson init "$PID" --argjson child "$(pgrep -P "$PID")" 'sort == ([$init, $child] | sort)'
    run -0 lazaret ps box
    [[ ${#lines[@]} == 3 && ${lines[0]} == *PID* && $output == *"sleep 10002"* ]]
    run -0 lazaret ps --format table box -e -o pid,nice
    [[ ${#lines[@]} == 3 && ${lines[0]} =~ PID\ +NI$ ]]
}
