/* Loads PROJ, and makes all use of its database: to look systems up, and move points between them.
 */
#include "base/late_library.h"
#include "base/text.h"
#include "geo/geometry.h"
#include "geo/surface.h"
#include "geo/transform.h"

#include <math.h>
#include <proj.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static const gw_crs WGS84 = {.name = "EPSG:4326",
                             .geographic = true,
                             .semi_major_m = 6378137,
                             .flattening = 1 / 298.257223563};
static const gw_crs LOCAL = {.name = "local", .metres_per_unit = 1};

enum { CACHED_TRANSFORMS = 8 };

// clang-format off
#define PROJ_FUNCTIONS(X) \
    X(as_projjson) X(context_create) X(context_destroy) X(context_get_database_path) \
    X(context_set_enable_network) X(coord) X(create) X(create_crs_to_crs) \
    X(crs_get_coordinate_system) X(crs_get_sub_crs) X(cs_get_axis_info) X(destroy) \
    X(ellipsoid_get_parameters) X(errno_reset) X(get_ellipsoid) X(get_type) X(log_func) \
    X(normalize_for_visualization) X(trans)
// clang-format on
#define POINTER(name) __typeof__(proj_##name) *(name);
#define FUNCTION(name) {"proj_" #name, &proj.name},

static struct {
    PROJ_FUNCTIONS(POINTER)
} proj;

gw_geodesic_functions gw_geodesic;

gw_status gw_proj_load(gw_error *err)
{
    static const gw_late_function functions[] = {{"geod_init", &gw_geodesic.init},
                                                 {"geod_inverse", &gw_geodesic.inverse},
                                                 {"geod_gendirect", &gw_geodesic.gendirect},
                                                 PROJ_FUNCTIONS(FUNCTION)};
    static gw_late_library library = {GW_PROJ_PATH, functions, .count = GW_COUNT_OF(functions)};
    return gw_late_library_load(&library, err);
}

typedef struct {
    gw_crs from, to;
    PJ *operation;
} transform;

/* PROJ's objects belong to one thread, and take milliseconds to make. */
typedef struct {
    PJ_CONTEXT *context;
    transform transforms[CACHED_TRANSFORMS];
    size_t made;
} session;

static pthread_key_t session_key;
static bool has_session_key;

static void free_session(void *argument)
{
    session *s = argument;
    for (size_t i = 0; i < CACHED_TRANSFORMS; i++)
        proj.destroy(s->transforms[i].operation);
    if (s->context) proj.context_destroy(s->context);
    free(s);
}

static void create_session_key(void)
{
    has_session_key = pthread_key_create(&session_key, free_session) == 0;
}

static void ignore_message(void *ctx, int level, const char *message)
{
    (void)ctx, (void)level, (void)message;
}

static gw_status find_session(session **found, gw_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_session_key);
    if (!has_session_key) return gw_fail_memory(err);
    if ((*found = pthread_getspecific(session_key))) return GW_OK;
    const gw_status status = gw_proj_load(err);
    if (status != GW_OK) return status;
    session *s = calloc(1, sizeof *s);
    if (!s) return gw_fail_memory(err);
    s->context = proj.context_create();
    if (!s->context || pthread_setspecific(session_key, s) != 0) {
        free_session(s);
        return gw_fail_memory(err);
    }
    proj.log_func(s->context, NULL, ignore_message);
    proj.context_set_enable_network(s->context, false);
    *found = s;
    return GW_OK;
}

/* Fills in all but the name. False unless it is a map projection, or geographic in degrees. */
static bool describe(PJ_CONTEXT *context, const PJ *system, gw_crs *crs)
{
    const PJ_TYPE type = proj.get_type(system);
    if (type == PJ_TYPE_COMPOUND_CRS) {
        PJ *horizontal = proj.crs_get_sub_crs(context, system, 0);
        const bool described = horizontal && describe(context, horizontal, crs);
        proj.destroy(horizontal);
        return described;
    }
    crs->geographic = type == PJ_TYPE_GEOGRAPHIC_2D_CRS || type == PJ_TYPE_GEOGRAPHIC_3D_CRS;
    if (!crs->geographic && type != PJ_TYPE_PROJECTED_CRS) return false;

    double unit = 0; /* In metres or radians. */
    PJ *axes = proj.crs_get_coordinate_system(context, system);
    if (axes) proj.cs_get_axis_info(context, axes, 0, NULL, NULL, NULL, &unit, NULL, NULL, NULL);
    proj.destroy(axes);
    if (!crs->geographic) {
        crs->metres_per_unit = unit;
        return unit > 0;
    }
    double inverse_flattening = 0;
    PJ *ellipsoid = proj.get_ellipsoid(context, system);
    if (ellipsoid)
        proj.ellipsoid_get_parameters(context, ellipsoid, &crs->semi_major_m, NULL, NULL,
                                      &inverse_flattening);
    proj.destroy(ellipsoid);
    crs->flattening = inverse_flattening > 0 ? 1 / inverse_flattening : 0;
    return crs->semi_major_m > 0 && fabs(unit - M_PI / 180) < 1e-12;
}

static gw_status look_up(int code, gw_crs *crs, gw_error *err)
{
    /* Each record of a feed may name its system, and asking PROJ takes far longer than the rest. */
    static _Thread_local gw_crs last;
    gw_crs found = {0};
    snprintf(found.name, sizeof found.name, "EPSG:%d", code);
    if (gw_crs_equals(&found, &last)) {
        *crs = last;
        return GW_OK;
    }
    session *s;
    const gw_status status = find_session(&s, err);
    if (status != GW_OK) return status;
    if (!proj.context_get_database_path(s->context))
        return gw_fail(err, GW_ERR_IO, "%s needs PROJ's database, proj.db, which is missing",
                       found.name);
    PJ *system = proj.create(s->context, found.name);
    if (!system) return gw_fail(err, GW_ERR_INVALID, "unknown CRS %s", found.name);
    const bool usable = describe(s->context, system, &found);
    proj.destroy(system);
    if (!usable)
        return gw_fail(err, GW_ERR_INVALID,
                       "%s is neither a map projection nor longitude and latitude in degrees",
                       found.name);
    *crs = last = found;
    return GW_OK;
}

gw_status gw_crs_parse(const char *text, gw_crs *crs, gw_error *err)
{
    if (!crs) return gw_fail(err, GW_ERR_INVALID, "crs is NULL");
    const gw_text whole = gw_text_trim(gw_text_of(text ? text : WGS84.name));
    /* Every spelling ends in the code, and names the authority somewhere before it. */
    size_t start = whole.size;
    while (start && !strchr(":/#", whole.data[start - 1]))
        start--;
    const gw_text last = {whole.data + start, whole.size - start};
    int64_t code = 0;
    const bool epsg = (!start || strcasestr(whole.data, "epsg")) && gw_integer_parse(last, &code) &&
                      code > 0 && code <= INT32_MAX;

    if (gw_text_is(whole, LOCAL.name))
        *crs = LOCAL;
    else if ((epsg && code == 4326) || gw_text_is(last, "CRS84") || gw_text_is(whole, "CRS:84") ||
             gw_text_is(whole, "WGS84") || gw_text_is(whole, "WGS 84"))
        *crs = WGS84;
    else if (epsg)
        return look_up((int)code, crs, err);
    else
        return gw_fail(err, GW_ERR_INVALID,
                       "unknown CRS '%.*s': expected an EPSG code such as EPSG:3857, or local",
                       GW_QUOTED(whole));
    return GW_OK;
}

gw_status gw_buffer_add_projjson(gw_buffer *json, const gw_crs *crs, gw_error *err)
{
    static const char *const options[] = {"MULTILINE=NO", NULL};
    if (gw_crs_equals(crs, &LOCAL)) {
        gw_buffer_add_string(json, "null");
        return GW_OK;
    }
    session *s;
    const gw_status status = find_session(&s, err);
    if (status != GW_OK) return status;
    PJ *system = proj.create(s->context, crs->name);
    const char *text = system ? proj.as_projjson(s->context, system, options) : NULL;
    const bool is_known = text != NULL;
    if (is_known) gw_buffer_add_string(json, text);
    proj.destroy(system);
    return is_known ? GW_OK
                    : gw_fail(err, GW_ERR_IO, "PROJ's database, proj.db, is missing or lacks %s",
                              crs->name);
}

typedef struct {
    char name[64], direction[32];
} axis;

static bool read_axes(PJ_CONTEXT *context, const PJ *system, axis axes[2])
{
    PJ *horizontal = proj.get_type(system) == PJ_TYPE_COMPOUND_CRS
                         ? proj.crs_get_sub_crs(context, system, 0)
                         : NULL;
    PJ *list = proj.crs_get_coordinate_system(context, horizontal ? horizontal : system);
    int count = 0;
    for (const char *name, *direction; list && count < 2 &&
                                       proj.cs_get_axis_info(context, list, count, &name, NULL,
                                                             &direction, NULL, NULL, NULL, NULL);
         count++) {
        snprintf(axes[count].name, sizeof axes->name, "%s", name);
        snprintf(axes[count].direction, sizeof axes->direction, "%s", direction);
    }
    proj.destroy(list);
    proj.destroy(horizontal);
    return count == 2;
}

/* The axes in their official order, and as x and y. */
static gw_status find_axes(const gw_crs *crs, axis official[2], axis own[2], gw_error *err)
{
    session *s;
    const gw_status status = find_session(&s, err);
    if (status != GW_OK) return status;
    PJ *system = proj.create(s->context, crs->name);
    PJ *east_first = system ? proj.normalize_for_visualization(s->context, system) : NULL;
    const bool is_known = east_first && read_axes(s->context, system, official) &&
                          read_axes(s->context, east_first, own);
    proj.destroy(east_first);
    proj.destroy(system);
    return is_known ? GW_OK : gw_fail(err, GW_ERR_INVALID, "unknown CRS %s", crs->name);
}

gw_status gw_crs_is_north_first(const gw_crs *crs, bool *is_north_first, gw_error *err)
{
    axis official[2], own[2];
    const gw_status status = find_axes(crs, official, own, err);
    /* By name: at a pole, both axes have the same direction. */
    *is_north_first = status == GW_OK && strcmp(official->name, own->name) != 0;
    return status;
}

gw_status gw_crs_is_mirrored(const gw_crs *crs, bool *is_mirrored, gw_error *err)
{
    static const char *const clockwise[] = {"north", "east", "south", "west", "north"};
    *is_mirrored = false;
    if (crs->geographic || gw_crs_equals(crs, &LOCAL)) return GW_OK;
    axis official[2], own[2];
    const gw_status status = find_axes(crs, official, own, err);
    for (size_t i = 1; status == GW_OK && i < GW_COUNT_OF(clockwise); i++)
        *is_mirrored |= strcmp(own[0].direction, clockwise[i - 1]) == 0 &&
                        strcmp(own[1].direction, clockwise[i]) == 0;
    return status;
}

static gw_status find_operation(const gw_crs *from, const gw_crs *to, PJ **operation, gw_error *err)
{
    if (gw_crs_equals(from, &LOCAL) || gw_crs_equals(to, &LOCAL))
        return gw_fail(err, GW_ERR_INVALID,
                       "cannot convert from %s to %s: local coordinates have no place on Earth",
                       from->name, to->name);
    session *s;
    const gw_status status = find_session(&s, err);
    if (status != GW_OK) return status;
    for (size_t i = 0; i < CACHED_TRANSFORMS; i++) {
        const transform *cached = &s->transforms[i];
        *operation = cached->operation;
        if (gw_crs_equals(&cached->from, from) && gw_crs_equals(&cached->to, to)) return GW_OK;
    }
    PJ *in_official_order = proj.create_crs_to_crs(s->context, from->name, to->name, NULL);
    *operation =
        in_official_order ? proj.normalize_for_visualization(s->context, in_official_order) : NULL;
    proj.destroy(in_official_order);
    if (!*operation)
        return gw_fail(err, GW_ERR_INVALID, "cannot convert from %s to %s", from->name, to->name);
    transform *oldest = &s->transforms[s->made++ % CACHED_TRANSFORMS];
    proj.destroy(oldest->operation);
    *oldest = (transform){*from, *to, *operation};
    return GW_OK;
}

gw_status gw_transform_check(const gw_crs *from, const gw_crs *to, gw_error *err)
{
    PJ *operation;
    return gw_crs_equals(from, to) ? GW_OK : find_operation(from, to, &operation, err);
}

gw_status gw_transform_point(const gw_crs *from, const gw_crs *to, gw_point *point, gw_error *err)
{
    if (gw_crs_equals(from, to)) return GW_OK;
    PJ *operation;
    const gw_status status = find_operation(from, to, &operation, err);
    if (status != GW_OK) return status;
    proj.errno_reset(operation);
    const PJ_XY moved =
        proj.trans(operation, PJ_FWD, proj.coord(point->x, point->y, 0, HUGE_VAL)).xy;
    /* Rounding can carry a point on the edge of the world just over it. */
    const gw_box extent = gw_crs_extent(to);
    const double slack = 1e-6;
    if (!(fabs(moved.x) <= extent.east + slack && fabs(moved.y) <= extent.north + slack))
        return gw_fail(err, GW_ERR_INVALID, "(%.15g %.15g) in %s has no place in %s", point->x,
                       point->y, from->name, to->name);
    point->x = fmax(extent.west, fmin(extent.east, moved.x));
    point->y = fmax(extent.south, fmin(extent.north, moved.y));
    return GW_OK;
}
