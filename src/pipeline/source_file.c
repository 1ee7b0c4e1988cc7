/* The rows or lines of files, or of standard input, through the readers that `ingest` has. */
#include "base/arena.h"
#include "base/text.h"
#include "ingest/input.h"
#include "pipeline/engine.h"
#include "pipeline/kinds.h"
#include "pipeline/payload.h"

#include <stdlib.h>

enum { CHUNK_SIZE = 1 << 16 };

typedef struct {
    gw_source source;
    const char **files; /* Those that are left, and then NULL. */
    gw_payloads payloads;
    gw_payload_format format;
    gw_reader_options options;
    gw_track_names tracks;
    gw_input input, *current; /* The second is the first, or one of its members. */
    bool is_fed;              /* The reader has had all of the input. */
    gw_reader *reader;        /* NULL between files. */
    bool row_failed;          /* The failure is not the file's own. */
    int64_t now_ms;
    gw_arena *arena; /* For one row. */
    gw_buffer text;
    gw_member *fields;
    size_t capacity;
    char chunk[CHUNK_SIZE];
} file_source;

static gw_status take_cells(file_source *self, const gw_row *row, gw_message *message,
                            gw_error *err)
{
    if (row->fault) return gw_fail(err, GW_ERR_INVALID, "%s: %s", row->fault, row->detail);
    if (!GW_RESERVE(self->fields, self->capacity, row->count + 1)) return gw_fail_memory(err);
    gw_arena_reset(self->arena);
    message->row = row;
    message->fields = self->fields;
    gw_status status = gw_payloads_check_size(&self->payloads, message, err);
    for (const gw_cell *cell = row->cells; status == GW_OK && cell < row->cells + row->count;
         cell++) {
        gw_member *field = &self->fields[message->count];
        status = gw_cell_value(cell, self->arena, &field->value, err);
        field->name = cell->column == GW_OWN_GEOMETRY ? gw_text_of("$geometry")
                                                      : self->options.columns->names[cell->column];
        if (cell->column != GW_OWN_ID)
            message->count++;
        else if (field->value.kind)
            message->id = cell->text;
    }
    return status;
}

/* A row of a JSON document is given as its line would be. */
static void add_json(file_source *self, const gw_row *row)
{
    const gw_cell *geometry = row->cells + (row->count && row->cells->column == GW_OWN_ID);
    const bool is_geojson =
        geometry < row->cells + row->count && geometry->column == GW_OWN_GEOMETRY;
    const bool is_bare = is_geojson && geometry->json == row->json;
    self->payloads.format = is_geojson ? GW_PAYLOAD_GEOJSON : self->format;
    gw_buffer_clear(&self->text);
    if (is_bare) gw_buffer_add_string(&self->text, "{\"geometry\":");
    gw_json_add(&self->text, row->json);
    if (is_bare) gw_buffer_add_char(&self->text, '}');
}

static gw_status take_row(gw_row *row, void *ctx, gw_error *err)
{
    file_source *self = ctx;
    gw_pipeline *pipeline = self->source.pipeline;
    const gw_file_layout *layout = &self->current->layout;
    row->number = ++self->current->rows;
    self->payloads.format = self->format;
    if (row->json) add_json(self, row);
    gw_message message = {.time_ms = self->now_ms,
                          .log_time_ms = self->now_ms,
                          .offset = (int64_t)row->line,
                          .payload = row->json ? gw_buffer_text(&self->text) : row->source,
                          .crs = self->payloads.crs.name[0]          ? &self->payloads.crs
                                 : layout->has_crs && !row->is_typed ? &layout->crs
                                                                     : NULL};
    gw_error cause;
    gw_status status = gw_buffer_status(&self->text, &cause);
    if (status == GW_OK)
        status = layout->format == GW_INPUT_LINES ||
                         (row->json && !row->fault && self->format != GW_PAYLOAD_ROWS)
                     ? gw_payloads_decode(&self->payloads, &message, &cause)
                     : take_cells(self, row, &message, &cause);
    status = gw_payloads_pass_on(pipeline, &message, status, &cause);
    self->row_failed = status != GW_OK;
    return status == GW_OK ? GW_OK : gw_error_copy(err, &cause);
}

static gw_status take_member(const char *name, gw_file_layout **layout, void *ctx, gw_error *err)
{
    file_source *self = ctx;
    const gw_status status = gw_input_enter(&self->input, name, &self->current, err);
    *layout = &self->current->layout;
    return status;
}

static void log_notice(const char *message, void *self)
{
    gw_pipeline_log(((file_source *)self)->source.pipeline, "%s", message);
}

static void close_input(file_source *self)
{
    if (self->input.name) gw_input_close(&self->input);
    gw_reader_free(self->reader);
    self->reader = NULL;
}

static gw_status open_input(file_source *self, gw_error *err)
{
    const gw_status status =
        gw_input_init(&self->input, &(gw_ingest_input){.name = *self->files++}, err);
    gw_input_rewind(&self->input); /* It is read once, so a stream needs no copy. */
    self->options.name = self->input.name;
    self->options.path = self->input.path;
    self->current = &self->input;
    self->is_fed = false;
    if (status != GW_OK) gw_error_prefix(err, "%s", self->input.name);
    if (status != GW_OK) return status;
    return (self->reader = gw_reader_new(&self->options)) ? GW_OK : gw_fail_memory(err);
}

static gw_status open_files(gw_source *source, gw_error *err)
{
    file_source *self = (file_source *)source;
    self->options.columns = gw_columns_new();
    self->arena = gw_arena_new();
    return self->options.columns && self->arena ? open_input(self, err) : gw_fail_memory(err);
}

static gw_status poll_files(gw_source *source, int timeout_ms, gw_progress *progress, gw_error *err)
{
    file_source *self = (file_source *)source;
    gw_status status = self->reader ? GW_OK : open_input(self, err);
    if (status != GW_OK) return status;
    size_t size = 0;
    bool done = false;
    self->input.wait_ms = timeout_ms;
    if (!self->is_fed)
        status = gw_input_read(&self->input, self->chunk, CHUNK_SIZE, &size, &self->is_fed, err);
    const bool ended = self->is_fed;
    self->now_ms = gw_now_ms();
    progress->partition_count = 1;
    progress->of[0].assigned = true;
    progress->of[0].caught_up = !size && !ended;
    if (status == GW_OK && size)
        status = gw_reader_feed(self->reader, (gw_text){self->chunk, size}, err);
    if (status == GW_OK && ended) status = gw_reader_finish(self->reader, &done, err);
    progress->ended = done && !*self->files;
    if (status == GW_OK && !ended && !self->input.is_file && size < CHUNK_SIZE)
        status = gw_reader_hurry(self->reader, err);
    if (status != GW_OK && !self->row_failed) gw_error_prefix(err, "%s", self->current->name);
    if (done) close_input(self);
    return status;
}

static void close_files(gw_source *source)
{
    file_source *self = (file_source *)source;
    close_input(self);
    gw_columns_free(self->options.columns);
    gw_track_names_free(&self->tracks);
    gw_arena_free(self->arena);
    gw_buffer_free(&self->text);
    gw_payloads_free(&self->payloads);
    free(self->fields);
}

/* With NULL after the last. */
static const char **read_list(gw_config list, bool of_files, size_t *count)
{
    const char **texts = (const char **)gw_config_alloc(
        list, ((list.json ? list.json->count : 0) + 2) * sizeof *texts);
    for (gw_config each = gw_config_first(list); texts && each.json; each = gw_config_next(each)) {
        const char *text = gw_config_string(each, "-");
        texts[(*count)++] = of_files && strcmp(text, "-") != 0 ? gw_config_file(each) : text;
    }
    return texts;
}

gw_source *gw_file_source_read(gw_config config)
{
    static const gw_line_policy LINES[] = {[GW_PAYLOAD_JSON] = GW_LINES_UNLESS_SPREAD,
                                           [GW_PAYLOAD_GEOJSON] = GW_LINES_IF_JSON,
                                           [GW_PAYLOAD_TEXT] = GW_LINES_ALWAYS,
                                           [GW_PAYLOAD_BYTES] = GW_LINES_OF_BYTES,
                                           [GW_PAYLOAD_ROWS] = GW_LINES_NEVER};
    gw_config_allow(config, "file paths columns encoding " GW_PAYLOAD_FIELDS);
    const gw_config file = gw_config_need(config, "file");
    file_source *self = gw_config_alloc(config, sizeof *self);
    if (!self) return NULL;
    self->source = (gw_source){
        .open = open_files, .poll = poll_files, .close = close_files, .has_lines = true};
    size_t count = 0;
    self->files = read_list(file, true, &count);
    if (count == 0) gw_config_fail(file, "expected a file, or a list of them");
    self->payloads.takes_rows = true;
    gw_payloads_read(config, &self->payloads);
    self->format = self->payloads.format;
    self->options = (gw_reader_options){
        .layout = &self->input.layout,
        .on_row = take_row,
        .ctx = self,
        .names = gw_config_string(gw_config_get(config, "columns"), NULL),
        .tracks = &self->tracks,
        .notifier = {log_notice, self},
        .on_member = take_member,
        .encoding = gw_config_string(gw_config_get(config, "encoding"), NULL),
        .ignores_crs = self->payloads.crs.name[0],
        .names_position = self->format == GW_PAYLOAD_ROWS ? gw_names_position : NULL,
        .lines = gw_config_get(config, "format").json ? LINES[self->format] : GW_LINES_IF_JSON};
    self->options.paths =
        read_list(gw_config_get(config, "paths"), false, &self->options.path_count);
    config.definition->ids_keep_partition = true;
    return &self->source;
}
