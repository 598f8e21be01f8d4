#!/usr/bin/env bats
# Egress from real pods. The "internet" is a web server at 198.51.100.7, in a network namespace on the node.
# shellcheck disable=SC2016 # single quotes are expanded in the pod

load helpers
load install
load pods

SERVE='[sh, -c, "hostname >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"]'

make_internet() {
    guest bash -e <<'END'
ip netns add internet
ip link add internet type veth peer name eth0 netns internet
ip address add 198.51.100.1/24 dev internet
ip link set internet up
ip -n internet -batch - <<<$'address add 198.51.100.7/24 dev eth0\nlink set eth0 up\nroute add 10.244.0.0/16 via 198.51.100.1'
mkdir -p /run/site
echo welcome >/run/site/index.html
systemd-run --quiet --collect --unit=internet --property=NetworkNamespacePath=/run/netns/internet \
    --property=StandardError=file:/run/site.log busybox httpd -f -vv -h /run/site
echo '198.51.100.7 good.test other.test' >>/etc/hosts
END
}

setup_file() {
    setup_cluster
    make_internet
    mkdir "$BATS_FILE_TMPDIR/policies"
    cat >"$BATS_FILE_TMPDIR/policies/team.yaml" <<'END'
egress:
  allow: ["good.test:80", "web.default.svc.cluster.local:80"]
  trusted_ranges: [10.96.0.0/16]
kubernetes: {default_for: [default]}
END
    use_policies "$BATS_FILE_TMPDIR/policies"
    submit_pod server 'del(.spec.runtimeClassName) | .metadata.labels.app = "server"' <<<"spec: {containers: [{command: $SERVE}]}"
    submit_pod agent <<END
spec:
  dnsConfig: {nameservers: [198.51.100.7], searches: [evil.test]}
  hostAliases: [{ip: 198.51.100.7, hostnames: [alias.test]}]
  initContainers:
    - {name: first, command: [sh, -c, "wget -qO- http://good.test/; wget -qO- http://198.51.100.7/early 2>&1; true"]}
  containers:
    - {}
    - {name: site, command: $SERVE, readinessProbe: {httpGet: {port: 8080}, timeoutSeconds: 20}}
END
    submit_pod mapped <<<'spec: {hostUsers: false, containers: [{}]}'
    kubectl expose pod server --name=web --port=80 --target-port=8080 --selector=app=server --labels=test=pods
    kubectl expose pod server --name=secret --port=80 --target-port=8080 --selector=app=server --labels=test=pods
    await_ready server agent mapped
    cluster services
    eventually in_pod server 'wget -qO- http://web/'
}

teardown_file() {
    kubectl delete pods,services --selector test=pods --timeout=300s
    guest 'systemctl stop internet; ip netns delete internet; sed -i /good.test/d /etc/hosts'
    use_no_policies
    cluster rest
}

@test "the installer tells the node of the cluster's DNS" {
    run -0 guest cat /etc/lazaret/cluster.yaml
    [[ $output == *'domain: cluster.local'*'"10.96.0.10"' ]]
}

@test "the first init container already reaches an allowed host and no other" {
    run -0 kubectl logs agent --container first
    [[ $output == welcome*'reset by peer'* ]]
    address=$(pod_field agent .status.podIP)
    run -0 guest cat /run/site.log
    [[ $output == *"$address"* && $output != *early* ]]
    verdict "$(pod_field agent '.status.initContainerStatuses[0].containerID')" '[.denied[].target] == ["198.51.100.7:80"]'
}

@test "a pod's own DNS settings and aliases open nothing, with or without a user namespace" {
    lookup='nslookup -type=a secret.default.svc.cluster.local 10.96.0.10' ping='ping -c1 -W5 198.51.100.7'
    run -0 in_pod server "wget -qO- http://198.51.100.7/; $lookup; $ping"
    for pod in agent mapped; do
        run -0 in_pod $pod 'wget -qO- http://good.test/
            for host in other.test alias.test; do if wget -qO- http://$host/; then exit 1; fi; done'
        [[ $output == welcome* ]]
        in_pod $pod "! $lookup && ! $ping"
    done
    eventually verdict "$(id_of agent)" '.hint | contains("other.test:80 was denied: no rule allows it")'
}

@test "a Service is allowed by name, and another is neither reached nor looked up" {
    guest ': >/run/cluster-dns.log'
    run -0 in_pod agent 'for name in web web.default web.default.svc.cluster.local; do wget -qO- http://$name/; done'
    [[ $output == $'server\nserver\nserver' ]]
    service=$(kubectl get service web -o json | query .spec.clusterIP)
    server=$(pod_field server .status.podIP)
    for target in secret "$service" "$server:8080" 10.96.0.1:443; do
        run -1 in_pod agent "wget -qO- http://$target/"
        # wget also fails on an answer that is an error, such as the API server's to plain HTTP.
        [[ $output == wget:* && $output != *"server returned error"* ]]
    done
    run -0 guest cat /run/cluster-dns.log
    [[ $output == *web.default.svc.cluster.local* && $output != *secret* ]]
}

@test "containers share localhost, and probes and other pods still get in" {
    run -0 in_pod agent 'wget -qO- http://localhost:8080/'
    [[ $output == agent ]]
    run -0 in_pod server "wget -qO- http://$(pod_field agent .status.podIP):8080/"
    [[ $output == agent ]]
    pod_field agent '.status.containerStatuses | all(.ready)'
}

@test "the proxy outlives a restart of containerd, and with it dead nothing leaves" {
    guest systemctl restart containerd
    eventually in_pod agent 'wget -qO- http://good.test/'
    guest "cd /sys/fs/cgroup\$(cut -d: -f3 /proc/\$(cat $(sandbox_bundle_of agent)/init.pid)/cgroup) &&
        for pid in \$(cat cgroup.procs); do ! grep -qx lazaret-proxy /proc/\$pid/comm || kill -KILL \$pid; done"
    run -0 in_pod agent '! wget -qO- http://good.test/ && ! wget -qO- http://198.51.100.7/ && wget -qO- http://localhost:8080/'
    run -0 in_pod mapped 'wget -qO- http://good.test/'
}

@test "the API server takes the shipped NetworkPolicy, which lets nothing in" {
    run -0 kubectl apply --dry-run=server --filename "$KUSTOMIZATION/network-policy.yaml" -o json
    query '.spec | .podSelector == {} and .policyTypes == ["Ingress", "Egress"] and .ingress == null' <<<"$output"
}
