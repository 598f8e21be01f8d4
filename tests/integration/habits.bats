#!/usr/bin/env bats
# What people's shells, scripts and hooks do, and expect to get away with.

load helpers

@test "a hook starts in the bundle, and an empty env is empty" {
    printf '#!/bin/sh\nenv >seen\n' >"$BUNDLE/hook"
    chmod +x "$BUNDLE/hook"
    edit_config '.hooks.createRuntime = [{path: "./hook", env: []}]'
    SECRET=1 in_box true
    [[ $(<"$BUNDLE/seen") == "PWD=$BUNDLE" ]]
}

@test "poststop hooks run when the bundle is gone" {
    edit_config --arg file "$SCRATCH/ran" '.hooks.poststop = [{path: "/bin/touch", args: ["touch", $file]}]'
    start_box
    mv "$BUNDLE" moved
    lazaret delete --force box
    [[ -e ran ]]
}

# bats test_tags=cgroup
@test "the caller's umask does not hide the cgroup from the container's user" {
    edit_config '.process.user.uid = 1000 | .linux.resources.pids.limit = 12'
    set_script "cat /sys/fs/cgroup/$(by_layout pids/ '')pids.max"
    umask 077
    run -0 run_box
    output_is 12
}

@test "a pid file that is a device is written, not replaced" {
    mknod null c 1 3
    set_script true
    run_box --pid-file null
    [[ -c null ]]
}

@test "the user can reopen an output file, and an input file keeps its owner" {
    edit_config '.process.user.uid = 1000'
    echo words >input
    set_script 'cat >>/dev/stdout'
    run_box --detach <input >box.out
    wait_until has_status stopped
    [[ $(<box.out) == words && $(stat -c %u input) == 0 ]]
}

@test "an empty seccomp object is no profile, and a group may come in two spellings" {
    edit_config '.linux.seccomp = {} | .process.USER = {gid: 7} | .process.user = {uid: 5, gid: 7}'
    run -0 in_box 'grep ^Seccomp: /proc/self/status; id -u; id -g'
    output_is $'Seccomp:\t0' 5 7
}

@test "a destination may be given by its path on the host" {
    edit_config --arg at "$ROOTFS/inner" '.mounts += [{destination: $at, type: "tmpfs", source: "mine"}]'
    run -0 in_box 'grep ^mine /proc/mounts | cut -d" " -f2'
    output_is /inner
}

@test "the host's own root can be the container's" {
    edit_config '.root.path = "/"'
    run -1 in_box 'echo $$; ls /dev/pts; touch /etc/new'
    [[ ${lines[0]} == 1 && ${lines[1]} == ptmx && ${lines[2]} == *"Read-only file system" ]]
}

@test "a volume on the bundle's own mount can be shared with the host" {
    mkdir peer
    mount -t tmpfs -o shared tmpfs peer
    cp -a "$BUNDLE" peer/bundle
    mkdir -p peer/volume/below
    add_capability CAP_SYS_ADMIN
    set_script 'mount -t tmpfs made /tmp/below'
    edit_config '.linux.rootfsPropagation = "rshared"
        | .mounts += [{destination: "/tmp", source: "../volume", options: ["rbind", "rshared"]}]'
    cp "$CONFIG" peer/bundle
    run lazaret run --bundle peer/bundle box
    mounts=$(findmnt --noheadings --list --submounts --output SOURCE peer | paste -sd' ')
    umount --recursive peer
    [[ $status == 0 && $mounts == "tmpfs made" ]]
}

@test "a mistyped ro on a bind mount is an error, not a writable volume" {
    for option in RO " ro" readonly read-only; do
        refused_with ".mounts += [{destination: \"/tmp\", source: \".\", options: [\"bind\", \"$option\"]}]" \
            "unknown option '$option'; write 'ro'"
    done
}

@test "in the foreground, the workload cannot reach the files behind its stdio" {
    seq 100000 >input
    : >output
    chown 1234 output
    in_box 'cat; echo to stderr >&2; echo changed >/proc/self/fd/0; chmod 4777 /proc/self/fd/1; true' <input >output 2>&1
    cmp input <(seq 100000)
    cmp output <(seq 100000 && echo to stderr)
    [[ $(stat -c '%u %a' output) == "1234 644" ]]
}

@test "signals are passed on while nobody reads the terminal's output" {
    edit_config '.process.terminal = true'
    set_script 'trap "exit 9" TERM; echo words; sleep 10000 & wait'
    mkfifo unread
    exec {held}<>unread
    run -1 dd if=/dev/zero of=unread bs=4096 oflag=nonblock # Until it is full.
    background "$LAZARET" --root "$ROOT" run --bundle "$BUNDLE" box </dev/null >unread
    wait_until has_processes 2
    kill -TERM "$JOB"
    wait_until has_status stopped
    head -c 65536 <&"$held" >/dev/null
    job_exits 9
}

@test "a second object cannot take a setting back" {
    edit_config '.LINUX = {maskedPaths: []}'
    refused "linux.maskedPaths: is given twice"
}
