#include "table.h"

#include "base/arena.h"
#include "base/text.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "geo/geometry.h"

enum { MOST_ROWS = 256, MOST_COLUMNS = 16 };

static struct {
    gw_arena *arena;
    gw_schema *schema;
    gw_feature features[MOST_ROWS];
    size_t count;
    gw_filter *filter;
    gw_predicate *predicate;
} table;

static gw_text take_cell(const char **row)
{
    const gw_text cell = {*row, strcspn(*row, "|")};
    *row += cell.size + (cell.data[cell.size] == '|');
    return cell;
}

static void add_row(const char *row)
{
    cr_assert(table.count < MOST_ROWS && table.schema->attribute_count <= MOST_COLUMNS);
    const gw_text id = take_cell(&row);
    gw_value values[MOST_COLUMNS] = {0};
    size_t count = 0;
    for (; *row; count++) {
        const gw_text cell = take_cell(&row);
        if (cell.size)
            ASSERT_OK(gw_value_parse(&table.schema->attributes[count], cell, table.arena,
                                     &values[count], &failure));
    }
    gw_buffer packed = {0};
    ASSERT_OK(gw_attributes_pack(table.schema, values, count, &packed, &failure));
    table.features[table.count++] =
        (gw_feature){.schema = table.schema,
                     .id = gw_arena_copy(table.arena, id.data, id.size),
                     .packed = gw_arena_copy(table.arena, packed.data, packed.size)};
    gw_buffer_free(&packed);
}

void table_fill(const char *spec, const char *const *rows)
{
    table_free();
    table.arena = gw_arena_new();
    const gw_type_options options = {.name = "things", .spec = spec};
    ASSERT_OK(gw_schema_new(&options, "things", 1, &table.schema, &failure));
    for (; *rows; rows++)
        add_row(*rows);
}

static void free_filter(void)
{
    gw_predicate_free(table.predicate);
    gw_filter_free(table.filter);
    table.predicate = NULL;
    table.filter = NULL;
}

void table_free(void)
{
    free_filter();
    gw_schema_free(table.schema);
    gw_arena_free(table.arena);
    memset(&table, 0, sizeof table);
}

const gw_schema *table_schema(void)
{
    return table.schema;
}

const gw_feature *table_feature(size_t index)
{
    return &table.features[index];
}

gw_status table_compile(const char *filter, const gw_crs *crs, gw_predicate **predicate)
{
    free_filter();
    gw_status status = gw_filter_parse(filter, &table.filter, &failure);
    if (status == GW_OK)
        status = gw_predicate_compile(table.filter, table.schema, crs, &table.predicate, &failure);
    *predicate = table.predicate;
    return status;
}

static bool in_reach(gw_probe reach, const gw_feature *feature)
{
    for (size_t i = 0; i < reach.id_count; i++)
        if (gw_text_equals(reach.ids[i], gw_text_of(feature->id))) return true;
    const gw_value geometry = gw_feature_geometry(feature);
    gw_box bounds;
    if (geometry.kind == GW_GEOMETRY && gw_geometry_bounds(&geometry.geometry, &bounds))
        for (size_t i = 0; i < reach.box_count; i++)
            if (gw_box_meets(&reach.boxes[i], &bounds)) return true;
    return reach.all;
}

const char *matching_in(const char *crs, const char *filter)
{
    gw_crs parsed;
    ASSERT_OK(gw_crs_parse(crs, &parsed, &failure));
    gw_predicate *predicate = NULL;
    if (table_compile(filter, crs ? &parsed : NULL, &predicate) != GW_OK)
        return formatted("%s", failure.message);
    gw_buffer ids = {0};
    for (size_t i = 0; i < table.count; i++) {
        const gw_feature *feature = &table.features[i];
        bool matches = false;
        if (gw_predicate_test(predicate, feature, &matches, &failure) != GW_OK)
            cr_assert_fail("%.200s: %s", filter, failure.message);
        if (!matches) continue;
        if (!in_reach(gw_predicate_probe(predicate), feature))
            cr_assert_fail("%.2000s: %s is out of reach", filter, feature->id);
        gw_buffer_add_string(&ids, feature->id);
    }
    const char *joined = formatted("%s", gw_buffer_string(&ids));
    gw_buffer_free(&ids);
    return joined;
}

const char *matching(const char *filter)
{
    return matching_in(NULL, filter);
}

const char *refusal(const char *filter)
{
    gw_predicate *predicate = NULL;
    return table_compile(filter, NULL, &predicate) == GW_ERR_INVALID
               ? formatted("%s", failure.message)
               : "(not refused)";
}

void expect_ids(const char *filter, const char *ids)
{
    const char *found = matching(filter);
    cr_expect_str_eq(found, ids, "%.200s: expected [%s], got [%s]", filter, ids, found);
}

void expect_refusal(const char *filter, const char *words)
{
    const char *message = refusal(filter);
    cr_expect(strstr(message, words), "%.200s: expected [%s] in [%s]", filter, words, message);
}
