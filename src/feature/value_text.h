/* Values as text. gw_value_parse, in <geowake/schema.h>, reads it back. */
#ifndef GW_FEATURE_VALUE_TEXT_H
#define GW_FEATURE_VALUE_TEXT_H

#include "base/buffer.h"

#include <geowake/value.h>

/* Adds nothing for null. */
void gw_buffer_add_value(gw_buffer *buffer, const gw_value *value);

/* Times, UUIDs, bytes, geometries (WKT) and numbers that JSON lacks become strings. */
void gw_json_add_value(gw_buffer *buffer, const gw_value *value);

#endif
