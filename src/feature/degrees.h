/* Longitudes and latitudes as people and instruments write them. */
#ifndef GW_FEATURE_DEGREES_H
#define GW_FEATURE_DEGREES_H

#include <geowake/text.h>

/* `49.25N`, `W125.5`, `49.25°`, `N49 15.000` or `49°15'00"N`, but no plain number. False also if
 * the letter is one of the other axis. */
bool gw_degrees_parse(gw_text text, bool is_longitude, double *degrees);

typedef enum { GW_ORDER_UNKNOWN, GW_LON_LAT, GW_LAT_LON } gw_axis_order;

/* `lon-lat` or `lat-lon`; NULL if it is unknown. */
const char *gw_axis_order_name(gw_axis_order order);

/* Two coordinates in one text, as written: `33.5,-118.25`, `(33.5 -118.25)`, `33.5N 118.25W`.
 * Only letters tell their `order`. */
bool gw_pair_parse(gw_text text, double pair[2], gw_axis_order *order);

#endif
