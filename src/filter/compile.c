/* Turns nodes into steps, and holds the simplest: names, null tests and logic. */
#include "filter/step.h"

const gw_value gw_booleans[2] = {{.kind = GW_BOOLEAN}, {.kind = GW_BOOLEAN, .boolean = true}};
const gw_value gw_unknown = {.kind = GW_NULL};

void *gw_compiler_alloc(gw_compiler *compiler, size_t count, size_t size)
{
    return gw_report_alloc(&compiler->report, compiler->arena, count, size);
}

gw_step *gw_step_new(gw_compiler *compiler, const gw_node *node, gw_step_fn *run, gw_kind kind,
                     size_t count)
{
    gw_step *step = gw_compiler_alloc(compiler, 1, sizeof *step + count * sizeof(gw_step *));
    if (!step) return NULL;
    *step = (gw_step){.run = run,
                      .value = &step->result,
                      .operands = (gw_step **)(step + 1),
                      .count = count,
                      .variant = node->variant,
                      .kind = kind,
                      .node = node};
    return step;
}

gw_step *gw_step_constant(gw_compiler *compiler, const gw_node *node, gw_value value)
{
    gw_step *step = gw_step_new(compiler, node, NULL, value.kind, 0);
    if (step) step->result = value;
    return step;
}

gw_step *gw_step_test(gw_compiler *compiler, const gw_node *node, gw_step_fn *run)
{
    gw_step *step = gw_step_new(compiler, node, run, GW_BOOLEAN, node->count);
    size_t i = 0;
    for (const gw_node *child = node->first; step && child; child = child->next)
        if (!(step->operands[i++] = gw_compile(compiler, child))) return NULL;
    return step;
}

gw_step *gw_step_fold(gw_compiler *compiler, gw_step *step)
{
    if (!step) return NULL;
    for (size_t i = 0; i < step->count; i++)
        if (!gw_step_is_constant(step->operands[i])) return step;
    gw_evaluation *run = &compiler->folding;
    const gw_value value = *step->run(step, run);
    if (run->error.status != GW_OK)
        return gw_report_cause(&compiler->report, step->node->at, &run->error);
    step->result = value;
    step->run = NULL;
    return step;
}

const gw_value *gw_run_id(gw_step *step, gw_evaluation *run)
{
    step->result.kind = GW_STRING;
    step->result.text = gw_text_of(run->feature->id);
    return &step->result;
}

static bool names_id(const gw_node *node)
{
    return gw_text_equals(node->name, gw_text_of("fid"));
}

static gw_step *unknown_attribute(gw_compiler *compiler, const gw_node *node)
{
    const gw_schema *schema = compiler->schema;
    gw_report *report = &compiler->report;
    for (size_t i = 0; i < schema->attribute_count; i++) {
        const char *name = schema->attributes[i].name;
        if (strlen(name) > node->name.size &&
            strncmp(report->source.data + node->at, name, strlen(name)) == 0)
            return gw_report_at(report, node->at, "write this name in double quotes: \"%s\"", name);
    }
    static const char *const built_in[] = {"fid", GW_LOG_TIME_ATTRIBUTE};
    for (size_t i = 0; i < GW_COUNT_OF(built_in); i++)
        if (gw_text_is(node->name, built_in[i]))
            return gw_report_at(report, node->at, "write this name as %s", built_in[i]);
    int index = 0;
    gw_error cause = {0};
    (void)gw_schema_find(schema, node->name.data, &index, &cause);
    const gw_text before = gw_text_trim((gw_text){report->source.data, node->at});
    const bool follows_equals = before.size && before.data[before.size - 1] == '=';
    return gw_report_at(report, node->at, "%s%s", cause.message,
                        follows_equals ? " (text goes in single quotes)" : "");
}

static const gw_value *run_own_log_time(gw_step *step, gw_evaluation *run)
{
    step->result = gw_time_value(run->feature->log_time_ms);
    return &step->result;
}

static gw_step *compile_of_feature(gw_compiler *compiler, const gw_node *node, gw_step_fn *run,
                                   gw_kind kind)
{
    compiler->reads_feature |= gw_term_bit(compiler->term);
    return gw_step_new(compiler, node, run, kind, 0);
}

static gw_step *compile_property(gw_compiler *compiler, const gw_node *node)
{
    if (compiler->of_versions && strcmp(node->name.data, GW_LOG_TIME_ATTRIBUTE) == 0)
        return compile_of_feature(compiler, node, run_own_log_time, GW_DATE);
    const int index = gw_schema_index(compiler->schema, node->name.data);
    if (index < 0)
        return names_id(node) ? compile_of_feature(compiler, node, gw_run_id, GW_STRING)
                              : unknown_attribute(compiler, node);
    const gw_attribute *attribute = &compiler->schema->attributes[index];
    gw_step *step = gw_step_new(compiler, node, NULL, attribute->kind, 0);
    if (!step) return NULL;
    step->item_kind = attribute->item_kind;
    step->value = &compiler->values[index];
    compiler->named_by[index] |= gw_term_bit(compiler->term);
    return step;
}

static gw_step *compile_exists(gw_compiler *compiler, const gw_node *node)
{
    const gw_node *name = node->first;
    if (name->kind != GW_NODE_PROPERTY)
        return gw_report_at(&compiler->report, name->at, "expected the name of an attribute");
    const bool exists = gw_schema_index(compiler->schema, name->name.data) >= 0 || names_id(name);
    return gw_step_constant(compiler, node, *gw_truth(exists));
}

static const gw_value *run_is_null(gw_step *step, gw_evaluation *run)
{
    return gw_truth(gw_step_run(step->operands[0], run)->kind == GW_NULL);
}

/* Any other view would answer for the wrong time. */
static const gw_value *run_log_time(gw_step *step, gw_evaluation *run)
{
    const int64_t *replayed_ms = run->feature->replay_log_time_ms;
    if (replayed_ms && *replayed_ms == step->result.time_ms) return gw_truth(true);
    char time[GW_TIME_TEXT_SIZE];
    gw_error_set(&run->error, GW_ERR_INVALID,
                 "filter: " GW_LOG_TIME_ATTRIBUTE " = %s needs a replay opened at that log time",
                 gw_time_format(step->result.time_ms, time));
    return &gw_unknown;
}

static gw_step *compile_log_time(gw_compiler *compiler, const gw_node *node)
{
    if (compiler->of_versions) return gw_compile_comparison(compiler, node);
    gw_step *step = gw_step_new(compiler, node, run_log_time, GW_BOOLEAN, 0);
    if (step) step->result.time_ms = compiler->filter->log_time_ms;
    return step;
}

const gw_value *gw_run_not(gw_step *step, gw_evaluation *run)
{
    const gw_value *value = gw_step_run(step->operands[0], run);
    return value->kind == GW_NULL ? value : gw_truth(!value->boolean);
}

gw_step *gw_step_not(gw_compiler *compiler, gw_step *test)
{
    gw_step *step = test ? gw_step_new(compiler, test->node, gw_run_not, GW_BOOLEAN, 1) : NULL;
    if (step) step->operands[0] = test;
    return gw_step_fold(compiler, step);
}

/* One `decisive` operand settles it. Failing that, one unknown operand makes it unknown. */
static inline const gw_value *run_logic(gw_step *step, gw_evaluation *run, bool decisive)
{
    const gw_value *result = gw_truth(!decisive);
    /* Unless a step above holds some, a long chain need not keep each test's memory. */
    const bool owns_scratch = !run->scratch_size;
    for (size_t i = 0; i < step->count; i++) {
        const gw_value *value = gw_step_run(step->operands[i], run);
        if (owns_scratch) gw_evaluation_reset_scratch(run);
        if (value->kind == GW_NULL)
            result = value;
        else if (value->boolean == decisive)
            return value;
    }
    return result;
}

const gw_value *gw_run_and(gw_step *step, gw_evaluation *run)
{
    return run_logic(step, run, false);
}

const gw_value *gw_run_or(gw_step *step, gw_evaluation *run)
{
    return run_logic(step, run, true);
}

static gw_step *compile_logic(gw_compiler *compiler, const gw_node *node)
{
    const bool is_or = node->kind == GW_NODE_OR;
    gw_step *step =
        gw_step_new(compiler, node, is_or ? gw_run_or : gw_run_and, GW_BOOLEAN, node->count);
    if (!step) return NULL;
    step->count = 0;
    if (!is_or && node == compiler->filter->root) compiler->conjunction = step;
    for (const gw_node *child = node->first; child; child = child->next) {
        if (step == compiler->conjunction) compiler->term = step->count;
        gw_step *test = is_or ? gw_compile_branch(compiler, &child) : gw_compile(compiler, child);
        if (!gw_step_as(compiler, test, GW_BOOLEAN)) return NULL;
        step->operands[step->count++] = test;
    }
    return step->count == 1 ? step->operands[0] : gw_step_fold(compiler, step);
}

gw_step *gw_compile(gw_compiler *compiler, const gw_node *node)
{
    switch (node->kind) {
    case GW_NODE_LITERAL:
        return node->value.kind == GW_GEOMETRY ? gw_compile_geometry(compiler, node)
                                               : gw_step_constant(compiler, node, node->value);
    case GW_NODE_BOX: return gw_compile_geometry(compiler, node);
    case GW_NODE_PROPERTY: return compile_property(compiler, node);
    case GW_NODE_ID: return compile_of_feature(compiler, node, gw_run_id, GW_STRING);
    case GW_NODE_FUNCTION: return gw_compile_function(compiler, node);
    case GW_NODE_AND:
    case GW_NODE_OR: return compile_logic(compiler, node);
    case GW_NODE_NOT:
        return gw_step_not(compiler,
                           gw_step_as(compiler, gw_compile(compiler, node->first), GW_BOOLEAN));
    case GW_NODE_COMPARE: return gw_compile_comparison(compiler, node);
    case GW_NODE_BETWEEN: return gw_compile_between(compiler, node);
    case GW_NODE_IN: return gw_compile_in(compiler, node);
    case GW_NODE_LIKE: return gw_compile_like(compiler, node);
    case GW_NODE_IS_NULL: return gw_step_fold(compiler, gw_step_test(compiler, node, run_is_null));
    case GW_NODE_EXISTS: return compile_exists(compiler, node);
    case GW_NODE_SPATIAL: return gw_compile_relation(compiler, node, node->variant);
    case GW_NODE_RELATE: return gw_compile_relate(compiler, node);
    case GW_NODE_DISTANCE: return gw_compile_distance(compiler, node);
    case GW_NODE_TEMPORAL: return gw_compile_temporal(compiler, node);
    case GW_NODE_SETS: return gw_compile_sets(compiler, node);
    case GW_NODE_LOG_TIME: return compile_log_time(compiler, node);
    case GW_NODE_ARRAY:
    case GW_NODE_INTERVAL: break;
    }
    return gw_report_at(&compiler->report, node->at, "expected a single value, not %s",
                        node->kind == GW_NODE_ARRAY ? "a list" : "an interval");
}
