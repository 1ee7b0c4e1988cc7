/* The steps that make and change a history's slabs. Each makes its own transactions, shows its
 * result in one of them, and needs the caller to hold the file's indexer lock. */
#ifndef GW_HISTORY_INDEXER_H
#define GW_HISTORY_INDEXER_H

#include "history/entries.h"
#include "history/slab.h"

typedef struct {
    int64_t count;   /* Take segments until they hold this many records, or a slab is full, */
    int64_t span_ms; /* or, unless this is 0, they would span more log time than this. */
    /* If set, rejected records after this tombstone are tried again in place of segments, and it is
     * moved on: to INT64_MAX after the last. */
    int64_t *reread_after;
} gw_index_request;

/* Pruning goes by whole slabs, so none may span much of the retention. 0 if there is none. */
static inline int64_t gw_longest_slab_span_ms(int64_t retention_ms)
{
    enum { SLABS_PER_RETENTION = 4 };
    return retention_ms ? retention_ms / SLABS_PER_RETENTION + 1 : 0;
}

/* Moves the oldest segments into slabs and tombstones. */
gw_status gw_index_segments(gw_db *db, gw_decoder *decoder, const gw_index_request *request,
                            gw_error *err);

/* Runs in the transaction that shows a step's result. */
typedef struct {
    void (*run)(gw_db *db, void *ctx); /* May be NULL. */
    void *ctx;
} gw_commit_hook;

/* Uses up changes that no slab has, and that the file's counts and tombstones already allow for.
 * With `is_remnant` they are the last versions of what was pruned. */
gw_status gw_index_entries(gw_db *db, gw_decoder *decoder, gw_entries *changes, bool is_remnant,
                           gw_commit_hook hook, gw_error *err);

typedef struct {
    const gw_slab *slabs; /* Either all or none are remnants. They are read into memory at once. */
    size_t count;
    bool closes;            /* The result is not to be merged again. */
    gw_version_test *drops; /* May be NULL. */
    void *ctx;
    gw_commit_hook hook;
    /* If set, no version that goes is current after this time, which spares later keyframes. */
    const int64_t *superseded_by_ms;
} gw_rewrite;

/* Replaces slabs with new ones, and drops the keyframes that may hold a version which goes. */
gw_status gw_index_rewrite(gw_db *db, gw_decoder *decoder, const gw_rewrite *rewrite,
                           gw_error *err);

#endif
