#!/usr/bin/env bats
# Namespaces, new and joined, and the settings that live in them.

load helpers

# A namespace's name in the config, and in /proc.
declare -gA PROC_NAME=([pid]=pid [network]=net [ipc]=ipc [uts]=uts [mount]=mnt [cgroup]=cgroup [time]=time [user]=user)

same_namespace() {
    [[ /proc/$2/ns/${PROC_NAME[$1]} -ef /proc/$3/ns/${PROC_NAME[$1]} ]]
}

other_namespace() {
    [[ -e /proc/$2/ns/${PROC_NAME[$1]} && -e /proc/$3/ns/${PROC_NAME[$1]} ]] && ! same_namespace "$@"
}

use_all_namespaces() {
    use_user_namespace
    edit_config '.linux.namespaces |= (. + [{type: "cgroup"}, {type: "time"}] | unique)'
}

# Usage: join_namespaces PID TYPE...
join_namespaces() {
    local type paths=
    for type in "${@:2}"; do
        paths+="{type: \"$type\", path: \"/proc/$1/ns/${PROC_NAME[$type]}\"},"
    done
    edit_config ".linux.namespaces |= ([${paths%,}] + . | unique_by(.type))"
}

@test "all eight namespaces can be new" {
    use_all_namespaces
    start_box
    wait_until grep -qx sleep "/proc/$PID/comm"
    for type in "${!PROC_NAME[@]}"; do
        other_namespace "$type" "$PID" $$
    done
}

@test "a namespace that is not listed is the runtime's" {
    edit_config '.linux.namespaces = [{type: "mount"}] | del(.hostname)'
    start_box
    for type in pid network ipc uts cgroup time user; do
        same_namespace "$type" "$PID" $$
    done
}

@test "a pod's namespaces are joined by path" {
    edit_config '.linux.namespaces |= (. + [{type: "cgroup"}, {type: "time"}] | unique)'
    detach pod run --detach
    pod=$PID
    join_namespaces "$pod" pid network ipc uts cgroup time
    edit_config 'del(.hostname)'
    start_box
    for type in pid network ipc uts cgroup time; do
        same_namespace "$type" "$PID" "$pod"
    done
    other_namespace mount "$PID" "$pod"
    lazaret delete --force box
    has_status running pod
}

@test "a pod's user namespace is joined, and owns the new namespaces" {
    use_user_namespace
    detach pod run --detach
    pod=$PID
    join_namespaces "$pod" user network ipc
    start_box
    for type in user network ipc; do
        same_namespace "$type" "$PID" "$pod"
    done
    [[ $(lsns --noheadings --type mnt --task "$PID" --output ONS) -eq $(stat -Lc %i "/proc/$pod/ns/user") ]]
}

@test "a mount namespace is joined by path" {
    background unshare --mount sleep 10000
    wait_until grep -qx sleep "/proc/$JOB/comm"
    holder=$JOB
    join_namespaces "$holder" mount
    start_box
    same_namespace mount "$PID" "$holder"
    lazaret exec box test -x /bin/probe
}

@test "a namespace path that is missing or of another type is refused" {
    drop_namespace network
    refused_with '.linux.namespaces += [{type: "network", path: "/absent"}]' /absent
    refused_with '.linux.namespaces += [{type: "network", path: "/proc/1/ns/ipc"}]' /proc/1/ns/ipc
}

@test "the workload is pid 1, and its loopback interface is up" {
    run -0 in_box 'echo $$; cat /sys/class/net/lo/flags'
    output_is 1 0x9
}

@test "the host name and domain name are set inside only" {
    before=$(uname -n)
    edit_config '.hostname = "inner" | .domainname = "example.test"'
    run -0 in_box 'cat /proc/sys/kernel/hostname /proc/sys/kernel/domainname'
    output_is inner example.test
    [[ $(uname -n) == "$before" ]]
}

@test "a host name needs a uts namespace" {
    drop_namespace uts
    refused_with '.hostname = "inner"' hostname
}

@test "a time namespace has the config's offsets" {
    edit_config '.linux.namespaces += [{type: "time"}]
        | .linux.timeOffsets = {monotonic: {secs: 1000, nanosecs: 5}, boottime: {secs: 2000000}}'
    run -0 in_box 'xargs </proc/self/timens_offsets'
    output_is "monotonic 1000 5 boottime 2000000 0"
}

# bats test_tags=cgroup
@test "a cgroup namespace is rooted at the container's cgroups" {
    edit_config '.linux.namespaces |= (. + [{type: "cgroup"}] | unique)'
    run -0 in_box 'cut -d: -f3 /proc/self/cgroup | sort -u'
    output_is /
}

@test "a user namespace maps ids, for init and exec" {
    use_user_namespace
    share_directory
    edit_config '.process.user = {uid: 10, gid: 20, additionalGids: [30]}
        | .linux.uidMappings += [{containerID: 70000, hostID: 300000, size: 2}]'
    start_box
    grep -q '^Uid:.100010' "/proc/$PID/status"
    run -0 lazaret exec box sh -c 'xargs </proc/self/uid_map; xargs </proc/self/gid_map; id -G; touch /shared/file'
    output_is "0 100000 65536 70000 300000 2" "0 200000 65536" "20 30"
    [[ $(stat -c %u:%g shared/file) == 100010:200020 ]]
}

@test "devices and masks work in a user namespace" {
    use_user_namespace
    edit_config '.linux.maskedPaths += ["/etc/group"]'
    run -0 in_box 'echo x >/dev/null && head -c 3 /dev/zero | wc -c && wc -c </etc/group'
    output_is 3 0
}

@test "a user namespace needs maps that cover the user" {
    use_user_namespace
    refused_with '.process.user.uid = 99999'
    refused_with 'del(.linux.uidMappings, .linux.gidMappings)'
}

@test "sysctls are set inside only" {
    files=(/proc/sys/net/ipv4/ip_default_ttl /proc/sys/kernel/msgmax /proc/sys/fs/mqueue/msg_max)
    before=$(cat "${files[@]}")
    edit_config '.linux.sysctl = {"net.ipv4.ip_default_ttl": "33", "kernel.msgmax": "4444", "fs.mqueue.msg_max": "7"}'
    run -0 in_box "cat ${files[*]}"
    output_is 33 4444 7
    [[ $(cat "${files[@]}") == "$before" ]]
}

@test "a sysctl that would reach outside the container is refused" {
    # The present value, so that a broken runtime changes nothing.
    value=$(</proc/sys/vm/swappiness)
    refused_with ".linux.sysctl = {\"vm.swappiness\": \"$value\"}" vm.swappiness
    refused_with ".linux.sysctl = {\"net/../vm/swappiness\": \"$value\"}" swappiness
    drop_namespace network
    refused_with '.linux.sysctl = {"net.ipv4.ip_default_ttl": "33"}' net.ipv4.ip_default_ttl
}

@test "the hostname is not set by a sysctl" {
    refused_with '.linux.sysctl = {"kernel.hostname": "x"}' "use the field 'hostname'"
    refused_with '.linux.sysctl = {"kernel/hostname": "x"}' "use the field 'hostname'"
}

@test "an unknown sysctl is named" {
    refused_with '.linux.sysctl = {"net.ipv4.nosuch": "1"}' nosuch
}
