#!/usr/bin/env bats
# Many agents on one manager. The rules of the queue and of the buffers have unit tests too.
# shellcheck disable=SC2016,SC2030,SC2031 # jq and the sandbox's shell expand them; each test sets its own $BASE.

load helpers
load sandbox
load manager
load lasting

# Usage: hold AGENT MEMORY SECONDS. Sends a run that sleeps, as $JOB.
hold() {
    post_aside "hold$3" /v1/runs "$(request "exec sleep $3" "{agent: \"$1\", limits: {memory: \"$2\"}}")"
}

# bats test_tags=slow
@test "an agent's output stays within --buffers, all of it arrives, and another's verdicts are true" {
    serve --memory 64G --buffers 768M
    load_test beside_printers
    peak_is_below "$(api_pid)" 256
    peak_is_below "$MANAGER" 16
}

# bats test_tags=slow
@test "many agents that all print much all finish" {
    serve --memory 64G --buffers 768M
    load_test many_printers
    peak_is_below "$(api_pid)" 420
}

@test "a large body takes no room from the output of its own command" {
    serve --buffers 768M
    load_test large_body_and_stream
}

@test "a sandbox can be removed while its output waits for a reader, and a hang-up ends a command that waits for room" {
    serve --memory 64G --buffers 768M --patience 10m
    load_test with_buffers_full
}

@test "a large result is the same as a small one: text, other bytes and files" {
    serve
    load_test large_results
}

# bats test_tags=slow
@test "large bodies wait for room, and then all run" {
    serve --buffers 768M
    load_test large_bodies
    peak_is_below "$(api_pid)" 384
}

# bats test_tags=cgroup
@test "an agent's share of the CPUs does not shrink with the number of another's sandboxes" {
    weight_of() {
        local path
        path=$(awk -F: '$2 ~ /^(cpu|cpu,.*)?$/ { print $3; exit }' "/proc/$(pgrep -fx "sleep $1")/cgroup")
        [[ $path != */0 ]] || path=${path%/0} # On v2, a command from the pool has a group below the sandbox's.
        cat "/sys/fs/cgroup/cpu$path/cpu.shares" 2>/dev/null || cat "/sys/fs/cgroup$path/cpu.weight"
    }
    # By a whole factor, which lags behind the count of sandboxes by up to a half.
    is_heavier() {
        local heavy light
        heavy=$(weight_of 1061) && light=$(weight_of 1062) && ((heavy >= 4 * light && heavy % light == 0))
    }
    serve
    hold few 32M 1061
    wait_until is_running 1061
    local jobs=("$JOB") number
    for number in {1062..1069}; do
        hold many 32M "$number"
        jobs+=("$JOB")
        wait_until is_running "$number"
    done
    wait_until is_heavier
    kill "${jobs[@]}"
}

@test "an agent that has filled the machine and the queue holds up no other" {
    serve --memory 1040M --queue 2
    local jobs=() number
    for number in 1071 1072; do
        hold hog 512M $number
        jobs+=("$JOB")
        wait_until is_running $number
    done
    hold hog 512M 1073
    jobs+=("$JOB")
    wait_until is_waiting 1
    hold hog 512M 1074
    local last=$JOB
    wait_until is_waiting 2
    post 'echo at once' '{agent: "small", limits: {memory: "16M"}}'
    is_waiting 2
    hold other 512M 1075
    jobs+=("$JOB")
    JOB=$last job_exits 0
    json_is '.status == 429' <hold1074.json
    kill "${jobs[0]}"
    wait_until is_running 1075
    has_ended 1073
    kill "${jobs[@]:1}"
}

@test "a large request is not starved by small ones" {
    serve --memory 256M
    load_test large_among_small
}

# bats test_tags=slow
@test "1,000 default runs that are sent at once all run" {
    serve
    load_test burst 1000
}

@test "a token's quota bounds its memory and its sandboxes, and nobody else's" {
    make_certificate
    echo "- {agent: alice, token: $ALICE, policies: [default], quota: {memory: 100M, sandboxes: 2}}
- {agent: bob, token: $BOB, policies: [default]}" >tokens.yaml
    serve "${TCP[@]}"
    local BASE=https://127.0.0.1:8443 AS=$ALICE
    problem 403 'quota is 100 MiB' POST /v1/runs "$(request :)"
    create '{"limits": {"memory": "64M"}}'
    local first=$BOX
    create '{"limits": {"memory": "64M"}}'
    problem 429 quota POST /v1/runs "$(request : '{limits: {memory: "8M"}}')"
    in_lasting 'sleep 1076 &'
    problem 429 quota POST "$first/exec" "$(request :)"
    AS=$BOB post :
    expect 200 POST "$BOX/pause"
    expect 200 POST "$first/exec" "$(request :)"
    expect 204 DELETE "$BOX"
    post : '{limits: {memory: "8M"}}'
}

@test "one caller's connections leave room for another's" {
    serve --socket-group nogroup
    load_test with_all_connections setpriv --reuid 4001 --regid 65534 --clear-groups "${CURL[@]}" --fail \
        --unix-socket "$SOCKET" --data "$(request :)" localhost/v1/runs
}
