/* Where a row is: in which CRS its coordinates are, and how they get into the type's. */
#include "ingest/job.h"

#include "base/text.h"
#include "geo/geometry.h"
#include "geo/transform.h"
#include "geo/wkb.h"
#include "ingest/antimeridian.h"

#include <math.h>
#include <stdio.h>

const gw_crs *gw_input_crs(const gw_job *job, const gw_input *input)
{
    return input->layout.has_crs && !job->options->crs ? &input->layout.crs : &job->unstated_crs;
}

static bool is_local(const gw_crs *crs)
{
    return strcmp(crs->name, "local") == 0;
}

static const gw_column_survey *x_column(const gw_job *job)
{
    const gw_column_survey *lon = gw_role_column(job, GW_ROLE_LON);
    return lon ? lon : gw_role_column(job, GW_ROLE_GEOMETRY);
}

/* The column that is mostly no degrees, if there is one. */
static const gw_column_survey *column_out_of_range(const gw_job *job)
{
    const gw_column_survey *columns[] = {gw_role_column(job, GW_ROLE_LAT), x_column(job)};
    for (size_t i = 0; i < GW_COUNT_OF(columns); i++)
        if (columns[i] && 2 * columns[i]->place.outside > columns[i]->place.count)
            return columns[i];
    return NULL;
}

static int axis_rank(const gw_job *job)
{
    const gw_column_survey *lon = gw_role_column(job, GW_ROLE_LON);
    return lon ? gw_name_rank(lon->name, GW_ROLE_LON) : 0;
}

/* Coordinates are in the type's own CRS, unless their names or their format say degrees. */
static gw_status choose_unstated_crs(gw_job *job, gw_error *err)
{
    const gw_schema *schema = job->schema;
    const bool says_degrees = (axis_rank(job) >= GW_RANK_DEGREES_WORD ||
                               job->roles[GW_ROLE_GEOMETRY] == GW_OWN_GEOMETRY) &&
                              !column_out_of_range(job);
    if (job->options->crs || !schema || (says_degrees && !is_local(&schema->crs))) {
        const char *type_crs = job->options->type.crs;
        const bool local =
            !job->options->crs && gw_text_is(gw_text_of(type_crs ? type_crs : ""), "local");
        return gw_crs_parse(local ? type_crs : job->options->crs, &job->unstated_crs, err);
    }
    job->unstated_crs = schema->crs;
    return GW_OK;
}

static gw_status check_degrees(const gw_job *job, gw_error *err)
{
    const gw_column_survey *wrong = column_out_of_range(job), *x = x_column(job);
    if (wrong)
        return gw_fail(err, GW_ERR_INVALID,
                       "most coordinates in '%s' are outside the range of degrees, from line "
                       "%" PRIu64 " of %s on: give their system with --crs (an EPSG code, or "
                       "local), or check that longitude and latitude are not swapped",
                       wrong->name.data, wrong->place.first_outside.line,
                       wrong->place.first_outside.input);
    const int rank = axis_rank(job);
    if (!job->options->crs && x &&
        (rank == GW_RANK_EASTING || (rank == GW_RANK_X && x->place.past_180)))
        return gw_fail(err, GW_ERR_INVALID,
                       "'%s' may be metres or degrees: give its system with --crs (an EPSG code, "
                       "or local)",
                       x->name.data);
    return GW_OK;
}

gw_status gw_choose_crs(gw_job *job, gw_error *err)
{
    gw_status status = choose_unstated_crs(job, err);
    if (status != GW_OK) return status;
    const gw_crs *first = gw_input_crs(job, job->inputs);
    if (job->schema)
        job->crs = job->schema->crs;
    else if (!job->options->type.crs && is_local(first))
        job->crs = *first;
    else
        status = gw_crs_parse(job->options->type.crs, &job->crs, err);
    bool all_degrees = true;
    for (size_t i = 0; status == GW_OK && i < job->input_count && gw_has_position(job); i++) {
        const gw_crs *crs = gw_input_crs(job, &job->inputs[i]);
        all_degrees = all_degrees && crs->geographic;
        status = gw_transform_check(crs, &job->crs, err);
    }
    return status == GW_OK && all_degrees ? check_degrees(job, err) : status;
}

static const char *reverse_direction(gw_role axis)
{
    return axis == GW_ROLE_LON ? "west" : "south";
}

gw_status gw_choose_signs(gw_job *job, gw_error *err)
{
    if (!gw_role_column(job, GW_ROLE_LON) || gw_role_column(job, GW_ROLE_EAST_WEST) ||
        !gw_input_crs(job, job->inputs)->geographic)
        return GW_OK;
    for (gw_role axis = GW_ROLE_LON; axis <= GW_ROLE_LAT; axis++) {
        const gw_column_survey *column = gw_role_column(job, axis);
        const gw_column_survey *other =
            gw_role_column(job, axis == GW_ROLE_LON ? GW_ROLE_LAT : GW_ROLE_LON);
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
        job->signs[axis] = place->negative.input ? -1 : 1;
    }
    return GW_OK;
}

void gw_announce_signs(const gw_job *job)
{
    for (gw_role axis = GW_ROLE_LON; axis <= GW_ROLE_LAT; axis++)
        if (job->signs[axis])
            gw_notify(&job->notifier, "'%.60s' is read as degrees %s, so its values %s negative.",
                      gw_role_column(job, axis)->name.data, reverse_direction(axis),
                      job->signs[axis] > 0 ? "become" : "stay");
}

/* A feed may bring the other sign after its survey. */
static gw_status take_named_sign(const gw_job *job, gw_role axis, double *degrees, gw_error *err)
{
    if (*degrees * job->signs[axis] < 0)
        return gw_fail(err, GW_ERR_INVALID, "the sign of %g is unlike the others in '%s'", *degrees,
                       gw_role_column(job, axis)->name.data);
    if (job->signs[axis] && *degrees > 0) *degrees = -*degrees;
    return GW_OK;
}

static bool is_blank(const gw_cell *cell)
{
    if (!cell) return true;
    if (cell->kind == GW_CELL_NESTED || cell->kind == GW_CELL_GEOMETRY) return false;
    const gw_text text = gw_text_trim(cell->text);
    return text.size == 0 || gw_cell_says_missing(text);
}

static gw_status read_coordinate(const gw_job *job, const gw_cell *cell, double *number,
                                 gw_error *err)
{
    *number = NAN;
    if (cell && gw_real_parse(cell->text, number)) return GW_OK;
    if (is_blank(cell)) return GW_OK;
    const gw_text text = gw_text_trim(cell->text);
    const char *name = job->names->names[cell->column].data;
    if (!gw_coordinate_parse(text, number))
        return gw_fail(err, GW_ERR_INVALID, "'%.*s' in '%s' is not a number", GW_QUOTED(text),
                       name);
    /* No longitude or latitude has thousands, and a comma between cells rules out decimal commas.
     */
    const gw_input *input = job->input;
    if (input->layout.separator == ',' && !gw_input_crs(job, input)->geographic && text.size > 4 &&
        text.data[text.size - 4] == ',')
        return gw_fail(err, GW_ERR_INVALID, "the comma in '%.*s' may mark thousands or decimals",
                       GW_QUOTED(text));
    return GW_OK;
}

static void take_hemisphere(const gw_cell *cell, const char *negative, double *degrees)
{
    if (cell && *degrees > 0 && gw_text_is(gw_text_trim(cell->text), negative))
        *degrees = -*degrees;
}

static gw_status stay(gw_point *point, void *ctx, gw_error *err)
{
    (void)point, (void)ctx, (void)err;
    return GW_OK;
}

/* PostGIS writes `SRID=32631;POINT (...)`. The copy is without it. */
static gw_status take_srid(gw_job *job, gw_geometry *geometry, const gw_crs **crs, gw_error *err)
{
    const uint32_t srid = gw_stated_srid(geometry);
    if (!srid) return GW_OK;
    if (srid != job->srid) {
        char code[16];
        snprintf(code, sizeof code, "%" PRIu32, srid);
        const gw_status status = gw_crs_parse(code, &job->srid_crs, err);
        job->srid = status == GW_OK ? srid : 0;
        if (status != GW_OK) return status;
    }
    if (!job->options->crs) *crs = &job->srid_crs;
    return gw_geometry_map(geometry, stay, NULL, job->arena, geometry, err);
}

/* A stray 250 among longitudes that are nowhere near 180, some of them west, is a mistake. */
static bool runs_to_360(const gw_place_survey *x)
{
    return x->past_180 ? !x->has_west || x->near_180 : !x->has_west && x->near_180;
}

gw_status gw_read_position(gw_job *job, const gw_cell *const cells[GW_ROLE_COUNT],
                           gw_value *position, gw_error *err)
{
    gw_geometry *geometry = &position->geometry;
    gw_point *point = &geometry->point;
    const gw_crs *crs = gw_input_crs(job, job->input);
    const gw_place_survey *x = &x_column(job)->place;
    gw_status status = GW_OK;
    *position = (gw_value){0};
    if (gw_role_column(job, GW_ROLE_LON)) {
        status = read_coordinate(job, cells[GW_ROLE_LON], &point->x, err);
        if (status == GW_OK) status = read_coordinate(job, cells[GW_ROLE_LAT], &point->y, err);
        if (status != GW_OK || isnan(point->x) || isnan(point->y)) return status;
        if (crs->geographic) {
            take_hemisphere(cells[GW_ROLE_EAST_WEST], "W", &point->x);
            take_hemisphere(cells[GW_ROLE_NORTH_SOUTH], "S", &point->y);
        }
    } else {
        if (is_blank(cells[GW_ROLE_GEOMETRY])) return GW_OK;
        status = gw_cell_geometry(cells[GW_ROLE_GEOMETRY], job->arena, geometry, err);
        if (status == GW_OK) status = take_srid(job, geometry, &crs, err);
        if (status != GW_OK) return status;
    }
    if (crs->geographic && !geometry->wkb.data &&
        (point->y == GW_NO_LATITUDE || (point->x == GW_NO_LONGITUDE && !runs_to_360(x))))
        return GW_OK;

    if (crs->geographic && gw_role_column(job, GW_ROLE_LON)) {
        status = take_named_sign(job, GW_ROLE_LON, &point->x, err);
        if (status == GW_OK) status = take_named_sign(job, GW_ROLE_LAT, &point->y, err);
        if (status != GW_OK) return status;
        if (job->signs[GW_ROLE_LON] > 0 && point->x < -180 && point->x >= -360) point->x += 360;
    }

    gw_box box;
    if (crs->geographic && runs_to_360(x) && gw_geometry_bounds(geometry, &box) &&
        gw_is_past_180(box.east) && box.east <= 360) {
        status = gw_wrap_longitudes(geometry, job->arena, err);
        job->wrapped += status == GW_OK;
    }
    if (status == GW_OK) status = gw_geometry_check(geometry, crs, err);
    if (status == GW_OK)
        status = gw_transform_geometry(crs, &job->crs, geometry, job->arena, geometry, err);
    position->kind = GW_GEOMETRY;
    return status;
}
