#!/usr/bin/env bats
# Files from other editors, and the limits that lazaret-config(5) states.

load helpers

# Usage: saved_as STYLE <CLEAN
saved_as() {
    [[ $1 != *bom* ]] || printf '\xef\xbb\xbf'
    if [[ $1 == *crlf* ]]; then sed 's/$/\r/'; else cat; fi
}

# Usage: with_extra KIND N <OBJECT. Adds to a JSON object until it has N bytes, levels or values.
with_extra() {
    local object
    object=$(jq -c .)
    printf '%s,"extra":' "${object%\}}"
    case $1 in
        bytes) printf '0%*s' $(($2 - ${#object} - 10)) "" ;;
        levels) printf '%*s' $(($2 - 1)) "" | tr ' ' '[' && printf '%*s' $(($2 - 1)) "" | tr ' ' ']' ;;
        values) printf '[' && seq -s, $(($2 - 1 - $(jq '[..] | length' <<<"$object"))) && printf ']' ;;
    esac
    printf '}'
}

# Usage: holds_limits FILE STATUS COMMAND... COMMAND reads FILE, and fails with STATUS just past each limit.
holds_limits() {
    local clean limit kind most words
    clean=$(<"$1")
    for limit in 'bytes 16777216 limit of 16 MiB' 'levels 64 limit of 64 levels' 'values 1000000 limit of a million'; do
        read -r kind most words <<<"$limit"
        with_extra "$kind" "$most" <<<"$clean" >"$1"
        "${@:3}"
        with_extra "$kind" $((most + 1)) <<<"$clean" >"$1"
        run "-$2" "${@:3}"
        [[ ${#lines[@]} == 1 && $output == *"$words"* ]]
    done
}

@test "a config with CRLF or a byte-order mark gives the same container" {
    edit_config '.hostname = "same" | .process.env += ["WORD=é"]'
    set_script 'hostname; env; cut -d" " -f5,6 /proc/self/mountinfo; grep ^Cap /proc/self/status'
    cp "$CONFIG" clean.json
    expected=$(run_box)
    [[ $expected == same*WORD=é* ]]
    for style in crlf bom bom+crlf; do
        saved_as "$style" <clean.json >"$CONFIG"
        run -0 run_box
        output_is "$expected"
    done
    # exec reads the stored copy.
    jq '.process.args = ["sleep", "10000"]' clean.json | saved_as bom+crlf >"$CONFIG"
    start_box
    run -0 lazaret exec box env
    [[ $output == *WORD=é* ]]
}

@test "so does a process file" {
    start_box
    for style in clean crlf bom bom+crlf; do
        jq -n '{args: ["/bin/sh", "-c", "echo $WORD $PWD"], cwd: "/etc", env: ["WORD=é"]}' |
            saved_as "$style" >process.json
        run -0 lazaret exec --process process.json box
        output_is "é /etc"
    done
}

@test "so do resources, from a file or from stdin" {
    start_box
    limit=50
    for style in clean crlf bom bom+crlf; do
        for source in resources.json -; do
            limit=$((limit + 1))
            jq -n "{pids: {limit: $limit}}" | saved_as "$style" >resources.json
            # shellcheck disable=SC2094 # Both read it.
            lazaret update --resources "$source" box <resources.json
            [[ $(cgroup_value pids.max) == "$limit" ]]
        done
    done
}

@test "a config in UTF-16 is refused as such" {
    iconv -t UTF-16 "$CONFIG" >wide.json
    mv wide.json "$CONFIG"
    refused UTF-16
}

@test "a config may reach the limits on size, nesting and values, and not pass them" {
    edit_config '.process.args = ["true"]'
    holds_limits "$CONFIG" 1 run_box
}

@test "the same limits hold for a process file and for resources" {
    start_box
    echo '{"args": ["/bin/true"], "cwd": "/"}' >process.json
    holds_limits process.json 255 lazaret exec --process process.json box
    echo '{"pids": {"limit": 50}}' >resources.json
    holds_limits resources.json 1 lazaret update --resources resources.json box
}

@test "endless input is refused" {
    start_box
    run -1 lazaret update --resources - box < <(yes ' ')
    [[ $output == *"limit of 16 MiB"* ]]
    run -255 lazaret exec --process /dev/zero box
    [[ $output == *"limit of 16 MiB"* ]]
}

@test "a mount may have 256 options, with values of 255 bytes" {
    edit_config '.process.args = ["true"] | .mounts += [{destination: "/tmp", type: "tmpfs", source: "tmpfs",
        options: ([range(255) | "mode=755"] + ["size=" + "0" * 253 + "4k"])}]'
    run_box
    refused_with '.mounts[-1].options += ["mode=700"]' 'limit of 256 options'
    refused_with '.mounts[-1].options = ["size=" + "0" * 254 + "4k"]' size 'limit of 255 bytes'
}

@test "there may be 4,096 device rules" {
    edit_config '.process.args = ["true"]
        | .linux.resources.devices = [range(4096) | {allow: true, type: "c", major: 240, minor: ., access: "r"}]'
    run_box
    refused_with '.linux.resources.devices |= . + .[:1]' 'limit of 4096 rules'
}
