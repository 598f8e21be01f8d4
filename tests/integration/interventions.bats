#!/usr/bin/env bats
# An operator stops or pauses a sandbox, whoever has made it, or all of an agent's.
# bats file_tags=cgroup
# shellcheck disable=SC2016 # jq expands these.

load helpers
load sandbox
load agent
load manager
load lasting

TICKER='echo ready; while :; do sleep 0.02; done'

# Usage: state_is STATE [JQ_FILTER]. Of $ID.
state_is() {
    as_admin expect 200 GET "/v1/overview/$ID" && output_json --arg state "$1" ".sandbox | .state == \$state and ${2-true}"
}

# Usage: for_all AGENT ACTION
for_all() {
    as_admin expect 200 POST /v1/interventions "$(jq -nc --arg agent "$1" --arg action "$2" '{$agent, $action}')"
}

# Usage: interventions_are ACTION...
interventions_are() {
    journal_is --arg id "$ID" --arg actions "$*" \
        'map(select(.event == "intervention" and .id == $id and .by == "uid:0") | .action) | join(" ") == $actions'
}

cpu_ms() {
    as_admin expect 200 GET "/v1/overview/$ID" && jq .sandbox.cpu_ms <<<"$output"
}

stands_still() {
    local before
    before=$(cpu_ms) && sleep 0.5 && [[ $(cpu_ms) == "$before" ]]
}

moves() {
    ! stands_still
}

setup() {
    make_agent_scratch
    prepare_for_manager
}

@test "an operator's pause holds a lasting sandbox against its agent, and outlasts the manager" {
    serve
    create
    start_process 'while :; do :; done'
    as_admin expect 204 POST "$BOX/pause"
    state_is paused '.paused_by == "uid:0"'
    stands_still
    problem 409 paused POST "$BOX/exec" "$(request true)"
    problem 403 'an operator has paused' POST "$BOX/resume"
    problem 403 'an operator has paused' POST "$BOX/pause"
    expect 200 GET "$BOX" && answer_is .paused
    stop_manager
    serve
    state_is paused '.paused_by == "uid:0"'
    stands_still
    as_admin expect 204 POST "$BOX/resume"
    state_is running '.timeout_ms == null'
    moves
    in_lasting 'echo ran' && answer_is '.stdout == "ran\n"'
    interventions_are pause resume
}

@test "an operator lifts neither the agent's own pause, nor a freeze for an escape attempt" {
    write_policy freezing <<<'on_escape: freeze'
    serve
    create
    expect 200 POST "$BOX/pause"
    as_admin expect 204 POST "$BOX/pause"
    problem 403 'an operator has paused' POST "$BOX/resume"
    as_admin expect 204 POST "$BOX/resume"
    state_is paused '.paused_by == null'
    expect 200 POST "$BOX/resume"

    create '{"policy": "freezing"}'
    start_process 'busybox pivot_root / /; while :; do :; done'
    wait_until state_is frozen '.escape_attempts == 1'
    as_admin expect 204 POST "$BOX/pause"
    as_admin expect 204 POST "$BOX/resume"
    state_is frozen
    stands_still
}

@test "a stop ends a lasting sandbox and its commands, paused or not, and each says why" {
    serve
    for pause in true false; do
        create
        post_aside exec "$BOX/exec" "$(request 'sleep 4001')"
        wait_until is_running 4001
        if $pause; then as_admin expect 204 POST "$BOX/pause"; fi
        as_admin expect 204 DELETE "$BOX"
        job_exits 0
        output=$(<exec.json) answer_is '.reason == "cancelled" and .hint == "an operator has stopped it"'
        wait_until has_ended 4001
        wait_until answers 404 GET "$BOX"
        as_admin problem 404 'may have ended' DELETE "$BOX"
    done
    interventions_are stop
}

@test "a run of the command line is paused with its clock, goes on, and is stopped" {
    serve
    start_sandbox --timeout 4s --result verdict.json "$TICKER"
    as_admin expect 204 POST "/v1/sandboxes/$ID/pause"
    state_is paused
    stands_still
    sleep 4
    as_admin expect 204 POST "/v1/sandboxes/$ID/resume"
    as_admin expect 204 DELETE "/v1/sandboxes/$ID"
    job_exits 143
    verdict_is '.reason == "cancelled" and .hint == "an operator has stopped it"'
    interventions_are pause resume stop
}

@test "a run that is paused and resumed ends with its outputs, and one that waits for approval can be stopped" {
    write_policy asking <<<'approval: always'
    serve
    post_aside run /v1/runs "$(request 'sleep 4002; echo made >out' '{outputs: ["out"]}')"
    wait_until is_running 4002
    for_all uid:0 pause && answer_is '. == {done: 1, failed: []}'
    for_all uid:0 resume
    kill "$(pgrep -fx 'sleep 4002')"
    job_exits 0
    output=$(<run.json) answer_is '.reason == "exited" and (.files.out | @base64d) == "made\n"'

    post_aside run /v1/runs "$(request 'echo ran' '{policy: "asking"}')"
    await_question
    ID=$(jq -r .sandbox <<<"$output")
    state_is waiting
    as_admin expect 204 DELETE "/v1/sandboxes/$ID"
    job_exits 0
    output=$(<run.json) answer_is '.reason == "cancelled" and .stdout == ""'
    wait_until has_questions 0
}

@test "where commands take turns, an agent that cancels one gets no other past the pause" {
    write_policy default <<<'approval: always'
    serve
    create
    post_aside first "$BOX/exec" "$(request 'sleep 4003')"
    first=$JOB
    await_question
    as_admin expect 200 POST "/v1/approvals/$QUESTION" '{"decision": "allow"}'
    wait_until is_running 4003
    post_aside second "$BOX/exec" "$(request 'echo ran')"
    second_waits() { expect 200 GET "$BOX/processes" && output_json 'length == 2'; }
    wait_until second_waits
    as_admin expect 204 POST "$BOX/pause"
    kill "$first"
    sleep 1
    has_questions 0
    state_is paused
    as_admin expect 204 POST "$BOX/resume"
    await_question
    as_admin expect 200 POST "/v1/approvals/$QUESTION" '{"decision": "allow"}'
    job_exits 0
    output=$(<second.json) answer_is '.stdout == "ran\n"'
}

@test "all of an agent's are stopped, under each name that it gave itself, and nobody else's" {
    make_credentials
    serve "${TCP[@]}"
    BASE=https://127.0.0.1:8443 AS=$BOB create
    bobs=$ID
    for _ in 1 2 3; do BASE=https://127.0.0.1:8443 AS=$ALICE create; done
    for name in a b; do create "{\"agent\": \"$name\"}"; done
    for_all alice stop && answer_is '. == {done: 3, failed: []}'
    for_all '' stop && answer_is '.done == 0'
    for_all uid:0/a pause && answer_is '.done == 1'
    for_all uid:0 resume && answer_is '. == {done: 1, failed: []}'
    as_admin problem 409 'no operator has paused it' POST "$BOX/resume"
    for_all uid:0 stop && answer_is '.done == 2'
    as_admin expect 200 GET /v1/overview
    answer_is --arg id "$bobs" '.sandbox_count == 1 and .sandboxes[0].id == $id and .sandboxes[0].state == "idle"'
    as_admin problem 400 action POST /v1/interventions '{"agent": "alice", "action": "kill"}'
    problem 403 'only on the admin side' POST /v1/interventions '{"agent": "alice2", "action": "stop"}'
    BASE=https://127.0.0.1:8443 AS=$ALICE expect 404 DELETE "/v1/sandboxes/$bobs"
}

@test "what waits in the queue starts neither after a stop nor once its token is gone, and waits for no paused run" {
    make_credentials
    serve "${TCP[@]}" --memory 900Mi
    as_alice() {
        background "${CURL[@]}" --cacert cert.pem --oauth2-bearer "$ALICE" --data "$(request "$2")" \
            https://127.0.0.1:8443/v1/runs >"$1.json"
    }
    as_alice first 'sleep 4004'
    wait_until is_running 4004
    for name in second third; do as_alice $name 'sleep 4005'; done
    wait_until is_waiting 2
    for_all alice pause
    post 'echo ran' '{limits: {memory: "200Mi"}}'
    for_all alice stop
    for name in second third; do
        wait_until test -s $name.json
        output=$(<$name.json) answer_is '.status == 403 and (.detail | contains("an operator has stopped"))'
    done

    post_aside own /v1/runs "$(request 'sleep 4006')"
    wait_until is_running 4006
    as_alice late 'echo ran'
    wait_until is_waiting 1
    sed -i /alice,/d tokens.yaml
    BASE=https://127.0.0.1:8443 AS=$ALICE wait_until answers 401 GET /v1/sandboxes
    for_all uid:0 stop
    job_exits 0
    output=$(<late.json) answer_is '.status == 401'
}

@test "a pod's container is paused and stopped by its namespace, and one whose warden is gone is reported" {
    serve
    start_pod team
    set_script "$TICKER"
    start_box
    ID=box
    wait_until state_is running '.namespace == "team" and (.processes | any(.name == "sh"))'
    for_all namespace:team pause && answer_is '. == {done: 1, failed: []}'
    has_status paused
    for_all namespace:team resume
    has_status running
    for_all namespace:team pause
    for_all namespace:team stop
    await_verdict
    verdict_is '.reason == "cancelled" and .hint == "an operator has stopped it"'
    interventions_are pause resume pause stop

    ID=$(sha256sum </dev/null | cut -c-64) # As long as containerd's.
    detach "$ID" run --detach
    wait_until state_is running
    kill -KILL "$(pgrep -n lazaret-warden)"
    wait_until state_is unwatched
    for_all namespace:team stop
    answer_is --arg id "$ID" '.done == 0 and .failed[0].id == $id and (.failed[0].why | contains("its watcher"))'
    as_admin problem 409 'its watcher' DELETE "/v1/sandboxes/$ID"
    for id in box "$ID" pause; do lazaret delete --force "$id"; done
}
