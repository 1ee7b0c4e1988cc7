/* From a grouper's keys and totals to the columns of its result. */
#include "base/arena.h"
#include "base/clock.h"
#include "base/pages.h"
#include "base/task.h"
#include "feature/schema.h"
#include "geo/transform.h"
#include "view/grouper_parts.h"

#include <stdlib.h>

/* A column has one type, so one sum beyond 64 bits makes doubles of all. */
static gw_status widen_sums(gw_grouper *self, gw_error *err)
{
    gw_group_plan *plan = &self->plan;
    const gw_attribute *columns = self->schema->attributes + gw_group_plan_keys(plan);
    bool is_wider = false;
    for (size_t i = 0; i < plan->measure_count; i++) {
        gw_measure *measure = &plan->measures[i];
        if (measure->function != GW_AGGREGATE_SUM || columns[i].kind != GW_LONG) continue;
        const gw_measure_column *sums = &self->measures[i];
        for (size_t j = 0; j < self->keys.count && !measure->overflows; j++)
            measure->overflows =
                gw_number_total_result(&sums->numbers[j], sums->of_numbers).kind == GW_DOUBLE;
        is_wider |= measure->overflows;
    }
    if (!is_wider) return GW_OK;
    gw_schema *wider = NULL;
    const gw_status status = gw_group_plan_schema(plan, &wider, err);
    if (!wider) return status;
    gw_schema_free(self->schema);
    self->schema = wider;
    return GW_OK;
}

/* These three are false if memory has run out. */

static bool make_words(const gw_groups *groups, gw_group_column *column)
{
    return GW_RESERVE_PAGES(column->words, column->word_capacity, groups->count);
}

static bool make_values(gw_group_column *column, size_t count)
{
    return GW_RESERVE_PAGES(column->values, column->value_count, count);
}

static bool mark_null(const gw_groups *groups, gw_group_column *column, size_t group)
{
    if (!column->nulls) column->nulls = gw_pages_grow(NULL, 0, groups->count);
    if (column->nulls) column->nulls[group] = true;
    return column->nulls != NULL;
}

static bool spell_word(const gw_grouper *self, gw_arena *arena, gw_kind kind, int64_t word,
                       gw_value *value)
{
    if (word == GW_NO_WORD) return true;
    const gw_text text = gw_word_text(&self->words, word, arena);
    *value = (gw_value){kind, .text = text};
    if (text.data && kind == GW_UUID) memcpy(value->uuid, text.data, sizeof value->uuid);
    return text.data != NULL;
}

/* Gives a column of texts a value for each different word. */
static gw_status spell_words(gw_grouper *self, gw_groups *groups, size_t index, gw_error *err)
{
    enum { AT_ONCE = 1024 };
    gw_group_column *column = &groups->columns[index];
    const gw_kind kind = groups->schema->attributes[index].kind;
    gw_keys different = {.width = 1};
    gw_status status = GW_OK;
    for (size_t first = 0; status == GW_OK && first < groups->count; first += AT_ONCE) {
        const size_t count = groups->count - first < AT_ONCE ? groups->count - first : AT_ONCE;
        int64_t *words = column->words + first;
        uint32_t numbers[AT_ONCE];
        bool is_done = gw_keys_add(&different, words, count, numbers);
        for (size_t i = 0; is_done && i < count; i++) {
            if (words[i] == GW_NO_WORD) is_done = mark_null(groups, column, first + i);
            words[i] = numbers[i];
        }
        status = is_done ? gw_task_check(err) : gw_fail_memory(err);
    }
    if (status == GW_OK && !make_values(column, different.count)) status = gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < different.count; i++) {
        if (!spell_word(self, groups->arena, kind, different.words[i], &column->values[i]))
            status = gw_fail_memory(err);
        else if (i % AT_ONCE == 0)
            status = gw_task_check(err);
    }
    gw_keys_free(&different);
    return status;
}

static gw_status fill_key_column(gw_grouper *self, gw_groups *groups, size_t word, gw_error *err)
{
    const size_t index = word ? word + self->first_by : 0; /* A bucket has two columns. */
    gw_group_column *column = &groups->columns[index];
    const size_t width = self->keys.width, count = groups->count;
    const int64_t *keys = self->keys.words;
    if (!make_words(groups, column)) return gw_fail_memory(err);
    for (size_t group = 0; group < count; group++)
        column->words[group] = keys[group * width + word];
    if (self->is_text[word]) return spell_words(self, groups, index, err);
    const bool may_be_null = word >= self->first_by && word < self->first_place;
    for (size_t group = 0; may_be_null && group < count; group++)
        if ((uint64_t)keys[group * width + width - 1] >> (word - self->first_by) & 1 &&
            !mark_null(groups, column, group))
            return gw_fail_memory(err);
    return gw_task_check(err);
}

/* Moves a value that borrows from a total into the arena. */
static gw_status keep_value(gw_grouper *self, gw_arena *arena, gw_value *value, gw_error *err)
{
    const gw_group_plan *plan = &self->plan;
    gw_buffer_clear(&self->work);
    gw_put_value(&self->work, value);
    const uint8_t *kept = gw_arena_copy(arena, self->work.data, self->work.size);
    if (!kept || self->work.failed) return gw_fail_memory(err);
    gw_unread bytes = gw_unread_of((gw_bytes){kept, self->work.size});
    *value = gw_take_value(&bytes, arena);
    if (bytes.failed) return gw_fail_memory(err);
    return value->kind == GW_GEOMETRY
               ? gw_transform_geometry(&plan->schema->crs, &plan->crs, &value->geometry, arena,
                                       &value->geometry, err)
               : GW_OK;
}

static gw_status read_totals(gw_grouper *self, gw_groups *groups, size_t number, size_t index,
                             gw_error *err)
{
    const gw_measure *measure = &self->plan.measures[number];
    const gw_measure_column *measured = &self->measures[number];
    gw_group_column *column = &groups->columns[index];
    const bool has_words = gw_kind_is_word(groups->schema->attributes[index].kind);
    if (!make_words(groups, column) || (!has_words && !make_values(column, groups->count)))
        return gw_fail_memory(err);
    gw_status status = GW_OK;
    gw_stride stride = {0};
    for (size_t group = 0; status == GW_OK && group < groups->count; group++) {
        gw_value value;
        if (measured->numbers)
            value = gw_number_total_result(&measured->numbers[group], measured->of_numbers);
        else if (!gw_total_result(&measured->totals[group], measure->function, groups->arena,
                                  &value))
            return gw_fail_memory(err);
        if (value.kind == GW_NULL && !mark_null(groups, column, group)) return gw_fail_memory(err);
        if (value.kind == GW_LONG && measure->overflows)
            value = gw_real_value((double)value.integer);
        column->words[group] = has_words ? gw_value_word(&value) : (int64_t)group;
        if (!has_words) {
            column->values[group] = value;
            status = keep_value(self, groups->arena, &column->values[group], err);
        }
        if (status == GW_OK && gw_stride_ends(&stride)) status = gw_task_check(err);
    }
    return status;
}

/* A count of the ids gets only its room. */
static gw_status fill_measure_column(gw_grouper *self, gw_groups *groups, size_t number,
                                     gw_error *err)
{
    const size_t index = gw_group_plan_keys(&self->plan) + number;
    gw_measure_column *measured = &self->measures[number];
    gw_group_column *column = &groups->columns[index];
    if (measured->form == GW_IN_MEMBERS)
        return make_words(groups, column) ? GW_OK : gw_fail_memory(err);
    if (measured->form != GW_IN_COUNTS) return read_totals(self, groups, number, index, err);
    *column = (gw_group_column){measured->counts, .word_capacity = measured->capacity};
    measured->counts = NULL;
    return GW_OK;
}

static int64_t held_time(int64_t time_ms)
{
    return time_ms < GW_TIME_MIN ? GW_TIME_MIN : time_ms > GW_TIME_MAX ? GW_TIME_MAX : time_ms;
}

/* Buckets are sorted by their numbers, which have fewer bits than their starts and their ends. */
static gw_status sort_by_bucket(gw_grouper *self, gw_groups *groups, gw_error *err)
{
    gw_buckets *buckets = &self->plan.buckets;
    if (!make_words(groups, &groups->columns[1])) return gw_fail_memory(err);
    int64_t *starts = groups->columns[0].words, *ends = groups->columns[1].words;
    const gw_bucket_scale scale = gw_buckets_number(buckets, starts, groups->count, starts);
    gw_sort_key keys[GW_MOST_SORT_KEYS];
    size_t count = 0;
    bool has_bucket = false;
    for (size_t i = 0; i < self->sorter.key_count; i++) {
        const gw_sort_key key = self->sorter.keys[i];
        const bool is_bucket = key.index == 0 || key.index == 1;
        if (!is_bucket || !has_bucket)
            keys[count++] = (gw_sort_key){is_bucket ? 0 : key.index, key.descending};
        has_bucket |= is_bucket;
    }
    const gw_status status = gw_groups_sort(groups, keys, count, self->sorter.limit, err);
    for (size_t group = 0; group < groups->count; group++) {
        const int64_t start_ms = gw_bucket_start(scale, starts[group]);
        starts[group] = held_time(start_ms);
        ends[group] =
            held_time(scale.step_ms == buckets->length_ms ? start_ms + scale.step_ms
                                                          : gw_bucket_of(buckets, start_ms).end_ms);
    }
    return status;
}

typedef struct {
    gw_grouper *grouper;
    gw_groups *groups;
} finishing;

static gw_status fill_keys_and_sort(void *ctx, gw_error *err)
{
    gw_grouper *self = ((finishing *)ctx)->grouper;
    gw_groups *groups = ((finishing *)ctx)->groups;
    const gw_sorter *sorter = &self->sorter;
    gw_status status = GW_OK;
    for (size_t word = 0; status == GW_OK && word < self->keys.width - self->marks_nulls; word++)
        status = fill_key_column(self, groups, word, err);
    if (status != GW_OK) return status;
    return self->plan.buckets.length_ms
               ? sort_by_bucket(self, groups, err)
               : gw_groups_sort(groups, sorter->keys, sorter->key_count, sorter->limit, err);
}

static bool sorts_by(const gw_sorter *sorter, size_t index)
{
    for (size_t i = 0; i < sorter->key_count; i++)
        if (sorter->keys[i].index == (int)index) return true;
    return false;
}

/* The other cores count the ids while this one sorts, unless it needs their counts. */
static gw_status fill(gw_grouper *self, gw_groups *groups, gw_error *err)
{
    finishing job = {self, groups};
    gw_status status = GW_OK;
    size_t of_ids = 0;
    for (size_t i = 0; status == GW_OK && i < self->plan.measure_count; i++) {
        status = fill_measure_column(self, groups, i, err);
        if (self->measures[i].form == GW_IN_MEMBERS) of_ids = gw_group_plan_keys(&self->plan) + i;
    }
    const bool overlaps = self->counts_ids && !sorts_by(&self->sorter, of_ids);
    if (status == GW_OK && self->counts_ids)
        status = gw_members_count(&self->members, groups->count, groups->columns[of_ids].words,
                                  overlaps ? fill_keys_and_sort : NULL, &job, err);
    return status == GW_OK && !overlaps ? fill_keys_and_sort(&job, err) : status;
}

gw_status gw_grouper_finish(gw_grouper *self, gw_groups **groups, gw_error *err)
{
    /* As in SQL, the one group of an ungrouped query is there even if nothing matches. */
    if (self->keys.width == 0 && !gw_grouper_find_groups(self, &(int64_t){0}, 1, &(uint32_t){0}))
        return gw_fail_memory(err);
    gw_status status = widen_sums(self, err);
    if (status != GW_OK) return status;
    gw_groups *made = malloc(sizeof *made);
    if (!made) return gw_fail_memory(err);
    *made = (gw_groups){self->schema, .arena = gw_arena_new(), .count = self->keys.count,
                        .grid = self->plan.grid, .cell_column = self->first_place + self->first_by};
    self->schema = NULL;
    if (made->arena)
        made->columns =
            gw_arena_alloc(made->arena, made->schema->attribute_count * sizeof *made->columns);
    status = !made->columns ? gw_fail_memory(err) : made->count ? fill(self, made, err) : GW_OK;
    if (status == GW_OK)
        *groups = made;
    else
        gw_groups_free(made);
    return status;
}
