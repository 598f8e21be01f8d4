#!/usr/bin/env bats

load helpers

# Profiles belong to the whole kernel, so ours has a name of its own and is removed again.
load_profile() {
    PROFILE=lazaret-test-$SRANDOM
    echo "profile $PROFILE flags=(attach_disconnected) { file, capability, signal, unix, deny /tmp/denied w, }" >profile
    apparmor_parser --skip-cache --add profile
}

teardown() {
    local status=0
    [[ -z ${PROFILE:-} ]] || apparmor_parser --skip-cache --remove "$SCRATCH/profile" || status=1
    clear_scratch && return "$status"
}

WRITER='touch /tmp/allowed && cat /proc/self/attr/current && touch /tmp/denied'

expect_confined() {
    output_is "$PROFILE (enforce)" "touch: /tmp/denied: Permission denied"
}

# bats test_tags=no-apparmor
@test "without AppArmor, a profile is an error" {
    refused_with '.process.apparmorProfile = "lazaret-absent"' lazaret-absent
}

# bats test_tags=apparmor
@test "a profile that is not loaded is an error" {
    refused_with '.process.apparmorProfile = "lazaret-absent"' lazaret-absent
}

@test "exec does not run under a profile that cannot be applied" {
    share_directory
    start_box
    run -255 lazaret exec --apparmor lazaret-absent box touch /shared/ran
    [[ ${output,,} == *apparmor* && ! -e shared/ran ]]
}

# bats test_tags=apparmor
@test "a profile confines init, with and without noNewPrivileges" {
    load_profile
    for flag in true false; do
        edit_config ".root.readonly = false | .process |= (.apparmorProfile = \"$PROFILE\" | .noNewPrivileges = $flag)"
        run -1 in_box "$WRITER"
        expect_confined
    done
}

# bats test_tags=apparmor
@test "exec inherits the container's profile" {
    load_profile
    edit_config ".root.readonly = false | .process.apparmorProfile = \"$PROFILE\""
    start_box
    run -1 lazaret exec box sh -c "$WRITER"
    expect_confined
}

# bats test_tags=apparmor
@test "exec --apparmor confines that process alone" {
    load_profile
    edit_config '.root.readonly = false'
    start_box
    run -1 lazaret exec --apparmor "$PROFILE" box sh -c "$WRITER"
    expect_confined
    run -0 lazaret exec box sh -c "$WRITER"
}

# bats test_tags=apparmor,x86-64
@test "the default profile lets ordinary work through, and denies the rest in init and in an exec" {
    PROFILE=lazaret-test-$SRANDOM
    sed "s/lazaret-default/$PROFILE/" "$BATS_TEST_DIRNAME/../../config/apparmor/lazaret-default" >profile
    apparmor_parser --skip-cache --config-file=/dev/null --add profile # With no ABI pinned for it.
    add_capability CAP_SYS_ADMIN
    edit_config ".root.readonly = false | .linux.readonlyPaths = [] | .process.apparmorProfile = \"$PROFILE\""
    script='exec 2>&1; touch /tmp/file; sleep 100 & kill $!; ps >/dev/null; echo name >/proc/self/comm; hostname -i
        echo 1 >/proc/sys/net/ipv4/ip_forward; echo 500 >/proc/self/oom_score_adj; mount -t tmpfs none /tmp
        probe --number=41 38 5 0; probe --number=41 2 1 0; true' # socket(), of the families ALG and INET.
    echo '127.0.0.1 lazaret' >"$ROOTFS/etc/hosts"
    run -0 in_box "$script"
    first=$output
    [[ ${#lines[@]} == 6 && ${lines[4]} == EACCES && ${lines[5]} == ok && ${lines[0]} == 127.0.0.1 && ${lines[3]} == mount:* ]]
    [[ ${lines[1]} == *"ip_forward: Permission denied" && ${lines[2]} == *"oom_score_adj: Permission denied" ]]
    set_script 'sleep 10000'
    start_box
    run -0 lazaret exec box sh -c "$script"
    [[ $output == "$first" ]]
}
