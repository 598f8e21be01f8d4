#!/usr/bin/env bats
# The three kinds of root, and the policy's mounts.

load helpers
load sandbox

# Makes the OCI layout "layout", whose image "test" is the bundle's root with /version holding the argument.
build_image() {
    [[ -e layout ]] || umoci init --layout layout
    echo "$1" >"$ROOTFS/version"
    rm -f "$ROOTFS"/bin/{probe,fork-bomb}
    umoci new --image layout:test
    umoci insert --image layout:test "$ROOTFS" /
    umoci config --image layout:test --config.env FROM_IMAGE=yes --config.env BOTH=image --config.env PATH=/bin \
        --config.user root --config.entrypoint false
    write_policy default <<<"{root: {image: 'oci:$SCRATCH/layout:test'}, env: {BOTH: policy}}"
}

@test "root: host runs tools that are reached through alternatives" {
    [[ $(readlink /usr/bin/awk) == /etc/alternatives/awk ]]
    run -0 sandbox awk 'BEGIN { print 6 * 7 }'
    output_is 42
}

@test "root: host has the host's certificates, but not its keys" {
    local sums='cat /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/*.0 | cksum'
    [[ -s /etc/ssl/certs/ca-certificates.crt && -e /etc/ssl/private ]]
    run -0 in_sandbox "$sums; [[ ! -e /etc/ssl/private ]]"
    output_is "$(bash -c "$sums")"
}

@test "root: host finds certificates where Red Hat, Arch and SUSE keep them, and shows no key beside them" {
    local bundle=/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
    local links=(/etc/pki/tls/cert.pem /etc/pki/tls/certs/ca-bundle.crt /etc/pki/java/cacerts /etc/ssl/cert.pem
        /etc/ssl/ca-bundle.pem)
    mkdir -p {etc,lib}.work etc/{pki/{ca-trust/extracted/pem,java,tls/{certs,private}},ssl,ca-certificates/extracted} \
        lib/ca-certificates
    echo roots | tee ".$bundle" etc/ca-certificates/extracted/tls.pem >lib/ca-certificates/ca-bundle.pem
    echo secret >etc/pki/tls/private/localhost.key
    printf '.%s\n' "${links[@]::3}" | xargs -n 1 ln -s "$bundle"
    ln -s ../ca-certificates/extracted/tls.pem etc/ssl/cert.pem
    ln -s /var/lib/ca-certificates/ca-bundle.pem etc/ssl/ca-bundle.pem
    run -0 unshare --mount sh -c 'mount -t overlay -o lowerdir=/etc,upperdir=etc,workdir=etc.work overlay /etc &&
        mount -t overlay -o lowerdir=/var/lib,upperdir=lib,workdir=lib.work overlay /var/lib && exec "$@"' sh \
        "${SANDBOX[@]}" -- sh -c "cat ${links[*]} && ls /etc/pki/tls /var/lib"
    output_is roots roots roots roots roots /etc/pki/tls: cert.pem certs "" /var/lib: ca-certificates
}

@test "localhost reaches a server on either loopback address, and IPv4 comes first" {
    cat >both.py <<-'END'
	import socket
	print(*(found[4][0] for found in socket.getaddrinfo("localhost", 80, type=socket.SOCK_STREAM)))
	for family, address in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
	    with socket.create_server((address, 0), family=family) as server:
	        print(socket.create_connection(("localhost", server.getsockname()[1])).getpeername()[0])
	END
    cat >both.js <<-'END'
	const net = require("net");
	for (const host of ["127.0.0.1", "::1"]) {
	    const server = net.createServer(peer => peer.end(host + "\n") && server.close());
	    server.listen(0, host, () => net.connect({port: server.address().port, autoSelectFamily: true})
	        .on("data", data => process.stdout.write(data)));
	}
	END
    for flag in --pids=128 --allow=allowed.test:443; do
        run -0 in_sandbox "$flag" --in both.py --in both.js 'python3 both.py; node both.js | sort'
        output_is "127.0.0.1 ::1" 127.0.0.1 ::1 127.0.0.1 ::1
    done
}

@test "/var/tmp is like /tmp, in the host's root and in a tree that has one of its own" {
    local script='echo hello >/var/tmp/file && cat /var/tmp/file && head -c 2000000 /dev/zero >/var/tmp/big'
    run -1 sandbox --workspace 1M sh -c "$script"
    [[ $output == hello*"No space left on device" ]]
    verdict_is '.limits_hit == ["workspace"]'
    mkdir -p "$ROOTFS"/var/{tmp,lib}
    echo kept >"$ROOTFS/var/lib/file"
    write_policy default <<<"root: {dir: $ROOTFS}"
    run -0 sandbox sh -c "$script && cat /var/lib/file"
    output_is hello kept
    rmdir "$ROOTFS/var/tmp"
}

@test "nothing that is generated gets into a mount that takes its place" {
    install -d -o 1234 -g 1234 var
    for writable in false true; do
        write_policy default <<<"mounts: [{source: $SCRATCH/var, target: /var, writable: $writable}]"
        run -0 sandbox ls -A /var
        [[ -z $output && -z $(ls -A var) ]]
    done
}

@test "git reads a repository on a read-only mount, and keeps a root's own settings" {
    git init -q repo
    git -C repo -c user.name=Agent -c user.email=agent@sandbox.test commit -q --allow-empty -m first
    write_policy default <<<"mounts: [{source: $SCRATCH/repo, target: /repo}]"
    run -0 sandbox git -C /repo log --format=%s
    output_is first
    mkdir -p tree/{etc,usr}
    ln -s usr/{bin,lib,lib64} tree
    printf '[alias]\nsubjects = log --format=%%s\n' >tree/etc/gitconfig
    write_policy default <<<"{root: {dir: $SCRATCH/tree}, mounts: [{source: /usr}, {source: $SCRATCH/repo, target: /repo}]}"
    run -0 sandbox git -C /repo subjects
    output_is first
}

@test "root: host has a generated /etc that says nothing of the host's users" {
    run -0 in_sandbox 'cd /etc; ls -d shadow* gshadow* passwd- sub?id ssh sudoers* machine-id apt 2>/dev/null
        cut -d: -f1 passwd; cat hostname resolv.conf; getent hosts sandbox | cut -d" " -f1'
    output_is root agent nobody sandbox "nameserver 198.18.0.1" 127.0.0.1
}

@test "root: dir shows that tree read-only, under a generated /etc, and leaves it as it was" {
    echo mine | tee "$ROOTFS/etc/motd" >"$ROOTFS/tmp/stale"
    rmdir "$ROOTFS"/{proc,sys,dev}
    find "$ROOTFS" -printf '%p %T@ %u\n' >before
    write_policy default <<<"root: {dir: $ROOTFS}"
    run -1 sandbox sh -c 'cat /etc/motd; whoami; ls -A /tmp; test -e /usr || echo no usr; touch /tmp/a /bin/new'
    output_is mine agent "no usr" "touch: /bin/new: Read-only file system"
    find "$ROOTFS" -printf '%p %T@ %u\n' | cmp - before
}

@test "a link in a root leads where it does inside the sandbox" {
    mkdir private
    echo secret >private/key
    ln -s "$SCRATCH/private" "$ROOTFS/link"
    ln -s "$SCRATCH/private/key" "$ROOTFS/etc/key"
    ln -sf "$SCRATCH/private/key" "$ROOTFS/etc/passwd"
    write_policy default <<<"root: {dir: $ROOTFS}"
    run -0 sandbox sh -c 'cat /link/key /etc/key 2>/dev/null; readlink /link; whoami'
    output_is "$SCRATCH/private" agent
    [[ $(<private/key) == secret ]]
}

@test "a root or a mount that is missing is named" {
    write_policy default <<<"root: {dir: $SCRATCH/absent}"
    sandbox_refused "$SCRATCH/absent"
    write_policy default <<<"mounts: [{source: $SCRATCH/absent, target: /data}]"
    sandbox_refused "$SCRATCH/absent"
    write_policy default <<<"root: {image: 'oci:$SCRATCH/absent:test'}"
    sandbox_refused "root: image 'oci:$SCRATCH/absent:test'"
    run -0 find "$DATA"/{layers,staging} -mindepth 1
    output_is ""
}

@test "an image gives its files and variables, but not its user or entrypoint, and is unpacked once" {
    build_image 1
    run -0 sandbox sh -c 'cat /version; echo $FROM_IMAGE $BOTH $PATH $HOME; id -u
        touch /version 2>/dev/null || echo ro'
    output_is 1 "yes policy /bin /tmp" 1000 ro
    # With no skopeo to be found.
    run -0 env PATH=/absent "${SANDBOX[@]}" cat /version
    output_is 1
}

@test "an image that was built again is unpacked again, once for two runs that start together" {
    build_image 1
    sandbox true
    build_image 2
    background "${SANDBOX[@]}" cat /version &>box.out
    run -0 sandbox cat /version
    job_exits 0
    [[ $output == 2 && $(<box.out) == 2 && $(find "$DATA/layers" -mindepth 1 -maxdepth 1 | wc -l) == 1 ]]
}

@test "a mount is read-only unless it says otherwise, and may be a file or lie in the workspace" {
    mkdir -m 777 tools
    echo hello >tools/file
    write_policy default <<EOT
mounts:
  - {source: $SCRATCH/tools, target: /opt/tools}
  - {source: $SCRATCH/tools/file, target: /etc/tool.conf}
  - {source: $SCRATCH/tools, target: /workspace/data}
EOT
    run -1 in_sandbox --out data 'cat /opt/tools/file /etc/tool.conf data/file; touch /opt/tools/new'
    [[ $output == $'hello\nhello\nhello\n'*"Read-only file system"* && ! -e data/file ]]
}

@test "what is written to a writable mount belongs to its owner" {
    install -d -o 1234 -g 5678 -m 700 work
    install -o 1234 -g 5678 -m 600 /dev/null work/old
    install -m 600 /dev/null work/roots
    write_policy default <<<"mounts: [{source: $SCRATCH/work, target: /work, writable: true}]"
    run -0 in_sandbox 'cd /work; stat -c %U:%G . old; echo more >>old; mkdir dir; touch dir/new
        ! cat roots 2>/dev/null'
    output_is agent:agent agent:agent
    [[ $(<work/old) == more && $(stat -c %u:%g work/dir work/dir/new | uniq) == 1234:5678 ]]
}

@test "a writable mount is refused if its owner or its group is root" {
    local owner
    mkdir work
    write_policy default <<<"mounts: [{source: $SCRATCH/work, target: /work, writable: true}]"
    for owner in 0:0 1234:0 0:1234; do
        chown "$owner" work
        sandbox_refused "mounts: '$SCRATCH/work': what is written there would belong to root"
    done
}

@test "a mount from inside a writable one is refused, since a run could swap it for a link" {
    install -d -o 1234 -g 1234 work work/sub
    write_policy default <<EOT
mounts:
  - {source: $SCRATCH/work, target: /work, writable: true}
  - {source: $SCRATCH/work/sub, target: /sub}
EOT
    sandbox_refused "it lies in '$SCRATCH/work', where the sandbox can write"
}

@test "so is one from inside a writable mount that goes by another name" {
    install -d -o 1234 -g 1234 work work/sub
    ln -s work alias
    write_policy default <<<"mounts: [{source: $SCRATCH/alias, target: /w, writable: true}, {source: $SCRATCH/work/sub}]"
    sandbox_refused "it lies in '$SCRATCH/alias', where the sandbox can write"
}

@test "links that a run puts into a writable mount lead neither --out, --in nor --result astray" {
    install -d -o 1234 -g 1234 work
    install -d -m 700 private
    echo secret >private/file
    write_policy default <<<"mounts: [{source: $SCRATCH/work, target: /w, writable: true}]"
    cd work
    run -125 in_sandbox --out build/app "ln -s $SCRATCH/private /w/build; ln -s $SCRATCH/private/file /w/link
        mkdir build; echo planted >build/app"
    [[ $output == *"'build/app': it leads through a symbolic link"* ]]
    sandbox_refused "--in: 'link': it follows a link in '$SCRATCH/work'" --in link
    ln -s work/build ../indirect
    sandbox_refused "it follows a link in" --in ../indirect/file
    run -125 sandbox --result link true
    run -125 sandbox --result link --policy absent true
    [[ $(ls ../private) == file && $(<../private/file) == secret ]]
}
