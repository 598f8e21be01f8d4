/* What the observer's programs in the kernel and lazaret say to each other. Both compilers read this. */
#pragma once

#include <linux/types.h>

enum { LZ_MAX_TARGETS = 8192, LZ_TARGET_ID_SIZE = 256, LZ_PROGRAM_SIZE = 256, LZ_ARGS_SIZE = 2048 };

/* An option of prctl() that no kernel has, whose argument is an LzAnnouncement. A new layout needs a new number. */
enum { LZ_PR_ANNOUNCE = 0x4c5a4132 };

/* A sandbox or a container to follow. */
typedef struct {
    __u64 cgroup;       /* The inode of the one that counts its processes. */
    __u32 own_init;     /* The pid of process 1 if that is lazaret-init, or 0. */
    __u32 may_nest;     /* Whether its policy gives it namespaces of its own to make. */
    __u64 capabilities; /* Those of its root user, if it has one. */
    char id[LZ_TARGET_ID_SIZE];
} LzTarget;

typedef struct {
    __u64 data_device, data_inode;
    LzTarget target;
} LzAnnouncement;

/* Written once, before anything is attached. */
typedef struct {
    __u64 data_device, data_inode; /* Announcements for this directory are heard. Zeroes hear none. */
    __u32 data_owner;
    __u32 pid_namespace; /* The observer's, in which pids are given. */
    __u32 cgroup_v2;
} LzProbeSettings;

typedef enum {
    LZ_RECORD_EXEC,
    LZ_RECORD_CONNECT,
    LZ_RECORD_DENIED,
    LZ_RECORD_NESTED,
    LZ_RECORD_NAMESPACE,
    LZ_RECORD_CAPABILITIES,
    LZ_RECORD_BELL, /* Only its kind is sent: an escape waits in the map of them. */
} LzRecordKind;

/* Bit numbers, for the value of a record about namespaces. */
enum { LZ_NS_USER, LZ_NS_MOUNT, LZ_NS_PID, LZ_NS_NET, LZ_NS_IPC, LZ_NS_UTS, LZ_NS_CGROUP, LZ_NS_TIME, LZ_NS_KINDS };

typedef struct {
    __u32 kind; /* LzRecordKind. */
    __u32 pid;
    __u64 time;  /* CLOCK_MONOTONIC, in nanoseconds. */
    __u64 value; /* The size of the arguments or the address, the call's ABI and number, or the bits that changed. */
    __u64 mark;  /* Of an escape: the same for every observer that saw it. */
    LzTarget target;
} LzRecord;

typedef struct {
    LzRecord head;
    char program[LZ_PROGRAM_SIZE], args[LZ_ARGS_SIZE];
} LzExecRecord;

typedef struct {
    LzRecord head;
    char address[128];
} LzConnectRecord;

typedef struct {
    __u64 cgroup, kind;
} LzEscapeKey;
