/* A position, as readers save it: varints of its offset, log time, timestamp and print. */
#ifndef GW_WIRE_POSITION_H
#define GW_WIRE_POSITION_H

#include "base/varint.h"
#include "wire/record.h"

static inline void gw_position_save(const gw_position *position, gw_buffer *out)
{
    gw_buffer_add_varint(out, (uint64_t)position->offset);
    gw_buffer_add_varint(out, (uint64_t)position->log_time_ms);
    gw_buffer_add_varint(out, (uint64_t)position->stamp_ms);
    gw_buffer_add_varint(out, position->print);
}

/* The files of version 1 have no print. */
static inline gw_position gw_take_position(gw_unread *in, uint64_t version)
{
    gw_position position;
    position.offset = (int64_t)gw_take_varint(in);
    position.log_time_ms = (int64_t)gw_take_varint(in);
    position.stamp_ms = (int64_t)gw_take_varint(in);
    position.print = version > 1 ? gw_take_varint(in) : 0;
    return position;
}

#endif
