#!/usr/bin/env bats
# lazaret serve: one-shot runs, what is refused, and admission.
# shellcheck disable=SC2016 # jq and the sandbox's shell expand them.

load helpers
load sandbox
load manager

@test "a run takes stdin, variables and files, and gives back its verdict, output and files" {
    serve
    post 'cat; cat in/note; echo $GREETING >&2; mkdir -p out/deep; ./tool >out/deep/made; exit 3' '{stdin: "piped\n",
        env: {GREETING: "hello"}, agent: "tester", outputs: ["out", "absent"],
        files: {"in/note": ("filed\n" | @base64), tool: ("#!/bin/sh\necho tooled" | @base64)}}'
    answer_is '.reason == "exited" and .exit_code == 3 and .stdout == "piped\nfiled\n" and .stderr == "hello\n"
        and .files == {"out/deep/made": ("tooled\n" | @base64)} and .agent == "uid:0/tester" and .pooled == false
        and (has("stdout_base64") | not)'
    expect 200 GET "/v1/runs/$(jq -r .id <<<"$output")"
    answer_is '.exit_code == 3 and .stdout == null'
    journal_is 'map([.event, .agent]) == [["start", "uid:0/tester"], ["end", "uid:0/tester"]]'
    wait_until has_sandboxes 0
}

@test "bytes that are not text go through the base64 twins, however many" {
    serve
    head -c 3000000 /dev/urandom >bytes
    base64 bytes | jq -Rs '{command: ["cat"], stdin_base64: .}' >body
    expect 200 POST /v1/runs @body
    jq -r .stdout_base64 answer | base64 -d | cmp - bytes
}

@test "each limit is named in the verdict, and a program that is missing is an exit" {
    serve
    post 'sleep 9' '{limits: {timeout: 0.2}}'
    answer_is '.reason == "timeout" and (.hint | contains("200ms"))'
    post 'exec python3 -c "b\"x\" * 2**30"' '{limits: {memory: "32M"}}'
    answer_is '.reason == "oom" and (.hint | contains("32Mi"))'
    post yes '{limits: {output: 1000}}'
    answer_is '.reason == "output" and .truncated and (.stdout | length) == 1000'
    expect 200 POST /v1/runs '{"command": ["no-such-program"]}'
    answer_is '.exit_code == 127 and (.hint | contains("no-such-program"))'
}

@test "what the command left running is dead by the time of the answer" {
    serve
    post 'setsid sleep 1001 & echo done'
    answer_is '.stdout == "done\n"'
    has_ended 1001
}

@test "a command is confined as under sandbox run, and cannot reach its parent, process 1" {
    serve
    script='grep -E "^(Cap|NoNewPrivs|Seccomp:|Uid|Umask|SigBlk|SigIgn)" /proc/self/status; cat /proc/self/{limits,oom_score_adj}
        ls /proc/self/fd; env | sort; echo reopened >/dev/stdout; unshare -U true; mount -t tmpfs none /tmp; ls /proc/1/fd
        strace -p 1; head -c1 /proc/1/mem; for signal in KILL STOP TERM CHLD; do kill -$signal 1; done; kill -ABRT $$'
    run in_sandbox "exec 2>&1; $script"
    expected=$(jq -c --arg said "$output" '[$said, .signal, .denied, .escape_attempts, .enforced]' verdict.json)
    post "exec 2>&1; $script"
    answer_is --argjson expected "$expected" '[(.stdout | rtrimstr("\n")), .signal, .denied, .escape_attempts, .enforced] == $expected
        and .signal == 6' || fail "$expected"
    post 'exec python3 -c "import ctypes, os; ctypes.CDLL(None).ptrace(0, 0, 0, 0); os.execvp(\"echo\", [\"echo\", \"traced\"])"'
    answer_is '.stdout == "traced\n"'
}

@test "a profile that forbids a call of process 1's holds only the command, and no process is left" {
    for call in kill recvmsg signalfd4; do
        echo "{\"defaultAction\": \"SCMP_ACT_ALLOW\", \"syscalls\": [{\"names\": [\"$call\"], \"action\": \"SCMP_ACT_ERRNO\"}]}" \
            >"$POLICIES/$call.seccomp.json"
        write_policy $call <<<"syscalls: $call"
    done
    serve
    for call in kill recvmsg signalfd4; do
        post 'sleep 1006 & :' "{policy: \"$call\"}"
        answer_is '.exit_code == 0'
        has_ended 1006
    done
    post 'kill -0 $$' '{policy: "kill"}'
    answer_is '.exit_code == 1'
}

@test "an output is never read through a link, nor larger than the limit" {
    serve
    post 'ln -s /etc/passwd link; ln -s /etc dir; mkfifo fifo; echo kept >plain; truncate -s 1T sparse' \
        '{outputs: ["link", "dir/passwd", "fifo", "sparse", "."]}'
    answer_is '(.files | keys) == ["plain"] and (.files_error | contains("limit"))
        and (.files_left_out | map(.path) | contains(["link", "fifo", "sparse"]))'
}

@test "outputs come back however many they are, and one that cannot is named, also in the stored verdict" {
    write_policy default <<<'limits: {memory: 1Gi, workspace: 512Mi}'
    serve
    post 'mkdir out; cd out; for n in $(seq 1500); do echo $n >$n; done; echo odd >$(printf "a\377")' '{outputs: ["out"]}'
    answer_is '(.files | length) == 1500 and .files["out/1500"] == ("1500\n" | @base64)
        and (.files_left_out | map(.path)) == ["out/a\\xff"] and has("files_error")'
    expect 200 GET "/v1/runs/$(jq -r .id <<<"$output")"
    answer_is '(.files_left_out | length) == 1'
    post 'seq 100000 | xargs touch' '{outputs: ["."]}'
    answer_is '(.files | length) == 100000 and .files_left_out == []'
    post 'head -c 100M /dev/zero >big; echo small >small' '{outputs: ["big", "small"]}'
    answer_is '(.files | keys) == ["small"] and (.files_left_out | map(.path)) == ["big"] and has("files_error")'
    post 'echo whole >a' '{outputs: ["a", "."]}'
    answer_is '.files_left_out == [] and (has("files_error") | not)'
    [[ $(grep -o '"a":' answer | wc -l) == 1 ]]
}

@test "outputs come back from a command that was killed" {
    serve
    post 'echo so far >log; sleep 60' '{outputs: ["log"], limits: {timeout: 1}}'
    answer_is '.reason == "timeout" and .files == {log: ("so far\n" | @base64)}'
}

@test "a run has a working directory, and may have both streams as one" {
    serve
    post 'pwd; cat note; echo two >&2; echo three' '{cwd: "sub", merge_stderr: true, files: {"sub/note": ("one\n" | @base64)}}'
    answer_is '.stdout == "/workspace/sub\none\ntwo\nthree\n" and .stderr == ""'
    post pwd '{cwd: "/tmp"}'
    answer_is '.stdout == "/tmp\n"'
    post pwd '{cwd: "absent"}'
    answer_is '.exit_code > 0 and .stdout == "" and (.hint | contains("absent"))'
    problem 400 'cwd: ' POST /v1/runs "$(request : '{cwd: ""}')"
    problem 400 'unknown key' POST /v1/runs "$(request : '{terminal: {rows: 1, columns: 1}}')"
}

@test "output that the manager gathers stops at 64 MiB, and a stream only at the policy's limit" {
    write_policy default <<<'limits: {output: 100Mi}'
    serve
    problem 403 'the most that is allowed is 64Mi' POST /v1/runs "$(request : '{limits: {output: "65Mi"}}')"
    create
    fetch() { "${CURL[@]}" --unix-socket "$SOCKET" --data-binary "$(request "yes $(printf %099d 0) | head -c 70M" "$2")" "http://localhost$1"; }
    for route in /v1/runs "$BOX/exec"; do
        [[ $(fetch "$route" null | jq -c '[.reason, (.stdout | length)]') == '["output",67108864]' ]]
    done
    [[ $(fetch "$BOX/exec" '{stream: true}' | jq -j '.stdout, .reason // ""' | wc -c) == $((70 * 1024 * 1024 + 6)) ]]
}

@test "a run that does not read its input still ends" {
    serve
    head -c 5M /dev/zero | base64 | jq -Rs '{command: ["echo", "ended"], stdin_base64: .}' >body
    expect 200 POST /v1/runs @body
    answer_is '.stdout == "ended\n"'
}

@test "a lasting sandbox that has ended says why, and only to its own agent" {
    chmod go+x "$SCRATCH"
    serve --socket-group nogroup
    create '{"limits": {"idle": "300ms"}}'
    wait_until has_sandboxes 0
    problem 404 "ended with the reason 'timeout'" POST "$BOX/exec" "$(request :)"
    answer_is '.detail | contains("after 300ms without use")'
    run -0 setpriv --reuid 4001 --regid 65534 --clear-groups "${CURL[@]}" --unix-socket "$SOCKET" "http://localhost$BOX"
    answer_is --arg id "$ID" '.status == 404 and .detail == "there is no sandbox \u0027\($id)\u0027"'
}

@test "a lasting sandbox whose files do not fit is not left behind" {
    serve
    problem 413 'does not fit' POST /v1/sandboxes "$(jq -nc '{limits: {workspace: "64k"}, files: {big: ("x" * 70000 | @base64)}}')"
    wait_until has_sandboxes 0
}

@test "a supervisor of another version of the protocol is left alone, and named" {
    mkdir -p "$ROOT/future" "$DATA/live"
    ln -s "$ROOT/future" "$DATA/live/future"
    background /usr/bin/python3 -c 'import socket, struct, sys
with socket.socket(socket.AF_UNIX) as listener:
    listener.bind(sys.argv[1])
    listener.listen()
    print("listening", flush=True)
    peer = listener.accept()[0]
    STATUS, version = 12, struct.pack("=q", 99)
    peer.sendall(struct.pack("=IIHH", len(version), 0, STATUS, 0) + version)
    print("heard", peer.makefile("rb").read())' "$ROOT/future/supervisor.sock" >box.out
    local future=$JOB
    wait_until has_printed listening
    serve
    JOB=$future job_exits 0
    has_printed "heard b''"
    grep "'future' is left untouched.*version 99" serve.out
    expect 200 GET /v1/sandboxes
    output_is '[]'
    rm -r "$ROOT/future" "$DATA/live/future"
}

@test "no request names a host path or loosens a policy" {
    write_policy tight <<<'limits: {memory: 64Mi}'
    serve
    problem 403 'limits.memory: the most that is allowed is 64Mi' POST /v1/runs "$(request : '{policy: "tight", limits: {memory: "65Mi"}}')"
    problem 400 'is not the name of a policy' POST /v1/runs "$(request : "{policy: \"$POLICIES/tight.yaml\"}")"
    problem 400 "there is no policy 'absent'" POST /v1/runs "$(request : '{policy: "absent"}')"
    for extra in '{mounts: []}' '{allow: ["a.test:1"]}' '{limits: {upload: "1G"}}'; do
        problem 400 'unknown key' POST /v1/runs "$(request : "$extra")"
    done
    for extra in '{files: {"../x": ""}}' '{files: {"/etc/x": ""}}' '{files: {".": ""}}' '{outputs: ["/etc/passwd"]}'; do
        problem 400 'is not the name of a file in /workspace' POST /v1/runs "$(request : "$extra")"
    done
    [[ ! -e $DATA/journal.jsonl ]]
}

@test "a bad request gets an answer that names the mistake" {
    serve
    problem 400 'parse error' POST /v1/runs '{"command": ['
    problem 400 'command' POST /v1/runs '{}'
    problem 400 'command' POST /v1/runs '{"command": []}'
    problem 400 'command' POST /v1/runs '{"command": "ls -l"}'
    problem 400 'command' POST /v1/runs '{"command": ["a\u0000b"]}'
    problem 400 "the nearest known is 'stdin'" POST /v1/runs "$(request : '{stdn: ""}')"
    problem 400 'expected base64' POST /v1/runs "$(request : '{files: {a: "plain text"}}')"
    problem 400 'is not the name of a variable' POST /v1/runs "$(request : '{env: {"A=B": ""}}')"
    problem 400 'id: ' POST /v1/runs "$(request : '{id: "../x"}')"
    problem 400 'agent: ' POST /v1/runs "$(request : '{agent: "a\nb"}')"
    problem 400 '96 KiB' POST /v1/runs "$(request : '{env: {A: ("x" * 100000)}}')"
    problem 413 'does not fit' POST /v1/runs "$(request : '{limits: {workspace: "64k"}, files: {big: ("x" * 70000 | @base64)}}')"
    problem 404 'no such route' GET /v1/other
    problem 405 'POST' GET /v1/runs
    problem 404 'there is no run' GET /v1/runs/..%2F..%2Fjournal.jsonl
    expect 200 POST /v1/runs $'\xef\xbb\xbf{"command": ["true"]}\r\n'
}

@test "a body past the limit is refused before it has been sent, and a slow caller is cut off" {
    serve --patience 1s
    post_aside other /v1/runs "$(request 'sleep 2.5; echo unharmed')"
    run -0 /usr/bin/python3 -c 'import socket, sys
def send(*pieces):
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(sys.argv[1])
        for piece in pieces:
            peer.sendall(piece)
        print(peer.makefile().read().split("\n")[0])
head = b"POST /v1/runs HTTP/1.1\r\nHost: a\r\n"
send(head, b"Content-Length: 99999999999\r\n\r\n")
send(head, b"Transfer-Encoding: chunked\r\n\r\n", *[b"100000\r\n" + b" " * 2**20 + b"\r\n"] * 70)
send(head)
send(head, b"Content-Length: 9\r\n\r\n{")' "$SOCKET"
    [[ $output == *' 413 '*' 413 '*' 408 '*' 408 '* ]]
    job_exits 0
    grep unharmed other.json
}

@test "no connection is left open, however it ends" {
    serve
    count_fds() { find "/proc/$MANAGER/fd" "/proc/$(api_pid)/fd" | wc -l; }
    has_fds() { [[ $(count_fds) == "$1" ]]; }
    post :
    wait_until has_sandboxes 0
    sleep 0.2
    before=$(count_fds)
    /usr/bin/python3 -c 'import socket, sys
whole = b"POST /v1/runs HTTP/1.1\r\nHost: a\r\nContent-Length: 20\r\n\r\n{\"command\":[\"true\"]}"
for sent in [whole[:size] for size in (0, 9, 60, 99)] + [whole * 2, b"\0\r\n\r\n", b"OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n"]:
    for reads in False, True:
        with socket.socket(socket.AF_UNIX) as peer:
            peer.connect(sys.argv[1])
            peer.sendall(sent)
            if reads:
                peer.shutdown(socket.SHUT_WR)
                peer.recv(1)' "$SOCKET"
    wait_until has_fds "$before"
}

@test "a caller that hangs up has its run stopped" {
    serve
    post_aside run /v1/runs "$(request 'exec sleep 1002' '{id: "mine"}')"
    wait_until is_running 1002
    expect 200 GET /v1/runs/mine
    answer_is '.reason == null and .id == "mine"'
    kill "$JOB"
    wait_until has_sandboxes 0
    expect 200 GET /v1/runs/mine
    answer_is '.reason == "cancelled"'
}

@test "a caller may hang up at any step, and nothing is left of it" {
    write_policy default <<<'{pool: {size: 1}, breaker: {failures: 0}}'
    MALLOC_PERTURB_=165 serve
    create
    /usr/bin/python3 -c 'import json, socket, sys, time
files = {"files": {"in": "QUFB" * 500000}}
command = {"command": ["cp", "in", "out"], "outputs": ["out"], **files}
for route, body in ("/v1/runs", command), (sys.argv[2] + "/exec", command), ("/v1/sandboxes", {**files, "limits": {"idle": 1}}):
    text = json.dumps(body)
    for step in range(25):
        with socket.socket(socket.AF_UNIX) as peer:
            peer.connect(sys.argv[1])
            peer.sendall(f"POST {route} HTTP/1.1\r\nHost: a\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())
            time.sleep(step * step / 5000)' "$SOCKET" "$BOX"
    in_lasting 'cat in' '{files: {in: ("whole" | @base64)}, outputs: ["in"]}'
    answer_is '.stdout == "whole" and .files == {in: ("whole" | @base64)}'
    wait_until has_sandboxes 2
}

@test "a run can be cancelled by its id" {
    serve
    post_aside run /v1/runs "$(request 'echo begun; exec sleep 1003' '{id: "mine"}')"
    wait_until is_running 1003
    expect 200 DELETE /v1/runs/mine
    job_exits 0
    answer_is '.reason == "cancelled" and .stdout == "begun\n"'
    cmp answer run.json
}

@test "to repeat an id never runs twice: not meanwhile, not afterwards, and not after a restart" {
    serve
    body=$(request 'sleep 0.5; echo $RANDOM$RANDOM' '{id: "once"}')
    post_aside first /v1/runs "$body"
    expect 200 POST /v1/runs "$body"
    job_exits 0
    cmp answer first.json
    expect 200 POST /v1/runs "$body"
    cmp answer first.json
    problem 409 'another request' POST /v1/runs "$(request : '{id: "once"}')"
    kill -KILL "$MANAGER"
    wait_until is_dead "$MANAGER"
    serve
    expect 200 POST /v1/runs "$body"
    answer_is '.id == "once" and .exit_code == 0 and .stdout == null'
    rm "$DATA"/verdicts/*
    problem 410 'no longer kept' POST /v1/runs "$body"
    journal_is 'map(select(.event == "start")) | length == 1'
}

@test "beyond the machine's memory or pids runs wait in a queue, and beyond that get 429" {
    for budget in --memory=600M --pids=200; do
        serve $budget --queue 1
        post_aside first /v1/runs "$(request 'exec sleep 1004' "{id: \"first$budget\"} | .id |= sub(\"=\"; \"\")")"
        local first=$JOB
        wait_until is_running 1004
        post_aside second /v1/runs "$(request 'echo had my turn' "{id: \"second${#budget}\"}")"
        wait_until answers 200 GET "/v1/runs/second${#budget}"
        problem 429 'queue is full' POST /v1/runs "$(request : '{id: "third"}')"
        grep -i '^retry-after: [0-9]' headers
        has_sandboxes 1
        kill "$first"
        job_exits 0
        grep 'had my turn' second.json
        stop_manager
    done
    serve --memory 100M
    problem 400 'all sandboxes together' POST /v1/runs "$(request :)"
    post : '{id: "third", limits: {memory: "100M"}}'
}

@test "a caller that hangs up in the queue leaves it, and nothing runs" {
    serve --memory 600M --queue 1
    create
    post_aside waiting /v1/runs "$(request : '{id: "waiting"}')"
    wait_until answers 200 GET /v1/runs/waiting
    kill "$JOB"
    wait_until answers 404 GET /v1/runs/waiting
    expect 204 DELETE "$BOX"
    journal_is 'all(.event != "start")'
}

@test "a sandbox that cannot be made, or whose supervisor is killed, still has a verdict" {
    write_policy broken <<<'mounts: [{source: /absent}]'
    serve
    post : '{policy: "broken"}'
    answer_is '.reason == "setup_failed" and (.hint | contains("/absent"))'
    problem 500 /absent POST /v1/sandboxes '{"policy": "broken"}'
    wait_until has_no_process -x lazaret-supervi
    post_aside run /v1/runs "$(request 'exec sleep 1005')"
    wait_until is_running 1005
    kill -KILL "$(pgrep -x lazaret-supervi)"
    job_exits 0
    [[ $(jq -r .reason run.json) == lost ]]
    wait_until has_sandboxes 0
}

@test "the launcher is started again if it is killed" {
    serve
    post :
    launcher=$(launcher_pid)
    kill -KILL "$launcher"
    wait_until is_dead "$launcher"
    post 'echo again'
    answer_is '.stdout == "again\n"'
}
