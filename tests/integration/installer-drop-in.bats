#!/usr/bin/env bats
# When the Kubernetes installer puts the handler in a file of its own, as containerd judges it.

load helpers
load installer

# importing VERSION ENTRY…: writes a config that has a setting of its own to lose.
importing() {
    local table=$RUNTIME entries
    (($1 > 2)) || table=$CRI
    printf -v entries '"%s", ' "${@:2}"
    printf '%s\n' "version = $1" "imports = [$entries]" "[$table.containerd.runtimes.runc]" \
        'runtime_type = "io.containerd.runc.v2"' 'cni_max_conf_num = 7' >"$config"
}

@test "2.3's default config, with the systemd driver, gets a drop-in, whose folder goes with it" {
    /tmp/containerds/2.3 config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' >"$config"
    round_trip 2.3 true "$drop_in"
}

@test "the drop-in has the config's version, not containerd's" {
    for pair in 2:2 2:3 2.3:2 2.3:3 2.3:4; do
        importing "${pair#*:}" '/etc/containerd/conf.d/*.toml'
        edit "${pair%:*}" add
        has_handler "${pair%:*}" false
        grep -x "version = ${pair#*:}" "$drop_in"
        edit "${pair%:*}" remove
    done
}

@test "the folder that 2.3 lists by default is used only if the config names it" {
    mkdir /etc/containerd/conf.d
    round_trip 2.3 false
    echo 'version = 4' >"$config"
    run -0 /tmp/containerds/2.3 --config "$config" config dump
    [[ $output == *"imports = ['/etc/containerd/conf.d/*.toml']"* ]]
    round_trip 2.3 false
    rmdir /etc/containerd/conf.d
    importing 4 'own.d/*.toml'
    round_trip 2.3 false /etc/containerd/own.d/lazaret.toml
}

@test "a relative entry starts at the config, and the drop-in's name fits the pattern" {
    touch /etc/containerd/plain.toml
    importing 3 plain.toml './a folder/*-runtime.conf'
    round_trip 2 false '/etc/containerd/a folder/lazaret-runtime.conf'
    importing 3 '*.toml'
    round_trip 2 false /etc/containerd/lazaret.toml
}

@test "where no drop-in can be written the config gets the block" {
    importing 3 '*/runtime.toml' '/usr/absent/*.toml' '/usr/*.toml' 'conf.d/*.toml'
    mkdir /etc/containerd/conf.d
    echo 'version = 3 # Not ours.' >"$drop_in"
    round_trip 2 false
}

@test "others' drop-ins stay, and the default runtime may be in one" {
    importing 3 'conf.d/*.toml'
    mkdir /etc/containerd/conf.d
    printf '%s\n' 'version = 3' "[$RUNTIME.containerd]" 'default_runtime_name = "gpu"' "[$RUNTIME.containerd.runtimes.gpu]" \
        'runtime_type = "io.containerd.runc.v2"' 'options = {SystemdCgroup = true}' >/etc/containerd/conf.d/99-gpu.toml
    round_trip 2 true "$drop_in"
}

@test "a folder that the installer made stays once it has another's file" {
    importing 3 'conf.d/*.toml'
    edit 2 add
    touch /etc/containerd/conf.d/later.toml
    edit 2 remove
    run -0 ls -A /etc/containerd/conf.d
    output_is later.toml
}

@test "a containerd whose imports replace all CRI settings gets no drop-in, even with none to lose yet" {
    # 2.1, but with an imported file in place of the config. Unlike 1.7, it shows no harm from a drop-in today.
    cat >/tmp/containerds/replacing <<'END'
#!/bin/bash
[[ $1 == --config ]] || exec /tmp/containerds/2 "$@"
cd "${2%/*}"
last=$2 entry=$(sed -n 's/^imports = ."\([^"]*\)".*/\1/p' "$2")
for file in $entry; do [[ ! -e $file ]] || last=$file; done
/tmp/containerds/2 --config "$last" config dump | sed "s|^imports = .*|imports = ['$entry']|"
END
    chmod +x /tmp/containerds/replacing
    for containerd in 1.7 replacing; do
        importing 2 'conf.d/*.toml'
        round_trip $containerd false
        printf 'version = 2\nimports = ["conf.d/*.toml"]\n' >"$config"
        round_trip $containerd false
    done
}

@test "the block of release 0.1 moves to a drop-in with no restart, and is removed before or after that" {
    for containerd in 2 2.3; do
        importing 2 'conf.d/*.toml'
        cp "$config" original
        before=$(snapshot)
        append_block_of_0_1
        edit $containerd remove
        diff <(echo "$before") <(snapshot)

        append_block_of_0_1
        run -0 edit $containerd add
        output_is ""
        cmp original "$config"
        has_handler $containerd false
        edit $containerd remove
        diff <(echo "$before") <(snapshot)
    done
}

@test "the block of release 0.1 stays where there is no drop-in, and a config that 0.1 made is deleted" {
    importing 2 'conf.d/*.toml'
    append_block_of_0_1
    unchanged_by run -0 edit 1.7 add
    output_is ""

    rm "$config"
    append_block_of_0_1
    sed -i '/^# BEGIN/a version = 2' "$config"
    touch /opt/lazaret/config-created
    edit 2.3 add
    has_handler 2.3 false
    edit 2.3 remove
    run -0 ls -A /etc/containerd
    output_is ""
}

@test "the handler follows the config's imports, and leaves no drop-in behind" {
    importing 3 'conf.d/*.toml'
    edit 2 add
    importing 3 'other.d/*.toml'
    edit 2 add
    run -0 find /etc/containerd -mindepth 1 ! -name config.toml
    output_is /etc/containerd/other.d /etc/containerd/other.d/lazaret.toml
    echo 'version = 3' >"$config"
    edit 2 add
    has_handler 2 false
    run -0 ls -A /etc/containerd
    output_is config.toml
}

@test "removal finds a drop-in that is no longer imported, or whose record is lost" {
    importing 3 'conf.d/*.toml'
    edit 2 add
    echo 'version = 3' >"$config"
    run -0 edit 2 remove
    output_is ""
    [[ ! -e /etc/containerd/conf.d ]]

    importing 3 'conf.d/*.toml'
    edit 2 add
    rm /opt/lazaret/drop-in
    edit 2 remove
    [[ ! -e /etc/containerd/conf.d ]]
}

@test "settings put in the drop-in are not dropped" {
    importing 3 'conf.d/*.toml'
    edit 2 add
    printf '[debug]\nlevel = "warn"\n' >>"$drop_in"
    refused 2 add "$drop_in would also change: debug.level"
    refused 2 remove "$drop_in would also change: debug.level"
}

@test "a later drop-in that overrides the handler is refused" {
    importing 3 'conf.d/*.toml'
    edit 2 add
    printf '%s\n' 'version = 3' "[$RUNTIME.containerd.runtimes.lazaret.options]" 'BinaryName = "runc"' \
        >/etc/containerd/conf.d/z.toml
    refused 2 add "a different handler"
}

@test "a missing import, with which containerd would not start again, is refused" {
    for entry in absent.toml /etc/containerd/absent.toml; do
        importing 3 $entry
        run -1 /tmp/containerds/2 --config "$config"
        [[ $output == *"absent.toml: no such file"* ]]
        refused 2 add "imports $entry, which does not exist"
    done
}
