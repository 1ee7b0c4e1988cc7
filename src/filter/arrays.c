/* The array operators, which take their operands as sets. */
#include "filter/step.h"

/* An array literal. It gives its items sorted. */
static const gw_value *run_array(gw_step *step, gw_evaluation *run)
{
    const gw_set set = {.values = step->state, .count = step->count};
    for (size_t i = 0; i < set.count; i++)
        set.values[i] = *gw_step_run(step->operands[i], run);
    gw_set_sort(&set);
    step->result = (gw_value){.kind = GW_LIST, .items = {.count = set.count}};
    return &step->result;
}

static bool set_of(const gw_step *step, const gw_value *list, gw_evaluation *run, gw_set *set)
{
    *set = (gw_set){.values = step->state, .count = list->items.count};
    if (step->node->kind == GW_NODE_ARRAY) return true;
    set->values = gw_evaluation_alloc(run, set->count * sizeof *set->values);
    if (!set->values) return false;
    gw_items items = list->items;
    for (size_t i = 0; i < set->count; i++)
        gw_items_next(&items, &set->values[i]);
    gw_set_sort(set);
    return true;
}

/* Whether some member of `a` is in `b`, or with `wanted` false, is not. */
static bool any_member(gw_set a, gw_set b, bool wanted)
{
    for (size_t i = 0; i < a.count; i++)
        if (gw_set_has(&b, &a.values[i]) == wanted) return true;
    return false;
}

static const gw_value *run_sets(gw_step *step, gw_evaluation *run)
{
    gw_set sets[2];
    for (size_t i = 0; i < 2; i++) {
        const gw_value *list = gw_step_run(step->operands[i], run);
        if (list->kind == GW_NULL) return list;
        if (!set_of(step->operands[i], list, run, &sets[i])) return &gw_unknown;
    }
    const gw_set a = sets[0], b = sets[1];
    switch ((gw_set_relation)step->variant) {
    case GW_A_EQUALS: return gw_truth(!any_member(a, b, false) && !any_member(b, a, false));
    case GW_A_CONTAINS: return gw_truth(!any_member(b, a, false));
    case GW_A_CONTAINED_BY: return gw_truth(!any_member(a, b, false));
    default: return gw_truth(a.count < b.count ? any_member(a, b, true) : any_member(b, a, true));
    }
}

static gw_step *compile_operand(gw_compiler *compiler, const gw_node *node)
{
    if (node->kind != GW_NODE_ARRAY)
        return gw_step_as(compiler, gw_compile(compiler, node), GW_LIST);
    gw_step *step = gw_step_test(compiler, node, run_array);
    if (!step) return NULL;
    step->kind = GW_LIST;
    for (size_t i = 0; i < step->count; i++) {
        const gw_kind kind = step->operands[i]->kind;
        if (kind == GW_LIST || kind == GW_MAP || kind == GW_GEOMETRY)
            return gw_step_refuse(compiler, step->operands[i], "no list can hold");
    }
    step->state = gw_compiler_alloc(compiler, step->count, sizeof(gw_value));
    return step->state ? step : NULL;
}

/* A literal's items take the kind of the attribute's. CQL2 allows a literal of mixed kinds, whose
 * items stay as they are. */
static gw_step *settle(gw_compiler *compiler, gw_step *list, gw_kind item_kind)
{
    if (list->run != run_array) return list;
    bool mixed = false;
    for (size_t i = 1; i < list->count; i++)
        mixed = mixed || gw_family(list->operands[i]->kind) != gw_family(list->operands[0]->kind);
    for (size_t i = 0; i < list->count && !mixed; i++)
        if (!gw_step_as_equal(compiler, list->operands[i], item_kind)) return NULL;
    return gw_step_fold(compiler, list);
}

gw_step *gw_compile_sets(gw_compiler *compiler, const gw_node *node)
{
    gw_step *step = gw_step_new(compiler, node, run_sets, GW_BOOLEAN, 2);
    gw_step *a = compile_operand(compiler, node->first), *b = compile_operand(compiler, node->last);
    if (!step || !a || !b || !settle(compiler, a, b->item_kind) ||
        !settle(compiler, b, a->item_kind))
        return NULL;
    step->operands[0] = a;
    step->operands[1] = b;
    return gw_step_fold(compiler, step);
}
