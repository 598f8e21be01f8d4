#!/usr/bin/env bats
# The Kubernetes installer against a running containerd. systemd and kubelet are stand-ins; tests/lab has the real ones.
# bats file_tags=containerd

load helpers
load installer

SOCKET=/run/containerd/containerd.sock
FAILED=/run/lazaret-installer.failed.toml

setup() {
    make_node
    export UNIT=$BATS_TEST_TMPDIR/unit PATH=/usr/local/sbin:$PATH
    mkdir -p "$UNIT" /run/systemd/system
    mount -t tmpfs sbin /usr/local/sbin
    cp "$BATS_TEST_DIRNAME/tools/systemctl" /usr/local/sbin/
    ln -s /bin/true /usr/local/sbin/journalctl
    echo 'version = 2' >"$config"
    KUBELETS=()
}

teardown() {
    if [[ -z ${BATS_TEST_SKIPPED-} ]]; then
        stop_kubelets
        systemctl stop containerd.service
        umount --lazy /usr/local/sbin
        rm -f $FAILED
    fi
    clear_node
}

# start_containerd 1.7 | 2 | 2.3 [FLAG…]: for 2.3 the daemon is 2.1, whose program is replaced as soon as it runs.
start_containerd() {
    local real=$LAZARET_ENGINES/containerd-${1/2.3/2}
    ln -sf "$real/ctr" /tmp/containerds/containerd-2.3.4.toml "$UNIT"
    printf '%s\n' '#!/bin/sh' "cp --remove-destination $real/containerd $UNIT" \
        "exec $UNIT/containerd --root $UNIT/root ${*:2}" >"$UNIT/daemon"
    echo '#!/bin/sh' >"$UNIT/started"
    [[ $1 != 2.3 ]] || echo "cp --remove-destination /tmp/containerds/containerd-2.3 $UNIT/containerd" >>"$UNIT/started"
    chmod +x "$UNIT"/{daemon,started}
    systemctl restart containerd.service || { cat "$UNIT/log" && return 1; }
    : >"$UNIT/starts"
}

# apply add | remove: the part of the installer that deals with containerd.
apply() {
    busybox sh -c 'here=$0; . "$here/common.sh"; . "$here/containerd.sh"; . "$here/apply-config.sh"
        find_containerd; prepare_config "$1"; apply_config' "$INSTALLER" "$1"
}

restarts_are() {
    run -0 wc -l <"$UNIT/starts"
    output_is "$1"
}

# start_kubelet [FLAG…]: a process of that name and with those flags, under $WRAPPER.
start_kubelet() {
    stop_kubelets
    echo 'touch kubelet-runs; exec 9<>kubelet-fifo; read -r -u 9' >kubelet-script
    rm -f kubelet-runs kubelet-fifo
    mkfifo kubelet-fifo
    cp --remove-destination /bin/bash kubelet
    "${WRAPPER[@]}" "$PWD/kubelet" kubelet-script "$@" 3>&- &
    KUBELETS+=($!)
    wait_until test -e kubelet-runs
}

stop_kubelets() {
    local pid
    for pid in "${KUBELETS[@]}"; do
        kill -KILL "$pid"
        wait "$pid" || true
    done
    KUBELETS=()
}

accepted() {
    start_kubelet "$@"
    run -0 busybox sh "$INSTALLER/node" check
}

# rejected MESSAGE [FLAG…]
rejected() {
    start_kubelet "${@:2}"
    run -1 busybox sh "$INSTALLER/node" check
    [[ $output == *"$1"* ]]
}

@test "each containerd is restarted once to add the handler and once to remove it, at a socket of its own" {
    for containerd in 1.7 2 2.3; do
        version=3
        [[ $containerd != 1.7 ]] || version=2
        printf '%s\n' "version = $version" 'imports = ["conf.d/*.toml"]' '[grpc]' 'address = "/run/own.sock"' >"$config"
        before=$(snapshot)
        start_containerd $containerd
        apply add
        apply add
        restarts_are 1
        has_handler $containerd false
        grep -q lazaret-agent "$UNIT/log" # It logs the CRI settings that it has started with.
        apply remove
        restarts_are 2
        diff <(echo "$before") <(snapshot)
    done
}

@test "the config that containerd's flag names is the one that is edited" {
    mv "$config" /etc/containerd/other.toml
    start_containerd 2 --config=etc/containerd/other.toml --address /run/flag.sock
    apply add
    run -0 grep -rl lazaret-agent /etc/containerd
    output_is /etc/containerd/other.toml
}

@test "a drop-in with which containerd does not start is taken back, and not tried again" {
    printf 'version = 3\nimports = ["conf.d/*.toml"]\n' >"$config"
    start_containerd 2
    sed -i "2i test ! -e $drop_in || exit 1" "$UNIT/daemon"
    unchanged_by run -1 apply add
    [[ $output == *"it runs with the old one again" ]]
    unchanged_by run -1 apply add
    [[ $output == *"did not come up with this config before"* ]]
    restarts_are 2
    sed -i 2d "$UNIT/daemon"
    rm $FAILED
    apply add
    [[ -e $drop_in ]]
}

@test "a run of release 0.1 that was cut short before its restart is finished, or undone" {
    start_containerd 2
    cp "$config" original
    for outcome in 0 1; do
        cp original /opt/lazaret/config-before.toml
        cp original "$config"
        append_block_of_0_1
        ((outcome == 0)) || sed -i "2i ! grep -q lazaret $config || exit 1" "$UNIT/daemon"
        run -$outcome apply add
        run -0 ls -A /opt/lazaret
        output_is ""
    done
    restarts_are 3
    cmp original "$config"
}

@test "kubelet's flag names this containerd by any path, or it has the default" {
    for containerd in 1.7 2 2.3; do
        start_containerd $containerd
        accepted
    done
    accepted --container-runtime-endpoint=unix:///var$SOCKET
    accepted --container-runtime-endpoint $SOCKET --image-service-endpoint=unix:///run/other.sock
    rejected "kubelet does not use containerd.service, whose socket is $SOCKET: it uses unix:///var/run/crio/crio.sock, from its flag" \
        --container_runtime_endpoint unix:///var/run/crio/crio.sock
    start_containerd 2.3 --address /run/own.sock
    rejected "whose socket is /run/own.sock: it uses unix://$SOCKET, from its default"
    accepted --container-runtime-endpoint=unix:///run/own.sock
}

@test "kubelet's config is read as people write it" {
    local key=containerRuntimeEndpoint other=unix:///run/crio/crio.sock
    start_containerd 2
    for text in "$key: $other" $'\357\273\277'"$key: '$other' # CRI-O"$'\r\nport: 1\r\n' "$key:"$'\n'"  \"$other\"" \
        "$key: >-"$'\n'"  $other" "{\"port\":1,\"$key\":\"${other//\//\\/}\"}" $'{\n\t'"\"$key\" : \"$other\","$'\n"a": 1}'; do
        printf %s "$text" >kubelet.yaml
        rejected "it uses $other, from $PWD/kubelet.yaml" --config kubelet.yaml
    done
    for text in "# $key: $other" "$key: \"\""$'\nport: 1' "$key: null" "{\"$key\": \"\"}" "$key: unix://$SOCKET"$'\r\n'; do
        printf %s "$text" >kubelet.yaml
        accepted --config="$PWD/kubelet.yaml"
    done
    rejected "cannot read its config $PWD/absent.yaml" --config absent.yaml
}

@test "kubelet's drop-ins override its config in its order, and its flag overrides them" {
    local flags=(--config kubelet.yaml --config-dir "$PWD/kubelet.d")
    start_containerd 2
    mkdir -p kubelet.d/20
    echo "containerRuntimeEndpoint: unix://$SOCKET" >kubelet.yaml
    echo 'containerRuntimeEndpoint: unix:///run/first.sock' >kubelet.d/20/first.conf
    echo 'port: 1' >kubelet.d/30.conf
    cp kubelet.yaml kubelet.d/40.yaml
    rejected "it uses unix:///run/first.sock, from $PWD/kubelet.d/20/first.conf" "${flags[@]}"
    accepted "${flags[@]}" --container-runtime-endpoint=unix://$SOCKET
    cp kubelet.yaml kubelet.d/20-second.conf
    accepted "${flags[@]}"
}

@test "a kubelet in a pod does not count" {
    start_containerd 2
    WRAPPER=(unshare --pid --fork --kill-child)
    rejected "no kubelet process runs here"
}

@test "beside an idle containerd the installer stops before it changes anything" {
    start_containerd 2
    rmdir /opt/lazaret
    unchanged_by run -1 busybox sh "$INSTALLER/launch" install /
    [[ $output == *"no kubelet process runs here"*k3s* ]]
    start_kubelet --container-runtime-endpoint=unix:///run/crio/crio.sock
    unchanged_by run -1 busybox sh "$INSTALLER/launch" install /
    [[ $output == *"kubelet does not use containerd.service"* ]]
    [[ ! -e /opt/lazaret ]]
    restarts_are 0
}
