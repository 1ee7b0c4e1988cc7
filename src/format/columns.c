#include "format/columns.h"

#include "base/arena.h"
#include "base/text.h"

gw_columns *gw_columns_new(void)
{
    gw_arena *arena = gw_arena_new();
    gw_columns *columns = arena ? gw_arena_alloc(arena, sizeof *columns) : NULL;
    if (!columns) {
        gw_arena_free(arena);
        return NULL;
    }
    columns->names[GW_OWN_ID] = gw_text_of("fid");
    columns->names[GW_OWN_GEOMETRY] = gw_text_of("geom");
    columns->count = GW_FIRST_NAMED_COLUMN;
    columns->arena = arena;
    return columns;
}

void gw_columns_free(gw_columns *columns)
{
    if (!columns) return;
    gw_id_map_free(&columns->by_name);
    gw_arena_free(columns->arena);
}

uint32_t gw_columns_find(const gw_columns *columns, gw_text name)
{
    uint32_t column;
    GW_ID_MAP_FIND(&columns->by_name, gw_key_hash(name), column,
                   gw_text_equals(columns->names[column], name));
    return column;
}

gw_status gw_columns_add(gw_columns *columns, gw_text name, uint32_t *column, gw_error *err)
{
    if ((*column = gw_columns_find(columns, name)) != GW_NO_NUMBER) return GW_OK;
    if (columns->count == GW_MAX_COLUMNS)
        return gw_fail(err, GW_ERR_INVALID, "with '%.*s' there are more than %d different columns",
                       GW_QUOTED(name), GW_MAX_ATTRIBUTES);
    if (name.size > GW_MAX_COLUMN_NAME)
        return gw_fail(err, GW_ERR_INVALID, "the column name '%.*s...' is longer than %d bytes",
                       GW_QUOTED(name), GW_MAX_COLUMN_NAME);
    name.data = gw_arena_copy(columns->arena, name.data, name.size);
    if (!name.data || !gw_id_map_reserve(&columns->by_name, 1)) return gw_fail_memory(err);
    *column = columns->count++;
    gw_id_map_add(&columns->by_name, gw_key_hash(name), *column);
    columns->names[*column] = name;
    return GW_OK;
}

void gw_columns_declare(gw_columns *columns, uint32_t column, gw_attribute type)
{
    __typeof__(*columns->declared) *known = &columns->declared[column];
    if (!type.kind) return;
    if (type.kind != GW_LIST && type.kind != GW_MAP) type.key_kind = type.item_kind = GW_NULL;
    known->is_disputed |=
        known->kind && (known->kind != type.kind || known->key_kind != type.key_kind ||
                        known->item_kind != type.item_kind);
    known->kind = known->is_disputed ? GW_NULL : type.kind;
    known->key_kind = type.key_kind;
    known->item_kind = type.item_kind;
}
