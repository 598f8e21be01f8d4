#!/usr/bin/env bats
# Faults that users have reported against other runtimes. Each test has the reported case first, then its neighbours.

load helpers

@test "runc 3911: a tmpfs has the mode of its option, else of its directory, else 1777" {
    mkdir "$ROOTFS/a"
    mkdir -m 1777 "$ROOTFS/b"
    mkdir -m 2750 "$ROOTFS/real"
    ln -s real "$ROOTFS/link"
    edit_config '.mounts += ({a: ["mode=0444"], b: [], c: [], link: ["size=1m"], "d/e": ["ro"], f: ["mode=0"]}
        | to_entries | map({destination: ("/" + .key), type: "tmpfs", source: "tmpfs", options: .value}))'
    run -0 in_box 'stat -c %a /a /b /c /real /d/e /d /f'
    output_is 444 1777 1777 2750 1777 755 0
}

@test "runc 5090: a mount on a dangling link makes the target, inside the root" {
    ln -s /usr/share/zoneinfo/X "$ROOTFS/etc/localtime"
    ln -s ../run/resolve/stub "$ROOTFS/etc/resolv.conf"
    ln -s second "$ROOTFS/first"
    ln -s /deep/er/ "$ROOTFS/second"
    mkdir "$BUNDLE/volume"
    echo content >"$BUNDLE/volume/file"
    edit_config '.mounts += ({"/etc/localtime": "volume/file", "/etc/resolv.conf": "volume/file", "/first/in": "volume"}
        | to_entries | map({destination: .key, source: .value, options: ["bind"]}))'
    run -0 in_box 'cat /etc/localtime /etc/resolv.conf /first/in/file'
    output_is content content content
    [[ -f $ROOTFS/usr/share/zoneinfo/X && -f $ROOTFS/run/resolve/stub && -d $ROOTFS/deep/er/in ]]
}

@test "runc 3248: a read-only /dev gets its devices, mounts and console, and keeps its flags" {
    edit_config '(.mounts[] | select(.destination == "/dev")).options += ["ro"]'
    run -0 in_box 'echo >/dev/null && grep " /dev " /proc/mounts'
    [[ $output == *" ro,nosuid"* ]]
    edit_config '.process.terminal = true | .linux.devices = [{path: "/dev/sub/zero", type: "c", major: 1, minor: 5}]'
    run -1 in_box 'true </dev/sub/zero && test -c /dev/console && touch /dev/shm/file /dev/file' </dev/null
    [[ $output == "touch: /dev/file: Read-only file system"* ]]
}

# bats test_tags=cgroup,v1
@test "crun 703: each directory of a v1 cgroup mount is the container's own cgroup" {
    drop_namespace cgroup
    edit_config '.linux.cgroupsPath = "/outer/inner"
        | .linux.resources += {memory: {limit: 67108864}, pids: {limit: 33}, cpu: {shares: 512}}'
    run -0 in_box 'cd /sys/fs/cgroup; cat memory/memory.limit_in_bytes pids/pids.max cpu/cpu.shares
        find memory/ pids/ -mindepth 1 -type d'
    output_is 67108864 33 512
}

# bats test_tags=cgroup
@test "crun 326: memory and swap are raised and lowered together, from JSON and from flags" {
    limits_are() {
        [[ $(memory_limit) == $(($1 << 20)) ]]
        [[ $(cgroup_value memory.memsw.limit_in_bytes memory.swap.max) == $(($(by_layout "$2" $(($2 - $1))) << 20)) ]]
    }
    set_memory_limit $((64 << 20))
    start_box
    for size in 128 32; do
        lazaret update --resources=- box <<<"{\"memory\": {\"limit\": $((size << 20)), \"swap\": $((size << 20))}}"
        limits_are "$size" "$size"
    done
    lazaret update --memory 256M --memory-swap 512M box
    limits_are 256 512
    lazaret update --memory -1 --memory-swap -1 box
    lazaret update --memory 48M --memory-swap 64M box
    limits_are 48 64
}

# bats test_tags=cgroup
@test "runc 3134: a paused container is reported as paused, and can be killed and removed" {
    for namespace in own shared; do
        [[ $namespace == own ]] || drop_namespace pid
        for ending in "delete --force box" "kill box KILL" "kill --all box KILL"; do
            start_box
            lazaret pause box
            has_status paused
            read -ra words <<<"$ending"
            lazaret "${words[@]}"
            wait_until is_dead "$PID"
            [[ $ending == delete* ]] || lazaret delete box
            assert_nothing_left
        done
    done
}

# bats test_tags=cgroup
@test "runc 4047: without a pid namespace, what outlives init is killed and its cgroup removed" {
    drop_namespace pid
    set_script 'setsid sleep 10000 & exit 0'
    for ending in "kill --all box 9" "delete box" "delete --force box"; do
        start_box
        wait_until has_status stopped
        has_processes 1
        read -ra words <<<"$ending"
        lazaret "${words[@]}"
        if [[ $ending == kill* ]]; then
            wait_until has_processes 0
            lazaret delete box
        fi
        assert_nothing_left
    done
}

# bats test_tags=cgroup
@test "containerd 11231: kill --all with SIGTERM reaches a child, and an exec in a cgroup below" {
    set_script 'sleep 10000; echo done; exec sleep 10000'
    start_box
    mkdir "$(cgroup_dir pids)/below"
    lazaret exec --detach --pid-file exec.pid --cgroup "$(by_layout pids: "")below" box sleep 10000 &>exec.out
    wait_until pgrep --parent "$PID" --exact sleep
    lazaret kill --all box 15
    wait_until has_printed '^done'
    wait_until is_dead "$(<exec.pid)"
}

@test "crun 108: there is exactly one HOME, from the image's passwd or else /" {
    homes_are() {
        run -0 "${@:2}"
        [[ $(grep ^HOME= <<<"$output") == "HOME=$1" ]]
    }
    detach live run --detach
    edit_config '.process.args = ["env"]'
    homes_are /root run_box
    edit_config '.process.env += ["HOME="]'
    homes_are /root run_box
    edit_config '.process.user.uid = 4242'
    homes_are / run_box
    homes_are /home/guest lazaret exec -u 1000 live env
    homes_are /given lazaret exec -e HOME=/first -e HOME=/given live env
    printf '# comment\n\nbroken\nlast:x:4242:0::/no/newline:/bin/sh' >"$ROOTFS/etc/passwd"
    homes_are /no/newline run_box
    rm "$ROOTFS/etc/passwd"
    homes_are / run_box
}

@test "crun 417: a program is found by a relative path, by a name of dots, and past what cannot run" {
    printf '#!/bin/sh\necho found\n' >"$ROOTFS/bin/...test"
    chmod +x "$ROOTFS/bin/...test"
    mkdir "$ROOTFS/etc/...test"
    touch "$ROOTFS/tmp/...test"
    edit_config '.process.args = ["bin/ls", "-d", "bin"]'
    run -0 run_box
    output_is bin
    for change in '.args = ["...test"]' '.env = ["PATH=/etc:/tmp:/bin"]' \
        '.cwd = "/etc" | .args = ["../bin/...test"]'; do
        edit_config ".process |= ($change)"
        run -0 run_box
        output_is found
    done
    refused_with '.process.args = ["nosuch"]' 'executable file not found in $PATH'
    refused_with '.process |= (.cwd = "/bin" | .args = ["ls"] | .env = ["PATH=/absent"])' 'executable file not found'
}

@test "runc 1283: an rlimit of 2^64-1 is unlimited, for init and exec, and its neighbours are not" {
    limit='{"type": "RLIMIT_FSIZE", "soft": 18446744073709551615, "hard": 18446744073709551615}'
    set_script 'ulimit -f; exec sleep 10000'
    edit_config '.process.rlimits = ["RAW"]'
    config=$(<"$CONFIG")
    for number in -1 18446744073709551616 1.8446744073709552e19; do
        set_raw "${limit/18446744073709551615/$number}"
        refused 'process.rlimits[0].soft'
        echo "$config" >"$CONFIG"
    done
    set_raw "$limit"
    # Or the limit could simply be inherited.
    (ulimit -Sf 1000000 && start_box)
    wait_until has_printed '^unlimited$'
    run -0 lazaret exec box sh -c 'ulimit -f'
    output_is unlimited
    echo "{\"cwd\": \"/\", \"args\": [\"cat\", \"/proc/self/limits\"], \"rlimits\": [${limit/615/614}]}" >process.json
    # Into a pipe: to the kernel, a file size limit that high is negative.
    run -0 lazaret exec --process process.json box
    [[ $output =~ Max\ file\ size\ +18446744073709551614\ +unlimited ]]
}
