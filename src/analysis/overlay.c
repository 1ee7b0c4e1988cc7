#include "analysis/overlay.h"

#include "base/text.h"
#include "feature/feature.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "view/state.h"

#include <stdlib.h>

enum { MOST_ADDED = 3 };

typedef struct {
    gw_point point;
    double leg_seconds;
    bool is_known;
} position;

typedef struct {
    gw_overlay *overlay;
    const gw_overlay_options *options;
    const gw_schema *source;
    gw_movement *engine;
    position *positions; /* By the engine's number. */
    gw_value *values;
    gw_buffer packed, items;
    gw_error failure;
} laying;

static void end_laying(laying *l)
{
    gw_movement_free(l->engine);
    free(l->positions);
    free(l->values);
    gw_buffer_free(&l->packed);
    gw_buffer_free(&l->items);
}

static gw_status keep_position(const gw_movement_row *row, void *ctx, gw_error *err)
{
    (void)err;
    laying *l = ctx;
    l->positions[gw_movement_find(l->engine, (gw_mover_name){row->feature, false})] =
        (position){row->values[1].geometry.point, row->values[0].real, true};
    return GW_OK;
}

static gw_status take_positions(gw_movement *engine, double done, bool is_last, bool *goes_on,
                                void *ctx, gw_error *err)
{
    (void)done;
    laying *l = ctx;
    *goes_on = true;
    if (!is_last) return GW_OK;
    if (!(l->positions = calloc(gw_movement_count(engine) + 1, sizeof *l->positions)))
        return gw_fail_memory(err);
    l->overlay->left_out = gw_movement_left_out(engine);
    return gw_movement_take_rows(engine, keep_position, l, err);
}

static void add_column(gw_buffer *spec, const gw_schema *source, const char *name, const char *type)
{
    gw_buffer_printf(spec, ",%s:%s", gw_schema_unused_name(source, name, false).text, type);
}

static gw_status make_schema(laying *l, gw_error *err)
{
    const gw_overlay_options *options = l->options;
    const gw_schema *source = l->source;
    if (source->geometry_index < 0)
        return gw_fail(err, GW_ERR_INVALID, "%s has no geometry", source->name);
    const gw_geometry_type shape = source->attributes[source->geometry_index].geometry_type;
    if (options->positions && shape != GW_POINT && shape != GW_ANY_GEOMETRY)
        return gw_fail(err, GW_ERR_INVALID, "only points can be interpolated, and %s has none",
                       source->name);
    GW_SCOPED(gw_buffer_free) gw_buffer spec = {0};
    gw_buffer_add_string(&spec, source->spec);
    if (options->positions) add_column(&spec, source, "leg_duration", "Double");
    if (options->zones) {
        add_column(&spec, source, "zones", "List[String]");
        add_column(&spec, source, "zone_names", "List[String]");
    }
    const gw_type_options type = {source->name, gw_buffer_string(&spec), .crs = source->crs.name};
    return type.spec ? gw_schema_of_results(&type, &l->overlay->schema, err) : gw_fail_memory(err);
}

static gw_status list_zones(laying *l, const gw_feature *feature, gw_value *lists, gw_error *err)
{
    const gw_value *geometry = &l->values[l->source->geometry_index];
    const gw_zone_name *zones = NULL;
    size_t count = 0;
    gw_point point;
    if (geometry->kind == GW_GEOMETRY &&
        gw_geometry_centre(&geometry->geometry, &l->source->crs, &point)) {
        const gw_status status =
            gw_locator_find(l->options->zones, point, feature, &zones, &count, err);
        if (status != GW_OK) return status;
    }
    gw_value *items = (gw_value *)gw_buffer_reserve(&l->items, 2 * count * sizeof *items);
    if (!items) return gw_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        items[i] = gw_string_value(zones[i].id);
        items[count + i] = gw_string_value(zones[i].name ? zones[i].name : zones[i].id);
    }
    lists[0] = (gw_value){GW_LIST, .items = {count, items, .packed = NULL}};
    lists[1] = (gw_value){GW_LIST, .items = {count, items + count, .packed = NULL}};
    return GW_OK;
}

static gw_status add(laying *l, const gw_feature *feature, gw_error *err)
{
    const gw_schema *schema = l->overlay->schema;
    gw_value *added = l->values + l->source->attribute_count;
    gw_feature_get_all(feature, l->values, l->source->attribute_count);
    gw_update update = {.time_ms = feature->time_ms,
                        .place.log_time_ms = feature->log_time_ms,
                        .key = {(const uint8_t *)feature->id, strlen(feature->id)}};
    if (l->engine) {
        const uint32_t number =
            gw_movement_find(l->engine, (gw_mover_name){gw_text_of(feature->id), false});
        if (number == GW_NO_NUMBER || !l->positions[number].is_known) return GW_OK;
        const position *found = &l->positions[number];
        l->values[l->source->geometry_index] = gw_point_value(found->point.x, found->point.y);
        *added++ = gw_real_value(found->leg_seconds);
    }
    gw_buffer_clear(&l->packed);
    gw_status status = l->options->zones ? list_zones(l, feature, added, err) : GW_OK;
    if (status == GW_OK)
        status = gw_attributes_pack(schema, l->values, schema->attribute_count, &l->packed, err);
    update.packed = update.value = gw_buffer_bytes(&l->packed);
    if (status == GW_OK) status = gw_attributes_check(schema, update.packed, &update.summary, err);
    return status == GW_OK
               ? gw_state_apply(l->overlay->scope.state, &update, 1, NULL, &(uint64_t){0}, err)
               : status;
}

static bool add_feature(const gw_feature *feature, void *ctx)
{
    laying *l = ctx;
    return add(l, feature, &l->failure) == GW_OK;
}

static gw_status select_features(const gw_scope *scope, const gw_probe *probe,
                                 gw_selection *selection, gw_error *err)
{
    return gw_state_select(scope->state, probe, selection, err);
}

static gw_status lay(laying *l, gw_error *err)
{
    gw_overlay *overlay = l->overlay;
    const gw_overlay_options *options = l->options;
    gw_status status = make_schema(l, err);
    if (status != GW_OK) return status;
    overlay->scope = (gw_scope){select_features, .state = gw_state_new(overlay->schema),
                                .schema = overlay->schema, .oldest_ms = INT64_MIN};
    l->values = calloc(l->source->attribute_count + MOST_ADDED, sizeof *l->values);
    if (!overlay->scope.state || !l->values) return gw_fail_memory(err);
    if (options->positions) {
        gw_past_run run = *options->positions;
        run.take = take_positions;
        run.ctx = l;
        status = gw_movement_new(&run.options, &l->engine, err);
        if (status == GW_OK) status = gw_past_read(&run, l->engine, err);
    }
    if (status == GW_OK)
        status = gw_view_query(options->view, &options->chosen, add_feature, l, err);
    return status == GW_OK ? gw_error_copy(err, &l->failure) : status;
}

gw_status gw_overlay_open(gw_overlay *overlay, const gw_overlay_options *options, gw_error *err)
{
    laying l = {overlay, options, .source = gw_view_schema(options->view)};
    const gw_status status = lay(&l, err);
    end_laying(&l);
    return status;
}

void gw_overlay_close(gw_overlay *overlay)
{
    gw_state_free(overlay->scope.state);
    gw_schema_free(overlay->schema);
    *overlay = (gw_overlay){0};
}
