#!/usr/bin/env bats
# podman and Docker, on the node itself.

load helpers

ON_NODE=/lab/tests/lab/on-node

setup_file() {
    guest lazaret doctor # Loads the AppArmor profiles, which an ordinary user cannot.
}

@test "podman as root" {
    guest bats --print-output-on-failure $ON_NODE/podman.bats
}

@test "podman as an ordinary user" {
    tester bats --print-output-on-failure $ON_NODE/podman.bats
}

@test "Docker" {
    guest bats --print-output-on-failure $ON_NODE/docker.bats
}
