/* An image's /etc/passwd. */
#include "fuzz.h"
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
    return 0;
}
