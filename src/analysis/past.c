#include "analysis/past.h"

#include "base/basis.h"
#include "base/clock.h"

#include <stdlib.h>

enum { MOST_LOOKS = 32 };

typedef struct {
    const gw_past_run *run;
    gw_movement *engine;
    gw_fix_reader *reader;
    int64_t from_ms, to_ms, earliest_ms;
    gw_handles concerned; /* The features that may have rows in the span. */
    gw_handles pending, next;
    /* By feature: how many looks back it needs; later, until when it has been read. */
    int64_t *marks;
    bool goes_on;
} job;

static void end_job(job *j)
{
    gw_fix_reader_free(j->reader);
    free(j->concerned.handles);
    free(j->pending.handles);
    free(j->next.handles);
    free(j->marks);
}

static int64_t look_ms(int looks)
{
    int64_t length_ms = GW_FIRST_LOOK_MS;
    while (--looks > 0 && length_ms < 2 * GW_TIME_MAX)
        length_ms *= GW_LOOK_GROWTH;
    return length_ms;
}

static bool note_time(const gw_feature *feature, void *time_ms)
{
    if (gw_feature_time(feature) < *(int64_t *)time_ms)
        *(int64_t *)time_ms = gw_feature_time(feature);
    return false;
}

gw_status gw_past_find_first(gw_type *type, gw_history_query query, int64_t *first_ms,
                             gw_error *err)
{
    query.limit = 1;
    return gw_type_history(type, &query, note_time, first_ms, err);
}

/* The same for the run's sources, whatever the filter. */
static gw_status find_first(const gw_past_run *run, int64_t from_ms, int64_t to_ms, gw_basis *basis,
                            int64_t *first_ms, gw_error *err)
{
    gw_status status = GW_OK;
    for (const gw_fix_source *source = run->sources;
         status == GW_OK && source < run->sources + GW_FIX_SOURCES && source->type; source++) {
        gw_basis own = {0};
        const gw_history_query query = {&from_ms, &to_ms, source->query.id, .basis = &own};
        status = gw_past_find_first(source->type, query, first_ms, err);
        if (source != run->sources) own.gone_from = gw_type_schema(source->type)->name;
        if (basis) gw_basis_include(basis, own);
    }
    return status;
}

gw_status gw_past_check(const gw_past_run *run, gw_error *err)
{
    return find_first(run, run->options.from_ms, run->options.to_ms, run->basis, &(int64_t){0},
                      err);
}

static gw_status end_part(double done, bool *goes_on, void *ctx, gw_error *err)
{
    job *j = ctx;
    const gw_status status = j->run->take(j->engine, done, false, &j->goes_on, j->run->ctx, err);
    *goes_on &= j->goes_on;
    return status;
}

static gw_status end_later_part(double done, bool *goes_on, void *ctx, gw_error *err)
{
    (void)done;
    return end_part(1, goes_on, ctx, err);
}

static gw_fix_reading reading_of(job *j, int64_t from_ms, int64_t to_ms, const gw_handles *wanted)
{
    return (gw_fix_reading){j->run->sources, j->engine, from_ms, to_ms, wanted, .ctx = j};
}

typedef struct {
    job *job;
    size_t side;
    bool has_failed;
} roll_call;

static bool add_if_absent(const gw_feature *feature, void *ctx)
{
    roll_call *call = ctx;
    job *j = call->job;
    const gw_mover_name name = {gw_text_of(gw_feature_id(feature)), call->side};
    uint32_t number = gw_movement_find(j->engine, name);
    if (number == GW_NO_NUMBER)
        number = gw_movement_add(j->engine, name, j->run->sources[call->side].roles);
    else if (j->marks[number])
        return true;
    call->has_failed = number == GW_NO_NUMBER || !gw_handles_add(&j->pending, number);
    return !call->has_failed;
}

/* Lists in `pending` those that were there at the start of the span, and have no fix in it. */
static gw_status find_absent(job *j, size_t side, gw_error *err)
{
    const gw_fix_source *source = &j->run->sources[side];
    const gw_history_query *own = &source->query;
    const gw_replay_options then = {&j->from_ms, .read_behind_ms = GW_TIME_MAX - GW_TIME_MIN};
    gw_query query = {.id = own->id, .filter = own->filter, .crs = own->crs};
    roll_call call = {j, side, false};
    gw_view *view;
    gw_status status = gw_view_open_replay(source->type, &then, &view, err);
    if (status != GW_OK) return status;
    status = gw_view_query(view, &query, add_if_absent, &call, err);
    /* A state lacks what only versions have, such as their log times. */
    query.filter = NULL;
    if (status == GW_ERR_INVALID && j->pending.count == 0)
        status = gw_view_query(view, &query, add_if_absent, &call, err);
    gw_view_close(view);
    return call.has_failed ? gw_fail_memory(err) : status;
}

static gw_status mark_concerned(job *j, gw_error *err)
{
    free(j->marks);
    if (!(j->marks = calloc(gw_movement_count(j->engine) + 1, sizeof *j->marks)))
        return gw_fail_memory(err);
    for (size_t i = 0; i < j->concerned.count; i++)
        j->marks[j->concerned.handles[i]] = 1;
    return GW_OK;
}

static int64_t end_of_look(const job *j, int looks)
{
    return j->to_ms + look_ms(looks) < gw_now_ms() ? j->to_ms + look_ms(looks) : INT64_MAX;
}

/* A leg, and so a stop or a visit, can go right across the span. */
static gw_status find_concerned(job *j, gw_error *err)
{
    gw_fix_reading reading = reading_of(j, j->from_ms, j->to_ms, NULL);
    reading.seen = &j->concerned;
    gw_status status = gw_fixes_read(j->reader, &reading, err);
    if (status == GW_OK) status = mark_concerned(j, err);
    if (j->to_ms == INT64_MAX || j->run->options.kind == GW_LINES) return status;
    for (size_t side = 0; status == GW_OK && side < GW_FIX_SOURCES; side++)
        if (j->run->sources[side].type) status = find_absent(j, side, err);
    reading.wanted = &j->pending;
    for (int looks = 1; status == GW_OK && j->pending.count && reading.to_ms < INT64_MAX; looks++) {
        reading.from_ms = reading.to_ms + 1;
        reading.to_ms = end_of_look(j, looks);
        status = gw_fixes_read(j->reader, &reading, err);
        if (status == GW_OK) status = mark_concerned(j, err);
        size_t kept = 0;
        for (size_t i = 0; status == GW_OK && i < j->pending.count; i++)
            if (!j->marks[j->pending.handles[i]])
                j->pending.handles[kept++] = j->pending.handles[i];
        j->pending.count = kept;
    }
    return status == GW_OK ? mark_concerned(j, err) : status;
}

static gw_status list_marked(job *j, int64_t least, gw_error *err)
{
    j->pending.count = 0;
    for (size_t i = 0; i < j->concerned.count; i++)
        if (j->marks[j->concerned.handles[i]] >= least &&
            !gw_handles_add(&j->pending, j->concerned.handles[i]))
            return gw_fail_memory(err);
    return GW_OK;
}

/* Those of the pending features that this look leaves unsettled need another. So do all, if one
 * reports so seldom that it may meet others before they are certain. */
static gw_status probe(job *j, int looks, int64_t *latest_sure_ms, gw_error *err)
{
    gw_movement_options options = j->run->options;
    options.is_probing = true;
    gw_fix_reading reading = reading_of(j, j->from_ms - look_ms(looks), j->from_ms - 1, &j->next);
    gw_status status = gw_movement_new(&options, &reading.engine, err);
    if (status != GW_OK) return status;
    gw_movement *engine = reading.engine;
    j->next.count = 0;
    for (uint32_t i = 0; status == GW_OK && i < j->pending.count; i++)
        if (gw_movement_add(engine, gw_movement_name(j->engine, j->pending.handles[i]),
                            gw_movement_roles(j->engine, j->pending.handles[i])) == GW_NO_NUMBER ||
            !gw_handles_add(&j->next, i))
            status = gw_fail_memory(err);
    if (status == GW_OK) status = gw_fixes_read(j->reader, &reading, err);
    const bool starts_again = status == GW_OK && gw_movement_horizon(engine) <= *latest_sure_ms;
    for (size_t i = 0; starts_again && i < j->concerned.count; i++)
        j->marks[j->concerned.handles[i]] = looks + 1;
    if (starts_again) *latest_sure_ms = INT64_MIN;
    for (uint32_t i = 0; status == GW_OK && !starts_again && i < j->pending.count; i++) {
        if (!gw_movement_is_settled(engine, i))
            j->marks[j->pending.handles[i]] = looks + 1;
        else if (gw_movement_sure_from(engine, i) > *latest_sure_ms)
            *latest_sure_ms = gw_movement_sure_from(engine, i);
    }
    gw_movement_free(engine);
    return status;
}

static gw_status warm_up(job *j, gw_error *err)
{
    j->earliest_ms = j->from_ms;
    gw_status status = find_first(j->run, INT64_MIN, j->from_ms, NULL, &j->earliest_ms, err);
    if (status != GW_OK || j->earliest_ms == j->from_ms) return status;
    status = find_concerned(j, err);
    int looks = 1;
    for (int64_t latest_sure_ms = INT64_MIN; status == GW_OK; looks++) {
        status = list_marked(j, looks, err);
        if (j->pending.count == 0 || j->from_ms - look_ms(looks) <= j->earliest_ms) break;
        if (status == GW_OK) status = probe(j, looks, &latest_sure_ms, err);
    }
    for (; status == GW_OK && looks > 0; looks--) {
        const gw_fix_reading reading =
            reading_of(j, j->from_ms - look_ms(looks),
                       j->from_ms - (looks > 1 ? look_ms(looks - 1) : 0) - 1, &j->pending);
        status = list_marked(j, looks, err);
        if (status == GW_OK && j->pending.count) status = gw_fixes_read(j->reader, &reading, err);
    }
    return status;
}

/* An encounter may come to need a feature again that had been left. */
static gw_status wind_down(job *j, gw_error *err)
{
    const uint32_t count = gw_movement_count(j->engine);
    j->concerned.count = 0;
    gw_status status = mark_concerned(j, err);
    for (uint32_t i = 0; status == GW_OK && i < count; i++)
        j->marks[i] = j->to_ms;
    for (int looks = 1; status == GW_OK && j->goes_on; looks += looks < MOST_LOOKS) {
        gw_fix_reading reading = reading_of(j, INT64_MAX, end_of_look(j, looks), &j->pending);
        reading.end_part = end_later_part;
        j->pending.count = 0;
        for (uint32_t i = 0; i < count; i++) {
            if (j->marks[i] == INT64_MAX || !gw_movement_awaits(j->engine, i)) continue;
            if (!gw_handles_add(&j->pending, i)) return gw_fail_memory(err);
            if (j->marks[i] < reading.from_ms) reading.from_ms = j->marks[i] + 1;
            j->marks[i] = reading.to_ms;
        }
        if (j->pending.count == 0) break;
        status = gw_fixes_read(j->reader, &reading, err);
    }
    return status;
}

static gw_status read_span(job *j, gw_error *err)
{
    const gw_past_run *run = j->run;
    gw_movement *engine = j->engine;
    for (size_t i = 0; i < run->id_count; i++) {
        const gw_mover_name name = {run->ids[i], false};
        if (gw_movement_find(engine, name) == GW_NO_NUMBER &&
            gw_movement_add(engine, name, run->sources->roles | GW_SEEKS) == GW_NO_NUMBER)
            return gw_fail_memory(err);
    }
    gw_status status = j->from_ms > GW_TIME_MIN ? warm_up(j, err) : GW_OK;
    gw_fix_reading reading = reading_of(j, j->from_ms, j->to_ms, NULL);
    reading.basis = run->basis;
    reading.end_part = end_part;
    if (status == GW_OK) status = gw_fixes_read(j->reader, &reading, err);
    if (status == GW_OK && j->to_ms < INT64_MAX) status = wind_down(j, err);
    if (status == GW_OK && j->goes_on) status = gw_movement_finish(engine, err);
    return status == GW_OK ? run->take(engine, 1, true, &j->goes_on, run->ctx, err) : status;
}

gw_status gw_past_read(const gw_past_run *run, gw_movement *engine, gw_error *err)
{
    const int64_t from_ms = run->options.from_ms, to_ms = run->options.to_ms;
    job j = {run,
             engine,
             gw_fix_reader_new(),
             from_ms < GW_TIME_MAX ? from_ms : GW_TIME_MAX,
             to_ms <= GW_TIME_MAX ? to_ms : INT64_MAX,
             .goes_on = true};
    const gw_status status = j.reader ? read_span(&j, err) : gw_fail_memory(err);
    end_job(&j);
    return status;
}
