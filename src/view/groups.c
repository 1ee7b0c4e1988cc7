#include "view/groups.h"

#include "aggregate/grid.h"
#include "base/pages.h"
#include "feature/schema.h"
#include "view/group_plan.h"

#include <stdlib.h>

const gw_schema *gw_groups_schema(const gw_groups *groups)
{
    return groups->schema;
}

bool gw_groups_can_gather(const gw_groups *groups, size_t attribute)
{
    const gw_kind kind = groups->schema->attributes[attribute].kind;
    return !groups->columns[attribute].nulls &&
           (kind == GW_LONG || kind == GW_DOUBLE || kind == GW_DATE || kind == GW_TIMESTAMP);
}

void gw_groups_gather(const gw_groups *groups, size_t attribute, size_t first, size_t count,
                      int64_t *values)
{
    const int64_t *words = groups->columns[attribute].words;
    const uint64_t *order = groups->order + first;
    for (size_t i = 0; i < count; i++)
        values[i] = words[order[i]];
}

static void read_value(const gw_group_column *column, gw_kind kind, size_t group, gw_value *value)
{
    value->kind = kind;
    if (column->nulls && column->nulls[group])
        *value = (gw_value){0};
    else if (column->values)
        *value = column->values[column->words[group]];
    else if (kind == GW_BOOLEAN)
        value->boolean = column->words[group] != 0;
    else
        value->integer = column->words[group];
}

/* Adds one to the digits, which have a 0 before them, and returns where they then begin. */
static char *count_up(char *first, char *last)
{
    for (; *last == '9'; last--)
        *last = '0';
    ++*last;
    return last < first ? last : first;
}

void gw_groups_each(const gw_groups *groups, gw_feature_fn visit, void *ctx)
{
    enum { AHEAD = 8 };
    const gw_schema *schema = groups->schema;
    const size_t stored = schema->attribute_count - (groups->grid > 0);
    gw_value values[GW_MOST_GROUP_COLUMNS];
    const gw_value *cell = &values[groups->cell_column];
    gw_outline_room room;
    char digits[] = "000000000000", *const last = digits + sizeof digits - 2, *id = last;
    gw_feature feature = {.schema = schema, .distance_m = NAN, .values = values};
    for (size_t row = 0; row < groups->row_count; row++) {
        for (size_t i = 0; i < stored; i++) {
            const gw_group_column *column = &groups->columns[i];
            if (row + AHEAD < groups->row_count)
                __builtin_prefetch(&column->words[groups->order[row + AHEAD]]);
            read_value(column, schema->attributes[i].kind, groups->order[row], &values[i]);
        }
        if (groups->grid > 0)
            values[stored] = (gw_value){
                GW_GEOMETRY, .geometry = gw_grid_outline(
                                 (gw_point){(double)cell[0].integer, (double)cell[1].integer},
                                 groups->grid, &schema->crs, &room)};
        feature.id = id = count_up(id, last);
        if (!visit(&feature, ctx)) break;
    }
}

void gw_groups_free(gw_groups *groups)
{
    if (!groups) return;
    for (size_t i = 0; groups->columns && i < groups->schema->attribute_count; i++) {
        const gw_group_column *column = &groups->columns[i];
        GW_FREE_PAGES(column->words, column->word_capacity);
        GW_FREE_PAGES(column->nulls, groups->count);
        GW_FREE_PAGES(column->values, column->value_count);
    }
    GW_FREE_PAGES(groups->order, groups->count);
    gw_arena_free(groups->arena);
    gw_schema_free(groups->schema);
    free(groups);
}
