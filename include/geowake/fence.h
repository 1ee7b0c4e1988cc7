/** Geofences: the features of one type are fences, and those of another enter, leave and cross
 *  them. One run serves the past and the present. */
#ifndef GEOWAKE_FENCE_H
#define GEOWAKE_FENCE_H

#include <geowake/basis.h>
#include <geowake/feature.h>
#include <geowake/store.h>

typedef enum {
    GW_FENCE_ENTER,
    GW_FENCE_EXIT,
    GW_FENCE_CROSS,
    GW_FENCE_DWELL,
    GW_FENCE_SILENCE /**< Only if the options ask for `silences`. It has no fence. */
} gw_fence_kind;

typedef enum {
    GW_FENCE_MOVED,
    GW_FENCE_STARTED,  /**< It was there when the run began. */
    GW_FENCE_FILTERED, /**< It no longer matches the fence's filter. */
    GW_FENCE_DELETED,
    GW_FENCE_CLEARED,
    GW_FENCE_EXPIRED,
    GW_FENCE_LOST,    /**< The log dropped records before they were read. */
    GW_FENCE_EDITED,  /**< The fence was made, changed or moved. */
    GW_FENCE_REMOVED, /**< The fence was deleted or cleared, or it expired. */
    GW_FENCE_SILENT   /**< In proximity: one of the two has fallen silent. */
} gw_fence_reason;

/** Over a tripwire, as seen when looking along it from its first point. */
typedef enum {
    GW_FENCE_EITHER_WAY,
    GW_FENCE_LEFT_TO_RIGHT,
    GW_FENCE_RIGHT_TO_LEFT
} gw_fence_direction;

/** It, and all that it lends, lasts until the callback returns. */
typedef struct {
    char id[33]; /**< The same in every run that finds this event. */
    gw_fence_kind kind;
    gw_fence_reason reason;
    gw_fence_direction direction; /**< Of a cross of a tripwire. */
    const char *feature, *fence;  /**< Their ids. The fence of a silence is NULL. */
    const char *fence_name;       /**< The fence's `name` attribute, or NULL. */
    int64_t time_ms;
    int64_t exit_ms;     /**< When a cross ended. For other events, `time_ms`. */
    int64_t detected_ms; /**< When it became certain: at a later fix, or after a hold. */
    gw_point position;   /**< In the CRS of the moving features. NaN if it has been erased. */
    int64_t
        duration_ms; /**< Of the visit that an exit ends. -1 if there is none, or it is unknown. */
    const gw_value *carried; /**< The attributes that the option `carry` lists, in its order. */
} gw_fence_event;

/** As results spell them: `enter`, `fence-edited`, `left-to-right`. */
GW_API const char *gw_fence_kind_name(gw_fence_kind kind);
GW_API const char *gw_fence_reason_name(gw_fence_reason reason);
GW_API const char *gw_fence_direction_name(gw_fence_direction direction);

/** A failure ends the run, and is passed on. */
typedef gw_status (*gw_fence_event_fn)(const gw_fence_event *event, void *ctx, gw_error *err);

/** For the fences that have no attribute `hold`, `dwell`, `margin` or `radius`. Zero is none. */
typedef struct {
    int64_t hold_ms;  /**< An enter or exit counts once it has lasted this long. */
    int64_t dwell_ms; /**< A visit that lasts this long raises one dwell. */
    double margin_m;  /**< A feature has left once it is farther than this from the fence. */
    double radius_m;  /**< The fence reaches this far around its geometry. */
} gw_fence_rules;

/** A `backfill_ms` that tells old files from live feeds. */
#define GW_FENCE_BACKFILL_MS (INT64_C(24) * 3600 * 1000)

/** Zero is the default for every field, but there must be `fences`, a `rules.radius_m` or
 *  `silences`. */
typedef struct { /* NOLINT(*.Padding): new fields go at the end. */
    /** Of the same store. NULL with a radius: proximity, where features meet each other. */
    gw_type *fences;
    gw_fence_rules rules;

    /** Only the events detected in this span, both ends included. With no `from_ms`, a run begins
     *  at the earliest time held; or, if it follows, at the present. */
    const int64_t *from_ms, *to_ms;
    bool follow;             /**< Goes on with what is written from now on. Not with `to_ms`. */
    bool fences_of_the_time; /**< For the past, in place of today's. It implies `as_arrived`. */
    /** The past goes in order of time; but a fix that was written at most this long after its time
     *  goes by when it was written. NULL: none does, or with `as_arrived` all do. */
    const int64_t *backfill_ms;

    /** A run that follows saves its place under this name, and goes on from there when it is next
     *  opened, whatever `from_ms` is. With `into` the place is in the log, and runs on other
     *  machines stand by. NULL: see `saves`. */
    const char *name;
    bool fresh; /**< Ignores what was saved. */

    /** A type to write the events to, each once. It is created if need be. With
     *  authorizations they are labelled, and stored under other ids: see docs/fences.md. */
    const char *into;
    gw_fence_event_fn event;
    /** Called before the place is saved. Events given so far will not be given again. */
    gw_status (*flush)(void *ctx, gw_error *err);
    void *ctx;

    /** The past goes as a live run saw it: in order of arrival, and with no corrections. */
    bool as_arrived;

    /** A longer gap between two fixes is a silence. 0: judged by how often each feature reports. */
    int64_t max_gap_ms;
    bool silences; /**< Raises an event when a feature falls silent. */
    /** Attributes that events carry from the feature's latest position, such as `speed,driver`. */
    const char *carry;
    /** A run that follows and has no `name` saves its place too. It is known by `into`, or else by
     *  its rules, as the command's is. */
    bool saves;
} gw_fence_options;

/** Opaque. For one thread at a time, on which its callbacks run. */
typedef struct gw_fence_run gw_fence_run;

/** Loads the fences and the features, and gives no event yet. Keeps `type`, `fences` and `ctx`.
 *  Fails with GW_ERR_EXISTS if another run on the data directory has the name, and with GW_ERR_GONE
 * if records of the span are gone. The store's notice function hears of fences that cannot be used.
 */
GW_API gw_status gw_fence_run_open(gw_type *type, const gw_fence_options *options,
                                   gw_fence_run **run, gw_error *err);

/** Does a short piece of the work. Sets `caught_up` once all that the logs held at the call is
 *  done, which ends a run that does not follow. With nothing to do, waits up to `wait_ms`.
 *  After a failure, this and every later call returns that failure. */
GW_API gw_status gw_fence_run_poll(gw_fence_run *run, int wait_ms, bool *caught_up, gw_error *err);

/** Flushes and saves, then frees the run whatever the result. */
GW_API gw_status gw_fence_run_close(gw_fence_run *run, gw_error *err);

/** That of events as features: `event`, `feature`, `fence`, `time`, `reason`, `direction`,
 *  `exit_time`, `detected`, `fence_name`, `geom`, `duration`, and those that are carried. */
GW_API const gw_schema *gw_fence_run_schema(const gw_fence_run *run);

/** The event as such a feature, until the next call. NULL if memory has run out. */
GW_API const gw_feature *gw_fence_run_feature(gw_fence_run *run, const gw_fence_event *event);

typedef struct {
    uint64_t fences; /**< That there are now. */
    uint64_t fixes;
    uint64_t late; /**< Fixes that came after a newer one of their feature, and were left out. */
    uint64_t events;
    bool resumed;            /**< It went on from a saved place. */
    bool stands_by;          /**< Another machine has the run for now. */
    uint64_t already_stored; /**< Of the events: those that `into` had, and were not written. */
} gw_fence_counts;

GW_API gw_fence_counts gw_fence_run_count(const gw_fence_run *run);

/** For the end of a run: gives `notice` a sentence if it had no fences, and one for each kind of
 *  thing that it left out. Options are in backticks. */
GW_API void gw_fence_run_explain(const gw_fence_run *run, gw_notice_fn notice, void *ctx);

/** What the events of the past rest on, for as long as the run is open. The store's notice function
 *  hears if that falls short. */
GW_API const gw_basis *gw_fence_run_basis(const gw_fence_run *run);

/* These pass the sizes of the structs: see GW_API. */
GW_API gw_status gw_fence_run_open_sized(size_t options_size, gw_type *type,
                                         const gw_fence_options *options, gw_fence_run **run,
                                         gw_error *err);
GW_API void gw_fence_run_count_sized(size_t size, const gw_fence_run *run, gw_fence_counts *result);
static inline gw_fence_counts gw_fence_run_count_returned(const gw_fence_run *run)
{
    gw_fence_counts result;
    gw_fence_run_count_sized(sizeof result, run, &result);
    return result;
}
#ifndef GW_LIBRARY
#define gw_fence_run_open(...) gw_fence_run_open_sized(sizeof(gw_fence_options), __VA_ARGS__)
#define gw_fence_run_count(...) gw_fence_run_count_returned(__VA_ARGS__)
#endif

#endif
