/* Grouping by hash, on keys of a few words. The totals are columns, with a row for each group. */
#include "aggregate/grid.h"
#include "base/hash.h"
#include "base/pages.h"
#include "base/task.h"
#include "feature/schema.h"
#include "geo/transform.h"
#include "view/grouper_parts.h"

#include <stdlib.h>

enum { MERGED_AT_ONCE = 4096 };

static bool make_room(gw_measure_column *column, size_t groups)
{
    switch (column->form) {
    case GW_IN_COUNTS: return GW_RESERVE_PAGES(column->counts, column->capacity, groups);
    case GW_IN_NUMBERS: return GW_RESERVE_PAGES(column->numbers, column->capacity, groups);
    case GW_IN_TOTALS: return GW_RESERVE_PAGES(column->totals, column->capacity, groups);
    default: return true;
    }
}

bool gw_grouper_find_groups(gw_grouper *self, const int64_t *keys, size_t count, uint32_t *groups)
{
    if (self->words.failed || !gw_keys_add(&self->keys, keys, count, groups)) return false;
    for (size_t i = 0; i < self->plan.measure_count; i++)
        if (!make_room(&self->measures[i], self->keys.count)) return false;
    return true;
}

int64_t gw_grouper_word(gw_grouper *self, const gw_value *value)
{
    if (gw_kind_is_real(value->kind)) /* One NaN, one 0. */
        return (gw_value){.real = isnan(value->real) ? (double)NAN : value->real + 0.0}.integer;
    if (gw_kind_is_word(value->kind)) return gw_value_word(value);
    return gw_word_of(&self->words, value->kind == GW_UUID
                                        ? (gw_text){(const char *)value->uuid, sizeof value->uuid}
                                        : value->text);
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

static gw_status add_to_group(gw_grouper *self, const int64_t *key, const gw_feature *feature,
                              int64_t rank, gw_error *err)
{
    const int64_t id = self->counts_ids ? gw_word_of(&self->words, gw_text_of(feature->id)) : 0;
    uint32_t group;
    bool is_added = gw_grouper_find_groups(self, key, 1, &group) &&
                    (!self->counts_ids || gw_members_add(&self->members, &group, &(uint32_t){1}, 1,
                                                         &id, self->keys.count));
    for (size_t i = 0; is_added && i < self->plan.measure_count; i++) {
        const gw_measure *measure = &self->plan.measures[i];
        const gw_measure_column *column = &self->measures[i];
        const gw_value value = value_of(feature, measure->source.index);
        if (!gw_total_takes(&value)) continue;
        if (column->form == GW_IN_COUNTS)
            column->counts[group]++;
        else if (column->form == GW_IN_NUMBERS)
            gw_number_totals_add(column->numbers, column->of_numbers, &group, &value.integer, 1);
        else if (column->form == GW_IN_TOTALS)
            is_added = gw_total_add(&column->totals[group], measure->function, &value,
                                    (gw_total_turn){feature->time_ms, rank, 0});
    }
    return is_added ? GW_OK : gw_fail_memory(err);
}

void gw_grouper_put_zone(gw_grouper *self, int64_t *key, uint32_t zone)
{
    const gw_zone_name names = self->options.zones.name_of(self->options.zones.ctx, zone);
    key[self->first_place] = gw_word_of(&self->words, gw_text_of(names.id));
    key[self->first_place + 1] =
        names.name ? gw_word_of(&self->words, gw_text_of(names.name)) : GW_NO_WORD;
}

static gw_status add_to_zones(gw_grouper *self, int64_t *key, const gw_feature *feature,
                              gw_point position, int64_t rank, gw_error *err)
{
    const gw_zoning *zoning = &self->options.zones;
    self->zones.count = 0;
    gw_status status = zoning->find(zoning->ctx, position, feature, &self->zones, err);
    for (size_t i = 0; status == GW_OK && i < self->zones.count; i++) {
        gw_grouper_put_zone(self, key, self->zones.handles[i]);
        status = add_to_group(self, key, feature, rank, err);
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

gw_status gw_grouper_add(gw_grouper *self, const gw_feature *feature, int64_t rank, gw_error *err)
{
    const gw_group_plan *plan = &self->plan;
    int64_t key[GW_MOST_KEY_WORDS];
    if (self->marks_nulls) key[self->keys.width - 1] = 0;
    if (plan->buckets.length_ms)
        key[0] = gw_bucket_of(&self->plan.buckets, feature->time_ms).start_ms;
    for (size_t i = 0; i < plan->by_count; i++) {
        const gw_value value = value_of(feature, plan->by[i].index);
        const bool is_null = value.kind == GW_NULL;
        gw_grouper_put_by(self, key, i, is_null, is_null ? 0 : gw_grouper_word(self, &value));
    }
    if (plan->grid == 0 && !plan->has_zones) return add_to_group(self, key, feature, rank, err);
    const gw_value shape = gw_feature_geometry(feature);
    gw_point position = {0};
    if (shape.kind != GW_GEOMETRY ||
        !gw_geometry_centre(&shape.geometry, &plan->schema->crs, &position))
        return GW_OK;
    if (plan->has_zones) return add_to_zones(self, key, feature, position, rank, err);
    const gw_status status = gw_grouper_find_cell(self, position, &key[self->first_place], err);
    return status == GW_OK ? add_to_group(self, key, feature, rank, err) : status;
}

/* A total that is still at its start takes the other's memory. */
static bool merge_total(gw_total *total, gw_aggregate_function function, gw_total *more)
{
    if (total->count > 0) return gw_total_merge(total, function, more);
    const gw_total held = *total;
    *total = *more;
    *more = held;
    return true;
}

/* Merges the other's groups from `first` up to `end`, and notes in `groups` which they are here. */
static bool merge_groups(gw_grouper *self, gw_grouper *other, const uint32_t *stems, size_t first,
                         size_t end, uint32_t *groups)
{
    const size_t width = self->keys.width;
    int64_t *keys = width ? other->keys.words + first * width : NULL;
    for (size_t word = 0; stems && word < width; word++)
        for (size_t i = 0; self->is_text[word] && i < end - first; i++)
            keys[i * width + word] = gw_word_moved(keys[i * width + word], stems);
    bool is_merged = gw_grouper_find_groups(self, keys, end - first, groups + first);
    for (size_t i = 0; is_merged && i < self->plan.measure_count; i++) {
        const gw_measure_column *own = &self->measures[i], *more = &other->measures[i];
        for (size_t group = first; own->counts && group < end; group++)
            own->counts[groups[group]] += more->counts[group];
        if (own->numbers)
            gw_number_totals_merge(own->numbers, own->of_numbers, groups + first,
                                   more->numbers + first, end - first);
        for (size_t group = first; own->totals && is_merged && group < end; group++)
            is_merged = merge_total(&own->totals[groups[group]], self->plan.measures[i].function,
                                    &more->totals[group]);
    }
    return is_merged;
}

gw_status gw_grouper_merge(gw_grouper *self, gw_grouper *other, gw_error *err)
{
    const size_t count = other->keys.count;
    const uint32_t *stems = gw_words_merge(&self->words, &other->words, &other->work);
    uint32_t *groups = (uint32_t *)gw_buffer_reserve(&self->work, count * sizeof *groups);
    if (!groups) return gw_fail_memory(err);
    gw_status status = GW_OK;
    for (size_t first = 0; status == GW_OK && first < count; first += MERGED_AT_ONCE) {
        const size_t end = count - first < MERGED_AT_ONCE ? count : first + MERGED_AT_ONCE;
        status = merge_groups(self, other, stems, first, end, groups) ? gw_task_check(err)
                                                                      : gw_fail_memory(err);
    }
    if (status != GW_OK) return status;
    return gw_members_merge(&self->members, &other->members, groups, stems) ? GW_OK
                                                                            : gw_fail_memory(err);
}

static void lay_out_keys(gw_grouper *self)
{
    const gw_group_plan *plan = &self->plan;
    const size_t columns = gw_group_plan_keys(plan);
    self->first_by = plan->buckets.length_ms ? 1 : 0;
    self->first_place = self->first_by + plan->by_count;
    /* A bucket has two columns, and one word. */
    const size_t words = columns - self->first_by;
    for (size_t word = self->first_by; word < words; word++) {
        self->is_text[word] =
            !gw_kind_is_word(self->schema->attributes[word + self->first_by].kind);
        self->marks_nulls |= word < self->first_place && !self->is_text[word];
    }
    self->keys.width = words + self->marks_nulls;
    for (size_t i = 0; i < columns; i++)
        gw_sorter_add_key(&self->sorter, (gw_sort_key){.index = (int)i});
}

static gw_measure_column column_for(const gw_schema *schema, const gw_measure *measure)
{
    const gw_aggregate_function function = measure->function;
    const int index = measure->source.index;
    if (function == GW_AGGREGATE_COUNT) return (gw_measure_column){.form = GW_IN_COUNTS};
    if (function == GW_AGGREGATE_DISTINCT && index == GW_OF_ID)
        return (gw_measure_column){.form = GW_IN_MEMBERS};
    const gw_kind kind = gw_group_source_kind(schema, index);
    if (!gw_kind_is_word(kind) || kind == GW_BOOLEAN ||
        !(function == GW_AGGREGATE_SUM || function == GW_AGGREGATE_MEAN ||
          gw_aggregate_needs_order(function)))
        return (gw_measure_column){.form = GW_IN_TOTALS};
    return (gw_measure_column){GW_IN_NUMBERS, .of_numbers = {function, gw_kind_is_real(kind)}};
}

gw_status gw_grouper_open(const gw_grouper_options *options, gw_grouper **grouper, gw_error *err)
{
    gw_grouper *self = *grouper = calloc(1, sizeof *self);
    if (!self) return gw_fail_memory(err);
    self->options = *options;
    self->sorter.limit = options->limit;
    self->seed = gw_random();
    gw_status status = gw_group_plan_open(&self->plan, options->schema, options->of_versions,
                                          options->grouping, err);
    if (status == GW_OK && self->plan.has_zones && !options->zones.find)
        status = gw_fail(err, GW_ERR_INVALID, "only the history can be grouped by zones");
    if (status == GW_OK) status = gw_group_plan_schema(&self->plan, &self->schema, err);
    if (status == GW_OK)
        status = gw_sorter_parse(&self->sorter, options->sort, self->schema, false, err);
    for (size_t i = 0; status == GW_OK && i < self->plan.measure_count; i++) {
        self->measures[i] = column_for(options->schema, &self->plan.measures[i]);
        self->counts_ids |= self->measures[i].form == GW_IN_MEMBERS;
    }
    if (status == GW_OK) lay_out_keys(self);
    return status;
}

void gw_grouper_free(gw_grouper *self)
{
    if (!self) return;
    for (size_t i = 0; i < GW_MAX_KEYS; i++) {
        const gw_measure_column *column = &self->measures[i];
        for (size_t j = 0; column->totals && j < column->capacity && j < self->keys.count; j++)
            gw_total_free(&column->totals[j], self->plan.measures[i].function);
        GW_FREE_PAGES(column->totals, column->capacity);
        GW_FREE_PAGES(column->numbers, column->capacity);
        GW_FREE_PAGES(column->counts, column->capacity);
        GW_FREE_PAGES(self->by_items[i].all, self->by_items[i].capacity);
        GW_FREE_PAGES(self->measured_items[i].all, self->measured_items[i].capacity);
    }
    gw_schema_free(self->schema);
    gw_buckets_close(&self->plan.buckets);
    gw_words_free(&self->words);
    gw_keys_free(&self->keys);
    gw_members_free(&self->members);
    gw_buffer_free(&self->work);
    free(self->zones.handles);
    free(self);
}
