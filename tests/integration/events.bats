#!/usr/bin/env bats
# bats file_tags=cgroup

load helpers

has_lines() {
    (($(wc -l <events.out) >= $1))
}

@test "events --stats prints one line of usage and limits" {
    set_memory_limit 67108864
    edit_config '.linux.resources.pids.limit = 50'
    set_script 'head -c 2000000 /dev/zero >/dev/shm/ballast; echo ready; exec sleep 10000'
    start_box
    wait_until has_printed ready
    run -0 lazaret events --stats box
    ((${#lines[@]} == 1))
    output_json '.type == "stats" and .id == "box" and .data.pids == {current: 1, limit: 50}'
    output_json '.data.memory.usage | .limit == 67108864 and .usage >= 2000000 and .usage <= .limit'
    output_json '.data | .cpu.usage.total > 0 and (.memory.raw | length) > 0'
}

@test "events repeats at its interval and ends with the container" {
    start_box
    background "$LAZARET" --root "$ROOT" events --interval=50ms box >events.out 2>stderr.out
    wait_until has_lines 3
    lazaret delete --force box
    job_exits 0
    run -0 cat events.out
    output_json --slurp 'all(.id == "box") and (map(select(.type == "stats")) | length) >= 3'
}

@test "events reports an OOM kill" {
    set_memory_limit 33554432
    start_box
    background "$LAZARET" --root "$ROOT" events --interval 50ms box &>events.out
    wait_until has_lines 1
    run -1 grep '"type":"oom"' events.out
    run -137 lazaret exec box dd if=/dev/zero of=/dev/null bs=128M count=1
    wait_until has_printed '"type":"oom"' events
    run -0 grep -m 1 '"type":"oom"' events.out
    output_json '.id == "box"'
}

@test "events refuses a bad interval and a stopped container" {
    start_box
    for interval in 0s soon; do
        run -1 lazaret events --interval "$interval" box
    done
    lazaret kill box KILL
    wait_until has_status stopped
    run -1 lazaret events --stats box
}
