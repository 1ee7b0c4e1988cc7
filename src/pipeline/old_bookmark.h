/* The file in which releases up to 0.2.0 kept a fence run's place, and its lock, which still keeps
 * two such runs out of one data directory. */
#ifndef GW_PIPELINE_OLD_BOOKMARK_H
#define GW_PIPELINE_OLD_BOOKMARK_H

#include "pipeline/old_place.h"

/* Zero is unclaimed. */
typedef struct {
    uint64_t identity; /* Of the run, on any machine. */
    gw_file_path path;
    gw_lock lock;
} gw_bookmark;

/* GW_ERR_EXISTS if another run has it. `fences` may be NULL. */
gw_status gw_bookmark_claim(gw_bookmark *bookmark, gw_type *type, gw_type *fences, const char *name,
                            gw_error *err);
void gw_bookmark_release(gw_bookmark *bookmark);

/* As a source's `adopt`, for a job whose first stage is the fence stage. */
gw_status gw_bookmark_adopt(const gw_bookmark *bookmark, gw_pipeline *job, gw_type *fences,
                            gw_file_path *file, gw_error *err);

gw_file_path gw_bookmarks_folder(const gw_store *store);
gw_saved_erase_fn gw_bookmark_erase;

#endif
