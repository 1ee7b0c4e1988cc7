/* What a fence's attributes say: its name, filter, direction and rules. */
#include "fence/definition.h"

#include "base/text.h"
#include "feature/value_text.h"
#include "fence/index.h"
#include "geo/geometry.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_REPORTED = 100, MOST_RULE_SIZE = 64 };

struct gw_fence_filter {
    gw_filter *parsed;
    gw_predicate *predicate; /* NULL if the filter does not suit `compiled_for`. */
    const gw_schema *compiled_for;
};

static void complain(gw_fence_index *index, gw_fence *fence, const char *why)
{
    if (!index->reporter.report || fence->is_reported || index->reported == MOST_REPORTED) return;
    char message[sizeof(gw_error) + GW_MAX_ID_SIZE];
    snprintf(message, sizeof message, "fence %s is not used: %s%s", fence->id, why,
             ++index->reported < MOST_REPORTED ? "" : " (no more of these will be reported)");
    fence->is_reported = true;
    index->reporter.report(index->type_name, fence->id, message, index->reporter.ctx);
}

static void withdraw_complaint(gw_fence_index *index, gw_fence *fence)
{
    if (fence->is_reported && index->reporter.report)
        index->reporter.report(index->type_name, fence->id, NULL, index->reporter.ctx);
    index->reported -= fence->is_reported;
    fence->is_reported = false;
}

static void free_filter(gw_fence_filter *filter)
{
    if (!filter) return;
    gw_predicate_free(filter->predicate);
    gw_filter_free(filter->parsed);
    free(filter);
}

static void clear_attributes(gw_fence_index *index, gw_fence *fence)
{
    withdraw_complaint(index, fence);
    index->filters -= fence->filter != NULL;
    free_filter(fence->filter);
    free(fence->name);
    fence->filter = NULL;
    fence->name = NULL;
}

void gw_fence_clear(gw_fence_index *index, gw_fence *fence)
{
    clear_attributes(index, fence);
    gw_area_free(&index->pool, fence->area);
    fence->area = NULL;
}

static gw_status compile(gw_fence_filter *filter, const gw_schema *schema, gw_error *err)
{
    gw_predicate_free(filter->predicate);
    filter->predicate = NULL;
    filter->compiled_for = schema;
    return gw_predicate_compile(filter->parsed, schema, NULL, &filter->predicate, err);
}

/* An attribute that the features lack may be added to their type later. */
static void compile_or_complain(gw_fence_index *index, gw_fence *fence, const gw_schema *schema)
{
    gw_error failure;
    if (compile(fence->filter, schema, &failure) == GW_OK)
        withdraw_complaint(index, fence);
    else
        complain(index, fence, failure.message);
}

void gw_fence_index_test(gw_fence_index *index, const gw_schema *tested)
{
    for (size_t i = 0; tested != index->tested && i < index->count; i++)
        if (index->all[i].filter) compile_or_complain(index, &index->all[i], tested);
    index->tested = tested;
}

bool gw_fence_test_filter(gw_fence_index *index, gw_fence *fence, const gw_feature *feature)
{
    if (fence->filter->compiled_for != feature->schema)
        compile_or_complain(index, fence, feature->schema);
    bool matches = false;
    gw_error failure;
    if (fence->filter->predicate &&
        gw_predicate_test(fence->filter->predicate, feature, &matches, &failure) != GW_OK)
        complain(index, fence, failure.message);
    return matches;
}

/* In any letter case. Blank text is null. */
static gw_value attribute(const gw_feature *feature, const char *name)
{
    const gw_schema *schema = feature->schema;
    int found = gw_schema_index(schema, name);
    for (int i = 0; found < 0 && i < (int)schema->attribute_count; i++)
        if (gw_text_is(gw_text_of(schema->attributes[i].name), name)) found = i;
    gw_value value = gw_feature_get(feature, found);
    if (value.kind == GW_STRING && (value.text = gw_text_trim(value.text)).size == 0)
        value.kind = GW_NULL;
    return value;
}

static gw_status parse_duration(const char *text, double *ms, gw_error *err)
{
    int64_t duration_ms = 0;
    const gw_status status = gw_duration_parse(text, &duration_ms, err);
    *ms = (double)duration_ms;
    return status;
}

/* Text with a unit, or a bare number of `unit`. Leaves `amount` as it is if there is neither. */
static gw_status read_amount(const gw_feature *feature, const char *name, double unit,
                             gw_status (*parse)(const char *, double *, gw_error *), double *amount,
                             gw_error *err)
{
    const gw_value value = attribute(feature, name);
    double number = NAN;
    switch (value.kind) {
    case GW_NULL: return GW_OK;
    case GW_INTEGER:
    case GW_LONG: number = (double)value.integer; break;
    case GW_FLOAT:
    case GW_DOUBLE: number = value.real; break;
    case GW_STRING:
        if (gw_real_parse(value.text, &number) || value.text.size >= MOST_RULE_SIZE) break;
        char text[MOST_RULE_SIZE] = {0};
        memcpy(text, value.text.data, value.text.size);
        if (parse(text, amount, err) == GW_OK) return GW_OK;
        gw_error_prefix(err, "%s", name);
        return GW_ERR_INVALID;
    default: break;
    }
    *amount = number * unit;
    if (*amount >= 0 && isfinite(*amount)) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "%s: expected a number from 0 up, or text with a unit",
                   name);
}

gw_status gw_fence_read_radius(const gw_feature *fence, double *radius_m, gw_error *err)
{
    return read_amount(fence, "radius", 1, gw_distance_parse, radius_m, err);
}

static gw_status read_duration(const gw_feature *feature, const char *name, int64_t *duration_ms,
                               gw_error *err)
{
    double ms = (double)*duration_ms;
    const gw_status status = read_amount(feature, name, 1000, parse_duration, &ms, err);
    if (status == GW_OK) *duration_ms = llround(fmin(ms, (double)(GW_TIME_MAX - GW_TIME_MIN)));
    return status;
}

static gw_status read_direction(gw_fence *fence, const gw_feature *feature, gw_error *err)
{
    const gw_value value = attribute(feature, "direction");
    if (value.kind == GW_NULL) return GW_OK;
    for (int i = GW_FENCE_EITHER_WAY; value.kind == GW_STRING && i <= GW_FENCE_RIGHT_TO_LEFT; i++) {
        fence->direction = (gw_fence_direction)i;
        if (gw_text_is(value.text, gw_fence_direction_name(fence->direction))) return GW_OK;
    }
    return gw_fail(err, GW_ERR_INVALID, "direction: expected left-to-right, right-to-left or both");
}

static gw_status read_filter(gw_fence *fence, const gw_feature *feature, gw_error *err)
{
    const gw_value value = attribute(feature, "filter");
    if (value.kind == GW_NULL) return GW_OK;
    if (value.kind != GW_STRING) return gw_fail(err, GW_ERR_INVALID, "filter: expected text");
    char *text = strndup(value.text.data, value.text.size);
    fence->filter_hash = gw_hash(value.text.data, value.text.size, 0);
    fence->filter = calloc(1, sizeof *fence->filter);
    const gw_status status = text && fence->filter
                                 ? gw_filter_parse(text, &fence->filter->parsed, err)
                                 : gw_fail_memory(err);
    free(text);
    return status;
}

/* A column of names such as 7 and 12 is one of numbers. */
static gw_status read_name(gw_fence *fence, const gw_feature *feature, gw_error *err)
{
    const gw_value name = attribute(feature, "name");
    if (name.kind == GW_NULL) return GW_OK;
    GW_SCOPED(gw_buffer_free) gw_buffer text = {0};
    gw_buffer_add_value(&text, &name);
    if (!text.failed) fence->name = strndup(gw_buffer_text(&text).data, text.size);
    return fence->name ? GW_OK : gw_fail_memory(err);
}

static gw_status read_rules(gw_fence *fence, const gw_feature *feature, gw_error *err)
{
    gw_fence_rules *rules = &fence->rules;
    gw_status status = gw_fence_read_radius(feature, &rules->radius_m, err);
    if (status == GW_OK)
        status = read_amount(feature, "margin", 1, gw_distance_parse, &rules->margin_m, err);
    if (status == GW_OK) status = read_duration(feature, "hold", &rules->hold_ms, err);
    if (status == GW_OK) status = read_duration(feature, "dwell", &rules->dwell_ms, err);
    return status == GW_OK ? read_filter(fence, feature, err) : status;
}

bool gw_fence_schema_has(const gw_schema *schema, const char *const *names)
{
    for (; *names; names++)
        for (size_t i = 0; i < schema->attribute_count; i++)
            if (gw_text_is(gw_text_of(schema->attributes[i].name), *names)) return true;
    return false;
}

gw_status gw_fence_check_rules(const gw_feature *fence, const gw_schema *const *features,
                               size_t count, gw_error *err)
{
    gw_fence read = {0};
    gw_status status = read_rules(&read, fence, err);
    const gw_value geometry = gw_feature_geometry(fence);
    const gw_geometry_type shape =
        geometry.kind == GW_GEOMETRY ? gw_geometry_type_of(&geometry.geometry) : GW_POINT;
    if (status == GW_OK && read.rules.radius_m == 0 &&
        (shape == GW_LINESTRING || shape == GW_MULTILINESTRING))
        status = read_direction(&read, fence, err);
    if (status == GW_OK && read.filter) {
        /* From the last, so that the error is about the first. */
        while (count > 0 && (status = compile(read.filter, features[--count], err)) != GW_OK)
            continue;
    }
    free_filter(read.filter);
    return status;
}

static gw_status read_attributes(gw_fence *fence, const gw_feature *feature, gw_error *err)
{
    gw_status status = read_name(fence, feature, err);
    if (status == GW_OK) status = read_rules(fence, feature, err);
    if (status != GW_OK || fence->rules.radius_m > 0 || fence->area->has_polygon) return status;
    fence->is_tripwire = true;
    return fence->area->has_line ? read_direction(fence, feature, err)
                                 : gw_fail(err, GW_ERR_INVALID, "a point needs a radius");
}

gw_status gw_fence_read(gw_fence_index *index, gw_fence *fence, const gw_feature *feature,
                        gw_error *err)
{
    clear_attributes(index, fence);
    fence->rules = index->rules;
    fence->direction = GW_FENCE_EITHER_WAY;
    fence->is_tripwire = false;
    const gw_value geometry = gw_feature_geometry(feature);
    if (geometry.kind != GW_GEOMETRY || !gw_geometry_bounds(&geometry.geometry, &(gw_box){0})) {
        gw_fence_clear(index, fence);
        complain(index, fence, "it has no geometry");
        return GW_OK;
    }
    if (!gw_area_trace(&index->pool, &fence->area, &geometry.geometry)) return gw_fail_memory(err);
    fence->area_size = (uint32_t)fence->area->capacity;
    gw_error failure;
    const gw_status status = read_attributes(fence, feature, &failure);
    index->filters += fence->filter != NULL;
    if (status == GW_OK && fence->filter && index->tested)
        compile_or_complain(index, fence, index->tested);
    if (status == GW_OK) return GW_OK;
    gw_fence_clear(index, fence);
    if (status == GW_ERR_NOMEM) return gw_fail_memory(err);
    complain(index, fence, failure.message);
    return GW_OK;
}
