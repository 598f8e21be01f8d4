# Loaded after manager by the tests of a lasting sandbox's processes and files.
# shellcheck shell=bash

# Usage: start_process SCRIPT [JQ_OBJECT]. Sets $PROCESS to its route.
start_process() {
    expect 201 POST "$BOX/processes" "$(request "$@")" || return
    # shellcheck disable=SC2034,SC2154 # The tests use the first, and expect sets the second.
    PROCESS=$BOX/processes/$(jq -r .id <<<"$output")
}

# Usage: process_printed TEXT
process_printed() {
    expect 200 GET "$PROCESS/output?follow=false" && [[ $(jq -j '.stdout // empty' "$SCRATCH/answer") == *"$1"* ]]
}

# Usage: process_ends JQ_FILTER
process_ends() {
    expect 200 GET "$PROCESS?wait=true" && answer_is "$@"
}

# Usage: with_python [ARGUMENT]... <SCRIPT. It has lazaret, os and sys, and the sandbox $ID as box.
with_python() {
    timeout $((LAZARET_PATIENCE * 4)) /usr/bin/python3 -c "import lazaret, os, sys; box = lazaret.Sandbox.attach('$ID')
$(cat)" "$@"
}

# Usage: peak_is_below PID MEBIBYTES. A sanitizer keeps what is freed, so there it says nothing.
peak_is_below() {
    local peak
    peak=$(awk '$1 == "VmHWM:" { print int($2 / 1024) }' "/proc/$1/status")
    [[ ${LAZARET_SANITIZED-} == 1 ]] || ((peak > 0 && peak < $2)) || fail "process $1 has taken $peak MiB"
}

init_pid() {
    lazaret state "$ID" | jq .pid
}

supervisor_pid() {
    awk '$1 == "PPid:" { print $2 }' "/proc/$(init_pid)/status"
}
