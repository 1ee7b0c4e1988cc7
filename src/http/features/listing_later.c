/* The pages after the first, which are written ahead. */
#include "base/arena.h"
#include "base/files.h"
#include "base/hash.h"
#include "format/output.h"
#include "http/features/listing.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    PAGES_AHEAD_FOR_EACH_READ = 7,
    PIECE_SIZE = 256 << 10,
    LEAST_AHEAD = 20000 /* Features. They cost about what one scan of a large type does. */
};

typedef struct {
    const gw_listing *listing;
    gw_page_set *batch;
    gw_buffer sent; /* Hashes of the first page's ids, in order. */
    size_t seen, most;
    gw_buffer text;
    uint64_t written;
    gw_error *err;
    gw_status status;
} filling;

static bool was_sent(const filling *f, const char *id)
{
    if (!f->sent.size) return false;
    const uint64_t hash = gw_hash(id, strlen(id), f->listing->paging->seed);
    return bsearch(&hash, f->sent.data, f->sent.size / sizeof hash, sizeof hash, gw_hash_order);
}

static gw_status write_text(filling *f)
{
    gw_status status = gw_buffer_status(&f->text, f->err);
    if (status == GW_OK)
        status = gw_http_write_scratch(f->listing->request, gw_buffer_text(&f->text),
                                       &f->batch->file, &f->batch->file_bytes, f->err);
    f->written += f->text.size;
    f->text.size = 0;
    return status;
}

static gw_status add_feature(filling *f, const gw_feature *feature)
{
    gw_page_set *batch = f->batch;
    const bool starts_page = f->seen++ % f->listing->limit == 0;
    if (starts_page) {
        if (!GW_RESERVE(batch->pages, batch->page_capacity, batch->page_count + 1))
            return gw_fail_memory(f->err);
        batch->pages[batch->page_count++] = (gw_page){0};
    }
    gw_buffer_add_string(&f->text, starts_page ? "\n" : ",\n");
    const gw_status status = gw_output_write_feature(f->listing->output, feature, &f->text, f->err);
    gw_page *page = &batch->pages[batch->page_count - 1];
    page->end = f->written + f->text.size;
    if (++page->count == f->listing->limit) {
        const char *id = gw_feature_id(feature);
        page->last_id_at = batch->ids.size;
        gw_buffer_add(&batch->ids, id, strlen(id) + 1);
    }
    return status != GW_OK || f->text.size < PIECE_SIZE ? status : write_text(f);
}

static bool take(const gw_feature *feature, void *ctx)
{
    filling *f = ctx;
    f->batch->has_more = f->seen == f->most;
    if (!f->batch->has_more && !was_sent(f, gw_feature_id(feature)))
        f->status = add_feature(f, feature);
    return !f->batch->has_more && f->status == GW_OK;
}

static gw_status ask_for_rest(filling *f, uint64_t key)
{
    f->most = SIZE_MAX;
    gw_page_set *first =
        f->listing->number == 1 ? gw_paging_find(f->listing->paging, key, 0) : NULL;
    if (!first)
        return gw_fail(f->err, GW_ERR_GONE,
                       "these pages are no longer held: start again from the first");
    gw_buffer_add(&f->sent, first->ids.data, first->ids.size);
    gw_page_set_release(first);
    if (!f->sent.data) return gw_fail_memory(f->err);
    qsort(f->sent.data, f->sent.size / sizeof(uint64_t), sizeof(uint64_t), gw_hash_order);
    return GW_OK;
}

static gw_status ask_for_next_ids(filling *f, gw_query *query)
{
    const gw_listing *listing = f->listing;
    const size_t least_pages = LEAST_AHEAD / listing->limit;
    size_t pages = (size_t)listing->number * PAGES_AHEAD_FOR_EACH_READ;
    if (pages < least_pages) pages = least_pages;
    if (__builtin_mul_overflow(pages, listing->limit, &f->most) || f->most > UINT32_MAX)
        f->most = UINT32_MAX - UINT32_MAX % listing->limit;
    query->limit = f->most + 1;
    query->sort = GW_ORDER_OF_IDS;
    return gw_http_query_after(listing->request, listing->last_id, query, f->err);
}

static gw_status fill(const gw_listing *listing, gw_page_set *batch, gw_error *err)
{
    filling f = {listing, batch, .err = err};
    gw_query query = listing->query;
    gw_status status =
        gw_listing_is_ranked(listing) ? ask_for_rest(&f, batch->key) : ask_for_next_ids(&f, &query);
    if (status == GW_OK) status = gw_view_query(listing->view, &query, take, &f, err);
    if (status == GW_OK) status = f.status;
    if (status == GW_OK && f.text.size) status = write_text(&f);
    if (status == GW_OK) status = gw_buffer_status(&batch->ids, err);
    gw_buffer_free(&f.text);
    gw_buffer_free(&f.sent);
    return status;
}

static gw_status send_page(gw_listing *listing, const gw_page_set *batch, gw_error *err)
{
    const size_t index = (uint64_t)listing->number - batch->first_number;
    const gw_page *page = &batch->pages[index];
    gw_buffer *body = &listing->request->body;
    listing->count = page->count;
    listing->has_more = index + 1 < batch->page_count || batch->has_more;
    if (listing->has_more)
        listing->last_id = gw_arena_string(listing->request->arena,
                                           (const char *)batch->ids.data + page->last_id_at);
    gw_status status = listing->last_id ? GW_OK : gw_fail_memory(err);
    for (uint64_t at = index ? page[-1].end : 0; status == GW_OK && at < page->end;) {
        const size_t wanted = page->end - at < PIECE_SIZE ? page->end - at : PIECE_SIZE;
        uint8_t *room = gw_buffer_reserve(body, wanted);
        if (!room) return gw_fail_memory(err);
        const ssize_t size = pread(fileno(batch->file), room, wanted, (off_t)at);
        if (size <= 0) return gw_fail_errno(err, "read", "a temporary file");
        body->size += (size_t)size;
        at += (uint64_t)size;
        status = gw_http_flush_if_full(listing->request, err);
    }
    return status;
}

gw_status gw_listing_add_later(gw_listing *listing, gw_error *err)
{
    if (listing->request->is_on_network) return gw_http_defer(listing->request, err);
    const uint64_t key = gw_listing_key(listing), number = (uint64_t)listing->number;
    gw_page_set *batch = gw_paging_find(listing->paging, key, number);
    gw_status status = GW_OK;
    if (!batch) {
        batch = gw_page_set_new(listing->request->share, key, number);
        if (!batch) return gw_fail_memory(err);
        status = fill(listing, batch, err);
        if (status == GW_OK && batch->page_count) gw_paging_keep(listing->paging, batch);
    }
    if (status == GW_OK && batch->page_count) status = send_page(listing, batch, err);
    /* Ranked pages stay, as the last could not be made again if its client asked twice. */
    if (status == GW_OK && !listing->has_more && !gw_listing_is_ranked(listing))
        gw_paging_drop(listing->paging, key);
    gw_page_set_release(batch);
    return status;
}
