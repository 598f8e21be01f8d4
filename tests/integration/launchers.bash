# Other ways to start the runtime than as plain root.
# shellcheck shell=bash

# LeakSanitizer cannot work under a tracer.
NO_LEAK_CHECK=ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0

# Usage: traced CALLS ARGUMENT... Runs the runtime, and records those calls of all its processes in $SCRATCH/trace.
traced() {
    env "$NO_LEAK_CHECK" timeout --foreground --signal=KILL "$LAZARET_PATIENCE" \
        strace --follow-forks --quiet=all --string-limit=256 --trace="$1" --output="$SCRATCH/trace" \
        "$LAZARET" --root "$ROOT" "${@:2}"
}

# Usage: launch_through COMMAND... From now on, the runtime is started by that command.
launch_through() {
    LAUNCHER=("$@")
    # shellcheck disable=SC2317 # It replaces the one in helpers.bash.
    lazaret() {
        timeout --foreground --signal=KILL "$LAZARET_PATIENCE" "${LAUNCHER[@]}" "$LAZARET" --root "$ROOT" "$@"
    }
}

# Replaces the config with a rootless one, and runs the runtime as user 1234.
use_ordinary_user() {
    rm "$CONFIG"
    # The checkout may lie where only root can look.
    cp "$LAZARET" "$SCRATCH/runtime"
    LAZARET=$SCRATCH/runtime
    chown -hR 1234:1234 "$SCRATCH"
    launch_through setpriv --reuid 1234 --regid 1234 --clear-groups
    lazaret spec --rootless --bundle "$BUNDLE"
    edit_config '.process.terminal = false | .process.args = ["sleep", "10000"]'
}
