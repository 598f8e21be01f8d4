#!/usr/bin/env bats
# A lasting sandbox's files and archives, through the API.
# shellcheck disable=SC2016 # jq and the sandbox's shell expand them.

load helpers
load sandbox
load manager
load lasting

@test "a write keeps the mode of what is there, as an editor would" {
    serve
    create
    in_lasting 'touch script secret; chmod 755 script; chmod 600 secret; ln -s secret link'
    for name in script link; do
        expect 204 PUT "$BOX/files/$name" new
    done
    in_lasting 'stat -c "%a %s" script secret; readlink link'
    answer_is '.stdout == "755 3\n600 3\nsecret\n"'
    problem 403 /usr/planted PUT "$BOX/files/%2Fusr%2Fplanted" x
}

@test "a path may be absolute, or have any bytes, and DELETE removes a tree" {
    serve
    create
    expect 204 PUT "$BOX/files/%2Ftmp/tree/%FF%0A%25" odd
    in_lasting 'cat /tmp/tree/$(printf "\xff")?%'
    answer_is '.stdout == "odd"'
    expect 200 GET "$BOX/files//tmp/tree/%FF%0A%25"
    output_is odd
    expect 204 DELETE "$BOX/files/%2Ftmp%2Ftree"
    problem 404 'there is no file' DELETE "$BOX/files/%2Ftmp%2Ftree"
    for path in '' . %2Fworkspace; do
        problem 400 'not the name of a file' DELETE "$BOX/files/$path" '' --path-as-is
    done
}

@test "an empty directory is an empty list, and a large one comes in pages" {
    serve
    create
    in_lasting 'mkdir empty; mkdir -p many/a/deep; ln -s a many/b; printf 12345 >many/c; chmod 640 many/c; touch many/n{1..1500}'
    expect 200 GET "$BOX/files/empty"
    answer_is '. == []'
    expect 200 GET "$BOX/files/many"
    answer_is 'length == 1501'
    expect 200 GET "$BOX/files/many?depth=1&count=3"
    answer_is '(.entries | map([.name, .type])) == [["a", "directory"], ["b", "link"], ["c", "file"]]
        and .entries[2].size == 5 and .entries[2].mode == 416'
    expect 200 GET "$BOX/files/many?depth=1&after=$(jq -r .next <<<"$output")"
    answer_is '(.entries | length) == 1000 and .entries[0].name == "n1"'
    expect 200 GET "$BOX/files/many?depth=1&after=$(jq -r .next <<<"$output")"
    answer_is '(.entries | length) == 500 and .next == null'
    for query in depth=2 'depth=1&count=0' 'depth=1&count=1001' 'depth=1&after=x'; do
        problem 400 expected GET "$BOX/files/many?$query"
    done
}

@test "a large file goes in and out, and the manager does not grow" {
    serve
    create
    head -c 150M /dev/urandom >big
    expect 204 PUT "$BOX/files/big" '' --upload-file big
    "${CURL[@]}" --fail --unix-socket "$SOCKET" "http://localhost$BOX/files/big" | (sleep 1 && cmp - big)
    "${CURL[@]}" --fail --unix-socket "$SOCKET" "http://localhost$BOX/archive/big" | tar -xO big | cmp - big
    peak_is_below "$(api_pid)" 32
}

@test "downloads that nobody reads hold little, and hold up nothing" {
    serve
    create
    in_lasting 'truncate -s 200M big'
    with_python <<'END'
import contextlib
with contextlib.ExitStack() as stack:
    for _ in range(10):
        stack.enter_context(lazaret.Client().open("GET", f"/v1/sandboxes/{box.id}/files/big"))
    assert box.exec(["sleep", "1"]).ok
END
    peak_is_below "$(api_pid)" 48
    wait_until is_at_rest
}

is_at_rest() {
    expect 200 GET "$BOX" && [[ $(jq .busy <<<"$output") == false ]]
}

@test "an upload that is cut short leaves what was there" {
    serve
    create '{"files": {"file": "b2xk"}}'
    with_python <<'END'
import socket, time
for head in "Content-Length: 9\r\n\r\nnew", "Transfer-Encoding: chunked\r\n\r\n3\r\nnew\r\n":
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(os.environ["LAZARET_SOCKET"])
        peer.sendall(f"PUT /v1/sandboxes/{box.id}/files/file HTTP/1.1\r\nHost: a\r\n{head}".encode())
        box.exec(["sleep", "0.2"])
        assert box.describe()["busy"]
    while box.describe()["busy"]:
        time.sleep(0.02)
    assert box.exec(["sh", "-c", "sleep 0.2; cat file; ls -A"]).stdout == "oldfile\n"
END
}

@test "a download that fails midway does not look complete" {
    serve
    create
    with_python <<'END'
class Saboteur:
    def __init__(self, act):
        self.acts = [act]
    def write(self, piece):
        if self.acts:
            self.acts.pop()()

for act in lambda: box.exec(["truncate", "-s", "0", "big"]), lambda: box.exec(["bash", "-c", "kill -9 -1"]), box.close:
    box.exec(["truncate", "-s", "100M", "big"])
    try:
        box.read("big", Saboteur(act))
    except ConnectionError:
        continue
    sys.exit("it looked complete")
END
}

@test "an archive keeps modes, times, links and empty directories, and names what it leaves out" {
    serve
    create
    mkdir -p tree/empty back
    echo data >tree/file
    chmod 750 tree/file
    ln -s file tree/link
    touch -d 2001-02-03 tree/file tree/empty
    mkfifo tree/fifo
    tar --blocking-factor 2048 -cf tree.tar tree
    expect 200 PUT "$BOX/archive/new/place" @tree.tar
    answer_is '.files_left_out | map(.path) == ["tree/fifo"]'
    expect 200 GET "$BOX/archive/new/place/tree"
    tar -xf answer -C back
    [[ $(stat -c '%a %Y' back/tree/{file,empty}) == "$(stat -c '%a %Y' tree/{file,empty})" ]]
    [[ $(<back/tree/link) == data && -L back/tree/link ]]
    problem 404 'there is no file' GET "$BOX/archive/absent"
    head -c 1100 tree.tar >cut.tar
    problem 400 '' PUT "$BOX/archive/other" @cut.tar
    problem 400 '' PUT "$BOX/archive/other" 'no archive'
}
