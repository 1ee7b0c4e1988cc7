#include <geowake/value.h>

gw_value gw_string_value(const char *string)
{
    if (!string) return (gw_value){.kind = GW_NULL};
    return (gw_value){GW_STRING, .text = gw_text_of(string)};
}

gw_value gw_integer_value(int64_t integer)
{
    return (gw_value){GW_LONG, .integer = integer};
}

gw_value gw_real_value(double real)
{
    return (gw_value){GW_DOUBLE, .real = real};
}

gw_value gw_boolean_value(bool boolean)
{
    return (gw_value){GW_BOOLEAN, .boolean = boolean};
}

gw_value gw_time_value(int64_t time_ms)
{
    return (gw_value){GW_DATE, .time_ms = time_ms};
}

gw_value gw_point_value(double x, double y)
{
    return (gw_value){GW_GEOMETRY, .geometry = {.point = {x, y}}};
}
