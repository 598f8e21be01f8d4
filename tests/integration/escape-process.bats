#!/usr/bin/env bats
# Escapes through what the container's process keeps from the runtime: fds, its binary and its privileges.

load helpers
load launchers

@test "class 1, host fds: the cwd cannot be one of the runtime's" {
    touch host-marker
    detach live run --detach
    set_script 'ls . .. ../.. ../../..'
    for fd in {3..9}; do
        edit_config ".process.cwd = \"/proc/self/fd/$fd\""
        run -1 run_box 7<"$SCRATCH"
        [[ $output != *host-marker* ]]
        run -255 lazaret exec --cwd "/proc/self/fd/$fd" live ls 7<"$SCRATCH"
    done
}

@test "class 1, host fds: a created init holds no directory, and the workload only what was asked for" {
    with_fds() { "$@" 3<"$CONFIG" 4<"$SCRATCH" 300<"$SCRATCH"; }
    with_fds create_box --preserve-fds 1
    run -0 find -L "/proc/$PID/fd" -mindepth 1 -maxdepth 1 -type d
    output_is
    lazaret start box
    run -0 ls "/proc/$PID/fd"
    output_is 0 1 2 3
}

@test "class 1, host fds: a created init cannot be inspected by its own user" {
    edit_config '.process.capabilities = {}'
    create_box
    run -1 lazaret exec box cat /proc/1/environ
    [[ $output == *"Permission denied"* ]]
}

# Usage: cannot_overwrite FD. Succeeds if the copy of the runtime cannot be changed through the fd.
cannot_overwrite() {
    # Once nothing runs the file, ETXTBSY no longer protects it.
    lazaret delete --force box
    wait_until no_strays
    run -1 bash -c "echo overwritten >>/proc/self/fd/$1"
    [[ $output == *@("Read-only file system"|"Operation not permitted") ]]
    cmp "$LAZARET" runtime
}

@test "class 2, runtime binary: it cannot be written through a created init" {
    cp "$LAZARET" runtime
    LAZARET=$SCRATCH/runtime create_box
    exec {binary}<"/proc/$PID/exe"
    cannot_overwrite "$binary"
}

# Usage: create_traced PROGRAM [STRACE FLAG]... Leaves the calls that seal the runtime in the file trace.
create_traced() {
    launch_through env "$NO_LEAK_CHECK" strace --output trace --trace=prctl,mremap,execveat "${@:2}"
    LAZARET=$1 create_box
}

@test "class 2, runtime binary: nor through a mapping of it, although root's runtime is not started again" {
    # On an overlay the kernel would not notice a mapping that had been left.
    mkdir lower upper work merged
    cp "$LAZARET" upper/runtime
    ln -s merged/runtime runtime
    mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work merged
    create_traced "$SCRATCH/runtime"
    run -1 grep execveat trace
    run -1 grep '/runtime$' "/proc/$PID/maps"
    exec {binary}<"/proc/$PID/map_files/$(awk '$2 == "r-xp" && $6 == "/" { print $1 }' "/proc/$PID/maps")"
    cannot_overwrite "$binary"
    umount --lazy merged
}

@test "class 2, runtime binary: once it is sealed, its relocations are still read-only and its arguments in place" {
    create_box
    run -0 awk '$6 == "/" { after = 1; next } after { print $2; exit }' "/proc/$PID/maps"
    output_is r--p
    run -0 tr '\0' ' ' <"/proc/$PID/cmdline"
    [[ $output == "$LAZARET --root $ROOT create "*" box " ]]
}

@test "class 2, runtime binary: it is started again if the kernel refuses to change its file, or only says that it has" {
    cp "$LAZARET" runtime
    create_traced "$SCRATCH/runtime"
    call=$(grep ^prctl trace | grep -n PR_SET_MM_MAP)
    lazaret delete --force box
    for fault in "prctl:error=EINVAL:when=${call%%:*}" "prctl:retval=0:when=${call%%:*}" mremap:error=ENOMEM:when=1; do
        create_traced "$SCRATCH/runtime" --inject="$fault"
        grep -q execveat trace
        exec {binary}<"/proc/$PID/exe"
        cannot_overwrite "$binary"
    done
}

@test "class 2, runtime binary: it is sealed in either way although an upgrade has just replaced it" {
    cp "$LAZARET" runtime
    exec {replaced}<runtime
    rm runtime
    create_traced "/proc/self/fd/$replaced"
    run -1 grep execveat trace
    lazaret delete --force box
    create_traced "/proc/self/fd/$replaced" --inject=mremap:error=ENOMEM:when=1
    grep -q execveat trace
    [[ $(readlink "/proc/$PID/exe") == "/ (deleted)" ]]
}

@test "class 2, runtime binary: it cannot be written through an exec that has not yet run its program" {
    cp "$LAZARET" runtime
    start_box
    # The runtime holds the process back until the pid file is written, and nobody reads this one.
    mkfifo exec.pid
    background ./runtime --root "$ROOT" exec --pid-file exec.pid box true </dev/null &>exec.out
    entered() {
        for child in $(pgrep --parent "$JOB"); do
            [[ ! /proc/$child/ns/pid -ef /proc/$PID/ns/pid ]] || return 0
        done
        return 1
    }
    wait_until entered
    exec {binary}<"/proc/$child/exe"
    kill -KILL "$JOB"
    job_exits 137
    cannot_overwrite "$binary"
}

@test "class 2, runtime binary: the caller's environment cannot skip the seal" {
    _LAZARET_ORIGIN=$LAZARET refused "not sealed"
}

@test "class 10, inheritable capabilities: init and every exec get just the sets asked for" {
    launch_through setpriv --inh-caps +chown,+kill --ambient-caps +chown,+kill
    report=(awk '/^Cap/ { printf "%s%s ", $1, substr($2, 7) }' /proc/self/status)
    sets() { echo "CapInh:0000000000 CapPrm:00000000$1 CapEff:00000000$1 CapBnd:00000000$1 CapAmb:0000000000 "; }
    edit_config '.process.capabilities = {bounding: ["CAP_KILL"], permitted: ["CAP_KILL"], effective: ["CAP_KILL"]}'
    start_box
    run -0 "${report[@]:0:2}" "/proc/$PID/status"
    output_is "$(sets 20)"
    run -0 lazaret exec box "${report[@]}"
    output_is "$(sets 20)"
    run -0 lazaret exec --cap CAP_CHOWN box "${report[@]}"
    output_is "$(sets 21)"
    jq '.process | .args = $ARGS.positional | .capabilities[] = ["CAP_CHOWN"]' "$CONFIG" --args "${report[@]}" \
        >process.json
    run -0 lazaret exec --process process.json box
    output_is "$(sets 01)"
}

@test "class 11, wrong user: an id is a number, even if the image has it as root's name" {
    printf '%s\n' 1:x:0:0::/:/bin/sh 1000:x:0:0::/:/bin/sh >"$ROOTFS/etc/passwd"
    printf '%s\n' 2:x:0:1,1000 wheel:x:10:1,1000 >"$ROOTFS/etc/group"
    report=(awk '/^(Uid|Gid|Groups):/ { $1 = $1; print }')
    edit_config '.process.user = {uid: 1000, gid: 2}'
    start_box
    run -0 "${report[@]}" "/proc/$PID/status"
    output_is "Uid: 1000 1000 1000 1000" "Gid: 2 2 2 2" Groups:
    run -0 lazaret exec -u 1:4294967294 -g 2 box "${report[@]}" /proc/self/status
    output_is "Uid: 1 1 1 1" "Gid: 4294967294 4294967294 4294967294 4294967294" "Groups: 2"
}

@test "class 11, wrong user: an empty, negative or overflowing id is refused" {
    for id in -1 4294967296 0.5 '""'; do
        refused_with ".process.user.gid = $id" process.user.gid
        refused_with ".process.user.additionalGids = [$id]" process.user.additionalGids
    done
    start_box
    for id in "" -0 " 0" 0x0 4294967296; do
        for flag in --user= --user=1: --additional-gids=; do
            run -255 lazaret exec "$flag$id" box true
            [[ $output == *"not a numeric id"* ]]
        done
    done
}

# Succeeds if, after the given call in the trace, no library is looked for and one program runs, fully confined.
runs_only_the_workload() {
    sed -n "/ $1(/,\$p" trace | sed '/ execve("\/bin\/probe"/q' >inside
    run -1 grep -E '\.so[."]|nsswitch|gconv|locale' inside
    run -0 grep -oE 'PR_SET_NO_NEW_PRIVS|(setresuid|capset|seccomp)\(|execve(at)?\([^,]*' inside
    output_is PR_SET_NO_NEW_PRIVS 'setresuid(' 'capset(' 'seccomp(' 'execve("/bin/probe"'
}

@test "class 14, image code as root: nothing in the image is run or loaded before the workload is confined" {
    echo 'passwd: planted' >"$ROOTFS/etc/nsswitch.conf"
    edit_config '.linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW",
        syscalls: [{names: ["munlockall"], action: "SCMP_ACT_ERRNO"}]} | .process.user.uid = 4242'
    detach live run --detach
    edit_config '.process.args = ["probe"]'
    calls=%file,setns,prctl,setresuid,capset,seccomp
    traced "$calls" run --bundle "$BUNDLE" box
    runs_only_the_workload pivot_root
    run -1 grep -E "execve.*$ROOTFS" trace
    traced "$calls" exec live probe
    runs_only_the_workload setns
}

# A createContainer hook starts in the image's root, with all the host's privileges.
@test "class 14, image code as root: a hook's path is never taken from the image" {
    refused_with '.hooks.createContainer = [{path: "bin/true"}]' hooks.createContainer
}
