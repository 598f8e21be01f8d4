#!/usr/bin/env bats
# What is particular to a tier, and what it refuses. tier-process.bats has what they share.
# shellcheck disable=SC2016 # The sandboxes' shells and jq expand these.

load helpers
load sandbox
load manager
load tier

@test "a missing engine is an error that names it, and nothing runs in its place" {
    local tier
    for tier in gvisor:runsc microvm:qemu-system-x86_64 wasm:wasmer; do
        run -125 env PATH=/absent "${SANDBOX[@]}" --tier "${tier%:*}" -- echo the command ran
        [[ $output == "lazaret: tier '${tier%:*}': ${tier#*:} is not in PATH; install "* ]]
        verdict_is --arg tier "${tier%:*}" '.reason == "setup_failed" and .tier == $tier and .enforced == []'
    done
    write_policy default <<<'{tier: gvisor, engines: {runsc: /absent}}'
    sandbox_refused "engines.runsc: '/absent' is not a program"
    write_policy default <<<'{tier: gvisor, engines: {runsc: /usr/bin/env}}'
    sandbox_refused "/usr/bin/env did not start: /usr/bin/env: unrecognized option '--rootless'"
    verdict_is '.enforced == []'
    sandbox_refused "/usr/bin/env did not start: /usr/bin/env: unrecognized option '--rootless'" --allow allowed.test:443
    sandbox_refused "--tier: 'docker' is not process, gvisor, microvm or wasm" --tier docker
}

@test "a microVM needs its kernel, and is emulated only if the policy says so" {
    use_tier microvm
    [[ ! -e /dev/kvm ]]
    write_policy default <<<'tier: microvm'
    sandbox_refused "there is no guest kernel in '$DATA/microvm'; run lazaret-prepare-microvm"
    write_policy default <<<"{tier: microvm, engines: {kernel: $LAZARET_ENGINES/microvm}}"
    sandbox_refused "this machine has no /dev/kvm; 'engines: {emulate: true}'"
}

@test "a guest that does not boot is an error with QEMU's words" {
    use_tier microvm
    mkdir -p broken/modules
    write_policy default <<<"{tier: microvm, engines: {kernel: $PWD/broken, emulate: true}}"
    sandbox_refused "did not start: qemu: could not open kernel file '/kernel/vmlinux'"
}

@test "a key that the tier cannot honour is an error that names it" {
    local case
    for case in 'gvisor syscalls: strict' 'microvm on_escape: kill' 'wasm readonly_root: false' 'gvisor landlock: required' \
        'microvm apparmor: required' 'wasm root: {dir: /}' 'wasm mounts: [{source: /opt}]'; do
        write_policy mine <<<"${case#* }"
        sandbox_refused "tier '${case%% *}' cannot honour '$(cut -d' ' -f2 <<<"$case" | tr -d :)" --policy mine --tier "${case%% *}"
    done
    echo '{tier: wasm, pool: {command: [sh]}}' >mine.yaml
    run -1 placed policy check mine.yaml
    [[ $output == *"tier 'wasm' cannot honour 'pool.command'"* ]]
}

@test "a container whose policy names a tier is refused, with that reason" {
    write_policy pod <<<'tier: gvisor'
    run -1 "${LAZARET%/*}/lazaret-agent" --root "$ROOT" --data "$DATA" --policies "$POLICIES" run --bundle "$BUNDLE" box
    [[ $output == *"refused under policy 'pod': tier 'gvisor' is not for pods or containers; it is reached through 'lazaret serve'"* ]]
}

@test "gVisor and a microVM have kernels of their own, and show a root and mounts as the process tier does" {
    local tier
    mkdir shared kept
    echo note >shared/note
    chown 4000:4000 kept
    for tier in gvisor microvm; do
        use_tier $tier "root: {dir: $ROOTFS}" "mounts: [{source: $PWD/shared, target: /data}, {source: $PWD/kept, target: /kept, writable: true}]"
        run -143 sandbox -- sh -c 'uname -r; grep CapEff /proc/self/status; cp /data/note /kept/$0 && ! touch /data/new 2>/dev/null &&
            ! touch /bin/new 2>/dev/null && [ ! -e /guest -a ! -e /engine -a ! -e /usr/share ] && touch /tmp/new && kill $$' $tier
        [[ ${lines[0]} != "$(uname -r)" && ${lines[1]} == *0000000000000000 ]]
        [[ $(stat -c %u:%s kept/$tier) == 4000:5 ]]
        verdict_is '.reason == "signaled" and .signal == 15'
    done
}

@test "no set-id file reaches a writable mount from a guest, and ordinary writes do" {
    local tier
    cat >work <<'SCRIPT'
cd /kept
echo text >file
chmod 750 file
for mode in 6750 4750 2750; do chmod $mode file || echo "refused $mode"; done
python3 -Sc 'import contextlib, os
for mode in 0o4755, 0o2755:
    with contextlib.suppress(PermissionError):
        os.open("opened", os.O_CREAT | os.O_WRONLY, mode)
    with contextlib.suppress(PermissionError):
        os.mknod("made", 0o100000 | mode)'
umask 002
mkdir dir team/dir
cp -p file team/dir/copy
ln -s file link
mv link dir
SCRIPT
    for tier in gvisor microvm; do
        mkdir -p $tier/team
        chown -R 4000:4000 $tier
        chmod 2775 $tier/team
        use_tier $tier "mounts: [{source: $PWD/$tier, target: /kept, writable: true}]"
        run -0 sandbox --in work -- sh -e work
        [[ $tier == gvisor || $(grep -c ^refused <<<"$output") == 3 ]] # gVisor does not pass the error on.
        verdict_is '.hint | contains("set-user-id")'
        run -0 find $tier -mindepth 1 -printf '%P %m %U\n'
        output=$(sort <<<"$output")
        output_is 'dir 775 4000' 'dir/link 777 4000' 'file 750 4000' 'team 2775 4000' 'team/dir 2775 4000' 'team/dir/copy 750 4000'
        [[ $(<$tier/team/dir/copy) == text ]]
    done
}

@test "a guest shows the limits of its sandbox" {
    local tier case cpus shown mib
    (($(nproc) >= 2)) || skip "on one CPU the limit and the machine look the same"
    cat >look <<'SCRIPT'
nproc
python3 -Sc 'import os; print(os.cpu_count())'
node -p '`${os.cpus().length}\n${os.availableParallelism()}\n${os.totalmem() >> 20}`'
free -m | sed -n 's/^Mem: *\([0-9]*\).*/\1/p'
SCRIPT
    for tier in gvisor microvm; do
        use_tier $tier
        for case in '0.9 1 200' '1.1 2 700'; do
            read -r cpus shown mib <<<"$case"
            run -0 sandbox --cpus "$cpus" --memory "${mib}M" --timeout 100s --in look -- sh -e look
            [[ ${lines[*]:0:4} == "$shown $shown $shown $shown" && ${lines[4]} == "${lines[5]}" ]]
            ((lines[5] >= mib && lines[5] <= mib + 64))
        done
    done
}

@test "a guest can map a file in /workspace for writing, and the host gets what it wrote" {
    local tier
    for tier in gvisor microvm; do
        use_tier $tier
        echo before >file
        sandbox --in file --out file -- python3 -Sc 'import mmap
with open("file", "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
    view[:6] = b"mapped"'
        [[ $(<file) == mapped ]]
    done
}

# Usage: install_split_gvisor DIRECTORY. As gVisor's releases from 20260831 on, this runsc only starts a program in the
# gvisor-bin beside it. Here that is the whole of an older one.
install_split_gvisor() {
    mkdir -p "$1/gvisor-bin"
    printf '%s\n' '#!/bin/sh' 'exec "$(dirname "$(readlink -f "$0")")/gvisor-bin/gvisor_sentry" "$@"' |
        install /dev/stdin "$1/runsc"
    cp "$LAZARET_ENGINES/runsc" "$1/gvisor-bin/gvisor_sentry"
}

@test "gVisor finds gvisor-bin beside runsc in a prefix, behind links, and in /usr/local/bin" {
    local fill
    use_tier gvisor
    install_split_gvisor prefix/bin
    mkdir links
    ln -s ../prefix/bin/runsc links/runsc
    write_policy default <<<'tier: gvisor'
    PATH=$PWD/prefix/bin:$PATH sandbox -- true
    PATH=$PWD/links:$PATH sandbox -- true
    for fill in 'cp -r "$0"/* .' 'ln -s "$0/runsc" .' 'cp "$0/runsc" . && ln -s "$0/gvisor-bin" .' \
        'cp "$0/runsc" . && mkdir gvisor-bin && ln -s "$0"/gvisor-bin/* gvisor-bin'; do
        PATH=/usr/local/bin:$PATH unshare --mount sh -ec "mount -t tmpfs -o mode=755 bin /usr/local/bin; cd /usr/local/bin; $fill"'; exec "$@"' \
            "$PWD/prefix/bin" "${SANDBOX[@]}" -- true
    done
}

@test "a program in gvisor-bin that a sandbox could replace is refused" {
    use_tier gvisor
    install_split_gvisor prefix
    chown 4000:4000 prefix/gvisor-bin
    write_policy default <<<"{tier: gvisor, engines: {runsc: $PWD/prefix/runsc},
        mounts: [{source: $PWD/prefix/gvisor-bin, target: /own, writable: true}]}"
    sandbox_refused "gvisor_sentry': it lies in '$PWD/prefix/gvisor-bin', where the sandbox can write"
}

@test "neither a mount nor a link that a run has made can take the engine's place" {
    mkdir -p own/bin fake
    chown -R 4000:4000 own
    cp "${LAZARET%/*}/lazaret-init" fake/runsc
    mkdir -p "$ROOTFS/srv"
    ln -s /engine/bin "$ROOTFS/srv/repo"
    use_tier gvisor "root: {dir: $ROOTFS}" "mounts: [{source: $PWD/fake, target: /srv/repo}]"
    sandbox_refused "mount '/guest/srv/repo': must be mounted on ordinary directory, and a symlink is in the way"
    use_tier microvm "mounts: [{source: $PWD/own, target: /own, writable: true}, {source: $PWD/fake, target: /own/a/b}]"
    sandbox_refused "tier 'microvm' cannot honour 'mounts': one lies in"
    ln -s "$PWD/fake/runsc" own/bin/runsc
    write_policy default <<<"{tier: gvisor, mounts: [{source: $PWD/own, writable: true, target: /own}]}"
    PATH=$PWD/own/bin:$PATH sandbox_refused "where the sandbox can write"
    write_policy default <<<"{tier: gvisor, engines: {runsc: $PWD/fake/runsc}}"
    sandbox_refused "did not start"
}

@test "an engine that dies is not taken for the command's own end" {
    use_tier gvisor
    background "${SANDBOX[@]}" --in contract -- ./contract spin >box.out
    wait_until has_printed ready
    kill -9 "$(pgrep -f '^runsc-sandbox')"
    job_exits 137
    verdict_is '.hint | contains("the engine crashed or was killed")'
}

@test "a lasting sandbox of gVisor outlives an exec that never gets as far as its program" {
    use_tier gvisor
    serve
    create '{}'
    in_lasting 'mkfifo -m 755 run.sh'
    answer_is '.exit_code == 0'
    expect 200 POST "$BOX/exec" '{"command": ["./run.sh"], "limits": {"timeout": 1}}'
    answer_is '.reason == "timeout"'
    in_lasting 'test -p run.sh'
    answer_is '.exit_code == 0'
}

@test "gVisor refuses commands far beyond limits.pids, and lives on" {
    use_tier gvisor
    serve
    create '{"limits": {"pids": 8}}'
    for _ in {1..40}; do start_process '{"command": ["sleep", "1000"]}'; done
    in_lasting true
    answer_is '.reason == "setup_failed" and (.hint | contains("more processes than limits.pids allows"))'
    expect 200 DELETE "$PROCESS"
    in_lasting 'exec echo fine'
    answer_is '.stdout == "fine\n" and .limits_hit == []'
}

@test "a run that is cancelled while its guest boots leaves nothing" {
    use_tier microvm
    background "${SANDBOX[@]}" -- true
    wait_until pgrep -f '^[^ ]*qemu-system'
    kill "$JOB"
    job_exits 143
    verdict_is '.reason == "cancelled"'
}

@test "a module is compiled once, into a cache that the engine cannot write" {
    use_tier wasm
    contract -- exit 0
    local entry=("$DATA"/wasm/*) before
    before=$(stat -c '%i %a %u' "${entry[@]}")
    [[ ${#entry[@]} == 1 && $before == *' 444 0' ]]
    background "${SANDBOX[@]}" --in contract -- ./contract spin >box.out
    wait_until has_printed ready
    [[ $(stat -c '%i %a %u' "$DATA"/wasm/*) == "$before" ]]
    grep -qE '^([^ ]+ ){4}/compiled ro,' "/proc/$(pgrep -f '^[^ ]*wasmer run')/mountinfo"
    kill "$JOB"
    job_exits 143
    contract -- copy /workspace/contract /workspace/out
    run -1 contract -- copy "/compiled/${entry[0]##*/}" /workspace/out
    run -1 contract -- copy /usr/bin/env /workspace/out
}

@test "only what is compiled for a sandbox's first command is used by other sandboxes" {
    use_tier wasm
    entries() { find "$DATA/wasm" -type f | wc -l; }
    serve
    for _ in first second; do
        create
        expect 204 PUT "$BOX/files/contract" @contract
        expect 204 PUT "$BOX/files/breed" @breed
        expect 200 POST "$BOX/exec" '{"command": ["contract", "exit", "7"]}'
        answer_is '.exit_code == 7'
        for _ in compiled kept; do
            expect 200 POST "$BOX/exec" '{"command": ["breed"]}'
            answer_is '.stdout == "ready\n"'
        done
    done
    [[ $(entries) == 3 ]]
}

@test "what a module cannot have is an error that says so" {
    use_tier wasm
    sandbox_refused "tier 'wasm' has no terminals" --tty
    truncate --size 257M large
    run -126 sandbox --memory 1G --workspace 300M --in large -- large
    [[ $output == *"exec large: it is larger than the limit of 256 MiB"* ]]
    serve
    create
    problem 400 "tier 'wasm' has no terminals" POST "$BOX/processes" '{"command": ["a"], "terminal": {"rows": 24, "columns": 80}}'
    problem 400 "tier 'wasm' has no working directory" POST "$BOX/exec" '{"command": ["a"], "cwd": "/tmp"}'
}

@test "nothing but a module runs in the wasm tier, and no variable reaches the engine" {
    use_tier wasm
    contract -- exit 0
    cp "$DATA"/wasm/* compiled
    head -c 300 contract >stump
    run -126 sandbox --in compiled -- compiled
    [[ $output == *"it is not a WebAssembly module"* ]]
    run -126 sandbox --in stump -- stump
    [[ $output == *"exec stump: it does not compile: "?* ]]
    run -1 placed mcp </dev/null
    [[ $output == *"tier 'wasm' runs only modules"* ]]
    run -127 sandbox -- /bin/true
    run -0 contract --env LD_PRELOAD=/workspace/absent.so --env GREETING=--net -- echo --volume /usr </dev/null
    output_is '--volume|/usr|--net'
}

@test "a panic of Wasmer is no success, and a module that prints the same words is one" {
    use_tier wasm
    run -134 contract -- overgrow /large
    [[ $output == *" panicked at "* ]]
    verdict_is '.reason == "signaled" and .signal == 6'
    local words=$output
    run -0 contract -- echo "$words" '' </dev/null
    [[ $output == "$words"* ]]
    verdict_is '.reason == "exited" and .exit_code == 0'
}

@test "a Wasmer whose panics could not be seen is refused" {
    mkdir -p prefix/bin
    printf '%s\n' '#!/bin/sh' 'echo compiled' | install /dev/stdin prefix/bin/wasmer
    printf '\0asm\1\0\0\0' >empty
    write_policy default <<<"{tier: wasm, engines: {wasmer: $PWD/prefix/bin/wasmer}}"
    run -125 sandbox --in empty -- empty
    [[ $output == *"prefix/bin/wasmer ignores LD_PRELOAD"* ]]
}

@test "doctor says which tiers work" {
    use_tier gvisor
    use_tier wasm
    use_tier process
    run -0 placed doctor
    [[ $(grep -E '^(gvisor|microvm|wasm) ' <<<"$output" | awk '{ print $2 }' | xargs) == 'ok ok ok' && $output == *emulated* ]]
    rm "$POLICIES/default.yaml"
    run -0 env PATH=/absent "$LAZARET" --root "$ROOT" --data "$DATA" doctor
    [[ $(grep -cE '^(gvisor|microvm|wasm) +absent .* is not in PATH' <<<"$output") == 3 ]]
    journal_is 'length > 0 and all(.verdict.reason != "setup_failed")'
}
