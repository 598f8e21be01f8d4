#!/usr/bin/env bats
# The workload's command, environment, working directory and fds.

load helpers

@test "the environment is the config's alone, and the last duplicate wins" {
    edit_config '.process.args = ["env"] | .process.env = ["PATH=/bin", "A=1", "HOME=/x", "B=a=b c", "A=2"]'
    LEAK=1 run -0 run_box
    output=$(sort <<<"$output") output_is A=2 "B=a=b c" HOME=/x PATH=/bin
}

@test "a missing or empty HOME comes from the image's passwd, or is /" {
    for row in '0 [] /root' '0 ["HOME="] /root' '1000 [] /home/guest' '4242 [] /'; do
        read -r uid env home <<<"$row"
        edit_config ".process |= (.args = [\"/bin/env\"] | .user.uid = $uid | .env = $env)"
        run -0 run_box
        output_is "HOME=$home"
    done
}

@test "a FIFO as /etc/passwd does not hang the start" {
    rm "$ROOTFS/etc/passwd"
    mkfifo "$ROOTFS/etc/passwd"
    run -0 in_box 'echo $HOME'
    output_is /
}

@test "long and odd values arrive intact" {
    edit_config '.process.env += ["LONG=" + "x" * 100000]
        | .process.args = ["sh", "-c", "echo ${#LONG}; printf \"[%s]\" \"$@\"", "sh", "a:b,c\nd", "", "é😀"]'
    run -0 run_box
    output_is 100000 "[a:b,c" "d][][é😀]"
}

@test "a name with a slash is found from cwd, any other through the config's PATH" {
    mkdir "$ROOTFS/opt"
    printf '#!/bin/sh\npwd\n' >"$ROOTFS/opt/...odd"
    chmod +x "$ROOTFS/opt/...odd"
    edit_config '.process.args = ["opt/...odd"]'
    run -0 run_box
    output_is /
    edit_config '.process |= (.args = ["...odd"] | .env = ["PATH=/absent:/opt"] | .cwd = "/etc")'
    run -0 run_box
    output_is /etc
}

@test "create fails for a command that is not in PATH" {
    refused_with '.process.args = ["nosuch"]' nosuch 'executable file not found in $PATH'
}

@test "create fails for a command that cannot run, in the words callers match" {
    install -m 700 "$ROOTFS/bin/probe" "$ROOTFS/bin/private"
    edit_config '.process.user = {uid: 1000, gid: 1000}'
    for row in "/absent:no such file or directory" "/etc/passwd:permission denied" "/bin/private:permission denied" \
        "/etc:permission denied|is a directory" "/etc/passwd/x:not a directory"; do
        refused_with ".process.args = [\"${row%:*}\"]" "${row%:*}"
        grep -qiE "${row#*:}" stderr.out
    done
}

@test "run fails when the exec itself does" {
    printf '#!/absent\n' >"$ROOTFS/bin/orphan"
    chmod +x "$ROOTFS/bin/orphan"
    edit_config '.process.args = ["/bin/orphan"]'
    run -1 run_box
    [[ ${output,,} == *"/bin/orphan"*"no such file or directory"* ]]
    assert_nothing_left
}

@test "the workload gets fds 0 to 2, whatever the caller leaked" {
    run -0 in_box 'ls /proc/1/fd; true' 7<"$SCRATCH" 200</etc/passwd
    output_is 0 1 2
    set_script 'exec sleep 10000'
    start_box
    run -0 lazaret exec box sh -c 'ls /proc/$$/fd; true' 7<"$SCRATCH" 200</etc/passwd
    output_is 0 1 2
}

@test "--preserve-fds passes that many more" {
    echo three >three
    echo four >four
    with_fds() { "$@" 3<three 4<four 5<four; }
    report='cat <&3; cat <&4; ls /proc/$$/fd; true'
    with_fds start_box
    run -0 with_fds lazaret exec --preserve-fds 2 box sh -c "$report"
    output_is three four 0 1 2 3 4
    lazaret delete --force box
    set_script "$report"
    run -0 with_fds run_box --preserve-fds 2
    output_is three four 0 1 2 3 4
}

@test "LISTEN_FDS is passed on only if LISTEN_PID is the runtime's" {
    set_script 'echo "$LISTEN_FDS/$LISTEN_PID"; ls /proc/1/fd; true'
    command=("$LAZARET" --root "$ROOT" run --bundle "$BUNDLE" box)
    run -0 bash -c 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$@" 3</dev/null' - "${command[@]}"
    output_is 1/1 0 1 2 3
    run -0 bash -c 'LISTEN_FDS=1 LISTEN_PID=1 exec "$@" 3</dev/null' - "${command[@]}"
    output_is / 0 1 2
}

@test "a user other than root can reopen its stdout" {
    edit_config '.process.user = {uid: 1000, gid: 1000}'
    run -0 in_box 'echo reopened >/dev/stdout'
    output_is reopened
}
