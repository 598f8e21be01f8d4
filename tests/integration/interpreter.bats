#!/usr/bin/env bats
# POST code. tier-shell-process.bats has the other tiers, and mcp.bats a model's view.
# shellcheck disable=SC2016 # jq and the sandboxes' shells expand these.

load helpers
load sandbox
load manager
load lasting

# Usage: cell CODE [JQ_OBJECT]
cell() {
    expect 200 POST "$BOX/code" "$(jq -nc --arg code "$1" "{\$code} + ${2:-null}")"
}

# Usage: gives CODE VALUE [JQ_OBJECT]
gives() {
    cell "$1" "${3-}" && answer_is --arg value "$2" '.value == $value and .error == null and .exit_code == 0'
}

BASH_CELL='{language: "bash"}' JS_CELL='{language: "javascript"}'

# Usage: with_each_python FUNCTION. With IPython, and with an empty folder in its place.
with_each_python() {
    mkdir empty
    write_policy plain <<<"mounts: [{source: $SCRATCH/empty, target: /usr/lib/python3/dist-packages/IPython}]"
    serve
    create && gives '"get_ipython" in dir()' True && "$1"
    create '{"policy": "plain"}' && gives '"get_ipython" in dir()' False && "$1"
}

keeps_state() {
    cell $'def half(n):\n    return n / x\nx = 2; print("out"); import sys; print("err", file=sys.stderr)'
    answer_is '.stdout == "out\n" and .stderr == "err\n" and .results == [] and .value == null and (.fresh | not)'
    gives 'half(8)' 4.0
    answer_is '.results == [{"text/plain": "4.0"}]'
    cell $'x = 0\nhalf(1)'
    answer_is '.exit_code == 1 and .error.name == "ZeroDivisionError" and .error.value == "division by zero"
        and ([.error.traceback | scan("File .*\n +(.*)")[0]] == ["half(1)", "return n / x"])'
    cell '1 +' && answer_is '.error.name == "SyntaxError"'
    cell 'sys.exit(3)' && answer_is '.exit_code == 3 and (.state_lost | not)'
    gives $'import asyncio\nqueue = asyncio.Queue()\nawait queue.put(x)\nawait queue.get()' 0
    gives 'asyncio.run(asyncio.sleep(0, "é"))' "'é'"
}

@test "Python keeps its variables, and gives values, errors with the user's lines, and top-level await" {
    with_each_python keeps_state
}

shows_rich_results() {
    cell 'import pandas; table = pandas.DataFrame({"a": [1, 2]}); table'
    answer_is '.results | length == 1 and (first["text/html"] | contains("<table"))'
    cell $'import matplotlib.pyplot as plt\nplt.plot([1]); plt.show()\ntable.plot();'
    answer_is '(.results | map(.["image/png"][:5])) == ["iVBOR", "iVBOR"] and .stderr == ""'
    cell $'figure, axes = plt.subplots(); axes.plot([1]); figure'
    answer_is '(.results | map(.["image/png"][:5])) == ["iVBOR"]'
    cell $'class Own:\n    def _repr_json_(self): return {"a": [1]}\n    def _repr_png_(self): return b"\\x89PNG"\ndisplay(Own())'
    answer_is '.results[0] | .["application/json"] == {a: [1]} and (.["image/png"] | startswith("iVBORw=="))'
}

@test "tables, charts and whatever has a rich form come back" {
    with_each_python shows_rich_results
}

acts_as_a_script() {
    expect 204 PUT "$BOX/files/mine.py" 'answer = 42'
    cell $'import inspect, multiprocessing, os, mine\nFACTOR = 3\ndef triple(n): return FACTOR * n'
    gives 'mine.answer, os.path.dirname(__file__), inspect.getsource(triple).split()[1]' "(42, '/workspace', 'triple(n):')"
    for method in fork spawn forkserver; do
        gives "with multiprocessing.get_context('$method').Pool(2) as pool: found = pool.map(triple, [1, 2])"$'\nfound' '[3, 6]'
    done
}

@test "modules of the workspace, __file__, getsource and each kind of pool work" {
    with_each_python acts_as_a_script
}

is_interrupted() {
    local code
    cell 'import asyncio, os, subprocess, time; kept = 1'
    for code in 'while True: pass' 'time.sleep(1000)' 'await asyncio.sleep(1000)' 'subprocess.run(["sleep", "1031"])'; do
        cell $'print("step 1")\n'"$code" '{timeout: "300ms"}'
        answer_is '.reason == "timeout" and .stdout == "step 1\n" and .error.name == "KeyboardInterrupt" and (.state_lost | not)'
    done
    wait_until has_ended 1031
    post_aside left "$BOX/code" '{"code": "os.system(\"sleep 1032\")"}'
    wait_until is_running 1032
    kill "$JOB"
    gives kept 1
    cell 'while True: print("x" * 9999)'
    answer_is '.reason == "output" and .truncated and (.state_lost | not)' >/dev/null
    gives kept 1
}

@test "a timeout, a caller who leaves and too much output interrupt the cell, and keep the state" {
    with_each_python is_interrupted
}

@test "with IPython, shell escapes and magics work, and what pip installs can be imported at once" {
    mkdir tiny-1.dist-info
    printf '%s\n' 'Metadata-Version: 2.1' 'Name: tiny' 'Version: 1' >tiny-1.dist-info/METADATA
    printf '%s\n' 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' >tiny-1.dist-info/WHEEL
    touch tiny-1.dist-info/RECORD && echo 'answer = 42' >tiny.py
    /usr/bin/python3 -m zipfile -c tiny-1-py3-none-any.whl tiny-1.dist-info tiny.py
    serve
    create '{"env": {"PIP_BREAK_SYSTEM_PACKAGES": "1"}}'
    placed sandbox cp tiny-1-py3-none-any.whl "$ID:"
    gives $'!pip install -q --no-index *.whl\nimport tiny\ntiny.answer' 42
    cell $'%matplotlib inline\n%time import matplotlib.pyplot as plt\nplt.plot([1]);'
    answer_is '(.stdout | contains("Wall time")) and (.results | map(has("image/png"))) == [true]'
}

@test "output streams as it is printed, that of C code and children too" {
    serve
    create
    post_aside lines "$BOX/code" "$(jq -n '{stream: true, code: "import ctypes, os, time\nprint(1); ctypes.CDLL(None).puts(b\"2\")
os.system(\"echo 3\")\nwhile not os.path.exists(\"go\"): time.sleep(0.01)\n4"}')"
    wait_until grep -q 3 lines.json
    [[ $(jq -j .stdout lines.json) == $'1\n2\n3' ]]
    expect 204 PUT "$BOX/files/go" text
    job_exits 0
    tail -n 1 lines.json | json_is '.value == "4"'
}

@test "the result says when the state is gone: killed, out of memory, or between two cells" {
    serve
    create '{"limits": {"memory": "128M"}}'
    gives 'x = 1; x' 1
    cell $'import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\nwhile True: pass' '{timeout: 0.2}'
    answer_is '.reason == "timeout" and .state_lost and (.hint | test("time limit.*state is gone"))'
    cell x && answer_is '.error.name == "NameError" and .fresh and (.state_lost | not)'
    cell 'b"x" * 2**30'
    answer_is '.reason == "oom" and .limits_hit == ["memory"] and .state_lost and (.hint | test("128Mi.*state is gone"))'
    cell 'import os; os.getpid()'
    in_lasting "kill -9 $(jq -r .value <<<"$output"); sleep 0.3"
    gives 2 2
    answer_is '.fresh and .state_lost and (.hint | contains("before this ran"))'
}

@test "each context has its own variables, runs beside the others, and can be removed" {
    serve
    create
    cell 'x = 1' && cell 'x = 2' '{context: "other"}' && cell 'x=3' '{context: "shell", language: "bash"}'
    post_aside first "$BOX/code" '{"code": "import os; os.system(\"sleep 1033\"); x += 10"}'
    wait_until is_running 1033
    post_aside second "$BOX/code" '{"code": "x"}'
    gives x 2 '{context: "other"}'
    cell 'echo $x; pkill -fx "sleep 1033"' '{context: "shell"}' && answer_is '.stdout == "3\n"'
    job_exits 0
    json_is '.value == "11"' <second.json
    problem 400 "is for bash" POST "$BOX/code" '{"code": "", "context": "shell", "language": "python"}'
    problem 400 "expected python, bash or javascript" POST "$BOX/code" '{"code": "", "language": "cobol"}'
    expect 204 DELETE "$BOX/contexts/other"
    cell : '{context: "other", language: "bash"}' && expect 204 DELETE "$BOX/contexts/other"
    cell x '{context: "other"}' && answer_is '.error.name == "NameError" and .fresh'
    problem 404 context DELETE "$BOX/contexts/absent"
}

@test "bash keeps its variables, functions and directory through an exit, set -e and a timeout" {
    local code
    serve
    create
    cell 'declare a=1; spin() { while :; do :; done; echo no; }; cd /tmp; sleep 1034 &' "$BASH_CELL"
    for code in 'exit 3' 'set -eu; (exit 3)' 'f() { exit 3; }; f'; do
        cell "echo yes; $code; echo no" "$BASH_CELL"
        answer_is '.exit_code == 3 and .stdout == "yes\n" and .error.value == "3" and (.state_lost | not)'
    done
    for code in spin 'sleep 1000'; do
        cell "$code; echo no" "$BASH_CELL + {timeout: 0.2}"
        answer_is '.reason == "timeout" and .stdout == "" and (.state_lost | not)'
    done
    cell 'false; cat; echo $a $PWD $absent' "$BASH_CELL" && answer_is '.stdout == "1 /tmp\n" and .error == null'
    is_running 1034
}

@test "JavaScript keeps its variables, awaits, imports, and waits a moment for callbacks" {
    serve
    create
    gives 'const a = 1; a + 1' 2 "$JS_CELL"
    gives 'const a = await Promise.resolve(5); ({a, eol: (await import("os")).EOL})' "{ a: 5, eol: '\\n' }" "$JS_CELL"
    gives '"import(1)"' "'import(1)'" "$JS_CELL"
    cell 'void setTimeout(() => console.log("late"), 50)' "$JS_CELL" && answer_is '.stdout == "late\n"'
    cell $'function f() { null.x }\nf()' "$JS_CELL"
    answer_is '.error.name == "TypeError" and (.error.traceback | test("at f \\(cell-5:1") and (contains("node:") | not))'
    for code in 'while (true) {}' 'await new Promise(() => {})'; do
        cell "$code" "$JS_CELL + {timeout: 0.2}" && answer_is '.reason == "timeout" and (.state_lost | not)'
    done
    cell 'process.exit(3)' "$JS_CELL" && answer_is '.exit_code == 3'
    gives a 5 "$JS_CELL"
}

@test "each cell has a verdict of its own, and a driver has no more trust than its cells" {
    serve
    create
    cell 'import ctypes, os; ctypes.CDLL(None).setns(0, 0)'
    answer_is '.escape_attempts[0].kind == "namespace" and .process == "1"'
    cell 'sum(range(10**7))'
    answer_is '.escape_attempts == [] and .cpu_ms > 0 and .process == "2"'
    journal_is 'map(select(.event == "end")) | length == 2'
    cell $'os.write(3, b\'R{"a": 1}, "reason": "x"\\nR{"\\xff": 1}\\nR[]\\nE{"name": 1}\\nR{"b": 2}\\n\');'
    answer_is '.reason == "exited" and .results == [{b: 2}]'
    gives $'for n in range(1100): display(n)\n"last"' "'last'"
    answer_is '(.results | length) == 1001 and .truncated and (.hint | contains("1000"))'
    cell 'while True: os.write(3, b"x" * 2**20)'
    answer_is '.reason == "output" and (.hint | contains("16 MiB"))'
    cell 'import threading; threading.Thread(target=lambda: os.system("head -c 50M /dev/zero; touch done")).start()'
    in_lasting 'until [[ -e done ]]; do sleep 0.02; done'
}

@test "under approval each cell is asked, gets a fresh interpreter, and says so" {
    write_policy default <<<'approval: always'
    serve
    create
    expect 204 PUT "$BOX/files/signal.py" 'print("unasked")'
    for _ in 1 2; do
        post_aside result "$BOX/code" '{"code": "seen = \"x\" in dir(); x = 1; seen"}'
        await_question
        answer_is '.command == ["python", "seen = \"x\" in dir(); x = 1; seen"]'
        placed approvals allow "$QUESTION"
        job_exits 0
        json_is '.stdout == "" and .value == "False" and .fresh and .state_lost and (.hint | contains("fresh interpreter"))' <result.json
    done
}

@test "a pool has its interpreter started, with its imports, unless the sandbox has variables of its own" {
    write_policy default <<<'pool: {size: 1, imports: [wave, absent]}'
    serve
    wait_until metric_is 'sandbox_pool_depth{policy="default"}' 1
    create && gives 'import sys; "wave" in sys.modules, "wave" in dir()' '(True, False)'
    answer_is '.pooled and .fresh'
    wait_until metric_is 'sandbox_pool_depth{policy="default"}' 1
    create '{"env": {"A": "b"}}' && gives 'import os; os.environ["A"]' "'b'"
    answer_is '.state_lost | not'
}

@test "a root without the interpreter says so" {
    write_policy default <<<"root: {dir: $ROOTFS}"
    serve
    create
    cell 1 && answer_is '.exit_code == 127 and (.hint | contains("python3")) and (.state_lost | not)'
}
