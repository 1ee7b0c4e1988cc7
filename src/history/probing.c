#include "history/probing.h"

#include <math.h>

enum { NO_SOURCE = -1, SPARE_REACH = 3, REACHES = 64 };

static double reach_of(int step)
{
    return step < REACHES ? 0.1 * pow(1.4, step) : (double)INFINITY;
}

static double share_within(double from, double to, double least, double most)
{
    return to > from ? (fmin(to, most) - fmax(from, least)) / (to - from) : 1;
}

/* The share of a block's box that a probe's boxes cover. */
static double share_found(const gw_probe *probe, const gw_box *block)
{
    double share = 0;
    for (const gw_box *box = probe->boxes; box < probe->boxes + probe->box_count; box++)
        if (gw_box_meets(box, block))
            share += share_within(block->west, block->east, box->west, box->east) *
                     share_within(block->south, block->north, box->south, box->north);
    return share;
}

/* Whether the slab seems to have so many features within the probe. */
static bool has_enough(const gw_slab *slab, const gw_block_summary *blocks, const gw_probe *probe,
                       double wanted)
{
    double rows = 0;
    for (int64_t i = 0; i < slab->blocks; i++) {
        const gw_box box = gw_box_of_rough(&blocks[i].box);
        if (box.west <= box.east) rows += blocks[i].rows * share_found(probe, &box);
    }
    return rows * (double)slab->features >= wanted * (double)slab->count;
}

/* It goes by the slab with the most features. */
gw_status gw_choose_reach(const gw_history_scan *scan, const gw_slabs *slabs,
                          const gw_probe *nearest, double *metres, gw_error *err)
{
    const gw_slab *slab = slabs->all;
    for (const gw_slab *other = slab; other < slabs->all + slabs->count; other++)
        if (other->features > slab->features) slab = other;
    gw_slab_reader reader = {.db = scan->db, .uses_cache = scan->uses_cache};
    const gw_block_summary *blocks;
    const gw_status status = gw_slab_read_summaries(&reader, slab, &blocks, err);
    int low = 0;
    for (int high = REACHES; status == GW_OK && low < high;) {
        const int middle = (low + high) / 2;
        gw_box boxes[2];
        const gw_probe probe = {
            .boxes = boxes,
            .box_count = nearest->boxes_within(reach_of(middle), boxes, nearest->bound_ctx)};
        if (has_enough(slab, blocks, &probe, SPARE_REACH * (double)nearest->nearest))
            high = middle;
        else
            low = middle + 1;
    }
    *metres = reach_of(low);
    gw_slab_reader_free(&reader);
    return gw_slab_report(scan->db, slab, status, err);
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
    finding found = {.source = NO_SOURCE};
    for (size_t i = 0; i < probe->id_count; i++)
        note_sighting(&found, probe->ids[i], INT64_MIN);
    for (size_t i = 0; i < unsettled->count; i++) {
        const gw_entry *entry = &unsettled->all[i];
        const gw_box bounds = gw_box_of_rough(&entry->bounds);
        if (gw_probe_finds(probe, entry->flags & GW_ENTRY_HAS_BOUNDS ? &bounds : NULL))
            note_sighting(&found, unsettled->ids[entry->id], INT64_MIN);
    }
    gw_status status = gw_buffer_status(&found.sightings, err);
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
