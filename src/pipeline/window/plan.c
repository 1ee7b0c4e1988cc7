#include "pipeline/window/plan.h"

#include "aggregate/grid.h"
#include "base/text.h"

static const int64_t LONGEST_MS = INT64_C(3660) * 24 * 3600 * 1000;
static const int64_t DEFAULT_MEMORY = INT64_C(2) << 30;
enum { DEFAULT_IDLE_MS = 5000 };

static int64_t read_seconds(gw_config config)
{
    if (!config.json) return 1000;
    const gw_text text = gw_text_trim(config.json->text);
    int64_t seconds = 0, ms = 0;
    if (!gw_integer_parse(text, &seconds))
        gw_duration_parse(config.json->text.data, &ms, NULL);
    else if (seconds > 0)
        ms = seconds > LONGEST_MS / 1000 ? INT64_MAX : seconds * 1000;
    if (ms > LONGEST_MS)
        gw_config_fail(config, "'%.*s' is longer than 3660 days", GW_QUOTED(text));
    else if (ms <= 0 || ms % 1000)
        gw_config_fail(config,
                       "expected a positive integer number of seconds, such as 60 or \"5m\", but "
                       "found '%.*s'",
                       GW_QUOTED(text));
    return ms > 0 && gw_config_ok(config) ? ms : 1000;
}

static void read_time_zone(gw_config config, gw_window_plan *plan)
{
    if (!gw_config_get(config, "time_zone").json) return;
    const gw_config zone = gw_config_need(config, "time_zone");
    plan->time_zone = gw_config_string(zone, NULL);
    if (plan->size_ms % plan->slide_ms)
        gw_config_fail(zone, "with a time zone, the size must be a multiple of the slide");
    plan->buckets = gw_config_alloc(config, sizeof *plan->buckets);
    gw_error failure;
    if (plan->buckets &&
        gw_buckets_open(plan->buckets, plan->slide_ms, plan->time_zone, &failure) != GW_OK)
        gw_config_refuse(zone, &failure);
}

static void read_sizes(gw_config config, bool slides, gw_window_plan *plan)
{
    plan->size_ms = read_seconds(gw_config_need(config, "size"));
    plan->slide_ms = slides ? read_seconds(gw_config_need(config, "slide")) : plan->size_ms;
    if (plan->size_ms / plan->slide_ms > GW_WINDOW_MAX_OVERLAP)
        gw_config_fail(gw_config_get(config, "slide"), "a record would lie in more than %d windows",
                       GW_WINDOW_MAX_OVERLAP);
    read_time_zone(config, plan);
}

static void read_times(gw_config config, gw_window_plan *plan)
{
    enum { TUMBLING, SLIDING, SESSION };
    const int assigner =
        gw_config_choice(gw_config_need(config, "assigner"), "tumbling|sliding|session", TUMBLING);
    if (assigner == SESSION)
        plan->max_gap_ms = plan->gap_ms = read_seconds(gw_config_need(config, "gap"));
    else
        read_sizes(config, assigner == SLIDING, plan);
    if (gw_config_get(config, "max_gap").json)
        plan->max_gap_ms = read_seconds(gw_config_get(config, "max_gap"));
    if (gw_config_choice(gw_config_need(config, "type"), "processing_time|event_time", 0)) {
        plan->time = gw_config_field_path(gw_config_need(config, "watermark_column"));
        plan->lateness_ms = read_seconds(gw_config_need(config, "allowed_lateness"));
    }
    plan->idle_ms = gw_config_duration(gw_config_get(config, "idle"), 1000, DEFAULT_IDLE_MS);
}

static void read_groups(gw_config config, gw_window_plan *plan)
{
    if (gw_config_get(config, "key").json)
        plan->key = gw_config_field_path(gw_config_need(config, "key"));
    if (plan->key) {
        const char *column = gw_field_path_text(plan->key);
        plan->key_name = gw_text_of(column[0] == '$' ? "key" : column);
    }
    if (gw_config_get(config, "fences").json)
        plan->fences = gw_config_string(gw_config_need(config, "fences"), NULL);
    const gw_config grid = gw_config_get(config, "grid");
    gw_error failure;
    if (grid.json && !gw_real_parse(grid.json->text, &plan->grid)) plan->grid = 0;
    if (grid.json && gw_grid_check(plan->grid, &failure) != GW_OK) gw_config_refuse(grid, &failure);
    if (grid.json && plan->fences) gw_config_fail(grid, "group by fences or by grid, not by both");
}

static void read_position(gw_config config, gw_window_plan *plan)
{
    const gw_config position = gw_config_get(config, "position"),
                    crs = gw_config_get(config, "crs");
    size_t count = 0;
    for (gw_config item = gw_config_first(position); item.json; item = gw_config_next(item)) {
        if (count == 2 || position.json->kind == GW_JSON_OBJECT)
            gw_config_fail(position, "expected a geometry's column, or two: [\"lon\", \"lat\"]");
        else
            plan->position[count++] = gw_config_field_path(item);
    }
    gw_error failure;
    if (gw_crs_parse(gw_config_string(crs, NULL), &plan->crs, &failure) != GW_OK)
        gw_config_refuse(crs, &failure);
}

static gw_field_path *read_column(gw_config config, gw_text column)
{
    char *copy = gw_config_alloc(config, column.size + 1);
    return copy ? gw_field_path_new(config, memcpy(copy, column.data, column.size)) : NULL;
}

static void read_aggregate(gw_config config, gw_aggregate *aggregate)
{
    gw_text column;
    gw_error failure;
    aggregate->name = config.json->key;
    if (gw_aggregate_parse(gw_text_of(gw_config_string(config, "")), true, &aggregate->function,
                           &column, &failure) != GW_OK)
        gw_config_refuse(config, &failure);
    else if (column.size)
        aggregate->column = read_column(config, column);
}

static bool is_taken(const gw_window_plan *plan, gw_text name)
{
    const char *const own[] = {"window_start",
                               "window_end",
                               plan->fences ? "fence" : "",
                               plan->grid > 0 ? "cell_x" : "",
                               plan->grid > 0 ? "cell_y" : "",
                               plan->grid > 0 ? "geom" : ""};
    bool taken = false;
    for (size_t i = 0; i < GW_COUNT_OF(own); i++)
        taken |= gw_text_equals(name, gw_text_of(own[i]));
    for (size_t i = 0; i < plan->aggregate_count; i++)
        taken |= gw_text_equals(name, plan->aggregates[i].name);
    return taken;
}

static void read_aggregates(gw_config config, gw_window_plan *plan)
{
    if (!config.json) return;
    if (config.json->kind != GW_JSON_OBJECT || config.json->count > GW_WINDOW_MAX_AGGREGATES)
        gw_config_fail(
            config, "expected an object with up to %d members, such as {\"top\": \"max(speed)\"}",
            GW_WINDOW_MAX_AGGREGATES);
    plan->aggregates = gw_config_alloc(config, (config.json->count + 1) * sizeof(gw_aggregate));
    for (gw_config item = gw_config_first(config); item.json && gw_config_ok(config);
         item = gw_config_next(item)) {
        if (is_taken(plan, item.json->key) || gw_text_equals(item.json->key, plan->key_name))
            gw_config_fail(item, "the name is blank, or the result has such a field already");
        gw_aggregate *aggregate = &plan->aggregates[plan->aggregate_count++];
        read_aggregate(item, aggregate);
        if (aggregate->function != GW_AGGREGATE_DISTANCE) continue;
        if (plan->distance) gw_config_fail(item, "a window measures one distance only");
        plan->distance = aggregate;
    }
}

void gw_window_plan_read(gw_config config, gw_window_plan *plan)
{
    gw_config_allow(config, "assigner size slide gap time_zone type watermark_column "
                            "allowed_lateness idle key fences grid position crs max_gap aggregates "
                            "reduce late memory");
    read_times(config, plan);
    read_groups(config, plan);
    if (plan->key && is_taken(plan, plan->key_name)) plan->key_name = gw_text_of("key");
    read_position(config, plan);
    read_aggregates(gw_config_get(config, "aggregates"), plan);
    plan->reduce = gw_config_script(gw_config_get(config, "reduce"), "reduce");
    if (!plan->aggregate_count && !plan->reduce)
        gw_config_fail(config, "needs \"aggregates\", such as {\"n\": \"count\"}, or \"reduce\"");
    if (plan->reduce && plan->gap_ms)
        gw_config_fail(gw_config_get(config, "reduce"),
                       "sessions take only \"aggregates\", since a record can join two of them");
    plan->has_lanes = plan->gap_ms || plan->distance;
    plan->late = gw_config_side_sink(gw_config_get(config, "late"));
    plan->memory_limit = (size_t)gw_config_size(gw_config_get(config, "memory"), DEFAULT_MEMORY);
}

void gw_window_plan_close(gw_window_plan *plan)
{
    gw_script_close(plan->reduce);
    if (plan->buckets) gw_buckets_close(plan->buckets);
}

gw_status gw_window_fail_limit(const gw_window_plan *plan, gw_error *err)
{
    return gw_fail(err, GW_ERR_NOMEM,
                   "the open windows take more than %zu bytes: raise \"memory\", or use shorter "
                   "windows or fewer keys",
                   plan->memory_limit);
}

/* How many of `count` buckets surely have the usual length, as no change of the clocks is near. */
static int64_t even_steps(const gw_window_plan *plan, int64_t start_ms, int64_t count)
{
    if (!plan->buckets->zone) return count;
    if (count >= -1 && count <= 1) return 0;
    const gw_clock_period period = gw_time_zone_period(plan->buckets->zone, start_ms);
    if (period.start_ms >= start_ms) return 0;
    const int64_t reached_ms = start_ms + count * plan->slide_ms;
    return reached_ms >= period.end_ms     ? (period.end_ms - 1 - start_ms) / plan->slide_ms
           : reached_ms <= period.start_ms ? (period.start_ms + 1 - start_ms) / plan->slide_ms
                                           : count;
}

int64_t gw_window_step(const gw_window_plan *plan, int64_t start_ms, int64_t count)
{
    while (count) {
        const int64_t even = even_steps(plan, start_ms, count);
        if (even) {
            start_ms += even * plan->slide_ms;
            count -= even;
        } else if (count > 0) {
            start_ms = gw_bucket_of(plan->buckets, start_ms).end_ms;
            count--;
        } else {
            start_ms = gw_bucket_of(plan->buckets, start_ms - 1).start_ms;
            count++;
        }
    }
    return start_ms;
}
