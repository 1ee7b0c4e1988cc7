/* The bytes of a segment: records of one partition, each as steps from the one before. */
#ifndef GW_SEGMENTS_SEGMENT_H
#define GW_SEGMENTS_SEGMENT_H

#include "base/varint.h"
#include "wire/record.h"

static inline uint64_t gw_segment_length(gw_bytes bytes)
{
    return bytes.data ? bytes.size + 1 : 0;
}

/* For a segment's first record, `previous` is its own place. */
static inline void gw_segment_add(gw_buffer *segment, const gw_record *record,
                                  const gw_place *previous)
{
    uint8_t *at =
        gw_buffer_reserve(segment, 4 * GW_VARINT_MAX_SIZE + record->key.size + record->value.size);
    if (!at) return;
    at = gw_varint_put(at, (uint64_t)(record->place.offset - previous->offset) << 2 | record->kind);
    at = gw_varint_put(at, gw_step_between(previous->log_time_ms, record->place.log_time_ms));
    at = gw_varint_put(at, gw_segment_length(record->key));
    at = gw_varint_put(at, gw_segment_length(record->value));
    if (record->key.size) at = mempcpy(at, record->key.data, record->key.size);
    if (record->value.size) at = mempcpy(at, record->value.data, record->value.size);
    segment->size = (size_t)(at - segment->data);
}

/* Turns `record` from the previous one into the next. */
static inline void gw_segment_next(gw_unread *segment, gw_record *record)
{
    const uint64_t head = gw_take_varint(segment);
    record->kind = (gw_record_kind)(head & 3);
    record->place.offset = (int64_t)((uint64_t)record->place.offset + (head >> 2));
    record->place.log_time_ms = gw_step_from(record->place.log_time_ms, gw_take_varint(segment));
    const uint64_t key_length = gw_take_varint(segment), value_length = gw_take_varint(segment);
    record->key = key_length ? gw_take_bytes(segment, key_length - 1) : (gw_bytes){0};
    record->value = value_length ? gw_take_bytes(segment, value_length - 1) : (gw_bytes){0};
}

#endif
