#ifndef GW_BASE_UNITS_H
#define GW_BASE_UNITS_H

#include <geowake/text.h>

/* Metres in a unit, by symbol or name in any letter case (`km`, `nautical miles`); 0 if unknown. */
double gw_length_unit(gw_text name);

#endif
