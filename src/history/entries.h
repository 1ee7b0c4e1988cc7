/* Updates gathered in memory, to be sorted: a slab in the making, or an excerpt of the past. */
#ifndef GW_HISTORY_ENTRIES_H
#define GW_HISTORY_ENTRIES_H

#include "base/id_map.h"
#include "wire/update.h"

#include <math.h>

enum { GW_ENTRY_HAS_BOUNDS = 1, GW_ENTRY_HAS_LABEL = 2, GW_ENTRY_BY_EVENT_TIME = 4 };

/* Both ends are included. It is empty if `from_ms` is the greater. */
typedef struct {
    int64_t from_ms, to_ms;
} gw_time_range;

#define GW_NO_TIMES ((gw_time_range){INT64_MAX, INT64_MIN})

static inline void gw_time_range_include(gw_time_range *range, int64_t from_ms, int64_t to_ms)
{
    if (from_ms < range->from_ms) range->from_ms = from_ms;
    if (to_ms > range->to_ms) range->to_ms = to_ms;
}

/* What tells a version from every other. */
typedef struct {
    gw_text id;
    int64_t time_ms;
    gw_place place;
} gw_version_key;

typedef bool gw_version_test(const gw_version_key *version, void *ctx);

/* A box whose edges are rounded outwards. */
typedef struct {
    float west, south, east, north;
} gw_rough_box;

#define GW_NO_ROUGH_BOX ((gw_rough_box){INFINITY, INFINITY, -INFINITY, -INFINITY})

static inline void gw_rough_box_include(gw_rough_box *box, const gw_rough_box *other)
{
    box->west = other->west < box->west ? other->west : box->west;
    box->south = other->south < box->south ? other->south : box->south;
    box->east = other->east > box->east ? other->east : box->east;
    box->north = other->north > box->north ? other->north : box->north;
}

static inline gw_box gw_box_of_rough(const gw_rough_box *box)
{
    return (gw_box){box->west, box->south, box->east, box->north};
}

/* It fills one line of the cache. */
typedef struct {
    int64_t time_ms, offset, log_time_ms;
    const uint8_t *value;
    uint32_t value_size;
    uint32_t id; /* An index into the ids. */
    uint16_t partition;
    uint8_t kind, flags;
    uint16_t lead_ms;    /* As from gw_update_lead. */
    gw_rough_box bounds; /* GW_NO_ROUGH_BOX if it has none. */
} gw_entry;

/* Zero is empty. */
typedef struct {
    gw_entry *all;
    size_t count, capacity;
    size_t size;            /* Of the values. */
    int64_t min_ms, max_ms; /* Of all that were ever added. */
    bool has_log_timed;     /* One of those was a change that goes by its log time. */
    gw_text *ids;
    size_t id_count, id_capacity;
    uint32_t *starts; /* Once grouped: where each id's entries start, and then `count`. */
    gw_id_map slots;
    gw_arena *values, *id_texts;
} gw_entries;

/* Makes room for `count` entries in all, to save growing. */
gw_status gw_entries_reserve(gw_entries *entries, size_t count, gw_error *err);

/* The same for ids. Unlike that room, this takes memory even if it is not used. */
gw_status gw_entries_expect_ids(gw_entries *entries, size_t count, gw_error *err);

gw_status gw_entries_add(gw_entries *entries, const gw_update *updates, size_t count,
                         gw_error *err);

/* A sink that adds what it takes. */
gw_update_sink gw_entries_sink(gw_entries *entries);

/* Its index in `ids`, or GW_NO_NUMBER. */
uint32_t gw_entries_find_id(const gw_entries *entries, gw_text id);

/* The same for a batch, which is quicker. */
void gw_entries_find_ids(const gw_entries *entries, const gw_bytes *ids, size_t count,
                         uint32_t *numbers);

/* Hands `count` entries to `sink` as the updates that they were made from. */
gw_status gw_entries_emit(const gw_entries *entries, const gw_entry *first, size_t count,
                          gw_decoder *decoder, gw_update_sink sink, gw_error *err);

void gw_entries_free(gw_entries *entries);

/* Brings each id's entries together, and keeps their order. */
gw_status gw_entries_group(gw_entries *entries, gw_error *err);

/* The same, with each id's in order of time. If they are grouped already, it only sorts them. */
gw_status gw_entries_sort_by_feature(gw_entries *entries, gw_error *err);

/* Takes out those of the kind GW_UPDATE_NOTHING. They stay grouped. */
void gw_entries_compact(gw_entries *entries);

/* From the oldest version to the newest. */
gw_status gw_entries_sort_by_time(gw_entry *entries, size_t count, gw_error *err);
gw_status gw_entries_sort_by_log(gw_entry *entries, size_t count, gw_error *err);

/* Of entries in order of time, the first at that time or later; or their end. */
const gw_entry *gw_entries_first_from(const gw_entry *first, const gw_entry *end, int64_t time_ms);

static inline gw_place gw_entry_place(const gw_entry *entry)
{
    return (gw_place){entry->offset, entry->log_time_ms, entry->partition};
}

/* A version whose event time is null or lies ahead goes by its log time, which many may share. */
static inline bool gw_update_goes_by_event_time(const gw_update *change)
{
    return change->summary.has_event_time && change->summary.event_time_ms == change->time_ms;
}

/* How far its event time is ahead of its time; 0 if it has none, or is future-dated. */
static inline uint16_t gw_update_lead(const gw_update *update)
{
    return update->kind == GW_UPDATE_CHANGE && update->summary.has_event_time &&
                   !update->future_dated
               ? (uint16_t)(update->summary.event_time_ms - update->time_ms)
               : 0;
}

static inline bool gw_entry_corrects(const gw_entry *later, const gw_entry *earlier)
{
    return later->time_ms == earlier->time_ms && later->id == earlier->id &&
           later->flags & earlier->flags & GW_ENTRY_BY_EVENT_TIME;
}

/* The record that the entry was made from. */
gw_record gw_entry_record(const gw_entries *entries, const gw_entry *entry);

/* The same, for an update of `kind`. */
gw_record gw_record_of(gw_update_kind kind, gw_place place, gw_bytes key, gw_bytes value);

/* The sum of these over a history's records shows whether one is missing or doubled. */
uint64_t gw_fingerprint(gw_text key, const gw_place *place);

/* That sum over the entries. */
uint64_t gw_entries_fingerprint(const gw_entries *entries);

/* A fingerprint in two steps, for many records with one key. */
uint64_t gw_fingerprint_seed(gw_text key);
uint64_t gw_fingerprint_with(uint64_t seed, const gw_place *place);

#endif
