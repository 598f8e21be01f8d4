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
