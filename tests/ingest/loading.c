#include "ingest/loading.h"

#include "base/buffer.h"

#include <stdlib.h>

gw_ingest_report report;
const char *told, *rejects;

static gw_store *store;

static void close_store(void)
{
    gw_store_close(store);
}

gw_store *test_store(void)
{
    if (store) return store;
    use_new_store(false);
    store = open_store(NULL);
    atexit(close_store);
    return store;
}

static void keep_notice(const char *message, void *ctx)
{
    (void)ctx;
    told = formatted("%s%s\n", told, message);
}

static gw_status keep_rejected(const gw_rejected_row *row, void *ctx, gw_error *err)
{
    (void)ctx, (void)err;
    rejects = formatted("%.2000s%.*s\n", rejects, (int)row->text.size, row->text.data);
    return GW_OK;
}

gw_status load_inputs(const gw_ingest_input *inputs, size_t count, gw_ingest_options options)
{
    told = rejects = "";
    options.type.name = "t";
    options.notice = keep_notice;
    options.reject = keep_rejected;
    return gw_ingest(test_store(), inputs, count, &options, &report, &failure);
}

gw_status load_path(const char *path, gw_ingest_options options)
{
    return load_inputs(&(gw_ingest_input){.name = path}, 1, options);
}

void create_type(const char *type_spec, const char *time_attribute)
{
    gw_type *type;
    const gw_type_options options = {
        .name = "t", .spec = type_spec, .time_attribute = time_attribute};
    ASSERT_OK(gw_store_create_type(test_store(), &options, &type, &failure));
}

void drop_type(void)
{
    ASSERT_OK(gw_type_drop(open_type(test_store(), "t"), &failure));
}

bool type_exists(void)
{
    gw_type *type;
    return gw_store_open_type(test_store(), "t", &type, NULL) == GW_OK;
}

const char *spec(void)
{
    return gw_type_schema(open_type(test_store(), "t"))->spec;
}

static gw_status add_piece(gw_text piece, void *buffer, gw_error *err)
{
    gw_buffer_add(buffer, piece.data, piece.size);
    return gw_buffer_status(buffer, err);
}

const char *state_as(gw_output_format format, const char *columns)
{
    gw_view *view;
    gw_output *output;
    gw_buffer text = {0};
    const gw_output_options options = {
        .format = format, .columns = columns, .sink = add_piece, .sink_ctx = &text};
    ASSERT_OK(gw_view_open_replay(open_type(test_store(), "t"), NULL, &view, &failure));
    ASSERT_OK(gw_output_open(gw_view_schema(view), &options, &output, &failure));
    ASSERT_OK(gw_view_query(view, &(gw_query){.sort = "fid"}, gw_output_visit, output, &failure));
    ASSERT_OK(gw_output_finish(output, &failure));
    gw_output_free(output);
    gw_view_close(view);
    const char *state = formatted("%s", gw_buffer_string(&text));
    gw_buffer_free(&text);
    return state;
}

const char *rows(const char *columns)
{
    return strchr(state_as(GW_OUTPUT_CSV, columns), '\n') + 1;
}

uint64_t count_at(const char *at, const gw_box *box)
{
    int64_t at_ms;
    if (at) ASSERT_OK(gw_time_parse(at, &at_ms, &failure));
    gw_view *view;
    uint64_t count;
    ASSERT_OK(gw_view_open_replay(open_type(test_store(), "t"),
                                  &(gw_replay_options){.at_ms = at ? &at_ms : NULL}, &view,
                                  &failure));
    ASSERT_OK(gw_view_count(view, &(gw_query){.box = box}, &count, &failure));
    gw_view_close(view);
    return count;
}
