# Loaded last by the upgrade-*.bats files. Each test installs the previous release, lets it store and start things, and
# upgrades. $LAZARET_PREVIOUS is what tests/previous has built. The lab's guest cannot build it, so these tests carry
# none of the tags that select a test there.
# shellcheck shell=bash

# From now on every helper runs the previous release.
install_previous() {
    [[ -n $LAZARET_PREVIOUS ]] || skip "the previous release's commit is not in this clone: see tests/previous"
    CURRENT=${LAZARET%/*} INSTALLED=$SCRATCH/installed
    cp -r "$LAZARET_PREVIOUS" "$INSTALLED"
    LAZARET=$INSTALLED/lazaret
    SANDBOX[0]=$LAZARET AGENT[0]=$LAZARET-agent
}

# Replaces the programs under the processes that run them, as a package manager does.
upgrade() {
    local program
    for program in "${INSTALLED:?}"/*; do
        ln --symbolic --force "$CURRENT/${program##*/}" "$program"
    done
}

# Usage: is_previous NAME PROGRAM. Succeeds if the only process of that name runs the previous release's program.
is_previous() {
    cmp "/proc/$(pgrep -x "$1")/exe" "$LAZARET_PREVIOUS/$2"
}

# Usage: still_holds OLD_JSON NEW_JSON. Objects may have gained keys, and nothing else may differ.
still_holds() {
    # shellcheck disable=SC2016 # jq expands them.
    [[ $(jq -n --argjson old "$1" --argjson new "$2" 'def kept($now):
        type == ($now | type) and if type == "array" and length != ($now | length) then false
            elif type == "array" or type == "object" then all(keys[] as $key | .[$key] | kept($now[$key]); .)
            else . == $now end;
        $old | length > 0 and kept($new)') == true ]] || fail "it was: $1"$'\n'"and is: $2"
}

# Usage: breakers_are JSON. A list of [agent, state, failures, cause].
breakers_are() {
    output=$(placed breaker ls --format json)
    # shellcheck disable=SC2016 # jq expands it.
    output_json --argjson rows "$1" 'map([.agent, .state, .failures, .cause]) == $rows' || fail "$output"
}
