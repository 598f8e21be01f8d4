#include "vm/options.h"
#include "vm/die.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const struct option flags[] = {
    {"qemu", required_argument, NULL, 'q'},     {"kernel", required_argument, NULL, 'k'},
    {"root", required_argument, NULL, 'r'},     {"memory", required_argument, NULL, 'm'},
    {"cpus", required_argument, NULL, 'c'},     {"emulate", no_argument, NULL, 'e'},
    {"network", no_argument, NULL, 'n'},        {"no-set-id", no_argument, NULL, 's'},
    {"writable", required_argument, NULL, 'w'}, {0},
};

static uint64_t number(const char *flag, const char *text, uint64_t most) {
    uint64_t value = strtoull(text, NULL, 10);
    if (text[strspn(text, "0123456789")] || value < 1 || value > most)
        lz_vm_die(0, "--%s: expected a number from 1 to %ju, not '%s'", flag, (uintmax_t) most, text);
    return value;
}

static void add_writable(LzVmOptions *options, const char *path) {
    if (*path != '/' || !path[1] || strstr(lz_vm_text("%s/", path), "/../"))
        lz_vm_die(0, "--writable: expected an absolute path below the root, not '%s'", path);
    if (options->writable_count == LZ_VM_MAX_WRITABLE)
        lz_vm_die(0, "a microvm can have no more than %d writable mounts", LZ_VM_MAX_WRITABLE);
    options->writable[options->writable_count++] = path;
}

LzVmOptions lz_vm_options_parse(int count, char **words) {
    LzVmOptions options = {.words = words};
    opterr = 0;
    for (int flag = 0; (flag = getopt_long(count, words, "+", flags, NULL)) != -1;) {
        switch (flag) { /* clang-format off */
        case 'q': options.qemu = optarg; break;
        case 'k': options.kernel = optarg; break;
        case 'r': options.root = optarg; break;
        case 'm': options.memory = number("memory", optarg, UINT64_C(1) << 46); break;
        case 'c': options.cpus = number("cpus", optarg, 255); break;
        case 'e': options.emulate = true; break;
        case 'n': options.network = true; break;
        case 's': options.no_set_id = true; break;
        case 'w': add_writable(&options, optarg); break;
        default: lz_vm_die(0, "'%s' is not an option, or lacks its value", words[optind - 1]);
        } /* clang-format on */
    }
    options.init_command = words + optind;
    if (optind == count || !options.qemu || !options.kernel || !options.root || !options.memory || !options.cpus)
        lz_vm_die(0,
                  "usage: lazaret-vm --qemu PATH --kernel DIR --root DIR --memory BYTES --cpus N [--emulate] "
                  "[--network] [--no-set-id] [--writable PATH]... INIT [ARGUMENT]...");
    return options;
}
