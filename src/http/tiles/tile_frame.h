/* Where a tile of the Web Mercator pyramid lies, and where coordinates fall on it. */
#ifndef GW_HTTP_TILE_FRAME_H
#define GW_HTTP_TILE_FRAME_H

#include <geowake/geometry.h>

enum {
    GW_TILE_MAX_ZOOM = 30,
    GW_TILE_EXTENT = 4096, /* Units on each side. Y runs down. */
    GW_TILE_MARGIN = 64    /* Units around it, so that symbols and strokes are not cut. */
};

typedef struct {
    double world;    /* Units around the equator. */
    gw_point corner; /* Units from the world's north-west corner to the tile's. */
    bool is_local;   /* Coordinates are taken as Web Mercator metres. Otherwise as WGS 84. */
} gw_tile_frame;

gw_tile_frame gw_tile_frame_of(int zoom, int64_t column, int64_t row, bool is_local);

/* The poles fall far outside every tile. */
gw_point gw_tile_project(const gw_tile_frame *frame, gw_point point);

/* The tile with its margin, as far as the world goes. */
gw_box gw_tile_box(const gw_tile_frame *frame);

#endif
