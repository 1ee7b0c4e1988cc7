#include "format/columns.h"

#include "base/arena.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/text.h"

#include <stdlib.h>

gw_columns *gw_columns_new(void)
{
    gw_columns *columns = calloc(1, sizeof *columns);
    if (!columns) return NULL;
    columns->names[GW_OWN_ID] = gw_text_of("fid");
    columns->names[GW_OWN_GEOMETRY] = gw_text_of("geom");
    columns->count = GW_FIRST_NAMED_COLUMN;
    columns->seed = gw_random();
    columns->arena = gw_arena_new();
    if (columns->arena) return columns;
    free(columns);
    return NULL;
}

void gw_columns_free(gw_columns *columns)
{
    if (columns) gw_arena_free(columns->arena);
    free(columns);
}

/* The slot that holds the name, or the free one where it belongs. */
static size_t slot_of(const gw_columns *columns, gw_text name)
{
    size_t slot = gw_hash(name.data, name.size, columns->seed) % GW_COUNT_OF(columns->slots);
    while (columns->slots[slot] && !gw_text_equals(columns->names[columns->slots[slot]], name))
        slot = (slot + 1) % GW_COUNT_OF(columns->slots);
    return slot;
}

bool gw_columns_find(const gw_columns *columns, gw_text name, uint32_t *column)
{
    *column = columns->slots[slot_of(columns, name)];
    return *column != 0;
}

gw_status gw_columns_add(gw_columns *columns, gw_text name, uint32_t *column, gw_error *err)
{
    if (gw_columns_find(columns, name, column)) return GW_OK;
    if (columns->count == GW_MAX_COLUMNS)
        return gw_fail(err, GW_ERR_INVALID, "with '%.*s' there are more than %d different columns",
                       GW_QUOTED(name), GW_MAX_ATTRIBUTES);
    if (name.size > GW_MAX_COLUMN_NAME)
        return gw_fail(err, GW_ERR_INVALID, "the column name '%.*s...' is longer than %d bytes",
                       GW_QUOTED(name), GW_MAX_COLUMN_NAME);
    name.data = gw_arena_copy(columns->arena, name.data, name.size);
    if (!name.data) return gw_fail_memory(err);
    *column = columns->count++;
    columns->slots[slot_of(columns, name)] = (uint16_t)*column;
    columns->names[*column] = name;
    return GW_OK;
}
