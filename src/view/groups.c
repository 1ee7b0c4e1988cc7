#include "view/groups.h"

#include "aggregate/grid.h"
#include "base/pages.h"
#include "base/parallel.h"
#include "feature/schema.h"

#include <stdlib.h>

enum { AHEAD = 8 };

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

typedef struct {
    const gw_groups *groups;
    size_t first, rows;
    const gw_gathered *columns;
    _Atomic ptrdiff_t left;
} gathering;

static void gather_share(size_t thread, void *ctx)
{
    (void)thread;
    gathering *job = ctx;
    const uint64_t *order = job->groups->order + job->first;
    for (ptrdiff_t next; (next = --job->left) >= 0;) {
        const int64_t *words = job->groups->columns[job->columns[next].attribute].words;
        int64_t *values = job->columns[next].values;
        for (size_t i = 0, rows = job->rows; i < rows; i++)
            values[i] = words[order[i]];
    }
}

void gw_groups_gather(const gw_groups *groups, size_t first, size_t rows,
                      const gw_gathered *columns, size_t count)
{
    enum { WORTH_THREADS = 1 << 16 };
    gw_run_in_parallel(rows < WORTH_THREADS ? 1 : gw_threads_for(count, 1), gather_share,
                       &(gathering){groups, first, rows, columns, (ptrdiff_t)count});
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

/* Later rows' words, then their values, then their texts. */
__attribute__((always_inline)) static inline void prefetch(const gw_group_column *column,
                                                           const uint64_t *order)
{
    __builtin_prefetch(&column->words[order[3 * AHEAD]]);
    if (!column->values) return;
    __builtin_prefetch(&column->values[column->words[order[2 * AHEAD]]]);
    __builtin_prefetch(column->values[column->words[order[AHEAD]]].text.data);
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
            if (row + 3 * AHEAD < groups->row_count) prefetch(column, groups->order + row);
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
