#!/usr/bin/env bats
# approval: always, for the manager's sandboxes, the command line, mcp and containers.
# shellcheck disable=SC2016 # jq and the sandboxes' shells expand these.

load helpers
load sandbox
load manager

needs_approval() {
    write_policy default <<<"{approval: always, ${1-}}"
}

result_is() {
    job_exits 0 && output=$(<"$1.json") && answer_is "${@:2}"
}

on_screen() {
    wait_until grep -qF -- "$1" screen.out || fail "$(<screen.out)"
}

@test "a run waits until an admin has seen its command, variables, input and files, and allowed it" {
    needs_approval
    serve
    post_aside run /v1/runs "$(request 'cat - a/b; echo $X' '{agent: "coder", stdin: "in\n", env: {X: "y"}, files: {"a/b": "Y29kZQo="}}')"
    await_question
    answer_is '.kind == "run" and .agent == "uid:0/coder" and .command == ["bash", "-c", "cat - a/b; echo $X"]
        and .env == ["LANG=C.UTF-8", "X=y"] and .stdin == "in\n" and .stdin_omitted == 0 and .files_omitted == 0
        and .files == [{path: "a/b", text: "code\n", size: 5, omitted: 0}]'
    metric_is 'sandbox_approvals_pending{kind="run"}' 1
    [[ ! -s run.json && ! -e $DATA/journal.jsonl ]]
    placed approvals allow "$QUESTION"
    journal_is --arg id "$QUESTION" 'first | .event == "approval" and .approval == $id and .decision == "allow"
        and .by == "uid:0" and .agent == "uid:0/coder" and (.target | startswith("bash -c cat"))'
    result_is run '.reason == "exited" and .stdout == "in\ncode\ny\n"'
    metric_is 'sandbox_approvals_total{kind="run",decision="allow",policy="default"}' 1
    run -1 placed approvals allow "$QUESTION"
    [[ $output == *"there is no approval '$QUESTION'"* ]]
}

@test "an approver is shown the directory in which a command is to start" {
    needs_approval
    serve
    post_aside run /v1/runs "$(request pwd '{cwd: "/usr/share"}')"
    await_question
    answer_is '.cwd == "/usr/share"'
    [[ $(placed approvals ls) == *"directory /usr/share"* ]]
    placed approvals allow "$QUESTION"
    result_is run '.stdout == "/usr/share\n"'
}

@test "a denial, no answer in time, and a manager that stops all refuse the run, which never starts" {
    needs_approval
    write_policy hasty <<<'{approval: always, approval_timeout: 200ms}'
    serve
    post_aside denied /v1/runs "$(request 'echo ran' '{files: {a: ""}, outputs: ["a"]}')"
    await_question
    placed approvals deny "$QUESTION"
    result_is denied '.reason == "refused" and .stdout == "" and .files == {} and .started_at == null and .agent == "uid:0"
        and .exit_code == null and .signal == null and (.hint | contains("did not allow"))'
    post 'echo ran' '{policy: "hasty"}'
    answer_is '.reason == "refused" and (.hint | contains("in time"))'
    post_aside left /v1/runs "$(request 'echo ran')"
    local left=$JOB
    await_question
    stop_manager
    JOB=$left result_is left '.reason == "refused" and (.hint | contains("no approver"))'
    journal_is 'all(.event != "start") and map(select(.event == "approval") | [.decision, .by, .cause])
        == [["deny", "uid:0", null], ["deny", null, "timeout"], ["deny", null, "no_approver"]]'
}

@test "a caller that hangs up withdraws its question" {
    needs_approval
    serve
    post_aside run /v1/runs "$(request 'echo ran')"
    await_question
    kill "$JOB"
    wait_until has_questions 0
    wait_until has_sandboxes 0
    journal_is 'map(.cause // .verdict.reason) == ["withdrawn", "cancelled"]'
}

@test "a pooled program gets no input before the approval" {
    needs_approval 'pool: {size: 1, command: [bash]}'
    serve
    wait_until metric_is 'sandbox_pool_depth{policy="default"}' 1
    post_aside run /v1/runs '{"command": ["bash"], "stdin": "sleep 4311"}'
    await_question
    has_ended 4311
    placed approvals deny "$QUESTION"
    result_is run '.pooled and .reason == "refused" and .signal == null'
}

@test "each command of a lasting sandbox is asked anew, with the files as they are, which cannot change meanwhile" {
    needs_approval
    serve
    create '{"env": {"BASH_ENV": "job"}}'
    expect 204 PUT "$BOX/files/job" 'echo shown; ln -sf job link'
    post_aside first "$BOX/exec" "$(request true)"
    local first=$JOB
    await_question
    answer_is '.files[0].text == "echo shown; ln -sf job link" and .env[1] == "BASH_ENV=job"'
    background "${CURL[@]}" --unix-socket "$SOCKET" --request PUT --data 'echo swapped' --trace sent "http://localhost$BOX/files/job"
    wait_until grep -q 'Send data' sent
    as_admin problem 400 'only once' POST "/v1/approvals/$QUESTION" '{"decision": "allow", "scope": "sandbox"}'
    placed approvals allow "$QUESTION"
    job_exits 0
    JOB=$first result_is first '.stdout == "shown\n"'

    stop_manager
    serve
    post_aside second "$BOX/exec" "$(request true '{stdin: "more"}')"
    await_question
    answer_is '.mounts[0] | startswith("/tmp and /dev/shm")'
    answer_is '.stdin == "more" and (.files | map(.text // "-> " + .link)) == ["echo swapped", "-> job"]'
    placed approvals deny "$QUESTION"
    result_is second '.reason == "refused" and .stdout == ""'
    expect 200 GET "$BOX/files/job"
}

@test "what is too much to show is counted, and code is shown before data" {
    needs_approval
    serve
    mkdir work
    head -c 900000 /dev/zero | tr '\0' x | tee work/data{1..5} >input
    head -c 1000 /dev/zero >work/binary
    echo 'print(1)' >work/job.py
    background sh -c '"$@" <input' - "${SANDBOX[@]}" --in work/. -- true
    await_question
    answer_is '.stdin_omitted == 900000 - 262144 and (.files | all((.text | length) + .omitted == .size)
        and (map(.text | length) | add) <= 1048576 and first.omitted == 744 and last.text == "print(1)\n")'
    run -0 placed approvals ls
    [[ $output == *"! 744 more bytes are NOT SHOWN"*"! Some of its input is NOT SHOWN." ]]
    placed approvals deny "$QUESTION"
    job_exits 125

    touch work/many{1..1000}
    mkdir work/empty
    background "${SANDBOX[@]}" --in work/. -- true </dev/null
    await_question
    answer_is '.files_omitted == 8'
    placed approvals deny "$QUESTION"
    job_exits 125
}

@test "a workload's text stays text on the approver's terminal" {
    needs_approval
    serve
    post_aside run /v1/runs '{"command": ["echo", "a b", "\u001b[2J\u009b\r"], "stdin": "x\u202ey\u200b\n  command:\n",
        "files": {"n\u001b]0;t\u0007\nm": "/wo="}}'
    await_question
    run -0 placed approvals ls
    [[ $output == *'file n\x1b]0;t\x07\nm (2 bytes):'* && $output == *"| echo 'a b' '\\x1b[2J\\xc2\\x9b\\x0d'"$'\n  ! It has control'* ]]
    [[ $output == *$'| x\\u202ey\\u200b\n    |   command:\n'* ]]
    placed approvals ls --format=json >asked
    run -1 grep -P '\x1b|\xc2\x9b|\xe2\x80[\xae\x8b]' asked
    [[ $(jq -j '.[0].stdin' asked) == $'x\xe2\x80\xaey\xe2\x80\x8b\n  command:' ]]
    placed approvals deny "$QUESTION"
    job_exits 0
}

@test "padding can neither forge a row nor push the command off the screen unnoticed" {
    needs_approval
    serve
    post_aside run /v1/runs "$(request "sleep 60 #$(printf '%4000s' '  command:')")"
    await_question
    placed approvals ls >shown
    [[ $(grep -c '^  command:' shown) == 1 && $(wc -L <shown) == 80 && $(tail -1 shown) == "  ! This starts 60 rows up." ]]
    placed approvals deny "$QUESTION"
    job_exits 0
}

@test "a caller with too much waiting is refused, and another is not" {
    needs_approval
    serve
    mkdir work
    head -c 260000 /dev/zero | tr '\0' '\1' | tee work/{1..4} >/dev/null
    for count in 1 2; do
        background "${SANDBOX[@]}" --agent "greedy$count" --in work -- true </dev/null
        wait_until has_questions $count
    done
    run -125 sandbox --agent greedy3 --in work -- true </dev/null
    [[ $output == *"too much is already waiting"* ]]
    background "${SANDBOX[@]}" --in work -- true </dev/null
    wait_until has_questions 3
}

@test "sandbox run asks the manager, and runs the copies that were shown" {
    needs_approval
    serve
    echo shown | tee job >input
    background sh -c '"$@" <input' - "${SANDBOX[@]}" --in job -- cat job - >out 2>err
    await_question
    answer_is '.stdin == "shown\n" and .files[0].text == "shown\n"'
    echo swapped | tee job >input
    placed approvals allow "$QUESTION"
    job_exits 0
    [[ $(<out) == $'shown\nshown' && $(<err) == *"waiting for approval $QUESTION"* ]]
}

@test "without a manager sandbox run asks on its terminal, where what was typed ahead is no answer" {
    needs_approval
    on_terminal "echo waiting; until [ -e go ]; do sleep 0.05; done; ${SANDBOX[*]} -- echo \$((6 * 7))th; ${SANDBOX[*]} -- echo no"
    on_screen waiting
    echo n >keyboard
    wait_until grep -q '^n' screen.out
    touch go
    on_screen 'Allow it? [y/N]'
    on_screen '| echo 42th'
    echo y >keyboard
    wait_until grep -q '^42th' screen.out
    on_screen '| echo no'
    wait_until sh -c '[ "$(grep -c "Allow it" screen.out)" = 2 ]'
    echo >keyboard
    job_exits 125
    journal_is 'map(select(.event == "approval") | [.decision, .by]) == [["allow", "uid:0"], ["deny", "uid:0"]]'
}

@test "with neither a manager nor a terminal the run is refused at once, and a terminal of its own is an error" {
    needs_approval
    run -125 setsid --wait "${SANDBOX[@]}" -- echo the command ran </dev/null
    [[ $output == *"there is no approver"* && $output != *"command ran"* ]]
    verdict_is '.reason == "refused"'
    sandbox_refused "what is typed could not be shown" --tty </dev/null
}

@test "mcp never asks on the terminal, but does ask a manager" {
    needs_approval
    echo '{"id": 1, "method": "tools/call", "params": {"name": "run_code", "arguments": {"code": "print(6 * 7)"}}}' >call
    local mcp=("$LAZARET" --root "$ROOT" --data "$DATA" --policies "$POLICIES" mcp)
    # The end of its input would cancel the call.
    echo 'cat call; until grep -qs result "$1"; do sleep 0.05; done' >client
    on_terminal "sh client screen.out | ${mcp[*]}"
    job_exits 0
    [[ $(<screen.out) == *"[ended: refused]"*"no approver"* && $(<screen.out) != *"Allow it"* ]]
    serve
    background sh -c 'sh client out | "$@"' - "${mcp[@]}" >out
    await_question
    answer_is '(.agent | test("^mcp/[0-9a-f]{12}$")) and .command == ["python", "print(6 * 7)"]'
    placed approvals allow "$QUESTION"
    job_exits 0
    grep -q '"42' out
}

@test "a container's command and each exec wait for approval" {
    write_policy pod <<<'approval: always'
    local agent=("${LAZARET%/*}/lazaret-agent" --root "$ROOT" --data "$DATA" --policies "$POLICIES")
    set_script 'exec sleep 4312'
    run -1 "${agent[@]}" run --bundle "$BUNDLE" box
    [[ $output == *"refused under policy 'pod': the command needs approval, and there is no approver"* ]]
    serve
    background "${agent[@]}" run --detach --bundle "$BUNDLE" box </dev/null &>/dev/null
    await_question
    answer_is '.sandbox == "box" and .command[-1] == "exec sleep 4312" and .files == null'
    placed approvals ls | grep -q 'image, volumes and stdin are NOT SHOWN'
    placed approvals allow "$QUESTION"
    job_exits 0
    wait_until is_running 4312
    background "${agent[0]}" --root "$ROOT" exec box echo ran </dev/null &>out
    await_question
    answer_is '.command == ["echo", "ran"]'
    placed approvals deny "$QUESTION"
    job_exits 255
    grep -q 'did not allow' out
    lazaret delete --force box
}
