#include "common/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void disarm_controls(char *text, bool keep_newlines)
{
    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) c[0] = c[1] = '?';
        if ((*c < ' ' && !(*c == '\n' && keep_newlines)) || *c == 0x7f) *c = '?';
    }
}

static bool (*is_option)(gw_text name);

void spell_options(bool (*is_one)(gw_text name))
{
    is_option = is_one;
}

/* The text keeps its length: `time=none` becomes --time none. */
static void turn_into_flags(char *text)
{
    for (char *open = text, *close; (open = strchr(open, '`')) && (close = strchr(open + 1, '`'));
         open = close) {
        const size_t size = strcspn(open + 1, "=`");
        if (!is_option((gw_text){open + 1, size})) continue;
        if (open[1 + size] == '=') open[1 + size] = ' ';
        memmove(open + 2, open + 1, (size_t)(close - open - 1));
        open[0] = open[1] = '-';
    }
}

void say(const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    disarm_controls(line, true);
    if (is_option) turn_into_flags(line);
    fprintf(stderr, "%s\n", line);
}

void set_error(gw_error *err, gw_status status, const char *format, ...)
{
    if (!err) return;
    /* Apart from `err`, whose old message may be among the arguments. */
    gw_error fresh = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *err = fresh;
}

int exit_status(gw_status status, const gw_error *err)
{
    const bool flushed = fflush(stdout) == 0;
    if (status != GW_OK)
        say("%s: %s", program_invocation_short_name, err->message);
    else if (!flushed || ferror(stdout))
        say("%s: cannot write the output%s%s", program_invocation_short_name, flushed ? "" : ": ",
            flushed ? "" : strerror(errno));
    else
        return 0;
    return 1;
}
