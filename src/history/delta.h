/* A record's value as the difference from another, field by field. Any bytes come back exactly. */
#ifndef GW_HISTORY_DELTA_H
#define GW_HISTORY_DELTA_H

#include "base/varint.h"

/* A field is one msgpack item; the last takes whatever is left. */
enum { GW_MOST_FIELDS = 55 };

typedef struct {
    int kind;
    int64_t number; /* Or the size of `data`. */
    const uint8_t *data;
} gw_field;

/* The value that the next is compared with. Zero is an empty one. It borrows its texts. */
typedef struct {
    size_t count;
    uint64_t changed; /* A bit for each field that the last delta changed. */
    gw_field of[GW_MOST_FIELDS];
} gw_fields;

void gw_fields_copy(gw_fields *to, const gw_fields *from);

/* Appends the delta that turns `fields` into `value`, and makes that change. A field that equals
 * the version's time takes no room. */
void gw_delta_add(gw_buffer *deltas, gw_fields *fields, gw_bytes value, int64_t time_ms);

/* Applies the next delta. */
void gw_delta_take(gw_unread *deltas, gw_fields *fields);

/* Its data is NULL if memory has run out. */
gw_bytes gw_fields_value(const gw_fields *fields, int64_t time_ms, gw_arena *arena);

#endif
