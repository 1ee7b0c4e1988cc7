/* Makes slabs of entries. Nothing reads them until they are committed, so a process can die at any
 * point. The caller holds the file's indexer lock. */
#ifndef GW_HISTORY_BUILDER_H
#define GW_HISTORY_BUILDER_H

#include "history/entries.h"
#include "history/removals.h"
#include "history/slab.h"

typedef struct {
    gw_db *db;
    gw_decoder *decoder;
    gw_slab_limits limits;
    gw_removals removals;
    gw_entries entries; /* What the next slabs are made of. */
    gw_slabs made;
    /* Private. */
    int64_t last_id;
    struct gw_unwritten_chunk *unwritten;
    size_t unwritten_count, unwritten_capacity;
    size_t packed_size; /* So far, of the slab that is being made. */
    bool has_written;
} gw_slab_builder;

/* Its removals are those up to `until_ms`. Free it after a failure too. */
gw_status gw_slab_builder_open(gw_slab_builder *builder, gw_db *db, gw_decoder *decoder,
                               int64_t until_ms, gw_error *err);
void gw_slab_builder_free(gw_slab_builder *builder);

/* Uses up the entries, which are sorted by feature. The slabs get the keyframe, stage and
 * generation of `kind`. If that is open or stray, they are cut by time, and closed if they are
 * large enough. It makes its own transactions. */
gw_status gw_slab_builder_run(gw_slab_builder *builder, gw_slab kind, gw_error *err);

/* Makes the slabs visible in place of `replaced`. What only those held counts as taken away. */
void gw_slab_builder_commit(gw_slab_builder *builder, const gw_slab *replaced, size_t count);

/* Adds to a count or a fingerprint, modulo 2^64. */
void gw_add_to_fact(gw_db *db, const char *name, uint64_t amount);

#endif
