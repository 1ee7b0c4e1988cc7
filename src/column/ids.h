/* The ids of a block's runs. Most fleets have a fixed text and then a number, which packs well. */
#ifndef GW_COLUMN_IDS_H
#define GW_COLUMN_IDS_H

#include "column/column.h"

enum { GW_MOST_ID_DIGITS = 18 }; /* So many always fit a 64-bit integer. */

/* There is one for each of the context's runs. */
void gw_ids_add(gw_buffer *out, const gw_bytes *ids, gw_column_context *context);

/* They become the column's items. */
gw_status gw_ids_read(gw_column *column, gw_bytes stored, gw_column_context *context,
                      gw_error *err);

#endif
