#include "cli/listing.h"
#include "linux/passwd.h"

char *lz_listing_owner(const LzContainer *container) {
    char *name = lz_passwd_name_here(container->state.owner);
    return name ? name : g_strdup_printf("#%u", container->state.owner);
}

void lz_listing_write(const LzContainer *container, LzWriter *writer) {
    g_autofree char *owner = lz_listing_owner(container);
    lz_writer_object(writer, NULL);
    lz_container_describe(container, lz_container_status(container), container->state.init.pid, writer);
    lz_writer_string(writer, "owner", owner);
    lz_writer_object_end(writer);
}
