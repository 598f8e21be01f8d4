#!/usr/bin/env bats
# lazaret-agent, as podman and Docker call it. busybox's pivot_root makes just one call of the escape class. Its
# `unshare -U` makes one that the kernel would allow, so that only the policy can have denied it.
# shellcheck disable=SC2016 # jq and the container's shell expand them.

load helpers
load sandbox
load agent

MiB=$((1 << 20))
POWERS=(grep -E '^(Cap|NoNewPrivs)' /proc/self/status)

plain() {
    timeout --foreground --signal=KILL "$LAZARET_PATIENCE" "$LAZARET" --root "$ROOT" "$@"
}

# Succeeds if $output, from $POWERS, shows none.
has_no_powers() {
    output_is Cap{Inh,Prm,Eff,Bnd,Amb}$':\t0000000000000000' $'NoNewPrivs:\t1'
}

use_small_limits() {
    write_policy pod <<<'{version: 1, limits: {memory: 128Mi, pids: 40, cpus: 0.5}}'
}

# Usage: limits_are MIB PIDS MILLICPUS
limits_are() {
    local quota period found
    read -r quota period < <(cgroup_value cpu.cfs_quota_us cpu.max)
    period=${period:-$(cgroup_value cpu.cfs_period_us)}
    found="$(($(memory_limit) / MiB)) $(cgroup_value pids.max) $((quota * 1000 / period))"
    [[ $found == "$*" ]] || fail "the limits are $found, not $*"
}

kill_warden() {
    local warden
    warden=$(pgrep -x lazaret-warden)
    kill -KILL "$warden"
    wait_until is_dead "$warden"
}

## The policy

@test "the policy is pod unless the annotation names another, and the verdict outlives the container" {
    run -3 in_box 'exit 3'
    await_verdict
    verdict_is '.id == "box" and .policy == "pod" and .reason == "exited" and .escape_attempts == []
        and (.enforced | contains(["cgroup", "seccomp"]) and (contains(["userns"]) | not))'
    fresh_bundle
    write_policy mine <<<'{version: 1, limits: {pids: 7}}'
    name_policy mine
    start_box
    [[ $(cgroup_value pids.max) == 7 ]]
    verdict_becomes '.policy == "mine" and .reason == null and .started_at != null'
}

@test "the annotation takes only the name of a policy" {
    write_policy mine <<<'{version: 1}'
    cp "$POLICIES/mine.yaml" outside.yaml
    for name in "$POLICIES/mine.yaml" ../outside ./mine ""; do
        name_policy "$name"
        refused "is not the name of a policy"
    done
    name_policy absent
    refused "no policy 'absent'"
    why
    verdict_is '.reason == "refused" and .enforced == [] and (.hint | contains("absent"))'
}

@test "a create that fails for a taken id leaves that container's verdict alone" {
    start_box
    run -1 create_box
    name_policy absent
    run -1 create_box
    why
    verdict_is '.policy == "pod" and .reason == null'
    lazaret exec box true
}

## What a container gets

@test "capabilities go, no_new_privs is set, and only /workspace and /tmp can be written" {
    edit_config '.root.readonly = false | .process.noNewPrivileges = false
        | del(.linux.maskedPaths, .linux.readonlyPaths)
        | .process.capabilities |= (.inheritable = .bounding | .ambient = .bounding)'
    add_capability CAP_SYS_ADMIN
    start_box
    run -0 "${POWERS[@]:0:3}" "/proc/$PID/status"
    has_no_powers
    run -1 lazaret exec box touch /etc/file
    [[ $output == *Read-only* ]]
    run -1 lazaret exec box sh -c 'echo other >/proc/sys/kernel/domainname'
    [[ $output == *Read-only* ]]
    lazaret exec box touch /workspace/file /tmp/file
    lazaret exec --user 1000 box touch /workspace/guests /tmp/guests
    [[ ! -e $ROOTFS/tmp/file && ! -e $ROOTFS/workspace/file ]]
}

@test "readonly_root: false leaves the root as the config has it" {
    write_policy pod <<<'{version: 1, readonly_root: false}'
    run -1 in_box 'touch /etc/file'
    edit_config '.root.readonly = false'
    run -0 run_box
    [[ -e $ROOTFS/etc/file ]]
}

@test "the tmpfs hides no volume" {
    mkdir volume
    for places in "/workspace /tmp/below" "/tmp /workspace/deep/below" "/workspace/ //tmp"; do
        fresh_bundle
        : >volume/file
        for place in $places; do
            bind_volume "$SCRATCH/volume" "$place"
        done
        run -0 in_box "touch /tmp/own /workspace/own && for place in $places; do echo \$place >>\$place/file; done"
        [[ $(xargs <volume/file) == "$places" ]]
    done
}

@test "a file and a read-only volume stay what they are" {
    mkdir volume
    echo before | tee file >volume/file
    bind_volume "$SCRATCH/file" /etc/note
    bind_volume "$SCRATCH/volume" /workspace ro
    run -1 in_box 'echo after >/etc/note; cat /workspace/file; touch /workspace/new'
    [[ $output == before*Read-only* && $(<file) == after ]]
}

# bats test_tags=cgroup
@test "of two limits the lower wins at create" {
    use_small_limits
    for row in '{}:128 40 500' \
        '{memory: {limit: 67108864}, pids: {limit: 20}, cpu: {quota: 10000, period: 50000}}:64 20 200' \
        '{memory: {limit: 1073741824}, pids: {limit: 99}, cpu: {quota: 40000, period: 50000}}:128 40 500' \
        '{memory: {limit: -1, swap: -1}, pids: {limit: -1}, cpu: {quota: -1}}:128 40 500'; do
        edit_config ".linux.resources = ${row%:*}"
        start_box
        limits_are "${row##*:}"
        lazaret delete --force box
    done
}

@test "a limit of 0 does not lift the policy's" {
    use_small_limits
    edit_config '.linux.resources = {memory: {limit: 0}, pids: {limit: 0}, cpu: {quota: 0, period: 0}}'
    start_box
    limits_are 128 1 500
    lazaret update --pids-limit 0 box
    limits_are 128 1 500
}

# bats test_tags=cgroup
@test "of two limits the lower wins at update, by the policy that was stored" {
    use_small_limits
    start_box
    write_policy pod <<<'{version: 1, limits: {memory: 4Gi, pids: 999, cpus: 2}}'
    lazaret update --memory 64M --pids-limit 20 --cpu-quota 20000 box
    limits_are 64 20 200
    lazaret update --cpu-share 512 box
    limits_are 64 20 200
    lazaret update --memory 1G --memory-swap 2G --pids-limit 99 --cpu-quota 40000 --cpu-period 50000 box
    limits_are 128 40 500
    lazaret update --resources - box <<<'{"memory": {"limit": -1}, "pids": {"limit": -1}, "cpu": {"quota": -1}}'
    limits_are 128 40 500
    run -1 lazaret update --cpu-period 1000 box
    run -1 lazaret update --resources - box <<<'{"unified": {"memory.max": "max"}}'
    [[ $output == *"would override the policy's limit"* ]]
    limits_are 128 40 500
}

@test "the verdict tells of an OOM kill, with the limit that was in force" {
    set_memory_limit $((32 * MiB))
    run -137 in_box 'exec dd if=/dev/zero of=/dev/null bs=128M count=1'
    await_verdict
    verdict_is '.reason == "oom" and .limits_hit == ["memory"] and (.hint | contains("32Mi"))'
}

@test "exec gains nothing by asking, and keeps the stored policy" {
    write_policy pod <<<'{version: 1}'
    start_box
    write_policy pod <<<'{version: 1, syscalls: browser}'
    run -0 lazaret exec --cap CAP_SYS_ADMIN --no-new-privs=false box "${POWERS[@]}"
    has_no_powers
    jq '.process | .noNewPrivileges = false | .args = $ARGS.positional
        | .capabilities = ({bounding, effective, permitted, inheritable, ambient} | map_values(["CAP_SYS_ADMIN"]))' \
        "$CONFIG" --args -- "${POWERS[@]}" >process.json
    run -0 lazaret exec --process process.json box
    has_no_powers
    run -1 lazaret exec box unshare -U true
    write_policy pod <<<'broken: ['
    run -1 lazaret exec box pivot_root . .
    verdict_becomes '.denied == [{kind: "syscall", target: "unshare", count: 1}]
        and .escape_attempts == [{kind: "mount", syscall: "pivot_root", count: 1}]'
    run -255 lazaret exec --cgroup below box true
    [[ $output == *"no cgroups below"* ]]
}

@test "the warden keeps no listener of an exec that has ended" {
    start_box
    warden=$(pgrep -x lazaret-warden)
    listeners_are() { [[ $(find "/proc/$warden/fd" -lname '*seccomp*' | wc -l) == "$1" ]]; }
    listeners_are 1
    lazaret exec box true
    run -255 lazaret exec box nosuch
    wait_until listeners_are 1
}

## The config's own seccomp profile

# Usage: use_allow_list [RULE]. Enough for the runtime's last steps and busybox, but not for mkdir.
use_allow_list() {
    edit_config --arg names 'access arch_prctl brk capget capset chdir clone close close_range dup2 dup3 execve exit
        exit_group faccessat faccessat2 fcntl fstat getcwd getegid geteuid getgid getpid getppid getrandom getuid ioctl
        mmap mprotect munmap newfstatat openat poll ppoll prctl prlimit64 read readlink readlinkat recvmsg rseq
        rt_sigaction rt_sigprocmask rt_sigreturn sendmsg set_robust_list set_tid_address uname unshare wait4 write' \
        ".linux.seccomp = {defaultAction: \"SCMP_ACT_ERRNO\", defaultErrnoRet: 33,
            syscalls: [{action: \"SCMP_ACT_ALLOW\", names: [\$names | scan(\"\\\\w+\")]}${1:+, $1}]}"
}

@test "attempts are counted under the config's allow-list, which still applies and allows nothing more" {
    use_allow_list
    script='pivot_root . .; unshare -U true; mkdir /tmp/new'
    run -1 in_box "$script"
    [[ ${lines[0]} == *"not permitted" && ${lines[1]} == *"not permitted" && ${lines[2]} == *"out of domain" ]]
    await_verdict
    verdict_is '.escape_attempts == [{kind: "mount", syscall: "pivot_root", count: 1}] and .denied[0].count == 1'

    set_script 'read -r _'
    mkfifo input
    lazaret run --detach --bundle "$BUNDLE" box <>input &>box.out
    run -1 lazaret exec box sh -c "$script"
    [[ ${lines[0]} == *"not permitted" && ${lines[1]} == *"not permitted" && ${lines[2]} == *"out of domain" ]]
    verdict_becomes '.reason == null and .escape_attempts[0].count == 1 and .denied[0].count == 1'
}

@test "where the config's profile kills, the attempt is counted and the process dies" {
    for action in KILL KILL_PROCESS TRAP; do
        use_allow_list "{action: \"SCMP_ACT_$action\", names: [\"pivot_root\", \"mkdir\", \"mkdirat\"]}"
        run -0 in_box 'exec 2>/dev/null; pivot_root . .; echo $?; mkdir /tmp/new; echo $?'
        # The warden has only signals to kill with, and SIGSYS could be caught.
        output_is "$([[ $action == TRAP ]] && echo 159 || echo 137)" 159
        await_verdict
        verdict_is '.escape_attempts[0].count == 1'
    done
}

@test "a config with a listener of its own is refused" {
    refused_with '.linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW", listenerPath: "/tmp/listener",
        syscalls: [{names: ["mount"], action: "SCMP_ACT_NOTIFY"}]}' "one listener"
}

## The warden

@test "the deadline counts from start, and holds for a paused container" {
    write_policy pod <<<'{version: 1, limits: {timeout: 1s}}'
    create_box
    # Another container is the clock.
    detach clock run --detach
    lazaret pause clock || has_status stopped clock
    await_verdict clock
    verdict_is '.reason == "timeout"'
    has_status created
    lazaret start box
    await_verdict
    verdict_is '.reason == "timeout" and .limits_hit == ["timeout"] and .wall_ms >= 1000 and .exit_code == null'
    has_status stopped
}

@test "an exec into a container that was never started runs under the deadline" {
    write_policy pod <<<'{version: 1, limits: {timeout: 0.5s}}'
    create_box
    run -137 lazaret exec box sleep 10000
    await_verdict
    verdict_is '.reason == "timeout"'
}

@test "on_escape: kill ends the container for what an exec did" {
    write_policy pod <<<'{version: 1, on_escape: kill}'
    start_box
    run -137 lazaret exec box sh -c 'pivot_root . .; echo survived'
    [[ $output != *survived* ]]
    await_verdict
    verdict_is '.reason == "escape"'
    has_status stopped
}

# bats test_tags=cgroup
@test "with the warden killed, what was denied stays denied, exec refuses, and the verdict is lost" {
    share_directory
    mkfifo shared/go
    set_script 'unshare -U true; echo "before $?"; read -r _ </shared/go; unshare -U true; echo "after $?"'
    start_box
    verdict_becomes '.denied[0].count == 1'
    kill_warden
    run -255 lazaret exec box true
    [[ $output == *"the warden of 'box' is gone"* ]]
    echo >shared/go
    wait_until has_printed after
    has_printed "before 1"
    has_printed "after 1"
    why
    verdict_is '.reason == "lost" and .denied[0].count == 1 and .escape_attempts == null and .wall_ms == null'
}

# bats test_tags=x86-64
@test "with the warden killed, the workload cannot put a listener in its place" {
    cp "$LAZARET_TOOLS/calls" "$ROOTFS/bin"
    share_directory
    mkfifo shared/go
    set_script 'read -r _ </shared/go; calls seccomp,1,8 mount; calls --abi=i386 seccomp,1,8; echo finished'
    start_box
    kill_warden
    echo >shared/go
    wait_until has_printed finished
    run -0 cat box.out
    output_is "seccomp,1,8 EPERM" "mount ENOSYS" "seccomp,1,8 EPERM" finished
}

@test "with the warden killed, start refuses" {
    create_box
    kill_warden
    run -1 lazaret start box
    [[ $output == *"the warden of 'box' is gone"* ]]
    has_status created
}

@test "the warden is not the container's parent, and holds none of the caller's files" {
    set_script 'exec sleep 10000 <&- >&- 2>&- 3>&-'
    mkfifo pipe
    background sh -c 'exec cat pipe'
    lazaret run --detach --preserve-fds 1 --bundle "$BUNDLE" --pid-file box.pid box </dev/null &>pipe 3>&1 7>&1
    job_exits 0
    warden=$(pgrep -x lazaret-warden)
    (($(ps -o ppid= -p "$(<box.pid)") != warden))
    [[ $(readlink "/proc/$warden/cwd") == / ]]
}

# bats test_tags=cgroup
@test "the warden has a tenth of a CPU, in a cgroup and a session of its own" {
    local container_group warden
    detach box run --detach
    container_group=$(cgroup_dir cpu)
    warden=$(pgrep -x lazaret-warden)
    [[ $(PID=$warden cgroup_dir cpu)/ != "$container_group"/* ]]
    [[ $(PID=$warden cgroup_value cpu.cfs_quota_us cpu.max) == "$(by_layout 10000 "10000 100000")" ]]
    [[ $(PID=$warden cgroup_value cpu.cfs_period_us cpu.max) == *100000 ]]
    [[ $(cut -d ' ' -f 6 "/proc/$warden/stat") == "$warden" ]]
}

# bats test_tags=footprint
@test "the warden has at most 1 MB of private memory, also after many attempts" {
    detach box run --detach
    lazaret exec box sh -c 'for i in $(seq 200); do pivot_root / / 2>/dev/null; done; sleep 0.5'
    # Clean pages are the program's, and count as private only while no other warden runs.
    # Those of a newly linked program are dirty until it is written out.
    sync "/proc/$(pgrep -x lazaret-warden)/exe"
    run -0 awk '$1 == "Private_Dirty:" { print $2 }' "/proc/$(pgrep -x lazaret-warden)/smaps_rollup"
    ((output > 0 && output * 1024 <= 1000000))
}

@test "create fails if the warden cannot keep its records" {
    touch "$DATA"
    refused "data directory"
}

## Beside plain lazaret

@test "lazaret will not start, enter or update a container with a policy, but deletes it" {
    create_box
    run -1 plain start box
    [[ $output == *lazaret-agent* ]]
    lazaret start box
    run -255 plain exec box true
    [[ $output == *lazaret-agent* ]]
    run -1 plain update --pids-limit 9999 box
    [[ $output == *lazaret-agent* && $(cgroup_value pids.max) == 512 ]]
    plain delete --force box
    assert_nothing_left
    why
    verdict_is '.reason != null and .reason != "lost"'
}

@test "lazaret refuses a config that names a policy, and lazaret-agent a container without one" {
    plain create --bundle "$BUNDLE" box </dev/null &>box.out
    run -1 lazaret start box
    [[ $output == *"has no policy"* ]]
    run -255 lazaret exec box true
    [[ $output == *"has no policy"* ]]
    name_policy pod
    edit_config '.process.args = ["true"]'
    run -1 plain run --bundle "$BUNDLE" other
    [[ $output == *io.lazaret.policy* ]]
}

@test "after a kill -9 of create at any moment, delete --force leaves nothing" {
    # LeakSanitizer cannot work in a traced process.
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
    kill_at() {
        timeout --foreground "$LAZARET_PATIENCE" "$LAZARET_TOOLS/kill-at" "$1" "${AGENT[@]}" --root "$ROOT" \
            create --bundle "$BUNDLE" box </dev/null 2>>box.out
    }
    # The first fills the cache of filters, and so makes more calls than the rest.
    for _ in cold warm; do
        calls=$(kill_at 0)
        lazaret delete --force box
    done
    kills=${LAZARET_KILLS:-50} RANDOM=${LAZARET_SEED:-1}
    for ((round = 0; round < kills; round++)); do
        moment=$((1 + (round * calls + RANDOM % calls) / kills))
        echo "killing at call $moment of $calls"
        kill_at "$moment" >/dev/null
        lazaret delete --force box
        assert_nothing_left
    done
    why
    verdict_is '.reason != null'
    start_box
}

## Refusals

@test "a privileged container and host devices are refused" {
    refused_with '.linux.resources.devices = [{allow: true, access: "rwm"}]' "policy 'pod'" privileged
    why
    verdict_is '.reason == "refused" and .policy == "pod" and (.hint | contains("privileged"))'
    refused_with '.linux.resources.devices += [{allow: true, type: "b", access: "r"}]' privileged
    refused_with '(.mounts[] | select(.type == "sysfs").options) -= ["ro"]' privileged
    refused_with '(.mounts[] | select(.type == "cgroup").options) += ["rw"]' privileged
    refused_with '.linux.devices = [{path: "/dev/fuse", type: "c", major: 10, minor: 229}]' "host devices" /dev/fuse
}

@test "a device that comes as a volume cannot be opened, whatever rule the config has for it" {
    # This number is kept free of drivers, so an open that gets past the cgroup fails with ENXIO.
    mknod -m 666 node c 60 77
    bind_volume "$SCRATCH/node" /dev/node
    edit_config '.linux.resources.devices += [{allow: true, type: "c", major: 60, minor: 77, access: "rw"}]'
    set_script 'cat /dev/node'
    run -1 plain run --bundle "$BUNDLE" box
    [[ $output == *"No such device"* ]]
    run -1 run_box
    [[ $output == *"not permitted"* ]]
}

@test "the host's namespaces are refused, whether left out or named by a path" {
    edit_config 'del(.hostname)'
    for row in network:net:hostNetwork pid:pid:hostPID ipc:ipc:hostIPC uts:uts:UTS mount:mnt:mount; do
        IFS=: read -r type file word <<<"$row"
        ln -s "/proc/1/ns/$file" "$file"
        refused_with "del(.linux.namespaces[] | select(.type == \"$type\"))" "$word"
        refused_with "(.linux.namespaces[] | select(.type == \"$type\")).path = \"$SCRATCH/$file\"" "$word"
    done
}

@test "userns: required refuses a container that has only the host's" {
    write_policy pod <<<'{version: 1, userns: required}'
    refused "user namespace"
    refused_with '.linux.namespaces += [{type: "user", path: "/proc/1/ns/user"}]' "user namespace"
    use_user_namespace
    run -0 in_box 'touch /workspace/file /tmp/file'
    await_verdict
    verdict_is '.enforced | contains(["userns"])'
}
