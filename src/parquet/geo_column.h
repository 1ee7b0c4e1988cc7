/* A column of geometries as GeoParquet wants it, and what the file's metadata says of it. */
#ifndef GW_PARQUET_GEO_COLUMN_H
#define GW_PARQUET_GEO_COLUMN_H

#include "base/buffer.h"

#include <geowake/value.h>

/* The fields of a covering, in the order of a gw_box. */
enum { GW_BOX_EDGES = 4 };
extern const char *const gw_box_edge_names[GW_BOX_EDGES];

typedef struct {
    const char *name;
    gw_value *value; /* In the current row. */
    uint32_t types;  /* A bit for each type that it has had, in 2-D and with Z. */
    bool has_m;
    gw_box bounds;
} gw_geo_column;

/* Makes the current row's geometry ISO WKB, in `arena`. False if it has no bounds. */
bool gw_geo_column_take(gw_geo_column *geo, gw_arena *arena, gw_box *bounds, gw_error *failure);

/* The value of the key `geo`. `covering` names the column of the primary one's boxes. */
gw_status gw_geo_metadata(const gw_geo_column *columns, size_t count, const gw_geo_column *primary,
                          const char *covering, const gw_crs *crs, gw_buffer *json, gw_error *err);

/* Of such a value. It lies in `json`. NULL if memory has run out. */
const char *gw_geo_metadata_without_bounds(const char *metadata, gw_buffer *json);

#endif
