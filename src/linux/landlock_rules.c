#include "linux/landlock_rules.h"
#include "base/path.h"

#include <linux/landlock.h>
#include <sys/syscall.h>

#define TRUNCATE (1ULL << 14) /* Since version 3, and so newer than some headers. */
#define OF_FILES (LANDLOCK_ACCESS_FS_WRITE_FILE | TRUNCATE)
#define OF_DIRECTORIES                                                                                                 \
    (LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR                      \
     | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO                       \
     | LANDLOCK_ACCESS_FS_MAKE_SYM | LANDLOCK_ACCESS_FS_REFER)
#define NEVER (LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK)

static long version(void) {
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

bool lz_landlock_is_usable(void) {
    return version() >= 2;
}

/* A path that is not there, or that we may not reach, gets no rule and so stays closed. */
static bool allow(int ruleset_fd, uint64_t handled, int root_fd, const char *path, GError **error) {
    lz_autofd int fd = lz_path_open(root_fd, path, O_PATH, 0);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == EACCES || lz_fail(error, errno, "open '%s'", path);
    struct landlock_path_beneath_attr rule = {handled & (OF_FILES | (S_ISDIR(st.st_mode) ? OF_DIRECTORIES : 0)), fd};
    return syscall(SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0
        || lz_fail(error, errno, "allow '%s'", path);
}

bool lz_landlock_restrict(int root_fd, const LzStrings *writable, GError **error) {
    if (!writable)
        return true;
    long known = version();
    struct landlock_ruleset_attr rules = {.handled_access_fs =
                                              (OF_FILES | OF_DIRECTORIES | NEVER) & ~(known < 3 ? TRUNCATE : 0)};
    lz_autofd int fd = known < 0 ? -1 : (int) syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0);
    if (fd < 0)
        return lz_fail(error, errno, "landlock: make a ruleset");
    LZ_EACH (path, *writable)
        if (!allow(fd, rules.handled_access_fs, root_fd, *path, error))
            return lz_wrap(error, "landlock");
    return syscall(SYS_landlock_restrict_self, fd, 0) == 0 || lz_fail(error, errno, "landlock: enter the ruleset");
}
