/* A position, as readers save it: varints of its offset, log time, timestamp and print. */
#ifndef GW_WIRE_POSITION_H
#define GW_WIRE_POSITION_H

#include "base/hash.h"
#include "base/varint.h"
#include "wire/record.h"

enum { GW_POSITION_VERSION = 3 };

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

static inline void gw_take_positions(gw_unread *in, uint64_t version, gw_positions *positions)
{
    const uint64_t count = gw_take_varint(in);
    in->failed |= count > GW_MAX_PARTITIONS;
    positions->count = in->failed ? 0 : (int)count;
    for (int i = 0; i < positions->count; i++)
        positions->of[i] = gw_take_position(in, version);
}

/* What an ordered cursor saves besides, in varints. */
typedef struct {
    int64_t until_ms, from_ms;
    bool is_in_backlog;
    int64_t restart_ms;
    uint64_t beside_tag;
    gw_positions beside;
} gw_place_in_order;

/* Tells a type from others, and from a dropped namesake. Takes NULL. */
static inline uint64_t gw_place_tag(const gw_schema *schema)
{
    return schema ? gw_hash(schema->id, strlen(schema->id), 0) : 0;
}

static inline void gw_place_in_order_save(const gw_place_in_order *place, gw_buffer *out)
{
    gw_buffer_add_varint(out, (uint64_t)place->until_ms);
    gw_buffer_add_varint(out, (uint64_t)place->from_ms);
    gw_buffer_add_varint(out, place->is_in_backlog);
    gw_buffer_add_varint(out, (uint64_t)place->restart_ms);
    gw_buffer_add_varint(out, place->beside_tag);
    gw_buffer_add_varint(out, (uint64_t)place->beside.count);
    for (int i = 0; i < place->beside.count; i++)
        gw_position_save(&place->beside.of[i], out);
}

static inline void gw_take_place_in_order(gw_unread *in, gw_place_in_order *place)
{
    place->until_ms = (int64_t)gw_take_varint(in);
    place->from_ms = (int64_t)gw_take_varint(in);
    place->is_in_backlog = gw_take_varint(in);
    place->restart_ms = (int64_t)gw_take_varint(in);
    place->beside_tag = gw_take_varint(in);
    gw_take_positions(in, GW_POSITION_VERSION, &place->beside);
}

#endif
