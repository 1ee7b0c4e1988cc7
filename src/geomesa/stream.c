#include "geomesa/stream.h"

uint64_t gw_real_bits(gw_kind kind, double real)
{
    if (kind == GW_FLOAT) {
        uint32_t narrow;
        memcpy(&narrow, &(float){(float)real}, sizeof narrow);
        return narrow;
    }
    uint64_t wide;
    memcpy(&wide, &real, sizeof wide);
    return wide;
}

double gw_real_of_bits(gw_kind kind, uint64_t bits)
{
    if (kind == GW_FLOAT) {
        float narrow;
        memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
        return narrow;
    }
    double wide;
    memcpy(&wide, &bits, sizeof wide);
    return wide;
}

void gw_java_reader_scalar(gw_java_reader *in, gw_kind kind, gw_value *value)
{
    value->kind = kind;
    switch (kind) {
    case GW_INTEGER: value->integer = (int32_t)gw_java_reader_fixed(in, 4); break;
    case GW_LONG: value->integer = (int64_t)gw_java_reader_fixed(in, 8); break;
    case GW_FLOAT: value->real = gw_real_of_bits(GW_FLOAT, gw_java_reader_fixed(in, 4)); break;
    case GW_DOUBLE: value->real = gw_java_reader_double(in); break;
    case GW_BOOLEAN: {
        const uint8_t byte = gw_java_reader_byte(in);
        if (byte > 1) gw_java_reader_fail(in, "a boolean is neither 0 nor 1");
        value->boolean = byte;
        break;
    }
    case GW_UUID:
        gw_put_fixed(value->uuid, gw_java_reader_fixed(in, 8), 8);
        gw_put_fixed(value->uuid + 8, gw_java_reader_fixed(in, 8), 8);
        break;
    default: value->time_ms = (int64_t)gw_java_reader_fixed(in, 8);
    }
}

void gw_buffer_add_scalar(gw_buffer *out, const gw_value *value)
{
    switch (value->kind) {
    case GW_INTEGER: gw_buffer_add_fixed(out, (uint64_t)value->integer, 4); break;
    case GW_LONG: gw_buffer_add_fixed(out, (uint64_t)value->integer, 8); break;
    case GW_FLOAT: gw_buffer_add_fixed(out, gw_real_bits(GW_FLOAT, value->real), 4); break;
    case GW_DOUBLE: gw_buffer_add_ordinate(out, value->real); break;
    case GW_BOOLEAN: gw_buffer_add_fixed(out, value->boolean, 1); break;
    case GW_UUID: gw_buffer_add(out, value->uuid, sizeof value->uuid); break;
    default: gw_buffer_add_fixed(out, (uint64_t)value->time_ms, 8);
    }
}

gw_text gw_java_reader_keep(gw_java_reader *in, gw_buffer *buffer)
{
    const gw_text kept = {
        buffer->failed ? NULL : gw_arena_copy(in->arena, buffer->data, buffer->size), buffer->size};
    gw_buffer_clear(buffer);
    if (kept.data) return kept;
    in->out_of_memory = in->unread.failed = true;
    return gw_text_of("");
}

void gw_java_reader_items(gw_java_reader *in, gw_kind kind, gw_value *value)
{
    const gw_text kept = gw_java_reader_keep(in, &in->gathered);
    *value = (gw_value){
        kind, .items = {.count = kept.size / sizeof *value, .values = (const void *)kept.data}};
}

void gw_java_reader_label(gw_java_reader *in, const gw_value *value, gw_text *label)
{
    if (label->data) gw_java_reader_fail(in, "there are two visibility labels");
    if (value->kind == GW_STRING)
        *label = value->text;
    else if (value->kind != GW_NULL)
        gw_java_reader_fail(in, "the visibility label is not text");
}

gw_status gw_items_refuse_null(gw_items items, gw_error *err)
{
    for (gw_value item; gw_items_next(&items, &item);)
        if (item.kind == GW_NULL)
            return gw_fail(err, GW_ERR_INVALID, "GeoMesa cannot hold a null in a list or map");
    return GW_OK;
}
