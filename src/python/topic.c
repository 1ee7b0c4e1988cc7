/* Plain Kafka topics. Each call is a job: the monitor source into a table, or a frame's rows into
 * the topic sink. So records, labels and limits are those of any pipeline. */
#include "native.h"

#include "feature/value_text.h"
#include "pipeline/engine.h"

#include <math.h>

enum { WAIT_MS = 50, ROWS_PER_STEP = 4096 };

/* The definition of the job's one library part. */
static gw_config parse_part(gw_config job, const char *json)
{
    gw_json *root = NULL;
    gw_error cause;
    if (gw_json_parse(gw_text_of(json), job.definition->arena, &root, &cause) != GW_OK)
        gw_config_refuse(job, &cause);
    return (gw_config){job.definition, root, NULL, ""};
}

static gw_status run_job(native_call *call, gw_store *store, const char *name,
                         gw_pipeline_builder *build, void *ctx, gw_error *err)
{
    gw_pipeline *job = NULL;
    gw_status status = gw_pipeline_new(name, build, ctx, &job, err);
    if (status == GW_OK) status = gw_pipeline_open(job, store, err);
    for (bool has_ended = false; status == GW_OK && !has_ended;)
        status = native_should_stop(call) ? gw_fail(err, GW_ERR_UNAVAILABLE, "stopped")
                                          : gw_pipeline_step(job, WAIT_MS, &has_ended, err);
    gw_pipeline_free(job);
    return status;
}

/* The fields of the monitor source. */
static const char SAMPLE_SPEC[] = "partition:Integer,offset:Long,time:Date,key:String,value:String,"
                                  "key_bytes:Bytes,value_bytes:Bytes";
enum { PARTITION, OFFSET, TIME, KEY, VALUE, KEY_BYTES, VALUE_BYTES, SAMPLE_COLUMNS };

typedef struct {
    gw_sink sink;
    const char *source;
    native_results results;
    gw_buffer json[2]; /* Of the key and the value. */
} sampling;

static gw_status add_record(gw_sink *sink, const gw_message *message, gw_error *err)
{
    sampling *job = (sampling *)sink;
    gw_value row[SAMPLE_COLUMNS] = {0};
    for (size_t i = 0; i <= VALUE; i++) {
        const gw_value *value = &message->fields[i].value;
        row[value->kind == GW_BYTES ? i - KEY + KEY_BYTES : i] = *value;
        if (value->kind != GW_MAP && value->kind != GW_LIST) continue;
        gw_buffer *json = &job->json[i - KEY];
        gw_buffer_clear(json);
        gw_json_add_value(json, value);
        if (json->failed) return gw_fail_memory(err);
        row[i] = (gw_value){.kind = GW_STRING, .text = gw_buffer_text(json)};
    }
    row[PARTITION].kind = GW_INTEGER;
    return native_results_add(&job->results, row, err);
}

static void build_sampling(gw_config config, void *ctx)
{
    sampling *job = ctx;
    gw_pipeline *pipeline = config.definition->pipeline;
    gw_pipeline_set_source(pipeline, gw_source_read(parse_part(config, job->source)));
    job->sink = (gw_sink){.write = add_record, .kind = "table"};
    gw_pipeline_add_sink(pipeline, &job->sink);
}

PyObject *native_monitor(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *flag, *handle;
    sampling job = {0};
    if (!PyArg_ParseTuple(arguments, "OOs", &flag, &handle, &job.source)) return NULL;
    native_store *store = native_object(handle);
    if (!store) return NULL;
    gw_error err;
    native_call call = native_begin(flag);
    gw_status status = native_results_open(SAMPLE_SPEC, &job.results, &err);
    if (status == GW_OK)
        status = run_job(&call, store->store, "monitor", build_sampling, &job, &err);
    if (status == GW_OK) status = gw_table_finish(job.results.table, &err);
    gw_buffer_free(&job.json[0]);
    gw_buffer_free(&job.json[1]);
    native_end(&call);
    return native_take_results(&job.results, status, &err);
}

typedef struct {
    gw_source source;
    const char *sink, *key_name; /* The second may be NULL. */
    native_reader reader;
    gw_member *fields;
    const gw_value *key; /* Among the fields, or NULL. */
    gw_buffer key_text;
    gw_error refusal; /* Of the row at which it ended. */
} sending;

static gw_status open_rows(gw_source *source, gw_error *err)
{
    (void)source, (void)err;
    return GW_OK;
}

static gw_status name_fields(sending *job, gw_error *err)
{
    gw_frame *frame = &job->reader.frame;
    job->fields = calloc(frame->column_count + 1, sizeof *job->fields);
    gw_status status = job->fields ? GW_OK : gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < frame->column_count; i++) {
        gw_frame_column *column = &frame->columns[i];
        const char *name = column->source.name;
        if (gw_message_get(&(gw_message){.fields = job->fields, .count = i}, gw_text_of(name)))
            return gw_fail(err, GW_ERR_INVALID, "two columns have the name '%.60s'", name);
        job->fields[i].name = gw_text_of(name);
        if (strcmp(name, job->key_name ? job->key_name : "fid") == 0)
            job->key = &job->fields[i].value;
        if (column->source.kind == GW_GEOMETRY)
            status = gw_arrow_column_crs(&column->source, frame->arena, &column->crs, err);
    }
    if (status != GW_OK || job->key || !job->key_name) return status;
    return gw_fail(err, GW_ERR_INVALID, "key: there is no column '%.60s'", job->key_name);
}

/* NULL data for none. */
static gw_text key_of(sending *job)
{
    gw_value key = job->key ? *job->key : (gw_value){0};
    if (key.kind == GW_NULL) return (gw_text){0};
    gw_buffer_clear(&job->key_text);
    /* pandas turns integers into reals beside a gap. */
    if (key.kind == GW_DOUBLE && fabs(key.real) <= 0x1p53 && key.real == trunc(key.real))
        key = gw_integer_value((int64_t)key.real);
    if (key.kind == GW_BYTES)
        gw_buffer_add(&job->key_text, key.bytes.data, key.bytes.size);
    else
        gw_buffer_add_value(&job->key_text, &key);
    return gw_buffer_text(&job->key_text);
}

static gw_status send_row(sending *job, gw_error *err)
{
    const gw_frame *frame = &job->reader.frame;
    gw_message message = {
        .fields = job->fields, .count = frame->column_count, .offset = -1, .id_is_key = true};
    /* From the last, so that the CRS is that of the first geometry, as a Feature takes that. */
    for (size_t i = frame->column_count; i-- > 0;) {
        const gw_crs *crs = &frame->columns[i].crs;
        gw_value *value = &job->fields[i].value;
        const gw_status status = native_reader_value(&job->reader, i, value, err);
        if (status != GW_OK) return status;
        if (value->kind == GW_GEOMETRY) message.crs = crs->name[0] ? crs : NULL;
    }
    message.id = key_of(job);
    if (job->key_text.failed) return gw_fail_memory(err);
    gw_pipeline *pipeline = job->source.pipeline;
    gw_status status = gw_pipeline_take(pipeline, &message, err);
    if (status == GW_OK) status = gw_error_copy(err, &pipeline->info.last_rejection);
    return gw_frame_blame(&job->reader.row, NULL, status, err);
}

/* A bad row ends the source, and not the job, so that the rows before it are delivered. */
static gw_status poll_rows(gw_source *source, int timeout_ms, gw_progress *progress, gw_error *err)
{
    (void)timeout_ms;
    sending *job = (sending *)source;
    gw_status status = GW_OK;
    for (int i = 0; i < ROWS_PER_STEP && !progress->ended; i++)
        progress->ended =
            !native_reader_next(&job->reader) || (status = send_row(job, err)) != GW_OK;
    if (status != GW_ERR_INVALID) return status;
    job->refusal = *err;
    gw_error_prefix(&job->refusal, "after writing %" PRIu64 " rows", job->reader.row.number - 1);
    return GW_OK;
}

static void build_sending(gw_config config, void *ctx)
{
    sending *job = ctx;
    gw_pipeline *pipeline = config.definition->pipeline;
    job->source = (gw_source){.open = open_rows, .poll = poll_rows, .is_sample = true};
    gw_pipeline_set_source(pipeline, &job->source);
    gw_sink *sink = gw_sink_read(parse_part(config, job->sink));
    if (sink) sink->label = NULL;
    gw_pipeline_add_sink(pipeline, sink);
}

PyObject *native_write_topic(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *flag, *handle, *capsule;
    sending job = {0};
    if (!PyArg_ParseTuple(arguments, "OOOsz", &flag, &handle, &capsule, &job.sink, &job.key_name))
        return NULL;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    native_store *store = stream ? native_object(handle) : NULL;
    if (!store) return NULL;
    gw_error err;
    native_call call = native_begin(flag);
    gw_status status = native_reader_open(stream, &job.reader, &err);
    if (status == GW_OK) status = name_fields(&job, &err);
    if (status == GW_OK)
        status = run_job(&call, store->store, "write_topic", build_sending, &job, &err);
    if (status == GW_OK) status = gw_error_copy(&err, &job.refusal);
    native_reader_free(&job.reader);
    gw_buffer_free(&job.key_text);
    free(job.fields);
    return native_finish(&call, status, &err);
}
