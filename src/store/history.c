/* Every version in a span of time. */
#include "base/clock.h"
#include "base/task.h"
#include "filter/amend.h"
#include "history/window.h"
#include "store/basis.h"
#include "store/catch_up.h"
#include "store/lens.h"
#include "store/versions.h"
#include "view/plan.h"

#include <geowake/history.h>

typedef struct {
    gw_decoder decoder;
    gw_lens lens;
    gw_scope scope;
    gw_query query;
    gw_plan plan;
    gw_stride stride;
    gw_feature_fn visit;
    void *ctx;
    gw_update_sink sink; /* In place of `visit`. */
    size_t left;         /* 0 once the caller has had enough. */
    gw_basis *basis;
    bool is_corrected;
} listing;

static gw_status take(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    listing *job = ctx;
    gw_status status = gw_lens_pass(&job->lens, &updates, count, err);
    if (status == GW_OK && job->sink.take)
        return job->sink.take(updates, count, job->sink.ctx, err);
    for (const gw_update *update = updates;
         status == GW_OK && job->left && update < updates + count; update++) {
        if (gw_stride_ends(&job->stride)) status = gw_task_check(err);
        if (status != GW_OK || gw_update_is_hidden(update)) continue;
        /* Entries keep a NUL after each id. */
        gw_feature feature = {.schema = job->scope.schema,
                              .id = (const char *)update->key.data,
                              .packed = update->packed.data,
                              .time_ms = update->time_ms,
                              .log_time_ms = update->place.log_time_ms,
                              .distance_m = NAN};
        bool matches = false;
        status = gw_plan_test(&job->plan, &feature, &matches, err);
        if (status == GW_OK && matches)
            job->left = job->visit(&feature, job->ctx) ? job->left - 1 : 0;
    }
    return status;
}

static gw_status make_plan(listing *job, gw_error *err)
{
    gw_plan_close(&job->plan);
    gw_status status = gw_lens_focus(&job->lens, job->decoder.schema, err);
    if (status != GW_OK) return status;
    job->scope =
        (gw_scope){.schema = job->lens.schema, .oldest_ms = INT64_MIN, .of_versions = true};
    status = gw_plan_open(&job->plan, &job->scope, &job->query, err);
    return status;
}

/* A span with no start begins with what is left. */
static gw_status check_held(gw_type *type, const gw_tally *tally, const gw_span *span,
                            gw_error *err)
{
    const char *name = gw_type_schema(type)->name;
    if (span->from_ms < GW_TIME_MIN &&
        gw_tally_check_held(tally, name, span->to_ms, span->to_ms, NULL) == GW_OK)
        return GW_OK;
    return gw_tally_check_held(tally, name, span->from_ms, span->to_ms, err);
}

static gw_status list(gw_type *type, listing *job, gw_span span, gw_error *err)
{
    gw_window window = {0};
    gw_entries *entries = &window.entries;
    const int64_t known_ms = gw_filter_known_at(job->query.filter);
    span.known_ms = &known_ms;
    span.is_corrected = job->is_corrected;
    gw_status status = make_plan(job, err);
    for (int64_t earliest_ms = GW_TIME_MIN; status == GW_OK && job->left;
         earliest_ms = gw_tally_earliest(&window.tally)) {
        status = gw_window_read(&window, &type->history, &job->decoder, &span, err);
        /* At first, and again if pruning may have overtaken a slow caller. */
        if (status == GW_OK && gw_tally_earliest(&window.tally) != earliest_ms) {
            status = check_held(type, &window.tally, &span, err);
            gw_basis_include(job->basis,
                             gw_span_basis(type, &window.tally, span.from_ms, span.to_ms));
        }
        if (status == GW_OK && job->decoder.schema != job->lens.source)
            status = make_plan(job, err);
        if (status == GW_OK)
            status = gw_entries_emit(entries, entries->all, entries->count, &job->decoder,
                                     (gw_update_sink){take, job}, err);
        if (window.until_ms == span.to_ms) break;
        span.from_ms = window.until_ms + 1;
    }
    gw_window_free(&window);
    return status;
}

static gw_status run(gw_type *type, listing *job, gw_span span, gw_error *err)
{
    gw_catch_up caught;
    gw_status status = gw_type_catch_up(type, span.to_ms, &caught, err);
    if (status != GW_OK) return status;
    *job->basis = gw_type_basis(type);
    gw_basis_include(job->basis, caught.basis);
    job->decoder = gw_type_decoder(type->source, true);
    job->lens.type = type;
    status = list(type->source, job, span, err);
    gw_plan_close(&job->plan);
    gw_lens_free(&job->lens);
    return status;
}

gw_status gw_type_versions(gw_type *type, gw_update_sink sink, gw_error *err)
{
    listing job = {.sink = sink, .left = SIZE_MAX, .basis = &(gw_basis){0}};
    return run(type, &job, (gw_span){INT64_MIN, INT64_MAX, .probe = &job.plan.probe}, err);
}

gw_status gw_type_history(gw_type *type, const gw_history_query *query, gw_feature_fn visit,
                          void *ctx, gw_error *err)
{
    static const gw_history_query everything;
    if (!visit) return gw_fail(err, GW_ERR_INVALID, "history: visit is NULL");
    if (!query) query = &everything;
    gw_basis unasked = {0};
    listing job = {
        .basis = query->basis ? query->basis : &unasked,
        .query = {.id = query->id, .box = query->box, .filter = query->filter, .crs = query->crs},
        .is_corrected = query->corrected,
        .visit = visit,
        .ctx = ctx,
        .left = query->limit ? query->limit : SIZE_MAX};
    const gw_span span = {query->from_ms ? *query->from_ms : INT64_MIN,
                          query->to_ms ? *query->to_ms : INT64_MAX, .probe = &job.plan.probe};
    if (span.from_ms > span.to_ms)
        return gw_fail(err, GW_ERR_INVALID, "the span ends before it begins");
    if (query->sort)
        return gw_fail(err, GW_ERR_INVALID, "only groups can be sorted: versions go by time");
    const gw_status status = run(type, &job, span, err);
    const gw_notifier *notifier = status == GW_OK ? &type->store->notifier : NULL;
    if (notifier)
        gw_basis_explain(&unasked, gw_type_schema(type)->name, notifier->notice, notifier->ctx);
    return status;
}
