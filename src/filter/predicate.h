/* A filter compiled for one schema. For one thread at a time, as it holds prepared geometries. */
#ifndef GW_FILTER_PREDICATE_H
#define GW_FILTER_PREDICATE_H

#include "column/cells.h"
#include "feature/feature.h"
#include "feature/probe.h"

#include <geowake/filter.h>

typedef struct gw_predicate gw_predicate;

/* `crs` is that of the filter's geometries; NULL means the schema's. The predicate borrows the
 * filter and the schema, and also suits features of the schema's later revisions. */
gw_status gw_predicate_compile(const gw_filter *filter, const gw_schema *schema, const gw_crs *crs,
                               gw_predicate **predicate, gw_error *err);

/* The same, where KafkaLogTime is each version's own, and selects no moment. */
gw_status gw_predicate_compile_for_versions(const gw_filter *filter, const gw_schema *schema,
                                            const gw_crs *crs, gw_predicate **predicate,
                                            gw_error *err);
void gw_predicate_free(gw_predicate *predicate);

/* Matches only if the filter is true: not if it is false or unknown. */
gw_status gw_predicate_test(gw_predicate *predicate, const gw_feature *feature, bool *matches,
                            gw_error *err);

/* Leaves chosen only the rows that match, whatever their log times. If it `forgives`, a row on
 * which the filter fails is one that does not. */
gw_status gw_predicate_sift(gw_predicate *predicate, const gw_cells *cells, bool forgives,
                            gw_error *err);

/* Where the matches must be: anywhere, or else among `ids` or with a default geometry that meets
 * one of `boxes` (each with west <= east). With neither, nothing can match. Ids may repeat and
 * boxes may overlap. It holds for the schema compiled for, not for one with a wider geometry type.
 * It borrows from the predicate. */
gw_probe gw_predicate_probe(const gw_predicate *predicate);

#endif
