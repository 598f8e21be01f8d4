#!/usr/bin/env bats
# Compiled filters are kept in the state root. Whatever happens to them, the profile decides.

load helpers
load seccomp

setup() {
    make_scratch
    CACHE=$ROOT/.seccomp@cache
    edit_config '.process.args = ["probe", "3", "2"]'
}

expect_outcome() {
    run -0 run_box
    output_is "$1"
}

# Runs a profile that answers EDOM, and sets $ENTRY to the file that this caches.
warm_cache() {
    set_errno 33
    expect_outcome EDOM
    local entries=("$CACHE"/*)
    ENTRY=${entries[0]}
    [[ ${#entries[@]} == 1 && -f $ENTRY ]]
}

@test "a filter is cached for its owner alone, and reused" {
    umask 0
    warm_cache
    [[ $(stat -c %a:%u "$CACHE") == 700:0 && -z $(find "$ENTRY" -perm /022) ]]
    before=$(stat -c '%n %i %y' "$CACHE"/*)
    expect_outcome EDOM
    [[ $(stat -c '%n %i %y' "$CACHE"/*) == "$before" ]]
    run -0 lazaret list --quiet
    [[ -z $output ]]
}

@test "a changed profile never gets the old filter" {
    set_rules '{action: "SCMP_ACT_ERRNO", errnoRet: 33,
        args: [{index: 0, op: "SCMP_CMP_MASKED_EQ", value: 1, valueTwo: 1}]}'
    expect_outcome EDOM
    original=$(<"$CONFIG")
    for row in '.errnoRet = 34:ERANGE' '.names = ["mlockall"]:ok' '.action = "SCMP_ACT_TRACE":ENOSYS' \
        '.args[0].index = 1:ok' '.args[0].value = 3:ok' '.args[0].valueTwo = 0:ok' \
        '.args[0].op = "SCMP_CMP_EQ":ok' '.:EDOM'; do
        echo "$original" >"$CONFIG"
        edit_config ".linux.seccomp.syscalls[0] |= (${row%:*})"
        expect_outcome "${row##*:}"
    done
}

@test "a changed default never gets the old filter" {
    set_rules '{action: "SCMP_ACT_ERRNO", names: ["mlockall"]}'
    expect_outcome ok
    edit_config '.linux.seccomp.defaultAction = "SCMP_ACT_KILL_PROCESS"'
    run -159 run_box
    output_is
}

# bats test_tags=x86-64
@test "changed architectures never get the old filter" {
    set_errno 33 'architectures: ["SCMP_ARCH_X86_64", "SCMP_ARCH_X86"]'
    run -0 probe_each --abi=x86
    output_is EDOM
    set_errno 33 'architectures: ["SCMP_ARCH_X86_64", "SCMP_ARCH_X32"]'
    expect_outcome status-159
}

@test "a truncated or extended entry is not used" {
    warm_cache
    cp "$ENTRY" good
    for size in 0 1 -8 +8; do
        cp good "$ENTRY"
        truncate --size="$size" "$ENTRY"
        expect_outcome EDOM
    done
}

@test "an entry with a changed byte is not used" {
    warm_cache
    # The filter's answer is SECCOMP_RET_ERRNO | 33, little-endian. Make it 34.
    cp "$ENTRY" good
    sed 's/\x21\x00\x05\x00/\x22\x00\x05\x00/g' good >"$ENTRY"
    run -1 cmp good "$ENTRY"
    expect_outcome EDOM
}

@test "another profile's entry is not used" {
    warm_cache
    set_errno 34
    expect_outcome ERANGE
    cp "$(find "$CACHE" -type f ! -path "$ENTRY")" "$ENTRY"
    set_errno 33
    expect_outcome EDOM
}

@test "an entry that someone else could have written is replaced" {
    warm_cache
    for change in "chmod g+w" "chmod o+w" "chown 1000"; do
        $change "$ENTRY"
        before=$(stat -c %i "$ENTRY")
        expect_outcome EDOM
        [[ $(stat -c %i "$ENTRY") != "$before" && -z $(find "$ENTRY" -perm /022 -o ! -uid 0) ]]
    done
}

@test "an entry that is a link or a FIFO is neither written through nor waited on" {
    warm_cache
    echo untouched >target
    ln -sf "$SCRATCH/target" "$ENTRY"
    expect_outcome EDOM
    [[ $(<target) == untouched ]]
    rm "$ENTRY"
    mkfifo "$ENTRY"
    expect_outcome EDOM
}

@test "exec stays filtered once the cache is gone" {
    set_errno 33
    set_script 'exec sleep 10000'
    start_box
    rm -r "$CACHE"
    run -0 lazaret exec box probe
    output_is EDOM
}
