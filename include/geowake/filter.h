/** Filters: OGC CQL2, as text or JSON, and GeoMesa's ECQL. */
#ifndef GEOWAKE_FILTER_H
#define GEOWAKE_FILTER_H

#include <geowake/text.h>

#define GW_MAX_FILTER_SIZE (16 << 20) /**< Bytes. */
#define GW_MAX_FILTER_TERMS 1000000   /**< Names, values and operators. A geometry is one. */
#define GW_MAX_FILTER_DEPTH 256       /**< A chain of ANDs or of ORs is one level. */

/** Opaque and immutable; may be shared between threads and used on any type. */
typedef struct gw_filter gw_filter;

/** Checks the syntax; text that starts with `{` is JSON. Names and types are checked when a query
 *  or listener uses the filter. An error quotes the line, with a caret under the place. */
GW_API gw_status gw_filter_parse(const char *text, gw_filter **filter, gw_error *err);
GW_API void gw_filter_free(gw_filter *filter);

/** Makes a filter that only the features with these ids meet, and of those only the ones that meet
 *  `text`, unless that is NULL. */
GW_API gw_status gw_filter_of_ids(const gw_text *ids, size_t count, const char *text,
                                  gw_filter **filter, gw_error *err);

/** The L of the filter's `KafkaLogTime = L`, to open a replay view with; NULL if it has none.
 *  On any other view, a filter that has one fails. */
GW_API const int64_t *gw_filter_log_time(const gw_filter *filter);

#endif
