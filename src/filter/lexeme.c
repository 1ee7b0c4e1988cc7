/* The lexemes of a filter in text. */
#include "filter/parser.h"

#include <strings.h>

#define DIGITS "0123456789"

static bool starts_word(char c)
{
    return gw_is_letter(c) || c == '_' || c == ':' || (unsigned char)c >= 0x80;
}

/* A filter pasted from a web page or a document may hold no-break spaces. */
static size_t space_size(const char *text)
{
    if (gw_is_space(*text)) return 1;
    return text[0] == '\xc2' && text[1] == '\xa0' ? 2 : 0;
}

/* In `shape`, 9 stands for any digit. */
static bool looks_like(const char *text, const char *shape)
{
    for (; *shape; text++, shape++)
        if (*shape == '9' ? !gw_is_digit(*text) : *text != *shape) return false;
    return true;
}

static const char *skip_time(const char *text)
{
    text += strlen("9999-99-99");
    if (*text != 'T' && *text != 't') return text;
    text += 1 + strspn(text + 1, DIGITS ":.");
    if (*text == 'Z' || *text == 'z') return text + 1;
    if (*text == '+' || *text == '-') text += 1 + strspn(text + 1, DIGITS ":");
    return text;
}

static const char *skip_number(const char *text)
{
    text += strspn(text, DIGITS);
    if (*text == '.') text += 1 + strspn(text + 1, DIGITS);
    if (*text != 'e' && *text != 'E') return text;
    const char *exponent = text + 1 + (text[1] == '+' || text[1] == '-');
    return gw_is_digit(*exponent) ? exponent + strspn(exponent, DIGITS) : text;
}

static const char *skip_word(const char *text)
{
    static const char hyphenated[] = "DOES-NOT-EXIST";
    if (strncasecmp(text, hyphenated, strlen(hyphenated)) == 0) return text + strlen(hyphenated);
    while ((starts_word(*text) || gw_is_digit(*text) || *text == '.') && !space_size(text))
        text++;
    return text;
}

static bool escapes_quote(const char *text, char quote, bool backslash_quotes)
{
    return (*text == quote || (*text == '\\' && backslash_quotes)) && text[1] == quote;
}

/* NULL if the closing quote is missing. */
static const char *skip_quoted(const char *text, bool backslash_quotes)
{
    const char quote = *text;
    for (text++; *text; text++) {
        if (escapes_quote(text, quote, backslash_quotes))
            text++;
        else if (*text == quote)
            return text + 1;
    }
    return NULL;
}

static gw_lexeme lexeme_of(gw_lexeme_kind kind, const char *start, const char *end)
{
    return (gw_lexeme){kind, {start, (size_t)(end - start)}};
}

gw_lexeme gw_lexeme_read(const char *text, bool backslash_quotes)
{
    while (space_size(text))
        text += space_size(text);
    if (!*text) return lexeme_of(GW_LEXEME_END, text, text);
    if (starts_word(*text)) return lexeme_of(GW_LEXEME_WORD, text, skip_word(text));
    if (looks_like(text, "9999-99-99")) return lexeme_of(GW_LEXEME_TIME, text, skip_time(text));
    if (gw_is_digit(*text) || looks_like(text, ".9"))
        return lexeme_of(GW_LEXEME_NUMBER, text, skip_number(text));
    if (*text == '\'' || *text == '"') {
        const char *end = skip_quoted(text, backslash_quotes);
        if (!end) return lexeme_of(GW_LEXEME_UNCLOSED, text, text + 1);
        return lexeme_of(*text == '"' ? GW_LEXEME_NAME : GW_LEXEME_STRING, text, end);
    }
    const bool pair = (text[1] == '=' && strchr("<>!=", *text)) || looks_like(text, "<>");
    return lexeme_of(GW_LEXEME_SYMBOL, text, text + 1 + pair);
}

gw_text gw_lexeme_unquote(gw_lexeme lexeme, bool backslash_quotes, char *out)
{
    const char *text = lexeme.text.data;
    size_t size = 0;
    for (size_t i = 1; i + 1 < lexeme.text.size; i++) {
        i += escapes_quote(text + i, *text, backslash_quotes);
        out[size++] = text[i];
    }
    return (gw_text){out, size};
}
