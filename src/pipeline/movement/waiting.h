/* Puts live fixes in order for a movement engine. Each waits for earlier fixes of its feature,
 * until the log's time has moved on by the lateness. In a backlog, that time is the fixes' own. */
#ifndef GW_PIPELINE_MOVEMENT_WAITING_H
#define GW_PIPELINE_MOVEMENT_WAITING_H

#include "base/deadlines.h"
#include "movement/movement.h"

/* Set the first two, and leave the rest zero. */
typedef struct {
    gw_movement *engine;
    int64_t lateness_ms;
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
gw_status gw_waiting_add(gw_waiting *room, gw_text id, int roles, gw_fix fix, int64_t log_time_ms,
                         bool *is_late, gw_error *err);

/* Gives the engine the fixes that are due, and tells it of the features that have fallen silent.
 * Take its rows before the next call. `*has_news` is set if anything has changed. */
gw_status gw_waiting_advance(gw_waiting *room, int64_t clock_ms, bool *has_news, gw_error *err);

/* From now on, the clock is the log's. */
gw_status gw_waiting_leave_backlog(gw_waiting *room, gw_error *err);

/* Gives the engine every fix, and has it preview every feature. */
gw_status gw_waiting_drain(gw_waiting *room, gw_error *err);

/* Forgets the feature, if it may hold something of those fixes. Take the engine's rows first. */
void gw_waiting_erase(gw_waiting *room, const gw_erasure *erasure);

/* Every feature, with the engine's state of it. */
void gw_waiting_save(const gw_waiting *room, gw_buffer *out);

/* To an empty room and engine. `roles_of` gives a feature's roles, or 0 to leave it out. */
gw_status gw_waiting_restore(gw_waiting *room, gw_unread *in,
                             int (*roles_of)(gw_text id, void *ctx), void *ctx, gw_error *err);

/* Appends what is saved without the features that hold something erased. */
void gw_waiting_erase_saved(gw_unread *in, const gw_erased *erased, gw_buffer *out);

#endif
