/* What the parts of the text parser share: lexeme.c cuts the text up, parse_text.c reads operators,
 * and parse_operand.c reads what they work on. */
#ifndef GW_FILTER_PARSER_H
#define GW_FILTER_PARSER_H

#include "filter/tree.h"

/* Keywords are words like any other until the parser reads them. */
typedef enum {
    GW_LEXEME_END,
    GW_LEXEME_WORD,
    GW_LEXEME_NAME,   /* In double quotes. */
    GW_LEXEME_STRING, /* In single quotes. */
    GW_LEXEME_NUMBER,
    GW_LEXEME_TIME,   /* Without quotes, as in ECQL. */
    GW_LEXEME_SYMBOL, /* Also any character that has no meaning. */
    GW_LEXEME_UNCLOSED
} gw_lexeme_kind;

typedef struct {
    gw_lexeme_kind kind;
    gw_text text; /* As written. */
} gw_lexeme;

/* The first lexeme of NUL-terminated `text`, after any white space. */
gw_lexeme gw_lexeme_read(const char *text, bool backslash_quotes);

/* Writes what a name or string stands for to `out`, which is as long as the lexeme. */
gw_text gw_lexeme_unquote(gw_lexeme lexeme, bool backslash_quotes, char *out);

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

gw_node *gw_parse_expression(gw_parser *parser);

/* The rest of an expression that starts with `left`. */
gw_node *gw_parse_expression_from(gw_parser *parser, gw_node *left);

gw_node *gw_parse_operand(gw_parser *parser);

/* Expressions in brackets, as an array. */
gw_node *gw_parse_list(gw_parser *parser);

/* A time, or ECQL's `start/end`, `start/duration` or `duration/end` as an interval. */
gw_node *gw_parse_period(gw_parser *parser);

#endif
