/* lazaret-image: pulls images into the store, and exports snapshots. An image is hostile, so whatever reads its bytes
 * is in a *jail*, with no privilege:
 *
 *   skopeo -> blobs in staging -> decompress -> we hash and count -> extract -> we set owners, modes and whiteouts */
#pragma once

#include "linux/syscall_filter.h"
#include "sandbox/lease.h"
#include "storage/snapshot.h"

/* ---- pull.c ---- */

typedef struct {
    LzArena *arena;
    const char *data;
    int data_fd;
    LzImageSource source;
    const char *pinned; /* In a registry, its name with the digest of its manifest. */

    LzStaging staging;
    LzLease lease;   /* Of the jails. An ordinary user has none. */
    LzFilter filter; /* The same. */
    GArray *held;
    int64_t limit; /* Of the store. */
} LzPull;

/* With only_if_absent, a tag is not looked up again. */
bool lz_image_pull(LzArena *arena, const char *data, const char *text, bool only_if_absent, LzImage *out,
                   GError **error);

/* ---- progress.c ---- */

/* From now on SIGINT, SIGTERM, SIGHUP and the end of that time make the check fail, and interrupt any wait. */
void lz_progress_begin(int64_t timeout);
bool lz_progress_check(GError **error);

/* On one line of stdout, if that is a terminal. The second clears it. */
void lz_progress_show(const char *what, int64_t bytes);
void lz_progress_end(void);

/* ---- jail.c ---- */

typedef struct {
    const char *root; /* Below the staging directory. */
    LzPairs binds;    /* From a path of the host's to one inside, read-only. What the host lacks is left out. */
    bool has_network;
    bool reads_all; /* Whatever it is shown, whoever owns that. Not together with a network. */
    int fds[2];     /* Its stdin and stdout, or -1. */

    /* It may exec. An error is what the jail fails with. */
    bool (*run)(void *data, GError **error);
    void *data;

    pid_t pid;
    int pidfd, log_fd;
} LzJail;

/* Once, before the first. An ordinary user enters a user namespace for good. */
bool lz_jails_prepare(LzPull *pull, GError **error);

/* Makes a file in staging that of the jails' user. */
bool lz_jails_give(const LzPull *pull, int dir_fd, const char *name, GError **error);

bool lz_jail_start(const LzPull *pull, LzJail *jail, GError **error);

/* Waits for its end. After either of these none of its processes is left. The second kills them. */
bool lz_jail_finish(LzJail *jail, GError **error);
void lz_jail_clear(LzJail *jail);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LzJail, lz_jail_clear)

/* ---- download.c. The first gives the text of a manifest or an index, and the second the directory that has the
 * manifest and the blobs ---- */

const char *lz_image_inspect(const LzPull *pull, const char *reference, size_t *out_size, GError **error);
bool lz_image_download(const LzPull *pull, int *out_fd, GError **error);

/* credentials.c. The text of an auth.json that has only this registry's, from the first usual file that has any. */
bool lz_image_find_credentials(LzArena *arena, const char *registry, const char **out, GError **error);

/* ---- manifest.c. All digests here are without "sha256:" ---- */

#if defined(__x86_64__)
#define LZ_ARCHITECTURE "amd64"
#elif defined(__aarch64__)
#define LZ_ARCHITECTURE "arm64"
#else
#error "name this architecture as OCI does"
#endif

typedef struct {
    const char *config_digest;
    LzStrings blobs, layers; /* Of each layer as it was sent, and as a tar stream. */
    LzImageConfig config;
} LzManifest;

/* The first fills in config_digest and blobs, and the second the rest. */
bool lz_manifest_parse(LzArena *arena, const char *text, size_t size, LzManifest *out, GError **error);
bool lz_manifest_parse_config(LzArena *arena, const char *text, size_t size, LzManifest *manifest, GError **error);

/* resolve.c. For an image in a registry. Sets pull->pinned, and does what the first of those does. */
bool lz_image_resolve(LzPull *pull, LzManifest *out, GError **error);

/* ---- unpack.c. Makes a layer of a blob, if that has this digest, and holds it ---- */

bool lz_image_unpack(const LzPull *pull, int blob_fd, const char *digest, LzAllowance *allowance, GError **error);

/* For a layer that the store has: or an image could have another's by naming its digest. */
bool lz_image_verify(const LzPull *pull, int blob_fd, const char *digest, GError **error);

/* archives.c. For jails. Each reads stdin. The second makes files of its own user's, and prints what they are to be:
 * "UID GID MODE PATH" and a NUL for each, where the path is clean and relative. */
bool lz_archive_decompress(void *unused, GError **error);
bool lz_archive_extract(void *allowance, GError **error);

/* entries.c. Applies that list to the tree, and turns OCI's whiteouts into the kernel's. */
bool lz_entries_apply(int tree_fd, int list_fd, LzAllowance *allowance, GError **error);

/* ---- export.c ---- */

bool lz_snapshot_export(LzArena *arena, const char *data, const LzSnapshot *snapshot, const char *path, GError **error);

/* export_tree.c. Writes all of a root as a tar stream, and gives its digest, to be freed. */
char *lz_export_tree(int root_fd, int to_fd, LzAllowance *allowance, GError **error);

/* digest.c. GnuTLS's SHA-256, which is several times as fast as glib's. The last frees it, and gives the digits. */
typedef struct hash_hd_st LzDigest;
LzDigest *lz_digest_new(void);
void lz_digest_add(LzDigest *digest, const void *data, size_t size);
char *lz_digest_finish(LzDigest *digest);
