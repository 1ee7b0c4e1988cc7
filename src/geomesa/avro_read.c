#include "base/text.h"
#include "feature/rules.h"
#include "feature/value_bytes.h"
#include "geomesa/avro.h"
#include "geomesa/geometry.h"
#include "geomesa/java_class.h"

/* A record from before attributes were appended has its user data where they would be. Its first
 * bytes can pass for a few of them, so the last places where one began are kept. */
enum { PLACES_KEPT = 8 };

static gw_bytes read_bytes(gw_java_reader *in)
{
    return gw_take_bytes(&in->unread, (uint64_t)gw_take_integer(&in->unread));
}

static gw_text read_string(gw_java_reader *in)
{
    return gw_java_reader_text(in, (uint64_t)gw_take_integer(&in->unread));
}

static bool read_presence(gw_java_reader *in)
{
    const uint8_t branch = gw_java_reader_byte(in);
    if (branch != GW_AVRO_PRESENT && branch != GW_AVRO_ABSENT)
        gw_java_reader_fail(in, "it is neither a value nor null");
    return branch == GW_AVRO_PRESENT && gw_java_reader_ok(in);
}

/* Whether an array or map has another item. `left` starts at 0. */
static bool read_more(gw_java_reader *in, uint64_t *left)
{
    if (*left == 0) {
        const int64_t count = gw_take_integer(&in->unread);
        if (count < 0) gw_take_integer(&in->unread); /* The block's size. */
        *left = count < 0 ? 0 - (uint64_t)count : (uint64_t)count;
    }
    return gw_java_reader_ok(in) && (*left)-- > 0;
}

static void read_simple(gw_java_reader *in, gw_kind kind, gw_value *value)
{
    value->kind = kind;
    switch (kind) {
    case GW_STRING: value->text = read_string(in); break;
    case GW_INTEGER:
    case GW_LONG: value->integer = gw_take_integer(&in->unread); break;
    case GW_DATE:
    case GW_TIMESTAMP: value->time_ms = gw_take_integer(&in->unread); break;
    case GW_FLOAT:
        value->real =
            gw_real_of_bits(kind, __builtin_bswap32((uint32_t)gw_java_reader_fixed(in, 4)));
        break;
    case GW_DOUBLE:
        value->real = gw_real_of_bits(kind, __builtin_bswap64(gw_java_reader_fixed(in, 8)));
        break;
    case GW_BOOLEAN: gw_java_reader_scalar(in, kind, value); break;
    case GW_UUID:
        if (gw_take_integer(&in->unread) != (int64_t)sizeof value->uuid)
            gw_java_reader_fail(in, "a UUID is not 16 bytes");
        gw_java_reader_scalar(in, kind, value);
        break;
    case GW_BYTES: value->bytes = read_bytes(in); break;
    case GW_GEOMETRY: gw_java_reader_wkb(in, read_bytes(in), value); break;
    default: break;
    }
}

static void read_uuid_halves(gw_java_reader *in, gw_value *value)
{
    value->kind = GW_UUID;
    gw_put_fixed(value->uuid, (uint64_t)gw_take_integer(&in->unread), 8);
    gw_put_fixed(value->uuid + 8, (uint64_t)gw_take_integer(&in->unread), 8);
}

static void read_native_items(gw_java_reader *in, const gw_attribute *attribute, gw_value *value)
{
    const size_t width = attribute->kind == GW_MAP ? 2 : 1;
    for (uint64_t left = 0; read_more(in, &left);)
        for (size_t i = 0; i < width; i++) {
            const bool bare = i + 1 < width && attribute->key_kind == GW_STRING;
            gw_value item = {.kind = GW_NULL};
            if (bare || read_presence(in)) read_simple(in, gw_item_kind(attribute, i), &item);
            gw_buffer_add(&in->gathered, &item, sizeof item);
        }
    gw_java_reader_items(in, attribute->kind, value);
}

static void read_opaque_body(gw_java_reader *in, const gw_attribute *attribute, gw_value *value)
{
    const uint64_t entries = gw_java_reader_fixed(in, 4);
    value->kind = GW_NULL;
    if (entries == UINT32_MAX) return;
    const size_t width = attribute->kind == GW_MAP ? 2 : 1;
    const size_t count = gw_java_reader_count(in, entries * width);
    for (size_t i = 0; count && i < width; i++) {
        const gw_kind kind = gw_item_kind(attribute, i);
        const gw_text name = gw_java_reader_text(in, gw_java_reader_fixed(in, 4));
        if (!gw_text_is(name, gw_avro_item_names[kind]) && !gw_text_is(name, gw_kind_name(kind)))
            gw_java_reader_fail(in, "its items have another type");
    }
    for (size_t i = 0; i < count && gw_java_reader_ok(in); i++) {
        gw_value item = {.kind = gw_item_kind(attribute, i)};
        if (item.kind == GW_STRING)
            item.text = gw_java_reader_text(in, gw_java_reader_fixed(in, 4));
        else if (item.kind == GW_BYTES)
            item.bytes = gw_take_bytes(&in->unread, gw_java_reader_fixed(in, 4));
        else
            gw_java_reader_scalar(in, item.kind, &item);
        gw_buffer_add(&in->gathered, &item, sizeof item);
    }
    gw_java_reader_items(in, attribute->kind, value);
}

static void read_opaque_items(gw_java_reader *in, const gw_attribute *attribute, gw_value *value)
{
    const uint8_t *end = in->unread.end;
    const uint32_t size = gw_java_reader_count(in, (uint64_t)gw_take_integer(&in->unread));
    in->unread.end = in->unread.at + size;
    read_opaque_body(in, attribute, value);
    gw_java_reader_expect_end(in);
    in->unread.end = end;
}

static void read_attribute(gw_java_reader *in, const gw_attribute *attribute, bool native,
                           gw_value *value)
{
    if (!read_presence(in))
        value->kind = GW_NULL;
    else if (attribute->kind == GW_LIST || attribute->kind == GW_MAP)
        (native ? read_native_items : read_opaque_items)(in, attribute, value);
    else if (attribute->kind == GW_UUID && native)
        read_uuid_halves(in, value);
    else
        read_simple(in, attribute->kind, value);
}

static gw_value read_old_user_value(gw_java_reader *in, int depth)
{
    gw_value value = {.kind = gw_java_reader_java_class(in, read_string(in), depth)};
    if (value.kind == GW_UUID)
        read_uuid_halves(in, &value);
    else if (value.kind != GW_LIST)
        read_simple(in, value.kind, &value);
    for (uint64_t left = 0; value.kind == GW_LIST && read_more(in, &left);)
        read_old_user_value(in, depth + 1);
    return value;
}

static gw_value read_user_value(gw_java_reader *in, bool old)
{
    if (old) return read_old_user_value(in, 0);
    gw_value value = {.kind = GW_NULL};
    const uint64_t branch = (uint64_t)gw_take_integer(&in->unread);
    if (branch < GW_COUNT_OF(gw_avro_user_kinds))
        read_simple(in, gw_avro_user_kinds[branch], &value);
    else
        gw_java_reader_fail(in, "it holds a value of an unknown type");
    return value;
}

/* Whether `bytes` hold the start of a label's entry in the user data of version 5 or 6. */
static bool mentions_label(gw_bytes bytes)
{
    static const char entry[] = "\002\064" GW_GEOMESA_LABEL_KEY "\002";
    return memmem(bytes.data, bytes.size, entry, sizeof entry - 1);
}

/* A null attribute reads as a count of one entry, and those after it as one of these keys. */
static bool is_false_key(const gw_value *key)
{
    if (key->kind != GW_STRING) return key->kind == GW_NULL;
    return !key->text.size || gw_control_size(key->text, 0);
}

static void read_user_data(gw_java_reader *in, gw_bytes record, bool old, gw_text *label)
{
    *label = (gw_text){NULL, 0};
    bool any = false;
    for (uint64_t left = 0; read_more(in, &left); any = true) {
        const gw_value key = read_user_value(in, old), value = read_user_value(in, old);
        if (is_false_key(&key)) gw_java_reader_fail(in, "a key is no name");
        if (key.kind == GW_STRING && gw_text_equals(key.text, gw_text_of(GW_GEOMESA_LABEL_KEY)))
            gw_java_reader_label(in, &value, label);
    }
    gw_java_reader_expect_end(in);
    /* Attributes that the schema lacks can pass for an entry, one that swallows the real ones. */
    if (any && !label->data && gw_java_reader_ok(in) && mentions_label(record))
        gw_java_reader_fail(in, "a visibility label is out of place");
}

gw_status gw_avro_read(gw_java_reader *in, const gw_schema *schema, gw_bytes bytes,
                       gw_value *values, gw_geomesa_message *message, gw_error *err)
{
    gw_java_reader_start(in, bytes);
    const int64_t version = gw_take_integer(&in->unread);
    if (version < GW_AVRO_OLD || version > GW_AVRO_NATIVE)
        return gw_fail(err, GW_ERR_INVALID, "the value is not a GeoMesa record in Avro");
    size_t left_at[PLACES_KEPT], count = 0;
    for (; count < schema->attribute_count && gw_java_reader_ok(in); count++) {
        left_at[count % PLACES_KEPT] = gw_java_reader_left(in);
        read_attribute(in, &schema->attributes[count], version == GW_AVRO_NATIVE, &values[count]);
    }
    const char *place = gw_java_reader_ok(in) ? "the user data, or attributes that the schema lacks"
                                              : schema->attributes[count - 1].name;
    if (gw_java_reader_ok(in)) read_user_data(in, bytes, version == GW_AVRO_OLD, &message->label);
    message->written = count;
    if (gw_java_reader_ok(in)) return GW_OK;

    /* Every revision of a type has its default geometry. */
    const size_t fewest = schema->geometry_index < 0 ? 1 : (size_t)schema->geometry_index + 1;
    const char *fault = in->fault;
    while (!in->out_of_memory && message->written > fewest &&
           count - message->written < PLACES_KEPT) {
        const size_t left = left_at[--message->written % PLACES_KEPT];
        gw_java_reader_start(in, (gw_bytes){bytes.data + bytes.size - left, left});
        read_user_data(in, bytes, version == GW_AVRO_OLD, &message->label);
        if (gw_java_reader_ok(in)) return GW_OK;
    }
    in->fault = fault;
    return gw_java_reader_status(in, place, err);
}
