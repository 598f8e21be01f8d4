#!/usr/bin/env bats
# Who may call the manager, its description, and its Python client.
# shellcheck disable=SC2016,SC2030,SC2031 # jq and the sandbox's shell expand them; each test sets its own $BASE.

load helpers
load sandbox
load manager

@test "TCP needs TLS and tokens, and a mistake in either is named" {
    make_credentials
    run -1 placed serve --listen 127.0.0.1:8443
    [[ $output == *'TCP needs TLS and tokens'* ]]
    run -1 placed serve "${TCP[@]}" --tls-key absent.pem
    [[ $output == *absent.pem* ]]
    run -1 placed serve "${TCP[@]}" --listen 8443
    [[ $output == *ADDRESS:PORT* ]]
    : >tokens.yaml
    run -1 placed serve "${TCP[@]}"
    [[ $output == *'tokens.yaml'*'is empty'*'{agent: NAME, token: TOKEN'* && $output != *version* ]]
    echo "- {agent: alice, token: $ALICE, policies: [default], quota: {sandboxes: 0}}" >tokens.yaml
    run -1 placed serve "${TCP[@]}"
    [[ $output == *'quota.sandboxes'*'from 1 up'* ]]
    echo '- {agent: alice, token: short, policies: [default]}' >tokens.yaml
    run -1 placed serve "${TCP[@]}"
    [[ $output == *'tokens.yaml'*'line 1'*'at least 16'* && ! -e $SOCKET ]]
}

@test "a token fixes the agent and its policies, and reaches only that agent's sandboxes and runs" {
    make_credentials
    serve "${TCP[@]}"
    run "${CURL[@]}" --fail http://127.0.0.1:8443/healthz
    ((status == 52 || status == 56)) # It connects, and gets no answer.
    local BASE=https://127.0.0.1:8443 AS=wrong-0123456789abcdef
    expect 200 GET /healthz
    problem 401 'bearer token' POST /v1/runs "$(request :)"
    AS=$ALICE
    post 'echo private' '{id: "mine", policy: "strict"}'
    answer_is '.agent == "alice"'
    sandbox=$(jq -r .sandbox <<<"$output")
    problem 403 "this token is for 'alice'" POST /v1/runs "$(request : '{agent: "alice2"}')"
    create
    answer_is --arg url "$BASE$BOX" '.url == $url'
    echo "- {agent: alice, token: $ALICE-2, policies: [strict]}" >>tokens.yaml
    AS=$ALICE-2
    wait_until answers 200 GET /v1/sandboxes
    problem 404 'there is no' POST "$BOX/exec" "$(request :)"
    AS=$BOB
    problem 403 "may not use 'strict'" POST /v1/runs "$(request : '{policy: "strict"}')"
    problem 403 "may not use 'strict'" POST /v1/sandboxes '{"policy": "strict"}'
    for target in "GET $BOX" "DELETE $BOX" "POST $BOX/exec" "GET $BOX/files/" "PUT $BOX/files/a" {GET,DELETE}" /v1/runs/"{mine,"$sandbox"}; do
        problem 404 'there is no' "${target% *}" "${target#* }"
    done
    expect 200 GET /v1/sandboxes
    output_is '[]'
    post 'echo his own' '{id: "mine"}'
    answer_is '.stdout == "his own\n"'
}

@test "a token that is taken out stops working, and so do all while the file is broken" {
    make_credentials
    serve "${TCP[@]}"
    local BASE=https://127.0.0.1:8443 AS=$BOB
    expect 200 GET /v1/sandboxes
    sed -i /alice2/d tokens.yaml
    wait_until answers 401 GET /v1/sandboxes
    AS=$ALICE
    expect 200 GET /v1/sandboxes
    echo '- {' >>tokens.yaml
    wait_until answers 401 GET /v1/sandboxes
    grep 'no token is valid' serve.out
}

@test "over TCP too a hang-up stops the run, and a silent caller is cut off" {
    make_credentials
    serve "${TCP[@]}" --patience 1s
    background "${CURL[@]}" --cacert cert.pem --oauth2-bearer "$ALICE" --data "$(request 'exec sleep 1021')" https://127.0.0.1:8443/v1/runs
    wait_until is_running 1021
    kill -KILL "$JOB"
    wait_until has_ended 1021
    timeout "$LAZARET_PATIENCE" cat </dev/tcp/127.0.0.1/8443
}

@test "a token may be given as its digest, which is itself no token" {
    make_credentials
    digest=sha256:$(printf %s "$ALICE" | sha256sum | cut -c -64)
    printf -- '- {agent: %s, token: "%s", policies: [default]}\n' alice "$digest" \
        unset "sha256:$(sha256sum </dev/null | cut -c -64)" >tokens.yaml
    serve "${TCP[@]}"
    for case in "200 $ALICE" "401 $digest" "401 ${digest#*:}" "401 "; do
        run -0 curl -s -o /dev/null -w '%{http_code}' --cacert cert.pem -H "Authorization: Bearer ${case#* }" \
            https://127.0.0.1:8443/v1/sandboxes
        [[ $output == "${case%% *}" ]]
    done
}

@test "idle strangers shut out no caller, and end no run" {
    make_credentials
    serve "${TCP[@]}" --patience 5m
    background "${CURL[@]}" --cacert cert.pem --oauth2-bearer "$ALICE" --data "$(request 'exec sleep 1027')" https://127.0.0.1:8443/v1/runs
    caller=$JOB
    wait_until is_running 1027
    ulimit -n 4096
    background python3 -c 'import signal, socket
held = [socket.create_connection(("127.0.0.1", 8443)) for _ in range(2100)]
held[0].makefile("rb").read()
print("dropped", flush=True)
signal.pause()' >box.out
    wait_until has_printed dropped
    curl -sS --fail --cacert cert.pem --oauth2-bearer "$ALICE" https://127.0.0.1:8443/v1/sandboxes
    is_running 1027
    kill "$caller"
}

@test "the socket is its owner's and its group's, and a user reaches only their own" {
    as_user() { setpriv --reuid "$1" --regid "$2" --clear-groups "$LAZARET" sandbox "${@:3}" </dev/null; }
    cp "${LAZARET%/*}"/lazaret{,-agent,-manager} .
    serve --socket-group nogroup
    local LAZARET=$SCRATCH/lazaret
    run -1 as_user 4001 4001 ls
    [[ $output == *'Permission denied'* ]]
    id=$(as_user 4001 65534 create --agent mine)
    run -125 as_user 400 65534 exec "$id" true
    [[ $output == *'there is no sandbox'* ]]
    as_user 4001 65534 exec "$id" true
    run -0 placed sandbox ls
    [[ $output == *uid:4001/mine* ]]
}

@test "a lasting sandbox is reached at its url, under the Service's certificate, and another node answers 421" {
    make_credentials
    serve "${TCP[@]}" --listen 0.0.0.0:8443 --url https://127.0.0.2:8443
    local BASE=https://127.0.0.1:8443 AS=$ALICE
    /usr/bin/python3 -c 'import lazaret, sys
box = lazaret.Sandbox(client=lazaret.Client(*sys.argv[1:]))
assert box.exec(["echo", "there"]).stdout == "there\n" and box._client.address == "https://127.0.0.2:8443"
print(box.id)' $BASE "$ALICE" cert.pem >id
    expect 204 DELETE "/v1/sandboxes/$(<id)"
    problem 404 'there is no' GET "/v1/sandboxes/$(<id)"
    stop_manager
    serve "${TCP[@]}" --url https://127.0.0.3:8443
    problem 421 "another node's" POST "/v1/sandboxes/$(<id)/exec" "$(request :)"
    problem 404 'there is no' GET /v1/sandboxes/0123456789abcdef
}

@test "across a stop, the client tries again only what never started, and never against a breaker" {
    local call='import lazaret, sys; print(lazaret.run(sys.argv[1:], client=lazaret.Client(retries=60)).verdict)'
    write_policy default <<<'breaker: {failures: 1, rate: 0, cooldown: 1h}'
    serve --grace 2s --pids 128
    background /usr/bin/python3 -c "$call" sleep 1022 >running
    local running=$JOB
    wait_until is_running 1022
    background /usr/bin/python3 -c "$call" true >queued
    local queued=$JOB
    wait_until metric_is sandbox_queue_length 1 2>/dev/null
    stop_manager
    JOB=$running job_exits 0
    grep "'reason': 'cancelled'.*the manager was stopped before the command had ended" running
    serve
    JOB=$queued job_exits 0
    grep "'reason': 'exited'" queued
    journal_is 'map(select(.event == "start")) | length == 2'

    background /usr/bin/python3 -c "$call" sleep 1023 &>cut-off
    wait_until is_running 1023
    kill -9 "$MANAGER"
    job_exits 1
    grep RemoteDisconnected cut-off
    serve
    post 'sleep 60' '{limits: {timeout: "10ms"}}'
    run -1 /usr/bin/python3 -c "$call" true
    [[ $output == *"circuit breaker"*"(503)" ]]
    metric_is sandbox_breaker_refusals_total 1
}

@test "the server is as its OpenAPI description says" {
    write_policy asking <<<'approval: always'
    write_policy writable <<<'{readonly_root: false, limits: {disk: 16M}}'
    serve
    run -0 /usr/bin/python3 "$BATS_TEST_DIRNAME/tools/api.py"
    output_is holds
}

@test "the Python package installs with pip, and runs code over the socket and over TLS" {
    cp -r "$PYTHONPATH" source
    /usr/bin/python3 -m pip install --quiet --no-index --no-build-isolation --no-cache-dir --target installed ./source
    [[ -e installed/lazaret/py.typed ]]
    make_credentials
    serve "${TCP[@]}"
    PYTHONPATH=installed run -0 timeout $((LAZARET_PATIENCE * 4)) /usr/bin/python3 -c 'import io, lazaret, sys
for client in None, lazaret.Client("https://127.0.0.1:8443", sys.argv[1], "cert.pem"):
    result = lazaret.run(["sh", "-c", "cat - in; cp in out"], stdin=b"\0\xff", files={"in": "é"}, outputs=["out"], client=client)
    assert result.ok and result.stdout_bytes == b"\0\xff\xc3\xa9" and result.files == {"out": "é".encode()}, result
    with lazaret.Sandbox(limits={"memory": "64Mi"}, client=client) as box:
        box.write("a b/c", "data")
        pieces = []
        result = box.exec(["sh", "-c", "cat a*/c; sleep 9"], timeout=0.5, on_output=lambda *piece: pieces.append(piece))
        assert (result.reason, result.stdout, pieces) == ("timeout", "data", [("stdout", b"data")]), result
        assert box.read("/workspace/a b/c") == b"data"
        box.write("big", io.BytesIO(bytes(9 << 20)))
        assert box.read("big") == bytes(9 << 20)
        try:
            box.write("endless", open("/dev/zero", "rb"))
        except lazaret.Error as error:
            assert error.status == 413, error
    try:
        box.read("a b/c")
    except lazaret.Error as error:
        print(error.status)' "$ALICE"
    output_is 404 404
}

@test "the example reads a verdict of oom, and submits a better version" {
    serve
    run -0 /usr/bin/python3 "$BATS_TEST_DIRNAME/../../deploy/example/orchestrator.py"
    [[ ${lines[0]} == 'attempt 1: oom: '*64Mi* && ${lines[1]} == 'attempt 2: exited: 333333283333335000000' ]]
}
