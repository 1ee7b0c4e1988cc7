/* Spatial relations and distances. A literal is prepared once. Between two attributes, the second
 * is prepared for each feature. */
#include "base/number.h"
#include "filter/step.h"
#include "geo/distance.h"
#include "geo/geometry.h"
#include "geo/shape.h"
#include "geo/transform.h"
#include "geo/wkb.h"

#include <stdio.h>

/* The first operand is tested against the second, which is left out if it is prepared here. */
struct gw_spatial {
    gw_shape *shape;
    gw_ruler *ruler;
    gw_relation relation;
    gw_text pattern; /* DE-9IM, in place of `relation` if it is set. */
    bool swapped;    /* The operands are not in the order written. */
    double metres;
    const gw_crs *crs;
    gw_box boxes[2];
    gw_probe reach;
    gw_spatial *next;
};

void gw_spatial_free(gw_spatial *spatial)
{
    for (; spatial; spatial = spatial->next) {
        gw_shape_free(spatial->shape);
        gw_ruler_free(spatial->ruler);
    }
}

/* ECQL also takes WKT in quotes. */
static bool is_literal(const gw_node *node)
{
    return node->kind == GW_NODE_BOX || gw_node_is_literal(node, GW_GEOMETRY) ||
           gw_node_is_literal(node, GW_STRING);
}

static gw_status literal_crs(const gw_compiler *compiler, const gw_node *node, gw_crs *crs,
                             gw_error *err)
{
    *crs = *compiler->crs;
    char code[12]; /* PostGIS quotes it with the WKT. */
    if (gw_node_is_literal(node, GW_STRING) &&
        sscanf(node->value.text.data, " %*[SRIDsrid] = %11[0-9]", code) == 1)
        return gw_crs_parse(code, crs, err);
    return node->name.size ? gw_crs_parse(node->name.data, crs, err) : GW_OK;
}

static gw_status literal_geometry(gw_compiler *compiler, const gw_node *node, const gw_crs *crs,
                                  gw_geometry *geometry, gw_error *err)
{
    gw_status status = GW_OK;
    if (node->kind == GW_NODE_BOX) {
        status = gw_box_check(&node->box, crs, err);
        return status == GW_OK ? gw_geometry_of_box(&node->box, compiler->arena, geometry, err)
                               : status;
    }
    if (node->value.kind == GW_STRING)
        status = gw_geometry_parse(node->value.text, compiler->arena, geometry, err);
    else
        *geometry = node->value.geometry;
    return status == GW_OK ? gw_geometry_check(geometry, crs, err) : status;
}

gw_step *gw_compile_geometry(gw_compiler *compiler, const gw_node *node)
{
    gw_value value = {.kind = GW_GEOMETRY};
    gw_crs crs;
    gw_error cause;
    if (literal_crs(compiler, node, &crs, &cause) != GW_OK ||
        literal_geometry(compiler, node, &crs, &value.geometry, &cause) != GW_OK ||
        gw_transform_geometry(&crs, &compiler->schema->crs, &value.geometry, compiler->arena,
                              &value.geometry, &cause) != GW_OK)
        return gw_report_cause(&compiler->report, node->at, &cause);
    return gw_step_constant(compiler, node, value);
}

static gw_status literal_shape(gw_compiler *compiler, const gw_node *node, gw_shape **shape,
                               gw_error *err)
{
    const gw_crs *tested_crs = &compiler->schema->crs;
    gw_crs crs;
    gw_status status = literal_crs(compiler, node, &crs, err);
    if (status != GW_OK) return status;
    if (node->kind == GW_NODE_BOX) return gw_shape_of_box(&node->box, &crs, tested_crs, shape, err);
    gw_geometry geometry;
    status = literal_geometry(compiler, node, &crs, &geometry, err);
    return status == GW_OK ? gw_shape_of_geometry(&geometry, &crs, tested_crs, shape, err) : status;
}

static gw_step *compile_operand(gw_compiler *compiler, const gw_node *node)
{
    if (is_literal(node)) return gw_compile_geometry(compiler, node);
    return gw_step_as(compiler, gw_compile(compiler, node), GW_GEOMETRY);
}

/* Compiles the operands but for one literal, which it leaves in `*literal` to be prepared. */
static gw_step *start_test(gw_compiler *compiler, const gw_node *node, gw_step_fn *run,
                           const gw_node **literal)
{
    gw_step *step = gw_step_new(compiler, node, run, GW_BOOLEAN, 2);
    gw_spatial *spatial = gw_compiler_alloc(compiler, 1, sizeof *spatial);
    if (!step || !spatial) return NULL;
    const gw_node *first = node->first, *second = first->next;
    const bool swapped = is_literal(first) && !is_literal(second);
    *spatial =
        (gw_spatial){.swapped = swapped, .crs = &compiler->schema->crs, .next = compiler->spatial};
    step->state = compiler->spatial = spatial;
    *literal = swapped ? first : is_literal(second) ? second : NULL;
    step->count = *literal ? 1 : 2;
    step->operands[0] = compile_operand(compiler, swapped ? second : first);
    if (!*literal) step->operands[1] = compile_operand(compiler, second);
    return gw_report_failed(&compiler->report) ? NULL : step;
}

/* Tells the planner that a match meets one of these boxes, if it indexes the geometry tested. */
static void reach_boxes(const gw_compiler *compiler, gw_step *step, const gw_box *boxes,
                        size_t count)
{
    const int indexed = compiler->schema->geometry_index;
    if (indexed < 0 || step->operands[0]->value != &compiler->values[indexed]) return;
    gw_spatial *spatial = step->state;
    spatial->reach = (gw_probe){.boxes = boxes, .box_count = count};
    step->reach = &spatial->reach;
}

static const gw_value *run_relation(gw_step *step, gw_evaluation *run)
{
    const gw_spatial *spatial = step->state;
    const gw_value *tested = gw_step_run(step->operands[0], run);
    if (tested->kind == GW_NULL) return tested;
    gw_shape *shape = spatial->shape;
    if (!shape) {
        const gw_value *other = gw_step_run(step->operands[1], run);
        if (other->kind == GW_NULL ||
            gw_shape_of_geometry(&other->geometry, spatial->crs, spatial->crs, &shape, &run->error))
            return &gw_unknown;
    }
    bool holds = false;
    const gw_status status =
        spatial->pattern.size
            ? gw_shape_relate(shape, spatial->pattern, spatial->swapped, &tested->geometry, &holds,
                              &run->error)
            : gw_shape_test(shape, spatial->relation, &tested->geometry, &holds, &run->error);
    if (!spatial->shape) gw_shape_free(shape);
    return status == GW_OK ? gw_truth(holds) : &gw_unknown;
}

/* Whether the pattern asks the interiors or boundaries to share a point. */
static bool needs_contact(gw_text pattern)
{
    static const size_t cells[] = {0, 1, 3, 4};
    for (size_t i = 0; i < GW_COUNT_OF(cells); i++)
        if (!strchr("Ff*", pattern.data[cells[i]])) return true;
    return false;
}

static gw_step *compile_shape_test(gw_compiler *compiler, const gw_node *node, gw_relation relation,
                                   gw_text pattern)
{
    const gw_node *literal = NULL;
    gw_step *step = start_test(compiler, node, run_relation, &literal);
    if (!step) return NULL;
    gw_spatial *spatial = step->state;
    spatial->relation = spatial->swapped ? gw_relation_converse(relation) : relation;
    spatial->pattern = pattern;
    if (literal) {
        gw_error cause;
        if (literal_shape(compiler, literal, &spatial->shape, &cause) != GW_OK)
            return gw_report_cause(&compiler->report, literal->at, &cause);
        const gw_box *boxes = NULL;
        const size_t count = gw_shape_boxes(spatial->shape, &boxes);
        /* Empty geometries equal each other, and are in no box. */
        if (pattern.size ? needs_contact(pattern) : count || relation != GW_EQUALS)
            reach_boxes(compiler, step, boxes, count);
    }
    return gw_step_fold(compiler, step);
}

/* DISJOINT and BEYOND are compiled as negations, so that the planner sees through NOT BEYOND. */
gw_step *gw_compile_relation(gw_compiler *compiler, const gw_node *node, int relation)
{
    if (relation == GW_DISJOINT)
        return gw_step_not(compiler, gw_compile_relation(compiler, node, GW_INTERSECTS));
    return compile_shape_test(compiler, node, (gw_relation)relation, (gw_text){0});
}

gw_step *gw_compile_relate(gw_compiler *compiler, const gw_node *node)
{
    const gw_node *last = node->last;
    const gw_text pattern = gw_node_is_literal(last, GW_STRING) ? last->value.text : gw_text_of("");
    gw_error cause;
    if (gw_relate_pattern_check(pattern, &cause) != GW_OK)
        return gw_report_cause(&compiler->report, last->at, &cause);
    return compile_shape_test(compiler, node, GW_INTERSECTS, pattern);
}

static const gw_value *run_distance(gw_step *step, gw_evaluation *run)
{
    const gw_spatial *spatial = step->state;
    const gw_value *tested = gw_step_run(step->operands[0], run);
    if (tested->kind == GW_NULL) return tested;
    gw_ruler *ruler = spatial->ruler;
    if (!ruler) {
        const gw_value *other = gw_step_run(step->operands[1], run);
        if (other->kind == GW_NULL ||
            gw_ruler_new(&other->geometry, spatial->crs, &ruler, &run->error) != GW_OK)
            return &gw_unknown;
    }
    bool within = false;
    const gw_status status =
        gw_ruler_within(ruler, &tested->geometry, spatial->metres, &within, &run->error);
    if (!spatial->ruler) gw_ruler_free(ruler);
    return status == GW_OK ? gw_truth(within) : &gw_unknown;
}

/* `2, kilometers` or `'2km'`. */
static bool read_distance(gw_compiler *compiler, const gw_node *amount, double *metres)
{
    gw_report *report = &compiler->report;
    const gw_node *unit = amount->next;
    if (!unit && gw_node_is_literal(amount, GW_STRING)) {
        gw_error cause;
        if (gw_distance_parse(amount->value.text.data, metres, &cause) != GW_OK)
            gw_report_cause(report, amount->at, &cause);
        return !gw_report_failed(report);
    }
    const gw_step *number = gw_step_as(compiler, gw_compile(compiler, amount), GW_DOUBLE);
    if (!number) return false;
    const double factor =
        unit && gw_node_is_literal(unit, GW_STRING) ? gw_length_unit(unit->value.text) : 0;
    const bool is_given = gw_step_is_constant(number) && number->result.kind != GW_NULL;
    *metres = is_given ? gw_real_of(&number->result) * factor : -1;
    if (factor == 0)
        gw_report_at(report, unit ? unit->at : amount->at,
                     "expected a unit after the distance: meters, kilometers, feet, statute miles "
                     "or nautical miles");
    else if (!(*metres >= 0 && *metres < 1e300))
        gw_report_at(report, amount->at, "expected a fixed distance of 0 or more");
    return !gw_report_failed(report);
}

gw_step *gw_compile_distance(gw_compiler *compiler, const gw_node *node)
{
    const gw_node *literal = NULL;
    gw_step *step = start_test(compiler, node, run_distance, &literal);
    if (!step) return NULL;
    gw_spatial *spatial = step->state;
    if (!read_distance(compiler, node->first->next->next, &spatial->metres)) return NULL;
    if (literal) {
        const gw_step *origin = gw_compile_geometry(compiler, literal);
        if (!origin) return NULL;
        gw_error cause;
        if (gw_ruler_new(&origin->result.geometry, spatial->crs, &spatial->ruler, &cause) != GW_OK)
            return gw_report_cause(&compiler->report, literal->at, &cause);
        reach_boxes(compiler, step, spatial->boxes,
                    gw_ruler_boxes(spatial->ruler, spatial->metres, spatial->boxes));
    }
    step = gw_step_fold(compiler, step);
    return node->variant ? gw_step_not(compiler, step) : step;
}
