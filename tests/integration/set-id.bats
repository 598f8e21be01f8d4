#!/usr/bin/env bats
# No workload can put a set-id bit on a file of the host's. tests/unit/policy/calls.c has the other ABIs.
# shellcheck disable=SC2016 # The workload's shell expands them.

load helpers
load sandbox
load agent

writable_mount() {
    install -d -o 1234 -g 1234 work
    write_policy default <<<"{mounts: [{source: $SCRATCH/work, target: /work, writable: true}], syscalls: ${1:-default}}"
}

# Tries each way to give a file in /work each bit, and prints how they failed.
try_every_way() {
    cat >ways.py <<-'END'
	import ctypes, errno, os, stat, struct
	libc = ctypes.CDLL(None, use_errno=True)
	def raw(*args):
	    if libc.syscall(*args) < 0:
	        raise OSError(ctypes.get_errno(), "")
	AT_FDCWD, OPENAT2, FCHMODAT2 = -100, 437, 452
	os.chdir("/work")
	fd = os.open("old", os.O_CREAT | os.O_WRONLY)
	ways = {
	    "chmod": lambda mode: os.chmod("old", mode),
	    "fchmod": lambda mode: os.fchmod(fd, mode),
	    "fchmodat": lambda mode: os.chmod("old", mode, dir_fd=os.open(".", os.O_PATH)),
	    "fchmodat2": lambda mode: raw(FCHMODAT2, AT_FDCWD, b"old", mode, 0),
	    "open": lambda mode: os.open("new", os.O_CREAT | os.O_WRONLY, mode),
	    "tmpfile": lambda mode: os.open(".", os.O_TMPFILE | os.O_WRONLY, mode),
	    "mknod": lambda mode: os.mknod("node", stat.S_IFREG | mode),
	    "openat2": lambda mode: raw(OPENAT2, AT_FDCWD, b"newer", struct.pack("QQQ", os.O_CREAT, mode, 0), 24),
	}
	for name, way in ways.items():
	    for mode in 0o4755, 0o2755:
	        try:
	            way(mode)
	            print(name, oct(mode), "succeeded")
	        except OSError as failure:
	            assert failure.errno in (errno.EPERM, errno.ENOSYS), (name, failure)
	os.mkdir("folder", 0o6755)
	print("refused")
	END
    run -0 sandbox --in ways.py -- python3 ways.py
    output_is refused
    [[ -d work/folder && -z $(find work -perm /6000) ]]
}

@test "every way to a set-id bit on a writable mount is refused" {
    writable_mount
    try_every_way
    verdict_is '.escape_attempts == [] and (.denied | length) > 3'
}

@test "an installed profile that allows everything does not allow that" {
    echo '{"defaultAction": "SCMP_ACT_ALLOW"}' >"$POLICIES/all.seccomp.json"
    writable_mount all
    try_every_way
}

@test "the refusal has a hint, and other modes are set as ever" {
    writable_mount
    run -1 in_sandbox 'cd /work; cp /bin/true a; mkdir dir; chmod 750 a && chmod 1777 dir && chmod 6755 a'
    verdict_is '.hint | contains("set-user-id")'
    [[ $(stat -c %a work/{a,dir} | xargs) == "750 1777" ]]
}

@test "a sandbox with no writable mount may use the bits, and its outputs lose them" {
    run -0 in_sandbox --out file 'touch file; chmod 6755 file; stat -c %a file'
    output_is 6755
    [[ -f file && -z $(find file -perm /6000) ]]
}

@test "a container of lazaret-agent is refused them too, and so is its exec" {
    mkdir volume
    touch volume/file
    bind_volume "$SCRATCH/volume" /volume
    run -0 in_box 'for mode in 4755 2755 750; do chmod $mode /volume/file 2>/dev/null; echo $?; done'
    output_is 1 1 0
    set_script 'sleep 10000'
    start_box
    run -1 lazaret exec box chmod 4755 /volume/file
    [[ $(stat -c %a volume/file) == 750 ]]
}

@test "a pod can keep the bit that fsGroup puts on a folder, but make nothing set-user-id" {
    local volume=$SCRATCH/pods/$POD_UID/volumes/kubernetes.io~empty-dir/data
    install -d -m 2777 "$volume"
    touch "$volume/file"
    start_pod agents
    bind_volume "$volume" /volume
    run -0 in_box 'chmod o-w /volume; echo $?; chmod 4755 /volume/file 2>/dev/null; echo $?'
    output_is 0 1
    [[ $(stat -c %a "$volume"{,/file} | xargs) == "2775 644" ]]
}
