/* One feature's line, as an object. */
#include "analysis/past.h"
#include "base/basis.h"
#include "feature/feature.h"
#include "feature/packed.h"
#include "feature/schema.h"
#include "store/store.h"

#include <stdlib.h>

enum { END_TIME = 1, DISTANCE = 3 }; /* Among the attributes. */

struct gw_track {
    gw_schema *schema;
    gw_buffer packed;
    gw_feature feature;
    double distance_m;
    char id[];
};

static gw_status keep_row(const gw_movement_row *row, void *ctx, gw_error *err)
{
    gw_track *track = ctx;
    const gw_status status = gw_attributes_pack(
        track->schema, row->values, track->schema->attribute_count, &track->packed, err);
    track->distance_m = row->values[DISTANCE].real;
    track->feature = gw_feature_of(track->schema, track->id, track->packed.data,
                                   row->values[END_TIME].time_ms, 0);
    return status;
}

static gw_status take_rows(gw_movement *engine, double done, bool is_last, bool *goes_on,
                           void *track, gw_error *err)
{
    (void)done, (void)is_last;
    *goes_on = true;
    return gw_movement_take_rows(engine, keep_row, track, err);
}

static bool note_time(const gw_feature *feature, void *time_ms)
{
    *(int64_t *)time_ms = gw_feature_time(feature);
    return true;
}

static gw_status draw(gw_track *track, gw_type *type, gw_history_query query, gw_error *err)
{
    const gw_schema *schema = gw_type_schema(type);
    gw_basis basis = {0};
    gw_basis *wanted = query.basis;
    query.basis = &basis;
    query.corrected = true;
    gw_past_run run = {{GW_LINES, schema, query.from_ms ? *query.from_ms : INT64_MIN,
                        query.to_ms ? *query.to_ms : INT64_MAX, .stop_m = 0},
                       {{type, query, 0}},
                       .basis = &basis,
                       .take = take_rows,
                       .ctx = track};
    const gw_type_options rows = gw_movement_row_type(GW_LINES, schema->name, schema);
    gw_movement *engine = NULL;
    gw_status status = query.limit
                           ? gw_type_history(type, &query, note_time, &run.options.to_ms, err)
                           : gw_past_check(&run, err);
    if (status == GW_OK) status = gw_movement_new(&run.options, &engine, err);
    if (status == GW_OK) status = gw_schema_of_results(&rows, &track->schema, err);
    if (status == GW_OK) status = gw_past_read(&run, engine, err);
    gw_movement_free(engine);
    const gw_notifier *notifier = &type->store->notifier;
    if (wanted)
        *wanted = basis;
    else if (status == GW_OK)
        gw_basis_explain(&basis, schema->name, notifier->notice, notifier->ctx);
    return status;
}

gw_status gw_type_track(gw_type *type, const gw_history_query *query, gw_track **track,
                        gw_error *err)
{
    if (track) *track = NULL;
    if (!type || !track || !query || !query->id)
        return gw_fail(err, GW_ERR_INVALID, "track: an argument is NULL, or the query has no id");
    const size_t id_size = strlen(query->id) + 1;
    gw_track *made = calloc(1, sizeof *made + id_size);
    if (!made) return gw_fail_memory(err);
    memcpy(made->id, query->id, id_size);
    const gw_status status = draw(made, type, *query, err);
    if (status == GW_OK)
        *track = made;
    else
        gw_track_free(made);
    return status;
}

double gw_track_distance(const gw_track *track)
{
    return track->distance_m;
}

const gw_schema *gw_track_schema(const gw_track *track)
{
    return track->schema;
}

const gw_feature *gw_track_feature(const gw_track *track)
{
    return track->feature.packed ? &track->feature : NULL;
}

void gw_track_free(gw_track *track)
{
    if (!track) return;
    gw_schema_free(track->schema);
    gw_buffer_free(&track->packed);
    free(track);
}
