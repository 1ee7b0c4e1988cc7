/* How a type's topic differs from one of Geowake's own. The layers above ask this, and never whose
 * topic it is. */
#ifndef GW_WIRE_DIALECT_H
#define GW_WIRE_DIALECT_H

#include <geowake/schema.h>

typedef struct {
    const char *name;
    /* Its records are held as the revision of their day transcoded them. One that cannot be read is
     * kept for a later revision, and may have a label. */
    bool is_transcoded;
    /* A clear is one record in one partition, which only log time orders against the others. */
    bool clears_by_time;
    /* Other writers use the partitions that the topic has now, do not note labels in the catalog,
     * know no erasure, and take no attribute called `id`. */
    bool is_foreign;
} gw_dialect;

static inline gw_dialect gw_dialect_of(const gw_schema *schema)
{
    return schema->wire == GW_WIRE_GEOMESA ? (gw_dialect){"GeoMesa", true, true, true}
                                           : (gw_dialect){.name = "Geowake"};
}

#endif
