/* CSV that keeps each value's type when it is read back, and that a spreadsheet cannot run. */
#include "format/output.h"

#include "base/text.h"
#include "feature/value_text.h"

/* The other separators count, since a reader that guesses the separator may split at them. */
static bool needs_quotes(gw_text text)
{
    if (text.size == 0 || text.data[0] == ' ' || text.data[text.size - 1] == ' ') return true;
    for (size_t i = 0; i < text.size; i++) {
        const char c = text.data[i];
        if ((uint8_t)c < ' ' || c == ',' || c == '"' || c == ';' || c == '|') return true;
    }
    return false;
}

static bool is_keyword(gw_text text)
{
    static const char *const keywords[] = {"true", "false", "null", "none",
                                           "na",   "nan",   "inf",  "infinity"};
    const char first = (char)(text.size ? text.data[0] | 0x20 : 0);
    for (size_t i = 0; i < GW_COUNT_OF(keywords); i++)
        if (first == keywords[i][0] && gw_text_is(text, keywords[i])) return true;
    return false;
}

/* Errs towards yes: only words, or one word with digits in it, are surely nothing but text. */
static bool may_read_as_another_type(gw_text text)
{
    bool has_digit = false, has_space = false;
    for (size_t i = 0; i < text.size; i++) {
        const char c = text.data[i];
        if (gw_is_letter(c) || c == '_' || (uint8_t)c >= 0x80) continue;
        if (i == 0 || (c != ' ' && !gw_is_digit(c))) return true;
        *(c == ' ' ? &has_space : &has_digit) = true;
    }
    const bool empty_geometry =
        text.size > 6 && gw_text_is((gw_text){text.data + text.size - 6, 6}, " EMPTY");
    return (has_digit && has_space) || empty_geometry;
}

static void add_text(gw_buffer *line, gw_text text, bool quoted)
{
    static const char formula_starts[] = {'=', '+', '-', '@', '\t', '\r', '\''};
    quoted = quoted || needs_quotes(text) || is_keyword(text);
    if (quoted) gw_buffer_add_char(line, '"');
    if (text.size && memchr(formula_starts, text.data[0], sizeof formula_starts))
        gw_buffer_add_char(line, '\'');
    for (const char *quote; quoted && text.size && (quote = memchr(text.data, '"', text.size));) {
        const size_t size = (size_t)(quote - text.data) + 1;
        gw_buffer_add(line, text.data, size);
        gw_buffer_add_char(line, '"');
        text = (gw_text){quote + 1, text.size - size};
    }
    gw_buffer_add(line, text.data, text.size);
    if (quoted) gw_buffer_add_char(line, '"');
}

static void add_cell(gw_output *output, const gw_value *value)
{
    const gw_kind kind = value->kind;
    if (kind == GW_STRING) {
        add_text(&output->text, value->text,
                 value != &output->id && may_read_as_another_type(value->text));
    } else if (kind == GW_BYTES || kind == GW_LIST || kind == GW_MAP ||
               (kind == GW_GEOMETRY && value->geometry.wkb.data)) {
        output->cells.size = 0;
        gw_buffer_add_value(&output->cells, value);
        add_text(&output->text, gw_buffer_text(&output->cells), kind == GW_BYTES);
    } else {
        gw_buffer_add_value(&output->text, value);
    }
}

static void add_header(gw_output *output)
{
    for (size_t i = 0; i < output->column_count; i++) {
        if (i > 0) gw_buffer_add_char(&output->text, ',');
        add_text(&output->text, gw_text_of(output->columns[i].name), false);
    }
    gw_buffer_add_char(&output->text, '\n');
}

static void add_row(gw_output *output)
{
    for (size_t i = 0; i < output->column_count; i++) {
        if (i > 0) gw_buffer_add_char(&output->text, ',');
        add_cell(output, output->columns[i].value);
    }
    gw_buffer_add_char(&output->text, '\n');
}

const gw_output_writer gw_csv_output = {.name = "csv", .begin = add_header, .row = add_row};
