#include "history/layout.h"

#include "base/pages.h"
#include "base/sort.h"
#include "geo/rtree.h"

#include <math.h>
#include <stdlib.h>

enum {
    BLOCK_ROWS = 2048,
    LEAST_RUNS_PER_BLOCK = 8, /* Longer runs are split. */
    BLOCK_SIZE = 256 << 10, /* Of its values. A block or a run ends early once it is this large. */
    STEP_SAMPLES = 512,
    JUMP_IN_STEPS = 8
};

gw_status gw_contents_add(gw_contents *contents, gw_strand strand, gw_error *err)
{
    if (!GW_RESERVE_PAGES(contents->strands, contents->strand_capacity, contents->strand_count + 1))
        return gw_fail_memory(err);
    contents->strands[contents->strand_count++] = strand;
    contents->version_count += strand.count;
    return GW_OK;
}

void gw_contents_free(gw_contents *contents)
{
    GW_FREE_PAGES(contents->strands, contents->strand_capacity);
    contents->strands = NULL;
    contents->strand_capacity = 0;
}

static double step_between(const gw_entry *a, const gw_entry *b)
{
    if (!(a->flags & b->flags & GW_ENTRY_HAS_BOUNDS)) return 0;
    const float across = fabsf(a->bounds.west - b->bounds.west),
                up = fabsf(a->bounds.south - b->bounds.south);
    const float step = across > up ? across : up;
    return step > 0 ? step : 0; /* Edges beyond a float's range give no number. */
}

/* How long a step must be to count as a jump, which would stretch a block's box too much: several
 * ordinary steps, and no less than features typically lie apart. */
static double jump_length(const gw_contents *contents)
{
    double steps[STEP_SAMPLES], gaps[STEP_SAMPLES];
    size_t count = 0;
    const gw_entry *entries = contents->entries->all;
    for (uint64_t i = 0; i < STEP_SAMPLES && i < contents->version_count; i++) {
        const uint64_t dice = (i + 1) * 2654435761U;
        const gw_strand *strand = &contents->strands[dice % contents->strand_count],
                        *other = &contents->strands[(dice >> 8) % contents->strand_count];
        if (strand->count < 2) continue;
        const gw_entry *entry = &entries[strand->first + (dice >> 4) % (strand->count - 1)];
        steps[count] = step_between(entry, entry + 1);
        gaps[count++] = step_between(entry, &entries[other->first]);
    }
    if (count == 0) return INFINITY;
    qsort(steps, count, sizeof *steps, gw_double_order);
    qsort(gaps, count, sizeof *gaps, gw_double_order);
    const double apart = gaps[count / 10] / sqrt((double)contents->strand_count);
    /* Where a usual step is as long as a usual gap, every step is a jump. */
    if (steps[count / 2] > gaps[count / 10] && gaps[count / 10] > 0) return apart;
    return fmax(JUMP_IN_STEPS * steps[count * 19 / 20], apart);
}

/* It has room for a run of each version. Those with no geometry fill it from the end. */
typedef struct {
    gw_planned_run *runs;
    size_t capacity, placed, placeless;
    gw_rtree_order *order;
} run_list;

static void add_run(run_list *list, gw_planned_run run, const gw_rough_box *bounds)
{
    const gw_box box = gw_box_of_rough(bounds);
    if (box.west > box.east) {
        list->runs[list->capacity - ++list->placeless] = run;
        return;
    }
    gw_rtree_order_add(list->order, &box, (uint32_t)list->placed);
    list->runs[list->placed++] = run;
}

static void cut_strand(run_list *list, const gw_entry *entries, const gw_strand *strand,
                       size_t longest, double jump)
{
    for (uint32_t at = strand->first, end = at + strand->count; at < end;) {
        const uint32_t first = at;
        uint32_t size = 0;
        gw_rough_box box = GW_NO_ROUGH_BOX;
        do {
            size += entries[at].value_size;
            gw_rough_box_include(&box, &entries[at].bounds);
        } while (++at < end && (strand->is_indivisible ||
                                (at - first < longest && size < BLOCK_SIZE &&
                                 !(step_between(&entries[at - 1], &entries[at]) > jump))));
        add_run(list, (gw_planned_run){first, at - first, size & INT32_MAX, at < end}, &box);
    }
}

/* Runs with no geometry come last. */
static bool order_runs(gw_layout *layout, const run_list *list, size_t group)
{
    layout->run_count = list->placed + list->placeless;
    layout->runs = gw_pages_grow(NULL, 0, layout->run_count * sizeof *layout->runs);
    if (!layout->runs) return false;
    const uint32_t *order = gw_rtree_order_finish(list->order, group);
    for (size_t i = 0; i < list->placed; i++)
        layout->runs[i] = list->runs[order[i]];
    for (size_t i = 0; i < list->placeless; i++)
        layout->runs[list->placed + i] = list->runs[list->capacity - 1 - i];
    return true;
}

static bool cut_blocks(gw_layout *layout, size_t group, size_t most_rows)
{
    size_t capacity = 0;
    for (size_t i = 0, rows = 0, size = 0;; i++) {
        if (i % group == 0 || i == layout->run_count || rows >= most_rows || size >= BLOCK_SIZE) {
            if (!GW_RESERVE(layout->block_starts, capacity, layout->block_count + 1)) return false;
            layout->block_starts[layout->block_count] = (uint32_t)i;
            if (i == layout->run_count) return true;
            layout->block_count++;
            rows = size = 0;
        }
        rows += layout->runs[i].count;
        size += layout->runs[i].size;
    }
}

gw_status gw_layout_plan(gw_layout *layout, gw_contents *contents, gw_error *err)
{
    *layout = (gw_layout){0};
    const size_t block_rows = contents->block_rows ? contents->block_rows : BLOCK_ROWS;
    const double jump = jump_length(contents);
    const size_t most = contents->version_count;
    run_list list = {gw_pages_grow(NULL, 0, most * sizeof *list.runs), most,
                     .order = gw_rtree_order_new(most)};
    bool done = list.runs && list.order;
    for (size_t i = 0; done && i < contents->strand_count; i++)
        cut_strand(&list, contents->entries->all, &contents->strands[i],
                   block_rows / LEAST_RUNS_PER_BLOCK + 2, jump);
    gw_contents_free(contents);
    size_t group = block_rows * (list.placed + list.placeless) / contents->version_count + 1;
    if (group > GW_MOST_BLOCK_RUNS) group = GW_MOST_BLOCK_RUNS;
    done = done && order_runs(layout, &list, group) && cut_blocks(layout, group, 2 * block_rows);
    GW_FREE_PAGES(list.runs, list.capacity);
    gw_rtree_order_free(list.order);
    return done ? GW_OK : gw_fail_memory(err);
}

void gw_layout_free(gw_layout *layout)
{
    GW_FREE_PAGES(layout->runs, layout->run_count);
    free(layout->block_starts);
}
