/* The types that hold a column's values without damage. */
#include "ingest/loader.h"

#include "geo/geometry.h"

static bool is_within(unsigned seen, unsigned classes)
{
    return seen && !(seen & ~classes);
}

static gw_kind scalar_kind(unsigned seen)
{
    if (seen == GW_IS_INTEGER) return GW_INTEGER;
    if (is_within(seen, GW_IS_ANY_INTEGER)) return GW_LONG;
    if (is_within(seen, GW_IS_INTEGER | GW_IS_LONG | GW_IS_WHOLE | GW_IS_REAL | GW_IS_NONFINITE))
        return GW_DOUBLE;
    if (seen == GW_IS_BOOLEAN) return GW_BOOLEAN;
    if (seen == GW_IS_UUID) return GW_UUID;
    return seen == GW_IS_TIME ? GW_DATE : GW_STRING;
}

/* Where commas mark decimals, a point may mark thousands. */
static unsigned classes_of(const gw_loader *loader, const gw_column_survey *column)
{
    const unsigned seen = column->seen & ~GW_IS_MISSING;
    if (!gw_has_decimal_commas(loader, column)) return seen;
    if (seen & (GW_IS_WHOLE | GW_IS_REAL)) return seen | GW_IS_TEXT;
    return seen & GW_IS_COMMA ? (seen & ~GW_IS_COMMA) | GW_IS_REAL : seen;
}

static gw_geometry_type geometry_type(const gw_column_survey *column)
{
    const unsigned types = gw_holds_pairs(column) ? 1U << GW_POINT : column->place.types;
    return __builtin_popcount(types) == 1 ? (gw_geometry_type)__builtin_ctz(types)
                                          : GW_ANY_GEOMETRY;
}

static gw_kind kind_of(const gw_loader *loader, const gw_column_survey *column)
{
    if (column == gw_role_column(loader, GW_ROLE_TIME)) return GW_DATE;
    if (column == gw_role_column(loader, GW_ROLE_GEOMETRY)) return GW_GEOMETRY;
    if (column->declared.kind) return column->declared.kind;
    const unsigned seen = classes_of(loader, column), items = column->items_seen;
    const gw_place_survey *place = &column->place;
    if (seen == GW_IS_GEOMETRY && gw_has_position(loader) && !place->has_other_text &&
        (!loader->unstated_crs.geographic || (!place->outside && !place->past_180)))
        return GW_GEOMETRY;
    if ((seen == GW_IS_LIST || seen == GW_IS_MAP) &&
        (scalar_kind(items) != GW_STRING ||
         !(items & ~(GW_IS_TEXT | GW_IS_TIME | GW_IS_NONFINITE))))
        return seen == GW_IS_LIST ? GW_LIST : GW_MAP;
    const gw_kind kind = scalar_kind(seen);
    if (kind == GW_DATE && (column->time.finer || gw_check_times(loader, column, NULL) != GW_OK))
        return GW_STRING;
    return kind;
}

gw_kind gw_buffer_add_inferred_type(gw_buffer *spec, const gw_loader *loader,
                                    const gw_column_survey *column)
{
    const gw_kind kind = kind_of(loader, column);
    gw_buffer_add_string(spec, kind == GW_GEOMETRY ? gw_geometry_type_name(geometry_type(column))
                                                   : gw_kind_name(kind));
    const gw_attribute *declared = &column->declared;
    if (kind == GW_MAP)
        gw_buffer_printf(spec, "[%s,",
                         gw_kind_name(declared->kind ? declared->key_kind : GW_STRING));
    if (kind == GW_LIST || kind == GW_MAP)
        gw_buffer_printf(
            spec, "%s%s]", kind == GW_LIST ? "[" : "",
            gw_kind_name(declared->kind ? declared->item_kind : scalar_kind(column->items_seen)));
    return kind;
}

const char *gw_wider_type(const gw_loader *loader, const gw_attribute *attribute,
                          const gw_column_survey *column)
{
    const unsigned seen = classes_of(loader, column);
    if (attribute->kind == GW_INTEGER && (seen & GW_IS_REAL) && column->outgrows_integer)
        return "Double";
    if (attribute->kind == GW_INTEGER && (seen & (GW_IS_LONG | GW_IS_HUGE))) return "Long";
    if (attribute->kind == GW_FLOAT && column->outgrows_float) return "Double";
    const unsigned types = column->is_axis ? 1U << GW_POINT : column->place.types;
    if (attribute->kind == GW_GEOMETRY && attribute->geometry_type != GW_ANY_GEOMETRY &&
        (types & ~(1U << attribute->geometry_type)))
        return "Geometry";
    return NULL;
}

/* As in 1,234.5 or 1 234,5. */
static bool has_grouped_digits(const char *text)
{
    return text[strspn(text, "-0123456789.,' \u00a0\u202f")] == 0 && strpbrk(text, "0123456789") &&
           strpbrk(text, ".,' \u00a0\u202f");
}

void gw_explain_inference(const gw_loader *loader, const gw_column_survey *column, gw_kind kind)
{
    const char *name = column->name.data;
    gw_error why;
    if (kind != GW_STRING) {
        if ((column->seen & GW_IS_MISSING) && column != gw_role_column(loader, GW_ROLE_TIME))
            gw_notify(&loader->notifier, "In '%s', words such as NA or null are read as null.",
                      name);
    } else if (classes_of(loader, column) == GW_IS_TIME) {
        gw_notify(&loader->notifier, "'%s' is kept as text: %s.", name,
                  gw_check_times(loader, column, &why) != GW_OK ? why.message
                                                                : "it is finer than milliseconds");
    } else if (loader->keeps_nulls || column == gw_role_column(loader, GW_ROLE_ID)) {
        return;
    } else if (loader->decimal_comma && (column->seen & (GW_IS_WHOLE | GW_IS_REAL))) {
        gw_notify(&loader->notifier,
                  "'%s' is kept as text: beside decimal commas, its points may mark thousands.",
                  name);
    } else if (gw_number_class(gw_text_of(column->first_text.text)) & ~GW_IS_COMMA) {
        if (loader->inputs->layout.format != GW_INPUT_GPX &&
            (strchr(column->first_text.text, '.') || (column->seen & GW_IS_ANY_NUMBER)))
            gw_notify(&loader->notifier,
                      "'%s' is kept as text, since " GW_EXAMPLE_FORMAT " is in quotes.", name,
                      GW_EXAMPLE(column->first_text));
    } else if (column->first_text.input && ((column->seen & (GW_IS_ANY_NUMBER | GW_IS_TIME)) ||
                                            has_grouped_digits(column->first_text.text))) {
        gw_notify(&loader->notifier,
                  "'%s' is kept as text, since " GW_EXAMPLE_FORMAT " is not a %s.", name,
                  GW_EXAMPLE(column->first_text),
                  column->seen & GW_IS_TIME ? "time" : "plain number");
    }
}
