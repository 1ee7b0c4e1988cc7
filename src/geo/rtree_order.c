#include "geo/rtree_node.h"

#include <stdlib.h>

static void gather(rtree_entry *entries, size_t count, size_t group)
{
    if (count <= group || group == 0) return;
    const size_t half = (count + group - 1) / group / 2 * group;
    gw_rtree_divide(entries, count, half, half);
    gather(entries, half, group);
    gather(entries + half, count - half, group);
}

bool gw_rtree_order(const gw_rtree_item *items, size_t count, size_t group, uint32_t *handles)
{
    rtree_entry *entries = malloc((count + 1) * sizeof *entries);
    if (!entries) return false;
    for (size_t i = 0; i < count; i++)
        entries[i] = (rtree_entry){box_rounded(&items[i].box), items[i].handle};
    gather(entries, count, group);
    for (size_t i = 0; i < count; i++)
        handles[i] = entries[i].ref;
    free(entries);
    return true;
}
