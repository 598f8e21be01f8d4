#include "egress/cluster.h"
#include "policy/sample.h"

static LzCluster cluster_of(const char *text, const char *namespace) {
    LzCluster cluster;
    assert_ok(lz_cluster_parse(arena, text, strlen(text), namespace, &cluster, &error));
    return cluster;
}

static const struct {
    const char *rules, *asked, *meanings, *blamed;
    LzRuling ruling;
} lookups[] = {
    {"allow: ['db.team.svc.k8s.test:5']", "db", "db.team.svc.k8s.test", "db.team.svc.k8s.test", LZ_EGRESS_UNRESOLVED},
    {"allow: ['db.other.svc.k8s.test:5']", "db", "", "db.team.svc.k8s.test", LZ_EGRESS_UNLISTED},
    {"allow: ['db.other.svc.k8s.test:5']", "db.other", "db.other.svc.k8s.test", "db.other", LZ_EGRESS_UNLISTED},
    {"allow: ['db.other.svc.k8s.test:5']", "db.other.svc", "db.other.svc.k8s.test", "db.other.svc.k8s.test",
     LZ_EGRESS_UNRESOLVED},
    {"allow: ['db.team.svc.k8s.test:6']", "db", "", "db.team.svc.k8s.test", LZ_EGRESS_UNLISTED},
    /* The name itself comes first, so that a namespace called "org" takes nothing over. */
    {"allow: ['a.org:5', '*.svc.k8s.test:5']", "a.org", "a.org a.org.team.svc.k8s.test a.org.svc.k8s.test", "a.org",
     LZ_EGRESS_UNRESOLVED},
    {"allow: ['*.k8s.test:5']", "a.k8s.test", "a.k8s.test", "a.k8s.test", LZ_EGRESS_UNRESOLVED},
    {"allow: ['*.team.svc.k8s.test:5'], deny: [db]", "db", "", "db", LZ_EGRESS_DENIED},
    {"allow: ['*.team.svc.k8s.test:5'], deny: [db.team.svc.k8s.test]", "db", "", "db.team.svc.k8s.test",
     LZ_EGRESS_DENIED},
    {"allow: ['a.org:5'], deny: ['*.k8s.test']", "a.org", "a.org", "a.org", LZ_EGRESS_UNRESOLVED},
    {"allow: ['*.k8s.test:5']", "metadata.goog", "", "metadata.goog", LZ_EGRESS_METADATA},
};
TEST_EACH(name_is_expanded_before_it_is_matched, lookups) {
    LzCluster cluster = cluster_of("domain: K8s.test.", "team");
    LzPolicy policy = policy_of(format("egress: {%s}", lookups[_i].rules));
    LzEndpoint asked = {.port = 5}, meant;
    LzStrings meanings = {0};
    g_strlcpy(asked.name, lookups[_i].asked, sizeof asked.name);
    for (size_t turn = 0; lz_cluster_next_meaning(&cluster, &policy.egress, &asked, &turn, &meant);)
        lz_list_append(arena, meanings, format("%s", meant.name));
    ck_assert_str_eq(test_join(meanings), lookups[_i].meanings);
    ck_assert_uint_eq(lz_cluster_explain(&cluster, &policy.egress, &asked, &meant), lookups[_i].ruling);
    ck_assert_str_eq(meant.name, lookups[_i].blamed);
}

TEST(outside_a_pod_no_name_is_expanded) {
    LzCluster cluster = cluster_of("{}", NULL);
    LzPolicy policy = policy_of("egress: {allow: ['*.cluster.local:5']}");
    LzEndpoint asked = {"db", .port = 5}, meant;
    ck_assert(!lz_cluster_next_meaning(&cluster, &policy.egress, &asked, &(size_t){0}, &meant));
    ck_assert_uint_eq(lz_cluster_explain(&cluster, &policy.egress, &asked, &meant), LZ_EGRESS_UNLISTED);
    ck_assert_str_eq(meant.name, "db");
}
