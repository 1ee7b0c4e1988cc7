#include "pipeline/window/input.h"

#include "base/text.h"
#include "base/time.h"
#include "filter/order.h"

/* Feeds often quote their numbers, and "9" must not come out above "10". */
static gw_status read_quantity(const gw_value *value, bool takes_times, gw_value *input,
                               gw_error *err)
{
    if (value->kind == GW_STRING) {
        const gw_text text = gw_text_trim(value->text);
        *input = (gw_value){.kind = text.size ? GW_LONG : GW_NULL};
        if (!text.size || gw_integer_parse(text, &input->integer)) return GW_OK;
        input->kind = GW_DATE;
        if (takes_times && gw_time_parse_iso(text, &input->time_ms)) return GW_OK;
    }
    input->kind = GW_DOUBLE;
    return gw_value_as_real(value, &input->real, err);
}

gw_status gw_window_input(const gw_aggregate *aggregate, const gw_message *message, gw_value *input,
                          gw_error *err)
{
    if (!aggregate->column || aggregate->function == GW_AGGREGATE_DISTANCE) {
        input->kind = aggregate->function == GW_AGGREGATE_COUNT ? GW_BOOLEAN : GW_NULL;
        return GW_OK;
    }
    const gw_value *value = gw_field_path_get(aggregate->column, message);
    *input = *value;
    const gw_kind family = gw_family(value->kind);
    const bool takes_times = gw_aggregate_needs_order(aggregate->function);
    if (family == GW_NULL || family == GW_DOUBLE ||
        (takes_times ? family == GW_TIMESTAMP : !gw_aggregate_needs_numbers(aggregate->function)))
        return GW_OK;
    const gw_status status = read_quantity(value, takes_times, input, err);
    if (status != GW_OK) gw_error_prefix(err, "%s", gw_field_path_text(aggregate->column));
    return status;
}
