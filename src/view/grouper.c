/* Grouping by hash. Each group ends as a stored feature, which is then sorted like any other. */
#include "aggregate/grid.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/task.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "geo/transform.h"
#include "view/grouper_parts.h"

#include <stdlib.h>

struct gw_groups {
    gw_schema *schema;
    gw_arena *arena; /* Holds the rows' features. */
    gw_sorter sorter;
};

static size_t group_count(const gw_grouper *self)
{
    return self->totals.size / sizeof(gw_total *);
}

static gw_total *totals_of(const gw_grouper *self, size_t group)
{
    return ((gw_total **)self->totals.data)[group];
}

gw_total *gw_grouper_find_totals(gw_grouper *self)
{
    const uint32_t group =
        self->key.failed ? GW_NO_NUMBER : gw_text_set_add(&self->keys, gw_buffer_text(&self->key));
    if (group < group_count(self)) return totals_of(self, group);
    if (group > group_count(self)) return NULL;
    gw_total *made = gw_arena_alloc(self->arena, self->plan.measure_count * sizeof *made);
    if (made) gw_buffer_add(&self->totals, (const void *)&made, sizeof made);
    return self->totals.failed ? NULL : made;
}

static gw_value value_of(const gw_feature *feature, int index)
{
    switch (index) {
    case GW_OF_NOTHING: return (gw_value){.kind = GW_BOOLEAN};
    case GW_OF_ID: return gw_string_value(feature->id);
    case GW_OF_TIME: return gw_time_value(feature->time_ms);
    case GW_OF_LOG_TIME: return gw_time_value(feature->log_time_ms);
    default: return gw_feature_get(feature, index);
    }
}

static gw_status add_to_group(gw_grouper *self, const gw_feature *feature, int64_t rank,
                              gw_error *err)
{
    gw_total *totals = gw_grouper_find_totals(self);
    bool is_added = totals != NULL;
    for (size_t i = 0; is_added && i < self->plan.measure_count; i++) {
        const gw_measure *measure = &self->plan.measures[i];
        const gw_value value = value_of(feature, measure->source.index);
        is_added = gw_total_add(&totals[i], measure->function, &value,
                                (gw_turn){feature->time_ms, rank, 0});
    }
    return is_added ? GW_OK : gw_fail_memory(err);
}

static void put_time(gw_buffer *key, int64_t time_ms)
{
    const int64_t held_ms = time_ms < GW_TIME_MIN ? GW_TIME_MIN : time_ms;
    gw_put_value(key,
                 &(gw_value){GW_DATE, .time_ms = held_ms > GW_TIME_MAX ? GW_TIME_MAX : held_ms});
}

static void put_string(gw_buffer *key, const char *string)
{
    const gw_value value = string ? gw_string_value(string) : (gw_value){0};
    gw_put_value(key, &value);
}

static gw_status add_to_zones(gw_grouper *self, const gw_feature *feature, gw_point position,
                              int64_t rank, gw_error *err)
{
    const gw_zone_name *zones = NULL;
    size_t count = 0;
    const size_t shared = self->key.size;
    gw_status status =
        self->options.find_zones(self->options.ctx, position, feature, &zones, &count, err);
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        self->key.size = shared;
        put_string(&self->key, zones[i].id);
        put_string(&self->key, zones[i].name);
        status = add_to_group(self, feature, rank, err);
    }
    return status;
}

gw_status gw_grouper_find_cell(const gw_grouper *self, gw_point position, int64_t cell[2],
                               gw_error *err)
{
    const gw_group_plan *plan = &self->plan;
    const gw_status status = gw_transform_point(&plan->schema->crs, &plan->crs, &position, err);
    if (status != GW_OK) return status;
    const gw_point found = gw_grid_cell(position, plan->grid, &plan->crs);
    if (fmax(fabs(found.x), fabs(found.y)) >= 0x1p53)
        return gw_fail(err, GW_ERR_INVALID, "grid: the cells are too small for these coordinates");
    cell[0] = (int64_t)found.x;
    cell[1] = (int64_t)found.y;
    return GW_OK;
}

void gw_grouper_put_cell(gw_grouper *self, const int64_t cell[2])
{
    gw_put_value(&self->key, &(gw_value){GW_LONG, .integer = cell[0]});
    gw_put_value(&self->key, &(gw_value){GW_LONG, .integer = cell[1]});
}

void gw_grouper_begin_key(gw_grouper *self, int64_t time_ms, gw_value *by)
{
    gw_group_plan *plan = &self->plan;
    self->key.size = 0;
    if (plan->buckets.length_ms) {
        const gw_bucket bucket = gw_bucket_of(&plan->buckets, time_ms);
        put_time(&self->key, bucket.start_ms);
        put_time(&self->key, bucket.end_ms);
    }
    for (gw_value *value = by; value < by + plan->by_count; value++) {
        if (value->kind == GW_FLOAT || value->kind == GW_DOUBLE)
            value->real =
                isnan(value->real) ? (double)NAN : value->real + 0.0; /* One NaN, one 0. */
        gw_put_value(&self->key, value);
    }
}

gw_status gw_grouper_add(gw_grouper *self, const gw_feature *feature, int64_t rank, gw_error *err)
{
    const gw_group_plan *plan = &self->plan;
    gw_value by[GW_MAX_KEYS];
    for (size_t i = 0; i < plan->by_count; i++)
        by[i] = value_of(feature, plan->by[i].index);
    gw_grouper_begin_key(self, feature->time_ms, by);
    if (plan->grid == 0 && !plan->has_zones) return add_to_group(self, feature, rank, err);
    const gw_value shape = gw_feature_geometry(feature);
    gw_point position = {0};
    if (shape.kind != GW_GEOMETRY || !gw_grid_position(&shape.geometry, &position)) return GW_OK;
    if (plan->has_zones) return add_to_zones(self, feature, position, rank, err);
    int64_t cell[2];
    const gw_status status = gw_grouper_find_cell(self, position, cell, err);
    if (status != GW_OK) return status;
    gw_grouper_put_cell(self, cell);
    return add_to_group(self, feature, rank, err);
}

/* A total that is still at its start takes the other's memory. */
gw_status gw_grouper_merge(gw_grouper *self, gw_grouper *other, gw_error *err)
{
    gw_status status = GW_OK;
    for (uint32_t group = 0; status == GW_OK && group < group_count(other); group++) {
        const gw_text key = gw_text_set_get(&other->keys, group);
        self->key.size = 0;
        gw_buffer_add(&self->key, key.data, key.size);
        gw_total *totals = gw_grouper_find_totals(self), *more = totals_of(other, group);
        bool is_added = totals != NULL;
        for (size_t i = 0; is_added && i < self->plan.measure_count; i++) {
            if (totals[i].count > 0) {
                is_added = gw_total_merge(&totals[i], self->plan.measures[i].function, &more[i]);
                continue;
            }
            const gw_total start = totals[i];
            totals[i] = more[i];
            more[i] = start;
        }
        status = !is_added                   ? gw_fail_memory(err)
                 : group % GW_LONGEST_STRIDE ? GW_OK
                                             : gw_task_check(err);
    }
    return status;
}

/* Into `values`, which borrow from the group and `scratch`. */
static gw_status read_row(gw_grouper *self, uint32_t group, gw_value *values, gw_error *err)
{
    const gw_group_plan *plan = &self->plan;
    gw_unread key = gw_unread_of(gw_text_bytes(gw_text_set_get(&self->keys, group)));
    const gw_total *totals = totals_of(self, group);
    const size_t keys = gw_group_plan_keys(plan);
    for (size_t i = 0; i < keys; i++)
        values[i] = gw_take_value(&key, self->scratch);
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < plan->measure_count; i++) {
        gw_value *value = &values[keys + i];
        if (!gw_total_result(&totals[i], plan->measures[i].function, self->scratch, value))
            return gw_fail_memory(err);
        if (value->kind == GW_LONG && plan->measures[i].overflows)
            *value = gw_real_value((double)value->integer);
        if (value->kind == GW_GEOMETRY)
            status = gw_transform_geometry(&plan->schema->crs, &plan->crs, &value->geometry,
                                           self->scratch, &value->geometry, err);
    }
    if (status != GW_OK || plan->grid == 0) return status;
    gw_value *outline = &values[keys + plan->measure_count];
    const gw_point cell = {(double)values[keys - 2].integer, (double)values[keys - 1].integer};
    outline->kind = GW_GEOMETRY;
    return gw_grid_outline(cell, plan->grid, &plan->crs, self->scratch, &outline->geometry, err);
}

static gw_status add_row(gw_grouper *self, uint32_t group, gw_buffer *packed, gw_error *err)
{
    gw_groups *groups = self->result;
    gw_value values[GW_MOST_GROUP_COLUMNS] = {0};
    gw_arena_reset(self->scratch);
    gw_buffer_clear(packed);
    gw_status status = gw_task_check(err);
    if (status == GW_OK) status = read_row(self, group, values, err);
    if (status == GW_OK)
        status = gw_attributes_pack(groups->schema, values, groups->schema->attribute_count, packed,
                                    err);
    if (status == GW_OK) status = gw_buffer_status(packed, err);
    if (status != GW_OK) return status;
    /* Its id is empty: it is numbered after the sort. */
    gw_stored *stored = gw_arena_alloc(groups->arena, sizeof *stored + 1 + packed->size);
    if (!stored) return gw_fail_memory(err);
    memcpy(stored->id + 1, packed->data, packed->size);
    const gw_feature feature = gw_stored_feature(stored, groups->schema, NULL);
    return gw_sorter_add(&groups->sorter, stored, &feature, err);
}

/* A column has one type, so one sum beyond 64 bits makes doubles of all. */
static gw_status widen_sums(gw_grouper *self, gw_error *err)
{
    gw_group_plan *plan = &self->plan;
    const gw_attribute *columns = self->result->schema->attributes + gw_group_plan_keys(plan);
    bool is_wider = false;
    for (size_t i = 0; i < plan->measure_count; i++) {
        gw_measure *measure = &plan->measures[i];
        if (measure->function != GW_AGGREGATE_SUM || columns[i].kind != GW_LONG) continue;
        for (size_t j = 0; j < group_count(self) && !measure->overflows; j++) {
            gw_value sum;
            gw_total_result(&totals_of(self, j)[i], measure->function, NULL, &sum);
            measure->overflows = sum.kind == GW_DOUBLE;
        }
        is_wider |= measure->overflows;
    }
    if (!is_wider) return GW_OK;
    gw_schema_free(self->result->schema);
    self->result->schema = NULL;
    return gw_group_plan_schema(plan, &self->result->schema, err);
}

gw_status gw_grouper_finish(gw_grouper *self, gw_groups **groups, gw_error *err)
{
    /* As in SQL, the one group of an ungrouped query is there even if nothing matches. */
    if (gw_group_plan_keys(&self->plan) == 0 && !gw_grouper_find_totals(self))
        return gw_fail_memory(err);
    gw_status status = widen_sums(self, err);
    gw_buffer packed = {0};
    for (uint32_t i = 0; status == GW_OK && i < group_count(self); i++)
        status = add_row(self, i, &packed, err);
    gw_buffer_free(&packed);
    if (status == GW_OK) status = gw_sorter_finish(&self->result->sorter, err);
    if (status != GW_OK) return status;
    *groups = self->result;
    self->result = NULL;
    return GW_OK;
}

gw_status gw_grouper_open(const gw_grouper_options *options, gw_grouper **grouper, gw_error *err)
{
    gw_grouper *self = *grouper = calloc(1, sizeof *self);
    gw_groups *result = self ? self->result = calloc(1, sizeof *result) : NULL;
    if (!result || !(self->arena = gw_arena_new()) || !(self->scratch = gw_arena_new()) ||
        !(result->arena = gw_arena_new()))
        return gw_fail_memory(err);
    self->options = *options;
    result->sorter.limit = options->limit;
    gw_status status = gw_group_plan_open(&self->plan, options->schema, options->of_versions,
                                          options->grouping, err);
    if (status == GW_OK && self->plan.has_zones && !options->find_zones)
        status = gw_fail(err, GW_ERR_INVALID, "only the history can be grouped by zones");
    if (status == GW_OK) status = gw_group_plan_schema(&self->plan, &result->schema, err);
    if (status == GW_OK)
        status = gw_sorter_parse(&result->sorter, options->sort, result->schema, false, err);
    for (size_t i = 0; status == GW_OK && i < gw_group_plan_keys(&self->plan); i++)
        gw_sorter_add_key(&result->sorter, (gw_sort_key){.index = (int)i});
    return status;
}

void gw_grouper_free(gw_grouper *self)
{
    if (!self) return;
    for (size_t i = 0; i < group_count(self); i++)
        for (size_t j = 0; j < self->plan.measure_count; j++)
            gw_total_free(&totals_of(self, i)[j], self->plan.measures[j].function);
    gw_groups_free(self->result);
    gw_group_plan_close(&self->plan);
    gw_text_set_free(&self->keys);
    gw_buffer_free(&self->key);
    gw_buffer_free(&self->totals);
    gw_buffer_free(&self->work);
    gw_arena_free(self->arena);
    gw_arena_free(self->scratch);
    free(self);
}

const gw_sorter *gw_grouper_sorter(const gw_grouper *self, const gw_schema **schema)
{
    *schema = self->result->schema;
    return &self->result->sorter;
}

const gw_schema *gw_groups_schema(const gw_groups *groups)
{
    return groups->schema;
}

void gw_groups_each(const gw_groups *groups, gw_feature_fn visit, void *ctx)
{
    for (size_t i = 0; i < groups->sorter.count; i++) {
        char id[24];
        snprintf(id, sizeof id, "%zu", i + 1);
        gw_feature feature =
            gw_stored_feature(gw_sorter_row(&groups->sorter, i)->stored, groups->schema, NULL);
        feature.id = id;
        if (!visit(&feature, ctx)) break;
    }
}

void gw_groups_free(gw_groups *groups)
{
    if (!groups) return;
    gw_sorter_clear(&groups->sorter);
    gw_arena_free(groups->arena);
    gw_schema_free(groups->schema);
    free(groups);
}
