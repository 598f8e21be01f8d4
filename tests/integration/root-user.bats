#!/usr/bin/env bats
# The keys user, sudo and workdir: root inside, and what it stays short of. calls.bats has its escape class.
# shellcheck disable=SC2016 # jq and the sandboxes' shells expand these.

load helpers
load sandbox
load manager
load storage

# An image of busybox, whose user guest owns /home/guest and is in the group 50.
make_guest_image() {
    mkdir -p app/{etc,home/guest,srv/app}
    printf '%s\n' root:x:0: guest:x:1000: staff:x:50:guest >app/etc/group
    touch app/home/guest/own app/srv/app/set-id
    chown -R 1000:1000 app/home/guest
    chown 33:44 app/srv/app/set-id
    chmod 6750 app/srv/app/set-id
    pack_base && pack app
    make_image one "{config: ${1-{\}}}" base app
}

@test "root has a few capabilities, and host ids that no other sandbox has" {
    local firsts=() inside first count
    writable default 'user: root'
    for _ in 1 2; do
        start_sandbox 'id -u; grep -E "^(CapEff|CapBnd|NoNewPrivs|Seccomp:)" /proc/self/status | tr -d "\t"; echo ready; sleep 1000'
        [[ $(xargs <box.out) == "0 CapEff:00000000000004fb CapBnd:00000000000004fb NoNewPrivs:1 Seccomp:2 ready" ]]
        read -r inside first count <"/proc/$PID/uid_map"
        ((inside == 0 && first >= 1900131072 && first + count <= 2 ** 31))
        firsts+=("$first")
    done
    (((firsts[0] - firsts[1]) ** 2 >= count ** 2))
    for JOB in "${JOBS[@]}"; do kill "$JOB" && job_exits 143; done
}

@test "a writable root with one user takes a single id" {
    start_sandbox 'echo ready; sleep 1000'
    [[ $(xargs <"/proc/$PID/uid_map") =~ ^1000\ 19000[0-9]{5}\ 1$ ]]
    kill "$JOB" && job_exits 143
}

@test "too few subordinate ids is an error that gives the line to add, and that line will do" {
    writable default 'user: root'
    echo lazaret:500000:1000 >ids
    mount_for_test --bind ids /etc/subuid
    mount_for_test --bind ids /etc/subgid
    run -0 sandbox_refused "add the line"
    grep -o 'lazaret:[0-9]*:[0-9]*' <<<"$output" >>ids
    run -0 sandbox id -u
    output_is 0
}

@test "root cannot kill, trace or read process 1, make a device, or change the kernel's settings" {
    writable default 'user: root'
    run -0 in_sandbox 'exec 2>/dev/null; kill -KILL 1; kill -STOP 1; cat /proc/1/environ || echo a; readlink /proc/1/fd/3 || echo b
        mknod /sda b 8 0 || echo c; echo 1 >/proc/sys/kernel/panic || echo d; hostname other || echo e
        mount -t tmpfs none /mnt || echo f; setfattr -n trusted.overlay.redirect -v /etc /srv || echo g'
    [[ $output == $'a\nb\nc\nd\ne\nf\ng'* ]]
}

@test "an image's owners, modes, variables, User and WorkingDir hold" {
    make_guest_image '{User: "guest", WorkingDir: "/srv/app", Env: ["PATH=/bin", "HOME=/srv", "A=b c"]}'
    writable default 'user: image' 'workdir: image'
    run -0 in_image 'id; pwd; echo $HOME $A; stat -c "%u %g %a" set-id ~guest/own /bin/busybox; touch /bin/x 2>/dev/null || touch ~guest/x'
    output_is "uid=1000(guest) gid=1000(guest) groups=50(staff),1000(guest)" /srv/app "/srv b c" "33 44 6750" "1000 1000 644" "0 0 755"
    run -0 in_image --user root --workdir /home 'id -u; pwd'
    output_is 0 /home
}

@test "a User that is a number needs no entry, none is root, and an unknown name is an error" {
    writable default 'user: image'
    make_guest_image '{User: "4711:7"}'
    run -0 in_image 'id -u; id -g'
    output_is 4711 7
    make_image one {} base
    run -0 in_image 'id -u; echo $HOME'
    output_is 0 /root
    make_image one '{config: {User: "nemo"}}' base
    sandbox_refused "no user 'nemo'" --image "$IMAGE"
}

@test "with no command the entrypoint runs, and a command takes its place" {
    make_guest_image '{Entrypoint: ["echo", "entry"], Cmd: ["cmd"]}'
    run -0 sandbox --image "$IMAGE"
    output_is "entry cmd"
    run -0 in_image 'echo own'
    output_is own
    make_image one {} base
    run -125 sandbox --image "$IMAGE"
    [[ $output == *command* ]]
}

@test "only sudo: true drops no_new_privs, and a root without the program still starts" {
    make_guest_image
    writable default 'sudo: true'
    run -0 in_image 'id -u; grep -E "^(CapEff|NoNewPrivs|Seccomp:)" /proc/self/status | tr -d "\t"'
    output_is 1000 CapEff:0000000000000000 NoNewPrivs:0 Seccomp:2
    jq .enforced verdict.json >with-sudo
    writable default 'user: guest'
    run -0 in_image 'grep NoNewPrivs /proc/self/status | tr -d "\t"'
    output_is NoNewPrivs:1
    verdict_is --slurpfile other with-sudo '.enforced == $other[0]'
}

@test "root on a writable mount makes no file of root's or with a set-id bit" {
    install -d -o 1234 -g 1234 project
    for user in root agent; do
        writable default "user: $user" 'sudo: true' "mounts: [{source: $SCRATCH/project, target: /project, writable: true}]"
        run in_sandbox 'cd /project; cp /bin/true $(id -u); for owner in 0:0 1:1 1000:1000; do chown $owner *; done; chmod 6755 *; chmod g+s .
            python3 -c "import os; os.open(\"made\", os.O_CREAT, 0o6755)"; install -m 4755 /bin/true installed'
    done
    [[ -e project/0 && -e project/1000 && -z $(find project ! -user 1234 -o ! -group 1234 -o -type f -perm /6000) ]]
}

@test "a request names another user only if the policy has root or sudo, and files are that user's" {
    make_guest_image
    writable default "root: {image: '$IMAGE'}" 'user: guest'
    writable admin "root: {image: '$IMAGE'}" 'user: root'
    serve
    problem 403 user POST /v1/runs '{"command": ["id"], "user": "root"}'
    create
    problem 403 user POST "$BOX/exec" '{"command": ["id"], "user": "root"}'
    problem 403 user GET "$BOX/files//etc/passwd?user=root"
    create '{"policy": "admin"}'
    expect 200 POST "$BOX/exec" '{"command": ["sh", "-c", "echo $(id -un) $HOME"], "user": "guest"}'
    prints "guest /home/guest"
    placed sandbox exec "$ID" -- chmod 777 /workspace
    expect 204 PUT "$BOX/files/theirs?user=guest" text
    expect 204 PUT "$BOX/files/roots" text
    run -0 placed sandbox exec "$ID" -- sh -c 'stat -c %U theirs roots; chmod 600 roots'
    output_is guest root
    expect 403 GET "$BOX/files/roots?user=guest"
}

@test "a terminal belongs to the user" {
    make_guest_image
    writable default 'user: guest'
    on_terminal "${SANDBOX[*]} -t --image $IMAGE -- sh -c 'echo owner=\$(stat -c %U \$(tty))'"
    job_exits 0
    grep owner=guest screen.out
}

@test "an approver sees the image or snapshot, the user, and whether the root has changed" {
    make_guest_image
    writable default "root: {image: '$IMAGE'}" 'user: guest' 'sudo: true' 'approval: always'
    serve
    create
    for changed in false true; do
        post_aside result "$BOX/exec" '{"command": ["touch", "/bin/planted"], "user": "root"}'
        await_question
        answer_is --arg image "$IMAGE" ".image == \$image and .user == \"root\" and .sudo and .root_changed == $changed"
        run -0 placed approvals ls
        [[ $output == *"$IMAGE"*root* && $(grep -c 'root has been CHANGED' <<<"$output") == $([[ $changed == true ]] && echo 1 || echo 0) ]]
        placed approvals allow "$QUESTION"
        job_exits 0
    done
    snapshot planted
    post_aside result /v1/runs '{"command": ["true"], "snapshot": "planted"}'
    await_question
    answer_is '.snapshot == "planted" and .user == "guest"'
    placed approvals deny "$QUESTION"
    job_exits 0
}

@test "under approval a caller cannot move the directory that takes files unasked onto the host" {
    install -d -o 1234 -g 1234 project
    writable default 'approval: always' "images: ['*']" "mounts: [{source: $SCRATCH/project, target: /project, writable: true}]"
    serve
    problem 403 cwd POST /v1/sandboxes '{"cwd": "/project", "files": {"planted": ""}}'
    problem 403 "writable mount" POST /v1/sandboxes '{"snapshot": "any"}'
    [[ -z $(ls project) ]]
}
