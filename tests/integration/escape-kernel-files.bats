#!/usr/bin/env bats
# Escapes through a fake of a file that the kernel should provide: /dev/null, the console and /proc.

load helpers
load escape

@test "class 5, fake /dev/null: the image's is used for neither masks nor stdin" {
    drop_mount /dev
    edit_config '.linux.maskedPaths += ["/etc/group"]'
    set_script 'stat -Lc %t:%T /etc/group /proc/1/fd/0'
    for fake in true touch "ln -s /etc/passwd" mkfifo mkdir; do
        rm -rf "$ROOTFS/dev/null"
        $fake "$ROOTFS/dev/null"
        run run_box </dev/null
        [[ $status == 1 && $output == *"'/dev/null'"* || $status == 0 && $output == $'1:3\n1:3' ]]
    done
}

# The runtime makes no devices in a /dev that is bound, so there the fake stays in place.
@test "class 5, fake /dev/null: nor is that of a volume on /dev" {
    mkdir volume
    edit_config '(.mounts[] | select(.destination == "/dev")) |= {destination, source: "../volume", options: ["bind"]}
        | .linux.maskedPaths += ["/etc/group"]'
    set_script 'stat -Lc %t:%T /etc/group /proc/1/fd/0'
    for fake in "true null" "touch null" "ln -s /etc/passwd null" "mknod null c 1 5"; do
        rm -f volume/null
        (cd volume && $fake)
        run -0 run_box </dev/null
        output_is 1:3 1:3
    done
}

@test "class 6, fake console: it is the inode of fd 0, whatever the image has there" {
    drop_mount /dev
    mkdir "$ROOTFS/dev/pts"
    touch "$ROOTFS"/dev/{console,ptmx,pts/0}
    edit_config '.process.terminal = true'
    run -0 in_box '[ /dev/console -ef /proc/1/fd/0 ] && stat -fc %T /dev/console' </dev/null
    [[ $output == *devpts* ]]
}

@test "class 6, fake console: a ptmx that is not that of a devpts is refused" {
    touch "$BUNDLE/file"
    edit_config '.process.terminal = true | .process.args = ["true"]
        | .mounts += [{destination: "/dev/pts/ptmx", source: "file", options: ["bind"]}]'
    run -1 run_box </dev/null
    [[ $output == *"open '/dev/pts/ptmx'"* ]]
    drop_mount /dev/pts
    run -1 run_box </dev/null
    [[ $output == *"not a devpts mount"* && ! -s $BUNDLE/file ]]
}

@test "class 6, fake console: a link cannot put it in /proc, or over a mask" {
    drop_mount /dev
    edit_config '.process.terminal = true | .linux.maskedPaths += ["/etc/group"]'
    set_script 'stat -c %t:%T /etc/group'
    ln -s /proc/sys/kernel/domainname "$ROOTFS/dev/console"
    run -1 run_box </dev/null
    [[ $output == *"leads into /proc"* ]]
    ln -sf /etc/group "$ROOTFS/dev/console"
    run -0 run_box </dev/null
    [[ $output == 1:3* ]]
}

@test "class 7, redirected procfs: sysctls and labels go to the kernel, whatever is mounted on /proc" {
    mkdir -p fake/{sys/net/ipv4,thread-self/attr/apparmor}
    touch fake/sys/net/ipv4/ip_default_ttl fake/thread-self/attr/{exec,apparmor/exec}
    # The hook runs in the container's mount namespace just before those writes, and covers both ways to a /proc.
    edit_config --arg script "mount --bind $SCRATCH/fake proc && mount --bind $SCRATCH/fake /proc" \
        '.linux.sysctl = {"net.ipv4.ip_default_ttl": "77"} | .process.apparmorProfile = "unconfined"
        | .hooks.createContainer = [{path: "/bin/sh", args: ["sh", "-c", $script]}]'
    create_box
    run -0 find fake -type f -size +0
    output_is
    run -0 nsenter --target "$PID" --net cat /proc/sys/net/ipv4/ip_default_ttl
    output_is 77
}

@test "class 7, redirected procfs: a link as /proc or /sys is refused" {
    for name in proc sys; do
        fresh_bundle
        mv "$ROOTFS/$name" "$ROOTFS/elsewhere"
        ln -s elsewhere "$ROOTFS/$name"
        refused "/$name"
    done
}

@test "class 7, redirected procfs: a mount inside /proc is refused, also through a link" {
    touch "$BUNDLE/file"
    ln -s /proc/sys/kernel "$ROOTFS/link"
    for path in /proc/sys/kernel/domainname /link/domainname; do
        refused_with ".mounts += [{destination: \"$path\", source: \"file\", options: [\"bind\"]}]" \
            "$path" "inside /proc"
    done
    refused_with '.mounts += [{destination: "/proc/1/attr", type: "tmpfs", source: "tmpfs"}]' /proc/1/attr
}
