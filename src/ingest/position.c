/* In which CRS the coordinates are, and which signs their names give them. */
#include "ingest/loader.h"

#include "base/text.h"
#include "geo/transform.h"

const gw_crs *gw_input_crs(const gw_loader *loader, const gw_input *input)
{
    /* GeoParquet gives that of its geometries, and says nothing of other columns. */
    const bool is_of_others =
        input->layout.format == GW_INPUT_PARQUET && gw_role_column(loader, GW_ROLE_LON);
    return input->layout.has_crs && !loader->options->crs && !is_of_others ? &input->layout.crs
                                                                           : &loader->unstated_crs;
}

static bool is_local(const gw_crs *crs)
{
    return strcmp(crs->name, "local") == 0;
}

static const gw_column_survey *x_column(const gw_loader *loader)
{
    const gw_column_survey *lon = gw_role_column(loader, GW_ROLE_LON);
    return lon ? lon : gw_role_column(loader, GW_ROLE_GEOMETRY);
}

/* The column that is mostly no degrees, if there is one. */
static const gw_column_survey *column_out_of_range(const gw_loader *loader)
{
    const gw_column_survey *columns[] = {gw_role_column(loader, GW_ROLE_LAT), x_column(loader)};
    for (size_t i = 0; i < GW_COUNT_OF(columns); i++)
        if (columns[i] && 2 * columns[i]->place.outside > columns[i]->place.count)
            return columns[i];
    return NULL;
}

static int axis_rank(const gw_loader *loader)
{
    const gw_column_survey *lon = gw_role_column(loader, GW_ROLE_LON);
    return lon ? gw_name_rank(lon->name, GW_ROLE_LON) : 0;
}

/* Coordinates are in the type's own CRS, unless their names or their format say degrees. */
static gw_status choose_unstated_crs(gw_loader *loader, gw_error *err)
{
    const gw_schema *schema = loader->schema;
    const bool says_degrees = (axis_rank(loader) >= GW_RANK_DEGREES_WORD ||
                               loader->roles[GW_ROLE_GEOMETRY] == GW_OWN_GEOMETRY) &&
                              !column_out_of_range(loader);
    if (loader->options->crs || !schema || (says_degrees && !is_local(&schema->crs))) {
        const char *type_crs = loader->options->type.crs;
        const bool local =
            !loader->options->crs && gw_text_is(gw_text_of(type_crs ? type_crs : ""), "local");
        return gw_crs_parse(local ? type_crs : loader->options->crs, &loader->unstated_crs, err);
    }
    loader->unstated_crs = schema->crs;
    return GW_OK;
}

static gw_status check_degrees(const gw_loader *loader, gw_error *err)
{
    const gw_column_survey *wrong = column_out_of_range(loader), *x = x_column(loader);
    const gw_column_survey *y = gw_role_column(loader, GW_ROLE_LAT);
    if (x && y && x->divisor != y->divisor)
        return gw_fail(
            err, GW_ERR_INVALID,
            "'%s' and '%s' are in different units: name two that agree with `lon` and `lat`",
            x->name.data, y->name.data);
    if (wrong)
        return gw_fail(err, GW_ERR_INVALID,
                       "most coordinates in '%s' are outside the range of degrees, from line "
                       "%" PRIu64 " of %s on: give their system with `crs` (an EPSG code, or "
                       "local), or check that longitude and latitude are not swapped",
                       wrong->name.data, wrong->place.first_outside.line,
                       wrong->place.first_outside.input);
    const int rank = axis_rank(loader);
    if (!loader->options->crs && x &&
        (rank == GW_RANK_EASTING || (rank == GW_RANK_X && x->place.past_180)))
        return gw_fail(err, GW_ERR_INVALID,
                       "'%s' may be metres or degrees: give its system with `crs` (an EPSG code, "
                       "or local)",
                       x->name.data);
    return GW_OK;
}

gw_status gw_choose_crs(gw_loader *loader, gw_error *err)
{
    gw_status status = choose_unstated_crs(loader, err);
    if (status != GW_OK) return status;
    const gw_crs *first = gw_input_crs(loader, loader->inputs);
    if (loader->schema)
        loader->crs = loader->schema->crs;
    else if (!loader->options->type.crs && is_local(first))
        loader->crs = *first;
    else
        status = gw_crs_parse(loader->options->type.crs, &loader->crs, err);
    bool all_degrees = true;
    for (size_t i = 0; status == GW_OK && i < loader->input_count && gw_has_position(loader); i++) {
        const gw_crs *crs = gw_input_crs(loader, &loader->inputs[i]);
        all_degrees = all_degrees && crs->geographic;
        status = gw_transform_check(crs, &loader->crs, err);
    }
    return status == GW_OK && all_degrees ? check_degrees(loader, err) : status;
}

static uint64_t pair_count(const gw_column_survey *column)
{
    return column->pairs[GW_ORDER_UNKNOWN] + column->pairs[GW_LON_LAT] + column->pairs[GW_LAT_LON];
}

bool gw_holds_pairs(const gw_column_survey *column)
{
    return 2 * pair_count(column) > column->filled - column->blanks;
}

/* A stray value must not turn all the others round, so it takes a tenth of them. */
static gw_axis_order shown_order(const gw_column_survey *column)
{
    const uint64_t *pairs = column->pairs, all = pair_count(column);
    const bool lon_first = 10 * pairs[GW_LON_LAT] >= all, lat_first = 10 * pairs[GW_LAT_LON] >= all;
    if (!lon_first && !lat_first) return gw_name_axis_order(column->name);
    return lon_first == lat_first ? GW_ORDER_UNKNOWN : lon_first ? GW_LON_LAT : GW_LAT_LON;
}

gw_status gw_choose_axis_order(gw_loader *loader, gw_error *err)
{
    const gw_column_survey *column = gw_role_column(loader, GW_ROLE_GEOMETRY);
    const char *given = loader->options->axis_order;
    loader->axis_order = GW_ORDER_UNKNOWN;
    if (!column || !gw_holds_pairs(column))
        return given && loader->survey.counted
                   ? gw_fail(err, GW_ERR_INVALID,
                             "`axis-order` is for positions in one column, such as 33.5,-118.25: "
                             "name it with `geometry`")
                   : GW_OK;
    for (gw_axis_order order = GW_LON_LAT; given && order <= GW_LAT_LON; order++)
        if (strcmp(given, gw_axis_order_name(order)) == 0) loader->axis_order = order;
    if (!given && gw_input_crs(loader, loader->inputs)->geographic)
        loader->axis_order = shown_order(column);
    if (loader->axis_order) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "either coordinate may come first in '%s', as in " GW_EXAMPLE_FORMAT
                   ": give `axis-order=lat-lon` or `axis-order=lon-lat`",
                   column->name.data, GW_EXAMPLE(column->first));
}

static const char *reverse_direction(gw_role axis)
{
    return axis == GW_ROLE_LON ? "west" : "south";
}

gw_status gw_choose_signs(gw_loader *loader, gw_error *err)
{
    if (!gw_role_column(loader, GW_ROLE_LON) || gw_role_column(loader, GW_ROLE_EAST_WEST) ||
        !gw_input_crs(loader, loader->inputs)->geographic)
        return GW_OK;
    for (gw_role axis = GW_ROLE_LON; axis <= GW_ROLE_LAT; axis++) {
        const gw_column_survey *column = gw_role_column(loader, axis);
        const gw_column_survey *other =
            gw_role_column(loader, axis == GW_ROLE_LON ? GW_ROLE_LAT : GW_ROLE_LON);
        const gw_place_survey *place = &column->place;
        if (!gw_name_is_reversed(column->name, axis, other->name)) continue;
        if (place->positive.input && place->negative.input)
            return gw_fail(err, GW_ERR_INVALID,
                           "'%s' says %s, so its signs are ambiguous, as in " GW_EXAMPLE_FORMAT
                           " and " GW_EXAMPLE_FORMAT ": make the values to the %s negative and the "
                           "rest positive, if they are not, and rename the column to '%s'",
                           column->name.data, reverse_direction(axis), GW_EXAMPLE(place->positive),
                           GW_EXAMPLE(place->negative), reverse_direction(axis),
                           axis == GW_ROLE_LON ? "lon" : "lat");
        loader->signs[axis] = place->negative.input ? -1 : 1;
    }
    return GW_OK;
}

void gw_announce_signs(const gw_loader *loader)
{
    for (gw_role axis = GW_ROLE_LON; axis <= GW_ROLE_LAT; axis++)
        if (loader->signs[axis])
            gw_notify(&loader->notifier,
                      "'%.60s' is read as degrees %s, so its values %s negative.",
                      gw_role_column(loader, axis)->name.data, reverse_direction(axis),
                      loader->signs[axis] > 0 ? "become" : "stay");
}
