#!/usr/bin/env bats
# What a sandbox is given, and what it is not, when no flag asks for anything.

load helpers
load sandbox

teardown() {
    [[ ! -e $SCRATCH/subuid ]] || umount /etc/subuid /etc/subgid
    clear_scratch
}

# Usage: set_ranges SUBUID_TEXT SUBGID_TEXT
set_ranges() {
    [[ -e subuid ]] || { touch subuid subgid && mount --bind subuid /etc/subuid && mount --bind subgid /etc/subgid; }
    echo "$1" >subuid
    echo "$2" >subgid
}

# Usage: host_ids Uid|Gid [PID]. Prints the real, effective, saved and file-system id that the host sees for the command.
host_ids() {
    sed -n "s/^$1:\t//p" "/proc/${2:-$(pgrep --oldest --parent "$PID")}/status" | tr '\t' '\n' | sort -u
}

end_jobs() {
    for JOB in "${JOBS[@]}"; do
        kill -TERM "$JOB"
        job_exits 143
    done
}

@test "all seven namespaces are new" {
    local links=(/proc/self/ns/{user,pid,net,mnt,ipc,uts,cgroup}) i
    run -0 sandbox readlink "${links[@]}"
    ((${#lines[@]} == 7))
    for i in "${!links[@]}"; do
        [[ ${lines[i]} == "${links[i]##*/}:["* && ${lines[i]} != "$(readlink "${links[i]}")" ]]
    done
}

@test "the command is an ordinary user with no capabilities, and no way to gain any" {
    run -0 in_sandbox 'id; uname -n; grep -E "^(Cap|NoNewPrivs|Seccomp:)" /proc/self/status | tr -d "\t"'
    output_is "uid=1000(agent) gid=1000(agent) groups=1000(agent)" sandbox \
        Cap{Inh,Prm,Eff,Bnd,Amb}:0000000000000000 NoNewPrivs:1 Seccomp:2
    verdict_is '["userns", "cgroup", "seccomp"] - .enforced == []'
}

@test "the caller's supplementary groups stay outside" {
    run -0 setpriv --groups 0,6,42 "${SANDBOX[@]}" grep ^Groups /proc/self/status
    [[ $output != *[0-9]* ]]
}

@test "live sandboxes have different host ids, from the default range" {
    local ids=() id
    set_ranges someone:100000:65536 someone:100000:65536
    for _ in 1 2 3; do
        start_sandbox 'echo ready; sleep 1000'
        id=$(host_ids Uid)
        ((id >= 1900000000 && id < 1900065536))
        [[ " ${ids[*]} " != *" $id "* && $(host_ids Gid) == "$id" ]]
        [[ $(xargs <"/proc/$PID/uid_map") == "1000 $id 1" ]]
        ids+=("$id")
        id=$(host_ids Uid "$PID")
        ((id >= 1900000000 && id < 1900065536))
        [[ " ${ids[*]} " != *" $id "* ]]
        ids+=("$id")
    done
    end_jobs
}

@test "host ids come from the line 'lazaret' of /etc/subuid, run out, and come back" {
    set_ranges $'someone:100000:65536\nlazaret:500000:4' lazaret:600000:4
    for _ in 1 2; do
        start_sandbox 'echo ready; sleep 1000'
        echo "$(host_ids Uid) $(host_ids Gid)" >>ids
    done
    run -0 sort ids
    output_is "500002 600002" "500003 600003"
    sandbox_refused "all 4 host ids from 500000 up are in use"
    end_jobs
    sandbox true
}

@test "host ids are unique on the machine, whatever --data and --root say" {
    set_ranges lazaret:500000:2 lazaret:600000:2
    start_sandbox 'echo ready; sleep 1000'
    DATA=$SCRATCH/other-data sandbox_refused "all 2 host ids from 500000 up are in use"
    DATA=$SCRATCH/other-data ROOT=$SCRATCH/other-root sandbox_refused "all 2 host ids from 500000 up are in use"
    run -125 unshare --mount sh -c 'mount -t tmpfs private /run && exec "$@"' sh "${SANDBOX[@]}" true
    [[ $output == *"all 2 host ids from 500000 up are in use" ]]
    end_jobs
    DATA=$SCRATCH/other-data sandbox true
}

@test "a range that holds real users, or is in only one file, is an error and not the default" {
    set_ranges lazaret:0:65536 lazaret:0:65536
    sandbox_refused "/etc/subuid: the line of 'lazaret' must be NAME:FIRST:COUNT, from 65536 up"
    set_ranges lazaret:500000:1 lazaret:600000:1
    sandbox_refused "each sandbox takes two"
    set_ranges lazaret:500000:10 ""
    sandbox_refused "'lazaret' needs a line in both /etc/subuid and /etc/subgid"
}

@test "the only network is a loopback of its own" {
    background busybox nc -ll -p 8123 -e true
    wait_until bash -c ': </dev/tcp/127.0.0.1/8123' 2>/dev/null
    run -1 in_sandbox ': </dev/tcp/127.0.0.1/8123'
    [[ $output == *"Connection refused"* ]]
    run -0 in_sandbox 'cat /sys/class/net/*/flags | grep -c "[13579bdf]$"; tail -n +2 /proc/net/route'
    output_is 1
}

@test "the environment is the policy's and the flags', never the caller's" {
    SECRET=hunter2 run -0 sandbox env
    output=$(sort <<<"$output")
    output_is HOME=/tmp LANG=C.UTF-8 PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin USER=agent
    write_policy default <<<'env: {A: policy, B: policy, HOME: /workspace}'
    run -0 sandbox --env B=first --env 'B=x=y z' --env EMPTY= printenv A B HOME EMPTY USER
    output_is policy "x=y z" /workspace "" agent
    SECRET=hunter2 sandbox_refused "'SECRET' is not NAME=VALUE" --env SECRET
}

@test "the caller's files, descriptors and processes are out of sight" {
    touch secret
    run -0 in_sandbox "ls -d /root /home /run /var/* '$SCRATCH' 2>/dev/null
        ls -A /tmp /workspace; ls /proc/\$\$/fd; :" 7<secret
    output_is /var/tmp /tmp: "" /workspace: 0 1 2
    run -0 in_sandbox 'set -- /proc/[0-9]*; [[ $* == "/proc/1 /proc/$$" ]]'
}

@test "standard streams that are the caller's files arrive as pipes" {
    echo input >in.txt
    sandbox stat -L -c %F /dev/stdin /dev/stdout /dev/stderr <in.txt >out.txt 2>err.txt
    [[ $(<out.txt) == $'fifo\nfifo\nfifo' ]]
}

@test "everything is read-only but the workspace" {
    run -0 in_sandbox 'for d in / /etc /usr /usr/bin /dev /sys /sys/fs/cgroup; do touch $d/new; done 2>&1 |
        grep -c "Read-only file system"; echo x >>/etc/passwd || echo x >/proc/sys/kernel/hostname || echo refused'
    [[ ${lines[0]} == 7 && ${lines[-1]} == refused ]]
}

@test "with readonly_root off the root takes files, and the host's own stay as they are" {
    write_policy default <<<'readonly_root: false'
    in_sandbox --disk 16M 'mkdir /new && touch /etc/new /usr/new'
    [[ ! -e /new && ! -e /etc/new && ! -e /usr/new ]]
}

@test "/workspace, /tmp and /dev/shm are different directories of one tmpfs, which does not last" {
    write_policy default <<<'limits: {workspace: 1M}'
    run -0 in_sandbox 'pwd; head -c 512K /dev/zero >/tmp/half; ls -A . /dev/shm | grep -c half
        stat -f -c "%T %b %f %S" . /tmp /dev/shm | while read -r type all free size; do
            echo "$type $((all * size >> 10)) $((free * size >> 10))"; done'
    output_is /workspace 0 "tmpfs 1024 512" "tmpfs 1024 512" "tmpfs 1024 512"
    run -1 sandbox test -e /tmp/half
}

@test "orphans are reaped" {
    run -0 in_sandbox 'for i in {1..20}; do (true & echo $! >>orphans); done
        for pid in $(<orphans); do while [[ -e /proc/$pid ]]; do sleep 0.01; done; done; wc -l <orphans'
    output_is 20
}

@test "the command can neither signal nor inspect process 1" {
    run -0 in_sandbox 'kill -KILL 1; kill -STOP 1; kill -TERM 1; ls /proc/1/fd/ || cat /proc/1/environ || echo alive'
    [[ ${lines[-1]} == alive ]]
    verdict_is '.reason == "exited"'
}

@test "process 1 has a uid that is not mapped, and only the capabilities to start and kill commands" {
    run -0 in_sandbox 'grep -E "^(Uid|Gid|Cap|NoNewPrivs|Seccomp:)" /proc/1/status | tr -s "\t" " "
        wc -l </proc/self/uid_map'
    output_is "Uid: 65534 65534 65534 65534" "Gid: 1000 1000 1000 1000" Cap{Inh,Prm,Eff,Bnd,Amb}": 00000000000001a0" \
        "NoNewPrivs: 1" "Seccomp: 2" 1
}

@test "the command cannot limit, slow, pin, stop or trace process 1" {
    local attempt
    for attempt in 'prlimit --pid 1 --nofile=4:4' 'renice -n 19 -p 1' 'taskset -p 1 1' 'chrt --idle -p 0 1' \
        'ionice -c 3 -p 1' 'kill -KILL 1' 'kill -STOP 1' 'echo 0 >/proc/1/oom_score_adj' \
        'python3 -c "import ctypes, os; ctypes.CDLL(None, use_errno=True).ptrace(0x4206, 1, 0, 0)
exit(os.strerror(ctypes.get_errno()))"'; do
        run -1 in_sandbox "$attempt"
        [[ $output == *"Operation not permitted"* || $output == *"Permission denied"* ]] || fail "$attempt: $output"
    done
}

@test "process 1 is outside the limits on memory and pids, and the command is inside" {
    run -0 in_sandbox 'for controller in memory pids; do for pid in 1 $$; do
        grep -E "^[0-9]+:$controller:" /proc/$pid/cgroup || grep ^0:: /proc/$pid/cgroup; done; done'
    [[ ${lines[0]} == *:/..* && ${lines[1]} != *..* && ${lines[2]} == *:/..* && ${lines[3]} != *..* ]]
    run -0 sandbox cat /proc/self/oom_score_adj
    output_is 1000
}

@test "a workspace that is full, of data and of files, leaves memory for rm" {
    run -0 in_sandbox --memory 256M 'head -c 300M /dev/zero >big; seq -f %0200g 100000 | xargs touch 2>&1 | tail -1
        rm big && find . -type f -delete && echo removed'
    [[ ${lines[0]} == *"No space left on device" && ${lines[1]} == *"No space left on device" && ${lines[2]} == removed ]]
    verdict_is '.limits_hit | index("memory") == null'
}

@test "System V shared memory goes with its last user, and queues are few" {
    run -0 in_sandbox 'ipcmk -M 1M >/dev/null; tail -n +2 /proc/sysvipc/shm | wc -l
        for _ in {1..20}; do ipcmk -Q; done 2>/dev/null | wc -l'
    output_is 0 8
}

@test "lazaret-agent's exec enters a sandbox as its user, under its limits and its filter" {
    start_sandbox 'touch made; echo ready; sleep 1000'
    run -0 "${LAZARET%/*}/lazaret-agent" --root "$ROOT" exec "$ID" /bin/sh -c \
        'id -u; ls; grep -E "^(CapPrm|Seccomp):" /proc/self/status | tr -d "\t"; grep -cF .. /proc/self/cgroup; :'
    output_is 1000 made CapPrm:0000000000000000 Seccomp:2 0
    lazaret delete --force "$ID"
    job_exits 137
}

@test "Landlock stops a write to a FIFO on a read-only mount, which nothing else does" {
    local fifo line
    mkdir pipes
    mkfifo -m 666 pipes/fifo
    exec {fifo}<>pipes/fifo
    write_policy default <<<"mounts: [{source: $SCRATCH/pipes, target: /pipes}]"
    { cat "$POLICIES/default.yaml" && echo "landlock: disabled"; } | write_policy bare

    run -1 in_sandbox 'echo confined >/pipes/fifo'
    [[ $output == *"Permission denied" ]]
    verdict_is '.enforced | index("landlock") != null'
    in_sandbox --policy bare 'echo bare >/pipes/fifo'
    verdict_is '.enforced | index("landlock") == null'
    read -r -u "$fifo" line
    [[ $line == bare ]]
}

# bats test_tags=no-apparmor
@test "without AppArmor the verdict does not claim it, and a policy that requires it does not run" {
    sandbox true
    verdict_is '.enforced | index("apparmor") == null'
    write_policy default <<<'apparmor: required'
    sandbox_refused "policy 'default' requires AppArmor"
    verdict_is '.enforced == []'
}

@test "it cannot give up the limit that keeps a crash from the host's handler" {
    run -0 in_sandbox 'ulimit -c 0 && python3 -c "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))" &&
        prlimit --pid $$ --core=0:0 && prlimit --core --noheadings --output SOFT,HARD | xargs'
    output_is "1 1"
    # Where the limit cannot be raised, the sandbox still runs.
    run -0 setpriv --bounding-set -sys_resource prlimit --core=0:0 "${SANDBOX[@]}" true
}

@test "its inotify instances are charged to a host id of its own, and leave the caller's alone" {
    cat >watchers.py <<-'END'
	import ctypes, time
	print("ready", sum(1 for _ in iter(ctypes.CDLL(None).inotify_init, -1)), flush=True)
	time.sleep(1000)
	END
    start_sandbox --in watchers.py 'python3 watchers.py'
    has_printed "ready 8"
    # The kernel charges the owner of each user namespace above the process. 0xb704 is NS_GET_OWNER_UID.
    run -0 python3 -c 'import fcntl, sys
print(int.from_bytes(fcntl.ioctl(open(sys.argv[1]), 0xb704, bytes(4)), sys.byteorder))' "/proc/$PID/ns/user"
    output_is "$(host_ids Uid "$PID")"
    end_jobs
}

@test "it has a small share of what the kernel also charges to the caller, and cannot become real-time" {
    run -0 in_sandbox 'cat /proc/sys/user/max_inotify_{instances,watches}; ulimit -Hi; ulimit -Hr'
    output_is 8 4096 1024 0
}

@test "a masked directory is empty, and takes no file" {
    [[ -n $(ls /sys/firmware) ]]
    run -0 placed sandbox run -- sh -c 'test -d /sys/firmware && ls -A /sys/firmware && ! mkdir /sys/firmware/x 2>/dev/null'
    [[ -z $output ]]
}
