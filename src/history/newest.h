/* Reads the whole state at a moment, on several cores, and passes over the versions that a newer
 * source supersedes. */
#ifndef GW_HISTORY_NEWEST_H
#define GW_HISTORY_NEWEST_H

#include "history/scan.h"

typedef gw_status gw_newest_fn(gw_lane *lane, void *ctx, gw_error *err);

/* `scan` is of the moment, and `slabs` are its sources, newest first. Its sink gets each feature's
 * newest version, and older ones where the slabs overlap in time.
 *
 * With `apart` and `visit`, all the slabs hand over, and `visit` sees blocks in which only newest
 * versions are chosen. It sees none of the features in `apart`, which gains those whose newest
 * version could lie in another slab. */
gw_status gw_read_newest(gw_history_scan *scan, const gw_slabs *slabs, gw_text_set *apart,
                         gw_newest_fn *visit, void *ctx, gw_error *err);

/* Whether few features would be set apart. */
bool gw_newest_are_plain(const gw_slabs *slabs);

#endif
