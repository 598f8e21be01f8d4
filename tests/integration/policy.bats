#!/usr/bin/env bats
# policy check and policy show, and how a run finds its policy.

load helpers
load sandbox

# Usage: mistake YAML PART... Succeeds if check fails with one line that names the file and holds every part.
mistake() {
    local part
    printf '%b\n' "$1" >bad.yaml
    run -1 placed policy check bad.yaml
    [[ ${#lines[@]} == 1 ]] || fail "expected one line" || return
    for part in bad.yaml "${@:2}"; do
        [[ $output == *"$part"* ]] || fail "the message lacks: $part" || return
    done
}

# Usage: reads_as LIMIT SHOWN SPELLING...
reads_as() {
    local spelling
    for spelling in "${@:3}"; do
        echo "limits: {$1: $spelling}" >one.yaml
        [[ $(placed policy show one.yaml) == *"  $1: $2"$'\n'* ]] || fail "$1: '$spelling' is not read as $2" || return
    done
}

pids_of() {
    placed policy show "$@" | sed -n 's/^  pids: //p'
}

@test "the shipped policies are sound, and each runs a command under its name" {
    local name
    run -0 placed policy check default pod strict browser
    output_is {default,pod,strict,browser}": ok"
    for name in default pod strict browser; do
        sandbox --policy "$name" true
        verdict_is --arg name "$name" '.policy == $name and .denied == [] and .escape_attempts == []'
    done
}

@test "the policy 'default' is the built-in defaults" {
    echo "version: 1" >least.yaml
    run -0 placed policy show
    [[ $output == *$'limits:\n  timeout: 5m\n'* ]]
    output_is "$(placed policy show least.yaml)"
}

@test "an unknown key is given with its line and the nearest known one" {
    mistake '# comment\nversion: 1\nlimit:\n  pids: 9' "line 3" "'limit'" "'limits'"
    mistake 'limits:\n  pids: 9\n\n  memroy: 1G' "line 4" memroy "'memory'"
    mistake 'mounts:\n  - source: /opt\n    writeable: true' "line 3" writeable "'writable'"
    mistake 'memory: 1G' "line 1" limits.memory
}

@test "a wrong value is given with its line and its key" {
    mistake 'version: 1\nlimits:\n  memory: lots' "line 3" memory "'lots' is not a size"
    mistake '\non_escape: panic' "line 2" on_escape panic
    mistake '\nreadonly_root: maybe' "line 2" readonly_root
    mistake '\nroot: /srv/rootfs' "line 2" "expected host, {dir: PATH}, {image: REFERENCE} or {snapshot: NAME}"
    mistake 'mounts:\n  - source: /opt\n  - source: relative' "line 3" "must be an absolute path"
    mistake 'mounts:\n  - {source: /opt, target: /proc/sys}' "line 2" "is the sandbox's own"
    mistake '\nsyscalls: stricter' "line 2" "'stricter' is not default, strict or browser"
    mistake '\non_escape:' "line 2" on_escape "has no value"
    mistake 'version: 2' "line 1" "supports only '1'"
}

@test "a key that is given twice is a mistake, as the second might undo the first" {
    mistake 'on_escape: kill\nlimits: {pids: 9}\non_escape: report' "line 3" on_escape twice
}

@test "what is not a policy in YAML is given with its line" {
    mistake 'limits:\n\tpids: 9' "line 2" tab
    mistake 'version: 1\nlimits: [pids: 9}' "line 2"
    mistake 'env: &a {}\nlimits: *a' "line 2" aliases
    mistake 'version: 1\n---\nversion: 1' "line 3" "second document"
    mistake 'version: 1\n# caf\xe9 au lait' "line 2" UTF-8
    mistake '# only a comment' empty
}

@test "check goes through every file, and fails if one is wrong" {
    echo "version: 1" >good.yaml
    echo "versoin: 1" >bad.yaml
    run -1 --separate-stderr placed policy check bad.yaml absent.yaml good.yaml
    [[ $output == "good.yaml: ok" && ${stderr_lines[0]} == *bad.yaml* && ${stderr_lines[1]} == *absent.yaml* ]]
}

@test "a tier that this lazaret lacks is an error, in a check and in a run" {
    mistake "version: 1\ntier: kata" "line 2" tier
    sandbox_refused tier --policy bad.yaml
    printf '%s\n' 'egress: {allow: []}' 'approval: never' 'tier: process' 'breaker: []' >none.yaml
    placed policy check none.yaml
}

@test "sizes, durations and CPUs are read as people write them" {
    reads_as memory 512Mi 512M 512Mi 512MiB 512MB 512m "512 MB" '"512M"' 0.5G 536870912
    reads_as memory 1536Mi 1.5G 1.5Gi
    reads_as timeout 90s 90s 90 1.5m 1m30s "90 sec" "90 seconds" 90000ms
    reads_as timeout 2m 2m 2min 120s
    reads_as cpus 0.5 0.5 .5 500m
}

@test "a limit that is endless, negative or ambiguous is a mistake" {
    local limit
    for limit in "timeout: "{0,-1,never,1:30,5M} "memory: "{0,-1,512,1\,5G,1e99,99999999999999999999} \
        "pids: "{0,-1,1.5,max} "cpus: "{0,nan} "output: 0" "workspace: 0"; do
        mistake "limits:\n  $limit" "line 2" "${limit%%:*}" "'${limit#* }'"
    done
}

@test "CRLF, a byte order mark, UTF-16 and JSON give the same policy and the same lines" {
    local file
    printf 'limits:\n  pids: 9\nenv:\n  A: b\n' >unix.yaml
    printf '\xef\xbb\xbflimits:\r\n  pids: 9\r\nenv:\r\n  A: b' >notepad.yaml
    iconv -f UTF-8 -t UTF-16 unix.yaml >powershell.yaml
    jq --tab -n '{limits: {pids: 9}, env: {A: "b"}}' >tool.json
    [[ $(pids_of unix.yaml) == 9 ]]
    for file in notepad.yaml powershell.yaml tool.json; do
        diff <(placed policy show unix.yaml) <(placed policy show "$file")
    done
    mistake '\xef\xbb\xbfversion: 1\r\n\r\nlimit: {}\r' "line 3"
}

@test "what show prints is a policy that means the same" {
    cat >first.yaml <<'EOT'
root: host
mounts: [{source: /usr/share, target: "/opt/a b: #c"}]
env: {NUMBER: 007, WORD: no, FLAG: true, ODD: "a\"b\\c\n\té: #", EMPTY: ""}
limits: {timeout: 1.5s, memory: 100000001, cpus: 1.25}
syscalls: strict
landlock: disabled
on_escape: kill
kubernetes: {namespaces: ["*"], default_for: [agents]}
EOT
    placed policy show first.yaml >second.yaml
    placed policy show second.yaml | cmp - second.yaml
    [[ $(grep -cE '1500ms|100000001|1\.25|strict|disabled|kill|"\*"|agents' second.yaml) == 8 ]]
    run -0 in_sandbox --policy second.yaml --timeout 5m \
        'printf "%s|" "$NUMBER" "$WORD" "$FLAG" "$ODD" "${EMPTY-unset}" /opt/*'
    output_is $'007|no|true|a"b\\c\n\té: #||/opt/a b: #c|'
}

@test "show applies the flags that a run would" {
    write_policy mine <<<'limits: {pids: 9, memory: 1G}'
    run -0 placed policy show --policy mine --pids 300 --env A=b
    [[ $output == *"  pids: 300"* && $output == *"  memory: 1Gi"* && $output == *"  A: b"* ]]
}

@test "a name is looked up among the installed, then the shipped, and never in the working directory" {
    echo "limits: {pids: 7}" | tee default >default.yaml
    [[ $(pids_of) == 128 && $(pids_of default) == 128 && $(pids_of ./default) == 7 && $(pids_of default.yaml) == 7 ]]
    write_policy default <<<'limits: {pids: 8}'
    echo '{"limits": {"pids": 9}}' >"$POLICIES/strict.json"
    echo 'limits: {pids: 10}' >"$POLICIES/mine.yml"
    [[ $(pids_of) == 8 && $(pids_of strict) == 9 && $(pids_of mine) == 10 ]]
}

@test "a policy that cannot be had never falls back to a looser one" {
    sandbox_refused "'' is not the name of a policy" --policy ""
    sandbox_refused "--policies is empty" --policies ""
    write_policy strict <<<'limits: {pid: 9}'
    sandbox_refused "$POLICIES/strict.yaml: line 1" --policy strict
    cp "$POLICIES"/strict.{yaml,yml}
    sandbox_refused "has both strict.yaml and strict.yml" --policy strict
    ln -s absent "$POLICIES/default.yaml"
    sandbox_refused "default.yaml"
    POLICIES=$SCRATCH/absent sandbox_refused "open the policies in '$SCRATCH/absent'"
}

@test "a policy's variables are added to the default ones, and may replace them" {
    write_policy adds <<<'env: {A: b}'
    write_policy replaces <<<'env: {LANG: POSIX}'
    run -0 sandbox --policy adds -- printenv A LANG
    output_is b C.UTF-8
    run -0 sandbox --policy replaces -- printenv LANG
    output_is POSIX
}
