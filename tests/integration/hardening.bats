#!/usr/bin/env bats
# An image or a workload must not reach the host through the runtime.

load helpers

# The canary stands for a host directory. It holds the names that the runtime might write through a link.
make_canary() {
    CANARY=$SCRATCH/canary
    mkdir -p "$CANARY/directory"
    for name in file null console passwd; do echo "$name" >"$CANARY/$name"; done
    CANARY_BEFORE=$(describe_canary)
}

describe_canary() {
    find "$CANARY" -printf '%p %y %m %U:%G %s %T@ %C@\n'
}

# Usage: aim_links PATH:TARGET... For each in turn, makes PATH in the image an absolute, then a climbing, link to TARGET
# in the canary, and runs the container. The runtime may refuse; the canary may not change.
aim_links() {
    local row path prefix config
    config=$(<"$CONFIG")
    for row; do
        for prefix in "" ../../../../../../..; do
            fresh_bundle
            echo "$config" >"$CONFIG"
            path=$ROOTFS${row%:*}
            rm -rf "$path"
            mkdir -p "${path%/*}"
            ln -s "$prefix$CANARY/${row#*:}" "$path"
            run run_box
            ((status <= 1)) || fail "$row: status $status"
            [[ $(describe_canary) == "$CANARY_BEFORE" ]] || fail "$row changed the canary"
        done
    done
}

@test "links at the standard mount points leave the host alone" {
    make_canary
    set_script true
    aim_links /dev:. /dev:absent /proc:directory /sys:. /etc:. /etc/passwd:passwd
}

@test "links at mounts, devices, masks and the cwd leave the host alone" {
    make_canary
    echo source >source
    edit_config '.root.readonly = false | .process.cwd = "/work/here"
        | .mounts += [{destination: "/a/tmpfs", type: "tmpfs", source: "tmpfs", options: ["mode=700"]},
            {destination: "/b/file", source: "../source", options: ["bind"]}]
        | .linux.devices = [{path: "/c/node", type: "c", major: 1, minor: 3, fileMode: 384, uid: 5, gid: 5}]
        | .linux.maskedPaths += ["/masked"] | .linux.readonlyPaths += ["/frozen"]'
    set_script 'touch /a/tmpfs/new new; echo >/masked; touch /frozen/new; true'
    aim_links /a:. /a/tmpfs:directory /b:. /b/file:absent /c:. /c/node:file /masked:file /frozen:directory /work:.
}

@test "links in an image's own /dev leave the host alone" {
    make_canary
    edit_config '.mounts |= map(select(.destination != "/dev"))'
    set_script true
    aim_links /dev:. /dev/null:null /dev/zero:absent /dev/ptmx:file /dev/pts:absent /dev/fd:absent
}

@test "a link at /dev/console leaves the host alone" {
    make_canary
    edit_config '.mounts |= map(select(.destination != "/dev")) | .process.terminal = true'
    for target in console absent; do
        ln -sf "$CANARY/$target" "$ROOTFS/dev/console"
        background "$LAZARET_TOOLS/console" "$target.sock" </dev/null &>console.out
        wait_until test -S "$target.sock"
        run create_box --console-socket "$SCRATCH/$target.sock"
        ((status <= 1))
        [[ $(describe_canary) == "$CANARY_BEFORE" ]]
        lazaret delete --force box
    done
}

@test "a mount through a link lands inside the root" {
    make_canary
    ln -s "../../../../..$CANARY" "$ROOTFS/link"
    edit_config '.mounts += [{destination: "/link/data", type: "tmpfs", source: "tmpfs"}]'
    run -0 in_box "grep -c ' $CANARY/data ' /proc/self/mounts"
    output_is 1
    [[ -d $ROOTFS$CANARY/data && $(describe_canary) == "$CANARY_BEFORE" ]]
}

@test "a link as /proc or /sys is refused" {
    for name in proc sys; do
        fresh_bundle
        mv "$ROOTFS/$name" "$ROOTFS/elsewhere"
        ln -s elsewhere "$ROOTFS/$name"
        refused "/$name"
    done
}

@test "a mount inside /proc is refused" {
    touch "$BUNDLE/file"
    refused_with '.mounts += [{destination: "/proc/sys/kernel/domainname", source: "file", options: ["bind"]}]' \
        /proc/sys/kernel/domainname
    refused_with '.mounts += [{destination: "/proc/1/attr", type: "tmpfs", source: "tmpfs"}]' /proc/1/attr
}

@test "a fake /dev/null is not used for masks or stdin" {
    echo fake >"$ROOTFS/dev/null"
    edit_config '.mounts |= map(select(.destination != "/dev")) | .linux.maskedPaths += ["/etc/group"]'
    run in_box 'stat -Lc %t:%T /etc/group /proc/1/fd/0' </dev/null
    [[ $status == 1 && $output == *null* || $status == 0 && $output == $'1:3\n1:3' ]]
}

@test "the cwd cannot be one of the runtime's fds" {
    touch host-marker
    set_script 'ls . .. ../.. ../../..'
    for fd in {3..12}; do
        edit_config ".process.cwd = \"/proc/self/fd/$fd\""
        run -1 run_box 7<"$SCRATCH"
        [[ $output != *host-marker* ]]
    done
}

@test "a created init holds no directory, and cannot be inspected by its own user" {
    edit_config '.process.user = {uid: 1000, gid: 1000} | .process.capabilities = {}'
    create_box 7<"$SCRATCH"
    run -0 find -L "/proc/$PID/fd" -mindepth 1 -maxdepth 1 -type d
    [[ -z $output ]]
    run -1 lazaret exec box cat /proc/1/environ
    [[ $output == *"Permission denied"* ]]
}

@test "the runtime's binary cannot be written through a created init" {
    cp "$LAZARET" runtime
    LAZARET=$SCRATCH/runtime create_box
    exec {binary}<"/proc/$PID/exe"
    # Once nothing runs the file, ETXTBSY no longer protects it.
    lazaret delete --force box
    wait_until no_strays
    run ! bash -c "echo overwritten >>/proc/self/fd/$binary"
    [[ $output != *"Text file busy"* ]]
    cmp "$LAZARET" runtime
}
