#!/usr/bin/env bats
# Pods that take all they can.

load helpers
load install
load pods

setup_file() {
    setup_cluster
}

# refused_more_than CGROUP COUNT
refused_more_than() {
    (($(refused_forks "$1") > $2))
}

refused_forks() {
    guest cat "$1/pids.events" | cut -d' ' -f2
}

@test "the pids limit holds a fork bomb while another pod keeps answering" {
    submit_pod neighbour <<'END'
spec:
  containers: [{command: [sh, -c, 'echo alive >/tmp/index.html; exec httpd -f -p 8080 -h /tmp'], readinessProbe: {tcpSocket: {port: 8080}}}]
END
    # `command eval` keeps the shell alive when a fork fails.
    start_pod bomb <<'END'
spec:
  containers:
    - resources: {limits: {cpu: 300m}}
      command:
        - sh
        - -c
        - |
          bomb() { while :; do command eval 'bomb &'; done; }
          mkfifo /tmp/fuse; echo armed; read -r _ </tmp/fuse
          bomb 2>/dev/null
END
    await_pod neighbour '.status.containerStatuses[0].ready'
    eventually logged bomb main armed
    pid=$(guest cat "$(bundle_of bomb)/init.pid")
    cgroup=$(guest cat "/proc/$pid/cgroup")
    slice=/sys/fs/cgroup${cgroup#0::}
    slice=${slice%/cri-containerd-*}
    [[ $(guest cat "$slice/pids.max") == 128 && $(refused_forks "$slice") == 0 ]]

    guest "echo >/proc/$pid/root/tmp/fuse"
    address=$(pod_field neighbour .status.podIP)
    for _ in 1 2 3; do
        eventually refused_more_than "$slice" "$(refused_forks "$slice")"
        [[ $(guest curl --silent --show-error "http://$address:8080/") == alive ]]
        [[ $(in_pod neighbour 'echo forks | cat') == forks ]]
    done
    [[ $(guest cat "$slice/pids.current") == 128 ]]

    kubectl delete pod bomb --timeout=300s
    eventually guest test ! -e "$slice"
}

# check_hogs POD PRELUDE: ten containers run the shell text PRELUDE, then take more memory than they may.
check_hogs() {
    submit_pod "$1" '.spec.containers |= [.[0] + {name: "hog\(range(10))"}]' <<END
spec:
  containers:
    - command: [sh, -c, '$2; exec dd if=/dev/zero of=/dev/null bs=200M count=1']
      resources: {limits: {memory: 16Mi}}
END
    await_pod "$1" '.status.phase == "Failed"'
    diff <(pod_field "$1" '.status.containerStatuses[].state.terminated | "\(.exitCode) \(.reason)"') \
        <(yes '137 OOMKilled' | head -n 10)
    ids=$(pod_field "$1" '.status.containerStatuses[].containerID')
    for id in $ids; do
        eventually verdict "$id" .reason
        verdict "$id" '.reason == "oom" and .limits_hit == ["memory"] and (.hint | contains("16Mi"))'
    done
}

# containerd's shim starts to watch memory.events only after `start`, and reads it only when told of a change.
@test "a memory hog that dies at once is reported as OOMKilled, 10 times of 10" {
    check_hogs early true
}

# Now the shim is watching, but systemd removes a scope as soon as it is empty, and memory.events with it.
@test "a memory hog that dies later is reported as OOMKilled, 10 times of 10" {
    check_hogs late 'sleep 5'
}
