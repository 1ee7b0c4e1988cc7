/* The double-conversion library, for what the fast paths of number.c leave over. */
#ifndef GW_BASE_DECIMAL_H
#define GW_BASE_DECIMAL_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { GW_DECIMAL_SIZE = 32 };

/* Both return the length written. */
size_t gw_decimal_from_double(double real, char out[GW_DECIMAL_SIZE]);
size_t gw_decimal_from_float(float real, char out[GW_DECIMAL_SIZE]);

/* Correctly rounded. NaN unless all of the text is a decimal number. */
double gw_decimal_to_double(const char *text, int size);
float gw_decimal_to_float(const char *text, int size);

#ifdef __cplusplus
}
#endif

#endif
