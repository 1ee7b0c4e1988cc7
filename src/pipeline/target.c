#include "pipeline/target.h"

#include "base/arena.h"
#include "feature/schema.h"
#include "geo/transform.h"
#include "wire/update.h"

void gw_target_read(gw_config sink, const char *name, gw_target *target)
{
    const gw_config crs = gw_config_get(sink, "crs");
    gw_type_options *options = &target->options;
    options->name = gw_config_string(gw_config_need(sink, name), NULL);
    options->spec = gw_config_string(gw_config_get(sink, "spec"), NULL);
    options->time_attribute = gw_config_string(gw_config_get(sink, "time"), NULL);
    options->crs = crs.json ? crs.json->text.data : NULL;
    options->expiry_ms = gw_config_duration(gw_config_get(sink, "expire"), 0, 0);
    options->retention_ms = gw_config_duration(gw_config_get(sink, "retention"), 0, 0);
    options->partitions =
        (int)gw_config_integer(gw_config_get(sink, "partitions"), 1, GW_MAX_PARTITIONS, 0);
    if (options->time_attribute || options->crs || options->expiry_ms || options->retention_ms ||
        options->partitions)
        gw_config_need(sink, "spec");
    if (!options->spec || !gw_config_ok(sink)) return;
    gw_schema *schema = NULL;
    gw_error cause;
    if (gw_schema_new(options, "", 1, &schema, &cause) != GW_OK)
        gw_config_fail(sink, "%s", cause.message);
    gw_schema_free(schema);
}

gw_status gw_target_open(gw_target *target, gw_store *store, gw_error *err)
{
    if (!(target->arena = gw_arena_new())) return gw_fail_memory(err);
    const gw_type_options *options = &target->options;
    gw_status status = options->spec ? gw_store_ensure_type(store, options, &target->type, err)
                                     : gw_store_open_type(store, options->name, &target->type, err);
    if (status == GW_ERR_NOT_FOUND && !options->spec)
        return gw_fail(err, status, "%s; create it, or give this sink a spec", err->message);
    return status == GW_OK ? gw_writer_open(target->type, &target->writer, err) : status;
}

static gw_status use_label(gw_target *target, const char *label, gw_error *err)
{
    const gw_status status =
        label == target->label ? GW_OK : gw_writer_set_label(target->writer, label, err);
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

void gw_target_close(gw_target *target)
{
    (void)gw_writer_close(target->writer, NULL); /* No checkpoint covers what it may still hold. */
    gw_arena_free(target->arena);
}

gw_status gw_target_convert(gw_target *target, const gw_schema *schema, int index,
                            const gw_value *value, const gw_crs *crs, gw_value *converted,
                            gw_error *err)
{
    const gw_attribute *attribute = &schema->attributes[index];
    gw_status status = gw_value_convert(value, attribute, target->arena, converted, err);
    if (status == GW_OK && crs && converted->kind == GW_GEOMETRY)
        status = gw_transform_geometry(crs, &schema->crs, &converted->geometry, target->arena,
                                       &converted->geometry, err);
    if (status != GW_OK) gw_error_prefix(err, "%s", attribute->name);
    return status;
}

gw_status gw_target_id(gw_target *target, gw_text id, const char **string, gw_error *err)
{
    const gw_status status = gw_id_check(id, err);
    if (status != GW_OK) return status;
    *string = gw_arena_copy(target->arena, id.data, id.size);
    return *string ? GW_OK : gw_fail_memory(err);
}
