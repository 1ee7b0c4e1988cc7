/* A feature's attributes as one msgpack array: schemas/record.md gives the format. */
#ifndef GW_FEATURE_PACKED_H
#define GW_FEATURE_PACKED_H

#include "base/buffer.h"

#include <geowake/schema.h>

/* Appends `values`, refusing any that does not fit its attribute. */
gw_status gw_attributes_pack(const gw_schema *schema, const gw_value *values, size_t count,
                             gw_buffer *out, gw_error *err);

/* What the state needs to know of a feature. */
typedef struct {
    bool has_bounds, has_event_time;
    gw_box bounds; /* Of the default geometry. */
    int64_t event_time_ms;
} gw_summary;

/* Accepts foreign bytes only if they are exactly one array of values that fit the schema. */
gw_status gw_attributes_check(const gw_schema *schema, gw_bytes packed, gw_summary *summary,
                              gw_error *err);

/* Decodes the attributes at `indexes` (ascending) of checked bytes into values[index], in one
 * pass. Those that the record lacks are null. */
void gw_attributes_read(const gw_schema *schema, const uint8_t *packed, const int *indexes,
                        size_t count, gw_value *values);

/* Decodes one attribute's item; no bytes are null. False if it is of another kind. */
bool gw_attribute_read(const gw_attribute *attribute, gw_bytes item, gw_value *value);

#endif
