#!/usr/bin/env bats
# An image, a workload or a stale record must not turn the runtime against a volume, the host or another container.

load helpers

add_volume() {
    mkdir -p volume
    edit_config --arg at "$1" '.mounts += [{destination: $at, source: "../volume", options: ["rbind"]}]'
}

@test "a volume that covers the link which led to it is refused" {
    add_volume /work
    edit_config '.linux.maskedPaths += ["/work/secret"]'
    mkdir "$ROOTFS/real"
    ln -s /real/link "$ROOTFS/work"
    ln -s /real "$ROOTFS/real/link"
    refused "mount '/work'" "covered the symlink"
}

@test "two mounts may meet through a link, as /run and /var/run do" {
    mkdir "$ROOTFS"/{run,var}
    ln -s /run "$ROOTFS/var/run"
    add_volume /var/run/early
    add_volume /var/run
    edit_config '.mounts += [{destination: "/run", type: "tmpfs", source: "tmpfs"}]'
    add_volume /var/run/late
    run -0 in_box 'ls /run'
    output_is late
}

@test "devices are never made in a volume" {
    add_volume /data
    echo mine >volume/ptmx
    ln -s /dev "$ROOTFS/data"
    refused "'/dev' leads into another mount"
    [[ $(ls volume) == ptmx && $(<volume/ptmx) == mine ]]
}

@test "an exec never gets the host's /dev/null, even if the workload removed its own" {
    start_box
    lazaret exec box rm /dev/null
    run -0 lazaret exec box sh -c 'chmod 600 /proc/self/fd/0 && stat -Lc %t:%T /proc/self/fd/0' </dev/null
    output_is 1:3
    [[ $(stat -c %a /dev/null) == 666 ]]
}

@test "without a mount namespace, delete leaves the mounts below a shared volume alone" {
    drop_namespace mount
    edit_config '.linux.maskedPaths = [] | .linux.readonlyPaths = []'
    add_volume /data
    mount -t tmpfs -o shared tmpfs volume
    mkdir volume/below
    mount -t tmpfs tmpfs volume/below
    run in_box true
    local survived=0
    umount volume/below || survived=$?
    umount volume
    ((status == 0 && survived == 0))
}

@test "a created container in another's pid namespace is already filtered" {
    detach first run --detach
    edit_config --arg path "/proc/$PID/ns/pid" '(.linux.namespaces[] | select(.type == "pid")).path = $path
        | .linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW", syscalls: [{names: ["mkdir"], action: "SCMP_ACT_ERRNO"}]}'
    create_box
    grep -q '^Seccomp:.2' "/proc/$PID/status"
}

# bats test_tags=cgroup
@test "a stopped container has no power over the next one in its cgroup" {
    drop_namespace pid
    edit_config '.linux.cgroupsPath = "reused"'
    detach old run --detach
    lazaret kill old KILL
    wait_until has_status stopped old
    start_box
    lazaret pause box
    run -0 lazaret ps --format json old
    output_is '[]'
    run -1 lazaret resume old
    lazaret kill --all old KILL
    lazaret delete old
    has_status paused
}

# bats test_tags=cgroup,v2
@test "a mount of type cgroup2 shows only the container's cgroup" {
    edit_config '.linux.resources.pids.limit = 17 | .mounts += [{destination: "/tmp", type: "cgroup2", source: "none"}]'
    run -0 in_box 'cat /tmp/pids.max'
    output_is 17
}

# bats test_tags=cgroup,footprint
@test "what tmpcopyup copies counts against the memory limit" {
    truncate --size 64M "$ROOTFS/tmp/sparse"
    set_memory_limit $((8 << 20))
    edit_config '.mounts += [{destination: "/tmp", type: "tmpfs", source: "tmpfs", options: ["tmpcopyup"]}]'
    run -1 in_box true
    [[ $output == *OOM-killed* || $output == *"Cannot allocate memory"* ]]
}

# bats test_tags=cgroup
@test "a rule that names a default device denies it" {
    edit_config '.linux.resources.devices += [{allow: false, type: "c", major: 1, minor: 5, access: "r"}]'
    run -1 in_box 'echo >/dev/zero && head -c1 /dev/zero'
    output_is 'head: /dev/zero: Operation not permitted'
}

# bats test_tags=cgroup
@test "delete removes cgroups nested deeper than it has file descriptors" {
    start_box
    mkdir -p "$(cgroup_dir pids)$(printf '/d%.0s' {1..80})"
    (ulimit -n 40 && lazaret delete --force box)
    assert_nothing_left
}
