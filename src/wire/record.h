/* Records as a log holds them, and places in a log. */
#ifndef GW_WIRE_RECORD_H
#define GW_WIRE_RECORD_H

#include <geowake/schema.h>

/* A clock may be this far ahead before its times count as wrong. */
enum { GW_CLOCK_TOLERANCE_MS = 60000 };

typedef struct {
    int64_t offset;
    int64_t log_time_ms; /* Never falls within a partition. */
    int32_t partition;
} gw_place;

/* An id keeps to one partition, unless a foreign producer moves it: log time then decides. */
static inline bool gw_place_before(const gw_place *a, const gw_place *b)
{
    if (a->partition == b->partition) return a->offset < b->offset;
    if (a->log_time_ms != b->log_time_ms) return a->log_time_ms < b->log_time_ms;
    return a->partition < b->partition;
}

/* All but DATA are notes that a Kafka reader puts at an offset that it was not given. For LOST and
 * COMPACTED, the log time is when the hole ends. These numbers are stored. */
typedef enum {
    GW_RECORD_DATA,
    GW_RECORD_SKIP,     /* Transaction markers or aborted records. */
    GW_RECORD_LOST,     /* Removed by retention before they were read. */
    GW_RECORD_COMPACTED /* Removed by compaction, in favour of later ones. */
} gw_record_kind;

typedef struct {
    gw_record_kind kind;
    uint8_t geomesa_header; /* For a producer, which writes none for 0. */
    bool hides_deletes;     /* COMPACTED: so long after that a delete may have gone unread. */
    gw_place place;
    uint64_t print;      /* Only the last of a partition's records in a poll of Kafka has one. */
    int64_t stamp_ms;    /* Kafka's timestamp, before it was made a log time. Not stored. */
    gw_bytes key, value; /* NULL data is Kafka's null. */
    const char *label;   /* Only of a plain topic's record: its visibility label, or NULL. */
} gw_record;

/* The Kafka header that holds it. */
#define GW_LABEL_HEADER "geowake.label"

static inline size_t gw_label_header_size(const char *label)
{
    return label ? sizeof GW_LABEL_HEADER + strlen(label) : 0;
}

static inline gw_text gw_record_label(const gw_record *record)
{
    return gw_text_of(record->label ? record->label : "");
}

/* How far a partition has been read. */
typedef struct {
    int64_t offset;      /* Of the next record. */
    int64_t log_time_ms; /* Of the last one, or 0. */
    int64_t stamp_ms;    /* The greatest so far. */
    uint64_t print;      /* Of the last one, or 0. See wire/branch.h. */
} gw_position;

/* Partitions from `count` on are at zero. */
typedef struct {
    int count;
    gw_position of[GW_MAX_PARTITIONS];
} gw_positions;

static inline void gw_position_pass(gw_position *position, const gw_record *record)
{
    position->offset = record->place.offset + 1;
    if (record->kind == GW_RECORD_DATA) {
        position->log_time_ms = record->place.log_time_ms;
        position->print = record->print;
    }
    if (record->stamp_ms > position->stamp_ms) position->stamp_ms = record->stamp_ms;
}

static inline void gw_positions_pass(gw_positions *positions, const gw_record *record)
{
    if (record->place.partition >= positions->count) positions->count = record->place.partition + 1;
    gw_position_pass(&positions->of[record->place.partition], record);
}

static inline bool gw_place_at_or_after(const gw_place *place, const gw_positions *positions)
{
    return place->offset >= positions->of[place->partition].offset;
}

/* That of the partition whose last record is the latest. */
static inline const gw_position *gw_positions_newest(const gw_positions *positions)
{
    const gw_position *newest = positions->of;
    for (int i = 1; i < positions->count; i++)
        if (positions->of[i].log_time_ms > newest->log_time_ms) newest = &positions->of[i];
    return newest;
}

/* How many offsets are still to be read. */
static inline int64_t gw_positions_short_of(const gw_positions *positions, const gw_positions *ends)
{
    int64_t count = 0;
    for (int i = 0; i < ends->count; i++)
        if (positions->of[i].offset < ends->of[i].offset)
            count += ends->of[i].offset - positions->of[i].offset;
    return count;
}

static inline bool gw_positions_reached(const gw_positions *positions, const gw_positions *ends)
{
    return gw_positions_short_of(positions, ends) == 0;
}

/* Moves each offset on to that of `other`, where that is further. */
static inline void gw_positions_extend(gw_positions *positions, const gw_positions *other)
{
    if (other->count > positions->count) positions->count = other->count;
    for (int i = 0; i < other->count; i++)
        if (other->of[i].offset > positions->of[i].offset) positions->of[i] = other->of[i];
}

#endif
