/* "linux.resources", which is also what `update` reads. Callers write 0 for "leave it alone", so only the members
 * for which 0 is a real value are pointers. -1 means no limit. */
#pragma once

#include "oci/process.h"

enum { LZ_DEVICE_MKNOD = 1, LZ_DEVICE_READ = 2, LZ_DEVICE_WRITE = 4, LZ_DEVICE_ALL = 7 }; /* As eBPF numbers them. */
enum { LZ_ANY = -1 };

typedef struct {
    bool allow;
    uint32_t type; /* 'c', 'b', or 'a' for both. */
    int64_t major, minor;
    uint32_t access;
} LzDeviceRule;
typedef LZ_LIST(LzDeviceRule) LzDeviceRules;

typedef struct {
    int64_t limit, reservation;
    int64_t swap; /* Memory and swap together. */
    const uint64_t *swappiness;
    bool disable_oom_killer, check_before_update;
} LzMemory;

typedef struct {
    uint64_t shares, period, realtime_period;
    int64_t quota, realtime_runtime;
    const uint64_t *burst;
    const int64_t *idle;
    const char *cpus, *mems;
} LzCpu;

typedef struct {
    uint32_t major, minor;
    uint64_t rate;
    uint16_t weight, leaf_weight;
} LzBlockDevice;
typedef LZ_LIST(LzBlockDevice) LzBlockDevices;

typedef enum { LZ_READ_BPS, LZ_WRITE_BPS, LZ_READ_IOPS, LZ_WRITE_IOPS, LZ_THROTTLES } LzThrottle;

typedef struct {
    uint16_t weight, leaf_weight;
    LzBlockDevices weights, throttles[LZ_THROTTLES];
} LzBlockIo;

typedef struct {
    const char *page_size;
    uint64_t limit;
} LzHugepageLimit;

typedef struct {
    const char *name;
    uint32_t priority;
} LzInterfacePriority;

typedef struct {
    uint32_t class_id;
    LZ_LIST(LzInterfacePriority) priorities;
} LzNetwork;

typedef struct {
    const char *device;
    const uint32_t *handles, *objects;
} LzRdmaLimit;

typedef struct {
    LzDeviceRules devices;
    LzMemory memory;
    LzCpu cpu;
    const int64_t *pids_limit;
    LzBlockIo block_io;
    LZ_LIST(LzHugepageLimit) hugepages;
    LzNetwork network;
    LZ_LIST(LzRdmaLimit) rdma;
    LzPairs unified;
} LzResources;

extern const LzType lz_resources_type;
