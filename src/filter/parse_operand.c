/* The operands of CQL2 text and ECQL: literals, names, calls, brackets and periods. */
#include "base/time.h"
#include "filter/parser.h"
#include "filter/times.h"
#include "geo/geometry.h"

static void skip_to(gw_parser *parser, const char *text)
{
    parser->lexeme = gw_lexeme_read(text, parser->backslash_quotes);
}

static bool opens(gw_lexeme lexeme)
{
    return gw_lexeme_is(lexeme, "(") || gw_lexeme_is(lexeme, "[");
}

static bool closes(gw_lexeme lexeme)
{
    return gw_lexeme_is(lexeme, ")") || gw_lexeme_is(lexeme, "]");
}

/* Takes the bracket that closes `open`, and returns `node`. */
static gw_node *close_bracket(gw_parser *parser, char open, gw_node *node)
{
    if (!node || gw_parser_accept(parser, open == '(' ? ")" : "]")) return node;
    return gw_parser_expected(parser, open == '(' ? "a closing )" : "a closing ]");
}

/* What ECQL writes without quotes as a last argument: `nautical miles`, `T*F**F***`. */
static gw_node *parse_bare_text(gw_parser *parser)
{
    if (parser->lexeme.kind == GW_LEXEME_STRING) return gw_parse_operand(parser);
    const size_t at = gw_parser_place(parser);
    const gw_text text = {parser->lexeme.text.data, strcspn(parser->lexeme.text.data, ",)")};
    skip_to(parser, text.data + text.size);
    return gw_node_literal(parser->builder,
                           (gw_value){.kind = GW_STRING, .text = gw_text_trim(text)}, at);
}

/* As in `2km)`. */
static bool is_at_last_quantity(const gw_parser *parser)
{
    const gw_lexeme unit = gw_parser_after(parser, parser->lexeme);
    return parser->lexeme.kind == GW_LEXEME_NUMBER && unit.kind == GW_LEXEME_WORD &&
           closes(gw_parser_after(parser, unit));
}

static gw_node *parse_argument(gw_parser *parser, gw_text function, size_t index)
{
    if (index == 2 && gw_text_is(function, "RELATE")) return parse_bare_text(parser);
    if ((gw_text_is(function, "DWITHIN") || gw_text_is(function, "BEYOND")) &&
        (index == 3 || (index == 2 && is_at_last_quantity(parser))))
        return parse_bare_text(parser);
    /* Where an array must be, `('a')` is one too. */
    if (function.size > 2 && gw_text_is((gw_text){function.data, 2}, "A_") && opens(parser->lexeme))
        return gw_parse_list(parser);
    return gw_parse_expression(parser);
}

static gw_node *parse_arguments(gw_parser *parser, gw_text function)
{
    if (!opens(parser->lexeme)) return gw_parser_expected(parser, "a list in brackets");
    const char open = *parser->lexeme.text.data;
    gw_node *list = gw_node_new(parser->builder, GW_NODE_ARRAY, gw_parser_place(parser));
    gw_parser_advance(parser);
    for (bool more = !closes(parser->lexeme); list && more; more = gw_parser_accept(parser, ","))
        list = gw_node_add(parser->builder, list, parse_argument(parser, function, list->count));
    return close_bracket(parser, open, list);
}

gw_node *gw_parse_list(gw_parser *parser)
{
    return parse_arguments(parser, gw_text_of(""));
}

/* If a comma follows `first`, the brackets hold an array. */
static gw_node *parse_more_items(gw_parser *parser, gw_node *first, size_t at)
{
    if (!first || !gw_lexeme_is(parser->lexeme, ",")) return first;
    gw_tree_maker *builder = parser->builder;
    gw_node *array = gw_node_add(builder, gw_node_new(builder, GW_NODE_ARRAY, at), first);
    while (array && gw_parser_accept(parser, ","))
        array = gw_node_add(builder, array, gw_parse_expression(parser));
    return array;
}

/* Programs write a long chain as `(((a OR b) OR c) OR d)`, so a run of opening brackets is read in
 * a loop, and counts as one level of nesting. */
static gw_node *parse_brackets(gw_parser *parser)
{
    const size_t at = gw_parser_place(parser);
    const char open = *parser->lexeme.text.data;
    size_t count = 0;
    for (; *parser->lexeme.text.data == open; count++)
        gw_parser_advance(parser);
    gw_node *node = closes(parser->lexeme) ? gw_node_new(parser->builder, GW_NODE_ARRAY, at)
                                           : gw_parse_expression(parser);
    while (node && count--) {
        node = close_bracket(parser, open, parse_more_items(parser, node, at));
        if (count) node = gw_parse_expression_from(parser, node);
    }
    return node;
}

static bool is_dimension(gw_lexeme lexeme)
{
    return gw_lexeme_is(lexeme, "Z") || gw_lexeme_is(lexeme, "M") || gw_lexeme_is(lexeme, "ZM");
}

/* The `(` or EMPTY of the geometry that starts here; the end of the filter if none starts here. */
static gw_lexeme geometry_body(const gw_parser *parser)
{
    for (int type = GW_POINT; type <= GW_GEOMETRYCOLLECTION; type++) {
        if (!gw_lexeme_is(parser->lexeme, gw_geometry_type_name((gw_geometry_type)type))) continue;
        gw_lexeme body = gw_parser_after(parser, parser->lexeme);
        if (is_dimension(body)) body = gw_parser_after(parser, body);
        if (gw_lexeme_is(body, "(") || gw_lexeme_is(body, "EMPTY")) return body;
    }
    return (gw_lexeme){GW_LEXEME_END, {"", 0}};
}

static gw_node *parse_geometry(gw_parser *parser, gw_lexeme body, gw_text crs)
{
    const size_t at = gw_parser_place(parser);
    const char *start = parser->lexeme.text.data, *end = body.text.data + body.text.size;
    for (size_t open = body.kind == GW_LEXEME_SYMBOL; open && *end; end++) {
        if (*end == '(') open++;
        if (*end == ')') open--;
    }
    gw_node *node = gw_node_named(parser->builder, GW_NODE_LITERAL, crs, at);
    if (!node) return NULL;
    node->value.kind = GW_GEOMETRY;
    gw_error cause;
    if (gw_geometry_parse((gw_text){start, (size_t)(end - start)}, parser->builder->arena,
                          &node->value.geometry, &cause) != GW_OK)
        return gw_report_cause(&parser->builder->report, at, &cause);
    skip_to(parser, end);
    return node;
}

/* Takes `SRID=3857;` and returns the code. Takes nothing if that is not what comes next. */
static gw_text parse_srid(gw_parser *parser)
{
    gw_parser ahead = *parser;
    if (!gw_parser_accept(&ahead, "SRID") || !gw_parser_accept(&ahead, "=")) return gw_text_of("");
    const gw_lexeme code = ahead.lexeme;
    gw_parser_advance(&ahead);
    if (code.kind != GW_LEXEME_NUMBER || !gw_parser_accept(&ahead, ";")) return gw_text_of("");
    *parser = ahead;
    return code.text;
}

static const struct {
    const char *word;
    gw_value value;
} constants[] = {
    {"TRUE", {.kind = GW_BOOLEAN, .boolean = true}},
    {"INCLUDE", {.kind = GW_BOOLEAN, .boolean = true}},
    {"FALSE", {.kind = GW_BOOLEAN}},
    {"EXCLUDE", {.kind = GW_BOOLEAN}},
    {"NULL", {.kind = GW_NULL}},
};

static gw_node *parse_word(gw_parser *parser)
{
    const gw_text crs = parse_srid(parser);
    const gw_lexeme body = geometry_body(parser);
    if (body.kind != GW_LEXEME_END) return parse_geometry(parser, body, crs);
    if (crs.size) return gw_parser_expected(parser, "a geometry");

    const gw_text word = parser->lexeme.text;
    const size_t at = gw_parser_place(parser);
    if (gw_text_is(word, "AND") || gw_text_is(word, "OR"))
        return gw_parser_expected(parser, "a value");
    /* The quotes that word processors put in: U+2018, U+2019, U+201C and U+201D. */
    if (strncmp(word.data, "\xe2\x80", 2) == 0 && strchr("\x98\x99\x9c\x9d", word.data[2]))
        return gw_report_at(&parser->builder->report, at, "write a plain ' for this curly quote");
    gw_parser_advance(parser);
    for (size_t i = 0; i < GW_COUNT_OF(constants); i++)
        if (gw_text_is(word, constants[i].word))
            return gw_node_literal(parser->builder, constants[i].value, at);
    if (gw_lexeme_is(parser->lexeme, "("))
        return gw_node_call(parser->builder, word, parse_arguments(parser, word), at);
    return gw_node_named(parser->builder, GW_NODE_PROPERTY, word, at);
}

static gw_node *quoted_node(gw_parser *parser, size_t at)
{
    gw_tree_maker *builder = parser->builder;
    const bool is_name = parser->lexeme.kind == GW_LEXEME_NAME;
    char *room = gw_report_alloc(&builder->report, builder->arena, parser->lexeme.text.size, 1);
    gw_node *node = gw_node_new(builder, is_name ? GW_NODE_PROPERTY : GW_NODE_LITERAL, at);
    if (!room || !node) return NULL;
    const gw_text text = gw_lexeme_unquote(parser->lexeme, parser->backslash_quotes, room);
    if (is_name)
        node->name = text;
    else
        node->value = (gw_value){.kind = GW_STRING, .text = text};
    return node;
}

static gw_node *time_node(gw_tree_maker *builder, gw_text text, size_t at)
{
    gw_value time = {.kind = GW_TIMESTAMP};
    if (gw_time_parse_iso(text, &time.time_ms)) return gw_node_literal(builder, time, at);
    return gw_report_at(&builder->report, at, "%.*s is not a real time", GW_QUOTED(text));
}

gw_node *gw_parse_operand(gw_parser *parser)
{
    if (opens(parser->lexeme)) return parse_brackets(parser);
    const size_t at = gw_parser_place(parser);
    gw_node *node = NULL;
    switch (parser->lexeme.kind) {
    case GW_LEXEME_WORD: return parse_word(parser);
    case GW_LEXEME_NAME:
    case GW_LEXEME_STRING: node = quoted_node(parser, at); break;
    case GW_LEXEME_NUMBER: node = gw_node_number(parser->builder, parser->lexeme.text, at); break;
    case GW_LEXEME_TIME: node = time_node(parser->builder, parser->lexeme.text, at); break;
    default: return gw_parser_expected(parser, "a value");
    }
    gw_parser_advance(parser);
    return node;
}

/* The time that lies `span` after `known`, or before it. */
static gw_node *other_end(gw_tree_maker *builder, const gw_node *known, gw_period span,
                          int direction)
{
    if (!known) return NULL;
    const gw_value none = {0};
    gw_value time = {.kind = GW_TIMESTAMP};
    gw_error cause;
    if (gw_time_of_literal(known->kind == GW_NODE_LITERAL ? &known->value : &none, &time.time_ms,
                           &cause) != GW_OK)
        return gw_report_cause(&builder->report, known->at, &cause);
    if (gw_period_move(span, direction, &time.time_ms))
        return gw_node_literal(builder, time, known->at);
    return gw_report_at(&builder->report, known->at, "the period leaves the years 0001 to 9999");
}

/* A whole period in one pair of quotes. */
static bool is_quoted_period(gw_lexeme lexeme)
{
    if (lexeme.kind != GW_LEXEME_STRING || memchr(lexeme.text.data + 1, '\'', lexeme.text.size - 2))
        return false;
    const gw_lexeme first = gw_lexeme_read(lexeme.text.data + 1, false);
    return (first.kind == GW_LEXEME_TIME || first.kind == GW_LEXEME_WORD) &&
           first.text.data[first.text.size] == '/';
}

static gw_node *parse_quoted_period(gw_parser *parser)
{
    gw_parser inside = *parser;
    skip_to(&inside, parser->lexeme.text.data + 1);
    gw_node *period = gw_parse_period(&inside);
    if (period &&
        inside.lexeme.text.data != parser->lexeme.text.data + parser->lexeme.text.size - 1)
        return gw_parser_expected(&inside, "the end of the period");
    gw_parser_advance(parser);
    return period;
}

gw_node *gw_parse_period(gw_parser *parser)
{
    if (is_quoted_period(parser->lexeme)) return parse_quoted_period(parser);
    const size_t at = gw_parser_place(parser);
    gw_node *start = NULL, *end = NULL;
    gw_period span;
    const gw_lexeme second = gw_parser_after(parser, parser->lexeme);
    if (gw_lexeme_is(second, "/") && gw_period_parse(parser->lexeme.text, &span)) {
        parser->lexeme = gw_parser_after(parser, second);
        end = gw_parse_operand(parser);
        start = other_end(parser->builder, end, span, -1);
    } else {
        start = gw_parse_operand(parser);
        if (!start || !gw_parser_accept(parser, "/")) return start;
        if (gw_period_parse(parser->lexeme.text, &span)) {
            gw_parser_advance(parser);
            end = other_end(parser->builder, start, span, 1);
        } else {
            end = gw_parse_operand(parser);
        }
    }
    return gw_node_binary(parser->builder, "INTERVAL", start, end, at);
}
