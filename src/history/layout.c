#include "history/layout.h"

#include "base/sort.h"
#include "geo/geometry.h"
#include "geo/rtree.h"

#include <math.h>
#include <stdlib.h>

enum {
    BLOCK_ROWS = 2048,
    RUNS_PER_BLOCK = 384,
    LEAST_RUNS_PER_BLOCK = 8, /* Longer runs are split. */
    BLOCK_SIZE = 256 << 10, /* Of its values. A block or a run ends early once it is this large. */
    STEP_SAMPLES = 512,
    JUMP_IN_STEPS = 8
};

gw_status gw_contents_add(gw_contents *contents, gw_strand strand, gw_error *err)
{
    if (!GW_RESERVE(contents->strands, contents->strand_capacity, contents->strand_count + 1))
        return gw_fail_memory(err);
    contents->strands[contents->strand_count++] = strand;
    contents->version_count += strand.count;
    return GW_OK;
}

static double step_between(const gw_entry *a, const gw_entry *b)
{
    if (!(a->flags & b->flags & GW_ENTRY_HAS_BOUNDS)) return 0;
    const double across = fabs(a->bounds.west - b->bounds.west),
                 up = fabs(a->bounds.south - b->bounds.south);
    return across > up ? across : up;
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

typedef struct {
    gw_planned_run *runs;
    gw_rtree_item *boxes; /* Of the runs that have one. */
    size_t count, capacity, box_count, box_capacity;
} run_list;

static bool add_run(run_list *list, gw_planned_run run, const gw_box *box)
{
    if (!GW_RESERVE(list->runs, list->capacity, list->count + 1) ||
        !GW_RESERVE(list->boxes, list->box_capacity, list->box_count + 1))
        return false;
    if (box->west <= box->east)
        list->boxes[list->box_count++] = (gw_rtree_item){*box, (uint32_t)list->count};
    list->runs[list->count++] = run;
    return true;
}

static bool cut_strand(run_list *list, const gw_entry *entries, const gw_strand *strand,
                       size_t longest, double jump)
{
    for (uint32_t at = strand->first, end = at + strand->count; at < end;) {
        gw_planned_run run = {.first = at};
        gw_box box = {INFINITY, INFINITY, -INFINITY, -INFINITY};
        do {
            run.count++;
            run.size += entries[at].value_size;
            if (entries[at].flags & GW_ENTRY_HAS_BOUNDS) gw_box_include(&box, &entries[at].bounds);
        } while (++at < end && (strand->is_indivisible ||
                                (run.count < longest && run.size < BLOCK_SIZE &&
                                 !(step_between(&entries[at - 1], &entries[at]) > jump))));
        run.hands_over = at < end;
        if (!add_run(list, run, &box)) return false;
    }
    return true;
}

/* Runs with no geometry come last. */
static bool order_runs(gw_layout *layout, const run_list *list, size_t group)
{
    uint32_t *order = malloc((list->count + 1) * sizeof *order);
    layout->runs = calloc(list->count + 1, sizeof *layout->runs);
    const bool done =
        order && layout->runs && gw_rtree_order(list->boxes, list->box_count, group, order);
    for (size_t i = 0; done && i < list->box_count; i++)
        layout->runs[layout->run_count++] = list->runs[order[i]];
    for (size_t i = 0, placed = 0; done && i < list->count; i++) {
        if (placed < list->box_count && list->boxes[placed].handle == i)
            placed++;
        else
            layout->runs[layout->run_count++] = list->runs[i];
    }
    free(order);
    return done;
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

gw_status gw_layout_plan(gw_layout *layout, const gw_contents *contents, gw_error *err)
{
    *layout = (gw_layout){0};
    const size_t block_rows = contents->block_rows ? contents->block_rows : BLOCK_ROWS;
    const double jump = jump_length(contents);
    run_list list = {0};
    bool done = true;
    for (size_t i = 0; done && i < contents->strand_count; i++)
        done = cut_strand(&list, contents->entries->all, &contents->strands[i],
                          block_rows / LEAST_RUNS_PER_BLOCK + 2, jump);
    size_t group = block_rows * list.count / contents->version_count + 1;
    if (group > RUNS_PER_BLOCK) group = RUNS_PER_BLOCK;
    done = done && order_runs(layout, &list, group) && cut_blocks(layout, group, 2 * block_rows);
    free(list.runs);
    free(list.boxes);
    return done ? GW_OK : gw_fail_memory(err);
}

void gw_layout_free(gw_layout *layout)
{
    free(layout->runs);
    free(layout->block_starts);
}
