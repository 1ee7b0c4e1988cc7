/* The inside of the engine.
 *
 * Holds, dwells, silences and expiries go by each feature's own clock: the time of its last fix,
 * running on at the real pace from when that fix arrived. So a feed that lags, or a file from years
 * ago, gives the same events as a prompt one. */
#ifndef GW_FENCE_ENGINE_PARTS_H
#define GW_FENCE_ENGINE_PARTS_H

#include "base/deadlines.h"
#include "base/hash.h"
#include "base/pool.h"
#include "fence/engine.h"
#include "fence/index.h"
#include "leg/cadence.h"
#include "leg/leg.h"
#include "leg/segment.h"

/* These numbers are stored. A tripwire's visit is always CROSSING. */
typedef enum { ENTERING, INSIDE, LEAVING, CROSSING } visit_phase;

/* When something happened to a feature, and why. */
typedef struct {
    int64_t time_ms;
    int64_t own_ms; /* By the feature's clock. It differs for the edit of a fence. */
    uint64_t cause; /* Stands for the record behind it. */
    gw_point position;
    gw_fence_reason reason;
} occasion;

/* A feature at a fence. Visits are numbered from 1, and linked both by feature and by fence. */
typedef struct {
    uint32_t next, fence, mover;
    uint32_t next_at_fence, previous_at_fence;
    uint8_t phase, direction;
    bool has_dwelt;
    bool is_started; /* Before the run was, so its duration is unknown. */
    occasion change; /* That is being held; in phase INSIDE, the last one. */
    int64_t entered_ms, entered_own_ms;
    uint64_t entered_cause;
} visit;

enum { FEW_FENCES = 7, TOO_MANY = FEW_FENCES + 1 };

/* The fences around a mover. While it stays in the box, the index need not be searched. */
typedef struct {
    gw_box box;
    uint64_t version; /* Of the index. */
    uint64_t cells;   /* Which of the box's eight by eight the listed fences reach. */
    uint8_t count;    /* Or TOO_MANY. */
    bool is_close;    /* The next step may well reach one of those cells. */
    uint32_t fences[FEW_FENCES];
} vicinity;

/* A moving feature. One allocation, which is reused from fix to fix. */
typedef struct {
    gw_point position;           /* Of the last fix that had one. */
    gw_point at;                 /* The same in the fences' CRS; NaN if it has no place there. */
    int64_t placed_ms;           /* The time of that fix. */
    int64_t time_ms;             /* Of the last fix of all. */
    int64_t lag_ms;              /* By which that arrived later. */
    int64_t offset, log_time_ms; /* Of that fix. The time is 0 unless it is of a backlog. */
    uint64_t cause, renamed_from;
    vicinity around;
    uint32_t handle, visits;
    uint32_t packed_size, capacity; /* No size: it has had no position yet. */
    uint16_t id_size, partition;
    bool is_point;
    bool is_new;      /* It came while the engine was paused. */
    bool has_expired; /* Or is hidden. It is kept a while, so that no late fix revives it. */
    bool is_erased;   /* While it was saved. */
    bool has_timer;
    bool has_moved;               /* Since it was last put in the tree. */
    bool is_placed;               /* It has had a position since it came or expired. */
    bool is_silent;               /* That has been announced. */
    bool has_cadence;             /* In the engine's `cadences`. */
    bool is_doubted, has_crossed; /* For doubts.c. */
    uint8_t brief_legs; /* Since that was last brought up to date; at most GW_RECENT_LEGS. */
    char id[];          /* Then a NUL, then the packed attributes. */
} mover;

typedef struct {
    int64_t time_ms, exit_ms, detected_ms, duration_ms;
    int64_t offset; /* This, the partition and `renamed_from` are the mover's. */
    uint64_t cause, renamed_from;
    gw_point position;
    const char *feature;
    const uint8_t *packed; /* Its attributes, or NULL. */
    const gw_fence *fence;
    uint32_t order;
    uint16_t partition;
    uint8_t kind, reason, direction;
} queued_event;

typedef struct {
    double fraction;
    bool to_left;
} wire_crossing;

typedef struct gw_proximity gw_proximity;
typedef struct gw_doubts gw_doubts;

struct gw_fence_engine {
    gw_fence_index index;
    gw_fence_engine_options options;
    const gw_schema *schema;
    int segment_attribute;
    int64_t expiry_ms;
    bool is_paused, is_resuming, has_renamed, takes_tracks, times_silences;
    uint64_t salt, stamp, late;
    gw_proximity_counts left_out;

    mover **movers; /* By handle; NULL in a free place. */
    size_t mover_count, mover_capacity;
    gw_handles spare_movers;
    gw_pool pool;
    gw_id_map ids;
    uint32_t expected[GW_FENCE_BATCH]; /* The likely handles of the next fixes. */
    size_t expected_count, turn;
    gw_deadlines deadlines;
    double usual_step, usual_fence; /* Sizes that drift towards the median, in the fences' CRS. */

    gw_cadence *cadences; /* By handle. */
    size_t cadence_capacity;
    gw_proximity *near; /* NULL unless features meet each other. */
    gw_doubts *doubts;  /* NULL unless it is a trial. */

    /* Where the movers are. Only the edit of a fence needs it, and brings it up to date. */
    gw_rtree *tree;
    gw_handles moved, nearby;

    visit *visits;
    size_t visit_count, visit_capacity;
    uint32_t spare_visit;

    bool out_of_memory; /* Set anywhere, and reported with the next events. */
    queued_event *events;
    size_t event_count, event_capacity;
    const queued_event *sent;
    gw_value *carried;
    queued_event *held; /* While it takes tracks. Their ids lie in `held_ids`. */
    size_t held_count, held_capacity;
    gw_arena *held_ids;
    wire_crossing *crossings;
    size_t crossing_count, crossing_capacity;
    gw_area *outline; /* Of a mover that is no point, while it is tested. */
    gw_arena *arena;
};

#define NOWHERE ((gw_point){NAN, NAN})

/* The stamp of a fence that saved state names, until it is defined. */
#define ONLY_REMEMBERED UINT64_MAX

static inline gw_feature feature_of_mover(const gw_fence_engine *engine, const mover *m)
{
    return (gw_feature){.schema = engine->schema,
                        .id = m->id,
                        .packed = (const uint8_t *)m->id + m->id_size + 1,
                        .time_ms = m->placed_ms,
                        .log_time_ms = m->time_ms + m->lag_ms};
}

static inline bool starts_segment(const gw_fence_engine *engine, const mover *m)
{
    if (engine->segment_attribute < 0 || m->packed_size == 0) return false;
    const gw_feature feature = feature_of_mover(engine, m);
    return gw_starts_segment(&feature, engine->segment_attribute);
}

/* For saved state. */
static inline uint64_t take_up_to(gw_unread *in, uint64_t most)
{
    const uint64_t number = gw_take_varint(in);
    in->failed |= number > most;
    return number > most ? 0 : number;
}

/* movers.c */

static inline bool is_called(const mover *m, gw_text id)
{
    return m->id_size == id.size && memcmp(m->id, id.data, id.size) == 0;
}

mover *gw_mover_find(const gw_fence_engine *engine, gw_text id);

/* Gives `m` these attributes, or if it is NULL makes a mover with them. It may move. NULL if memory
 * has run out. */
mover *gw_mover_store(gw_fence_engine *engine, mover *m, gw_text id, gw_bytes packed);

/* Only its memory. Takes NULL. */
void gw_mover_free(gw_fence_engine *engine, mover *m);

/* With its visits, and no events. */
void gw_mover_forget(gw_fence_engine *engine, mover *m);

/* Works out `position`, `at` and `is_point`. False, with no change, for an empty geometry. */
bool gw_mover_locate(const gw_fence_engine *engine, mover *m, const gw_geometry *geometry);

/* Sets `bounds`, in the fences' CRS, and unless it is a point the engine's `outline`. False if it
 * has no place there. */
bool gw_mover_outline(gw_fence_engine *engine, const mover *m, gw_box *bounds);

void gw_mover_note_move(gw_fence_engine *engine, mover *m);

/* Appends to `nearby` the movers that may meet `box`. */
void gw_movers_search(gw_fence_engine *engine, const gw_box *box);

/* silences.c */

/* No gap of up to this is a silence. */
static inline int64_t least_gap(const gw_fence_engine *engine)
{
    return gw_least_gap(engine->options.max_gap_ms);
}

gw_cadence gw_mover_cadence(const gw_fence_engine *engine, const mover *m);
void gw_mover_keep_cadence(gw_fence_engine *engine, mover *m, const gw_cadence *cadence);
bool gw_mover_add_long_leg(gw_fence_engine *engine, mover *m, int64_t interval_ms);

/* Takes the time from one position to the next, and gives whether that was a silence. */
static inline bool add_leg(gw_fence_engine *engine, mover *m, int64_t interval_ms)
{
    if (interval_ms > GW_LEAST_SILENCE_MS / GW_SILENT_INTERVALS)
        return gw_mover_add_long_leg(engine, m, interval_ms);
    m->brief_legs += interval_ms > 0 && m->brief_legs < GW_RECENT_LEGS;
    return interval_ms > least_gap(engine);
}

/* The first time at which it counts as silent, if that is by `own_ms`. Otherwise a time after
 * `own_ms`, and no later than that. */
int64_t gw_mover_silent_from(const gw_fence_engine *engine, const mover *m, int64_t own_ms);

/* Announces a silence that has begun by `own_ms`. Returns when to ask again, or INT64_MAX. */
int64_t gw_silence_ripen(gw_fence_engine *engine, mover *m, int64_t own_ms);

/* visits.c */

/* NULL if memory has run out. It lasts until the next one is opened. */
visit *gw_visit_open(gw_fence_engine *engine, mover *m, uint32_t fence, visit_phase phase);
visit *gw_visit_find(const gw_fence_engine *engine, const mover *m, uint32_t fence);
void gw_visit_close(gw_fence_engine *engine, visit *v);

/* Closes it, with an exit if its enter was announced. */
void gw_visit_end(gw_fence_engine *engine, visit *v, const occasion *now);

/* Of an outlined mover. */
bool gw_mover_reaches(const gw_fence_engine *engine, const mover *m, const gw_fence *fence,
                      double margin_m);

/* Tests an outlined mover against a fence, and opens, turns or closes the visit `v`, which is NULL
 * if there is none. Returns whether there was or is a visit. */
bool gw_visit_judge(gw_fence_engine *engine, mover *m, uint32_t fence, visit *v,
                    const occasion *now);

/* Announces what has lasted long enough by `own_ms`. Returns when more will have, or INT64_MAX. */
int64_t gw_visits_ripen(gw_fence_engine *engine, mover *m, int64_t own_ms);

/* Announces a crossing that was held, if the tripwire is for that direction, and closes it. */
void gw_visit_announce_crossing(gw_fence_engine *engine, visit *v, int64_t detected_ms);

/* crossings.c */

/* From one fix of a point to the next, in the fences' CRS. */
typedef struct {
    gw_way path;
    int64_t from_ms;
    bool is_silence; /* It crosses nothing, but may undo a crossing that is held. */
} journey;

/* Where a mover was. */
typedef struct {
    gw_point position, at;
    int64_t placed_ms;
    bool is_point;
} departure;

/* Its path has no edges if nothing can have been crossed. */
void gw_journey_plot(const gw_fence_engine *engine, const departure *before, const mover *m,
                     journey *way);

/* For a tripwire, or for an area that the mover was and is outside of. */
void gw_journey_judge(gw_fence_engine *engine, const journey *way, mover *m, uint32_t fence,
                      const occasion *now);

/* doubts.c */

/* After the engine has judged it. */
gw_status gw_doubts_note_fix(gw_fence_engine *engine, mover *m, bool has_position, gw_error *err);

/* An event that is detected then depends on when a visit with `is_started` began. */
void gw_doubts_note_start_used(gw_fence_engine *engine, mover *m, int64_t time_ms);

/* Of a mover with `is_doubted`, once its visits have ended. */
void gw_doubts_note_removal(gw_fence_engine *engine, mover *m, int64_t time_ms);
void gw_doubts_free(gw_doubts *doubts);

/* vicinity.c */

/* Moves `usual` towards the longer side of the box, and returns that. */
double gw_note_size(double *usual, const gw_box *box);

/* Lists in the index's `found` the fences that a mover with these bounds may be in or have crossed.
 */
gw_status gw_mover_find_fences(gw_fence_engine *engine, mover *m, const gw_box *bounds,
                               const journey *way, gw_error *err);

/* fetch.c */

void gw_fetch_fences(const gw_fence_index *index, const uint32_t *handles, size_t count);

/* As gw_mover_find, for each fix in turn, and quicker if it was expected. */
mover *gw_mover_find_next(gw_fence_engine *engine, gw_text id);

/* events.c */

extern const gw_fence gw_no_fence; /* That of a silence. */

/* This and the next return the event, for more details; or NULL if memory has run out. */
static inline queued_event *add_event(gw_fence_engine *engine, queued_event event)
{
    if (!GW_RESERVE(engine->events, engine->event_capacity, engine->event_count + 1)) {
        engine->out_of_memory = true;
        return NULL;
    }
    event.order = (uint32_t)engine->event_count++;
    engine->events[event.order] = event;
    return &engine->events[event.order];
}

/* `fence` is GW_NO_NUMBER for a silence. */
queued_event *gw_event_queue(gw_fence_engine *engine, gw_fence_kind kind, const mover *m,
                             uint32_t fence, const occasion *when, int64_t detected_ms);

/* Emits what is queued, in order of time. */
gw_status gw_events_send(gw_fence_engine *engine, gw_error *err);

/* Emits those of the tracks, in the order in which they were detected. */
gw_status gw_events_release(gw_fence_engine *engine, gw_error *err);

#endif
