#!/usr/bin/env bats
# Writable roots, users and snapshots in the other tiers.
# bats file_tags=x86-64
# shellcheck disable=SC2016 # The sandboxes' shells expand these.

load helpers
load sandbox
load manager
load storage
load tier

# Usage: use_writable_tier TIER [YAML LINE]...
use_writable_tier() {
    use_tier "$1" 'readonly_root: false' 'limits: {disk: 64M, memory: 1G, timeout: 2m}' "${@:2}"
}

@test "in gvisor root changes an image, and sandboxes start from a snapshot of that" {
    use_debian
    use_writable_tier gvisor "root: {image: '$IMAGE'}" 'user: root'
    serve
    create
    in_lasting 'useradd -m alice && su alice -c "echo kept >~/file" && rm /usr/bin/git && echo work >file && id -u'
    prints 0
    snapshot ready
    post 'cat ~alice/file file; stat -c %U ~alice/file; ! command -v git' '{snapshot: "ready"}'
    prints $'kept\nwork\nalice'
    answer_is '.tier == "gvisor"'
}

@test "in gvisor the host's tools can be changed, up to limits.disk" {
    use_writable_tier gvisor
    run -1 in_sandbox 'echo new >/usr/bin/added && cat /usr/bin/added && head -c 100M /dev/zero >/big'
    [[ $output == new$'\n'*"No space left on device"* && ! -e /usr/bin/added ]]
    verdict_is '.limits_hit == ["disk"]'
}

@test "microvm and wasm say why they take neither a writable root nor a user" {
    for tier in microvm wasm; do
        for key in 'readonly_root: false' 'user: root'; do
            use_tier $tier "$key"
            run -125 sandbox true
            [[ $output == *"${key%:*}"*"$tier"* || $output == *"$tier"*"${key%:*}"* ]]
        done
    done
}
