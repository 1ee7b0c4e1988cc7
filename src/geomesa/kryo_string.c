/* A Kryo string is ASCII with its last character marked, or counted UTF-16 units that are each
 * encoded as if they were UTF-8. */
#include "geomesa/kryo.h"

enum {
    MARK = 0x80,
    COUNT_GOES_ON = 0x40,
    LONGEST_MARKED = 63,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    SURROGATE_MASK = 0xfc00,
    FIRST_PAIRED = 0x10000,
    REPLACEMENT = 0xfffd
};

static uint32_t read_unit(gw_java_reader *in)
{
    const uint8_t lead = gw_java_reader_byte(in);
    if (lead < 0x80) return lead;
    bool valid = lead >= 0xc0 && lead < 0xf0;
    uint32_t unit = lead & (lead < 0xe0 ? 0x1f : 0x0f);
    for (int more = lead < 0xe0 ? 1 : 2; more > 0; more--) {
        const uint8_t next = gw_java_reader_byte(in);
        valid &= (next & 0xc0) == 0x80;
        unit = unit << 6 | (next & 0x3f);
    }
    if (!valid) gw_java_reader_fail(in, "a string holds bytes that are no character");
    return unit;
}

static gw_text read_units(gw_java_reader *in, uint32_t count)
{
    uint32_t plain = 0;
    while (plain < count && in->unread.at[plain] < 0x80)
        plain++;
    const gw_text start = gw_java_reader_text(in, plain);
    if (plain == count) return start;
    gw_buffer_add(&in->scratch, start.data, start.size);
    uint32_t high = 0;
    for (uint32_t i = plain; i < count && gw_java_reader_ok(in); i++) {
        const uint32_t unit = read_unit(in), range = unit & SURROGATE_MASK;
        if (high && range != LOW_SURROGATE) gw_buffer_add_utf8(&in->scratch, REPLACEMENT);
        if (range == LOW_SURROGATE)
            gw_buffer_add_utf8(&in->scratch,
                               high ? FIRST_PAIRED + ((high & 0x3ff) << 10 | (unit & 0x3ff))
                                    : REPLACEMENT);
        else if (range != HIGH_SURROGATE)
            gw_buffer_add_utf8(&in->scratch, unit);
        high = range == HIGH_SURROGATE ? unit : 0;
    }
    if (high) gw_buffer_add_utf8(&in->scratch, REPLACEMENT);
    return gw_java_reader_keep(in, &in->scratch);
}

static gw_text read_marked(gw_java_reader *in)
{
    size_t size = 1;
    while (size <= gw_java_reader_left(in) && in->unread.at[size - 1] < MARK)
        size++;
    const gw_text marked = gw_java_reader_text(in, size);
    if (!marked.size) return gw_text_of("");
    char *text = gw_arena_copy(in->arena, marked.data, size);
    if (!text) {
        in->out_of_memory = in->unread.failed = true;
        return gw_text_of("");
    }
    text[size - 1] &= MARK - 1;
    return (gw_text){text, size};
}

gw_text gw_kryo_read_string(gw_java_reader *in)
{
    if (!gw_java_reader_left(in) || *in->unread.at < MARK) return read_marked(in);
    const uint8_t first = gw_java_reader_byte(in);
    uint64_t length = first & (COUNT_GOES_ON - 1);
    if (first & COUNT_GOES_ON) length |= (uint64_t)gw_java_reader_varint_count(in) << 6;
    if (length == 0) return (gw_text){NULL, 0};
    return read_units(in, gw_java_reader_count(in, length - 1));
}

void gw_kryo_add_string(gw_buffer *out, gw_text utf8)
{
    const uint8_t *bytes = (const uint8_t *)utf8.data;
    size_t units = 0;
    for (size_t i = 0; i < utf8.size; i++)
        units += (size_t)(((bytes[i] & 0xc0) != 0x80) + (bytes[i] >= 0xf0));
    if (units == utf8.size && units >= 2 && units <= LONGEST_MARKED) {
        gw_buffer_add(out, bytes, units - 1);
        gw_buffer_add_char(out, (char)(bytes[units - 1] | MARK));
        return;
    }
    const size_t length = units + 1, rest = length >> 6;
    gw_buffer_add_char(out, (char)(MARK | (rest ? COUNT_GOES_ON : 0) | length % COUNT_GOES_ON));
    if (rest) gw_buffer_add_varint(out, rest);
    size_t done = 0;
    for (size_t i = 0; i < utf8.size; i++) {
        if (bytes[i] < 0xf0) continue;
        gw_buffer_add(out, bytes + done, i - done);
        uint32_t code = bytes[i] & 7;
        for (done = i + 1; done < i + 4; done++)
            code = code << 6 | (bytes[done] & 0x3f);
        gw_buffer_add_utf8(out, HIGH_SURROGATE + ((code - FIRST_PAIRED) >> 10));
        gw_buffer_add_utf8(out, LOW_SURROGATE + (code & 0x3ff));
    }
    if (done < utf8.size) gw_buffer_add(out, bytes + done, utf8.size - done);
}
