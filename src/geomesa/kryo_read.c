/* Each attribute is read within its own offsets, so a damaged one cannot run into the next. */
#include "feature/rules.h"
#include "geomesa/geometry.h"
#include "geomesa/kryo.h"

enum { HEAD_SIZE = 4 };

/* Layout 2 has no null mask, so each kind of value has its own way to say null. */
static const uint64_t OLD_NULL_COUNT = UINT32_MAX;

typedef struct {
    gw_java_reader *in;
    const gw_kryo_type *type;
    bool old;
    gw_value *values;
} reader;

static void read_simple(const reader *r, gw_kind kind, gw_value *value)
{
    gw_java_reader *in = r->in;
    value->kind = GW_NULL;
    if (kind == GW_STRING) {
        value->text = gw_kryo_read_string(in);
        if (value->text.data) value->kind = GW_STRING;
    } else if (kind == GW_BYTES) {
        const uint64_t size = gw_take_varint(&in->unread);
        if (r->old && size == OLD_NULL_COUNT) return;
        *value = (gw_value){GW_BYTES, .bytes = gw_take_bytes(&in->unread, size)};
    } else if (!r->old || gw_java_reader_byte(in)) {
        gw_java_reader_scalar(in, kind, value);
    }
}

static void read_items(const reader *r, const gw_attribute *attribute, gw_value *value)
{
    gw_java_reader *in = r->in;
    const uint64_t entries = gw_take_varint(&in->unread);
    value->kind = GW_NULL;
    if (r->old && entries == OLD_NULL_COUNT) return;
    const size_t count = (size_t)gw_java_reader_count(in, entries) << (attribute->kind == GW_MAP);
    for (size_t i = 0; i < count && gw_java_reader_ok(in); i++) {
        gw_value item = {.kind = GW_NULL};
        read_simple(r, gw_item_kind(attribute, i), &item);
        gw_buffer_add(&in->gathered, &item, sizeof item);
    }
    gw_java_reader_items(in, attribute->kind, value);
}

static gw_bytes span_of(gw_bytes bytes, size_t start, size_t end)
{
    if (start > end || end > bytes.size) return (gw_bytes){bytes.data, 0};
    return (gw_bytes){bytes.data + start, end - start};
}

static gw_status read_attribute(const reader *r, size_t index, gw_bytes span, gw_error *err)
{
    const gw_attribute *attribute = &r->type->schema->attributes[index];
    gw_value *value = &r->values[index];
    gw_java_reader_start(r->in, span);
    if (attribute->kind == GW_GEOMETRY)
        gw_kryo_read_geometry(r->in, value);
    else if (attribute->kind >= GW_LIST)
        read_items(r, attribute, value);
    else if (r->type->is_json[index])
        gw_kryo_read_json(r->in, value);
    else
        read_simple(r, attribute->kind, value);
    gw_java_reader_expect_end(r->in);
    return gw_java_reader_status(r->in, attribute->name, err);
}

static size_t offset_at(gw_bytes offsets, size_t index, size_t width)
{
    const uint8_t *at = offsets.data + index * width;
    const size_t high = (size_t)at[0] << 8 | at[1];
    return width == 2 ? high : high << 16 | (size_t)at[2] << 8 | at[3];
}

/* Both of these leave `in` at the user data. */
static gw_status read_layout(const reader *r, gw_bytes bytes, bool with_id,
                             gw_geomesa_message *message, gw_error *err)
{
    gw_java_reader *in = r->in;
    const size_t count = gw_java_reader_fixed(in, 2), width = gw_java_reader_byte(in);
    if (width != 2 && width != 4) gw_java_reader_fail(in, "its offsets have an unknown width");
    const gw_bytes offsets = gw_take_bytes(&in->unread, (count + 1) * width);
    const gw_bytes nulls = gw_take_bytes(&in->unread, (count + 31) / 32 * 4);
    if (with_id) message->id = gw_kryo_read_string(in);
    if (!gw_java_reader_ok(in)) return gw_java_reader_status(in, "the Kryo record", err);
    const gw_bytes body = span_of(bytes, HEAD_SIZE, bytes.size);
    const size_t user_data = offset_at(offsets, count, width);
    if (offset_at(offsets, 0, width) != body.size - gw_java_reader_left(in) ||
        user_data > body.size)
        return gw_fail(err, GW_ERR_INVALID, "the Kryo record: its offsets do not fit it");

    message->written = count;
    for (size_t i = 0; i < count && i < r->type->schema->attribute_count; i++) {
        if (nulls.data[i / 8 ^ 3] >> i % 8 & 1) {
            r->values[i].kind = GW_NULL;
            continue;
        }
        const size_t start = offset_at(offsets, i, width), end = offset_at(offsets, i + 1, width);
        const gw_status status = read_attribute(r, i, span_of(body, start, end), err);
        if (status != GW_OK) return status;
    }
    gw_java_reader_start(in, span_of(body, user_data, body.size));
    return GW_OK;
}

/* The list of positions has no count. None of them is 0, which is how user data begins. */
static bool lists_more(const gw_unread *list)
{
    return list->at != list->end && *list->at != 0;
}

static gw_status read_old_layout(const reader *r, gw_bytes bytes, bool with_id,
                                 gw_geomesa_message *message, gw_error *err)
{
    gw_java_reader *in = r->in;
    const size_t list_start = gw_java_reader_fixed(in, 4);
    if (with_id) message->id = gw_kryo_read_string(in);
    gw_unread list = gw_unread_of(span_of(bytes, list_start, bytes.size));
    size_t start = bytes.size - gw_java_reader_left(in);
    if (!lists_more(&list) || gw_take_varint(&list) != start)
        gw_java_reader_fail(in, "its offsets do not fit it");
    gw_status status = gw_java_reader_status(in, "the Kryo record", err);
    for (bool more = true; more && status == GW_OK; message->written++) {
        more = lists_more(&list);
        const size_t end = more ? gw_take_varint(&list) : list_start;
        if (end <= start || end > list_start)
            return gw_fail(err, GW_ERR_INVALID, "the Kryo record: its offsets do not fit it");
        if (message->written < r->type->schema->attribute_count)
            status = read_attribute(r, message->written, span_of(bytes, start, end), err);
        start = end;
    }
    gw_java_reader_start(in, (gw_bytes){list.at, (size_t)(list.end - list.at)});
    return status;
}

gw_status gw_kryo_read(gw_java_reader *in, const gw_kryo_type *type, gw_bytes bytes, bool with_id,
                       gw_value *values, gw_geomesa_message *message, gw_error *err)
{
    gw_java_reader_start(in, bytes);
    const uint8_t layout = gw_java_reader_byte(in);
    if (layout != GW_KRYO_LAYOUT && layout != GW_KRYO_OLD_LAYOUT)
        return gw_fail(err, GW_ERR_INVALID, "the value is not a GeoMesa record in Kryo");
    const reader r = {in, type, layout == GW_KRYO_OLD_LAYOUT, values};
    const gw_status status = r.old ? read_old_layout(&r, bytes, with_id, message, err)
                                   : read_layout(&r, bytes, with_id, message, err);
    if (status != GW_OK || (with_id && !gw_java_reader_left(in))) return status;
    gw_kryo_read_user_data(in, &message->label);
    return gw_java_reader_status(in, "the user data", err);
}
