#!/usr/bin/env bats
# The integration tests that depend on what the host may lack: cgroup v2 and AppArmor.

load helpers

# integration ARGUMENT…: runs tests/integration/run in the guest. That takes minutes, so results show as they come.
integration() {
    guest env "CI=${CI-}" LAZARET_PATIENCE=60 LAZARET_KILLS=5 /lab/tests/integration/run "$@" 2>&1 |
        sed --unbuffered 's/^/#   /' >&3
    return "${PIPESTATUS[0]}"
}

# bats test_tags=smoke
@test "integration tests tagged cgroup or apparmor pass in the guest" {
    # Even a file with no such test would cost seconds.
    cd "$BATS_TEST_DIRNAME/../integration"
    mapfile -t files < <(grep -lE '^# bats (file|test)_tags=.*\b(cgroup|apparmor)\b' -- *.bats)
    integration --filter-tags cgroup --filter-tags apparmor "${files[@]}"
}
