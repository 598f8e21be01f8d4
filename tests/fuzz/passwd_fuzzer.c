/* An image's /etc/passwd, and the same text as its /etc/group. */
#include "fuzz.h"
#include "linux/account.h"
#include "linux/passwd.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    static const uint32_t uids[] = {0, 1000, UINT32_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(uids); i++) {
        g_autofree char *name = lz_passwd_find(data, size, uids[i], LZ_PASSWD_NAME);
        g_autofree char *home = lz_passwd_find(data, size, uids[i], LZ_PASSWD_HOME);
        g_assert(!name || (*name && !strpbrk(name, ":\n")));
        g_assert(!home || (*home && !strpbrk(home, ":\n") && memmem(data, size, home, strlen(home))));
    }
    g_autoptr(LzArena) arena = lz_arena_new();
    g_autofree char *text = g_strndup(data, size);
    LzStrings users = LZ_STRINGS("root", "agent", "7", "1000:users", "root:7");
    LZ_EACH (user, users) {
        GError *error = NULL;
        LzAccount account;
        if (fuzz_outcome(lz_account_resolve(arena, text, text, *user, &account, &error), &error))
            g_assert(account.uid < LZ_ACCOUNT_IDS && account.gid < LZ_ACCOUNT_IDS && *account.home == '/');
    }
    return 0;
}
