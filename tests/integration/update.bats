#!/usr/bin/env bats
# bats file_tags=cgroup

load helpers

setup() {
    make_scratch
    edit_config '.linux.resources += {pids: {limit: 50}, memory: {limit: 67108864, swap: 67108864},
        cpu: {quota: 150000, period: 200000}}'
    start_box
}

@test "update reads resources from stdin or a file, and keeps what they omit" {
    lazaret update --resources=- box <<<'{"pids": {"limit": 60}}'
    [[ $(cgroup_value pids.max) == 60 && $(memory_limit) == 67108864 ]]
    echo '{"cpu": {"quota": 100000}}' >resources.json
    lazaret update --resources resources.json box
    [[ $(cgroup_value cpu.cfs_quota_us cpu.max) == "$(by_layout 100000 "100000 200000")" ]]
    [[ $(cgroup_value pids.max) == 60 ]]
}

@test "update takes flags, with units" {
    lazaret update --memory 48M --memory-swap 48M --pids-limit 70 --cpu-share 2 \
        --cpu-quota 90000 --cpu-period 100000 --cpuset-cpus 0 --cpuset-mems 0 box
    [[ $(memory_limit) == 50331648 ]]
    [[ $(cgroup_value pids.max) == 70 && $(cgroup_value cpu.shares cpu.weight) == "$(by_layout 2 1)" ]]
    [[ $(cgroup_value cpu.cfs_quota_us cpu.max) == "$(by_layout 90000 "90000 100000")" ]]
    [[ $(cgroup_value cpuset.cpus) == 0 ]]
}

# bats test_tags=v2
@test "update sets the memory reservation" {
    lazaret update --memory-reservation 16M box
    [[ $(cgroup_value memory.low) == 16777216 ]]
}

@test "memory and swap go up and down together" {
    for bytes in 134217728 33554432; do
        lazaret update --resources=- box <<<"{\"memory\": {\"limit\": $bytes, \"swap\": $bytes}}"
        [[ $(memory_limit) == "$bytes" ]]
        [[ $(cgroup_value memory.memsw.limit_in_bytes memory.swap.max) == "$(by_layout "$bytes" 0)" ]]
    done
}

@test "-1 lifts a limit" {
    lazaret update --resources=- box \
        <<<'{"pids": {"limit": -1}, "cpu": {"quota": -1}, "memory": {"limit": -1, "swap": -1}}'
    [[ $(cgroup_value pids.max) == max && $(memory_limit) =~ ^(max|[0-9]{19})$ ]]
    [[ $(cgroup_value cpu.cfs_quota_us cpu.max) == "$(by_layout -1 "max 200000")" ]]
}

@test "an update that fails changes nothing" {
    run -1 lazaret update --resources=- box \
        <<<'{"pids": {"limit": 60}, "memory": {"limit": 33554432, "swap": 33554432}, "cpu": {"cpus": "9999"}}'
    [[ $output == *cpus* && $(cgroup_value pids.max) == 50 && $(memory_limit) == 67108864 ]]
}

@test "update names bad input" {
    run -1 lazaret update --resources=- box <<<'{"pids": {"limit": "many"}}'
    [[ ${#lines[@]} == 1 && $output == *pids.limit* ]]
    run -1 lazaret update --memory lots box
    [[ ${#lines[@]} == 1 && $output == *memory* ]]
    run -1 lazaret update --resources absent.json box
    [[ ${#lines[@]} == 1 && $output == *absent.json* ]]
}
