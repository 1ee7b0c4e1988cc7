#include "analysis/fixes.h"

#include "analysis/verdicts.h"
#include "base/basis.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "base/task.h"
#include "geo/transform.h"
#include "leg/segment.h"
#include "store/versions.h"

#include <stdlib.h>

enum {
    LEAST_FIXES = 256 << 10, /* In a part, unless the span ends. It ends with a slab if it can. */
    MOST_FIXES = 4 << 20,
    TOO_MANY_FIXES = 3 * MOST_FIXES, /* Then it starts again, on a shorter span. */
    GROWTH = 8,
    SELECTIVE = 64, /* So many times more is looked through at first for one id. */
    FIXES_PER_THREAD = 16 << 10,
    MOVERS_AT_ONCE = 32,
    IDS_AT_ONCE = 64,
    FIXES_AHEAD = 32
};

/* Fixes of one feature, from one block and in order of time. */
typedef struct {
    int64_t first_ms;
    int64_t rank;     /* Of two fixes at one time, that of the greater counts. */
    uint32_t count;   /* Until the pieces are linked, `earlier` is the run of the block. */
    uint32_t earlier; /* The feature's piece that was added before, or GW_NO_NUMBER. */
    uint32_t start;
    uint16_t thread;
    bool starts_segment; /* Then it has one fix. */
} piece;

typedef struct {
    gw_fix fix;
    const piece *from;
} ranked_fix;

typedef struct {
    _Alignas(128) gw_fix *fixes;
    size_t count, capacity;
    gw_buffer pieces, ranked;
    gw_buffer gathered; /* The fixes of the feature at hand that have yet to be put. */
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
        gw_buffer_free(&own->gathered);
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
    return status == GW_OK ? gw_fix_point(&value, crs, own, point, err) : status;
}

/* A block whose fixes are being copied. */
typedef struct {
    const gw_fix_reader *reader;
    const gw_cells *cells;
    int attribute;
    bool has_points; /* In the CRS of the results. */
    lane *own;
} copying;

/* Completes `made` with the chosen rows, and adds it if there are any. */
static gw_status copy_piece(const copying *job, size_t row, size_t end, piece made, gw_error *err)
{
    const gw_block *block = job->cells->block;
    const int64_t *times = gw_block_numbers(block, GW_COLUMN_TIME);
    /* Copies stay in registers. */
    const gw_column column = *gw_cells_column(job->cells, job->attribute);
    const uint8_t *chosen = block->chosen;
    const bool has_points = job->has_points;
    lane *own = job->own;
    gw_fix *const first = own->fixes + own->count, *at = first;
    size_t last = 0;
    for (int64_t last_ms = INT64_MIN; row < end; row++) {
        if (!chosen[row]) continue;
        if (times[row] == last_ms) at--;
        __builtin_prefetch(at + 4 * FIXES_AHEAD, 1);
        if (has_points && gw_column_has_number(&column, row)) {
            at->point = gw_column_point(&column, row);
        } else {
            gw_point point;
            const gw_status status =
                read_point(job->reader, job->cells, job->attribute, row, &point, err);
            if (status != GW_OK) return status;
            if (isnan(point.x)) {
                at += times[row] == last_ms;
                continue;
            }
            at->point = point;
        }
        at++->time_ms = last_ms = times[last = row];
    }
    if (at == first) return GW_OK;
    made.first_ms = first->time_ms;
    made.rank =
        job->cells->source->time_index >= 0 ? first->time_ms : gw_block_place(block, last).offset;
    made.count = (uint32_t)(at - first);
    made.start = (uint32_t)own->count;
    own->count += made.count;
    gw_buffer_add(&own->pieces, &made, sizeof made);
    return GW_OK;
}

/* Copies the run up to its last start of a segment, and sets `row` to the rest. */
static gw_status copy_segments(const copying *job, int mark, size_t *row, size_t end, piece made,
                               gw_error *err)
{
    piece start = made;
    start.starts_segment = true;
    gw_status status = GW_OK;
    for (size_t at = *row; status == GW_OK && at < end; at++) {
        gw_value value = {0};
        if (job->cells->block->chosen[at])
            status = gw_cells_value(job->cells, mark, at, &value, err);
        if (status != GW_OK || !gw_is_segment_mark(value)) continue;
        status = copy_piece(job, *row, at, made, err);
        if (status == GW_OK) status = copy_piece(job, at, *row = at + 1, start, err);
    }
    return status;
}

static gw_status copy_runs(gw_fix_reader *reader, const gw_cells *cells, size_t thread,
                           gw_error *err)
{
    const gw_schema *schema = gw_type_schema(reader->source->type);
    const int mark = gw_segment_attribute(schema);
    const gw_runs *runs = &cells->block->context.runs;
    lane *own = &reader->lanes[thread];
    /* Room that is not written costs nothing, and growing would copy. */
    const size_t needed = own->count + cells->block->rows;
    if (!GW_RESERVE_PAGES(own->fixes, own->capacity,
                          needed > FIXES_PER_THREAD && needed < LEAST_FIXES ? LEAST_FIXES : needed))
        return gw_fail_memory(err);
    gw_status status = gw_cells_read(cells, schema->geometry_index, err);
    if (status == GW_OK && mark >= 0) status = gw_cells_read(cells, mark, err);
    if (status != GW_OK) return status;
    const copying job = {reader, cells, schema->geometry_index,
                         gw_cells_column(cells, schema->geometry_index)->form == GW_FORM_POINT &&
                             gw_crs_equals(&cells->source->crs,
                                           &gw_type_schema(reader->reading->sources->type)->crs),
                         own};
    for (uint32_t run = 0; status == GW_OK && run < runs->count; run++) {
        const piece made = {.earlier = run, .thread = (uint16_t)thread};
        size_t row = runs->starts[run];
        if (mark >= 0) status = copy_segments(&job, mark, &row, runs->starts[run + 1], made, err);
        if (status == GW_OK) status = copy_piece(&job, row, runs->starts[run + 1], made, err);
    }
    return status == GW_OK ? gw_buffer_status(&own->pieces, err) : status;
}

/* False if memory has run out. */
static bool link_piece(gw_fix_reader *reader, gw_mover_name name, uint32_t number, piece made)
{
    const gw_fix_reading *reading = reader->reading;
    if (number == GW_NO_NUMBER && !reading->wanted)
        number = gw_movement_find(reading->engine, name);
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
    for (size_t left = own->pieces.size / sizeof *pieces, count; is_done && left > 0;
         left -= count, pieces += count) {
        gw_mover_name names[IDS_AT_ONCE];
        uint32_t numbers[IDS_AT_ONCE];
        count = left < IDS_AT_ONCE ? left : IDS_AT_ONCE;
        for (size_t i = 0; i < count; i++)
            names[i] = (gw_mover_name){gw_block_id(block, pieces[i].earlier),
                                       reader->source != reader->reading->sources};
        gw_movement_find_all(reader->reading->engine, names, count, numbers);
        for (size_t i = 0; is_done && i < count; i++)
            is_done = link_piece(reader, names[i], numbers[i], pieces[i]);
    }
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
    if (status == GW_OK) status = copy_runs(reader, cells, thread, err);
    return status == GW_OK ? link_pieces(reader, block, own, own->count - had, err) : status;
}

static int by_first_time(const void *left, const void *right)
{
    const int64_t a = ((const piece *)left)->first_ms, b = ((const piece *)right)->first_ms;
    return (a > b) - (a < b);
}

static int by_time_and_rank(const void *left, const void *right)
{
    const ranked_fix *a = left, *b = right;
    return a->fix.time_ms != b->fix.time_ms
               ? (a->fix.time_ms > b->fix.time_ms ? 1 : -1)
               : (a->from->rank > b->from->rank) - (a->from->rank < b->from->rank);
}

static const gw_fix *fixes_of(const gw_fix_reader *reader, const piece *part)
{
    return reader->lanes[part->thread].fixes + part->start;
}

static void put_gathered(gw_fix_reader *reader, size_t thread, uint32_t number)
{
    gw_buffer *gathered = &reader->lanes[thread].gathered;
    gw_movement *engine = reader->reading->engine;
    const gw_fix *fixes = (const gw_fix *)gathered->data;
    size_t left = gathered->size / sizeof *fixes;
    for (const int64_t newest_ms = gw_movement_time(engine, number);
         left > 0 && fixes->time_ms <= newest_ms; left--)
        fixes++;
    gw_movement_put(engine, thread, number, fixes, left);
    gathered->size = 0;
}

/* The engine is quickest with many fixes at once. */
static void gather(gw_fix_reader *reader, size_t thread, uint32_t number, const piece *from,
                   const gw_fix *fixes, size_t count)
{
    gw_movement *engine = reader->reading->engine;
    if (!from->starts_segment) {
        gw_buffer_add(&reader->lanes[thread].gathered, fixes, count * sizeof *fixes);
        return;
    }
    put_gathered(reader, thread, number);
    if (fixes->time_ms > gw_movement_time(engine, number))
        gw_movement_start_segment(engine, thread, number, fixes);
}

/* For pieces whose times overlap. */
static void merge(gw_fix_reader *reader, size_t thread, uint32_t number, const piece *pieces,
                  size_t count)
{
    gw_buffer *ranked = &reader->lanes[thread].ranked;
    ranked->size = 0;
    for (const piece *part = pieces; part < pieces + count; part++)
        for (size_t i = 0; i < part->count; i++)
            gw_buffer_add(ranked, &(ranked_fix){fixes_of(reader, part)[i], part},
                          sizeof(ranked_fix));
    ranked_fix *all = (ranked_fix *)ranked->data;
    const size_t total = ranked->size / sizeof *all;
    if (total > 1) qsort(all, total, sizeof *all, by_time_and_rank);
    for (size_t i = 0; i < total; i++)
        if (i + 1 == total || all[i + 1].fix.time_ms != all[i].fix.time_ms)
            gather(reader, thread, number, all[i].from, &all[i].fix, 1);
}

static void sort_pieces(piece *pieces, size_t count)
{
    enum { FEW = 24 };
    if (count > FEW) qsort(pieces, count, sizeof *pieces, by_first_time);
    for (size_t i = 1; i < count; i++) {
        const piece moved = pieces[i];
        size_t at = i;
        for (; at > 0 && pieces[at - 1].first_ms > moved.first_ms; at--)
            pieces[at] = pieces[at - 1];
        pieces[at] = moved;
    }
}

static void put_mover(gw_fix_reader *reader, size_t thread, uint32_t number, piece *pieces,
                      size_t count)
{
    sort_pieces(pieces, count);
    bool overlap = false;
    for (const piece *part = pieces; part + 1 < pieces + count; part++)
        overlap |= part[1].first_ms <= fixes_of(reader, part)[part->count - 1].time_ms;
    if (overlap) merge(reader, thread, number, pieces, count);
    for (const piece *part = pieces; !overlap && part < pieces + count; part++)
        gather(reader, thread, number, part, fixes_of(reader, part), part->count);
    put_gathered(reader, thread, number);
}

/* A few features at a time, so that their memory is on its way while the first are worked on. */
static void put_movers(size_t thread, void *ctx)
{
    gw_fix_reader *reader = ctx;
    gw_buffer *own = &reader->lanes[thread].pieces;
    const piece *pieces = (const piece *)reader->pieces.data;
    const size_t total = reader->touched.count;
    for (size_t first; (first = (reader->next += MOVERS_AT_ONCE) - MOVERS_AT_ONCE) < total;) {
        const uint32_t *numbers = reader->touched.handles + first;
        const size_t count = total - first < MOVERS_AT_ONCE ? total - first : MOVERS_AT_ONCE;
        size_t starts[MOVERS_AT_ONCE + 1] = {0};
        own->size = 0;
        for (size_t k = 0; k < count; k++) {
            for (uint32_t i = reader->movers[numbers[k]].last_piece; i != GW_NO_NUMBER;
                 i = pieces[i].earlier)
                gw_buffer_add(own, &pieces[i], sizeof *pieces);
            starts[k + 1] = own->size / sizeof *pieces;
        }
        piece *listed = (piece *)own->data;
        for (size_t k = 0; k < count && !own->failed; k++) {
            if (k + 1 < count) gw_movement_expect(reader->reading->engine, numbers[k + 1]);
            for (size_t i = starts[k + 1]; k + 1 < count && i < starts[k + 2]; i++)
                for (size_t at = 0; at < listed[i].count && at < FIXES_AHEAD; at += 2)
                    __builtin_prefetch(fixes_of(reader, &listed[i]) + at);
            put_mover(reader, thread, numbers[k], listed + starts[k], starts[k + 1] - starts[k]);
        }
    }
}

static void empty_part(gw_fix_reader *reader)
{
    for (size_t i = 0; i < reader->touched.count; i++)
        reader->movers[reader->touched.handles[i]].last_piece = GW_NO_NUMBER;
    for (size_t i = 0; i < GW_MOST_THREADS; i++)
        reader->lanes[i].count = 0;
    reader->touched.count = reader->pieces.size = reader->fixes = 0;
    reader->next = 0;
    reader->first_ms = INT64_MAX;
    reader->last_ms = INT64_MIN;
    reader->is_full = false;
}

static gw_status put_part(gw_fix_reader *reader, int64_t until_ms, gw_error *err)
{
    gw_movement *engine = reader->reading->engine;
    gw_run_in_parallel(
        gw_movement_may_spread(engine) ? gw_threads_for(reader->fixes, FIXES_PER_THREAD) : 1,
        put_movers, reader);
    for (const lane *own = reader->lanes; own < reader->lanes + GW_MOST_THREADS; own++)
        if (own->pieces.failed || own->ranked.failed || own->gathered.failed)
            return gw_fail_memory(err);
    for (uint32_t i = 0; i < reader->mover_count; i++)
        if (reader->movers[i].is_wanted) gw_movement_pass(engine, i, until_ms);
    const gw_status status = gw_movement_check(engine, err);
    return status == GW_OK ? gw_movement_compare(engine, until_ms, err) : status;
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
        if (status == GW_OK)
            status = gw_verdicts_read(reading->engine, reading->sources, &reader->touched,
                                      reader->from_ms, part.until_ms, err);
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
