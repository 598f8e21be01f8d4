#include "oci/mount.h"
#include "test.h"

#include <sys/mount.h>

static LzMount entry;

static void read_options(const char *options) {
    assert_ok(test_read(&lz_mount_type,
                        format("{'destination': '/d', 'type': 'tmpfs', 'source': 's', 'options': [%s]}", options),
                        &entry));
}

TEST(options_are_sorted_by_kind) {
    read_options("'rbind,nosuid', 'rro', 'size=1m', 'rslave', 'defaults', 'rsize=2'");
    ck_assert_uint_eq(entry.flags, LZ_MOUNT_BIND | LZ_MOUNT_RECURSIVE);
    ck_assert(entry.attributes.set == MOUNT_ATTR_NOSUID && entry.recursive_attributes.set == MOUNT_ATTR_RDONLY);
    ck_assert(entry.propagation.count == 1 && entry.propagation.items[0] == (MS_SLAVE | MS_REC));
    ck_assert_str_eq(test_join(entry.data), "size=1m rsize=2");
}

TEST(last_of_opposite_options_wins) {
    read_options("'ro', 'rw', 'dev', 'nodev', 'noatime', 'strictatime'");
    ck_assert_uint_eq(entry.attributes.set, MOUNT_ATTR_NODEV | MOUNT_ATTR_STRICTATIME);
    ck_assert_uint_eq(entry.attributes.clear, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV | MOUNT_ATTR__ATIME);
}

TEST(quoted_commas_do_not_split_an_option) {
    read_options("'context=\\'s0:c1,c2\\''");
    ck_assert_str_eq(test_join(entry.data), "context=\"s0:c1,c2\"");
}

static const Case destinations[] = {{"a/b/", "/a/b"}, {"//a", "/a"}, {"/../../a/./b/..", "/a"}};
TEST_EACH(destination_is_made_absolute_and_clean, destinations) {
    assert_ok(
        test_read(&lz_mount_type, format("{'destination': '%s', 'type': 'proc'}", destinations[_i].given), &entry));
    ck_assert_str_eq(entry.destination, destinations[_i].expected);
}

static const Case refused[] = {
    {"{'destination': ''}", "destination is empty"},
    {"{'destination': '/d'}", "'/d' needs a type"},
    {"{'destination': '/d', 'type': 'bind'}", "'/d' needs a source"},
    {"{'destination': '/d', 'type': 'proc', 'options': ['tmpcopyup']}", "tmpcopyup is only for a tmpfs"},
    {"{'destination': '/d', 'type': 'proc', 'uidMappings': [{'hostID': 1, 'size': 1}]}",
     "uidMappings and gidMappings must be given together"},
};
TEST_EACH(bad_mount_is_refused, refused) {
    assert_fails(test_read(&lz_mount_type, refused[_i].given, &entry), refused[_i].expected);
}
