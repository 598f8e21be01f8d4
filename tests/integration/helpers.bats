#!/usr/bin/env bats
# The checks that the other files rely on can fail, also where what they look at is missing.

load helpers
load sandbox
load escape

@test "a check of JSON fails on no input, on broken input and on a missing file" {
    output='{"a": 1}' output_json --slurp 'all(.a == 1)'
    for text in '' $' \n' '{"a": 1} {' '{"a": 2}'; do
        output=$text run -1 output_json --slurp 'all(.a == 1)'
        output=$text run -1 output_json '.a == 1'
    done
    run -1 journal_is 'all(.event != "start")'
    run -1 verdict_is 'true'
}

@test "what is not a pid is neither dead nor alive" {
    for pid in '' null 0 $'1\n2'; do
        run -1 is_dead "$pid"
        run ! is_alive "$pid"
    done
    background sleep 10000
    is_alive "$JOB"
    run -1 is_dead "$JOB"
    kill "$JOB"
    wait_until is_dead "$JOB"
}

@test "a canary must have been made, and notices a change" {
    run -1 canary_is_unchanged
    make_canary
    canary_is_unchanged
    chmod 600 "$CANARY/file"
    run -1 canary_is_unchanged
}

@test "state, a cgroup, a mount and a process that are left are each noticed" {
    # shellcheck disable=SC2016 # eval expands them.
    local -A leftovers=(
        [state]='mkdir "$ROOT/box":rmdir "$ROOT/box"'
        [cgroups]='mkdir "$group":rmdir "$group"'
        [mounts]='mount -t tmpfs none policies:umount policies'
        [processes]='background sleep 10000; JOBS=():kill "$JOB"'
    )
    group=/sys/fs/cgroup/$(by_layout pids/ '')left
    for kind in "${!leftovers[@]}"; do
        eval "${leftovers[$kind]%:*}"
        status=0
        LAZARET_PATIENCE=0 assert_nothing_left 2>said || status=$?
        eval "${leftovers[$kind]#*:}"
        ((status == 1))
        grep -q "^$kind left: " said
        assert_nothing_left
    done
}

@test "a sanitizer's report is noticed in a log, and in what run has captured" {
    reports() { LAZARET_SANITIZED=1 assert_no_sanitizer_report 2>said; }
    reports
    # bats' own log is swapped, or the teardown of a sanitized run would find these too.
    local BATS_OUT=$SCRATCH/log report="==1==ERROR: AddressSanitizer: heap-use-after-free"
    for way in log run stderr; do
        case $way in
            log) echo "$report" >box.out ;;
            run) run -0 echo "$report" >"$BATS_OUT" ;;
            stderr) run -0 --separate-stderr sh -c "echo '$report' >&2" >/dev/null ;;
        esac
        run -1 reports
        grep -qF "$report" said
        rm -f box.out "$BATS_OUT" "$BATS_TEST_TMPDIR"/separate-stderr-*
    done
}
