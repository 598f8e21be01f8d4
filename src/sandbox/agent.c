#include "sandbox/agent.h"
#include "base/fd.h"
#include "events/store.h"
#include "sandbox/terms.h"
#include "warden/warden.h"

/* The pause container chose for the whole pod. The policies may have changed since. */
static bool inherit_policy(const LzContainer *container, const LzPod *pod, LzPolicy *out, GError **error) {
    g_autoptr(LzContainer) pause = lz_container_find(container->root, pod->sandbox_id, error);
    LzTerms terms;
    if (!pause || !lz_terms_load(container->arena, pause, &terms, error))
        return lz_wrap(error, "find the pod's policy");
    *out = terms.policy;
    return terms.role == LZ_FOR_PAUSE || lz_fail(error, 0, "container '%s' is not a pod's sandbox", pod->sandbox_id);
}

static bool choose_policy(const char *dir, const LzContainer *container, const LzConfig *config, const LzPod *pod,
                          LzPolicy *out, GError **error) {
    const char *named = lz_pairs_get(config->annotations, LZ_POLICY_ANNOTATION);
    if (!pod->namespace)
        return lz_policy_find(container->arena, dir, named ? named : "pod", out, error);
    return pod->is_pause ? lz_policy_for_pod(container->arena, dir, pod->namespace, named, out, error)
                         : inherit_policy(container, pod, out, error);
}

static bool agree(const LzPlaces *places, const LzContainer *container, LzConfig *config, LzTerms *out,
                  LzVerdict *verdict, GError **error) {
    LzPod pod;
    LzPolicy policy;
    bool has_userns = false;
    if (!lz_pod_read(config, container->id, &pod, error))
        return false;
    verdict->namespace = pod.namespace;
    if (!choose_policy(places->policies, container, config, &pod, &policy, error))
        return false;
    verdict->policy = policy.name;
    if (!lz_admit(container->arena, config, &policy, &pod, &has_userns, error)
        || !lz_terms_settle(&policy, pod.is_pause ? LZ_FOR_PAUSE : LZ_FOR_CALLER, out, error))
        return false;
    verdict->enforced = lz_terms_enforced(container->arena, out, has_userns);
    return lz_terms_apply(container->arena, out, config, error);
}

bool lz_agent_create(const LzPlaces *places, LzContainer *container, const LzOptions *options, LzAttachment *out,
                     GError **error) {
    LzBundle *bundle = lz_bundle_read(container, options, NULL, error);
    LzVerdict verdict = lz_verdict_new(container->arena, container->id);
    LzTerms terms;
    if (!bundle)
        return false;
    bool agreed = agree(places, container, &bundle->config, &terms, &verdict, error);
    if (agreed) {
        LzWarden warden = lz_warden_new(&terms, places->data, &verdict);
        LzOptions guarded = *options;
        warden.guard.record = lz_terms_format(container->arena, &terms);
        guarded.guard = &warden.guard;
        if (lz_runtime_create(container, bundle, &guarded, out, error))
            return true;
    }
    g_autofree char *path = g_build_filename(container->root, container->id, NULL);
    if (access(path, F_OK) < 0) /* Or else the id, and its verdict, are another container's. */
        lz_store_failure(container->arena, places->data, &verdict, agreed ? LZ_REASON_SETUP_FAILED : LZ_REASON_REFUSED,
                         (*error)->message);
    return false;
}

bool lz_agent_exec(LzContainer *container, const LzProcess *request, const LzOptions *options, LzAttachment *out,
                   GError **error) {
    LzTerms terms;
    if (!lz_terms_load(container->arena, container, &terms, error) || !lz_container_load_config(container, error))
        return false;
    LzConfig *config = lz_arena_keep(container->arena, g_memdup2(container->config, sizeof *config));
    LzProcess process = *request;
    LzWarden warden = lz_warden_new(&terms, NULL, NULL);
    LzOptions guarded = *options;
    container->config = config;
    guarded.guard = &warden.guard;
    if (options->sub_cgroups.count)
        return lz_fail(error, 0, "--cgroup: a container with a policy has no cgroups below its own");
    /* The deadline must run by the time any process does. */
    return lz_terms_apply(container->arena, &terms, config, error)
        && lz_terms_apply_to_process(container->arena, &terms, &process, error)
        && (lz_container_status(container) == LZ_STOPPED || lz_warden_start(container, error))
        && lz_runtime_exec(container, &process, &guarded, out, error);
}

bool lz_agent_before_start(LzContainer *container, GError **error) {
    LzTerms terms;
    /* In any other state the runtime has the words that callers know. */
    return lz_container_status(container) != LZ_CREATED
        || (lz_terms_load(container->arena, container, &terms, error) && lz_warden_start(container, error));
}

bool lz_agent_before_update(LzContainer *container, LzResources *resources, GError **error) {
    LzTerms terms;
    return lz_terms_load(container->arena, container, &terms, error)
        && lz_terms_cap_update(container->arena, &terms, resources, error);
}
