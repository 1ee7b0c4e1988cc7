/* Grouping a block. Its rows are first dealt into groups of its own, by their numbers and codes, so
 * that a key is made and looked up only once for each of those. */
#include "view/group_block.h"

#include "aggregate/grid.h"
#include "base/machine.h"
#include "geo/geometry.h"
#include "geo/transform.h"

enum { MOST_PARTS = 2 * GW_MAX_KEYS + 3, MOST_PLACES = 1 << 16, KEYS_AT_ONCE = 4096 };

typedef struct {
    gw_dealt_block dealt;
    const int64_t *parts[MOST_PARTS]; /* Rows that agree in all of these share a group. */
    size_t part_count;
    int64_t *buckets, *xs, *ys, *runs; /* By row. */
    gw_bucket_scale scale;
    uint32_t *samples; /* By group: one of its rows. */
    uint32_t *slots;
    size_t hash_slots;
    int64_t *keys;
} dealing;

static bool make_room(dealing *job)
{
    gw_dealt_block *dealt = &job->dealt;
    const size_t rows = dealt->block->rows, each = rows + 1;
    int64_t **const wide[] = {&job->buckets, &job->xs,    &job->ys,
                              &job->runs,    &dealt->ids, &dealt->spare_numbers};
    uint32_t **const narrow[] = {&dealt->group_of, &dealt->groups,   &dealt->sizes,
                                 &job->samples,    &dealt->spare[0], &dealt->spare[1],
                                 &dealt->spare[2], &dealt->spare[3]};
    job->hash_slots = (size_t)4 << (63 - __builtin_clzll(rows));
    const size_t slots = job->hash_slots > MOST_PLACES ? job->hash_slots : MOST_PLACES;
    const size_t key_words =
        (rows < KEYS_AT_ONCE ? rows : KEYS_AT_ONCE) * dealt->grouper->keys.width;
    int64_t *room = (int64_t *)gw_buffer_reserve(
        &dealt->grouper->work, (key_words + GW_COUNT_OF(wide) * each) * sizeof(int64_t) +
                                   each * sizeof(gw_number_total) +
                                   (GW_COUNT_OF(narrow) * each + slots) * sizeof(uint32_t));
    if (!room) return false;
    for (size_t i = 0; i < GW_COUNT_OF(wide); i++, room += each)
        *wide[i] = room;
    job->keys = room;
    dealt->spare_totals = (gw_number_total *)(room + key_words);
    job->slots = (uint32_t *)(dealt->spare_totals + each);
    for (size_t i = 0; i < GW_COUNT_OF(narrow); i++)
        *narrow[i] = job->slots + slots + i * each;
    return true;
}

gw_status gw_dealt_read(const gw_dealt_block *dealt, int index, const gw_column **column,
                        gw_error *err)
{
    const size_t place = index >= 0
                             ? GW_FIRST_ATTRIBUTE_COLUMN + gw_cells_place(dealt->cells, index)
                         : index == GW_OF_TIME ? GW_COLUMN_TIME
                                               : GW_COLUMN_LOG_TIME;
    *column = &dealt->block->columns[place];
    return gw_block_read(dealt->block, place, err);
}

gw_status gw_dealt_read_ids(gw_dealt_block *dealt, gw_error *err)
{
    if (dealt->has_ids) return GW_OK;
    dealt->has_ids = true;
    gw_words *words = &dealt->grouper->words;
    const size_t runs = dealt->block->context.runs.count;
    gw_numbered_ids numbered;
    gw_status status = gw_block_read_numbered_ids(dealt->block, &numbered, err);
    if (status == GW_OK &&
        !(numbered.numbers && gw_words_of_numbers(words, numbered.prefix, numbered.least_digits,
                                                  numbered.numbers, runs, dealt->ids))) {
        status = gw_block_read(dealt->block, GW_COLUMN_IDS, err);
        for (size_t run = 0; status == GW_OK && run < runs; run++)
            dealt->ids[run] = gw_block_first_chosen(dealt->block, run)
                                  ? gw_word_of(words, gw_block_id(dealt->block, run))
                                  : GW_NO_WORD;
    }
    return status == GW_OK && words->failed ? gw_fail_memory(err) : status;
}

static gw_status part_by_bucket(dealing *job, gw_error *err)
{
    gw_block *block = job->dealt.block;
    const gw_status status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (status != GW_OK) return status;
    job->scale =
        gw_buckets_number(&job->dealt.grouper->plan.buckets,
                          gw_block_numbers(block, GW_COLUMN_TIME), block->rows, job->buckets);
    job->parts[job->part_count++] = job->buckets;
    return GW_OK;
}

static gw_status part_by_id(dealing *job, gw_error *err)
{
    const gw_status status = gw_dealt_read_ids(&job->dealt, err);
    const gw_runs runs = job->dealt.block->context.runs;
    for (size_t run = 0; status == GW_OK && run < runs.count; run++)
        for (size_t row = runs.starts[run]; row < runs.starts[run + 1]; row++)
            job->runs[row] = (int64_t)run;
    job->parts[job->part_count++] = job->runs;
    return status;
}

static gw_status part_by_source(dealing *job, int index, gw_error *err)
{
    if (index == GW_OF_ID) return part_by_id(job, err);
    const gw_column *column;
    const gw_status status = gw_dealt_read(&job->dealt, index, &column, err);
    if (status != GW_OK) return status;
    if (column->codes) job->parts[job->part_count++] = column->codes;
    if (column->form != GW_FORM_NONE) job->parts[job->part_count++] = column->numbers;
    return GW_OK;
}

static bool has_plain_points(const gw_group_plan *plan, const gw_column *column)
{
    return column->form == GW_FORM_POINT && !column->codes && column->places != GW_AS_BITS &&
           gw_crs_equals(&plan->schema->crs, &plan->crs);
}

/* A version without a place is in no cell or zone, so its row stays chosen only if it has one. */
static gw_status find_position(const gw_dealt_block *dealt, size_t row, gw_point *position,
                               gw_error *err)
{
    uint8_t *chosen = &dealt->block->chosen[row];
    if (!*chosen) return GW_OK;
    const gw_schema *schema = dealt->grouper->plan.schema;
    gw_value shape;
    const gw_status status = gw_cells_value(dealt->cells, schema->geometry_index, row, &shape, err);
    *chosen = status == GW_OK && shape.kind == GW_GEOMETRY &&
              gw_geometry_centre(&shape.geometry, &schema->crs, position);
    return status;
}

static gw_status part_by_cell(dealing *job, gw_error *err)
{
    const gw_dealt_block *dealt = &job->dealt;
    const gw_group_plan *plan = &dealt->grouper->plan;
    const int index = plan->schema->geometry_index;
    const gw_column *column;
    gw_status status = gw_dealt_read(dealt, index, &column, err);
    if (status != GW_OK) return status;
    job->parts[job->part_count++] = job->xs;
    job->parts[job->part_count++] = job->ys;
    const size_t rows = dealt->block->rows;
    const gw_box extent = gw_crs_extent(&plan->crs);
    if (has_plain_points(plan, column) &&
        gw_grid_cells(column->numbers, rows, gw_powers_of_ten[column->places], plan->grid,
                      extent.east, job->xs) &&
        gw_grid_cells(column->ys, rows, gw_powers_of_ten[column->places], plan->grid, extent.north,
                      job->ys))
        return GW_OK;
    for (size_t row = 0; status == GW_OK && row < rows; row++) {
        gw_point position;
        int64_t cell[2] = {0};
        status = find_position(dealt, row, &position, err);
        if (dealt->block->chosen[row])
            status = gw_grouper_find_cell(dealt->grouper, position, cell, err);
        job->xs[row] = cell[0];
        job->ys[row] = cell[1];
    }
    return status;
}

/* Splits each of `count` places into one for each number in the part's range. Returns how many
 * there then are, or 0 for too many. */
GW_VECTORISED static size_t split_places(uint32_t *restrict places, const int64_t *restrict part,
                                         size_t rows, size_t count)
{
    /* As steps from a number far enough below the first, since 32 bits compare faster. */
    const uint64_t base = (uint64_t)part[0] - MOST_PLACES;
    uint64_t all = 0;
    uint32_t least = UINT32_MAX, greatest = 0;
    for (size_t row = 0; row < rows; row++) {
        const uint64_t step = (uint64_t)part[row] - base;
        all |= step;
        least = (uint32_t)step < least ? (uint32_t)step : least;
        greatest = (uint32_t)step > greatest ? (uint32_t)step : greatest;
    }
    const size_t range = (size_t)(greatest - least) + 1;
    if (all >> 32 || range * count >= MOST_PLACES) return 0;
    least += (uint32_t)base;
    for (size_t row = 0; row < rows; row++)
        places[row] += ((uint32_t)part[row] - least) * (uint32_t)count;
    return range * count;
}

/* A block's rows lie close in time and space, so each combination of the parts can mostly have a
 * slot of its own. False if there are too many. */
static bool deal_by_place(dealing *job)
{
    const size_t rows = job->dealt.block->rows;
    const uint8_t *chosen = job->dealt.block->chosen;
    uint32_t *places = memset(job->dealt.group_of, 0, rows * sizeof *places);
    size_t count = 1;
    for (size_t i = 0; count && i < job->part_count; i++)
        count = split_places(places, job->parts[i], rows, count);
    if (!count) return false;
    /* Each slot is left with its last row, and those rows become the groups. So there is no branch
     * on whether a row is its group's first, and the slots need no clearing. */
    uint32_t *slots = job->slots, *sizes = job->dealt.sizes, *samples = job->samples, groups = 0;
    for (uint32_t row = 0; row < rows; row++)
        places[row] = (places[row] + 1) * chosen[row];
    for (uint32_t row = 0; row < rows; row++)
        slots[places[row]] = row + 1;
    slots[0] = 0;
    for (uint32_t row = 0; row < rows; row++) {
        samples[groups + 1] = row;
        groups += slots[places[row]] == row + 1;
    }
    for (uint32_t group = 1; group <= groups; group++)
        slots[places[samples[group]]] = group;
    for (uint32_t row = 0; row < rows; row++)
        sizes[places[row] = slots[places[row]]]++;
    job->dealt.group_count = groups;
    return true;
}

static inline bool agree(const dealing *job, size_t a, size_t b)
{
    int64_t difference = 0;
    for (size_t i = 0; i < job->part_count; i++)
        difference |= job->parts[i][a] ^ job->parts[i][b];
    return difference == 0;
}

static void deal_by_hash(dealing *job)
{
    const size_t rows = job->dealt.block->rows, mask = job->hash_slots - 1;
    const uint8_t *chosen = job->dealt.block->chosen;
    uint32_t *slots = memset(job->slots, 0, job->hash_slots * sizeof *slots);
    uint64_t *hashes = (uint64_t *)job->dealt.spare_numbers;
    const uint64_t seed = job->dealt.grouper->seed;
    for (size_t i = 0; i < job->part_count; i++)
        for (size_t row = 0; row < rows; row++)
            hashes[row] = gw_keys_mix(i ? hashes[row] : seed, job->parts[i][row]);
    for (size_t row = 0; row < rows; row++) {
        uint32_t group = 0;
        for (size_t at = gw_keys_mix(hashes[row], 0); chosen[row]; at++) {
            group = slots[at & mask];
            if (group && !agree(job, row, job->samples[group])) continue;
            if (group) break;
            group = slots[at & mask] = (uint32_t)++job->dealt.group_count;
            job->samples[group] = (uint32_t)row;
            break;
        }
        job->dealt.sizes[job->dealt.group_of[row] = group]++;
    }
}

/* Puts a `by` value in the keys of `count` groups, of which `rows` are samples. */
static gw_status put_by(const dealing *job, size_t number, const uint32_t *rows, size_t count,
                        gw_error *err)
{
    const gw_dealt_block *dealt = &job->dealt;
    gw_grouper *grouper = dealt->grouper;
    const int index = grouper->plan.by[number].index;
    const size_t width = grouper->keys.width;
    if (index == GW_OF_ID) {
        for (size_t i = 0; i < count; i++)
            gw_grouper_put_by(grouper, job->keys + i * width, number, false,
                              dealt->ids[job->runs[rows[i]]]);
        return GW_OK;
    }
    const gw_column *column;
    gw_status status = gw_dealt_read(dealt, index, &column, err);
    gw_item_words *items = &grouper->by_items[number];
    if (status == GW_OK && !gw_item_words_begin(items, column)) return gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        bool is_known;
        gw_item_word *item = gw_item_word_at(items, column, rows[i], &is_known);
        if (!is_known) {
            gw_value value;
            status = gw_dealt_value(dealt, index, column, rows[i], &value, err);
            item->is_absent = status != GW_OK || value.kind == GW_NULL;
            if (!item->is_absent) item->word = gw_grouper_word(grouper, &value);
        }
        gw_grouper_put_by(grouper, job->keys + i * width, number, item->is_absent, item->word);
    }
    return status;
}

static gw_status find_groups(const dealing *job, size_t first, size_t count, gw_error *err)
{
    gw_grouper *grouper = job->dealt.grouper;
    const gw_group_plan *plan = &grouper->plan;
    const uint32_t *rows = job->samples + first;
    const size_t width = grouper->keys.width;
    for (size_t i = 0; i < count; i++) {
        int64_t *key = job->keys + i * width;
        if (plan->buckets.length_ms) key[0] = gw_bucket_start(job->scale, job->buckets[rows[i]]);
        if (grouper->marks_nulls) key[width - 1] = 0;
        if (plan->has_zones) gw_grouper_put_zone(grouper, key, (uint32_t)job->xs[rows[i]]);
        if (plan->grid == 0) continue;
        key[grouper->first_place] = job->xs[rows[i]];
        key[grouper->first_place + 1] = job->ys[rows[i]];
    }
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < plan->by_count; i++)
        status = put_by(job, i, rows, count, err);
    if (status != GW_OK) return status;
    return gw_grouper_find_groups(grouper, job->keys, count, job->dealt.groups + first)
               ? GW_OK
               : gw_fail_memory(err);
}

static gw_status add_chosen(dealing *job, gw_error *err)
{
    gw_dealt_block *dealt = &job->dealt;
    dealt->group_count = 0;
    memset(dealt->sizes, 0, (dealt->block->rows + 1) * sizeof *dealt->sizes);
    if (!deal_by_place(job)) deal_by_hash(job);
    const size_t count = dealt->group_count;
    gw_status status = GW_OK;
    for (size_t done = 0; status == GW_OK && done < count; done += KEYS_AT_ONCE)
        status = find_groups(job, done + 1,
                             count - done < KEYS_AT_ONCE ? count - done : KEYS_AT_ONCE, err);
    return status == GW_OK && count ? gw_dealt_add_measures(dealt, err) : status;
}

/* Lists the rows' zones. Each row's `ys` tells where its own end in that list. */
static gw_status find_zones(dealing *job, gw_error *err)
{
    const gw_dealt_block *dealt = &job->dealt;
    gw_grouper *grouper = dealt->grouper;
    const gw_zoning *zoning = &grouper->options.zones;
    grouper->zones.count = 0;
    gw_status status = gw_cells_read(dealt->cells, grouper->plan.schema->geometry_index, err);
    for (size_t row = 0; status == GW_OK && row < dealt->block->rows; row++) {
        gw_point position;
        status = find_position(dealt, row, &position, err);
        if (dealt->block->chosen[row])
            status = zoning->find(zoning->ctx, position, NULL, &grouper->zones, err);
        job->ys[row] = (int64_t)grouper->zones.count;
    }
    return status;
}

/* A row counts in each of its zones: every row in its first, then those with a second, and so on.
 */
static gw_status add_by_zone(dealing *job, gw_error *err)
{
    gw_block *block = job->dealt.block;
    gw_status status = find_zones(job, err);
    const uint32_t *zones = job->dealt.grouper->zones.handles;
    job->parts[job->part_count++] = job->xs;
    for (int64_t turn = 0; status == GW_OK; turn++) {
        int64_t zone = -1;
        for (size_t row = 0; row < block->rows; row++) {
            const int64_t place = (row ? job->ys[row - 1] : 0) + turn;
            if ((block->chosen[row] = place < job->ys[row])) zone = zones[place];
            job->xs[row] = zone;
        }
        if (zone < 0) break;
        status = add_chosen(job, err);
    }
    return status;
}

gw_status gw_grouper_add_block(gw_grouper *self, const gw_cells *cells, gw_error *err)
{
    const gw_group_plan *plan = &self->plan;
    dealing job = {.dealt = {self, cells, .block = cells->block}};
    if (!make_room(&job)) return gw_fail_memory(err);
    gw_status status = plan->buckets.length_ms ? part_by_bucket(&job, err) : GW_OK;
    for (size_t i = 0; status == GW_OK && i < plan->by_count; i++)
        status = part_by_source(&job, plan->by[i].index, err);
    if (status == GW_OK && plan->grid > 0) status = part_by_cell(&job, err);
    if (status != GW_OK) return status;
    return plan->has_zones ? add_by_zone(&job, err) : add_chosen(&job, err);
}
