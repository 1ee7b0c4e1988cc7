/* The erasures that this machine's history of a type has read. It never forgets one. */
#ifndef GW_STORE_ERASURES_H
#define GW_STORE_ERASURES_H

#include "segments/erasures.h"
#include "store/store.h"

/* Adds those from that log time on, and maybe earlier ones. One can come twice. */
gw_status gw_type_read_erasures(gw_type *type, int64_t since_ms, gw_erasures *erasures,
                                gw_error *err);

#endif
