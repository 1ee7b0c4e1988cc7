/* Type checking. As in ECQL, a constant takes the type of what it is used with. */
#include "base/arena.h"
#include "feature/value_text.h"
#include "filter/step.h"
#include "filter/times.h"

static const char *describe(gw_kind kind)
{
    switch (gw_family(kind)) {
    case GW_STRING: return "text";
    case GW_DOUBLE: return "a number";
    case GW_BOOLEAN: return "a condition";
    case GW_TIMESTAMP: return "a time";
    case GW_UUID: return "a UUID";
    case GW_BYTES: return "bytes";
    case GW_LIST: return "a list";
    case GW_MAP: return "a map";
    case GW_GEOMETRY: return "a geometry";
    default: return "null";
    }
}

static gw_text subject_of(const gw_step *step)
{
    return step->node->kind == GW_NODE_PROPERTY ? step->node->name : gw_text_of("this");
}

gw_step *gw_step_refuse(gw_compiler *compiler, const gw_step *step, const char *purpose)
{
    const gw_text subject = subject_of(step);
    return gw_report_at(&compiler->report, step->node->at, "%.*s is %s, which %s",
                        GW_QUOTED(subject), describe(step->kind), purpose);
}

static gw_status read_constant(gw_compiler *compiler, gw_value from, gw_kind family,
                               gw_value *value, gw_error *err)
{
    if (family == GW_DOUBLE)
        return gw_number_parse(from.text, value)
                   ? GW_OK
                   : gw_fail(err, GW_ERR_INVALID, "expected a number, not '%.*s'",
                             GW_QUOTED(from.text));
    if (family == GW_TIMESTAMP) {
        if (from.kind == GW_STRING &&
            !(from.text.data = gw_arena_copy(compiler->arena, from.text.data, from.text.size)))
            return gw_fail_memory(err);
        value->kind = family;
        return gw_time_of_literal(&from, &value->time_ms, err);
    }
    const gw_attribute attribute = {.kind = family};
    return gw_value_parse(&attribute, from.text, compiler->arena, value, err);
}

static bool can_read(const gw_step *step, gw_kind family)
{
    if (!gw_step_is_constant(step)) return false;
    if (step->result.kind == GW_STRING)
        return family != GW_LIST && family != GW_MAP && family != GW_GEOMETRY;
    /* Only as written: 2020-6-30 is a subtraction, and its result is no time. */
    return family == GW_TIMESTAMP && gw_node_is_literal(step->node, GW_LONG);
}

gw_step *gw_step_as(gw_compiler *compiler, gw_step *step, gw_kind kind)
{
    const gw_kind family = gw_family(kind);
    if (!step || step->kind == GW_NULL || kind == GW_NULL || gw_family(step->kind) == family)
        return step;
    if (!can_read(step, family)) {
        const gw_text subject = subject_of(step);
        return gw_report_at(&compiler->report, step->node->at, "expected %s, but %.*s is %s",
                            describe(kind), GW_QUOTED(subject), describe(step->kind));
    }
    gw_value value = {0};
    gw_error cause;
    if (read_constant(compiler, step->result, family, &value, &cause) != GW_OK)
        return gw_report_cause(&compiler->report, step->node->at, &cause);
    step->result = value;
    step->kind = value.kind;
    return step;
}

gw_step *gw_step_as_equal(gw_compiler *compiler, gw_step *step, gw_kind kind)
{
    if (step && kind == GW_STRING && gw_node_is_literal(step->node, GW_LONG)) {
        step->result = (gw_value){.kind = GW_STRING, .text = step->node->name};
        step->kind = GW_STRING;
    }
    return gw_step_as(compiler, step, kind);
}
