/* One page of a FeatureCollection, as it is being made. */
#ifndef GW_HTTP_LISTING_H
#define GW_HTTP_LISTING_H

#include "http/features/paging.h"
#include "http/results.h"

enum { GW_DEFAULT_PAGE = 1000 };

typedef struct {
    /* The cursor, which the page moves on. */
    int64_t serial;  /* Tells one client's pages from another's. */
    int64_t now_ms;  /* At the first page, so that `at=now` is one moment on every page. */
    int64_t matched; /* -1 if unknown. */
    int64_t number;  /* Of the page, from 0. */
    const char *last_id;

    gw_http_request *request;
    gw_paging *paging;
    gw_view *view;
    gw_query query;
    gw_output *output;
    size_t limit;

    size_t count;
    bool has_more;
} gw_listing;

/* Whether the pages go by something other than ids. */
static inline bool gw_listing_is_ranked(const gw_listing *listing)
{
    return listing->query.near || listing->query.sort;
}

/* Under which the server remembers these pages. No other query or token has the same. */
uint64_t gw_listing_key(const gw_listing *listing);

/* Each adds the features to the body, and sets `count`, `has_more` and the cursor's `last_id`. */
gw_status gw_listing_add_first(gw_listing *listing, gw_error *err);
gw_status gw_listing_add_later(gw_listing *listing, gw_error *err);

#endif
