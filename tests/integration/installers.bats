#!/usr/bin/env bats
# Package managers, useradd, su and sudo work as in Docker, against mock indexes, and none of it is an escape attempt.
# bats file_tags=footprint
# shellcheck disable=SC2016 # jq and the sandboxes' shells expand these.

load helpers
load sandbox
load manager
load egress
load storage

# Usage: installs SCRIPT OUTPUT. Under the shipped policy dev and the observer, in $IMAGE or else over the host's tools.
installs() {
    local root=host
    [[ -z ${IMAGE-} ]] || root="{image: '$IMAGE'}"
    placed policy show dev >shipped
    sed "s/disk: .*/disk: 256M/; s/allow: .*/allow: ['good.test:80']/; s|^root: .*|root: $root|" shipped | write_policy default
    serve --observe
    metric_is sandbox_observer_attached 1
    background "${CURL[@]}" --no-buffer --unix-socket "$ROOT-admin.sock" http://localhost/v1/events >events
    wait_until test -s events

    LAZARET_PATIENCE=120 post "set -e; $1; /bin/true was-observed"
    prints "$2"
    answer_is '.escape_attempts == [] and .denied == [] and .limits_hit == []'
    wait_until grep -q '"event":"exec".*/bin/true was-observed"' events
}

@test "apt-get installs a package whose script adds a user, with its owners and modes" {
    use_debian
    mkdir -p greet/{DEBIAN,usr/bin} "$SITE/apt"
    printf '%s\n' 'Package: greet' 'Version: 1' 'Architecture: all' 'Maintainer: nobody' 'Description: greets' >greet/DEBIAN/control
    printf '%s\n' '#!/bin/sh -e' 'useradd --system greeter' 'install -d -o greeter -m 750 /var/lib/greet' >greet/DEBIAN/postinst
    printf '%s\n' '#!/bin/sh' 'echo hello' >greet/usr/bin/greet
    chmod -R 755 greet
    dpkg-deb --build greet "$SITE/apt/greet.deb"
    printf '%s\n' "$(<greet/DEBIAN/control)" 'Filename: greet.deb' "Size: $(stat -c %s "$SITE/apt/greet.deb")" \
        "SHA256: $(sha256sum <"$SITE/apt/greet.deb" | cut -c -64)" >"$SITE/apt/Packages"

    installs 'echo "deb [trusted=yes] http://good.test/apt ./" >/etc/apt/sources.list
        { apt-get update && apt-get install --yes greet; } >&2
        echo $(greet) $(stat -c "%U %a" /var/lib/greet)' 'hello greeter 750'
    grep -q '/apt/greet.deb' "$SEEN"
}

@test "pip installs a package and its program for the whole system" {
    use_debian
    local info=greet-1.dist-info
    mkdir -p "$info" "$SITE/simple/greet"
    echo 'def main(): print("hello")' >greet.py
    printf '%s\n' 'Metadata-Version: 2.1' 'Name: greet' 'Version: 1' >"$info/METADATA"
    printf '%s\n' 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' 'Tag: py3-none-any' >"$info/WHEEL"
    printf '%s\n' '[console_scripts]' 'greet = greet:main' >"$info/entry_points.txt"
    touch "$info/RECORD"
    python3 -m zipfile --create "$SITE/simple/greet/greet-1-py3-none-any.whl" greet.py "$info"

    installs 'pip install --index-url http://good.test/simple --trusted-host good.test greet >&2
        echo $(greet) $(command -v greet)' 'hello /usr/local/bin/greet'
}

@test "npm installs a package for the whole system, over the host's tools, which stay as they were" {
    mkdir -p package "$SITE/npm"
    echo '{"name": "lazaret-greet", "version": "1.0.0", "bin": {"lazaret-greet": "greet.js"}}' >package/package.json
    printf '%s\n' '#!/usr/bin/env node' 'console.log("hello")' >package/greet.js
    tar -czf "$SITE/npm/greet.tgz" package
    jq '{name, "dist-tags": {latest: .version}, versions: {(.version): (.dist.tarball = "http://good.test/npm/greet.tgz")}}' \
        package/package.json >"$SITE/npm/lazaret-greet"

    installs 'sudo npm install --global --prefix /usr/local --registry http://good.test/npm --no-audit lazaret-greet >&2
        /usr/local/bin/lazaret-greet' hello
    [[ ! -L /usr/local/bin/lazaret-greet ]]
}

@test "root adds a user and becomes it with su, and that user has sudo once it is given" {
    use_debian
    installs 'useradd --create-home --shell /bin/bash worker
        su - worker -c "touch own; pwd; stat -c %U own; touch /etc/own || sudo -n true || echo refused"
        echo "worker ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/worker
        su - worker -c "sudo id -un"' $'/home/worker\nworker\nrefused\nroot'
}

@test "over the host's tools, the agent uses sudo, useradd and su" {
    installs 'sudo useradd --create-home worker
        echo $(id -un) $(sudo id -un) $(sudo su worker -c "id -un")' 'agent root worker'
}
