#!/usr/bin/env bats
# The root file system, mounts, and masked and read-only paths.

load helpers

# Succeeds if the container's topmost mount at a path has all the given options.
has_options() {
    local options option
    options=$(awk -v path="$1" '$5 == path { found = $6 "," $NF } END { print found }' "/proc/$PID/mountinfo")
    for option in "${@:2}"; do
        [[ ,$options, == *,"$option",* ]] || fail "$1 has '$options', without $option" || return
    done
}

# Makes $SCRATCH/volume, with a mount at volume/inner.
make_nested_volume() {
    mkdir -p volume/inner
    mount -t tmpfs tmpfs volume/inner
    touch volume/inner/marker
    MOUNTS_BEFORE=$(</proc/self/mountinfo)
}

@test "the root is read-only or writable as asked" {
    run -1 in_box 'touch /file'
    [[ $output == *"Read-only file system"* ]]
    edit_config --arg path "$ROOTFS" '.root = {path: $path}'
    run -0 run_box
    [[ -e $ROOTFS/file ]]
}

@test "the container sees the config's mounts and none of the host's" {
    start_box
    run -0 awk '$5 !~ "^/(proc|sys|dev)(/|$)" { print $5 }' "/proc/$PID/mountinfo"
    output_is /
    has_options /sys ro nosuid nodev noexec
    has_options /dev/shm rw nosuid nodev noexec size=65536k
    run -0 lazaret exec box stat -fc %T /proc /sys /dev/pts /dev/shm
    output_is proc sysfs devpts tmpfs
}

@test "flags and file system data are told apart, and the later flag wins" {
    edit_config '.mounts += [{destination: "/a", type: "tmpfs", source: "tmpfs",
        options: ["ro", "noexec", "noatime", "nosymfollow", "sync", "size=128k", "rw", "nr_inodes=50"]}]'
    create_box
    has_options /a rw noexec noatime nosymfollow sync size=128k nr_inodes=50
}

@test "mounts apply in order, and a destination may be relative or missing" {
    mkdir "$BUNDLE/volume"
    echo inner >"$BUNDLE/volume/file"
    edit_config '.mounts += [{destination: "a/b", type: "tmpfs", source: "tmpfs"},
        {destination: "/a/b/c/d", source: "volume", options: ["bind"]},
        {destination: "/a/b/e/file", source: "volume/file", options: ["bind"]}]'
    run -0 --separate-stderr in_box 'cat /a/b/c/d/file /a/b/e/file'
    output_is inner inner
    [[ ! -e $ROOTFS/a/b/c ]]
}

@test "a bind mount is writable unless it says ro" {
    share_directory
    edit_config '.mounts += [.mounts[-1] | .destination = "/odd:name,with\nnewline" | .options += ["ro"]]'
    run -1 in_box 'echo written >/shared/file; cat /odd*/file; cd /odd* && touch other'
    [[ ${lines[0]} == written && ${lines[1]} == *"Read-only file system" && $(<shared/file) == written ]]
}

@test "rbind brings submounts along, and rro makes them read-only" {
    make_nested_volume
    edit_config '.mounts += ({plain: ["bind"], top: ["rbind", "ro"], all: ["rbind", "rro", "rnoexec"]} | to_entries
        | map({destination: ("/" + .key), source: "../volume", options: .value}))'
    create_box
    [[ ! -e /proc/$PID/root/plain/inner/marker && -e /proc/$PID/root/top/inner/marker ]]
    has_options /top ro
    has_options /top/inner rw
    has_options /all/inner ro noexec
    umount volume/inner
    MOUNTS_BEFORE=$(</proc/self/mountinfo)
}

@test "a later host mount reaches an rslave bind but not a private one" {
    mkdir -p volume/late
    mount --bind --make-shared volume volume
    edit_config '.linux.rootfsPropagation = "rslave" | .mounts += (["rslave", "rprivate"]
        | map({destination: ("/" + .), source: "../volume", options: ["rbind", .]}))'
    create_box
    mount -t tmpfs tmpfs volume/late
    touch volume/late/marker
    [[ -e /proc/$PID/root/rslave/late/marker && ! -e /proc/$PID/root/rprivate/late/marker ]]
    umount --recursive volume
}

@test "no mount leaks out of a bundle on a shared mount" {
    mount --bind --make-shared "$BUNDLE" "$BUNDLE"
    before=$(</proc/self/mountinfo)
    start_box
    [[ $(</proc/self/mountinfo) == "$before" ]]
    lazaret delete --force box
    umount "$BUNDLE"
}

@test "rootfsPropagation applies to the root" {
    for row in shared:shared: unbindable:unbindable private:-; do
        edit_config --arg value "${row%%:*}" '.linux.rootfsPropagation = $value
            | .process.args = ["awk", "$5 == \"/\" { print $7 }", "/proc/self/mountinfo"]'
        run -0 run_box
        [[ $output == "${row#*:}"* ]]
    done
}

@test "a tmpfs takes its mode from the option, else the directory, else the kernel" {
    mkdir -m 755 "$ROOTFS/a"
    mkdir -m 1750 "$ROOTFS/b"
    edit_config '.mounts += ([{destination: "/a", options: ["mode=0444"]}, {destination: "/b"}, {destination: "/c"}]
        | map(.type = "tmpfs" | .source = "tmpfs"))'
    run -0 in_box 'stat -c %a /a /b /c'
    output_is 444 1750 1777
}

@test "a file is bound onto a dangling symlink's target" {
    ln -s /usr/share/zoneinfo/X "$ROOTFS/etc/localtime"
    echo zone >"$BUNDLE/zone"
    edit_config '.mounts += [{destination: "/etc/localtime", source: "zone", options: ["bind"]}]'
    run -0 in_box 'cat /etc/localtime /usr/share/zoneinfo/X'
    output_is zone zone
}

@test "a read-only /dev is filled first and keeps its other flags" {
    edit_config '(.mounts[] | select(.destination == "/dev")).options += ["ro"]'
    start_box
    has_options /dev ro nosuid
    lazaret exec box sh -c 'echo >/dev/null'
}

@test "masked files read as empty, masked directories are empty and read-only" {
    touch "$ROOTFS/root/secret"
    edit_config '.root.readonly = false | .linux.maskedPaths += ["/etc/group", "/root", "/proc/version", "/absent"]'
    run -1 in_box 'cat /etc/group /proc/version; ls -A /root; touch /root/file'
    output_is "touch: /root/file: Read-only file system"
    [[ ! -e $ROOTFS/absent ]]
}

@test "read-only paths can be read but not written" {
    edit_config '.root.readonly = false | .linux.readonlyPaths += ["/etc", "/absent"]'
    run -0 in_box 'head -n 1 /etc/group; touch /etc/file; echo x >/proc/sys/kernel/domainname; touch /tmp/file'
    [[ ${lines[0]} == root:x:0: && ${lines[1]} == *"Read-only file system" && ${lines[2]} == *"Read-only file system" ]]
}

@test "a mount that fails is named, with the cause" {
    refused_with '.mounts += [{destination: "/data", source: "absent", options: ["bind"]}]' \
        /data absent "No such file or directory"
    refused_with '.mounts += [{destination: "/data", type: "nosuchfs", source: "x"}]' /data "No such device"
    refused_with '.mounts += [{destination: "/data", type: "tmpfs", source: "x", options: ["nosuch=1"]}]' /data
    refused_with '.mounts += [{destination: "/etc/passwd/x", type: "tmpfs", source: "x"}]' /etc/passwd "Not a directory"
}
