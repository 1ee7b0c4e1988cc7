/* The tokens of a filter in text. Keywords are words like any other until the parser reads them. */
#ifndef GW_FILTER_TOKEN_H
#define GW_FILTER_TOKEN_H

#include <geowake/text.h>

typedef enum {
    GW_TOKEN_END,
    GW_TOKEN_WORD,
    GW_TOKEN_NAME,   /* In double quotes. */
    GW_TOKEN_STRING, /* In single quotes. */
    GW_TOKEN_NUMBER,
    GW_TOKEN_TIME,   /* Without quotes, as in ECQL. */
    GW_TOKEN_SYMBOL, /* Also any character that has no meaning. */
    GW_TOKEN_UNCLOSED
} gw_token_kind;

typedef struct {
    gw_token_kind kind;
    gw_text text; /* As written. */
} gw_token;

/* The first token of NUL-terminated `text`, after any white space. */
gw_token gw_token_read(const char *text, bool backslash_quotes);

/* Writes what a name or string stands for to `out`, which is as long as the token. */
gw_text gw_token_unquote(gw_token token, bool backslash_quotes, char *out);

#endif
