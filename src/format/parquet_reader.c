/* Rows of Parquet and GeoParquet, through carquet, with one row group in memory. */
#include "format/parquet_fields.h"

#include "base/arena.h"
#include "base/text.h"
#include "format/parser.h"

#include <stdlib.h>

enum { ROWS_AT_A_TIME = 1024, MAX_GROUP_VALUES = 250000000, MAX_GROUP_GIB = 2 };

typedef struct {
    gw_whole_parser parser;
    gw_reader_options options;
    carquet_reader_t *file;
    gw_parquet_fields fields;
    int32_t groups; /* How many have been opened. */
    struct ArrowSchema stored, schema;
    struct ArrowArray rows;
    int64_t next;
    uint64_t line; /* A row's number stands for its line. */
    gw_arena *arena;
    gw_buffer text, source;
    gw_cell cells[GW_MAX_COLUMNS];
} parquet_reader;

static gw_status fail_carquet(const carquet_error_t *error, gw_error *err)
{
    if (error->code == CARQUET_ERROR_OUT_OF_MEMORY) return gw_fail_memory(err);
    return gw_fail(err, GW_ERR_INVALID, "the Parquet data is damaged, cut short or locked (%s)",
                   *error->message ? error->message : carquet_status_string(error->code));
}

static void close_group(parquet_reader *self)
{
    if (self->rows.release) self->rows.release(&self->rows);
    if (self->schema.release) self->schema.release(&self->schema);
    self->rows = (struct ArrowArray){0};
    self->schema = (struct ArrowSchema){0};
    self->next = 0;
}

/* By what the file says of it, before any memory is taken. */
static gw_status check_group(const parquet_reader *self, gw_error *err)
{
    carquet_row_group_metadata_t group;
    bool is_sound =
        carquet_reader_row_group_metadata(self->file, self->groups, &group) == CARQUET_OK;
    double values = 0, size = 0;
    for (int32_t i = 0; is_sound && i < carquet_reader_num_columns(self->file); i++) {
        carquet_column_chunk_metadata_t chunk;
        is_sound = carquet_reader_column_chunk_metadata(self->file, self->groups, i, &chunk) ==
                       CARQUET_OK &&
                   group.num_rows >= 0 && chunk.num_values >= group.num_rows &&
                   chunk.total_uncompressed_size >= 0;
        if (!is_sound) break;
        values += (double)chunk.num_values;
        size += (double)chunk.total_uncompressed_size;
    }
    if (!is_sound || (values == 0 && group.num_rows))
        return gw_fail(err, GW_ERR_INVALID, "the Parquet data is damaged, in row group %d",
                       self->groups + 1);
    if (values > MAX_GROUP_VALUES || size > MAX_GROUP_GIB * 0x1p30)
        return gw_fail(err, GW_ERR_INVALID,
                       "row group %d has more than %d values or %d GiB: write smaller ones",
                       self->groups + 1, MAX_GROUP_VALUES, MAX_GROUP_GIB);
    return gw_allow_unpacking(self->options.allowance, (uint64_t)(values + size), err);
}

static gw_status open_group(parquet_reader *self, gw_error *err)
{
    close_group(self);
    const gw_status status = check_group(self, err);
    if (status != GW_OK) return status;
    carquet_error_t error = CARQUET_ERROR_INIT;
    const carquet_status_t result =
        carquet_reader_read_arrow(self->file, self->groups++, &self->schema, &self->rows, &error);
    if (result == CARQUET_OK) return gw_parquet_fields_read(&self->fields, &self->schema, err);
    error.code = result;
    return fail_carquet(&error, err);
}

static gw_status pass_on(parquet_reader *self, gw_error *err)
{
    gw_row row = {.line = ++self->line,
                  .cells = self->cells,
                  .count = self->fields.count,
                  .literal = self->fields.is_result,
                  .is_typed = true};
    gw_error fault;
    gw_arena_reset(self->arena);
    gw_buffer_clear(&self->text);
    for (size_t i = 0; i < row.count; i++) {
        const gw_parquet_field *field = &self->fields.items[i];
        gw_cell *cell = &self->cells[i];
        const size_t start = self->text.size;
        const gw_status status =
            gw_parquet_field_text(field, &self->rows, self->next, self->arena, &self->text,
                                  &cell->kind, row.fault ? NULL : &fault);
        if (status == GW_ERR_NOMEM || self->text.failed) return gw_fail_memory(err);
        if (self->text.size > GW_MAX_ROW_SIZE) return gw_fail_row_size(row.line, err);
        if (status != GW_OK && !row.fault) {
            gw_error_prefix(&fault, "%.60s", self->options.columns->names[field->column].data);
            row.fault = "unreadable value";
            row.detail = fault.message;
        }
        if (status != GW_OK) self->text.size = start;
        cell->column = field->column;
        cell->text.size = self->text.size - start;
    }
    const char *at = gw_buffer_text(&self->text).data;
    for (gw_cell *cell = self->cells; cell < self->cells + row.count; at += cell++->text.size)
        cell->text.data = at;
    self->next++;
    return gw_pass_on_cells(&self->options, &row, &self->source, err);
}

static gw_status read_on(gw_whole_parser *parser, bool *done, gw_error *err)
{
    parquet_reader *self = (parquet_reader *)parser;
    if (self->next >= self->rows.length) {
        *done = self->groups >= carquet_reader_num_row_groups(self->file);
        return *done ? GW_OK : open_group(self, err);
    }
    gw_status status = GW_OK;
    for (int i = 0; status == GW_OK && i < ROWS_AT_A_TIME && self->next < self->rows.length; i++)
        status = pass_on(self, err);
    return status;
}

static void close_parquet(gw_whole_parser *parser)
{
    parquet_reader *self = (parquet_reader *)parser;
    close_group(self);
    if (self->stored.release) self->stored.release(&self->stored);
    if (self->file) carquet_reader_close(self->file);
    free(self->fields.items);
    gw_buffer_free(&self->fields.path);
    gw_arena_free(self->fields.arena);
    gw_arena_free(self->arena);
    gw_buffer_free(&self->text);
    gw_buffer_free(&self->source);
    free(self);
}

/* Only a stream of carquet's tells the types that Arrow had. */
static gw_status read_stored_schema(parquet_reader *self, gw_error *err)
{
    if (!carquet_reader_find_metadata(self->file, "ARROW:schema")) return GW_OK;
    carquet_arrow_stream_options_t how;
    carquet_arrow_stream_options_init(&how);
    how.restore_arrow_schema = true;
    how.num_threads = 1;
    struct ArrowArrayStream stream;
    carquet_error_t error = CARQUET_ERROR_INIT;
    if (carquet_reader_export_arrow_stream(self->file, &how, &stream, &error) != CARQUET_OK)
        return fail_carquet(&error, err);
    const bool is_copied = stream.get_schema(&stream, &self->stored) == 0;
    stream.release(&stream);
    return is_copied ? GW_OK : gw_fail_memory(err);
}

gw_status gw_parquet_open(const gw_reader_options *options, FILE *file, gw_whole_parser **opened,
                          gw_error *err)
{
    parquet_reader *self = calloc(1, sizeof *self);
    if (!self) return gw_fail_memory(err);
    *opened = &self->parser;
    self->parser = (gw_whole_parser){read_on, close_parquet};
    self->options = *options;
    options->layout->format = GW_INPUT_PARQUET;
    carquet_reader_options_t how;
    carquet_reader_options_init(&how);
    how.verify_checksums = true;
    how.num_threads = 1;
    carquet_error_t error = CARQUET_ERROR_INIT;
    self->file = carquet_reader_open_file(file, &how, &error);
    if (!self->file) return fail_carquet(&error, err);
    self->fields =
        (gw_parquet_fields){&self->options, self->file, &self->stored, .arena = gw_arena_new()};
    self->arena = gw_arena_new();
    return self->fields.arena && self->arena ? read_stored_schema(self, err) : gw_fail_memory(err);
}
