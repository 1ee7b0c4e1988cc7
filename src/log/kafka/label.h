/* The visibility label of a plain topic's record. */
#ifndef GW_LOG_KAFKA_LABEL_H
#define GW_LOG_KAFKA_LABEL_H

#include "log/kafka/kafka.h"

/* NULL if it has none. One that cannot be read comes as a malformed label, which nobody satisfies.
 */
static inline const char *gw_kafka_label_of(const rd_kafka_message_t *message)
{
    rd_kafka_headers_t *headers = NULL;
    const void *label = NULL;
    size_t size = 0;
    rd_kafka_resp_err_t code = rd_kafka_message_headers(message, &headers);
    if (!code) code = rd_kafka_header_get_last(headers, GW_LABEL_HEADER, &label, &size);
    if (code == RD_KAFKA_RESP_ERR__NOENT) return NULL;
    return code || (label && strlen(label) != size) ? "?" : label;
}

#endif
