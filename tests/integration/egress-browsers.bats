#!/usr/bin/env bats
# Chromium opens a page on an allowed host with no flag for ECH, which the proxy still refuses. Of the other browsers,
# only the files are checked.
# bats file_tags=footprint

load helpers
load sandbox
load agent
load egress

# A browser starts slowly from a cold disk.
LAZARET_PATIENCE=$((LAZARET_PATIENCE * 4))

OPEN_PAGE='HOME=/tmp /usr/bin/chromium --headless --dump-dom https://good.test/'
MANAGED=/etc/chromium/policies/managed
OURS=("$MANAGED/zz-lazaret.json" /etc/opt/{chrome,chrome_for_testing,edge}/policies/managed/zz-lazaret.json
    /etc/firefox/defaults/pref/lazaret.js)

# Usage: browser_policy NAME [KEYS]
browser_policy() {
    write_policy "$1" <<<"{egress: {allow: ['good.test:443']}, syscalls: browser, readonly_root: true,
        limits: {timeout: 5m, memory: 2Gi, cpus: 2, pids: 1024, workspace: 1Gi}, ${2:-version: 1}}"
}

# Makes $ROOTFS an image with the host's Chromium, once /usr is mounted. Only its own policy trusts the mock's
# certificate, so a page shows that this is still in force. It asks for ECH too.
make_image() {
    rm -r "${ROOTFS:?}/bin"
    mkdir -p "$ROOTFS$MANAGED"
    cp -a /bin /lib* "$ROOTFS"
    cp -a /etc/{chromium.d,fonts} "$ROOTFS/etc"
    grep -v CERTIFICATE "$SITE/ca.pem" | jq -Rs '{CACertificates: [gsub("\n"; "")]}' >"$ROOTFS$MANAGED/trust.json"
    echo '{"EncryptedClientHelloEnabled": true}' >"$ROOTFS$MANAGED/wish.json"
}

# Lets the bundle run Chromium, in a network that the engine has joined to the mocks'.
make_container() {
    make_image
    bind_volume /usr /usr ro
    edit_config '.process.user = {uid: 1000, gid: 1000} | del(.process.rlimits)'
    join_network "$POD_NETWORK"
    browser_policy pod
}

setup() {
    POD_NETWORK=/run/netns/browser
    if [[ ! -e $POD_NETWORK ]]; then
        ip netns add browser
        ip -n browser link add eth0 type veth peer name pod netns internet
        ip -n internet -batch - <<<$'address add 10.244.0.1/24 dev pod\nlink set pod up'
        ip -n browser -batch - <<<$'address add 10.244.0.2/24 dev eth0\nlink set eth0 up\nroute add default via 10.244.0.1'
    fi
    make_agent_scratch
    : >"$SEEN"
    cp "$SITE/ca.pem" .
}

# Chromium's own requests to Google are denied, but none to the page's host.
shows_page() {
    [[ $output == *"<body>welcome"* ]]
    verdict_is '.escape_attempts == [] and (.denied | all(.target != "good.test:443"))'
}

@test "from the host's root" {
    browser_policy default
    run -0 in_sandbox "$OPEN_PAGE --ignore-certificate-errors"
    shows_page
}

@test "from an image, whose own policies stay in force" {
    make_image
    browser_policy default "root: {dir: $ROOTFS}, mounts: [{source: /usr}]"
    run -0 in_sandbox "$OPEN_PAGE"
    shows_page
}

@test "with a mount over the folder of policies" {
    make_image
    rm "$ROOTFS$MANAGED/wish.json"
    browser_policy default "mounts: [{source: $ROOTFS$MANAGED, target: $MANAGED}]"
    run -0 in_sandbox "$OPEN_PAGE"
    shows_page
}

@test "a hello with ECH is refused as such, whichever name it shows" {
    for name in good.test front.test; do
        run -0 in_python --allow good.test:443 "name = b'$name'"'
def vector(width, data): return len(data).to_bytes(width, "big") + data
extensions = b"\0\0" + vector(2, vector(2, b"\0" + vector(2, name)))
extensions += b"\xfe\x0d" + vector(2, b"\0\0\1\0\1\7" + vector(2, bytes(32)) + vector(2, bytes(144)))
hello = b"\3\3" + bytes(33) + vector(2, b"\x13\1") + vector(1, b"\0") + vector(2, extensions)
print(talk("good.test", 443, b"\x16\3\1" + vector(2, b"\1" + vector(3, hello))))'
        output_is '<reset>'
        was_denied good.test:443 'Encrypted Client Hello'
    done
    never_seen sni
}

@test "a sandbox has a file for each browser only if it can connect, and keeps the links, folders and modes of its tree" {
    mkdir -p "$ROOTFS"/etc/opt/{edge,chrome/policies/managed} "$ROOTFS/etc/firefox"
    ln -s opt/chrome "$ROOTFS/etc/chromium"
    chmod 700 "$ROOTFS/etc/opt/edge"
    touch "$ROOTFS/etc/opt/chrome/policies/managed/zz-lazaret.json" "$ROOTFS/etc/opt/edge/secret"
    write_policy default <<<"root: {dir: $ROOTFS}"
    run -0 sandbox sh -c 'find /etc/opt /etc/firefox -type f 2>/dev/null; readlink /etc/chromium; ls -d /etc/firefox'
    output_is opt/chrome /etc/firefox
    run -0 sandbox --allow good.test:443 sh -c "grep -ls 'Enabled.: false\|grease' ${OURS[*]}; ! cat /etc/opt/edge/secret 2>/dev/null"
    output_is "${OURS[@]:0:3}" "${OURS[4]}"
}

@test "in a container, whose root gains only empty mount points" {
    make_container
    run -0 in_box "$OPEN_PAGE"
    why
    shows_page
    for path in "${OURS[@]}"; do [[ -f $ROOTFS$path && ! -s $ROOTFS$path ]]; done
}

@test "in a container whose root was mounted read-only" {
    make_container
    mkdir -p "$ROOTFS"/{usr,workspace,var/tmp}
    touch "$ROOTFS/etc/resolv.conf"
    mount --bind -o ro "$ROOTFS" "$ROOTFS"
    run in_box "$OPEN_PAGE"
    umount "$ROOTFS"
    ((status == 0))
    why
    shows_page
}

@test "in a pod that mounts a ConfigMap over the folder of policies" {
    browser_policy team 'kubernetes: {default_for: [team]}'
    start_pod team
    local volumes=$SCRATCH/pods/$POD_UID/volumes/kubernetes.io~configmap
    BUNDLE=$SCRATCH/browser
    cp -a "${CONFIG%/*}" "$BUNDLE"
    ROOTFS=$BUNDLE/rootfs CONFIG=$BUNDLE/config.json
    make_image
    mkdir -p "$volumes/policies" "$ROOTFS/usr"
    mv "$ROOTFS$MANAGED/trust.json" "$volumes/policies"
    bind_volume "$volumes/policies" $MANAGED ro
    edit_config '.process.user = {uid: 1000, gid: 1000} | del(.process.rlimits)'
    mount --bind -o ro /usr "$ROOTFS/usr"
    run in_box "$OPEN_PAGE"
    umount "$ROOTFS/usr"
    ((status == 0))
    why
    shows_page
}

@test "a container starts whatever lies where the files would go, and nothing is made through a link or in a volume" {
    mkdir -p volume "$ROOTFS/etc/firefox/defaults/pref/lazaret.js"
    ln -s /volume "$ROOTFS/etc/chromium"
    touch "$ROOTFS/etc/opt"
    bind_volume "$SCRATCH/volume" /volume
    browser_policy pod
    run -0 in_box true
    [[ -z $(ls -A volume) ]]
}

@test "the root of a user namespace can add policies of its own beside ours" {
    use_user_namespace
    edit_config '.root.readonly = false'
    write_policy pod <<<"{egress: {allow: ['good.test:443']}, readonly_root: false}"
    run -0 in_box "touch $MANAGED/mine.json && grep -l 'Enabled.: false\|grease' ${OURS[*]}"
    output_is "${OURS[@]}"
}
