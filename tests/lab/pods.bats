#!/usr/bin/env bats
# What people do with pods every day. Most tests look at one pod, since each takes many seconds to start.
# shellcheck disable=SC2016 # single quotes are expanded in the pod

load helpers
load install
load pods

setup_file() {
    setup_cluster
    kubectl create configmap site --from-literal=index.html=welcome
    kubectl label configmap site test=pods
    start_pod web <<'END'
spec:
  restartPolicy: Always
  securityContext: {seccompProfile: {type: RuntimeDefault}}
  volumes:
    - {name: site, configMap: {name: site}}
    - {name: scratch, emptyDir: {}}
  initContainers:
    - name: prepare
      command: [sh, -c, echo prepared >/scratch/note]
      volumeMounts: [{name: scratch, mountPath: /scratch}]
  containers:
    - command: [sh, -c, 'echo to stdout; echo to stderr >&2; linux64 -R true; httpd -p 8080 -h /site; exec sleep inf']
      volumeMounts: [{name: scratch, mountPath: /scratch}, {name: site, mountPath: /site}]
      resources: {limits: {memory: 64Mi, cpu: 500m}}
      readinessProbe: {httpGet: {port: 8080}, periodSeconds: 3, timeoutSeconds: 60}
    - name: side
      securityContext: {seccompProfile: {type: Unconfined}}
      volumeMounts: [{name: scratch, mountPath: /scratch}]
END
}

# bats test_tags=smoke
@test "the pod's sandbox and container run under the lazaret-agent being tested" {
    for bundle in "$(sandbox_bundle_of web)" "$(bundle_of web)"; do
        runtime=$(guest cat "$bundle/runtime")
        guest cat "$runtime" | cmp - "${LAZARET%/*}/lazaret-agent"
        run -0 guest "$runtime" --root /run/containerd/runc/k8s.io state "${bundle##*/}"
        [[ $(jq -r '"\(.status) \(.pid)"' <<<"$output") == "running $(guest cat "$bundle/init.pid")" ]]
    done
}

# bats test_tags=smoke
@test "logs has both streams" {
    eventually logged web main 'to stdout'
    eventually logged web main 'to stderr'
}

# bats test_tags=smoke
@test "exec without a terminal carries input, both streams and the exit status" {
    run -7 --separate-stderr kubectl exec --stdin web --container main -- sh -c 'cat; tty >&2; exit 7' <<<hello
    [[ $output == hello ]]
    # shellcheck disable=SC2154 # set by run
    [[ $stderr == "not a tty"* ]]
}

# bats test_tags=smoke
@test "exec with a terminal gets one of the container's, at the caller's size" {
    # kubectl asks for a terminal only if it has one. The size follows the start, so the command waits for it.
    command='until [ "$(stty size 2>&1)" = "31 97" ]; do usleep 100000; done; ls $(tty); exit 7'
    run -7 timeout 300 script --quiet --return --command \
        "stty rows 31 cols 97; '$BATS_TEST_DIRNAME/cluster' kubectl exec -it web -c main -- sh -c '$command'" /dev/null
    [[ $output == */dev/pts/0* ]]
}

@test "an init container runs first, and an emptyDir carries its work to the others" {
    pod_field web '.status.initContainerStatuses[0].state.terminated.exitCode == 0'
    run -0 in_pod web 'cat /scratch/note; echo from main >/scratch/reply'
    [[ $output == prepared ]]
    run -0 in_pod web/side 'cat /scratch/reply'
    [[ $output == "from main" ]]
}

# bats test_tags=smoke
@test "a ConfigMap is mounted read-only" {
    run -1 in_pod web 'cat /site/index.html; touch /site/new'
    [[ $output == *welcome* && $output == *"Read-only file system"* ]]
}

@test "two containers share localhost, but not their processes" {
    run -0 in_pod web/side 'wget -qO- http://127.0.0.1:8080/; ps'
    [[ $output == welcome* && $output != *httpd* ]]
}

# bats test_tags=smoke
@test "RuntimeDefault seccomp filters the first process and an exec, on top of the policy" {
    # The policy lets a process turn off address randomisation, and RuntimeDefault does not.
    in_pod web/side 'linux64 -R true'
    run -1 in_pod web 'linux64 -R true'
    [[ $output == *"Operation not permitted"* ]]
    eventually logged web main 'personality(0x40000): Operation not permitted'
}

# bats test_tags=smoke
@test "a pod that asks for nothing is confined, and its verdict counts an attempt that RuntimeDefault also denies" {
    run -1 in_pod web 'cat /proc/1/attr/current; grep CapBnd /proc/1/status; touch /workspace/file /file || pivot_root / /'
    [[ $output == *"lazaret-default (enforce)"* && $output == *$'CapBnd:\t0000000000000000'* ]]
    [[ $output == *" /file: Read-only file system"* && $output != */workspace/file* ]]
    eventually verdict "$(id_of web)" '.policy == "pod" and [.escape_attempts[] | .syscall, .count] == ["pivot_root", 1]'
}

@test "a resize changes the limits in place, and they outlast a reload of systemd" {
    limits='cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/cpu.max'
    run -0 in_pod web "$limits"
    [[ $output == $'67108864\n50000 100000' ]]
    before=$(bundle_of web)

    kubectl patch pod web --subresource resize --patch \
        '{"spec": {"containers": [{"name": "main", "resources": {"limits": {"memory": "128Mi", "cpu": "800m"}}}]}}'
    await_pod web '.status.containerStatuses[0].resources.limits == {memory: "128Mi", cpu: "800m"}'
    guest systemctl daemon-reload
    run -0 in_pod web "$limits"
    [[ $output == $'134217728\n80000 100000' ]]
    [[ $(bundle_of web) == "$before" ]]
}

@test "exec probes decide readiness, and a failed liveness probe restarts the container" {
    start_pod probed <<'END'
spec:
  restartPolicy: Always
  containers:
    - readinessProbe: {exec: {command: [test, '!', -e, /tmp/busy]}, periodSeconds: 4, timeoutSeconds: 60, failureThreshold: 1}
      livenessProbe: {exec: {command: [test, '!', -e, /tmp/dead]}, periodSeconds: 4, timeoutSeconds: 60, failureThreshold: 1}
END
    in_pod probed 'touch /tmp/busy'
    await_pod probed '.status.containerStatuses[0] | .restartCount == 0 and (.ready | not)'
    in_pod probed 'touch /tmp/dead'
    # It ignores SIGTERM, so it is killed when its grace runs out. The new one has neither file.
    await_pod probed '.status.containerStatuses[0] | .restartCount == 1 and .ready'
    eventually has_event probed 'failed liveness probe'
    kubectl delete pod probed --wait=false
}

@test "deleting a pod runs its preStop hook, sends SIGTERM, and leaves nothing on the node" {
    start_pod polite <<'END'
metadata: {finalizers: [lazaret.io/test]} # Keeps the last status for us to read.
spec:
  terminationGracePeriodSeconds: 300
  containers:
    - command: [sh, -c, 'trap "cat /tmp/hook >/dev/termination-log; exit 42" TERM; echo trapped; sleep inf & wait']
      lifecycle: {preStop: {exec: {command: [sh, -c, printf warned >/tmp/hook]}}}
END
    eventually logged polite main trapped
    sandbox=$(sandbox_bundle_of polite) main=$(bundle_of polite)
    traces="find /sys/fs/cgroup /run/containerd/runc -name '*${sandbox##*/}*' -o -name '*${main##*/}*'"
    [[ $(guest "$traces") == *.scope* ]]

    kubectl delete pod polite --wait=false
    await_pod polite '.status.containerStatuses[0].state.terminated'
    run -0 pod_field polite '.status.containerStatuses[0].state.terminated | "\(.exitCode) \(.message)"'
    kubectl patch pod polite --type merge --patch '{"metadata": {"finalizers": null}}'
    [[ $output == "42 warned" ]]
    eventually guest "found=\$($traces) && test -z \"\$found\""
}
