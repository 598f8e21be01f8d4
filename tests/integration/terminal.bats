#!/usr/bin/env bats

load helpers

# Starts the caller's end of the console socket, which types $1 and records the screen in console.out.
listen() {
    background "$LAZARET_TOOLS/console" console.sock < <(printf %s "${1:-}") &>console.out
    wait_until test -S console.sock
}

# Sets $output to the screen, once the container has hung up.
read_screen() {
    job_exits 0
    run -0 tr -d '\r' <console.out
}

@test "the console socket gets the container's controlling terminal" {
    edit_config '.process.terminal = true | .process.consoleSize = {height: 31, width: 97}'
    set_script 'tty; stty size; [ -t 1 ] && [ -t 2 ] && echo controlling >/dev/tty
        [ /dev/console -ef /proc/1/fd/0 ] && [ /dev/pts/0 -ef /proc/1/fd/0 ] && echo console
        cut -d" " -f6 /proc/1/stat'
    listen
    start_box --console-socket "$SCRATCH/console.sock"
    read_screen
    output_is /dev/pts/0 "31 97" controlling console 1
    [[ ! -s box.out ]]
}

@test "create does not wait for the caller to accept" {
    edit_config '.process.terminal = true'
    set_script 'read -r line; echo "read $line"'
    listen $'typed\n'
    kill -STOP "$JOB"
    create_box --console-socket "$SCRATCH/console.sock"
    kill -CONT "$JOB"
    lazaret start box
    read_screen
    [[ ${lines[-1]} == "read typed" ]]
}

@test "the terminal belongs to the user, in a user namespace too" {
    use_user_namespace
    edit_config '.process.terminal = true | .process.user = {uid: 1000, gid: 1000}'
    set_script 'stat -c %u $(tty)'
    listen
    start_box --console-socket "$SCRATCH/console.sock"
    read_screen
    output_is 1000
}

@test "exec gets a terminal of its own and leaves /dev/console alone" {
    start_box
    listen
    lazaret exec --tty --detach --console-socket "$SCRATCH/console.sock" box \
        sh -c 'tty; echo controlling >/dev/tty; [ /dev/console -ef /dev/pts/0 ] || echo apart'
    read_screen
    output_is /dev/pts/0 controlling apart
}

@test "a detached terminal and a console socket need each other" {
    listen
    run -1 create_box --console-socket "$SCRATCH/console.sock"
    assert_nothing_left
    refused_with '.process.terminal = true' console
}

@test "a console socket that is not there is named" {
    edit_config '.process.terminal = true'
    run -1 create_box --console-socket absent.sock
    has_printed absent.sock
    assert_nothing_left
}

@test "a foreground run relays the caller's terminal, its size and the exit code, and restores its mode" {
    edit_config '.process.terminal = true'
    set_script 'until [ "$(stty size 2>&1)" = "33 99" ]; do sleep 0.02; done
        echo ready; read -r line; echo "read $line"; exit 5'
    on_terminal "stty rows 33 cols 99; stty -g >before
        '$LAZARET' --root root run -b bundle box; s=\$?; stty -g >after; exit \$s"
    wait_until has_printed ready screen
    echo typed >keyboard
    job_exits 5
    has_printed "read typed" screen
    cmp before after
}

@test "a foreground exec follows the caller's terminal as it is resized" {
    start_box
    on_terminal "tty >outer; exec '$LAZARET' --root root exec -t box sh -c \
        'echo ready; until [ \"\$(stty size 2>&1)\" = \"44 111\" ]; do sleep 0.02; done; exit 6'"
    wait_until has_printed ready screen
    stty -F "$(<outer)" rows 44 cols 111
    job_exits 6
}

@test "a foreground run loses none of the terminal's last output" {
    edit_config '.process.terminal = true | .process.args = ["seq", "20000"]'
    on_terminal "exec '$LAZARET' --root root run -b bundle box"
    job_exits 0
    tr -d '\r' <screen.out | cmp - <(seq 20000)
}

@test "a shell on a terminal ends with the pipe that feeds it" {
    edit_config '.process.terminal = true | .process.args = ["sh"]'
    # shellcheck disable=SC2016 # The container expands it.
    run -0 run_box <<<'echo $((6 * 7))'
    [[ $output == *42* ]]
}
