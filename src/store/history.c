/* Every version in a span of time. */
#include "base/clock.h"
#include "base/task.h"
#include "filter/amend.h"
#include "history/excerpt.h"
#include "history/tombstones.h"
#include "store/basis.h"
#include "store/catch_up.h"
#include "store/matching.h"
#include "store/versions.h"

typedef struct {
    gw_type *type;
    gw_decoder decoder;
    gw_query query;
    gw_span span;
    int64_t known_ms;
    gw_matching matching;
    gw_visibility output; /* Follows the schema, while the matchers keep theirs. */
    gw_stride stride;
    /* One of these three takes the versions. */
    gw_feature_fn visit;
    gw_cells_fn *visit_block;
    gw_update_sink sink;
    void *ctx;
    size_t left; /* 0 once the caller has had enough. */
    gw_basis *basis;
    gw_scan_part *part; /* May be NULL. */
    bool takes_remains; /* Records that are gone are no error. */
} listing;

static gw_status choose_matches(gw_lane *lane, gw_error *err)
{
    return gw_matching_visit(lane, lane->scan->ctx, err);
}

static gw_status pass_updates(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    listing *job = ctx;
    const gw_status status = gw_visibility_pass(&job->output, &updates, count, err);
    return status == GW_OK ? job->sink.take(updates, count, job->sink.ctx, err) : status;
}

/* choose_matches has left out what the reader may not see. */
static gw_status visit_matches(listing *job, const gw_entries *entries, gw_error *err)
{
    enum { AHEAD = 8 };
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && job->left && i < entries->count; i++) {
        const gw_entry *entry = &entries->all[i];
        if (i + AHEAD < entries->count) {
            __builtin_prefetch(entry[AHEAD].value);
            __builtin_prefetch(entry[AHEAD].value + entry[AHEAD].value_size / 2);
            __builtin_prefetch(entry[AHEAD].value + entry[AHEAD].value_size - 1);
            __builtin_prefetch(entries->ids[entry[AHEAD].id].data);
        }
        /* Entries keep a NUL after each id. */
        gw_held held = {gw_feature_of(job->output.source, entries->ids[entry->id].data,
                                      entry->value, entry->time_ms, entry->log_time_ms),
                        entry->value_size, gw_entry_place(entry)};
        status = gw_visibility_project(&job->output, &held.feature, err);
        if (job->output.columns) held.packed_size = job->output.packed.size;
        if (status == GW_OK && gw_stride_ends(&job->stride)) status = gw_task_check(err);
        if (status == GW_OK) job->left = job->visit(&held.feature, job->ctx) ? job->left - 1 : 0;
    }
    return status;
}

static gw_status give_excerpt(listing *job, const gw_entries *entries, gw_error *err)
{
    const gw_status status = gw_visibility_focus(&job->output, job->decoder.schema, err);
    if (status != GW_OK) return status;
    return job->visit ? visit_matches(job, entries, err)
                      : gw_entries_emit(entries, entries->all, entries->count, &job->decoder,
                                        (gw_update_sink){pass_updates, job}, err);
}

/* A span with no start begins with what is left. */
static gw_status check_held(const listing *job, const gw_tally *tally, gw_error *err)
{
    if (job->takes_remains || job->part) return GW_OK;
    const gw_span *span = &job->span;
    const char *name = gw_type_schema(job->type->source)->name;
    if (span->from_ms < GW_TIME_MIN &&
        gw_tally_check_held(tally, name, span->to_ms, span->to_ms, NULL) == GW_OK)
        return GW_OK;
    return gw_tally_check_held(tally, name, span->from_ms, span->to_ms, err);
}

static gw_status rest_on(listing *job, const gw_tally *tally, gw_error *err)
{
    gw_type *source = job->type->source;
    gw_basis_include(job->basis, gw_span_basis(source, tally, job->span.from_ms, job->span.to_ms));
    return check_held(job, tally, err);
}

static gw_status list_in_order(listing *job, gw_error *err)
{
    gw_excerpt excerpt = {.breadth = job->left < SIZE_MAX ? GW_NARROW_EXCERPT : 0,
                          .is_bare = job->visit != NULL};
    gw_status status = GW_OK;
    for (int64_t earliest_ms = GW_TIME_MIN; status == GW_OK && job->left;
         earliest_ms = gw_tally_earliest(&excerpt.tally)) {
        status =
            gw_excerpt_read(&excerpt, &job->type->source->history, &job->decoder, &job->span, err);
        /* At first, and again if pruning or thinning may have overtaken a slow caller. */
        if (status == GW_OK && (gw_tally_earliest(&excerpt.tally) != earliest_ms ||
                                gw_thinning_basis(&excerpt.tally, job->span.from_ms).thinned))
            status = rest_on(job, &excerpt.tally, err);
        if (status == GW_OK) status = give_excerpt(job, &excerpt.entries, err);
        if (excerpt.until_ms == job->span.to_ms) break;
        job->span.from_ms = excerpt.until_ms + 1;
    }
    gw_excerpt_free(&excerpt);
    return status;
}

static gw_status list_blocks(listing *job, gw_error *err)
{
    const gw_history *history = &job->type->source->history;
    gw_db *db = NULL;
    GW_SCOPED(gw_tally_free) gw_tally tally = {0};
    gw_status status = gw_history_begin(history, &db, err);
    if (status == GW_OK) status = gw_tombstones_tally(db, &job->decoder, &tally, err);
    gw_scan_part *part = job->part;
    const gw_probe of_ids =
        part ? (gw_probe){.ids = part->ids, .id_count = part->id_count} : (gw_probe){0};
    if (of_ids.id_count && job->span.probe->all) job->span.probe = &of_ids;
    if (status == GW_OK && part && part->least)
        part->ahead = gw_span_shorten(db, &job->span, part->least, part->most);
    if (part) part->until_ms = job->span.to_ms;
    if (status == GW_OK) status = check_held(job, &tally, err);
    if (status == GW_OK)
        status =
            gw_span_scan(db, &job->decoder, &job->span, &tally, NULL, (gw_update_sink){0}, err);
    job->span.probe = NULL;
    status = gw_history_end(history, db, status, err);
    return status == GW_OK ? rest_on(job, &tally, err) : status;
}

static gw_status run(listing *job, gw_error *err)
{
    gw_catch_up caught;
    gw_status status = gw_type_catch_up(job->type, job->span.to_ms, &caught, err);
    if (status != GW_OK) return status;
    *job->basis = gw_type_basis(job->type);
    gw_basis_include(job->basis, caught.basis);
    job->decoder = gw_type_decoder(job->type->source, true);
    job->output.type = job->type;
    job->known_ms = gw_filter_known_at(job->query.filter);
    job->span.known_ms = &job->known_ms;
    job->span.probe = &job->matching.own.plan.probe;
    job->span.visit = job->sink.take ? NULL : choose_matches;
    job->span.ctx = &job->matching;
    job->matching = (gw_matching){job->type, &job->query, true, job->visit_block, .ctx = job->ctx};
    status = gw_matching_open(&job->matching, job->decoder.schema, err);
    if (status == GW_OK)
        status = job->visit_block ? list_blocks(job, err) : list_in_order(job, err);
    gw_matching_close(&job->matching);
    gw_visibility_free(&job->output);
    return status;
}

gw_status gw_type_versions(gw_type *type, gw_update_sink sink, gw_error *err)
{
    return run(&(listing){type, .span = {.from_ms = INT64_MIN, .to_ms = INT64_MAX}, .sink = sink,
                          .left = SIZE_MAX, .basis = &(gw_basis){0}},
               err);
}

static gw_status answer(listing *job, const gw_history_query *query, gw_error *err)
{
    static const gw_history_query everything;
    if (!query) query = &everything;
    gw_basis unasked = {0};
    job->basis = query->basis ? query->basis : &unasked;
    job->query =
        (gw_query){.id = query->id, .box = query->box, .filter = query->filter, .crs = query->crs};
    job->left = query->limit ? query->limit : SIZE_MAX;
    job->span =
        (gw_span){query->from_ms ? *query->from_ms : INT64_MIN,
                  query->to_ms ? *query->to_ms : INT64_MAX, .is_corrected = query->corrected};
    gw_status status = job->span.from_ms > job->span.to_ms
                           ? gw_fail(err, GW_ERR_INVALID, "the span ends before it begins")
                       : query->sort ? gw_fail(err, GW_ERR_INVALID,
                                               "only groups can be sorted: versions go by time")
                                     : run(job, err);
    const gw_notifier *notifier = status == GW_OK ? &job->type->store->notifier : NULL;
    if (notifier)
        gw_basis_explain(&unasked, gw_type_schema(job->type)->name, notifier->notice,
                         notifier->ctx);
    job->basis = NULL;
    return status;
}

gw_status gw_type_history(gw_type *type, const gw_history_query *query, gw_feature_fn visit,
                          void *ctx, gw_error *err)
{
    if (!visit) return gw_fail(err, GW_ERR_INVALID, "history: visit is NULL");
    return answer(&(listing){type, .visit = visit, .ctx = ctx}, query, err);
}

gw_status gw_type_scan(gw_type *type, const gw_history_query *query, gw_cells_fn *visit, void *ctx,
                       gw_error *err)
{
    return answer(&(listing){type, .visit_block = visit, .ctx = ctx}, query, err);
}

gw_status gw_type_list_held(gw_type *type, const gw_history_query *query, gw_feature_fn visit,
                            void *ctx, gw_error *err)
{
    return answer(&(listing){type, .visit = visit, .ctx = ctx, .takes_remains = true}, query, err);
}

gw_status gw_type_scan_part(gw_type *type, const gw_history_query *query, gw_scan_part *part,
                            gw_cells_fn *visit, void *ctx, gw_error *err)
{
    return answer(&(listing){type, .visit_block = visit, .ctx = ctx, .part = part}, query, err);
}

static bool count_feature(const gw_feature *feature, void *count)
{
    (void)feature;
    ++*(_Atomic uint64_t *)count;
    return true;
}

gw_status gw_type_count(gw_type *type, const gw_history_query *query, uint64_t *count,
                        gw_error *err)
{
    if (!count) return gw_fail(err, GW_ERR_INVALID, "history: count is NULL");
    _Atomic uint64_t found = 0;
    const gw_status status = query && query->limit
                                 ? gw_type_history(type, query, count_feature, (void *)&found, err)
                                 : gw_type_scan(type, query, gw_count_cells, (void *)&found, err);
    *count = status == GW_OK ? found : 0;
    return status;
}
