/* Usage: probe [--abi=x86|x32] [--number=N] [--thread] [ARGUMENT]...
 *
 * Makes one raw system call and prints "ok", the errno's name, "trapped", or "thread killed". The default call is
 * munlockall, which is harmless, ignores its arguments and is made by nothing else, so a test may filter it freely. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { X86_MUNLOCKALL = 153, X32_BIT = 0x40000000 };

typedef struct {
    const char *abi;
    long number; /* Negative for munlockall. */
    unsigned long args[6];
    const char *outcome;
} Call;

static volatile sig_atomic_t trapped;

static void note_trap(int number) {
    trapped = number;
}

/* Returns the errno, or 0. */
static int enter_kernel(const Call *call) {
    const unsigned long *args = call->args;
    long number = call->number < 0 ? SYS_munlockall : call->number;
#ifdef __x86_64__
    if (strcmp(call->abi, "x86") == 0) {
        int result = call->number < 0 ? X86_MUNLOCKALL : (int) call->number;
        __asm__ volatile("int $0x80"
                         : "+a"(result)
                         : "b"(args[0]), "c"(args[1]), "d"(args[2])
                         : "r8", "r9", "r10", "r11", "memory");
        return result < 0 ? -result : 0;
    }
    if (strcmp(call->abi, "x32") == 0)
        number |= X32_BIT;
#endif
    return syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]) < 0 ? errno : 0;
}

static void *make_call(void *data) {
    Call *call = data;
    int error = enter_kernel(call);
    call->outcome = trapped ? "trapped" : error ? strerrorname_np(error) : "ok";
    return NULL;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"abi", required_argument, NULL, 'a'},
        {"number", required_argument, NULL, 'n'},
        {"thread", no_argument, NULL, 't'},
        {0},
    };
    Call call = {.abi = "native", .number = -1, .outcome = "thread killed"};
    bool in_thread = false;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'a')
            call.abi = optarg;
        else if (option == 'n')
            call.number = strtol(optarg, NULL, 0);
        else if (option == 't')
            in_thread = true;
        else
            return 2;
    }
    for (int i = 0; i < 6 && optind + i < argc; i++)
        call.args[i] = strtoul(argv[optind + i], NULL, 0);

    signal(SIGSYS, note_trap);
    pthread_t thread;
    if (!in_thread)
        make_call(&call);
    else if (pthread_create(&thread, NULL, make_call, &call) != 0 || pthread_join(thread, NULL) != 0)
        errx(2, "cannot run a thread");
    puts(call.outcome ? call.outcome : "unknown errno");
    return 0;
}
