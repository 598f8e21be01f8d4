# shellcheck shell=sh
# What the installer's scripts share.
set -eu
umask 022
export LC_ALL=C

die() {
    echo "lazaret: $*" >&2
    exit 1
}
