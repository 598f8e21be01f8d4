#!/usr/bin/env bats
# What keeps a pod from its node: user namespaces, read-only mounts, AppArmor, and the filter on annotations.
# shellcheck disable=SC2016 # single quotes are expanded in the pod

load helpers
load install
load pods

setup_file() {
    setup_cluster
}

# Prints its profile, and the outcome of two writes that only AppArmor would stop.
TRY_WRITES='cat /proc/self/attr/current
for file in /tmp/secret /proc/self/oom_score_adj; do
    if (echo 1000 >$file) 2>/dev/null; then echo "wrote $file"; else echo "denied $file"; fi
done'

# check_profile NAME OUTCOMES: for the first process and an exec.
check_profile() {
    local expected="$1 (enforce)"$'\n'$2
    TRY_WRITES=$TRY_WRITES start_pod "$1" '.spec.containers[0].args = [env.TRY_WRITES + "; echo end; exec sleep inf"]' <<END
spec:
  securityContext: {appArmorProfile: {type: Localhost, localhostProfile: $1}}
  containers: [{command: [sh, -c]}]
END
    eventually logged "$1" main end
    diff <(kubectl logs "$1") - <<<"$expected"$'\nend'
    diff <(in_pod "$1" "$TRY_WRITES") - <<<"$expected"
}

@test "a Localhost AppArmor profile denies a write, to the first process and to an exec" {
    guest apparmor_parser --replace <<<'profile lab-secret flags=(attach_disconnected) {
        file, signal, unix, deny /tmp/secret w, }'
    check_profile lab-secret $'denied /tmp/secret\nwrote /proc/self/oom_score_adj'
}

# bats test_tags=smoke
@test "the installed profile lazaret-default denies a write, to the first process and to an exec" {
    check_profile lazaret-default $'wrote /tmp/secret\ndenied /proc/self/oom_score_adj'
}

# bats test_tags=smoke
@test "with hostUsers: false, root is nobody on the node, yet owns its volume through an id-mapped mount" {
    start_pod mapped <<'END'
spec:
  hostUsers: false
  volumes: [{name: scratch, emptyDir: {}}]
  containers: [{volumeMounts: [{name: scratch, mountPath: /scratch}]}]
END
    run -0 in_pod mapped 'cat /proc/self/uid_map'
    read -r inside outside count <<<"$output"
    ((inside == 0 && outside >= 65536 && count == 65536))
    [[ $(guest "stat -c %u /proc/\$(cat $(bundle_of mapped)/init.pid)") == "$outside" ]]

    run -0 in_pod mapped 'touch /scratch/file; stat -c %u:%g /scratch /scratch/file; grep " /scratch " /proc/self/mountinfo'
    [[ $output == $'0:0\n0:0\n'*idmapped* ]]
    volume=/var/lib/kubelet/pods/$(pod_field mapped .metadata.uid)/volumes/kubernetes.io~empty-dir/scratch
    [[ $(guest stat -c %u:%g "$volume/file") == 0:0 ]]
}

@test "recursiveReadOnly reaches a mount below the volume, which readOnly alone does not" {
    guest 'mkdir -p /srv/tree/below && { mountpoint -q /srv/tree/below || mount -t tmpfs below /srv/tree/below; }'
    start_pod tree <<'END'
spec:
  volumes: [{name: tree, hostPath: {path: /srv/tree}}]
  containers:
    - volumeMounts:
        - {name: tree, mountPath: /shallow, readOnly: true}
        - {name: tree, mountPath: /deep, readOnly: true, recursiveReadOnly: Enabled}
END
    in_pod tree 'touch /shallow/below/file; test -e /deep/below/file'
    run -1 in_pod tree 'touch /deep/below/file'
    [[ $output == *"Read-only file system"* ]]
}

@test "the annotation io.lazaret.policy reaches the runtime, whose refusal shows in the pod's events" {
    submit_pod policy <<'END'
metadata: {annotations: {io.lazaret.policy: strict}}
spec: {containers: [{}]}
END
    eventually has_event policy 'io.lazaret.policy names a policy'
    pod_field policy '.status.phase == "Pending"'
    kubectl delete pod policy --wait=false
}

@test "no other annotation of a pod reaches the runtime" {
    start_pod annotated <<'END'
metadata:
  annotations: {io.lazaret.policy.more: leaked, io.lazaret.other: leaked, org.systemd.property.Description: leaked}
spec: {containers: [{}]}
END
    for bundle in "$(sandbox_bundle_of annotated)" "$(bundle_of annotated)"; do
        run -0 guest cat "$bundle/config.json"
        [[ $output == *io.kubernetes.cri.sandbox-name* && $output != *leaked* ]]
    done
}
