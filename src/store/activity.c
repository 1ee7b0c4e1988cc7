/* How many changes each slice of time has had. Those of a busy span are estimated from the tables'
 * rows and a sample. */
#include "base/task.h"
#include "history/outline.h"
#include "history/scan.h"
#include "history/tombstones.h"
#include "segments/reader.h"
#include "store/store.h"
#include "store/visibility.h"

#include <math.h>

enum {
    MOST_READ = 100000, /* Records, from the slabs and from the segments. */
    SEGMENT_COST = 32,  /* Opening one takes about as long as reading this many records. */
    SAMPLED_BLOCKS = 8
};

/* What was found in one slab or segment. */
typedef struct {
    bool is_whole; /* All of it is read, so its changes are counted one by one. */
    int64_t seen, visible, first_ms, last_ms;
} sample;

typedef struct {
    gw_activity *activity;
    int64_t to_ms;
    gw_visibility visibility;
    gw_history_scan scan;
    int64_t stride, blocks_met; /* One block in `stride` is read. */
    sample found;
    double visible_share; /* In the last sample. */
} counting;

/* Shares `count` changes evenly among the milliseconds from first to last. */
static void add(gw_activity *activity, int64_t first_ms, int64_t last_ms, double count)
{
    if (count == 0) return;
    activity->total += count;
    if (first_ms < activity->first_ms) activity->first_ms = first_ms;
    if (last_ms > activity->last_ms) activity->last_ms = last_ms;
    const double step = (double)activity->step_ms, origin = (double)activity->from_ms;
    const double start = ((double)first_ms - origin) / step;
    const double end = ((double)last_ms + 1 - origin) / step;
    if (start >= (double)activity->slices || end <= start) return;
    for (size_t i = start > 0 ? (size_t)start : 0; i < activity->slices && (double)i < end; i++)
        activity->counts[i] +=
            count * (fmin(end, (double)i + 1) - fmax(start, (double)i)) / (end - start);
}

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    counting *job = ctx;
    sample *found = &job->found;
    const gw_schema *schema = job->scan.decoder->schema;
    gw_status status = schema == job->visibility.source
                           ? GW_OK
                           : gw_visibility_focus(&job->visibility, schema, err);
    if (status == GW_OK) status = gw_visibility_pass(&job->visibility, &updates, count, err);
    for (const gw_update *at = updates; status == GW_OK && at < updates + count; at++) {
        if (at->kind != GW_UPDATE_CHANGE) continue;
        found->seen++;
        if (gw_update_is_hidden(at)) continue;
        if (!found->visible || at->time_ms < found->first_ms) found->first_ms = at->time_ms;
        if (!found->visible || at->time_ms > found->last_ms) found->last_ms = at->time_ms;
        found->visible++;
        if (found->is_whole) add(job->activity, at->time_ms, at->time_ms, 1);
    }
    if (found->seen) job->visible_share = (double)found->visible / (double)found->seen;
    return status;
}

/* Unless they have been counted one by one. */
static void estimate(counting *job, int64_t first_ms, int64_t last_ms, int64_t count)
{
    if (job->found.is_whole) return;
    add(job->activity, first_ms, last_ms, (double)count * job->visible_share);
    job->activity->is_estimate |= first_ms < job->to_ms && last_ms >= job->activity->from_ms;
}

static gw_status choose_sample(gw_lane *lane, gw_error *err)
{
    (void)err;
    counting *job = lane->scan->ctx;
    if (job->blocks_met++ % job->stride) memset(lane->block->chosen, 0, lane->block->rows);
    return GW_OK;
}

static bool meets_slices(const counting *job, const gw_slab *slab)
{
    return slab->max_ms >= job->activity->from_ms && slab->min_ms < job->to_ms;
}

static gw_status read_slabs(counting *job, gw_error *err)
{
    gw_db *db = job->scan.db;
    gw_slabs slabs = {0};
    gw_status status = gw_reach_revision(db, job->scan.decoder, err);
    if (status == GW_OK) status = gw_outline_whole_slabs(db, &slabs, err);
    int64_t wanted = 0;
    for (size_t i = 0; i < slabs.count; i++)
        wanted += meets_slices(job, &slabs.all[i]) ? slabs.all[i].count : 0;
    for (size_t i = 0; status == GW_OK && i < slabs.count; i++) {
        const gw_slab *slab = &slabs.all[i];
        job->found = (sample){.is_whole = wanted <= MOST_READ && meets_slices(job, slab)};
        job->stride =
            job->found.is_whole ? 1 : 1 + slab->blocks * (int64_t)slabs.count / SAMPLED_BLOCKS;
        job->blocks_met = 0;
        if (job->found.is_whole || i % (1 + slabs.count / SAMPLED_BLOCKS) == 0)
            status = gw_history_scan_run(&job->scan, slab, 1, err);
        estimate(job, slab->min_ms, slab->max_ms, slab->count);
    }
    gw_slabs_free(&slabs);
    return status;
}

/* Reads some segments, the first and the last among them. The table does not say when the others
 * end, so each is taken to be as wide as the last that was read. */
static gw_status read_segments(counting *job, gw_error *err)
{
    gw_db *db = job->scan.db;
    GW_SCOPED(gw_buffer_free) gw_buffer outlines = {0};
    gw_outline_segments(db, &outlines);
    const gw_segment_outline *segments = (const gw_segment_outline *)outlines.data;
    const size_t count = outlines.size / sizeof *segments;
    const size_t stride = 1 + (gw_outline_unindexed(db) + count * SEGMENT_COST) / MOST_READ;
    gw_positions reached;
    gw_segment_reader reader = {.positions = &reached, .until_ms = INT64_MAX};
    gw_status status = gw_buffer_status(&outlines, err);
    if (status == GW_OK) status = gw_segments_span(db, &reached, NULL, err);
    int64_t width_ms = 0;
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        job->found = (sample){.is_whole = i % stride == 0 || i == count - 1};
        if (!job->found.is_whole) {
            /* A guess must not move the history's end. */
            const int64_t last_ms = job->activity->last_ms;
            estimate(job, segments[i].min_ms, segments[i].min_ms + width_ms, segments[i].count);
            job->activity->last_ms = last_ms;
            continue;
        }
        reader.segment_id = segments[i].id - 1;
        status = gw_segment_reader_next(&reader, db, err);
        if (status == GW_OK)
            status =
                gw_decode_all(job->scan.decoder, reader.records, reader.count, job->scan.sink, err);
        width_ms = job->found.last_ms - job->found.first_ms;
    }
    gw_segment_reader_free(&reader);
    return status;
}

gw_status gw_type_activity(gw_type *type, gw_activity *activity, gw_error *err)
{
    const gw_history *history = &type->source->history;
    gw_decoder decoder = gw_type_decoder(type->source, false);
    counting job = {.activity = activity,
                    .to_ms = activity->from_ms + activity->step_ms * (int64_t)activity->slices,
                    .visibility.type = type,
                    .scan = gw_history_scan_of_all(NULL, &decoder)};
    job.scan.visit = choose_sample;
    job.scan.ctx = &job;
    job.scan.keeps_to_thread = true;
    job.scan.sink = (gw_update_sink){take, &job};
    activity->first_ms = INT64_MAX;
    activity->last_ms = INT64_MIN;
    gw_status status = gw_history_begin(history, &job.scan.db, err);
    if (status == GW_OK) status = read_slabs(&job, err);
    if (status == GW_OK) status = read_segments(&job, err);
    gw_history_scan_free(&job.scan);
    gw_visibility_free(&job.visibility);
    return gw_history_end(history, job.scan.db, status, err);
}
