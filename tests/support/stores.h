/* Stores for tests of the library. After use_new_store, they are on the log that it chose. */
#ifndef TESTS_SUPPORT_STORES_H
#define TESTS_SUPPORT_STORES_H

#include "segments/lock.h"
#include "support/process.h"

#include <geowake/geowake.h>

/* `machine` names its data directory; NULL for that of use_new_store. Notices are kept. */
gw_store *open_store(const char *machine);

/* Every notice so far, a line each. */
const char *notices(void);
void remember_notice(const char *message, void *ctx);

gw_type *open_type(gw_store *store, const char *name);
gw_writer *open_writer(gw_type *type);

/* Makes the slabs of this machine's history hold about this many changes. */
void set_slab_size(gw_type *type, int64_t changes);

/* Indexes every segment. */
void index_history(gw_type *type);

/* No process indexes, or erases, until the lock is closed. */
void hold_indexer(gw_type *type, gw_lock *lock);

/* The matches in id order, each as its id, `=`, and its first attribute: "a=1 b=2 ". */
const char *state_of(gw_view *view, const gw_query *query);

/* The same for a replay at these times, either of which may be NULL. */
const char *replayed(gw_type *type, const int64_t *at_ms, const int64_t *log_time_ms);

/* Returns once the clock has passed `time_ms`. */
void wait_past(int64_t time_ms);

#endif
