#!/usr/bin/env bats
# Wardens of the previous release that still run, and write to the same journal and breakers as this build.

load helpers
load sandbox
load manager
load upgrade

# Leaves this build's manager, with a lasting sandbox that the previous release made.
upgrade_under_sandbox() {
    install_previous
    serve
    create
    stop_manager
    upgrade
    serve
    is_previous lazaret-warden lazaret-agent
}

@test "an escape attempt and its verdict outlast an old warden's dropping their file" {
    upgrade_under_sandbox
    post 'busybox pivot_root / /'
    wild=$(jq -r .id <<<"$output")
    verdict=$(placed sandbox why "$wild")
    sleep 1 # Verdicts are dropped by the second.

    rotate_journal 5 in_lasting
    run -1 grep -l "$wild" "$DATA"/journal*.jsonl
    post true
    run -0 jq -r --arg wild "$wild" 'select(.id == $wild).event' "$DATA"/journal*.jsonl
    output_is escape end
    [[ $(placed sandbox why "$wild") == "$verdict" ]]
}

@test "an old warden does not hold a batch's few timeouts against it" {
    upgrade_under_sandbox
    for _ in {1..6}; do
        post true
        post 'sleep 60' '{limits: {timeout: "50ms"}}'
    done
    in_lasting 'sleep 60' '{limits: {timeout: "50ms"}}'
    breakers_are '[["uid:0", "closed", 7, "timeout"]]'
}
