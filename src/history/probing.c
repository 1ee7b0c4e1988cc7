#include "history/probing.h"

#include "base/sort.h"

#include <math.h>
#include <stdlib.h>

enum { FEATURES_PER_BLOCK = 32, NO_SOURCE = -1 };

/* `otherwise` if there are too few. */
static double nth_least(gw_buffer *bounds, size_t n, double otherwise)
{
    const size_t count = bounds->size / sizeof(double);
    if (count <= n) return otherwise;
    qsort(bounds->data, count, sizeof(double), gw_double_order);
    return ((const double *)bounds->data)[n];
}

static gw_status list_block_bounds(const gw_history_scan *scan, const gw_slabs *slabs,
                                   gw_buffer *bounds, gw_error *err)
{
    const gw_probe *probe = scan->probe;
    gw_slab_reader reader = {.db = scan->db, .uses_cache = scan->uses_cache};
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < slabs->count; i++) {
        const gw_slab *slab = &slabs->all[i];
        const gw_block_summary *summaries;
        status = gw_slab_report(reader.db, slab,
                                gw_slab_read_summaries(&reader, slab, &summaries, err), err);
        for (int64_t block = 0; status == GW_OK && block < slab->blocks; block++) {
            const gw_box box = gw_summary_box(&summaries[block]);
            const double bound = box.west <= box.east ? probe->bound(&box, probe->bound_ctx) : 0;
            if (bound > 0) gw_buffer_add(bounds, &bound, sizeof bound);
        }
    }
    gw_slab_reader_free(&reader);
    return status;
}

static gw_status list_row_bounds(gw_lane *lane, gw_error *err)
{
    const gw_probe *probe = lane->scan->probe;
    gw_status status = GW_OK;
    for (size_t row = 0; status == GW_OK && row < lane->block->rows; row++) {
        gw_box box;
        bool has_box = false;
        if (lane->block->chosen[row])
            status = gw_block_bounds(lane->block, lane->decoder.schema, row, &box, &has_box, err);
        if (has_box)
            gw_buffer_add(lane->scan->ctx, &(double){probe->bound(&box, probe->bound_ctx)},
                          sizeof(double));
    }
    return status;
}

/* Any reach gives right answers up to it. This is a guess at the least that gives enough. */
static gw_status choose_reach(gw_history_scan *scan, const gw_slabs *slabs, gw_error *err)
{
    const size_t wanted = scan->probe->nearest * slabs->count;
    gw_buffer bounds = {0};
    gw_status status = list_block_bounds(scan, slabs, &bounds, err);
    scan->reach = nth_least(&bounds, slabs->count + wanted / FEATURES_PER_BLOCK * 2, INFINITY);
    bounds.size = 0;
    scan->visit = list_row_bounds;
    scan->ctx = &bounds;
    scan->sink.take = NULL;
    if (status == GW_OK) status = gw_history_scan_run(scan, slabs->all, slabs->count, err);
    scan->reach = nth_least(&bounds, wanted, scan->reach);
    if (status == GW_OK) status = gw_buffer_status(&bounds, err);
    gw_buffer_free(&bounds);
    return status;
}

/* The newest version of a feature that has been met, and the source that has it. */
typedef struct {
    int64_t time_ms, source;
    bool is_wanted; /* Wherever it lies, as the id was asked for or the state has a version. */
} sighting;

typedef struct {
    gw_text_set ids;
    gw_buffer sightings; /* By id. */
    gw_entries versions; /* That were the newest when they were met. */
    int64_t source;      /* That is being read. */
    bool seeks_rivals;
} finding;

static sighting *sighting_of(const finding *found, uint32_t id)
{
    return (sighting *)found->sightings.data + id;
}

/* Whether the version is to be read. Of a rival it is mostly enough to know that it is there. */
static bool note_sighting(finding *found, gw_text id, int64_t time_ms)
{
    const uint32_t number = gw_text_set_add(&found->ids, id);
    if (number == found->sightings.size / sizeof(sighting))
        gw_buffer_add(&found->sightings,
                      &(sighting){INT64_MIN, NO_SOURCE, found->source == NO_SOURCE},
                      sizeof(sighting));
    if ((found->sightings.failed |= number == GW_NO_NUMBER)) return false;
    sighting *known = sighting_of(found, number);
    if (known->time_ms > time_ms) return false;
    const bool is_read = !found->seeks_rivals || known->is_wanted || known->time_ms == time_ms;
    known->time_ms = time_ms;
    known->source = found->source;
    return is_read;
}

static gw_status choose_newest(gw_lane *lane, gw_error *err)
{
    finding *found = lane->scan->ctx;
    gw_block *block = lane->block;
    gw_status status = gw_block_read(block, GW_COLUMN_IDS, err);
    pthread_mutex_lock(gw_history_scan_sink_mutex(lane->scan));
    for (size_t run = 0; status == GW_OK && run < block->context.runs.count; run++) {
        uint8_t *chosen = gw_block_first_chosen(block, run);
        if (chosen)
            *chosen =
                note_sighting(found, gw_block_id(block, run),
                              gw_block_numbers(block, GW_COLUMN_TIME)[chosen - block->chosen]);
    }
    if (status == GW_OK) status = gw_buffer_status(&found->sightings, err);
    pthread_mutex_unlock(gw_history_scan_sink_mutex(lane->scan));
    return status;
}

static gw_status emit_newest(finding *found, gw_decoder *decoder, gw_update_sink sink,
                             gw_error *err)
{
    gw_entries *versions = &found->versions;
    size_t kept = 0;
    for (size_t i = 0; i < versions->count; i++) {
        const uint32_t id = gw_text_set_find(&found->ids, versions->ids[versions->all[i].id]);
        if (sighting_of(found, id)->time_ms == versions->all[i].time_ms)
            versions->all[kept++] = versions->all[i];
    }
    return gw_entries_emit(versions, versions->all, kept, decoder, sink, err);
}

/* A feature that was found in one source may have moved away in another. */
static gw_status read_rivals(gw_history_scan *scan, const gw_slab *slab, finding *found,
                             gw_error *err)
{
    gw_buffer ids = {0};
    for (uint32_t i = 0; i < found->ids.count; i++) {
        const sighting *seen = sighting_of(found, i);
        const gw_text id = gw_text_set_get(&found->ids, i);
        if (seen->source != found->source && seen->time_ms <= slab->max_ms)
            gw_buffer_add(&ids, &id, sizeof id);
    }
    const gw_probe probe = {.ids = (gw_text *)ids.data, .id_count = ids.size / sizeof(gw_text)};
    scan->probe = &probe;
    gw_status status = gw_buffer_status(&ids, err);
    if (status == GW_OK && probe.id_count > 0) status = gw_history_scan_run(scan, slab, 1, err);
    scan->probe = NULL;
    gw_buffer_free(&ids);
    return status;
}

gw_status gw_read_probed(gw_history_scan *scan, const gw_slabs *slabs, const gw_probe *probe,
                         const gw_entries *unsettled, gw_update_sink sink, gw_error *err)
{
    gw_probe places = *probe;
    places.id_count = 0;
    scan->probe = &places;
    scan->keeps_to_thread = true;
    gw_status status = probe->nearest ? choose_reach(scan, slabs, err) : GW_OK;

    finding found = {.source = NO_SOURCE};
    for (size_t i = 0; i < probe->id_count; i++)
        note_sighting(&found, probe->ids[i], INT64_MIN);
    for (size_t i = 0; i < unsettled->count; i++) {
        const gw_entry *entry = &unsettled->all[i];
        const gw_box bounds = gw_box_of_rough(&entry->bounds);
        if (gw_probe_finds(probe, scan->reach, entry->flags & GW_ENTRY_HAS_BOUNDS ? &bounds : NULL))
            note_sighting(&found, unsettled->ids[entry->id], INT64_MIN);
    }
    if (status == GW_OK) status = gw_buffer_status(&found.sightings, err);
    scan->keeps_to_thread = false;
    scan->visit = choose_newest;
    scan->ctx = &found;
    scan->sink = gw_entries_sink(&found.versions);
    const int64_t count = (int64_t)slabs->count;
    for (found.source = 0; status == GW_OK && gw_probe_goes_by_place(probe) && found.source < count;
         found.source++)
        status = gw_history_scan_run(scan, &slabs->all[found.source], 1, err);
    found.seeks_rivals = true;
    for (found.source = 0; status == GW_OK && found.source < count; found.source++)
        status = read_rivals(scan, &slabs->all[found.source], &found, err);
    if (status == GW_OK) status = emit_newest(&found, scan->decoder, sink, err);
    scan->probe = scan->ctx = scan->sink.ctx = NULL;
    gw_entries_free(&found.versions);
    gw_text_set_free(&found.ids);
    gw_buffer_free(&found.sightings);
    return status;
}
