#!/usr/bin/env bats
# tmpcopyup, recursive mount options, the root's propagation and --no-pivot.

load helpers

# Takes the mounts that a test has made on the host as given, and removes them afterwards.
keep_mount() {
    KEPT=$SCRATCH/$1
    MOUNTS_BEFORE=$(</proc/self/mountinfo)
}

teardown() {
    if [[ -n ${KEPT:-} ]]; then
        lazaret delete --force box
        umount --recursive "$KEPT"
        MOUNTS_BEFORE=$(grep -vF " $KEPT" <<<"$MOUNTS_BEFORE")
    fi
    clear_scratch
}

@test "tmpcopyup copies contents, types, owners, modes and times, and writes stay in memory" {
    mkdir -m 750 "$ROOTFS"/data{,/sub}
    echo content >"$ROOTFS/data/sub/file"
    chown 5:6 "$ROOTFS/data/sub/file"
    chmod 4711 "$ROOTFS/data/sub/file"
    touch --date @1000 "$ROOTFS/data/sub/file"
    ln -s "$CONFIG" "$ROOTFS/data/link"
    mkfifo -m 600 "$ROOTFS/data/fifo"
    add_capability CAP_DAC_OVERRIDE
    edit_config '.mounts += [{destination: "/data", type: "tmpfs", source: "tmpfs", options: ["tmpcopyup"]}]'
    run -0 in_box 'cd /data; cat sub/file; stat -c "%a %u:%g %Y" sub/file; stat -c %A . sub fifo; readlink link
        echo changed >sub/file'
    output_is content "4711 5:6 1000" drwxr-x--- drwxr-x--- prw------- "$CONFIG"
    [[ $(<"$ROOTFS/data/sub/file") == content ]]
}

@test "tmpcopyup works with ro, with a missing directory, and in a user namespace" {
    use_user_namespace
    edit_config '.mounts += (["/etc", "/absent"]
        | map({destination: ., type: "tmpfs", source: "tmpfs", options: ["tmpcopyup", "ro"]}))'
    run -1 in_box 'head -n 1 /etc/group; stat -c %u /etc/group; ls -A /absent; touch /etc/group'
    output_is root:x:0: 0 "touch: /etc/group: Read-only file system"
}

# Usage: inner_flags_are SOURCE_FLAGS OPTIONS:FLAGS... Binds a volume with each list of options, and compares the flags
# of the mount below it.
inner_flags_are() {
    local row
    mkdir -p volume/inner
    mount -t tmpfs -o "$1" tmpfs volume/inner
    keep_mount volume/inner
    for row in "${@:2}"; do
        edit_config --arg name "${row%:*}" \
            '.mounts += [{destination: "/\($name)", source: "../volume", options: (["rbind"] + $name / "+")}]'
    done
    run -0 in_box 'awk "\$5 ~ /inner$/ { print \$5 \":\" \$6 }" /proc/self/mountinfo | sed "s,/inner,,; s,/,,"'
    output_is "${@:2}"
}

@test "recursive options set flags on the mounts below, and plain ones do not" {
    inner_flags_are relatime rnosuid:rw,nosuid,relatime rnodev:rw,nodev,relatime rnoatime:rw,noatime \
        rnodiratime:rw,nodiratime,relatime rstrictatime:rw rnosymfollow:rw,relatime,nosymfollow \
        nosuid+nodev+noexec:rw,relatime rro+rrw:rw,relatime
}

@test "recursive options clear flags on the mounts below" {
    inner_flags_are nosuid,nodev,noexec,noatime rsuid:rw,nodev,noexec,noatime rdev+rexec:rw,nosuid,noatime \
        rrelatime:rw,nosuid,nodev,noexec,relatime
}

@test "a later host mount under the root arrives with rootfsPropagation rslave, and not with rprivate" {
    mount --bind --make-shared "$ROOTFS" "$ROOTFS"
    keep_mount bundle/rootfs
    for row in rslave:marker rprivate:; do
        edit_config --arg value "${row%:*}" '.linux.rootfsPropagation = $value'
        start_box
        mount -t tmpfs tmpfs "$ROOTFS/root"
        touch "$ROOTFS/root/marker"
        run -0 lazaret exec box ls /root
        output_is "${row#*:}"
        umount "$ROOTFS/root"
        lazaret delete --force box
    done
    refused_with '.linux.rootfsPropagation = "nosuch"' rootfsPropagation
}

@test "the container's mount reaches the host through a shared volume only with rootfsPropagation rshared" {
    mkdir -p volume/inner
    mount --bind --make-shared volume volume
    keep_mount volume
    add_capability CAP_SYS_ADMIN
    edit_config '.mounts += [{destination: "/volume", source: "../volume", options: ["rbind", "rshared"]}]'
    in_box 'mount -t tmpfs tmpfs /volume/inner && touch /volume/inner/marker'
    [[ ! -e volume/inner/marker ]]
    edit_config '.linux.rootfsPropagation = "rshared"'
    run_box
    [[ -e volume/inner/marker ]]
}

@test "--no-pivot keeps the root read-only and the masks in place, for exec too" {
    edit_config '.linux.maskedPaths += ["/etc/group"]'
    start_box --no-pivot
    for root in / /proc/1/root/; do
        run -1 lazaret exec box sh -c "cd -P $root.. && ls bin/probe && cat etc/group && touch file"
        output_is bin/probe "touch: file: Read-only file system"
    done
}
