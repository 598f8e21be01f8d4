#!/usr/bin/env bats
# The life of the .deb, in a Debian root that had nothing but apt. The tests run in order.

load helpers

ROOT=$BATS_FILE_TMPDIR/root
# shellcheck disable=SC2034 # The helpers use it.
LAZARET=("$ENTER" "$ROOT" lazaret)
WANTED=/etc/systemd/system/multi-user.target.wants/lazaret.service

setup_file() {
    make_clean_root
    cp -r "$DEPENDENCIES" "$ROOT/srv/debian"
    cp "$LAZARET_RELEASE"/first/*.deb "$ROOT/srv/package.deb"
    echo 'deb [trusted=yes] file:/srv/debian ./' >"$ROOT/etc/apt/sources.list"
    inside apt-get -qq update
    inside apt-get -qq install --no-install-recommends /srv/package.deb
}

@test "deb: its Depends bring every library" {
    check_libraries /usr/bin
}

@test "deb: a sandbox runs" {
    check_sandbox
}

@test "deb: so does the proxy" {
    check_proxy
}

@test "deb: so does the manager" {
    check_manager
}

@test "deb: the manager serves TLS" {
    check_tls
}

@test "deb: it has the manual, policies, profiles and completion, and stripped programs" {
    zgrep -i '^\.TH "lazaret" "1"' "$ROOT/usr/share/man/man1/lazaret.1.gz"
    lazaret policy check /usr/share/lazaret/policies/default.yaml
    [[ -d $ROOT/etc/lazaret/policies ]]
    # shellcheck disable=SC2016 # dpkg expands it.
    run -0 inside dpkg-query --show --showformat '${Conffiles}' lazaret
    [[ $output == */etc/apparmor.d/lazaret-browser*/etc/apparmor.d/lazaret-default*/etc/apparmor.d/lazaret-userns* ]]
    inside bash -c 'source /usr/share/bash-completion/completions/lazaret-agent && complete -p lazaret'
    run -0 file "$ROOT"/usr/bin/lazaret*
    [[ $output == *", stripped"* && $output != *"not stripped"* ]]
    run -0 inside dpkg --verify lazaret
    [[ -z $output ]]
}

@test "deb: the unit is there, and not enabled" {
    grep '^ExecStart=/usr/bin/lazaret serve' "$ROOT/usr/lib/systemd/system/lazaret.service"
    [[ ! -L $ROOT$WANTED ]]
}

@test "deb: it is the same each time, and has the commit's date" {
    cmp "$LAZARET_RELEASE"/{first,second}/*.deb
    [[ $(stat --format %Y "$ROOT/usr/bin/lazaret") == "$(<"$LAZARET_RELEASE/committed")" ]]
}

@test "deb: an upgrade keeps a lasting sandbox with its processes, and a profile that was edited" {
    start_manager
    id=$(lazaret sandbox create)
    lazaret sandbox exec "$id" -- sh -c 'echo kept >note'
    process=$(lazaret sandbox exec --detach "$id" -- sh -c 'until [ -e go ]; do sleep 0.1; done; exit 5')
    echo '# edited' >>"$ROOT/etc/apparmor.d/lazaret-default"
    inside dpkg --install /srv/package.deb
    stop_manager # No systemd runs here to restart it.
    start_manager
    run -0 lazaret sandbox exec "$id" -- cat note
    [[ $output == kept ]]
    lazaret sandbox exec "$id" -- touch go
    run -5 lazaret sandbox wait "$id" "$process"
    grep -x '# edited' "$ROOT/etc/apparmor.d/lazaret-default"
}

@test "deb: where systemd and AppArmor run, it loads the profiles, and only an upgrade restarts the unit" {
    # Neither runs here, so stand-ins note what they are asked.
    for tool in systemctl aa-enabled apparmor_parser; do
        printf '#!/bin/sh\necho %s "$*" >>/tmp/calls\n' "$tool" | install /dev/stdin "$ROOT/usr/local/bin/$tool"
    done
    mkdir -p "$ROOT/run/systemd/system"
    inside dpkg --install /srv/package.deb
    upgrade=$(<"$ROOT/tmp/calls") && rm "$ROOT/tmp/calls"
    inside dpkg --remove lazaret
    removal=$(<"$ROOT/tmp/calls") && rm "$ROOT/tmp/calls"
    inside dpkg --purge lazaret
    inside dpkg --install /srv/package.deb
    first=$(<"$ROOT/tmp/calls")
    rm -r "$ROOT"/usr/local/bin/* "$ROOT/run/systemd/system"

    [[ $first == *apparmor_parser\ --replace*/lazaret-default*/lazaret-userns*daemon-reload* && $first != *start* ]]
    [[ $upgrade == *daemon-reload*"try-restart lazaret.service"* && $upgrade != *stop* ]]
    [[ $removal == *"stop lazaret.service"*daemon-reload* ]]
}

@test "deb: removal ends lasting sandboxes, and keeps verdicts and profiles" {
    start_manager
    # By its socket's name, the next manager takes this one for release 0.1's, and does not list it.
    old=$(lazaret sandbox create)
    stop_manager
    mv "$ROOT/run/lazaret/$old"/{supervisor,owner}.sock
    start_manager
    id=$(lazaret sandbox create)
    [[ -d $ROOT/run/lazaret/$id && -d $ROOT/run/lazaret/$old && $(lazaret sandbox ls --quiet) != *$old* ]]
    echo 'version: 1' >"$ROOT/etc/lazaret/policies/mine.yaml"
    inside apt-get -qq remove lazaret
    [[ ! -e $ROOT/run/lazaret/$id && ! -e $ROOT/run/lazaret/$old && ! -e $ROOT/usr/bin/lazaret ]]
    [[ -s $ROOT/var/lib/lazaret/verdicts/$id && -s $ROOT/etc/apparmor.d/lazaret-default ]]
}

@test "deb: a purge spares the data of a sandbox that still lives" {
    leases=("$ROOT"/var/lib/lazaret/leases/*)
    run -0 flock "${leases[0]}" "$ENTER" "$ROOT" /var/lib/dpkg/info/lazaret.postrm purge
    [[ $output == *"/var/lib/lazaret stays"* && -f ${leases[0]} ]]
}

@test "deb: a purge leaves only the operator's own files" {
    mkdir -p "$ROOT${WANTED%/*}"
    ln -s /usr/lib/systemd/system/lazaret.service "$ROOT$WANTED"
    inside apt-get -qq purge lazaret
    run -0 inside find /etc /usr /var -path '*lazaret*'
    [[ $output == $'/etc/lazaret\n/etc/lazaret/policies\n/etc/lazaret/policies/mine.yaml' ]]
}
