/* The inside of a subscription. */
#ifndef GW_STORE_SUBSCRIPTION_H
#define GW_STORE_SUBSCRIPTION_H

#include "store/view.h"

#include <geowake/subscription.h>

struct gw_subscription {
    gw_view *view;
    gw_subscription_options options;
    gw_listener listener;
    uint64_t sequence; /* Of the last batch. The view's thread's own. */

    /* The reader's own. */
    bool owns_view, has_query;
    gw_query query;
    gw_selector *selector;      /* Of `query`. */
    gw_view_snapshot *snapshot; /* Unless it has been given. */
    uint64_t given;             /* The position of the last snapshot. */
    gw_watchlist selectors;
    void **found;
    size_t found_capacity;

    _Atomic bool has_news;
    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t changed;
    gw_buffer queue;
    size_t limit, taken_bytes; /* For the queue; and of what is being read. */
    uint64_t heard, dropped;   /* The last position that came, and that did not fit. */
    const gw_schema *schema;   /* Of the last change. */
    gw_error failure;
    bool is_closing;
};

/* Positions order a view's changes. The room between two is for notices of clears. */
static inline uint64_t gw_position_of_sequence(uint64_t sequence)
{
    return sequence << 8;
}

#endif
