#include "http/views.h"

#include "base/clock.h"

#include <geowake/serving.h>

#include <stdatomic.h>
#include <stdlib.h>

enum {
    CATALOG_PATIENCE_MS = 3000,
    RETRY_MS = 2000,
    MOST_IDLE_REPLAYS = 4, /* Of one share. */
    LOOK_UP_MS = 25,       /* From a wait, to see whether its task has stopped. */
    LONGEST_IDLE_MS = 30000,
    /* A record reaches readers within this time of its log time. */
    SETTLING_MS = 60000
};

void gw_views_init(gw_views *views, gw_store *store, const gw_tokens *tokens,
                   const gw_notifier *notifier)
{
    *views = (gw_views){.store = store, .tokens = tokens, .notifier = notifier};
    pthread_mutex_init(&views->mutex, NULL);
    gw_cond_init(&views->changed);
}

static bool is_replay(const gw_shared_view *shared)
{
    return shared->key.revision != 0;
}

static const char *name_of(const gw_shared_view *shared)
{
    return gw_type_schema(shared->type)->name;
}

static void close_shared(gw_shared_view *shared)
{
    if (shared->has_loader) pthread_join(shared->loader, NULL);
    /* The memory is not that of the task which happens to close it. */
    gw_task *task = gw_task_enter(NULL);
    gw_view_close(shared->view);
    gw_task_enter(task);
    if (shared->share) {
        gw_share_count(shared->share, GW_LIMIT_MEMORY, -shared->memory);
        gw_share_count(shared->share, GW_LIMIT_REPLAYS, -1);
    }
    free(shared);
}

/* The functions from here to `close_all_unwanted` need the mutex. */

static bool is_spent(const gw_shared_view *shared, int64_t now_ms)
{
    const int64_t idle_ms = now_ms - shared->used_at_ms;
    return shared->is_retired || gw_type_check(shared->type, NULL) != GW_OK ||
           (is_replay(shared) ? !shared->view || idle_ms > LONGEST_IDLE_MS ||
                                    gw_view_check(shared->view, NULL) != GW_OK
                              : !shared->view && idle_ms > RETRY_MS);
}

static bool is_idle(const gw_shared_view *shared)
{
    return !shared->users && !shared->is_loading;
}

static bool is_in_the_way(const gw_views *views, const gw_shared_view *replay)
{
    size_t idle = 0;
    for (const gw_shared_view *other = views->first; other; other = other->next)
        idle += other->share == replay->share && is_idle(other);
    return idle > MOST_IDLE_REPLAYS || gw_share_must_yield(replay->share, GW_LIMIT_REPLAYS) ||
           gw_share_must_yield(replay->share, GW_LIMIT_MEMORY);
}

/* Closing takes time, which a request should spend only on its own token's replays. */
typedef struct {
    bool only_replays;
    const gw_share *only_of; /* May be NULL. */
} view_choice;

/* One that nobody uses, and that is spent or is the oldest of those in the way; or NULL. */
static gw_shared_view **find_unwanted(gw_views *views, view_choice choice)
{
    const int64_t now_ms = gw_monotonic_ms();
    gw_shared_view **oldest = NULL;
    for (gw_shared_view **link = &views->first; *link; link = &(*link)->next) {
        const gw_shared_view *shared = *link;
        if (!is_idle(shared) || (choice.only_replays && !is_replay(shared)) ||
            (choice.only_of && shared->share != choice.only_of))
            continue;
        if (is_spent(shared, now_ms)) return link;
        if (is_replay(shared) && (!oldest || shared->used_at_ms <= (*oldest)->used_at_ms) &&
            is_in_the_way(views, shared))
            oldest = link;
    }
    return oldest;
}

/* Whether no record that bears on the wanted moment has come since `shared` was opened. */
static bool is_current(const gw_shared_view *shared, const gw_shared_view *wanted)
{
    const gw_view_key *key = &wanted->key;
    const bool by_log_time = gw_type_schema(wanted->type)->time_index < 0;
    const int64_t known_ms = key->log_time_ms != INT64_MIN ? key->log_time_ms
                             : by_log_time                 ? key->at_ms
                                                           : INT64_MIN;
    return shared->erasures >= wanted->erasures &&
           (shared->records >= wanted->records ||
            (known_ms != INT64_MIN && known_ms < shared->settled_ms));
}

static bool differs_only_in_time(const gw_shared_view *shared, const gw_shared_view *wanted)
{
    const gw_view_key *a = &shared->key, *b = &wanted->key;
    return !shared->is_retired && shared->type == wanted->type && shared->share == wanted->share &&
           a->revision == b->revision && a->log_time_ms == b->log_time_ms &&
           a->read_behind_ms == b->read_behind_ms;
}

static gw_shared_view *find(gw_views *views, const gw_shared_view *wanted)
{
    for (gw_shared_view *shared = views->first; shared; shared = shared->next) {
        if (!differs_only_in_time(shared, wanted) || shared->key.at_ms != wanted->key.at_ms)
            continue;
        if (is_current(shared, wanted)) return shared;
        shared->is_retired = true;
    }
    return NULL;
}

/* The idle replay that is nearest before the wanted one, of those that can be stepped; or NULL. */
static gw_shared_view *find_earlier(gw_views *views, const gw_shared_view *wanted)
{
    gw_shared_view *nearest = NULL;
    for (gw_shared_view *shared = views->first; shared; shared = shared->next)
        if (differs_only_in_time(shared, wanted) && shared->key.at_ms < wanted->key.at_ms &&
            is_idle(shared) && is_current(shared, wanted) &&
            gw_view_is_ready_to_step(shared->view) &&
            (!nearest || shared->key.at_ms > nearest->key.at_ms))
            nearest = shared;
    return nearest;
}

/* Lets go of the mutex while it closes a view. False if there was none to close. */
static bool close_unwanted(gw_views *views, view_choice choice)
{
    gw_shared_view **link = find_unwanted(views, choice);
    if (!link) return false;
    gw_shared_view *shared = *link;
    *link = shared->next;
    pthread_mutex_unlock(&views->mutex);
    close_shared(shared);
    pthread_mutex_lock(&views->mutex);
    pthread_cond_broadcast(&views->changed);
    return true;
}

static void close_all_unwanted(gw_views *views, view_choice choice)
{
    while (close_unwanted(views, choice))
        continue;
}

static gw_status read_moment(gw_shared_view *shared, gw_view **view, gw_error *err)
{
    const gw_view_key *key = &shared->key;
    const gw_replay_options moment = {key->at_ms == INT64_MIN ? NULL : &key->at_ms,
                                      key->log_time_ms == INT64_MIN ? NULL : &key->log_time_ms,
                                      key->read_behind_ms};
    *view = shared->earlier;
    shared->earlier = NULL;
    if (*view && gw_view_step_if_near(*view, key->at_ms)) {
        shared->owner->steps++;
        return GW_OK;
    }
    gw_view_close(*view);
    *view = NULL;
    shared->loading.task.memory = GW_THREAD_BYTES;
    const gw_status status = gw_task_check(err);
    return status == GW_OK ? gw_view_open_replay(shared->type, &moment, view, err) : status;
}

/* While it is read, its memory is counted as that of the work. */
static gw_status open_replay(gw_shared_view *shared, gw_view **view, gw_error *err)
{
    gw_work *work = &shared->loading;
    gw_status status;
    do {
        gw_work_begin(work, shared->share, shared->memory, shared->patience_ms);
        work->is_repeatable = true;
        gw_task_enter(&work->task);
        gw_task_rest(NULL);
        gw_share_recount(shared->share, GW_LIMIT_MEMORY, &shared->memory, 0);
        status = read_moment(shared, view, err);
        gw_task_enter(NULL);
        if (status == GW_OK) {
            gw_view_take_growth(*view);
            const int64_t memory = atomic_exchange(&work->task.memory, 0);
            work->task.rest(&work->task, NULL);
            gw_share_recount(shared->share, GW_LIMIT_MEMORY, &shared->memory, memory);
        }
        gw_work_end(work);
    } while (status != GW_OK && work->fate == GW_WORK_DISPLACED);
    return status;
}

static void *open_view(void *argument)
{
    gw_shared_view *shared = argument;
    gw_view *view = NULL;
    gw_error failure = {0};
    /* A live view is everybody's, whichever request has it loaded. */
    gw_task *task = gw_task_enter(NULL);
    failure.status = is_replay(shared) ? open_replay(shared, &view, &failure)
                                       : gw_view_open_live(shared->type, NULL, &view, &failure);
    gw_task_enter(task);
    gw_views *views = shared->owner;
    GW_LOCK_SCOPE(&views->mutex);
    shared->is_loading = false;
    shared->is_retired |= is_replay(shared) && !view;
    shared->view = view;
    shared->failure = failure;
    shared->used_at_ms = gw_monotonic_ms();
    pthread_cond_broadcast(&views->changed);
    return NULL;
}

/* Called with the mutex, which it may let go of meanwhile. */
static void load(gw_views *views, gw_shared_view *shared)
{
    shared->owner = views;
    shared->is_loading = true;
    shared->next = views->first;
    views->first = shared;
    shared->has_loader = is_replay(shared) && gw_thread_start(&shared->loader, open_view, shared);
    if (shared->has_loader) return;
    pthread_mutex_unlock(&views->mutex);
    open_view(shared);
    pthread_mutex_lock(&views->mutex);
}

/* With the mutex. It may return before any change. */
static gw_status await_change(gw_views *views, int64_t deadline_ms, gw_error *err)
{
    const gw_status status = gw_task_rest(err);
    const int64_t soon_ms = gw_monotonic_ms() + LOOK_UP_MS;
    if (status == GW_OK)
        gw_cond_wait_until(&views->changed, &views->mutex,
                           soon_ms < deadline_ms ? soon_ms : deadline_ms);
    return status;
}

/* With the mutex. */
static gw_status await_loading(gw_views *views, gw_shared_view *shared, int64_t deadline_ms,
                               gw_error *err)
{
    gw_status status = GW_OK;
    shared->waiters++;
    while (status == GW_OK && shared->is_loading && gw_ms_until(deadline_ms) > 0)
        status = await_change(views, deadline_ms, err);
    shared->waiters--;
    if (!shared->is_loading) return status == GW_OK ? gw_error_copy(err, &shared->failure) : status;
    if (status == GW_OK)
        return gw_fail(err, GW_ERR_UNAVAILABLE,
                       "reading that moment has run past the query's time limit; try again");
    if (is_replay(shared) && !shared->waiters) {
        shared->is_retired = true;
        gw_work_stop(&shared->loading, shared->share);
    }
    return status;
}

/* With the mutex. Playback asks for one moment after another, so a replay takes over the view of
 * the one before, and with it what that view may not have heard of. */
static void inherit(gw_views *views, gw_shared_view *shared)
{
    gw_shared_view *donor = find_earlier(views, shared);
    if (!donor) return;
    shared->earlier = donor->view;
    shared->records = donor->records;
    shared->settled_ms = donor->settled_ms;
    shared->memory = donor->memory;
    donor->memory = 0;
    donor->view = NULL;
    donor->is_retired = true;
}

/* With the mutex. Finds the replay, or else takes a place for it. */
static gw_status await_place(gw_views *views, const gw_shared_view *wanted, int64_t deadline_ms,
                             gw_shared_view **shared, gw_error *err)
{
    gw_want want = {0};
    gw_status status = GW_OK;
    close_all_unwanted(views, (view_choice){.only_of = wanted->share});
    while (status == GW_OK && !(*shared = find(views, wanted)) &&
           !gw_share_take(wanted->share, GW_LIMIT_REPLAYS, 1)) {
        if (!want.share) gw_want_begin(&want, wanted->share, GW_LIMIT_REPLAYS);
        if (close_unwanted(views, (view_choice){.only_replays = true})) continue;
        status = gw_ms_until(deadline_ms) > 0
                     ? await_change(views, deadline_ms, err)
                     : gw_share_refuse(wanted->share, GW_LIMIT_REPLAYS, err);
    }
    gw_want_end(&want);
    return status;
}

static gw_status acquire(gw_views *views, const gw_shared_view *wanted, gw_shared_view **shared,
                         gw_error *err)
{
    const int64_t deadline_ms =
        is_replay(wanted) ? gw_monotonic_ms() + wanted->patience_ms : INT64_MAX;
    gw_status status = GW_OK;
    GW_LOCK_SCOPE(&views->mutex);
    if (is_replay(wanted))
        status = await_place(views, wanted, deadline_ms, shared, err);
    else
        *shared = find(views, wanted);
    if (*shared) {
        (*shared)->users++;
    } else if (status == GW_OK && (*shared = malloc(sizeof **shared))) {
        **shared = *wanted;
        (*shared)->users = 1;
        if (is_replay(wanted)) inherit(views, *shared);
        load(views, *shared);
    } else if (status == GW_OK) {
        if (wanted->share) gw_share_count(wanted->share, GW_LIMIT_REPLAYS, -1);
        status = gw_fail_memory(err);
    }
    if (*shared) status = await_loading(views, *shared, deadline_ms, err);
    return status;
}

gw_shared_view *gw_views_find_live(gw_views *views, const gw_store *store, const char *name)
{
    GW_LOCK_SCOPE(&views->mutex);
    gw_shared_view *shared = views->first;
    while (shared &&
           (is_replay(shared) || shared->store != store || !shared->view || shared->is_retired ||
            strcmp(name_of(shared), name) != 0 || gw_type_check(shared->type, NULL) != GW_OK))
        shared = shared->next;
    if (shared) shared->users++;
    return shared;
}

gw_status gw_views_live(gw_views *views, gw_store *store, gw_type *type, gw_shared_view **shared,
                        gw_error *err)
{
    const gw_shared_view wanted = {.store = store, .type = type};
    return acquire(views, &wanted, shared, err);
}

/* Any new record may be a late one, so a replay is good only while the log has no more. The live
 * view knows how many it has, except that it cannot tell while the log is out of reach. */
static void count_records(gw_views *views, gw_shared_view *wanted)
{
    gw_shared_view *live = gw_views_find_live(views, wanted->store, name_of(wanted));
    const bool is_known = live && !views->is_cut_off && gw_view_sync(live->view, NULL) == GW_OK;
    const gw_view_info info = is_known ? gw_view_describe(live->view) : (gw_view_info){0};
    if (live) gw_views_release(views, &(gw_view_hold){.shared = live});

    const gw_view_key *key = &wanted->key;
    wanted->records = is_known ? info.records : UINT64_MAX;
    wanted->erasures = gw_type_erasure_count(wanted->type);
    wanted->settled_ms = is_known ? info.log_time_ms - SETTLING_MS : INT64_MIN;
    /* The present moves on by itself. */
    wanted->is_retired = !is_known || (key->at_ms == INT64_MIN && key->log_time_ms == INT64_MIN);
}

gw_status gw_views_replay(gw_views *views, gw_share *share, gw_store *store, gw_type *type,
                          const gw_replay_options *moment, int64_t patience_ms,
                          gw_shared_view **shared, gw_error *err)
{
    gw_shared_view wanted = {
        .store = store,
        .type = type,
        .share = share,
        .patience_ms = patience_ms,
        .key = {.at_ms = moment->at_ms ? *moment->at_ms : INT64_MIN,
                .log_time_ms = moment->log_time_ms ? *moment->log_time_ms : INT64_MIN,
                .read_behind_ms = moment->read_behind_ms}};
    gw_task_rest(NULL);
    count_records(views, &wanted);
    wanted.key.revision = gw_type_schema(type)->revision;
    return acquire(views, &wanted, shared, err);
}

void gw_views_sync(gw_views *views, const char *name)
{
    pthread_mutex_lock(&views->mutex);
    for (gw_shared_view *shared = views->first; shared; shared = shared->next) {
        const gw_schema *schema = gw_type_schema(shared->type);
        if (is_replay(shared) ||
            strcmp(schema->layer_of ? schema->layer_of : schema->name, name) != 0)
            continue;
        shared->users++;
        while (shared->is_loading)
            pthread_cond_wait(&views->changed, &views->mutex);
        pthread_mutex_unlock(&views->mutex);
        const gw_status status = shared->view ? gw_view_sync(shared->view, NULL) : GW_OK;
        pthread_mutex_lock(&views->mutex);
        /* In an outage its answers say that they are stale, but here they would not. */
        shared->is_retired |= status == GW_ERR_NOMEM;
        shared->users--;
    }
    pthread_mutex_unlock(&views->mutex);
}

bool gw_views_hold_replay(const gw_view_hold *holds)
{
    while (holds && !is_replay(holds->shared))
        holds = holds->next;
    return holds != NULL;
}

/* With the mutex. What a task has read into a replay outlasts that task. */
static void count_growth(gw_shared_view *replay)
{
    const int64_t grown = gw_view_take_growth(replay->view);
    gw_task_count(-grown);
    gw_task_rest(NULL);
    gw_share_recount(replay->share, GW_LIMIT_MEMORY, &replay->memory, replay->memory + grown);
}

void gw_views_release(gw_views *views, const gw_view_hold *holds)
{
    if (!holds) return;
    GW_LOCK_SCOPE(&views->mutex);
    for (; holds; holds = holds->next) {
        gw_shared_view *shared = holds->shared;
        if (is_replay(shared) && shared->view) count_growth(shared);
        if (--shared->users || !is_replay(shared)) continue;
        shared->used_at_ms = gw_monotonic_ms();
        pthread_cond_broadcast(&views->changed);
    }
}

typedef struct {
    gw_views *views;
    gw_store *store;
    const _Atomic bool *is_stopping;
} loading;

static bool load_type(gw_type *type, void *ctx)
{
    const loading *l = ctx;
    const gw_tokens *tokens = l->views->tokens;
    gw_shared_view *shared = NULL;
    if (!tokens->count || gw_tokens_read_type(tokens, l->store, gw_type_schema(type)->name))
        gw_views_live(l->views, l->store, type, &shared, NULL);
    if (shared) gw_views_release(l->views, &(gw_view_hold){.shared = shared});
    return !*l->is_stopping;
}

/* With the mutex. A live view that has stopped makes way for a new one. */
static void retire_failed(gw_views *views)
{
    for (gw_shared_view *shared = views->first; shared; shared = shared->next) {
        if (is_replay(shared) || !shared->view || shared->is_retired) continue;
        shared->users++;
        pthread_mutex_unlock(&views->mutex);
        gw_error failure;
        const gw_status status = gw_view_check(shared->view, &failure);
        if (status != GW_OK && status != GW_ERR_NOT_FOUND)
            gw_notify(views->notifier, "%s: %s", name_of(shared), failure.message);
        pthread_mutex_lock(&views->mutex);
        shared->users--;
        shared->is_retired |= status != GW_OK;
    }
}

void gw_views_tend(gw_views *views, const _Atomic bool *is_stopping)
{
    const gw_tokens *tokens = views->tokens;
    gw_status status = GW_OK;
    const size_t store_count = tokens->count ? tokens->store_count : 1;
    for (size_t i = 0; status == GW_OK && i < store_count && !*is_stopping; i++) {
        gw_store *store = tokens->count ? tokens->stores[i] : views->store;
        status = gw_store_refresh(store, CATALOG_PATIENCE_MS, NULL);
        if (status == GW_OK)
            status = gw_store_each_known_type(store, load_type,
                                              &(loading){views, store, is_stopping}, NULL);
    }
    GW_LOCK_SCOPE(&views->mutex);
    views->is_cut_off = status != GW_OK;
    if (status == GW_OK) views->has_loaded = true;
    retire_failed(views);
    close_all_unwanted(views, (view_choice){0});
}

void gw_views_shed(gw_views *views)
{
    GW_LOCK_SCOPE(&views->mutex);
    close_unwanted(views, (view_choice){.only_replays = true});
}

gw_status gw_views_check_ready(const gw_views *views, gw_error *err)
{
    if (views->is_cut_off) return gw_fail(err, GW_ERR_UNAVAILABLE, "the log does not answer");
    return views->has_loaded ? GW_OK : gw_fail(err, GW_ERR_UNAVAILABLE, "the types are loading");
}

void gw_views_close(gw_views *views)
{
    while (views->first) {
        gw_shared_view *shared = views->first;
        views->first = shared->next;
        if (is_replay(shared)) gw_work_stop(&shared->loading, shared->share);
        close_shared(shared);
    }
}
