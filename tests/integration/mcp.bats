#!/usr/bin/env bats
# lazaret mcp.
# shellcheck disable=SC2016 # jq and the sandbox's shell expand them.

load helpers
load sandbox
load manager

# Usage: call ID TOOL ARGUMENTS_JSON
call() {
    jq -nc --argjson arguments "$3" "{id: $1, method: \"tools/call\", params: {name: \"$2\", \$arguments}}"
}

# Usage: code ID SCRIPT
code() {
    call "$1" run_code "$(jq -nc --arg code "$2" '{language: "bash", $code}')"
}

# Serves the calls on stdin. Sets $output to a list of each answer's [isError, text].
converse() {
    output=$(placed mcp "$@" | jq -sc 'map(.result | [.isError, .content[0].text])')
}

@test "the official MCP client runs code, reads and writes files, and gets the hint, with no manager" {
    cd "$BATS_TEST_DIRNAME/../../build/mcp" || fail "tests/run installs the SDK there"
    run -0 node --input-type=module - "$LAZARET" --root "$ROOT" --data "$DATA" mcp --memory 128M <<'END'
import assert from "node:assert";
import {Client} from "@modelcontextprotocol/sdk/client/index.js";
import {StdioClientTransport} from "@modelcontextprotocol/sdk/client/stdio.js";
const client = new Client({name: "test", version: "1"});
await client.connect(new StdioClientTransport({command: process.argv[2], args: process.argv.slice(3), env: process.env}));
const call = (name, args, options) => client.callTool({name, arguments: args}, undefined, options);
const says = async (name, args, pattern, isError) => {
    const result = await call(name, args);
    assert.match(result.content[0].text, pattern);
    assert.equal(result.isError, isError);
};
await client.ping();
assert.deepEqual((await client.listTools()).tools.map(tool => tool.name), ["run_code", "read_file", "write_file"]);
await says("write_file", {path: "data/in.txt", content: "é"}, /wrote/, false);
await says("run_code", {code: "print(open('data/in.txt').read() + input()); open('p', 'wb').write(b'\\x89PNG..')", stdin: "!"},
    /^é!\n\[exit code 0\]$/, false);
await says("run_code", {code: "b'x' * 2**30"}, /ended: oom\]\nhint: .*128Mi/, true);
await says("run_code", {language: "bash", code: "seq 99999; exit 2"}, /^1\n[^]*left out[^]*99999\n\[exit code 2\]/, true);
await says("run_code", {code: "while 1: pass", timeout: "200ms"}, /time limit of 200ms/, true);
await says("run_code", {code: "", timeout: "9h"}, /the most that is allowed/, true);
await says("read_file", {path: "../etc/passwd"}, /not the name of a file/, true);
await assert.rejects(call("run_code", {language: "bash", code: "sleep 1000"}, {timeout: 500}));
await says("read_file", {path: "."}, /data\/in.txt \(2 bytes\)/, false);
assert.equal((await call("read_file", {path: "p"})).content[0].mimeType, "image/png");
await assert.rejects(call("other", {}), /no such tool/);
await client.close();
console.log("holds");
END
    output_is holds
}

@test "mcp answers what is not a request, tells of an expired sandbox, and takes its sandbox with it when killed" {
    write_policy default <<<'limits: {idle: 300ms}'
    mkfifo requests
    background "$LAZARET" --root "$ROOT" --data "$DATA" --policies "$POLICIES" mcp <>requests >answers
    printf '%s\r\n' '{' '[]' '' '{"id": "a", "method": "other"}' '{"method": "notifications/other"}' "$(code 1 :)" >requests
    wait_until grep -q 'exit code' answers
    wait_until has_sandboxes 0
    wait_until has_no_process -x lazaret-supervi
    { code 2 : && code 3 'exec sleep 1022'; } >requests
    wait_until is_running 1022
    kill -KILL "$JOB"
    wait_until has_sandboxes 0
    output=$(jq -s . answers)
    answer_is 'map([.id, .error.code]) == [[null, -32700], [null, -32600], ["a", -32601], [1, null], [2, null]]
        and (.[4].result.content[0].text | contains("its files are gone"))'
}

@test "calls that come at once are done in order, and a background process lasts until the session ends" {
    converse < <(
        code 1 'sleep 0.3; echo first >order; sleep 1024 & echo $! >pid; touch mine; chmod 600 mine'
        call 2 read_file '{"path": "order"}'
        call 3 write_file '{"path": "mine", "content": "new"}'
        code 4 'kill -0 $(<pid) && stat -c %a mine'
        call 5 read_file '{"path": "absent"}'
    )
    answer_is '.[:4] == [[false, "[exit code 0]"], [false, "first\n"], [false, "wrote /workspace/mine"], [false, "600\n[exit code 0]"]]
        and .[4][0]'
    has_ended 1024
    has_sandboxes 0
}

@test "the model is told once that an escape attempt has ended its sandbox, and then gets a new one" {
    converse --policy strict < <(
        code 1 'touch old; exec python3 -c "import ctypes; ctypes.CDLL(None).setns(0, 0)"'
        code 2 'ls'
    )
    answer_is '(.[0][1] | contains("[ended: escape]") and contains("its files are gone")) and .[1] == [false, "[exit code 0]"]'
}

@test "each call is told why a sandbox cannot be made" {
    write_policy default <<<'mounts: [{source: /absent}]'
    converse < <(code 1 : && code 2 :)
    answer_is 'length == 2 and all(.[0] and (.[1] | contains("/absent")))'
}
