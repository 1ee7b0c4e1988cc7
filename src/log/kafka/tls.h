/* Gives librdkafka the certificates and the key that the settings name. */
#ifndef GW_LOG_KAFKA_TLS_H
#define GW_LOG_KAFKA_TLS_H

#include "log/kafka/config.h"

/* Reads the stores afresh, so that each new client has the latest certificate. Sets `chain_file` to
 * -1, or to a descriptor that must stay open until the client is made. */
gw_status gw_kafka_tls_apply(const gw_buffer *settings, rd_kafka_conf_t *conf, int *chain_file,
                             gw_error *err);

#endif
