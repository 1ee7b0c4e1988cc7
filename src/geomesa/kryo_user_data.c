#include "base/text.h"
#include "geomesa/geometry.h"
#include "geomesa/java_class.h"
#include "geomesa/kryo.h"

/* Only a string's value is of use afterwards. */
static gw_value read_tagged(gw_java_reader *in, int depth)
{
    gw_value value = {.kind = gw_java_reader_java_class(in, gw_kryo_read_string(in), depth)};
    switch (value.kind) {
    case GW_NULL: break;
    case GW_STRING: value.text = gw_kryo_read_string(in); break;
    case GW_BYTES: gw_take_bytes(&in->unread, gw_java_reader_fixed(in, 4)); break;
    case GW_GEOMETRY: gw_kryo_read_geometry(in, &value); break;
    case GW_LIST:
        for (uint64_t left = gw_java_reader_fixed(in, 4); left > 0 && gw_java_reader_ok(in); left--)
            read_tagged(in, depth + 1);
        break;
    default: gw_java_reader_scalar(in, value.kind, &value);
    }
    return value;
}

void gw_kryo_read_user_data(gw_java_reader *in, gw_text *label)
{
    for (uint64_t left = gw_java_reader_fixed(in, 4); left > 0 && gw_java_reader_ok(in); left--) {
        const gw_value key = read_tagged(in, 0), value = read_tagged(in, 0);
        if (key.kind == GW_STRING && gw_text_equals(key.text, gw_text_of(GW_GEOMESA_LABEL_KEY)))
            gw_java_reader_label(in, &value, label);
    }
    gw_java_reader_expect_end(in);
}

void gw_kryo_add_user_data(gw_buffer *out, gw_text label)
{
    gw_buffer_add_fixed(out, label.size > 0, 4);
    if (!label.size) return;
    const gw_text tag = gw_text_of("$s");
    gw_kryo_add_string(out, tag);
    gw_kryo_add_string(out, gw_text_of(GW_GEOMESA_LABEL_KEY));
    gw_kryo_add_string(out, tag);
    gw_kryo_add_string(out, label);
}
