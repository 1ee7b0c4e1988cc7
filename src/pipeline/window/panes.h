/* Open windows, as panes of groups. */
#ifndef GW_PIPELINE_WINDOW_PANES_H
#define GW_PIPELINE_WINDOW_PANES_H

#include "aggregate/total.h"
#include "base/text_set.h"
#include "pipeline/window/clock.h"
#include "pipeline/window/plan.h"

/* Roughly what a pane of a lane takes. */
enum { GW_LANE_PANE_BYTES = 600 };

typedef struct {
    gw_bytes key; /* Values, from gw_put_value, as its first record had them. */
    uint64_t records;
    uint64_t additions; /* To it or to `reduced`. */
    bool is_spoiled;    /* An erasure has taken the values that it kept. */
    /* JSON. A reduce function need not be associative, so it is not worked out by panes: this is
     * its result so far for the window that starts with this pane. */
    gw_buffer reduced;
    gw_total totals[];
} gw_window_group;

/* What one feature of a type has added to a group. */
typedef struct {
    uint64_t id_hash, additions;
    int64_t first_ms, last_ms; /* Of its versions. */
    uint32_t group;
} gw_window_share;

/* It must not be moved. If it can have only one group, that lies after it and borrows its key. */
typedef struct {
    gw_arena *arena;
    gw_text_set identities;                /* By group. Keys that are spelt alike have the same. */
    gw_id_map share_slots;                 /* Empty until there are two shares. */
    size_t group_capacity, share_capacity; /* 0 while they point into the pane. */
    int64_t start_ms;
    int64_t last_ms; /* Of a session's newest record. */
    size_t holds;    /* Fixes in it from which a leg may yet lead. */
    size_t bytes;
    gw_window_group **groups, *only_group;
    gw_window_share *shares, only_share;
    size_t group_count, share_count;
} gw_window_pane;

typedef struct {
    const gw_window_plan *plan;
    gw_window_pane **panes; /* In order of time. */
    size_t count, capacity;
    int64_t closed_ms; /* Every window that ends by this time has been emitted. */
    bool is_of_one_group;
} gw_window_panes;

void gw_window_panes_free(gw_window_panes *panes);
size_t gw_window_panes_bytes(const gw_window_panes *panes);

/* These find or add. They give NULL, GW_NO_NUMBER or false if memory has run out. */
gw_window_pane *gw_window_pane_at(gw_window_panes *panes, int64_t start_ms);
uint32_t gw_window_group_of(const gw_window_panes *panes, gw_window_pane *pane, gw_bytes key,
                            gw_text identity);

/* The session of a record, which may lengthen one or join two. For panes of one group. */
gw_window_pane *gw_window_session_at(gw_window_panes *panes, int64_t time_ms);

/* The last pane that starts at or before that time, or NULL. */
gw_window_pane *gw_window_pane_with(const gw_window_panes *panes, int64_t time_ms);

/* Moves all but its key and shares from one group to a new one of `pane`. */
void gw_window_move_group(const gw_window_plan *plan, gw_window_group *group, gw_window_pane *pane,
                          uint32_t number);

/* Gives the pane's groups their numbers anew, without those that have no additions. */
bool gw_window_drop_empty_groups(gw_window_panes *panes, gw_window_pane *pane);
void gw_window_drop_pane(gw_window_panes *panes, size_t index);

typedef gw_status (*gw_window_result_fn)(gw_bucket span, const gw_window_group *group, void *ctx,
                                         gw_error *err);

/* The watermark at which the next window closes. INT64_MAX if there is none, or it is held. */
int64_t gw_window_next_due(gw_window_panes *panes);

/* Gives each group of each window that is due by `watermark_ms`, oldest first, and forgets them.
 * `closed_ms` becomes the time at which the last one that had records was due. */
gw_status gw_window_close(gw_window_panes *panes, int64_t watermark_ms, gw_window_result_fn give,
                          void *ctx, gw_error *err);

#endif
