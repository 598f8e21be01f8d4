#!/usr/bin/env bats

load helpers

HOOKS=(prestart createRuntime createContainer startContainer poststart poststop)

# Usage: add_hook NAME SCRIPT [TIMEOUT]. The script runs in $SCRATCH/shared.
add_hook() {
    local directory=$SCRATCH/shared
    [[ -d $directory ]] || share_directory
    [[ $1 != startContainer ]] || directory=/shared
    edit_config --arg name "$1" --arg script "cd $directory; $2" --argjson timeout "${3:-null}" \
        '.hooks[$name] += [{path: "/bin/sh", args: ["sh", "-c", $script],
            env: ["PATH=/usr/bin:/bin"], timeout: $timeout}]'
}

# Creates, starts and deletes a container with a hook of each kind, which runs $1 with NAME replaced.
run_every_hook() {
    local name
    for name in "${HOOKS[@]}"; do
        add_hook "$name" "${1//NAME/$name}"
    done
    create_box
    echo created >>shared/order
    lazaret start box
    echo started >>shared/order
    lazaret delete --force box
}

@test "hooks run in order, each during its own subcommand" {
    add_hook createRuntime 'echo first >>order'
    run_every_hook 'echo NAME >>order'
    run -0 cat shared/order
    output_is prestart first createRuntime createContainer created startContainer poststart started poststop
}

@test "hooks read the state on stdin" {
    edit_config '.annotations = {key: "value"}'
    run_every_hook 'cat >NAME.json'
    cd shared
    run -0 cat "${HOOKS[@]/%/.json}"
    output_json --slurp --arg bundle "$BUNDLE" \
        'all(.id == "box" and .bundle == $bundle and .annotations.key == "value" and (.ociVersion | startswith("1.")))'
    output_json --slurp 'map(.status) == ["creating", "creating", "creating", "created", "running", "stopped"]'
    output_json --slurp --argjson pid "$PID" 'map(.pid)[:5] == [$pid, $pid, 1, 1, $pid]'
}

@test "hooks run in the right namespaces and root" {
    run_every_hook 'echo $(readlink /proc/self/ns/net) $([ -e /bin/probe ] && echo image || echo host) >>places'
    run -0 sed -e "s/^net:.$(stat -Lc %i /proc/self/ns/net)./outer/" -e 's/^net:[^ ]*/inner/' shared/places
    output_is "outer host" "outer host" "inner host" "inner image" "outer host" "outer host"
}

@test "createRuntime runs after the mounts and before the pivot" {
    add_hook createRuntime "cat /proc/\$(jq .pid)/mountinfo >mounts"
    create_box
    grep -q " $ROOTFS/dev/shm " shared/mounts
}

@test "a hook gets its own argv[0] and environment" {
    edit_config --arg script "{ xargs -0n1 </proc/\$\$/environ; head -c 5 /proc/\$\$/cmdline; } >$SCRATCH/seen" \
        '.hooks.prestart = [{path: "/bin/sh", args: ["alias", "-c", $script], env: ["A=1", "B=2"]}]'
    create_box
    run -0 cat seen
    output_is A=1 B=2 alias
}

@test "a hook may ignore a state larger than a pipe" {
    edit_config '.annotations = {large: ("x" * 200000)}'
    add_hook prestart 'touch ran'
    create_box
    [[ -e shared/ran ]]
}

@test "a failing create hook aborts create and runs poststop" {
    add_hook poststop 'echo poststop >>order'
    for name in prestart createRuntime createContainer; do
        refused_with ".hooks.$name = [{path: \"/bin/false\"},
            {path: \"/bin/touch\", args: [\"touch\", \"$SCRATCH/next\"]}]" "$name"
    done
    [[ ! -e next ]]
    run -0 cat shared/order
    output_is poststop poststop poststop
}

@test "a hook that is not there is named" {
    refused_with '.hooks.createRuntime = [{path: "/absent"}]' /absent
}

@test "a failing startContainer hook keeps the workload from running" {
    add_hook startContainer 'exit 1'
    add_hook poststop 'touch poststop'
    run -1 in_box 'touch /shared/workload'
    [[ $output == *startContainer* && ! -e shared/workload && -e shared/poststop ]]
    assert_nothing_left
}

@test "a failing poststart hook fails start and stops the container" {
    add_hook poststart 'exit 1'
    create_box
    run -1 lazaret start box
    [[ $output == *poststart* ]]
    wait_until is_dead "$PID"
}

@test "a failing poststop hook stops neither the next nor delete" {
    add_hook poststop 'exit 1'
    add_hook poststop 'touch next'
    create_box
    run -0 lazaret delete box
    [[ -e shared/next ]]
    assert_nothing_left
}

@test "a hook is killed at its timeout" {
    add_hook createRuntime 'trap "" TERM; exec sleep 10000' 1
    refused createRuntime
}
