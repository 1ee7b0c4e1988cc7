/* Options that several commands take. */
#ifndef TOOLS_GEOWAKE_READERS_H
#define TOOLS_GEOWAKE_READERS_H

#include "common/options.h"

#include <geowake/filter.h>
#include <geowake/output.h>

typedef struct {
    double values[4];
    bool given;
} optional_numbers;

option_reader read_box, read_point, read_distance; /* optional_numbers */
option_reader read_speed;                          /* double, above 0 */

static inline gw_box box_of(const optional_numbers *edges)
{
    return (gw_box){edges->values[0], edges->values[1], edges->values[2], edges->values[3]};
}

/* Also sets `format` to its default. */
option format_option(gw_output_format *format);

/* Parses a filter, or with `@FILE` the one in that file: a command line holds no large polygon. */
gw_status read_filter(const char *argument, gw_filter **filter, gw_error *err);

/* Exits for wrong usage if the span ends before it begins. */
void check_span(const char *command, const optional_integer *from, const optional_integer *to);

#endif
