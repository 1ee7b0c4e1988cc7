/* Keeps the clients of one log supplied with an OAUTHBEARER token. A thread renews it, since
 * librdkafka's own callback runs only in a client that is being polled, and once for each. */
#ifndef GW_LOG_KAFKA_OAUTH_H
#define GW_LOG_KAFKA_OAUTH_H

#include "log/kafka/config.h"

/* May be shared between threads. Every function takes NULL, for a log that needs no token. */
typedef struct gw_oauth gw_oauth;

/* Tries for the first token, but fails only for bad settings. Both pointers must outlast it. */
gw_status gw_oauth_open(const gw_buffer *settings, const gw_notifier *notifier, int64_t timeout_ms,
                        gw_oauth **oauth, gw_error *err);
void gw_oauth_close(gw_oauth *oauth);

/* Says why, if there is no token that is still good. */
gw_status gw_oauth_check(gw_oauth *oauth, gw_error *err);

/* A handle gets this token and each later one, until it leaves. */
gw_status gw_oauth_join(gw_oauth *oauth, rd_kafka_t *handle, gw_error *err);
void gw_oauth_leave(gw_oauth *oauth, rd_kafka_t *handle);

#endif
