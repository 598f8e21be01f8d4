#!/usr/bin/env bats
# A hint names the real cause.

load helpers
load sandbox
load manager

CLOSED='(.hint | startswith("the network is closed") and contains("--allow HOST:PORT"))'

@test "a run that tries a closed network is told how to open it" {
    local target
    for target in a.test 192.0.2.1 '[2001:db8::1]'; do
        run ! sandbox curl --silent "http://$target/"
        verdict_is "$CLOSED"
    done
}

@test "a run that keeps to loopback is told nothing" {
    run -7 in_sandbox 'python3 -c "import socket; socket.getfqdn(); socket.gethostbyname(socket.gethostname())"
        curl --silent http://localhost:1/'
    verdict_is '.hint == null'
}

@test "in a lasting sandbox, only the command that tried is told" {
    serve
    create
    in_lasting 'curl --silent http://a.test/'
    answer_is "$CLOSED"
    in_lasting true
    answer_is '.hint == null'
}

@test "an early denial that did no harm does not hide the one that made the command fail" {
    run ! in_sandbox --allow allowed.test:80 'unshare -U true; curl -s http://noise.test/; curl -s http://needed.test/'
    verdict_is '.hint | test("^needed.test:80 was denied.*noise.test:80 was denied.*unshare was denied")'
}

@test "a run that retries until its time is up is told of both" {
    run -124 in_sandbox --timeout 2s 'until : </dev/tcp/192.0.2.1/80; do sleep 0.1; done 2>/dev/null'
    verdict_is '.hint | test("^the run was stopped at its time limit.*the network is closed")'
}
