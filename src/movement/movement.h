/* Turns fixes into trips, stops, distances, visits, encounters, lines or positions. The rows depend
 * on each feature's fixes alone: it reads no clock and no log, and batches make no difference. */
#ifndef GW_MOVEMENT_MOVEMENT_H
#define GW_MOVEMENT_MOVEMENT_H

#include "base/id_map.h"
#include "base/varint.h"
#include "fence/locator.h"
#include "leg/meetings.h"
#include "wire/erasure.h"

#include <geowake/question.h>

typedef struct gw_movement gw_movement;

/* These numbers are stored. */
typedef enum {
    GW_TRIPS,
    GW_STOPS,
    GW_DISTANCES,
    GW_VISITS,
    GW_ENCOUNTERS,
    GW_LINES,
    GW_POSITIONS /* At `from_ms`. */
} gw_movement_kind;

typedef struct {
    gw_movement_kind kind;
    const gw_schema *features; /* Must outlast the engine, as must `zones`. */
    int64_t from_ms, to_ms;    /* Only the rows that meet this span are given. */
    /* The rest may be zero, for the default or for none. */
    int64_t max_gap_ms, stop_ms, every_ms;
    int64_t longest_leg_ms; /* A longer silence gets no buckets. */
    double stop_m, within_m, simplify_m;
    const char *time_zone;
    gw_locator *zones;
    bool keeps_spikes, only_moving;
    bool draws_no_lines;
    bool keeps_order; /* Of lines: that in which their features were added, and not of their ids. */
    bool is_probing;  /* It gives no rows, and only serves gw_movement_is_settled. */
} gw_movement_options;

gw_status gw_movement_new(const gw_movement_options *options, gw_movement **engine, gw_error *err);
void gw_movement_free(gw_movement *engine);

/* Features. Each has a small number, which is used again once it has been removed. */

/* The same id in the other type of an encounter is another feature. */
typedef struct {
    gw_text id; /* A NUL follows it in those that the engine gives. */
    bool is_of_other_type;
} gw_mover_name;

/* GW_NO_NUMBER if there is none. */
uint32_t gw_movement_find(const gw_movement *engine, gw_mover_name name);

/* The same for a batch, which is quicker. */
void gw_movement_find_all(const gw_movement *engine, const gw_mover_name *names, size_t count,
                          uint32_t *numbers);

/* One that is not there yet. `roles` are those of meetings. GW_NO_NUMBER if memory has run out. */
uint32_t gw_movement_add(gw_movement *engine, gw_mover_name name, int roles);

/* With all that it has under way, and no row. Take the rows first. */
void gw_movement_remove(gw_movement *engine, uint32_t number);

/* One more than the greatest number. */
uint32_t gw_movement_count(const gw_movement *engine);

/* Its id has no data if the number is not in use. */
gw_mover_name gw_movement_name(const gw_movement *engine, uint32_t number);

int gw_movement_roles(const gw_movement *engine, uint32_t number);

/* Of its newest fix, or INT64_MIN. */
int64_t gw_movement_time(const gw_movement *engine, uint32_t number);

/* The time from which it counts as silent, unless a fix comes first. It must have had one. */
int64_t gw_movement_silent_from(const gw_movement *engine, uint32_t number);

/* Fixes. A failure here is kept, for this and for gw_movement_take_rows. */
gw_status gw_movement_check(const gw_movement *engine, gw_error *err);

/* False if a few fixes can make so many rows that only the task's own thread may put them. */
bool gw_movement_may_spread(const gw_movement *engine);

/* Each must be later than the one before, and than gw_movement_time. Threads may do this for
 * different features at once, each with its own `lane`, which is below GW_MOST_THREADS. */
void gw_movement_put(gw_movement *engine, size_t lane, uint32_t number, const gw_fix *fixes,
                     size_t count);

/* The same for the first fix of a segment (leg/segment.h). */
void gw_movement_start_segment(gw_movement *engine, size_t lane, uint32_t number,
                               const gw_fix *fix);

/* Only so that its next fixes go faster. */
void gw_movement_expect(const gw_movement *engine, uint32_t number);

/* Tells that it has no more fixes up to that time. True if it has thereby fallen silent. */
bool gw_movement_pass(gw_movement *engine, uint32_t number, int64_t time_ms);

/* Its fixes are not being read for now, so the legs of others need not be kept for it. */
void gw_movement_rest(gw_movement *engine, uint32_t number, bool rests);

/* Finds the encounters that the fixes so far have made known. It keeps the legs that the features
 * which are not silent may yet meet, and those that end after `keep_after_ms`. */
gw_status gw_movement_compare(gw_movement *engine, int64_t keep_after_ms, gw_error *err);

/* Makes open rows of what a silent feature has under way, and changes no later row. One with the
 * same id replaces each. */
void gw_movement_preview(gw_movement *engine, uint32_t number);

/* The same for encounters, after gw_movement_compare: those of silent features, or all. */
void gw_encounters_preview(gw_movement *engine, bool of_all);

/* After the last fix of all: makes open rows of all that is under way. */
gw_status gw_movement_finish(gw_movement *engine, gw_error *err);

/* Takes up the edits of the zones. */
gw_status gw_movement_refresh_zones(gw_movement *engine, gw_error *err);

/* Verdicts: which of the zones' filters a fix matches. 0 is none. For one thread at a time. */

/* Whether some zone has a filter. */
bool gw_movement_needs_verdicts(const gw_movement *engine);

/* GW_NO_NUMBER if memory has run out. */
uint32_t gw_verdict_of(gw_movement *engine, const gw_feature *version);

/* That of a fix that is yet to be put. Note a feature's in order of time. */
void gw_verdict_note(gw_movement *engine, uint32_t number, int64_t time_ms, uint32_t verdict);

void gw_verdict_save(const gw_movement *engine, uint32_t verdict, gw_buffer *out);
uint32_t gw_verdict_restore(gw_movement *engine, gw_unread *in);

/* Spans. Call gw_movement_compare before each of these. */

/* For a probe that has read some time before the span: whether earlier fixes could change nothing
 * that the feature has under way. */
bool gw_movement_is_settled(const gw_movement *engine, uint32_t number);

/* The earliest time from which a feature that is not silent may still meet others; or INT64_MAX. */
int64_t gw_movement_horizon(const gw_movement *engine);

/* From when on a settled feature's legs are certain. */
int64_t gw_movement_sure_from(const gw_movement *engine, uint32_t number);

/* Whether later fixes could add to its rows in the span, or change them. */
bool gw_movement_awaits(const gw_movement *engine, uint32_t number);

/* Rows. */

/* The type of the rows. It borrows from both arguments. */
gw_type_options gw_movement_row_type(gw_movement_kind kind, const char *name,
                                     const gw_schema *features);

enum { GW_MOST_ROW_VALUES = 10, GW_ROW_ID_SIZE = 33 };

/* It, and all that it lends but the ids, lasts until the callback returns. */
typedef struct {
    gw_text feature, other; /* The latter is a zone, a second feature, or empty. */
    int64_t start_ms;
    bool is_withdrawn; /* What an open row told of has come to nothing. */
    gw_value values[GW_MOST_ROW_VALUES];
} gw_movement_row;

typedef gw_status gw_movement_row_fn(const gw_movement_row *row, void *ctx, gw_error *err);

/* Gives the rows made since the last call, in the order in which they became certain. Distances go
 * by their start. After a failure, the engine is fit only to be freed. */
gw_status gw_movement_take_rows(gw_movement *engine, gw_movement_row_fn *take, void *ctx,
                                gw_error *err);

/* The same in every run, and for a row that is open or final. */
void gw_movement_row_id(const gw_movement *engine, const gw_movement_row *made,
                        char id[static GW_ROW_ID_SIZE]);

/* Of the span so far. */
gw_left_out gw_movement_left_out(const gw_movement *engine);

/* Saved state. The caller keeps each feature's name beside its bytes. Save after
 * gw_movement_compare and gw_movement_take_rows. Damage sets `in->failed`. */

/* As gw_put_sized writes its id, which keeps the NUL after it if it is of the other type. */
void gw_put_mover_name(gw_buffer *out, gw_mover_name name);
gw_mover_name gw_take_mover_name(gw_unread *in);

/* The time of the oldest fix of which the feature may hold something, or INT64_MAX. */
int64_t gw_movement_oldest(const gw_movement *engine, uint32_t number);

/* Tells apart the options whose states do not fit each other. */
uint64_t gw_movement_print(const gw_movement *engine);

void gw_movement_save(const gw_movement *engine, uint32_t number, gw_buffer *out);
void gw_movement_restore(gw_movement *engine, uint32_t number, gw_unread *in);

/* Each encounter that is under way, from 0 until it gives false. Its bytes begin with the two
 * names. `span` gets the times of the fixes that it rests on. */
bool gw_encounter_save(const gw_movement *engine, size_t index, gw_erasure *span, gw_buffer *out);

/* After the features, and before gw_movement_compare. It is dropped if one of the two is missing.
 */
void gw_encounter_restore(gw_movement *engine, gw_unread *in);

#endif
