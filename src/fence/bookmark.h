/* The saved places of fence runs, for those who are no run. */
#ifndef GW_FENCE_BOOKMARK_H
#define GW_FENCE_BOOKMARK_H

#include "store/saved_job.h"

gw_file_path gw_bookmarks_folder(const gw_store *store);
gw_saved_erase_fn gw_bookmark_erase;

#endif
