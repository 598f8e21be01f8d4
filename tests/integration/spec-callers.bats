#!/usr/bin/env bats
# What systemd and engines pass in or ask back: fds, readiness, a pidfd and a sub-cgroup.

load helpers
load launchers
load spec

@test "LISTEN_FDS come with their names and before --preserve-fds, through create and start" {
    for name in three four five; do echo "$name" >"$name"; done
    set_script 'echo $LISTEN_FDS $LISTEN_PID $LISTEN_FDNAMES $(cat <&3; cat <&4; cat <&5); exec sleep 10000'
    launch_through bash -c 'LISTEN_FDS=2 LISTEN_FDNAMES=a:b LISTEN_PID=$$ exec "$@" 3<three 4<four 5<five 6<five' -
    create_box --preserve-fds 1
    launch_through env
    lazaret start box
    wait_until has_printed '^2 1 a:b three four five$'
    [[ ! -e /proc/$PID/fd/6 ]]
    run -0 lazaret exec box sh -c 'echo "[$LISTEN_FDS]"'
    output_is "[]"
}

@test "--preserve-fds refuses an fd that the caller has not opened" {
    set_script true
    with_gap() { "$@" 3<"$CONFIG" 4<&-; }
    run -1 with_gap run_box --preserve-fds 2
    [[ $output == *"fd 4 is not open" ]]
    run -1 run_box --preserve-fds -1
    [[ $output == *--preserve-fds* ]]
}

# The workload tries to tell systemd more than it may, says that it is ready, and then runs the given script.
announce_readiness() {
    cp "$LAZARET_TOOLS/peer" "$ROOTFS/bin"
    edit_config '.process.user = {uid: 1000, gid: 1000}'
    set_script 'peer say "$NOTIFY_SOCKET" MAINPID=1 READY=10 "$(printf "STATUS=x\nREADY=1\nMAINPID=1")"; '"$1"
    start_peer hear
    export NOTIFY_SOCKET=$SCRATCH/peer.sock
}

@test "NOTIFY_SOCKET: start passes on READY alone, with init as the main process" {
    announce_readiness 'exec sleep 10000'
    create_box
    lazaret start box
    read_peer
    output_is READY=1 "MAINPID=$PID" BARRIER=1
}

@test "NOTIFY_SOCKET: run --detach does the same, in a user namespace too" {
    announce_readiness 'exec sleep 10000'
    use_user_namespace
    start_box
    read_peer
    output_is READY=1 "MAINPID=$PID" BARRIER=1
}

@test "NOTIFY_SOCKET: a foreground run is itself the main process" {
    announce_readiness 'exec sleep 10000'
    peer=$JOB
    background "$LAZARET" --root "$ROOT" run --bundle "$BUNDLE" box </dev/null &>box.out
    JOB=$peer read_peer
    output_is READY=1 "MAINPID=$JOB" BARRIER=1
    lazaret kill box KILL
    job_exits 137
}

@test "NOTIFY_SOCKET: a workload that ends without being ready is not reported, and does not hang start" {
    announce_readiness true
    set_script 'peer say "$NOTIFY_SOCKET" STATUS=failing && echo sent'
    start_box
    has_printed sent
    "$LAZARET_TOOLS/peer" say peer.sock end
    wait_until has_printed end peer
    [[ $(<peer.out) == end ]]
}

@test "--pidfd-socket gets a pidfd of init, and of an exec" {
    run -1 run_box --pidfd-socket absent.sock
    [[ $output == *--pidfd-socket*absent.sock* ]]
    assert_nothing_left
    start_peer pidfd
    create_box --pidfd-socket peer.sock
    read_peer
    output_is standard "$PID"
    start_peer pidfd
    lazaret exec --detach --pid-file exec.pid --pidfd-socket peer.sock box sleep 10000 &>exec.out
    read_peer
    output_is setns "$(<exec.pid)"
}

# bats test_tags=cgroup
@test "exec --cgroup enters a cgroup below the container's, which must exist" {
    drop_namespace cgroup
    start_box
    run -255 lazaret exec --cgroup below box true
    [[ $output == *below* ]]
    while read -r group; do
        mkdir "$group/below"
        for file in cpuset.{cpus,mems}; do
            [[ ! -e $group/tasks || ! -e $group/$file ]] || cat "$group/$file" >"$group/below/$file"
        done
    done < <(find /sys/fs/cgroup -type d -name box)
    run -0 lazaret exec --cgroup below box cat /proc/self/cgroup
    output_is "$(sed 's,/box$,&/below,' "/proc/$PID/cgroup")"
    [[ $output == */below* ]]
}

# bats test_tags=cgroup,v1
@test "exec --cgroup can name v1 controllers, and leaves the others alone" {
    drop_namespace cgroup
    start_box
    mkdir "$(cgroup_dir pids)/a" "$(cgroup_dir memory)/a" "$(cgroup_dir freezer)/b"
    run -0 lazaret exec --cgroup pids,memory:a --cgroup freezer:b box cat /proc/self/cgroup
    output_is "$(sed -E '/:(pids|memory):/ s,$,/a,; /:freezer:/ s,$,/b,' "/proc/$PID/cgroup")"
    run -255 lazaret exec --cgroup nosuch:a box true
    [[ $output == *nosuch* ]]
}
