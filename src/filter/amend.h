/* Changing a parsed filter, before any query or listener uses it. */
#ifndef GW_FILTER_AMEND_H
#define GW_FILTER_AMEND_H

#include <geowake/filter.h>
#include <geowake/value.h>

typedef struct {
    const char *attribute; /* NULL means the id. */
    const char *relation;  /* `=`, `>=`, `S_INTERSECTS` or the like. */
    bool takes_null;
} gw_requirement;

/* Each adds `AND attribute relation operand`. `value` is text or a time. */
gw_status gw_filter_require(gw_filter *filter, gw_requirement wanted, gw_value value,
                            gw_error *err);
gw_status gw_filter_require_box(gw_filter *filter, gw_requirement wanted, const gw_box *box,
                                const char *crs, gw_error *err);

/* Adds that the id is one of these. */
gw_status gw_filter_require_ids(gw_filter *filter, const gw_text *ids, size_t count, gw_error *err);

/* Adds that the log had taken the version by then. */
void gw_filter_require_known_at(gw_filter *filter, int64_t log_time_ms);

/* That time; INT64_MAX if there is none, or no filter. */
int64_t gw_filter_known_at(const gw_filter *filter);

/* Exchanges x and y in each geometry and box that names no CRS of its own. */
gw_status gw_filter_swap_axes(gw_filter *filter, gw_error *err);

/* Its tests fail with GW_ERR_UNAVAILABLE once this much time has passed from now; with 0, never.
 * Unlike the rest, this may be called at any time. */
void gw_filter_limit_time(gw_filter *filter, int64_t limit_ms);

/* Moves that limit on, if there is one. */
void gw_filter_extend_time(gw_filter *filter, int64_t more_ms);

#endif
