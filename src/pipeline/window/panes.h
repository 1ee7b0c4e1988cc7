/* The open windows of one partition, or of all of them, as panes of groups. */
#ifndef GW_PIPELINE_WINDOW_PANES_H
#define GW_PIPELINE_WINDOW_PANES_H

#include "aggregate/total.h"
#include "base/text_set.h"
#include "geo/surface.h"
#include "pipeline/window/clock.h"
#include "pipeline/window/plan.h"

typedef struct gw_window_group {
    gw_bytes key; /* Values, from gw_put_value, as its first record had them. */
    uint64_t records;
    uint64_t additions; /* To it or to `reduced`. */
    bool is_spoiled;    /* An erasure has taken the values that it kept. */
    /* JSON. A reduce function need not be associative, so it is not worked out by panes: this is
     * its result so far for the window that starts with this pane. */
    gw_buffer reduced;
    struct gw_window_group *merged; /* While a window closes. */
    gw_total totals[];
} gw_window_group;

/* A position, kept until its windows close, as an earlier one may still come. A record in several
 * groups gives a fix for each, and these have the same `arrival`. */
typedef struct {
    uint64_t mover, arrival; /* A hash of what moves, and a count from 1. */
    int64_t time_ms;
    gw_ancestor ancestor;
    gw_point point;
    uint32_t group;    /* GW_NO_NUMBER if it is in no fence. */
    uint64_t leg_from; /* The `arrival` from which `leg_m` was measured, or 0. */
    double leg_m;
} gw_window_fix;

/* What one feature of a type has added to a group. */
typedef struct {
    uint64_t id_hash, additions;
    int64_t first_ms, last_ms; /* Of its versions. */
    uint32_t group;
} gw_window_share;

typedef struct {
    int64_t start_ms;
    gw_arena *arena;
    gw_text_set identities; /* By group. Keys that are spelt alike have the same. */
    gw_window_group **groups;
    size_t group_count, group_capacity;
    gw_window_fix *fixes;
    size_t fix_count, fix_capacity;
    gw_window_share *shares;
    size_t share_count, share_capacity;
    gw_id_map share_slots;
    size_t bytes;
} gw_window_pane;

typedef struct {
    const gw_window_plan *plan;
    gw_window_pane **panes; /* In order of time. */
    size_t count, capacity;
    int64_t closed_ms; /* Every window that ends by this time has been emitted. */
    uint64_t arrivals;
    gw_surface surface; /* On which the fixes lie. */
    gw_buffer identity; /* Room to work one out. */
    gw_arena *identity_arena;
} gw_window_panes;

void gw_window_panes_init(gw_window_panes *panes, const gw_window_plan *plan);
void gw_window_panes_free(gw_window_panes *panes);
size_t gw_window_panes_bytes(const gw_window_panes *panes);

/* These find or add. They give NULL, GW_NO_NUMBER or false if memory has run out. */
gw_window_pane *gw_window_pane_at(gw_window_panes *panes, int64_t start_ms);
uint32_t gw_window_group_of(gw_window_panes *panes, gw_window_pane *pane, gw_bytes key);
bool gw_window_add_fix(gw_window_pane *pane, const gw_window_fix *fix);

/* Gives the pane's groups their numbers anew, without those that have no additions. */
bool gw_window_drop_empty_groups(gw_window_panes *panes, gw_window_pane *pane);

typedef gw_status (*gw_window_result_fn)(int64_t start_ms, const gw_window_group *group, void *ctx,
                                         gw_error *err);

/* Gives each group of each window that ends by `watermark_ms`, oldest first, and forgets them.
 * `closed_ms` becomes the end of the last one that had records. */
gw_status gw_window_close(gw_window_panes *panes, int64_t watermark_ms, gw_window_result_fn give,
                          void *ctx, gw_error *err);

void gw_window_panes_save(const gw_window_panes *panes, gw_buffer *out);

/* Into empty panes. Sets `failed` if the bytes are damaged or memory has run out. */
void gw_window_panes_restore(gw_window_panes *panes, gw_unread *in, bool has_shares,
                             gw_arena *scratch);

#endif
