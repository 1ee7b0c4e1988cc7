/* Two readings of the inputs: one to survey them, and one to load them. */
#include "ingest/loader.h"

#include "base/clock.h"
#include "base/text.h"
#include "store/label_rule.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* A stream is a live feed if it brings less than this in one interval, */
    LIVE_INTERVAL_MS = 1500,
    LIVE_INTERVAL_SIZE = 1 << 20,
    /* or has kept the survey waiting this long in all, */
    LIVE_WAIT_MS = 20000,
    /* or has filled this much of the spool. */
    LIVE_SPOOL_GIB = 8,
    /* JSON has no header, so a feed may take some rows to show where its positions are. */
    ROWS_TO_AWAIT_POSITION = 1000,
};

/* Only time spent waiting counts, so that a busy machine does not make a file look like a feed. */
typedef struct {
    int64_t waited_ms, interval_ms;
    uint64_t interval_size;
    bool live;
} flow;

static void watch_flow(flow *f, const gw_input *input, int64_t waited_ms, size_t size)
{
    if (input->size == size) return; /* The clock starts with the first bytes. */
    f->waited_ms += waited_ms;
    f->interval_ms += waited_ms;
    f->interval_size += size;
    if (f->interval_size >= LIVE_INTERVAL_SIZE) f->interval_ms = 0, f->interval_size = 0;
    f->live |= f->interval_ms >= LIVE_INTERVAL_MS || f->waited_ms >= LIVE_WAIT_MS ||
               input->size >> 30 >= LIVE_SPOOL_GIB;
}

static bool is_loading(const gw_loader *loader)
{
    return loader->progress.stage == GW_INGEST_LOADING;
}

static gw_status on_row(gw_row *row, void *ctx, gw_error *err)
{
    gw_loader *loader = ctx;
    const bool loading = is_loading(loader);
    gw_status status = GW_OK;
    loader->progress.rows += !loading || !gw_defers_rows(loader);
    loader->has_untyped_rows |= !row->is_typed;
    loader->survey.separator = loader->input->layout.separator;
    if (!loading || !loader->input->ended)
        status = gw_survey_row(&loader->survey, loader->input->name, row, err);
    if (status == GW_OK && loading) status = gw_load_row(loader, row, err);
    loader->row_failed = status != GW_OK;
    return status;
}

static gw_status on_member(const char *name, gw_file_layout **layout, void *ctx, gw_error *err)
{
    gw_loader *loader = ctx;
    gw_input *archive = loader->input->archive ? loader->input->archive : loader->input;
    const gw_status status = gw_input_enter(archive, name, &loader->input, err);
    *layout = &loader->input->layout;
    return status;
}

static gw_status on_units(gw_row *row, void *ctx, gw_error *err)
{
    (void)err;
    gw_loader *loader = ctx;
    if (!is_loading(loader)) gw_survey_units(&loader->survey, row);
    return GW_OK;
}

/* A nested value is opened if an option reaches into it, and not if a Map wants it whole. */
static void list_paths(gw_loader *loader)
{
    for (gw_role role = 0; role < GW_ROLE_COUNT; role++)
        if (loader->survey.typed[role])
            loader->paths[loader->path_count++] = loader->survey.typed[role];
    for (size_t i = 0; loader->schema && i < loader->schema->attribute_count; i++)
        if (loader->schema->attributes[i].kind == GW_MAP)
            loader->paths[loader->path_count++] = loader->schema->attributes[i].name;
}

/* True once a feed has shown enough for the roles to be chosen, or refused. */
static bool can_start(gw_loader *loader)
{
    const gw_survey *survey = &loader->survey;
    if (survey->counted) return true;
    const bool has_header = loader->input->layout.format == GW_INPUT_CSV && survey->rows;
    gw_error unused;
    return (has_header || survey->rows >= ROWS_TO_AWAIT_POSITION) &&
           gw_choose_roles(loader, &unused) != GW_OK;
}

/* While a feed is silent, its rows so far are loaded and any failure of the log comes out. */
static gw_status use_pause(gw_loader *loader, gw_reader *reader, gw_error *err)
{
    const gw_status status = gw_reader_hurry(reader, err);
    if (status != GW_OK || !loader->writer) return status;
    const gw_status flushed = gw_writer_flush(loader->writer, err);
    loader->row_failed = flushed != GW_OK;
    return flushed;
}

static gw_status finish_reading(gw_loader *loader, gw_reader *reader, gw_error *err)
{
    gw_status status = GW_OK;
    for (bool done = false; status == GW_OK && !done;) {
        status = gw_reader_finish(reader, &done, err);
        if (status == GW_OK && !done) status = gw_tell_progress(loader, err);
    }
    return status;
}

static gw_status read_input(gw_loader *loader, gw_input *input, gw_error *err)
{
    loader->input = input;
    gw_reader *reader = gw_reader_new(&(gw_reader_options){
        input->name, &input->layout, loader->names, on_row, loader->paths, loader->path_count,
        .ctx = loader, .names = loader->options->columns, .on_units = on_units,
        .tracks = &loader->tracks,
        .names_position = loader->survey.placeless ? NULL : gw_names_position,
        .notifier = is_loading(loader) ? loader->notifier : (gw_notifier){0},
        .on_member = on_member, .path = input->path, .encoding = loader->options->encoding,
        .ignores_crs = loader->options->crs});
    if (!reader) return gw_fail_memory(err);
    const bool watched = !is_loading(loader) && !input->is_file && !loader->options->whole;
    flow f = {0};
    gw_status status = GW_OK;
    for (bool ended = false; status == GW_OK && !ended;) {
        size_t size;
        const int64_t asked_ms = gw_monotonic_ms();
        status = gw_input_read(input, loader->chunk, sizeof loader->chunk, &size, &ended, err);
        if (watched) watch_flow(&f, input, gw_monotonic_ms() - asked_ms, size);
        loader->progress.bytes += size;
        if (status == GW_OK) status = gw_reader_feed(reader, (gw_text){loader->chunk, size}, err);
        if (status == GW_OK && ended) status = finish_reading(loader, reader, err);
        if (status == GW_OK) status = gw_tell_progress(loader, err);
        for (bool advanced = !is_loading(loader); status == GW_OK && advanced;) {
            status = gw_survey_ahead(loader, reader, &advanced, err);
            if (status == GW_OK) status = gw_tell_progress(loader, err);
        }
        if (status != GW_OK || ended) break;
        if (f.live || (is_loading(loader) && !input->ended && size < sizeof loader->chunk))
            status =
                size && !f.live ? gw_reader_hurry(reader, err) : use_pause(loader, reader, err);
        if (status == GW_OK && f.live && can_start(loader)) ended = loader->report->live = true;
    }
    gw_reader_free(reader);
    if (input->members) input->layout = input->members->layout; /* The first speaks for all. */
    if (status == GW_OK && loader->options->columns && input->layout.format != GW_INPUT_CSV)
        status = gw_fail(err, GW_ERR_INVALID, "`columns` is for CSV, which this is not");
    if (status != GW_OK && !loader->row_failed) gw_error_prefix(err, "%s", loader->input->name);
    return status;
}

static void take_declared_types(gw_loader *loader)
{
    for (uint32_t i = 0; !loader->has_untyped_rows && i < loader->names->count; i++) {
        const __auto_type type = loader->names->declared[i];
        if (type.kind != GW_GEOMETRY || !loader->survey.placeless)
            loader->survey.columns[i].declared = (gw_attribute){
                .kind = type.kind, .key_kind = type.key_kind, .item_kind = type.item_kind};
    }
}

/* Files go first, since a live feed ends the survey. */
static gw_status survey_inputs(gw_loader *loader, gw_error *err)
{
    gw_status status = GW_OK;
    for (int streams = 0; streams < 2; streams++)
        for (size_t i = 0; i < loader->input_count && status == GW_OK && !loader->report->live; i++)
            if (loader->inputs[i].is_file != streams)
                status = read_input(loader, &loader->inputs[i], err);
    return status;
}

static void start_stage(gw_loader *loader, gw_ingest_stage stage)
{
    loader->progress = (gw_ingest_progress){.stage = stage};
    loader->next_progress_ms = 0;
    gw_track_names_free(&loader->tracks);
    bool known = true;
    for (size_t i = 0; i < loader->input_count; i++) {
        loader->progress.total_bytes += loader->inputs[i].size;
        known = known && (loader->inputs[i].is_file || loader->inputs[i].ended);
    }
    if (!known) loader->progress.total_bytes = 0;
}

static gw_status load_inputs(gw_loader *loader, gw_error *err)
{
    gw_status status = GW_OK;
    bool is_json = false;
    for (size_t i = 0; i < loader->input_count && status == GW_OK; i++) {
        gw_input_rewind(&loader->inputs[i]);
        status = read_input(loader, &loader->inputs[i], err);
        is_json |= loader->inputs[i].layout.format == GW_INPUT_JSON;
    }
    if (status == GW_OK) status = gw_play_rows(loader, err);
    if (status != GW_OK) return status;
    /* GeoJSON with nothing to load still describes a type: one that later loads can extend. */
    const bool empty_layer = !loader->type && is_json && !loader->report->rejected &&
                             loader->roles[GW_ROLE_GEOMETRY] == GW_OWN_GEOMETRY;
    if (empty_layer || (loader->writer && loader->report->live))
        return gw_settle_attributes(loader, false, err);
    if (!loader->type)
        gw_notify(&loader->notifier, "No row can be loaded, so %s was not created.",
                  loader->options->type.name);
    return GW_OK;
}

static gw_status check_options(const gw_ingest_options *options, gw_error *err)
{
    const char *clash = NULL;
    if (options->geometry && (options->lon || options->lat))
        clash = "give `geometry`, or `lon` and `lat`, but not both";
    if (options->id && options->fixed_id) clash = "give `id` or `fixed-id`, but not both";
    if (options->fixed_id && !*options->fixed_id) clash = "`fixed-id` is empty";
    if (options->axis_order && strcmp(options->axis_order, "lat-lon") != 0 &&
        strcmp(options->axis_order, "lon-lat") != 0)
        clash = "`axis-order` must be lat-lon or lon-lat";
    if (!(options->speed >= 0) || isinf(options->speed)) clash = "`speed` must be above 0";
    if (gw_is_none(options->time) && (options->speed > 0 || options->time_of_day))
        clash = "`speed` and `time-of-day` need a time";
    if (options->type.spec || options->type.time_attribute)
        clash = "ingest takes no spec: create the type first to choose its attributes";
    if (clash) return gw_fail(err, GW_ERR_INVALID, "%s", clash);
    /* Whatever would stop the type from being made should do so before a long survey. */
    gw_type_options trial = options->type;
    trial.spec = "*geom:Point";
    gw_schema *schema = NULL;
    const gw_status status = gw_schema_new(&trial, "", 1, &schema, err);
    gw_schema_free(schema);
    return status;
}

static gw_status take_options(gw_loader *loader, gw_error *err)
{
    const gw_ingest_options *options = loader->options;
    gw_survey *survey = &loader->survey;
    int64_t year;
    const bool is_year = options->century && gw_integer_parse(gw_text_of(options->century), &year);
    if (is_year && (year < 100 || year > 9900))
        return gw_fail(
            err, GW_ERR_INVALID,
            "`century` is %" PRId64 ", expected the first of a hundred years, as in 1950", year);
    gw_local_zone zone;
    if (options->time_zone && gw_local_zone_parse(options->time_zone, &zone))
        loader->zone = (gw_stated_zone){GW_STATED_ZONE_FIXED, zone};
    loader->first_year = is_year ? (int)year : 0;
    const char *const typed[GW_ROLE_COUNT] = {
        options->id,          options->time,
        options->time_of_day, is_year ? NULL : options->century,
        options->lon,         options->lat,
        options->geometry,    loader->zone.kind ? NULL : options->time_zone};
    memcpy(survey->typed, typed, sizeof typed);
    survey->placeless = gw_is_none(options->geometry);
    const gw_status status = gw_crs_parse(options->crs, &loader->unstated_crs, err);
    return status == GW_OK ? gw_time_spelling_parse(options->time_format, &survey->spelling, err)
                           : status;
}

static gw_status open_type(gw_loader *loader, gw_error *err)
{
    const gw_ingest_options *options = loader->options;
    const gw_type_options *wanted = &options->type;
    gw_status status = gw_store_open_type(loader->store, wanted->name, &loader->type, err);
    if (status != GW_OK) loader->type = NULL;
    if (status == GW_ERR_NOT_FOUND && options->only_features)
        return gw_fail(err, GW_ERR_DENIED,
                       "there is no type %.200s, and making one takes the right to manage it",
                       wanted->name);
    if (status != GW_OK) return status == GW_ERR_NOT_FOUND ? GW_OK : status;
    const gw_schema *schema = loader->survey.schema = loader->schema = gw_type_schema(loader->type);
    gw_crs crs = schema->crs;
    if (wanted->crs) status = gw_crs_parse(wanted->crs, &crs, err);
    const char *other = NULL;
    if (strcmp(crs.name, schema->crs.name) != 0) other = "CRS";
    if (wanted->partitions && wanted->partitions != schema->partitions) other = "partition count";
    if (wanted->expiry_ms && wanted->expiry_ms != schema->expiry_ms) other = "expiry";
    if (wanted->retention_ms && wanted->retention_ms != schema->retention_ms) other = "retention";
    if (wanted->thin_after_ms && (wanted->thin_after_ms != schema->thin_after_ms ||
                                  wanted->keep_every_ms != schema->keep_every_ms))
        other = "thinning";
    if (wanted->of_events && !schema->of_events) other = "kind of feature than events";
    if (status == GW_OK && other && !loader->is_frame)
        return gw_fail(err, GW_ERR_INVALID,
                       "%s exists with another %s, which only a new type takes from ingest",
                       schema->name, other);
    if (schema->geometry_index >= 0 || loader->survey.placeless) return status;
    loader->survey.placeless = true;
    if (!options->lon && !options->lat && (!options->geometry || loader->is_frame)) return status;
    return gw_fail(err, GW_ERR_INVALID, "%s has no geometry to take the positions", schema->name);
}

gw_status gw_loader_open(gw_store *store, const gw_ingest_input *inputs, size_t input_count,
                         const gw_ingest_options *options, gw_ingest_report *report,
                         gw_loader **opened, gw_error *err)
{
    gw_loader *loader = *opened = calloc(1, sizeof *loader);
    if (!loader) return gw_fail_memory(err);
    loader->store = store;
    loader->options = options;
    loader->report = report;
    loader->time_index = -1;
    loader->is_frame = !inputs;
    loader->only_plans = options->print_mapping;
    loader->notifier = (gw_notifier){options->notice, options->ctx};
    loader->input = loader->inputs = calloc(input_count, sizeof *loader->inputs);
    loader->survey.names = loader->names = gw_columns_new();
    loader->survey.samples = loader->samples;
    loader->survey.arena = gw_arena_new();
    loader->mapping.arena = gw_arena_new();
    gw_status status =
        loader->inputs && loader->names && loader->survey.arena && loader->mapping.arena
            ? take_options(loader, err)
            : gw_fail_memory(err);
    if (status == GW_OK) status = gw_store_check_label(store, options->label, err);
    if (status == GW_OK && !inputs)
        loader->inputs[loader->input_count++] = (gw_input){.name = "the frame", .fd = -1};
    for (size_t i = 0; status == GW_OK && inputs && i < input_count; i++) {
        status = gw_input_init(&loader->inputs[loader->input_count++], &inputs[i], err);
        if (status != GW_OK) gw_error_prefix(err, "%s", loader->inputs[i].name);
    }
    return status == GW_OK ? open_type(loader, err) : status;
}

void gw_loader_free(gw_loader *loader)
{
    if (!loader) return;
    gw_writer_close(loader->writer, NULL);
    for (size_t i = 0; i < loader->input_count; i++)
        gw_input_close(&loader->inputs[i]);
    free(loader->inputs);
    gw_schema_free(loader->planned);
    gw_columns_free(loader->names);
    gw_track_names_free(&loader->tracks);
    gw_arena_free(loader->survey.arena);
    gw_arena_free(loader->mapping.arena);
    gw_buffer_free(&loader->survey.scratch);
    gw_buffer_free(&loader->text);
    gw_playlist_free(&loader->playlist);
    free(loader);
}

static gw_status run(gw_loader *loader, gw_error *err)
{
    list_paths(loader);
    start_stage(loader, GW_INGEST_SURVEYING);
    gw_status status = survey_inputs(loader, err);
    take_declared_types(loader);
    if (status == GW_OK) status = gw_choose_roles(loader, err);
    if (status == GW_OK) {
        gw_announce_roles(loader);
        start_stage(loader, GW_INGEST_LOADING);
        status = loader->options->print_mapping ? gw_print_mapping(loader, err)
                                                : load_inputs(loader, err);
    }
    return loader->report->stopped ? GW_OK : status;
}

/* Waits for the log, so that the counts are final. The first failure is the one passed on. */
static gw_status finish(gw_loader *loader, gw_status status, gw_error *err)
{
    gw_ingest_report *report = loader->report;
    if (loader->writer) {
        loader->progress.stage = GW_INGEST_FINISHING;
        if (loader->options->progress)
            loader->options->progress(&loader->progress, loader->options->ctx);
        const gw_status flushed = gw_writer_flush(loader->writer, status == GW_OK ? err : NULL);
        const gw_writer_counts counts = gw_writer_count(loader->writer);
        if (status == GW_OK) status = flushed;
        report->written = counts.acknowledged;
        report->failed = counts.failed;
        report->uncertain = counts.taken - counts.acknowledged - counts.failed;
    }
    const uint64_t taken = report->written + report->failed + report->uncertain;
    report->rows = taken + report->skipped + report->rejected;
    gw_announce_readings(loader);
    if (status == GW_OK) return GW_OK;
    const gw_error cause = *err;
    const char *stop =
        cause.message[0] && cause.message[strlen(cause.message) - 1] == '?' ? "" : ".";
    if (taken == 0)
        return gw_fail(err, status, "%.700s%s Nothing was written.", cause.message, stop);
    if (taken == report->written)
        return gw_fail(err, status,
                       "%.500s%s Written: %" PRIu64 " rows, up to line %" PRIu64 " of %s.",
                       cause.message, stop, taken, loader->last_line, loader->last_input);
    return gw_fail(err, status,
                   "%.400s%s Of the %" PRIu64 " rows up to line %" PRIu64 " of %.160s, %" PRIu64
                   " were written, %" PRIu64 " were not, and %" PRIu64 " may have been.",
                   cause.message, stop, taken, loader->last_line, loader->last_input,
                   report->written, report->failed, report->uncertain);
}

gw_status gw_ingest(gw_store *store, const gw_ingest_input *inputs, size_t input_count,
                    const gw_ingest_options *options, gw_ingest_report *report, gw_error *err)
{
    if (report) *report = (gw_ingest_report){0};
    bool named = inputs && input_count;
    for (size_t i = 0; named && i < input_count; i++)
        named = inputs[i].name != NULL;
    if (!store || !options || !report || !named)
        return gw_fail(err, GW_ERR_INVALID,
                       "ingest: expected a store, options, a report, and inputs with names");
    gw_status status = check_options(options, err);
    if (status != GW_OK) return status;
    gw_loader *loader;
    gw_error failure = {0};
    status = gw_loader_open(store, inputs, input_count, options, report, &loader, &failure);
    if (loader) status = finish(loader, status == GW_OK ? run(loader, &failure) : status, &failure);
    gw_loader_free(loader);
    return status == GW_OK ? GW_OK : gw_error_copy(err, &failure);
}
