#include "history/slab.h"

#include "base/hash.h"
#include "column/block.h"
#include "history/chunk_cache.h"

#include <stdlib.h>

enum { FIELDS = offsetof(gw_slab, memory) / sizeof(int64_t) };

enum {
    CHANGES_PER_FEATURE = 32,
    LEAST_CHANGES = 32 << 10,
    MOST_CHANGES = 1 << 20,
    MOST_BYTES = 96 << 20
};

gw_status gw_slabs_add(gw_slabs *slabs, const gw_slab *slab, gw_error *err)
{
    if (!GW_RESERVE(slabs->all, slabs->capacity, slabs->count + 1)) return gw_fail_memory(err);
    slabs->all[slabs->count++] = *slab;
    return GW_OK;
}

/* Its sizes say how much memory a reader takes. */
static bool is_sound(const gw_slab *slab)
{
    return slab->id > 0 && slab->id < INT64_MAX / GW_CHUNKS_PER_SLAB && slab->bytes > 0 &&
           slab->bytes <= UINT32_MAX && slab->blocks > 0 && slab->blocks < slab->bytes &&
           slab->buckets >= 0 && slab->buckets < slab->bytes &&
           slab->columns >= GW_FIRST_ATTRIBUTE_COLUMN &&
           slab->columns <= GW_FIRST_ATTRIBUTE_COLUMN + GW_MAX_ATTRIBUTES;
}

void gw_slabs_read(gw_slabs *slabs, gw_db *db, gw_rows *rows)
{
    const uint64_t of_file = gw_hash(gw_db_path(db), strlen(gw_db_path(db)), 0);
    while (gw_rows_next(rows)) {
        int64_t fields[FIELDS];
        for (int i = 0; i < FIELDS; i++)
            fields[i] = gw_rows_number(rows, i);
        gw_slab slab = {0};
        memcpy(&slab, fields, sizeof fields);
        /* Only the stage of a slab ever changes. */
        fields[offsetof(gw_slab, stage) / sizeof *fields] = 0;
        slab.cache_key = gw_hash(fields, sizeof fields, of_file);
        if (is_sound(&slab))
            gw_slabs_add(slabs, &slab, gw_rows_failure(rows));
        else
            gw_db_note_damage(db, "its list of slabs is garbled");
    }
}

void gw_slabs_read_all(gw_slabs *slabs, gw_db *db)
{
    gw_slabs_read(slabs, db, gw_db_prepare(db, GW_SELECT_SLABS, NULL, 0));
}

void gw_slabs_read_between(gw_slabs *slabs, gw_db *db, int64_t from_ms, int64_t to_ms)
{
    gw_slabs_query(slabs, db, GW_SELECT_SLABS " AND max_time >= ?1 AND min_time <= ?2", from_ms,
                   to_ms);
}

gw_slab gw_slabs_total(const gw_slab *slabs, size_t count)
{
    gw_slab total = GW_NO_VERSIONS;
    for (size_t i = 0; i < count; i++) {
        gw_slab_include(&total, &slabs[i]);
        total.blocks += slabs[i].blocks;
        if (slabs[i].stage > total.stage) total.stage = slabs[i].stage;
        if (slabs[i].generation > total.generation) total.generation = slabs[i].generation;
        if (slabs[i].features > total.features) total.features = slabs[i].features;
    }
    return total;
}

void gw_slabs_free(gw_slabs *slabs)
{
    free(slabs->all);
    *slabs = (gw_slabs){0};
}

void gw_slab_insert(gw_db *db, const gw_slab *slab)
{
    int64_t fields[FIELDS];
    memcpy(fields, slab, sizeof fields);
    gw_rows_run(gw_db_prepare(db, "INSERT INTO slabs VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
                              fields, FIELDS));
}

void gw_slab_delete(gw_db *db, int64_t id)
{
    gw_db_run(db, "DELETE FROM slabs WHERE id = ?1", id);
    gw_db_run(db, "DELETE FROM chunks WHERE id >= ?1 AND id < ?2", gw_chunk_id(id, 0),
              gw_chunk_id(id + 1, 0));
}

gw_status gw_slab_report(gw_db *db, const gw_slab *slab, gw_status status, gw_error *err)
{
    if (status != GW_ERR_CORRUPT) return status;
    gw_chunk_cache_empty(); /* The damage may not last, or may be in the cache itself. */
    char from[GW_TIME_TEXT_SIZE] = "the start", to[GW_TIME_TEXT_SIZE] = "now";
    /* The state rests on it until the next keyframe. */
    gw_rows *next = gw_db_query(db,
                                "SELECT time FROM keyframes WHERE time >= ?1 AND seen >= ?2"
                                " AND id != ?3 ORDER BY time LIMIT 1",
                                slab->max_ms, slab->generation, slab->keyframe);
    if (gw_rows_next(next)) gw_time_format(gw_rows_number(next, 0), to);
    if (slab->min_ms >= GW_TIME_MIN && slab->min_ms <= GW_TIME_MAX)
        gw_time_format(slab->min_ms, from);
    gw_error_prefix(err, "%s is damaged in a block of the span from %s to %s", gw_db_path(db), from,
                    to);
    return status;
}

uint32_t gw_part_checksum(const gw_slab *slab, size_t place, gw_bytes part)
{
    return (uint32_t)gw_hash(part.data, part.size, (uint64_t)slab->fingerprint + place);
}

uint32_t gw_directory_hash(gw_text id)
{
    return (uint32_t)gw_hash(id.data, id.size, 0);
}

gw_slab_limits gw_slab_limits_read(gw_db *db)
{
    const int64_t fixed = gw_db_fact(db, "slab_size");
    return (gw_slab_limits){fixed > 0 && fixed < MOST_CHANGES / 4 ? 4 * fixed : MOST_CHANGES,
                            MOST_BYTES, fixed};
}

int64_t gw_slab_target(const gw_slab_limits *limits, int64_t features)
{
    if (limits->fixed_target > 0) return limits->fixed_target;
    const int64_t target = features * CHANGES_PER_FEATURE;
    return target < LEAST_CHANGES ? LEAST_CHANGES : target < MOST_CHANGES ? target : MOST_CHANGES;
}
