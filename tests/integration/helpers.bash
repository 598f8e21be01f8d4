# Loaded by every bats file. Each test gets $SCRATCH, holding a bundle ($BUNDLE, $ROOTFS, $CONFIG) whose process
# sleeps, and an empty state root ($ROOT). Its container is called "box".
# shellcheck shell=bash

bats_require_minimum_version 1.8.0

TEMPLATE=/tmp/template

setup() {
    make_scratch
}

teardown() {
    clear_scratch
}

fail() {
    echo "$*" >&2
    return 1
}

# Retries a command until it succeeds.
wait_until() {
    local deadline=$((SECONDS + LAZARET_PATIENCE))
    until "$@"; do
        ((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
        sleep 0.02
    done
}

# Starts a command that the teardown kills, and sets $JOB to its pid.
background() {
    env --default-signal "$@" <&0 3>&- &
    JOB=$!
    JOBS+=("$JOB")
}

# Succeeds if $JOB ends with the given status.
job_exits() {
    local status=0
    wait_until is_dead "$JOB" || return
    wait "$JOB" || status=$?
    ((status == $1)) || fail "the job exited with $status, not $1"
}

# Usage: json_is [JQ_OPTION]... FILTER <JSON. Succeeds if there is input, all of it is JSON, and the filter yields just
# true. jq -e would pass on no input, and so would all() with --slurp.
json_is() {
    local input result
    input=$(cat) && [[ $input == *[![:space:]]* ]] && result=$(jq "$@" <<<"$input") && [[ $result == true ]]
}

output_json() {
    json_is "$@" <<<"$output" || fail "not true of the output: $*"
}

# Succeeds if $output consists of the given lines.
output_is() {
    local IFS=$'\n'
    [[ $output == "$*" ]] || fail $'expected:\n'"$*"
}

# Starts a shell command as $JOB on a new terminal, which reads the FIFO "keyboard" and is recorded in screen.out.
on_terminal() {
    mkfifo keyboard
    # Opened for writing too, or script would type an end-of-file.
    SHELL=/bin/sh background script --quiet --return --command "$1" /dev/null <>keyboard &>screen.out
}

## The bundle

edit_config() {
    local edited
    edited=$(jq "$@" "$CONFIG") || return
    echo "$edited" >"$CONFIG"
}

# Replaces the string "RAW" in the config with a JSON text that jq would round or refuse. Make it the last edit.
set_raw() {
    local config
    config=$(<"$CONFIG")
    echo "${config//'"RAW"'/"$1"}" >"$CONFIG"
}

set_script() {
    edit_config --arg script "$1" '.process.args = ["sh", "-c", $script]'
}

add_capability() {
    edit_config --arg name "$1" '.process.capabilities |= (.bounding += [$name] | .permitted += [$name]
        | .effective += [$name])'
}

drop_namespace() {
    edit_config --arg type "$1" '.linux.namespaces |= map(select(.type != $type))'
}

# Shows the directory $SCRATCH/shared as /shared.
share_directory() {
    mkdir -m 777 "$SCRATCH/shared"
    edit_config --arg source "$SCRATCH/shared" \
        '.mounts += [{destination: "/shared", type: "bind", source: $source, options: ["bind"]}]'
}

# Maps the container's ids to 100000 (users) and 200000 (groups) upwards.
use_user_namespace() {
    edit_config '.linux.namespaces += [{type: "user"}]
        | .linux.uidMappings = [{containerID: 0, hostID: 100000, size: 65536}]
        | .linux.gidMappings = [{containerID: 0, hostID: 200000, size: 65536}]'
    chown -hR 100000:200000 "$ROOTFS"
}

make_template() {
    mkdir -p "$TEMPLATE"/rootfs/{bin,dev,etc,proc,root,sys,tmp}
    cp "$(command -v busybox)" "$LAZARET_TOOLS"/{probe,fork-bomb} "$TEMPLATE/rootfs/bin"
    chroot "$TEMPLATE/rootfs" /bin/busybox --install -s /bin || fail "the tests need a static busybox"
    printf '%s\n' root:x:0:0::/root:/bin/sh guest:x:1000:1000::/home/guest:/bin/sh >"$TEMPLATE/rootfs/etc/passwd"
    printf '%s\n' root:x:0: guest:x:1000: >"$TEMPLATE/rootfs/etc/group"
    "$LAZARET" spec --bundle "$TEMPLATE"
    CONFIG=$TEMPLATE/config.json edit_config '.process.terminal = false | .process.args = ["sleep", "10000"]'
}

fresh_bundle() {
    rm -rf "$BUNDLE"
    cp -a "$TEMPLATE" "$BUNDLE"
}

## The runtime

lazaret() {
    timeout --foreground --signal=KILL "$LAZARET_PATIENCE" "$LAZARET" --root "$ROOT" "$@"
}

# Runs the bundle in the foreground.
# shellcheck disable=SC2120 # The tests pass options.
run_box() {
    lazaret run --bundle "$BUNDLE" "$@" box
}

# Runs a shell script as the bundle's process, in the foreground.
in_box() {
    set_script "$1" && run_box
}

# Usage: detach ID SUBCOMMAND [OPTION]... Sets $PID. The output goes to $SCRATCH/ID.out, because bats' run would wait
# for the container to close its pipe.
detach() {
    local id=$1 status=0
    shift
    lazaret "$@" --bundle "$BUNDLE" --pid-file "$SCRATCH/$id.pid" "$id" </dev/null &>>"$SCRATCH/$id.out" || status=$?
    ((status == 0)) || return "$status"
    PID=$(<"$SCRATCH/$id.pid")
}

create_box() {
    detach box create "$@"
}

start_box() {
    detach box run --detach "$@"
}

has_status() {
    [[ $(lazaret state "${2:-box}") =~ \"status\":\ *\"$1\" ]]
}

has_printed() {
    grep -qs -- "$1" "$SCRATCH/${2:-box}.out"
}

has_processes() {
    [[ $(lazaret ps --format json box | jq length) == "$1" ]]
}

is_alive() {
    grep -qs '^State:.[^ZX]' "/proc/$1/status"
}

# A zombie counts: when it is reaped is up to its parent.
is_dead() {
    [[ $1 =~ ^[1-9][0-9]*$ ]] || fail "'$1' is not a pid" || return
    ! is_alive "$1"
}

# Succeeds if create fails with one line that holds every argument, and leaves nothing.
refused() {
    local status=0 part message
    lazaret create --bundle "$BUNDLE" box </dev/null >"$SCRATCH/stdout.out" 2>"$SCRATCH/stderr.out" || status=$?
    mapfile -t message <"$SCRATCH/stderr.out"
    printf '%s\n' "${message[@]}"
    ((status == 1)) || fail "create exited with $status, not 1" || return
    [[ ${#message[@]} == 1 && ! -s $SCRATCH/stdout.out ]] || fail "expected one line, on stderr" || return
    for part; do
        [[ ${message[0]} == *"$part"* ]] || fail "the message lacks: $part" || return
    done
    assert_nothing_left
}

# Usage: refused_with JQ_FILTER PART... Like refused, for the config as one edit changes it; the edit does not last.
refused_with() {
    local config
    config=$(<"$CONFIG")
    edit_config "$1" && refused "${@:2}" && echo "$config" >"$CONFIG"
}

## Cgroups

# Prints its first argument on cgroup v1 and hybrid machines, its second on v2.
by_layout() {
    if [[ -e /sys/fs/cgroup/cgroup.procs ]]; then echo "$2"; else echo "$1"; fi
}

# Prints the directory of $PID's cgroup for a v1 controller, or its only one on v2. Callers find it this way too.
cgroup_dir() {
    local controllers path wanted
    wanted=$(by_layout "$1" "")
    while IFS=: read -r _ controllers path; do
        if [[ ,$controllers, == *",$wanted,"* ]]; then
            echo "/sys/fs/cgroup${controllers:+/$controllers}$path"
            return
        fi
    done <"/proc/$PID/cgroup"
    fail "no $1 cgroup"
}

# Usage: cgroup_value V1_FILE [V2_FILE]. Prints a file of $PID's cgroup.
cgroup_value() {
    cat "$(cgroup_dir "${1%%.*}")/$(by_layout "$1" "${2:-$1}")"
}

memory_limit() {
    cgroup_value memory.limit_in_bytes memory.max
}

# Limits memory, with no swap to escape to.
set_memory_limit() {
    edit_config --argjson bytes "$1" '.linux.resources.memory = {limit: $bytes, swap: $bytes}'
}

has_oom_kills() {
    [[ $(cgroup_value memory.oom_control memory.events) =~ oom_kill\ [1-9] ]]
}

## Before and after each test

list_cgroups() {
    find /sys/fs/cgroup -depth -type d
}

# Sets $STRAYS to the processes that have appeared since the setup, apart from background jobs.
no_strays() {
    local path
    STRAYS=()
    for path in /proc/[0-9]*; do
        [[ " $PROCESSES_BEFORE " == *" $path "* || " ${JOBS[*]} " == *" ${path#/proc/} "* ]] ||
            STRAYS+=("${path#/proc/}")
    done
    ((${#STRAYS[@]} == 0))
}

assert_nothing_left() {
    local left
    left=$(find "$ROOT" -mindepth 1 -maxdepth 1 ! -name .seccomp@cache)
    [[ -z $left ]] || fail "state left: $left" || return
    left=$(list_cgroups)
    [[ $left == "$CGROUPS_BEFORE" ]] || fail "cgroups left: $(grep -vxF "$CGROUPS_BEFORE" <<<"$left")" || return
    left=$(</proc/self/mountinfo)
    [[ $left == "$MOUNTS_BEFORE" ]] || fail "mounts left: $(grep -vxF "$MOUNTS_BEFORE" <<<"$left")" || return
    # Orphans stay in /proc until pid 1 gets round to them.
    wait_until no_strays || fail "processes left: $(ps -o pid,stat,args -p "${STRAYS[*]}")"
}

# bats' --verbose-run copies what each `run` captured into $BATS_OUT.
assert_no_sanitizer_report() {
    [[ ${LAZARET_SANITIZED:-} == 1 ]] || return 0
    local reports
    reports=$(grep -sahE -A20 '[A-Za-z]Sanitizer|: runtime error: ' "$BATS_OUT" "$SCRATCH"/*.out* \
        "$BATS_TEST_TMPDIR"/separate-stderr-*) || true
    [[ -z $reports ]] || fail "$reports"
}

# Removes what a failed test left, so that the next one does not fail as well.
sweep() {
    local group
    no_strays || kill -KILL "${STRAYS[@]}" || true
    for group in $(list_cgroups | grep -vxF "$CGROUPS_BEFORE"); do
        [[ ! -e $group/freezer.state ]] || echo THAWED >"$group/freezer.state"
    done
    wait_until no_strays || true
    list_cgroups | grep -vxF "$CGROUPS_BEFORE" | xargs -r rmdir
}

make_scratch() {
    # The teardown kills every process it does not know.
    [[ ${LAZARET_ISOLATED:-} == 1 ]] || fail "run the tests through tests/integration/run"
    umask 022
    # Not under bats' own directory, which a user namespace's root could not enter.
    SCRATCH=/tmp/test-$BATS_SUITE_TEST_NUMBER
    BUNDLE=$SCRATCH/bundle ROOT=$SCRATCH/root
    ROOTFS=$BUNDLE/rootfs CONFIG=$BUNDLE/config.json JOBS=()
    [[ -e $TEMPLATE/config.json ]] || make_template
    mkdir "$SCRATCH" "$ROOT"
    cp -a "$TEMPLATE" "$BUNDLE"
    cd "$SCRATCH" || return
    CGROUPS_BEFORE=$(list_cgroups)
    MOUNTS_BEFORE=$(</proc/self/mountinfo)
    local processes=(/proc/[0-9]*)
    PROCESSES_BEFORE=${processes[*]}
}

clear_scratch() {
    [[ -n ${PROCESSES_BEFORE:-} ]] || return 0
    local directory status=0
    for directory in "$ROOT"/*/; do
        directory=${directory%/}
        [[ ! -d $directory ]] || lazaret delete --force "${directory##*/}" || status=1
    done
    ((${#JOBS[@]} == 0)) || { kill -KILL "${JOBS[@]}" || true; wait "${JOBS[@]}" || true; } 2>/dev/null
    JOBS=()
    assert_nothing_left || { status=1 && sweep; }
    assert_no_sanitizer_report || status=1
    [[ $status == 0 && -n ${BATS_TEST_COMPLETED:-} ]] || tail -v -n 20 "$SCRATCH"/*.out 2>/dev/null || true
    cd / && rm -rf --one-file-system "$SCRATCH"
    return "$status"
}
