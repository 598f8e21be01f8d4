#!/usr/bin/env bats
# How a pod gets its policy, and what that does to it. The tests run in order, on pods that start together.
# shellcheck disable=SC2016 # single quotes are expanded in the pod

load helpers
load install
load pods

POLICIES=$BATS_FILE_TMPDIR/policies
LIMITS='cd /sys/fs/cgroup; echo $(cat memory.max cpu.max pids.max)'

# policy NAME LINE…
policy() {
    printf '%s\n' 'version: 1' "${@:2}" >"$POLICIES/$1.yaml"
}

# naming POLICY: a filter for submit_pod.
naming() {
    echo ".metadata.annotations[\"io.lazaret.policy\"] = \"$1\""
}

setup_file() {
    setup_cluster
    mkdir "$POLICIES"
    policy team 'limits: {timeout: 2h, memory: 96Mi, cpus: 0.8, pids: 40, workspace: 4Mi}' \
        'kubernetes: {default_for: [default]}'
    policy loose 'limits: {timeout: 2h}' 'readonly_root: false' 'syscalls: browser' 'kubernetes: {namespaces: [default]}'
    policy bare 'apparmor: disabled' 'on_escape: kill' 'kubernetes: {namespaces: [default]}'
    policy brief 'limits: {timeout: 10s}' 'kubernetes: {namespaces: [default]}'
    policy mapped 'userns: required' 'kubernetes: {namespaces: [default]}'
    policy foreign 'kubernetes: {namespaces: [others], default_for: [others]}'
    use_policies "$POLICIES"

    submit_pod plain <<'END'
spec:
  volumes: [{name: one, emptyDir: {}}, {name: two, emptyDir: {}}]
  initContainers:
    - name: fill
      command: [sh, -c, 'echo one >/one/note; echo two >/two/note']
      volumeMounts: [{name: one, mountPath: /one}, {name: two, mountPath: /two}]
  containers:
    - resources: {requests: {cpu: 10m, memory: 8Mi}, limits: {memory: 64Mi, cpu: 600m}}
      securityContext: {seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: one, mountPath: /workspace}, {name: two, mountPath: /tmp/x}]
    - name: greedy
      resources: {requests: {cpu: 10m, memory: 8Mi}, limits: {memory: 1Gi, cpu: 2}}
      securityContext:
        capabilities: {add: [ALL]}
        allowPrivilegeEscalation: true
        readOnlyRootFilesystem: false
        seccompProfile: {type: Unconfined}
        appArmorProfile: {type: Unconfined}
      # It makes a call when asked from the node, since an exec needs the warden.
      command: [sh, -c, 'mkfifo /tmp/ask /tmp/answer; while cat /tmp/ask; do unshare --user echo allowed >/tmp/answer 2>&1; done']
END
    submit_pod loose "$(naming loose)" <<<'spec: {containers: [{}]}'
    await_ready plain loose
}

teardown_file() {
    kubectl delete pods --selector test=pods --timeout=300s
    use_no_policies
    cluster rest
}

# Prints what came of a call by the first process of plain/greedy. Only the policy's filter stops it.
ask_greedy() {
    guest "cd /proc/\$(cat $(bundle_of plain/greedy)/init.pid)/root/tmp && timeout 120 sh -c ': >ask; cat answer'"
}

# resize_main LIMITS_JSON
resize_main() {
    kubectl patch pod plain --subresource resize --patch \
        "{\"spec\": {\"containers\": [{\"name\": \"main\", \"resources\": {\"limits\": $1}}]}}"
    await_pod plain ".status.containerStatuses[] | select(.name == \"main\").resources.limits == $1"
}

@test "a pod gets its namespace's policy, or one that it names, for the pause container and the others" {
    for choice in plain:team loose:loose; do
        sandbox=$(sandbox_bundle_of "${choice%:*}")
        for id in "${sandbox##*/}" "$(id_of "${choice%:*}")"; do
            verdict "$id" ".policy == \"${choice#*:}\" and .enforced == [\"cgroup\", \"seccomp\", \"landlock\", \"apparmor\"]"
        done
    done
    run -0 in_pod loose 'touch /file; unshare --user true; cat /proc/1/attr/current'
    [[ $output == "lazaret-browser (enforce)" ]]
}

@test "a pod cannot name another namespace's policy, a shipped one or none, nor do without a user namespace that it requires" {
    local -A refusals=(
        [foreign]="policy 'foreign' does not list namespace 'default'"
        [pod]="policy 'pod' does not list namespace 'default'"
        [mapped]="requires a user namespace"
    )
    for name in "${!refusals[@]}"; do
        submit_pod "names-$name" "$(naming "$name")" <<<'spec: {containers: [{}]}'
    done
    submit_pod names-nothing "$(naming '')" <<<'spec: {containers: [{}]}'
    for name in "${!refusals[@]}"; do
        eventually has_event "names-$name" "${refusals[$name]}"
        pod_field "names-$name" '.status.phase == "Pending"'
        kubectl delete pod "names-$name" --wait=false
    done
    eventually has_event names-nothing "'' is not the name of a policy"
    kubectl delete pod names-nothing --wait=false
}

@test "a container that asks for every freedom has no capability, a read-only root, the profile and the filter" {
    for process in 1 self; do
        run -0 in_pod plain/greedy "grep -E '^(Cap|NoNewPrivs)' /proc/$process/status | cut -f2 | uniq
            cat /proc/$process/attr/current"
        [[ $output == $'0000000000000000\n1\nlazaret-default (enforce)' ]]
    done
    run -1 in_pod plain/greedy 'touch /file || unshare --user true'
    [[ $output == *"Read-only file system"*"Operation not permitted"* ]]
}

@test "/workspace and /tmp share one tmpfs of the policy's size, and filling it shows in the verdict" {
    run -1 in_pod plain/greedy 'stat -fc %T /workspace /tmp; head -c 3000000 /dev/zero >/workspace/big
        head -c 3000000 /dev/zero | cat >/tmp/big'
    [[ $output == *$'tmpfs\ntmpfs'* && $output == *"No space left on device"* ]]
    eventually verdict "$(id_of plain/greedy)" '.limits_hit == ["workspace"]'
    in_pod plain/greedy 'rm /workspace/big /tmp/big'
}

@test "the tmpfs hides no volume at /workspace or below /tmp" {
    run -0 in_pod plain 'cat /workspace/note /tmp/x/note; touch /workspace/new /tmp/x/new /tmp/new; stat -fc %T /tmp'
    [[ $output == $'one\ntwo\ntmpfs' ]]
    guest "cd /var/lib/kubelet/pods/$(pod_field plain .metadata.uid)/volumes/kubernetes.io~empty-dir && ls one/new two/new"
}

@test "attempts are counted under RuntimeDefault, which denies the same calls, and for their own container only" {
    run -1 in_pod plain 'pivot_root / / || pivot_root / / || nsenter -u/proc/self/ns/uts true || unshare --user true'
    eventually verdict "$(id_of plain)" '[.denied[].target] == ["unshare"]'
    verdict "$(id_of plain)" '[.escape_attempts[] | [.syscall, .count]] | sort == [["pivot_root", 2], ["setns", 1]]'
    verdict "$(id_of plain/greedy)" '.escape_attempts == []'
}

@test "of two limits the lower wins, be it the pod's or the policy's" {
    prints '67108864 60000 100000 40' in_pod plain "$LIMITS"
    prints '100663296 80000 100000 40' in_pod plain/greedy "$LIMITS"
}

@test "each container's deadline counts from its own start, and the pause container has none" {
    submit_pod brief "$(naming brief)" <<<'spec: {restartPolicy: Always, containers: [{}]}'
    local ended='.status.containerStatuses[0].lastState.terminated' id=null
    for _ in first second; do
        await_pod brief "$ended | .exitCode == 137 and .containerID != \"$id\""
        id=$(pod_field brief "$ended.containerID")
        verdict "$id" '.reason == "timeout" and .limits_hit == ["timeout"] and .wall_ms >= 10000 and .exit_code == null'
    done
    sandbox=$(sandbox_bundle_of brief)
    verdict "${sandbox##*/}" ".reason == null and .started_at < \"$(verdict "$id" .started_at)\""
    has_event brief Started
    run -1 has_event brief 'sandbox changed'

    kubectl delete pod brief --timeout=300s
    id=${id#containerd://}
    verdict "${id:0:13}" ".id == \"$id\" and (.hint | contains(\"time limit of 10s\"))"
}

@test "on_escape: kill ends the container, and apparmor: disabled leaves it containerd's profile" {
    submit_pod bare "$(naming bare)" <<'END'
spec:
  containers:
    - command: [sh, -c, 'cat /proc/1/attr/current; echo 1000 >/proc/self/oom_score_adj && echo wrote; pivot_root / /; sleep inf']
END
    await_pod bare '.status.containerStatuses[0].state.terminated.exitCode == 137'
    logged bare main $'cri-containerd.apparmor.d (enforce)\nwrote'
    eventually verdict "$(id_of bare)" .reason
    verdict "$(id_of bare)" '.reason == "escape" and (.enforced | index("apparmor") | not)'
}

@test "a broken ConfigMap leaves the node's policies as they were, and says so" {
    cp -r "$POLICIES" "$BATS_TEST_TMPDIR/broken"
    POLICIES=$BATS_TEST_TMPDIR/broken policy team 'limits: {memroy: 1Gi}'
    eventually prints true follower ready
    put_policies "$BATS_TEST_TMPDIR/broken"
    eventually prints false follower ready
    prints '*team.yaml*memroy*NOT in effect*' follower logs
    node_has_policies "$POLICIES"
    put_policies "$POLICIES"
    eventually prints true follower ready
}

@test "a changed policy reaches new pods, while a new container, an exec and a resize get the pod's stored copy" {
    policy team 'limits: {memory: 256Mi, cpus: 1.5, pids: 60}' 'syscalls: browser' 'kubernetes: {default_for: [default]}'
    use_policies "$POLICIES"
    submit_pod newer <<<'spec: {containers: [{}]}'
    add_container plain added
    await_ready newer
    prints '268435456 150000 100000 60' in_pod newer "unshare --user true; $LIMITS"

    for container in added greedy; do
        run -1 in_pod plain/$container "$LIMITS; cat /proc/self/attr/current; unshare --user true"
        [[ $output == *$'100663296 80000 100000 40\nlazaret-default (enforce)'* && $output == *"not permitted"* ]]
    done
    resize_main '{"memory": "200Mi", "cpu": "1200m"}'
    prints '100663296 80000 100000 40' in_pod plain "$LIMITS"
}

@test "across a restart of containerd a denied call is still denied, and counted" {
    local count='[.denied[] | select(.target == "unshare").count] | add + 0' id
    id=$(id_of loose)
    guest systemctl restart containerd
    eventually in_pod loose true
    run -1 in_pod loose 'unshare --mount true'
    eventually verdict "$id" "($count) == 1 and .reason == null"

    id=$(id_of plain/greedy)
    before=$(verdict "$id" "$count")
    prints '*Operation not permitted' ask_greedy
    eventually verdict "$id" "($count) > $before and .reason == null"
}

@test "with its warden killed a denied call is still denied, exec is refused, and the pod can be deleted" {
    id=$(id_of plain/greedy)
    warden=$(guest "find /proc/[0-9]*/fd -lname '/var/lib/lazaret/verdicts/${id#*//}' 2>/dev/null" | cut -d/ -f3)
    prints lazaret-warden guest cat "/proc/$warden/comm"
    guest kill -KILL "$warden"
    eventually verdict "$id" '.reason == "lost"'

    prints '*Function not implemented' ask_greedy
    run -1 in_pod plain/greedy true
    [[ $output == *"the warden of '${id#*//}' is gone"* ]]
    in_pod plain true
    kubectl delete pod plain --timeout=300s
    eventually guest "found=\$(find /sys/fs/cgroup /run/containerd/runc -name '*${id#*//}*') && test -z \"\$found\""
}
