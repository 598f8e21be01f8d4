#include "linux/credentials.h"
#include "base/log.h"

#include <grp.h>
#include <linux/securebits.h>
#include <sys/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef __typeof__(*(cap_t) NULL) CapState;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CapState, cap_free)

static bool has(uint64_t set, cap_value_t capability) {
    return set >> capability & 1;
}

static char *name_of(cap_value_t capability) {
    char *lower = cap_to_name(capability);
    char *name = g_ascii_strup(lower, -1);
    cap_free(lower);
    return name;
}

static uint64_t resolve_set(const char *set_name, LzStrings names) {
    uint64_t set = 0;
    LZ_EACH (name, names) {
        cap_value_t capability = 0;
        /* libcap would also take a number, or a name with something after it. */
        g_autofree char *found = cap_from_name(*name, &capability) == 0 ? name_of(capability) : NULL;
        if (found && g_ascii_strcasecmp(found, *name) == 0 && !g_ascii_isdigit(**name) && capability < cap_max_bits())
            set |= 1ULL << capability;
        else
            lz_log_warning("process.capabilities.%s: ignoring unknown capability '%s'", set_name, *name);
    }
    return set;
}

bool lz_capabilities_resolve(const LzCapabilities *names, LzCapabilitySets *out, GError **error) {
    *out = (LzCapabilitySets){0};
    if (!names)
        return true;
    out->bounding = resolve_set("bounding", names->bounding);
    out->effective = resolve_set("effective", names->effective);
    out->inheritable = resolve_set("inheritable", names->inheritable);
    out->permitted = resolve_set("permitted", names->permitted);
    out->ambient = resolve_set("ambient", names->ambient);
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++) {
        bool lost = has(out->ambient & ~(out->permitted & out->inheritable), capability);
        bool unpermitted = has(out->effective & ~out->permitted, capability);
        g_autofree char *name = lost || unpermitted ? name_of(capability) : NULL;
        if (unpermitted)
            return lz_fail(error, 0, "process.capabilities: %s is effective but not permitted", name);
        if (lost)
            lz_log_warning("can't raise ambient capability %s: it must also be permitted and inheritable", name);
    }
    out->ambient &= out->permitted & out->inheritable;
    return true;
}

LzStrings lz_capabilities_known(LzArena *arena) {
    LzStrings names = {0};
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        lz_list_append(arena, names, lz_arena_keep(arena, name_of(capability)));
    return names;
}

bool lz_credentials_switch_uid(uid_t uid, GError **error) {
    unsigned bits = cap_get_secbits();
    if (cap_set_secbits(bits | SECBIT_NO_SETUID_FIXUP) < 0 || setresuid(uid, uid, uid) < 0)
        return lz_fail(error, errno, "take uid %u, to make the user namespace", uid);
    setfsuid(0);
    return cap_set_secbits(bits) == 0 || lz_fail(error, errno, "restore the secure bits");
}

/* The calls report no failure, but tell the id from before. */
bool lz_credentials_use_files_as(uid_t uid, gid_t gid, bool overrides, GError **error) {
    static const cap_value_t over_files[] = {CAP_CHOWN,  CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH,
                                             CAP_FOWNER, CAP_FSETID,       CAP_MKNOD};
    setfsuid(uid);
    setfsgid(gid);
    if ((uid_t) setfsuid(uid) != uid || (gid_t) setfsgid(gid) != gid || setgroups(0, NULL) < 0)
        return lz_fail(error, EPERM, "use files as %u:%u", uid, gid);
    g_autoptr(CapState) state = cap_get_proc();
    for (size_t i = 0; state && i < G_N_ELEMENTS(over_files); i++) {
        cap_flag_value_t value = CAP_CLEAR;
        if (overrides)
            cap_get_flag(state, over_files[i], CAP_PERMITTED, &value);
        cap_set_flag(state, CAP_EFFECTIVE, 1, &over_files[i], value);
    }
    return (state && cap_set_proc(state) == 0) || lz_fail(error, errno, "set the capabilities over files");
}

bool lz_credentials_become_mapped(const LzUser *user, GError **error) {
    /* EINVAL means that 0 is not mapped. */
    if ((setresgid(0, 0, 0) < 0 && (errno != EINVAL || setresgid(user->gid, user->gid, user->gid) < 0))
        || (setresuid(0, 0, 0) < 0 && (errno != EINVAL || setresuid(user->uid, user->uid, user->uid) < 0)))
        return lz_fail(error, errno, "become root of the user namespace");
    return true;
}

bool lz_credentials_make_files_as(const LzUser *user, GError **error) {
    if (setresgid(user->gid, user->gid, user->gid) < 0)
        return lz_fail(error, errno, "take gid %u", user->gid);
    setfsuid(user->uid); /* It reports no failure, but tells the uid from before. */
    return (uid_t) setfsuid(user->uid) == user->uid || lz_fail(error, EPERM, "make files as uid %u", user->uid);
}

/* The kernel says where the list ends. libcap's count is a guess, which is too low if one of its probes failed. */
static bool limit_bounding_set(uint64_t bounding, GError **error) {
    for (cap_value_t capability = 0; capability < 64; capability++)
        if (!has(bounding, capability) && cap_drop_bound(capability) < 0)
            return (errno == EINVAL && capability > CAP_CHECKPOINT_RESTORE)
                || lz_fail(error, errno, "process.capabilities: limit the bounding set");
    return true;
}

/* In a user namespace that an ordinary user mapped alone the call is forbidden, and they keep their own groups. */
static bool set_groups(const LzUser *user, bool rootless, GError **error) {
    LzIds groups = user->additional_gids;
    bool adds_none = groups.count == 0 || (groups.count == 1 && groups.items[0] == user->gid);
    return setgroups(groups.count, groups.items) == 0
        || (errno == EPERM && adds_none && (rootless || getgroups(0, NULL) == 0))
        || lz_fail(error, errno, "process.user: set the additional groups");
}

static bool set_user(const LzUser *user, GError **error) {
    uid_t uids[3] = {0};
    gid_t gids[3] = {0};
    if (prctl(PR_SET_KEEPCAPS, 1) < 0 || setresgid(user->gid, user->gid, user->gid) < 0
        || setresuid(user->uid, user->uid, user->uid) < 0 || prctl(PR_SET_KEEPCAPS, 0) < 0
        || getresuid(&uids[0], &uids[1], &uids[2]) < 0 || getresgid(&gids[0], &gids[1], &gids[2]) < 0)
        return lz_fail(error, errno, "process.user: become %u:%u", user->uid, user->gid);
    for (size_t i = 0; i < 3; i++)
        if (uids[i] != user->uid || gids[i] != user->gid)
            return lz_fail(error, 0, "process.user: asked for %u:%u but became %u:%u", user->uid, user->gid, uids[i],
                           gids[i]);
    return true;
}

static bool explain_refusal(const LzCapabilitySets *sets, int cause, GError **error) {
    g_autoptr(CapState) held = cap_get_proc();
    for (cap_value_t capability = 0; held && capability < cap_max_bits(); capability++) {
        cap_flag_value_t ours = CAP_SET;
        cap_get_flag(held, capability, CAP_PERMITTED, &ours);
        g_autofree char *name = name_of(capability);
        if (has(sets->permitted | sets->inheritable, capability) && ours == CAP_CLEAR)
            return lz_fail(error, cause, "process.capabilities: grant %s, which the runtime lacks", name);
        if (has(sets->inheritable & ~sets->bounding, capability))
            return lz_fail(error, cause, "process.capabilities: make %s inheritable outside the bounding set", name);
    }
    return lz_fail(error, cause, "process.capabilities: set them");
}

static bool set_capabilities(const LzCapabilitySets *sets, GError **error) {
    g_autoptr(CapState) state = cap_init();
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++) {
        cap_set_flag(state, CAP_EFFECTIVE, 1, &capability, has(sets->effective, capability) ? CAP_SET : CAP_CLEAR);
        cap_set_flag(state, CAP_PERMITTED, 1, &capability, has(sets->permitted, capability) ? CAP_SET : CAP_CLEAR);
        cap_set_flag(state, CAP_INHERITABLE, 1, &capability, has(sets->inheritable, capability) ? CAP_SET : CAP_CLEAR);
    }
    if (cap_set_proc(state) < 0)
        return explain_refusal(sets, errno, error);
    if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) < 0)
        return lz_fail(error, errno, "process.capabilities: clear the ambient set");
    for (cap_value_t capability = 0; capability < cap_max_bits(); capability++)
        if (has(sets->ambient, capability) && cap_set_ambient(capability, CAP_SET) < 0)
            return lz_fail(error, errno, "process.capabilities: raise the ambient set");
    return true;
}

bool lz_credentials_apply(const LzUser *user, const LzCapabilitySets *sets, bool rootless, GError **error) {
    return limit_bounding_set(sets->bounding, error) && set_groups(user, rootless, error) && set_user(user, error)
        && set_capabilities(sets, error);
}

bool lz_credentials_apply_but_ids(const LzUser *user, const LzCapabilitySets *sets, bool rootless, GError **error) {
    return limit_bounding_set(sets->bounding, error) && set_groups(user, rootless, error)
        && set_capabilities(sets, error);
}
