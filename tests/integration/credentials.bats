#!/usr/bin/env bats
# User, groups, capabilities, rlimits and the like.

load helpers

# Prints the named lines of the workload's /proc/self/status, with single spaces.
status_lines() {
    edit_config --arg program "/^($1):/ { \$1 = \$1; print }" '.process.args = ["awk", $program, "/proc/self/status"]'
    run_box
}

@test "the user and groups are exactly those asked for" {
    edit_config '.process.user = {uid: 1000, gid: 2000, additionalGids: [5, 70000]}'
    run -0 status_lines 'Uid|Gid|Groups'
    output_is "Uid: 1000 1000 1000 1000" "Gid: 2000 2000 2000 2000" "Groups: 5 70000"
}

@test "the caller's groups are not inherited" {
    set_script 'id -G'
    run -0 setpriv --groups 12,34 "$LAZARET" --root "$ROOT" run --bundle "$BUNDLE" box
    output_is 0
}

@test "the umask is the config's, or 022" {
    umask 077
    run -0 in_box umask
    output_is 0022
    edit_config '.process.user.umask = 23'
    run -0 run_box
    output_is 0027
}

@test "root gets the listed capabilities and nothing inheritable" {
    edit_config '["CAP_CHOWN", "CAP_KILL", "CAP_BPF"] as $set
        | .process.capabilities = {bounding: $set, permitted: $set, effective: $set}'
    run -0 status_lines 'Cap...'
    output_is "CapInh: 0000000000000000" "CapPrm: 0000008000000021" "CapEff: 0000008000000021" \
        "CapBnd: 0000008000000021" "CapAmb: 0000000000000000"
}

@test "another user keeps only ambient capabilities" {
    edit_config '["CAP_CHOWN", "CAP_KILL"] as $set | .process.user.uid = 1000
        | .process.capabilities = {bounding: $set, permitted: $set, effective: $set, inheritable: $set,
            ambient: ["CAP_KILL"]}'
    run -0 status_lines 'Cap...'
    output_is "CapInh: 0000000000000021" "CapPrm: 0000000000000020" "CapEff: 0000000000000020" \
        "CapBnd: 0000000000000021" "CapAmb: 0000000000000020"
}

@test "empty capability sets leave root none" {
    edit_config '.process.capabilities = {}'
    run -0 status_lines 'Cap(Eff|Bnd)'
    output_is "CapEff: 0000000000000000" "CapBnd: 0000000000000000"
}

@test "noNewPrivileges is set as asked" {
    run -0 status_lines NoNewPrivs
    output_is "NoNewPrivs: 1"
    edit_config '.process.noNewPrivileges = false'
    run -0 run_box
    output_is "NoNewPrivs: 0"
}

@test "rlimits are set" {
    edit_config '.process.rlimits = [{type: "RLIMIT_NOFILE", soft: 100, hard: 200},
        {type: "RLIMIT_CPU", soft: 60, hard: 61}]'
    run -0 in_box 'ulimit -Sn; ulimit -Hn; ulimit -St; ulimit -Ht'
    output_is 100 200 60 61
}

@test "an rlimit keeps all 64 bits" {
    set_script 'grep "file size" /proc/self/limits | grep -v core'
    edit_config '.process.rlimits = ["RAW"]'
    set_raw '{"type": "RLIMIT_FSIZE", "soft": 9007199254740993, "hard": 18446744073709551615}'
    run -0 run_box
    [[ $output =~ \ 9007199254740993\ +unlimited\  ]]
}

@test "oomScoreAdj applies to init and to exec" {
    edit_config '.process.oomScoreAdj = 567'
    start_box
    run -0 lazaret exec box cat /proc/1/oom_score_adj /proc/self/oom_score_adj
    output_is 567 567
}
