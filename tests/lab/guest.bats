#!/usr/bin/env bats
# The guest has what the other files rely on. Without these, a broken image would show only as skipped tests.

load helpers

# bats test_tags=smoke
@test "the guest has cgroup v2 with every controller we use" {
    run -0 guest cat /sys/fs/cgroup/cgroup.controllers
    for controller in cpuset cpu io memory pids; do
        [[ " $output " == *" $controller "* ]]
    done
}

# bats test_tags=smoke
@test "the guest enforces AppArmor profiles" {
    guest apparmor_parser --replace <<<'profile lab-probe { file, deny /tmp/lab-probe w, }'
    run -1 guest aa-exec --profile lab-probe touch /tmp/lab-probe
    [[ $output == *"Permission denied"* ]]
}

@test "systemd boots with no failed unit" {
    run -0 guest systemctl is-system-running --wait
}

@test "the guest has both generations of containerd" {
    run -0 guest /usr/bin/containerd --version
    [[ $output =~ \ v?1\.7\. ]]
    run -0 guest /opt/containerd2/bin/containerd --version
    [[ $output =~ \ v?2\. ]]
}

@test "tester has subordinate ids and a user session that can set limits" {
    run -0 tester unshare --map-auto --map-root-user cat /proc/self/uid_map
    [[ ${#lines[@]} == 2 ]]
    # shellcheck disable=SC2016 # expanded in the guest
    run -0 tester systemd-run --user --scope --quiet --property TasksMax=7 sh \
        <<<'cat "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/pids.max"'
    [[ $output == 7 ]]
}
