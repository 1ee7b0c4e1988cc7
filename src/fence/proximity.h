/* Proximity: features meet along their legs.
 *
 * The search for meetings is quick only for many legs at once. So what happens to the features is
 * noted as steps, which are replayed one by one after a search. Each step takes only the contacts
 * that were known by then, and so the events do not depend on when the searches are made. */
#ifndef GW_FENCE_PROXIMITY_H
#define GW_FENCE_PROXIMITY_H

#include "fence/engine_parts.h"
#include "leg/meetings.h"
#include "leg/tracker.h"

/* A feature, from its first position until it is removed. It may outlast its mover. */
typedef struct {
    gw_tracker tracker;
    bool is_overdue;          /* Its silence has been noted as a step. */
    int64_t started_ms;       /* Of the fix at which the run found it, or else before all times. */
    int64_t first_ms;         /* Of the oldest fix that is kept. */
    int64_t earlier_round_ms; /* Its frontier when the round began. */
    uint64_t renamed_from;
    uint32_t handle; /* Among the meetings. */
    uint16_t partition;

    /* As of the last step that was replayed. */
    int64_t frontier_ms; /* Its legs are known until then. */
    int64_t clock_ms;
    bool is_silent;
    gw_buffer packed; /* Only if events carry attributes. */

    bool is_erased;        /* While it was saved. */
    gw_unread saved_pairs; /* While it is restored. */
    gw_handles pairs;
    gw_fence as_fence; /* Only the id and its hash, for the events of others. */
    char id[];
} neighbour;

/* Part of a stretch in which two features are within the radius and the margin. */
typedef struct {
    int64_t first_ms, last_ms;
    int64_t close_ms; /* When they first come within the radius alone, or INT64_MAX. */
    int64_t known_ms; /* It is known once the legs of both reach this far. */
    uint32_t next;
} contact;

/* Two features that meet, or have contacts to be replayed. Both get the same events. */
typedef struct {
    neighbour *sides[2];
    bool is_open, is_started, has_dwelt;
    uint8_t phase, reason; /* A visit_phase, while it is open; and that of the change. */
    int64_t known_ms;      /* It has been judged until then. */
    int64_t entered_ms, change_ms;
    gw_point places[2];   /* At the change that is being held; in phase INSIDE, at `known_ms`. */
    uint32_t first, last; /* Contacts are numbered from 1. */
} pair;

typedef enum { MOVES, REPEATS, FALLS_SILENT, GOES } step_kind;

typedef struct {
    neighbour *who;
    int64_t time_ms, frontier_ms;
    size_t packed_at, packed_size;
    uint8_t kind, reason;
} step;

/* The fixes since old legs were last dropped, and when the first of them arrived. */
typedef struct {
    uint64_t fixes;
    int64_t start_ms;
} proximity_round;

struct gw_proximity {
    gw_odometer odometer;
    gw_leg_rules rules;
    gw_meetings *meetings;

    neighbour **all; /* By handle; NULL in a free place. */
    size_t count, capacity, present;
    gw_handles spare;
    neighbour **of_mover; /* By the mover's handle. */
    size_t mover_count, mover_capacity;

    pair *pairs;
    size_t pair_count, pair_capacity;
    gw_handles spare_pairs;
    gw_id_map pair_ids;

    step *steps;
    size_t step_count, step_capacity;
    gw_buffer packed; /* The steps' attributes. */
    contact *contacts;
    size_t contact_count, contact_capacity;
    proximity_round round;
    int64_t forgotten_ms; /* Some feature's legs have been dropped until then. */
};

static inline neighbour *neighbour_of(const gw_proximity *near, const mover *m)
{
    return m && m->handle < near->mover_count ? near->of_mover[m->handle] : NULL;
}

/* proximity.c. Each that gives no status sets the engine's `out_of_memory` if need be. */

/* Replaces the engine's, if it has one. */
gw_status gw_proximity_open(gw_fence_engine *engine, gw_error *err);
void gw_proximity_free(gw_proximity *near);

/* It has no legs yet. NULL if memory has run out. */
neighbour *gw_neighbour_new(gw_fence_engine *engine, const mover *m);

/* The time of the oldest position that is kept of it. */
int64_t gw_neighbour_oldest(const gw_proximity *near, const neighbour *n);

/* Takes the mover's last position. */
gw_status gw_proximity_put(gw_fence_engine *engine, const mover *m, gw_error *err);

/* Notes a silence that has begun by `own_ms`. Returns when to ask again, or INT64_MAX. */
int64_t gw_proximity_ripen(gw_fence_engine *engine, const mover *m, int64_t own_ms);

/* Ends its meetings, and drops its legs. */
void gw_proximity_leave(gw_fence_engine *engine, const mover *m, gw_fence_reason reason,
                        int64_t time_ms);

/* For a mover that came, or whose legs were erased, while the engine was paused. */
gw_status gw_proximity_resume(gw_fence_engine *engine, const mover *m, int64_t time_ms,
                              gw_error *err);

/* Ends its meetings if the erasure reaches what is kept of it, as it does if the mover `goes`. */
gw_status gw_proximity_erase(gw_fence_engine *engine, const mover *m, const gw_erasure *erasure,
                             bool goes, int64_t time_ms, gw_error *err);

/* Searches, and replays the steps. */
gw_status gw_proximity_flush(gw_fence_engine *engine, gw_error *err);

/* pairs.c */

/* Adds it if need be. NULL if memory has run out. It lasts until the next one is added. */
pair *gw_pair_of(gw_proximity *near, neighbour *a, neighbour *b);

/* A gw_meeting_fn, for the engine. */
gw_status gw_pairs_collect(const gw_meeting *meeting, void *ctx, gw_error *err);

/* Queues the events that a step brings about. */
void gw_pairs_replay(gw_fence_engine *engine, const step *now);

/* proximity_state.c. What is saved of a mover, which may be nothing. */

void gw_neighbour_save(const gw_proximity *near, const mover *m, gw_buffer *out);

/* `saved` must last until gw_neighbours_link. These give false if it is damaged. */
bool gw_neighbour_restore(gw_fence_engine *engine, const mover *m, gw_bytes saved);
bool gw_neighbours_link(gw_fence_engine *engine);
bool gw_neighbour_erase(gw_bytes saved, const gw_erased *erased, uint64_t id_hash, bool goes,
                        gw_buffer *out);

#endif
