# Loaded after helpers and sandbox by the tests of lazaret-agent. It takes lazaret's place in every helper.
# shellcheck shell=bash

setup() {
    make_agent_scratch
}

make_agent_scratch() {
    make_sandbox_scratch
    AGENT=("${LAZARET%/*}/lazaret-agent" --data "$DATA" --policies "$POLICIES")
}

lazaret() {
    timeout --foreground --signal=KILL "$LAZARET_PATIENCE" "${AGENT[@]}" --root "$ROOT" "$@"
}

name_policy() {
    # shellcheck disable=SC2016 # jq expands it.
    edit_config --arg name "$1" '.annotations["io.lazaret.policy"] = $name'
}

# Usage: bind_volume SOURCE DESTINATION [OPTION]
bind_volume() {
    # shellcheck disable=SC2016 # jq expands them.
    edit_config --arg source "$1" --arg destination "$2" --arg option "${3:-rw}" \
        '.mounts += [{$destination, type: "bind", $source, options: ["rbind", "rprivate", $option]}]'
}

# Usage: why [ID]. Fetches the verdict so far, for verdict_is.
why() {
    lazaret sandbox why "${1:-box}" >"$SCRATCH/verdict.json"
}

# Usage: verdict_becomes FILTER [ID]. The warden stores what it has seen only now and then.
verdict_becomes() {
    wait_until verdict_holds "$@" || verdict_is "$1"
}

verdict_holds() {
    why "${2:-box}" && verdict_is "$1" 2>/dev/null
}

# Usage: await_verdict [ID]
await_verdict() {
    verdict_becomes '.reason != null' "${1:-box}"
}
