#!/usr/bin/env bats
# The runtime under a private containerd, driven through ctr.
# bats file_tags=containerd

load helpers

IMAGE=localhost/busybox:test

# Packs the template's root file system in the format of `docker save`.
build_image() {
    mkdir /tmp/image
    cd /tmp/image || return
    tar -C "$TEMPLATE/rootfs" -cf layer.tar .
    jq -n --arg architecture "$(dpkg --print-architecture)" --arg digest "$(sha256sum <layer.tar)" \
        '{os: "linux", architecture: $architecture, config: {Env: ["PATH=/bin"]},
            rootfs: {type: "layers", diff_ids: ["sha256:" + $digest[:64]]}}' >config.json
    jq -n --arg name "$IMAGE" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' >manifest.json
    tar -cf /tmp/image.tar ./*
}

setup_file() {
    [[ ${LAZARET_ISOLATED:-} == 1 ]] || fail "run the tests through tests/integration/run"
    # /run is ours alone, so the default socket and state paths lead to no other containerd.
    unset "${!CONTAINERD_@}"
    export CONTAINERD_SNAPSHOTTER=native
    # The shim swallows the runtime's stderr.
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:log_path=/tmp/sanitizer
    cat >/tmp/containerd.toml <<-END
	version = 2
	root = "/tmp/containerd"
	disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt",
	    "io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs", "io.containerd.snapshotter.v1.zfs"]
	END
    background containerd --config /tmp/containerd.toml &>/tmp/containerd.log
    make_template
    build_image
    wait_until test -S /run/containerd/containerd.sock
    ctr images import /tmp/image.tar
}

teardown_file() {
    kill -KILL "$JOB"
}

setup() {
    make_scratch
    ROOT=$SCRATCH/root/default
    mkdir "$ROOT"
    RUN=(run --runc-binary "$LAZARET" --runc-root "$SCRATCH/root" --cgroup /box)
}

teardown() {
    local status=0
    [[ -z $(ctr tasks list --quiet) ]] || ctr tasks delete --force box || status=1
    [[ -z $(ctr containers list --quiet) ]] || ctr containers delete box || status=1
    find /tmp -maxdepth 1 -name 'sanitizer.*' -exec cat {} \; -delete
    clear_scratch && return "$status"
}

ctr() {
    timeout --foreground "$LAZARET_PATIENCE" ctr "$@"
}

start_task() {
    ctr "${RUN[@]}" --detach --null-io "$@" "$IMAGE" box sh -c 'trap "exit 7" TERM; sleep 10000 & wait'
    PID=$(ctr tasks list | awk '$1 == "box" { print $2 }')
    wait_until has_processes 2
}

task_is() {
    [[ $(ctr tasks list) =~ box\ +[0-9]+\ +$1 ]]
}

@test "ctr run passes output and the exit code on, under containerd's seccomp profile" {
    run -42 --separate-stderr ctr "${RUN[@]}" --rm --seccomp "$IMAGE" box \
        sh -c 'grep Seccomp: /proc/self/status; echo complaint >&2; exit 42'
    [[ $output == $'Seccomp:\t2' && $stderr == *complaint* ]]
}

@test "ctr run shows the runtime's error" {
    run -1 ctr "${RUN[@]}" --rm "$IMAGE" box nosuch
    [[ $output == *nosuch*"executable file not found"* ]]
}

@test "ctr run gives a terminal" {
    on_terminal "ctr ${RUN[*]} --rm --tty $IMAGE box sh -c 'tty; read -r line; exit \$line'"
    wait_until has_printed /dev/pts/0 screen
    echo 5 >keyboard
    job_exits 5
}

@test "exec works without a terminal" {
    start_task
    run -3 ctr tasks exec --exec-id plain box sh -c 'read -r line; echo "read $line"; tty; exit 3' <<<typed
    output_is "read typed" "not a tty"
}

@test "exec works with a terminal" {
    start_task
    on_terminal "ctr tasks exec --tty --exec-id terminal box sh -c 'tty; read -r line; exit \$line'"
    wait_until has_printed /dev/pts/0 screen
    echo 4 >keyboard
    job_exits 4
}

@test "a task is paused and resumed" {
    start_task
    ctr tasks pause box
    task_is PAUSED
    has_status paused
    ctr tasks resume box
    task_is RUNNING
    ctr tasks exec --exec-id after box true
}

@test "kill delivers the signal, and a second kill finds the task gone" {
    start_task
    ctr tasks kill box
    wait_until task_is STOPPED
    run -1 ctr tasks kill box
    [[ $output == *"not found"* ]]
    run ctr tasks delete box
    # Which of the two reports the exit code depends on ctr's version.
    [[ $status == 7 || $output == *"exit code 7"* ]]
}

@test "an OOM kill becomes an event" {
    start_task --memory-limit 33554432
    lazaret update --memory 32M --memory-swap 32M box
    background ctr events &>events.out
    # Only an event proves that the subscription is in place.
    subscribed() { ctr containers label box "try=$RANDOM" && has_printed /containers/update events; }
    wait_until subscribed
    run -137 ctr tasks exec --exec-id hog box dd if=/dev/zero of=/dev/null bs=128M count=1
    wait_until has_printed /tasks/oom events
}

@test "metrics and ps describe the task" {
    start_task --memory-limit 67108864
    run -0 ctr tasks metrics --format json box
    output_json '.pids.current == 2 and (.memory | .usage_limit // .usage.limit) == 67108864'
    run -0 ctr tasks ps box
    [[ ${#lines[@]} == 3 && $output =~ $'\n'$PID\  ]]
}
