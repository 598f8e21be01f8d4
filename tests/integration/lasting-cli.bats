#!/usr/bin/env bats
# The command line of lasting sandboxes, and that `sandbox exec` and `sandbox run` treat a pipeline and a terminal alike.
# shellcheck disable=SC2016 # jq and the sandboxes' shells expand these.
# shellcheck disable=SC2317 # both_ways calls each test's function.

load helpers
load sandbox
load manager

# Sets $ID, and $EXEC to the counterpart of $SANDBOX.
open_sandbox() {
    serve
    ID=$(placed sandbox create "$@")
    EXEC=("$LAZARET" sandbox exec "$ID" --result "$SCRATCH/verdict.json")
}

# Usage: both_ways FUNCTION. Calls it with the words of each command.
both_ways() {
    local way
    open_sandbox
    for way in SANDBOX EXEC; do
        echo "as in $way"
        rm -f keyboard screen.out box.out verdict.json
        local -n words=$way
        "$1" "${words[@]}"
    done
}

detach() {
    PROCESS=$(placed sandbox exec --detach "$ID" "$@")
}

is_full() {
    python3 -c 'import select, sys; sys.exit(bool(select.select([], [1], [], 0)[1]))' 1<>"$1"
}

has_logged() {
    [[ $(placed sandbox logs "$ID" "$PROCESS") == *"$1"* ]]
}

@test "a server that one command leaves behind answers the next" {
    open_sandbox
    "${EXEC[@]}" -- sh -c 'echo hello >page; setsid nohup python3 -m http.server 8000 &' </dev/null
    wait_until "${EXEC[@]}" -- curl --silent --fail --output got localhost:8000/page </dev/null
    run -0 "${EXEC[@]}" -- sh -c 'curl --silent localhost:8000/page; cat got' </dev/null
    output_is hello hello
}

@test "a command does not wait for a stdin that stays open" {
    check() {
        mkfifo keyboard
        background "$@" -- true <>keyboard
        job_exits 0
    }
    both_ways check
}

@test "input of many windows streams through unchanged" {
    head -c 5M /dev/urandom >bytes
    check() {
        "$@" -- tee /dev/stderr <bytes 2>stderr >stdout
        cmp bytes stdout
        cmp bytes stderr
    }
    both_ways check
}

@test "an argument that is not UTF-8 arrives unchanged" {
    check() {
        [[ $("$@" -- printf %s $'\xff' </dev/null) == $'\xff' ]]
    }
    both_ways check
}

@test "2>&1 keeps the order of the two streams" {
    check() {
        "$@" -- bash -c 'for i in {1..999..2}; do echo $i; echo $((i + 1)) >&2; done' </dev/null 2>&1 | cmp - <(seq 1000)
    }
    both_ways check
}

@test "a reader that pauses loses nothing, and our stdout stays blocking" {
    check() {
        local size
        # The first command ends during the pause, and the second is held up by it.
        for size in 1000000 9000000; do
            [[ $("$@" -- head -c "$size" /dev/zero </dev/null | { sleep 2 && wc -c; }) == "$size" ]]
            verdict_is '.exit_code == 0'
        done
        { "$@" -- head -c 1M /dev/zero </dev/null && grep ^flags /proc/self/fdinfo/1; } | tr -d '\0' >flags
        ((($(cut -f 2 flags) & 04001) == 1)) # O_WRONLY, without O_NONBLOCK.
    }
    both_ways check
}

@test "a signal cancels while nobody reads" {
    mkfifo stuck
    check() {
        background "$@" -- sh -c 'echo ready >&2; exec yes' </dev/null 1<>stuck 2>box.out
        wait_until has_printed ready
        wait_until is_full stuck
        kill -TERM "$JOB"
        job_exits 143
        verdict_is '.reason == "cancelled"'
        has_no_process -x yes
    }
    both_ways check
}

@test "a reader that leaves gives SIGPIPE, and the other stream goes on" {
    check() {
        [[ $("$@" -- bash -c 'yes; echo "status $?" >&2' </dev/null 2>stderr | head -n 1) == y ]]
        [[ $(<stderr) == "status 141" ]]
        run -125 bash -c '"$@" echo lost >/dev/full' - "$@" </dev/null
        [[ $output == *"No space left on device"* ]]
    }
    both_ways check
}

@test "a script without #! runs, and a missing program is 127" {
    echo 'echo "ran $1"' >script
    chmod +x script
    run -0 sandbox --in script -- ./script once </dev/null
    output_is "ran once"
    check() {
        run -127 "$@" -- absent </dev/null
        [[ $output == "lazaret: "*absent* ]]
    }
    both_ways check
    "${EXEC[@]}" -- sh -c 'cat >script; chmod +x script' <script
    run -0 "${EXEC[@]}" -- ./script again </dev/null
    output_is "ran again"
}

@test "what a command prints through tee as it exits is not lost" {
    check() {
        for _ in {1..20}; do
            run -1 "$@" -- bash -c 'exec > >(tee log) 2>&1; echo why; exit 1' </dev/null
            output_is why
        done
    }
    both_ways check
}

@test "--workdir is where a command starts, and one that is missing is named" {
    check() {
        run -0 "$@" --workdir /tmp -- pwd </dev/null
        output_is /tmp
        run ! "$@" --workdir absent -- echo the command ran </dev/null
        [[ $output == *absent* && $output != *"command ran"* ]]
    }
    both_ways check
}

@test "a terminal follows the size of ours, which is restored after a cancel" {
    check() {
        on_terminal "stty rows 33 cols 99; tty >name; stty -g >before
            sh -c 'echo \$\$ >pid; exec \"\$@\"' - $* -t bash -c 'trap \"stty size\" WINCH; stty size; while :; do sleep 0.05; done'
            status=\$?; stty -g >after; exit \$status"
        wait_until has_printed "^33 99" screen
        stty -F "$(<name)" rows 44 cols 111
        wait_until has_printed "^44 111" screen
        kill -TERM "$(<pid)"
        job_exits 143
        cmp before after
    }
    both_ways check
}

@test "Ctrl-C belongs to the program in the terminal, however often it is typed" {
    check() {
        on_terminal "exec $* -t python3 -c 'import signal
signal.signal(2, lambda *_: 0)
print(\"ready\")
print(\"read\", input())
exit(5)'"
        wait_until has_printed ready screen
        printf '\3\3\3\3\3' >keyboard
        wait_until has_printed '\^C' screen
        printf '\3\3\3\3\3typed\r' >keyboard
        job_exits 5
        has_printed "read typed" screen
    }
    both_ways check
}

@test "the end of a piped stdin ends a shell in a terminal" {
    check() {
        run -0 "$@" -t bash --norc <<<'echo $((6 * 7))th'
        [[ $output == *42th* ]]
    }
    both_ways check
}

@test "a terminal session has no time limit but the one that is given" {
    open_sandbox --timeout 300ms
    run -124 "${EXEC[@]}" sleep 1 </dev/null
    run -0 "${EXEC[@]}" -t sleep 1 </dev/null
    run -124 "${EXEC[@]}" -t --timeout 100ms sleep 1000 </dev/null
}

@test "a detached process is listed, read, followed, signalled and waited for" {
    open_sandbox
    detach -- bash -c 'trap "echo bye; exit 3" TERM; cat; printf "\xff\0" >&2; echo ready; sleep 1032 & wait'
    wait_until has_logged ready
    placed sandbox logs "$ID" "$PROCESS" 2>stderr >/dev/null
    printf '\xff\0' | cmp - stderr
    run -0 placed sandbox ps "$ID"
    [[ ${lines[1]} == "$PROCESS "*" running "*" bash -c trap "* ]]
    background "$LAZARET" sandbox logs --follow "$ID" "$PROCESS" >box.out 2>/dev/null
    wait_until has_printed ready
    placed sandbox kill "$ID" "$PROCESS" TERM
    job_exits 0
    [[ $(<box.out) == $'ready\nbye' ]]
    run -3 placed sandbox wait --result verdict.json "$ID" "$PROCESS"
    output_is
    verdict_is --arg id "$PROCESS" '.process == $id and .exit_code == 3'
    placed sandbox ps "$ID" | grep -q ' exited 3 '
    run -1 placed sandbox logs "$ID" 99
    run -1 placed sandbox kill "$ID" "$PROCESS" NONSENSE
}

@test "kill ends a process's whole tree, and nothing else" {
    open_sandbox
    detach -- sleep 1033
    detach -- sh -c 'setsid sleep 1034 & exec sleep 1035'
    wait_until is_running 1034
    placed sandbox kill "$ID" "$PROCESS"
    run -137 placed sandbox wait "$ID" "$PROCESS"
    has_ended 1034
    is_running 1033
}

@test "send feeds a detached process that keeps its stdin" {
    open_sandbox
    detach --stdin -- wc -c
    head -c 3000000 /dev/zero | placed sandbox send "$ID" "$PROCESS"
    placed sandbox send --close "$ID" "$PROCESS" <<<ab
    placed sandbox wait "$ID" "$PROCESS"
    has_logged 3000003
    run -1 placed sandbox send "$ID" "$PROCESS" <<<late
    detach --stdin -- head -c 1
    run -1 placed sandbox send "$ID" "$PROCESS" </dev/zero
    [[ $output == *"has ended"* ]]
    detach -t -- sh
    placed sandbox send "$ID" "$PROCESS" <<<'test -t 0 && echo $((6 * 7))th'
    wait_until has_logged 42th
}

@test "logs says how much is no longer kept" {
    open_sandbox
    detach -- seq 500000
    placed sandbox wait "$ID" "$PROCESS"
    placed sandbox logs "$ID" "$PROCESS" >kept 2>notice
    [[ $(tail -n 1 kept) == 500000 ]]
    [[ $(<notice) == "lazaret: $(($(seq 500000 | wc -c) - $(wc -c <kept))) bytes of output are no longer kept" ]]
}

@test "ps shows a command's control characters as text" {
    open_sandbox
    detach -- echo $'\e[2J\nforged'
    run -0 placed sandbox ps "$ID"
    [[ ${#lines[@]} == 2 && $output != *$'\e'* ]]
}

@test "update moves the end of a sandbox, up to the policy's" {
    open_sandbox --idle 5m
    run -1 placed sandbox update "$ID"
    run -1 placed sandbox update --lifetime 100h "$ID"
    placed sandbox update --idle 100ms "$ID"
    wait_until has_sandboxes 0
}

@test "exec is cancelled when it is killed, and says so when its sandbox is removed" {
    open_sandbox
    background "${EXEC[@]}" sleep 1036 </dev/null
    wait_until is_running 1036
    kill -KILL "$JOB"
    wait_until has_ended 1036
    background "${EXEC[@]}" sleep 1037 </dev/null
    wait_until is_running 1037
    placed sandbox rm "$ID"
    job_exits 143
    verdict_is '.reason == "cancelled"'
}

@test "under approval, exec shows all of its input first, and has neither a terminal nor --detach" {
    write_policy default <<<'approval: always'
    open_sandbox
    seq 300000 >input
    background "${EXEC[@]}" wc -l <input >box.out
    await_question
    answer_is '.stdin | startswith("1\n2\n")'
    placed approvals allow "$QUESTION"
    job_exits 0
    has_printed 300000
    run -125 "${EXEC[@]}" -t true </dev/null
    [[ $output == *"what is typed could not be shown"* ]]
    run -125 placed sandbox exec --detach "$ID" true
    [[ $output == *"needs approval"* ]]
}

@test "a manager that dies under exec is named, and the terminal is restored" {
    open_sandbox
    on_terminal "stty -g >before; ${EXEC[*]} -t sh -c 'echo ready; exec sleep 1038'; status=\$?; stty -g >after; exit \$status"
    wait_until has_printed ready screen
    kill -KILL "$MANAGER"
    job_exits 125
    has_printed "the manager hung up" screen
    cmp before after
    wait_until has_ended 1038
    serve
}

@test "exec may have an output limit above that of a gathered answer" {
    write_policy wide <<<'limits: {output: 1Gi}'
    open_sandbox --policy wide
    placed sandbox exec "$ID" --output 100Mi -- true </dev/null
}
