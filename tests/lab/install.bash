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

# forget_installer [NODE]: deletes its pods, which the DaemonSets then replace.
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

# put_policies DIRECTORY: makes its files the ConfigMap.
put_policies() {
    kubectl --namespace lazaret-system create configmap lazaret-policies --from-file="$1" --dry-run=client -o json |
        kubectl apply --filename -
    # kubelet refreshes a volume about once a minute, or when its pod changes.
    kubectl --namespace lazaret-system annotate --overwrite pods --all "test/nudge=$RANDOM"
}

# use_policies DIRECTORY: likewise, and waits until node 1 has them.
use_policies() {
    put_policies "$1"
    eventually node_has_policies "$1"
}

node_has_policies() {
    [[ $(guest 'cd /etc/lazaret/policies && sha256sum -- *' 2>&1) == "$(cd "$1" && sha256sum -- *)" ]]
}

use_no_policies() {
    mkdir -p "$BATS_FILE_TMPDIR/none"
    touch "$BATS_FILE_TMPDIR/none/none"
    use_policies "$BATS_FILE_TMPDIR/none"
}

# follower ready | logs: of the pod that copies the ConfigMap to node 1.
follower() {
    local pod=(--namespace lazaret-system --selector app.kubernetes.io/name=lazaret-policies)
    case $1 in
        ready) kubectl get pods "${pod[@]}" -o jsonpath='{.items[*].status.containerStatuses[0].ready}' ;;
        logs) kubectl logs "${pod[@]}" --tail=-1 ;;
    esac
}

# prints PATTERN COMMAND…
prints() {
    # shellcheck disable=SC2053 # it is a pattern
    [[ $("${@:2}") == $1 ]]
}

# eventually COMMAND…: gives up after LAB_PATIENCE seconds.
eventually() {
    local deadline=$((SECONDS + ${LAB_PATIENCE:-600})) said
    until said=$("$@" 2>&1); do
        if ((SECONDS > deadline)); then
            echo "$said" >&2
            echo "gave up waiting for: $*" >&2
            return 1
        fi
        sleep 1
    done
}
