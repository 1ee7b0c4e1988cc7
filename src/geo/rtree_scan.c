/* Tests of all of a node's slots at once. The loops have a fixed length and no branches, so that
 * compilers turn them into whatever vector instructions the target has. */
#include "geo/rtree_node.h"

#include <float.h>
#include <string.h>

/* Defines gw_rtree_scan_NAME from NAME. On x86-64 it is compiled a second time, for AVX2.
 * The target_clones attribute would do this, but its resolver runs before TSan is ready. */
#ifdef __x86_64__
#define EXPORT_SCAN(type, name, parameters, arguments)                                             \
    __attribute__((target("avx2"))) static type name##_avx2 parameters                             \
    {                                                                                              \
        return name arguments;                                                                     \
    }                                                                                              \
    type gw_rtree_scan_##name parameters                                                           \
    {                                                                                              \
        return __builtin_cpu_supports("avx2") ? name##_avx2 arguments : name arguments;            \
    }
#else
#define EXPORT_SCAN(type, name, parameters, arguments)                                             \
    type gw_rtree_scan_##name parameters                                                           \
    {                                                                                              \
        return name arguments;                                                                     \
    }
#endif

/* GCC unrolls a loop only when told to. Clang, if told to, no longer vectorizes it. */
#ifdef __clang__
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 4")
#endif

/* A table, since SSE2 cannot shift each lane by its own amount. */
#define FOUR_BITS(first) 1U << (first), 2U << (first), 4U << (first), 8U << (first)
static const rtree_slots slot_bits[FANOUT] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),
                                              FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),
                                              FOUR_BITS(24), FOUR_BITS(28)};

ALWAYS_INLINE rtree_slots bit_if(int condition, int slot)
{
    return -(rtree_slots)condition & slot_bits[slot];
}

ALWAYS_INLINE rtree_matches matching(const rtree_node *node, const rtree_box *box)
{
    const float *west = node->rows[WEST], *east = node->rows[node->far_edges];
    const float *south = node->rows[SOUTH], *north = node->rows[node->far_edges + 1];
    const float *edge = box->edge;
    rtree_slots meeting = 0, inside = 0;
    for (int i = 0; i < FANOUT; i++) {
        meeting |= bit_if((east[i] >= edge[WEST]) & (west[i] <= edge[EAST]) &
                              (north[i] >= edge[SOUTH]) & (south[i] <= edge[NORTH]),
                          i);
        inside |= bit_if((west[i] > edge[WEST]) & (east[i] < edge[EAST]) &
                             (south[i] > edge[SOUTH]) & (north[i] < edge[NORTH]),
                         i);
    }
    return (rtree_matches){meeting & node_slots(node), inside & node_slots(node)};
}

ALWAYS_INLINE rtree_slots covering(const rtree_node *branch, const rtree_box *box)
{
    const float(*rows)[FANOUT] = branch->rows;
    const float *edge = box->edge;
    rtree_slots slots = 0;
    for (int i = 0; i < FANOUT; i++)
        slots |= bit_if((rows[WEST][i] <= edge[WEST]) & (rows[EAST][i] >= edge[EAST]) &
                            (rows[SOUTH][i] <= edge[SOUTH]) & (rows[NORTH][i] >= edge[NORTH]),
                        i);
    return slots & node_slots(branch);
}

/* Floats that are not negative order as their bits do, so the lowest bits can carry a slot. */
ALWAYS_INLINE int32_t with_slot(int32_t bits, int slot)
{
    return (bits & -FANOUT) | slot;
}

/* The cost is the growth of the square of width + height, which unlike area also tells flat boxes
 * apart. A little of the square itself is added: otherwise a wide node would take the items of the
 * small ones under it. */
ALWAYS_INLINE rtree_offer cheapest(const rtree_node *branch, const rtree_box *box)
{
    const float(*rows)[FANOUT] = branch->rows;
    const float *edge = box->edge;
    const int count = (int)branch->count;
    int32_t least = INT32_MAX;
    for (int i = 0; i < FANOUT; i++) {
        const float size = (rows[EAST][i] - rows[WEST][i]) + (rows[NORTH][i] - rows[SOUTH][i]);
        const float new_size =
            (greater(rows[EAST][i], edge[EAST]) - lesser(rows[WEST][i], edge[WEST])) +
            (greater(rows[NORTH][i], edge[NORTH]) - lesser(rows[SOUTH][i], edge[SOUTH]));
        const float cost = (new_size - size) * (new_size + size) + size * size / 1024;
        int32_t bits;
        memcpy(&bits, &cost, sizeof bits);
        const int32_t key = (with_slot(bits, i) | -(i >= count)) & INT32_MAX;
        least = key < least ? key : least;
    }
    return (rtree_offer){(uint32_t)least % FANOUT, (uint32_t)least / FANOUT};
}

ALWAYS_INLINE double rounding_error(float rounded)
{
    return fabsf(rounded) * (FLT_EPSILON / 2) + FLT_MIN;
}

ALWAYS_INLINE void unrounded(const rtree_node *node, gw_rtree_boxes *restrict boxes)
{
    const float *west = node->rows[WEST], *east = node->rows[node->far_edges];
    const float *south = node->rows[SOUTH], *north = node->rows[node->far_edges + 1];
    for (int i = 0; i < FANOUT; i++) {
        boxes->west[i] = west[i] - rounding_error(west[i]);
        boxes->south[i] = south[i] - rounding_error(south[i]);
        boxes->east[i] = east[i] + rounding_error(east[i]);
        boxes->north[i] = north[i] + rounding_error(north[i]);
    }
    boxes->count = node->count;
}

ALWAYS_INLINE void tickets(const rtree_node *node, const double *bounds,
                           rtree_tickets *restrict made)
{
    const int count = (int)node->count;
    for (int i = 0; i < FANOUT; i++) {
        uint64_t bits;
        memcpy(&bits, &bounds[i], sizeof bits);
        made->of[i] = (uint32_t)((with_slot((int32_t)(bits >> 32), i) | -(i >= count)) & INT32_MAX);
    }
}

/* Those before `from` wrap around, and so come last. */
ALWAYS_INLINE uint32_t next(const rtree_tickets *all, uint32_t from)
{
    uint32_t least = UINT32_MAX;
    UNROLLED
    for (int i = 0; i < FANOUT; i++)
        least = all->of[i] - from < least ? all->of[i] - from : least;
    return from + least;
}

EXPORT_SCAN(rtree_matches, matching, (const rtree_node *node, const rtree_box *box), (node, box))
EXPORT_SCAN(rtree_slots, covering, (const rtree_node *branch, const rtree_box *box), (branch, box))
EXPORT_SCAN(rtree_offer, cheapest, (const rtree_node *branch, const rtree_box *box), (branch, box))
EXPORT_SCAN(void, unrounded, (const rtree_node *node, gw_rtree_boxes *restrict boxes),
            (node, boxes))
EXPORT_SCAN(void, tickets,
            (const rtree_node *node, const double *bounds, rtree_tickets *restrict made),
            (node, bounds, made))
EXPORT_SCAN(uint32_t, next, (const rtree_tickets *all, uint32_t from), (all, from))
