#!/usr/bin/env bats
# Escapes through input that the runtime misreads, or a rule that it fails to enforce.

load helpers
load launchers
load seccomp

@test "class 9, data as structure: values past 64 KiB arrive whole, and the namespaces are still made" {
    edit_config '("x" * 65536 + ":,\n\"") as $long | .annotations = {long: $long} | .process.env += ["LONG=" + $long]'
    start_box
    run -0 lazaret exec box sh -c 'echo ${#LONG}'
    output_is 65540
    run -0 lazaret state box
    output_json '.annotations.long == "x" * 65536 + ":,\n\""'
    for type in pid net ipc uts mnt; do
        [[ -e /proc/$PID/ns/$type && ! /proc/$PID/ns/$type -ef /proc/self/ns/$type ]]
    done
}

@test "class 9, data as structure: delimiters in a source or a link's target are only characters" {
    name=$'a:b,ro\nc d\\040'
    mkdir "$BUNDLE/$name"
    ln -s "/$name" "$ROOTFS/link"
    edit_config --arg name "$name" '.mounts += [{destination: "/link", source: $name, options: ["bind"]}]
        | .process.args = ["touch", "/\($name)/written"]'
    run_box
    [[ -e $BUNDLE/$name/written ]]
}

@test "class 9, data as structure: a path that is too long or holds a NUL is refused, not cut short" {
    refused_with '.mounts += [{destination: "/a", source: ("/tmp" + "/" * 65536 + "x"), options: ["bind"]}]' \
        "mount '/a'"
    refused_with '.mounts += [{destination: "/a", source: "/tmp\u0000/x", options: ["bind"]}]' NUL
    refused_with '.linux.maskedPaths += ["/etc\u0000/x"]' NUL
}

# bats test_tags=cgroup
@test "class 12, failing open: with no device rules at all, a node that the workload makes cannot be opened" {
    add_capability CAP_MKNOD
    edit_config 'del(.linux.resources)'
    # Major 60 has no driver, so an open that is let through ends in ENXIO.
    run -1 in_box 'mknod /dev/c c 60 1 && mknod /dev/b b 60 1 && cat /dev/c /dev/b'
    [[ ${lines[0]} == *"/dev/c"*"not permitted" && ${lines[1]} == *"/dev/b"*"not permitted" ]]
}

@test "class 12, failing open: a seccomp rule with three conditions needs them all" {
    set_rules '{action: "SCMP_ACT_ERRNO", args: [0, 2, 5] | map({index: ., op: "SCMP_CMP_EQ", value: 1})}'
    run -0 probe_each "1 0 1 0 0 1" "0 0 1 0 0 1" "1 0 0 0 0 1" "1 0 1 0 0 0" "0x100000001 0 1 0 0 1"
    output_is "EPERM ok ok ok ok"
}

# bats test_tags=x86-64
@test "class 12, failing open: a profile that lists no ABI is not bypassed through another" {
    set_errno 33
    run -0 probe_each "" --abi=x86 --abi=x32
    output_is "EDOM status-159 status-159"
}

cgroups_are_read_only() {
    run -0 in_box 'awk "\$5 ~ \"^/sys/fs/cgroup\" { print substr(\$6, 1, 2) }" /proc/self/mountinfo | sort -u'
    output_is ro
}

# bats test_tags=cgroup
@test "class 13, cgroup tree: every mount under a read-only /sys/fs/cgroup is read-only" {
    drop_namespace cgroup
    cgroups_are_read_only
    use_user_namespace
    cgroups_are_read_only
    use_ordinary_user
    cgroups_are_read_only
}

# bats test_tags=cgroup
@test "class 13, cgroup tree: no id, sub-cgroup or unified key climbs out" {
    run -1 lazaret create --bundle "$BUNDLE" ..
    refused_with '.linux.resources.unified = {"../pids.max": "5"}' unified
    detach neighbour run --detach
    start_box
    mkdir "$(cgroup_dir pids)/inner"
    for path in ../neighbour "$(by_layout pids: "")inner/../../neighbour"; do
        run -255 lazaret exec --cgroup "$path" box true
        [[ $output == *"not a sub cgroup path"* ]]
    done
}

@test "class 15, memory errors: an /etc/passwd that is endless, huge or no file neither hangs nor crashes" {
    set_script 'echo $HOME'
    for make in mkfifo mkdir "ln -s /dev/zero" "ln -s passwd" "truncate --size 1T"; do
        rm -rf "$ROOTFS/etc/passwd"
        $make "$ROOTFS/etc/passwd"
        run -0 run_box
        output_is /
    done
}

@test "class 15, memory errors: links that loop or outgrow PATH_MAX are refused" {
    edit_config '.mounts += [{destination: "/link/end", type: "tmpfs", source: "tmpfs"}]'
    ln -s link "$ROOTFS/link"
    refused "mount '/link/end'" "Too many levels"
    # Each target fits, but not joined to the directory that holds its link.
    long=$(printf "%0200d/" {1..19})
    mkdir -p "$ROOTFS/$long"
    ln -sfn "${long}next" "$ROOTFS/link"
    ln -s "$long" "$ROOTFS/${long}next"
    refused "mount '/link/end'" "File name too long"
}

@test "class 15, memory errors: deep nesting in the config or under tmpcopyup is refused" {
    mkdir -p "$ROOTFS/tmp$(printf '/d%.0s' {1..200})"
    refused_with '.mounts += [{destination: "/tmp", type: "tmpfs", source: "tmpfs", options: ["tmpcopyup"]}]' \
        tmpcopyup limit
    head -c 1000000 /dev/zero | tr '\0' '[' >"$CONFIG"
    refused config.json limit
}
