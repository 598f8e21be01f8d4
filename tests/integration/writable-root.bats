#!/usr/bin/env bats
# readonly_root: false, over an image, a directory and the host's tools.
# shellcheck disable=SC2016 # jq and the sandboxes' shells expand these.

load helpers
load sandbox
load manager
load lasting
load storage

CHANGE='echo new >/bin/added && echo more >>/etc/passwd && rm /bin/cmp && mkdir /testbed && mv /bin/added /testbed &&
    cat /testbed/added && tail -n 1 /etc/passwd && ! [ -e /bin/cmp ]'

@test "an image, a directory and the host's tools can be changed, and are as before in the next run" {
    local root before
    pack_base
    make_image one {} base
    before=$(tar -cf - "$ROOTFS" /usr/bin/cmp 2>/dev/null | cksum)
    for root in "{image: '$IMAGE'}" "{dir: $ROOTFS}" host; do
        writable default "root: $root"
        for _ in 1 2; do
            run -0 sandbox -- sh -c "$CHANGE"
            output_is new more
            verdict_is '.escape_attempts == [] and .limits_hit == []'
        done
    done
    [[ $(tar -cf - "$ROOTFS" /usr/bin/cmp 2>/dev/null | cksum) == "$before" && ! -e /testbed ]]
}

@test "default is still read-only and on a tmpfs, and takes no disk" {
    rm "$POLICIES/default.yaml"
    start_sandbox 'touch /usr/x /x; stat -fc %T /workspace /tmp; echo ready; sleep 1000'
    [[ $(grep -c 'Read-only file system' box.out) == 2 && $(grep -cx tmpfs box.out) == 2 && ! -e $DATA/disks ]]
    has_disks 0
    kill "$JOB" && job_exits 143
}

@test "limits.disk caps the root, /workspace and /tmp together, which are not memory" {
    run -0 in_sandbox --disk 256M --memory 64M 'for place in / /workspace /tmp; do head -c 70M /dev/zero >$place/big; done'
    verdict_is '.limits_hit == []'
    run -1 in_sandbox 'for place in / /workspace /tmp; do head -c 12M /dev/zero >$place/big || exit; done'
    [[ $output == *"No space left on device"* ]]
    verdict_is '.limits_hit == ["disk"] and (.hint | contains("limits.disk"))'
}

@test "running out of files is the limit disk too" {
    run -123 in_sandbox --disk 8M 'seq 5000 | xargs touch 2>/dev/null'
    verdict_is '.limits_hit == ["disk"]'
}

@test "a disk is set aside at the start, so a host that fills up loses no write, and the journal has room" {
    mount_for_test --mkdir -t tmpfs -o size=128M,mode=700 data "$DATA"
    mkfifo gate
    start_sandbox --disk 64M 'echo ready; read -r; head -c 50M /dev/urandom | tee big | cksum; sync big
        dd if=big iflag=nocache count=0 status=none; cksum <big' <>gate
    sandbox_refused "to spare" --disk 64M
    journal_is 'map(.verdict.reason) | index("setup_failed") != null'
    run -1 sh -c "cat /dev/zero >$DATA/filler"
    echo >gate
    wait_until sh -c '[ "$(grep -c " 52428800$" box.out)" = 2 ]'
    [[ $(tail -n 2 box.out | uniq | wc -l) == 1 ]]
    rm "$DATA/filler"
    wait_until is_dead "$JOB"
}

@test "the manager books disks: a run waits for room, and one that can never fit is refused" {
    mount_for_test --mkdir -t tmpfs -o size=128M,mode=700 data "$DATA"
    writable large && sed -i 's/32M/64M/' "$POLICIES/large.yaml"
    writable huge && sed -i 's/32M/1G/' "$POLICIES/huge.yaml"
    serve
    problem 507 "has room for only" POST /v1/runs "$(request true '{policy: "huge"}')"
    create '{"policy": "large"}'
    post_aside second /v1/runs "$(request 'echo ran' '{policy: "large"}')"
    wait_until is_waiting 1
    expect 204 DELETE "$BOX"
    job_exits 0
    output=$(<second.json) prints ran
}

@test "of a directory, even root sees only what anybody may read" {
    mkdir -m 700 "$ROOTFS/closed"
    echo secret | tee "$ROOTFS"/{closed/file,mine,group,theirs,etc/shadow} >"$ROOTFS/open"
    chmod 600 "$ROOTFS"/{mine,theirs,etc/shadow}
    chmod 640 "$ROOTFS/group"
    chown 1000:1000 "$ROOTFS/theirs"
    for user in agent root; do
        writable default "root: {dir: $ROOTFS}" "user: $user"
        run sandbox -- sh -c 'exec 2>/dev/null; for file in /closed/file /mine /group /theirs /etc/shadow /open; do
            grep -l secret $file; chmod 755 ${file%/*}/ $file; mv $file /tmp/moved; grep -q secret /tmp/moved && echo moved $file; done'
        output_is /open "moved /open"
    done
}

@test "of the host's tools, root sees only what anybody may read, with the mounts below them, and nothing else" {
    mkdir shown
    echo open >shown/open
    install -m 600 <(echo closed) shown/closed
    writable default 'user: root'
    run -0 in_sandbox 'ls -A /root /home /var/log; cut -d: -f1 /etc/passwd; ! cat /etc/shadow /etc/machine-id 2>/dev/null'
    output_is /home: "" /root: "" /var/log: root agent nobody
    mount_for_test --bind shown /usr/local/share
    run -1 in_sandbox 'exec 2>/dev/null; cd /usr/local/share; chmod 644 closed; cat open closed'
    output_is open
}

@test "a mount below a directory is shown, unless the way to it is closed" {
    mkdir -m 700 "$ROOTFS/closed"
    mount_for_test --mkdir -t tmpfs closed "$ROOTFS/closed/below"
    mount_for_test --mkdir -t tmpfs open "$ROOTFS/with space"
    echo shown | tee "$ROOTFS/closed/below/file" >"$ROOTFS/with space/file"
    writable default "root: {dir: $ROOTFS}"
    run -1 sandbox -- sh -c 'cat "/with space/file" /closed/below/file 2>/dev/null'
    output_is shown
}

@test "over files that are on an overlay, one user can still add to / and /etc, and several are refused" {
    mkdir upper work
    mount_for_test --mkdir -t overlay -o "lowerdir=$ROOTFS,upperdir=upper,workdir=work" overlay "$SCRATCH/merged"
    writable default "root: {dir: $SCRATCH/merged}"
    run -0 sandbox -- sh -c 'echo a >/new && echo b >/etc/new && cat /new /etc/new && ! touch /bin/new 2>/dev/null'
    output_is a b
    sandbox_refused "is one itself" --user root
}

@test "a single user can replace an image's files of other owners, and has its /workspace" {
    mkdir -p app/{workspace,srv}
    echo old | tee app/srv/theirs >app/srv/grouped
    chown 33:33 app/workspace app/srv/theirs
    chgrp 50 app/srv/grouped
    pack_base && pack app
    make_image one {} base app
    run -0 in_image 'touch own && rm /srv/theirs && echo new >>/srv/grouped && cat /srv/*'
    output_is old new
}

@test "files go in and out of the working directory" {
    mkdir -p app/testbed
    pack_base && pack app
    make_image one '{config: {WorkingDir: "/testbed"}}' base app
    writable default 'workdir: image'
    echo given >input
    run -0 in_image --in input --out made 'pwd; tr a-z A-Z <input >made'
    output_is /testbed
    [[ $(<made) == GIVEN ]]
}

@test "a supervisor that is killed at any moment leaves no mount, loop device or layer" {
    local kills=$((${LAZARET_KILLS:-50} / 2)) calls round
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
    pack_base
    make_image one {} base
    writable default 'user: root'
    in_image true
    calls=$("$LAZARET_TOOLS/kill-at" 0 "${SANDBOX[@]}" --image "$IMAGE" -- touch /x)
    for ((round = 0; round < kills; round++)); do
        "$LAZARET_TOOLS/kill-at" $((1 + (round * calls + RANDOM % calls) / kills)) "${SANDBOX[@]}" --image "$IMAGE" -- touch /x
        wait_until has_disks 0
    done </dev/null &>>box.out
    wait_until no_strays
    in_image true # Which clears up after the dead.
    placed image prune
    has_layers 0
    has_no_staging
}

@test "a lasting sandbox holds one loop device, which goes when its supervisor is killed" {
    serve
    create
    has_disks 1
    kill -KILL "$(supervisor_pid)"
    wait_until has_disks 0
}
