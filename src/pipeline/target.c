#include "pipeline/target.h"

#include "base/arena.h"
#include "feature/label.h"
#include "feature/schema.h"
#include "store/writer.h"
#include "wire/dialect.h"
#include "wire/update.h"

#include <geowake/history.h>

#include <inttypes.h>
#include <stdio.h>

gw_type_options gw_target_read(gw_config sink, const char *name)
{
    const gw_config crs = gw_config_get(sink, "crs");
    gw_type_options options = {.crs = crs.json ? crs.json->text.data : NULL};
    options.name = gw_config_string(gw_config_need(sink, name), NULL);
    options.spec = gw_config_string(gw_config_get(sink, "spec"), NULL);
    options.time_attribute = gw_config_string(gw_config_get(sink, "time"), NULL);
    options.expiry_ms = gw_config_duration(gw_config_get(sink, "expire"), 0, 0);
    options.retention_ms = gw_config_duration(gw_config_get(sink, "retention"), 0, 0);
    options.partitions =
        (int)gw_config_integer(gw_config_get(sink, "partitions"), 1, GW_MAX_PARTITIONS, 0);
    if (options.time_attribute || options.crs || options.expiry_ms || options.retention_ms ||
        options.partitions)
        gw_config_need(sink, "spec");
    if (!options.spec || !gw_config_ok(sink)) return options;
    gw_schema *schema = NULL;
    gw_error cause;
    if (gw_schema_new(&options, "", 1, &schema, &cause) != GW_OK) gw_config_refuse(sink, &cause);
    gw_schema_free(schema);
    return options;
}

gw_status gw_target_open(gw_sink *sink, gw_store *store, gw_error *err)
{
    gw_target *target = (gw_target *)sink;
    if (!(target->arena = gw_arena_new())) return gw_fail_memory(err);
    const gw_type_options *options = &target->options;
    gw_status status = gw_store_open_type(store, options->name, &target->type, err);
    sink->is_new = status == GW_ERR_NOT_FOUND;
    if (options->spec) status = gw_store_ensure_type(store, options, &target->type, err);
    if (status == GW_ERR_NOT_FOUND && !options->spec)
        return gw_fail(err, status, "%s; create it, or give this sink a spec", err->message);
    if (status == GW_OK)
        status = gw_writer_open_in(target->type, gw_pipeline_transaction(sink->pipeline),
                                   &target->writer, err);
    return status == GW_OK && target->named
               ? gw_writer_set_label(target->writer, target->named, err)
               : status;
}

gw_status gw_target_flush(gw_sink *sink, gw_error *err)
{
    return gw_writer_flush(((gw_target *)sink)->writer, err);
}

static gw_status use_label(gw_target *target, const char *label, gw_error *err)
{
    if (label == target->label) return GW_OK;
    /* A label that is named adds to the output's, and so can give nothing away. */
    GW_SCOPED(gw_buffer_free) gw_buffer joined = {0};
    if (label) gw_buffer_add_string(&joined, label);
    if (label && target->named) gw_label_join(&joined, gw_text_of(target->named));
    const char *text = label ? gw_buffer_string(&joined) : target->named;
    const gw_status status =
        joined.failed ? gw_fail_memory(err) : gw_writer_set_label(target->writer, text, err);
    if (status == GW_OK) target->label = label;
    return status;
}

gw_status gw_target_put(gw_target *target, const char *id, const gw_value *values, size_t count,
                        const char *label, gw_error *err)
{
    const gw_status status = use_label(target, label, err);
    return status == GW_OK ? gw_writer_put(target->writer, id, values, count, err) : status;
}

/* A delete has no label. But the writer then notes that the type has some, and so its readers keep
 * quiet about deletes of what they have not seen. */
gw_status gw_target_delete(gw_target *target, const char *id, const char *label, gw_error *err)
{
    const gw_status status = use_label(target, label, err);
    return status == GW_OK ? gw_writer_delete(target->writer, id, err) : status;
}

typedef struct {
    gw_target *target;
    const gw_message *clear;
    int partitions;
    uint64_t deleted, hidden;
    gw_status status;
    gw_error *err;
} clearing;

static bool delete_copy(const gw_feature *feature, void *ctx)
{
    clearing *self = ctx;
    const char *id = gw_feature_id(feature);
    if (gw_partition_of(gw_text_bytes(gw_text_of(id)), self->partitions) != self->clear->partition)
        return true;
    const gw_status status = gw_target_delete(
        self->target, id, gw_pipeline_output_label(self->target->sink.pipeline), self->err);
    ++*(status == GW_ERR_DENIED ? &self->hidden : &self->deleted);
    if (status != GW_ERR_DENIED) self->status = status;
    return self->status == GW_OK;
}

/* The state at the clear's own log time lacks them, so those of that moment are sought apart. */
static gw_status delete_copies(clearing *self, gw_type *source, gw_error *err)
{
    const int64_t before_ms = self->clear->log_time_ms - 1;
    const gw_replay_options before = {.log_time_ms = &before_ms,
                                      .read_behind_ms = GW_TIME_MAX - GW_TIME_MIN};
    gw_view *view = NULL;
    gw_status status = gw_view_open_replay(source, &before, &view, err);
    if (status == GW_OK) status = gw_view_query(view, NULL, delete_copy, self, err);
    gw_view_close(view);
    char time[GW_TIME_TEXT_SIZE], text[GW_TIME_TEXT_SIZE + 20];
    snprintf(text, sizeof text, "KafkaLogTime = '%s'", gw_time_format(before_ms + 1, time));
    gw_filter *filter = NULL;
    if (status == GW_OK) status = self->status;
    if (status == GW_OK) status = gw_filter_parse(text, &filter, err);
    if (status == GW_OK)
        status =
            gw_type_history(source, &(gw_history_query){.filter = filter}, delete_copy, self, err);
    gw_filter_free(filter);
    return status == GW_OK ? self->status : status;
}

gw_status gw_target_follow_clear(gw_target *target, const char *source, const gw_message *clear,
                                 gw_error *err)
{
    gw_pipeline *pipeline = target->sink.pipeline;
    clearing self = {target, clear, .err = err};
    gw_type *type = NULL;
    gw_status status = gw_store_open_type(gw_pipeline_read_store(pipeline), source, &type, err);
    if (status != GW_OK) return status;
    self.partitions = gw_type_schema(type)->partitions;
    if (clear->is_renamed)
        status = gw_fail(err, GW_ERR_INVALID, "a stage gave them other ids");
    else if (gw_dialect_of(gw_type_schema(type)).is_foreign)
        status = gw_fail(err, GW_ERR_INVALID, "%s's partitions do not tell which they are",
                         gw_dialect_of(gw_type_schema(type)).name);
    else
        status = delete_copies(&self, type, err);
    if (status == GW_OK && self.hidden)
        status = gw_fail(err, GW_ERR_INVALID, "those whose labels hide them from this run");
    if (self.deleted)
        gw_pipeline_log(pipeline,
                        "%s was cleared, so %" PRIu64 " feature(s) of its partition %d are deleted "
                        "from %s; any that other writers put there stay",
                        source, self.deleted, clear->partition, target->options.name);
    if (status != GW_ERR_INVALID && status != GW_ERR_GONE) return status;
    gw_error_prefix(err, "%s was cleared, but %s keeps features of it", source,
                    target->options.name);
    return err->status = GW_ERR_INVALID;
}

void gw_target_close(gw_sink *sink)
{
    gw_target *target = (gw_target *)sink;
    (void)gw_writer_close(target->writer, NULL); /* No checkpoint covers what it may still hold. */
    gw_arena_free(target->arena);
}

gw_status gw_target_id(gw_target *target, gw_text id, const char **string, gw_error *err)
{
    const gw_status status = gw_id_check(id, err);
    if (status != GW_OK) return status;
    *string = gw_arena_copy(target->arena, id.data, id.size);
    return *string ? GW_OK : gw_fail_memory(err);
}
