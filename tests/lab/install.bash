# Installs lazaret on the lab's cluster as the manual says to. Load helpers first, and call `cluster up`.

KUSTOMIZATION=$BATS_TEST_DIRNAME/../../deploy/kubernetes

# install_lazaret [NODE]: makes the programs beside $LAZARET the RuntimeClass lazaret of a node (1). Idempotent.
install_lazaret() {
    local number=${1:-1} image=$BATS_RUN_TMPDIR/installer.tar
    local imported=/run/lab/installer-on-node$number.tar
    [[ -e $image ]] || "$KUSTOMIZATION/build-image" "$image" "$(dirname "$LAZARET")"
    if ! cmp -s "$image" "$imported"; then
        cluster import "$image" "$number"
        forget_installer "$number" # The tag is the same, so nothing else would start the new image.
        cp "$image" "$imported"
    fi
    kubectl label --overwrite node "node$number" lazaret.io/install=true
    kubectl apply -k "$KUSTOMIZATION"
    await_installer install
    kubectl wait --timeout=300s --for=jsonpath='{.metadata.labels.lazaret\.io/ready}=true' "node/node$number"
}

# forget_installer [NODE]: deletes its pod, which the DaemonSet then replaces.
forget_installer() {
    kubectl --namespace lazaret-system delete pods --field-selector "spec.nodeName=node${1:-1}"
}

# await_installer install | remove
await_installer() {
    eventually installer_is_done "$1" && return
    kubectl --namespace lazaret-system logs "daemonset/lazaret-$1" --container installer >&2
    return 1
}

# Asks the pods, since a DaemonSet's own status lags behind a new label or a deleted pod.
installer_is_done() {
    kubectl --namespace lazaret-system get daemonsets,pods -o json | jq -e --arg name "lazaret-$1" '
        (.items[] | select(.metadata.name == $name) | .metadata.generation | tostring) as $generation
        | [.items[] | select(.kind == "Pod" and .metadata.labels["app.kubernetes.io/name"] == $name)]
        | length > 0 and all(.metadata.labels["pod-template-generation"] == $generation
            and .metadata.deletionTimestamp == null and .status.containerStatuses[0].ready)' >/dev/null
}

# eventually COMMAND…
eventually() {
    local deadline=$((SECONDS + 600))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "gave up waiting for: $*" >&2
            return 1
        fi
        sleep 1
    done
}
