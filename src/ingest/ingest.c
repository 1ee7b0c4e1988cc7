/* Two readings of the inputs: one to survey them, and one to load them. */
#include "ingest/job.h"

#include "base/clock.h"
#include "base/text.h"
#include "feature/schema.h"
#include "store/label_rule.h"

#include <math.h>
#include <stdlib.h>

enum {
    CHUNK_SIZE = 256 << 10,
    /* A stream is a live feed if it brings less than this in one window, */
    LIVE_WINDOW_MS = 1500,
    LIVE_WINDOW_SIZE = 1 << 20,
    /* or has kept the survey waiting this long in all, */
    LIVE_WAIT_MS = 20000,
    /* or has filled this much of the spool. */
    LIVE_SPOOL_GIB = 8,
    /* JSON has no header, so a feed may take some rows to show where its positions are. */
    ROWS_TO_AWAIT_POSITION = 1000,
};

/* Only time spent waiting counts, so that a busy machine does not make a file look like a feed. */
typedef struct {
    int64_t waited_ms, window_ms;
    uint64_t window_size;
    bool live;
} flow;

static void watch_flow(flow *f, const gw_input *input, int64_t waited_ms, size_t size)
{
    if (input->size == size) return; /* The clock starts with the first bytes. */
    f->waited_ms += waited_ms;
    f->window_ms += waited_ms;
    f->window_size += size;
    if (f->window_size >= LIVE_WINDOW_SIZE) f->window_ms = 0, f->window_size = 0;
    f->live |= f->window_ms >= LIVE_WINDOW_MS || f->waited_ms >= LIVE_WAIT_MS ||
               input->size >> 30 >= LIVE_SPOOL_GIB;
}

static bool is_loading(const gw_job *job)
{
    return job->progress.stage == GW_INGEST_LOADING;
}

static gw_status on_row(gw_row *row, void *ctx, gw_error *err)
{
    gw_job *job = ctx;
    const bool loading = is_loading(job);
    gw_status status = GW_OK;
    job->progress.rows++;
    job->survey.separator = job->input->layout.separator;
    if (!loading || !job->input->ended)
        status = gw_survey_row(&job->survey, job->input->name, row, err);
    if (status == GW_OK && loading) status = gw_load_row(job, row, err);
    job->row_failed = status != GW_OK;
    return status;
}

/* A nested value is opened if an option reaches into it, and not if a Map wants it whole. */
static void list_paths(gw_job *job)
{
    for (gw_role role = 0; role < GW_ROLE_COUNT; role++)
        if (job->survey.typed[role]) job->paths[job->path_count++] = job->survey.typed[role];
    for (size_t i = 0; job->schema && i < job->schema->attribute_count; i++)
        if (job->schema->attributes[i].kind == GW_MAP)
            job->paths[job->path_count++] = job->schema->attributes[i].name;
}

/* True once a feed has shown enough for the roles to be chosen, or refused. */
static bool can_start(gw_job *job)
{
    const gw_survey *survey = &job->survey;
    if (survey->counted) return true;
    const bool has_header = job->input->layout.format == GW_INPUT_CSV && survey->rows;
    gw_error unused;
    return (has_header || survey->rows >= ROWS_TO_AWAIT_POSITION) &&
           gw_choose_roles(job, &unused) != GW_OK;
}

/* While a feed is silent, its rows so far are loaded and any failure of the log comes out. */
static gw_status use_pause(gw_job *job, gw_reader *reader, gw_error *err)
{
    const gw_status status = gw_reader_hurry(reader, err);
    if (status != GW_OK || !job->writer) return status;
    const gw_status flushed = gw_writer_flush(job->writer, err);
    job->row_failed = flushed != GW_OK;
    return flushed;
}

static gw_status read_input(gw_job *job, gw_input *input, char *chunk, gw_error *err)
{
    job->input = input;
    gw_reader *reader = gw_reader_new(&(gw_reader_options){
        input->name, &input->layout, job->names, on_row, job->paths, job->path_count, .ctx = job});
    if (!reader) return gw_fail_memory(err);
    const bool watched = !is_loading(job) && !input->is_file && !job->options->whole;
    flow f = {0};
    gw_status status = GW_OK;
    for (bool ended = false; status == GW_OK && !ended;) {
        size_t size;
        const int64_t asked_ms = gw_monotonic_ms();
        status = gw_input_read(input, chunk, CHUNK_SIZE, &size, &ended, err);
        if (watched) watch_flow(&f, input, gw_monotonic_ms() - asked_ms, size);
        job->progress.bytes += size;
        if (status == GW_OK) status = gw_reader_feed(reader, (gw_text){chunk, size}, err);
        if (status == GW_OK && ended) status = gw_reader_finish(reader, err);
        if (status == GW_OK) status = gw_tell_progress(job, err);
        for (bool advanced = !is_loading(job); status == GW_OK && advanced;) {
            status = gw_survey_ahead(job, reader, &advanced, err);
            if (status == GW_OK) status = gw_tell_progress(job, err);
        }
        if (status != GW_OK || ended) break;
        if (f.live || (is_loading(job) && !input->ended && size < CHUNK_SIZE))
            status = size && !f.live ? gw_reader_hurry(reader, err) : use_pause(job, reader, err);
        if (status == GW_OK && f.live && can_start(job)) ended = job->report->live = true;
    }
    gw_reader_free(reader);
    if (status != GW_OK && !job->row_failed) gw_error_prefix(err, "%s", input->name);
    return status;
}

/* Files go first, since a live feed ends the survey. */
static gw_status survey_inputs(gw_job *job, char *chunk, gw_error *err)
{
    gw_status status = GW_OK;
    for (int streams = 0; streams < 2; streams++)
        for (size_t i = 0; i < job->input_count && status == GW_OK && !job->report->live; i++)
            if (job->inputs[i].is_file != streams)
                status = read_input(job, &job->inputs[i], chunk, err);
    return status;
}

static void start_stage(gw_job *job, gw_ingest_stage stage)
{
    job->progress = (gw_ingest_progress){.stage = stage};
    job->next_progress_ms = 0;
    bool known = true;
    for (size_t i = 0; i < job->input_count; i++) {
        job->progress.total_bytes += job->inputs[i].size;
        known = known && (job->inputs[i].is_file || job->inputs[i].ended);
    }
    if (!known) job->progress.total_bytes = 0;
}

static gw_status load_inputs(gw_job *job, char *chunk, gw_error *err)
{
    gw_status status = GW_OK;
    bool is_json = false;
    for (size_t i = 0; i < job->input_count && status == GW_OK; i++) {
        gw_input_rewind(&job->inputs[i]);
        status = read_input(job, &job->inputs[i], chunk, err);
        is_json |= job->inputs[i].layout.format == GW_INPUT_JSON;
    }
    if (status != GW_OK) return status;
    /* GeoJSON with nothing to load still describes a type: one that later loads can extend. */
    const bool empty_layer = !job->type && is_json && !job->report->rejected &&
                             job->roles[GW_ROLE_GEOMETRY] == GW_OWN_GEOMETRY;
    if (empty_layer || (job->writer && job->report->live))
        return gw_settle_attributes(job, false, err);
    if (!job->type)
        gw_notify(&job->notifier, "No row can be loaded, so %s was not created.",
                  job->options->type.name);
    return GW_OK;
}

static gw_status check_options(const gw_ingest_options *options, gw_error *err)
{
    const char *clash = NULL;
    if (options->geometry && (options->lon || options->lat))
        clash = "give `geometry`, or `lon` and `lat`, but not both";
    if (options->id && options->fixed_id) clash = "give `id` or `fixed-id`, but not both";
    if (options->fixed_id && !*options->fixed_id) clash = "`fixed-id` is empty";
    if (!(options->speed >= 0) || isinf(options->speed)) clash = "`speed` must be above 0";
    if (gw_is_none(options->time) && (options->speed > 0 || options->time_of_day))
        clash = "`speed` and `time-of-day` need a time";
    if (options->type.spec || options->type.time_attribute)
        clash = "ingest takes no spec: create the type first to choose its attributes";
    if (options->print_mapping && options->label)
        clash = "a mapping carries no label, so `print-mapping` takes no `label`";
    if (clash) return gw_fail(err, GW_ERR_INVALID, "%s", clash);
    /* Whatever would stop the type from being made should do so before a long survey. */
    gw_type_options trial = options->type;
    trial.spec = "*geom:Point";
    gw_schema *schema = NULL;
    const gw_status status = gw_schema_new(&trial, "", 1, &schema, err);
    gw_schema_free(schema);
    return status;
}

static gw_status take_options(gw_job *job, gw_error *err)
{
    const gw_ingest_options *options = job->options;
    gw_survey *survey = &job->survey;
    int64_t year;
    const bool is_year = options->century && gw_integer_parse(gw_text_of(options->century), &year);
    if (is_year && (year < 100 || year > 9900))
        return gw_fail(
            err, GW_ERR_INVALID,
            "`century` is %" PRId64 ", expected the first of a hundred years, as in 1950", year);
    if (options->time_zone) {
        const gw_text zone = gw_text_of(options->time_zone);
        job->zone.kind = GW_ZONE_FIXED;
        if (!gw_zone_parse(zone, &job->zone.offset_ms))
            return gw_fail(err, GW_ERR_INVALID,
                           "`time-zone` is '%.*s', expected UTC or an offset such as -05:00",
                           GW_QUOTED(zone));
    }
    job->first_year = is_year ? (int)year : 0;
    const char *const typed[GW_ROLE_COUNT] = {
        options->id,  options->time, options->time_of_day, is_year ? NULL : options->century,
        options->lon, options->lat,  options->geometry};
    memcpy(survey->typed, typed, sizeof typed);
    survey->placeless = gw_is_none(options->geometry);
    const gw_status status = gw_crs_parse(options->crs, &job->unstated_crs, err);
    return status == GW_OK ? gw_time_spelling_parse(options->time_format, &survey->spelling, err)
                           : status;
}

static gw_status open_type(gw_job *job, gw_error *err)
{
    const gw_ingest_options *options = job->options;
    const gw_type_options *wanted = &options->type;
    gw_status status = gw_store_open_type(job->store, wanted->name, &job->type, err);
    if (status != GW_OK) job->type = NULL;
    if (status == GW_ERR_NOT_FOUND && options->only_features)
        return gw_fail(err, GW_ERR_DENIED,
                       "there is no type %.200s, and making one takes the right to manage it",
                       wanted->name);
    if (status != GW_OK) return status == GW_ERR_NOT_FOUND ? GW_OK : status;
    const gw_schema *schema = job->survey.schema = job->schema = gw_type_schema(job->type);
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
    if (status == GW_OK && other && !job->is_frame)
        return gw_fail(err, GW_ERR_INVALID,
                       "%s exists with another %s, which only a new type takes from ingest",
                       schema->name, other);
    if (schema->geometry_index >= 0 || job->survey.placeless) return status;
    job->survey.placeless = true;
    if (!options->lon && !options->lat && (!options->geometry || job->is_frame)) return status;
    return gw_fail(err, GW_ERR_INVALID, "%s has no geometry to take the positions", schema->name);
}

gw_status gw_job_open(gw_store *store, const gw_ingest_input *inputs, size_t input_count,
                      const gw_ingest_options *options, gw_ingest_report *report, gw_job **opened,
                      gw_error *err)
{
    gw_job *job = *opened = calloc(1, sizeof *job);
    if (!job) return gw_fail_memory(err);
    job->store = store;
    job->options = options;
    job->report = report;
    job->time_index = -1;
    job->is_frame = !inputs;
    job->only_plans = options->print_mapping;
    job->notifier = (gw_notifier){options->notice, options->ctx};
    job->input = job->inputs = calloc(input_count, sizeof *job->inputs);
    job->survey.names = job->names = gw_columns_new();
    job->survey.arena = gw_arena_new();
    job->mapping.arena = gw_arena_new();
    gw_status status = job->inputs && job->names && job->survey.arena && job->mapping.arena
                           ? take_options(job, err)
                           : gw_fail_memory(err);
    if (status == GW_OK && !inputs)
        job->inputs[job->input_count++] = (gw_input){.name = "the frame", .fd = -1, .spool = -1};
    for (size_t i = 0; status == GW_OK && inputs && i < input_count; i++) {
        status = gw_input_init(&job->inputs[job->input_count++], &inputs[i], err);
        if (status != GW_OK) gw_error_prefix(err, "%s", job->inputs[i].name);
    }
    return status == GW_OK ? open_type(job, err) : status;
}

void gw_job_free(gw_job *job)
{
    if (!job) return;
    for (size_t i = 0; i < job->input_count; i++)
        gw_input_close(&job->inputs[i]);
    free(job->inputs);
    gw_schema_free(job->planned);
    gw_columns_free(job->names);
    gw_arena_free(job->survey.arena);
    gw_arena_free(job->mapping.arena);
    gw_buffer_free(&job->survey.scratch);
    gw_buffer_free(&job->text);
    free(job);
}

static gw_status run(gw_job *job, gw_error *err)
{
    char *chunk = malloc(CHUNK_SIZE);
    gw_status status = chunk ? GW_OK : gw_fail_memory(err);
    list_paths(job);
    start_stage(job, GW_INGEST_SURVEYING);
    if (status == GW_OK) status = survey_inputs(job, chunk, err);
    if (status == GW_OK) status = gw_choose_roles(job, err);
    if (status == GW_OK) {
        gw_announce_roles(job);
        start_stage(job, GW_INGEST_LOADING);
        status =
            job->options->print_mapping ? gw_print_mapping(job, err) : load_inputs(job, chunk, err);
    }
    free(chunk);
    return job->report->stopped ? GW_OK : status;
}

/* Waits for the log, so that the counts are final. The first failure is the one passed on. */
static gw_status finish(gw_job *job, gw_status status, gw_error *err)
{
    gw_ingest_report *report = job->report;
    if (job->writer) {
        job->progress.stage = GW_INGEST_FINISHING;
        if (job->options->progress) job->options->progress(&job->progress, job->options->ctx);
        const gw_status flushed = gw_writer_flush(job->writer, status == GW_OK ? err : NULL);
        const gw_writer_counts counts = gw_writer_count(job->writer);
        gw_writer_close(job->writer, NULL);
        if (status == GW_OK) status = flushed;
        report->written = counts.acknowledged;
        report->failed = counts.failed;
        report->uncertain = counts.taken - counts.acknowledged - counts.failed;
    }
    const uint64_t taken = report->written + report->failed + report->uncertain;
    report->rows = taken + report->skipped + report->rejected;
    if (job->mapping.wrapped)
        gw_notify(&job->notifier,
                  "Longitudes run from 0 to 360: those past 180, in %" PRIu64
                  " rows, were wrapped to negative ones.",
                  job->mapping.wrapped);
    if (status == GW_OK) return GW_OK;
    const gw_error cause = *err;
    const char *stop =
        cause.message[0] && cause.message[strlen(cause.message) - 1] == '?' ? "" : ".";
    if (taken == 0)
        return gw_fail(err, status, "%.700s%s Nothing was written.", cause.message, stop);
    if (taken == report->written)
        return gw_fail(err, status,
                       "%.500s%s Written: %" PRIu64 " rows, up to line %" PRIu64 " of %s.",
                       cause.message, stop, taken, job->last_line, job->last_input);
    return gw_fail(err, status,
                   "%.400s%s Of the %" PRIu64 " rows up to line %" PRIu64 " of %.160s, %" PRIu64
                   " were written, %" PRIu64 " were not, and %" PRIu64 " may have been.",
                   cause.message, stop, taken, job->last_line, job->last_input, report->written,
                   report->failed, report->uncertain);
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
    if (status == GW_OK) status = gw_store_check_label(store, options->label, err);
    if (status != GW_OK) return status;
    gw_job *job;
    gw_error failure = {0};
    status = gw_job_open(store, inputs, input_count, options, report, &job, &failure);
    if (job) status = finish(job, status == GW_OK ? run(job, &failure) : status, &failure);
    gw_job_free(job);
    return status == GW_OK ? GW_OK : gw_error_copy(err, &failure);
}
