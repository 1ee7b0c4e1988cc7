/* A recording can say that it was paused, as GPX does. The leg that ends at the first fix of its
 * next segment is a silence, however brief. */
#ifndef GW_LEG_SEGMENT_H
#define GW_LEG_SEGMENT_H

#include <geowake/feature.h>

#define GW_SEGMENT_MARK "segment_start"

/* The attribute that is true at such a fix, or -1. */
static inline int gw_segment_attribute(const gw_schema *schema)
{
    const int index = gw_schema_index(schema, GW_SEGMENT_MARK);
    return index >= 0 && schema->attributes[index].kind == GW_BOOLEAN ? index : -1;
}

static inline bool gw_is_segment_mark(gw_value value)
{
    return value.kind == GW_BOOLEAN && value.boolean;
}

static inline bool gw_starts_segment(const gw_feature *feature, int attribute)
{
    return attribute >= 0 && gw_is_segment_mark(gw_feature_get(feature, attribute));
}

#endif
