#!/usr/bin/env bats
# The route ports, sandbox forward and sandbox run --publish. tier-shell-process.bats has the other tiers.
# shellcheck disable=SC2016 # jq and the sandboxes' shells expand these.

load helpers
load sandbox
load manager
load lasting
load browser

# Sets $PORT to the route of tools/port_server.js, in a new sandbox.
start_server() {
    create
    expect 204 PUT "$BOX/files/server.js" "@$BATS_TEST_DIRNAME/tools/port_server.js"
    start_process 'exec node server.js'
    wait_until process_printed ready
    PORT=$BOX/ports/8000
}

header_is() {
    [[ $(sed -n "s/^$1: \(.*\)\r/\1/Ip" headers) == "$2" ]] || fail "$1 is not '$2' in: $(<headers)"
}

# Usage: forward PORTS... As $JOB.
forward() {
    background "$LAZARET" sandbox forward "$ID" "$@" &>forward.out
    wait_until has_printed "leads to" forward
}

@test "any request reaches the server as it was sent, and its answer comes back" {
    serve
    start_server
    expect 200 PATCH "$PORT/echo/a%2Fb%20c?x=%26&y" body --header 'X-Own: 1' --cookie c=d
    answer_is '.method == "PATCH" and .url == "/echo/a%2Fb%20c?x=%26&y" and .size == 4
        and (.headers | .host == "localhost:8000" and .["x-own"] == "1" and .cookie == "c=d")'
    header_is Lazaret-Port 8000
    header_is Set-Cookie a=b
    head -c 80M /dev/zero >large
    for framing in 'X-Framing: length' 'Transfer-Encoding: chunked'; do
        expect 200 PUT "$PORT/echo" '' --upload-file large --header "$framing" && answer_is '.size == 83886080'
    done
    expect 413 PUT "$PORT/early" '' --upload-file large
    [[ $("${CURL[@]}" --unix-socket "$SOCKET" "http://localhost$PORT/large" | wc -c) == 50000000 ]]
    expect 200 HEAD "$PORT/page" '' --head
    background "${CURL[@]}" --no-buffer --unix-socket "$SOCKET" "http://localhost$PORT/events" >events.out
    wait_until has_printed first events
}

@test "what goes wrong is never taken for the server's answer" {
    serve
    start_server
    problem 502 "port 8001" GET "$BOX/ports/8001/"
    header_is Lazaret-Port ""
    problem 502 "not HTTP" GET "$PORT/noise"
    problem 502 "not HTTP" GET "$PORT/stall"
    problem 403 "another site" POST "$PORT/echo" '' --header 'Origin: https://other.test'
    problem 400 "a port is" GET "$BOX/ports/example.test:80/"
    run -18 "${CURL[@]}" --unix-socket "$SOCKET" "http://localhost$PORT/cut"
    placed sandbox pause "$ID"
    problem 409 paused GET "$PORT/echo"
}

@test "only the sandbox's agent gets in, and the server sees no token and cannot lead the caller to another route" {
    local to
    make_credentials
    serve "${TCP[@]}"
    BASE=https://127.0.0.1:8443 AS=$ALICE
    start_server
    expect 200 GET "$PORT/echo" '' --header "X-Api-Key: $ALICE" --header 'Sec-Fetch-Site: none' --cookie session=1
    [[ $output != *$ALICE* && $output != *session* ]]
    header_is Set-Cookie ""
    AS=$BOB expect 404 GET "$PORT/echo"
    AS='' expect 401 GET "$PORT/echo"
    for to in /v1/runs ../../../v1/runs http://localhost:8000/v1/runs /%252e%252e/v1/runs; do
        expect 307 GET "$PORT/leave?to=$to" && header_is Location "$PORT/v1/runs"
    done
    for to in "$BASE/v1/runs" //localhost/v1/runs /..%252F..%252Fv1; do
        expect 307 GET "$PORT/leave?to=$to" && header_is Location ""
    done
}

@test "an upgrade and a plain connection pass bytes both ways, over the socket and over TLS" {
    make_credentials
    serve "${TCP[@]}"
    BASE=https://127.0.0.1:8443 AS=$ALICE start_server
    with_python "$ALICE" <<'END'
for client in lazaret.Client(), lazaret.Client("https://127.0.0.1:8443", sys.argv[1], "cert.pem"):
    box = lazaret.Sandbox.attach(box.id, client=client)
    with box.connect(8000) as peer:
        peer.sendall(b"GET /page HTTP/1.0\r\n\r\n")
        assert peer.makefile("rb").read().endswith(b"</title>")
    connection = client.connect()
    connection.request("GET", f"/v1/sandboxes/{box.id}/ports/8000/", headers=client.headers(Connection="Upgrade", Upgrade="websocket"))
    with connection.sock.makefile("rb") as heard:
        head = b"".join(iter(heard.readline, b"\r\n")).lower()
        assert head.startswith(b"http/1.1 101") and b"sec-websocket-accept: a" in head, head
        connection.sock.sendall(b"again")
        assert heard.read(11) == b"hello again"
    answer = box.request(8000, "/early", method="POST", body="x")
    assert (answer.status, answer.text) == (413, "no")
END
}

@test "behind a proxy that adds the token, a workload's page cannot act on the API" {
    serve
    start_server
    background node -e 'http.createServer((request, answer) => request.pipe(http.request({socketPath: process.argv[1], path: request.url,
        method: request.method, headers: request.headers}, got => got.pipe(answer.writeHead(got.statusCode, got.headers))))).listen(8080)' "$SOCKET"
    open_browser
    visit http://127.0.0.1:8080/healthz
    local attack="fetch('$BOX/pause', {method: 'POST', mode: 'no-cors'}).then(() => origin)"
    visit "http://127.0.0.1:8080$PORT/page"
    holds 'document.title == "page"'
    evaluate "$attack" && [[ $output == '"null"' ]]
    expect 200 GET "$BOX" && answer_is '.paused | not'
    visit http://127.0.0.1:8080/healthz # The same from a page that is the API's own.
    evaluate "$attack"
    expect 200 GET "$BOX" && answer_is .paused
}

@test "Vite's dev server reloads a page in Chromium, through forward" {
    write_policy default <<<"{mounts: [{source: $SCRATCH/modules, target: /opt/node_modules}], limits: {memory: 1G, cpus: 2}}"
    cp -a "$BATS_TEST_DIRNAME/../../build/npm/node_modules" modules
    serve
    create
    expect 204 PUT "$BOX/files/index.html" '<body><script type="module" src="/main.js"></script></body>'
    expect 204 PUT "$BOX/files/main.js" 'document.body.innerText = "before"; import.meta.hot.accept()'
    start_process 'exec node /opt/node_modules/vite/bin/vite.js'
    wait_until process_printed localhost:5173
    forward 8080:5173
    open_browser
    visit http://127.0.0.1:8080/
    wait_until shows body before
    evaluate 'window.mark = 1'
    edited() {
        expect 204 PUT "$BOX/files/main.js" 'document.body.innerText = "after"; import.meta.hot.accept()' && sleep 0.2 && shows body after
    }
    wait_until edited
    holds 'window.mark == 1'
}

@test "forward listens on loopback unless told otherwise, and ends with its sandbox" {
    serve
    start_server
    forward 0:8000 0.0.0.0:8081:8000 '[::1]:8082:8000'
    wait_until has_printed 8082 forward
    local address
    for address in "$(sed -n '1s/ .*//p' forward.out)" 127.0.0.2:8081 '[::1]:8082'; do
        [[ $("${CURL[@]}" "http://$address/page") == *page* ]]
    done
    grep -q '^127.0.0.1:' forward.out
    run -1 placed sandbox forward "$ID" 8081:8000
    [[ $output == *"in use"* ]]
    run -1 placed sandbox forward "$ID" 80:http
    expect 204 DELETE "$BOX"
    job_exits 1
}

@test "--publish serves while the command runs, to its last byte and past an urgent one, and opens no way out" {
    background "${SANDBOX[@]}" --publish 8080:8000 -- bash -c '! : <>/dev/tcp/127.0.0.1/8080 2>/dev/null &&
        python3 -c "import socket; server = socket.create_server((\"\", 8000)); print(\"ready\", flush=True)
peer = server.accept()[0]; peer.send(b\"!\", socket.MSG_OOB); peer.sendall(bytes(3000000))"' &>box.out
    wait_until has_printed ready
    [[ $(wc -c </dev/tcp/127.0.0.1/8080) == 3000000 ]]
    job_exits 0
}

@test "a port is refused under approval" {
    write_policy default <<<'approval: always'
    sandbox_refused "needs approval" --publish 8080:80
    serve
    create
    problem 403 "needs approval" GET "$BOX/ports/80/"
    run -1 placed sandbox forward "$ID" 8080:80
}
