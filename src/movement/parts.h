/* The inside of the engine. Fixes become legs (leg/tracker.h), the legs of stops are marked
 * (anchors.c), and one analysis makes rows of them. */
#ifndef GW_MOVEMENT_PARTS_H
#define GW_MOVEMENT_PARTS_H

#include "aggregate/buckets.h"
#include "base/parallel.h"
#include "base/text.h"
#include "base/text_set.h"
#include "feature/value_bytes.h"
#include "leg/tracker.h"
#include "movement/line.h"
#include "movement/movement.h"

enum { NO_OUTCOME, WAS_A_STOP, WAS_NO_STOP };

/* The fix that a stop would be measured from. */
typedef struct {
    gw_fix fix;
    gw_buffer undecided; /* The legs since then, until they are known to be a stop or not. */
    /* Encounters cannot wait out a silence, so they take those legs as a stop until that is known.
     */
    bool is_presumed;
    uint8_t outcome; /* Of the first presumption that has ended since the last comparing. */
} anchor;

/* What a probe knows of the anchor that a run from the beginning would have. */
typedef struct {
    gw_buffer anchors; /* Points, one of which it is, once `has_left`. */
    uint32_t legs;
    bool has_left;
} doubt;

typedef struct {
    gw_tracker tracker;
    anchor anchor;
    doubt doubt;
    int64_t sure_ms;     /* INT64_MAX while there is doubt. */
    int64_t frontier_ms; /* The analysis has had its legs up to here. */
    gw_buffer told;      /* The starts of the trips that previews gave, until they are certain. */
    gw_mover_name name;
    uint32_t number;
    uint8_t roles;
    bool is_silent, rests;
    bool was_hurried;          /* Its silence settled what a next fix would have. */
    _Alignas(8) uint8_t own[]; /* The analysis's state, which starts as zero; then the id. */
} mover;

enum { MOVING, STOPPED, SILENT, MANNERS };

typedef struct {
    const mover *feature;
    int64_t start_ms, end_ms;
    int64_t known_ms;
    bool is_open, is_withdrawn;
    union {
        struct {
            gw_point from, to; /* A stop and a position have only the first. */
            double metres;
            int64_t points;
            gw_buffer wkb; /* The row owns it. */
        } path;
        struct {
            double metres[MANNERS];
            int64_t time_ms[MANNERS], spikes;
        } sums;
        struct {
            const mover *other;
            gw_point point;
            double metres;
            int64_t time_ms;
        } closest;
        uint32_t zone;
    };
} row;

/* What one thread works with. */
typedef struct {
    _Alignas(128) gw_movement *engine;
    gw_buffer rows;
    gw_left_out left_out;
    gw_buckets buckets;
    gw_handles found;
    gw_buffer cuts, spans;
    bool has_failed;  /* For want of memory. */
    gw_error failure; /* Any other. */
} lane;

typedef struct {
    const char *spec;
    size_t state_size;
    bool needs_stops, has_path;
    void (*take)(lane *work, mover *m, const gw_leg *legs, size_t count);
    void (*values)(const gw_movement *engine, const row *made, gw_value *values);
    /* The rest may be NULL. */
    void (*finish)(lane *work, mover *m);
    /* The start of the earliest row that is under way; or INT64_MAX. */
    int64_t (*since)(const mover *m);
    /* The same for a row that does not depend on earlier fixes than its span, but holds their sums.
     */
    int64_t (*summed_since)(const mover *m);
    void (*save)(const gw_movement *engine, const mover *m, gw_buffer *out);
    void (*restore)(lane *work, mover *m, gw_unread *in);
    void (*free)(mover *m);
} analysis;

extern const analysis gw_analysis_of_trips, gw_analysis_of_stops, gw_analysis_of_distances,
    gw_analysis_of_visits, gw_analysis_of_encounters, gw_analysis_of_lines,
    gw_analysis_of_positions;
extern const analysis *const gw_analyses[GW_POSITIONS + 1];

/* All of most names, so that looking one up does not reach its feature. */
typedef struct {
    uint64_t first, last; /* Bytes, which overlap in a short id. */
    uint32_t size, is_of_other_type;
} short_name;

struct gw_movement {
    lane lanes[GW_MOST_THREADS];
    gw_movement_options options;
    const analysis *analysis;
    const gw_crs *crs;
    bool marks_stops;
    gw_leg_rules rules;
    gw_odometer odometer;
    _Atomic size_t bucket_rows; /* Since the rows were last taken. */

    mover **movers; /* NULL in a free place. */
    short_name *names;
    size_t mover_count, mover_capacity, name_capacity;
    gw_handles spare;
    gw_id_map ids;

    /* Zones keep their numbers here through edits. */
    gw_text_set zone_ids;
    gw_handles zone_numbers, zone_handles; /* By the locator's handle; and the other way round. */
    gw_buffer zone_filters;                /* Each that differs. */
    gw_text_set verdicts;

    gw_meetings *meetings;
    struct encounter *encounters; /* Those under way. */
    size_t encounter_count, encounter_capacity;
    gw_id_map pairs;
    int64_t horizon_ms, forgotten_ms;
};

static inline bool is_first(const gw_leg *leg)
{
    return gw_leg_duration(leg) == 0;
}

/* engine.c */

/* It is in no table. NULL if memory has run out. */
mover *gw_mover_new(const gw_movement *engine, gw_mover_name name);
void gw_mover_delete(const gw_movement *engine, mover *m);
void gw_mover_finish(lane *work, mover *m);

/* Hands the analysis legs that are decided. */
void gw_analyse(lane *work, mover *m, const gw_leg *legs, size_t count);

/* anchors.c */

void gw_anchor_mark(lane *work, mover *m, gw_leg *legs, size_t count);

/* The legs that are undecided are no stop; or for encounters, are presumed to be one. */
void gw_anchor_release(lane *work, mover *m, int64_t known_ms);

/* Sets `sure_ms` once the legs allow it. */
void gw_doubt_weigh(lane *work, mover *m, const gw_leg *legs, size_t count);

/* rows.c */

/* Keeps it, if it meets the span. */
void gw_row_add(lane *work, row made);
void gw_rows_clear(lane *work);

/* Fills in `feature`, `start_time`, `end_time` and `duration`, with `between` values left after the
 * first. Gives the place of the next. */
gw_value *gw_row_head(const row *made, size_t between, gw_value *values);

static inline gw_value gw_seconds_value(int64_t duration_ms)
{
    return gw_real_value((double)duration_ms / 1000);
}

static inline gw_value gw_metres_value(double metres)
{
    return gw_real_value(round(metres * 1000) / 1000);
}

/* paths.c */

/* A preview has given the trip that starts then. */
void gw_trip_note_told(lane *work, mover *m, int64_t start_ms);

/* visits.c */

gw_status gw_zones_number(gw_movement *engine, gw_error *err);

/* verdicts.c */

/* After the zones have changed. */
gw_status gw_verdicts_prepare(gw_movement *engine, gw_error *err);
bool gw_verdict_admits(const gw_movement *engine, uint32_t verdict, uint64_t filter_hash);

/* encounters.c */

/* Call it before the legs that have shown this are analysed. */
void gw_presumption_end(gw_movement *engine, mover *m, bool is_stop);

void gw_encounters_drop(gw_movement *engine, const mover *m);
void gw_encounters_finish(gw_movement *engine);
void gw_encounters_free(gw_movement *engine);

/* Whether one that is under way leaves the feature unsettled; and whether it awaits its fixes. */
bool gw_encounters_unsettle(const mover *m);
bool gw_encounters_await(const mover *m);

#endif
