# shellcheck shell=sh disable=SC2154 # ./node sets $here
# Finds the node's containerd, and moves it to a new config or back.

# These say that the config is ours, that a change is under way, and which config containerd did not survive.
created=/opt/lazaret/config-created
backup=/opt/lazaret/config-before.toml
failed=/run/lazaret-installer.failed.toml

property() {
    systemctl show --property="$1" --value containerd.service
}

find_containerd() {
    pid=$(property MainPID)
    [ "$pid" != 0 ] || die "containerd.service is not running; a containerd built into k3s or the like is not supported"
    containerd=$(readlink "/proc/$pid/exe")
    containerd=${containerd% (deleted)}
    ctr=$(PATH=${containerd%/*}:$PATH command -v ctr) || die "no ctr beside $containerd or on the PATH"
    config=$(flag 'c|config')
    config=${config:-/etc/containerd/config.toml}
    case $config in /*) ;; *) config=$(readlink "/proc/$pid/cwd")/$config ;; esac
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    sh "$here/edit-config" show "$containerd" "$config" >"$work/settings"
    address=$(flag 'a|address')
    address=${address:-$(setting grpc.address)}
    state=$(flag state)
    state=${state:-$(setting state)}
}

# flag NAMES: the value on containerd's command line.
flag() {
    tr '\0' '\n' <"/proc/$pid/cmdline" |
        awk -v flag="^--?($1)" 'last ~ flag "$" || sub(flag "=", "") { value = $0 } { last = $0 } END { print value }'
}

setting() {
    sed -n "s/^$1=//p" "$work/settings"
}

# prepare_config add | remove
prepare_config() {
    sh "$here/edit-config" "$1" "$containerd" "$config" >"$work/new"
}

# replace_file PATH SOURCE: in one step, keeping the mode and owner, and a symbolic link to it.
replace_file() {
    target=$1
    [ ! -e "$1" ] || target=$(realpath "$1")
    temporary=${target%/*}/.lazaret-new
    rm -f "$temporary"
    [ ! -e "$target" ] || cp -p "$target" "$temporary"
    cat "$2" >"$temporary"
    sync "$temporary"
    mv "$temporary" "$target"
}

write_config() {
    if [ -e $created ] && [ ! -s "$1" ]; then
        rm -f "$config" $created
    else
        mkdir -p "${config%/*}"
        replace_file "$config" "$1"
    fi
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

apply_config() {
    (cat "$config" 2>/dev/null || true) >"$work/old"
    if cmp -s "$work/old" "$work/new"; then
        [ -e $backup ] || return 0 # Or else an earlier run was cut short, perhaps before the restart.
    else
        require_safe_restart
        (umask 077 && replace_file $backup "$work/old")
        [ -e "$config" ] || touch $created
        write_config "$work/new"
    fi
    echo "Restarting containerd with a new $config"
    restart_containerd || roll_back
    rm -f $backup $failed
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
    # kubelet runs a failed installer again and again.
    if cmp -s $failed "$work/new"; then
        die "containerd did not come up with this config before; see its journal, and delete $failed to try again"
    fi
}

roll_back() {
    journalctl --unit=containerd.service --lines=200 --output=cat | grep -Ei 'error|fail' | tail -n 5
    write_config $backup
    rm $backup
    (umask 077 && cp "$work/new" $failed) || true
    restart_containerd || die "containerd did not come up with the new $config, NOR WITH THE OLD ONE, which is back"
    die "containerd did not come up with the new $config; it runs with the old one again"
}
