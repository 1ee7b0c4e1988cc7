/* A first page. Most are also the last, and take one unsorted pass. */
#include "base/arena.h"
#include "base/hash.h"
#include "format/output.h"
#include "http/features/listing.h"

enum {
    MOST_QUICK_MATCHES = 4096,
    LARGEST_UNSORTED_BODY = 1 << 20 /* It may yet be thrown away, so none of it can be sent. */
};

typedef struct {
    gw_listing *listing;
    gw_buffer *body;
    size_t seen, most_seen;
    bool notes_ids;
    gw_buffer hashes;
    gw_error *err;
    gw_status status;
} pass;

static bool add_feature(pass *p, const gw_feature *feature)
{
    if (p->seen > 1) gw_buffer_add_char(p->body, ',');
    gw_buffer_add_char(p->body, '\n');
    p->status = gw_output_write_feature(p->listing->output, feature, p->body, p->err);
    return p->status == GW_OK;
}

static bool take_unsorted(const gw_feature *feature, void *ctx)
{
    pass *p = ctx;
    if (++p->seen > p->listing->limit) return p->seen <= p->most_seen;
    if (p->body->size < LARGEST_UNSORTED_BODY) return add_feature(p, feature);
    p->seen = SIZE_MAX;
    return false;
}

static bool take_sorted(const gw_feature *feature, void *ctx)
{
    pass *p = ctx;
    gw_listing *listing = p->listing;
    if (++p->seen > listing->limit || !add_feature(p, feature)) return false;
    const char *id = gw_feature_id(feature);
    if (p->notes_ids) {
        const uint64_t hash = gw_hash(id, strlen(id), listing->paging->seed);
        gw_buffer_add(&p->hashes, &hash, sizeof hash);
    } else if (p->seen == listing->limit) {
        listing->last_id = gw_arena_string(listing->request->arena, id);
        p->body->failed |= !listing->last_id;
    }
    p->status = gw_http_flush_if_full(listing->request, p->err);
    return p->status == GW_OK;
}

static gw_status run(pass *p, const gw_query *query, gw_feature_fn take)
{
    const gw_status status = gw_view_query(p->listing->view, query, take, p, p->err);
    return status == GW_OK ? p->status : status;
}

static gw_status count_matches(gw_listing *listing, gw_error *err)
{
    gw_query unsorted = listing->query;
    unsorted.sort = NULL;
    uint64_t count = 0;
    const gw_status status = gw_view_count(listing->view, &unsorted, &count, err);
    /* Features may have gone since the page was read. */
    listing->matched = (int64_t)(count > listing->count ? count : listing->count + 1);
    return status;
}

/* Takes over `hashes`. */
static gw_status note_first(gw_listing *listing, gw_buffer *hashes, gw_error *err)
{
    gw_page_set *first = gw_page_set_new(listing->request->share, gw_listing_key(listing), 0);
    if (!first) return gw_fail_memory(err);
    first->ids = *hashes;
    *hashes = (gw_buffer){0};
    gw_paging_keep(listing->paging, first);
    gw_page_set_release(first);
    return GW_OK;
}

static gw_status add_sorted(gw_listing *listing, gw_error *err)
{
    const bool is_ranked = gw_listing_is_ranked(listing);
    gw_query query = listing->query;
    /* With no distance to stay within, the limit says how many of the nearest are wanted. */
    const bool may_go_on = !query.near || query.within_m;
    query.limit = listing->limit + may_go_on;
    if (!is_ranked) query.sort = GW_ORDER_OF_IDS;
    pass p = {listing, &listing->request->body, .notes_ids = is_ranked && may_go_on, .err = err};
    gw_status status = run(&p, &query, take_sorted);
    if (status == GW_OK) status = gw_buffer_status(&p.hashes, err);
    listing->has_more = p.seen > listing->limit;
    listing->count = p.seen - listing->has_more;
    if (!listing->has_more) listing->matched = (int64_t)listing->count;
    if (listing->has_more) listing->serial = (int64_t)listing->paging->serial++;
    if (status == GW_OK && listing->has_more && is_ranked)
        status = note_first(listing, &p.hashes, err);
    gw_buffer_free(&p.hashes);
    if (status != GW_OK || listing->matched > (int64_t)listing->count || !listing->has_more ||
        query.near)
        return status;
    return count_matches(listing, err);
}

gw_status gw_listing_add_first(gw_listing *listing, gw_error *err)
{
    gw_http_request *request = listing->request;
    const gw_query *query = &listing->query;
    const bool is_hurried = request->is_on_network;
    if (is_hurried && (query->sort || (query->near ? listing->limit > MOST_QUICK_MATCHES / 2
                                                   : query->box == NULL)))
        return gw_http_defer(request, err);
    if (gw_listing_is_ranked(listing)) return add_sorted(listing, err);

    pass p = {listing, &request->body, .most_seen = is_hurried ? MOST_QUICK_MATCHES : 0,
              .err = err};
    const size_t start = p.body->size;
    const gw_status status = run(&p, query, take_unsorted);
    if (status != GW_OK || p.seen <= listing->limit) {
        listing->count = p.seen;
        listing->matched = (int64_t)p.seen;
        return status;
    }
    if (is_hurried && p.seen > MOST_QUICK_MATCHES) return gw_http_defer(request, err);
    if (is_hurried) listing->matched = (int64_t)p.seen;
    p.body->size = start;
    return add_sorted(listing, err);
}
