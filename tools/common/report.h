/* Messages, which go to standard error, and exit statuses. */
#ifndef TOOLS_COMMON_REPORT_H
#define TOOLS_COMMON_REPORT_H

#include <geowake/text.h>

/* Turns control characters into `?`, so that users' text cannot steer a terminal. */
void disarm_controls(char *text, bool keep_newlines);

/* The library's messages name an option in backticks. From now on, `say` writes those for which
 * `is_one` holds as flags. Call it before any thread starts. */
void spell_options(bool (*is_one)(gw_text name));

/* Writes a message and a newline, from any thread. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `err` may be NULL, as it is in the library's calls to a callback while it closes. */
void set_error(gw_error *err, gw_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A macro, so that analysers see that the result is `status`. */
#define fail(err, status, ...) (set_error((err), (status), __VA_ARGS__), (status))

/* What main returns: 1, with a message, if `status` is a failure or if standard output could not
 * be written; otherwise 0. */
int exit_status(gw_status status, const gw_error *err);

#endif
