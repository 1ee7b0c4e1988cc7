/* Updates gathered in memory, to be sorted: an epoch in the making, or a window of the past. */
#ifndef GW_HISTORY_ENTRIES_H
#define GW_HISTORY_ENTRIES_H

#include "base/slots.h"
#include "wire/update.h"

enum {
    GW_ENTRY_CARRIED = 1, /* It belongs to an earlier epoch. */
    GW_ENTRY_FRESH = 2,   /* It comes from the segments, */
    GW_ENTRY_OVERLAY = 4, /* or from the overlay. */
    GW_ENTRY_HAS_BOUNDS = 8
};

typedef struct {
    int64_t time_ms, offset, log_time_ms;
    const uint8_t *value;
    uint32_t value_size;
    uint32_t id; /* An index into the ids. */
    uint16_t partition;
    uint8_t kind, flags;
    gw_box bounds;
} gw_entry;

/* Zero is empty. */
typedef struct {
    gw_entry *all;
    size_t count, capacity;
    size_t size; /* Of the values. */
    gw_text *ids;
    size_t id_count, id_capacity;
    uint32_t *starts; /* Once grouped: where each id's entries start, and then `count`. */
    gw_slots slots;
    uint64_t seed;
    gw_arena *values, *id_texts;
} gw_entries;

/* Makes room for `count` entries in all, to save growing. */
gw_status gw_entries_reserve(gw_entries *entries, size_t count, gw_error *err);

gw_status gw_entries_add(gw_entries *entries, const gw_update *updates, size_t count, int flags,
                         gw_error *err);
/* A sink that adds what it takes, with these flags. */
typedef struct {
    gw_entries *entries;
    int flags;
} gw_collector;

gw_update_sink gw_collector_sink(gw_collector *collector);

/* Hands `count` entries to `sink` as the updates that they were made from. */
gw_status gw_entries_emit(const gw_entries *entries, const gw_entry *first, size_t count,
                          gw_decoder *decoder, gw_update_sink sink, gw_error *err);

void gw_entries_free(gw_entries *entries);

/* Brings each id's entries together, and keeps their order. */
gw_status gw_entries_group(gw_entries *entries, gw_error *err);

/* From the oldest version to the newest. */
gw_status gw_entries_sort_by_time(gw_entry *entries, size_t count, gw_error *err);
void gw_entries_sort_by_log(gw_entry *entries, size_t count);

static inline gw_place gw_entry_place(const gw_entry *entry)
{
    return (gw_place){entry->offset, entry->log_time_ms, entry->partition};
}

/* The record that the entry was made from. */
gw_record gw_entry_record(const gw_entries *entries, const gw_entry *entry);

/* The same, for an update of `kind`. */
gw_record gw_record_of(gw_update_kind kind, gw_place place, gw_bytes key, gw_bytes value);

/* The sum of these over a history's records shows whether one is missing or doubled. */
uint64_t gw_fingerprint(gw_text key, const gw_place *place);

#endif
