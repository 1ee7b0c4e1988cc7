#include "geowake/readers.h"

#include "common/report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool parse_numbers(const char *text, size_t count, optional_numbers *numbers)
{
    numbers->given = true;
    for (size_t i = 0; i < count; i++) {
        text += strspn(text, " ");
        const gw_text number = {text, strcspn(text, ", ")};
        text += number.size + strspn(text + number.size, " ");
        if (!gw_real_parse(number, &numbers->values[i])) return false;
        if (*text++ != (i + 1 < count ? ',' : 0)) return false;
    }
    return true;
}

gw_status read_box(const char *text, void *target, gw_error *err)
{
    if (parse_numbers(text, 4, target)) return GW_OK;
    return fail(err, GW_ERR_INVALID, "'%s' is not four numbers: west,south,east,north", text);
}

gw_status read_point(const char *text, void *target, gw_error *err)
{
    if (parse_numbers(text, 2, target)) return GW_OK;
    return fail(err, GW_ERR_INVALID, "'%s' is not two numbers: x,y (longitude first)", text);
}

gw_status read_distance(const char *text, void *target, gw_error *err)
{
    optional_numbers *distance = target;
    distance->given = true;
    return gw_distance_parse(text, distance->values, err);
}

static gw_status read_output_format(const char *text, void *target, gw_error *err)
{
    return gw_output_format_parse(text, target, err);
}

option format_option(gw_output_format *format)
{
    *format = isatty(STDOUT_FILENO) ? GW_OUTPUT_TABLE : GW_OUTPUT_CSV;
    return (option){"format", "FORMAT", read_output_format, format,
                    "table (on a terminal), csv (elsewhere), geojson or geojsonl"};
}

gw_status read_speed(const char *text, void *speed, gw_error *err)
{
    if (gw_real_parse(gw_text_of(text), speed) && *(double *)speed > 0) return GW_OK;
    return fail(err, GW_ERR_INVALID, "'%s' is not a number above 0", text);
}

gw_status read_filter(const char *argument, gw_filter **filter, gw_error *err)
{
    if (*argument != '@') return gw_filter_parse(argument, filter, err);
    const char *path = argument + 1;
    enum { MOST_READ = 2 * GW_MAX_FILTER_SIZE }; /* So that the parser sees it is too long. */
    char *text = calloc(MOST_READ + 1, 1);
    FILE *file = text ? fopen(path, "re") : NULL;
    const size_t size = file ? fread(text, 1, MOST_READ, file) : 0;
    gw_status status;
    if (!file || ferror(file))
        status = fail(err, GW_ERR_IO, "cannot read the filter in %s: %s", path, strerror(errno));
    else if (strlen(text) < size)
        status = fail(err, GW_ERR_INVALID, "%s is not UTF-8 text: save it as UTF-8", path);
    else
        status = gw_filter_parse(text, filter, err);
    if (file) fclose(file);
    free(text);
    return status;
}

void check_span(const char *command, const optional_integer *from, const optional_integer *to)
{
    if (from->given && to->given && to->value < from->value)
        exit_wrong_usage(command, "--to is before --from");
}
