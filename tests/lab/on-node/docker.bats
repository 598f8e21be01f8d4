#!/usr/bin/env bats

load helpers
load engines

# shellcheck disable=SC2034 # engines.bash uses it.
ENGINE=(docker)

teardown() {
    docker rm --force box
    systemctl stop lab-dockerd
}

@test "Docker runs, enters and stops a container, also under a policy" {
    systemd-run --quiet --collect --unit lab-dockerd --property Type=notify --property TimeoutStartSec=300 \
        dockerd --iptables=false --bridge=none --add-runtime lazaret=/usr/local/bin/lazaret \
        --add-runtime agent=/usr/local/bin/lazaret-agent
    import_image
    exercise_engine --runtime lazaret
    exercise_agent --runtime agent
}
