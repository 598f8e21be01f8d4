/* "linux.seccomp". Whatever shapes the filter must also be in the cache's key: see linux/syscall_filter_cache.c. */
#pragma once

#include "oci/process.h"

typedef struct {
    uint32_t index, op;
    uint64_t value, value_two;
} LzCondition;

typedef struct {
    LzStrings names;
    uint32_t action; /* As the kernel takes it, errno included. */
    const uint16_t *errno_ret;
    LZ_LIST(LzCondition) args;
} LzSyscallRule;

typedef struct {
    uint32_t default_action;
    const uint16_t *default_errno_ret;
    LZ_LIST(uint32_t) architectures;
    uint32_t flags;
    const char *listener_path, *listener_metadata;
    LZ_LIST(LzSyscallRule) syscalls;
    bool notifies; /* Whether any rule needs the listener. */
} LzSeccomp;

extern const LzType lz_seccomp_type;
extern const LzName lz_seccomp_actions[], lz_seccomp_operators[], lz_seccomp_architectures[], lz_seccomp_flags[];

typedef LZ_LIST(const LzSeccomp *) LzFilters;
