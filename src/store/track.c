/* One feature's versions as a line. */
#include "feature/feature.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "geo/geometry.h"
#include "geo/surface.h"
#include "geo/wkb.h"

#include <geowake/history.h>

#include <math.h>
#include <stdlib.h>

struct gw_track {
    gw_schema *schema;
    gw_buffer packed;
    gw_feature feature;
    double distance_m;
    char id[];
};

typedef struct {
    gw_surface surface;
    gw_buffer lines; /* WKB LineStrings, one after another. */
    uint32_t line_count;
    size_t count_place; /* Of the last line. */
    uint32_t vertices;  /* Of the last line. A line is written only once it has two. */
    gw_point pen;
    int64_t points, start_ms, end_ms;
    double distance_m;
} drawing;

static void move_to(drawing *d, gw_point point)
{
    d->pen = point;
    d->vertices = 1;
}

static void line_to(drawing *d, gw_point point)
{
    if (d->vertices == 1) {
        gw_wkb_add_head(&d->lines, GW_LINESTRING, false, false);
        d->count_place = gw_wkb_add_count(&d->lines, 0);
        gw_wkb_add_point(&d->lines, d->pen);
        d->line_count++;
    }
    gw_wkb_add_point(&d->lines, point);
    gw_wkb_set_count(&d->lines, d->count_place, ++d->vertices);
    d->pen = point;
}

/* Goes the short way round, and cuts the line where that crosses the antimeridian (RFC 7946). */
static void step_to(drawing *d, gw_point point)
{
    const gw_point from = d->pen;
    const double edge = copysign(180, from.x);
    const bool wraps = d->surface.crs.geographic && fabs(point.x - from.x) > 180;
    if (wraps && point.x == -edge) {
        point.x = edge;
    } else if (wraps) {
        const double before = fabs(edge - from.x), after = fabs(edge + point.x);
        const double y = from.y + (point.y - from.y) * (before / (before + after));
        if (before > 0) line_to(d, (gw_point){edge, y});
        move_to(d, (gw_point){-edge, y});
    }
    line_to(d, point);
}

static bool draw_version(const gw_feature *feature, void *ctx)
{
    drawing *d = ctx;
    const gw_value value = gw_feature_geometry(feature);
    gw_point point;
    if (value.kind != GW_GEOMETRY || !gw_geometry_centre(&value.geometry, &d->surface.crs, &point))
        return true;
    d->end_ms = feature->time_ms;
    if (d->points++ == 0) {
        d->start_ms = feature->time_ms;
        move_to(d, point);
    } else {
        d->distance_m += gw_surface_between_points(&d->surface, d->pen, point);
        step_to(d, point);
    }
    return !d->lines.failed;
}

static gw_status make_feature(gw_track *track, const drawing *d, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer several = {0};
    gw_geometry line = {d->pen, gw_buffer_bytes(&d->lines)};
    if (d->line_count > 1) {
        gw_wkb_add_head(&several, GW_MULTILINESTRING, false, false);
        gw_wkb_add_count(&several, d->line_count);
        gw_buffer_add(&several, d->lines.data, d->lines.size);
        line.wkb = gw_buffer_bytes(&several);
    }
    const gw_value values[] = {gw_time_value(d->start_ms),
                               gw_time_value(d->end_ms),
                               gw_integer_value(d->points),
                               gw_real_value(round(d->distance_m * 1000) / 1000),
                               {.kind = GW_GEOMETRY, .geometry = line}};
    const gw_status status =
        several.failed || d->lines.failed
            ? gw_fail_memory(err)
            : gw_attributes_pack(track->schema, values, GW_COUNT_OF(values), &track->packed, err);
    track->distance_m = d->distance_m;
    track->feature = gw_feature_of(track->schema, track->id, track->packed.data, d->end_ms, 0);
    return status;
}

gw_status gw_type_track(gw_type *type, const gw_history_query *query, gw_track **track,
                        gw_error *err)
{
    if (track) *track = NULL;
    if (!type || !track || !query || !query->id)
        return gw_fail(err, GW_ERR_INVALID, "track: an argument is NULL, or the query has no id");
    const gw_schema *schema = gw_type_schema(type);
    if (schema->geometry_index < 0)
        return gw_fail(err, GW_ERR_INVALID, "%s has no geometry to draw a line from", schema->name);
    const size_t id_size = strlen(query->id) + 1;
    gw_track *made = calloc(1, sizeof *made + id_size);
    if (!made) return gw_fail_memory(err);
    memcpy(made->id, query->id, id_size);

    const gw_type_options options = {
        .name = schema->name,
        .spec = "start_time:Date,end_time:Date,points:Long,distance:Double,*geom:Geometry",
        .crs = schema->crs.name};
    drawing d = {0};
    gw_status status = gw_surface_init(&d.surface, &schema->crs, err);
    if (status == GW_OK) status = gw_schema_of_results(&options, &made->schema, err);
    gw_history_query versions = *query;
    versions.corrected = true;
    if (status == GW_OK) status = gw_type_history(type, &versions, draw_version, &d, err);
    if (status == GW_OK && d.points > 0) status = make_feature(made, &d, err);
    gw_buffer_free(&d.lines);
    if (status == GW_OK)
        *track = made;
    else
        gw_track_free(made);
    return status;
}

double gw_track_distance(const gw_track *track)
{
    return track->distance_m;
}

const gw_schema *gw_track_schema(const gw_track *track)
{
    return track->schema;
}

const gw_feature *gw_track_feature(const gw_track *track)
{
    return track->feature.packed ? &track->feature : NULL;
}

void gw_track_free(gw_track *track)
{
    if (!track) return;
    gw_schema_free(track->schema);
    gw_buffer_free(&track->packed);
    free(track);
}
