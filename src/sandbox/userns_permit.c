#include "sandbox/userns_permit.h"
#include "base/process.h"
#include "linux/labels.h"
#include "policy/calls.h"
#include "sandbox/terms.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

bool lz_userns_permit_is_needed(const LzPolicy *policy) {
    return geteuid() != 0 || policy->tier == LZ_TIER_GVISOR || lz_calls_profile(policy) == LZ_CALLS_BROWSER;
}

/* Further settings can make the profile useless, and only root may read them. So this tries: the second call needs a
 * capability in the new namespace. Any failure but a denial is left to those who need the namespace. */
static bool check_capabilities(GError **error) {
    pid_t child = fork();
    if (child < 0)
        return lz_fail(error, errno, "start a process");
    if (child == 0)
        _exit(unshare(CLONE_NEWUSER) == 0 && unshare(CLONE_NEWUTS) == 0 ? 0 : errno);
    int status = lz_process_reap(child);
    if (status != W_EXITCODE(EPERM, 0) && status != W_EXITCODE(EACCES, 0))
        return true;
    return lz_fail(
        error, 0,
        "it denies user namespaces in spite of a profile; give lazaret one with the rule 'userns,', as lazaret-install(7) shows under UBUNTU");
}

/* Under a profile that does not help, even root is denied a user namespace. */
static bool try_our_profile(GError **error) {
    if (!lz_terms_load_profile(LZ_USERNS_PROFILE, false, error) || !lz_apparmor_enter(LZ_USERNS_PROFILE, error))
        return false;
    if (check_capabilities(error))
        return true;
    lz_apparmor_enter("unconfined", NULL);
    return false;
}

/* A profile that we have already is the operator's choice. */
bool lz_userns_permit_obtain(GError **error) {
    if (!lz_apparmor_restricts_userns())
        return true;
    bool obtained = lz_apparmor_is_unconfined() ? try_our_profile(error) : check_capabilities(error);
    return obtained || lz_wrap(error, "kernel." LZ_USERNS_RESTRICTION " is set");
}
