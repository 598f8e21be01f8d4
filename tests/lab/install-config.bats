#!/usr/bin/env bats
# How the installer edits config.toml, judged by both real containerds. They are taken from the guest's disk and run
# here, so this file needs no guest: `bats tests/lab/install-config.bats` works too.

bats_require_minimum_version 1.8.0

CRI='plugins."io.containerd.grpc.v1.cri"'

setup_file() {
    local cache=${XDG_CACHE_HOME:-$HOME/.cache}/lazaret/image disk
    disk=${LAB_IMAGE:-$("$BATS_TEST_DIRNAME/image/build" "$cache")}/disk
    debugfs -R "dump -p /usr/bin/containerd $BATS_FILE_TMPDIR/1.7" "$disk"
    debugfs -R "dump -p /opt/containerd2/bin/containerd $BATS_FILE_TMPDIR/2" "$disk"
}

setup() {
    config=$BATS_TEST_TMPDIR/config.toml
    original=$BATS_TEST_TMPDIR/original
}

# edit CONTAINERD ACTION
edit() {
    busybox sh "$BATS_TEST_DIRNAME/../../deploy/kubernetes/installer/edit-config" "$2" "$BATS_FILE_TMPDIR/$1" "$config"
}

save() {
    edit "$@" >"$BATS_TEST_TMPDIR/edited"
    mv "$BATS_TEST_TMPDIR/edited" "$config"
}

# round_trip CONTAINERD SYSTEMD_CGROUP: the handler arrives, runc stays, and both repeating and removing are exact.
round_trip() {
    local dump
    (cat "$config" 2>/dev/null || true) >"$original"
    save "$1" add
    dump=$("$BATS_FILE_TMPDIR/$1" --config "$config" config dump | tr -d "\"'")
    [[ $dump == *runtimes.runc\]* ]]
    run -0 awk '/^ *\[/ { ours = /runtimes\.lazaret/ } ours' <<<"$dump"
    [[ $output == *"BinaryName = /opt/lazaret/current/bin/lazaret-agent"* ]]
    [[ $output == *"SystemdCgroup = $2"* ]]
    [[ $output == *"pod_annotations = [io.lazaret.policy]"* ]]
    [[ $output == *"container_annotations = []"* ]]
    edit "$1" add | cmp - "$config"
    save "$1" remove
    cmp "$original" "$config"
}

# refused CONTAINERD ACTION MESSAGE
refused() {
    run -1 --separate-stderr edit "$1" "$2"
    [[ -z $output ]]
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == *"$3"* ]]
}

@test "no config, an empty one, and one of comments" {
    for containerd in 1.7 2; do
        rm -f "$config"
        round_trip $containerd false
        round_trip $containerd false
        printf '# version = 1\n\n' >"$config"
        round_trip $containerd false
    done
}

@test "a config that leaves runc to the defaults keeps it" {
    printf 'version = 2\n[%s.cni]\nbin_dir = "/x"\n' "$CRI" >"$config"
    round_trip 1.7 false
    round_trip 2 false
}

@test "each containerd's default config and its dump, with the systemd driver" {
    for containerd in 1.7 2; do
        "$BATS_FILE_TMPDIR/$containerd" config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' >"$config"
        round_trip $containerd true
        "$BATS_FILE_TMPDIR/$containerd" --config "$config" config dump >"$original"
        cp "$original" "$config"
        round_trip $containerd true
    done
}

@test "CRLF, no final newline, comments, indentation and single quotes" {
    local table="plugins.'io.containerd.grpc.v1.cri'.containerd.runtimes.runc"
    printf '%s\r\n' '# version = 3' $'\t version=2 # ours' "  [$table]" "runtime_type='io.containerd.runc.v2'" \
        "[$table.options] # x" '#SystemdCgroup = false' >"$config"
    printf '  SystemdCgroup=true # last' >>"$config"
    round_trip 1.7 true
    round_trip 2 true
}

@test "a byte order mark, which only 1.7 accepts" {
    printf '\357\273\277version = 2\n' >"$config"
    round_trip 1.7 false
    refused 2 add "containerd rejects"
}

@test "the cgroup driver is the default runtime's, not runc's" {
    cat >"$config" <<END
version = 2
[$CRI.containerd]
default_runtime_name = "crun"
[$CRI.containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
[$CRI.containerd.runtimes.crun]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
END
    round_trip 1.7 true
    round_trip 2 true
    save 2 add
    sed -i 's/^default_runtime_name.*//' "$config"
    save 2 add
    grep -x '  SystemdCgroup = false' "$config"
}

@test "later edits cost no restart, and survive removal" {
    printf 'version = 2\n' >"$config"
    save 2 add
    printf '[debug]\nlevel = "warn"\n' >>"$config"
    sed -i 's/$/\r/' "$config"
    edit 2 add | cmp - "$config"
    edit 2 remove | cmp - <(printf 'version = 2\r\n[debug]\r\nlevel = "warn"\r\n')
}

@test "an import with CRI settings works on 2.x, and is refused on 1.7, where it would hide the handler" {
    printf 'version = 2\nimports = ["more.toml"]\n' >"$config"
    printf 'version = 2\n[%s.cni]\nbin_dir = "/x"\n' "$CRI" >"$BATS_TEST_TMPDIR/more.toml"
    round_trip 2 false
    refused 1.7 add "imports overrides the handler"
}

@test "a handler without our marks is kept if it is right, and never removed" {
    echo 'version = 2' >"$config"
    save 2 add
    sed -i '/^#/d' "$config"
    edit 2 add | cmp - "$config"
    refused 2 remove "outside the installer's marks"
    sed -i 's/io.lazaret.policy/*/' "$config"
    refused 2 add "a different handler"
}

@test "a handler that names lazaret itself is moved to lazaret-agent, with our marks or without" {
    for containerd in 1.7 2; do
        for marks in '' '/^#/d'; do
            echo 'version = 2' >"$config"
            save $containerd add
            sed "$marks" "$config" >"$original"
            sed 's/lazaret-agent/lazaret/' "$original" >"$config"
            edit $containerd add | cmp - "$original"
        done
    done
}

@test "settings put among our marks are not dropped" {
    echo 'version = 2' >"$config"
    save 2 add
    sed -i 's/^# END/[debug]\nlevel = "warn"\n&/' "$config"
    refused 2 add "would also change: debug.level"
    refused 2 remove "would also change: debug.level"
}

@test "what cannot be edited safely is refused" {
    for containerd in 1.7 2; do
        printf 'version = 2\n[oops\n' >"$config"
        refused $containerd add "containerd rejects $config"
        printf 'oom_score = 1\n' >"$config"
        refused $containerd add "is of version 1"
        printf 'version = 2\n# BEGIN lazaret\n' >"$config"
        refused $containerd add "do not pair up"
        printf 'version = 2\n[%s.containerd]\ndefault_runtime_name = "vm"\n' "$CRI" >"$config"
        refused $containerd add "cannot tell the cgroup driver"
    done
    echo 'version = 3' >"$config"
    refused 1.7 add "unsupported config version"
}

@test "the handler takes over what confines the default runtime's pods" {
    printf '%s\n' 'version = 2' "[$CRI.containerd.runtimes.runc]" 'runtime_type = "io.containerd.runc.v2"' \
        'base_runtime_spec = "/etc/a base.json"' 'privileged_without_host_devices = true' >"$config"
    for containerd in 1.7 2; do
        round_trip $containerd false
        run -0 edit $containerd add
        [[ ${output#*BEGIN lazaret} == *"base_runtime_spec = '/etc/a base.json'"*"privileged_without_host_devices = true"* ]]
    done
}
