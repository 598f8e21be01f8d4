#!/usr/bin/env bats
# Package managers, useradd, su and sudo work as in Docker, against mock indexes, and none of it is an escape attempt.
# bats file_tags=footprint
# shellcheck disable=SC2016 # jq and the sandboxes' shells expand these.

load helpers
load sandbox
load manager
load egress
load storage

# Usage: installs SCRIPT. Under the shipped policy dev, and under the eyes of the observer.
installs() {
    local root=${IMAGE:+"{image: '$IMAGE'}"}
    placed policy show dev | sed "s/disk: .*/disk: 256M/; s/allow: .*/allow: ['good.test:80']/; s|^root: .*|root: ${root:-host}|" >dev
    write_policy default <dev
