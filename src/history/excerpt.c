/* Excerpts in order of time. */
#include "history/excerpt.h"

#include "history/tombstones.h"

enum {
    USUAL_ENTRIES = 128 << 10,
    USUAL_BYTES = 16 << 20,
    MOST_IN_USUAL = 3, /* A read that finds more starts again, on a shorter span. */
    GROWTH = 8,
    SELECTIVE = 256 /* So many times more is looked through for ids or places. */
};

void gw_excerpt_free(gw_excerpt *excerpt)
{
    gw_entries_free(&excerpt->entries);
    gw_tally_free(&excerpt->tally);
}

/* As if each slab's versions were spread evenly over its times. */
static double count_between(const gw_slabs *slabs, int64_t from_ms, int64_t to_ms)
{
    double count = 0;
    for (const gw_slab *slab = slabs->all; slab && slab < slabs->all + slabs->count; slab++) {
        const int64_t first_ms = slab->min_ms > from_ms ? slab->min_ms : from_ms,
                      last_ms = slab->max_ms < to_ms ? slab->max_ms : to_ms;
        if (first_ms <= last_ms)
            count += (double)slab->count * ((double)last_ms - (double)first_ms + 1) /
                     ((double)slab->max_ms - (double)slab->min_ms + 1);
    }
    return count;
}

static int64_t end_for(const gw_slabs *slabs, const gw_span *span, int64_t breadth)
{
    if (count_between(slabs, span->from_ms, span->to_ms) <= (double)breadth) return span->to_ms;
    int64_t low_ms = span->from_ms > GW_TIME_MIN ? span->from_ms : GW_TIME_MIN;
    int64_t high_ms = span->to_ms < GW_TIME_MAX ? span->to_ms : GW_TIME_MAX;
    while (low_ms < high_ms) {
        const int64_t middle_ms = low_ms + (high_ms - low_ms) / 2;
        if (count_between(slabs, span->from_ms, middle_ms) < (double)breadth)
            low_ms = middle_ms + 1;
        else
            high_ms = middle_ms;
    }
    return high_ms;
}

double gw_span_shorten(gw_db *db, gw_span *span, int64_t least, int64_t most)
{
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    gw_slabs_read_between(&slabs, db, span->from_ms, span->to_ms);
    const double count = count_between(&slabs, span->from_ms, span->to_ms);
    const int64_t early_ms = end_for(&slabs, span, least);
    span->to_ms = most > least ? end_for(&slabs, span, most) : early_ms;
    for (size_t i = 0; i < slabs.count; i++)
        if (slabs.all[i].max_ms >= early_ms && slabs.all[i].max_ms < span->to_ms)
            span->to_ms = slabs.all[i].max_ms;
    return count;
}

typedef struct {
    gw_entries *entries;
    bool is_bare;
    int64_t usual; /* Entries. */
    int64_t to_ms;
    bool is_full; /* Then `to_ms` is where a shorter span could end. */
} collection;

/* Of what an excerpt should hold. */
static double fullness(const collection *job)
{
    const double by_count = (double)job->entries->count / (double)job->usual,
                 by_size = (double)job->entries->size / USUAL_BYTES;
    return by_count > by_size ? by_count : by_size;
}

static gw_status collect(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    collection *job = ctx;
    gw_entries *entries = job->entries;
    if (!job->is_full && fullness(job) > MOST_IN_USUAL) {
        /* The least of a few lies early in what was found. All of one instant must be taken. */
        int64_t early_ms = job->to_ms;
        for (size_t i = 0; i < GROWTH; i++)
            if (entries->all[entries->count * i / GROWTH].time_ms < early_ms)
                early_ms = entries->all[entries->count * i / GROWTH].time_ms;
        job->is_full = early_ms < job->to_ms;
        job->to_ms = early_ms;
    }
    if (job->is_full) return gw_fail(err, GW_ERR_UNAVAILABLE, "the window is full");
    if (!job->is_bare) return gw_entries_add(entries, updates, count, err);
    gw_update bare[GW_UPDATE_BATCH];
    for (size_t i = 0; i < count; i++) {
        bare[i] = updates[i];
        if (bare[i].kind == GW_UPDATE_CHANGE) bare[i].value = updates[i].packed;
    }
    return gw_entries_add(entries, bare, count, err);
}

static gw_status fill(gw_excerpt *excerpt, gw_db *db, gw_decoder *decoder, gw_span part,
                      size_t expected, gw_error *err)
{
    const int64_t fixed = gw_slab_limits_read(db).fixed_target;
    collection job = {&excerpt->entries, excerpt->is_bare, .usual = fixed ? fixed : USUAL_ENTRIES};
    const int64_t breadth =
        fixed && excerpt->breadth > GROWTH * fixed ? GROWTH * fixed : excerpt->breadth;
    gw_span_shorten(db, &part, breadth, breadth);
    gw_status status = GW_OK;
    for (bool starts = true; starts; starts = job.is_full) {
        if (job.is_full) part.to_ms = job.to_ms;
        if (job.is_full) excerpt->breadth /= GROWTH;
        job.is_full = false;
        job.to_ms = excerpt->until_ms = part.to_ms;
        gw_excerpt_free(excerpt);
        status = gw_entries_reserve(&excerpt->entries, expected, err);
        if (status == GW_OK) status = gw_tombstones_tally(db, decoder, &excerpt->tally, err);
        if (status == GW_OK)
            status = gw_span_scan(db, decoder, &part, &excerpt->tally, &excerpt->ends,
                                  (gw_update_sink){collect, &job}, err);
    }
    const double filled = fullness(&job) * GROWTH > 1 ? fullness(&job) : 1.0 / GROWTH;
    if (excerpt->breadth < INT32_MAX || filled > 1)
        excerpt->breadth = 1 + (int64_t)((double)excerpt->breadth / filled);
    return status;
}

gw_status gw_excerpt_read(gw_excerpt *excerpt, const gw_history *history, gw_decoder *decoder,
                          const gw_span *span, gw_error *err)
{
    if (excerpt->breadth == 0)
        excerpt->breadth = span->probe->all ? USUAL_ENTRIES : USUAL_ENTRIES * SELECTIVE;
    /* Growing would copy them, and clear twice the memory. */
    const size_t expected = excerpt->entries.count / 8 * 9;
    gw_excerpt_free(excerpt);
    excerpt->until_ms = span->to_ms;
    gw_db *db = NULL;
    gw_status status = gw_history_begin(history, &db, err);
    if (status == GW_OK) status = fill(excerpt, db, decoder, *span, expected, err);
    status = gw_history_end(history, db, status, err);
    gw_entries *entries = &excerpt->entries;
    return status == GW_OK ? gw_entries_sort_by_time(entries->all, entries->count, err) : status;
}

gw_status gw_excerpts_emit(const gw_history *history, gw_decoder *decoder, gw_span span,
                           gw_update_sink sink, gw_error *err)
{
    GW_SCOPED(gw_excerpt_free) gw_excerpt excerpt = {0};
    const gw_entries *entries = &excerpt.entries;
    for (;; span.from_ms = excerpt.until_ms + 1) {
        gw_status status = gw_excerpt_read(&excerpt, history, decoder, &span, err);
        if (status == GW_OK)
            status = gw_entries_emit(entries, entries->all, entries->count, decoder, sink, err);
        if (status != GW_OK || excerpt.until_ms >= span.to_ms) return status;
    }
}
