#!/usr/bin/env bats
# An ordinary user with a systemd session and subordinate ids.

load helpers

MANAGER=/sys/fs/cgroup/user.slice/user-$UID.slice/user@$UID.service

# bats test_tags=smoke
@test "limits hold under the user's systemd, for an exec too, and survive a reload" {
    edit_config '.linux.resources = {memory: {limit: 16777216, swap: 16777216}, pids: {limit: 9}, cpu: {quota: 50000}}'
    start_box --systemd-cgroup
    [[ $CGROUP == "$MANAGER/user.slice/lazaret-box.scope/container" ]]
    lazaret update --pids-limit 11 box
    systemctl --user daemon-reload
    [[ $(values memory.max pids.max cpu.max) == "16777216 11 50000 100000" ]]
    run -137 lazaret exec box dd if=/dev/zero of=/dev/null bs=64M count=1
    lazaret pause box
    lazaret delete --force box
    [[ ! -e $CGROUP ]]
}

@test "limits hold in a delegated cgroup without the systemd driver" {
    edit_config '.linux.resources.pids.limit = 9 | .process.args = ["cat", "/sys/fs/cgroup/pids.max"]'
    run -0 systemd-run --user --scope --quiet lazaret run box
    [[ $output == 9 ]]
}

@test "a limit is refused where no cgroup is delegated" {
    edit_config '.linux.resources.memory.limit = 16777216'
    run -1 lazaret run box
    [[ $output == "lazaret: linux.resources.memory.limit: cannot be enforced: this user may make no cgroup"* ]]
}

@test "a limit is refused where its controller is not delegated" {
    run -0 cat "$MANAGER/cgroup.controllers"
    [[ $output != *hugetlb* ]]
    edit_config '.linux.resources.hugepageLimits = [{pageSize: "2MB", limit: 0}]'
    run -1 lazaret --systemd-cgroup run box
    [[ $output == *"hugepageLimits: cannot be enforced: the container's cgroup has no 'hugetlb.2MB.max'" ]]
}

@test "subordinate ids can be mapped" {
    IFS=: read -r _ first _ < <(grep "^$USER:" /etc/subuid)
    # shellcheck disable=SC2016 # jq expands it.
    edit_config --argjson first "$first" '(.linux.uidMappings, .linux.gidMappings) += [{containerID: 1, hostID: $first, size: 100}]
        | .process.user = {uid: 5, gid: 5, additionalGids: [6]}'
    start_box
    [[ $(stat --format %u "/proc/$(<pid)") == $((first + 4)) ]]
    run -0 lazaret exec box id
    [[ $output == "uid=5 gid=5 groups=6" ]]
}
