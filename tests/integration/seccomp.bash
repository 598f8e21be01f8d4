# For the seccomp tests, which filter munlockall: the call that tools/probe.c makes.
# shellcheck shell=bash

# Usage: set_rules RULES [FIELDS]. Allows everything but what the rules, jq objects without "names", say of munlockall.
set_rules() {
    edit_config ".linux.seccomp = {defaultAction: \"SCMP_ACT_ALLOW\",
        syscalls: ([$1] | map({names: [\"munlockall\"]} + .))} + {${2:-}}"
}

# Makes munlockall fail with EDOM (33), ERANGE (34) or the like: errnos that only a filter would give it.
set_errno() {
    set_rules "{action: \"SCMP_ACT_ERRNO\", errnoRet: $1}" "${2:-}"
}

# Runs the probe once per argument, split into words, and prints the outcomes on one line.
probe_each() {
    local words script=
    for words; do
        script+="\$(probe $words || echo status-\$?) "
    done
    in_box "exec 2>/dev/null; echo $script"
}
