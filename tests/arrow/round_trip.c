/* tests/python holds Arrow against other people's libraries. This gives it to the sanitizers. */
#include "support/stores.h"

#include "base/buffer.h"

static const struct {
    const char *type, *text;
} COLUMNS[] = {{"String", "Ærø"},
               {"Integer", "-7"},
               {"Long", "9007199254740993"},
               {"Float", "1.5"},
               {"Double", "0.1"},
               {"Boolean", "true"},
               {"Date", "2020-06-30T00:00:00.123Z"},
               {"List[Integer]", "[1,2,3]"},
               {"Map[String,Double]", "{\"a\":1.5}"},
               {"Geometry", "POLYGON ((0 0, 1 0, 1 1, 0 0))"}};

enum { ROWS = 135000 /* More than one batch. */, COUNT = GW_COUNT_OF(COLUMNS) };

/* Each column is null in a different set of rows. */
static gw_type *filled_type(gw_store *store, size_t rows)
{
    const char *spec = "";
    for (size_t i = 0; i < COUNT; i++)
        spec = formatted("%s%sc%zu:%s", spec, i ? "," : "", i, COLUMNS[i].type);
    gw_type *type = NULL;
    ASSERT_OK(gw_store_create_type(store, &(gw_type_options){.name = "first", .spec = spec}, &type,
                                   &failure));
    gw_arena *arena = gw_arena_new();
    gw_value whole[COUNT], values[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        ASSERT_OK(gw_value_parse(&gw_type_schema(type)->attributes[i], gw_text_of(COLUMNS[i].text),
                                 arena, &whole[i], &failure));
    gw_writer *writer = open_writer(type);
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < COUNT; i++)
            values[i] = row % (i + 2) == 1 ? (gw_value){0} : whole[i];
        char id[24];
        snprintf(id, sizeof id, "r%zu", row);
        if (gw_writer_put(writer, id, values, COUNT, &failure) != GW_OK) break;
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_arena_free(arena);
    return type;
}

static void visit_all(gw_type *type, gw_feature_fn visit, void *ctx)
{
    gw_view *view = NULL;
    ASSERT_OK(gw_view_open_live(type, NULL, &view, &failure));
    ASSERT_OK(gw_view_query(view, &(gw_query){.sort = "fid"}, visit, ctx, &failure));
    gw_view_close(view);
}

/* The table is gone by the time that the stream is read. */
static struct ArrowArrayStream stream_of(gw_type *type, size_t rows)
{
    gw_table *table = NULL;
    struct ArrowArrayStream stream;
    ASSERT_OK(gw_table_open(gw_type_schema(type), NULL, &table, &failure));
    visit_all(type, gw_table_visit, table);
    ASSERT_OK(gw_table_finish(table, &failure));
    cr_assert_eq(gw_table_rows(table), rows);
    ASSERT_OK(gw_table_export(table, &stream, &failure));
    gw_table_free(table);
    return stream;
}

static gw_status collect(gw_text piece, void *csv, gw_error *err)
{
    gw_buffer_add(csv, piece.data, piece.size);
    return gw_buffer_status(csv, err);
}

static gw_buffer csv_of(gw_type *type)
{
    gw_buffer csv = {0};
    gw_output *output = NULL;
    ASSERT_OK(gw_output_open(gw_type_schema(type),
                             &(gw_output_options){.sink = collect, .sink_ctx = &csv}, &output,
                             &failure));
    visit_all(type, gw_output_visit, output);
    ASSERT_OK(gw_output_finish(output, &failure));
    gw_output_free(output);
    return csv;
}

Test(arrow, a_table_written_back_gives_the_same_features)
{
    use_new_store(false);
    gw_store *store = open_store(NULL);
    gw_type *first = filled_type(store, ROWS);
    struct ArrowArrayStream stream = stream_of(first, ROWS);
    uint64_t written = 0;
    ASSERT_OK(gw_arrow_write(store, &stream,
                             &(gw_arrow_options){.type.name = "second", .time = "none"}, &written,
                             &failure));
    stream.release(&stream);
    cr_assert_eq(written, ROWS);
    gw_buffer before = csv_of(first), after = csv_of(open_type(store, "second"));
    ASSERT_HOLDS(gw_buffer_string(&before), "r0,Ærø,-7,9007199254740993,1.5,0.1,true,");
    cr_assert(strcmp(gw_buffer_string(&before), gw_buffer_string(&after)) == 0);
    gw_buffer_free(&before);
    gw_buffer_free(&after);
    gw_store_close(store);
}

Test(arrow, a_refused_table_makes_no_type)
{
    use_new_store(false);
    gw_store *store = open_store(NULL);
    struct ArrowArrayStream stream = stream_of(filled_type(store, 5), 5);
    uint64_t written = 0;
    ASSERT_FAILS(gw_arrow_write(store, &stream,
                                &(gw_arrow_options){.type.name = "second", .id = "c0"}, &written,
                                &failure),
                 GW_ERR_INVALID, "row 1");
    stream.release(&stream);
    gw_type *second = NULL;
    ASSERT_FAILS(gw_store_open_type(store, "second", &second, &failure), GW_ERR_NOT_FOUND,
                 "second");
    gw_store_close(store);
}
