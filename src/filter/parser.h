/* The state that the two halves of the text parser share: parse_text.c reads operators, and
 * parse_operand.c reads what they work on. */
#ifndef GW_FILTER_PARSER_H
#define GW_FILTER_PARSER_H

#include "filter/lexeme.h"
#include "filter/tree.h"

typedef struct {
    gw_tree_maker *builder;
    gw_lexeme lexeme; /* The next one to read. */
    bool backslash_quotes;
    int depth;
} gw_parser;

static inline size_t gw_parser_place(const gw_parser *parser)
{
    return (size_t)(parser->lexeme.text.data - parser->builder->report.source.data);
}

static inline gw_lexeme gw_parser_after(const gw_parser *parser, gw_lexeme lexeme)
{
    return gw_lexeme_read(lexeme.text.data + lexeme.text.size, parser->backslash_quotes);
}

static inline void gw_parser_advance(gw_parser *parser)
{
    parser->lexeme = gw_parser_after(parser, parser->lexeme);
}

/* A keyword in any letter case, or a symbol. */
static inline bool gw_lexeme_is(gw_lexeme lexeme, const char *word)
{
    return gw_text_is(lexeme.text, word);
}

static inline bool gw_parser_accept(gw_parser *parser, const char *word)
{
    const bool found = gw_lexeme_is(parser->lexeme, word);
    if (found) gw_parser_advance(parser);
    return found;
}

/* Reports that `wanted` should be here, and returns NULL. */
gw_node *gw_parser_expected(gw_parser *parser, const char *wanted);

/* Calls to operators of one and two operands. */
gw_node *gw_parser_unary(gw_parser *parser, const char *name, gw_node *operand, size_t at);
gw_node *gw_parser_binary(gw_parser *parser, const char *name, gw_node *left, gw_node *right,
                          size_t at);

gw_node *gw_parse_expression(gw_parser *parser);

/* The rest of an expression that starts with `left`. */
gw_node *gw_parse_expression_from(gw_parser *parser, gw_node *left);

gw_node *gw_parse_operand(gw_parser *parser);

/* Expressions in brackets, as an array. */
gw_node *gw_parse_list(gw_parser *parser);

/* A time, or ECQL's `start/end`, `start/duration` or `duration/end` as an interval. */
gw_node *gw_parse_period(gw_parser *parser);

#endif
