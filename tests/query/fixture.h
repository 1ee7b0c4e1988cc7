/* One type on an embedded log, and its queries as text. Use close_fixture as the suite's fini. */
#ifndef TESTS_QUERY_FIXTURE_H
#define TESTS_QUERY_FIXTURE_H

#include "support/support.h"

#include <geowake/geowake.h>

void create_type(gw_type_options options);

/* `values` are as text, separated by `|`. An empty one is null. */
void put(const char *id, const char *values);

/* A live view that holds all that was put, unless replay has replaced it. */
gw_view *current_view(void);

/* Replaces the view. */
void replay(gw_replay_options options);

/* Both last until the test ends. */
const gw_filter *filter_of(const char *text);
gw_geometry geometry_of(const char *wkt);

/* The ids of the matches, separated by spaces: in the query's order, or else in that of the ids.
 * Also checks that the query's count agrees. */
const char *ids_of(gw_query query);

/* The distance of the last match that ids_of saw. */
extern double last_distance_m;

const char *plan_of(gw_query query);

#define ASSERT_IDS(wanted, ...) ASSERT_TEXT(ids_of((gw_query){__VA_ARGS__}), (wanted))

void close_fixture(void);

#endif
