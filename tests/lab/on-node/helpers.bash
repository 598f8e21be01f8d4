# For tests that run on a node itself, as root or as tester, because they need its systemd or its engines.
# shellcheck shell=bash

bats_require_minimum_version 1.8.0

setup_file() {
    export ROOTFS=$BATS_FILE_TMPDIR/rootfs
    mkdir -p "$ROOTFS"/{bin,dev,etc,proc,sys,tmp}
    cp /usr/bin/busybox "$ROOTFS/bin"
    for name in cat chown dd echo grep head id ls mknod sh sleep stat touch true; do
        ln -s busybox "$ROOTFS/bin/$name"
    done
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    local kind=()
    ((EUID == 0)) || kind=(--rootless)
    lazaret spec "${kind[@]}"
    # shellcheck disable=SC2016 # jq expands it.
    edit_config --arg root "$ROOTFS" '.root.path = $root | .process.terminal = false | .process.args = ["sleep", "10000"]'
}

teardown() {
    for id in $(lazaret list --quiet); do lazaret delete --force "$id"; done
}

edit_config() {
    jq "$@" config.json >edited.json && mv edited.json config.json
}

# Usage: start_box [GLOBAL FLAG]... Sets $CGROUP to the directory of the container "box".
start_box() {
    lazaret "$@" run --detach --pid-file pid box </dev/null &>box.out 3>&- || { cat box.out && return 1; }
    CGROUP=/sys/fs/cgroup$(cut -d: -f3 "/proc/$(<pid)/cgroup")
}

wait_until() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.1
    done
}

is_stopped() {
    [[ $(lazaret state box) == *'"stopped"'* ]]
}

no_container_is_left() {
    local ids
    ids=$(lazaret list --quiet) && [[ -z $ids ]]
}

# Usage: values FILE... Prints files of $CGROUP on one line.
values() {
    (cd "$CGROUP" && cat "$@" | paste -sd' ')
}

# Usage: reaches_only_what_is_allowed [FLAG OF sandbox run]...
reaches_only_what_is_allowed() {
    local address port=$((20000 + EUID)) server said
    address=$(ip -json -4 address show scope global | jq -r '[.[].addr_info[].local // empty][0]')
    echo welcome >index.html
    busybox httpd -f -p "$address:$port" 3>&- &
    server=$!
    wait_until curl --silent --output /dev/null "http://$address:$port/"
    said=$(lazaret sandbox run --result verdict.json --allow "$address:$port" "$@" -- \
        sh -c "curl -sS http://$address:$port/; curl -s http://good.test:$port/" 2>&1) || true
    kill "$server"
    echo "$said" && cat verdict.json
    [[ $said == welcome ]]
    jq -e ".denied == [{kind: \"egress\", target: \"good.test:$port\", count: 1}]" verdict.json
}
