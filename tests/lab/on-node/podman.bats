#!/usr/bin/env bats
# Run as root and as tester.

load helpers
load engines

ENGINE=(podman --runtime /usr/local/bin/lazaret)

teardown() {
    "${ENGINE[@]}" rm --force --ignore --time 0 box
}

@test "podman runs, enters and stops a container" {
    import_image
    exercise_engine
}

@test "podman does so under a policy" {
    ENGINE=(podman --runtime /usr/local/bin/lazaret-agent)
    import_image
    exercise_agent
}
