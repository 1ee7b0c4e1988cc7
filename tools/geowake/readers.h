/* Options that several commands take. */
#ifndef TOOLS_GEOWAKE_READERS_H
#define TOOLS_GEOWAKE_READERS_H

#include "common/options.h"

#include <geowake/filter.h>
#include <geowake/output.h>

typedef struct {
    gw_box value;
    bool given;
} optional_box;

typedef struct {
    double metres;
    bool given;
} optional_distance;

option_reader read_box;      /* optional_box */
option_reader read_distance; /* optional_distance */
option_reader read_speed;    /* double, above 0 */

/* Also sets `format` to its default. */
option format_option(gw_output_format *format);

/* Exits for wrong usage if the format is Parquet, and no whole file would come. */
void check_format(const char *command, gw_output_format format, bool follows, const char *into);

/* Gives a filter's text, or with `@FILE` that file's: a command line holds no large polygon. Free
 * it after a failure too. */
gw_status read_filter_text(const char *argument, char **text, gw_error *err);

/* Exits for wrong usage if the span ends before it begins. */
void check_span(const char *command, const optional_integer *from, const optional_integer *to);

#endif
