/* A keyframe is a copy of the state at one time, which spares reading the slabs before it. Any may
 * be dropped without loss. The caller holds the file's indexer lock. */
#ifndef GW_HISTORY_KEYFRAMES_H
#define GW_HISTORY_KEYFRAMES_H

#include "history/slab.h"
#include "wire/update.h"

/* Settles a closed slab. It first makes a keyframe at the slab's end, if most of what the state
 * there rests on has been superseded. It makes its own transactions. */
gw_status gw_index_keyframe(gw_db *db, gw_decoder *decoder, const gw_slab *slab, gw_error *err);

/* Drops those from `from_ms` to `to_ms`. */
void gw_keyframes_drop(gw_db *db, int64_t from_ms, int64_t to_ms);

/* Has those of a span made again, and any later one that has not seen the `generation`. */
void gw_keyframes_renew(gw_db *db, int64_t from_ms, int64_t to_ms, int64_t generation);

#endif
