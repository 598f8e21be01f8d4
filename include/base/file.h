/* Whole small files, at paths that the caller trusts. For paths in an image, see base/path.h. */
#pragma once

#include "base/fd.h"

#include <dirent.h>
#include <sys/types.h>

/* The most that lazaret reads of any file. */
enum { LZ_FILE_MAX = 16 << 20 };

/* These return text that ends in a NUL, to be freed, or NULL. out_size may be NULL. name is for errors. */
char *lz_file_read_fd(int fd, const char *name, size_t *out_size, GError **error);
char *lz_file_read(int dir_fd, const char *path, size_t *out_size, GError **error);

/* For reading, if it is of this S_IF type, is no link, and nobody else can write it. Otherwise -1. */
int lz_file_open_if_only_ours(int dir_fd, const char *name, mode_t type);

/* Writes to a file that exists, such as one of the kernel's, in one call. */
bool lz_file_write(int dir_fd, const char *path, const char *text, GError **error);

/* Makes a file that nobody sees half written, and that leaves no temporary behind if we are killed. */
bool lz_file_publish(int dir_fd, const char *path, const void *data, size_t size, mode_t mode, GError **error);

/* Puts text in a file's place in one step, by way of its path plus LZ_DRAFT. So it is for one writer at a time. */
#define LZ_DRAFT "~"
bool lz_file_replace(int dir_fd, const char *path, const char *text, GError **error);

/* The same, but a power cut leaves the old text or the new one. It waits for the disk. */
bool lz_file_replace_durably(int dir_fd, const char *path, const char *text, GError **error);

/* The names in a directory, unsorted, without "." and "..". type is a DT_ value, or DT_UNKNOWN for all. */
char **lz_file_list(int dir_fd, const char *path, unsigned char type, GError **error);

/* Removes a directory of our own making, with what is in it. */
bool lz_file_remove_tree(int dir_fd, const char *name, GError **error);
