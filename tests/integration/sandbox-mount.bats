#!/usr/bin/env bats
# sandbox run --mount.

load helpers
load sandbox

make_project() {
    mkdir project
    echo hello >project/file
    chown -R 4242:4242 project
}

@test "a mount is read-only unless it says rw, and what is written belongs to the source's owner" {
    make_project
    local mode
    for mode in '' :ro; do
        run -1 in_sandbox --mount "project:/src$mode" 'cat /src/file; touch /src/new'
        [[ $output == hello*"Read-only file system" ]]
    done
    (cd project && in_sandbox --mount .:/workspace:rw 'cat file >copy')
    [[ $(stat -c %u project/copy) == 4242 && $(<project/copy) == hello ]]
}

@test "a mount's target is its source's absolute path, and --workdir may lie there" {
    run -0 env -C /usr "${SANDBOX[@]}" --mount ../var/lib/dpkg --workdir /var/lib/dpkg -- sh -c 'pwd; ls status'
    output_is /var/lib/dpkg status
}

@test "a mount that makes no sense is refused" {
    make_project
    sandbox_refused "--mount: expected SOURCE[:TARGET][:ro|rw]" --mount ''
    sandbox_refused "--mount: expected SOURCE[:TARGET][:ro|rw]" --mount project:/a:wr
    sandbox_refused "'wr' must be an absolute path" --mount project:wr
    sandbox_refused "the target '/proc/x' is the sandbox's own" --mount project:/proc/x
    sandbox_refused "No such file or directory" --mount absent:/a
}

@test "--result follows no link that a run has left in a writable mount" {
    make_project
    echo precious >victim
    in_sandbox --mount project:/workspace:rw "ln -s $SCRATCH/victim verdict"
    run -125 placed sandbox run --mount project:/workspace:rw --result project/verdict -- true
    run -125 placed sandbox run --mount project:/workspace:rw --memory lots --result project/verdict -- true
    [[ $(<victim) == precious ]]
}
