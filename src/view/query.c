#include "view/query.h"

#include "base/files.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/task.h"
#include "geo/geometry.h"

#include <stdatomic.h>

enum {
    SPARE_NEIGHBOURS = 8, /* Bounds are a little short, so the first try takes a few more. */
    RETRY_FACTOR = 8,
    WORTH_A_THREAD = 25000, /* Features to count. */
    COUNTED_AT_ONCE = 256,
    VISITS_BETWEEN_CHECKS = 64,
    MOST_STEERING_BOXES = 16
};

/* Close both after a failure too. `sorter` has no keys if the results have no order. */
static gw_status prepare(gw_plan *plan, gw_sorter *sorter, const gw_scope *scope,
                         const gw_query *query, gw_error *err)
{
    gw_status status = gw_plan_open(plan, scope, query, err);
    *sorter = (gw_sorter){.limit = plan->query.limit};
    if (status == GW_OK)
        status = gw_sorter_parse(sorter, plan->query.sort, scope->schema, plan->ruler, err);
    if (plan->ruler) gw_sorter_add_key(sorter, (gw_sort_key){.index = GW_SORT_BY_DISTANCE});
    return status;
}

static bool nearest_first(const gw_sorter *sorter)
{
    return sorter->key_count && sorter->keys[0].index == GW_SORT_BY_DISTANCE &&
           !sorter->keys[0].descending;
}

/* Whether to ask the R-tree for the nearest, instead of ranking all that the probe collects. */
static bool searches_outward(const gw_plan *plan, const gw_sorter *sorter)
{
    return sorter->limit && nearest_first(sorter) && (plan->probe.all || plan->probe.box_count);
}

/* Whether to steer the search away from where the probe says that no match can be. */
static bool steers(const gw_probe *probe)
{
    return !probe->all && !probe->id_count && probe->box_count <= MOST_STEERING_BOXES;
}

static size_t boxes_within(double metres, gw_box boxes[2], const void *plan)
{
    return gw_ruler_boxes(((const gw_plan *)plan)->ruler, metres, boxes);
}

/* Bounds are in square metres, which spares a root for each box. */
static void steered_bounds(const gw_rtree_boxes *boxes, double *restrict bounds, const void *ctx)
{
    const gw_plan *plan = ctx;
    gw_ruler_squared_bounds(plan->ruler, boxes, bounds);
    for (size_t i = 0; steers(&plan->probe) && i < boxes->count; i++) {
        const gw_box box = gw_rtree_box_at(boxes, i);
        if (!gw_probe_meets(&plan->probe, &box)) bounds[i] = INFINITY;
    }
}

static gw_status rank(gw_match_taker *sink, const gw_stored *stored, const gw_feature *feature,
                      gw_error *err)
{
    gw_sorter *sorter = sink->ctx;
    const gw_status status = gw_sorter_add(sorter, stored, feature, err);
    if (sorter->trimmed && nearest_first(sorter))
        sink->farthest_m = gw_sorter_row(sorter, sorter->limit - 1)->distance_m;
    return status;
}

/* The rows borrow from `selection`, which the caller releases. */
static gw_status select_and_rank(const gw_plan *plan, const gw_probe *probe, gw_sorter *sorter,
                                 gw_selection *selection, gw_error *err)
{
    gw_match_taker sink = {.take = rank, .ctx = sorter, .measures = true, .farthest_m = INFINITY};
    gw_status status = plan->scope->select(plan->scope, probe, selection, err);
    if (status == GW_OK) status = gw_plan_scan(plan, selection, 0, &sink, err);
    return status == GW_OK ? gw_sorter_finish(sorter, err) : status;
}

/* Whether no feature left out, which is at least `rest` away, can be among the results. */
static bool is_certain(const gw_plan *plan, const gw_sorter *sorter, double rest)
{
    return isinf(rest) || (plan->query.within_m && *plan->query.within_m < rest) ||
           (sorter->trimmed && gw_sorter_row(sorter, sorter->limit - 1)->distance_m < rest);
}

/* Each try has a selection of its own, so the answer comes from one moment. */
static gw_status find_sorted(const gw_plan *plan, gw_sorter *sorter, gw_selection *selection,
                             gw_error *err)
{
    gw_state *state = plan->scope->state;
    /* A search for more would hold the lock longer than collecting everything does. */
    const size_t most = searches_outward(plan, sorter)
                            ? 256 + (plan->scope->unread + gw_state_count(state)) / 64
                            : 0;
    gw_probe outward = {.bounds = steered_bounds, .bound_ctx = plan, .boxes_within = boxes_within};
    outward.nearest = sorter->limit + sorter->limit / 16 + SPARE_NEIGHBOURS;
    for (; sorter->limit < most && outward.nearest <= most; outward.nearest *= RETRY_FACTOR) {
        const gw_status status = select_and_rank(plan, &outward, sorter, selection, err);
        if (status != GW_OK || is_certain(plan, sorter, sqrt(selection->rest))) return status;
        gw_sorter_clear(sorter);
        gw_state_release(state, selection);
    }
    return select_and_rank(plan, &plan->probe, sorter, selection, err);
}

static gw_status visit_sorted(const gw_plan *plan, gw_sorter *sorter, gw_feature_fn visit,
                              void *ctx, gw_error *err)
{
    const gw_scope *scope = plan->scope;
    gw_selection selection;
    gw_status status = find_sorted(plan, sorter, &selection, err);
    for (size_t i = 0; status == GW_OK && i < sorter->count; i++) {
        const gw_sort_row *row = gw_sorter_row(sorter, i);
        gw_feature feature =
            gw_stored_feature(row->stored, scope->schema, scope->replay_log_time_ms);
        feature.distance_m = row->distance_m;
        if (!visit(&feature, ctx)) break;
        if ((i + 1) % VISITS_BETWEEN_CHECKS == 0) status = gw_task_check(err);
    }
    gw_sorter_clear(sorter);
    gw_state_release(scope->state, &selection);
    return status;
}

typedef struct {
    gw_feature_fn visit; /* NULL to count only. */
    void *ctx;
    uint64_t count, limit;
} stream;

static gw_status pass_on(gw_match_taker *sink, const gw_stored *stored, const gw_feature *feature,
                         gw_error *err)
{
    (void)stored, (void)err;
    stream *s = sink->ctx;
    s->count++;
    sink->full = (s->visit && !s->visit(feature, s->ctx)) || s->count == s->limit;
    return GW_OK;
}

/* Whether the box is the only condition, if there is any. */
static bool needs_only_box(const gw_plan *plan)
{
    return !plan->query.id && !plan->predicate && !plan->ruler &&
           plan->scope->oldest_ms == INT64_MIN;
}

typedef struct {
    const gw_plan *model;
    const gw_selection *selection;
    _Atomic size_t next; /* The first feature that no thread has taken. */
    uint64_t counts[GW_MOST_THREADS];
    gw_error failures[GW_MOST_THREADS];
} counting;

/* The other threads have plans of their own, since a plan serves one thread. */
static void count_share(size_t thread, void *ctx)
{
    counting *job = ctx;
    gw_error *err = &job->failures[thread];
    /* A scan checks its task, which only the first thread may. */
    gw_task *task = gw_task_enter(thread ? NULL : gw_thread_task);
    gw_plan own;
    gw_status status =
        thread ? gw_plan_open(&own, job->model->scope, &job->model->query, err) : GW_OK;
    const gw_selection *whole = job->selection;
    stream counted = {0};
    while (status == GW_OK && (thread == 0 || gw_task_may_spread(task))) {
        const size_t first = atomic_fetch_add(&job->next, COUNTED_AT_ONCE),
                     end = first + COUNTED_AT_ONCE;
        if (first >= whole->count) break;
        /* Not a copy: other readers change the selection's private part. */
        const gw_selection step = {whole->features, end < whole->count ? end : whole->count,
                                   .inside = whole->inside};
        status = gw_plan_scan(thread ? &own : job->model, &step, first,
                              &(gw_match_taker){.take = pass_on, .ctx = &counted}, err);
    }
    if (thread) gw_plan_close(&own);
    if (status != GW_OK) job->next = whole->count;
    job->counts[thread] = counted.count;
    err->status = status;
}

/* A long count has no order to keep, so the cores share it. */
static gw_status scan_stream(const gw_plan *plan, const gw_selection *selection, stream *s,
                             gw_error *err)
{
    const size_t threads =
        s->visit || s->limit ? 1 : gw_threads_for(selection->count - s->count, WORTH_A_THREAD);
    if (threads == 1)
        return gw_plan_scan(plan, selection, s->count, &(gw_match_taker){.take = pass_on, .ctx = s},
                            err);
    counting job = {plan, selection, .next = s->count};
    gw_run_in_parallel(threads, count_share, &job);
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < threads; i++) {
        s->count += job.counts[i];
        status = gw_error_copy(err, &job.failures[i]);
    }
    return status;
}

static gw_status run_stream(const gw_plan *plan, stream *s, gw_error *err)
{
    gw_state *state = plan->scope->state;
    const bool counts_unread = !s->visit && needs_only_box(plan);
    if (counts_unread && !plan->box && !plan->scope->unread) {
        s->count = gw_state_count(state);
        return GW_OK;
    }
    gw_selection selection;
    gw_status status = plan->scope->select(plan->scope, &plan->probe, &selection, err);
    if (status == GW_OK) {
        s->count = counts_unread && plan->probe_is_box ? selection.inside : 0;
        status = scan_stream(plan, &selection, s, err);
    }
    gw_state_release(state, &selection);
    return status;
}

gw_status gw_scope_query(const gw_scope *scope, const gw_query *query, gw_feature_fn visit,
                         void *ctx, gw_error *err)
{
    GW_SCOPED(gw_plan_close) gw_plan plan;
    gw_sorter sorter;
    const gw_status status = prepare(&plan, &sorter, scope, query, err);
    if (status != GW_OK) return status;
    if (sorter.key_count) return visit_sorted(&plan, &sorter, visit, ctx, err);
    return run_stream(&plan, &(stream){visit, ctx, 0, plan.query.limit}, err);
}

gw_status gw_scope_count(const gw_scope *scope, const gw_query *query, uint64_t *count,
                         gw_error *err)
{
    gw_plan plan;
    gw_sorter sorter;
    gw_status status = prepare(&plan, &sorter, scope, query, err);
    stream s = {.limit = plan.query.limit};
    if (status == GW_OK) status = run_stream(&plan, &s, err);
    if (status == GW_OK) *count = s.limit && s.limit < s.count ? s.limit : s.count;
    gw_plan_close(&plan);
    return status;
}

static void explain_probe(const gw_plan *plan, gw_buffer *text)
{
    enum { MOST_SHOWN = 8 };
    const gw_probe *probe = &plan->probe;
    if (probe->all)
        gw_buffer_add_string(text, "scan: every feature\n");
    else if (!probe->id_count && !probe->box_count)
        gw_buffer_printf(text, "nothing: no feature can meet %s\n", plan->probe_source);
    if (probe->all) return;
    if (probe->id_count)
        gw_buffer_printf(text, "id table: %zu %s from %s\n", probe->id_count,
                         probe->id_count == 1 ? "id" : "ids", plan->probe_source);
    if (probe->box_count)
        gw_buffer_printf(text, "R-tree: %zu %s from %s\n", probe->box_count,
                         probe->box_count == 1 ? "box" : "boxes", plan->probe_source);
    for (size_t i = 0; i < probe->box_count && i < MOST_SHOWN; i++) {
        const gw_box *box = &probe->boxes[i];
        gw_buffer_printf(text, "  %.9g,%.9g,%.9g,%.9g\n", box->west, box->south, box->east,
                         box->north);
    }
    if (probe->box_count > MOST_SHOWN) gw_buffer_add_string(text, "  ...\n");
}

static void explain_tests(const gw_plan *plan, gw_buffer *text)
{
    const gw_scope *scope = plan->scope;
    char time[GW_TIME_TEXT_SIZE];
    if (scope->oldest_ms > GW_TIME_MIN)
        gw_buffer_printf(text, "test: no older than %s\n", gw_time_format(scope->oldest_ms, time));
    if (plan->query.id && plan->probe.ids != &plan->id)
        gw_buffer_add_string(text, "test: the id\n");
    if (plan->box)
        gw_buffer_printf(text, "test: the box%s\n",
                         plan->probe_is_box ? ", at its edges only" : "");
    if (plan->predicate) gw_buffer_add_string(text, "test: the filter\n");
    if (!plan->ruler) return;
    gw_buffer_printf(text, "measure: metres on the %s",
                     scope->schema->crs.geographic ? "ellipsoid" : "plane");
    if (plan->query.within_m) {
        gw_buffer_add_string(text, ", up to ");
        gw_buffer_add_double(text, *plan->query.within_m);
    }
    gw_buffer_add_char(text, '\n');
}

static void explain_order(const gw_sorter *sorter, const gw_schema *schema, gw_buffer *text)
{
    for (size_t i = 0; i < sorter->key_count; i++) {
        const gw_sort_key key = sorter->keys[i];
        const char *built_in = key.index == GW_SORT_BY_ID ? "fid" : "distance";
        gw_buffer_printf(text, "%s%s%s%s", i ? "," : "sort: ", key.descending ? "-" : "",
                         key.index < 0 ? built_in : schema->attributes[key.index].name,
                         i + 1 == sorter->key_count ? "\n" : "");
    }
    if (sorter->limit) gw_buffer_printf(text, "limit: %zu\n", sorter->limit);
}

gw_status gw_plan_explain(const gw_plan *plan, const gw_sorter *sorter, const gw_schema *groups,
                          FILE *out, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer text = {0};
    if (!groups && searches_outward(plan, sorter))
        gw_buffer_add_string(&text, "R-tree: nearest first; if that must go far, then\n");
    explain_probe(plan, &text);
    explain_tests(plan, &text);
    for (size_t i = 0; groups && i < groups->attribute_count; i++)
        gw_buffer_printf(&text, "%s%s%s", i ? "," : "group into: ", groups->attributes[i].name,
                         i + 1 == groups->attribute_count ? "\n" : "");
    explain_order(sorter, groups ? groups : plan->scope->schema, &text);
    if (text.failed) return gw_fail_memory(err);
    return fwrite(text.data, 1, text.size, out) == text.size
               ? GW_OK
               : gw_fail_errno(err, "write", "the plan");
}

gw_status gw_scope_explain(const gw_scope *scope, const gw_query *query, FILE *out, gw_error *err)
{
    GW_SCOPED(gw_plan_close) gw_plan plan;
    gw_sorter sorter;
    const gw_status status = prepare(&plan, &sorter, scope, query, err);
    return status == GW_OK ? gw_plan_explain(&plan, &sorter, NULL, out, err) : status;
}
