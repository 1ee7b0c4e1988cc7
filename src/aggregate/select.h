#ifndef GW_AGGREGATE_SELECT_H
#define GW_AGGREGATE_SELECT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of one or more numbers, none of them NaN. It changes their order. */
double gw_median_of(double *numbers, size_t count);

#ifdef __cplusplus
}
#endif

#endif
