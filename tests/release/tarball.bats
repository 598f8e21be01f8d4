#!/usr/bin/env bats
# The tarball, in a Debian root that has nothing but apt.

load helpers

ROOT=$BATS_FILE_TMPDIR/root
PREFIX='/srv/any prefix'
# shellcheck disable=SC2034 # The helpers use it.
LAZARET=("$ENTER" "$ROOT" "$PREFIX/bin/lazaret")

setup_file() {
    make_clean_root
    mkdir "$ROOT$PREFIX"
    tar --extract --strip-components=1 --directory "$ROOT$PREFIX" --file "$LAZARET_RELEASE"/first/*.tar.gz
}

@test "tarball: it carries every library but glibc" {
    check_libraries "$PREFIX/bin"
    [[ ! -e $ROOT$PREFIX/lib/lazaret/libc.so.6 ]]
}

@test "tarball: a sandbox runs" {
    check_sandbox
}

@test "tarball: so does the proxy" {
    check_proxy
}

@test "tarball: so does the manager" {
    check_manager
}

@test "tarball: the manager serves TLS" {
    check_tls
}

@test "tarball: it is the same each time" {
    cmp "$LAZARET_RELEASE"/{first,second}/*.tar.gz
}
