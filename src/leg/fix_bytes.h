/* Times and fixes in saved state. What is damaged sets `in->failed`. */
#ifndef GW_LEG_FIX_BYTES_H
#define GW_LEG_FIX_BYTES_H

#include "base/varint.h"
#include "leg/leg.h"

void gw_put_time(gw_buffer *out, int64_t time_ms);
int64_t gw_take_time(gw_unread *in);
void gw_put_fix(gw_buffer *out, const gw_fix *fix);
gw_fix gw_take_fix(gw_unread *in);

#endif
