/* Kafka can lose the tail of a partition, and give the same offsets to other records. The store's
 * offsets must never go back, so their high bits count **branches**: a reader that has to go back
 * does so on the next branch. The low bits are Kafka's offset. */
#ifndef GW_WIRE_BRANCH_H
#define GW_WIRE_BRANCH_H

#include "base/hash.h"
#include "wire/record.h"

/* The steps between offsets in a block have 61 bits. */
enum { GW_KAFKA_OFFSET_BITS = 48, GW_LAST_BRANCH = (1 << (61 - GW_KAFKA_OFFSET_BITS)) - 1 };

static inline int gw_branch_of(int64_t offset)
{
    return (int)(offset >> GW_KAFKA_OFFSET_BITS);
}

static inline int64_t gw_kafka_offset(int64_t offset)
{
    return offset & ((INT64_C(1) << GW_KAFKA_OFFSET_BITS) - 1);
}

static inline int64_t gw_offset_on(int branch, int64_t offset)
{
    return (int64_t)branch << GW_KAFKA_OFFSET_BITS | gw_kafka_offset(offset);
}

static inline gw_positions gw_positions_in_kafka(const gw_positions *positions)
{
    gw_positions plain = *positions;
    for (int i = 0; i < plain.count; i++)
        plain.of[i].offset = gw_kafka_offset(plain.of[i].offset);
    return plain;
}

/* Puts a goal on the branches to which its reader has moved since. */
static inline void gw_positions_align(gw_positions *goal, const gw_positions *reader)
{
    for (int i = 0; i < goal->count; i++)
        if (gw_branch_of(reader->of[i].offset) > gw_branch_of(goal->of[i].offset))
            goal->of[i].offset =
                gw_offset_on(gw_branch_of(reader->of[i].offset), goal->of[i].offset);
}

/* A **print** tells a record of Kafka from another at its offset: a hash, above the offset's low
 * bits. Those are needed since transactions leave offsets between a position and its last record.
 */
enum { GW_PRINT_OFFSET_MASK = (1 << 24) - 1 };

static inline uint64_t gw_record_hash(gw_bytes key, gw_bytes value, uint64_t seed)
{
    return gw_hash(value.data, value.size, gw_hash(key.data, key.size, seed));
}

static inline uint64_t gw_print_of(const gw_record *record)
{
    const uint64_t hash = gw_record_hash(record->key, record->value, (uint64_t)record->stamp_ms);
    return (hash & ~(uint64_t)GW_PRINT_OFFSET_MASK) |
           ((uint64_t)record->place.offset & GW_PRINT_OFFSET_MASK);
}

/* Where the last record before a position in Kafka lies; -1 if nothing is known of it. */
static inline int64_t gw_position_last_record(const gw_position *position)
{
    const int64_t before = position->offset - 1;
    if (before < 0 || (!position->print && position->stamp_ms <= 0)) return -1;
    if (!position->print) return before;
    return before - (int64_t)(((uint64_t)before - position->print) & GW_PRINT_OFFSET_MASK);
}

/* For a record that lies before the position: whether its reader cannot have read it. */
static inline bool gw_position_disowns(const gw_position *position, const gw_record *record)
{
    if (position->print && record->place.offset == gw_position_last_record(position))
        return gw_print_of(record) != position->print;
    return position->stamp_ms > 0 && record->stamp_ms > position->stamp_ms;
}

#endif
