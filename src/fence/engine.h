/* Turns fixes, removals, fence edits and the passing of time into fence events. The events depend
 * on those calls alone: it reads no clock and no log. For one thread at a time. */
#ifndef GW_FENCE_ENGINE_H
#define GW_FENCE_ENGINE_H

#include "base/text_set.h"
#include "fence/reporter.h"
#include "wire/erasure.h"

#include <geowake/cursor.h>
#include <geowake/fence.h>

typedef struct gw_fence_engine gw_fence_engine;

typedef struct {
    const gw_schema *features; /* Must outlast the engine. */
    const gw_schema
        *fences; /* NULL: features meet each other within rules.radius_m, unless it is 0. */
    gw_fence_rules rules;
    gw_fence_event_fn emit; /* Must not change the engine. */
    void *ctx;
    gw_fence_reporter reporter; /* May be zero. */
    /* Only enters and exits, each at once: no hold, margin, dwell or expiry, and no fix is late. */
    bool immediate;
    /* Records are in order only within a partition. A fix or a removal then fires the timers of its
     * own features, and the others wait for gw_fence_engine_advance. */
    bool out_of_step;
    int64_t max_gap_ms; /* As for gw_cadence_limit. */
    bool tells_silences;
    const int *carried; /* The indexes of the attributes that events carry. It is borrowed. */
    size_t carried_count;
} gw_fence_engine_options;

/* The record behind a call. */
typedef struct {
    int64_t arrival_ms; /* When it became known. Timers that are due by then fire first. */
    int64_t offset;     /* Tells apart the ids of events that are otherwise alike. */
    int32_t partition;
    uint64_t renamed_from; /* The gw_id_hash of a fix's id in its type, if it has another here. */
    /* Only in a backlog, whose records may arrive at their own times, and so out of the log's
     * order. A removal there spares a feature whose last fix was written after it. */
    int64_t log_time_ms;
} gw_fence_origin;

gw_status gw_fence_engine_new(const gw_fence_engine_options *options, gw_fence_engine **engine,
                              gw_error *err);
void gw_fence_engine_free(gw_fence_engine *engine);

enum { GW_FENCE_BATCH = 64 };

/* Names the features of up to that many next fixes, only so that those run faster. */
void gw_fence_engine_expect(gw_fence_engine *engine, const gw_text *ids, size_t count);

/* After a failure of any of these, the engine is fit only to be freed. */

/* A fix that is older than the feature's last one is counted, and changes nothing. */
gw_status gw_fence_engine_put(gw_fence_engine *engine, const gw_feature *feature,
                              const gw_fence_origin *origin, gw_error *err);

/* Takes a backlog feature by feature, which keeps what each needs in the cache. The events wait for
 * gw_fence_engine_end_tracks, which must be the next other call; it puts them in order, with those
 * that are due by `until_ms`. Not for proximity, an engine that needs or carries attributes, or one
 * that is saved. */
gw_status gw_fence_engine_put_track(gw_fence_engine *engine, gw_text id, const gw_cursor_fix *fixes,
                                    size_t count, bool is_last, gw_error *err);
gw_status gw_fence_engine_end_tracks(gw_fence_engine *engine, int64_t until_ms, gw_error *err);

/* A version that the reader may not see: the feature leaves its fences, as filtered. */
gw_status gw_fence_engine_hide(gw_fence_engine *engine, const char *id, int64_t time_ms,
                               const gw_fence_origin *origin, gw_error *err);

enum { GW_FENCE_EVERY_PARTITION = -1, GW_FENCE_EARLIER_ARRIVALS = -2 };

/* With `id` NULL, removes every feature of the origin's partition, which may be one of those. */
gw_status gw_fence_engine_remove(gw_fence_engine *engine, const char *id, gw_fence_reason reason,
                                 const gw_fence_origin *origin, gw_error *err);

/* If its last fix is erased, the feature leaves its fences as deleted. No event that follows has an
 * erased position. */
gw_status gw_fence_engine_erase(gw_fence_engine *engine, const gw_erasure *erasure,
                                const gw_fence_origin *origin, gw_error *err);

/* Adds, replaces or, if `fence` is NULL, removes the fence `id`. */
gw_status gw_fence_engine_edit(gw_fence_engine *engine, const char *id, const gw_feature *fence,
                               const gw_fence_origin *origin, gw_error *err);

/* Fires the holds, dwells, silences and expiries that are due by this arrival time. */
gw_status gw_fence_engine_advance(gw_fence_engine *engine, int64_t arrival_ms, gw_error *err);

/* Proximity holds events back, to search for many legs at once. This gives them, and must come
 * before a save. The events are the same whenever it is called. */
gw_status gw_fence_engine_flush(gw_fence_engine *engine, gw_error *err);

/* From now on, each feature's clock runs from when its last fix was written. */
gw_status gw_fence_engine_leave_backlog(gw_fence_engine *engine, gw_error *err);

/* Fires those that are due by this time of the features' own, for the end of a run. */
gw_status gw_fence_engine_finish(gw_fence_engine *engine, int64_t time_ms, gw_error *err);

/* Takes a later revision of the features' schema, with its expiry. */
gw_status gw_fence_engine_set_schema(gw_fence_engine *engine, const gw_schema *features,
                                     gw_error *err);

/* Until it is resumed, the engine takes in fixes, fences and saved state, and raises no events.
 * Resuming raises the enters and exits by which what it had announced differs from what it holds.
 */
void gw_fence_engine_pause(gw_fence_engine *engine);
gw_status gw_fence_engine_resume(gw_fence_engine *engine, int64_t arrival_ms, gw_error *err);

/* Makes it a trial, which forgets its features, and is then given some as they were before
 * `from_ms`, while it is paused, and their later records in order of time. When the next call has
 * ended it, `ids` has those whose events from `from_ms` on may depend on what it was not given.
 * Not for proximity. */
gw_status gw_fence_engine_doubt(gw_fence_engine *engine, int64_t from_ms, gw_text_set *ids,
                                gw_error *err);
gw_status gw_fence_engine_end_doubts(gw_fence_engine *engine, gw_error *err);

/* Appends all that is known of the features of a partition, or of all if that is -1. */
gw_status gw_fence_engine_save(const gw_fence_engine *engine, int partition, gw_buffer *state,
                               gw_error *err);

/* Replaces that with what was saved, which may be nothing. Only while the engine is paused.
 * Proximity saves and restores all partitions at once. */
gw_status gw_fence_engine_restore(gw_fence_engine *engine, int partition, gw_bytes state,
                                  gw_error *err);

/* Appends saved state without what is erased. Those features leave their fences when it is next
 * restored. False if it is damaged. */
bool gw_fence_state_erase(gw_bytes state, const gw_erased *erased, gw_buffer *out);

/* Within `emit`: the partition of the last fix of the event's feature, and the gw_id_hash that the
 * feature has in its type. */
int gw_fence_engine_partition(const gw_fence_engine *engine);
uint64_t gw_fence_engine_id_hash(const gw_fence_engine *engine);

typedef struct {
    uint64_t spikes, silences;
    uint64_t lagging; /* Legs that came after those of others had been dropped. */
} gw_proximity_counts;

typedef struct {
    uint64_t late, fences;
    gw_proximity_counts left_out;
    bool needs_attributes; /* For the filter of a fence, or for the starts of segments. */
} gw_fence_engine_counts;

gw_fence_engine_counts gw_fence_engine_count(const gw_fence_engine *engine);

#endif
