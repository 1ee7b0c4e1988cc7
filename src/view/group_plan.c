#include "view/group_plan.h"

#include "aggregate/grid.h"
#include "base/text.h"
#include "feature/schema.h"
#include "filter/order.h"
#include "geo/transform.h"

/* An attribute hides a built-in column of its name. */
static gw_status find_source(const gw_schema *schema, bool of_versions, gw_text name, bool ordered,
                             gw_group_source *source, gw_error *err)
{
    static const gw_group_source built_in[] = {{GW_OF_ID, "fid", "String"},
                                               {GW_OF_TIME, "time", "Date"},
                                               {GW_OF_LOG_TIME, GW_LOG_TIME_ATTRIBUTE, "Date"}};
    for (size_t i = 0; i < (of_versions ? GW_COUNT_OF(built_in) : 1); i++) {
        *source = built_in[i];
        if (gw_text_equals(name, gw_text_of(source->name)) &&
            gw_schema_index(schema, source->name) < 0)
            return GW_OK;
    }
    const gw_status status = gw_key_find(schema, name, ordered, &source->index, err);
    if (status != GW_OK) return status;
    source->name = schema->attributes[source->index].name;
    source->type_name = schema->attributes[source->index].type_name;
    return GW_OK;
}

static gw_status read_measure(const gw_schema *schema, bool of_versions, gw_text text,
                              gw_measure *measure, gw_error *err)
{
    gw_text column;
    gw_group_source *source = &measure->source;
    source->index = GW_OF_NOTHING;
    gw_status status = gw_aggregate_parse(text, false, &measure->function, &column, err);
    if (status != GW_OK || !column.size) return status;
    status = find_source(schema, of_versions, column, gw_aggregate_needs_order(measure->function),
                         source, err);
    if (status != GW_OK || !gw_aggregate_needs_numbers(measure->function) ||
        (source->index >= 0 && gw_family(schema->attributes[source->index].kind) == GW_DOUBLE))
        return status;
    return gw_fail(err, GW_ERR_INVALID, "%s needs numbers, but %s is a %s",
                   gw_aggregate_name(measure->function), source->name, source->type_name);
}

static gw_status read_lists(gw_group_plan *plan, bool of_versions, const gw_grouping *grouping,
                            gw_error *err)
{
    gw_text items[GW_MAX_KEYS];
    gw_status status = gw_list_split(grouping->by, items, &plan->by_count, err);
    for (size_t i = 0; i < plan->by_count && status == GW_OK; i++)
        status = find_source(plan->schema, of_versions, items[i], true, &plan->by[i], err);
    if (status != GW_OK) {
        gw_error_prefix(err, "group by");
        return status;
    }
    status = gw_list_split(grouping->measures, items, &plan->measure_count, err);
    if (!plan->measure_count) items[plan->measure_count++] = gw_text_of("count");
    for (size_t i = 0; i < plan->measure_count && status == GW_OK; i++)
        status = read_measure(plan->schema, of_versions, items[i], &plan->measures[i], err);
    if (status != GW_OK) gw_error_prefix(err, "aggregate");
    return status;
}

static gw_status read_places(gw_group_plan *plan, const gw_grouping *grouping, gw_error *err)
{
    const gw_schema *schema = plan->schema;
    plan->grid = grouping->grid;
    plan->has_zones = grouping->zones != NULL;
    if (plan->grid == 0 && !plan->has_zones) return GW_OK;
    if (plan->grid != 0 && plan->has_zones)
        return gw_fail(err, GW_ERR_INVALID, "group by grid or by zones, not by both");
    if (schema->geometry_index < 0)
        return gw_fail(err, GW_ERR_INVALID, "%s has no geometry to group by", schema->name);
    if (plan->has_zones) return GW_OK;
    gw_status status = gw_grid_check(plan->grid, err);
    if (status == GW_OK && grouping->grid_crs)
        status = gw_crs_parse(grouping->grid_crs, &plan->crs, err);
    if (status == GW_OK) status = gw_transform_check(&schema->crs, &plan->crs, err);
    if (status != GW_OK) gw_error_prefix(err, "grid");
    return status;
}

gw_status gw_group_plan_open(gw_group_plan *plan, const gw_schema *schema, bool of_versions,
                             const gw_grouping *grouping, gw_error *err)
{
    static const gw_grouping count_all;
    if (!grouping) grouping = &count_all;
    *plan = (gw_group_plan){.schema = schema, .crs = schema->crs};
    if (grouping->time_zone && !grouping->every_ms)
        return gw_fail(err, GW_ERR_INVALID, "a time zone needs every, the length of a bucket");
    gw_status status = read_lists(plan, of_versions, grouping, err);
    if (status == GW_OK) status = read_places(plan, grouping, err);
    return status == GW_OK && grouping->every_ms
               ? gw_buckets_open(&plan->buckets, grouping->every_ms, grouping->time_zone, err)
               : status;
}

size_t gw_group_plan_keys(const gw_group_plan *plan)
{
    return (plan->buckets.length_ms ? 2 : 0) + plan->by_count +
           (plan->grid > 0 || plan->has_zones ? 2 : 0);
}

static bool is_grouped_by(const gw_group_plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->by_count; i++)
        if (strcmp(name, plan->by[i].name) == 0) return true;
    return false;
}

/* Its name gives way to those of the `by` attributes. `of` may be NULL. */
static void add_column(const gw_group_plan *plan, const char *name, const char *of,
                       const char *type_name, gw_buffer *spec)
{
    const size_t start = spec->size;
    gw_buffer_add_string(spec, name);
    if (of) gw_buffer_printf(spec, "_%s", of);
    while (gw_buffer_string(spec) && is_grouped_by(plan, gw_buffer_text(spec).data + start))
        gw_buffer_add_char(spec, '_');
    gw_buffer_printf(spec, ":%s,", type_name);
}

static const char *type_of(const gw_group_plan *plan, const gw_measure *measure)
{
    const gw_aggregate_function function = measure->function;
    if (function == GW_AGGREGATE_COUNT || function == GW_AGGREGATE_DISTINCT) return "Long";
    if (!gw_aggregate_needs_numbers(function)) return measure->source.type_name;
    const bool is_whole =
        gw_is_whole(&(gw_value){.kind = plan->schema->attributes[measure->source.index].kind});
    return function == GW_AGGREGATE_SUM && is_whole && !measure->overflows ? "Long" : "Double";
}

gw_status gw_group_plan_schema(const gw_group_plan *plan, gw_schema **schema, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer spec = {0};
    if (plan->buckets.length_ms) {
        add_column(plan, "start_time", NULL, "Date", &spec);
        add_column(plan, "end_time", NULL, "Date", &spec);
    }
    for (size_t i = 0; i < plan->by_count; i++)
        gw_buffer_printf(&spec, "%s:%s,", plan->by[i].name, plan->by[i].type_name);
    if (plan->grid > 0) {
        add_column(plan, "cell_x", NULL, "Long", &spec);
        add_column(plan, "cell_y", NULL, "Long", &spec);
    } else if (plan->has_zones) {
        add_column(plan, "zone", NULL, "String", &spec);
        add_column(plan, "zone_name", NULL, "String", &spec);
    }
    for (const gw_measure *m = plan->measures; m < plan->measures + plan->measure_count; m++)
        add_column(plan, gw_aggregate_name(m->function),
                   m->source.index == GW_OF_NOTHING ? NULL : m->source.name, type_of(plan, m),
                   &spec);
    if (plan->grid > 0) {
        gw_buffer_add_char(&spec, '*');
        add_column(plan, "geom", NULL, "Polygon", &spec);
    }
    spec.size -= !spec.failed; /* The last comma. */
    const gw_type_options options = {
        .name = plan->schema->name, .spec = gw_buffer_string(&spec), .crs = plan->crs.name};
    const gw_status status =
        options.spec ? gw_schema_of_results(&options, schema, err) : gw_fail_memory(err);
    if (status != GW_OK) gw_error_prefix(err, "the groups' columns");
    return status;
}
