/* Trees in overlayfs's own form. A *whiteout*, which is the device 0:0, stands for a name that has been deleted. An
 * *opaque* directory hides the one below. A workload has shaped these trees, so no link in them is ever followed. */
#pragma once

#include "storage/storage.h"

#include <sys/stat.h>

enum { LZ_TREE_MAX_DEPTH = 512 };

/* What an entry is counted as, beside its data. */
enum { LZ_TREE_ENTRY_BYTES = 4096 };

/* tree.c. Of whatever has that name, if anything does. */
bool lz_tree_remove(int dir_fd, const char *name, GError **error);

bool lz_tree_is_whiteout(const struct stat *st);
bool lz_tree_make_whiteout(int dir_fd, const char *name, GError **error);

/* These take a directory that is open for reading. An ordinary user marks one with a file of this name. */
#define LZ_TREE_OPAQUE_FILE ".wh..wh..opq"
bool lz_tree_is_opaque(int fd);
bool lz_tree_make_opaque(int fd, GError **error);

/* For reading. The second makes it if need be. */
bool lz_tree_open_directory(int dir_fd, const char *name, int *out_fd, GError **error);
bool lz_tree_make_directory(int dir_fd, const char *name, int *out_fd, GError **error);

/* The owner, the mode, the times and the extended attributes of an open file or directory. */
bool lz_tree_copy_attributes(int from_fd, int to_fd, GError **error);

/* tree_copy.c. Keeps holes and hard links, for which it needs an empty directory beside the copy. */
bool lz_tree_copy(int from_fd, int to_fd, int links_fd, LzAllowance *allowance, GError **error);

/* The data of one file, into an empty one. allowance may be NULL. */
bool lz_tree_copy_data(int from_fd, int to_fd, LzAllowance *allowance, GError **error);

/* tree_merge.c. See lz_layers_merge(). */
bool lz_tree_merge(int from_fd, int to_fd, bool is_whole, GError **error);
