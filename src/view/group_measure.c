#include "view/group_measure.h"

#include "base/text.h"
#include "view/sort.h"

static const char *const FUNCTION_NAMES[] = {"count", "min", "max", "mean", "sum"};

static bool is_integer(gw_kind kind)
{
    return kind == GW_INTEGER || kind == GW_LONG;
}

gw_status gw_measure_parse(gw_text text, const gw_schema *schema, gw_measure *measure,
                           gw_error *err)
{
    gw_text name = text, argument = gw_text_of("*");
    const char *open = memchr(text.data, '(', text.size);
    if (open && text.data[text.size - 1] == ')') {
        const size_t before = (size_t)(open - text.data);
        name = gw_text_trim((gw_text){text.data, before});
        argument = gw_text_trim((gw_text){open + 1, text.size - before - 2});
    }
    size_t function = gw_text_is(name, "avg") ? GW_MEAN : GW_COUNT;
    if (function == GW_COUNT)
        while (function <= GW_SUM && !gw_text_is(name, FUNCTION_NAMES[function]))
            function++;
    const bool of_features = gw_text_is(argument, "*");
    if (function > GW_SUM || (of_features && function != GW_COUNT))
        return gw_fail(err, GW_ERR_INVALID,
                       "cannot read '%.*s': expected count, or count, min, max, mean or sum of an "
                       "attribute, as in max(speed)",
                       GW_QUOTED(text));
    *measure = (gw_measure){.function = (gw_function)function};
    if (of_features) return GW_OK;

    const bool ordered = function == GW_MIN || function == GW_MAX;
    const gw_status status = gw_key_find(schema, argument, ordered, &measure->index, err);
    if (status != GW_OK) return status;
    const gw_attribute *a = measure->attribute = &schema->attributes[measure->index];
    if (function < GW_MEAN || is_integer(a->kind) || a->kind == GW_FLOAT || a->kind == GW_DOUBLE)
        return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "%s needs numbers, but %s is a %s",
                   FUNCTION_NAMES[function], a->name, a->type_name);
}

void gw_measure_add_name(const gw_measure *measure, gw_buffer *spec)
{
    gw_buffer_add_string(spec, FUNCTION_NAMES[measure->function]);
    if (measure->attribute) gw_buffer_printf(spec, "_%s", measure->attribute->name);
}

const char *gw_measure_type_name(const gw_measure *measure)
{
    switch (measure->function) {
    case GW_COUNT: return "Long";
    case GW_MEAN: return "Double";
    case GW_SUM: return is_integer(measure->attribute->kind) ? "Long" : "Double";
    default: return measure->attribute->type_name;
    }
}

/* Neumaier's summation keeps what rounding drops, so the order of the features hardly matters. */
static void add_real(gw_tally *tally, double real)
{
    const double sum = tally->sum + real;
    if (isfinite(sum))
        tally->lost +=
            fabs(tally->sum) >= fabs(real) ? tally->sum - sum + real : real - sum + tally->sum;
    tally->sum = sum;
}

void gw_tally_add(gw_tally *tally, const gw_measure *measure, const gw_feature *feature)
{
    if (!measure->attribute) {
        tally->count++;
        return;
    }
    const gw_value value = gw_feature_get(feature, measure->index);
    if (value.kind == GW_NULL) return;
    tally->count++;
    if (measure->function == GW_MIN || measure->function == GW_MAX) {
        const int order = gw_value_order(&value, &tally->extreme);
        if (tally->count == 1 || (measure->function == GW_MIN ? order < 0 : order > 0))
            tally->extreme = value;
    } else if (measure->function != GW_COUNT && is_integer(value.kind)) {
        tally->integer_sum += value.integer;
    } else if (measure->function != GW_COUNT) {
        add_real(tally, value.real);
    }
}

gw_status gw_tally_result(const gw_tally *tally, const gw_measure *measure, gw_value *result,
                          gw_error *err)
{
    const int64_t divisor = measure->function == GW_MEAN ? tally->count : 1;
    if (measure->function == GW_COUNT)
        *result = gw_integer_value(tally->count);
    else if (!tally->count)
        *result = (gw_value){0};
    else if (measure->function < GW_MEAN)
        *result = tally->extreme;
    else if (!is_integer(measure->attribute->kind))
        *result = gw_real_value((tally->sum + tally->lost) / (double)divisor);
    else if (measure->function == GW_MEAN)
        *result = gw_real_value((double)((long double)tally->integer_sum / divisor));
    else if (tally->integer_sum >= INT64_MIN && tally->integer_sum <= INT64_MAX)
        *result = gw_integer_value((int64_t)tally->integer_sum);
    else
        return gw_fail(err, GW_ERR_INVALID, "the sum of %s does not fit 64 bits",
                       measure->attribute->name);
    return GW_OK;
}
