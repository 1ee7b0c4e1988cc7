/* What reading and writing share between Kryo and Avro: Java's big-endian numbers, above all. */
#ifndef GW_GEOMESA_STREAM_H
#define GW_GEOMESA_STREAM_H

#include "base/arena.h"
#include "base/text.h"
#include "base/varint.h"

#include <geowake/schema.h>

/* The key of the user data that holds the label. */
#define GW_GEOMESA_LABEL_KEY "geomesa.feature.visibility"

/* A record being read. After a failure reads give zeros, so that a caller checks once. */
typedef struct {
    gw_unread unread;
    const char *fault; /* Why it failed, unless it was cut short. */
    bool out_of_memory;
    gw_arena *arena;    /* Holds what values borrow. */
    gw_buffer scratch;  /* Text or WKB in the making. */
    gw_buffer raw;      /* WKB as the record has it. */
    gw_buffer gathered; /* The gw_values of a list or map. */
} gw_java_reader;

static inline void gw_java_reader_start(gw_java_reader *in, gw_bytes bytes)
{
    in->unread = gw_unread_of(bytes);
    in->fault = NULL;
}

static inline bool gw_java_reader_ok(const gw_java_reader *in)
{
    return !in->unread.failed;
}

static inline size_t gw_java_reader_left(const gw_java_reader *in)
{
    return (size_t)(in->unread.end - in->unread.at);
}

static inline void gw_java_reader_fail(gw_java_reader *in, const char *fault)
{
    if (gw_java_reader_ok(in)) in->fault = fault;
    in->unread.failed = true;
}

static inline void gw_java_reader_expect_end(gw_java_reader *in)
{
    if (gw_java_reader_left(in)) gw_java_reader_fail(in, "bytes follow its end");
}

/* The failure, if there is one, as that of `place`. */
static inline gw_status gw_java_reader_status(const gw_java_reader *in, const char *place,
                                              gw_error *err)
{
    if (gw_java_reader_ok(in)) return GW_OK;
    if (in->out_of_memory) return gw_fail_memory(err);
    return gw_fail(err, GW_ERR_INVALID, "%s: %s", place, in->fault ? in->fault : "it is cut short");
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t gw_java_reader_fixed(gw_java_reader *in, size_t width)
{
    if (gw_java_reader_left(in) < width) {
        gw_java_reader_fail(in, NULL);
        return 0;
    }
    uint64_t bits = 0;
    memcpy(&bits, in->unread.at, width);
    in->unread.at += width;
    return be64toh(bits) >> (64 - 8 * width);
}

static inline uint8_t gw_java_reader_byte(gw_java_reader *in)
{
    return (uint8_t)gw_java_reader_fixed(in, 1);
}

static inline double gw_java_reader_double(gw_java_reader *in)
{
    double real;
    memcpy(&real, &(uint64_t){gw_java_reader_fixed(in, 8)}, sizeof real);
    return real;
}

static inline gw_text gw_java_reader_text(gw_java_reader *in, uint64_t size)
{
    return gw_bytes_text(gw_take_bytes(&in->unread, size));
}

/* Passes on a count of things that each take a byte at least, if there is room for them. */
static inline uint32_t gw_java_reader_count(gw_java_reader *in, uint64_t count)
{
    if (count > gw_java_reader_left(in))
        gw_java_reader_fail(in, "it counts more items than it holds");
    return gw_java_reader_ok(in) ? (uint32_t)count : 0;
}

static inline uint32_t gw_java_reader_varint_count(gw_java_reader *in)
{
    return gw_java_reader_count(in, gw_take_varint(&in->unread));
}

/* Reads a number, boolean, time or UUID of fixed width. */
void gw_java_reader_scalar(gw_java_reader *in, gw_kind kind, gw_value *value);

/* Moves what is in `buffer` to the arena. Never NULL, even after a failure. */
gw_text gw_java_reader_keep(gw_java_reader *in, gw_buffer *buffer);

/* Makes a list or map of the items that were added to `gathered`. */
void gw_java_reader_items(gw_java_reader *in, gw_kind kind, gw_value *value);

/* Takes the value that user data has for GW_GEOMESA_LABEL_KEY. */
void gw_java_reader_label(gw_java_reader *in, const gw_value *value, gw_text *label);

static inline void gw_put_fixed(uint8_t *at, uint64_t bits, size_t width)
{
    memcpy(at, &(uint64_t){htobe64(bits << (64 - 8 * width))}, width);
}

static inline void gw_buffer_add_fixed(gw_buffer *out, uint64_t bits, size_t width)
{
    uint8_t bytes[8];
    gw_put_fixed(bytes, bits, width);
    gw_buffer_add(out, bytes, width);
}

static inline void gw_buffer_set_fixed(gw_buffer *out, size_t place, uint64_t bits, size_t width)
{
    if (!out->failed) gw_put_fixed(out->data + place, bits, width);
}

/* The bits of a Float or Double. */
uint64_t gw_real_bits(gw_kind kind, double real);
double gw_real_of_bits(gw_kind kind, uint64_t bits);

static inline void gw_buffer_add_ordinate(gw_buffer *out, double ordinate)
{
    gw_buffer_add_fixed(out, gw_real_bits(GW_DOUBLE, ordinate), 8);
}

/* Writes what gw_java_reader_scalar reads. */
void gw_buffer_add_scalar(gw_buffer *out, const gw_value *value);

/* Only Avro's own arrays and maps can hold a null. */
gw_status gw_items_refuse_null(gw_items items, gw_error *err);

#endif
