# shellcheck shell=sh disable=SC2154 # ./node sets $here
# Finds the node's containerd, and restarts it.

property() {
    systemctl show --property="$1" --value containerd.service
}

find_containerd() {
    pid=$(property MainPID)
    [ "$pid" != 0 ] || die "containerd.service is not running; a containerd built into k3s or the like is not supported"
    containerd=$(readlink "/proc/$pid/exe")
    containerd=${containerd% (deleted)}
    ctr=$(PATH=${containerd%/*}:$PATH command -v ctr) || die "no ctr beside $containerd or on the PATH"
    cd "$(readlink "/proc/$pid/cwd")" || die "cannot enter containerd's working directory, where its relative paths start"
    config=$(flag "$pid" 'c|config')
    config=$(absolute "$PWD" "${config:-/etc/containerd/config.toml}")
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    sh "$here/dump-config" "$containerd" "$config" >"$work/dump" 2>"$work/errors" ||
        die "containerd rejects $config: $(cat "$work/errors")"
    awk -f "$here/flatten.awk" "$work/dump" >"$work/settings"
    address=$(flag "$pid" 'a|address')
    # From 2.3 on it is a plugin's setting, whatever the file's version.
    address=${address:-$(setting plugins.io.containerd.server.v1.grpc.address)}
    address=${address:-$(setting grpc.address)}
    [ -n "$address" ] || die "cannot tell containerd's socket: '$containerd config dump' names none"
    state=$(flag "$pid" state)
    state=${state:-$(setting state)}
}

setting() {
    sed -n "s/^$1=//p" "$work/settings"
}

require_safe_restart() {
    case $(property KillMode) in
        process | none) ;;
        *) die "restarting containerd would kill the node's pods: containerd.service needs KillMode=process" ;;
    esac
    for unit in $(property RequiredBy) $(property BoundBy) $(property ConsistsOf); do
        if [ "$unit" != kubelet.service ] && [ "${unit##*.}" = service ] && systemctl is-active --quiet "$unit"; then
            die "restarting containerd would restart $unit too: stop that for the install, or register the handler by hand"
        fi
    done
}

# containerd starts even when the plugin that serves kubelet does not, so ask about that.
restart_containerd() {
    systemctl reset-failed containerd.service || true
    systemctl restart containerd.service || return
    for _ in $(seq 12); do
        if "$ctr" --address "$address" --timeout 10s plugins list >"$work/plugins"; then
            grep -Eq '^io\.containerd\.grpc\.v1 +cri .* ok *$' "$work/plugins"
            return
        fi
        sleep 5
    done
    return 1
}
