#include "history/keyframes.h"

#include "history/survivors.h"

enum { SUPERSEDED_PER_LIVE = 5 };

void gw_keyframes_drop(gw_db *db, int64_t from_ms, int64_t to_ms)
{
    for (int64_t slab; (slab = gw_db_run(db,
                                         "SELECT s.id FROM keyframes k CROSS JOIN slabs s"
                                         " ON keyframe = k.id WHERE time BETWEEN ?1 AND ?2 LIMIT 1",
                                         from_ms, to_ms));)
        gw_slab_delete(db, slab);
    gw_db_run(db, "DELETE FROM keyframes WHERE time BETWEEN ?1 AND ?2", from_ms, to_ms);
}

void gw_keyframes_renew(gw_db *db, int64_t from_ms, int64_t to_ms, int64_t generation)
{
    to_ms = gw_db_run(db,
                      "SELECT ifnull(max(time), ?1 - 1) FROM keyframes"
                      " WHERE time >= ?1 AND (time <= ?2 OR seen < ?3)",
                      from_ms, to_ms, generation);
    gw_keyframes_drop(db, from_ms, to_ms);
    gw_db_run(db,
              "UPDATE slabs SET stage = ?3 WHERE keyframe = 0 AND max_time BETWEEN ?1 AND ?2"
              " AND stage = ?4",
              from_ms, to_ms, GW_SLAB_CLOSED, GW_SLAB_SETTLED);
}

/* Ids that never repeat are never copied, and so cost the same however many there are. */
static bool is_due(const gw_slab_builder *builder, const gw_sources *sources, const gw_slab *slab,
                   int64_t ids)
{
    gw_db *db = builder->db;
    int64_t live =
        ids - gw_db_run(db, "SELECT count(*) FROM marks WHERE kind = 1 AND time BETWEEN ?1 AND ?2",
                        sources->keyframe_ms, slab->max_ms);
    if (live > slab->features &&
        gw_db_run(db, "SELECT 1 FROM marks WHERE kind IN (2, 3) AND time BETWEEN ?1 AND ?2 LIMIT 1",
                  sources->keyframe_ms, slab->max_ms))
        live = slab->features;
    if (live < 0) live = 0;
    int64_t superseded = -live;
    for (size_t i = 0; i < sources->slabs.count; i++)
        if (sources->slabs.all[i].max_ms <= slab->max_ms) superseded += sources->slabs.all[i].count;
    return superseded * 2 >= gw_slab_target(&builder->limits, live) &&
           (builder->limits.fixed_target || superseded >= SUPERSEDED_PER_LIVE * live);
}

/* Those within the slab's span that have not seen it would only be in the way. */
static void commit(gw_slab_builder *builder, const gw_slab *slab, int64_t id, int64_t floor_ms)
{
    gw_db *db = builder->db;
    const gw_slab made = gw_slabs_total(builder->made.all, builder->made.count);
    const int64_t first_stale_ms = gw_db_run(
        db,
        "SELECT ifnull(min(time), ?2) FROM keyframes WHERE time BETWEEN ?1 AND ?2"
        " AND seen < ?3 AND (SELECT count(*) FROM keyframes WHERE time BETWEEN ?1 AND ?2) < 3",
        slab->min_ms + 1, slab->max_ms, slab->generation);
    gw_keyframes_drop(db, first_stale_ms, slab->max_ms);
    gw_slab_builder_commit(builder, NULL, 0);
    gw_db_run(db, "INSERT INTO keyframes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)", id, slab->max_ms,
              builder->last_id, made.max_log_ms, floor_ms, builder->removals.last_tombstone,
              made.count);
}

gw_status gw_index_keyframe(gw_db *db, gw_decoder *decoder, const gw_slab *slab, gw_error *err)
{
    GW_SCOPED(gw_slab_builder_free) gw_slab_builder builder;
    const gw_moment moment = {slab->max_ms, INT64_MAX,
                              gw_expiry_floor(decoder->schema, slab->max_ms)};
    int64_t ids = 0;
    gw_db_begin_read(db);
    gw_status status = gw_slab_builder_open(&builder, db, decoder, moment.at_ms, err);
    gw_sources sources = gw_sources_find(db, moment);
    if (status == GW_OK) status = gw_slabs_count_ids(&sources.slabs, db, &ids, err);
    const bool builds = status == GW_OK && is_due(&builder, &sources, slab, ids);
    const gw_slab kind = {.keyframe = gw_db_run_plain(db, "SELECT max(id) FROM keyframes") + 1,
                          .stage = GW_SLAB_SETTLED,
                          .generation = builder.last_id};
    status = gw_db_end(db, status, err);
    if (status == GW_OK && builds)
        status = gw_build_survivors(&builder, &sources, ids, moment.oldest_ms, kind, err);
    gw_slabs_free(&sources.slabs);
    if (status != GW_OK) return status;
    gw_db_begin_write(db);
    if (builds) commit(&builder, slab, kind.keyframe, moment.oldest_ms);
    gw_db_run(db, "UPDATE slabs SET stage = ?2 WHERE id = ?1", slab->id, GW_SLAB_SETTLED);
    return gw_db_end(db, GW_OK, err);
}
