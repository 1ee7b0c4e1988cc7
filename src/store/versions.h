/* A type's history in the forms that only the library's own code takes. */
#ifndef GW_STORE_VERSIONS_H
#define GW_STORE_VERSIONS_H

#include "column/cells.h"
#include "feature/feature.h"
#include "store/store.h"

#include <geowake/history.h>

/* Gives every change that the history holds, in order of time and through the type's visibility,
 * hidden ones included. */
gw_status gw_type_versions(gw_type *type, gw_update_sink sink, gw_error *err);

/* As gw_type_history, but on several threads, in no order and with no limit. */
gw_status gw_type_scan(gw_type *type, const gw_history_query *query, gw_cells_fn *visit, void *ctx,
                       gw_error *err);

/* The first part of a span, for a reader that can hold only so many versions. */
typedef struct {
    const gw_text *ids; /* If there are any, the blocks of other features may be passed over. */
    size_t id_count;
    /* About how many stored versions to look through: up to the end of a slab, if that lies between
     * these two. With `least` 0, the part is the whole span. */
    int64_t least, most;
    int64_t until_ms; /* Is set to its end; */
    double ahead;     /* and this to about how many the span has from its start on. */
} gw_scan_part;

/* As gw_type_scan, for that part. Records that are gone show only in the basis. */
gw_status gw_type_scan_part(gw_type *type, const gw_history_query *query, gw_scan_part *part,
                            gw_cells_fn *visit, void *ctx, gw_error *err);

typedef struct {
    gw_feature feature;
    size_t packed_size;
    gw_place place;
} gw_held;

/* As gw_type_history, but records that are gone show only in the basis. Each feature that `visit`
 * gets is the start of a gw_held. */
gw_status gw_type_list_held(gw_type *type, const gw_history_query *query, gw_feature_fn visit,
                            void *ctx, gw_error *err);

#endif
