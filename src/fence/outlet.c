/* A run's events: as features, into a type and to the caller. */
#include "feature/schema.h"
#include "fence/record.h"
#include "fence/run.h"
#include "store/derived.h"

#include <geowake/query.h>

/* After so many, reading all the earlier events is quicker than looking for each on disk. */
enum { MOST_LOOKUPS = 256 };

gw_status gw_run_open_outlet(gw_fence_run *run, const char *into, gw_error *err)
{
    gw_fence_outlet *outlet = &run->outlet;
    gw_store *store = gw_run_features(run)->store;
    const gw_type_options options =
        gw_fence_event_type(into ? into : "events", gw_type_schema(gw_run_features(run)));
    gw_status status = gw_schema_of_results(&options, &outlet->schema, err);
    if (status != GW_OK || !into) return status;
    gw_type *type = NULL;
    status = gw_store_ensure_type(store, &options, &type, err);
    for (int side = 0; status == GW_OK && side < GW_SIDES; side++)
        if (run->inputs[side].type && run->inputs[side].type->source == type)
            status =
                gw_fail(err, GW_ERR_INVALID, "events cannot go into %s, which the run reads", into);
    if (status == GW_OK) status = gw_writer_open(type, &outlet->writer, err);
    if (status == GW_OK) status = gw_store_derived_label(store, &outlet->label, err);
    if (status == GW_OK && outlet->label.size)
        status = gw_writer_set_label(outlet->writer, gw_buffer_string(&outlet->label), err);
    const gw_replay_options everything = {.read_behind_ms = GW_TIME_MAX - GW_TIME_MIN};
    return status == GW_OK ? gw_view_open_replay(type, &everything, &outlet->written, err) : status;
}

void gw_run_close_outlet(gw_fence_run *run)
{
    gw_view_close(run->outlet.written);
    gw_writer_close(run->outlet.writer, NULL);
    gw_schema_free(run->outlet.schema);
    gw_buffer_free(&run->outlet.packed);
    gw_buffer_free(&run->outlet.label);
}

static gw_status was_written(gw_fence_outlet *outlet, const char *id, bool *found, gw_error *err)
{
    uint64_t count = 0;
    gw_status status = GW_OK;
    if (outlet->written && outlet->lookups++ == MOST_LOOKUPS)
        status = gw_view_count(outlet->written, NULL, &count, err);
    if (outlet->written && status == GW_OK)
        status = gw_view_count(outlet->written, &(gw_query){.id = id}, &count, err);
    *found = count > 0;
    return status;
}

/* Runs with other authorizations find some of the same events. Under one id, the later write would
 * be refused, or hide the event from the readers of the earlier. So the event's usual id is left to
 * runs with no authorizations, and these too take their own if a hidden feature has it. */
static gw_status write_once(gw_fence_outlet *outlet, const gw_fence_event *event, gw_error *err)
{
    bool found = false;
    gw_status status = was_written(outlet, event->id, &found, err);
    if (status != GW_OK || found) return status;
    gw_value values[GW_FENCE_EVENT_ATTRIBUTES];
    gw_fence_event_values(event, values);
    if (outlet->label.size == 0) {
        status = gw_writer_put(outlet->writer, event->id, values, GW_COUNT_OF(values), err);
        if (status != GW_ERR_DENIED) return status;
    }
    char id[sizeof event->id];
    gw_fence_event_own_id(event->id, gw_buffer_text(&outlet->label), id);
    status = was_written(outlet, id, &found, err);
    if (status != GW_OK || found) return status;
    status = gw_writer_put(outlet->writer, id, values, GW_COUNT_OF(values), err);
    /* The type has this very event then, and someone has hidden it since. */
    return status == GW_ERR_DENIED ? GW_OK : status;
}

gw_status gw_run_emit(const gw_fence_event *event, void *ctx, gw_error *err)
{
    gw_fence_run *run = ctx;
    if (event->detected_ms < run->from_ms || event->detected_ms > run->to_ms) return GW_OK;
    run->counts.events++;
    const gw_status status = run->outlet.writer ? write_once(&run->outlet, event, err) : GW_OK;
    return status == GW_OK && run->options.event ? run->options.event(event, run->options.ctx, err)
                                                 : status;
}

gw_status gw_run_flush(gw_fence_run *run, gw_error *err)
{
    const gw_status status = run->outlet.writer ? gw_writer_flush(run->outlet.writer, err) : GW_OK;
    return status == GW_OK && run->options.flush ? run->options.flush(run->options.ctx, err)
                                                 : status;
}

const gw_schema *gw_fence_run_schema(const gw_fence_run *run)
{
    return run->outlet.schema;
}

const gw_feature *gw_fence_run_feature(gw_fence_run *run, const gw_fence_event *event)
{
    gw_fence_outlet *outlet = &run->outlet;
    gw_value values[GW_FENCE_EVENT_ATTRIBUTES];
    gw_fence_event_values(event, values);
    gw_buffer_clear(&outlet->packed);
    if (gw_attributes_pack(outlet->schema, values, GW_COUNT_OF(values), &outlet->packed, NULL))
        return NULL;
    outlet->feature = (gw_feature){.schema = outlet->schema,
                                   .id = event->id,
                                   .packed = outlet->packed.data,
                                   .time_ms = event->time_ms,
                                   .log_time_ms = event->detected_ms,
                                   .distance_m = NAN};
    return &outlet->feature;
}
