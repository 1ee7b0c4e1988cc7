/* Grouping by hash. Each group ends as a stored feature, which is then sorted like any other. */
#include "view/grouper.h"

#include "aggregate/grid.h"
#include "aggregate/total.h"
#include "base/arena.h"
#include "base/hash.h"
#include "base/task.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "geo/transform.h"

#include <stdlib.h>

struct gw_groups {
    gw_schema *schema;
    gw_arena *arena; /* Holds the rows' features. */
    gw_sorter sorter;
};

typedef struct {
    gw_bytes key; /* The first columns of its row. */
    gw_total totals[];
} group;

struct gw_grouper {
    gw_grouper_options options;
    gw_group_plan plan;
    gw_groups *result;
    gw_arena *arena, *scratch;
    gw_buffer key, groups; /* The second holds pointers. */
    gw_slots slots;
    uint64_t seed;
};

static group *group_at(const gw_grouper *self, size_t number)
{
    return ((group **)self->groups.data)[number];
}

/* That of the grouper's `key`, which is made if it is new. NULL if memory has run out. */
static group *find_group(gw_grouper *self)
{
    const gw_buffer *key = &self->key;
    if (key->failed || !gw_slots_reserve(&self->slots, 1)) return NULL;
    const uint32_t hash = (uint32_t)gw_hash(key->data, key->size, self->seed);
    uint32_t number;
    for (size_t at = hash; (number = gw_slots_next(&self->slots, hash, &at)) != GW_NO_NUMBER;) {
        group *found = group_at(self, number);
        if (found->key.size == key->size &&
            (!key->size || memcmp(found->key.data, key->data, key->size) == 0))
            return found;
    }
    const size_t totals = self->plan.measure_count;
    group *made = gw_arena_alloc(self->arena, sizeof *made + totals * sizeof(gw_total) + key->size);
    if (made) gw_buffer_add(&self->groups, (const void *)&made, sizeof made);
    if (!made || self->groups.failed) return NULL;
    made->key = (gw_bytes){(uint8_t *)(made->totals + totals), key->size};
    if (key->size) memcpy(made->totals + totals, key->data, key->size);
    gw_slots_add(&self->slots, hash, (uint32_t)self->slots.count);
    return made;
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
    group *found = find_group(self);
    bool is_added = found != NULL;
    for (size_t i = 0; is_added && i < self->plan.measure_count; i++) {
        const gw_measure *measure = &self->plan.measures[i];
        const gw_value value = value_of(feature, measure->source.index);
        is_added = gw_total_add(&found->totals[i], measure->function, &value,
                                (gw_turn){feature->time_ms, rank});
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

static gw_status add_to_cell(gw_grouper *self, const gw_feature *feature, gw_point position,
                             int64_t rank, gw_error *err)
{
    const gw_group_plan *plan = &self->plan;
    const gw_status status = gw_transform_point(&plan->schema->crs, &plan->crs, &position, err);
    if (status != GW_OK) return status;
    const gw_point cell = gw_grid_cell(position, plan->grid);
    if (fmax(fabs(cell.x), fabs(cell.y)) >= 0x1p53)
        return gw_fail(err, GW_ERR_INVALID, "grid: the cells are too small for these coordinates");
    gw_put_value(&self->key, &(gw_value){GW_LONG, .integer = (int64_t)cell.x});
    gw_put_value(&self->key, &(gw_value){GW_LONG, .integer = (int64_t)cell.y});
    return add_to_group(self, feature, rank, err);
}

gw_status gw_grouper_add(gw_grouper *self, const gw_feature *feature, int64_t rank, gw_error *err)
{
    gw_group_plan *plan = &self->plan;
    self->key.size = 0;
    if (plan->buckets.length_ms) {
        const gw_bucket bucket = gw_bucket_of(&plan->buckets, feature->time_ms);
        put_time(&self->key, bucket.start_ms);
        put_time(&self->key, bucket.end_ms);
    }
    for (size_t i = 0; i < plan->by_count; i++) {
        gw_value value = value_of(feature, plan->by[i].index);
        if (value.kind == GW_FLOAT || value.kind == GW_DOUBLE)
            value.real = isnan(value.real) ? (double)NAN : value.real + 0.0; /* One NaN, one 0. */
        gw_put_value(&self->key, &value);
    }
    if (plan->grid == 0 && !plan->has_zones) return add_to_group(self, feature, rank, err);
    const gw_value shape = gw_feature_geometry(feature);
    gw_point position;
    if (shape.kind != GW_GEOMETRY || !gw_grid_position(&shape.geometry, &position)) return GW_OK;
    return (plan->has_zones ? add_to_zones : add_to_cell)(self, feature, position, rank, err);
}

/* Into `values`, which borrow from the group and `scratch`. */
static gw_status read_row(gw_grouper *self, const group *g, gw_value *values, gw_error *err)
{
    const gw_group_plan *plan = &self->plan;
    gw_unread key = gw_unread_of(g->key);
    const size_t keys = gw_group_plan_keys(plan);
    for (size_t i = 0; i < keys; i++)
        values[i] = gw_take_value(&key, self->scratch);
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < plan->measure_count; i++) {
        gw_value *value = &values[keys + i];
        if (!gw_total_result(&g->totals[i], plan->measures[i].function, self->scratch, value))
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

static gw_status add_row(gw_grouper *self, const group *g, gw_buffer *packed, gw_error *err)
{
    gw_groups *groups = self->result;
    gw_value values[GW_MOST_GROUP_COLUMNS];
    gw_arena_reset(self->scratch);
    gw_buffer_clear(packed);
    gw_status status = gw_task_check(err);
    if (status == GW_OK) status = read_row(self, g, values, err);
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
        for (size_t j = 0; j < self->slots.count && !measure->overflows; j++) {
            gw_value sum;
            gw_total_result(&group_at(self, j)->totals[i], measure->function, NULL, &sum);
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
    if (gw_group_plan_keys(&self->plan) == 0 && !find_group(self)) return gw_fail_memory(err);
    gw_status status = widen_sums(self, err);
    gw_buffer packed = {0};
    for (size_t i = 0; status == GW_OK && i < self->slots.count; i++)
        status = add_row(self, group_at(self, i), &packed, err);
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
    self->seed = gw_random();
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
    for (size_t i = 0; i < self->slots.count; i++)
        for (size_t j = 0; j < self->plan.measure_count; j++)
            gw_total_free(&group_at(self, i)->totals[j], self->plan.measures[j].function);
    gw_groups_free(self->result);
    gw_group_plan_close(&self->plan);
    gw_slots_free(&self->slots);
    gw_buffer_free(&self->key);
    gw_buffer_free(&self->groups);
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
