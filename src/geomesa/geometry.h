/* Geometry in GeoMesa's three forms: Kryo's own, TWKB and WKB. */
#ifndef GW_GEOMESA_GEOMETRY_H
#define GW_GEOMESA_GEOMETRY_H

#include "geomesa/stream.h"

/* Either of Kryo's forms, or null. */
void gw_kryo_read_geometry(gw_java_reader *in, gw_value *value);

/* Adds to `in->raw` the TWKB geometry whose first byte was `head`. */
void gw_twkb_read(gw_java_reader *in, uint8_t head, int depth);

/* False, and a failure, for a member at a depth that no geometry may have. */
bool gw_java_reader_may_nest(gw_java_reader *in, int depth);

/* Java marks a missing Z or M with NaN, position by position, and lets the members of a Multi type
 * differ. Here a dimension stays only if the whole point, line, polygon or Multi type has it. */
void gw_java_reader_wkb(gw_java_reader *in, gw_bytes wkb, gw_value *value);

/* Always in full precision, which GeoMesa reads whatever the attribute's `precision` says. */
gw_status gw_kryo_add_geometry(gw_buffer *out, const gw_geometry *geometry, gw_error *err);

/* WKB as Avro records hold it. */
gw_status gw_avro_add_wkb(gw_buffer *out, const gw_geometry *geometry, gw_error *err);

#endif
