#!/usr/bin/env bats
# sandbox run --mount .:/workspace:rw, on a project in its owner's home.

load helpers
load sandbox

as_owner() {
    HOME=$SCRATCH/home setpriv --reuid 4242 --regid 4242 --clear-groups "$@"
}

setup() {
    make_sandbox_scratch
    mkdir -m 700 home home/project
    echo secret >home/project/.env
    chmod 600 home/project/.env
    git -C home/project init --quiet
    chown -R 4242:4242 home
    MOUNTED=(env -C "$SCRATCH/home/project" "${SANDBOX[@]}" --mount .:/workspace:rw)
}

@test "the command works in a project under a closed home as its owner would, and git agrees" {
    run -0 "${MOUNTED[@]}" -- sh -ec 'pwd; cat .env; mkdir src; echo text >src/new
        git add .; git -c user.name=a -c user.email=a@b commit -qm first; git status --porcelain'
    output_is /workspace secret
    [[ -z $(find home ! -uid 4242 -o ! -gid 4242) ]]
    run -0 as_owner git -C "$SCRATCH/home/project" log --format=%s
    output_is first
}

@test "/tmp is still memory, and what is written there stays out of the project" {
    run -0 "${MOUNTED[@]}" -- sh -c 'stat -f -c %T /tmp; touch /tmp/scratch /dev/shm/scratch; ls -A'
    output_is tmpfs .env .git
}

@test "a shell on a terminal works there" {
    run -0 "${MOUNTED[@]}" -t -- bash -c 'test -t 0 && echo typed >"$(tty)" && touch made'
    [[ $output == typed* && $(stat -c %u home/project/made) == 4242 ]]
}

@test "a project that root owns is refused, with the cause" {
    chown -R 0:0 home/project
    run -125 "${MOUNTED[@]}" -- true
    [[ $output == *"what is written there would belong to root"* ]]
}
