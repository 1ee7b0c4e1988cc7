#include "geowake/readers.h"

#include "common/report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

gw_status read_box(const char *text, void *target, gw_error *err)
{
    optional_box *box = target;
    box->given = true;
    return gw_box_parse(text, &box->value, err);
}

gw_status read_distance(const char *text, void *target, gw_error *err)
{
    optional_distance *distance = target;
    distance->given = true;
    return gw_distance_parse(text, &distance->metres, err);
}

static gw_status read_output_format(const char *text, void *target, gw_error *err)
{
    gw_output_format *format = target;
    const gw_status status = gw_output_format_parse(text, format, err);
    if (status != GW_OK || *format != GW_OUTPUT_PARQUET || !isatty(STDOUT_FILENO)) return status;
    return fail(err, GW_ERR_INVALID,
                "Parquet is binary, and the output is a terminal: add > FILE.parquet");
}

option format_option(gw_output_format *format)
{
    *format = isatty(STDOUT_FILENO) ? GW_OUTPUT_TABLE : GW_OUTPUT_CSV;
    return (option){"format", "FORMAT", read_output_format, format,
                    "table (on a terminal), csv (elsewhere), geojson, geojsonl or parquet"};
}

void check_format(const char *command, gw_output_format format, bool follows, const char *into)
{
    if (format != GW_OUTPUT_PARQUET) return;
    if (into)
        exit_wrong_usage(command,
                         "--into prints nothing, so it gives no Parquet file: leave one of the two "
                         "out, or afterwards use 'geowake export %s DIR'",
                         into);
    if (follows)
        exit_wrong_usage(command,
                         "a Parquet file needs an end, and --follow has none: use --format "
                         "geojsonl, or --into TYPE and then 'geowake export'");
}

gw_status read_speed(const char *text, void *speed, gw_error *err)
{
    if (gw_real_parse(gw_text_of(text), speed) && *(double *)speed > 0) return GW_OK;
    return fail(err, GW_ERR_INVALID, "'%s' is not a number above 0", text);
}

gw_status read_filter_text(const char *argument, char **text, gw_error *err)
{
    enum { MOST_READ = 2 * GW_MAX_FILTER_SIZE }; /* So that the parser sees it is too long. */
    *text = *argument == '@' ? calloc(MOST_READ + 1, 1) : strdup(argument);
    if (!*text) return fail(err, GW_ERR_NOMEM, "out of memory");
    if (*argument != '@') return GW_OK;
    const char *path = argument + 1;
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(*text, 1, MOST_READ, file) : 0;
    gw_status status = GW_OK;
    if (!file || ferror(file))
        status = fail(err, GW_ERR_IO, "cannot read the filter in %s: %s", path, strerror(errno));
    else if (strlen(*text) < size)
        status = fail(err, GW_ERR_INVALID, "%s is not UTF-8 text: save it as UTF-8", path);
    if (file) fclose(file);
    return status;
}

void check_span(const char *command, const optional_integer *from, const optional_integer *to)
{
    if (from->given && to->given && to->value < from->value)
        exit_wrong_usage(command, "--to is before --from");
}
