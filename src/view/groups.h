/* Finished groups, as columns. They stay in the order in which they were met, beside a list that
 * gives the order of the result. */
#ifndef GW_VIEW_GROUPS_H
#define GW_VIEW_GROUPS_H

#include "feature/schema.h"
#include "view/group_plan.h"

/* Its arrays are pages. */
typedef struct {
    int64_t *words; /* By group: a number's bits, a Boolean, or an index into `values`. */
    bool *nulls;    /* By group. NULL if there are none. */
    gw_value *values;
    size_t word_capacity, value_count;
} gw_group_column;

struct gw_groups {
    gw_schema *schema;
    gw_group_column *columns; /* One for each attribute. That of a grid's outlines is empty. */
    gw_arena *arena;          /* Holds those, and what the values point to. */
    size_t count, row_count;  /* Before and after the limit. */
    uint64_t *order;          /* By row: its group. */
    double grid;              /* 0, or the side of the cells, */
    size_t cell_column;       /* whose x is here, before their y. */
};

/* Whether a value of that kind is its own word. */
static inline bool gw_kind_is_word(gw_kind kind)
{
    return kind >= GW_INTEGER && kind <= GW_TIMESTAMP;
}

/* Of a value that is its own word. */
static inline int64_t gw_value_word(const gw_value *value)
{
    return value->kind == GW_BOOLEAN ? value->boolean : value->integer;
}

/* Once its columns are filled. Keys that are no attributes are passed over. */
gw_status gw_groups_sort(gw_groups *groups, const gw_sort_key *keys, size_t key_count, size_t limit,
                         gw_error *err);

/* Whether the attribute's values are 64-bit numbers or times, none of them null. */
bool gw_groups_can_gather(const gw_groups *groups, size_t attribute);

typedef struct {
    size_t attribute;
    int64_t *values;
} gw_gathered;

/* Copies such columns, for `rows` rows from `first` on. Long ones are shared among the cores. */
void gw_groups_gather(const gw_groups *groups, size_t first, size_t rows,
                      const gw_gathered *columns, size_t count);

#endif
