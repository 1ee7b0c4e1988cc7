/* Errors that point at a place in a filter. */
#ifndef GW_FILTER_PLACE_H
#define GW_FILTER_PLACE_H

#include "base/error.h"

#include <geowake/text.h>

/* Keeps the first failure, so that parsers and the compiler need only return NULL. */
typedef struct {
    gw_text source;
    gw_error error;
} gw_report;

static inline bool gw_report_failed(const gw_report *report)
{
    return report->error.status != GW_OK;
}

/* Each returns NULL. The message is followed by the line that holds byte `at`, with a caret. */
void *gw_report_at(gw_report *report, size_t at, const char *format, ...) GW_PRINTF(3);
void *gw_report_cause(gw_report *report, size_t at, const gw_error *cause);
void *gw_report_memory(gw_report *report);

/* Zeroed memory for `count` things, or NULL with the failure reported. */
void *gw_report_alloc(gw_report *report, gw_arena *arena, size_t count, size_t size);

/* Takes the word "filter" off the front of a message, for a caller that names the filter itself. */
void gw_filter_error_unname(gw_error *err);

#endif
