/* Ships, zones and a live run over them, for each test to act on. */
#ifndef TESTS_FENCE_WORLD_H
#define TESTS_FENCE_WORLD_H

#include "base/buffer.h"
#include "support/stores.h"

#include <geowake/fence.h>

#define BOX "POLYGON ((0 0, 0.01 0, 0.01 0.01, 0 0.01, 0 0))"
#define IN 0.005, 0.005
#define OUT 0.02, 0.005

/* A run, and what it has said. */
typedef struct {
    gw_fence_run *run;
    gw_buffer brief; /* "enter a F 3; ": times are seconds from `epoch_ms`, or "now". An edit by the
                        feature's own clock is "then". */
    gw_buffer whole; /* A line for each event, with its id and every field. */
    gw_fence_event last;
} listening;

extern gw_store *store;
extern gw_type *ships, *zones;
extern gw_writer *ship_writer, *zone_writer;
extern listening live;
extern int64_t epoch_ms; /* In 2020, unless the test sets it. */

/* Ships have `kind`, `dtg` and `geom`; zones `name`, `radius`, `filter`, `direction` and `geom`,
 * unless the options have a spec. */
void open_world(gw_type_options ship_options, gw_type_options zone_options);
void close_world(void);

/* Ships by event time, the zone F as BOX, and a live run. */
void open_usual_world(gw_fence_rules rules);

/* Fills in the callbacks, and the zones unless `is_proximity`. */
gw_status try_run(listening *l, gw_fence_options options, bool is_proximity);
void start_live(gw_fence_options options);
void stop_run(listening *l);

/* Each write has a log time of its own. */
void put_kind(const char *id, const char *kind, double seconds, double x, double y);
void fix(const char *id, double seconds, double x, double y);
void put_wkt(gw_type *type, const char *id, const char *wkt, const char *name, const char *value);
void put_zone(const char *id, const char *wkt);
void remove_id(gw_writer *writer, const char *id);
void settle_writer(gw_writer *writer);

/* Catches up, and gives the brief events since the last call. */
const char *news_of(listening *l);
#define ASSERT_NEWS(expected) ASSERT_TEXT(news_of(&live), (expected))

/* Waits for the live run to say something. */
const char *next_news(void);

/* The whole lines, sorted. */
const char *all_events(const listening *l);

/* Runs over the past. Gives the brief events, and the whole ones in `whole` unless it is NULL. */
const char *past_events(gw_fence_options options, const char **whole);

/* With the fences of the time, it must give what the live run has given. */
void assert_history_agrees(gw_fence_rules rules);

#endif
