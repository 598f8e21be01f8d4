# Loaded last by the tests of tiers. $LAZARET_ENGINES is what tests/engines has fetched.
# shellcheck shell=bash

export LAZARET_PATIENCE=$((LAZARET_PATIENCE * 4)) # An emulated guest is slow to boot.
ENGINES="engines: {runsc: $LAZARET_ENGINES/runsc, wasmer: $LAZARET_ENGINES/wasmer, kernel: $LAZARET_ENGINES/microvm, emulate: true}"

# Usage: use_tier TIER [YAML LINE]... Makes that the default policy, and leaves "contract" and "breed" here for it.
use_tier() {
    local -A needs=([process]=/ [gvisor]=$LAZARET_ENGINES/runsc [microvm]=$LAZARET_ENGINES/microvm [wasm]=$LAZARET_ENGINES/wasmer)
    [[ -e ${needs[$1]} ]] || skip "there is no ${needs[$1]}: see tests/engines"
    printf '%s\n' "tier: $1" "$ENGINES" 'env: {GREETING: hello}' "${@:2}" | write_policy default
    if [[ $1 != wasm ]]; then
        cp "$LAZARET_TOOLS"/{contract,breed} .
        return
    fi
    [[ -e /tmp/contract.wasm ]] || compile_modules
    cp /tmp/contract.wasm contract
    cp /tmp/breed.wasm breed
}

compile_modules() {
    local clang=(clang --target=wasm32-wasi --sysroot=/usr -O1 -Wall -Werror)
    "${clang[@]}" "$BATS_TEST_DIRNAME/tools/contract.c" -o /tmp/contract.wasm
    "${clang[@]}" "$BATS_TEST_DIRNAME/tools/breed.c" -o /tmp/breed.wasm -nostdlib -matomics -mbulk-memory \
        -Wl,--shared-memory,--import-memory,--max-memory=1048576,--no-entry
}

# Usage: contract [FLAG]... -- ARGUMENT...
contract() {
    local flags=()
    while [[ $1 != -- ]]; do flags+=("$1") && shift; done
    sandbox --in contract "${flags[@]}" -- ./contract "${@:2}"
}

# Usage: contract_request JQ_OBJECT ARGUMENT... Writes a body to the file "body".
contract_request() {
    base64 --wrap=0 contract | jq -Rc "{command: ([\"./contract\"] + \$ARGS.positional), files: {contract: .}} * $1" --args "${@:2}" >body
}

# Usage: start_process BODY. Detached, in $BOX. Sets $PROCESS to its route.
start_process() {
    expect 201 POST "$BOX/processes" "$1" || return
    PROCESS=$BOX/processes/$(jq -r .id <<<"$output")
}

process_has_printed() {
    expect 200 GET "$PROCESS/output?follow=false" &&
        [[ $(jq -j '.stdout // empty' <<<"$output") == *"$1"* ]]
}
