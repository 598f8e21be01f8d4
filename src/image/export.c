/* A snapshot as an OCI image archive: a tar file with a layout in it, whose one image has one layer. */
#include "base/log.h"
#include "files/tar.h"
#include "image/image.h"
#include "policy/apply.h"
#include "sandbox/root.h"

#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define MEDIA "application/vnd.oci.image."
#define BLOBS "blobs/sha256/"

typedef struct {
    const char *media_type, *digest;
    int64_t size;
    const char *text; /* NULL for the layer. */
} Blob;

static Blob finish_blob(LzArena *arena, const char *media_type, LzWriter *writer) {
    const char *text = lz_arena_keep(arena, lz_writer_finish(writer));
    return (Blob){media_type, lz_arena_keep(arena, g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1)),
                  (int64_t) strlen(text), text};
}

/* It leaves the object open. */
static void begin_descriptor(LzWriter *writer, const char *key, const Blob *blob) {
    g_autofree char *digest = g_strconcat("sha256:", blob->digest, NULL);
    lz_writer_object(writer, key);
    lz_writer_string(writer, "mediaType", blob->media_type);
    lz_writer_string(writer, "digest", digest);
    lz_writer_known(writer, "size", blob->size);
}

/* With one user, all of that one's files are root's. */
static Blob make_config(LzArena *arena, const LzSnapshot *snapshot, const Blob *layer) {
    LzImageConfig config = snapshot->root.config;
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    config.user = snapshot->root.has_several_users ? config.user : NULL;
    config.workdir = config.workdir && *config.workdir ? config.workdir : LZ_WORKSPACE;
    lz_writer_object(writer, NULL);
    lz_writer_string(writer, "created", snapshot->created_at);
    lz_writer_string(writer, "architecture", LZ_ARCHITECTURE);
    lz_writer_string(writer, "os", "linux");
    lz_writer_object(writer, "config");
    lz_schema_write_members(writer, lz_image_config_fields, &config);
    lz_writer_object_end(writer);
    lz_writer_object(writer, "rootfs");
    lz_writer_string(writer, "type", "layers");
    lz_writer_strings(writer, "diff_ids", LZ_STRINGS(lz_arena_printf(arena, "sha256:%s", layer->digest)));
    lz_writer_object_end(writer);
    lz_writer_object_end(writer);
    return finish_blob(arena, MEDIA "config.v1+json", writer);
}

static Blob make_manifest(LzArena *arena, const Blob *config, const Blob *layer) {
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_number(writer, "schemaVersion", 2);
    lz_writer_string(writer, "mediaType", MEDIA "manifest.v1+json");
    begin_descriptor(writer, "config", config);
    lz_writer_object_end(writer);
    lz_writer_array(writer, "layers");
    begin_descriptor(writer, NULL, layer);
    lz_writer_object_end(writer);
    lz_writer_array_end(writer);
    lz_writer_object_end(writer);
    return finish_blob(arena, MEDIA "manifest.v1+json", writer);
}

/* podman and containerd give the image this name. */
static Blob make_index(LzArena *arena, const LzSnapshot *snapshot, const Blob *manifest) {
    const char *name = lz_arena_printf(arena, "localhost/snapshot:%s", snapshot->name ? snapshot->name : snapshot->id);
    LzPair annotations[] = {{"org.opencontainers.image.ref.name", name}, {"io.containerd.image.name", name}};
    LzWriter *writer = lz_writer_new(LZ_COMPACT);
    lz_writer_object(writer, NULL);
    lz_writer_number(writer, "schemaVersion", 2);
    lz_writer_array(writer, "manifests");
    begin_descriptor(writer, NULL, manifest);
    lz_writer_pairs(writer, "annotations", (LzPairs){annotations, G_N_ELEMENTS(annotations)});
    lz_writer_object_end(writer);
    lz_writer_array_end(writer);
    lz_writer_object_end(writer);
    return finish_blob(arena, MEDIA "index.v1+json", writer);
}

static void add_text(GByteArray *tar, const char *path, const char *text) {
    size_t size = strlen(text);
    lz_tar_add_header(tar, &(LzTarEntry){LZ_TAR_FILE, path, .mode = 0644, .size = (int64_t) size});
    g_byte_array_append(tar, (const guint8 *) text, (guint) size);
    lz_tar_add_padding(tar, (int64_t) size);
}

static bool write_archive(LzArena *arena, const LzSnapshot *snapshot, const Blob *layer, int layer_fd, int fd,
                          GError **error) {
    g_autoptr(GByteArray) head = g_byte_array_new();
    g_autoptr(GByteArray) tail = g_byte_array_new();
    Blob config = make_config(arena, snapshot, layer), manifest = make_manifest(arena, &config, layer);
    add_text(head, "oci-layout", "{\"imageLayoutVersion\":\"1.0.0\"}\n");
    add_text(head, "index.json", make_index(arena, snapshot, &manifest).text);
    lz_tar_add_header(head, &(LzTarEntry){LZ_TAR_DIRECTORY, "blobs", .mode = 0755});
    lz_tar_add_header(head, &(LzTarEntry){LZ_TAR_DIRECTORY, "blobs/sha256", .mode = 0755});
    add_text(head, lz_arena_printf(arena, BLOBS "%s", manifest.digest), manifest.text);
    add_text(head, lz_arena_printf(arena, BLOBS "%s", config.digest), config.text);
    lz_tar_add_header(head,
                      &(LzTarEntry){LZ_TAR_FILE, lz_arena_printf(arena, BLOBS "%s", layer->digest), .mode = 0644,
                                    .size = layer->size});
    lz_tar_add_padding(tail, layer->size);
    lz_tar_add_end(tail);
    bool is_written = lz_fd_write_all(fd, head->data, head->len);
    for (off_t sent = 0; is_written && sent < layer->size;) {
        if (!lz_progress_check(error))
            return false;
        is_written = sendfile(fd, layer_fd, &sent, 16 << 20) > 0;
    }
    return (is_written && lz_fd_write_all(fd, tail->data, tail->len)) || lz_fail(error, errno, "write it");
}

/* A file of that name is replaced only by a whole archive. */
static bool write_file(LzArena *arena, const LzSnapshot *snapshot, const Blob *layer, int layer_fd, const char *path,
                       GError **error) {
    g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
    struct stat st;
    if (lstat(path, &st) == 0 && !S_ISREG(st.st_mode))
        return lz_fail(error, 0, "it is there, and is not a plain file");
    lz_autofd int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return lz_fail(error, errno, "make it");
    if (write_archive(arena, snapshot, layer, layer_fd, fd, error)
        && (rename(draft, path) == 0 || lz_fail(error, errno, "make it")))
        return true;
    unlink(draft);
    return false;
}

static bool export_root(LzArena *arena, const LzSandboxRoot *root, const LzSnapshot *snapshot, const char *path,
                        GError **error) {
    LzAllowance allowance = {root->data_fd, .most = INT64_MAX};
    lz_autofd int layer_fd = openat(root->data_fd, LZ_IMAGES, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (layer_fd < 0)
        return lz_fail(error, errno, "make a file in the data directory");
    LZ_EACH (missing, root->unviewed)
        lz_log_warning("'%s' is left out, since it is a mount of the host's", missing->value);
    Blob layer = {MEDIA "layer.v1.tar",
                  .digest = lz_arena_keep(arena, lz_export_tree(root->mount_fd, layer_fd, &allowance, error))};
    layer.size = allowance.used;
    return layer.digest && (write_file(arena, snapshot, &layer, layer_fd, path, error) || lz_wrap(error, "'%s'", path));
}

bool lz_snapshot_export(LzArena *arena, const char *data, const LzSnapshot *snapshot, const char *path,
                        GError **error) {
    LzSandboxRoot root = LZ_NO_ROOT;
    LzPolicy policy = lz_policy_defaults;
    policy.root.snapshot = snapshot->id;
    policy.readonly_root = false;
    policy.sudo = snapshot->root.has_several_users;
    bool is_exported = lz_root_find(arena, data, &policy, &root, error)
        && lz_root_mount(arena, data, NULL, NULL, &root, error) && export_root(arena, &root, snapshot, path, error);
    lz_progress_end();
    lz_root_release(&root);
    return is_exported;
}
