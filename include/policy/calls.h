/* What a policy does about system calls. One table makes the filters, and tells the warden what it has heard of. */
#pragma once

#include "oci/config.h"
#include "policy/policy.h"

typedef enum {
    LZ_CALL_PROBE,   /* Programs try it and carry on. It gets an errno from the kernel, and nobody is told. */
    LZ_CALL_EXCUSED, /* An ordinary use of a call that is otherwise an escape. It gets EPERM, and is not counted. */
    LZ_CALL_DENIED,  /* A known tool needs it. It is counted, and earns a hint. */
    LZ_CALL_ESCAPE,  /* No ordinary work makes it. It is counted, and on_escape acts. */
} LzCallClass;

/* The values of "syscalls", and what runsc gets. */
enum { LZ_CALLS_DEFAULT = 1, LZ_CALLS_STRICT = 2, LZ_CALLS_BROWSER = 4, LZ_CALLS_INSTALLED = 8, LZ_CALLS_GVISOR = 16 };

/* These come on top of any of those, where files that the workload makes can get to the host. */
enum { LZ_CALLS_NO_SETUID = 32, LZ_CALLS_NO_SETGID = 64, LZ_CALLS_NO_SET_ID = LZ_CALLS_NO_SETUID | LZ_CALLS_NO_SETGID };

/* And this where process 1 reads and writes the pipes of the workload. */
enum { LZ_CALLS_SHARED_PIPES = 128 };

/* And this in a sandbox with several users. */
enum { LZ_CALLS_USERS = 256 };

/* Only the lower half of an argument counts, as it does for the kernel. A pointer is the exception, and is for probes.
 */
typedef struct {
    enum { LZ_ARG_ANY, LZ_ARG_IS, LZ_ARG_IS_AMONG, LZ_ARG_HAS_BIT_OF, LZ_ARG_IS_POINTER, LZ_ARG_IS_NULL } how;
    uint32_t index, mask;
    uint64_t value; /* For IS_AMONG, a set of the numbers below 64. */
} LzArgTest;

typedef struct {
    LzCallClass class;
    uint32_t profiles;
    const char *names; /* Between spaces. */
    const char *note;  /* The kind of an escape attempt, or the advice for a denied call. */
    LzArgTest tests[2];
    int code; /* The errno of a probe. With 0 the call does nothing, and succeeds. */
} LzCallRule;

/* calls_denied.c and calls_allowed.c. The first ends with a zeroed row. */
extern const LzCallRule lz_call_rules[];
extern const char lz_allowed_calls[];

/* calls.c. Which of the values above. */
uint32_t lz_calls_profile(const LzPolicy *policy);

/* Adds the policy's filters to the config. further has those that come on top. */
void lz_calls_add_filters(LzArena *arena, const LzPolicy *policy, uint32_t further, LzExtras *extras);

/* After those, one that has the listener hear of these calls too, between spaces. */
void lz_calls_add_intercepts(LzArena *arena, const char *names, LzExtras *extras);

/* The rule for which the listener hears of this call, or NULL. */
const LzCallRule *lz_calls_classify(uint32_t profile, const char *name, const uint64_t args[6]);
