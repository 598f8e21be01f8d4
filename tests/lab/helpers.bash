# What the lab's bats files share. They run on the host, in the lab's namespaces, with node 1 booted and synced.

bats_require_minimum_version 1.8.0

# node NUMBER boot | sync | ssh COMMAND… | logs
node() {
    "$BATS_TEST_DIRNAME/node" "$@"
}

# guest COMMAND…: runs shell text on node 1 as root.
guest() {
    node 1 ssh "$@"
}

# tester COMMAND…: likewise as an ordinary user. The first call opens a lasting connection, which must not hold fd 3.
tester() {
    LAB_USER=tester node 1 ssh "$@" 3>&-
}

# cluster up | join N | leave N | services | connect | rest | import ARCHIVE | logs
cluster() {
    "$BATS_TEST_DIRNAME/cluster" "$@" 3>&-
}

kubectl() {
    cluster kubectl "$@"
}

# query JQ_ARGUMENT…: of stdin. Fails if the result is false or null, and with no input, which jq 1.6 lets pass.
query() {
    local text
    text=$(cat)
    [[ -n $text ]] && jq --exit-status --raw-output "$@" <<<"$text"
}

# on_node guest | tester FILE [BATS_OPTION…]: runs a file of on-node/. bats would pass with no test, or a skipped one.
on_node() {
    run -0 "$1" bats --tap --print-output-on-failure "${@:3}" "/lab/tests/lab/on-node/$2"
    # shellcheck disable=SC2154 # run sets it
    [[ $output == *$'\nok 1 '* && $output != *' # skip'* ]]
}
