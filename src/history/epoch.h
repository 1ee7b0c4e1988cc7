/* The rows of the epochs table: schemas/store.sql says what each field means. Every call here, as
 * in all headers of this folder that take a gw_db, is made within a transaction unless it says
 * otherwise. */
#ifndef GW_HISTORY_EPOCH_H
#define GW_HISTORY_EPOCH_H

#include "segments/database.h"

/* In the order of the table's columns. An id of 0 means that there is no such epoch. */
typedef struct {
    int64_t id, ordinal, start_ms, max_ms, min_log_ms, max_log_ms, count, size, fingerprint;
    int64_t features, carried, carry_log_ms, floor_ms, marks_seen, blocks, buckets;
} gw_epoch;

/* The next row of a `SELECT * FROM epochs`. */
gw_epoch gw_epoch_next(gw_rows *rows);

/* The one that gives the state at that time. */
gw_epoch gw_epoch_at(gw_db *db, int64_t time_ms);

/* The first whose ordinal is at least this. */
gw_epoch gw_epoch_from(gw_db *db, int64_t ordinal);

static inline gw_epoch gw_epoch_first(gw_db *db)
{
    return gw_epoch_from(db, 0);
}

static inline gw_epoch gw_epoch_last(gw_db *db)
{
    return gw_epoch_at(db, INT64_MAX);
}

void gw_epoch_insert(gw_db *db, const gw_epoch *epoch);

/* With its parts and its overlay. */
void gw_epoch_delete(gw_db *db, const gw_epoch *epoch);

enum { GW_PARTS_PER_EPOCH = 1 << 24, GW_BOXES_PART = 0, GW_FIRST_BLOCK_PART = 1 };

static inline int64_t gw_part_id(const gw_epoch *epoch, int64_t part)
{
    return epoch->id * GW_PARTS_PER_EPOCH + part;
}

uint32_t gw_directory_hash(gw_text id);

static inline int gw_directory_block_bits(const gw_epoch *epoch)
{
    return 64 - __builtin_clzll((uint64_t)epoch->blocks % GW_PARTS_PER_EPOCH | 1);
}

/* A directory has a line for each run: the low bits of its id's hash, above its block's number.
 * The high bits choose the part. */
static inline uint32_t gw_directory_line(const gw_epoch *epoch, uint32_t hash, uint32_t block)
{
    return hash << gw_directory_block_bits(epoch) | block;
}

static inline int64_t gw_directory_part(const gw_epoch *epoch, uint32_t hash)
{
    return GW_FIRST_BLOCK_PART + epoch->blocks +
           (int64_t)((uint64_t)hash * (uint64_t)epoch->buckets >> 32);
}

/* How many changes an epoch should hold. The more it holds for each feature, the less is stored
 * twice, and the more the state at a time must read. Tests fix it with the fact `epoch_size`. */
int64_t gw_epoch_target(gw_db *db, int64_t features, int64_t carried, int64_t bytes_per_change);

#endif
