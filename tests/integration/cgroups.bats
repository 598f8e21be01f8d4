#!/usr/bin/env bats
# Where a container's cgroups are, and how its limits are written there.
# bats file_tags=cgroup

load helpers

CONTROLLERS=(pids memory cpu cpuacct cpuset blkio devices freezer)

@test "after create, init is in cgroupsPath for every controller" {
    edit_config '.linux.cgroupsPath = "/chosen"'
    create_box
    for controller in "${CONTROLLERS[@]}"; do
        [[ $(cgroup_dir "$controller") =~ ^/sys/fs/cgroup(/[a-z,]+)?/chosen$ ]]
    done
}

@test "without cgroupsPath, each container has cgroups of its own" {
    detach other create
    create_box
    for controller in "${CONTROLLERS[@]}"; do
        [[ $(<"$(cgroup_dir "$controller")/cgroup.procs") == "$PID" ]]
    done
}

@test "limits work under a parent that is missing, and delete spares a sibling there" {
    edit_config '.linux.cgroupsPath = "/pod/other" | .linux.resources += {pids: {limit: 40}, cpu: {cpus: "0"}}'
    detach other run --detach
    edit_config '.linux.cgroupsPath = "/pod/box"'
    create_box
    [[ $(cgroup_value pids.max) == 40 ]]
    lazaret delete --force box
    has_status running other
    lazaret delete --force other
    # Whether the parent stays is up to the runtime, since others may share it.
    list_cgroups | grep '/pod$' | xargs -r rmdir
}

@test "the cgroup lasts until delete" {
    start_box
    directory=$(cgroup_dir memory)
    lazaret kill box KILL
    wait_until has_status stopped
    [[ -d $directory ]]
    lazaret delete box
    [[ ! -e $directory ]]
}

@test "a cgroup in use is refused, and its owner is unharmed" {
    edit_config '.linux.cgroupsPath = "/chosen" | .linux.resources.pids.limit = 40'
    start_box
    edit_config '.linux.resources.pids.limit = 50'
    run -1 detach second create
    has_printed cgroup second
    lazaret delete --force second
    has_status running
    [[ $(cgroup_value pids.max) == 40 ]]
}

@test "delete removes cgroups that were made inside the container's" {
    start_box
    directory=$(cgroup_dir pids)
    mkdir -p "$directory/a/b"
    echo "$PID" >"$directory/a/b/cgroup.procs"
    lazaret delete --force box
    assert_nothing_left
}

@test "a cgroup mount shows the container's own limits, read-only" {
    set_memory_limit 67108864
    file=/sys/fs/cgroup/$(by_layout memory/memory.limit_in_bytes memory.max)
    drop_namespace cgroup
    # On v2 it takes a cgroup namespace. Without one, the mount has the paths that /proc/self/cgroup gives.
    # shellcheck disable=SC2016 # The container expands it.
    run -1 in_box "cat $(by_layout "$file" '/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max')
        mkdir ${file%/*}/new"
    [[ ${lines[0]} == 67108864 && ${lines[1]} == *"Read-only file system" ]]
    edit_config '.linux.namespaces += [{type: "cgroup"}]'
    run -1 in_box "cat $file; mkdir ${file%/*}/new"
    [[ ${lines[0]} == 67108864 && ${lines[1]} == *"Read-only file system" ]]
}

@test "a pids limit of -1 is no limit" {
    edit_config '.linux.resources.pids.limit = -1'
    create_box
    [[ $(cgroup_value pids.max) == max ]]
}

@test "memory limits are written" {
    edit_config '.linux.resources.memory = {limit: 67108864, swap: 100663296}'
    create_box
    [[ $(memory_limit) == 67108864 ]]
    # v1 counts memory and swap together, v2 swap alone.
    [[ $(cgroup_value memory.memsw.limit_in_bytes memory.swap.max) == "$(by_layout 100663296 33554432)" ]]
}

# Recent kernels accept v1's soft limit but do not keep it.
# bats test_tags=v2
@test "a memory reservation is written" {
    edit_config '.linux.resources.memory.reservation = 16777216'
    create_box
    [[ $(cgroup_value memory.low) == 16777216 ]]
}

# bats test_tags=v1
@test "v1's own memory settings are written" {
    edit_config '.linux.resources.memory = {reservation: 16777216, swappiness: 7, disableOOMKiller: true}'
    create_box
    [[ $(cgroup_value memory.swappiness) == 7 && $(cgroup_value memory.oom_control) == "oom_kill_disable 1"* ]]
}

@test "cpu limits are written" {
    edit_config '.linux.resources.cpu = {shares: 262144, quota: 150000, period: 200000}'
    create_box
    [[ $(cgroup_value cpu.shares cpu.weight) == "$(by_layout 262144 10000)" ]]
    [[ $(cgroup_value cpu.cfs_quota_us cpu.max) == "$(by_layout 150000 "150000 200000")" ]]
    [[ $(cgroup_value cpu.cfs_period_us cpu.max) == *200000 ]]
}

@test "a cpuset binds init and exec" {
    edit_config '.linux.resources.cpu = {cpus: "0", mems: "0"}'
    start_box
    run -0 lazaret exec box grep -h Cpus_allowed_list /proc/1/status /proc/self/status
    output_is $'Cpus_allowed_list:\t0' $'Cpus_allowed_list:\t0'
    [[ $(cgroup_value cpuset.mems) == 0 ]]
}

@test "io limits are written" {
    read -r disk _ < <(lsblk --noheadings --nodeps --raw --output MAJ:MIN)
    edit_config --argjson major "${disk%:*}" --argjson minor "${disk#*:}" '{major: $major, minor: $minor} as $disk
        | .linux.resources.blockIO = {throttleReadBpsDevice: [$disk + {rate: 10485760}],
            throttleWriteIOPSDevice: [$disk + {rate: 500}]}'
    create_box
    [[ $(cgroup_value blkio.throttle.read_bps_device io.max) == "$disk $(by_layout "" rbps=)10485760"* ]]
    [[ $(cgroup_value blkio.throttle.write_iops_device io.max) == "$disk"*[\ =]500 ]]
}

@test "a limit that the kernel refuses is named and leaves nothing" {
    refused_with '.linux.resources.cpu.cpus = "9999"' cpus
    refused_with '.linux.resources.cpu = {quota: 1, period: 1}' cpu
    refused_with '.linux.resources.memory = {limit: 67108864, swap: 33554432}' mem
}

# bats test_tags=v2
@test "unified settings are written, inside the container's cgroup only" {
    refused_with '.linux.resources.unified = {"../pids.max": "2000"}' ../pids.max
    refused_with '.linux.resources.unified = {"memory.nosuch": "1"}' memory.nosuch
    edit_config '.linux.resources.unified = {"memory.oom.group": "1", "pids.max": "33"}'
    create_box
    [[ $(cgroup_value memory.oom.group) == 1 && $(cgroup_value pids.max) == 33 ]]
}

# bats test_tags=v1
@test "unified settings are refused on v1" {
    refused_with '.linux.resources.unified = {"pids.max": "33"}' unified
}
