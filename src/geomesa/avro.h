/* Features in GeoMesa's Avro form: one bare record, with no schema and no count of attributes. */
#ifndef GW_GEOMESA_AVRO_H
#define GW_GEOMESA_AVRO_H

#include "geomesa/codec.h"
#include "geomesa/stream.h"

enum {
    GW_AVRO_OLD = 4,    /* Its user data names Java classes. */
    GW_AVRO_OPAQUE = 5, /* Lists and maps are bytes to Avro. */
    GW_AVRO_NATIVE = 6
};

/* The branches of the union that each attribute is, as the bytes that they take. */
enum { GW_AVRO_PRESENT = 0, GW_AVRO_ABSENT = 2 };

/* The branches of a key or value in user data. */
static const gw_kind gw_avro_user_kinds[] = {GW_NULL,  GW_STRING, GW_INTEGER, GW_LONG,
                                             GW_FLOAT, GW_DOUBLE, GW_BOOLEAN, GW_BYTES};

/* How an opaque list or map names the type of its items. */
static const char *const gw_avro_item_names[] = {
    [GW_STRING] = "string", [GW_INTEGER] = "int",     [GW_LONG] = "long", [GW_FLOAT] = "float",
    [GW_DOUBLE] = "double", [GW_BOOLEAN] = "boolean", [GW_DATE] = "date", [GW_TIMESTAMP] = "date",
    [GW_UUID] = "uuid",     [GW_BYTES] = "byte[]"};

/* Fills `values`, and the message's count and label. */
gw_status gw_avro_read(gw_java_reader *in, const gw_schema *schema, gw_bytes bytes,
                       gw_value *values, gw_geomesa_message *message, gw_error *err);

/* Takes one checked value for each attribute. */
gw_status gw_avro_write(const gw_schema *schema, int version, const gw_value *values, gw_text label,
                        gw_buffer *scratch, gw_buffer *out, gw_error *err);

#endif
