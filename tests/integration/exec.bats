#!/usr/bin/env bats

load helpers

@test "exec passes stdio through and returns the exit code" {
    start_box
    run -42 --separate-stderr lazaret exec box sh -c 'cat; echo complaint >&2; exit 42' <<<input
    [[ $output == input && $stderr == complaint ]]
    run -143 lazaret exec box sh -c 'kill -TERM $$'
}

# bats test_tags=cgroup
@test "exec --detach joins every namespace and cgroup, and leaves no parent between" {
    edit_config '.linux.namespaces |= (. + [{type: "cgroup"}, {type: "time"}] | unique)'
    start_box
    lazaret exec --detach --pid-file exec.pid box sleep 10000 &>exec.out
    guest=$(<exec.pid)
    [[ $(stat -c %s exec.pid) == "${#guest}" ]]
    wait_until grep -qx sleep "/proc/$guest/comm"
    grep -qx 'PPid:.1' "/proc/$guest/status"
    [[ $(readlink "/proc/$guest"/ns/*) == "$(readlink "/proc/$PID"/ns/*)" ]]
    [[ $(<"/proc/$guest/cgroup") == "$(<"/proc/$PID/cgroup")" && /proc/$guest/root -ef $ROOTFS ]]
}

@test "exec inherits the config's process, and flags override it" {
    edit_config '.process.cwd = "/etc" | .process.env += ["A=config", "B=config"] | .process.user = {uid: 5, gid: 6}'
    start_box
    report='echo $(pwd) $A $B $(id -u) $(id -G)'
    run -0 lazaret exec box sh -c "$report"
    output_is "/etc config config 5 6"
    run -0 lazaret exec --cwd /tmp -e B=flag -u 1000:1001 -g 20 -g 30 box sh -c "$report"
    output_is "/tmp config flag 1000 1001 20 30"
}

@test "flags after the id belong to the command" {
    start_box
    run -0 lazaret exec box echo --detach -u 5 --help
    output_is "--detach -u 5 --help"
}

@test "exec --process takes the whole process from a file" {
    start_box
    jq -n '{cwd: "/tmp", env: ["PATH=/bin", "A=file"], user: {uid: 7, gid: 8},
        args: ["sh", "-c", "echo $(pwd) $A $(id -u) $(id -g) $(ulimit -n); "
            + "grep -E \"^Cap(Inh|Bnd)\" /proc/self/status"],
        rlimits: [{type: "RLIMIT_NOFILE", soft: 77, hard: 77}], capabilities: {bounding: ["CAP_CHOWN"]}}' >process.json
    run -0 lazaret exec --process process.json box
    output_is "/tmp file 7 8 77" $'CapInh:\t0000000000000000' $'CapBnd:\t0000000000000001'
}

@test "exec --cap adds a capability without making it inheritable" {
    edit_config '.process.capabilities = {bounding: ["CAP_KILL"], permitted: ["CAP_KILL"], effective: ["CAP_KILL"]}'
    start_box
    run -0 lazaret exec --cap CAP_CHOWN box awk '/^Cap/ { print $1, substr($2, 13) }' /proc/self/status
    output_is "CapInh: 0000" "CapPrm: 0021" "CapEff: 0021" "CapBnd: 0021" "CapAmb: 0000"
}

@test "exec --no-new-privs sets the flag" {
    edit_config '.process.noNewPrivileges = false'
    start_box
    run -0 lazaret exec box grep NoNewPrivs /proc/self/status
    output_is $'NoNewPrivs:\t0'
    run -0 lazaret exec --no-new-privs box grep NoNewPrivs /proc/self/status
    output_is $'NoNewPrivs:\t1'
}

@test "exec -u takes whole numbers only" {
    start_box
    run -0 lazaret exec -u 1 box id -u
    output_is 1
    for user in -1 1x root :5 5:x 4294967295 4294967296 18446744073709551616; do
        run -255 lazaret exec --user="$user" box true
    done
}

@test "exec reports a command it cannot run in the words callers match" {
    start_box
    run -255 lazaret exec box nosuch
    [[ ${#lines[@]} == 1 && $output == *nosuch*'executable file not found in $PATH'* ]]
    run -255 lazaret exec --detach box /etc/passwd
    [[ ${output,,} == *"permission denied"* ]]
    run -255 lazaret exec --cwd /absent box true
    [[ ${output,,} == */absent*"no such file or directory"* ]]
    has_processes 1
}

@test "exec names a bad process file" {
    start_box
    run -255 lazaret exec --process absent.json box
    [[ $output == *absent.json* ]]
    echo '{"cwd": "/", "args": "true"}' >process.json
    run -255 lazaret exec --process process.json box
    [[ ${#lines[@]} == 1 && $output == *args* ]]
}

@test "exec works in a created container, but not in a stopped or unknown one" {
    create_box
    run -0 lazaret exec box echo early
    output_is early
    has_status created
    lazaret kill box KILL
    wait_until has_status stopped
    run -255 lazaret exec box true
    [[ $output == *stopped* || $output == *"not running"* ]]
    run -255 lazaret exec absent true
    [[ $output == *"does not exist"* ]]
}

@test "exec ignores later edits to the config" {
    edit_config '.process.env += ["A=original"]'
    start_box
    edit_config '.process.env += ["A=edited"]'
    run -0 lazaret exec box sh -c 'echo $A'
    output_is original
}
