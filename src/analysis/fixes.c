#include "analysis/fixes.h"

#include "base/basis.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "base/task.h"
#include "geo/transform.h"
#include "store/versions.h"

#include <stdlib.h>

enum {
    LEAST_FIXES = 256 << 10, /* In a part, unless the span ends. It ends with a slab if it can. */
    MOST_FIXES = 4 << 20,
    TOO_MANY_FIXES = 3 * MOST_FIXES, /* Then it starts again, on a shorter span. */
    GROWTH = 8,
    SELECTIVE = 64, /* So many times more is looked through at first for one id. */
    FIXES_PER_THREAD = 16 << 10,
    MOVERS_AT_ONCE = 32
};

/* Fixes of one feature, from one block and in order of time. */
typedef struct {
    size_t start;
    int64_t rank;     /* Of two fixes at one time, that of the greater counts. */
    uint32_t count;   /* Until the pieces are linked, `earlier` is the run of the block. */
    uint32_t earlier; /* The feature's piece that was added before, or GW_NO_NUMBER. */
    uint32_t thread;
} piece;

typedef struct {
    gw_fix fix;
    int64_t rank;
} ranked_fix;

typedef struct {
    _Alignas(128) gw_fix *fixes;
    size_t count, capacity;
    gw_buffer pieces, ranked, merged;
} lane;

typedef struct {
    uint32_t last_piece;
    bool is_wanted, is_seen;
} standing;

struct gw_fix_reader {
    lane lanes[GW_MOST_THREADS];
    const gw_fix_reading *reading;
    const gw_fix_source *source; /* That is being scanned. */
    int64_t from_ms;             /* Of the part. */
    _Atomic size_t next;

    pthread_mutex_t mutex; /* Guards the rest, and the engine's features. */
    standing *movers;
    size_t mover_count, mover_capacity;
    gw_handles touched;
    gw_buffer pieces;
    size_t fixes;
    int64_t first_ms, last_ms;
    bool is_full;
};

gw_fix_reader *gw_fix_reader_new(void)
{
    gw_fix_reader *reader = aligned_alloc(_Alignof(gw_fix_reader), sizeof *reader);
    if (reader) *reader = (gw_fix_reader){.mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    return reader;
}

void gw_fix_reader_free(gw_fix_reader *reader)
{
    if (!reader) return;
    for (lane *own = reader->lanes; own < reader->lanes + GW_MOST_THREADS; own++) {
        GW_FREE_PAGES(own->fixes, own->capacity);
        gw_buffer_free(&own->pieces);
        gw_buffer_free(&own->ranked);
        gw_buffer_free(&own->merged);
    }
    free(reader->movers);
    free(reader->touched.handles);
    gw_buffer_free(&reader->pieces);
    free(reader);
}

static bool know_movers(gw_fix_reader *reader, bool are_wanted)
{
    const size_t count = gw_movement_count(reader->reading->engine);
    if (!GW_RESERVE(reader->movers, reader->mover_capacity, count)) return false;
    while (reader->mover_count < count)
        reader->movers[reader->mover_count++] = (standing){GW_NO_NUMBER, are_wanted, false};
    return true;
}

/* NaN if it has none. */
static gw_status read_point(const gw_fix_reader *reader, const gw_cells *cells, int attribute,
                            size_t row, gw_point *point, gw_error *err)
{
    const gw_crs *crs = &cells->source->crs,
                 *own = &gw_type_schema(reader->reading->sources->type)->crs;
    gw_value value;
    const gw_status status = gw_cells_value(cells, attribute, row, &value, err);
    if (status == GW_OK && value.kind == GW_GEOMETRY &&
        gw_geometry_centre(&value.geometry, crs, point))
        return gw_transform_point(crs, own, point, err);
    point->x = NAN;
    return status;
}

static gw_status copy_runs(const gw_fix_reader *reader, const gw_cells *cells, int attribute,
                           size_t thread, lane *own, gw_error *err)
{
    const gw_block *block = cells->block;
    const gw_runs *runs = &block->context.runs;
    const int64_t *times = gw_block_numbers(block, GW_COLUMN_TIME);
    const gw_column *column = gw_cells_column(cells, attribute);
    const bool has_points =
        column->form == GW_FORM_POINT &&
        gw_crs_equals(&cells->source->crs, &gw_type_schema(reader->reading->sources->type)->crs);
    if (!GW_RESERVE_PAGES(own->fixes, own->capacity, own->count + block->rows))
        return gw_fail_memory(err);
    gw_fix *at = own->fixes + own->count;
    for (uint32_t run = 0; run < runs->count; run++) {
        const gw_fix *const first = at;
        size_t last = 0;
        for (size_t row = runs->starts[run], end = runs->starts[run + 1]; row < end; row++) {
            if (!block->chosen[row]) continue;
            gw_point point;
            if (has_points && gw_column_has_number(column, row)) {
                point = gw_column_point(column, row);
            } else {
                const gw_status status = read_point(reader, cells, attribute, row, &point, err);
                if (status != GW_OK) return status;
                if (isnan(point.x)) continue;
            }
            at -= at > first && at[-1].time_ms == times[row];
            *at++ = (gw_fix){times[row], point};
            last = row;
        }
        if (at == first) continue;
        const piece made = {(size_t)(first - own->fixes),
                            cells->source->time_index < 0 ? gw_block_place(block, last).offset
                                                          : first->time_ms,
                            (uint32_t)(at - first), run, (uint32_t)thread};
        gw_buffer_add(&own->pieces, &made, sizeof made);
    }
    own->count = (size_t)(at - own->fixes);
    return gw_buffer_status(&own->pieces, err);
}

/* False if memory has run out. */
static bool link_piece(gw_fix_reader *reader, gw_text id, piece made)
{
    const gw_fix_reading *reading = reader->reading;
    const gw_mover_name name = {id, reader->source != reading->sources};
    uint32_t number = gw_movement_find(reading->engine, name);
    if (number == GW_NO_NUMBER && reading->wanted) return true;
    if (number == GW_NO_NUMBER &&
        ((number = gw_movement_add(reading->engine, name, reader->source->roles)) == GW_NO_NUMBER ||
         !know_movers(reader, true)))
        return false;
    standing *m = &reader->movers[number];
    if (!m->is_wanted || m->is_seen) return true;
    if (reading->seen) {
        m->is_seen = true;
        return gw_handles_add(reading->seen, number);
    }
    if (m->last_piece == GW_NO_NUMBER && !gw_handles_add(&reader->touched, number)) return false;
    made.earlier = m->last_piece;
    m->last_piece = (uint32_t)(reader->pieces.size / sizeof made);
    gw_buffer_add(&reader->pieces, &made, sizeof made);
    const gw_fix *fixes = reader->lanes[made.thread].fixes + made.start;
    if (fixes->time_ms < reader->first_ms) reader->first_ms = fixes->time_ms;
    if (fixes[made.count - 1].time_ms > reader->last_ms)
        reader->last_ms = fixes[made.count - 1].time_ms;
    return !reader->pieces.failed;
}

static gw_status link_pieces(gw_fix_reader *reader, const gw_block *block, const lane *own,
                             size_t fixes, gw_error *err)
{
    const piece *pieces = (const piece *)own->pieces.data;
    bool is_done = true;
    pthread_mutex_lock(&reader->mutex);
    for (size_t i = 0; is_done && i < own->pieces.size / sizeof *pieces; i++)
        is_done = link_piece(reader, gw_block_id(block, pieces[i].earlier), pieces[i]);
    reader->fixes += fixes;
    const bool is_full = reader->is_full =
        reader->fixes > TOO_MANY_FIXES && reader->last_ms > reader->from_ms;
    pthread_mutex_unlock(&reader->mutex);
    return !is_done  ? gw_fail_memory(err)
           : is_full ? gw_fail(err, GW_ERR_UNAVAILABLE, "the part is full")
                     : GW_OK;
}

static gw_status take_block(const gw_cells *cells, size_t thread, void *ctx, gw_error *err)
{
    gw_fix_reader *reader = ctx;
    lane *own = &reader->lanes[thread];
    gw_block *block = cells->block;
    const int attribute = gw_type_schema(reader->source->type)->geometry_index;
    gw_status status = gw_block_read(block, GW_COLUMN_IDS, err);
    own->pieces.size = 0;
    if (reader->reading->seen) {
        for (uint32_t run = 0; run < block->context.runs.count; run++)
            if (gw_block_first_chosen(block, run))
                gw_buffer_add(&own->pieces, &(piece){.earlier = run}, sizeof(piece));
        if (status == GW_OK) status = gw_buffer_status(&own->pieces, err);
        return status == GW_OK ? link_pieces(reader, block, own, 0, err) : status;
    }
    const size_t had = own->count;
    if (status == GW_OK) status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (status == GW_OK && cells->source->time_index < 0) status = gw_block_read_places(block, err);
    if (status == GW_OK) status = gw_cells_read(cells, attribute, err);
    if (status == GW_OK) status = copy_runs(reader, cells, attribute, thread, own, err);
    return status == GW_OK ? link_pieces(reader, block, own, own->count - had, err) : status;
}

typedef struct {
    const gw_fix *fixes;
    size_t count;
    int64_t rank;
} run_of_fixes;

static int by_first_time(const void *left, const void *right)
{
    const int64_t a = ((const run_of_fixes *)left)->fixes->time_ms,
                  b = ((const run_of_fixes *)right)->fixes->time_ms;
    return (a > b) - (a < b);
}

static int by_time_and_rank(const void *left, const void *right)
{
    const ranked_fix *a = left, *b = right;
    return a->fix.time_ms != b->fix.time_ms ? (a->fix.time_ms > b->fix.time_ms ? 1 : -1)
                                            : (a->rank > b->rank) - (a->rank < b->rank);
}

/* For runs whose times overlap. */
static run_of_fixes merge(lane *own, const run_of_fixes *runs, size_t count)
{
    own->ranked.size = own->merged.size = 0;
    for (const run_of_fixes *run = runs; run < runs + count; run++)
        for (size_t i = 0; i < run->count; i++)
            gw_buffer_add(&own->ranked, &(ranked_fix){run->fixes[i], run->rank},
                          sizeof(ranked_fix));
    ranked_fix *all = (ranked_fix *)own->ranked.data;
    const size_t total = own->ranked.size / sizeof *all;
    if (total > 1) qsort(all, total, sizeof *all, by_time_and_rank);
    for (size_t i = 0; i < total; i++)
        if (i + 1 == total || all[i + 1].fix.time_ms != all[i].fix.time_ms)
            gw_buffer_add(&own->merged, &all[i].fix, sizeof(gw_fix));
    return (run_of_fixes){(const gw_fix *)own->merged.data, own->merged.size / sizeof(gw_fix), 0};
}

static void put_mover(gw_fix_reader *reader, size_t thread, uint32_t number)
{
    lane *own = &reader->lanes[thread];
    const piece *pieces = (const piece *)reader->pieces.data;
    own->pieces.size = 0;
    for (uint32_t i = reader->movers[number].last_piece; i != GW_NO_NUMBER; i = pieces[i].earlier) {
        const run_of_fixes run = {reader->lanes[pieces[i].thread].fixes + pieces[i].start,
                                  pieces[i].count, pieces[i].rank};
        __builtin_prefetch(run.fixes);
        gw_buffer_add(&own->pieces, &run, sizeof run);
    }
    run_of_fixes *runs = (run_of_fixes *)own->pieces.data;
    size_t count = own->pieces.size / sizeof *runs;
    if (count > 1) qsort(runs, count, sizeof *runs, by_first_time);
    for (size_t i = 1; i < count; i++) {
        if (runs[i - 1].fixes[runs[i - 1].count - 1].time_ms < runs[i].fixes->time_ms) continue;
        *runs = merge(own, runs, count);
        count = 1;
    }
    gw_movement *engine = reader->reading->engine;
    const int64_t newest_ms = gw_movement_time(engine, number);
    for (run_of_fixes *run = runs; run < runs + count; run++) {
        for (; run->count > 0 && run->fixes->time_ms <= newest_ms; run->count--)
            run->fixes++;
        gw_movement_put(engine, thread, number, run->fixes, run->count);
    }
}

static void put_movers(size_t thread, void *ctx)
{
    gw_fix_reader *reader = ctx;
    const gw_handles *touched = &reader->touched;
    for (size_t first; (first = reader->next += MOVERS_AT_ONCE) < touched->count + MOVERS_AT_ONCE;)
        for (size_t i = first - MOVERS_AT_ONCE; i < first && i < touched->count; i++)
            put_mover(reader, thread, touched->handles[i]);
}

static void empty_part(gw_fix_reader *reader)
{
    for (size_t i = 0; i < reader->touched.count; i++)
        reader->movers[reader->touched.handles[i]].last_piece = GW_NO_NUMBER;
    for (size_t i = 0; i < GW_MOST_THREADS; i++)
        reader->lanes[i].count = 0;
    reader->touched.count = reader->pieces.size = reader->fixes = reader->next = 0;
    reader->first_ms = INT64_MAX;
    reader->last_ms = INT64_MIN;
    reader->is_full = false;
}

static gw_status put_part(gw_fix_reader *reader, int64_t until_ms, gw_error *err)
{
    gw_movement *engine = reader->reading->engine;
    gw_run_in_parallel(gw_threads_for(reader->fixes, FIXES_PER_THREAD), put_movers, reader);
    for (const lane *own = reader->lanes; own < reader->lanes + GW_MOST_THREADS; own++)
        if (own->pieces.failed || own->ranked.failed || own->merged.failed)
            return gw_fail_memory(err);
    for (uint32_t i = 0; i < reader->mover_count; i++)
        if (reader->movers[i].is_wanted) gw_movement_pass(engine, i, until_ms);
    return gw_movement_compare(engine, until_ms, err);
}

static gw_status list_ids(const gw_fix_reading *reading, size_t side, gw_buffer *ids, gw_error *err)
{
    for (size_t i = 0; reading->wanted && i < reading->wanted->count; i++) {
        const gw_mover_name name = gw_movement_name(reading->engine, reading->wanted->handles[i]);
        if (name.is_of_other_type == side) gw_buffer_add(ids, &name.id, sizeof name.id);
    }
    return gw_buffer_status(ids, err);
}

/* The first type ends the part where it likes. */
static gw_status scan_part(gw_fix_reader *reader, const gw_buffer *ids, gw_scan_part *part,
                           int64_t to_ms, gw_error *err)
{
    const gw_fix_reading *reading = reader->reading;
    gw_status status = GW_OK;
    part->until_ms = to_ms;
    empty_part(reader);
    for (size_t side = 0; status == GW_OK && side < GW_FIX_SOURCES; side++) {
        reader->source = &reading->sources[side];
        if (!reader->source->type || (reading->wanted && ids[side].size == 0)) continue;
        gw_scan_part own = {(const gw_text *)ids[side].data, ids[side].size / sizeof(gw_text),
                            side ? 0 : part->least, part->most, .until_ms = 0};
        gw_basis basis = {0};
        gw_history_query query = reader->source->query;
        query.from_ms = &reader->from_ms;
        query.to_ms = &part->until_ms;
        query.basis = &basis;
        query.corrected = true;
        status = gw_type_scan_part(reader->source->type, &query, &own, take_block, reader, err);
        if (status == GW_OK && side == 0) *part = own;
        if (side) basis.gone_from = gw_type_schema(reader->source->type)->name;
        if (status == GW_OK && reading->basis) gw_basis_include(reading->basis, basis);
    }
    return status;
}

static gw_status read_parts(gw_fix_reader *reader, const gw_buffer *ids, gw_error *err)
{
    const gw_fix_reading *reading = reader->reading;
    double breadth = reading->sources->query.id ? SELECTIVE : 1, all = 0;
    bool goes_on = true;
    for (int64_t to_ms = reading->to_ms; goes_on;) {
        gw_scan_part part = {.least = reading->seen ? 0 : (int64_t)(breadth * LEAST_FIXES),
                             .most = (int64_t)(breadth * MOST_FIXES)};
        gw_status status = scan_part(reader, ids, &part, to_ms, err);
        if (reader->is_full) {
            const int64_t middle_ms = reader->first_ms + (reader->last_ms - reader->first_ms) / 2;
            to_ms = middle_ms < reader->last_ms ? middle_ms : reader->last_ms - 1;
            breadth = 1;
            continue;
        }
        if (status == GW_OK && !reading->seen) status = put_part(reader, part.until_ms, err);
        all = fmax(all, part.ahead);
        goes_on = part.until_ms < reading->to_ms;
        if (status == GW_OK && reading->end_part)
            status =
                reading->end_part(all > 0 ? 1 - part.ahead / all : 0, &goes_on, reading->ctx, err);
        if (status != GW_OK || !goes_on) return status;
        const double fullness = (double)reader->fixes / LEAST_FIXES;
        breadth = fmin(fmax(breadth / fmax(fullness, 1.0 / GROWTH), 1), INT32_MAX);
        reader->from_ms = part.until_ms + 1;
        to_ms = reading->to_ms;
    }
    return GW_OK;
}

gw_status gw_fixes_read(gw_fix_reader *reader, const gw_fix_reading *reading, gw_error *err)
{
    reader->reading = reading;
    reader->from_ms = reading->from_ms;
    reader->mover_count = reader->touched.count = 0;
    gw_buffer ids[GW_FIX_SOURCES] = {0};
    gw_status status = know_movers(reader, !reading->wanted) ? GW_OK : gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && reading->wanted && i < reading->wanted->count; i++)
        reader->movers[reading->wanted->handles[i]].is_wanted = true;
    for (uint32_t i = 0; i < reader->mover_count; i++)
        gw_movement_rest(reading->engine, i, !reader->movers[i].is_wanted);
    for (size_t side = 0; status == GW_OK && side < GW_FIX_SOURCES; side++)
        status = list_ids(reading, side, &ids[side], err);
    if (status == GW_OK) status = read_parts(reader, ids, err);
    for (size_t side = 0; side < GW_FIX_SOURCES; side++)
        gw_buffer_free(&ids[side]);
    return status;
}
