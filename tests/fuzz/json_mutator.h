/* For the targets that read JSON. Changing single bytes seldom leaves it valid, so half of the time this replaces a
 * whole scalar, with an edge case or with another scalar of the input. */
#pragma once

#include <glib.h>
#include <string.h>

size_t LLVMFuzzerMutate(char *data, size_t size, size_t room);

/* Narrows text to its first scalar that follows a colon or a bracket at or after offset. Returns its length, or 0. */
static size_t find_scalar(const char **text, size_t offset) {
    const char *at = *text + offset;
    at += strcspn(at, ":[");
    at += strspn(at, ":[ \n");
    *text = at;
    if (*at == '"')
        return strchr(at + 1, '"') ? strcspn(at + 1, "\"") + 2 : 0;
    return strcspn(at, ",{}]");
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t room, unsigned seed) {
    g_auto(GStrv) edges = g_strsplit("0 1 -1 -2 63 64 255 4095 4096 65535 65536 2147483647 -2147483648 4294967294 "
                                     "4294967295 4294967296 9223372036854775807 -9223372036854775808 "
                                     "18446744073709551615 null true false [] {} [null] [{}] \"\" \"/\" \"..\" \"=\" "
                                     "\"max\" \"-1\" \"%n\" \"\\u0000\" \"9223372036854775807\" \"1023-1024\"",
                                     " ", -1);
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    g_autofree char *text = g_strndup(data, size);
    const char *old = text, *new = text;
    size_t old_size = find_scalar(&old, g_rand_int(dice) % (strlen(text) + 1));
    size_t new_size = find_scalar(&new, g_rand_int(dice) % (strlen(text) + 1));
    if (!new_size || g_rand_int(dice) % 4) {
        new = edges[g_rand_int(dice) % g_strv_length(edges)];
        new_size = strlen(new);
    }
    if (!old_size || size - old_size + new_size > room || g_rand_boolean(dice))
        return LLVMFuzzerMutate(data, size, room);
    size_t start = (size_t) (old - text);
    memmove(data + start + new_size, data + start + old_size, size - start - old_size);
    memcpy(data + start, new, new_size);
    return size - old_size + new_size;
}
