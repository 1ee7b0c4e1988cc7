/* JSON in Kryo records: like BSON, but big-endian. */
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "feature/value_text.h"
#include "geomesa/kryo.h"

enum { ABSENT, AN_OBJECT, ANOTHER_VALUE };

enum {
    TAG_END,
    TAG_REAL,
    TAG_STRING,
    TAG_OBJECT,
    TAG_ARRAY,
    TAG_BOOLEAN = 0x08,
    TAG_NULL = 0x0a,
    TAG_INTEGER = 0x10,
    TAG_LONG = 0x12
};

static gw_text read_name(gw_java_reader *in)
{
    const gw_text name =
        gw_java_reader_text(in, strnlen((const char *)in->unread.at, gw_java_reader_left(in)));
    gw_java_reader_byte(in);
    return name;
}

static void add_string(gw_java_reader *in, gw_text text)
{
    if (gw_utf8_valid(text))
        gw_json_add_string(&in->scratch, text);
    else
        gw_java_reader_fail(in, "the JSON is not UTF-8");
}

static void read_element(gw_java_reader *in, uint8_t tag, int depth);

static void read_document(gw_java_reader *in, bool is_object, int depth)
{
    if (depth > GW_JSON_MAX_DEPTH) gw_java_reader_fail(in, "the JSON is nested too deep");
    const uint8_t *start = in->unread.at;
    const uint64_t size = gw_java_reader_fixed(in, 4);
    gw_buffer_add_char(&in->scratch, is_object ? '{' : '[');
    bool first = true;
    for (uint8_t tag; gw_java_reader_ok(in) && (tag = gw_java_reader_byte(in)) != TAG_END;
         first = false) {
        const gw_text name = read_name(in);
        if (!first) gw_buffer_add_char(&in->scratch, ',');
        if (is_object) {
            add_string(in, name);
            gw_buffer_add_char(&in->scratch, ':');
        }
        read_element(in, tag, depth);
    }
    gw_buffer_add_char(&in->scratch, is_object ? '}' : ']');
    if (size != (uint64_t)(in->unread.at - start))
        gw_java_reader_fail(in, "the JSON has a wrong length");
}

static void read_element(gw_java_reader *in, uint8_t tag, int depth)
{
    gw_value value = {.kind = GW_NULL};
    switch (tag) {
    case TAG_OBJECT:
    case TAG_ARRAY: read_document(in, tag == TAG_OBJECT, depth + 1); return;
    case TAG_STRING:
        add_string(in, gw_java_reader_text(in, gw_java_reader_fixed(in, 4)));
        if (gw_java_reader_byte(in)) gw_java_reader_fail(in, "a JSON string has a wrong length");
        return;
    case TAG_REAL: gw_java_reader_scalar(in, GW_DOUBLE, &value); break;
    case TAG_BOOLEAN: gw_java_reader_scalar(in, GW_BOOLEAN, &value); break;
    case TAG_INTEGER: gw_java_reader_scalar(in, GW_INTEGER, &value); break;
    case TAG_LONG: gw_java_reader_scalar(in, GW_LONG, &value); break;
    case TAG_NULL: break;
    default: gw_java_reader_fail(in, "the JSON has an unknown tag");
    }
    gw_json_add_value(&in->scratch, &value);
}

void gw_kryo_read_json(gw_java_reader *in, gw_value *value)
{
    value->kind = GW_NULL;
    const uint8_t marker = gw_java_reader_byte(in);
    if (marker == ABSENT) return;
    if (marker == AN_OBJECT) {
        read_element(in, TAG_OBJECT, 0);
    } else if (marker == ANOTHER_VALUE) {
        const uint8_t tag = gw_java_reader_byte(in);
        read_name(in);
        read_element(in, tag, 0);
    } else {
        gw_java_reader_fail(in, "it is not JSON");
    }
    *value = (gw_value){GW_STRING, .text = gw_java_reader_keep(in, &in->scratch)};
}

static gw_status add_number(gw_buffer *out, gw_text text, uint8_t *tag, gw_error *err)
{
    gw_value value = {.kind = GW_DOUBLE};
    const bool whole = !strpbrk(text.data, ".eE");
    if (!(whole ? gw_integer_parse(text, &value.integer) : gw_real_parse(text, &value.real)))
        return gw_fail(err, GW_ERR_INVALID, "%.*s is too large for GeoMesa's JSON",
                       GW_QUOTED(text));
    if (whole) value.kind = value.integer == (int32_t)value.integer ? GW_INTEGER : GW_LONG;
    *tag = !whole ? TAG_REAL : value.kind == GW_INTEGER ? TAG_INTEGER : TAG_LONG;
    gw_buffer_add_scalar(out, &value);
    return GW_OK;
}

static gw_status add_element(gw_buffer *out, const gw_json *json, size_t index, gw_error *err);

static gw_status add_document(gw_buffer *out, const gw_json *json, gw_error *err)
{
    const size_t start = out->size;
    gw_buffer_add_fixed(out, 0, 4);
    gw_status status = GW_OK;
    size_t index = 0;
    for (const gw_json *child = json->first; child && status == GW_OK; child = child->next)
        status = add_element(out, child, index++, err);
    gw_buffer_add_char(out, TAG_END);
    gw_buffer_set_fixed(out, start, out->size - start, 4);
    return status;
}

static gw_status add_element(gw_buffer *out, const gw_json *json, size_t index, gw_error *err)
{
    if (strlen(json->key.data) != json->key.size)
        return gw_fail(err, GW_ERR_INVALID, "GeoMesa's JSON cannot hold U+0000 in a name");
    const size_t start = out->size;
    gw_buffer_add_char(out, TAG_NULL);
    if (json->parent && json->parent->kind == GW_JSON_ARRAY)
        gw_buffer_add_integer(out, (int64_t)index);
    gw_buffer_add(out, json->key.data, json->key.size + 1);
    gw_status status = GW_OK;
    uint8_t tag = TAG_NULL;
    switch (json->kind) {
    case GW_JSON_FALSE:
    case GW_JSON_TRUE:
        tag = TAG_BOOLEAN;
        gw_buffer_add_fixed(out, json->kind == GW_JSON_TRUE, 1);
        break;
    case GW_JSON_NUMBER: status = add_number(out, json->text, &tag, err); break;
    case GW_JSON_STRING:
        tag = TAG_STRING;
        gw_buffer_add_fixed(out, json->text.size, 4);
        gw_buffer_add(out, json->text.data, json->text.size + 1);
        break;
    case GW_JSON_ARRAY:
    case GW_JSON_OBJECT:
        tag = json->kind == GW_JSON_OBJECT ? TAG_OBJECT : TAG_ARRAY;
        status = add_document(out, json, err);
        break;
    default: break;
    }
    gw_buffer_set_fixed(out, start, tag, 1);
    return status;
}

gw_status gw_kryo_add_json(gw_buffer *out, gw_text json, gw_arena *arena, gw_error *err)
{
    gw_json *root;
    const gw_status status = gw_json_parse(json, arena, &root, err);
    if (status != GW_OK) return status;
    const bool is_object = root->kind == GW_JSON_OBJECT;
    gw_buffer_add_char(out, is_object ? AN_OBJECT : ANOTHER_VALUE);
    return is_object ? add_document(out, root, err) : add_element(out, root, 0, err);
}
