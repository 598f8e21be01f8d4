#!/usr/bin/env bats
# What leaves a sandbox, and what does not. Metadata addresses are never dialled here: tests/unit has those.

load helpers
load sandbox
load egress

@test "an allowed name is reached over HTTP, TLS and plain TCP, and looked up once" {
    run -0 in_sandbox --in ca.pem --allow good.test:80 --allow good.test:443 --allow GOOD.test.:7 '
        curl -sS http://good.test/ && curl -sS --cacert ca.pem https://Good.Test./ &&
        exec 3<>/dev/tcp/good.test/7 && head -1 <&3 && printf hello >&3 && head -c 5 <&3'
    output_is welcome welcome ready hello
    verdict_is '.denied == [] and .hint == null'
    # One query for each family.
    [[ $(grep ^dns "$SEEN") == $'dns good.test\ndns good.test' ]]
}

@test "a name that is not allowed fails at once, is not looked up, and earns the rule to add" {
    run in_sandbox --allow good.test:443 'curl -sS https://secret.other.test/; curl -sS https://secret.other.test/'
    ((status != 0))
    was_denied secret.other.test:443 "add --allow secret.other.test:443"
    verdict_is '.reason == "exited" and .denied[0].count == 2 and .escape_attempts == []'
    journal_is 'map(select(.event == "denied" and .kind == "egress") | .count) | add == 2'
    [[ ! -s $SEEN ]]
}

@test "a rule is a host and a port, a wildcard stands for whole labels, and deny beats allow" {
    write_policy default <<<'egress: {allow: ["*.good.test:7", "good.test:80"], deny: [bad.good.test]}'
    run -0 in_python 'for host in "a.good.test", "a.b.good.test", "good.test", "notgood.test", "bad.good.test":
    print(talk(host, 7).strip())'
    output_is ready ready '<reset>' '<reset>' '<reset>'
    verdict_is '.denied | map(.target) == ["good.test:7", "notgood.test:7", "bad.good.test:7"]'
    never_seen 'dns \(bad\|not\)'
}

@test "an address needs a rule of its own, even that of an allowed name" {
    run -0 in_python --allow good.test:7 'print(talk("198.51.100.7", 7), talk("2001:db8::7", 7))'
    output_is '<reset> <reset>'
    verdict_is '.denied | map(.target) == ["198.51.100.7:7", "[2001:db8::7]:7"]'
    run -0 in_python --allow 198.51.100.0/24:7 --allow '[2001:db8::7]:7' \
        'for host in "198.51.100.7", "::ffff:198.51.100.7", "2001:db8::7": print(talk(host, 7).strip())'
    output_is ready ready ready
}

@test "names are resolved as the machine does, with its hosts file and IPv6 but not its search domains" {
    run -0 in_python --allow '*.test:7' 'for host in "hosts.test", "six.test", "absent.test": print(talk(host, 7).strip())'
    output_is ready ready '<reset>'
    was_denied absent.test:7 "finds no address"
    never_seen 'corp\|dns \(hosts\|six\)'
}

@test "an allowed name leads to no private or loopback address, nor to the machine's own" {
    run -0 in_python --allow '*.test:7' --allow 0.0.0.0/0:7 '
for host in "mirror.test", "mapped.test", "loop.test", "self.test", "10.9.0.7", "198.51.100.1": talk(host, 7)'
    verdict_is '(.denied | length) == 6 and (.hint | contains("trusted_ranges"))'
    [[ ! -s $SEEN ]]
}

@test "of a name's addresses only one that has passed is dialled" {
    run -0 in_python --allow mixed.test:7 'talk("mixed.test", 7)'
    [[ $(grep connected "$SEEN") == "connected 198.51.100.7" ]]
}

@test "trusted_ranges opens a private range to allowed names alone, and deny closes it again" {
    write_policy default <<<'egress: {allow: ["mirror.test:7"], trusted_ranges: [10.9.0.0/16]}'
    run -0 in_python 'print(talk("mirror.test", 7), talk("10.9.0.7", 7), sep="")'
    output_is ready '<reset>'
    write_policy default <<<'egress: {allow: ["mirror.test:7"], trusted_ranges: [10.9.0.0/16], deny: [10.9.0.7]}'
    run -0 in_python 'talk("mirror.test", 7)'
    was_denied mirror.test:7 egress.deny
}

@test "TLS must carry the allowed name, on any port" {
    for port in 443 8443; do
        for name in '"other.test"' None; do
            run -1 in_python --allow "good.test:$port" "context = ssl._create_unverified_context()
context.wrap_socket(socket.create_connection(('good.test', $port)), server_hostname=$name)"
            was_denied "good.test:$port" SNI
        done
    done
    never_seen sni
}

@test "every request of a connection must carry the allowed name, on any port" {
    for port in 80 8080; do
        run -0 in_python --allow "good.test:$port" "import http.client
connection = http.client.HTTPConnection('good.test', $port)
for host in 'good.test', 'good.test:$port', 'other.test':
    try:
        connection.request('GET', '/', headers={'Host': host})
        print(connection.getresponse().read().decode().strip())
    except OSError:
        print('reset')"
        output_is welcome welcome reset
        was_denied "good.test:$port" Host
    done
    never_seen other.test
}

@test "a WebSocket works, and an upgrade that the server ignores hides no request" {
    upgrade='Host: good.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n'
    run -0 in_python --allow good.test:80 "peer = socket.create_connection(('good.test', 80))
for piece in b'GET /socket HTTP/1.1\r\n$upgrade', b'~frames\n':
    peer.send(piece)
    print(peer.recv(512))"
    [[ $output == *"101 Switching"*"~frames"* ]]
    run -0 in_python --allow good.test:80 \
        "talk('good.test', 80, b'GET / HTTP/1.1\r\n$upgrade', b'GET / HTTP/1.1\r\nHost: other.test\r\n\r\n')"
    was_denied good.test:80 Host
    never_seen other.test
}

@test "UDP is refused at once, and DNS goes to no server" {
    run -1 in_python --allow '198.51.100.7:*' 'peer = socket.socket(type=socket.SOCK_DGRAM)
peer.connect(("198.51.100.7", 53))
peer.send(b"\0\0\1\0\0\1\0\0\0\0\0\0\6secret\0\0\1\0\1")
peer.recv(512)'
    [[ $output == *ConnectionRefusedError* && ! -s $SEEN ]]
}

@test "the sandbox's own ports stay its own" {
    run -0 in_python --allow good.test:80 'server = socket.create_server(("", 8080))
for host in "localhost", "198.18.0.1":
    socket.create_connection((host, 8080)).send(b"mine")
    print(server.accept()[0].recv(4).decode())'
    output_is mine mine
}

@test "uploads are capped over all connections, and downloads are not" {
    head -c 30M /dev/urandom >"$SITE/big"
    write_policy default <<<'egress: {allow: ["good.test:80"], upload: 1Mi}'
    run -0 in_sandbox 'curl -sS http://good.test/big | md5sum; head -c 400k /dev/zero >body
        for i in 1 2 3 4; do curl -s -H Expect: --data-binary @body http://good.test/ && echo sent || echo cut; done'
    output_is "$(md5sum <"$SITE/big")" sent sent cut cut
    verdict_is '.limits_hit == ["upload"] and (.hint | contains("may send 1Mi"))'
}

@test "distinct names are capped, and so is the verdict" {
    run -0 in_python --allow '*.good.test:7' 'print(sum(talk(f"n{n}.good.test", 7) == "ready\n" for n in range(400)))'
    output_is 256
    verdict_is '(.denied | length) == 65 and (.denied | map(.count) | add) == 144 and (.hint | contains("different names"))'
    [[ $(grep ^dns "$SEEN" | sort -u | wc -l) == 256 ]]
}

@test "what a program sends just before it exits arrives" {
    run -0 in_sandbox --allow good.test:80 'printf "GET /last HTTP/1.1\r\nHost: good.test\r\n\r\n" >/dev/tcp/good.test/80'
    wait_until grep -q /last "$SEEN"
}

@test "the proxy has the sandbox's host id, no capability and a filter, and shares its cgroup" {
    start_sandbox --allow good.test:7 'echo ready; sleep 10000'
    for pid in $(pgrep -x lazaret-proxy) $(pgrep -x lazaret-dialler); do
        run -0 grep -E '^(Uid|CapPrm|CapBnd|NoNewPrivs|Seccomp):' "/proc/$pid/status"
        [[ $output == "$(grep -E '^(Uid|CapPrm|CapBnd|NoNewPrivs|Seccomp):' "/proc/$PID/status")" ]]
        cmp "/proc/$pid/cgroup" "/proc/$PID/cgroup"
        checked=$((checked + 1))
    done
    ((checked == 2))
    kill "$JOB"
    job_exits 143
}

@test "with either half of the proxy dead, nothing leaves" {
    mkdir -m 755 gate
    write_policy default <<<"{egress: {allow: ['198.51.100.7:7']}, mounts: [{source: $SCRATCH/gate, target: /gate}]}"
    for victim in lazaret-proxy lazaret-dialler; do
        start_sandbox 'echo ready; until [ -e /gate/open ]; do sleep 0.02; done; head -1 </dev/tcp/198.51.100.7/7'
        kill -KILL "$(pgrep -x $victim)"
        touch gate/open
        job_exits 1
        rm gate/open
    done
    [[ ! -s $SEEN ]]
}

@test "policy explain names the rule that decides, and check a rule that a denial hides" {
    write_policy default <<<'egress: {allow: ["*.good.test:443", "old.test:443"], deny: [bad.good.test, "*.test:80", old.test]}'
    run -0 placed policy explain A.good.test:443
    [[ $output == *"a.good.test:443 is allowed by the rule '*.good.test:443'"* ]]
    [[ $output == *"'old.test:443' allows nothing, since 'old.test' is denied"* ]]
    run -1 placed policy explain bad.good.test:443
    [[ $output == *"is denied by the rule 'bad.good.test'" ]]
    run -1 placed policy explain other.test:22
    [[ $output == *"add --allow other.test:22"* ]]
    run -2 placed policy explain https://good.test
}
