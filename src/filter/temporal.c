/* The temporal operators: Allen's relations between intervals. An instant is an interval that ends
 * where it starts. */
#include "filter/step.h"

typedef struct {
    int64_t start, end;
} interval;

static bool holds(gw_time_relation relation, interval a, interval b)
{
    switch (relation) {
    case GW_T_BEFORE: return a.end < b.start;
    case GW_T_AFTER: return holds(GW_T_BEFORE, b, a);
    case GW_T_DURING: return a.start > b.start && a.end < b.end;
    case GW_T_CONTAINS: return holds(GW_T_DURING, b, a);
    case GW_T_STARTS: return a.start == b.start && a.end < b.end;
    case GW_T_STARTED_BY: return holds(GW_T_STARTS, b, a);
    case GW_T_FINISHES: return a.start > b.start && a.end == b.end;
    case GW_T_FINISHED_BY: return holds(GW_T_FINISHES, b, a);
    case GW_T_MEETS: return a.end == b.start;
    case GW_T_MET_BY: return holds(GW_T_MEETS, b, a);
    case GW_T_OVERLAPS: return a.start < b.start && a.end > b.start && a.end < b.end;
    case GW_T_OVERLAPPED_BY: return holds(GW_T_OVERLAPS, b, a);
    case GW_T_EQUALS: return a.start == b.start && a.end == b.end;
    case GW_T_INTERSECTS: return a.start <= b.end && a.end >= b.start;
    default: return !holds(GW_T_INTERSECTS, a, b);
    }
}

/* The operands are the start and end of one side, and then of the other. */
static const gw_value *run_temporal(gw_step *step, gw_evaluation *run)
{
    interval sides[2];
    for (size_t i = 0; i < 2; i++) {
        gw_step *const *ends = step->operands + 2 * i;
        const gw_value *start = gw_step_run(ends[0], run);
        const gw_value *end = ends[1] == ends[0] ? start : gw_step_run(ends[1], run);
        if (start->kind == GW_NULL || end->kind == GW_NULL || start->time_ms > end->time_ms)
            return &gw_unknown;
        sides[i] = (interval){start->time_ms, end->time_ms};
    }
    return gw_truth(holds((gw_time_relation)step->variant, sides[0], sides[1]));
}

static gw_step *compile_time(gw_compiler *compiler, const gw_node *node)
{
    return gw_step_as(compiler, gw_compile(compiler, node), GW_TIMESTAMP);
}

static gw_step *compile_end(gw_compiler *compiler, const gw_node *node, int64_t open_ms)
{
    if (gw_node_is_literal(node, GW_STRING) && gw_text_is(node->value.text, ".."))
        return gw_step_constant(compiler, node, gw_time_value(open_ms));
    return compile_time(compiler, node);
}

static bool compile_side(gw_compiler *compiler, const gw_node *node, gw_step *ends[2])
{
    if (node->kind != GW_NODE_INTERVAL) {
        ends[0] = ends[1] = compile_time(compiler, node);
        return ends[0] != NULL;
    }
    ends[0] = compile_end(compiler, node->first, INT64_MIN);
    ends[1] = compile_end(compiler, node->last, INT64_MAX);
    if (!ends[0] || !ends[1]) return false;
    if (gw_step_is_constant(ends[0]) && gw_step_is_constant(ends[1]) &&
        gw_values_order(ends[0]->value, ends[1]->value) == GW_GREATER)
        gw_report_at(&compiler->report, node->at, "this interval ends before it starts");
    return !gw_report_failed(&compiler->report);
}

gw_step *gw_compile_temporal(gw_compiler *compiler, const gw_node *node)
{
    gw_step *step = gw_step_new(compiler, node, run_temporal, GW_BOOLEAN, 4);
    if (!step || !compile_side(compiler, node->first, step->operands) ||
        !compile_side(compiler, node->last, step->operands + 2))
        return NULL;
    return gw_step_fold(compiler, step);
}
