/* Features in GeoMesa's Kryo form, on the primitives of Kryo 4. */
#ifndef GW_GEOMESA_KRYO_H
#define GW_GEOMESA_KRYO_H

#include "geomesa/codec.h"
#include "geomesa/stream.h"

/* The first byte of a value. */
enum { GW_KRYO_OLD_LAYOUT = 2, GW_KRYO_LAYOUT = 3 };

/* A schema, and which of its attributes are strings with `json=true`. */
typedef struct {
    const gw_schema *schema;
    const bool *is_json;
} gw_kryo_type;

/* Fills `values`, and the message's count and label. In the version 1 envelope, `with_id`, the
 * value holds the id too and may lack user data. */
gw_status gw_kryo_read(gw_java_reader *in, const gw_kryo_type *type, gw_bytes bytes, bool with_id,
                       gw_value *values, gw_geomesa_message *message, gw_error *err);

/* Takes one checked value for each attribute. */
gw_status gw_kryo_write(const gw_kryo_type *type, const gw_value *values, gw_text label,
                        gw_arena *arena, gw_buffer *out, gw_error *err);

/* NULL data is null. Half a surrogate pair, which Java allows, becomes U+FFFD. */
gw_text gw_kryo_read_string(gw_java_reader *in);
void gw_kryo_add_string(gw_buffer *out, gw_text utf8);

/* JSON strings, which are stored as a tree: their spacing is not kept. */
void gw_kryo_read_json(gw_java_reader *in, gw_value *value);
gw_status gw_kryo_add_json(gw_buffer *out, gw_text json, gw_arena *arena, gw_error *err);

/* Steps over user data, keeping the label. */
void gw_kryo_read_user_data(gw_java_reader *in, gw_text *label);
void gw_kryo_add_user_data(gw_buffer *out, gw_text label);

#endif
