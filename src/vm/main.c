/* lazaret-vm stands in for lazaret-init (see sandbox/init.h) and runs the commands in a virtual machine. The same
 * program is that machine's init, and starts the real lazaret-init there:
 *
 *     owner -- relay.c -- link.c -- QEMU's port -- link.c -- serve.c -- lazaret-init -- command
 *
 * If the guest does not get ready, the owner reads a line of text instead of the first byte. */
#include "vm/die.h"
#include "vm/guest.h"
#include "vm/host.h"
#include "vm/setgid.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

static int run_host(const LzVmOptions *options) {
    int port[2], console[2];
    /* QEMU has our uid, and must not get at the owner by tracing us. */
    lz_vm_must(prctl(PR_SET_DUMPABLE, 0), "clear the dumpable flag");
    lz_vm_must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, port), "make the guest's port");
    lz_vm_must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, console), "make the guest's console");
    lz_vm_qemu_start(options, port[1], console[1]);
    close(port[1]);
    close(console[1]);
    LzVmOutcome outcome = lz_vm_relay(STDIN_FILENO, port[0], console[0]);
    /* Later on, the owner would take text for a status. */
    if (outcome.fault && !outcome.was_ready)
        lz_vm_die(0, "the microvm did not start: %s", *outcome.said ? outcome.said : "QEMU ended without a word");
    return outcome.fault ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* If init merely exited, the kernel's panic would drown what we said. */
static void halt(void) {
    tcdrain(STDERR_FILENO);
    reboot(RB_AUTOBOOT);
}

static _Noreturn void run_guest(void) {
    atexit(halt);
    LzVmOptions options = lz_guest_read_options();
    int program_fd = lz_vm_must(open(LZ_GUEST_INIT, O_PATH | O_CLOEXEC), "open " LZ_GUEST_INIT);
    lz_guest_mount_kernel();
    lz_guest_load_modules();
    lz_guest_lock_kernel();
    if (options.no_set_id)
        lz_vm_answer_setgid(EPERM);
    lz_guest_raise_network(&options);
    int cgroup_fd = lz_guest_make_cgroup(&options);
    int port_fd = lz_guest_open_port();
    lz_guest_enter_root(&options); /* Last, as it hides all that the others use. */
    lz_guest_serve(port_fd, cgroup_fd, program_fd);
}

int main(int count, char **words) {
    signal(SIGPIPE, SIG_IGN);
    if (count > 0 && strcmp(*words, LZ_GUEST_PROGRAM) == 0 && getpid() == 1)
        run_guest();
    LzVmOptions options = lz_vm_options_parse(count, words);
    return run_host(&options);
}
