#!/usr/bin/env bats
# An ordinary user who may make no cgroup. The lab has one who may.

load helpers

setup() {
    make_scratch
    rm "$CONFIG"
    # The checkout may lie where only root can look.
    cp "$LAZARET" lazaret
    chown -hR 1234:1234 "$SCRATCH"
    lazaret spec --rootless --bundle "$BUNDLE"
    edit_config '.process.terminal = false | .process.args = ["sleep", "10000"]'
}

lazaret() {
    timeout --foreground --signal=KILL "$LAZARET_PATIENCE" \
        setpriv --reuid 1234 --regid 1234 --clear-groups "$SCRATCH/lazaret" --root "$ROOT" "$@"
}

@test "the config from spec --rootless runs, as root of its namespace" {
    run -0 in_box 'id -u; echo >/dev/null; head -c 3 /dev/zero | wc -c; echo $$'
    output_is 0 3 1
}

@test "create, start, exec, kill and delete work" {
    create_box
    [[ $(stat -c %u "/proc/$PID/task") == 1234 ]]
    lazaret start box
    run -0 lazaret exec box hostname
    output_is lazaret
    lazaret kill box KILL
    wait_until has_status stopped
    lazaret delete box
    assert_nothing_left
}

@test "the program is a sealed copy" {
    create_box
    [[ $(readlink "/proc/$PID/exe") == /memfd:* ]]
    exec {binary}<"/proc/$PID/exe"
    lazaret delete --force box # While it runs, any program is refused a write.
    wait_until no_strays
    run -1 truncate --size 0 "/proc/self/fd/$binary"
    [[ $output == *"Operation not permitted" ]]
}

@test "the host's cgroups are read-only, whatever the config says" {
    edit_config '(.mounts[] | select(.type == "cgroup")).options = ["rw"]'
    run -0 in_box 'grep -c " /sys/fs/cgroup.* ro," /proc/mounts; grep -c " /sys/fs/cgroup" /proc/mounts'
    [[ ${lines[0]} == "${lines[1]}" ]]
}

@test "what needs a cgroup is refused by name" {
    refused_with '.linux.resources.pids.limit = 10' linux.resources.pids.limit "cannot be enforced"
    refused_with '.linux.resources.devices = [{allow: false, type: "c", major: 1, minor: 5}]' \
        linux.resources.devices "cannot be enforced"
    refused_with '.linux.cgroupsPath = "/mine"' linux.cgroupsPath "Permission denied"
    start_box
    run -1 lazaret pause box
    [[ $output == *"no cgroup"* ]]
}
