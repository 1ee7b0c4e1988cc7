/* GeoMesa spec strings: `name:String:index=true,*geom:Point:srid=4326;key='value'`. */
#ifndef GW_FEATURE_SPEC_H
#define GW_FEATURE_SPEC_H

#include "base/buffer.h"

#include <geowake/schema.h>

enum { GW_SPEC_MAX_OPTIONS = 1024 }; /* On one attribute, and in the user data. */

typedef struct {
    gw_attribute attribute;
    const char *srid; /* Of a geometry; NULL if it names none. */
    bool starred;
} gw_spec_attribute;

/* Zero is empty. Options and user data are in their plain form, each key once. */
typedef struct {
    gw_spec_attribute *attributes;
    size_t count, capacity;
    const char *user_data; /* NULL if there is none. */
} gw_spec;

/* Checks the syntax only, and names the place of an error. The strings are in `arena`. Free the
 * spec after a failure too. */
gw_status gw_spec_parse(const char *text, gw_arena *arena, gw_spec *spec, gw_error *err);
void gw_spec_free(gw_spec *spec);

/* In the plain form. */
void gw_buffer_add_spec(gw_buffer *buffer, const gw_spec *spec);

#endif
