#!/usr/bin/env bats
# What outlasts the journal's files.
# shellcheck disable=SC2016 # jq expands them.

load helpers
load sandbox
load manager

ESCAPE='python3 -c "import ctypes; ctypes.CDLL(None).mount(0, 0, 0, 0, 0)"'

@test "an escape attempt, an approval and a breaker's event outlast the journal's files, once each, with their verdicts" {
    write_policy default <<<'breaker: {failures: 1}'
    write_policy asks <<<'{approval: always, approval_timeout: 1ms}'
    serve
    post true
    ordinary=$(jq -r .id <<<"$output")
    post "$ESCAPE" '{agent: "wild"}'
    wild=$(jq -r .id <<<"$output")
    post true '{policy: "asks"}'
    asked=$(jq -r .id <<<"$output")
    verdict=$(placed sandbox why "$wild")
    sleep 1 # Verdicts are dropped by the second.

    rotate_journal 6 post
    run -1 placed sandbox why "$ordinary"
    [[ $output == *"there is no verdict"* ]]
    [[ $(placed sandbox why "$wild") == "$verdict" ]]
    run -0 placed sandbox why "$asked"
    output_json '.reason == "refused"'
    output=$(cat "$DATA"/journal*.jsonl | jq --slurp --arg wild "$wild" --arg asked "$asked" \
        'map(select(.id == $wild or .id == $asked).event)')
    answer_is '. == ["escape", "breaker", "end", "approval", "end"]'

    stop_manager
    serve
    metric_is 'sandbox_escape_attempts_total{kind="mount",policy="default"}' 1
    metric_is 'sandbox_runs_total{reason="exited",policy="default"}' 8
}

@test "metrics count once the escape attempts that the journal dropped while no manager ran" {
    serve
    post "$ESCAPE"
    stop_manager
    in_sandbox "$ESCAPE"
    for _ in {1..4}; do
        head -c 4M /dev/zero >>"$DATA/journal.jsonl"
        in_sandbox true
    done
    [[ $(grep -c '"event":"escape"' "$DATA/journal.kept.jsonl") == 2 ]]
    for _ in 1 2; do
        serve
        metric_is 'sandbox_escape_attempts_total{kind="mount",policy="default"}' 2
        stop_manager
    done
    rm "$DATA/metrics.json"
    serve
    metric_is 'sandbox_escape_attempts_total{kind="mount",policy="default"}' 2
}
