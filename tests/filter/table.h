/* Features to try filters on, without a store. */
#ifndef TESTS_FILTER_TABLE_H
#define TESTS_FILTER_TABLE_H

#include "base/buffer.h"
#include "filter/predicate.h"
#include "support/support.h"

/* Makes the test's table, of a type called `things`. Each row is `id|value|value...` as results
 * write values, with nothing for null. A NULL follows the last row. */
void table_fill(const char *spec, const char *const *rows);
#define TABLE(spec, ...) table_fill((spec), (const char *const[]){__VA_ARGS__, NULL})

/* A fixture's `.fini`. */
void table_free(void);

const gw_schema *table_schema(void);
const gw_feature *table_feature(size_t index);

/* Compiles for the table. The predicate lasts until the next call, or table_free. */
gw_status table_compile(const char *filter, const gw_crs *crs, gw_predicate **predicate);

/* The ids that the filter matches, joined in the table's order. Checks that its reach holds each.
 */
const char *matching(const char *filter);
const char *matching_in(const char *crs, const char *filter);

/* The message that parsing or compiling fails with. */
const char *refusal(const char *filter);

void expect_ids(const char *filter, const char *ids);
void expect_refusal(const char *filter, const char *words);

#endif
