/* Values as text. gw_value_parse, in <geowake/schema.h>, reads it back. */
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

#endif
