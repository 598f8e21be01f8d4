#!/usr/bin/env bats
# Wardens of the previous release that still run, and write to the same journal and breakers as this build.

load helpers
load sandbox
load manager
load upgrade

# Leaves this build's manager.
serve_after_upgrade() {
    install_previous
    upgrade
    serve
}

# Usage: in_previous [FLAG]... SCRIPT. Its warden is the previous release's.
in_previous() {
    LAZARET=$LAZARET_PREVIOUS/lazaret in_sandbox "$@"
}

@test "an escape attempt and its verdict outlast an old warden's dropping their file" {
    serve_after_upgrade
    post 'busybox pivot_root / /'
    wild=$(jq -r .id <<<"$output")
    verdict=$(placed sandbox why "$wild")
    sleep 1 # Verdicts are dropped by the second.

    rotate_journal 5 in_previous
    run -1 grep -l "$wild" "$DATA"/journal*.jsonl
    post true
    run -0 jq -r --arg wild "$wild" 'select(.id == $wild).event' "$DATA"/journal*.jsonl
    output_is escape end
    [[ $(placed sandbox why "$wild") == "$verdict" ]]
}

@test "an old warden does not hold a batch's few timeouts against it" {
    serve_after_upgrade
    for _ in {1..6}; do
        post true '{agent: "batch"}'
        post 'sleep 60' '{agent: "batch", limits: {timeout: "50ms"}}'
    done
    run -124 in_previous --agent batch --timeout 50ms 'sleep 60'
    breakers_are '[["uid:0/batch", "closed", 7, "timeout"]]'
}
