#!/usr/bin/env bats
# linux.netDevices. The "host" is the network namespace of tests/isolate.

load helpers

setup() {
    make_scratch
    ip link add one type veth peer name two
}

teardown() {
    local status=0
    # A pair dies with the container's namespace, but only some time after delete.
    clear_scratch || status=$?
    wait_until remove_pair
    return "$status"
}

remove_pair() {
    ip link delete one || ip link delete two || true
    ! ip link show one && ! ip link show two
} &>/dev/null

links_inside() {
    nsenter --target "$PID" --net ip -json address
}

@test "a device moves in under its new name, up and with its permanent addresses" {
    ip address add 192.0.2.1/24 dev one
    ip address add 192.0.2.200/25 dev one valid_lft 1000 preferred_lft 1000
    ip address add 192.0.2.2/24 dev two
    ip link set one mtu 1300 address 02:00:00:00:00:01
    ip link set two up
    edit_config '.linux.netDevices = {one: {name: "eth0"}}'
    add_capability CAP_NET_RAW
    start_box
    run -1 ip link show one
    run -0 links_inside
    output_json '.[] | select(.ifname == "eth0") | .mtu == 1300 and .address == "02:00:00:00:00:01"
        and [.addr_info[] | select(.scope == "global") | "\(.local)/\(.prefixlen)"] == ["192.0.2.1/24"]'
    wait_until lazaret exec box ping -c 1 -W 1 192.0.2.2
}

@test "a device keeps its name unless it is given one, in a user namespace too" {
    use_user_namespace
    edit_config '.linux.netDevices = {one: {}}'
    run -0 in_box 'ls -d /sys/class/net/one'
}

@test "a name with %d takes the first free number" {
    edit_config '.linux.netDevices = {one: {name: "net%d"}, two: {name: "net%d"}}'
    run -0 in_box 'cd /sys/class/net && ls -d net*'
    output_is net0 net1
}

@test "a name that is taken or invalid is refused, and the device stays on the host" {
    refused_with '.linux.netDevices = {one: {name: "lo"}}' linux.netDevices "already has" lo
    refused_with '.linux.netDevices = {one: {name: "sixteen-letters-"}}' linux.netDevices "not a valid name"
    refused_with '.linux.netDevices = {one: {}, absent: {}}' linux.netDevices absent
    drop_namespace network
    refused_with '.linux.netDevices = {one: {}}' linux.netDevices "network namespace"
    ip link show one
}

@test "a bad name for a later device costs the host no earlier one" {
    refused_with '.linux.netDevices = {one: {name: "eth0"}, two: {name: "eth0"}}' linux.netDevices eth0
    ip link show one
    refused_with '.linux.netDevices = {one: {}, two: {name: "lo"}}' linux.netDevices lo
    ip link show one
}
