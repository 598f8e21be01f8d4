#!/usr/bin/env bats
# The cached root of sandboxes that have the host's tools.

load helpers
load sandbox

CACHE=/run/lazaret-skeletons

# Each test has an /etc of its own, and is the only user of the cache.
setup() {
    mkdir "$BATS_TEST_TMPDIR"/{upper,work}
    mount -t overlay -o "lowerdir=/etc,upperdir=$BATS_TEST_TMPDIR/upper,workdir=$BATS_TEST_TMPDIR/work" etc /etc
    rm -rf "$CACHE"
    make_sandbox_scratch
}

teardown() {
    local status=0
    clear_scratch || status=1
    umount --lazy /etc && return "$status"
}

# A file that has just been changed is not cached.
settle() {
    sleep 2.1
}

count_skeletons() {
    find "$CACHE" -mindepth 1 -maxdepth 1 | wc -l
}

@test "sandboxes share one root, which has what a fresh one has, and which none can change" {
    local list='find / -xdev -printf "%p %y %m %l\n" | grep -v "^/\(dev\|proc\|sys\|tmp\)/" | sort; ls /dev; cat /etc/passwd'
    run -0 in_sandbox "$list"
    cached=$output
    mkdir other
    run -0 in_sandbox --mount other:/tmp/other "$list"
    [[ $output == "$cached" ]]
    run -0 in_sandbox 'stat -c %d:%i /; for path in /new /etc/new /dev/new; do touch $path; done 2>&1 | grep -c Read-only
        findmnt -no OPTIONS / | grep -c ^ro,nosuid,nodev'
    output_is "$(stat -c %d:%i "$CACHE"/*)" 3 1
}

@test "a change to a file of the host's shows in the next sandbox, at once and later" {
    sandbox true
    for zone in One/One Two/Two; do
        echo "$zone" >/etc/timezone
        run -0 sandbox cat /etc/timezone
        [[ $output == "$zone" ]]
        settle
        run -0 sandbox cat /etc/timezone
        [[ $output == "$zone" ]]
    done
    (($(count_skeletons) == 3))
    rm /etc/timezone
    mkdir /etc/python9
    run -0 in_sandbox 'test -d /etc/python9 && test ! -e /etc/timezone'
}

@test "old skeletons are evicted, but not one that is in use" {
    start_sandbox 'echo ready; until test -e /tmp/go; do sleep 0.05; done; cat /etc/hostname; /usr/bin/true'
    for number in {1..12}; do
        mkdir "/etc/python9.$number"
        sandbox true
    done
    (($(count_skeletons) <= 8))
    nsenter --target "$PID" --user --mount --setuid 1000 --setgid 1000 touch /tmp/go
    job_exits 0
    has_printed sandbox
}

@test "a cache that others can write is not used" {
    sandbox true
    echo planted >"$(echo "$CACHE"/*)/etc/hostname"
    chmod o+w "$CACHE"
    run -0 sandbox cat /etc/hostname
    [[ $output == sandbox ]]
}
