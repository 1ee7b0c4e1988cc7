/* The inside of a cursor. A feed gives it the log's records (cursor.c). An ordered one merges them
 * by time of arrival (cursor_rounds.c), after those of the history (cursor_backlog.c), so that the
 * past and the present come in one way. All leave through cursor_give.c. */
#ifndef GW_STORE_CURSOR_H
#define GW_STORE_CURSOR_H

#include "history/excerpt.h"
#include "segments/erasures.h"
#include "store/feed.h"
#include "store/merge.h"
#include "store/screen.h"
#include "store/view.h"

#include <geowake/cursor.h>
#include <geowake/subscription.h>

/* A record may become readable this long after its log time. */
enum { GW_IN_FLIGHT_MS = 200 };

/* One of the two types. */
typedef struct {
    gw_cursor *cursor;
    gw_side side;
    gw_type *type; /* May be a layer. NULL if nothing is read beside. */
    gw_decoder decoder;
    gw_positions done;   /* Past all that has been given, or that belongs to the backlog. */
    int64_t read_ms;     /* The history has been read up to this time. */
    int64_t earliest_ms; /* That it held when the backlog began. */
    gw_excerpt excerpt;
    size_t left; /* Of its entries, to be given. */
    gw_feed feed;
    gw_positions ends;

    gw_erasures erasures; /* Those that lie ahead. */
    int64_t reads_erasures_at_us;
    bool has_read_erasures; /* In this poll. */
} gw_cursor_input;

struct gw_cursor {
    gw_cursor_options options;
    gw_cursor_order order; /* Without its pointers to times. */
    bool is_ordered, has_place, has_place_beside, has_started;
    gw_cursor_progress progress;
    gw_cursor_input inputs[GW_SIDES];
    gw_screen screen, screen_of_merged;
    gw_merge merge;
    int64_t opened_ms, asks_ends_at_ms;
    gw_buffer place;

    /* The backlog. */
    int64_t to_ms;
    int64_t restart_ms; /* After a restart it is read again from here, */
    int64_t repeats_ms; /* and what arrived by then is not given again. */
    gw_cursor_track_fn take_track;
    int64_t no_tracks_until_ms;
    int64_t read_until_ms; /* The history had all that was written before this. */

    /* A round reads both logs to their ends. */
    bool is_in_round, is_cut_off, has_had_round;
    bool is_drained;            /* The last one has left nothing to give. */
    int64_t round_ms;           /* When it began. */
    int64_t newest_ms, safe_ms; /* The latest log time read; and that, before the round. */

    gw_view *beside; /* Moved by hand, so that its changes fall between the right updates. */
    gw_subscription *changes_beside;
    gw_cursor_update cause; /* The record that the view is being given. */

    gw_cursor_update given[GW_UPDATE_BATCH];
    gw_feature features[GW_UPDATE_BATCH];
    gw_buffer ids;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `input`. */
#define GW_EACH_INPUT(input, cursor)                                                               \
    for (gw_cursor_input *input = (cursor)->inputs + !(cursor)->inputs->type;                      \
         input < (cursor)->inputs + GW_SIDES; input++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline int64_t gw_cursor_arrival(const gw_cursor *cursor, int64_t time_ms,
                                        int64_t log_time_ms)
{
    return cursor->progress.is_in_backlog && log_time_ms - time_ms > cursor->order.prompt_ms
               ? time_ms
               : log_time_ms;
}

/* cursor.c */

/* Before anything is given: others may add partitions to a topic. */
void gw_cursor_count_partitions(gw_cursor *cursor);

/* Follows the logs from the inputs' `done` on. */
gw_status gw_cursor_follow(gw_cursor *cursor, gw_error *err);

/* Gives the input's news to the caller or, if the cursor is ordered, to its merge. */
gw_status gw_cursor_poll_feed(gw_cursor_input *input, int wait_ms, bool *idle, gw_error *err);

/* cursor_give.c */

gw_release_fn gw_cursor_give;

/* Nothing more will come that arrived by then. */
gw_status gw_cursor_advance(gw_cursor *cursor, int64_t arrival_ms, gw_error *err);

/* Gives the input's features at a moment. If that is NULL, they are the present ones, and `done` is
 * set to where they end. */
gw_status gw_cursor_load(gw_cursor_input *input, const gw_moment *moment, gw_error *err);

void gw_cursor_rest_on(const gw_cursor_input *input, gw_basis basis);

/* cursor_rounds.c */

gw_status gw_cursor_poll_round(gw_cursor *cursor, int wait_ms, gw_error *err);

/* cursor_backlog.c */

gw_status gw_cursor_find_backlog(gw_cursor *cursor, gw_error *err);
gw_status gw_cursor_poll_backlog(gw_cursor *cursor, gw_error *err);

/* Which of the input's features the backlog has at that time. It lowers `until_ms` to when that
 * ends. */
gw_probe gw_cursor_probe_at(const gw_cursor_input *input, int64_t time_ms, int64_t *until_ms);

/* Reads the input's next excerpt, and does not move on. `visit` may be NULL. */
gw_status gw_cursor_read_excerpt(gw_cursor_input *input, gw_lane_fn *visit, void *ctx,
                                 gw_error *err);

/* cursor_tracks.c */

bool gw_cursor_may_read_tracks(const gw_cursor_input *input);

/* Gives the next excerpt and moves on; or else notes that it has to be read as updates. */
gw_status gw_cursor_read_tracks(gw_cursor_input *input, gw_error *err);

/* Whether its records are given, and not the changes of its state. */
static inline bool gw_cursor_gives_records(const gw_cursor_input *input)
{
    return input->side == GW_OWN || input->cursor->order.merged;
}

static inline bool gw_cursor_replays(const gw_cursor_input *input)
{
    return input->side == GW_OWN || input->cursor->order.replays_beside;
}

#endif
