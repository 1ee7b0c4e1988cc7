/* The rows that the analyses have made: their order, their ids and their values. */
#include "base/sort.h"
#include "base/task.h"
#include "base/text.h"
#include "movement/parts.h"

#include <inttypes.h>
#include <stdlib.h>

enum { AHEAD = 8 };

gw_type_options gw_movement_row_type(gw_movement_kind kind, const char *name,
                                     const gw_schema *features)
{
    return (gw_type_options){.name = name,
                             .spec = gw_analyses[kind]->spec,
                             .time_attribute = kind < GW_LINES ? "start_time" : NULL,
                             .crs = features->crs.name,
                             .of_events = true};
}

void gw_row_add(lane *work, row made)
{
    const gw_movement *engine = work->engine;
    const bool has_path = engine->analysis->has_path;
    work->has_failed |= has_path && made.path.wkb.failed;
    const bool is_wanted = !engine->options.is_probing && made.start_ms <= engine->options.to_ms &&
                           made.end_ms >= engine->options.from_ms;
    const size_t size = work->rows.size;
    if (is_wanted) gw_buffer_add(&work->rows, &made, sizeof made);
    if (has_path && work->rows.size == size) gw_buffer_free(&made.path.wkb);
}

void gw_rows_clear(lane *work)
{
    row *rows = (row *)work->rows.data;
    for (size_t i = 0; i < work->rows.size / sizeof *rows && work->engine->analysis->has_path; i++)
        gw_buffer_free(&rows[i].path.wkb);
    work->rows.size = 0;
}

gw_value *gw_row_head(const row *made, size_t between, gw_value *values)
{
    *values = (gw_value){GW_STRING, .text = made->feature->name.id};
    values += 1 + between;
    *values++ = gw_time_value(made->start_ms);
    *values++ = gw_time_value(made->end_ms);
    *values++ = gw_seconds_value(made->end_ms - made->start_ms);
    return values;
}

static gw_text other_of(const gw_movement *engine, const row *made)
{
    return engine->meetings        ? made->closest.other->name.id
           : engine->options.zones ? gw_text_set_get(&engine->zone_ids, made->zone)
                                   : gw_text_of("");
}

typedef struct {
    int64_t known_ms;
    const row *row;
} listed_row;

static int by_feature(const void *left, const void *right, void *engine)
{
    const row *a = ((const listed_row *)left)->row, *b = ((const listed_row *)right)->row;
    if (a->feature != b->feature) return strcmp(a->feature->name.id.data, b->feature->name.id.data);
    if (a->start_ms != b->start_ms) return a->start_ms < b->start_ms ? -1 : 1;
    return gw_bytes_order(gw_text_bytes(other_of(engine, a)), gw_text_bytes(other_of(engine, b)));
}

static void read_times(const void *items, size_t count, int field, int64_t *values, void *ctx)
{
    (void)field, (void)ctx;
    for (size_t i = 0; i < count; i++)
        values[i] = ((const listed_row *)items)[i].known_ms;
}

/* By time with a radix sort, and only the ties by comparing. */
static gw_status sort_rows(gw_movement *engine, listed_row *listed, size_t count, gw_error *err)
{
    gw_status status = gw_sort_by_fields(listed, count, sizeof *listed, 1, read_times, NULL, err);
    for (size_t first = 0, end; status == GW_OK && first < count; first = end) {
        end = first + 1;
        while (end < count && listed[end].known_ms == listed[first].known_ms)
            end++;
        if (end - first > 1)
            status =
                gw_task_sort(listed + first, end - first, sizeof *listed, by_feature, engine, err);
    }
    return status;
}

gw_status gw_movement_check(const gw_movement *engine, gw_error *err)
{
    for (const lane *work = engine->lanes; work < engine->lanes + GW_MOST_THREADS; work++) {
        if (work->has_failed || work->rows.failed) return gw_fail_memory(err);
        if (work->failure.status != GW_OK) return gw_error_copy(err, &work->failure);
    }
    return GW_OK;
}

bool gw_movement_may_spread(const gw_movement *engine)
{
    enum { HOUR_MS = 3600 * 1000 };
    return !engine->options.every_ms || engine->options.every_ms >= HOUR_MS;
}

gw_status gw_movement_take_rows(gw_movement *engine, gw_movement_row_fn *take, void *ctx,
                                gw_error *err)
{
    gw_status status = gw_movement_check(engine, err);
    if (status != GW_OK) return status;
    GW_SCOPED(gw_buffer_free) gw_buffer list = {0};
    for (const lane *work = engine->lanes; work < engine->lanes + GW_MOST_THREADS; work++) {
        const row *rows = (const row *)work->rows.data;
        for (size_t i = 0; i < work->rows.size / sizeof *rows; i++)
            gw_buffer_add(&list, &(listed_row){rows[i].known_ms, &rows[i]}, sizeof(listed_row));
    }
    listed_row *listed = (listed_row *)list.data;
    const size_t count = list.size / sizeof *listed;
    status = gw_buffer_status(&list, err);
    if (status == GW_OK && count > 1) status = sort_rows(engine, listed, count, err);
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        const row *made = listed[i].row;
        if (i + AHEAD < count) __builtin_prefetch(listed[i + AHEAD].row);
        gw_movement_row given;
        given.feature = made->feature->name.id;
        given.other = other_of(engine, made);
        given.start_ms = made->start_ms;
        given.is_withdrawn = made->is_withdrawn;
        engine->analysis->values(engine, made, given.values);
        status = take(&given, ctx, err);
    }
    for (size_t i = 0; i < GW_MOST_THREADS; i++)
        gw_rows_clear(&engine->lanes[i]);
    engine->bucket_rows = 0;
    return status;
}

/* Users keep these ids, so the recipe must never change. */
void gw_movement_row_id(const gw_movement *engine, const gw_movement_row *made,
                        char id[static GW_ROW_ID_SIZE])
{
    const char *type = engine->options.features->name;
    const uint64_t parts[] = {htole64(gw_hash(type, strlen(type), engine->options.kind)),
                              htole64(gw_hash(made->feature.data, made->feature.size, 0)),
                              htole64(gw_hash(made->other.data, made->other.size, 0)),
                              htole64((uint64_t)made->start_ms)};
    snprintf(id, GW_ROW_ID_SIZE, "%016" PRIx64 "%016" PRIx64, gw_hash(parts, sizeof parts, 0),
             gw_hash(parts, sizeof parts, 1));
}
