#!/usr/bin/env bats
# Escapes through a name in a tree that the image or a neighbour can shape.

load helpers
load escape
load launchers

# Usage: aim_links PATH:TARGET... For each in turn, makes PATH in the image an absolute, then a climbing, link to TARGET
# in the canary, and runs the container. The runtime may refuse; the canary may not change.
aim_links() {
    local row path prefix config
    config=$(<"$CONFIG")
    # Or a config that is always refused would pass.
    run -0 run_box
    for row; do
        for prefix in "" ../../../../../../..; do
            fresh_bundle
            echo "$config" >"$CONFIG"
            path=$ROOTFS${row%:*}
            rm -rf "$path"
            mkdir -p "${path%/*}"
            ln -s "$prefix$CANARY/${row#*:}" "$path"
            run run_box
            ((status <= 1)) || fail "$row: status $status"
            canary_is_unchanged "$row"
        done
    done
}

@test "class 3, image symlinks: links at the standard mount points leave the host alone" {
    make_canary
    set_script true
    aim_links /dev:. /dev:absent /proc:directory /sys:. /etc:. /etc/passwd:passwd
}

@test "class 3, image symlinks: links at mounts, devices, masks and the cwd leave the host alone" {
    make_canary
    echo source >source
    edit_config '.root.readonly = false | .process.cwd = "/work/here"
        | .mounts += [{destination: "/a/tmpfs", type: "tmpfs", source: "tmpfs", options: ["mode=700"]},
            {destination: "/b/file", source: "../source", options: ["bind"]}]
        | .linux.devices = [{path: "/c/node", type: "c", major: 1, minor: 3, fileMode: 384, uid: 5, gid: 5}]
        | .linux.maskedPaths += ["/masked"] | .linux.readonlyPaths += ["/frozen"]'
    set_script 'touch /a/tmpfs/new new; echo >/masked; touch /frozen/new; true'
    aim_links /a:. /a/tmpfs:directory /b:. /b/file:absent /c:. /c/node:file /masked:file /frozen:directory /work:.
}

@test "class 3, image symlinks: links in an image's own /dev leave the host alone" {
    make_canary
    drop_mount /dev
    set_script true
    aim_links /dev:. /dev/null:null /dev/zero:absent /dev/ptmx:file /dev/pts:absent /dev/fd:absent
}

@test "class 3, image symlinks: a link at /dev/console leaves the host alone" {
    make_canary
    edit_config '.mounts |= map(select(.destination != "/dev")) | .process.terminal = true'
    set_script true
    run -0 run_box </dev/null
    for target in console absent; do
        ln -sf "$CANARY/$target" "$ROOTFS/dev/console"
        background "$LAZARET_TOOLS/console" "$target.sock" </dev/null &>console.out
        wait_until test -S "$target.sock"
        run create_box --console-socket "$SCRATCH/$target.sock"
        ((status <= 1))
        canary_is_unchanged
        lazaret delete --force box
    done
}

@test "class 3, image symlinks: a mount through a link lands inside the root" {
    make_canary
    ln -s "../../../../..$CANARY" "$ROOTFS/link"
    edit_config '.mounts += [{destination: "/link/data", type: "tmpfs", source: "tmpfs"}]'
    run -0 in_box "grep -c ' $CANARY/data ' /proc/self/mounts"
    output_is 1
    [[ -d $ROOTFS$CANARY/data ]]
    canary_is_unchanged
}

@test "class 4, second lookup: only openat2 is given a path of several steps in the image" {
    mkdir -p "$ROOTFS"/marked/{copied/inner,masked,frozen}
    touch source "$ROOTFS/marked/copied/inner/marked-file"
    edit_config '.process.cwd = "/marked/cwd" | .process.args = ["true"]
        | .mounts += [{destination: "/marked/new/tmpfs", type: "tmpfs", source: "tmpfs", options: ["ro"]},
            {destination: "/marked/new/file", source: "../source", options: ["bind", "ro"]},
            {destination: "/marked/copied", type: "tmpfs", source: "tmpfs", options: ["tmpcopyup"]}]
        | .linux.devices = [{path: "/marked/nodes/null", type: "c", major: 1, minor: 3, uid: 5}]
        | .linux.maskedPaths += ["/marked/masked"] | .linux.readonlyPaths += ["/marked/frozen"]'
    traced %file run --bundle "$BUNDLE" box
    grep -E 'marked/|/marked' trace >lookups
    for name in cwd new/tmpfs new/file copied nodes masked frozen; do grep -q "/marked/$name\"" lookups; done
    run -1 grep -v 'openat2(.*RESOLVE_IN_ROOT' lookups
}

@test "class 4, second lookup: a volume that keeps swapping a directory for a link leaves the host alone" {
    make_canary
    share_directory
    set_script true
    mkdir shared/a
    ln -s "$CANARY" shared/b
    # Where the link leads inside the root, so that fewer outcomes of a lookup end the run early.
    mkdir -p "$ROOTFS$CANARY/"{0..19}
    edit_config '.mounts += [range(20) | {destination: "/shared/a/\(.)", type: "tmpfs", source: "tmpfs"}]'
    made=0
    for seed in {1..10}; do
        launch_through env "$NO_LEAK_CHECK" "$LAZARET_TOOLS/exchange" "$seed" shared/a shared/b
        run run_box
        ((status <= 1))
        made=$((made + $(find shared -mindepth 2 -delete -print | wc -l)))
    done
    canary_is_unchanged
    ((made >= 10))
}

@test "class 8, read-only root: no list of mounts leaves it writable" {
    mkdir volume
    cp -a "$ROOTFS" other
    ln -s / "$ROOTFS/top"
    ln -s .. "$ROOTFS/etc/up"
    ln -s "$ROOTFS" volume/back
    set_script 'touch /written'
    config=$(<"$CONFIG")
    volume='source: "../volume", options: ["rbind", "rw"]'
    other='source: "../other", options: ["rbind", "rw"]'
    # Each row is the outcome, and the mounts that come first.
    for row in "Read-only file system:" \
        "Read-only file system:{destination: \"/\", $other}" \
        'Read-only file system:{destination: "/", options: ["remount", "bind", "rw"]}' \
        "Read-only file system:{destination: \"$ROOTFS/tmp\", $volume}, {destination: \"${SCRATCH}\", $volume}" \
        "would cover the root:{destination: \"/top\", $other}" \
        "would cover the root:{destination: \"/etc/up\", $other}"; do
        echo "$config" >"$CONFIG"
        edit_config ".mounts = [${row#*:}] + .mounts"
        run -1 run_box
        [[ $output == *"${row%%:*}"* && -z $(find . -name written) ]]
    done
}

@test "class 8, read-only root: nor does a root whose path comes to lead elsewhere" {
    edit_config '.hooks.createRuntime = [{path: "/bin/sh", args: ["sh", "-c", "mv rootfs moved && mkdir rootfs"]}]'
    run -1 in_box 'touch /written'
    [[ $output == *"Read-only file system" && -d $BUNDLE/moved && ! -e $BUNDLE/moved/written ]]
}
