#include "query/fixture.h"

#include "base/arena.h"
#include "base/buffer.h"

#include <stdlib.h>

double last_distance_m;

static gw_store *store;
static gw_type *type;
static gw_writer *writer;
static gw_view *view;
static bool unsynced;
static gw_arena *arena;
static gw_filter **filters;
static size_t filter_count, filter_capacity;

void create_type(gw_type_options options)
{
    arena = gw_arena_new();
    const gw_store_options embedded = {
        .brokers = "", .kafka_config = "", .data = scratch_path("data")};
    options.name = "things";
    ASSERT_OK(gw_store_open(&embedded, &store, &failure));
    ASSERT_OK(gw_store_create_type(store, &options, &type, &failure));
    ASSERT_OK(gw_writer_open(type, &writer, &failure));
}

void put(const char *id, const char *values)
{
    gw_value parsed[8] = {0};
    const gw_schema *schema = gw_type_schema(type);
    for (size_t i = 0; *values; i++) {
        const gw_text text = {values, strcspn(values, "|")};
        if (text.size)
            ASSERT_OK(gw_value_parse(&schema->attributes[i], text, arena, &parsed[i], &failure));
        values += text.size + (values[text.size] == '|');
    }
    ASSERT_OK(gw_writer_put(writer, id, parsed, schema->attribute_count, &failure));
    unsynced = true;
}

gw_view *current_view(void)
{
    if (unsynced) ASSERT_OK(gw_writer_flush(writer, &failure));
    if (!view) ASSERT_OK(gw_view_open_live(type, NULL, &view, &failure));
    if (unsynced) ASSERT_OK(gw_view_sync(view, &failure));
    unsynced = false;
    return view;
}

void replay(gw_replay_options options)
{
    gw_view_close(current_view());
    view = NULL;
    ASSERT_OK(gw_view_open_replay(type, &options, &view, &failure));
}

const gw_filter *filter_of(const char *text)
{
    cr_assert(GW_RESERVE(filters, filter_capacity, filter_count + 1));
    ASSERT_OK(gw_filter_parse(text, &filters[filter_count], &failure));
    return filters[filter_count++];
}

gw_geometry geometry_of(const char *wkt)
{
    gw_geometry geometry;
    ASSERT_OK(gw_geometry_parse(gw_text_of(wkt), arena, &geometry, &failure));
    return geometry;
}

typedef struct {
    const char **ids;
    size_t count, capacity;
} id_list;

static bool collect(const gw_feature *feature, void *ctx)
{
    id_list *list = ctx;
    if (!GW_RESERVE(list->ids, list->capacity, list->count + 1)) return false;
    list->ids[list->count++] = gw_arena_string(arena, gw_feature_id(feature));
    last_distance_m = gw_feature_distance(feature);
    return true;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *ids_of(gw_query query)
{
    id_list list = {0};
    uint64_t count;
    ASSERT_OK(gw_view_query(current_view(), &query, collect, &list, &failure));
    ASSERT_OK(gw_view_count(current_view(), &query, &count, &failure));
    cr_assert_eq(count, list.count);
    if (list.count && !query.sort && !query.near)
        qsort(list.ids, list.count, sizeof *list.ids, by_text);
    gw_buffer joined = {0};
    for (size_t i = 0; i < list.count; i++)
        gw_buffer_printf(&joined, "%s%s", i ? " " : "", list.ids[i]);
    const char *ids = gw_arena_copy(arena, joined.data, joined.size);
    gw_buffer_free(&joined);
    free(list.ids);
    return ids;
}

const char *plan_of(gw_query query)
{
    FILE *out = fopen(scratch_path("plan"), "w");
    ASSERT_OK(gw_view_explain(current_view(), &query, out, &failure));
    fclose(out);
    return read_file(scratch_path("plan")).data;
}

void close_fixture(void)
{
    gw_view_close(view);
    gw_writer_close(writer, NULL);
    gw_store_close(store);
    for (size_t i = 0; i < filter_count; i++)
        gw_filter_free(filters[i]);
    free(filters);
    gw_arena_free(arena);
}
