#!/usr/bin/env bats
# Device nodes and the rules for opening them.

load helpers

# Major 60 is set aside for local use and has no driver: an open that the rules allow ends in ENXIO, any other in EPERM.
add_unused_device() {
    edit_config '.linux.devices += [{path: "/dev/unused", type: "c", major: 60, minor: 1, fileMode: 438}]'
}

# Usage: try_open JSON_RULES. Prints what opening the device for reading, then for writing, gives.
try_open() {
    edit_config ".linux.resources.devices = $1" || return
    in_box '{ true </dev/unused; true >/dev/unused; } 2>&1 |
        sed "s/.*not permitted/denied/; s/.*No such device.*/allowed/"'
}

@test "the default devices and links exist" {
    run -0 in_box 'cd /dev; stat -Lc "%n %t:%T %a" null zero full random urandom tty ptmx
        for link in fd stdin stdout stderr; do readlink $link; done'
    output_is "null 1:3 666" "zero 1:5 666" "full 1:7 666" "random 1:8 666" "urandom 1:9 666" "tty 5:0 666" \
        "ptmx 5:2 666" /proc/self/fd /proc/self/fd/0 /proc/self/fd/1 /proc/self/fd/2
}

@test "listed devices get their type, numbers, mode and owner" {
    edit_config '.linux.devices = [{path: "/dev/a/char", type: "c", major: 60, minor: 1, fileMode: 416, uid: 5, gid: 6},
        {path: "/dev/block", type: "b", major: 60, minor: 2, fileMode: 438},
        {path: "/dev/fifo", type: "p", fileMode: 384}]'
    run -0 in_box 'stat -c "%A %t:%T %u:%g" /dev/a/char /dev/block /dev/fifo'
    output_is "crw-r----- 3c:1 5:6" "brw-rw-rw- 3c:2 0:0" "prw------- 0:0 0:0"
}

# bats test_tags=cgroup
@test "the default devices work under a rule that denies all" {
    edit_config '.linux.resources.devices = [{allow: false, access: "rwm"}]'
    run -0 in_box 'echo >/dev/null && head -qc 2 /dev/zero /dev/urandom | wc -c && true <>/dev/ptmx'
    output_is 4
}

# bats test_tags=cgroup
@test "a device that no rule allows cannot be opened" {
    add_unused_device
    run -0 try_open '[{allow: false, access: "rwm"}]'
    output_is denied denied
    run -0 try_open '[]'
    output_is denied denied
    run -0 try_open '[{allow: true, type: "c", major: 60, minor: 2, access: "rwm"},
        {allow: true, type: "b", major: 60, minor: 1, access: "rwm"}]'
    output_is denied denied
}

# bats test_tags=cgroup
@test "a rule allows just the access it names" {
    add_unused_device
    run -0 try_open '[{allow: false, access: "rwm"}, {allow: true, type: "c", major: 60, minor: 1, access: "r"}]'
    output_is allowed denied
    run -0 try_open '[{allow: false, access: "rwm"}, {allow: true, type: "c", major: 60, access: "w"}]'
    output_is denied allowed
}

# bats test_tags=cgroup
@test "a later rule overrides an earlier one" {
    add_unused_device
    run -0 try_open '[{allow: false, access: "rwm"}, {allow: true, access: "rwm"}]'
    output_is allowed allowed
    run -0 try_open '[{allow: true, access: "rwm"}, {allow: false, type: "c", major: 60, minor: 1, access: "w"}]'
    output_is allowed denied
    run -0 try_open '[{allow: true, type: "c", major: 60, minor: 1, access: "rw"}, {allow: false, access: "rwm"}]'
    output_is denied denied
}

# bats test_tags=cgroup
@test "the rules bind exec too, and outlast an update" {
    add_unused_device
    start_box
    lazaret update --pids-limit 50 box
    run -1 lazaret exec box cat /dev/unused
    [[ $output == *"Operation not permitted" ]]
}
