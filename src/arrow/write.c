/* Writing a frame: once into a scratch buffer, to check it, and then to the log. */
#include "arrow/frame.h"

#include "base/arena.h"
#include "feature/convert.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "geo/geometry.h"
#include "log/cluster.h"
#include "store/label_rule.h"
#include "store/writer.h"

#include <inttypes.h>
#include <math.h>

enum { ROWS_BETWEEN_ASKING = 4096, ATTEMPTS = 8 };

/* The narrowest type that holds every geometry of the column. */
static gw_status add_geometry_type(gw_frame *frame, const gw_frame_column *column, gw_buffer *spec,
                                   gw_error *err)
{
    gw_geometry_type type = frame->lat && column == frame->geometry ? GW_POINT : GW_ANY_GEOMETRY;
    const bool is_known = type == GW_POINT;
    for (gw_frame_row row = {0}; !is_known && gw_frame_next(frame, &row);) {
        gw_value value;
        const gw_status status = gw_frame_value(frame, column, &row, &value, err);
        if (status != GW_OK) return status;
        if (value.kind == GW_NULL) continue;
        const gw_geometry_type found = gw_geometry_type_of(&value.geometry);
        const bool differs = type != GW_ANY_GEOMETRY && found != type;
        type = differs ? GW_ANY_GEOMETRY : found;
        if (differs) break;
    }
    gw_buffer_add_string(spec, gw_geometry_type_name(type));
    return GW_OK;
}

/* A spec of the attributes that `schema`, which may be NULL, lacks. */
static gw_status list_missing(gw_frame *frame, const gw_schema *schema, gw_buffer *spec,
                              gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < frame->column_count; i++) {
        const gw_frame_column *column = &frame->columns[i];
        const gw_arrow_column *source = &column->source;
        /* A column that tells no type waits for a frame that does. */
        if (!column->attribute ||
            (column->is_blank && column != frame->geometry && column != frame->time) ||
            (schema && gw_schema_index(schema, column->attribute) >= 0))
            continue;
        gw_buffer_printf(spec, "%s%s%s:", spec->size ? "," : "",
                         column == frame->geometry && !schema ? "*" : "", column->attribute);
        if (column->is_geometry)
            status = add_geometry_type(frame, column, spec, err);
        else if (source->kind == GW_MAP)
            gw_buffer_printf(spec, "Map[%s,%s]", gw_kind_name(source->key_kind),
                             gw_kind_name(source->item_kind));
        else if (source->kind == GW_LIST)
            gw_buffer_printf(spec, "List[%s]", gw_kind_name(source->item_kind));
        else
            gw_buffer_add_string(spec,
                                 gw_kind_name(column == frame->time ? GW_DATE : source->kind));
    }
    return status == GW_OK && !gw_buffer_string(spec) ? gw_fail_memory(err) : status;
}

static gw_status find_attributes(gw_frame *frame, const gw_schema *schema, gw_error *err)
{
    const gw_frame_column **takers =
        gw_arena_alloc(frame->arena, (schema->attribute_count + 1) * sizeof(void *));
    if (!takers) return gw_fail_memory(err);
    for (size_t i = 0; i < frame->column_count; i++) {
        gw_frame_column *column = &frame->columns[i];
        column->index = column->attribute ? gw_schema_index(schema, column->attribute) : -1;
        if (column->index < 0) continue;
        if (takers[column->index])
            return gw_fail(
                err, GW_ERR_INVALID, "both '%.60s' and '%.60s' would be the attribute %s",
                takers[column->index]->source.name, column->source.name, column->attribute);
        takers[column->index] = column;
    }
    if (schema->time_index < 0 || takers[schema->time_index]) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "no column gives the event time, %s: name one as `time`",
                   schema->attributes[schema->time_index].name);
}

static gw_status convert(gw_frame *frame, const gw_frame_column *column, const gw_schema *schema,
                         gw_value given, gw_value *value, gw_error *err)
{
    /* In pandas, a column of text whose values all happen to be numbers has become numbers. */
    if (schema->attributes[column->index].kind == GW_STRING && given.kind == GW_DOUBLE &&
        fabs(given.real) <= 0x1p53 && given.real == trunc(given.real))
        given = gw_integer_value((int64_t)given.real);
    return gw_value_fit(&given, schema, column->index, *column->crs.name ? &column->crs : NULL,
                        frame->row_arena, value, err);
}

static gw_status read_id(gw_frame *frame, const gw_frame_row *row, gw_buffer *id, gw_error *err)
{
    gw_value value;
    gw_text text;
    gw_status status = gw_frame_value(frame, frame->id, row, &value, err);
    if (status != GW_OK) return status;
    status = gw_value_as_id(&value, frame->row_arena, &text, err);
    if (status == GW_OK) status = gw_id_check(text, err);
    if (status != GW_OK) return gw_frame_blame(row, frame->id, status, err);
    id->size = 0;
    gw_buffer_add(id, text.data, text.size);
    return gw_buffer_string(id) ? GW_OK : gw_fail_memory(err);
}

static gw_status read_values(gw_frame *frame, const gw_frame_row *row, const gw_schema *schema,
                             gw_value *values, gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < frame->column_count; i++) {
        const gw_frame_column *column = &frame->columns[i];
        if (column->index < 0) continue;
        gw_value *value = &values[column->index];
        status = gw_frame_value(frame, column, row, value, err);
        if (status == GW_OK)
            status =
                gw_frame_blame(row, NULL, convert(frame, column, schema, *value, value, err), err);
    }
    return status;
}

/* A check of the rows has no writer if the type is yet to be made. */
static gw_status put_rows(gw_frame *frame, const gw_schema *schema, gw_writer *writer,
                          bool only_checks, gw_error *err)
{
    const gw_arrow_options *options = frame->options;
    const size_t count = schema->attribute_count;
    gw_value *values = gw_arena_alloc(frame->arena, (count + 1) * sizeof *values);
    gw_buffer id = {0}, scratch = {0};
    gw_status status = values ? find_attributes(frame, schema, err) : gw_fail_memory(err);
    for (gw_frame_row row = {0}; status == GW_OK && gw_frame_next(frame, &row);) {
        if (row.number % ROWS_BETWEEN_ASKING == 0 && options->should_stop &&
            options->should_stop(options->ctx))
            status = gw_fail(err, GW_ERR_UNAVAILABLE, "the write was stopped");
        if (status == GW_OK) status = read_id(frame, &row, &id, err);
        if (status == GW_OK) status = read_values(frame, &row, schema, values, err);
        if (status != GW_OK) break;
        scratch.size = 0;
        status = only_checks ? gw_encode_change(schema, values, count, &scratch, err)
                             : gw_writer_put(writer, (const char *)id.data, values, count, err);
        if (status == GW_OK && only_checks && writer)
            status = gw_writer_check_put(writer, (const char *)id.data, values, count,
                                         &(gw_text){0}, err);
        gw_frame_blame(&row, NULL, status, err);
        if (only_checks && id.size + scratch.size > frame->largest_size) {
            frame->largest_size = id.size + scratch.size;
            frame->largest_number = row.number;
        }
    }
    gw_buffer_free(&id);
    gw_buffer_free(&scratch);
    return status;
}

static gw_type_options new_type_options(const gw_frame *frame, const char *spec)
{
    gw_type_options options = frame->options->type;
    options.spec = spec;
    options.time_attribute = frame->time ? frame->time->attribute : NULL;
    if (!options.crs && frame->geometry && *frame->geometry->crs.name)
        options.crs = frame->geometry->crs.name;
    return options;
}

static gw_status open_writer(const gw_frame *frame, gw_type *type, gw_writer **writer,
                             gw_error *err)
{
    const gw_status status = gw_writer_open(type, writer, err);
    return status == GW_OK ? gw_writer_set_label(*writer, frame->options->label, err) : status;
}

/* Changes the catalog only once every row is known to fit what it will say. */
static gw_status prepare(gw_frame *frame, gw_store *store, gw_type **type, const gw_schema *schema,
                         const char *missing, gw_writer **writer, gw_error *err)
{
    const gw_type_options options = new_type_options(frame, missing);
    const gw_alteration alteration = {.add = missing};
    gw_schema *planned = NULL;
    gw_status status = !schema    ? gw_schema_new(&options, options.name, 1, &planned, err)
                       : *missing ? gw_schema_alter(schema, &alteration, &planned, err)
                                  : GW_OK;
    const gw_schema *checked = planned ? planned : schema;
    gw_writer_close(*writer, NULL);
    *writer = NULL;
    if (status == GW_OK && schema) status = open_writer(frame, *type, writer, err);
    if (status == GW_OK && checked) status = put_rows(frame, checked, *writer, true, err);
    gw_schema_free(planned);
    if (status != GW_OK || (schema && !*missing)) return status;
    status = schema ? gw_type_alter(*type, &alteration, err)
                    : gw_store_create_type(store, &options, type, err);
    if (status == GW_OK && schema)
        gw_notify(&frame->notifier, "Added to %s: %.600s", options.name, missing);
    else if (status == GW_OK)
        gw_notify(&frame->notifier, "Created %s, with ids from %.60s and going by %.60s: %.500s",
                  options.name, frame->id->source.name,
                  frame->time ? frame->time->source.name : "log time", missing);
    return status;
}

static const gw_schema *current_schema(gw_store *store, const char *name, gw_type **type,
                                       gw_status *status, gw_error *err)
{
    *status = gw_store_open_type(store, name, type, err);
    if (*status == GW_OK) return gw_type_schema(*type);
    if (*status == GW_ERR_NOT_FOUND) *status = GW_OK;
    return NULL;
}

/* Tries again if another process has made or altered the type meanwhile. */
static gw_status settle_type(gw_frame *frame, gw_store *store, gw_type **type, gw_writer **writer,
                             gw_error *err)
{
    const char *name = frame->options->type.name;
    gw_status status, reopened;
    const gw_schema *schema = current_schema(store, name, type, &status, err);
    for (int attempt = 1; status == GW_OK; attempt++) {
        gw_buffer missing = {0};
        status = gw_frame_assign(frame, schema, err);
        if (status == GW_OK) status = list_missing(frame, schema, &missing, err);
        if (status == GW_OK)
            status = prepare(frame, store, type, schema, (char *)missing.data, writer, err);
        gw_buffer_free(&missing);
        if ((status != GW_ERR_EXISTS && status != GW_ERR_INVALID) || attempt == ATTEMPTS) break;
        const gw_schema *now = current_schema(store, name, type, &reopened, NULL);
        if (now && now != schema) status = GW_OK;
        schema = now;
    }
    return status;
}

/* A topic may take less than the largest feature. Small rows are not worth the question. */
static gw_status check_largest(const gw_frame *frame, gw_log *log, const char *topic, gw_error *err)
{
    enum { SMALL_SIZE = 16 << 10 };
    const char *label = frame->options->label;
    const size_t size = frame->largest_size + (label ? strlen(label) : 0);
    if (!log->is_remote || size <= SMALL_SIZE) return GW_OK;
    return gw_frame_blame(&(gw_frame_row){.number = frame->largest_number}, NULL,
                          gw_cluster_check_size(log, topic, size, err), err);
}

gw_status gw_arrow_write(gw_store *store, struct ArrowArrayStream *stream,
                         const gw_arrow_options *options, uint64_t *written, gw_error *err)
{
    if (!store || !stream || !options || !options->type.name || !written)
        return gw_fail(err, GW_ERR_INVALID, "write needs a store, a stream, a type and a count");
    *written = 0;
    gw_frame frame;
    gw_type *type = NULL;
    gw_writer *writer = NULL;
    gw_status status = gw_frame_read(stream, options, &frame, err);
    if (status == GW_OK) status = gw_store_check_label(store, options->label, err);
    if (status == GW_OK) status = settle_type(&frame, store, &type, &writer, err);
    if (status == GW_OK)
        status = check_largest(&frame, store->log, gw_type_schema(type)->topic, err);
    if (status == GW_OK && !writer) status = open_writer(&frame, type, &writer, err);
    if (status == GW_OK) {
        status = put_rows(&frame, gw_type_schema(type), writer, false, err);
        const gw_status flushed = gw_writer_flush(writer, status == GW_OK ? err : NULL);
        *written = gw_writer_count(writer).acknowledged;
        if (status == GW_OK) status = flushed;
        if (status != GW_OK) gw_error_prefix(err, "after writing %" PRIu64 " rows", *written);
    }
    gw_writer_close(writer, NULL);
    gw_frame_free(&frame);
    return status;
}
