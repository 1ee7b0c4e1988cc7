/* The time up to which a reader has read a topic. Silence proves nothing, since the brokers may be
 * out of reach or the reader stopped: so a thread asks Kafka where the topic ends, and the horizon
 * passes the time of the question once the reader is there. For one thread at a time. */
#ifndef GW_LOG_HORIZON_H
#define GW_LOG_HORIZON_H

#include "log/log.h"

/* A reader that is further behind than this gives stale answers. */
enum { GW_FRESH_MS = 3000 };

typedef struct gw_horizon gw_horizon;

/* `topic` must outlast it. One that is close asks more often, for a reader that acts on the passing
 * of time. */
gw_status gw_horizon_open(gw_log *log, const char *topic, bool is_close, gw_horizon **horizon,
                          gw_error *err);
void gw_horizon_close(gw_horizon *self);
void gw_horizon_keep_close(gw_horizon *self, bool is_close);

/* Each gives a time before which nothing is unread, or 0 while there is none. */

/* After a poll. `empty_since_ms` is when it began if nothing came, and otherwise 0. */
int64_t gw_horizon_after_poll(gw_horizon *self, const gw_positions *positions,
                              int64_t empty_since_ms);

/* The same, for one partition. */
int64_t gw_horizon_of(const gw_horizon *self, int partition);

/* Within a poll, when the record at `place` is next. */
int64_t gw_horizon_before(gw_horizon *self, const gw_place *place);

#endif
