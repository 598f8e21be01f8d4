#!/usr/bin/env bats
# People page on escape attempts, so ordinary work must succeed and make none. The tools are the host's, from
# tests/packages-workloads.
# bats file_tags=footprint
# shellcheck disable=SC2016 # The sandbox's shell expands them.

load helpers
load sandbox

# A browser or a JVM starts slowly from a cold disk.
LAZARET_PATIENCE=$((LAZARET_PATIENCE * 4))

# Usage: works [FLAG]... SCRIPT. Succeeds if it does, with nothing to report. $output is its stdout.
works() {
    # Debian's tools, whatever /usr/local holds.
    run --separate-stderr in_sandbox --env PATH=/usr/bin:/bin "${@:1:$#-1}" "set -euo pipefail; ${!#}"
    # shellcheck disable=SC2154 # run sets it.
    echo "$stderr"
    verdict_is '.exit_code == 0 and .escape_attempts == [] and .denied == [] and .limits_hit == [] and .hint == null'
}

write_page() {
    echo '<p id="sum"></p><script>sum.textContent = "sum " + 6 * 7</script>' >page.html
}

@test "Python, with threads, processes and asyncio" {
    cat >job.py <<-'END'
	import asyncio, concurrent.futures, getpass, multiprocessing, socket, ssl, subprocess
	if __name__ == "__main__":
	    with concurrent.futures.ThreadPoolExecutor(8) as pool:
	        print(sum(pool.map(abs, range(-10, 0))))
	    for method in "fork", "spawn", "forkserver":
	        with multiprocessing.get_context(method).Pool(2) as pool:
	            print(sum(pool.map(abs, range(-10, 0))))
	    print(asyncio.run(asyncio.sleep(0, getpass.getuser())), subprocess.getoutput("echo child"))
	    with socket.create_server(("localhost", 0)) as server:
	        socket.create_connection(server.getsockname()).close()
	    ssl.create_default_context()
	END
    works --in job.py 'python3 job.py'
    output_is 55 55 55 55 "agent child"
}

@test "Python makes a venv, with pip" {
    works 'python3 -m venv env; env/bin/pip list --format freeze'
    [[ $output == *pip==* ]]
}

@test "pandas and numpy turn an input into an output" {
    printf '%s\n' region,amount north,3 south,4 north,5 >sales.csv
    cat >report.py <<-'END'
	import numpy, pandas
	pandas.read_csv("sales.csv").groupby("region").sum().to_csv("totals.csv")
	print((numpy.ones((200, 200)) @ numpy.ones((200, 200)))[0, 0])
	END
    works --in sales.csv --in report.py --out totals.csv 'python3 report.py'
    [[ $output == 200.0 && $(xargs <totals.csv) == "region,amount north,8 south,4" ]]
}

@test "node, and npm with a local package" {
    mkdir library
    echo '{"name": "library", "version": "1.0.0"}' >library/package.json
    echo 'module.exports = 42' >library/index.js
    echo '{"scripts": {"test": "node main.js"}}' >package.json
    cat >main.js <<-'END'
	require("fs").promises.readFile("package.json").then(() => {
	    console.log(require("library"), Object.keys(require("os").networkInterfaces()).join());
	    new (require("worker_threads").Worker)("console.log(require('child_process').execSync('echo child') + '')",
	        {eval: true});
	});
	END
    works --in library --in package.json --in main.js --env npm_config_offline=true --env npm_config_loglevel=silent \
        'npm install --install-links ./library; npm test'
    output_is "42 lo" child
}

@test "git commits, clones and packs" {
    works 'git config --global user.name Agent; git config --global user.email agent@sandbox.test
        git init -q one; seq 1000 >one/file; git -C one add file; git -C one commit -qm first
        git clone -q file:///workspace/one two; git -C two gc -q; git -C two log --format=%s'
    output_is first
}

@test "make and gcc build a program, which runs under ASan and gdb" {
    echo 'int answer(int n) { return n - 42; } int main(void) { return answer(42); }' >main.c
    printf '%s\n' 'all: plain checked' 'plain: main.c; gcc -g -o $@ $<' \
        'checked: main.c; gcc -fsanitize=address -o $@ $<' >Makefile
    works --in main.c --in Makefile \
        'make -s -j2; ./checked; gdb -q -batch -ex "break answer" -ex run -ex "print n" -ex continue ./plain'
    [[ $output == *'$1 = 42'*"exited normally"* ]]
}

@test "javac and java, which sees the sandbox's limits" {
    cat >Main.java <<-'END'
	class Main {
	    public static void main(String[] args) throws Exception {
	        System.out.println(java.util.stream.IntStream.rangeClosed(1, 10).parallel().sum());
	        System.out.println(new ProcessBuilder("true").start().waitFor());
	        System.out.println(Runtime.getRuntime().maxMemory() <= 512 << 20);
	    }
	}
	END
    works --in Main.java 'javac Main.java; java Main'
    output_is 55 0 true
}

@test "tar and cp keep links, FIFOs and modes" {
    works 'mkdir tree out; echo text >tree/file; chmod 640 tree/file; ln -s file tree/link; mkfifo tree/fifo
        tar --xattrs --owner=0 -czf tree.tgz tree; tar --xattrs -C out -xpzf tree.tgz; cp -a out/tree copy
        stat -c %A copy/*'
    output_is prw-r--r-- -rw-r----- lrwxrwxrwx
}

@test "hardlink, which tries the kernel's ciphers first, works under strict" {
    works --policy strict 'seq 10000 | tee a >b; touch -r a b; hardlink -q .; stat -c %h a'
    output_is 2
}

@test "perf and Kerberos, which try a mount and a keyring and do without, make no escape attempt" {
    cat >ticket.py <<-'END'
	from ctypes import CDLL, byref, c_uint, c_void_p
	CDLL("libgssapi_krb5.so.2").gss_acquire_cred(byref(c_uint()), None, 0, None, 1, byref(c_void_p()), None, None)
	END
    sandbox --policy strict --in ticket.py --env KRB5CCNAME=KEYRING:persistent:1000 -- python3 ticket.py
    verdict_is '.escape_attempts == [] and (.denied | map(.target)) == ["keyctl"]'
    sandbox --policy strict -- perf list tracepoint
    verdict_is '.escape_attempts == [] and (.denied | any(.target == "mount"))'
    run -137 sandbox --policy strict -- python3 -c 'import ctypes; ctypes.CDLL(None).mount(None, b"/sys/kernel", b"tmpfs", 0, None)'
    verdict_is '.reason == "escape"'
}

@test "ps and top" {
    works 'ps auxe >/dev/null; top -bn1 >/dev/null; ps -eo user=,comm= | tr -s " "'
    [[ $output == *"agent ps"* ]]
}

@test "Chromium renders a page under browser, inside its own sandbox" {
    write_page
    works --policy browser --in page.html --out page.png \
        'chromium --headless --dump-dom --screenshot=page.png file:///workspace/page.html'
    [[ $output == *">sum 42<"* && $(head -c 4 page.png) == *PNG ]]
}

@test "Chromium under default gets a hint, and makes no escape attempt" {
    write_page
    run ! sandbox --in page.html -- chromium --headless --dump-dom file:///workspace/page.html
    verdict_is '.escape_attempts == [] and .denied != [] and (.hint | contains("browser"))'
}
