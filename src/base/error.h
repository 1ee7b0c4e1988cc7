#ifndef GW_BASE_ERROR_H
#define GW_BASE_ERROR_H

#include <geowake/error.h>

#include <stdbool.h>

#define GW_PRINTF(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))

/* Does nothing if `err` is NULL. Control characters other than newline become `?`, as does what is
 * not UTF-8, since messages quote users' text, cut short, and end up on terminals and in JSON. */
void gw_error_set(gw_error *err, gw_status status, const char *format, ...) GW_PRINTF(3);

/* Puts "PLACE: " before the message. */
void gw_error_prefix(gw_error *err, const char *format, ...) GW_PRINTF(2);

/* Macros, so that compilers and analysers see that the result is `status`. */
#define gw_fail(err, status, ...) (gw_error_set((err), (status), __VA_ARGS__), (status))
#define gw_fail_memory(err) gw_fail((err), GW_ERR_NOMEM, "out of memory")

/* Passes on a failure that was kept. */
static inline gw_status gw_error_copy(gw_error *err, const gw_error *kept)
{
    if (err && kept->status != GW_OK) *err = *kept;
    return kept->status;
}

typedef struct {
    gw_notice_fn notice;
    void *ctx;
} gw_notifier;

void gw_notify(const gw_notifier *notifier, const char *format, ...) GW_PRINTF(2);

/* The same for a notice that tells of no trouble and no loss. */
void gw_inform(const gw_notifier *notifier, const char *format, ...) GW_PRINTF(2);

/* For a notice function: whether it is being called by gw_inform. */
bool gw_notice_is_routine(void);

#endif
