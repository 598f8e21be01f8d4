# What podman and Docker must both do with lazaret. $ENGINE is the command.
# shellcheck shell=bash

import_image() {
    tar -c -C "$ROOTFS" . | "${ENGINE[@]}" import - localhost/engines:1
}

exercise_engine() {
    local options=(--network none --memory 32m --pids-limit 20 "$@" localhost/engines:1)
    run -3 "${ENGINE[@]}" run --rm "${options[@]}" sh -c 'grep Seccomp: /proc/self/status; exit 3'
    # shellcheck disable=SC2154 # Set by run.
    [[ $output == *$'Seccomp:\t2'* ]]
    run -127 "${ENGINE[@]}" run --rm "${options[@]}" absent

    "${ENGINE[@]}" run --detach --name box "${options[@]}" sh -c 'trap "exit 7" TERM; sleep 10000 & wait' 3>&-
    # The keeper shows that this is lazaret, with the systemd driver.
    pid=$("${ENGINE[@]}" inspect --format '{{.State.Pid}}' box)
    keeper=$(<"/sys/fs/cgroup$(cut -d: -f3 "/proc/$pid/cgroup")/../keeper/cgroup.procs")
    [[ $(<"/proc/$keeper/comm") == lazaret-keeper ]]
    run -0 "${ENGINE[@]}" exec box cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/pids.max
    [[ $output == *$'33554432\n20' ]]
    run -0 "${ENGINE[@]}" exec --tty box stat -Lc %F /proc/self/fd/0
    [[ $output == *"character special file"* ]]
    "${ENGINE[@]}" stop --time 100 box
    [[ $("${ENGINE[@]}" inspect --format '{{.State.ExitCode}}' box) == 7 ]]
    "${ENGINE[@]}" rm box
    wait_until test ! -e "/proc/$keeper"
}

# The same with lazaret-agent, whose policy is "pod".
exercise_agent() {
    local options=(--network none --memory 32m "$@" localhost/engines:1) id
    id=$("${ENGINE[@]}" run --detach --name box "${options[@]}" sh -c 'trap "exit 7" TERM; sleep 10000 & wait' 3>&-)
    run -0 "${ENGINE[@]}" exec box sh -c 'grep CapBnd /proc/self/status; cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/pids.max
        touch /workspace/file && ! touch /file 2>/dev/null && ! /bin/busybox mount -t tmpfs none /tmp 2>/dev/null'
    [[ $output == *$'CapBnd:\t0000000000000000\n33554432\n512' ]]
    "${ENGINE[@]}" stop --time 100 box
    "${ENGINE[@]}" rm box
    run -0 lazaret sandbox why "${id:0:12}"
    [[ $(jq -c '[.policy, .reason, .exit_code, .escape_attempts[0].kind]' <<<"$output") == '["pod","exited",null,"mount"]' ]]
    [[ $(jq -c '.enforced - ["userns"]' <<<"$output") == '["cgroup","seccomp","landlock","apparmor"]' ]]

    run ! "${ENGINE[@]}" run --rm --privileged "${options[@]}" true
    [[ $output == *"a privileged container is not allowed"* ]]
    run ! "${ENGINE[@]}" run --rm --pid host "${options[@]}" true
    [[ $output == *"the host's pid namespace (hostPID) is not allowed"* ]]
}
