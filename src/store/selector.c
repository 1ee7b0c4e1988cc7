/* The standing queries of a subscription, and their snapshots. */
#include "base/clock.h"
#include "store/subscription.h"
#include "view/plan.h"

#include <stdlib.h>

struct gw_selector {
    gw_subscription *subscription;
    gw_scope scope;
    gw_plan plan; /* Snapshots use it too, so as to agree with the changes. */
    bool is_listed;
    uint32_t slot;
};

struct gw_view_snapshot {
    gw_selector *selector;
    gw_selection selection;
    uint64_t position;
    size_t tested, match_count;
    gw_stride stride;
    gw_feature features[GW_LONGEST_STRIDE];
    const gw_feature *matches[GW_LONGEST_STRIDE];
};

gw_status gw_selector_open(gw_subscription *subscription, const gw_query *query, void *owner,
                           gw_selector **selector, gw_error *err)
{
    if (query && (query->sort || query->limit || (query->near && !query->within_m)))
        return gw_fail(err, GW_ERR_INVALID, "changes have no order, so %s",
                       query->sort || query->limit ? "they take no sort or limit"
                                                   : "near needs within");
    gw_selector *made = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    gw_view *view = subscription->view;
    made->subscription = subscription;
    /* What has run out stays until the view says so, which is then a change. */
    made->scope = (gw_scope){.schema = gw_view_schema(view),
                             .oldest_ms = INT64_MIN,
                             .replay_log_time_ms =
                                 view->schema_with_log_time ? &view->moment.known_ms : NULL};
    gw_status status = gw_plan_open(&made->plan, &made->scope, query, err);
    if (status == GW_OK && owner) {
        made->is_listed =
            gw_watchlist_add(&subscription->selectors, owner, &made->plan.probe, &made->slot);
        if (!made->is_listed) status = gw_fail_memory(err);
    }
    if (status == GW_OK)
        *selector = made;
    else
        gw_selector_close(made);
    return status;
}

void gw_selector_close(gw_selector *selector)
{
    if (!selector) return;
    if (selector->is_listed)
        gw_watchlist_remove(&selector->subscription->selectors, selector->slot,
                            &selector->plan.probe);
    gw_plan_close(&selector->plan);
    free(selector);
}

const gw_schema *gw_selector_schema(const gw_selector *selector)
{
    return selector->scope.schema;
}

static gw_status check_revision(const gw_selector *selector, const gw_schema *schema, gw_error *err)
{
    return selector->scope.replay_log_time_ms ||
                   schema->revision <= selector->scope.schema->revision
               ? GW_OK
               : gw_fail(err, GW_ERR_UNAVAILABLE, "the type was altered");
}

gw_status gw_selector_test(gw_selector *selector, const gw_feature *feature, bool *matches,
                           gw_error *err)
{
    *matches = false;
    if (!feature) return GW_OK;
    gw_status status = check_revision(selector, feature->schema, err);
    if (status != GW_OK) return status;
    gw_feature tested = *feature;
    tested.schema = selector->scope.schema;
    status = gw_plan_test(&selector->plan, &tested, matches, err);
    if (status != GW_OK) gw_error_prefix(err, "feature %s", feature->id);
    return status;
}

gw_status gw_subscription_find(gw_subscription *s, const gw_news *news, void *const **owners,
                               size_t *count, gw_error *err)
{
    gw_watchlist *list = &s->selectors;
    *count = 0;
    if (!list->count) return GW_OK;
    if (!gw_watchlist_search(list, news->before, news->after) ||
        !GW_RESERVE(s->found, s->found_capacity, list->found.count))
        return gw_fail_memory(err);
    for (; *count < list->found.count; ++*count)
        s->found[*count] = list->members[list->found.handles[*count]];
    *owners = s->found;
    return GW_OK;
}

gw_status gw_selector_snapshot(gw_selector *selector, gw_view_snapshot **snapshot, gw_error *err)
{
    gw_subscription *s = selector->subscription;
    gw_view_snapshot *made = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    made->selector = selector;
    pthread_mutex_lock(&s->mutex);
    made->position = s->heard;
    pthread_mutex_unlock(&s->mutex);
    gw_status status = gw_view_select(s->view, &selector->plan.probe, &made->selection, err);
    if (status == GW_OK) status = check_revision(selector, made->selection.schema, err);
    const uint64_t position = gw_position_of_sequence(made->selection.sequence);
    if (position > made->position) made->position = position;
    if (status == GW_OK)
        *snapshot = made;
    else
        gw_view_snapshot_close(made);
    return status;
}

uint64_t gw_view_snapshot_position(const gw_view_snapshot *snapshot)
{
    return snapshot->position;
}

size_t gw_view_snapshot_left(const gw_view_snapshot *snapshot)
{
    return snapshot->selection.count - snapshot->tested;
}

static gw_status keep_match(gw_match_taker *sink, const gw_stored *stored,
                            const gw_feature *feature, gw_error *err)
{
    (void)stored, (void)err;
    gw_view_snapshot *snapshot = sink->ctx;
    gw_feature *kept = &snapshot->features[snapshot->match_count];
    *kept = *feature;
    snapshot->matches[snapshot->match_count++] = kept;
    return GW_OK;
}

gw_status gw_view_snapshot_next(gw_view_snapshot *snapshot, const gw_feature *const **matches,
                                size_t *count, gw_error *err)
{
    gw_stride_renew(&snapshot->stride);
    const size_t most = (size_t)snapshot->stride.length, left = gw_view_snapshot_left(snapshot);
    gw_selection step = {snapshot->selection.features,
                         .count = snapshot->tested + (most < left ? most : left)};
    snapshot->match_count = 0;
    const gw_status status =
        gw_plan_scan(&snapshot->selector->plan, &step, snapshot->tested,
                     &(gw_match_taker){.take = keep_match, .ctx = snapshot}, err);
    snapshot->tested = step.count;
    *matches = snapshot->matches;
    *count = snapshot->match_count;
    return status;
}

void gw_view_snapshot_close(gw_view_snapshot *snapshot)
{
    if (!snapshot) return;
    gw_state_release(snapshot->selector->subscription->view->state, &snapshot->selection);
    free(snapshot);
}
