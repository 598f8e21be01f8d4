# What fleet.bats needs to run and call the managers. Load helpers and install first.

NAME=lazaret.lazaret-system.svc.cluster.local
MANAGERS=(--selector app.kubernetes.io/name=lazaret-manager)
export LAZARET_URL=https://$NAME:8443 LAZARET_TOKEN=token-of-the-tester SSL_CERT_FILE=/run/lab/cluster/managers.crt

system() {
    kubectl --namespace lazaret-system "$@"
}

put_certificate() {
    local key=${SSL_CERT_FILE%.crt}.key
    [[ -e $key ]] || openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lazaret \
        -addext "subjectAltName=DNS:$NAME" -keyout "$key" -out "$SSL_CERT_FILE"
    system create secret tls lazaret-tls --cert="$SSL_CERT_FILE" --key="$key" --dry-run=client -o json |
        kubectl apply --filename -
}

# put_tokens AGENT…: each gets the token token-of-the-AGENT.
put_tokens() {
    local tokens
    tokens=$(jq -n '$ARGS.positional |
        map({agent: ., token: "token-of-the-\(.)", policies: ["default", "gate", "huge", "late"]})' --args "$@")
    system create secret generic lazaret-tokens --from-literal=tokens.yaml="$tokens" --dry-run=client -o json \
        --from-literal=admins.yaml='[{name: scraper, token: token-of-the-scraper, role: metrics}]' |
        kubectl apply --filename -
}

# write_policies DIRECTORY
write_policies() {
    mkdir -p "$1"
    echo 'mounts: [{source: /srv, target: /gate}]' >"$1/gate.yaml"
    echo 'limits: {memory: 2100Mi}' >"$1/huge.yaml"
}

# call service | NODE[:PORT] ROUTE [CURL_FLAG…]: fails with 22 on an error, and prints its body too.
call() {
    local direct=() port=8443
    [[ $1 != *:* ]] || port=${1#*:}
    [[ $1 == service ]] || direct=(--connect-to "::192.168.77.${1%:*}:$port")
    curl --silent --fail-with-body --noproxy '*' --cacert "$SSL_CERT_FILE" --oauth2-bearer "$LAZARET_TOKEN" \
        --connect-timeout 60 "${direct[@]}" "${@:3}" "$LAZARET_URL$2"
}

# answers STATUS CALL_ARGUMENT…
answers() {
    [[ $(call "${@:2}" --output /dev/null --write-out '%{http_code}') == "$1" ]]
}

# holds JQ_CONDITION [JQ_FLAG…]: of stdin, which it shows otherwise.
holds() {
    local text
    text=$(cat)
    if ! query "$@" <<<"$text" >/dev/null; then
        echo "$text" >&2
        return 1
    fi
}

client() {
    PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$BATS_TEST_DIRNAME/../../src/python "$BATS_TEST_DIRNAME/client.py" "$@"
}

# manager_on NODE JQ_FILTER: of its pod.
manager_on() {
    system get pods "${MANAGERS[@]}" --field-selector "spec.nodeName=node$1" -o json | query ".items[0] | $2"
}

# manager_units NODE: those that run, with their invocations.
manager_units() {
    node "$1" ssh "systemctl show --state=active,deactivating --property=Id,InvocationID 'lazaret-manager-*.service'" </dev/null
}

await_managers() {
    local number
    system rollout status deployment/lazaret-manager --timeout=600s
    for number in 1 2; do
        eventually call $number /readyz
        eventually guest "nft list table ip kube-proxy | grep -q '192.168.77.$number.*8443'"
    done
}

# With kube-proxy's rules on node 1, an installer there cannot reach the lab's API server.
stop_proxy() {
    guest 'systemctl stop kube-proxy; nft destroy table ip kube-proxy'
}

# started_by AGENT NODE: the ids of the agent's runs, by the node's journal.
started_by() {
    node "$2" ssh cat /var/lib/lazaret/journal.jsonl </dev/null |
        jq -r --arg agent "$1" 'select(.event == "start" and .agent == $agent).id'
}

has_served() {
    [[ -n $(started_by "$@") ]]
}

# traces_of ID NODE: whatever still names it there, but for the journal and its verdict.
traces_of() {
    node "$2" ssh sh -s "$1" <<'END'
find /run /sys/fs/cgroup /var/lib/lazaret /tmp -name "*$1*" ! -path '/var/lib/lazaret/verdicts/*' 2>/dev/null
grep -rl "$1" /var/lib/lazaret /proc/1/mountinfo --exclude='journal*' --exclude-dir=pinned --exclude-dir=verdicts
systemctl list-units --all --no-legend "*$1*"
END
}

# start_scheduler: the Deployment's command, config and account, on the lab's side, since no node has its image.
start_scheduler() {
    local pod=$BATS_FILE_TMPDIR/scheduler command
    kubectl create --dry-run=client -k "$KUSTOMIZATION/scheduler" -o json |
        jq 'if .kind == "Deployment" then .spec.replicas = 0 else . end' | kubectl apply --filename -
    mkdir -p "$pod/secrets/kubernetes.io/serviceaccount"
    system create token lazaret-scheduler --duration=24h >"$pod/secrets/kubernetes.io/serviceaccount/token"
    cp /run/lab/cluster/lab.crt "$pod/secrets/kubernetes.io/serviceaccount/ca.crt"
    mapfile -t command < <(system get deployment/lazaret-scheduler -o json |
        jq -r '.spec.template.spec.containers[0].command[]')
    ln -sfn "$pod/secrets" /run/secrets
    PATH=/run/lab/cluster/bin KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=443 \
        "${command[@]/=\/config/=$KUSTOMIZATION/scheduler}" </dev/null &>/run/lab/cluster/lazaret-scheduler.log 3>&- 4>&- &
    echo $! >"$pod/pid"
}

stop_scheduler() {
    [[ ! -e $BATS_FILE_TMPDIR/scheduler/pid ]] || kill "$(<"$BATS_FILE_TMPDIR/scheduler/pid")"
    rm -f /run/secrets
    kubectl delete --ignore-not-found -k "$KUSTOMIZATION/scheduler"
}

# submit_job FOLDER NAME [JQ_FILTER]: the template there, with the lab's image.
submit_job() {
    kubectl create --dry-run=client -k "$KUSTOMIZATION/$1" -o json | jq --arg name "$2" '
        .metadata = {name: $name, labels: {test: "fleet"}}
        | .spec.template.spec.containers[0].image = "localhost/busybox:1" | '"${3:-.}" | kubectl create --filename -
}

# job_pod NAME JQ_FILTER: of the Job's newest pod. Fails if the result is false or null.
job_pod() {
    kubectl get pods --selector "job-name=$1" --sort-by=.metadata.creationTimestamp -o json | query ".items[-1] | $2"
}
