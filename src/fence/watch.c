#include "fence/watch.h"

#include "base/clock.h"
#include "fence/copy.h"

#include <geowake/query.h>

#include <pthread.h>
#include <stdlib.h>

/* With this many edits waiting, the view is held back. */
enum { MOST_QUEUED = 100000 };

/* Its id and its packed attributes follow it. */
typedef struct queued_edit {
    struct queued_edit *next;
    gw_feature fence; /* With no schema for a removal. */
    int64_t arrival_ms;
} queued_edit;

struct gw_fence_watch {
    gw_view *view;
    gw_listener listener;
    _Atomic bool has_news;

    pthread_mutex_t mutex; /* Guards the rest. */
    queued_edit *first, **end;
    size_t count;
    bool is_closing;
    pthread_cond_t has_room;
    gw_error failure;
};

static void append(gw_fence_watch *watch, const gw_feature *fence, bool is_removal)
{
    const size_t id_size = strlen(fence->id) + 1;
    const gw_bytes packed = gw_feature_packed(fence);
    queued_edit *edit = malloc(sizeof *edit + id_size + packed.size);
    watch->has_news = true;
    if (!edit) {
        (void)gw_fail_memory(&watch->failure);
        return;
    }
    *edit = (queued_edit){NULL, *fence, is_removal ? gw_now_ms() : fence->log_time_ms};
    edit->fence.id = memcpy(edit + 1, fence->id, id_size);
    edit->fence.packed = memcpy((char *)(edit + 1) + id_size, packed.data, packed.size);
    if (is_removal) edit->fence.schema = NULL;
    *watch->end = edit;
    watch->end = &edit->next;
    watch->count++;
}

static void hear(gw_fence_watch *watch, const gw_feature *fence, bool is_removal)
{
    pthread_mutex_lock(&watch->mutex);
    while (watch->count >= MOST_QUEUED && !watch->is_closing)
        pthread_cond_wait(&watch->has_room, &watch->mutex);
    append(watch, fence, is_removal);
    pthread_mutex_unlock(&watch->mutex);
}

static void on_changed(const gw_feature *before, const gw_feature *after, void *watch)
{
    (void)before;
    hear(watch, after, false);
}

static void on_expired(const gw_feature *before, void *watch)
{
    hear(watch, before, true);
}

static void on_removed(const gw_feature *before, gw_removal cause, void *watch)
{
    (void)cause;
    hear(watch, before, true);
}

static void on_failed(const gw_error *error, void *ctx)
{
    gw_fence_watch *watch = ctx;
    pthread_mutex_lock(&watch->mutex);
    watch->failure = *error;
    watch->has_news = true;
    pthread_mutex_unlock(&watch->mutex);
}

static bool append_present(const gw_feature *fence, void *watch)
{
    append(watch, fence, false);
    return true;
}

gw_status gw_fence_watch_open(gw_type *fences, gw_fence_watch **watch, gw_error *err)
{
    *watch = NULL;
    gw_fence_watch *made = calloc(1, sizeof *made);
    if (!made) return gw_fail_memory(err);
    pthread_mutex_init(&made->mutex, NULL);
    pthread_cond_init(&made->has_room, NULL);
    made->end = &made->first;
    made->listener = (gw_listener){.changed = on_changed,
                                   .removed = on_removed,
                                   .expired = on_expired,
                                   .failed = on_failed,
                                   .ctx = made};
    gw_status status =
        gw_view_open_live(fences, &(gw_live_options){.all_events = true}, &made->view, err);
    if (status == GW_OK) status = gw_view_listen(made->view, &made->listener, err);
    /* Under the lock, so that no newer edit gets ahead of these. */
    pthread_mutex_lock(&made->mutex);
    if (status == GW_OK) status = gw_view_query(made->view, NULL, append_present, made, err);
    pthread_mutex_unlock(&made->mutex);
    if (status == GW_OK)
        *watch = made;
    else
        gw_fence_watch_close(made);
    return status;
}

static queued_edit *free_edit(queued_edit *edit)
{
    queued_edit *next = edit->next;
    free(edit);
    return next;
}

void gw_fence_watch_close(gw_fence_watch *watch)
{
    if (!watch) return;
    gw_cond_raise(&watch->has_room, &watch->mutex, &watch->is_closing);
    gw_view_close(watch->view);
    while (watch->first)
        watch->first = free_edit(watch->first);
    free(watch);
}

gw_status gw_fence_watch_drain(gw_fence_watch *watch, gw_fence_edit_fn edit, void *ctx,
                               gw_error *err)
{
    if (!watch->has_news) return GW_OK;
    pthread_mutex_lock(&watch->mutex);
    queued_edit *next = watch->first;
    watch->first = NULL;
    watch->end = &watch->first;
    watch->count = 0;
    pthread_cond_signal(&watch->has_room);
    gw_status status = gw_error_copy(err, &watch->failure);
    watch->has_news = status != GW_OK;
    pthread_mutex_unlock(&watch->mutex);
    for (; next; next = free_edit(next)) {
        const gw_fence_origin origin = {next->arrival_ms, .offset = next->fence.log_time_ms};
        if (status == GW_OK)
            status =
                edit(ctx, next->fence.id, next->fence.schema ? &next->fence : NULL, &origin, err);
    }
    return status;
}

gw_basis gw_fence_watch_basis(const gw_fence_watch *watch)
{
    return gw_view_basis(watch->view);
}
