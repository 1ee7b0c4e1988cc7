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
    return self->keys.count;
}

/* The totals come first, so that every key has its own. */
uint32_t gw_grouper_find_group(gw_grouper *self)
{
    const size_t size = self->plan.measure_count * sizeof(gw_total), count = group_count(self);
    uint8_t *room = self->key.failed ? NULL : gw_buffer_reserve(&self->totals, size);
    const uint32_t group =
        room ? gw_text_set_add(&self->keys, gw_buffer_text(&self->key)) : GW_NO_NUMBER;
    if (room && group == count) {
        memset(room, 0, size);
        self->totals.size += size;
    }
    return group;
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
    const uint32_t group = gw_grouper_find_group(self);
    bool is_added = group != GW_NO_NUMBER;
    for (size_t i = 0; is_added && i < self->plan.measure_count; i++) {
        const gw_measure *measure = &self->plan.measures[i];
        if (gw_measure_counts_ids(measure)) continue;
        const gw_value value = value_of(feature, measure->source.index);
        is_added = gw_total_add(&gw_grouper_totals(self, group)[i], measure->function, &value,
                                (gw_turn){feature->time_ms, rank, 0});
    }
    if (!is_added) return gw_fail_memory(err);
    if (!self->counts_ids) return GW_OK;
    gw_members_add(&self->members, group,
                   gw_members_number(&self->members, gw_text_of(feature->id)));
    return gw_members_tidy(&self->members, err);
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

void gw_grouper_begin_key(gw_grouper *self, gw_bucket bucket, gw_value *by)
{
    const gw_group_plan *plan = &self->plan;
    const size_t by_count = plan->by_count;
    self->key.size = 0;
    if (plan->buckets.length_ms) {
        put_time(&self->key, bucket.start_ms);
        put_time(&self->key, bucket.end_ms);
    }
    for (size_t i = 0; i < by_count; i++) {
        gw_value *value = &by[i];
        if (value->kind == GW_FLOAT || value->kind == GW_DOUBLE)
            value->real =
                isnan(value->real) ? (double)NAN : value->real + 0.0; /* One NaN, one 0. */
        gw_put_value(&self->key, value);
    }
}

gw_status gw_grouper_add(gw_grouper *self, const gw_feature *feature, int64_t rank, gw_error *err)
{
    const gw_group_plan *plan = &self->plan;
    const gw_bucket bucket = plan->buckets.length_ms
                                 ? gw_bucket_of(&self->plan.buckets, feature->time_ms)
                                 : (gw_bucket){0};
    gw_value by[GW_MAX_KEYS];
    for (size_t i = 0; i < plan->by_count; i++)
        by[i] = value_of(feature, plan->by[i].index);
    gw_grouper_begin_key(self, bucket, by);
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
static bool merge_totals(const gw_group_plan *plan, gw_total *totals, gw_total *more)
{
    bool is_added = true;
    for (size_t i = 0; is_added && i < plan->measure_count; i++) {
        const gw_total held = totals[i];
        if (held.count > 0) {
            is_added = gw_total_merge(&totals[i], plan->measures[i].function, &more[i]);
        } else {
            totals[i] = more[i];
            more[i] = held;
        }
    }
    return is_added;
}

gw_status gw_grouper_merge(gw_grouper *self, gw_grouper *other, gw_error *err)
{
    uint32_t *groups =
        (uint32_t *)gw_buffer_reserve(&self->work, group_count(other) * sizeof *groups);
    if (!groups) return gw_fail_memory(err);
    gw_status status = GW_OK;
    for (uint32_t i = 0; status == GW_OK && i < group_count(other); i++) {
        const gw_text key = gw_text_set_get(&other->keys, i);
        self->key.size = 0;
        gw_buffer_add(&self->key, key.data, key.size);
        groups[i] = gw_grouper_find_group(self);
        if (groups[i] == GW_NO_NUMBER ||
            !merge_totals(&self->plan, gw_grouper_totals(self, groups[i]),
                          gw_grouper_totals(other, i)))
            return gw_fail_memory(err);
        if (i % GW_LONGEST_STRIDE == 0) status = gw_task_check(err);
    }
    return status == GW_OK ? gw_members_merge(&self->members, &other->members, groups, err)
                           : status;
}

static gw_status count_members(gw_grouper *self, gw_error *err)
{
    const size_t size = group_count(self) * sizeof(uint32_t);
    uint32_t *counts = (uint32_t *)gw_buffer_reserve(&self->work, size);
    if (!counts) return gw_fail_memory(err);
    const gw_status status = gw_members_count(&self->members, memset(counts, 0, size), err);
    for (size_t i = 0; i < self->plan.measure_count; i++)
        for (size_t group = 0;
             gw_measure_counts_ids(&self->plan.measures[i]) && group < group_count(self); group++)
            gw_grouper_totals(self, group)[i].count = counts[group];
    return status;
}

/* Into `values`, which borrow from the group and `scratch`. */
static gw_status read_row(gw_grouper *self, uint32_t group, gw_value *values, gw_error *err)
{
    const gw_group_plan *plan = &self->plan;
    gw_unread key = gw_unread_of(gw_text_bytes(gw_text_set_get(&self->keys, group)));
    const gw_total *totals = gw_grouper_totals(self, group);
    const size_t keys = gw_group_plan_keys(plan);
    for (size_t i = 0; i < keys; i++)
        values[i] = gw_take_value(&key, self->scratch);
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < plan->measure_count; i++) {
        gw_value *value = &values[keys + i];
        const gw_aggregate_function function = gw_measure_counts_ids(&plan->measures[i])
                                                   ? GW_AGGREGATE_COUNT
                                                   : plan->measures[i].function;
        if (!gw_total_result(&totals[i], function, self->scratch, value))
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
    gw_value values[GW_MOST_GROUP_COLUMNS];
    memset(values, 0, groups->schema->attribute_count * sizeof *values);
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
            gw_total_result(&gw_grouper_totals(self, j)[i], measure->function, NULL, &sum);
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
    if (gw_group_plan_keys(&self->plan) == 0 && gw_grouper_find_group(self) == GW_NO_NUMBER)
        return gw_fail_memory(err);
    gw_status status = widen_sums(self, err);
    if (status == GW_OK && self->counts_ids) status = count_members(self, err);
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
    if (!result || !(self->scratch = gw_arena_new()) || !(result->arena = gw_arena_new()))
        return gw_fail_memory(err);
    self->options = *options;
    result->sorter.limit = options->limit;
    result->sorter.has_no_ties = true;
    gw_status status = gw_group_plan_open(&self->plan, options->schema, options->of_versions,
                                          options->grouping, err);
    if (status == GW_OK && self->plan.has_zones && !options->find_zones)
        status = gw_fail(err, GW_ERR_INVALID, "only the history can be grouped by zones");
    if (status == GW_OK) status = gw_group_plan_schema(&self->plan, &result->schema, err);
    if (status == GW_OK)
        status = gw_sorter_parse(&result->sorter, options->sort, result->schema, false, err);
    for (size_t i = 0; status == GW_OK && i < self->plan.measure_count; i++)
        self->counts_ids |= gw_measure_counts_ids(&self->plan.measures[i]);
    for (size_t i = 0; status == GW_OK && i < gw_group_plan_keys(&self->plan); i++)
        gw_sorter_add_key(&result->sorter, (gw_sort_key){.index = (int)i});
    return status;
}

void gw_grouper_free(gw_grouper *self)
{
    if (!self) return;
    for (size_t i = 0; i < group_count(self); i++)
        for (size_t j = 0; j < self->plan.measure_count; j++)
            gw_total_free(&gw_grouper_totals(self, i)[j], self->plan.measures[j].function);
    gw_groups_free(self->result);
    gw_group_plan_close(&self->plan);
    gw_text_set_free(&self->keys);
    gw_buffer_free(&self->key);
    gw_buffer_free(&self->totals);
    gw_buffer_free(&self->work);
    gw_members_free(&self->members);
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
        enum { AHEAD = 8 };
        if (i + AHEAD < groups->sorter.count) {
            const gw_stored *later = gw_sorter_row(&groups->sorter, i + AHEAD)->stored;
            __builtin_prefetch(later);
            __builtin_prefetch(later + 2);
        }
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
