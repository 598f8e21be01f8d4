/* Reads /proc/PID/stat. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* By their numbers in proc(5). Only these are read. */
typedef enum {
    LZ_STAT_FLAGS = 9,
    LZ_STAT_START_TIME = 22,
    LZ_STAT_START_CODE = 26,
    LZ_STAT_END_CODE,
    LZ_STAT_START_STACK,
    LZ_STAT_START_DATA = 45,
    LZ_STAT_END_DATA,
    LZ_STAT_START_BRK,
    LZ_STAT_ARG_START,
    LZ_STAT_ARG_END,
    LZ_STAT_ENV_START,
    LZ_STAT_ENV_END,
    LZ_STAT_FIELDS,
} LzStatField;

typedef struct {
    uint64_t fields[LZ_STAT_FIELDS];
} LzProcStat;

/* process is a pid, or "self". */
bool lz_proc_stat_read(const char *process, LzProcStat *out, GError **error);
