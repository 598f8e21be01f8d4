#!/usr/bin/env bats
# The integration tests that depend on what the host may lack: cgroup v2 and AppArmor.

load helpers

SMOKE_FILES=(apparmor.bats devices.bats)

setup_file() {
    cluster rest
}

# integration ARGUMENT…: runs tests/integration/run in the guest. That takes minutes, so results show as they come.
integration() {
    guest env "CI=${CI-}" LAZARET_PATIENCE=60 LAZARET_KILLS=5 /lab/tests/integration/run "$@" 2>&1 |
        sed --unbuffered 's/^/#   /' >&3
    return "${PIPESTATUS[0]}"
}

# bats test_tags=smoke
@test "the integration tests of AppArmor and the device filter pass in the guest" {
    integration --filter-tags cgroup --filter-tags apparmor "${SMOKE_FILES[@]}"
}

@test "the other integration tests tagged cgroup or apparmor pass in the guest" {
    # Even a file with no such test would cost seconds.
    cd "$BATS_TEST_DIRNAME/../integration"
    mapfile -t files < <(grep -lE '^# bats (file|test)_tags=.*\b(cgroup|apparmor)\b' -- *.bats |
        grep -vxF "${SMOKE_FILES[@]/#/-e}")
    integration --filter-tags cgroup --filter-tags apparmor "${files[@]}"
}
