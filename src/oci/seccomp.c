#include "oci/seccomp.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <seccomp.h>

const LzName lz_seccomp_actions[] = {
    LZ_NAME(SCMP_ACT_ALLOW),       {"SCMP_ACT_ERRNO", SCMP_ACT_ERRNO(0)},
    LZ_NAME(SCMP_ACT_KILL),        LZ_NAME(SCMP_ACT_KILL_PROCESS),
    LZ_NAME(SCMP_ACT_KILL_THREAD), LZ_NAME(SCMP_ACT_LOG),
    LZ_NAME(SCMP_ACT_NOTIFY),      {"SCMP_ACT_TRACE", SCMP_ACT_TRACE(0)},
    LZ_NAME(SCMP_ACT_TRAP),        {0},
};

const LzName lz_seccomp_operators[] = {
    LZ_NAME(SCMP_CMP_EQ), LZ_NAME(SCMP_CMP_GE),        LZ_NAME(SCMP_CMP_GT), LZ_NAME(SCMP_CMP_LE),
    LZ_NAME(SCMP_CMP_LT), LZ_NAME(SCMP_CMP_MASKED_EQ), LZ_NAME(SCMP_CMP_NE), {0},
};

const LzName lz_seccomp_architectures[] = {
    LZ_NAME(SCMP_ARCH_AARCH64),
    LZ_NAME(SCMP_ARCH_ARM),
    {"SCMP_ARCH_LOONGARCH64", AUDIT_ARCH_LOONGARCH64},
    {"SCMP_ARCH_M68K", AUDIT_ARCH_M68K},
    LZ_NAME(SCMP_ARCH_MIPS),
    LZ_NAME(SCMP_ARCH_MIPS64),
    LZ_NAME(SCMP_ARCH_MIPS64N32),
    LZ_NAME(SCMP_ARCH_MIPSEL),
    LZ_NAME(SCMP_ARCH_MIPSEL64),
    LZ_NAME(SCMP_ARCH_MIPSEL64N32),
    LZ_NAME(SCMP_ARCH_PARISC),
    LZ_NAME(SCMP_ARCH_PARISC64),
    LZ_NAME(SCMP_ARCH_PPC),
    LZ_NAME(SCMP_ARCH_PPC64),
    LZ_NAME(SCMP_ARCH_PPC64LE),
    LZ_NAME(SCMP_ARCH_RISCV64),
    LZ_NAME(SCMP_ARCH_S390),
    LZ_NAME(SCMP_ARCH_S390X),
    {"SCMP_ARCH_SH", AUDIT_ARCH_SHEL},
    {"SCMP_ARCH_SHEB", AUDIT_ARCH_SH},
    LZ_NAME(SCMP_ARCH_X32),
    LZ_NAME(SCMP_ARCH_X86),
    LZ_NAME(SCMP_ARCH_X86_64),
    {0},
};

const LzName lz_seccomp_flags[] = {
    LZ_NAME(SECCOMP_FILTER_FLAG_TSYNC),
    LZ_NAME(SECCOMP_FILTER_FLAG_SPEC_ALLOW),
    LZ_NAME(SECCOMP_FILTER_FLAG_LOG),
    LZ_NAME(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV),
    {0},
};

static uint32_t with_errno(uint32_t action, const uint16_t *code) {
    bool takes_one = action == SCMP_ACT_ERRNO(0) || action == SCMP_ACT_TRACE(0);
    return takes_one ? action | (code ? *code : EPERM) : action;
}

static bool finish_condition(LzArena *arena, void *out, GError **error) {
    return ((LzCondition *) out)->index < 6 || lz_fail(error, 0, "index must be from 0 to 5");
}

static bool finish_rule(LzArena *arena, void *out, GError **error) {
    LzSyscallRule *rule = out;
    rule->action = with_errno(rule->action, rule->errno_ret);
    /* The listener is announced with write(), which would wait for a listener that nobody has yet. */
    if (rule->action == SCMP_ACT_NOTIFY && g_strv_contains(rule->names.items, "write"))
        return lz_fail(error, 0, "SCMP_ACT_NOTIFY cannot be used for the write syscall");
    return true;
}

static bool finish_seccomp(LzArena *arena, void *out, GError **error) {
    LzSeccomp *seccomp = out;
    seccomp->default_action = with_errno(seccomp->default_action, seccomp->default_errno_ret);
    if (seccomp->default_action == SCMP_ACT_NOTIFY)
        return lz_fail(error, 0, "SCMP_ACT_NOTIFY cannot be the defaultAction");
    LZ_EACH (rule, seccomp->syscalls)
        seccomp->notifies |= rule->action == SCMP_ACT_NOTIFY;
    return !seccomp->notifies || seccomp->listener_path || lz_fail(error, 0, "SCMP_ACT_NOTIFY needs a listenerPath");
}

static const LzField condition_fields[] = {
    {"index", &lz_u32, offsetof(LzCondition, index), LZ_MAYBE},
    {"value", &lz_u64, offsetof(LzCondition, value), LZ_MAYBE},
    {"valueTwo", &lz_u64, offsetof(LzCondition, value_two), LZ_MAYBE},
    {"op", LZ_ENUM(lz_seccomp_operators), offsetof(LzCondition, op), LZ_REQUIRED},
    {0},
};

static const LzField rule_fields[] = {
    {"names", &lz_strings, offsetof(LzSyscallRule, names), LZ_REQUIRED},
    {"action", LZ_ENUM(lz_seccomp_actions), offsetof(LzSyscallRule, action), LZ_REQUIRED},
    {"errnoRet", LZ_POINTER(&lz_u16), offsetof(LzSyscallRule, errno_ret), LZ_MAYBE},
    {"args", LZ_ARRAY(LZ_FINISHED(LzCondition, condition_fields, finish_condition)), offsetof(LzSyscallRule, args),
     LZ_MAYBE},
    {0},
};

static const LzField seccomp_fields[] = {
    {"defaultAction", LZ_ENUM(lz_seccomp_actions), offsetof(LzSeccomp, default_action), LZ_REQUIRED},
    {"defaultErrnoRet", LZ_POINTER(&lz_u16), offsetof(LzSeccomp, default_errno_ret), LZ_MAYBE},
    {"architectures", LZ_ARRAY(LZ_ENUM(lz_seccomp_architectures)), offsetof(LzSeccomp, architectures), LZ_MAYBE},
    {"flags", LZ_FLAGS(lz_seccomp_flags), offsetof(LzSeccomp, flags), LZ_MAYBE},
    {"listenerPath", &lz_name_type, offsetof(LzSeccomp, listener_path), LZ_MAYBE},
    {"listenerMetadata", &lz_name_type, offsetof(LzSeccomp, listener_metadata), LZ_MAYBE},
    {"syscalls", LZ_ARRAY(LZ_FINISHED(LzSyscallRule, rule_fields, finish_rule)), offsetof(LzSeccomp, syscalls),
     LZ_MAYBE},
    {0},
};

const LzType lz_seccomp_type = {lz_schema_object, sizeof(LzSeccomp), seccomp_fields, finish_seccomp};
