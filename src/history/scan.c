#include "history/scan.h"

#include "base/sort.h"
#include "base/task.h"
#include "history/choose.h"

#include <stdlib.h>

enum {
    BLOCKS_PER_ROUND = 4096,
    MOST_CORRECTIONS = 2 << 20, /* That are listed for one slab. */
    CORRECTIONS_PER_ROUND = 256 << 10,
    CORRECTIONS_PER_BLOCK = 128,
    BLOCKS_AT_ONCE = 16,
    BLOCKS_PER_THREAD = 12,
    FEW_IDS = 4,
    IDS_PER_BLOCK = 16 /* With more to look up, nearly every block has one. */
};

typedef struct gw_listed_block {
    const gw_slab *slab;
    uint32_t number;
    gw_block_summary summary;
} listed_block;

typedef struct gw_scan_work {
    gw_lane *lanes[GW_MOST_THREADS];
    gw_wanted_ids ids;
    gw_buffer hashes, holds;
    gw_places corrected;
    listed_block *blocks;
    size_t count, capacity, next, at_once;
    _Atomic bool has_failed;
    pthread_mutex_t reading, handing_on; /* The first guards the connection, and `next`. */
} work;

/* Only the caller's thread may wait for its turn. The others make way. */
static gw_status check(gw_block *block, gw_error *err)
{
    gw_lane *lane = (gw_lane *)block;
    if (lane->index == 0) return gw_task_check(err);
    lane->has_given_up = lane->scan->work->has_failed || !gw_task_may_spread(gw_thread_task);
    return lane->has_given_up ? GW_ERR_UNAVAILABLE : GW_OK;
}

static gw_lane *open_lane(gw_history_scan *scan, size_t index)
{
    gw_lane **lane = &scan->work->lanes[index];
    if (!*lane && !(*lane = calloc(1, sizeof **lane))) return NULL;
    gw_lane *opened = *lane;
    opened->block = &opened->reader.block;
    opened->block->context.codec = index ? &opened->codec : gw_db_codec(scan->db);
    opened->block->check = check;
    opened->reader.db = scan->db;
    opened->reader.mutex = &scan->work->reading;
    opened->reader.uses_cache = scan->uses_cache;
    opened->scan = scan;
    opened->index = index;
    opened->decoder = (gw_decoder){.schema = scan->decoder->schema};
    return opened;
}

void gw_history_scan_free(gw_history_scan *scan)
{
    work *own = scan->work;
    if (!own) return;
    for (size_t i = 0; i < GW_MOST_THREADS; i++) {
        if (!own->lanes[i]) continue;
        gw_slab_reader_free(&own->lanes[i]->reader);
        gw_blob_codec_free(&own->lanes[i]->codec);
        free(own->lanes[i]);
    }
    gw_text_set_free(&own->ids.set);
    gw_buffer_free(&own->hashes);
    gw_buffer_free(&own->holds);
    gw_places_free(&own->corrected);
    free(own->blocks);
    free(own);
    scan->work = NULL;
}

static gw_status index_ids(work *own, const gw_probe *probe, gw_error *err)
{
    gw_text_set_free(&own->ids.set);
    const size_t count = probe->all ? 0 : probe->id_count;
    if (count == 0) return GW_OK;
    uint64_t *hashes = (uint64_t *)gw_buffer_reserve(&own->hashes, count * sizeof *hashes);
    bool done = hashes != NULL;
    for (size_t i = 0; done && i < count; i++) {
        hashes[i] = gw_directory_hash(probe->ids[i]);
        done = count <= FEW_IDS || gw_wanted_ids_add(&own->ids, probe->ids[i]);
    }
    return done && gw_sort_numbers(hashes, count, 0) ? GW_OK : gw_fail_memory(err);
}

static gw_status find_ids(gw_lane *lane, const gw_slab *slab, uint8_t **holds, gw_error *err)
{
    work *own = lane->scan->work;
    const gw_probe *probe = lane->scan->probe;
    const size_t blocks = (size_t)slab->blocks;
    if (!(*holds = gw_buffer_reserve(&own->holds, blocks))) return gw_fail_memory(err);
    const bool all = probe->all || probe->id_count > (size_t)slab->features * IDS_PER_BLOCK;
    memset(*holds, all, blocks);
    if (all || probe->id_count == 0) return GW_OK;
    return gw_slab_find_ids(&lane->reader, slab, (uint64_t *)own->hashes.data, probe->id_count,
                            *holds, err);
}

static bool is_in_span(const gw_history_scan *scan, const gw_slab *slab,
                       const gw_block_summary *block)
{
    const bool is_superseded = scan->removals && block->handover_ms <= scan->to_ms &&
                               block->handover_ms != GW_NO_HANDOVER &&
                               gw_slab_hands_over(slab, scan->decoder->schema, scan->known_ms);
    return block->min_ms <= scan->to_ms && block->max_ms >= scan->from_ms && !is_superseded;
}

static bool is_in_place(const gw_history_scan *scan, const gw_block_summary *block)
{
    const gw_box box = gw_box_of_rough(&block->box);
    return (block->flags & GW_HAS_PLACELESS && scan->probe->with_placeless) ||
           (box.west <= box.east && gw_probe_meets(scan->probe, &box));
}

static gw_status list_blocks(gw_lane *lane, const gw_slab *slab, gw_error *err)
{
    const gw_history_scan *scan = lane->scan;
    work *own = scan->work;
    if (slab->min_ms > scan->to_ms || slab->max_ms < scan->from_ms ||
        slab->min_log_ms > scan->known_ms)
        return GW_OK;
    uint8_t *holds;
    gw_status status = find_ids(lane, slab, &holds, err);
    const bool goes_by_place = gw_probe_goes_by_place(scan->probe);
    if (status != GW_OK || !(goes_by_place || memchr(holds, 1, (size_t)slab->blocks)))
        return status;
    const gw_block_summary *summaries;
    status = gw_slab_read_summaries(&lane->reader, slab, &summaries, err);
    const size_t had = own->count;
    for (uint32_t i = 0; status == GW_OK && i < slab->blocks; i++) {
        if (!(holds[i] || (goes_by_place && is_in_place(scan, &summaries[i]))) ||
            !is_in_span(scan, slab, &summaries[i]))
            continue;
        if (!GW_RESERVE(own->blocks, own->capacity, own->count + 1)) return gw_fail_memory(err);
        own->blocks[own->count++] = (listed_block){slab, i, summaries[i]};
    }
    if (status != GW_OK || !scan->corrections || own->count == had) return status;
    /* For a few rows it is quicker to ask about each. */
    const size_t most =
        scan->probe->all ? MOST_CORRECTIONS : (own->count - had) * CORRECTIONS_PER_BLOCK;
    return gw_places_add_corrected(&own->corrected, scan->db, scan->corrections,
                                   slab->min_ms > scan->from_ms ? slab->min_ms : scan->from_ms,
                                   slab->max_ms < scan->to_ms ? slab->max_ms : scan->to_ms,
                                   scan->known_ms, most, err);
}

pthread_mutex_t *gw_history_scan_sink_mutex(const gw_history_scan *scan)
{
    return &scan->work->handing_on;
}

static gw_status hand_on(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    const gw_history_scan *scan = ctx;
    pthread_mutex_lock(&scan->work->handing_on);
    const gw_status status = scan->sink.take(updates, count, scan->sink.ctx, err);
    pthread_mutex_unlock(&scan->work->handing_on);
    return status;
}

static bool goes_on(const gw_lane *lane, gw_status status)
{
    return status == GW_OK && gw_block_any_chosen(lane->block, 0, lane->block->rows);
}

static gw_status read_block(gw_lane *lane, const listed_block *listed, gw_error *err)
{
    gw_history_scan *scan = lane->scan;
    lane->summary = &listed->summary;
    gw_status status =
        gw_slab_begin_block(&lane->reader, listed->number, lane->decoder.schema, err);
    if (status == GW_OK && !scan->removals) status = gw_choose_span(lane, err);
    if (goes_on(lane, status)) status = gw_choose_probed(lane, &scan->work->ids, err);
    if (scan->erasures && scan->erasures->count && goes_on(lane, status))
        status = gw_choose_unerased(lane, err);
    if (scan->removals && goes_on(lane, status)) status = gw_choose_current(lane, err);
    if (scan->corrections && goes_on(lane, status))
        status = gw_choose_uncorrected(lane, &scan->work->corrected, err);
    if (scan->test && goes_on(lane, status)) status = gw_choose_tested(lane, err);
    if (scan->visit && goes_on(lane, status)) status = scan->visit(lane, err);
    if (status != GW_OK || !scan->sink.take) return status;
    lane->batch.sink = (gw_update_sink){hand_on, scan};
    return gw_block_emit(lane->block, &lane->decoder, &lane->batch, err);
}

/* Some that follow each other in one slab, so that their columns are fetched together. */
static bool take_blocks(work *own, gw_lane *lane)
{
    pthread_mutex_lock(&own->reading);
    const listed_block *blocks = own->blocks + own->next;
    size_t count = 0;
    while (!own->has_failed && count < own->at_once && own->next + count < own->count &&
           blocks[count].slab == blocks->slab && blocks[count].number == blocks->number + count)
        count++;
    own->next += count;
    pthread_mutex_unlock(&own->reading);
    lane->next = blocks;
    lane->end = blocks + count;
    return count > 0;
}

static bool read_taken(gw_lane *lane)
{
    work *own = lane->scan->work;
    gw_error *err = &lane->failure;
    const gw_slab *slab = lane->next->slab;
    gw_status status = gw_slab_seek(&lane->reader, slab, lane->next->number,
                                    (size_t)(lane->end - lane->next), err);
    while (status == GW_OK && lane->next < lane->end) {
        status = check(lane->block, err);
        if (status == GW_OK) status = read_block(lane, lane->next, err);
        lane->next += status == GW_OK;
    }
    err->status = lane->has_given_up ? GW_OK : status;
    if (err->status == GW_OK) return status == GW_OK;
    own->has_failed = true;
    pthread_mutex_lock(&own->reading);
    gw_slab_report(lane->scan->db, slab, status, err);
    pthread_mutex_unlock(&own->reading);
    return false;
}

static void run_lane(size_t index, void *ctx)
{
    gw_history_scan *scan = ctx;
    gw_lane *lane = index ? open_lane(scan, index) : scan->work->lanes[0];
    while (lane && take_blocks(scan->work, lane) && read_taken(lane))
        continue;
}

static gw_status run_round(gw_history_scan *scan, gw_error *err)
{
    work *own = scan->work;
    const size_t threads =
        scan->keeps_to_thread ? 1 : gw_threads_for(own->count, BLOCKS_PER_THREAD);
    own->at_once = threads == 1 ? BLOCKS_AT_ONCE : own->count / threads / 4 + 1;
    if (own->at_once > BLOCKS_AT_ONCE) own->at_once = BLOCKS_AT_ONCE;
    own->next = 0;
    own->has_failed = false;
    if (own->count > 0) gw_run_in_parallel(threads, run_lane, scan);
    gw_status status = GW_OK;
    gw_lane *first = own->lanes[0];
    for (size_t i = threads; i-- > 0;) {
        gw_lane *lane = own->lanes[i];
        if (!lane) continue;
        if (lane->has_given_up && !own->has_failed) {
            first->next = lane->next;
            first->end = lane->end;
            read_taken(first);
        }
        if (lane->failure.status != GW_OK) status = gw_error_copy(err, &lane->failure);
        lane->failure.status = GW_OK;
        lane->has_given_up = false;
    }
    scan->blocks_read += (int64_t)own->count;
    own->count = 0;
    gw_places_free(&own->corrected);
    return status;
}

gw_status gw_history_scan_run(gw_history_scan *scan, const gw_slab *slabs, size_t count,
                              gw_error *err)
{
    /* The list may have been cut short. */
    gw_status status = gw_db_status(scan->db, GW_OK, err);
    if (status != GW_OK || count == 0) return status;
    if (!scan->work && (scan->work = malloc(sizeof *scan->work)))
        *scan->work = (work){.reading = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                             .handing_on = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    gw_lane *first = scan->work ? open_lane(scan, 0) : NULL;
    if (!first) return gw_fail_memory(err);
    scan->work->count = 0;
    status = index_ids(scan->work, scan->probe, err);
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        status = gw_task_check(err);
        if (status == GW_OK)
            status = gw_slab_report(scan->db, &slabs[i], list_blocks(first, &slabs[i], err), err);
        if (status == GW_OK &&
            (scan->work->count >= BLOCKS_PER_ROUND ||
             scan->work->corrected.pages.count >= CORRECTIONS_PER_ROUND || i + 1 == count))
            status = run_round(scan, err);
    }
    return status;
}

gw_status gw_history_scan_slabs(gw_history_scan *scan, gw_error *err)
{
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    gw_slabs_read_all(&slabs, scan->db);
    return gw_history_scan_run(scan, slabs.all, slabs.count, err);
}

gw_status gw_slabs_survey(const gw_slabs *slabs, gw_db *db, gw_decoder *decoder,
                          gw_version_test *see, void *ctx, gw_error *err)
{
    gw_history_scan scan = gw_history_scan_of_all(db, decoder);
    scan.test = see;
    scan.ctx = ctx;
    scan.keeps_to_thread = true;
    const gw_status status = gw_history_scan_run(&scan, slabs->all, slabs->count, err);
    gw_history_scan_free(&scan);
    return status;
}

static gw_status stop_at_first(gw_lane *lane, gw_error *err)
{
    (void)lane;
    return gw_fail(err, GW_ERR_EXISTS, "a version is found");
}

gw_status gw_history_scan_finds(gw_history_scan scan, const gw_slab *slab, bool *finds,
                                gw_error *err)
{
    scan.visit = stop_at_first;
    gw_db_begin_read(scan.db);
    const bool is_there = gw_db_run(scan.db, "SELECT 1 FROM slabs WHERE id = ?1", slab->id);
    gw_error outcome = {0};
    *finds = gw_history_scan_run(&scan, slab, is_there, &outcome) == GW_ERR_EXISTS;
    gw_history_scan_free(&scan);
    return gw_db_end(scan.db, *finds ? GW_OK : gw_error_copy(err, &outcome), err);
}
