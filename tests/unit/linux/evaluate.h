#pragma once

#include "linux/syscall_filter.h"

#include <linux/seccomp.h>

/* Runs a filter as the kernel would. Sets a bit in args_read for each argument that it loads. */
uint32_t bpf_run(LzFilter filter, const struct seccomp_data *call, unsigned *args_read);
