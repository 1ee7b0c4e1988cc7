/* Values as text. convert.h reads it back. */
#ifndef GW_FEATURE_VALUE_TEXT_H
#define GW_FEATURE_VALUE_TEXT_H

#include "base/buffer.h"

#include <geowake/value.h>

/* Adds nothing for null. A whole Float or Double ends in `.0`, so that it reads back as one. */
void gw_buffer_add_value(gw_buffer *buffer, const gw_value *value);

/* The same with control characters escaped, for a terminal. */
void gw_buffer_add_printable_value(gw_buffer *buffer, const gw_value *value);

/* Times, UUIDs, bytes, geometries (WKT) and numbers that JSON lacks become strings. */
void gw_json_add_value(gw_buffer *buffer, const gw_value *value);

/* A Long if it can be, or else a Double. Leaves `number` as it is if the text is neither. */
bool gw_number_parse(gw_text text, gw_value *number);

bool gw_uuid_parse(gw_text text, uint8_t uuid[16]);

/* `out` has room for text.size bytes. The padding may be left out. */
bool gw_base64_parse(gw_text text, uint8_t *out, gw_bytes *bytes);

#endif
