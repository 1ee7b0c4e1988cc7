#include "rows.h"

#include "base/arena.h"
#include "base/text.h"
#include "feature/feature.h"
#include "feature/schema.h"

gw_status native_results_open(const char *spec, native_results *results, gw_error *err)
{
    *results = (native_results){.arena = gw_arena_new()};
    if (!results->arena) return gw_fail_memory(err);
    const gw_status status = gw_schema_of_results(&(gw_type_options){.name = "rows", .spec = spec},
                                                  &results->schema, err);
    if (status != GW_OK) return status;
    return gw_table_open(results->schema, &(gw_output_options){.without_id = true}, &results->table,
                         err);
}

void native_results_free(native_results *results)
{
    gw_table_free(results->table);
    gw_schema_free(results->schema);
    gw_arena_free(results->arena);
}

gw_status native_results_add(native_results *results, gw_value *values, gw_error *err)
{
    gw_arena_reset(results->arena);
    for (gw_value *value = values; value < values + results->schema->attribute_count; value++) {
        if (value->kind != GW_STRING || gw_utf8_valid(value->text)) continue;
        char *copy = gw_arena_copy(results->arena, value->text.data, value->text.size);
        if (!copy) return gw_fail_memory(err);
        for (char *part = copy; part < copy + value->text.size; part += strlen(part) + 1)
            gw_utf8_mend(part);
        value->text.data = copy;
    }
    gw_feature row = gw_feature_of(results->schema, "", NULL, 0, 0);
    row.values = values;
    return gw_table_visit(&row, results->table) ? GW_OK : gw_table_finish(results->table, err);
}

gw_status native_reader_open(struct ArrowArrayStream *stream, native_reader *reader, gw_error *err)
{
    *reader = (native_reader){.arena = gw_arena_new()};
    gw_frame *frame = &reader->frame;
    gw_status status = reader->arena ? gw_frame_read(stream, frame, err) : gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < frame->column_count; i++) {
        gw_arrow_column *column = &frame->columns[i].source;
        status = gw_arrow_column_open(frame->schema.children[i], frame->arena, column, err);
        if (status != GW_OK) gw_error_prefix(err, "column '%.60s'", column->name);
    }
    return status;
}

void native_reader_free(native_reader *reader)
{
    gw_frame_free(&reader->frame);
    gw_arena_free(reader->arena);
}

bool native_reader_next(native_reader *reader)
{
    gw_arena_reset(reader->arena);
    return gw_frame_advance(&reader->frame, &reader->row);
}

gw_status native_reader_value(native_reader *reader, size_t column, gw_value *value, gw_error *err)
{
    const gw_frame *frame = &reader->frame;
    return gw_frame_cell(frame, &frame->columns[column], &reader->row, reader->arena, value, err);
}
