#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

static void format_message(gw_error *err, const char *format, va_list arguments)
{
    vsnprintf(err->message, sizeof err->message, format, arguments);
    for (char *c = err->message; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\n') || *c == 0x7f) *c = '?';
    gw_utf8_mend(err->message);
}

void gw_error_set(gw_error *err, gw_status status, const char *format, ...)
{
    if (!err) return;
    /* Apart from `err`, whose old message may be among the arguments. */
    gw_error fresh;
    fresh.status = status;
    va_list arguments;
    va_start(arguments, format);
    format_message(&fresh, format, arguments);
    va_end(arguments);
    *err = fresh;
}

void gw_error_prefix(gw_error *err, const char *format, ...)
{
    if (!err) return;
    gw_error place;
    va_list arguments;
    va_start(arguments, format);
    format_message(&place, format, arguments);
    va_end(arguments);
    gw_error_set(err, err->status, "%s: %s", place.message, err->message);
}

static _Thread_local bool is_informing;

static void tell(const gw_notifier *notifier, bool is_routine, const char *format,
                 va_list arguments)
{
    if (!notifier || !notifier->notice) return;
    gw_error line;
    format_message(&line, format, arguments);
    is_informing = is_routine;
    notifier->notice(line.message, notifier->ctx);
    is_informing = false;
}

void gw_notify(const gw_notifier *notifier, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(notifier, false, format, arguments);
    va_end(arguments);
}

void gw_inform(const gw_notifier *notifier, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(notifier, true, format, arguments);
    va_end(arguments);
}

bool gw_notice_is_routine(void)
{
    return is_informing;
}
