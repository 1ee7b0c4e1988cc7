/* The rows of the slabs table: schemas/store.sql says what each field means. Every call here, as in
 * all headers of this folder that take a gw_db, is made within a transaction unless it says
 * otherwise. */
#ifndef GW_HISTORY_SLAB_H
#define GW_HISTORY_SLAB_H

#include "history/entries.h"
#include "segments/database.h"

/* These numbers are stored. */
enum {
    GW_SLAB_OPEN,    /* It is small, and will be merged with others. */
    GW_SLAB_STRAY,   /* The same, of times far from those of the changes that came with them. */
    GW_SLAB_CLOSED,  /* A keyframe may be due at its end. */
    GW_SLAB_SETTLED, /* That has been seen to. */
    GW_SLAB_REMNANT  /* It has the last versions of what was pruned. */
};

/* In the order of the table's columns, but for the last two. */
typedef struct {
    int64_t id, keyframe, stage, generation, min_ms, max_ms, min_log_ms, max_log_ms;
    int64_t count, size, fingerprint, features, blocks, columns, buckets, bytes;
    const uint8_t *memory; /* The bytes of one that is not stored; otherwise NULL. */
    uint64_t cache_key;    /* Tells a stored one from those of every file. */
} gw_slab;

/* Zero is empty. */
typedef struct {
    gw_slab *all;
    size_t count, capacity;
} gw_slabs;

/* Selects the slabs that are no part of a keyframe; add conditions with AND. */
#define GW_SELECT_SLABS "SELECT * FROM slabs WHERE keyframe = 0"

gw_status gw_slabs_add(gw_slabs *slabs, const gw_slab *slab, gw_error *err);

/* Appends the rows of a `SELECT * FROM slabs`. A failure is kept, as for a statement. */
void gw_slabs_read(gw_slabs *slabs, gw_db *db, gw_rows *rows);

#define gw_slabs_query(slabs, db, ...) gw_slabs_read((slabs), (db), gw_db_query((db), __VA_ARGS__))

/* Each appends slabs that are no part of a keyframe: all, or those that meet a span of time. */
void gw_slabs_read_all(gw_slabs *slabs, gw_db *db);
void gw_slabs_read_between(gw_slabs *slabs, gw_db *db, int64_t from_ms, int64_t to_ms);

#define GW_NO_VERSIONS                                                                             \
    ((gw_slab){.min_ms = INT64_MAX,                                                                \
               .max_ms = INT64_MIN,                                                                \
               .min_log_ms = INT64_MAX,                                                            \
               .max_log_ms = INT64_MIN})

/* Widens the slab's times, and adds to its count, size and fingerprint. */
static inline void gw_slab_include(gw_slab *slab, const gw_slab *more)
{
    if (more->min_ms < slab->min_ms) slab->min_ms = more->min_ms;
    if (more->max_ms > slab->max_ms) slab->max_ms = more->max_ms;
    if (more->min_log_ms < slab->min_log_ms) slab->min_log_ms = more->min_log_ms;
    if (more->max_log_ms > slab->max_log_ms) slab->max_log_ms = more->max_log_ms;
    slab->count += more->count;
    slab->size += more->size;
    slab->fingerprint = (int64_t)((uint64_t)slab->fingerprint + (uint64_t)more->fingerprint);
}

/* Includes them all, with all their blocks, and their greatest stage, generation and features. */
gw_slab gw_slabs_total(const gw_slab *slabs, size_t count);

void gw_slabs_free(gw_slabs *slabs);

/* Makes visible one whose chunks have been written. */
void gw_slab_insert(gw_db *db, const gw_slab *slab);

/* With its chunks. */
void gw_slab_delete(gw_db *db, int64_t id);

/* Passes `status` on, and names the slab's span if it tells of damage. */
gw_status gw_slab_report(gw_db *db, const gw_slab *slab, gw_status status, gw_error *err);

/* A chunk fills one page of the file. */
enum { GW_CHUNK_SIZE = 4040, GW_CHUNKS_PER_SLAB = 1 << 24 };

static inline int64_t gw_chunk_id(int64_t slab, size_t place)
{
    return slab * GW_CHUNKS_PER_SLAB + (int64_t)(place / GW_CHUNK_SIZE);
}

/* The parts of a slab's index. The directory's buckets follow the last. */
enum { GW_SUMMARIES_PART, GW_SKETCH_PART, GW_FIRST_BUCKET_PART };

/* Where the table of the blocks' columns begins, after that of the index's parts. */
static inline size_t gw_column_table_place(const gw_slab *slab)
{
    return (GW_FIRST_BUCKET_PART + (size_t)slab->buckets + 1) * sizeof(uint32_t);
}

/* Each part and each column of a block ends with this. `place` is where it begins. */
uint32_t gw_part_checksum(const gw_slab *slab, size_t place, gw_bytes part);

enum { GW_HAS_PLACELESS = 1, GW_HAS_LABELS = 2, GW_HAS_CORRECTED = 4 };

/* What tells whether a block is worth reading. It is stored as it is. */
typedef struct {
    int64_t min_ms, max_ms;
    int64_t handover_ms; /* The latest of its runs. */
    gw_rough_box box;    /* West is the greater if no version has a place. */
    uint32_t rows, flags;
} gw_block_summary;

uint32_t gw_directory_hash(gw_text id);

static inline size_t gw_directory_bucket(const gw_slab *slab, uint32_t hash)
{
    return hash * (uint64_t)slab->buckets >> 32;
}

/* A directory has a line for each run: some more bits of its id's hash, and its block. */
static inline int64_t gw_directory_line(const gw_slab *slab, uint32_t hash, int64_t block)
{
    enum { MORE_BITS = 15 };
    return ((uint32_t)(hash * (uint64_t)slab->buckets) >> (32 - MORE_BITS)) * slab->blocks + block;
}

/* A sketch is the least hashes of a slab's ids. Those of several tell how many ids they have. */
enum { GW_SKETCH_SIZE = 48 };

typedef struct {
    int64_t changes, bytes; /* No slab is made of more, so that making one takes bounded memory. */
    int64_t fixed_target;   /* Tests set it with the fact `slab_size`. */
} gw_slab_limits;

gw_slab_limits gw_slab_limits_read(gw_db *db);

/* How many changes a slab of so many features should hold. The more it holds of each, the less room
 * they take, and the more the state at a time must read. */
int64_t gw_slab_target(const gw_slab_limits *limits, int64_t features);

#endif
