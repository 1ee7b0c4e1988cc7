#include "filter/place.h"

#include "base/arena.h"
#include "base/text.h"
#include "filter/unicode.h"

#include <stdarg.h>
#include <stdio.h>
#include <utf8proc.h>

/* With characters of four bytes, the message, the excerpt and the caret still fit a gw_error. */
enum { MESSAGE_SIZE = 320, CHARACTERS_BEFORE = 44, CHARACTERS_AFTER = 28 };

/* Adds `text` in a form that is safe on a terminal, and returns how many columns it takes. */
static int add_printable(gw_buffer *out, gw_text text)
{
    int columns = 0;
    while (text.size) {
        const char *start = text.data;
        const int32_t character = gw_utf8_take(&text);
        if (character < ' ' || (character >= 0x7f && character < 0xa0)) {
            gw_buffer_add_char(out, character == '\t' ? ' ' : '?');
            columns++;
        } else {
            gw_buffer_add(out, start, (size_t)(text.data - start));
            columns += utf8proc_charwidth(character);
        }
    }
    return columns;
}

static bool ends_line(char c)
{
    return c == '\n' || c == '\r';
}

static void add_excerpt(gw_buffer *out, gw_text source, size_t line_start, size_t at)
{
    const gw_text before = {source.data + line_start, at - line_start};
    const size_t length = gw_character_count(before);
    const size_t cut =
        length > CHARACTERS_BEFORE ? gw_utf8_offset(before, length - CHARACTERS_BEFORE) : 0;
    gw_text after = {source.data + at, 0};
    while (at + after.size < source.size && !ends_line(after.data[after.size]))
        after.size++;
    const size_t shown = gw_utf8_offset(after, CHARACTERS_AFTER);

    const char *lead = cut ? "..." : "";
    gw_buffer_printf(out, "\n  %s", lead);
    const int columns = add_printable(out, (gw_text){before.data + cut, before.size - cut});
    add_printable(out, (gw_text){after.data, shown});
    gw_buffer_printf(out, "%s\n  %*s^", shown < after.size ? "..." : "",
                     columns + (int)strlen(lead), "");
}

static const char NAME[] = "filter, ";

void gw_filter_error_unname(gw_error *err)
{
    if (strncmp(err->message, NAME, strlen(NAME)) == 0)
        memmove(err->message, err->message + strlen(NAME), strlen(err->message) - strlen(NAME) + 1);
}

void *gw_report_at(gw_report *report, size_t at, const char *format, ...)
{
    if (gw_report_failed(report)) return NULL;
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    const gw_text source = report->source;
    size_t line = 1, line_start = 0;
    for (size_t i = 0; i < at; i++) {
        if (source.data[i] != '\n') continue;
        line++;
        line_start = i + 1;
    }
    GW_SCOPED(gw_buffer_free) gw_buffer out = {0};
    gw_buffer_add_string(&out, NAME);
    if (memchr(source.data, '\n', source.size)) gw_buffer_printf(&out, "line %zu, ", line);
    gw_buffer_printf(&out, "column %zu: ",
                     gw_character_count((gw_text){source.data + line_start, at - line_start}) + 1);
    add_printable(&out, gw_text_of(message));
    add_excerpt(&out, source, line_start, at);
    const char *whole = gw_buffer_string(&out);
    gw_error_set(&report->error, GW_ERR_INVALID, "%s", whole ? whole : message);
    return NULL;
}

void *gw_report_cause(gw_report *report, size_t at, const gw_error *cause)
{
    if (cause->status == GW_ERR_INVALID) return gw_report_at(report, at, "%s", cause->message);
    if (!gw_report_failed(report)) report->error = *cause;
    return NULL;
}

void *gw_report_memory(gw_report *report)
{
    if (!gw_report_failed(report)) (void)gw_fail_memory(&report->error);
    return NULL;
}

void *gw_report_alloc(gw_report *report, gw_arena *arena, size_t count, size_t size)
{
    void *memory = gw_arena_alloc(arena, count * size);
    return memory ? memory : gw_report_memory(report);
}
