#!/usr/bin/env bats
# Ubuntu's kernel.apparmor_restrict_unprivileged_userns. Files stand in for the kernel's, and a script for
# apparmor_parser, so no setting is changed and no profile loaded.
# shellcheck disable=SC2016 # The inner shells expand these.

load helpers
load sandbox
load tier

PROFILES=$BATS_TEST_DIRNAME/../../config/apparmor
CAUSE='kernel.apparmor_restrict_unprivileged_userns is set: '

# Usage: with_setting VALUE COMMAND... If there is a directory "attr", it stands in for the command's own in /proc.
# A sandbox can mount a /proc only while a whole one is in view.
with_setting() {
    mkdir -p kernel/random whole-proc
    cat /proc/sys/kernel/random/boot_id >kernel/random/boot_id
    echo "$1" >kernel/apparmor_restrict_unprivileged_userns
    printf '%s\n' '#!/bin/sh' "cat >>$SCRATCH/loaded" | install /dev/stdin parser
    unshare --mount sh -ec 'mount --bind /proc whole-proc; mount --bind kernel /proc/sys/kernel
        mount --bind parser /sbin/apparmor_parser
        [ ! -d attr ] || mount --bind attr /proc/$$/task/$$/attr
        exec "$@"' - "${@:2}"
}

# Usage: doctor_as LABEL [WRAPPER]...
doctor_as() {
    mkdir -p attr/apparmor
    echo "$1" >attr/apparmor/current
    PATH=/usr/sbin:/usr/bin with_setting 1 "${@:2}" "$LAZARET" --root "$ROOT" --data "$DATA" --policies "$POLICIES" doctor
}

@test "every profile compiles, and none attaches to a program" {
    local profile
    for profile in "$PROFILES"/lazaret-{browser,default,userns}; do
        apparmor_parser --skip-kernel-load --skip-cache --kernel-features /etc/apparmor.d/abi/3.0 "$profile"
        grep -x "profile ${profile##*/} flags=([a-z_,]*) {" "$profile"
    done
}

# bats test_tags=no-apparmor
@test "gVisor and the browser policy need the profile, and fail with the cause if they cannot enter it" {
    local flag
    use_tier process
    [[ -e $LAZARET_ENGINES/runsc ]] || skip "there is no runsc: see tests/engines"
    for flag in --tier=gvisor --policy=browser; do
        run -125 with_setting 1 "${SANDBOX[@]}" $flag -- true
        [[ $output == *"${CAUSE}enter the profile 'lazaret-userns'"* ]]
        cmp loaded "$PROFILES/lazaret-userns"
        rm loaded
        with_setting 0 "${SANDBOX[@]}" $flag -- true
        [[ ! -e loaded ]]
    done
}

# bats test_tags=no-apparmor
@test "root's other sandboxes do without the profile" {
    with_setting 1 "${SANDBOX[@]}" -- true
    [[ ! -e loaded ]]
}

# bats test_tags=no-apparmor
@test "an ordinary user is told to have root load the profile" {
    mkdir bin own
    cp "${LAZARET%/*}"/lazaret{,-agent,-init} bin
    chown 1234:1234 own
    local user=(setpriv --reuid 1234 --regid 1234 --clear-groups bin/lazaret --root own/root --data own/data)
    run -125 with_setting 1 "${user[@]}" sandbox run -- true
    [[ $output == *"$CAUSE"*"'lazaret-userns' is not loaded; have root run 'lazaret doctor'"* ]]
    run -1 with_setting 1 "${user[@]}" doctor
    [[ $output == *"unshare   absent  $CAUSE"*"fix: "*"UBUNTU in lazaret-install(7)"* ]]
}

# bats test_tags=no-apparmor
@test "a process with no profile enters ours, and one with a profile keeps it" {
    run -0 doctor_as unconfined
    [[ $output == *"unshare   ok      kernel.apparmor_restrict_unprivileged_userns is set"* ]]
    [[ $(<attr/apparmor/current) == 'changeprofile lazaret-userns' ]]
    run -0 doctor_as 'mine (unconfined)'
    [[ $output == *"unshare   ok "* && $(<attr/apparmor/current) == 'mine (unconfined)' ]]
}

# bats test_tags=no-apparmor
@test "where the profile does not help, doctor names the cause and the fix" {
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 # The leak checker cannot work under a tracer.
    run doctor_as unconfined strace --daemonize --follow-forks --output=/dev/null --trace=unshare --inject=unshare:error=EPERM:when=2
    [[ $output == *"unshare   absent  ${CAUSE}it denies user namespaces in spite of a profile; give lazaret one"* ]]
    [[ $(<attr/apparmor/current) == 'changeprofile unconfined'* ]]
}
