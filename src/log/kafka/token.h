/* Getting one OAuth token: from an endpoint, by the client's credentials, or from a file. No
 * message quotes a secret, the token, or more of the endpoint's address than its host. */
#ifndef GW_LOG_KAFKA_TOKEN_H
#define GW_LOG_KAFKA_TOKEN_H

#include "base/buffer.h"

typedef struct {
    gw_buffer text; /* With a NUL after it. */
    int64_t expires_at_ms;
} gw_oauth_token;

/* A setting that starts with `sasl.oauthbearer.`, or else that option of the JAAS entry. */
const char *gw_oauth_setting(const gw_buffer *settings, const char *ending);

/* Fails unless the settings say how to get a token. */
gw_status gw_oauth_check_settings(const gw_buffer *settings, gw_error *err);

/* Gives up soon after `is_cancelled` is set. Free the token's text also after a failure. */
gw_status gw_oauth_fetch(const gw_buffer *settings, int64_t timeout_ms, _Atomic bool *is_cancelled,
                         gw_oauth_token *token, gw_error *err);

#endif
