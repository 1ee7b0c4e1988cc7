#include "geo/rtree_node.h"

#include "base/pages.h"

#include <string.h>

struct gw_rtree_order {
    size_t size, count;
    rtree_entry entries[];
};

gw_rtree_order *gw_rtree_order_new(size_t most)
{
    const size_t size = sizeof(gw_rtree_order) + most * sizeof(rtree_entry);
    gw_rtree_order *order = gw_pages_grow(NULL, 0, size);
    if (order) order->size = size;
    return order;
}

void gw_rtree_order_add(gw_rtree_order *order, const gw_box *box, uint32_t handle)
{
    order->entries[order->count++] = (rtree_entry){box_rounded(box), handle};
}

static void gather(rtree_entry *entries, size_t count, size_t group)
{
    if (count <= group || group == 0) return;
    const size_t half = (count + group - 1) / group / 2 * group;
    gw_rtree_divide(entries, count, half, half);
    gather(entries, half, group);
    gather(entries + half, count - half, group);
}

/* The handles take the place of the first entries. */
const uint32_t *gw_rtree_order_finish(gw_rtree_order *order, size_t group)
{
    gather(order->entries, order->count, group);
    uint32_t *handles = (uint32_t *)order->entries;
    for (size_t i = 0; i < order->count; i++)
        memcpy(&handles[i], &order->entries[i].ref, sizeof *handles);
    return handles;
}

void gw_rtree_order_free(gw_rtree_order *order)
{
    if (order) gw_pages_free(order, order->size);
}
