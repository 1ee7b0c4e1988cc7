#include "analysis/movement_answer.h"

#include "base/arena.h"
#include "base/task.h"
#include "base/text.h"
#include "feature/feature.h"
#include "feature/schema.h"
#include "geo/transform.h"
#include "view/sort.h"

enum { ROWS_BETWEEN_CHECKS = 1024 };

gw_movement_options gw_question_movement(const gw_question *question, const gw_schema *features)
{
    static const gw_movement_kind kinds[] = {
        [GW_ASK_QUERY] = GW_POSITIONS,      [GW_ASK_TRACK] = GW_LINES,
        [GW_ASK_TRIPS] = GW_TRIPS,          [GW_ASK_STOPS] = GW_STOPS,
        [GW_ASK_DISTANCE] = GW_DISTANCES,   [GW_ASK_VISITS] = GW_VISITS,
        [GW_ASK_ENCOUNTERS] = GW_ENCOUNTERS};
    const gw_setting *of = question->of;
    const bool has_buckets = question->kind == GW_ASK_DISTANCE;
    return (gw_movement_options){.kind = kinds[question->kind],
                                 .features = features,
                                 .from_ms = INT64_MIN,
                                 .to_ms = INT64_MAX,
                                 .max_gap_ms = of[GW_OPTION_MAX_GAP].integer,
                                 .stop_ms = of[GW_OPTION_STOP_DURATION].integer,
                                 .every_ms = has_buckets ? of[GW_OPTION_EVERY].integer : 0,
                                 .stop_m = of[GW_OPTION_STOP_RADIUS].real,
                                 .within_m = of[GW_OPTION_APART].real,
                                 .simplify_m = of[GW_OPTION_SIMPLIFY].real,
                                 .time_zone = has_buckets ? of[GW_OPTION_TIME_ZONE].text : NULL,
                                 .keeps_spikes = of[GW_OPTION_KEEP_SPIKES].integer,
                                 .only_moving = of[GW_OPTION_MOVING].integer};
}

gw_status gw_movement_check_with(gw_type *type, gw_type *with, gw_error *err)
{
    if (with == type || gw_type_schema(with)->geometry_index < 0)
        return gw_fail(err, GW_ERR_INVALID, "with must name another type, which has a geometry");
    return gw_transform_check(&gw_type_schema(with)->crs, &gw_type_schema(type)->crs, err);
}

/* One that waits to be sorted. */
typedef struct {
    const char *id;
    size_t number;
    gw_value values[];
} kept_row;

typedef struct {
    gw_movement_answer *asked;
    gw_schema *schema;
    gw_movement *engine;
    gw_sorter order; /* Only its keys are used. */
    gw_arena *arena;
    gw_buffer kept;
    bool goes_on;
} giving;

static void end_giving(giving *g)
{
    gw_movement_free(g->engine);
    gw_schema_free(g->schema);
    gw_arena_free(g->arena);
    gw_buffer_free(&g->kept);
}

static gw_status give(giving *g, const char *id, const gw_value *values, gw_error *err)
{
    gw_answer *answer = g->asked->answer;
    const gw_receiver *receiver = g->asked->receiver;
    if (!g->goes_on) return GW_OK;
    gw_feature feature = gw_feature_of(g->schema, id, NULL, 0, 0);
    feature.values = values;
    g->goes_on = ++answer->count != g->asked->limit;
    if (!answer->is_count) g->goes_on &= receiver->row(&feature, receiver->ctx);
    return answer->count % ROWS_BETWEEN_CHECKS ? GW_OK : gw_task_check(err);
}

static gw_status keep(giving *g, const char *id, const gw_value *values, gw_error *err)
{
    const size_t count = g->schema->attribute_count;
    kept_row *kept = gw_arena_alloc(g->arena, sizeof *kept + count * sizeof *values);
    if (!kept || !(kept->id = gw_arena_string(g->arena, id))) return gw_fail_memory(err);
    kept->number = g->kept.size;
    memcpy(kept->values, values, count * sizeof *values);
    gw_value *last = &kept->values[count - 1];
    gw_bytes *wkb = last->kind == GW_GEOMETRY ? &last->geometry.wkb : &(gw_bytes){0};
    if (wkb->data && !(wkb->data = gw_arena_copy_bytes(g->arena, wkb->data, wkb->size)))
        return gw_fail_memory(err);
    gw_buffer_add(&g->kept, (const void *)&kept, sizeof(kept_row *));
    return gw_buffer_status(&g->kept, err);
}

static gw_status take_row(const gw_movement_row *row, void *ctx, gw_error *err)
{
    giving *g = ctx;
    char id[GW_ROW_ID_SIZE];
    if (g->asked->with_ids) gw_movement_row_id(g->engine, row, id);
    return (g->order.key_count ? keep : give)(g, g->asked->with_ids ? id : row->feature.data,
                                              row->values, err);
}

static int by_keys(const void *left, const void *right, void *order)
{
    const gw_sorter *sorter = order;
    const kept_row *a = *(const kept_row *const *)left, *b = *(const kept_row *const *)right;
    for (const gw_sort_key *key = sorter->keys; key < sorter->keys + sorter->key_count; key++) {
        if (key->index < 0) continue;
        const gw_value *x = &a->values[key->index], *y = &b->values[key->index];
        const int found = gw_value_order(x, y);
        if (found) return key->descending && x->kind && y->kind ? -found : found;
    }
    return a->number < b->number ? -1 : 1;
}

static gw_status give_kept(giving *g, gw_error *err)
{
    kept_row **rows = (kept_row **)g->kept.data;
    const size_t count = g->kept.size / sizeof(kept_row *);
    gw_status status =
        count ? gw_task_sort((void *)rows, count, sizeof(kept_row *), by_keys, &g->order, err)
              : GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++)
        status = give(g, rows[i]->id, rows[i]->values, err);
    return status;
}

static gw_status take_rows(gw_movement *engine, double done, bool is_last, bool *goes_on, void *ctx,
                           gw_error *err)
{
    giving *g = ctx;
    const gw_receiver *receiver = g->asked->receiver;
    if (receiver->progress) receiver->progress(done, receiver->ctx);
    /* Distances go by their buckets, and a silence may reach back into any. */
    const bool waits = g->asked->run.options.kind == GW_DISTANCES && !is_last;
    const gw_status status = waits ? GW_OK : gw_movement_take_rows(engine, take_row, g, err);
    *goes_on = g->goes_on;
    return status;
}

/* GeoJSON has the geometry whatever the columns are, but a table does not. */
static bool wants_lines(const gw_movement_answer *asked)
{
    gw_text names[GW_MAX_KEYS];
    size_t count = 0;
    const char *columns = asked->receiver->table ? asked->output->columns : NULL;
    if (asked->answer->is_count) return false;
    if (!columns || gw_list_split(columns, names, &count, NULL) != GW_OK) return true;
    while (count > 0 && !gw_text_is(names[count - 1], "geom"))
        count--;
    return count > 0;
}

gw_status gw_movement_answer_give(gw_movement_answer *asked, gw_error *err)
{
    GW_SCOPED(end_giving) giving g = {asked, .arena = gw_arena_new(), .goes_on = true};
    gw_past_run run = asked->run;
    run.take = take_rows;
    run.ctx = &g;
    run.options.draws_no_lines = !wants_lines(asked);
    const gw_schema *features = run.options.features;
    const gw_type_options rows = gw_movement_row_type(
        run.options.kind, run.options.kind == GW_LINES ? features->name : "result", features);
    const gw_receiver *receiver = asked->receiver;
    const bool lists = !asked->answer->is_count;
    gw_status status =
        g.arena ? gw_movement_new(&run.options, &g.engine, err) : gw_fail_memory(err);
    if (status == GW_OK) status = gw_schema_of_results(&rows, &g.schema, err);
    if (status == GW_OK) status = gw_sorter_parse(&g.order, asked->sort, g.schema, false, err);
    if (status == GW_OK) status = gw_past_check(&run, err);
    if (status == GW_OK && lists)
        status = receiver->begin(g.schema, asked->output, receiver->ctx, err);
    if (status == GW_OK) status = gw_past_read(&run, g.engine, err);
    if (status == GW_OK) status = give_kept(&g, err);
    if (status != GW_OK) return status;
    asked->answer->left_out = gw_movement_left_out(g.engine);
    return lists ? receiver->end(receiver->ctx, err) : GW_OK;
}

void gw_left_out_explain(const gw_left_out *left_out, gw_notice_fn notice, void *ctx)
{
    const gw_notifier to = {notice, ctx};
    const unsigned long long spikes = left_out->spikes, silences = left_out->silences,
                             late = left_out->late, sparse = left_out->sparse_stops;
    if (spikes)
        gw_notify(&to, "Left out %llu %s far off the track. `keep-spikes` keeps such fixes.",
                  spikes, spikes == 1 ? "spike, a fix" : "spikes, which are fixes");
    if (silences)
        gw_notify(&to,
                  "Found %llu silence%s, in which positions are unknown. `max-gap` sets the limit.",
                  silences, silences == 1 ? "" : "s");
    if (late)
        gw_notify(&to, "%llu %s too late to count in full. To wait longer, raise `lateness`.", late,
                  late == 1 ? "fix came" : "fixes came");
    if (sparse)
        gw_notify(&to,
                  "%llu %s on only two fixes, so the feature may have moved between them. A longer "
                  "`stop-duration` leaves such stops out.",
                  sparse, sparse == 1 ? "stop rests" : "stops rest");
}
