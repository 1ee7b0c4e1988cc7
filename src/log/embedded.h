/* What only the embedded log does. */
#ifndef GW_LOG_EMBEDDED_H
#define GW_LOG_EMBEDDED_H

#include "log/log.h"

/* Deletes all but the last commit of a topic that is no type's. */
gw_status gw_embedded_keep_last(gw_log *log, const char *topic, gw_error *err);

/* Whether a transaction has ever written to it. True if it cannot tell. */
bool gw_embedded_has_transactions(gw_log *log, const char *topic);

#endif
