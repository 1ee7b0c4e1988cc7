/* The lexemes of a filter in text. Keywords are words like any other until the parser reads them.
 */
#ifndef GW_FILTER_LEXEME_H
#define GW_FILTER_LEXEME_H

#include <geowake/text.h>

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

#endif
