#!/usr/bin/env bats
# How the ConfigMap's policies reach a node. The installer's image stands in for the node, so this file needs no guest.
# shellcheck disable=SC2030,SC2031 # each reader of $output has called run itself

load helpers
load install

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    "$KUSTOMIZATION/build-image" image.tar "$(dirname "$LAZARET")"
    mkdir root
    tar -xOf image.tar "$(tar -xOf image.tar manifest.json | jq -r '.[0].Layers[0]')" | tar -x -C root
}

setup() {
    cp -al "$BATS_FILE_TMPDIR/root" "$BATS_TEST_TMPDIR/"
    cd "$BATS_TEST_TMPDIR/root" || return
    mkdir dev proc policies
    touch dev/null
    # shellcheck disable=SC2016 # expanded in the namespace
    POLICIES=(unshare --mount --pid --fork --kill-child sh -ec 'mount --bind /dev/null dev/null; mount -t proc proc proc
        exec chroot . /release/installer/policies "$@"' sh)
}

teardown() {
    [[ -z ${follower-} ]] || kill -KILL "$follower"
}

# project KEY=TEXT…: as kubelet does.
project() {
    local version pair
    version=$(mktemp -d policies/..XXXXXX)
    for pair; do
        echo "${pair#*=}" >"$version/${pair%%=*}"
    done
    ln -s "${version##*/}" policies/..data_tmp
    mv -T policies/..data_tmp policies/..data
}

install_policies() {
    "${POLICIES[@]}" install /policies
}

@test "a set is replaced as a whole, is readable by all, and is not copied twice" {
    project 'a.yaml=version: 1' 'b.json={"version": 1, "syscalls": "own"}' \
        'own.seccomp.json={"defaultAction": "SCMP_ACT_ALLOW"}'
    install_policies
    first=$(realpath etc/lazaret/policies)
    prints '755 644' xargs < <(stat -c %a "$first" "$first/a.yaml")
    install_policies
    prints "$first" realpath etc/lazaret/policies

    project 'c.yml=version: 1'
    install_policies
    prints c.yml ls etc/lazaret/policies/
}

@test "a set stays for a while after it was in use, however old it is" {
    for name in a b c; do
        [[ $name == a ]] || touch -d yesterday etc/lazaret/configmap/*
        project "$name.yaml=version: 1"
        install_policies
    done
    prints 'b.yaml c.yaml' xargs < <(find etc/lazaret/configmap -type f -printf '%f\n' | sort)
}

# broken TEXT KEY=TEXT…: a new node fails, and one with an earlier set keeps it.
broken() {
    rm -rf etc
    project "${@:2}"
    run -1 install_policies
    [[ $output == *"$1"* && ! -L etc/lazaret/policies && -z $(ls etc/lazaret/configmap) ]]
    project 'good.yaml=version: 1'
    install_policies
    project "${@:2}"
    run -0 install_policies
    [[ $output == *"$1"*"keeps the policies that it had" ]]
    prints good.yaml ls etc/lazaret/policies/
}

@test "a set with any mistake is not used" {
    broken memroy 'a.yaml=version: 1' 'b.yaml={version: 1, limits: {memroy: 1Gi}}'
    broken "'b.yam' is not NAME.yaml" 'a.yaml=version: 1' 'b.yam=version: 1'
    broken "has no dot" '.a.yaml=version: 1'
    broken "has both a.yaml and a.json" 'a.yaml=version: 1' 'a.json={"version": 1}'
    broken own.seccomp.json 'a.yaml={version: 1, syscalls: own}' 'own.seccomp.json={'
    broken "both the default" {a,b}'.yaml={version: 1, kubernetes: {default_for: [agents]}}'
}

@test "an earlier set that this release cannot read does not earn the label" {
    project 'a.yaml=version: 1'
    install_policies
    echo 'version: 99' >etc/lazaret/policies/a.yaml
    project 'a.yaml=version: 99'
    run -1 install_policies
    [[ $output == *a.yaml*version* ]]
}

@test "the ConfigMap is optional, but deleting it loosens nothing" {
    project
    install_policies
    [[ ! -L etc/lazaret/policies ]]
    project 'a.yaml=version: 1'
    install_policies
    project
    run -0 install_policies
    [[ $output == *"gone or empty"* && -e etc/lazaret/policies/a.yaml ]]
    project none=
    install_policies
    prints none ls etc/lazaret/policies/
    "${POLICIES[@]}" remove
    [[ ! -e etc/lazaret ]]
}

@test "a directory or a link made by hand is left alone, by removal too" {
    mkdir -p etc/lazaret/policies
    echo 'version: 1' >etc/lazaret/policies/own.yaml
    for kind in directory link; do
        [[ $kind == directory ]] || (cd etc/lazaret && mv policies own && ln -s own policies)
        project
        install_policies
        project 'a.yaml=version: 1'
        run -1 install_policies
        [[ $output == *"was made by hand"* ]]
        "${POLICIES[@]}" remove
        prints own.yaml ls etc/lazaret/policies/
    done
}

@test "the follower is ready only while the node has the ConfigMap's set, and mends a lost link" {
    project 'a.yaml=version: 1'
    install_policies
    "${POLICIES[@]}" follow /policies /ready &>log 3>&- &
    follower=$!
    disown
    eventually test -e ready
    project 'b.yaml=version: 99'
    eventually grep -q 'NOT in effect' log
    [[ ! -e ready && -e etc/lazaret/policies/a.yaml ]]
    project 'b.yaml=version: 1'
    eventually test -e ready
    rm etc/lazaret/policies
    eventually test -e etc/lazaret/policies/b.yaml
}
