/* Grouping a block. Its rows are first dealt into groups of its own, by their numbers and codes, so
 * that a key is made and looked up only once for each of those. */
#include "aggregate/grid.h"
#include "geo/geometry.h"
#include "geo/transform.h"
#include "view/grouper_parts.h"
#include "wire/branch.h"

#include <math.h>

enum { MOST_PARTS = 2 * GW_MAX_KEYS + 3 };

typedef struct {
    uint32_t group;    /* The grouper's. */
    uint32_t row, run; /* Its first row. The run of that, and later of the last that was added. */
    uint32_t count;
} local_group;

typedef struct {
    gw_grouper *grouper;
    const gw_cells *cells;
    gw_block *block;
    const int64_t *parts[MOST_PARTS]; /* Rows that agree in all of these share a group. */
    size_t part_count;
    int64_t *buckets, *runs, *xs, *ys; /* By row. */
    local_group *groups;
    size_t group_count;
    uint32_t *group_of, *slots;
    size_t slot_mask;
    gw_bucket bucket, other_bucket; /* The last two met. */
} dealing;

static bool make_room(dealing *job)
{
    const size_t rows = job->block->rows;
    const size_t slots = (size_t)4 << (63 - __builtin_clzll(rows));
    job->buckets = (int64_t *)gw_buffer_reserve(&job->grouper->work,
                                                rows * (4 * sizeof(int64_t) + sizeof(local_group)) +
                                                    (rows + slots) * sizeof(uint32_t));
    if (!job->buckets) return false;
    job->runs = job->buckets + rows;
    job->xs = job->runs + rows;
    job->ys = job->xs + rows;
    job->groups = (local_group *)(job->ys + rows);
    job->group_of = (uint32_t *)(job->groups + rows);
    job->slots = memset(job->group_of + rows, 0, slots * sizeof(uint32_t));
    job->slot_mask = slots - 1;
    return true;
}

static gw_status read_source(const dealing *job, int index, gw_error *err)
{
    if (index >= 0) return gw_cells_read(job->cells, index, err);
    if (index == GW_OF_NOTHING) return GW_OK;
    return gw_block_read(job->block,
                         index == GW_OF_ID     ? GW_COLUMN_IDS
                         : index == GW_OF_TIME ? GW_COLUMN_TIME
                                               : GW_COLUMN_LOG_TIME,
                         err);
}

static inline gw_status value_of(const dealing *job, int index, size_t run, size_t row,
                                 gw_value *value, gw_error *err)
{
    switch (index) {
    case GW_OF_NOTHING: *value = (gw_value){.kind = GW_BOOLEAN}; break;
    case GW_OF_ID: *value = (gw_value){GW_STRING, .text = gw_block_id(job->block, run)}; break;
    case GW_OF_TIME:
        *value = gw_time_value(gw_block_numbers(job->block, GW_COLUMN_TIME)[row]);
        break;
    case GW_OF_LOG_TIME:
        *value = gw_time_value(gw_block_numbers(job->block, GW_COLUMN_LOG_TIME)[row]);
        break;
    default: return gw_cells_value(job->cells, index, row, value, err);
    }
    return GW_OK;
}

/* Each run tends to cross the same edge. */
static inline gw_bucket bucket_of(dealing *job, int64_t time_ms)
{
    if (time_ms < job->bucket.start_ms || time_ms >= job->bucket.end_ms) {
        const gw_bucket other = job->other_bucket;
        job->other_bucket = job->bucket;
        job->bucket = time_ms >= other.start_ms && time_ms < other.end_ms
                          ? other
                          : gw_bucket_of(&job->grouper->plan.buckets, time_ms);
    }
    return job->bucket;
}

static gw_status part_by_bucket(dealing *job, gw_error *err)
{
    const gw_status status = gw_block_read(job->block, GW_COLUMN_TIME, err);
    if (status != GW_OK) return status;
    const int64_t *times = gw_block_numbers(job->block, GW_COLUMN_TIME);
    for (size_t row = 0, rows = job->block->rows; row < rows;) {
        const gw_bucket bucket = bucket_of(job, times[row]);
        do
            job->buckets[row++] = bucket.start_ms;
        while (row < rows && times[row] >= bucket.start_ms && times[row] < bucket.end_ms);
    }
    job->parts[job->part_count++] = job->buckets;
    return GW_OK;
}

static gw_status part_by_source(dealing *job, int index, gw_error *err)
{
    const gw_status status = read_source(job, index, err);
    if (status != GW_OK) return status;
    if (index == GW_OF_ID) {
        const gw_runs runs = job->block->context.runs;
        for (size_t run = 0; run < runs.count; run++)
            for (size_t row = runs.starts[run]; row < runs.starts[run + 1]; row++)
                job->runs[row] = (int64_t)run;
        job->parts[job->part_count++] = job->runs;
        return GW_OK;
    }
    const gw_column *column =
        index >= 0
            ? gw_cells_column(job->cells, index)
            : &job->block->columns[index == GW_OF_TIME ? GW_COLUMN_TIME : GW_COLUMN_LOG_TIME];
    if (column->codes) job->parts[job->part_count++] = column->codes;
    if (column->form != GW_FORM_NONE) job->parts[job->part_count++] = column->numbers;
    return GW_OK;
}

static bool has_plain_points(const gw_group_plan *plan, const gw_column *column)
{
    return column->form == GW_FORM_POINT && !column->codes && column->places != GW_AS_BITS &&
           gw_crs_equals(&plan->schema->crs, &plan->crs);
}

/* A version without a place is in no cell. */
static gw_status part_by_cell(dealing *job, gw_error *err)
{
    const gw_group_plan *plan = &job->grouper->plan;
    const int index = plan->schema->geometry_index;
    gw_status status = gw_cells_read(job->cells, index, err);
    if (status != GW_OK) return status;
    job->parts[job->part_count++] = job->xs;
    job->parts[job->part_count++] = job->ys;
    const gw_column *column = gw_cells_column(job->cells, index);
    const size_t rows = job->block->rows;
    const gw_box extent = gw_crs_extent(&plan->crs);
    if (has_plain_points(plan, column) &&
        gw_grid_cells(column->numbers, rows, gw_powers_of_ten[column->places], plan->grid,
                      extent.east, job->xs) &&
        gw_grid_cells(column->ys, rows, gw_powers_of_ten[column->places], plan->grid, extent.north,
                      job->ys))
        return GW_OK;
    for (size_t row = 0; status == GW_OK && row < rows; row++) {
        gw_value shape = {0};
        gw_point position;
        int64_t cell[2] = {0};
        if (job->block->chosen[row]) status = gw_cells_value(job->cells, index, row, &shape, err);
        job->block->chosen[row] = status == GW_OK && shape.kind == GW_GEOMETRY &&
                                  gw_grid_position(&shape.geometry, &position);
        if (job->block->chosen[row])
            status = gw_grouper_find_cell(job->grouper, position, cell, err);
        job->xs[row] = cell[0];
        job->ys[row] = cell[1];
    }
    return status;
}

static inline bool agree(const dealing *job, size_t parts, size_t a, size_t b)
{
    int64_t difference = 0;
    for (size_t i = 0; i < parts; i++)
        difference |= job->parts[i][a] ^ job->parts[i][b];
    return difference == 0;
}

static inline uint32_t group_of_row(dealing *job, size_t parts, size_t run, size_t row)
{
    uint64_t hash = job->grouper->keys.seed;
    for (size_t i = 0; i < parts; i++)
        hash = (hash + (uint64_t)job->parts[i][row]) * UINT64_C(0x9e3779b97f4a7c15),
        hash ^= hash >> 29;
    for (;; hash++) {
        uint32_t *slot = &job->slots[hash & job->slot_mask];
        if (!*slot) {
            job->groups[job->group_count] = (local_group){0, (uint32_t)row, (uint32_t)run, 0};
            *slot = (uint32_t)++job->group_count;
        }
        if (agree(job, parts, row, job->groups[*slot - 1].row)) return *slot - 1;
    }
}

static inline void deal_by(dealing *job, size_t parts)
{
    const gw_runs runs = job->block->context.runs;
    const uint8_t *chosen = job->block->chosen;
    for (size_t run = 0; run < runs.count; run++) {
        for (size_t row = runs.starts[run], end = runs.starts[run + 1]; row < end; row++) {
            if (!chosen[row]) continue;
            const uint32_t group = job->group_of[row] = group_of_row(job, parts, run, row);
            job->groups[group].count++;
        }
    }
}

/* The usual numbers of parts get loops of their own. */
__attribute__((flatten)) static void deal(dealing *job)
{
    switch (job->part_count) {
    case 0: deal_by(job, 0); break;
    case 1: deal_by(job, 1); break;
    case 2: deal_by(job, 2); break;
    case 3: deal_by(job, 3); break;
    default: deal_by(job, job->part_count);
    }
}

static gw_status find_group(dealing *job, local_group *group, gw_error *err)
{
    gw_grouper *grouper = job->grouper;
    const gw_group_plan *plan = &grouper->plan;
    gw_value by[GW_MAX_KEYS];
    for (size_t i = 0; i < plan->by_count; i++) {
        const gw_status status =
            value_of(job, plan->by[i].index, group->run, group->row, &by[i], err);
        if (status != GW_OK) return status;
    }
    gw_grouper_begin_key(
        grouper,
        plan->buckets.length_ms ? bucket_of(job, job->buckets[group->row]) : (gw_bucket){0}, by);
    if (plan->grid > 0)
        gw_grouper_put_cell(grouper, (int64_t[]){job->xs[group->row], job->ys[group->row]});
    group->group = gw_grouper_find_group(grouper);
    return group->group != GW_NO_NUMBER ? GW_OK : gw_fail_memory(err);
}

static gw_turn turn_of(const gw_block *block, size_t row)
{
    const gw_place place = gw_block_place(block, row);
    return (gw_turn){gw_block_numbers(block, GW_COLUMN_TIME)[row], place.log_time_ms,
                     (int64_t)place.partition << GW_KAFKA_OFFSET_BITS |
                         gw_kafka_offset(place.offset)};
}

static gw_status add_measure(dealing *job, size_t number, gw_error *err)
{
    const gw_measure *measure = &job->grouper->plan.measures[number];
    const int index = measure->source.index;
    if (gw_measure_counts_ids(measure)) return GW_OK;
    if (measure->function == GW_AGGREGATE_COUNT && index < 0) {
        for (size_t i = 0; i < job->group_count; i++)
            gw_grouper_totals(job->grouper, job->groups[i].group)[number].count +=
                job->groups[i].count;
        return GW_OK;
    }
    gw_block *block = job->block;
    const bool goes_by_turn =
        measure->function == GW_AGGREGATE_FIRST || measure->function == GW_AGGREGATE_LAST;
    gw_status status = read_source(job, index, err);
    if (status == GW_OK && goes_by_turn) status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (status == GW_OK && goes_by_turn) status = gw_block_read_places(block, err);
    const gw_runs runs = block->context.runs;
    for (uint32_t run = 0; status == GW_OK && run < runs.count; run++) {
        for (size_t row = runs.starts[run]; status == GW_OK && row < runs.starts[run + 1]; row++) {
            if (!block->chosen[row]) continue;
            const local_group *group = &job->groups[job->group_of[row]];
            gw_value value;
            status = value_of(job, index, run, row, &value, err);
            if (status == GW_OK &&
                !gw_total_add(&gw_grouper_totals(job->grouper, group->group)[number],
                              measure->function, &value,
                              goes_by_turn ? turn_of(block, row) : (gw_turn){0}))
                status = gw_fail_memory(err);
        }
    }
    return status;
}

static gw_status add_members(const dealing *job, gw_error *err)
{
    gw_members *members = &job->grouper->members;
    const gw_status status = gw_block_read(job->block, GW_COLUMN_IDS, err);
    if (status != GW_OK) return status;
    for (size_t i = 0; i < job->group_count; i++)
        job->groups[i].run = UINT32_MAX;
    const gw_runs runs = job->block->context.runs;
    for (uint32_t run = 0; run < runs.count; run++) {
        if (!gw_block_any_chosen(job->block, runs.starts[run], runs.starts[run + 1])) continue;
        const uint32_t id = gw_members_number(members, gw_block_id(job->block, run));
        for (size_t row = runs.starts[run]; row < runs.starts[run + 1]; row++) {
            local_group *group = job->block->chosen[row] ? &job->groups[job->group_of[row]] : NULL;
            if (!group || group->run == run) continue;
            group->run = run;
            gw_members_add(members, group->group, id);
        }
    }
    return gw_members_tidy(members, err);
}

gw_status gw_grouper_add_block(gw_grouper *self, const gw_cells *cells, gw_error *err)
{
    const gw_group_plan *plan = &self->plan;
    dealing job = {self, cells, cells->block, .part_count = 0};
    if (!make_room(&job)) return gw_fail_memory(err);
    gw_status status = plan->buckets.length_ms ? part_by_bucket(&job, err) : GW_OK;
    for (size_t i = 0; status == GW_OK && i < plan->by_count; i++)
        status = part_by_source(&job, plan->by[i].index, err);
    if (status == GW_OK && plan->grid > 0) status = part_by_cell(&job, err);
    if (status == GW_OK) deal(&job);
    for (size_t i = 0; status == GW_OK && i < job.group_count; i++)
        status = find_group(&job, &job.groups[i], err);
    for (size_t i = 0; status == GW_OK && i < plan->measure_count; i++)
        status = add_measure(&job, i, err);
    return status == GW_OK && self->counts_ids ? add_members(&job, err) : status;
}
