# shellcheck shell=sh
# What the installer's scripts share.
set -eu
umask 022
export LC_ALL=C

die() {
    echo "lazaret: $*" >&2
    exit 1
}

# flag PID NAMES: the value on a process's command line.
flag() {
    tr '\0' '\n' <"/proc/$1/cmdline" |
        awk -v flag="^--?($2)" 'last ~ flag "$" || sub(flag "=", "") { value = $0 } { last = $0 } END { print value }'
}

# absolute DIRECTORY PATH
absolute() {
    case $2 in
        /*) echo "$2" ;;
        *) echo "${1%/}/$2" ;;
    esac
}

# drop_in_of SET: prints where the drop-in of a set of config files belongs, if it has one.
drop_in_of() {
    [ ! -e "$1/drop-in.path" ] || cat "$1/drop-in.path"
}
