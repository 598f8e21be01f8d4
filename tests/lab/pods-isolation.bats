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

# check_profile CONTAINER LABEL OUTCOMES: for the first process and an exec.
check_profile() {
    local expected="$2 (enforce)"$'\n'$3
    eventually logged profiles "$1" end
    diff <(kubectl logs profiles --container "$1") - <<<"$expected"$'\nend'
    diff <(in_pod "profiles/$1" "$TRY_WRITES") - <<<"$expected"
}

@test "lazaret-default denies a write whatever a pod asks for, and a Localhost profile denies more" {
    guest apparmor_parser --replace <<<'profile lab-secret flags=(attach_disconnected) {
        file, signal, unix, deny /tmp/secret w, }'
    TRY_WRITES=$TRY_WRITES start_pod profiles \
        '.spec.containers[].command = ["sh", "-c", env.TRY_WRITES + "; echo end; exec sleep inf"]' <<'END'
spec:
  containers:
    - {name: stock}
    - {name: unconfined, securityContext: {appArmorProfile: {type: Unconfined}}}
    - {name: named, securityContext: {appArmorProfile: {type: Localhost, localhostProfile: lazaret-default}}}
    - {name: custom, securityContext: {appArmorProfile: {type: Localhost, localhostProfile: lab-secret}}}
END
    for container in stock unconfined named; do
        check_profile $container lazaret-default $'wrote /tmp/secret\ndenied /proc/self/oom_score_adj'
    done
    check_profile custom 'lab-secret//&lazaret-default' $'denied /tmp/secret\ndenied /proc/self/oom_score_adj'
}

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
    in_pod mapped 'touch /workspace/file /tmp/file'
    verdict "$(id_of mapped)" '.enforced | index("userns")'
}

@test "recursiveReadOnly reaches a mount below the volume, which readOnly alone leaves to Landlock" {
    submit_pod tree <<'END'
spec:
  volumes: [{name: tree, emptyDir: {}}]
  initContainers:
    - name: wait
      command: [sh, -c, 'until [ -e /tree/mounted ]; do sleep 1; done']
      volumeMounts: [{name: tree, mountPath: /tree}]
  containers:
    - volumeMounts:
        - {name: tree, mountPath: /shallow, readOnly: true}
        - {name: tree, mountPath: /deep, readOnly: true, recursiveReadOnly: Enabled}
END
    volume=/var/lib/kubelet/pods/$(pod_field tree .metadata.uid)/volumes/kubernetes.io~empty-dir/tree
    eventually guest test -d "$volume"
    guest "cd $volume && mkdir below && mount -t tmpfs below below && touch below/file mounted"
    await_ready tree
    guest umount "$volume/below" # Or kubelet could not remove the volume. The container keeps its own mounts.
    run -1 in_pod tree 'ls /shallow/below/file /deep/below/file; touch /shallow/below/new /deep/below/new'
    [[ $output == *"/shallow/below/new: Permission denied"* && $output == *"/deep/below/new: Read-only file system"* ]]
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
