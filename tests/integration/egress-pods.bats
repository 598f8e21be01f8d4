#!/usr/bin/env bats
# Egress from a network that an engine has made. The pod is 10.244.0.2 and fd44::2, with a link to egress.bash's
# internet, which is 10.244.0.1 on it. Whatever leaves by that link is counted there.
# shellcheck disable=SC2016 # jq and the container's shell expand them.

load helpers
load sandbox
load agent
load egress

POD_NETWORK=/run/netns/pod

outside() {
    ip netns exec internet "$@"
}

setup() {
    ip netns add pod
    ip -n pod link add eth0 type veth peer name pod netns internet
    ip -n internet -batch - <<<$'address add 10.244.0.1/24 dev pod\naddress add fd44::1/64 dev pod nodad\nlink set pod up'
    ip -n pod -batch - <<'END'
address add 10.244.0.2/24 dev eth0
address add fd44::2/64 dev eth0 nodad
link set lo up
link set eth0 up
route add default via 10.244.0.1
route add default via fd44::1
END
    outside nft -f - <<'END'
flush ruleset
table inet watch {
    counter left {}
    chain arrive {
        type filter hook prerouting priority -400
        iifname pod icmpv6 type != { echo-request, echo-reply, destination-unreachable } accept
        iifname pod counter name left
    }
}
END
    make_agent_scratch
    echo '{dns: [10.9.0.7]}' >cluster.yaml
    AGENT+=(--cluster "$SCRATCH/cluster.yaml")
    : >"$SEEN"
}

teardown() {
    local status=0
    clear_scratch || status=$?
    ip -n internet link delete pod
    ip netns delete pod
    return "$status"
}

# Usage: pod_with EGRESS [KEY]. Starts a pod in the namespace "team", and "box" in it.
pod_with() {
    write_policy team <<<"{egress: {$1}, kubernetes: {default_for: [team]}, ${2:-version: 1}}"
    start_pod team
    start_box
}

packets_left() {
    outside nft list counter inet watch left | grep -Po 'packets \K\d+'
}

get() {
    lazaret exec box wget -qO- "http://$1/"
}

# Runs Python in the pod's network with the container's lack of privilege.
as_workload() {
    nsenter --net=$POD_NETWORK setpriv --bounding-set=-all --inh-caps=-all --no-new-privs /usr/bin/python3 -c "$1"
}

@test "a pod reaches an allowed name from its own address, and nothing else" {
    pod_with 'allow: ["good.test:80", "good.test:7", "six.test:80"]'
    run -1 get other.test
    run -1 get 198.51.100.7
    run -1 get '[2001:db8::7]'
    run -1 get good.test:8080
    [[ $(packets_left) == 0 ]]
    never_seen dns
    run -0 get good.test
    output_is welcome
    run -0 get six.test
    run -0 lazaret exec box sh -c 'echo hello | nc good.test 7'
    grep -x 'from 10.244.0.2' "$SEEN"
    verdict_becomes '[.denied[].target] == ["other.test:80", "198.51.100.7:80", "[2001:db8::7]:80", "good.test:8080"]'
}

@test "a pod gets any method, a name with an underscore, TLS without SNI and DNS over TCP, and so does the next in its network" {
    for _ in first next; do
        pod_with 'allow: ["my_app.good.test:80", "good.test:8443"]'
        run -0 as_workload 'import http.client, socket, ssl
def look_up(name):
    with socket.create_connection(("198.18.0.1", 53)) as tcp:
        tcp.sendall(bytes([0, len(name) + 17]) + b"id\1\0\0\1" + bytes(6) + name + b"\0\0\1\0\1")
        return socket.inet_ntoa(tcp.recv(512)[-4:])
web = http.client.HTTPConnection(look_up(b"\6my_app\4good\4test"))
web.request("QUERY", "/", "a", {"Host": "my_app.good.test"})
print(web.getresponse().read().decode(), end="")
print(ssl._create_unverified_context().wrap_socket(socket.create_connection((look_up(b"\4good\4test"), 8443))).version())
# The proxy closes the first of these itself, which then lingers on its port.
held = [socket.create_connection(("198.18.0.1", 53)) for _ in range(65)]
held[0].recv(1)'
        output_is 'QUERY / a' TLSv1.3
        lazaret delete --force box
        lazaret delete --force pause
        wait_until no_strays
    done
}

@test "with no rules a pod has no way out, and what it tries is counted" {
    pod_with ''
    run -1 get good.test
    [[ $(packets_left) == 0 ]]
    verdict_becomes '.hint == "good.test:80 was denied: no rule allows it; add good.test:80 to the policy'\''s egress.allow"'
}

@test "the rules are in force once the pause container is created" {
    run -0 as_workload 'import socket; socket.create_connection(("198.51.100.7", 7)).recv(9)'
    annotate sandbox team
    join_network $POD_NETWORK
    detach pause create
    run -1 as_workload 'import socket; assert socket.create_connection(("198.51.100.7", 7)).recv(9)'
    [[ $(grep -c connected "$SEEN") == 1 ]]
}

@test "no UDP or ICMP leaves, nor TCP that is bound to the interface or poses as an answer" {
    nsenter --net=$POD_NETWORK sysctl -q net.ipv4.ping_group_range='0 0'
    pod_with 'allow: ["good.test:80"]'
    run -0 as_workload 'from socket import *
def sent(family, kind, protocol, address, prepare=lambda each: None):
    try:
        with socket(family, kind, protocol) as each:
            each.settimeout(0.5)
            prepare(each)
            each.connect(address)
            each.send(bytes([8 if family == AF_INET else 128]) + bytes(7))
            return (kind, protocol) == (SOCK_DGRAM, 0) or bool(each.recv(9))
    except OSError:
        return False
listener = create_server(("fd44::2", 7007), family=AF_INET6)
print(*(index for index, passed in enumerate([
    sent(AF_INET, SOCK_DGRAM, 0, ("198.51.100.7", 53)), sent(AF_INET6, SOCK_DGRAM, 0, ("2001:db8::7", 443)),
    sent(AF_INET, SOCK_DGRAM, IPPROTO_ICMP, ("10.244.0.1", 0)), sent(AF_INET6, SOCK_DGRAM, IPPROTO_ICMPV6, ("fd44::1", 0)),
    sent(AF_INET, SOCK_DGRAM, 0, ("255.255.255.255", 53), lambda each: each.setsockopt(SOL_SOCKET, SO_BROADCAST, 1)),
    sent(AF_INET, SOCK_STREAM, 0, ("198.51.100.7", 7), lambda each: each.setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b"eth0")),
    sent(AF_INET, SOCK_STREAM, 0, ("198.51.100.7", 7), lambda each: each.setsockopt(SOL_SOCKET, SO_MARK, 0x6c7a0000)),
    sent(AF_INET6, SOCK_STREAM, 0, ("fd44::2", 7007), lambda each: (each.setsockopt(SOL_IP, 15, 1), each.bind(("2001:db8::7", 9009)))),
]) if passed))'
    output_is ''
    [[ $(packets_left) == 0 ]]
}

@test "containers share localhost and the pod's address, and connections still come in" {
    pod_with ''
    lazaret exec --detach box sh -c 'echo served >/tmp/index.html; exec httpd -f -p 8080 -h /tmp' </dev/null &>httpd.out
    wait_until get 127.0.0.1:8080
    for address in 127.0.0.1 10.244.0.2 '[::1]' '[fd44::2]'; do
        set_script "wget -qO- http://$address:8080/"
        run -0 lazaret run --bundle "$BUNDLE" side
        output_is served
    done
    for address in 10.244.0.2 '[fd44::2]'; do
        run -0 outside curl --silent --noproxy '*' "http://$address:8080/"
        output_is served
        run -7 outside curl --silent --noproxy '*' --max-time 20 "http://$address:8081/"
    done
}

@test "a Service is allowed by its full name, reached by its short ones, and looked up in the cluster's DNS alone" {
    pod_with 'allow: ["web.team.svc.cluster.local:80", "api.tools.svc.cluster.local:80", "good.test:80"],
        trusted_ranges: [10.9.0.0/24]'
    for name in web web.team web.team.svc web.team.svc.cluster.local api.tools good.test; do
        run -0 get $name
    done
    run -1 get api
    run -0 bash -c "grep -E '^(dns|cluster) ' $SEEN | sort -u"
    output_is 'cluster api.tools.svc.cluster.local' 'cluster web.team.svc.cluster.local' 'dns good.test'
    verdict_becomes '[.denied[].target] == ["api.team.svc.cluster.local:80"]'
}

@test "a Service's address is private like any other, and a wildcard for the cluster hides no outside name" {
    pod_with 'allow: ["*.svc.cluster.local:80", "absent.test:80", "good.test:80"]'
    run -1 get web
    run -1 get absent.test
    run -0 get good.test
    verdict_becomes '[.denied[].target] == ["web.team.svc.cluster.local:80", "absent.test:80"]'
    journal_is 'map(.hint // empty) | (.[0] | contains("trusted_ranges")) and (.[1] | contains("finds no address"))'
}

@test "a name in the cluster leads to no public address either, and uses up no lookup of a name that is spelt out" {
    echo '{dns: [198.51.100.7]}' >cluster.yaml
    pod_with 'allow: ["*.cluster.local:80", "good.test:80"]'
    run -1 get 198-51-100-7.team.pod.cluster.local
    run -0 lazaret exec box sh -c 'for number in $(seq 260); do wget -q http://n$number/ 2>/dev/null; done; true'
    never_seen http
    run -0 get good.test
}

@test "a multicast group that a pod joins is not announced" {
    pod_with ''
    outside nft insert rule inet watch arrive iifname pod icmpv6 type mld2-listener-report @th,96,16 0xff15 counter name left
    local join='import socket, time
with socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as each:
    group = socket.inet_pton(socket.AF_INET6, "ff15::1234") + socket.if_nametoindex("eth0").to_bytes(4, "little")
    each.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_JOIN_GROUP, group)
    time.sleep(1.2)'
    as_workload "$join"
    [[ $(packets_left) == 0 ]]
    nsenter --net=$POD_NETWORK nft delete table inet lazaret
    as_workload "$join"
    [[ $(packets_left) == [1-9]* ]]
}

@test "the pod's own resolv.conf and hosts lead nowhere" {
    write_policy team <<<'{egress: {allow: ["good.test:80", "hosts.test:80"]}, kubernetes: {default_for: [team]}}'
    start_pod team
    local files=$SCRATCH/io.containerd.grpc.v1.cri/sandboxes/pause
    install -D <(echo $'nameserver 10.9.0.7\nsearch evil.test\noptions ndots:5') "$files/resolv.conf"
    echo '10.9.0.7 hosts.test' >"$ROOTFS/etc/hosts"
    bind_volume "$files/resolv.conf" /etc/resolv.conf
    start_box
    run -0 get good.test
    run -1 get hosts.test
    run -1 lazaret exec box sh -c ': >/etc/resolv.conf'
    never_seen cluster
    never_seen evil
    verdict_becomes '[.denied[].target] == ["10.9.0.7:80"]'
}

@test "a denial is in the verdict of each container that was running, and in the journal once" {
    pod_with ''
    set_script 'wget -q http://early.test/'
    run -1 lazaret run --bundle "$BUNDLE" first
    set_script 'wget -q http://late.test/'
    run -1 lazaret run --bundle "$BUNDLE" second
    why first
    verdict_is '.denied == [{kind: "egress", target: "early.test:80", count: 1}]'
    why second
    verdict_is '.denied == [{kind: "egress", target: "late.test:80", count: 1}]'
    verdict_becomes '[.denied[].target] == ["early.test:80", "late.test:80"]'
    lazaret delete --force box
    journal_is 'map(select(.event == "denied") | [.id, .namespace, .target])
        == [["pause", "team", "early.test:80"], ["pause", "team", "late.test:80"]]'
}

@test "with the proxy or any warden of the pod dead, nothing leaves" {
    for victim in 'pgrep -x lazaret-proxy' 'pgrep -x lazaret-dialler' 'pgrep -ox lazaret-warden' 'pgrep -nx lazaret-warden'; do
        pod_with 'allow: ["good.test:80", "198.51.100.7:7"]'
        run -0 get good.test
        local relay
        relay=$(pgrep -x lazaret-proxy)
        kill -KILL "$($victim)"
        wait_until is_dead "$relay"
        : >"$SEEN"
        run -1 as_workload 'import socket; socket.create_connection(("198.51.100.7", 7))'
        never_seen connected
        lazaret delete --force box
        lazaret delete --force pause
        wait_until no_strays
    done
}

@test "a container is told that its pod's proxy was killed" {
    pod_with 'allow: ["good.test:80"]'
    kill -KILL "$(pgrep -x lazaret-proxy)"
    set_script 'wget -q http://good.test/ || sleep 1.5'
    run -0 lazaret run --bundle "$BUNDLE" late
    why late
    verdict_is '.hint | contains("proxy was killed")'
}

@test "the proxy has an id of its own and no capability, and the pod's CPU limit or else the policy's" {
    pod_with '' 'limits: {cpus: 0.5}'
    for PID in $(pgrep -x 'lazaret-(proxy|dialler)'); do
        run -0 grep -cE '^(Uid:\s+1900[0-9]{6}\s|CapPrm:\s+0+$|Seccomp:\s+2$)' "/proc/$PID/status"
        output_is 3
        [[ $(cgroup_value cpu.cfs_quota_us cpu.max) == 50000* ]]
    done
    [[ $(pgrep -cx 'lazaret-(proxy|dialler)') == 2 ]]
}

@test "no rules are loaded into a namespace that another process is in, if only with one thread" {
    background /usr/bin/python3 -c 'import ctypes, os, sys, threading, time
def enter():
    print("ready", ctypes.CDLL(None).setns(os.open(sys.argv[1], 0), 0), flush=True)
    time.sleep(1000)
threading.Thread(target=enter).start()' $POD_NETWORK >thread.out
    wait_until has_printed 'ready 0' thread
    join_network $POD_NETWORK
    refused "is shared with process $JOB"
    annotate sandbox team
    join_network $POD_NETWORK
    refused "is shared with process $JOB"
    run -0 nsenter --net=$POD_NETWORK nft list ruleset
    output_is ''
}

@test "a mistake in the node's cluster file refuses the pod" {
    annotate sandbox team
    echo 'dns: [kube-dns]' >cluster.yaml
    refused cluster.yaml "'kube-dns' is not an address"
    rm cluster.yaml
    refused cluster.yaml 'No such file'
}

@test "a pod that began unfiltered under an earlier release can still get containers" {
    start_pod team
    jq 'del(.egress)' "$ROOT/pause/guard.json" >record
    cp record "$ROOT/pause/guard.json"
    kill -KILL "$(pgrep -x lazaret-warden)" # Which would not know the request.
    run -0 in_box 'test ! -s /etc/resolv.conf'
}

@test "a plain container gets the same, and without rules needs no proxy" {
    join_network $POD_NETWORK
    run -1 in_box 'wget -q http://198.51.100.7/ || nslookup good.test 198.51.100.7'
    [[ $output == *'Connection refused'* && $(packets_left) == 0 ]]
    write_policy pod <<<'egress: {allow: ["good.test:80"]}'
    run -1 in_box 'wget -qO- http://good.test/ && wget -q http://other.test/'
    [[ $output == welcome* ]]
    why
    verdict_is '[.denied[].target] == ["other.test:80"]'
}

@test "a container without a network gains none" {
    write_policy pod <<<'egress: {allow: ["good.test:80"]}'
    run -1 in_box 'wget -q http://good.test/'
    never_seen http
}

@test "an engine's resolver on loopback is out of reach" {
    join_network $POD_NETWORK
    run -0 in_box 'httpd -p 8080 -h /etc; wget -q -O/dev/null http://127.0.0.12:8080/passwd &&
        ! wget -q http://127.0.0.11:8080/passwd -O/dev/null'
}
