#!/usr/bin/env bats
# --in, --out and --result. What comes out was made by code that nobody trusts, and is copied by root.

load helpers
load sandbox

setup() {
    make_sandbox_scratch
    mkdir here
    cd here || return
}

@test "files and directories go in under their own names, as the command's to change" {
    mkdir -p ../project/sub
    echo secret >"../sales 2024.csv"
    chmod 600 "../sales 2024.csv"
    printf '#!/bin/sh\necho ran\n' >../project/sub/tool
    chmod 700 ../project/sub/tool
    run -0 in_sandbox --in "../sales 2024.csv" --in ../project/ \
        'cat sales*; project/sub/tool; echo more >>sales\ 2024.csv; find . ! -user agent; rm -r project'
    output_is secret ran
    [[ $(<"../sales 2024.csv") == secret && -e ../project/sub/tool ]]
}

@test "--in . copies what is in the directory" {
    touch a .b
    run -0 sandbox --in . ls -A
    output_is .b a
}

@test "--in copies a file that has no size, such as those of /proc" {
    run -0 sandbox --in /proc/version cat version
    output_is "$(</proc/version)"
}

@test "--in follows a link that it is given, but none inside a directory" {
    echo secret >../secret
    mkdir project
    ln -s "$SCRATCH/secret" named
    ln -s "$SCRATCH/secret" project/link
    run -0 in_sandbox --in named --in project 'cat named; readlink project/link; [[ ! -e project/link ]]'
    output_is secret "$SCRATCH/secret"
}

@test "an input that is missing, a FIFO, named twice or too large is an error" {
    mkdir other
    mkfifo fifo
    touch same other/same
    head -c 2M /dev/zero >large
    write_policy small <<<'limits: {workspace: 1M}'
    sandbox_refused "--in: open 'absent': No such file or directory" --in absent
    sandbox_refused "'fifo' is neither a file nor a directory" --in fifo
    sandbox_refused "'other/same' has the name of an earlier input" --in same --in other/same
    sandbox_refused "'same' has the name of an earlier input" --in other/. --in same
    sandbox_refused "'large' does not fit into the workspace, which holds 1Mi" --policy small --in large
}

@test "only the named outputs come back, as the caller's, and replace older ones" {
    echo old >chart.png
    head -c 300000 /dev/urandom >../bytes
    in_sandbox --in ../bytes --out chart.png --out /workspace/dir --out deep/er/one \
        'mkdir -p dir/empty deep/er; cp bytes chart.png; touch dir/{.hidden,-rf} deep/er/{one,two} unnamed'
    cmp ../bytes chart.png
    run -0 bash -c 'find . -mindepth 1 -user root -group root | sort'
    output_is ./chart.png ./deep ./deep/er ./deep/er/one ./dir ./dir/-rf ./dir/.hidden ./dir/empty
}

@test "a file can go in and come back changed" {
    echo one >notes
    in_sandbox --in notes --out notes 'echo two >>notes'
    [[ $(<notes) == $'one\ntwo' ]]
}

@test "an output that was not made is named, and changes neither the status nor the others" {
    run -3 in_sandbox --out absent --out no/such --out made 'touch made; exit 3'
    [[ $output == *"'absent' is not copied: the command did not make it"* && $output == *"'no/such' is not copied"* ]]
    [[ $(ls) == made ]]
}

@test "an output outside the workspace is an error" {
    local name
    for name in ../etc/passwd /etc/passwd /tmp/x /workspaces ""; do
        sandbox_refused "--out: '$name' is not a name in /workspace" --out "$name"
    done
}

@test "outputs come back after a timeout and after an OOM kill" {
    run -124 in_sandbox --timeout 1s --out early 'echo saved >early; sleep 1000'
    [[ $(<early) == saved ]]
    run -137 in_sandbox --memory 32M --out late 'echo saved >late; exec dd if=/dev/zero of=/dev/null bs=128M count=1'
    [[ $(<late) == saved ]]
}

@test "outputs that are lost with the sandbox are named" {
    start_sandbox --out saved 'touch saved; echo ready; sleep 1000'
    kill -KILL "$PID"
    job_exits 137
    [[ $(<"$SCRATCH/box.out") == *"'saved' is not copied: it was lost with the sandbox"* && ! -e saved ]]
    verdict_is '.files_left_out == [{path: "saved", why: "it was lost with the sandbox"}]'
}

@test "copying out follows no link of the sandbox's" {
    mkdir ../private
    echo secret >../private/key
    run -0 in_sandbox --out file --out dir --out dir/key --out tree \
        "ln -s '$SCRATCH/private/key' file; ln -s '$SCRATCH/private' dir; mkdir tree; cp -P file dir tree"
    [[ $output == *"'file' is not copied: it is a symbolic link"* && $output == *"'tree/dir' is not copied"* ]]
    [[ $(find . -mindepth 1) == ./tree ]]
}

@test "copying out writes through no link of the caller's" {
    mkdir ../private
    echo precious | tee ../private/soft >../private/hard
    ln -s ../private/soft soft
    ln ../private/hard hard
    ln -s ../private dir
    in_sandbox --out . 'echo new | tee soft >hard'
    [[ $(cat soft hard) == $'new\nnew' ]]
    run in_sandbox --out . 'mkdir dir; echo new >dir/soft'
    [[ $output == *"dir'"* && $(cat ../private/*) == $'precious\nprecious' ]]
}

@test "copying out opens no FIFO" {
    run -0 in_sandbox --out fifo --out dir 'mkdir dir; mkfifo fifo dir/fifo; touch dir/plain'
    [[ $output == *"'fifo' is not copied: it is neither a file nor a directory"* ]]
    [[ $(find . ! -type d) == ./dir/plain ]]
}

@test "copying out keeps no set-id bit, and nothing that the umask forbids" {
    run -0 in_sandbox --out . 'touch setid closed; mkdir dir; chmod 6777 setid; chmod 3777 dir; chmod 0 closed
        stat -c %a setid dir'
    output_is 6777 3777
    run -0 stat -c %a setid dir closed
    output_is 755 755 0
}

@test "the command cannot forge the verdict" {
    run -3 placed sandbox run --result verdict.json --out . -- sh -c 'echo {} >verdict.json; exit 3'
    [[ $output == *"it would replace the verdict"* && $(jq .exit_code verdict.json) == 3 ]]
}

@test "neither holes nor hard links make the outputs larger than the workspace" {
    write_policy default <<<'limits: {workspace: 1M}'
    run -125 in_sandbox --out . 'truncate -s 64M sparse; head -c 600K /dev/zero >0; for i in {1..20}; do ln 0 $i; done'
    [[ $output == *"the outputs would be larger than the workspace"* ]]
    [[ ! -e sparse && $(stat -c '%h %s' 20) == '21 614400' ]]
    verdict_is '.exit_code == 0 and .files_left_out == [{path: "sparse", why: "the outputs would be larger than the workspace"}]'
}

@test "a file's name cannot put control characters on the caller's terminal" {
    run -0 in_sandbox --out . 'ln -s /x "$(printf "a\033[2Jb\nforged")"'
    [[ ${#lines[@]} == 1 && $output == *"is not copied"* && $output != *$'\e'* ]]
}

@test "a tree that is too deep is cut short, and the rest comes back" {
    run -125 in_sandbox --out . 'mkdir -p "$(printf "d/%.0s" {1..200})"; touch a z'
    [[ $output == *"nested deeper than the limit of 64 levels"* && -e a && -e z ]]
}

@test "an output that cannot be written is an error, and the others still come back" {
    mkdir taken
    run -125 in_sandbox --out taken --out other 'touch taken other'
    [[ $output == *"--out: copy 'taken': Is a directory"* && -e other ]]
    verdict_is '.reason == "exited" and .exit_code == 0'
}

@test "--result replaces an earlier verdict, may be stdout, and is checked before the run" {
    seq 10000 >../verdict.json
    sandbox true
    verdict_is '.exit_code == 0'
    run -0 placed sandbox run --result /dev/stdout true
    output_json '.reason == "exited"'
    run -125 placed sandbox run --result absent/verdict.json echo ran
    [[ ${#lines[@]} == 1 && $output == *"--result: open 'absent/verdict.json': No such file or directory" ]]
}
