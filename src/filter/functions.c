/* Functions and arithmetic. Each gives null if any argument is null. */
#include "feature/value_text.h"
#include "filter/arithmetic.h"
#include "filter/step.h"
#include "filter/times.h"
#include "filter/unicode.h"
#include "geo/geometry.h"

#include <strings.h>

enum { MOST_ARGUMENTS = 3 };

/* One application of a function. It leaves its value in `result`, which starts as null. */
typedef struct {
    const gw_value *arguments[MOST_ARGUMENTS];
    int variant;
    gw_evaluation *run;
    gw_value *result;
} call;

typedef struct {
    const char *name;
    void (*apply)(const call *c);
    int variant;
    gw_kind kind;
    size_t count;
    gw_kind parameters[MOST_ARGUMENTS]; /* GW_NULL takes any value, as text. */
} function;

static void give_text(const call *c, gw_text text)
{
    *c->result = (gw_value){.kind = GW_STRING, .text = text};
}

static void calculate(const call *c)
{
    const gw_value *a = c->arguments[0];
    *c->result = gw_calculate((gw_calculation)c->variant, a, c->arguments[1] ? c->arguments[1] : a);
}

static void map_text(const call *c)
{
    gw_text text = c->arguments[0]->text;
    if (gw_evaluation_map(c->run, (gw_letter_mapping)c->variant, &text)) give_text(c, text);
}

static void give_joined(const call *c, gw_text a, gw_text b)
{
    char *joined = gw_evaluation_alloc(c->run, a.size + b.size);
    if (!joined) return;
    memcpy(joined, a.data, a.size);
    memcpy(joined + a.size, b.data, b.size);
    give_text(c, (gw_text){joined, a.size + b.size});
}

static void to_text(const call *c)
{
    GW_SCOPED(gw_buffer_free) gw_buffer buffer = {0};
    gw_buffer_add_value(&buffer, c->arguments[0]);
    if (gw_buffer_status(&buffer, &c->run->error) == GW_OK)
        give_joined(c, gw_buffer_text(&buffer), gw_text_of(""));
}

static void concatenate(const call *c)
{
    give_joined(c, c->arguments[0]->text, c->arguments[1]->text);
}

static void trim(const call *c)
{
    give_text(c, gw_text_trim(c->arguments[0]->text));
}

static void length(const call *c)
{
    *c->result = gw_integer_value((int64_t)gw_character_count(c->arguments[0]->text));
}

static size_t offset_at(gw_text text, const gw_value *index)
{
    const double count = gw_real_of(index);
    return count >= (double)text.size ? text.size
           : count > 0                ? gw_utf8_offset(text, (size_t)count)
                                      : 0;
}

static void substring(const call *c)
{
    const gw_text text = c->arguments[0]->text;
    const size_t start = offset_at(text, c->arguments[1]), end = offset_at(text, c->arguments[2]);
    give_text(c, (gw_text){text.data + start, end > start ? end - start : 0});
}

/* The variant is whether the part must be at the end rather than the start. */
static void has_affix(const call *c)
{
    const gw_text text = c->arguments[0]->text, part = c->arguments[1]->text;
    *c->result = *gw_truth(
        part.size <= text.size &&
        memcmp(text.data + (c->variant ? text.size - part.size : 0), part.data, part.size) == 0);
}

static void equals_ignoring_case(const call *c)
{
    gw_text a = c->arguments[0]->text, b = c->arguments[1]->text;
    if (gw_evaluation_map(c->run, GW_FOLD_LETTERS, &a) &&
        gw_evaluation_map(c->run, GW_FOLD_LETTERS, &b))
        *c->result = *gw_truth(gw_text_equals(a, b));
}

static void epoch_ms(const call *c)
{
    *c->result = gw_integer_value(c->arguments[0]->time_ms);
}

static void geometry_type(const call *c)
{
    const gw_geometry_type type = gw_geometry_type_of(&c->arguments[0]->geometry);
    give_text(c, gw_text_of(gw_geometry_type_name(type)));
}

/* The variant is whether it is y. Null for anything but a point. */
static void coordinate(const call *c)
{
    const gw_geometry *geometry = &c->arguments[0]->geometry;
    gw_box bounds;
    if (gw_geometry_type_of(geometry) == GW_POINT && gw_geometry_bounds(geometry, &bounds))
        *c->result = gw_real_value(c->variant ? bounds.south : bounds.west);
}

static const function functions[] = {
    {"+", calculate, GW_ADD, GW_DOUBLE, 2, {GW_DOUBLE, GW_DOUBLE}},
    {"-", calculate, GW_SUBTRACT, GW_DOUBLE, 2, {GW_DOUBLE, GW_DOUBLE}},
    {"*", calculate, GW_MULTIPLY, GW_DOUBLE, 2, {GW_DOUBLE, GW_DOUBLE}},
    {"/", calculate, GW_DIVIDE, GW_DOUBLE, 2, {GW_DOUBLE, GW_DOUBLE}},
    {"div", calculate, GW_QUOTIENT, GW_DOUBLE, 2, {GW_DOUBLE, GW_DOUBLE}},
    {"%", calculate, GW_REMAINDER, GW_DOUBLE, 2, {GW_DOUBLE, GW_DOUBLE}},
    {"^", calculate, GW_POWER, GW_DOUBLE, 2, {GW_DOUBLE, GW_DOUBLE}},
    {"pow", calculate, GW_POWER, GW_DOUBLE, 2, {GW_DOUBLE, GW_DOUBLE}},
    {"min", calculate, GW_MINIMUM, GW_DOUBLE, 2, {GW_DOUBLE, GW_DOUBLE}},
    {"max", calculate, GW_MAXIMUM, GW_DOUBLE, 2, {GW_DOUBLE, GW_DOUBLE}},
    {"abs", calculate, GW_ABSOLUTE, GW_DOUBLE, 1, {GW_DOUBLE}},
    {"floor", calculate, GW_FLOOR, GW_DOUBLE, 1, {GW_DOUBLE}},
    {"ceil", calculate, GW_CEILING, GW_DOUBLE, 1, {GW_DOUBLE}},
    {"round", calculate, GW_ROUND, GW_DOUBLE, 1, {GW_DOUBLE}},
    {"sqrt", calculate, GW_ROOT, GW_DOUBLE, 1, {GW_DOUBLE}},
    {"CASEI", map_text, GW_FOLD_CASE, GW_STRING, 1, {GW_STRING}},
    {"ACCENTI", map_text, GW_FOLD_ACCENTS, GW_STRING, 1, {GW_STRING}},
    {"lower", map_text, GW_TO_LOWER, GW_STRING, 1, {GW_STRING}},
    {"upper", map_text, GW_TO_UPPER, GW_STRING, 1, {GW_STRING}},
    {"strToLowerCase", map_text, GW_TO_LOWER, GW_STRING, 1, {GW_STRING}},
    {"strToUpperCase", map_text, GW_TO_UPPER, GW_STRING, 1, {GW_STRING}},
    {"strTrim", trim, 0, GW_STRING, 1, {GW_STRING}},
    {"strLength", length, 0, GW_LONG, 1, {GW_STRING}},
    {"strConcat", concatenate, 0, GW_STRING, 2, {GW_NULL, GW_NULL}},
    {"strSubstring", substring, 0, GW_STRING, 3, {GW_STRING, GW_DOUBLE, GW_DOUBLE}},
    {"strStartsWith", has_affix, false, GW_BOOLEAN, 2, {GW_STRING, GW_STRING}},
    {"strEndsWith", has_affix, true, GW_BOOLEAN, 2, {GW_STRING, GW_STRING}},
    {"strEqualsIgnoreCase", equals_ignoring_case, 0, GW_BOOLEAN, 2, {GW_STRING, GW_STRING}},
    {"dateToLong", epoch_ms, 0, GW_LONG, 1, {GW_TIMESTAMP}},
    {"geometryType", geometry_type, 0, GW_STRING, 1, {GW_GEOMETRY}},
    {"getX", coordinate, false, GW_DOUBLE, 1, {GW_GEOMETRY}},
    {"getY", coordinate, true, GW_DOUBLE, 1, {GW_GEOMETRY}},
};

static const char *const clock_functions[] = {"now", "currentDate"};

static const gw_value *run_function(gw_step *step, gw_evaluation *run)
{
    const function *called = step->state;
    call c = {.variant = called->variant, .run = run, .result = &step->result};
    for (size_t i = 0; i < step->count; i++) {
        c.arguments[i] = gw_step_run(step->operands[i], run);
        if (c.arguments[i]->kind == GW_NULL) return &gw_unknown;
    }
    step->result.kind = GW_NULL;
    called->apply(&c);
    return &step->result;
}

static gw_step *start_call(gw_compiler *compiler, const gw_node *node, const function *called)
{
    gw_step *step = gw_step_new(compiler, node, run_function, called->kind, called->count);
    if (step) step->state = (void *)called;
    return step;
}

gw_step *gw_step_to_text(gw_compiler *compiler, gw_step *step)
{
    static const function conversion = {"", to_text, 0, GW_STRING, 1, {GW_NULL}};
    if (!step || step->kind == GW_STRING) return step;
    gw_step *text = start_call(compiler, step->node, &conversion);
    if (text) text->operands[0] = step;
    return gw_step_fold(compiler, text);
}

static gw_step *compile_call(gw_compiler *compiler, const gw_node *node, const function *called)
{
    if (node->count != called->count)
        return gw_report_at(&compiler->report, node->at, "%s takes %zu argument%s, not %zu",
                            called->name, called->count, called->count == 1 ? "" : "s",
                            node->count);
    gw_step *step = start_call(compiler, node, called);
    size_t i = 0;
    for (const gw_node *child = node->first; step && child; child = child->next, i++) {
        gw_step *argument = gw_compile(compiler, child);
        step->operands[i] = called->parameters[i] == GW_NULL
                                ? gw_step_to_text(compiler, argument)
                                : gw_step_as(compiler, argument, called->parameters[i]);
        if (!step->operands[i]) return NULL;
    }
    return gw_step_fold(compiler, step);
}

/* `now()`, or with an offset `currentDate('-P1D')`. */
static gw_step *compile_clock(gw_compiler *compiler, const gw_node *node)
{
    const gw_node *offset = node->first;
    int64_t time_ms = compiler->now_ms;
    gw_period span;
    if (offset &&
        !(node->count == 1 && gw_node_is_literal(offset, GW_STRING) &&
          gw_period_parse(offset->value.text, &span) && gw_period_move(span, 1, &time_ms)))
        return gw_report_at(&compiler->report, offset->at,
                            "expected one duration such as '-P1D' or '-PT30M'");
    return gw_step_constant(compiler, node, gw_time_value(time_ms));
}

gw_step *gw_compile_function(gw_compiler *compiler, const gw_node *node)
{
    for (size_t i = 0; i < GW_COUNT_OF(functions); i++)
        if (gw_text_is(node->name, functions[i].name))
            return compile_call(compiler, node, &functions[i]);

    /* A PostGIS name that is only like one of ours is another function: ST_MakeEnvelope orders its
     * edges differently from ENVELOPE. */
    const size_t prefix = strncasecmp(node->name.data, "ST_", 3) == 0 ? 3 : 0;
    gw_suggestion suggestion = {.wanted = {node->name.data + prefix, node->name.size - prefix}};
    for (size_t i = 0; i < GW_COUNT_OF(clock_functions); i++) {
        if (gw_text_is(node->name, clock_functions[i])) return compile_clock(compiler, node);
        gw_suggestion_offer(&suggestion, clock_functions[i]);
    }
    gw_suggest_operators(&suggestion);
    for (size_t i = 0; i < GW_COUNT_OF(functions); i++)
        if (functions[i].name[1]) gw_suggestion_offer(&suggestion, functions[i].name);
    if (suggestion.best && (!prefix || gw_text_is(suggestion.wanted, suggestion.best)))
        return gw_report_at(&compiler->report, node->at,
                            "there is no function %.*s; did you mean %s?", GW_QUOTED(node->name),
                            suggestion.best);
    return gw_report_at(&compiler->report, node->at, "there is no function %.*s",
                        GW_QUOTED(node->name));
}
