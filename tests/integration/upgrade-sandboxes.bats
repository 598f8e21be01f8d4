#!/usr/bin/env bats
# What the previous release's sandboxes and manager stored and started, in the hands of this build.
# shellcheck disable=SC2016 # jq and the sandbox's shell expand them.

load helpers
load sandbox
load manager
load upgrade

# One call of the escape class.
ESCAPE='busybox pivot_root / / 2>/dev/null; true'

# With so few host ids, two sandboxes do not miss each other's by luck. One of 0.1 takes one, and one of ours two.
setup_file() {
    echo lazaret:3000000:8 >/tmp/ids
    mount --bind /tmp/ids /etc/subuid
    mount --bind /tmp/ids /etc/subgid
}

policy_as_json() {
    placed policy show "$1" | /usr/bin/python3 -c 'import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)'
}

# Prints the series that outlast a manager, as a JSON object.
stored_series() {
    as_admin expect 200 GET /metrics || return
    grep -E '^(sandbox_(escape_attempts|egress_denials|runs|approvals)_total|resource_limit|sandbox_start_duration)' \
        <<<"$output" | jq --raw-input --null-input '[inputs | split(" ") | {key: .[0], value: .[1] | tonumber}] | from_entries'
}

host_id_of() {
    awk '{ print $2 }' "/proc/$(lazaret state "$1" | jq .pid)/uid_map"
}

@test "policies mean what they did, as written and as policy show printed them" {
    install_previous
    write_policy written <<'END'
version: 1
root: {dir: /srv/root}
readonly_root: false
mounts: [{source: /opt/tools, target: /tools, writable: true}, {source: /data}]
env: {LANG: de_DE.UTF-8, N: 1}
limits: {timeout: 1m30s, lifetime: 1.5h, idle: 90, memory: 1.5G, cpus: 500m, pids: 64, workspace: 512Mi, output: 4096}
syscalls: strict
apparmor: required
landlock: disabled
userns: required
on_escape: freeze
egress: {allow: ["*.good.test:443"], deny: ["bad.good.test:443"], trusted_ranges: [10.96.0.0/12], upload: 1M, unlisted: ask}
engines: {runsc: /opt/runsc, qemu: /opt/qemu, wasmer: /opt/wasmer, kernel: /opt/kernel, emulate: true}
approval: always
approval_timeout: 90s
breaker: {failures: 3, window: 2m, cooldown: 10, counts: [escape, denied]}
kubernetes: {namespaces: ["*"], default_for: [agents]}
END
    local -A before=()
    for name in written default strict python browser pod; do
        before[$name]=$(policy_as_json "$name")
        placed policy show "$name" >"$name.yaml"
    done

    upgrade
    still_holds "${before[written]}" "$(policy_as_json written)"
    for name in "${!before[@]}"; do
        still_holds "${before[$name]}" "$(policy_as_json "./$name.yaml")"
    done
}

@test "verdicts read as they did, and the journal's events are all still there" {
    install_previous
    local -A before=()
    remember() { before[$(jq -r .id verdict.json)]=$(<verdict.json); }
    run -3 in_sandbox --agent wild "$ESCAPE; unshare -U true; exit 3"
    remember
    run -124 in_sandbox --timeout 50ms 'sleep 60'
    remember
    run -137 in_sandbox --memory 16M 'tail /dev/zero'
    remember
    in_sandbox --allow allowed.test:80 '! curl --silent other.test'
    remember
    [[ $(jq -r .reason <<<"${before[*]}" | sort | xargs) == "exited exited oom timeout" ]]
    events=$(jq --slurp sort "$DATA/journal.jsonl")

    upgrade
    in_sandbox "$ESCAPE"
    for id in "${!before[@]}"; do
        still_holds "${before[$id]}" "$(placed sandbox why "$id")"
    done
    id=$(jq -r .id verdict.json)
    serve
    background "${CURL[@]}" --no-buffer --unix-socket "$ROOT-admin.sock" http://localhost/v1/events >stream
    streamed() { sed -n 's/^data: //p' stream | jq --slurp --compact-output --arg id "$id" "$1"; }
    has_streamed() { [[ $(streamed "$1") == "$2" ]]; }
    wait_until has_streamed 'map(select(.id == $id).event) | sort' '["end","escape","start"]'
    still_holds "$events" "$(streamed 'map(select(.id != $id)) | sort')"
}

@test "an open breaker refuses until it is reset, and one that was counting goes on from its count" {
    install_previous
    write_policy default <<<'breaker: {failures: 2, window: 1h, cooldown: 1h}'
    for agent in open open escaping; do in_sandbox --agent "$agent" "$ESCAPE"; done
    run -124 in_sandbox --agent slow --timeout 50ms 'sleep 60'

    upgrade
    breakers_are '[["uid:0/escaping", "closed", 1, "escape"], ["uid:0/open", "open", 2, "escape"],
        ["uid:0/slow", "closed", 1, "timeout"]]'
    output_json 'map(.retry_after) | .[0] == 0 and .[1] > 3000 and .[1] <= 3600 and .[2] == 0'
    run -125 in_sandbox --agent open 'echo the command ran'
    [[ $output == "lazaret: the circuit breaker of 'uid:0/open' is open after too many runs with 'escape'; try again in 3"???" s" ]]
    in_sandbox --agent escaping "$ESCAPE"
    run -124 in_sandbox --agent slow --timeout 50ms 'sleep 60'
    serve
    problem 503 "'uid:0/open' is open" POST /v1/runs "$(request true '{agent: "open"}')"
    lazaret breaker reset open
    post 'echo admitted' '{agent: "open"}'
    answer_is '.stdout == "admitted\n"'
    breakers_are '[["uid:0/escaping", "open", 2, "escape"], ["uid:0/slow", "open", 2, "timeout"]]'
}

@test "a trial that was running ends its breaker" {
    install_previous
    write_policy default <<<'breaker: {failures: 1, cooldown: 100ms}'
    in_sandbox --agent wild "$ESCAPE"
    wait_until breakers_are '[["uid:0/wild", "half_open", 1, "escape"]]'
    start_sandbox --agent wild 'echo ready; sleep 4321; true'

    upgrade
    run -125 in_sandbox --agent wild true
    [[ $output == *"a trial run is deciding"* ]]
    wait_until is_running 4321
    kill "$(pgrep -fx 'sleep 4321')"
    job_exits 0
    breakers_are '[]'
}

@test "the counters go on from where they were, and what no manager had read is counted once" {
    install_previous
    serve
    post "$ESCAPE"
    post 'sleep 60' '{limits: {timeout: "50ms"}}'
    in_sandbox --allow allowed.test:80 '! curl --silent other.test'
    metric_is 'sandbox_egress_denials_total{policy="default"}' 1
    stop_manager
    # As after its rotation, only metrics.json knows of those.
    rm "$DATA/journal.jsonl"
    serve
    post "$ESCAPE"
    series=$(stored_series)
    stop_manager
    run -137 in_sandbox --policy strict "$ESCAPE; sleep 60"

    upgrade
    serve
    still_holds "$series" "$(stored_series)"
    post "$ESCAPE"
    for _ in before-a-restart after-it; do
        metric_is 'sandbox_escape_attempts_total{kind="mount",policy="default"}' 3
        metric_is 'sandbox_escape_attempts_total{kind="mount",policy="strict"}' 1
        metric_is 'resource_limit_violations_total{resource="timeout",policy="default"}' 1
        metric_is 'sandbox_runs_total{reason="exited",policy="default"}' 4
        metric_is 'sandbox_start_duration_seconds_count{policy="default",pooled="false"}' 5
        stop_manager
        serve
    done
}

@test "a run whose id its caller chose is not run again" {
    install_previous
    serve
    post 'exit 3' '{id: "once"}'
    answer_is '.exit_code == 3'
    verdict=$(jq '{id, started_at, reason, exit_code, wall_ms, cpu_ms}' <<<"$output")
    stop_manager

    upgrade
    serve
    post 'exit 3' '{id: "once"}'
    still_holds "$verdict" "$output"
    expect 200 GET /v1/runs/once
    still_holds "$verdict" "$output"
    expect 409 POST /v1/runs "$(request 'exit 4' '{id: "once"}')"
}

@test "the manager names a lasting sandbox of 0.1 and leaves it untouched, and its files can still be fetched" {
    install_previous
    write_policy default <<<'egress: {allow: ["allowed.test:80"]}'
    serve
    create '{"agent": "kept"}'
    in_lasting "echo survived >note; $ESCAPE"
    placed sandbox cp "$ID:." before
    [[ $(<before/note) == survived ]]
    stop_manager

    upgrade
    serve
    grep "lasting sandbox '$ID' is left untouched.*0\.1" serve.out
    expect 200 GET /v1/sandboxes
    output_is '[]'
    problem 404 'there is no sandbox' POST "$BOX/exec" "$(request :)"
    post "$ESCAPE" '{agent: "kept"}'
    metric_is 'sandbox_escape_attempts_total{kind="mount",policy="default"}' 2
    stop_manager
    is_previous lazaret-owner lazaret-agent
    is_previous lazaret-warden lazaret-agent
    is_previous lazaret-proxy lazaret-proxy

    mkdir after
    tar -C "/proc/$(lazaret state "$ID" | jq .pid)/root/workspace" -c . | tar -C after -x --no-same-owner --no-same-permissions
    [[ $(<after/note) == survived ]]
    lazaret delete --force "$ID"
    wait_until has_no_process -x lazaret-owner
    assert_nothing_left
}

@test "a manager that has not been restarted yet still has its sandboxes and breakers, and starts nothing half way" {
    install_previous
    write_policy default <<<'{breaker: {failures: 2, window: 1h, cooldown: 1h}, egress: {allow: ["allowed.test:80"]}}'
    serve
    create
    post "$ESCAPE" '{agent: "wild"}'

    upgrade
    cmp "/proc/$MANAGER/exe" "$LAZARET_PREVIOUS/lazaret-manager"
    in_lasting 'echo hello >note'
    expect 200 GET "$BOX/files/note"
    output_is hello
    run -125 placed sandbox exec "$ID" -- touch ran </dev/null
    problem 404 'there is no file' GET "$BOX/files/ran"
    placed sandbox rm "$ID"
    in_sandbox --agent wild "$ESCAPE"
    run -0 lazaret breaker ls
    [[ ${lines[1]} =~ ^uid:0/wild\ +open\ +2\ +escape\ +3...s$ ]]
    lazaret breaker reset wild
    # It starts this build's lazaret-init now, which does not understand it.
    post 'echo admitted' '{agent: "wild"}'
    answer_is '.reason == "setup_failed" and .stdout == ""'
    wait_until has_sandboxes 0
    stop_manager
    serve
    metric_is 'sandbox_escape_attempts_total{kind="mount",policy="default"}' 2
}

@test "a new sandbox does not get the host id of a live one" {
    install_previous
    serve
    create
    lasting=$ID
    stop_manager
    start_sandbox 'echo ready; sleep 10000'
    running=$ID
    { host_id_of "$lasting" && host_id_of "$running"; } >old

    # Adds the ids of each workload and of its process 1 to the file new, until there are no more.
    take_all() {
        while answers 201 POST /v1/sandboxes; do
            ID=$(jq -r .id <<<"$output")
            { host_id_of "$ID" && awk '/^Uid/ { print $2 }' "/proc/$(lazaret state "$ID" | jq .pid)/status"; } >>new
        done
        answer_is '.detail | contains("all 8 host ids from 3000000 up are in use")'
    }
    upgrade
    serve
    wait_until as_admin answers 200 GET /healthz # By then that process has taken its id too.
    awk '/^Uid/ { print $2 }' "/proc/$(api_pid)/status" "/proc/$(api_pid admins)/status" >new
    take_all
    [[ -s new && -z $(sort old new | uniq --repeated) ]]
    lazaret delete --force "$lasting"
    lazaret delete --force "$running"
    wait_until has_no_process -x lazaret-owner
    take_all
    [[ $(sort new | xargs) == "$(seq 3000000 3000007 | xargs)" ]] || fail "taken: $(xargs <new)"
}
