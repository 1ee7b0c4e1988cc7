/* Puts live fixes in order for a movement engine. Each waits for earlier fixes of its feature,
 * until the log's time has moved on by the lateness. In a backlog, that time is the fixes' own. */
#ifndef GW_PIPELINE_MOVEMENT_WAITING_H
#define GW_PIPELINE_MOVEMENT_WAITING_H

#include "base/deadlines.h"
#include "movement/movement.h"

/* Of silence. */
#define GW_FORGOTTEN_AFTER_MS (INT64_C(30) * 24 * 3600 * 1000)

/* A version of a feature, as it comes. */
typedef struct {
    gw_fix fix;
    int64_t log_time_ms;
    int32_t lead_ms; /* By which its event time is ahead of that of the fix. */
    bool is_void;    /* It is no fix, and only takes back one that it corrects. */
    bool starts_segment;
    uint32_t verdict;
} gw_arrival;

/* Set the first six, and `newest_ms` to GW_TIME_MIN. Leave the rest zero. */
typedef struct {
    gw_movement *engine;
    int64_t lateness_ms;
    bool has_pairs;      /* The engine finds encounters. */
    bool is_out_of_step; /* A fix's log time says nothing of how far its feature has been read. */
    bool is_retimed;     /* The times of erasures are not those of the fixes. */
    bool ends_for_good;  /* No later run goes on from its end. */
    bool is_in_backlog;
    int64_t newest_ms;         /* Of the fixes that the engine has had. */
    struct gw_waiter *waiters; /* By the engine's number. */
    size_t capacity;
    gw_deadlines deadlines;
    gw_buffer ranked, fixes;
} gw_waiting;

/* Not the engine. */
void gw_waiting_free(gw_waiting *room);

/* `roles` are those of a feature that is new. */
gw_status gw_waiting_add(gw_waiting *room, gw_mover_name name, int roles, gw_arrival arrival,
                         bool *is_late, gw_error *err);

/* Gives the engine the fixes that are due, and has it preview the features that have fallen silent;
 * at the end, all of both. If `*has_news`, take its rows before any other call. */
gw_status gw_waiting_advance(gw_waiting *room, int64_t clock_ms, bool has_ended, bool *has_news,
                             gw_error *err);

/* From now on, the clock is the log's. */
gw_status gw_waiting_leave_backlog(gw_waiting *room, gw_error *err);

/* Forgets the feature, if it may hold something of those fixes. Take the engine's rows first. */
void gw_waiting_erase(gw_waiting *room, const gw_erasure *erasure, bool is_of_other_type);

/* Every feature, with the engine's state of it. */
void gw_waiting_save(const gw_waiting *room, gw_buffer *out);

/* To an empty room and engine. `roles_of` gives a feature's roles, or 0 to leave it out. */
gw_status gw_waiting_restore(gw_waiting *room, gw_unread *in,
                             int (*roles_of)(gw_mover_name name, void *ctx), void *ctx,
                             gw_error *err);

/* Appends what is saved without the features that hold something erased. With a
 * `merged_tag`, that is of the other type. */
void gw_waiting_erase_saved(gw_unread *in, const gw_erased *erased, gw_buffer *out);

#endif
