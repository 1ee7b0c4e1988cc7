#include "view/plan.h"

#include "base/clock.h"
#include "base/task.h"
#include "geo/geometry.h"
#include "geo/transform.h"

static gw_status check_log_time(const gw_plan *plan, gw_error *err)
{
    const int64_t *wanted = gw_filter_log_time(plan->query.filter);
    const int64_t *actual = plan->scope->replay_log_time_ms;
    if (!wanted || (actual && *actual == *wanted)) return GW_OK;
    char wanted_text[GW_TIME_TEXT_SIZE], actual_text[GW_TIME_TEXT_SIZE];
    return gw_fail(err, GW_ERR_INVALID,
                   "the filter's " GW_LOG_TIME_ATTRIBUTE
                   " needs a replay at log time %s, but this view is %s%s",
                   gw_time_format(*wanted, wanted_text),
                   actual ? "at " : "not a replay by log time",
                   actual ? gw_time_format(*actual, actual_text) : "");
}

static gw_status check_query(const gw_plan *plan, gw_error *err)
{
    const gw_query *q = &plan->query;
    const gw_schema *schema = plan->scope->schema;
    if ((q->box || q->near) && schema->geometry_index < 0)
        return gw_fail(err, GW_ERR_INVALID, "%s has no geometry to search by", schema->name);
    if (q->within_m && !q->near)
        return gw_fail(err, GW_ERR_INVALID, "within needs near, the point to measure from");
    if (q->within_m && !(*q->within_m >= 0))
        return gw_fail(err, GW_ERR_INVALID, "within is %g, expected 0 metres or more",
                       *q->within_m);
    return q->filter && !plan->scope->of_versions ? check_log_time(plan, err) : GW_OK;
}

static gw_status make_ruler(gw_plan *plan, const gw_crs *crs, gw_error *err)
{
    const gw_crs *own = &plan->scope->schema->crs;
    gw_geometry origin = {.point = *plan->query.near};
    gw_status status = gw_geometry_check(&origin, crs, err);
    if (status == GW_OK) status = gw_transform_point(crs, own, &origin.point, err);
    if (status == GW_OK) status = gw_ruler_new(&origin, own, &plan->ruler, err);
    if (status != GW_OK) gw_error_prefix(err, "near");
    return status;
}

/* A guess at how much a probe collects, good only for comparing. */
static double cost(const gw_probe *probe)
{
    if (probe->all) return INFINITY;
    if (!probe->box_count) return -1 / (1 + (double)probe->id_count);
    double area = 0;
    for (const gw_box *box = probe->boxes; box < probe->boxes + probe->box_count; box++)
        area += (box->east - box->west) * (box->north - box->south);
    return area;
}

static bool offer(gw_plan *plan, gw_probe probe, const char *source)
{
    if (!(cost(&probe) < cost(&plan->probe))) return false;
    plan->probe = probe;
    plan->probe_source = source;
    plan->probe_is_box = false;
    return true;
}

/* Takes the narrowest condition. Their boxes cannot be intersected: a line can meet two boxes
 * and miss their overlap. */
static void choose_probe(gw_plan *plan, bool reprojected)
{
    plan->probe = (gw_probe){.all = true};
    if (plan->query.id) {
        plan->id = gw_text_of(plan->query.id);
        offer(plan, (gw_probe){.ids = &plan->id, .id_count = 1}, "the id");
    }
    if (plan->box) {
        gw_probe probe = {.with_placeless = plan->query.box_takes_null && !plan->ruler};
        probe.box_count = gw_shape_boxes(plan->box, &probe.boxes);
        if (offer(plan, probe, "the box")) plan->probe_is_box = !reprojected;
    }
    if (plan->query.within_m) {
        const size_t count = gw_ruler_boxes(plan->ruler, *plan->query.within_m, plan->around);
        offer(plan, (gw_probe){.boxes = plan->around, .box_count = count}, "the distance");
    }
    if (plan->predicate) offer(plan, gw_predicate_probe(plan->predicate), "the filter");
}

gw_status gw_plan_open(gw_plan *plan, const gw_scope *scope, const gw_query *query, gw_error *err)
{
    *plan = (gw_plan){.scope = scope};
    if (query) plan->query = *query;
    const gw_query *q = &plan->query;
    const gw_schema *schema = scope->schema;
    gw_crs crs = schema->crs;
    gw_status status = check_query(plan, err);
    if (status == GW_OK && q->crs) status = gw_crs_parse(q->crs, &crs, err);
    if (status == GW_OK && q->filter)
        status = (scope->of_versions ? gw_predicate_compile_for_versions : gw_predicate_compile)(
            q->filter, schema, &crs, &plan->predicate, err);
    if (status == GW_OK && q->box)
        status = gw_shape_of_box(q->box, &crs, &schema->crs, &plan->box, err);
    if (status == GW_OK && q->near) status = make_ruler(plan, &crs, err);
    if (status == GW_OK) choose_probe(plan, !gw_crs_equals(&crs, &schema->crs));
    return status;
}

void gw_plan_close(gw_plan *plan)
{
    gw_predicate_free(plan->predicate);
    gw_shape_free(plan->box);
    gw_ruler_free(plan->ruler);
}

static gw_status test_distance(const gw_plan *plan, const gw_match_taker *sink,
                               const gw_geometry *geometry, double *distance_m, bool *matches,
                               gw_error *err)
{
    double limit = plan->query.within_m ? *plan->query.within_m : (double)INFINITY;
    if (sink->measures && sink->farthest_m < limit) limit = sink->farthest_m;
    gw_box bounds = gw_box_of_point(geometry->point);
    *matches = !geometry->wkb.data || gw_geometry_bounds(geometry, &bounds);
    if (!*matches) return GW_OK;
    if (!sink->measures)
        return isinf(limit) ? GW_OK : gw_ruler_within(plan->ruler, geometry, limit, matches, err);
    *matches = isinf(limit) || gw_ruler_bound(&bounds, plan->ruler) <= limit;
    if (!*matches) return GW_OK;
    const gw_status status = gw_ruler_measure(plan->ruler, geometry, distance_m, err);
    *matches = *distance_m <= limit;
    return status;
}

/* The cheaper tests come first. */
static gw_status test(const gw_plan *plan, const gw_match_taker *sink, bool in_box,
                      gw_feature *feature, bool *matches, gw_error *err)
{
    gw_status status = GW_OK;
    *matches = feature->time_ms >= plan->scope->oldest_ms &&
               (!plan->query.id || strcmp(feature->id, plan->query.id) == 0);
    const bool test_box = plan->box && !in_box;
    const bool needs_geometry = *matches && (test_box || plan->ruler);
    const gw_value geometry = needs_geometry ? gw_feature_geometry(feature) : (gw_value){0};
    const bool is_placed = geometry.kind == GW_GEOMETRY;
    if (needs_geometry) *matches = is_placed || (plan->query.box_takes_null && !plan->ruler);
    if (*matches && test_box && is_placed)
        status = gw_shape_test(plan->box, GW_INTERSECTS, &geometry.geometry, matches, err);
    if (status == GW_OK && *matches && plan->predicate)
        status = gw_predicate_test(plan->predicate, feature, matches, err);
    if (status == GW_OK && *matches && plan->ruler)
        status = test_distance(plan, sink, &geometry.geometry, &feature->distance_m, matches, err);
    return status;
}

gw_status gw_plan_test(const gw_plan *plan, gw_feature *feature, bool *matches, gw_error *err)
{
    return test(plan, &(gw_match_taker){0}, false, feature, matches, err);
}

static gw_status sift_by_id(const gw_plan *plan, gw_block *block, gw_error *err)
{
    const gw_status status = gw_block_read(block, GW_COLUMN_IDS, err);
    for (size_t run = 0; status == GW_OK && run < block->context.runs.count; run++)
        if (!gw_text_equals(gw_block_id(block, run), plan->id)) gw_block_leave_run(block, run);
    return status;
}

static gw_status sift_by_box(const gw_plan *plan, const gw_cells *cells, gw_error *err)
{
    const int index = plan->scope->schema->geometry_index;
    uint8_t *chosen = cells->block->chosen;
    gw_status status = gw_cells_read(cells, index, err);
    for (size_t row = 0; status == GW_OK && row < cells->block->rows; row++) {
        if (!chosen[row]) continue;
        gw_value shape;
        bool matches = plan->query.box_takes_null;
        status = gw_cells_value(cells, index, row, &shape, err);
        if (status == GW_OK && shape.kind == GW_GEOMETRY)
            status = gw_shape_test(plan->box, GW_INTERSECTS, &shape.geometry, &matches, err);
        chosen[row] = matches;
    }
    return status;
}

gw_status gw_plan_sift(const gw_plan *plan, const gw_cells *cells, gw_error *err)
{
    gw_status status = plan->query.id ? sift_by_id(plan, cells->block, err) : GW_OK;
    if (status == GW_OK && plan->box) status = sift_by_box(plan, cells, err);
    if (status == GW_OK && plan->predicate)
        status = gw_predicate_sift(plan->predicate, cells, false, err);
    return status;
}

gw_status gw_plan_scan(const gw_plan *plan, const gw_selection *selection, size_t first,
                       gw_match_taker *sink, gw_error *err)
{
    /* Features lie scattered in memory, so a scan waits on little else. */
    enum { PREFETCH_AHEAD = 16, CACHE_LINE = 64 };
    const gw_scope *scope = plan->scope;
    const bool is_wide = scope->schema->attribute_count > 2;
    const bool has_task = gw_thread_task != NULL;
    gw_stride stride = {0};
    const size_t in_box = plan->probe_is_box ? selection->inside : 0;
    for (size_t i = first, fetched = first; i < selection->count && !sink->full; i++) {
        while (fetched <= i + PREFETCH_AHEAD && fetched < selection->count) {
            const char *ahead = (const char *)selection->features[fetched++];
            __builtin_prefetch(ahead);
            __builtin_prefetch(ahead + CACHE_LINE);
            if (is_wide) __builtin_prefetch(ahead + 2 * CACHE_LINE);
        }
        const gw_stored *stored = selection->features[i];
        gw_feature feature = gw_stored_feature(stored, scope->schema, scope->replay_log_time_ms);
        gw_status status = has_task && gw_stride_ends(&stride) ? gw_task_check(err) : GW_OK;
        if (status != GW_OK) return status;
        bool matches;
        status = test(plan, sink, i < in_box, &feature, &matches, err);
        if (status != GW_OK)
            gw_error_prefix(err, "feature %s", feature.id);
        else if (matches)
            status = sink->take(sink, stored, &feature, err);
        if (status != GW_OK) return status;
    }
    return GW_OK;
}
