#include "geowake/readers.h"

#include "common/report.h"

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

void check_span(const char *command, const optional_integer *from, const optional_integer *to)
{
    if (from->given && to->given && to->value < from->value)
        exit_wrong_usage(command, "--to is before --from");
}
