#ifndef GW_BASE_FILES_H
#define GW_BASE_FILES_H

#include "base/buffer.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

/* "cannot VERB PATH: " and what errno says. */
#define gw_fail_errno(err, verb, path)                                                             \
    gw_fail((err), GW_ERR_IO, "cannot %s %s: %s", (verb), (path), strerror(errno))

typedef struct {
    char text[PATH_MAX];
} gw_file_path;

/* A path that is too long is cut to a length that the system refuses, by name. */
gw_file_path gw_file_path_of(const char *format, ...) GW_PRINTF(1);

/* GW_ERR_INVALID for a URL, which would make a local folder such as `s3:`. */
gw_status gw_refuse_url(const char *path, gw_error *err);

/* Like `mkdir -p`, and durable. It refuses a URL. */
gw_status gw_make_directories(const char *path, mode_t mode, gw_error *err);

/* Like `rm -r`, as far as it can. Links are not followed. */
void gw_remove_tree(const char *path);

/* Appends the file, which may hold at most `limit` bytes. GW_ERR_NOT_FOUND if there is none. */
gw_status gw_file_read(const char *path, size_t limit, gw_buffer *contents, gw_error *err);

/* Readers see the old contents or the new, also after a power cut. */
gw_status gw_file_replace(const char *path, gw_bytes contents, gw_error *err);

/* For a small file. The copy is durable. */
gw_status gw_file_copy(const char *path, const char *copy, gw_error *err);

/* A process that dies while it replaces a file leaves a draft beside it. */
bool gw_file_has_drafts(const char *path);
void gw_file_remove_drafts(const char *path);

/* TMPDIR, or else /tmp. */
const char *gw_scratch_folder(void);

/* A file in TMPDIR that has no name, and so is gone once it is closed. */
gw_status gw_scratch_file(FILE **file, gw_error *err);

/* Makes the entry of `path` in its directory durable. */
gw_status gw_sync_entry(const char *path, gw_error *err);

#endif
