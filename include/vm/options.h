/* lazaret-vm's command line, of which the guest gets a copy. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The machine has 24 slots, and the port, the root and the network take one each. */
enum { LZ_VM_MAX_WRITABLE = 21 };

typedef struct {
    char **words;
    char **init_command; /* The program is a path on our side. */
    const char *qemu, *kernel, *root;
    uint64_t memory, cpus;
    bool emulate, network;
    bool no_set_id; /* See vm/setgid.h. */
    const char *writable[LZ_VM_MAX_WRITABLE];
    int writable_count;
} LzVmOptions;

LzVmOptions lz_vm_options_parse(int count, char **words);
