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

/* Each is the prefix and its number, with zeros before it up to `least_digits`. */
typedef struct {
    gw_text prefix;
    size_t least_digits;
    const int64_t *numbers; /* By run. NULL if the ids are not of this kind. */
} gw_numbered_ids;

/* Spares making their texts. The result borrows from `memory` and `stored`. */
gw_status gw_ids_read_numbered(gw_buffer *memory, gw_bytes stored, size_t count,
                               gw_numbered_ids *ids, gw_error *err);

#endif
