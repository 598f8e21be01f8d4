#!/usr/bin/env bats
# Seccomp listeners and flags.

load helpers
load launchers
load seccomp
load spec

notify_agent() {
    set_rules '{action: "SCMP_ACT_NOTIFY"}' "listenerPath: \"$SCRATCH/peer.sock\", listenerMetadata: \"note\""
}

# The agent answers EDOM.
agent_serves_init_and_exec() {
    notify_agent
    set_script 'probe; exec sleep 10000'
    start_peer agent
    create_box
    lazaret start box
    wait_until has_printed EDOM
    run -0 lazaret exec --pid-file exec.pid box probe
    output_is EDOM
    run -0 jq --slurp . peer.out
    output_json --argjson init "$PID" --argjson exec "$(<exec.pid)" --arg bundle "$BUNDLE" \
        'map([.fds, .metadata, .pid, .state.id, .state.pid, .state.status, .state.bundle]) == [
            [["seccompFd"], "note", $init, "box", $init, "creating", $bundle],
            [["seccompFd"], "note", $exec, "box", $init, "running", $bundle]]'
    # With the listener, the workload could answer its own calls.
    run -0 ls "/proc/$PID/fd"
    output_is 0 1 2
}

@test "an agent gets the listeners of init and exec, and answers their calls" {
    agent_serves_init_and_exec
}

@test "an agent serves a user without noNewPrivileges" {
    edit_config '.process |= (.noNewPrivileges = false | .user = {uid: 1000, gid: 1000})'
    agent_serves_init_and_exec
}

@test "an agent serves an ordinary user's container" {
    use_ordinary_user
    agent_serves_init_and_exec
}

@test "a listener with no agent is refused, and an agent with nothing to hear is not called" {
    notify_agent
    refused listenerPath peer.sock
    refused_with 'del(.linux.seccomp.listenerPath)' listenerPath
    refused_with '.linux.seccomp.syscalls[0].names = ["write"]' write
    edit_config '.linux.seccomp.syscalls[0].action = "SCMP_ACT_ERRNO"'
    run -0 in_box probe
    output_is EPERM
}

@test "the flags reach the kernel, and an unknown one is refused" {
    set_errno 33
    refused_with '.linux.seccomp.flags = ["SECCOMP_FILTER_FLAG_NOSUCH"]' NOSUCH
    edit_config '.process.args = ["true"]'
    for flag in SECCOMP_FILTER_FLAG_{LOG,SPEC_ALLOW}; do
        edit_config --arg flag "$flag" '.linux.seccomp.flags = [$flag]'
        traced seccomp run --bundle "$BUNDLE" box
        grep -F "seccomp(SECCOMP_SET_MODE_FILTER, $flag, {len=" trace
    done
}
