/* Comparisons, BETWEEN and IN. */
#include "filter/step.h"
#include "geo/shape.h"

#include <math.h>

static inline const gw_value *verdict(const gw_step *step, gw_order order)
{
    return order == GW_UNORDERED ? &gw_unknown : gw_truth((step->variant & (int)order) != 0);
}

static const gw_value *run_comparison(gw_step *step, gw_evaluation *run)
{
    const gw_value *a = gw_step_run(step->operands[0], run);
    return verdict(step, gw_values_order(a, gw_step_run(step->operands[1], run)));
}

/* The commonest test of all: an attribute against a small number, which `result` holds. */
static const gw_value *run_number_comparison(gw_step *step, gw_evaluation *run)
{
    const gw_value *value = step->operands[0]->value;
    if (value->kind != GW_DOUBLE && !gw_is_whole(value)) return run_comparison(step, run);
    const double real = gw_real_of(value);
    return verdict(step, GW_ORDER(real, step->result.real));
}

static void specialise_for_numbers(gw_step *step)
{
    const gw_step *left = step->operands[0], *right = step->operands[1];
    if (left->run || gw_step_is_constant(left) || !gw_step_is_constant(right) ||
        gw_family(right->result.kind) != GW_DOUBLE)
        return;
    /* Within this range, rounding a 64-bit integer to a double cannot change the order. */
    const double real = gw_real_of(&right->result);
    if (!(real > -0x1p53 && real < 0x1p53)) return;
    step->result.real = real;
    step->run = run_number_comparison;
}

static bool is_comparable(gw_compiler *compiler, const gw_step *step)
{
    if (step->kind == GW_LIST)
        gw_step_refuse(compiler, step, "needs A_EQUALS, A_CONTAINS or the like");
    else if (step->kind == GW_MAP || step->kind == GW_GEOMETRY)
        gw_step_refuse(compiler, step, "cannot be compared in this way");
    return !gw_report_failed(&compiler->report);
}

/* The kind that two operands must share. Constants give way, and text gives way first. */
static gw_kind shared_kind(const gw_step *a, const gw_step *b)
{
    if (!gw_step_is_constant(a) || b->kind == GW_NULL) return a->kind;
    return !gw_step_is_constant(b) || a->kind == GW_STRING ? b->kind : a->kind;
}

static bool unify(gw_compiler *compiler, gw_step *a, gw_step *b, bool for_equality)
{
    gw_step *(*const as)(gw_compiler *, gw_step *, gw_kind) =
        for_equality ? gw_step_as_equal : gw_step_as;
    const gw_kind kind = shared_kind(a, b);
    return is_comparable(compiler, a) && is_comparable(compiler, b) && as(compiler, a, kind) &&
           as(compiler, b, kind);
}

/* Tells the planner that only these ids can match. */
static gw_step *reach_ids(gw_compiler *compiler, gw_step *step, gw_set values)
{
    gw_probe *reach = gw_compiler_alloc(compiler, 1, sizeof *reach);
    gw_text *ids = gw_compiler_alloc(compiler, values.count, sizeof *ids);
    if (!reach || !ids) return NULL;
    for (size_t i = 0; i < values.count; i++)
        if (values.values[i].kind == GW_STRING) ids[reach->id_count++] = values.values[i].text;
    reach->ids = ids;
    step->reach = reach;
    return step;
}

gw_step *gw_compile_comparison(gw_compiler *compiler, const gw_node *node)
{
    gw_step *step = gw_step_test(compiler, node, run_comparison);
    if (!step) return NULL;
    gw_step *a = step->operands[0], *b = step->operands[1];
    const bool equal = node->variant == GW_SAME, unequal = node->variant == (GW_LESS | GW_GREATER);
    if (gw_node_is_literal(a->node, GW_NULL) || gw_node_is_literal(b->node, GW_NULL))
        return gw_report_at(&compiler->report, node->at,
                            "a comparison with NULL is never true; write IS NULL or IS NOT NULL");
    if ((equal || unequal) && a->kind == GW_GEOMETRY) {
        gw_step *same = gw_compile_relation(compiler, node, GW_EQUALS);
        return equal ? same : gw_step_not(compiler, same);
    }
    if (!unify(compiler, a, b, equal || unequal)) return NULL;
    gw_step *id = a->run == gw_run_id ? b : b->run == gw_run_id ? a : NULL;
    if (equal && id && gw_step_is_constant(id))
        return reach_ids(compiler, step, (gw_set){.values = &id->result, .count = 1});
    specialise_for_numbers(step);
    return gw_step_fold(compiler, step);
}

static const gw_value *run_between(gw_step *step, gw_evaluation *run)
{
    const gw_value *value = gw_step_run(step->operands[0], run);
    const gw_order low = gw_values_order(value, gw_step_run(step->operands[1], run));
    if (low == GW_LESS) return gw_truth(false);
    const gw_order high = gw_values_order(value, gw_step_run(step->operands[2], run));
    if (high == GW_GREATER) return gw_truth(false);
    return low == GW_UNORDERED || high == GW_UNORDERED ? &gw_unknown : gw_truth(true);
}

gw_step *gw_compile_between(gw_compiler *compiler, const gw_node *node)
{
    gw_step *step = gw_step_test(compiler, node, run_between);
    if (!step) return NULL;
    gw_step *subject = step->operands[0], *low = step->operands[1], *high = step->operands[2];
    /* The upper bound may convert a constant subject, which the lower one must then follow. */
    if (!unify(compiler, subject, low, false) || !unify(compiler, subject, high, false) ||
        !unify(compiler, subject, low, false))
        return NULL;
    return gw_step_fold(compiler, step);
}

/* The constant items of an IN. The others are operands, after the subject. */
typedef struct {
    gw_set set;
    bool has_null;
} constants;

static const gw_value *run_in(gw_step *step, gw_evaluation *run)
{
    const constants *listed = step->state;
    const gw_value *value = gw_step_run(step->operands[0], run);
    const bool is_real = value->kind == GW_FLOAT || value->kind == GW_DOUBLE;
    if (value->kind == GW_NULL || (is_real && isnan(value->real))) return &gw_unknown;
    if (gw_set_has(&listed->set, value)) return gw_truth(true);
    bool unknown = listed->has_null;
    for (size_t i = 1; i < step->count; i++) {
        const gw_order order = gw_values_order(value, gw_step_run(step->operands[i], run));
        if (order == GW_SAME) return gw_truth(true);
        unknown = unknown || order == GW_UNORDERED;
    }
    return unknown ? &gw_unknown : gw_truth(false);
}

static gw_step *start_in(gw_compiler *compiler, const gw_node *node, size_t item_count)
{
    gw_step *step = gw_step_new(compiler, node, run_in, GW_BOOLEAN, 1 + item_count);
    constants *listed = gw_compiler_alloc(compiler, 1, sizeof *listed);
    gw_step *subject = gw_compile(compiler, node->first);
    if (!step || !listed || !subject || !is_comparable(compiler, subject)) return NULL;
    listed->set.values = gw_compiler_alloc(compiler, item_count, sizeof(gw_value));
    step->state = listed;
    step->operands[0] = subject;
    step->count = 1;
    return listed->set.values ? step : NULL;
}

static gw_step *add_item(gw_compiler *compiler, gw_step *step, const gw_node *node)
{
    constants *listed = step->state;
    gw_step *subject = step->operands[0], *item = gw_compile(compiler, node);
    if (!item) return NULL;
    /* Only the first item may convert a constant subject. */
    const bool is_first = step->count == 1 && !listed->set.count;
    if (is_first ? !unify(compiler, subject, item, true)
                 : !gw_step_as_equal(compiler, item, subject->kind))
        return NULL;
    if (!gw_step_is_constant(item))
        step->operands[step->count++] = item;
    else if (item->result.kind == GW_NULL)
        listed->has_null = true;
    else
        listed->set.values[listed->set.count++] = item->result;
    return step;
}

static gw_step *finish_in(gw_compiler *compiler, gw_step *step)
{
    if (!step) return NULL;
    constants *listed = step->state;
    gw_set_sort(&listed->set);
    gw_set_hash(&listed->set, compiler->arena);
    if (step->operands[0]->run == gw_run_id && step->count == 1)
        return reach_ids(compiler, step, listed->set);
    return gw_step_fold(compiler, step);
}

gw_step *gw_compile_in(gw_compiler *compiler, const gw_node *node)
{
    const gw_node *list = node->last;
    if (list->kind != GW_NODE_ARRAY)
        return gw_report_at(&compiler->report, list->at, "expected a list of values");
    gw_step *step = start_in(compiler, node, list->count);
    for (const gw_node *item = list->first; step && item; item = item->next)
        step = add_item(compiler, step, item);
    return finish_in(compiler, step);
}

static bool equates(const gw_node *node, gw_text name)
{
    if (!node || node->kind != GW_NODE_COMPARE || node->variant != GW_SAME) return false;
    const gw_node *value = node->last;
    return node->first->kind == GW_NODE_PROPERTY && gw_text_equals(node->first->name, name) &&
           value->kind == GW_NODE_LITERAL && value->value.kind != GW_NULL &&
           value->value.kind != GW_GEOMETRY;
}

gw_step *gw_compile_branch(gw_compiler *compiler, const gw_node **branch)
{
    const gw_node *first = *branch;
    size_t count = 0;
    for (const gw_node *node = first; first->first && equates(node, first->first->name);
         node = node->next)
        count++;
    if (count < 2) return gw_compile(compiler, first);
    gw_step *step = start_in(compiler, first, count);
    for (const gw_node *node = first; step && count--; node = node->next) {
        step = add_item(compiler, step, node->last);
        *branch = node;
    }
    return finish_in(compiler, step);
}
