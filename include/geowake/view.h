/** Views hold a type's state in memory: a live view follows the log, a replay view stands still. */
#ifndef GEOWAKE_VIEW_H
#define GEOWAKE_VIEW_H

#include <geowake/basis.h>
#include <geowake/feature.h>
#include <geowake/filter.h>
#include <geowake/store.h>

/** A live view of a type of events holds the newest, up to both of these. */
#define GW_MAX_LIVE_EVENTS 100000
#define GW_MAX_LIVE_EVENT_BYTES (64 << 20) /**< Of their encoded attributes. */

/** Opaque; may be shared between threads. */
typedef struct gw_view gw_view;

typedef enum {
    GW_REMOVED_BY_DELETE, /**< Or its current version was erased. */
    GW_REMOVED_BY_CLEAR,
    GW_REMOVED_BY_FILTER, /**< It changed, and a filter or its label now hides it. */
    GW_REMOVED_BY_GAP     /**< The log lost records that this view had not read. */
} gw_removal;

/** Any callback may be NULL. They run on the view's own thread, in log order within a partition,
 *  with no lock on the state, and miss nothing: a slow one holds the view back. They may query
 *  the view (which can be a few records ahead of them) and write, but not sync or close it, nor
 *  add or remove listeners. */
typedef struct {
    /** `before` is NULL for a new feature. */
    void (*changed)(const gw_feature *before, const gw_feature *after, void *ctx);
    void (*removed)(const gw_feature *before, gw_removal cause, void *ctx);
    void (*expired)(const gw_feature *before, void *ctx);
    /** Once for a clear, after the removal of each feature. */
    void (*cleared)(void *ctx);
    /** The view has stopped for good, as when its type is dropped. Its queries now fail. */
    void (*failed)(const gw_error *error, void *ctx);
    const gw_filter *filter; /**< NULL: every feature. Must outlast the listener. */
    void *ctx;
    /** An older event leaves a live view, but not its type. Its delete would go unheard. */
    void (*evicted)(const gw_feature *before, void *ctx);
    uint64_t reserved[8]; /**< Must be zero. */
} gw_listener;

/** Zero is the default for every field; a NULL options pointer means all defaults. */
typedef struct {
    /** Hears of every record that the log takes while the view is loading, and after. */
    const gw_listener *listener;
    bool listen_from_start; /**< `listener` hears the records already in the log too. */
    bool without_history;   /**< With Kafka: neither read nor extend this machine's history. */
    bool all_events;        /**< Of a type of events, hold them all, whatever memory that takes. */
} gw_live_options;

/** With all of it zero, the replay is of the present: what a live view would show now. */
typedef struct {
    const int64_t *at_ms;       /**< The state at this time. NULL: at `log_time_ms`. */
    const int64_t *log_time_ms; /**< As known at this log time. NULL: from the whole log. */
    int64_t read_behind_ms;     /**< Hides older features, in place of the type's expiry. */
} gw_replay_options;

/** What a view has read. A replay of the past may have left later records unread. */
typedef struct {
    uint64_t records;
    uint64_t late;         /**< Changes older than the version they would replace. */
    uint64_t future_dated; /**< Changes whose event time is over a second after their log time. */
    uint64_t rejected;     /**< Records that could not be decoded, and were skipped. */
    uint64_t unfinished_clears; /**< Clears that have reached only some partitions. */
    int64_t log_time_ms;        /**< Of the newest record; GW_TIME_MIN if there is none. */
    int64_t earliest_ms; /**< Replay is whole from here on; GW_TIME_MIN if nothing is gone. */
    bool partial; /**< Records were lost: features that have not reported since are missing. */
    int64_t thinned_before_ms; /**< GW_TIME_MIN if no version has been thinned away. */
    uint64_t reserved[8];
} gw_view_info;

/** Returns once the view has caught up with the log as it stood at the call. */
GW_API gw_status gw_view_open_live(gw_type *type, const gw_live_options *options, gw_view **view,
                                   gw_error *err);

/** Fails with GW_ERR_GONE, naming the earliest time held, if records for that time are gone. */
GW_API gw_status gw_view_open_replay(gw_type *type, const gw_replay_options *options,
                                     gw_view **view, gw_error *err);

GW_API void gw_view_close(gw_view *view);

/** Waits until a live view has applied, and told its listeners, all that the log now holds. */
GW_API gw_status gw_view_sync(gw_view *view, gw_error *err);

/** Moves a replay view that was opened with `at_ms` alone on to a later time. Its listeners hear
 *  each change, removal and expiry on the way, in order of time, on the caller's thread. */
GW_API gw_status gw_view_step(gw_view *view, int64_t to_ms, gw_error *err);

/** Steps such a view to the present, and makes it a live view. Its listeners miss nothing. */
GW_API gw_status gw_view_follow(gw_view *view, gw_error *err);

/** `listener` is not copied, and must last until it is removed or the view is closed. */
GW_API gw_status gw_view_listen(gw_view *view, const gw_listener *listener, gw_error *err);

/** Once this returns, none of the listener's callbacks is running or will run. */
GW_API void gw_view_unlisten(gw_view *view, const gw_listener *listener);

/** The schema of the view's features. It lasts until the view is closed. */
GW_API const gw_schema *gw_view_schema(gw_view *view);

GW_API gw_view_info gw_view_describe(gw_view *view);

/** What the view's answers rest on. That of a live view changes: ask with each query. */
GW_API gw_basis gw_view_basis(gw_view *view);

/* These pass the sizes of the structs: see GW_API. */
GW_API gw_status gw_view_open_live_sized(size_t options_size, gw_type *type,
                                         const gw_live_options *options, gw_view **view,
                                         gw_error *err);
GW_API gw_status gw_view_open_replay_sized(size_t options_size, gw_type *type,
                                           const gw_replay_options *options, gw_view **view,
                                           gw_error *err);
#ifndef GW_LIBRARY
#define gw_view_open_live(...) gw_view_open_live_sized(sizeof(gw_live_options), __VA_ARGS__)
#define gw_view_open_replay(...) gw_view_open_replay_sized(sizeof(gw_replay_options), __VA_ARGS__)
#endif

#endif
