#!/usr/bin/env bats
# What a manager that stops does to the command line's work.

load helpers
load sandbox
load manager

@test "a manager that stops cancels sandbox exec, which gets its verdict" {
    serve --grace 200ms && create
    background "$LAZARET" sandbox exec "$ID" --result verdict.json -- sleep 1041 </dev/null
    local exec=$JOB
    wait_until is_running 1041
    stop_manager
    JOB=$exec job_exits 143
    verdict_is '.reason == "cancelled"'
    serve
    in_lasting :
}
