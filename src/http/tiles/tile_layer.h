/* Packs the one layer of a tile. */
#ifndef GW_HTTP_TILE_LAYER_H
#define GW_HTTP_TILE_LAYER_H

#include "base/text_set.h"
#include "http/tiles/tile_pen.h"

#include <geowake/value.h>

/* Zero is empty. Running out of memory shows in gw_tile_layer_finish. */
typedef struct {
    gw_buffer features; /* Packed. */
    gw_text_set values; /* Packed. */
    gw_buffer value;    /* The last that was packed. */
    gw_buffer tags;     /* Of the next feature. */
    gw_buffer text;
} gw_tile_layer;

/* Gives the next feature a value for the key at that place. Null is left out. */
void gw_tile_layer_tag(gw_tile_layer *layer, size_t key, const gw_value *value);

/* Adds a feature for each kind that the pen has drawn, since a tile has no mixed geometry. */
void gw_tile_layer_add(gw_tile_layer *layer, const gw_tile_pen *pen);

/* About how many bytes the tile would have. */
size_t gw_tile_layer_size(const gw_tile_layer *layer);

/* Appends the whole tile. The layer is then fit only to be freed. */
gw_status gw_tile_layer_finish(gw_tile_layer *layer, const char *name, const char **keys,
                               size_t key_count, gw_buffer *tile, gw_error *err);

/* Leaves it empty. */
void gw_tile_layer_free(gw_tile_layer *layer);

#endif
