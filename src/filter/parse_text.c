/* The operators of CQL2 text and ECQL, by precedence climbing. */
#include "filter/parser.h"

typedef enum { ANY, OR, AND, NOT, TEST, SUM, PRODUCT, POWER, SIGN } precedence;

typedef struct infix infix;

/* Reads what follows the operator, which was at `at`. */
typedef gw_node *(*infix_fn)(gw_parser *parser, const infix *op, gw_node *left, size_t at);

struct infix {
    const char *word, *call;
    precedence level;
    infix_fn read;
};

static gw_node *parse_above(gw_parser *parser, precedence floor);
static const char *nearest_keyword(gw_text word);

static const char *hint_for(gw_lexeme lexeme)
{
    if (gw_lexeme_is(lexeme, "==")) return "=";
    if (gw_lexeme_is(lexeme, "&")) return "AND";
    if (gw_lexeme_is(lexeme, "|")) return "OR";
    if (gw_lexeme_is(lexeme, "!")) return "NOT";
    return lexeme.kind == GW_LEXEME_WORD ? nearest_keyword(lexeme.text) : NULL;
}

gw_node *gw_parser_expected(gw_parser *parser, const char *wanted)
{
    gw_report *report = &parser->builder->report;
    const gw_lexeme lexeme = parser->lexeme;
    const size_t at = gw_parser_place(parser);
    if (lexeme.kind == GW_LEXEME_UNCLOSED)
        return gw_report_at(report, at, "this quote is never closed");
    if (lexeme.kind == GW_LEXEME_END)
        return gw_report_at(report, at, "expected %s, but the filter ends", wanted);
    const char *hint = hint_for(lexeme);
    if (hint && !gw_lexeme_is(lexeme, hint))
        return gw_report_at(report, at, "expected %s, not %.*s; did you mean %s?", wanted,
                            GW_QUOTED(lexeme.text), hint);
    return gw_report_at(report, at, "expected %s, not %.*s", wanted, GW_QUOTED(lexeme.text));
}

static gw_node *read_binary(gw_parser *parser, const infix *op, gw_node *left, size_t at)
{
    /* Powers group from the right. */
    gw_node *right = parse_above(parser, op->level == POWER ? PRODUCT : op->level);
    return gw_node_binary(parser->builder, op->call, left, right, at);
}

static gw_node *read_in(gw_parser *parser, const infix *op, gw_node *left, size_t at)
{
    return gw_node_binary(parser->builder, op->call, left, gw_parse_list(parser), at);
}

static gw_node *read_between(gw_parser *parser, const infix *op, gw_node *left, size_t at)
{
    gw_node *low = parse_above(parser, TEST);
    if (!low) return NULL;
    if (!gw_parser_accept(parser, "AND")) return gw_parser_expected(parser, "AND");
    gw_node *three = gw_node_add(parser->builder, gw_node_array(parser->builder, left), low);
    three = gw_node_add(parser->builder, three, parse_above(parser, TEST));
    return gw_node_call(parser->builder, gw_text_of(op->call), three, at);
}

static gw_node *read_is(gw_parser *parser, const infix *op, gw_node *left, size_t at)
{
    const bool negated = gw_parser_accept(parser, "NOT");
    if (!gw_parser_accept(parser, "NULL")) return gw_parser_expected(parser, "NULL");
    gw_node *test = gw_node_unary(parser->builder, op->call, left, at);
    return negated ? gw_node_unary(parser->builder, "NOT", test, at) : test;
}

static gw_node *read_exists(gw_parser *parser, const infix *op, gw_node *left, size_t at)
{
    return gw_node_unary(parser->builder, op->call, left, at);
}

static gw_node *read_does_not_exist(gw_parser *parser, const infix *op, gw_node *left, size_t at)
{
    return gw_node_unary(parser->builder, "NOT", read_exists(parser, op, left, at), at);
}

static gw_node *read_temporal(gw_parser *parser, const infix *op, gw_node *left, size_t at)
{
    return gw_node_binary(parser->builder, op->call, left, gw_parse_period(parser), at);
}

static gw_node *parse_interval(gw_parser *parser)
{
    gw_node *period = gw_parse_period(parser);
    if (!period || period->kind == GW_NODE_INTERVAL) return period;
    return gw_report_at(&parser->builder->report, period->at,
                        "expected a period such as 2020-06-30T00:00:00Z/PT1H");
}

/* BEFORE OR DURING is before the period's end. */
static gw_node *read_before(gw_parser *parser, const infix *op, gw_node *left, size_t at)
{
    if (!gw_parser_accept(parser, "OR")) return read_temporal(parser, op, left, at);
    if (!gw_parser_accept(parser, "DURING")) return gw_parser_expected(parser, "DURING");
    gw_node *period = parse_interval(parser);
    return period ? gw_node_binary(parser->builder, op->call, left, period->last, at) : NULL;
}

/* DURING OR AFTER is after the period's start. */
static gw_node *read_during(gw_parser *parser, const infix *op, gw_node *left, size_t at)
{
    if (!gw_parser_accept(parser, "OR"))
        return gw_node_binary(parser->builder, op->call, left, parse_interval(parser), at);
    if (!gw_parser_accept(parser, "AFTER")) return gw_parser_expected(parser, "AFTER");
    gw_node *period = parse_interval(parser);
    return period ? gw_node_binary(parser->builder, "T_AFTER", left, period->first, at) : NULL;
}

static gw_node *read_negated(gw_parser *parser, const infix *op, gw_node *left, size_t at);

static const infix infixes[] = {
    {"OR", "OR", OR, read_binary},
    {"AND", "AND", AND, read_binary},
    {"=", "=", TEST, read_binary},
    {"<>", "<>", TEST, read_binary},
    {"!=", "<>", TEST, read_binary},
    {"<", "<", TEST, read_binary},
    {"<=", "<=", TEST, read_binary},
    {">", ">", TEST, read_binary},
    {">=", ">=", TEST, read_binary},
    {"LIKE", "LIKE", TEST, read_binary},
    {"ILIKE", "ILIKE", TEST, read_binary},
    {"IN", "IN", TEST, read_in},
    {"BETWEEN", "BETWEEN", TEST, read_between},
    {"IS", "isNull", TEST, read_is},
    {"NOT", "NOT", TEST, read_negated},
    {"EXISTS", "EXISTS", TEST, read_exists},
    {"DOES-NOT-EXIST", "EXISTS", TEST, read_does_not_exist},
    {"BEFORE", "T_BEFORE", TEST, read_before},
    {"DURING", "T_DURING", TEST, read_during},
    {"AFTER", "T_AFTER", TEST, read_temporal},
    {"TEQUALS", "T_EQUALS", TEST, read_temporal},
    {"+", "+", SUM, read_binary},
    {"-", "-", SUM, read_binary},
    {"*", "*", PRODUCT, read_binary},
    {"/", "/", PRODUCT, read_binary},
    {"%", "%", PRODUCT, read_binary},
    {"div", "div", PRODUCT, read_binary},
    {"^", "^", POWER, read_binary},
};

static bool is_keyword(const infix *op)
{
    return gw_is_letter(op->word[0]);
}

static const char *nearest_keyword(gw_text word)
{
    gw_suggestion suggestion = {.wanted = word};
    for (size_t i = 0; i < GW_COUNT_OF(infixes); i++)
        if (is_keyword(&infixes[i])) gw_suggestion_offer(&suggestion, infixes[i].word);
    return suggestion.best;
}

static const infix *find_infix(gw_lexeme lexeme)
{
    if (lexeme.kind == GW_LEXEME_END || gw_lexeme_is(lexeme, ",")) return NULL;
    for (size_t i = 0; i < GW_COUNT_OF(infixes); i++)
        if (gw_lexeme_is(lexeme, infixes[i].word)) return &infixes[i];
    return NULL;
}

static gw_node *read_infix(gw_parser *parser, const infix *op, gw_node *left)
{
    const size_t at = gw_parser_place(parser);
    gw_parser_advance(parser);
    return op->read(parser, op, left, at);
}

static gw_node *read_negated(gw_parser *parser, const infix *op, gw_node *left, size_t at)
{
    const infix *test = find_infix(parser->lexeme);
    if (!test || test == op || test->level != TEST || !is_keyword(test))
        return gw_parser_expected(parser, "LIKE, IN or BETWEEN");
    return gw_node_unary(parser->builder, op->call, read_infix(parser, test, left), at);
}

static gw_node *climb(gw_parser *parser, gw_node *left, precedence floor)
{
    bool tested = false;
    while (left) {
        const infix *op = find_infix(parser->lexeme);
        if (!op || op->level <= floor) break;
        /* `1 < a < 5` does not mean what it seems to. */
        if (tested && op->level >= TEST) return gw_parser_expected(parser, "AND or OR");
        tested = op->level == TEST;
        left = read_infix(parser, op, left);
    }
    return left;
}

/* As in CQL2's JSON, the negative of a value is -1 times it. */
static gw_node *negative(gw_parser *parser, gw_node *operand, size_t at)
{
    if (!operand) return NULL;
    gw_tree_maker *builder = parser->builder;
    double number = 0;
    if (!gw_node_real(operand, &number))
        return gw_node_binary(parser->builder, "*", gw_node_number(builder, gw_text_of("-1"), at),
                              operand, at);
    /* From the digits, since the least 64-bit integer has no positive twin. */
    GW_SCOPED(gw_buffer_free) gw_buffer digits = {0};
    const bool was_negative = operand->name.data[0] == '-';
    gw_buffer_printf(&digits, "%s%s", was_negative ? "" : "-", operand->name.data + was_negative);
    return digits.failed ? gw_report_memory(&builder->report)
                         : gw_node_number(builder, gw_buffer_text(&digits), at);
}

static gw_node *parse_prefixed(gw_parser *parser)
{
    const size_t at = gw_parser_place(parser);
    if (gw_parser_accept(parser, "NOT"))
        return gw_node_unary(parser->builder, "NOT", parse_above(parser, NOT), at);
    if (gw_parser_accept(parser, "-")) return negative(parser, parse_above(parser, SIGN), at);
    if (gw_parser_accept(parser, "+")) return parse_above(parser, SIGN);
    if (gw_parser_accept(parser, "IN"))
        return gw_node_binary(parser->builder, "IN", gw_node_new(parser->builder, GW_NODE_ID, at),
                              gw_parse_list(parser), at);
    return gw_parse_operand(parser);
}

/* An expression whose operators all bind more tightly than `floor`. */
static gw_node *parse_above(gw_parser *parser, precedence floor)
{
    if (parser->depth > GW_MAX_FILTER_DEPTH)
        return gw_too_deep(parser->builder, gw_parser_place(parser));
    parser->depth++;
    gw_node *node = climb(parser, parse_prefixed(parser), floor);
    parser->depth--;
    return node;
}

gw_node *gw_parse_expression(gw_parser *parser)
{
    return parse_above(parser, ANY);
}

gw_node *gw_parse_expression_from(gw_parser *parser, gw_node *left)
{
    return climb(parser, left, ANY);
}

gw_node *gw_parse_text(gw_tree_maker *builder, bool backslash_quotes)
{
    gw_parser parser = {.builder = builder,
                        .lexeme = gw_lexeme_read(builder->report.source.data, backslash_quotes),
                        .backslash_quotes = backslash_quotes};
    gw_node *root = gw_parse_expression(&parser);
    if (!root || parser.lexeme.kind == GW_LEXEME_END) return root;
    return gw_parser_expected(&parser, "an operator or the end");
}
