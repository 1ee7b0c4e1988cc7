/* How far and how long each feature moved, stood and was silent. Legs are split by time. */
#include "base/task.h"
#include "movement/parts.h"

enum { MOST_ROWS = 20 * 1000 * 1000, ROWS_BETWEEN_CHECKS = 4096 };

typedef struct {
    gw_bucket bucket; /* Without buckets, the times that it has covered. */
    double metres[MANNERS];
    int64_t time_ms[MANNERS], spikes;
    bool has_begun;
} tally;

static tally *tally_of(const mover *m)
{
    return (tally *)m->own;
}

static void end_tally(lane *work, mover *m)
{
    tally *own = tally_of(m);
    if (!own->has_begun) return;
    row made = {m, own->bucket.start_ms, own->bucket.end_ms,
                work->engine->options.every_ms ? own->bucket.start_ms : 0,
                .sums.spikes = own->spikes};
    memcpy(made.sums.metres, own->metres, sizeof own->metres);
    memcpy(made.sums.time_ms, own->time_ms, sizeof own->time_ms);
    gw_row_add(work, made);
    work->engine->bucket_rows += work->engine->options.every_ms > 0;
    *own = (tally){0};
}

/* One long silence can make any number of rows. */
static bool may_add_rows(lane *work, int64_t more)
{
    const size_t rows = work->rows.size / sizeof(row);
    if (work->failure.status == GW_OK && work->engine->bucket_rows + (size_t)more > MOST_ROWS)
        gw_error_set(&work->failure, GW_ERR_INVALID,
                     "the distances would have over 20 million rows: ask for longer buckets, a "
                     "shorter span or fewer features");
    if (work->failure.status == GW_OK && work == work->engine->lanes &&
        rows % ROWS_BETWEEN_CHECKS == 0)
        work->failure.status = gw_task_check(&work->failure);
    return work->failure.status == GW_OK && !work->rows.failed;
}

static int manner_of(const gw_leg *leg)
{
    return leg->is_stopped ? STOPPED : leg->is_silence ? SILENT : MOVING;
}

static void add_leg(lane *work, mover *m, const gw_leg *leg, int64_t from_ms, int64_t to_ms)
{
    tally *own = tally_of(m);
    const bool has_buckets = work->engine->options.every_ms;
    const int manner = manner_of(leg);
    do {
        if (has_buckets && own->has_begun && from_ms >= own->bucket.end_ms) {
            if (!may_add_rows(work, 1)) return;
            end_tally(work, m);
        }
        if (!own->has_begun)
            own->bucket =
                has_buckets ? gw_bucket_of(&work->buckets, from_ms) : (gw_bucket){from_ms, to_ms};
        own->has_begun = true;
        if (!has_buckets) own->bucket.end_ms = to_ms;
        const int64_t part_ms = earlier_of(to_ms, own->bucket.end_ms) - from_ms;
        own->metres[manner] += part_ms == gw_leg_duration(leg)
                                   ? leg->metres
                                   : leg->metres * (double)part_ms / (double)gw_leg_duration(leg);
        own->time_ms[manner] += part_ms;
        from_ms += part_ms;
    } while (from_ms < to_ms);
    if (to_ms == leg->to.time_ms) own->spikes += leg->spikes;
}

static void add_whole_legs(tally *own, const gw_leg *legs, size_t count)
{
    for (const gw_leg *leg = legs, *end = legs + count; leg < end;) {
        const gw_leg *const first = leg;
        const int manner = manner_of(first);
        double metres = own->metres[manner];
        int64_t spikes = 0;
        do {
            metres += leg->metres;
            spikes += leg->spikes;
        } while (++leg < end && leg->is_stopped == first->is_stopped &&
                 leg->is_silence == first->is_silence);
        own->metres[manner] = metres;
        own->time_ms[manner] += leg[-1].to.time_ms - first->from.time_ms;
        own->spikes += spikes;
    }
}

static void take(lane *work, mover *m, const gw_leg *legs, size_t count)
{
    const gw_movement_options *options = &work->engine->options;
    tally *own = tally_of(m);
    const int64_t end_ms = legs[count - 1].to.time_ms;
    if (own->has_begun && end_ms <= options->to_ms &&
        (!options->every_ms || end_ms <= own->bucket.end_ms)) {
        add_whole_legs(own, legs, count);
        if (!options->every_ms) own->bucket.end_ms = end_ms;
        return;
    }
    const int64_t span_ms =
        earlier_of(end_ms, options->to_ms) - later_of(legs->from.time_ms, options->from_ms);
    if (options->every_ms && !options->longest_leg_ms && span_ms > 0 &&
        !may_add_rows(work, span_ms / options->every_ms))
        return;
    for (const gw_leg *leg = legs; leg < legs + count; leg++) {
        const int64_t from_ms = later_of(leg->from.time_ms, options->from_ms),
                      to_ms = earlier_of(leg->to.time_ms, options->to_ms);
        if (options->longest_leg_ms && leg->is_silence &&
            gw_leg_duration(leg) > options->longest_leg_ms)
            continue;
        if (from_ms < to_ms || (from_ms == to_ms && is_first(leg)))
            add_leg(work, m, leg, from_ms, to_ms);
    }
}

static int64_t summed_since(const mover *m)
{
    return tally_of(m)->has_begun ? tally_of(m)->bucket.start_ms : INT64_MAX;
}

static void tally_values(const gw_movement *engine, const row *made, gw_value *values)
{
    (void)engine;
    values = gw_row_head(made, 0, values) - 1;
    for (int i = 0; i < MANNERS; i++) {
        *values++ = gw_metres_value(made->sums.metres[i]);
        *values++ = gw_seconds_value(made->sums.time_ms[i]);
    }
    *values = gw_integer_value(made->sums.spikes);
}

static void save(const gw_movement *engine, const mover *m, gw_buffer *out)
{
    (void)engine;
    const tally *own = tally_of(m);
    gw_buffer_add_varint(out, own->has_begun);
    gw_put_time(out, own->bucket.start_ms);
    gw_put_time(out, own->bucket.end_ms);
    gw_put_time(out, own->spikes);
    for (int i = 0; i < MANNERS; i++) {
        gw_put_real(out, own->metres[i]);
        gw_put_time(out, own->time_ms[i]);
    }
}

static void restore(lane *work, mover *m, gw_unread *in)
{
    (void)work;
    tally *own = tally_of(m);
    own->has_begun = gw_take_varint(in);
    own->bucket.start_ms = gw_take_time(in);
    own->bucket.end_ms = gw_take_time(in);
    own->spikes = gw_take_time(in);
    for (int i = 0; i < MANNERS; i++) {
        own->metres[i] = gw_take_real(in);
        own->time_ms[i] = gw_take_time(in);
    }
}

const analysis gw_analysis_of_distances = {
    "feature:String,start_time:Date,end_time:Date,distance:Double,moving_time:Double,"
    "stopped_distance:Double,stopped_time:Double,silent_distance:Double,silent_time:Double,"
    "spikes:Long",
    sizeof(tally),
    .needs_stops = true,
    .take = take,
    .values = tally_values,
    .finish = end_tally,
    .summed_since = summed_since,
    .save = save,
    .restore = restore};
