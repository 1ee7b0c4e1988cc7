/* Rows of Parquet and GeoParquet, through carquet, with one row group in memory. */
#include "format/parquet_fields.h"

#include "base/arena.h"
#include "base/text.h"
#include "format/parser.h"

#include <stdlib.h>

enum { ROWS_AT_A_TIME = 1024, MAX_GROUP_GIB = 2 };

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

/* A dictionary can repeat a long text without end, so only the values tell their size. */
static gw_status measure_texts(const parquet_reader *self, int32_t leaf, double *size,
                               gw_error *err)
{
    carquet_byte_array_t texts[ROWS_AT_A_TIME];
    int16_t definitions[ROWS_AT_A_TIME], repetitions[ROWS_AT_A_TIME];
    const int16_t present = carquet_schema_max_def_level(carquet_reader_schema(self->file), leaf);
    carquet_error_t error = CARQUET_ERROR_INIT;
    carquet_column_reader_t *column =
        carquet_reader_get_column(self->file, self->groups, leaf, &error);
    if (!column) return fail_carquet(&error, err);
    for (int64_t count = 1; count > 0 && !error.code && *size <= MAX_GROUP_GIB * 0x1p30;) {
        count = carquet_column_read_batch_ex(column, texts, ROWS_AT_A_TIME, definitions,
                                             repetitions, &error);
        for (int64_t i = 0, filled = 0; i < count; i++)
            if (!present || definitions[i] == present) *size += (uint32_t)texts[filled++].length;
    }
    carquet_column_reader_free(column);
    return error.code ? fail_carquet(&error, err) : GW_OK;
}

static gw_status allow_size(const parquet_reader *self, double *total, double size, gw_error *err)
{
    *total += size;
    if (*total <= MAX_GROUP_GIB * 0x1p30)
        return gw_allow_unpacking(self->options.allowance, (uint64_t)size, err);
    return gw_fail(err, GW_ERR_INVALID,
                   "row group %d unpacks to more than %d GiB: write smaller ones", self->groups + 1,
                   MAX_GROUP_GIB);
}

/* Before the memory for it is taken. */
static gw_status check_group(const parquet_reader *self, gw_error *err)
{
    const carquet_schema_t *schema = carquet_reader_schema(self->file);
    carquet_row_group_metadata_t group;
    bool is_sound =
        carquet_reader_row_group_metadata(self->file, self->groups, &group) == CARQUET_OK &&
        group.num_rows >= 0;
    gw_status status = GW_OK;
    double total = 0;
    for (int32_t i = 1, leaf = 0;
         is_sound && status == GW_OK && i < carquet_schema_num_elements(schema); i++) {
        const carquet_schema_node_t *node = carquet_schema_get_element(schema, i);
        if (!carquet_schema_node_is_leaf(node)) continue;
        const carquet_physical_type_t type = carquet_schema_node_physical_type(node);
        const int32_t width = type == CARQUET_PHYSICAL_BYTE_ARRAY ? 4
                              : type == CARQUET_PHYSICAL_FIXED_LEN_BYTE_ARRAY
                                  ? carquet_schema_node_type_length(node)
                                  : carquet_physical_type_size(type);
        carquet_column_chunk_metadata_t chunk;
        is_sound = carquet_reader_column_chunk_metadata(self->file, self->groups, leaf, &chunk) ==
                       CARQUET_OK &&
                   chunk.num_values >= group.num_rows && chunk.type == type && width > 0;
        if (is_sound) status = allow_size(self, &total, (double)chunk.num_values * width, err);
        double size = 0;
        if (is_sound && status == GW_OK && type == CARQUET_PHYSICAL_BYTE_ARRAY)
            status = measure_texts(self, leaf, &size, err);
        if (status == GW_OK) status = allow_size(self, &total, size, err);
        leaf++;
    }
    if (status != GW_OK || (is_sound && (total > 0 || !group.num_rows))) return status;
    return gw_fail(err, GW_ERR_INVALID, "the Parquet data is damaged, in row group %d",
                   self->groups + 1);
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
