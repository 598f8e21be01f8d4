# For the spec-*.bats files.
# shellcheck shell=bash

# Usage: start_peer MODE. Starts tools/peer.c on $SCRATCH/peer.sock, with its output in peer.out.
start_peer() {
    rm -f peer.sock
    background "$LAZARET_TOOLS/peer" "$1" peer.sock </dev/null &>peer.out
    wait_until test -S peer.sock
}

# Sets $output to what the peer printed, once it has ended.
read_peer() {
    job_exits 0
    run -0 cat peer.out
}

# Usage: exec_with JQ_FILTER SCRIPT. Runs a script through exec --process, as the filter changes a bare process.
exec_with() {
    jq -n --arg script "$2" "{cwd: \"/\", args: [\"sh\", \"-c\", \$script]} | $1" >process.json
    lazaret exec --process process.json box
}
