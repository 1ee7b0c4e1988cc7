/* Which numbers a text can be without damage. */
#ifndef GW_FEATURE_NUMBERS_H
#define GW_FEATURE_NUMBERS_H

#include <geowake/text.h>

/* What a cell holds. A column gathers these bits, and they decide its type. */
enum {
    GW_IS_INTEGER = 1 << 0,
    GW_IS_LONG = 1 << 1,  /* Too big for an Integer, but exact as a Double. */
    GW_IS_HUGE = 1 << 2,  /* Exact as a Long only. */
    GW_IS_WHOLE = 1 << 3, /* An Integer written as `60.0`. */
    GW_IS_REAL = 1 << 4,
    GW_IS_COMMA = 1 << 5,     /* A number if the file has decimal commas. */
    GW_IS_NONFINITE = 1 << 6, /* `NaN`, `Infinity` */
    GW_IS_BOOLEAN = 1 << 7,
    GW_IS_TIME = 1 << 8,
    GW_IS_CLOCK = 1 << 9,
    GW_IS_MISSING = 1 << 10, /* `NA`: null among numbers, text among text. */
    GW_IS_LIST = 1 << 11,
    GW_IS_MAP = 1 << 12,
    GW_IS_GEOMETRY = 1 << 13,
    GW_IS_UUID = 1 << 14,
    GW_IS_TEXT = 1 << 15,

    GW_IS_ANY_INTEGER = GW_IS_INTEGER | GW_IS_LONG | GW_IS_HUGE,
    GW_IS_ANY_NUMBER = GW_IS_ANY_INTEGER | GW_IS_WHOLE | GW_IS_REAL | GW_IS_COMMA,
};

/* One bit of GW_IS_ANY_NUMBER. 0 for text, and for what a number would change: `007`, `+4412`,
 * `400e12`, or more digits than a Long or Double holds. */
unsigned gw_number_class(gw_text text);

/* The same, and in one pass what gw_coordinate_parse reads, or else NaN. */
unsigned gw_number_read(gw_text text, double *real);

/* For a text that reads as `real`: false if it is more likely a code, or a count that a Double
 * would change. A fraction is a measurement, and may be rounded. */
bool gw_is_quantity(gw_text text, double real);

/* Reads a number with a decimal comma. */
bool gw_comma_parse(gw_text text, double *real);

/* For a GW_IS_COMMA: true of `1,234`, but not of `12,5`, `0,125` or `1234,567`. */
bool gw_comma_may_group(gw_text text);

/* Reads a number with a decimal point or comma, and perhaps spaces around it. */
bool gw_coordinate_parse(gw_text text, double *real);

/* True if a Float holds `text` so well that it reads back as the same decimal. */
bool gw_fits_float(gw_text text);

/* As their namesakes in <geowake/text.h>, but the sign may be U+2212, as in all of these. */
bool gw_cell_integer_parse(gw_text text, int64_t *integer);
bool gw_cell_real_parse(gw_text text, double *real);

#endif
