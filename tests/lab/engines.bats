#!/usr/bin/env bats
# podman and Docker, on the node itself.

load helpers

setup_file() {
    guest lazaret doctor # Loads the AppArmor profiles, which an ordinary user cannot.
}

@test "podman as root" {
    on_node guest podman.bats
}

@test "podman as an ordinary user" {
    on_node tester podman.bats
}

@test "Docker" {
    on_node guest docker.bats
}
