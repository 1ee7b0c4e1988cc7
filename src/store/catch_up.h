/* Bringing this machine's history of a Kafka topic up to date. */
#ifndef GW_STORE_CATCH_UP_H
#define GW_STORE_CATCH_UP_H

#include "base/basis.h"
#include "store/store.h"

gw_status gw_history_ends(gw_type *type, gw_positions *ends, gw_error *err);

/* Records that the history has all that the topic had at that time. */
gw_status gw_history_note_whole(gw_type *type, int64_t time_ms, gw_error *err);

/* Keeps the type's definition in its history, so that the file can be restored with nothing else.
 * If it cannot be written now, a later call does it. */
void gw_history_note_definition(gw_type *type);

/* gw_type_rejoin, for a reader whose feed will move its positions. */
gw_status gw_topic_ends(gw_type *type, const gw_positions *read, int64_t timeout_ms,
                        gw_positions *ends, gw_error *err);

/* The time before which nothing is unread. That is `asked_ms`, when the topic had the `written`
 * ends, unless an open transaction has kept the reader short of them. */
int64_t gw_type_read_until(gw_type *type, const gw_positions *read, const gw_positions *written,
                           int64_t asked_ms);

typedef struct {
    uint64_t fetched;      /* Offsets. */
    int64_t held_until_ms; /* GW_TIME_MAX unless the topic could not be read. */
    int64_t read_until_ms; /* The history has all that was written before this. */
    gw_basis basis;        /* Stale if that is not just now. */
} gw_catch_up;

/* Refreshes the type, and fetches what the history lacks. If the topic cannot be read, or the
 * history written, that is only a notice, provided that the history is whole until `needed_ms`.
 * `result` may be NULL. */
gw_status gw_type_catch_up(gw_type *type, int64_t needed_ms, gw_catch_up *result, gw_error *err);

typedef gw_status gw_poll_fn(void *ctx, const gw_positions *ends, int timeout_ms, gw_error *err);

/* Polls for as long as that brings `reached` nearer to `ends`, which follow it to its branches. */
gw_status gw_type_read_to(gw_type *type, const gw_positions *reached, gw_positions *ends,
                          gw_poll_fn *poll, void *ctx, gw_error *err);

/* The failure of a wait that has seen no progress for the store's timeout. */
gw_status gw_type_fail_stalled(gw_type *type, const gw_positions *reached, const gw_positions *ends,
                               gw_error *err);

#endif
