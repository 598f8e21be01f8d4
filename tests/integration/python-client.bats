#!/usr/bin/env bats
# The Python client's processes, files and trees. manager-clients.bats has its installation, TLS and retries.

load helpers
load sandbox
load manager
load lasting

@test "processes are started, fed, followed, signalled, found again and waited for" {
    serve
    create '{"files": {"deep/file": ""}}'
    with_python <<'END'
import io, signal
assert box.exec(["sh", "-c", "pwd; echo two >&2"], cwd="deep", merge_stderr=True).stdout == "/workspace/deep\ntwo\n"
process = box.start(["sh", "-c", "cat; echo end >&2; exit 3"])
process.write("é")
assert next(process.output()) == ("stdout", "é".encode()) and process.poll() is None
for seconds in 0, 0.1:
    try:
        sys.exit(process.wait(seconds))
    except TimeoutError:
        pass
[again] = lazaret.Sandbox.attach(box.url).processes()
assert (again.id, again.command[0], again.detached) == (process.id, "sh", True)
again.write(io.BytesIO(b"\xff"))
again.close_stdin()
result = process.wait()
assert (result.exit_code, result.stdout_bytes, result.stderr) == (3, b"\xc3\xa9\xff", "end\n") and result == again.poll()
process.kill()
process.remove()
assert box.processes() == []

process = box.start(["sh", "-c", "read line; stty size; exec sleep 99"], terminal=(5, 6))
process.resize(7, 8)
process.write("\n")
assert any(b"7 8" in piece for _, piece in process.output())
process.signal(signal.SIGTERM)
assert process.wait().verdict["signal"] == 15
box.update(idle=77)
assert box.describe()["limits"]["idle"] == "77s"
END
}

@test "files are streamed, listed and removed, and a refusal in the middle of one is an Error" {
    serve
    create '{"limits": {"workspace": "120Mi"}}'
    head -c 100M /dev/urandom >big
    with_python <<'END'
import resource
with open("big", "rb") as source, open("back", "wb") as target:
    box.write("tree/big", source)
    box.read("tree/big", target)
    source.seek(0)
    try:
        sys.exit(box.write("second", source) or "it fitted")
    except lazaret.Error as error:
        assert error.status == 413, error
assert box.download("tree", "copy").ok and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 60 << 10
assert list(box.list("tree")) == [lazaret.Entry("big", "file", 100 << 20, 0o644)]
box.exec(["bash", "-c", "touch tree/{1..1200}"])
assert sum(1 for _ in box.list("tree")) == 1201
box.remove("tree")
assert list(box.list()) == []
END
    cmp big back
    cmp big copy/big
}

describe_tree() {
    (cd "$1" && find . -printf '%p %y %m %T@ %l\n' | sort && find . -type f -exec cksum {} + | sort)
}

@test "a tree comes back as it went in" {
    serve
    create
    mkdir -p tree/{empty,closed,"$(printf 'long%.0s' {1..50})"/deep}
    echo data | tee tree/{script,secret,closed/file} $'tree/odd\xff\n' >/dev/null
    ln -s ../../script tree/long*/deep
    ln -s closed/../secret tree/link
    chmod 755 tree/script
    chmod 600 tree/secret
    chmod 500 tree/closed
    touch -d '2001-02-03 04:05:06.789' tree/{script,empty,closed,.}
    with_python <<'END'
assert box.upload("tree", "a/b") == lazaret.Copied() == box.download("a/b", "back")
assert box.upload("tree/script").ok and box.upload("tree/script", "a/renamed").ok
assert box.download("a/renamed", "one").ok and box.download("script", "back/empty/").ok
assert box.upload("tree/closed", "a/").ok and box.read("a/closed/file") == b"data\n"
os.makedirs("deep" + "/d" * 130)
assert not box.upload("deep", "deep").ok
box.exec(["sh", "-c", "mkdir odd; cd odd; echo >a; ln a b; chmod 6755 a; mkfifo fifo; ln -s /etc/passwd out"])
copied = box.download("odd", "odd")
assert copied.ok and sorted(each["path"] for each in copied.files_left_out) == ["odd/fifo", "odd/out"], copied
box.exec(["truncate", "-s", "1T", "odd/sparse"])
assert not box.download("odd", "odd").ok
result = lazaret.run(["truncate", "-s", "1T", "big"], outputs=["big"])
assert result.exit_code == 0 and not result.ok and result.files_left_out[0]["path"] == "big", result.verdict
END
    [[ $(stat -c '%a %Y' one back/empty/script | uniq) == "$(stat -c '%a %Y' tree/script)" ]]
    rm back/empty/script
    touch -r tree/empty back/empty
    diff <(describe_tree tree) <(describe_tree back)
    [[ $(stat -c '%a %h' odd/*) == $'755 2\n755 2' ]]
}

@test "a hostile archive reaches nothing outside its destination, and widens no mode" {
    mkdir outside place
    echo precious >outside/file
    ln -s ../outside place/there
    ln outside/file place/linked
    install -m 600 /dev/null place/secret
    before=$(describe_tree outside | grep -v '^\. ')
    /usr/bin/python3 - <<'END'
import io, os, tarfile
from lazaret.unpack import unpack

def archive(*members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT) as tar:
        for name, type, target in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname, info.mode, info.size = type, target, 0o6777, 4 * (type == FILE)
            tar.addfile(info, io.BytesIO(b"evil"))
    return stream.getvalue()

FILE, DIRECTORY, LINK, HARD = tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE
refused = [("top/../outside/new", FILE, ""), (os.path.abspath("outside/new"), FILE, ""), ("other", FILE, ""),
           ("top/there/new", FILE, ""), ("top/device", tarfile.CHRTYPE, ""), ("top/fifo", tarfile.FIFOTYPE, ""),
           ("top/absolute", LINK, "/etc"), ("top/up", LINK, "../outside"), ("top/by-link", LINK, "self/.."),
           ("top/by-old", LINK, "there/file"), ("top/by-later", LINK, "later/there"),
           ("top/hard", HARD, "../outside/file"), ("top/hard-by-old", HARD, "top/there/file"),
           ("top/hard-to-old", HARD, "top/untouched")]
taken = [("top/self", LINK, "."), ("top/later", LINK, "."), ("top/secret", FILE, ""), ("top/linked", FILE, ""),
         ("top/new/file", FILE, ""), ("top/new", DIRECTORY, "")]
open("place/untouched", "w").close()
os.umask(0o022)
copied = unpack([archive(("top", DIRECTORY, ""), *refused, *taken)], "top", "place", 99)
assert sorted(each["path"] for each in copied.files_left_out) == sorted(each[0] for each in refused), copied
assert unpack([archive(("top", FILE, ""), ("top/x", FILE, ""), ("top", LINK, "x"))], "top", "single", 99).files_left_out
assert not unpack([archive(("top", DIRECTORY, ""), ("top/a", FILE, ""), ("top/b", FILE, ""))], "top", "small", 7).ok
assert os.listdir("small") == ["a"]
unpack([archive(("chart", DIRECTORY, ""), ("chart/.bashrc", FILE, ""))], "chart", "small/", 99)
assert sorted(os.listdir("small")) == ["a", "chart"]
try:
    raise AssertionError(unpack([archive(("chart", FILE, ""))], "chart", "small", 99))
except IsADirectoryError:
    pass

whole = archive(("top", DIRECTORY, ""), ("top/secret", FILE, ""))
huge = tarfile.TarInfo("x")
huge.type, huge.size = tarfile.XHDTYPE, 1 << 30
for stream in whole[:1026], whole[:1536], huge.tobuf(), b"x" * 1024:
    try:
        unpack([stream], "top", "cut", 99)
    except tarfile.TarError:
        continue
    raise AssertionError(stream)
END
    [[ $(describe_tree outside | grep -v '^\. ') == "$before" && $(<single) == evil ]]
    run -0 ls -A place
    output_is later linked new secret self there untouched
    [[ $(stat -c %a place/{secret,new,new/file}) == $'700\n755\n755' ]]
}

@test "connections are used again, but not after a fork or a restart" {
    serve
    create
    with_python "$MANAGER" <<'END'
import signal, time
made, connect = [], lazaret.Client.connect
lazaret.Client.connect = lambda self: made.append(os.getpid()) or connect(self)
def work():
    box.exec(["true"]), box.write("a", "b"), box.read("a"), box.run_code("", language="bash"), lazaret.run(["true"])
work()
assert made == []
if os.fork() == 0:
    work()
    os._exit(made != [os.getpid()])
assert os.wait()[1] == 0
for pid in open(f"/proc/{sys.argv[1]}/task/{sys.argv[1]}/children").read().split():
    if b"callers" in open(f"/proc/{pid}/cmdline", "rb").read():
        os.kill(int(pid), signal.SIGKILL)
        while os.path.exists(f"/proc/{pid}"):
            time.sleep(0.01)
while os.system(f"curl -s --unix-socket {lazaret.Client().address} localhost/healthz"):
    time.sleep(0.05)
work()
assert len(made) == 1
END
}

@test "lazaret.aio has the same names, runs calls side by side, and cancels a request with its task" {
    serve
    create
    with_python <<'END'
import asyncio, inspect
from lazaret import aio
for name in lazaret.__all__:
    own = getattr(lazaret, name)
    assert hasattr(aio, name), name
    for member, _ in inspect.getmembers(own, inspect.isroutine) if getattr(aio, name) is not own else []:
        assert member.startswith("_") or member == "of" or hasattr(getattr(aio, name), member), (name, member)

async def main():
    async with aio.Sandbox(limits={"pids": 100}) as other:
        waits = [other.exec(["sh", "-c", f"touch {n}; until [ $(ls | wc -l) = 20 ]; do sleep 0.1; done"]) for n in range(20)]
        assert all(result.ok for result in await asyncio.gather(*waits))
        assert len([entry async for entry in other.list()]) == 20
        assert [each.id for each in await aio.sandboxes()] == [box.id, other.id]
    same, began = await aio.Sandbox.attach(box.id), asyncio.Event()
    cell = asyncio.create_task(same.run_code("x = 1; print()\nwhile True: pass", on_output=lambda *_: began.set()))
    await began.wait()
    cell.cancel()
    assert (await same.run_code("x")).value == "1"
    process = await same.start(["echo", "hello"])
    assert [piece async for piece in process.output()] == [("stdout", b"hello\n")] and (await process.wait()).ok
    await aio.run(["true"], id="one")
    assert (await aio.get_run("one")).ok and (await aio.cancel_run("one")).ok
    admin = aio.Admin()
    assert await admin.approvals() == [] and "sandbox_" in await admin.metrics()
    async for event in admin.events():
        assert "event" in event
        break
asyncio.run(main())
END
}

@test "a result shows its chart in a notebook, but none of the sandbox's HTML" {
    serve
    create
    HOME=$SCRATCH with_python <<'END'
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
shell = InteractiveShell.instance()
shell.user_ns["result"] = box.run_code("import pandas; table = pandas.DataFrame([1]); table.plot(); table")
with capture_output() as shown:
    shell.run_cell("result")
assert [sorted(each.data) for each in shown.outputs] == [["text/plain"], ["image/png", "text/plain"]], shown.outputs
END
}

@test "the example of an analysis draws its chart" {
    serve
    run -0 /usr/bin/python3 "$BATS_TEST_DIRNAME/../../deploy/example/analysis.py"
    [[ ${#lines[@]} == 5 && $(head -c 4 chart.png) == ?PNG ]]
}

# bats test_tags=slow
@test "the example of 200 attempts runs them all from one snapshot" {
    serve
    run -0 /usr/bin/python3 "$BATS_TEST_DIRNAME/../../deploy/example/attempts.py"
    output_is "29 of 200 attempts passed"
}

@test "Admin pauses, resumes and stops sandboxes, and finds that in the history" {
    serve
    /usr/bin/python3 <<'END'
import lazaret
admin = lazaret.Admin()
with lazaret.Sandbox() as box:
    admin.pause(box.id)
    assert admin.details(box.id)["sandbox"]["state"] == "paused"
    admin.resume(box.id)
    assert admin.intervene("uid:0", "pause") == {"done": 1, "failed": []}
    assert admin.node()["booked"]["sandboxes"] == 1
    admin.stop(box.id)
    found = admin.history(id=box.id, event="intervention")["events"]
    assert [event["action"] for event in found] == ["stop", "pause", "resume", "pause"], found
END
}
