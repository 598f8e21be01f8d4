#!/usr/bin/env bats
# Bad input gets one line that names the field or path, and leaves nothing.

load helpers

@test "a missing bundle, config or root file system is named" {
    refused_with '.root.path = "absent"' absent "No such file or directory"
    rm "$CONFIG"
    refused config.json "No such file or directory"
    BUNDLE=$SCRATCH/nowhere refused nowhere "No such file or directory"
}

@test "a config that is not a JSON object is refused" {
    for text in "" "{" "[]" '{"process": }' "$(<"$CONFIG") trailing" "$(printf '%100000s' "" | tr ' ' '[')"; do
        echo "$text" >"$CONFIG"
        refused config.json
    done
}

@test "a value of the wrong type is named by its path" {
    refused_with '.process.terminal = "yes"' process.terminal
    refused_with '.process.args = "sh"' process.args
    refused_with '.process.env = ["A=1", 2]' 'process.env[1]'
    refused_with '.mounts[1].options = {}' 'mounts[1].options'
    refused_with '.linux.resources.memory.limit = "1G"' linux.resources.memory.limit
}

@test "a number out of range is named by its path" {
    refused_with '.process.rlimits = [{type: "RLIMIT_NOFILE", soft: 1, hard: -1}]' 'process.rlimits[0].hard'
    for uid in -1 1.5 4294967296; do
        refused_with ".process.user.uid = $uid" process.user.uid
    done
    edit_config '.process.rlimits = [{type: "RLIMIT_NOFILE", soft: 1, hard: "RAW"}]'
    set_raw 18446744073709551616
    refused 'process.rlimits[0].hard'
}

@test "uid 4294967295, which to the kernel means no change, is refused" {
    refused_with '.process.user.uid = 4294967295'
}

@test "a missing field is named" {
    refused_with '.process.args = []' args
    refused_with 'del(.root)' root
    refused_with '.mounts += [{type: "tmpfs", source: "tmpfs"}]' destination
    refused_with '.linux.namespaces += [{}]' namespace
}

@test "an unknown or repeated name is quoted" {
    refused_with '.linux.namespaces += [{type: "nosuch"}]' nosuch
    refused_with '.linux.namespaces += [{type: "ipc"}]' ipc
    refused_with '.process.rlimits = [{type: "RLIMIT_NOSUCH", soft: 1, hard: 1}]' RLIMIT_NOSUCH
    refused_with '.linux.rootfsPropagation = "nosuch"' nosuch
}

@test "a bad cwd is named" {
    refused_with '.process.cwd = "relative"' cwd
    refused_with '.process.cwd = "/etc/passwd"' /etc/passwd "Not a directory"
}

@test "an rlimit that the kernel refuses is an error" {
    refused_with '.process.rlimits = [{type: "RLIMIT_CPU", soft: 2, hard: 1}]' RLIMIT_CPU
}

@test "a NUL in a string is refused, not cut off" {
    refused_with '.process.args = ["true\u0000hidden"]'
    refused_with '.linux.maskedPaths += ["/etc\u0000/group"]'
}

@test "a newline in a bad value does not split the message" {
    refused_with '.root.path = "absent\nsecond"' absent second
}

@test "a pid file that cannot be written is named" {
    run -1 lazaret run --bundle "$BUNDLE" --pid-file absent/pid box
    [[ ${#lines[@]} == 1 && $output == *absent/* ]]
    assert_nothing_left
}

@test "a config that names a policy is refused" {
    refused_with '.annotations["io.lazaret.policy"] = "default"' io.lazaret.policy
}

@test "unknown keys and nulls are ignored" {
    edit_config '.future = {a: [1]} | .process.future = true | .hooks = null | .annotations = null
        | .process.rlimits = null | .linux.seccomp = null | .linux.resources.memory = null'
    run -0 in_box 'echo ran'
    output_is ran
}
