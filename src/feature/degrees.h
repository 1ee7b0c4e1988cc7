/* Longitudes and latitudes as people and instruments write them. */
#ifndef GW_FEATURE_DEGREES_H
#define GW_FEATURE_DEGREES_H

#include <geowake/text.h>

/* `49.25N`, `W125.5`, `49.25°`, `N49 15.000` or `49°15'00"N`, but no plain number. False also if
 * the letter is one of the other axis. */
bool gw_degrees_parse(gw_text text, bool is_longitude, double *degrees);

#endif
