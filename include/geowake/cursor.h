/** Reading a type's records one by one, on the caller's thread, from a place that can be saved. */
#ifndef GEOWAKE_CURSOR_H
#define GEOWAKE_CURSOR_H

#include <geowake/basis.h>
#include <geowake/feature.h>
#include <geowake/store.h>

typedef enum {
    GW_CURSOR_CHANGE,
    GW_CURSOR_DELETE,
    GW_CURSOR_HIDDEN,   /**< A label or layer hides the new version of a feature that was given. */
    GW_CURSOR_CLEAR,    /**< Of what came before it in its partition. */
    GW_CURSOR_LOSS,     /**< Retention dropped records of the partition before they were read. */
    GW_CURSOR_REJECTED, /**< A record that cannot be decoded. */
    GW_CURSOR_ERASURE
} gw_cursor_kind;

/** It, and all that it lends, lasts until the callback returns. */
typedef struct {
    gw_cursor_kind kind;
    bool is_beside;  /**< Of the type `beside` or `merged`. */
    bool is_initial; /**< No news, but part of the state from which the cursor starts. */
    bool is_sweep;   /**< A clear that also removes what other partitions took earlier. */
    int partition;
    int64_t offset;
    int64_t time_ms, log_time_ms;
    int64_t arrival_ms;        /**< By which an ordered cursor gives it: one of those two times. */
    gw_text id;                /**< A NUL follows it. */
    const gw_feature *feature; /**< Of a change. */
    int64_t from_ms, to_ms;    /**< The span of an erasure, with INT64_MIN or _MAX where open. */
} gw_cursor_update;

/** A failure is passed on, and the cursor is then fit only to be closed. */
typedef gw_status (*gw_cursor_fn)(const gw_cursor_update *updates, size_t count, void *ctx,
                                  gw_error *err);

/** A change or delete in a track. */
typedef struct {
    int64_t time_ms, log_time_ms, offset;
    gw_point point; /**< NaN if the geometry is null. */
    int partition;
    bool is_delete;
} gw_cursor_fix;

/** Takes all that one poll has of a feature, in order of time. No NUL follows the id.
 *  `is_last` says that no later poll has any of the backlog. */
typedef gw_status (*gw_cursor_track_fn)(gw_text id, const gw_cursor_fix *fixes, size_t count,
                                        bool is_last, void *ctx, gw_error *err);

/** Where a cursor with no saved place starts. */
typedef enum {
    GW_CURSOR_AT_FIRST, /**< With all that is held. */
    GW_CURSOR_AT_END,   /**< With what is written from now on. */
    GW_CURSOR_AT_STATE  /**< The same, after the present features. */
} gw_cursor_start_at;

/** The features that a backlog gives before all the others, each from a time of its own. */
typedef struct {
    const gw_text *ids;     /**< NULL: it gives every feature from the start. */
    const int64_t *from_ms; /**< One for each id, in ascending order. */
    size_t count;
    int64_t others_from_ms;
} gw_cursor_early;

/** An ordered cursor merges the partitions by log time. If it starts at the first record, it takes
 *  what is already there, its **backlog**, from this machine's history in order of time. */
typedef struct {
    /** Another type of the store. Its features are given first, and then its changes between those
     *  of the cursor's own type. May be NULL. */
    gw_type *beside;
    bool replays_beside; /**< The backlog has its changes too, in place of today's features. */

    /** The span of the backlog. With `from_ms`, it begins with the features as they were
     *  `warm_up_ms` earlier, or as much earlier as is held. */
    const int64_t *from_ms, *to_ms;
    int64_t warm_up_ms;
    bool ends; /**< With the backlog. */

    /** Versions of the backlog that were written at most this long after their time go by their log
     *  time, and wait for it in memory. */
    int64_t prompt_ms;
    bool uncorrected; /**< A version of the backlog does not take the values of its correction. */

    /** In place of `beside`: another type of the store, whose records are given in the same way as
     *  those of the cursor's own, and in one order with them. May be NULL. */
    gw_type *merged;

    /** These two are for a cursor that `ends`, and are borrowed. Removals come for every feature.
     */
    gw_cursor_early early;
    /** A started cursor of the same types that `ends`, to read them as it found them, whatever has
     *  been written since. May be NULL. */
    const struct gw_cursor *like;
    bool is_quiet; /**< The store's notice function does not hear of its basis. */
    /** After the backlog, or if there is none, it goes on as a cursor with no order. Not with a
     *  second type. */
    bool only_backlog;
} gw_cursor_order;

/** Zero is the default for every field but `take`. */
typedef struct {
    gw_cursor_fn take;
    void *ctx;
    gw_cursor_start_at start_at;
    const gw_cursor_order *order; /**< NULL: the log's order, within each partition. */
    /** For a reader that keeps what it makes of features. An erasure names its id even if that is
     *  hidden, so do not pass it on. */
    bool with_erasures;
} gw_cursor_options;

typedef struct {
    int partitions;
    bool is_idle;   /**< The last poll found nothing. */
    bool caught_up; /**< All that the log held when the last poll began has been given. */
    bool is_in_backlog, has_ended;
    int64_t until_ms; /**< Of an ordered cursor: no more will come that arrived by then. */
    /** The start of the span, also after a restart. INT64_MIN once the log's end was reached. */
    int64_t from_ms;
    gw_basis basis; /**< Of the backlog. The store's notice function hears if that falls short. */
} gw_cursor_progress;

/** Opaque. For one thread at a time. It gives only what the type's store may see, and no version
 *  that this machine's history knows to be erased. It outlasts outages of the log. */
typedef struct gw_cursor gw_cursor;

/** Reads nothing yet. */
GW_API gw_status gw_cursor_open(gw_type *type, const gw_cursor_options *options, gw_cursor **cursor,
                                gw_error *err);

/** Gives back what gw_cursor_save gave, before the cursor is started. */
GW_API gw_status gw_cursor_restore(gw_cursor *cursor, int partition, gw_bytes place, gw_error *err);

/** Finds its place, and gives the initial features. GW_ERR_GONE if records of the span are gone. */
GW_API gw_status gw_cursor_start(gw_cursor *cursor, gw_error *err);

/** For a reader that needs only each feature's own points, which is several times quicker. A poll
 * of the backlog may then give tracks, in no order, and no updates. It does not where it meets
 * labels, clears or other geometries. `take` gets the options' `ctx`, and may be NULL. */
GW_API void gw_cursor_allow_tracks(gw_cursor *cursor, gw_cursor_track_fn take);

/** Gives the next updates, or waits up to `wait_ms` for some. */
GW_API gw_status gw_cursor_poll(gw_cursor *cursor, int wait_ms, gw_error *err);

/** It lasts as long as the cursor, and is kept true. */
GW_API const gw_cursor_progress *gw_cursor_describe(const gw_cursor *cursor);

/** The time before which nothing of the partition is unread; or 0 while records are waiting. */
GW_API int64_t gw_cursor_silent_until(const gw_cursor *cursor, int partition);

/** Between polls: the place of one partition, until the next call. Save all of them together.
 *  `offset`, which may be NULL, is that of the partition's next record. */
GW_API gw_status gw_cursor_save(gw_cursor *cursor, int partition, gw_bytes *place, int64_t *offset,
                                gw_error *err);

GW_API void gw_cursor_close(gw_cursor *cursor);

/* This passes the sizes of the structs: see GW_API. */
GW_API gw_status gw_cursor_open_sized(size_t options_size, size_t order_size, gw_type *type,
                                      const gw_cursor_options *options, gw_cursor **cursor,
                                      gw_error *err);
#ifndef GW_LIBRARY
#define gw_cursor_open(...)                                                                        \
    gw_cursor_open_sized(sizeof(gw_cursor_options), sizeof(gw_cursor_order), __VA_ARGS__)
#endif

#endif
