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

# Usage: join_network PATH
join_network() {
    # shellcheck disable=SC2016 # jq expands it.
    edit_config --arg path "$1" '(.linux.namespaces[] | select(.type == "network")).path = $path'
}

## Pods. The pause container is called "pause".

POD_UID=0b7c1d52-6a43-4e0f-9d18-3f5a2c8e7b61

# shellcheck disable=SC2016 # jq expands them.
# Usage: annotate TYPE NAMESPACE [POLICY]. Starts from a fresh config.
annotate() {
    cp "$TEMPLATE/config.json" "$CONFIG"
    edit_config --arg type "$1" --arg namespace "$2" --arg uid "$POD_UID" '.annotations = ({"container-type": $type,
        "sandbox-id": "pause", "sandbox-namespace": $namespace, "sandbox-uid": $uid}
        | with_entries(.key |= "io.kubernetes.cri." + .))'
    [[ -z ${3:-} ]] || name_policy "$3"
}

# shellcheck disable=SC2016 # jq expands it.
# Usage: start_pod NAMESPACE [POLICY]. Starts the pause container, and leaves the config of a sibling. The pod
# gets the network namespace at $POD_NETWORK, if that is set.
start_pod() {
    annotate sandbox "$@"
    [[ -z ${POD_NETWORK-} ]] || join_network "$POD_NETWORK"
    detach pause run --detach
    annotate container "$@"
    edit_config --arg pid "$PID" 'del(.hostname) | .linux.namespaces = [{type: "pid"}, {type: "mount"}]
        + ({network: "net", ipc: "ipc", uts: "uts"} | to_entries
            | map({type: .key, path: "/proc/\($pid)/ns/\(.value)"}))'
}
