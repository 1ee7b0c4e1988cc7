/** A subscription gives what a query matches now, and then each change to that. Between the two,
 *  nothing is missed or told twice. The view only copies its changes to a queue of bounded size:
 *  filters and callbacks run on the reader's thread. */
#ifndef GEOWAKE_SUBSCRIPTION_H
#define GEOWAKE_SUBSCRIPTION_H

#include <geowake/query.h>

#define GW_DEFAULT_QUEUE_BYTES (32 << 20)

/** Opaque. For one thread at a time. */
typedef struct gw_subscription gw_subscription;

typedef enum {
    GW_NEWS_FEATURE, /**< One of the snapshot. */
    GW_NEWS_READY,   /**< The snapshot is whole: the reader has the state of one moment. */
    GW_NEWS_CHANGED, /**< A feature matches, whether or not it did before. */
    GW_NEWS_REMOVED,
    GW_NEWS_EXPIRED,
    GW_NEWS_EVICTED, /**< An older event has left the live view, but not its type. */
    GW_NEWS_CLEARED, /**< Once for a clear, after the removal of each feature. */
    /** The queue was full, and has been dropped. Forget every feature: a new snapshot follows,
     *  unless the subscription is for `changes_only`. */
    GW_NEWS_BEHIND
} gw_news_kind;

/** It lasts, with its features, until the callback returns. */
typedef struct {
    gw_news_kind kind;
    const char *id;           /**< NULL if it is not about one feature. */
    const gw_feature *before; /**< NULL for a new feature, and in a snapshot. */
    const gw_feature *after;  /**< NULL for a feature that has gone. */
    gw_removal cause;         /**< Of GW_NEWS_REMOVED. */
    uint64_t position;        /**< Rises with each change and clear. A snapshot has just one. */
} gw_news;

/** A failure ends the reading, which returns it. */
typedef gw_status (*gw_news_fn)(const gw_news *news, void *ctx, gw_error *err);

/** Zero is the default for every field; a NULL options pointer means all defaults. */
typedef struct {
    bool changes_only;  /**< Gives no snapshot. */
    size_t queue_bytes; /**< 0: GW_DEFAULT_QUEUE_BYTES. */
    /** While the queue is full the view waits, and so does whoever syncs it, or adds or removes
     *  another of its subscriptions. The reader misses nothing, and is never behind. */
    bool holds_view_back;
    /** There is something to read. Both callbacks run on any thread, and must neither wait for the
     *  reader nor use the subscription. */
    void (*wake)(void *ctx);
    /** For queues that share a budget: hears how many bytes this one holds, whenever that may have
     *  changed, and returns how many more it may take. */
    size_t (*room)(size_t held_bytes, void *ctx);
    void *ctx;
} gw_subscription_options;

/** The snapshot is of the view as it is during this call. A replay view has changes as it steps.
 *  `query` may be NULL. It has no `sort` or `limit`, and `near` needs `within_m`. It is copied, but
 *  what it points to must outlast the subscription. */
GW_API gw_status gw_view_subscribe(gw_view *view, const gw_query *query,
                                   const gw_subscription_options *options,
                                   gw_subscription **subscription, gw_error *err);

/** The same on a live view of its own, which holds all the events of a type of events. */
GW_API gw_status gw_type_subscribe(gw_type *type, const gw_query *query,
                                   const gw_subscription_options *options,
                                   gw_subscription **subscription, gw_error *err);

/** Gives `hear` the snapshot if one is due, and what the queue holds. If there is neither, it waits
 *  up to `wait_ms` for the view to change. It is cheap if nothing has. Once the view has stopped,
 *  as when its type is dropped, it fails after the last change. After a failure, close it. */
GW_API gw_status gw_subscription_read(gw_subscription *subscription, int64_t wait_ms,
                                      gw_news_fn hear, void *ctx, gw_error *err);

GW_API gw_view *gw_subscription_view(const gw_subscription *subscription);

/** Close it before its view, after its selectors, and not from a callback. */
GW_API void gw_subscription_close(gw_subscription *subscription);

/* The rest lets a server follow many queries through one queue. It subscribes to all changes, and
 * gives each query a selector. */

/** A compiled query. Opaque. Its tests and those of its snapshots are for one thread at a time,
 *  which need not be the reader's; but opening and closing it are uses of the subscription. */
typedef struct gw_selector gw_selector;

/** `query` is as for a subscription. `owner` is what gw_subscription_find gives, unless NULL. */
GW_API gw_status gw_selector_open(gw_subscription *subscription, const gw_query *query, void *owner,
                                  gw_selector **selector, gw_error *err);
GW_API void gw_selector_close(gw_selector *selector);

/** The one revision that it suits. Its calls fail with GW_ERR_UNAVAILABLE at a later one. */
GW_API const gw_schema *gw_selector_schema(const gw_selector *selector);

/** A NULL feature does not match. */
GW_API gw_status gw_selector_test(gw_selector *selector, const gw_feature *feature, bool *matches,
                                  gw_error *err);

/** Lends, until its next call, the owners of the selectors that either feature of `news` may match.
 *  Those that name other places or ids are passed over by an index. */
GW_API gw_status gw_subscription_find(gw_subscription *subscription, const gw_news *news,
                                      void *const **owners, size_t *count, gw_error *err);

/** A selector's matches at one moment. Opaque. It holds up no writer, however long it is kept. */
typedef struct gw_view_snapshot gw_view_snapshot;

/** On any thread. */
GW_API gw_status gw_selector_snapshot(gw_selector *selector, gw_view_snapshot **snapshot,
                                      gw_error *err);

/** It has the changes up to this position, and no later one. */
GW_API uint64_t gw_view_snapshot_position(const gw_view_snapshot *snapshot);

/** How many features it has yet to test. It keeps a pointer to each. */
GW_API size_t gw_view_snapshot_left(const gw_view_snapshot *snapshot);

/** Tests a few more, fewer if they are slow, and lends those that match until its next call. */
GW_API gw_status gw_view_snapshot_next(gw_view_snapshot *snapshot,
                                       const gw_feature *const **matches, size_t *count,
                                       gw_error *err);

/** On any thread, before its selector is closed. */
GW_API void gw_view_snapshot_close(gw_view_snapshot *snapshot);

/* These pass the sizes of the structs: see GW_API. */
GW_API gw_status gw_view_subscribe_sized(size_t query_size, size_t options_size, gw_view *view,
                                         const gw_query *query,
                                         const gw_subscription_options *options,
                                         gw_subscription **subscription, gw_error *err);
GW_API gw_status gw_type_subscribe_sized(size_t query_size, size_t options_size, gw_type *type,
                                         const gw_query *query,
                                         const gw_subscription_options *options,
                                         gw_subscription **subscription, gw_error *err);
GW_API gw_status gw_selector_open_sized(size_t query_size, gw_subscription *subscription,
                                        const gw_query *query, void *owner, gw_selector **selector,
                                        gw_error *err);
#ifndef GW_LIBRARY
#define gw_view_subscribe(...)                                                                     \
    gw_view_subscribe_sized(sizeof(gw_query), sizeof(gw_subscription_options), __VA_ARGS__)
#define gw_type_subscribe(...)                                                                     \
    gw_type_subscribe_sized(sizeof(gw_query), sizeof(gw_subscription_options), __VA_ARGS__)
#define gw_selector_open(...) gw_selector_open_sized(sizeof(gw_query), __VA_ARGS__)
#endif

#endif
