#!/usr/bin/env bats
# Which of a lasting sandbox's verdicts gets what, when its commands run side by side.
# shellcheck disable=SC2016 # jq and the sandbox's shell expand them.

load helpers
load sandbox
load manager
load lasting

HOG='dd if=/dev/zero of=/dev/null bs=256M count=1'
ESCAPE='busybox pivot_root / /' DENIED='busybox chroot / true'
CLEAN='[.reason, .limits_hit, .escape_attempts, .denied, .hint] == ["exited", [], [], [], null]'

# Usage: start_bystander SCRIPT. It runs the script over and over, until bystander_is_clean.
start_bystander() {
    start_process "echo ready; until [[ -e /tmp/stop ]]; do $1; done"
    wait_until process_printed ready
}

bystander_is_clean() {
    in_lasting 'touch /tmp/stop'
    process_ends "$CLEAN"
}

# Waits in one call, and so uses no CPU. Sets $PROCESS.
start_sleeper() {
    start_process 'echo ready; exec cat'
    wait_until process_printed ready
    sleep 0.6 # Until its start is no longer recent.
}

sleeper_is_clean() {
    expect 204 POST "$PROCESS/stdin?close=true"
    process_ends "$CLEAN"
}

why_is() {
    placed sandbox why "$ID" >verdict.json && verdict_is "$@"
}

remove() {
    placed sandbox rm "$ID"
}

events_are() {
    journal_is --arg event "$1" --argjson rows "$2" 'map(select(.event == $event) | [.process, .kind, .count]) == $rows'
}

@test "denied calls and escape attempts are their own command's, however busy another is" {
    serve
    create
    start_bystander :
    in_lasting "$ESCAPE; (setsid $DENIED); exit 0"
    answer_is '.process == "2" and .escape_attempts == [{kind: "mount", syscall: "pivot_root", count: 1}]
        and .denied == [{kind: "syscall", target: "chroot", count: 1}]'
    in_lasting true
    answer_is "$CLEAN"
    bystander_is_clean
    events_are escape '[["2", "mount", 1]]'
    events_are denied '[["2", "syscall", 1]]'
}

# bats test_tags=cgroup
@test "a kill for memory is its victim's, and not that of the next command in its group" {
    serve
    create '{"limits": {"memory": "64M"}}'
    start_bystander :
    in_lasting "exec $HOG"
    answer_is '[.reason, .limits_hit] == ["oom", ["memory"]]'
    for _ in 1 2 3; do
        in_lasting 'kill -KILL $$'
        answer_is '[.reason, .limits_hit] == ["signaled", []]'
    done
    bystander_is_clean
    events_are limit '[["2", "memory", 1]]'
}

# bats test_tags=cgroup
@test "a refused fork is its own command's" {
    serve
    create '{"limits": {"pids": 16}}'
    start_sleeper
    in_lasting 'busybox sh -c "for i in \$(seq 30); do sleep 0.2 & done"; exit 0'
    answer_is '.limits_hit == ["pids"]'
    sleeper_is_clean
}

# bats test_tags=cgroup
@test "a timeout ends a command that keeps forking, and the forks that our kill bars are no hit" {
    serve
    create
    start_sleeper
    in_lasting 'for _ in 1 2 3 4; do setsid bash -c "while :; do /bin/true; done" forker & done; wait; touch late' \
        '{limits: {timeout: "300ms"}}'
    answer_is '[.reason, .limits_hit] == ["timeout", ["timeout"]]'
    has_no_process -f ' forker$'
    for _ in 1 2 3; do # One of them gets that group.
        in_lasting '/bin/true; [[ ! -e late ]]'
        answer_is "$CLEAN and .exit_code == 0"
    done
    sleeper_is_clean
    remove
    why_is '[.limits_hit, .hint] == [["timeout"], "a command was stopped at its time limit"]'
}

# bats test_tags=cgroup
@test "a command has its own CPU time, and the sandbox that of all" {
    local spent
    serve
    create
    start_sleeper
    in_lasting '(ulimit -t 2; while :; do :; done); true'
    answer_is '.cpu_ms >= 1000'
    spent=$(jq .cpu_ms <<<"$output")
    sleeper_is_clean
    answer_is --argjson spent "$spent" '.cpu_ms < $spent / 2'
    remove
    why_is --argjson spent "$spent" '.cpu_ms >= $spent and .wall_ms >= 1000'
}

@test "a full workspace is a hit for the command that filled it or failed on it, and for no other" {
    serve
    create '{"limits": {"workspace": "1M"}}'
    start_sleeper
    in_lasting 'head -c 2M /dev/zero >large; exit 0'
    answer_is '.limits_hit == ["workspace"]'
    in_lasting 'echo fine'
    answer_is "$CLEAN"
    in_lasting 'echo more >other'
    answer_is '[.exit_code, .limits_hit] == [1, ["workspace"]]'
    sleeper_is_clean
    in_lasting 'rm large; false'
    answer_is "$CLEAN"
}

@test "a denied connection is the busy command's, and in the journal once" {
    write_policy default <<<'egress: {allow: ["allowed.test:80"]}'
    serve
    create
    start_sleeper
    in_lasting 'curl --silent http://denied.test/'
    answer_is '.denied | map(.target) == ["denied.test:80"]'
    sleeper_is_clean
    events_are denied '[["2", "egress", 1]]'
}

@test "only the command that tried is told that the network is closed" {
    serve
    create
    start_process 'echo ready; cat; false'
    wait_until process_printed ready
    sleep 0.6
    in_lasting 'curl --silent http://a.test/'
    answer_is '.hint | test("the network is closed")'
    sleeper_is_clean
}

@test "what a background process tries is the sandbox's, counts for the breaker, and is in the totals" {
    serve
    create '{"agent": "sly"}'
    in_lasting "mkfifo go gone; $DENIED; (read -r <go; $ESCAPE; $ESCAPE; $DENIED; echo >gone) &>/dev/null &"
    in_lasting 'echo >go; read -r <gone'
    answer_is "$CLEAN"
    why_is '.process == "2" and .escape_attempts == []'
    run -0 placed breaker ls --format json
    output_json 'map([.agent, .failures, .cause]) == [["uid:0/sly", 1, "escape"]]'
    remove
    why_is '[.process, .started_at, .reason] == [null, null, "cancelled"]
        and .escape_attempts == [{kind: "mount", syscall: "pivot_root", count: 2}]
        and .denied == [{kind: "syscall", target: "chroot", count: 2}]'
    events_are denied '[["1", "syscall", 1], [null, "syscall", 1]]'
    metric_is 'sandbox_escape_attempts_total{kind="mount",policy="default"}' 2
    metric_is 'sandbox_runs_total{reason="exited",policy="default"}' 2
    metric_is 'sandbox_runs_total{reason="cancelled",policy="default"}'
}

@test "commands that run at once each count for the breaker, and only for what they did" {
    local first
    serve
    create '{"agent": "pair"}'
    start_process "read -r; $ESCAPE"
    first=$PROCESS
    start_process "read -r; $ESCAPE"
    for PROCESS in "$first" "$PROCESS"; do
        in_lasting 'sleep 60' '{limits: {timeout: "50ms"}}'
        expect 204 POST "$PROCESS/stdin?close=true"
        process_ends '.escape_attempts[0].count == 1'
    done
    run -0 placed breaker ls --format json
    output_json 'map([.state, .failures]) == [["closed", 4]]'
}

@test "on_escape: kill ends every command, and tells the others why" {
    write_policy default <<<'on_escape: kill'
    serve
    create
    post_aside other "$BOX/exec" "$(request 'sleep 1001')"
    wait_until is_running 1001
    in_lasting "$ESCAPE; echo after"
    answer_is '[.reason, .stdout, .escape_attempts[0].count] == ["escape", "", 1]'
    job_exits 0
    json_is '[.reason, .escape_attempts] == ["escape", []] and (.hint | test("another of its processes"))' <other.json
    wait_until has_sandboxes 0
    why_is '[.process, .reason, .escape_attempts[0].count] == [null, "escape", 1]'
}

# bats test_tags=cgroup
@test "on_escape: freeze passes on what was printed, and holds the rest until resume" {
    write_policy default <<<'on_escape: freeze'
    serve
    create
    start_process "echo before; $ESCAPE; echo after"
    wait_until has_status paused "$ID"
    wait_until process_printed before
    run -1 process_printed after
    lazaret resume "$ID"
    process_ends '[.reason, .escape_attempts[0].count] == ["exited", 1]'
    in_lasting "$ESCAPE; echo after" '{limits: {timeout: "1s"}}' # A later command is in the freezer too.
    answer_is '[.reason, .stdout] == ["escape", ""]'
}

@test "a sandbox whose supervisor is killed is lost, though its last command had ended" {
    serve
    create
    in_lasting true
    why_is '[.process, .reason] == ["1", "exited"]'
    kill -KILL "$(supervisor_pid)"
    wait_until why_is '[.process, .reason, .exit_code] == [null, "lost", null] and (.hint | test("was killed"))' 2>/dev/null
    wait_until journal_is 'map(select(.event == "end").verdict.reason) == ["exited", "lost"]' 2>/dev/null
}

# Usage: is_asleep PID. Whether it does not wake for a second.
is_asleep() {
    local before
    before=$(grep ctxt_switches "/proc/$1/status")
    sleep 1
    [[ $(grep ctxt_switches "/proc/$1/status") == "$before" ]]
}

@test "the supervisor of an idle sandbox sleeps, but follows what is left in the background" {
    serve
    create '{"limits": {"memory": "64M"}}'
    in_lasting "$DENIED"
    wait_until is_asleep "$(supervisor_pid)"
    in_lasting "(sleep 1; exec $HOG) &>/dev/null &"
    wait_until events_are limit '[[null, "memory", 1]]' 2>/dev/null
    wait_until is_asleep "$(supervisor_pid)"
}
