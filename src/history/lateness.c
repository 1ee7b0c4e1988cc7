#include "history/lateness.h"

#include "history/survivors.h"

#include <stdlib.h>

enum { STRAY_SHARE = 16 };

typedef struct {
    int64_t time_ms;
    gw_place place;
    bool exists;
} version;

typedef struct {
    const gw_entries *entries;
    version *current; /* By id. */
} search;

static gw_status note_current(gw_lane *lane, gw_error *err)
{
    const search *job = lane->scan->ctx;
    gw_block *block = lane->block;
    gw_status status = gw_block_read(block, GW_COLUMN_IDS, err);
    if (status == GW_OK) status = gw_block_read_places(block, err);
    const gw_runs runs = block->context.runs;
    for (size_t run = 0; status == GW_OK && run < runs.count; run++) {
        const uint8_t *chosen = gw_block_first_chosen(block, run);
        const uint32_t id =
            chosen ? gw_entries_find_id(job->entries, gw_block_id(block, run)) : GW_NO_NUMBER;
        if (id == GW_NO_NUMBER) continue;
        const size_t row = (size_t)(chosen - block->chosen);
        const version found = {gw_block_numbers(block, GW_COLUMN_TIME)[row],
                               gw_block_place(block, row), true};
        version *known = &job->current[id];
        if (!known->exists ||
            gw_version_before(known->time_ms, &known->place, found.time_ms, &found.place))
            *known = found;
    }
    return status;
}

/* Only for the ids with an entry before the slabs' end, and only versions newer than one of those.
 */
static gw_status find_current(gw_slab_builder *builder, search *job, gw_error *err)
{
    const gw_entries *entries = job->entries;
    const int64_t latest_ms = gw_db_run(
        builder->db, "SELECT ifnull(max(max_time), ?1) FROM slabs WHERE keyframe = 0", INT64_MIN);
    if (entries->min_ms >= latest_ms) return GW_OK;
    gw_moment moment = {INT64_MAX, INT64_MAX, INT64_MAX};
    GW_SCOPED(gw_buffer_free) gw_buffer ids = {0};
    size_t suspects = 0;
    for (size_t i = 0, listed = SIZE_MAX; i < entries->count; i++) {
        const gw_entry *entry = &entries->all[i];
        if (entry->time_ms >= latest_ms) continue;
        suspects++;
        if (entry->time_ms < moment.oldest_ms) moment.oldest_ms = entry->time_ms + 1;
        if (entry->id != listed)
            gw_buffer_add(&ids, &entries->ids[listed = entry->id], sizeof(gw_text));
    }
    if (ids.size == 0) return gw_buffer_status(&ids, err);
    const int64_t floor_ms = gw_expiry_floor(builder->decoder->schema, latest_ms);
    /* No keyframe has what had expired, and a few stray times are not worth reading every slab. */
    if (moment.oldest_ms < floor_ms && suspects * STRAY_SHARE < entries->count)
        moment.oldest_ms = floor_ms;

    job->current = calloc(entries->id_count, sizeof *job->current);
    if (!job->current || ids.failed) return gw_fail_memory(err);
    GW_SCOPED(gw_removals_free) gw_removals marked;
    gw_removals_open(&marked, builder->db, INT64_MAX);
    gw_history_scan scan =
        gw_history_scan_of_moment(builder->db, builder->decoder, moment, &marked);
    const gw_probe probe = {.ids = (gw_text *)ids.data, .id_count = ids.size / sizeof(gw_text)};
    if (probe.id_count < GW_MANY_IDS) scan.probe = &probe;
    scan.visit = note_current;
    scan.ctx = job;
    scan.keeps_to_thread = true;
    gw_sources sources = gw_sources_find(builder->db, moment);
    gw_removals_focus(&marked, builder->db, sources.deletes_from_ms, sources.tombstones_seen,
                      (int64_t)probe.id_count * 8);
    const gw_status status =
        gw_history_scan_run(&scan, sources.slabs.all, sources.slabs.count, err);
    gw_history_scan_free(&scan);
    gw_slabs_free(&sources.slabs);
    return status;
}

static uint64_t count_of_id(gw_slab_builder *builder, size_t id, version current)
{
    const gw_entries *entries = &builder->entries;
    uint64_t late = 0;
    for (size_t i = entries->starts[id]; i < entries->starts[id + 1]; i++) {
        const version next = {entries->all[i].time_ms, gw_entry_place(&entries->all[i]), true};
        if (!current.exists) {
            current = next;
            continue;
        }
        const bool in_order = gw_place_before(&current.place, &next.place);
        const version *earlier = in_order ? &current : &next, *later = in_order ? &next : &current;
        const bool is_late =
            later->time_ms < earlier->time_ms &&
            !gw_removals_separate(&builder->removals, builder->db, entries->ids[id],
                                  &earlier->place, &later->place);
        late += is_late && in_order;
        if (is_late != in_order) current = next;
    }
    return late;
}

gw_status gw_count_late(gw_slab_builder *builder, uint64_t *late, gw_error *err)
{
    if (builder->decoder->schema->time_index < 0) return GW_OK;
    search job = {&builder->entries, NULL};
    const gw_status status = find_current(builder, &job, err);
    for (size_t id = 0; status == GW_OK && id < builder->entries.id_count; id++)
        *late += count_of_id(builder, id, job.current ? job.current[id] : (version){0});
    free(job.current);
    return status;
}
