#!/usr/bin/env bats
# The installed completion, against the installed programs' help.

load helpers

# shellcheck disable=SC2034 # The helpers use it.
LAZARET=(/tmp/prefix/bin/lazaret)

setup_file() {
    restore_prefix
}

setup() {
    PATH=/tmp/prefix/bin:$PATH
    cd "$BATS_TEST_TMPDIR" || return
    mkdir policies
    touch notes.txt policies/mine.yaml
}

# Usage: offers LINE [WORD]...
# Whether Tab at the end of LINE offers just these words.
offers() {
    # shellcheck disable=SC2016 # The inner shell expands it.
    run -0 bash -uc 'source /tmp/prefix/share/bash-completion/completions/lazaret
        COMP_LINE=$0 COMP_POINT=${#0}
        _lazaret "${0%% *}"
        printf "%s\n" "${COMPREPLY[@]}" | sort' "$1"
    [[ $output == "$(printf '%s\n' "${@:2}" | sort)" ]]
}

@test "completion: commands" {
    offers 'lazaret s' sandbox serve snapshot start state spec
    offers 'lazaret --root /run/x --debug sandbox r' run resume rm
    offers 'lazaret-agent policy ' check show explain
    offers 'lazaret nonsense '
}

@test "completion: flags, until the command that is run" {
    offers 'lazaret --log' --log --log-format
    offers 'lazaret kill -' --all --help
    offers 'lazaret sandbox run -t --memory 1G --al' --allow
    offers 'lazaret serve --tls' --tls-cert --tls-key
    offers 'lazaret sandbox run -- --al'
    offers 'lazaret sandbox run python3 --al'
}

@test "completion: policies, files and listed values" {
    offers 'lazaret sandbox run --policy py' python
    offers 'lazaret sandbox create -p p' pod python
    offers 'lazaret --policies policies sandbox run --policy=m' mine
    offers 'lazaret policy check strict no' notes.txt
    offers 'lazaret sandbox run --in no' notes.txt
    offers 'lazaret sandbox run --mount ' policies
    offers 'lazaret run --bundle ' policies
    offers 'lazaret sandbox run --timeout '
    offers 'lazaret update --cpu-idle ' 0 1
    offers 'lazaret kill box KI' KILL
}

@test "completion: ids" {
    start_manager
    id=$(lazaret sandbox create)
    offers "lazaret sandbox exec ${id:0:6}" "$id"
    offers "lazaret sandbox rm other ${id:0:6}" "$id"
    offers "lazaret sandbox why ${id:0:6}" "$id"
    offers "lazaret sandbox cp notes.txt ${id:0:6}" "$id:"
    process=$(lazaret sandbox exec --detach "$id" true)
    offers "lazaret sandbox logs -f $id " "$process"
    offers "lazaret sandbox kill $id $process TE" TERM
    offers "lazaret delete --force ${id:0:6}" "$id"
    offers "lazaret --root /run/other delete ${id:0:6}"
    lazaret sandbox rm "$id"
}
