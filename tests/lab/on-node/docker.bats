#!/usr/bin/env bats

load helpers
load engines

ENGINE=(docker)

teardown() {
    docker rm --force box
    systemctl stop lab-dockerd
}

@test "Docker runs, enters and stops a container" {
    systemd-run --quiet --collect --unit lab-dockerd --property Type=notify --property TimeoutStartSec=300 \
        dockerd --iptables=false --bridge=none --add-runtime lazaret=/usr/local/bin/lazaret
    import_image
    exercise_engine --runtime lazaret
}
