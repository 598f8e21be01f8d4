#!/usr/bin/env bats
# lazaret sandbox trace, on the real kernel. The last trace's events are in trace.json, and its pid is $TRACE.
# shellcheck disable=SC2016 # jq and the sandbox's shell expand them.

load helpers
load sandbox
load manager
load lasting

# io_uring_setup, which every policy denies without waking the supervisor.
FLOOD='HOME=/ python3 -Ic "import ctypes; call = ctypes.CDLL(None).syscall; [call(425) for _ in range(30000)]"'

# Usage: start_trace ID|--all [FILE]
start_trace() {
    local file=${2:-trace.json}
    background "$LAZARET" --root "$ROOT" --data "$DATA" sandbox trace --format json "$1" >"$file" 2>>trace.out
    TRACE=$JOB
    wait_until grep -qx '{"event":"attached"}' "$file"
}

stop_trace() {
    kill "$TRACE"
    JOB=$TRACE job_exits 0
}

# Usage: trace_is [JQ_OPTION]... FILTER. In the filter, targets(EVENT) lists those of one kind.
trace_is() {
    local filter='def targets($kind): map(select(.event == $kind).target); '${!#}
    json_is --slurp "${@:1:$#-1}" "$filter" <trace.json || fail "not true: $*"$'\n'"of: $(tail -n 30 trace.json)"
}

# Usage: start_held [FLAG]... SCRIPT. Starts a sandbox as $HELD, whose script waits for release.
start_held() {
    mkfifo gate
    start_sandbox "${@:1:$#-1}" "echo ready; read -r; ${!#}" <>gate
    HELD=$JOB
}

release() {
    echo >gate
}

# Usage: allow_unshare ON_ESCAPE. Makes the policy "loose".
allow_unshare() {
    echo '{"defaultAction": "SCMP_ACT_ALLOW"}' >"$POLICIES/all.seccomp.json"
    write_policy loose <<<"{version: 1, syscalls: all, on_escape: $1}"
}

has_escapes() {
    placed sandbox why "$ID" >verdict.json && verdict_is "(.escape_attempts | map([.kind, .count]) | sort) == $1"
}

# Usage: is_unloaded PROGRAM_ID...
is_unloaded() {
    python3 - "$@" <<'END'
import ctypes, platform, sys
bpf, get_fd_by_id = {"x86_64": 321, "aarch64": 280}[platform.machine()], 13
sys.exit(any(ctypes.CDLL(None).syscall(bpf, get_fd_by_id, (ctypes.c_uint32 * 3)(int(program)), 12) >= 0
             for program in sys.argv[1:]))
END
}

@test "one sandbox's programs, connections and denied calls are shown, nobody else's are, and it ends with it" {
    start_held '/bin/echo "a b" ""; (exec -a liar /bin/true); : <>/dev/tcp/127.0.0.1/9; : <>/dev/tcp/::1/7; unshare -U; true'
    start_trace "${ID:0:6}"
    /bin/echo outside
    in_sandbox '/bin/echo neighbour'
    release
    JOB=$TRACE job_exits 0
    JOB=$HELD job_exits 0
    trace_is --arg q "'" 'targets("exec") == ["/bin/echo \($q)a b\($q) \($q)\($q)", "[/bin/true] liar", "unshare -U"]'
    trace_is '(targets("connect") | map(select(startswith("unix:") | not))) == ["127.0.0.1:9", "[::1]:7"]
        and targets("denied_call") == ["unshare"]'
    trace_is --arg id "$ID" '.[1:] | all(.id == $id and .pid > 1
        and (.time | sub("\\.[0-9]+Z$"; "Z") | fromdate - now | fabs) < 3600)'
}

@test "--all misses nothing of short sandboxes, and shows neither their proxy nor another data directory" {
    start_trace --all
    for number in 1 2 3 4 5; do
        sandbox -- /bin/echo "$number"
    done
    sandbox --allow example.test:443 -- /bin/echo proxied
    DATA=$SCRATCH/other sandbox -- /bin/echo elsewhere
    stop_trace
    trace_is '(.[1:] | map(.target)) == ([1, 2, 3, 4, 5, "proxied"] | map("/bin/echo \(.)"))
        and (.[1:] | map(.id) | unique | length) == 6'
}

# bats test_tags=x86-64
@test "a denied call is named as its own ABI has it" {
    start_trace --all
    sandbox --in "$LAZARET_TOOLS/calls" -- ./calls --abi=i386 chroot bpf
    stop_trace
    trace_is 'targets("denied_call") == ["chroot", "bpf"]'
}

@test "an engine's container is followed, and neither its setup nor an exec is an escape" {
    local agent=${LAZARET%/*}/lazaret-agent
    start_trace --all
    LAZARET=$agent detach box --data "$DATA" --policies "$POLICIES" run --detach
    LAZARET=$agent placed exec box echo entered
    stop_trace
    trace_is '(targets("exec") | sort) == ["echo entered", "sleep 10000"] and targets("escape_seen") == []'
    ID=box has_escapes '[]'
    lazaret delete --force box
}

@test "a pooled sandbox that is older than the trace is followed, and is not accused" {
    write_policy default <<<'{version: 1, pool: {size: 1}}'
    serve
    until_pooled "$(request true)"
    wait_until has_sandboxes 1
    start_trace --all
    until_pooled '{"command": ["/bin/echo", "pooled"]}'
    stop_trace
    trace_is --arg id "$(jq -r .id <<<"$output")" 'map(select(.id == $id).target) == ["/bin/echo pooled"]
        and targets("escape_seen") == []'
}

@test "the commands of a lasting sandbox are followed, and an escape is only its own command's" {
    allow_unshare report
    serve
    start_trace --all
    create '{"policy": "loose"}'
    start_process 'while :; do :; done'
    in_lasting '/bin/echo first'
    in_lasting 'unshare -U sleep 1'
    answer_is '.escape_attempts | map(.kind) | sort == ["capabilities", "namespace"]'
    expect 200 GET "$PROCESS"
    answer_is '.escape_attempts == []'
    stop_trace
    trace_is '(targets("exec") | index("/bin/echo first")) and (targets("escape_seen") | length) == 2'
}

@test "a browser's namespaces are shown but are no escape, and what runs in them is followed" {
    start_trace --all
    sandbox --policy browser -- unshare --user --net --pid --fork /bin/echo inside
    stop_trace
    trace_is 'targets("nested") == ["changed namespace: user pid network"] and targets("escape_seen") == []
        and targets("exec")[-1] == "/bin/echo inside"'
}

@test "under any other policy they are an escape, which two observers count once" {
    allow_unshare report
    start_held --policy loose 'unshare --user --mount --propagation unchanged true; read -r'
    start_trace --all other.json
    local other=$TRACE
    start_trace "$ID"
    release
    wait_until grep -q capabilities trace.json
    wait_until grep -q capabilities other.json
    stop_trace
    TRACE=$other stop_trace
    trace_is 'targets("escape_seen") | sort | length == 2 and .[0] == "changed namespace: user mount"
        and (.[1] | startswith("gained capabilities: cap_chown "))'
    release
    JOB=$HELD job_exits 0
    has_escapes '[["capabilities", 1], ["namespace", 1]]'
}

@test "an escape that is heard of only after its sandbox has ended is still in the journal" {
    allow_unshare report
    start_trace --all
    kill -STOP "$TRACE"
    sandbox --policy loose -- unshare -U true
    kill -CONT "$TRACE"
    stop_trace
    journal_is 'map(select(.event == "escape").kind) | sort == ["capabilities", "namespace"]'
    grep -q 'is not in its verdict' trace.out
}

@test "what a stopped observer loses of a flood is counted exactly, and an escape is not lost with it" {
    allow_unshare report
    start_held --policy loose "$FLOOD"'; unshare -U true; echo flooded; read -r'
    start_trace "$ID"
    kill -STOP "$TRACE"
    release
    wait_until has_printed flooded
    kill -CONT "$TRACE"
    wait_until has_escapes '[["capabilities", 1], ["namespace", 1]]' 2>/dev/null
    release
    JOB=$TRACE job_exits 0
    JOB=$HELD job_exits 0
    # The programs are python3, unshare and true.
    trace_is '(map(select(.event == "dropped").count) | add) as $dropped | $dropped > 0
        and $dropped + (targets("denied_call") + targets("exec") | length) == 30000 + 3 and (targets("escape_seen") | length) == 2'
}

@test "a reader that does not read holds up no escape" {
    allow_unshare kill
    start_held --policy loose "$FLOOD"'; unshare -U sleep 1000'
    mkfifo pipe
    background sh -c 'exec "$@" >pipe' - "$LAZARET" --data "$DATA" sandbox trace --format json "$ID" 2>trace.out
    exec 4<pipe
    read -r -u 4 _
    release
    wait_until is_dead "$HELD"
    verdict_is '.reason == "escape"'
    cat <&4 >trace.json
    exec 4<&-
    job_exits 0
    trace_is '(targets("escape_seen") | length) > 0 and any(.event == "dropped")'
}

@test "nothing stays in the kernel once the reader has gone, though nothing was happening" {
    local programs
    mkfifo pipe
    background sh -c 'exec "$@" >pipe' - "$LAZARET" --data "$DATA" sandbox trace --all --format json 2>trace.out
    exec 4<pipe
    read -r -u 4 _
    mapfile -t programs < <(sed -n 's/^prog_id:\t//p' "/proc/$JOB"/fdinfo/* | sort -u)
    ((${#programs[@]} > 0))
    run -1 is_unloaded "${programs[@]}"
    exec 4<&-
    job_exits 0
    wait_until is_unloaded "${programs[@]}"
}

@test "a workload's text stays text" {
    start_held '/bin/true "$(printf "\033[2J\n\342\200\256\377")" "$(printf %03000d 0)"'
    start_trace "$ID"
    background "$LAZARET" --data "$DATA" sandbox trace "$ID" &>text.out
    wait_until grep -q attached text.out
    release
    job_exits 0
    JOB=$TRACE job_exits 0
    JOB=$HELD job_exits 0
    grep -q 'exec  *.bin.true .\\x1b\[2J\\n\\.*\\xff. 00* \[[0-9]* more bytes\]$' text.out
    grep -qw '0 events were dropped' text.out
    trace_is 'targets("exec") | length == 1'
    run -1 grep '[^ -~]' text.out trace.json
}

@test "a trace that cannot be made says why" {
    run -1 placed sandbox trace absent
    [[ $output == *"no sandbox 'absent' is running"* ]]
    run -1 placed sandbox trace
    [[ $output == *"either an id or --all"* ]]
    run -1 setpriv --bounding-set -bpf,-sys_admin "$LAZARET" --data "$DATA" sandbox trace --all
    [[ $output == *"takes CAP_BPF"* ]]
    run -1 unshare --user "$LAZARET" --data "$DATA" sandbox trace --all
    [[ $output == *"needs root"* ]]
    run -1 unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' - "$LAZARET" --data "$DATA" \
        sandbox trace --all
    [[ $output == *"needs a kernel with BTF"* ]]
}
