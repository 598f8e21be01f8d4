# For the escape-*.bats files. Their classes are numbered as in lazaret-security(7).
# shellcheck shell=bash

# The canary stands for a host directory. It holds the names that the runtime might write through a link.
make_canary() {
    local name
    CANARY=$SCRATCH/canary
    mkdir -p "$CANARY/directory"
    for name in file null console passwd; do echo "$name" >"$CANARY/$name"; done
    CANARY_BEFORE=$(describe_canary)
}

describe_canary() {
    find "$CANARY" -printf '%p %y %m %U:%G %s %T@ %C@\n'
}

canary_is_unchanged() {
    [[ -n ${CANARY_BEFORE-} && $(describe_canary) == "$CANARY_BEFORE" ]] || fail "the canary has changed${1:+: $1}"
}

drop_mount() {
    edit_config --arg path "$1" '.mounts |= map(select(.destination != $path))'
}
