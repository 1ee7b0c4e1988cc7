/* Packs an R-tree from the top, by cutting the items in two again and again. Cuts need only be
 * near the middle, so most take one pass over their items. */
#include "geo/rtree_node.h"

#include "base/pages.h"

#include <stdlib.h>

enum {
    PACKED_FILL = FANOUT * 13 / 16, /* Leaves room for arrivals. */
    MOST_SAMPLES = 31
};

/* Twice the centre. */
static float position(const rtree_entry *entry, int axis)
{
    return entry->box.edge[axis] + entry->box.edge[axis + EAST];
}

/* Steps of the golden ratio spread evenly, and fall in with no pattern of the input. */
static size_t sample_index(uint32_t sample, size_t count)
{
    return (size_t)((uint64_t)((sample + 1) * 0x9E3779B9U) * count >> 32);
}

static int longer_axis(const rtree_entry *entries, size_t count)
{
    const bool all = count <= FANOUT + 1;
    rtree_box centres = {{INFINITY, INFINITY, -INFINITY, -INFINITY}};
    for (uint32_t i = 0; i < (all ? count : FANOUT); i++) {
        const rtree_entry *entry = &entries[all ? i : sample_index(i, count)];
        const float x = position(entry, WEST), y = position(entry, SOUTH);
        centres = box_union(centres, (rtree_box){{x, y, x, y}});
    }
    const float *edge = centres.edge;
    return edge[EAST] - edge[WEST] >= edge[NORTH] - edge[SOUTH] ? WEST : SOUTH;
}

/* The position of an entry with about `rank` others before it. */
static float estimate_pivot(const rtree_entry *entries, size_t count, int axis, size_t rank)
{
    const uint32_t sample_count = count > 256 ? MOST_SAMPLES : count > 16 ? 7 : 1;
    float samples[MOST_SAMPLES];
    for (uint32_t i = 0; i < sample_count; i++) {
        float sample = position(&entries[sample_index(i, count)], axis);
        for (uint32_t j = 0; j < i; j++) { /* An insertion sort with no branch to mispredict. */
            const float other = samples[j];
            samples[j] = lesser(other, sample);
            sample = greater(other, sample);
        }
        samples[i] = sample;
    }
    return samples[rank * sample_count / (count + 1)];
}

/* Moves the entries before `pivot` to the front, and counts them. */
static size_t partition(rtree_entry *entries, size_t count, int axis, float pivot)
{
    size_t before = 0;
    for (size_t i = 0; i < count; i++) {
        const bool is_before = position(&entries[i], axis) < pivot;
        const rtree_entry entry = entries[i];
        entries[i] = entries[before];
        entries[before] = entry;
        before += is_before;
    }
    return before;
}

size_t gw_rtree_divide(rtree_entry *entries, size_t count, size_t least, size_t most)
{
    const int axis = longer_axis(entries, count);
    const size_t middle = (least + most) / 2;
    size_t low = 0, high = count; /* Two cuts already made, with `middle` between them. */
    while (low < least && high > most) {
        rtree_entry *part = entries + low;
        const float pivot = estimate_pivot(part, high - low, axis, middle - low);
        size_t cut = low + partition(part, high - low, axis, pivot);
        if (cut == low) { /* Entries level with the pivot can be cut anywhere. */
            cut += partition(part, high - low, axis, nextafterf(pivot, INFINITY));
            if (cut >= middle) return middle;
        }
        *(cut <= middle ? &low : &high) = cut;
    }
    return low >= least ? low : high;
}

typedef struct {
    gw_rtree *tree;
    rtree_shape shape;
    rtree_box extent;
} packing;

static size_t power(size_t base, uint32_t exponent)
{
    return exponent ? base * power(base, exponent - 1) : 1;
}

static rtree_entry pack_node(const packing *job, rtree_entry *items, size_t count, uint32_t level);

/* Shares items among `node_count` new nodes of `level`, none too full or too thin. */
static void pack_siblings(const packing *job, rtree_entry *items, size_t count, uint32_t level,
                          rtree_entry *nodes, size_t node_count)
{
    if (node_count == 1) {
        *nodes = pack_node(job, items, count, level);
        return;
    }
    const size_t left = node_count / 2, right = node_count - left;
    const size_t share = power(PACKED_FILL, level);
    const size_t thinnest = PACKED_FILL / 2 * share, fullest = FANOUT * share;
    const size_t even = count * left / node_count, leeway = even / 8;
    size_t least = even - leeway, most = even + leeway;
    if (count - least > right * fullest) least = count - right * fullest;
    if (count - most < right * thinnest) most = count - right * thinnest;
    if (least < left * thinnest) least = left * thinnest;
    if (most > left * fullest) most = left * fullest;
    const size_t cut = gw_rtree_divide(items, count, least, most);
    pack_siblings(job, items, cut, level, nodes, left);
    pack_siblings(job, items + cut, count - cut, level, nodes + left, right);
}

static rtree_entry pack_node(const packing *job, rtree_entry *items, size_t count, uint32_t level)
{
    const rtree_id id = gw_rtree_node_new(job->tree, job->shape, level);
    if (!level) return gw_rtree_node_fill(job->tree, id, items, count, &job->extent);
    rtree_entry children[FANOUT];
    const size_t share = power(PACKED_FILL, level), child_count = (count + share - 1) / share;
    pack_siblings(job, items, count, level - 1, children, child_count);
    return gw_rtree_node_fill(job->tree, id, children, child_count, &job->extent);
}

static bool pack_tree(gw_rtree *tree, rtree_shape shape, rtree_entry *items, size_t count)
{
    const size_t leaves = count / (PACKED_FILL / 2) + 1,
                 branches = leaves / (PACKED_FILL / 2 - 1) + 1;
    if (!gw_rtree_reserve_nodes(tree, shape, leaves + branches) ||
        !gw_rtree_reserve_nodes(tree, BOXES, branches))
        return false;
    packing job = {tree, shape, EMPTY_BOX};
    for (size_t i = 0; i < count; i++)
        job.extent = box_union(job.extent, items[i].box);
    uint32_t level = 0;
    while (count > FANOUT * power(PACKED_FILL, level))
        level++;
    tree->roots[shape] = pack_node(&job, items, count, level).ref;
    return true;
}

gw_rtree *gw_rtree_build(const gw_rtree_item *items, size_t count)
{
    gw_rtree *tree = calloc(1, sizeof *tree);
    const size_t scratch_size = (count + 1) * sizeof(rtree_entry);
    rtree_entry *entries = gw_pages_grow(NULL, 0, scratch_size);
    bool built = tree && entries && gw_rtree_reserve_places(tree, items, count);
    if (built) {
        size_t points = 0, boxes = 0;
        for (size_t i = 0; i < count; i++) {
            const rtree_box box = box_rounded(&items[i].box);
            entries[box_shape(&box) == POINTS ? points++ : count - ++boxes] =
                (rtree_entry){box, items[i].handle};
        }
        built = pack_tree(tree, POINTS, entries, points) &&
                pack_tree(tree, BOXES, entries + points, boxes);
    }
    gw_pages_free(entries, scratch_size);
    if (built) return tree;
    gw_rtree_free(tree);
    return NULL;
}
