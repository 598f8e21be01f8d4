#!/usr/bin/env bats
# doctor says what this machine can enforce, and how to fix what it cannot.

load helpers
load sandbox

# Usage: finds CHECK MARK [TEXT [FIX]]. Succeeds if $output has such a line, and the fix on the next.
finds() {
    local found
    found=$(grep -A1 -E "^$1 +$2 " <<<"$output") || fail "no line: $1 $2" || return
    [[ ${found%%$'\n'*} == *"${3:-}"* ]] || fail "the line lacks: $3" || return
    [[ -z ${4:-} || ${found#*$'\n'} == *"fix: "*"$4"* ]] || fail "the fix lacks: $4"
}

# Runs doctor after a shell command that changes its own view of the mounts.
doctor_after() {
    unshare --mount sh -ec "$1"'; exec "$@"' - "$LAZARET" --root "$ROOT" --data "$DATA" --policies "$POLICIES" doctor
}

# bats test_tags=cgroup
@test "doctor finds just the layers that a verdict lists as enforced" {
    run -0 placed doctor
    finds sandbox ok
    finds cgroup ok "$(by_layout v1 v2)"
    sandbox true
    verdict_is --arg said "$output" \
        '.enforced == [$said | scan("(?:^|\n)(userns|cgroup|seccomp|landlock|apparmor) +ok ")[0]]'
}

@test "doctor works with no flags for policies" {
    run -0 lazaret --data "$DATA" doctor
    finds sandbox ok
}

# bats test_tags=no-apparmor
@test "what a sandbox can do without is absent, with a fix, and no failure" {
    run -0 env PATH=/absent "$LAZARET" --root "$ROOT" --data "$DATA" doctor
    finds apparmor absent "not enabled" "lsm="
    finds images absent "skopeo is not in PATH" "install the package skopeo"
}

@test "doctor shows the range of host ids, and fails on a wrong one" {
    echo lazaret:500000:100 >range
    run -0 doctor_after 'mount --bind range /etc/subuid; mount --bind range /etc/subgid'
    finds userns ok "100 host ids from 500000 up"
    run -1 doctor_after 'mount --bind range /etc/subuid'
    finds userns FAILED "needs a line in both" /etc/subgid
    finds sandbox FAILED
}

@test "without cgroups doctor fails, and no sandbox runs unlimited" {
    run -1 doctor_after 'umount --recursive /sys/fs/cgroup'
    finds cgroup FAILED "" Delegate=
    finds sandbox FAILED
}

@test "doctor fails on a default policy that is wrong, and says where" {
    write_policy default <<<'limit: {}'
    run -1 placed doctor
    finds sandbox FAILED "default.yaml: line 1"
}
