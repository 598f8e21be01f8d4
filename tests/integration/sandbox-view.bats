#!/usr/bin/env bats
# A sandbox shows its own limits, and not the machine's size. That takes a machine with two CPUs or more.
# shellcheck disable=SC2016 # The sandbox's shell expands them.

load helpers
load sandbox
load manager
load lasting

setup_file() {
    (($(nproc) > 1)) || skip "this machine has one CPU"
}

COUNT_CPUS='nproc; getconf _NPROCESSORS_ONLN; grep -c ^processor /proc/cpuinfo; busybox nproc
    python3 -c "import os; print(os.cpu_count(), len(os.sched_getaffinity(0)))"
    node -e "console.log(os.cpus().length, os.availableParallelism())"'
COUNT_MEMORY='{ free -m; busybox free -m; } | awk "/^Mem/ { print \$2 }"; node -p "os.totalmem() / 2 ** 20"
    echo $(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE) >> 20))'

@test "nproc, Python and Node count the sandbox's CPUs, rounded up and at most the machine's" {
    local row count
    start_sandbox 'echo ready; exec sleep 10000' # So that the next one is shown other CPUs.
    for row in 1:1 0.5:1 1.5:2 "4096:$(nproc)"; do
        count=${row#*:}
        run -0 in_sandbox --cpus "${row%:*}" "$COUNT_CPUS"
        output_is "$count" "$count" "$count" "$count" "$count $count" "$count $count"
        verdict_is '.denied == [] and .hint == null'
    done
    kill "$JOB"
    wait_until is_dead "$JOB"
    run -0 in_sandbox "$COUNT_CPUS"
    output_is 1 1 1 1 "1 1" "1 1"
}

# bats test_tags=footprint
@test "Go counts them" {
    echo 'package main; import ("fmt"; "runtime"); func main() { fmt.Println(runtime.NumCPU(), runtime.GOMAXPROCS(0)) }' >main.go
    LAZARET_PATIENCE=$((LAZARET_PATIENCE * 4)) run -0 sandbox --in main.go --env PATH=/usr/bin -- go run main.go
    output_is "1 1"
}

@test "free, Node and sysconf show the sandbox's memory" {
    run -0 in_sandbox "$COUNT_MEMORY"
    output_is 512 512 512 512
    run -0 in_sandbox --memory 200M "$COUNT_MEMORY"
    output_is 200 200 200 200
}

@test "what is in use follows the sandbox" {
    run -0 in_sandbox --timeout "${LAZARET_PATIENCE}s" 'head -c 200M /dev/zero >/tmp/file
        until free -m | awk "/^Mem/ { exit !(\$5 == 200 && \$7 <= 312) }"; do sleep 0.05; done
        until awk "/^cpu / { exit !(\$2 >= 30) }" /proc/stat; do :; done'
}

@test "a command sees at once what the one before has left in memory" {
    serve
    create
    in_lasting 'head -c 20M /dev/zero >/tmp/file'
    in_lasting 'free -m | awk "/^Mem/ { print \$5 }"'
    answer_is '.stdout | tonumber | . >= 19 and . <= 20'
}

@test "no sandbox is pinned, and one that pins itself to what it is shown gets another CPU than its neighbour" {
    local script='python3 -c "import os; print(*os.sched_getaffinity(0))"; cat /sys/devices/system/cpu/online
        grep Cpus_allowed_list /proc/self/status' first
    start_sandbox "$script; echo ready; exec sleep 10000"
    mapfile -t first <box.out
    run -0 in_sandbox "$script"
    [[ ${lines[0]} != "${first[0]}" && ${lines[1]} == "${lines[0]}" && ${first[1]} == "${first[0]}" ]]
    [[ ${lines[2]} == "$(grep Cpus_allowed_list /proc/self/status)" && ${first[2]} == "${lines[2]}" ]]
    run -0 sandbox taskset --cpu-list "${first[0]}" python3 -c 'import os; print(*os.sched_getaffinity(0))'
    output_is "${first[0]}"
    kill "$JOB"
    wait_until is_dead "$JOB"
}

@test "the workload cannot change those files, and a bad call gets the kernel's answer" {
    write_policy default <<<'readonly_root: false'
    run -0 in_sandbox 'for file in /proc/{meminfo,stat,cpuinfo} /sys/devices/system/cpu/online; do
            { chmod 666 $file || echo text >>$file; } 2>/dev/null && echo "changed $file"
        done
        python3 -c "import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
for result in (lambda: libc.sysinfo(None), lambda: libc.sched_getaffinity(0, 3, bytes(8))):
    print(result(), errno.errorcode[ctypes.get_errno()])"'
    output_is "-1 EFAULT" "-1 EINVAL"
}

@test "answers into page after page neither kill the supervisor nor lose the verdict" {
    cat >scatter.py <<-'END'
	import ctypes, mmap
	libc = ctypes.CDLL(None)
	libc.mmap.restype = ctypes.c_void_p
	STEP, CALLS, NORESERVE = 1 << 30, 30000, 0x4000
	start = libc.mmap(None, ctypes.c_size_t(STEP * CALLS), mmap.PROT_READ | mmap.PROT_WRITE,
	                  mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | NORESERVE, -1, ctypes.c_long(0))
	for call in range(CALLS):
	    page = ctypes.c_void_p(start + call * STEP)
	    assert libc.sysinfo(page) == 0
	    libc.madvise(page, ctypes.c_size_t(mmap.PAGESIZE), mmap.MADV_DONTNEED)
	END
    run -137 sandbox --memory 32M --in scatter.py -- python3 scatter.py
    verdict_is '.reason == "oom"'
}

@test "the supervisor stops making page tables for a workload, which then gets the kernel's answer" {
    cat >scatter.py <<-'END'
	import ctypes, mmap
	libc = ctypes.CDLL(None)
	libc.mmap.restype = ctypes.c_void_p
	STEP, CALLS, NORESERVE, TOTAL_RAM = 1 << 30, 4000, 0x4000, 32
	start = libc.mmap(None, ctypes.c_size_t(STEP * CALLS), mmap.PROT_READ | mmap.PROT_WRITE,
	                  mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | NORESERVE, -1, ctypes.c_long(0))
	answered = 0
	for page in range(start, start + STEP * CALLS, STEP):
	    assert libc.sysinfo(ctypes.c_void_p(page)) == 0
	    answered += ctypes.c_ulong.from_address(page + TOTAL_RAM).value == 200 << 20
	print(answered)
	END
    run -0 sandbox --memory 200M --in scatter.py -- python3 scatter.py
    ((output > 0 && output <= 2048)) || fail "$output" # Each answer takes two pages, of 16 MiB in all.
}

# To stop the thread that makes it stands for a workload that holds the lock on its own memory.
# bats test_tags=x86-64
@test "while an access to a caller's memory is stuck, deadlines hold and its attempts are counted" {
    local supervisor copier
    serve
    create
    placed sandbox cp "$LAZARET_TOOLS/calls" "$ID:calls"
    in_lasting nproc
    supervisor=$(supervisor_pid)
    copier=$(find "/proc/$supervisor/task" -mindepth 1 -maxdepth 1 ! -name "$supervisor" -printf %f)
    background python3 -c 'import ctypes, os, signal, sys
SEIZE, INTERRUPT, ALL, thread, ptrace = 0x4206, 0x4207, 0x40000000, int(sys.argv[1]), ctypes.CDLL(None).ptrace
assert ptrace(SEIZE, thread, None, None) == 0 and ptrace(INTERRUPT, thread, None, None) == 0
os.waitpid(thread, ALL)
print("stuck", flush=True)
signal.pause()' "$copier" >box.out
    wait_until has_printed stuck
    in_lasting nproc '{limits: {timeout: "300ms"}}'
    answer_is '[.reason, .stdout] == ["timeout", ""]'
    in_lasting '' '{command: ["./calls", "mount"], limits: {timeout: "2s"}}' # bash itself would wait, in sysinfo.
    answer_is '.reason == "timeout" and .escape_attempts == [{kind: "mount", syscall: "mount", count: 1}]'
    kill "$JOB"
    in_lasting nproc
    answer_is '.stdout == "1\n"'
}

@test "an installed profile gets the same answers, unless it denies the call" {
    echo '{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["sysinfo"], "action": "SCMP_ACT_ERRNO"}]}' \
        >"$POLICIES/mine.seccomp.json"
    write_policy default <<<'syscalls: mine'
    run -0 in_sandbox 'nproc; python3 -c "import ctypes; print(ctypes.CDLL(None).sysinfo(bytes(256)))"'
    output_is 1 -1
}

@test "a sandbox from a pool shows the lower limits that it was claimed with" {
    write_policy default <<<'{pool: {size: 1}, limits: {cpus: 2, workspace: 16M}}'
    serve
    until_pooled "$(request "nproc; getconf _NPROCESSORS_ONLN; $COUNT_MEMORY" '{limits: {cpus: 1, memory: "200M"}}')"
    answer_is '.stdout == "1\n1\n200\n200\n200\n200\n"'
}
