/* One store with one small type, a writer and a live view. */
#ifndef TESTS_STORE_SHIPS_H
#define TESTS_STORE_SHIPS_H

#include "store/model.h"

#include "base/buffer.h"

extern gw_store *ships_store;
extern gw_type *ships;
extern gw_writer *ships_writer;
extern gw_view *live_ships;

/* The name and spec are filled in. */
void open_ships(gw_type_options options);

/* Closes all, and opens it again as a new process would, on `machine` (NULL: the same). */
void restart_ships(const char *machine);
void close_ships(void);

/* Writes and flushes, and gives the log time. */
int64_t put_ship(const char *id, int serial, int64_t event_time_ms, double x);

/* Each syncs the live view first. */
const char *live_state(const gw_query *query);
const char *events(void); /* Since the last call: "a:1>2 a:2>deleted cleared ". */

#endif
