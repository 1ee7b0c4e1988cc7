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

typedef struct {
    gw_feature feature;
    size_t packed_size;
    gw_place place;
} gw_held;

/* As gw_type_history and gw_type_scan, but of a span whose records are gone they give what is left.
 * Each feature that `visit` gets is the start of a gw_held. */
gw_status gw_type_list_held(gw_type *type, const gw_history_query *query, gw_feature_fn visit,
                            void *ctx, gw_error *err);
gw_status gw_type_scan_held(gw_type *type, const gw_history_query *query, gw_cells_fn *visit,
                            void *ctx, gw_error *err);

#endif
