/* Numbers as text. The parsers are in <geowake/text.h>. */
#ifndef GW_BASE_NUMBER_H
#define GW_BASE_NUMBER_H

#include "base/buffer.h"

void gw_buffer_add_integer(gw_buffer *buffer, int64_t integer);

/* The shortest text that reads back the same: `180`, `0.1`, `-0`, `1e21`, `NaN`, `-Infinity`. */
void gw_buffer_add_double(gw_buffer *buffer, double real);
void gw_buffer_add_float(gw_buffer *buffer, float real);

/* As gw_real_parse, but rounds once, straight to a float. */
bool gw_float_parse(gw_text text, float *out);

/* Metres in a unit, by symbol or name in any letter case (`km`, `nautical miles`); 0 if unknown. */
double gw_length_unit(gw_text name);

/* As gw_buffer_add_double, into GW_DECIMAL_SIZE bytes of room. Returns the end. */
uint8_t *gw_put_double(uint8_t *at, double real);

#endif
