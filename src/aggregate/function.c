#include "aggregate/function.h"

#include "base/buffer.h"
#include "base/text.h"

static const char *const NAMES[] = {"count", "sum",  "mean",     "min",    "max",
                                    "first", "last", "distance", "median", "distinct"};

const char *gw_aggregate_name(gw_aggregate_function function)
{
    return NAMES[function];
}

gw_status gw_aggregate_parse(gw_text text, bool takes_distance, gw_aggregate_function *function,
                             gw_text *column, gw_error *err)
{
    gw_text name = text = gw_text_trim(text);
    *column = gw_text_of("");
    const char *open = memchr(text.data, '(', text.size);
    if (open && text.data[text.size - 1] == ')') {
        const size_t before = (size_t)(open - text.data);
        name = gw_text_trim((gw_text){text.data, before});
        *column = gw_text_trim((gw_text){open + 1, text.size - before - 2});
    }
    if (gw_text_is(*column, "*")) column->size = 0;
    if (gw_text_is(name, "avg")) name = gw_text_of("mean");
    for (size_t i = 0; i < GW_COUNT_OF(NAMES); i++) {
        const bool fits =
            i == GW_AGGREGATE_DISTANCE ? takes_distance : column->size || i == GW_AGGREGATE_COUNT;
        *function = (gw_aggregate_function)i;
        if (fits && gw_text_is(name, NAMES[i])) return GW_OK;
    }
    return gw_fail(err, GW_ERR_INVALID,
                   "cannot read '%.*s': expected count, %sor count, distinct, sum, mean, median, "
                   "min, max, first or last of a column, as in max(speed)",
                   GW_QUOTED(text), takes_distance ? "distance, " : "");
}
