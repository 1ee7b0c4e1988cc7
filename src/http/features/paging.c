#include "http/features/paging.h"

#include "base/clock.h"
#include "base/hash.h"

#include <stdlib.h>

enum { LONGEST_IDLE_MS = 5 * 60 * 1000, FILES_SHED_AT_ONCE = 4 };

gw_status gw_paging_open(gw_server *server, void *state, gw_error *err)
{
    (void)server, (void)err;
    gw_paging *paging = state;
    paging->seed = gw_random();
    paging->serial = gw_random() >> 2;
    pthread_mutex_init(&paging->mutex, NULL);
    TAILQ_INIT(&paging->batches);
    return GW_OK;
}

gw_page_set *gw_page_set_new(gw_share *share, uint64_t key, uint64_t first_number)
{
    gw_page_set *batch = malloc(sizeof *batch);
    if (batch)
        *batch =
            (gw_page_set){.share = share, .key = key, .first_number = first_number, .holders = 1};
    return batch;
}

void gw_page_set_release(gw_page_set *batch)
{
    if (!batch || --batch->holders) return;
    if (batch->file) fclose(batch->file);
    gw_share_count(batch->share, GW_LIMIT_FILE_BYTES, -batch->file_bytes);
    free(batch->pages);
    gw_buffer_free(&batch->ids);
    free(batch);
}

static gw_limit limit_of(const gw_page_set *batch)
{
    return batch->first_number ? GW_LIMIT_LISTINGS : GW_LIMIT_FIRST_PAGES;
}

/* The functions from here to `make_room` need the mutex. */

static void count(const gw_page_set *batch, int sign)
{
    gw_share_count(batch->share, limit_of(batch), sign);
    gw_share_count(batch->share, GW_LIMIT_PAGE_BYTES, sign * batch->memory);
}

/* Lets go of the mutex meanwhile, since closing a large file takes long. */
static void drop(gw_paging *paging, gw_page_set *batch)
{
    TAILQ_REMOVE(&paging->batches, batch, link);
    count(batch, -1);
    pthread_mutex_unlock(&paging->mutex);
    gw_page_set_release(batch);
    pthread_mutex_lock(&paging->mutex);
}

static gw_page_set *find(const gw_paging *paging, uint64_t key, gw_limit kind)
{
    gw_page_set *batch = TAILQ_FIRST(&paging->batches);
    while (batch && (batch->key != key || limit_of(batch) != kind))
        batch = TAILQ_NEXT(batch, link);
    return batch;
}

static void append(gw_paging *paging, gw_page_set *batch)
{
    batch->holders++;
    batch->used_at_ms = gw_monotonic_ms();
    TAILQ_INSERT_TAIL(&paging->batches, batch, link);
}

static void make_room(gw_paging *paging, const gw_page_set *kept, gw_limit limit)
{
    const gw_share *share = kept->share;
    while (share->held[limit] > gw_share_allowance(share, limit)) {
        gw_page_set *chosen = NULL;
        for (gw_page_set *b = TAILQ_FIRST(&paging->batches); b; b = TAILQ_NEXT(b, link))
            if (b != kept && (limit == GW_LIMIT_PAGE_BYTES || limit == limit_of(b)) &&
                gw_share_yields_to(b->share, share, limit) &&
                (!chosen || b->share->held[limit] > chosen->share->held[limit]))
                chosen = b;
        if (!chosen) return;
        drop(paging, chosen);
    }
}

void gw_paging_close(void *state)
{
    gw_paging *paging = state;
    GW_LOCK_SCOPE(&paging->mutex);
    while (!TAILQ_EMPTY(&paging->batches))
        drop(paging, TAILQ_FIRST(&paging->batches));
}

void gw_paging_expire(void *state)
{
    gw_paging *paging = state;
    const int64_t oldest_ms = gw_monotonic_ms() - LONGEST_IDLE_MS;
    int shed = 0;
    GW_LOCK_SCOPE(&paging->mutex);
    for (gw_page_set *batch = TAILQ_FIRST(&paging->batches); batch && shed < FILES_SHED_AT_ONCE;) {
        const bool is_in_the_way =
            batch->file && gw_share_must_yield(batch->share, GW_LIMIT_FILE_BYTES);
        if (is_in_the_way || (batch->file && batch->used_at_ms < oldest_ms)) {
            shed += is_in_the_way;
            drop(paging, batch);
            batch = TAILQ_FIRST(&paging->batches);
        } else {
            batch = TAILQ_NEXT(batch, link);
        }
    }
}

gw_page_set *gw_paging_find(gw_paging *paging, uint64_t key, uint64_t number)
{
    GW_LOCK_SCOPE(&paging->mutex);
    gw_page_set *batch = find(paging, key, number ? GW_LIMIT_LISTINGS : GW_LIMIT_FIRST_PAGES);
    if (batch && number && number - batch->first_number >= batch->page_count) batch = NULL;
    if (batch) {
        TAILQ_REMOVE(&paging->batches, batch, link);
        append(paging, batch);
    }
    return batch;
}

void gw_paging_keep(gw_paging *paging, gw_page_set *batch)
{
    batch->memory =
        (int64_t)(sizeof *batch + batch->ids.capacity + batch->page_capacity * sizeof(gw_page));
    GW_LOCK_SCOPE(&paging->mutex);
    for (gw_page_set *old; (old = find(paging, batch->key, limit_of(batch)));)
        drop(paging, old);
    append(paging, batch);
    count(batch, 1);
    make_room(paging, batch, limit_of(batch));
    make_room(paging, batch, GW_LIMIT_PAGE_BYTES);
}

void gw_paging_drop(gw_paging *paging, uint64_t key)
{
    GW_LOCK_SCOPE(&paging->mutex);
    gw_page_set *batch = find(paging, key, GW_LIMIT_LISTINGS);
    if (batch) drop(paging, batch);
}
