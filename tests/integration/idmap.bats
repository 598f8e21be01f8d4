#!/usr/bin/env bats
# Id-mapped and recursively read-only mounts.

load helpers

setup() {
    make_scratch
    mkdir volume
    mount -t tmpfs -o mode=755 tmpfs volume
    mkdir volume/below
    mount -t tmpfs -o mode=755 tmpfs volume/below
    touch volume/file volume/below/file
    MOUNTS_BEFORE=$(</proc/self/mountinfo)
}

teardown() {
    lazaret delete --force box
    umount --recursive "$SCRATCH/volume"
    MOUNTS_BEFORE=$(grep -vF "$SCRATCH/volume" <<<"$MOUNTS_BEFORE")
    clear_scratch
}

# Usage: add_volume OPTIONS [FURTHER MEMBERS]
add_volume() {
    edit_config ".mounts += [{destination: \"/tmp\", source: \"../volume\", options: $1, ${2-}}]"
}

MAPS='uidMappings: [{containerID: 0, hostID: 700, size: 1}], gidMappings: [{containerID: 0, hostID: 800, size: 1}]'

@test "mappings alone, as containerd gives them, map the top mount" {
    add_volume '["rbind"]' "$MAPS"
    run -0 in_box 'stat -c %u:%g /tmp/file /tmp/below/file'
    output_is 700:800 0:0
}

@test "ridmap maps the mounts below too" {
    add_volume '["rbind", "ridmap"]' "$MAPS"
    run -0 in_box 'stat -c %u:%g /tmp/file /tmp/below/file'
    output_is 700:800 700:800
}

@test "idmap without mappings takes those of the user namespace" {
    use_user_namespace
    add_volume '["rbind", "idmap"]'
    run -0 in_box 'stat -c %u:%g /tmp/file /tmp/below/file; touch /tmp/new'
    output_is 0:0 65534:65534
    [[ $(stat -c %u:%g volume/new) == 0:0 ]]
}

@test "idmap is refused with nothing to map by, or where the file system cannot" {
    refused_with '.mounts += [{destination: "/tmp", source: "../volume", options: ["bind", "idmap"]}]' \
        "mount '/tmp'" "idmap needs mappings or a user namespace"
    refused_with ".mounts += [{destination: \"/tmp\", source: \"/proc/sys\", options: [\"bind\"], $MAPS}]" \
        "mount '/tmp'" "map ids"
}

@test "ro covers the top mount" {
    add_volume '["rbind", "ro"]'
    run -0 in_box 'touch /tmp/file; touch /tmp/below/file'
    output_is 'touch: /tmp/file: Read-only file system'
}

@test "rro and rnoexec cover the mounts below too" {
    add_volume '["rbind", "rro", "rnoexec"]'
    run -0 in_box 'touch /tmp/below/file; grep -c " /tmp.* ro,.*noexec" /proc/mounts'
    output_is 'touch: /tmp/below/file: Read-only file system' 2
}
