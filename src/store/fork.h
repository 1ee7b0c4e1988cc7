/* Finding where a partition of Kafka parts from what a reader has read of it. */
#ifndef GW_STORE_FORK_H
#define GW_STORE_FORK_H

#include "store/store.h"

/* `read`, `end` and `*fork` are Kafka's offsets. `*fork` is that of the first record which the
 * reader has not read, or `end`. The history is compared record by record. Any other reader goes by
 * timestamps, and `*fork` is its own offset if those show nothing. */
gw_status gw_fork_find(gw_type *type, int partition, const gw_position *read, bool is_history,
                       int64_t end, int64_t *fork, gw_error *err);

#endif
