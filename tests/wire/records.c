#include "feature/feature.h"
#include "feature/schema.h"
#include "feature/value_text.h"
#include "support/support.h"
#include "wire/update.h"

#include <math.h>
#include <msgpack.h>

static gw_schema *schema;
static gw_buffer bytes, text;
static gw_error reason;

static void release(void)
{
    gw_schema_free(schema);
    gw_buffer_free(&bytes);
    gw_buffer_free(&text);
}

TestSuite(records, .fini = release);

static void use_spec(const char *spec, const char *crs)
{
    gw_schema_free(schema);
    ASSERT_OK(gw_schema_new(&(gw_type_options){"t", spec, .crs = crs}, "t", 1, &schema, &failure));
}

static gw_bytes from_hex(const char *hex)
{
    gw_buffer_clear(&bytes);
    for (char *end; *hex; hex = end)
        gw_buffer_add_char(&bytes, (char)strtol(hex, &end, 16));
    return gw_buffer_bytes(&bytes);
}

static void keep_reason(const char *message, void *ctx)
{
    (void)ctx;
    gw_error_set(&reason, GW_ERR_INVALID, "%s", message);
}

static gw_update decoded(gw_bytes key, gw_bytes value)
{
    gw_decoder decoder = {schema, .notifier = &(gw_notifier){keep_reason, NULL}};
    gw_update update;
    ASSERT_OK(gw_decode(&decoder, &(gw_record){.place = {7, 1000, 2}, .key = key, .value = value},
                        &update, &failure));
    return update;
}

#define KEY gw_text_bytes(gw_text_of("a"))

static const char *attribute_text(gw_bytes value, int index)
{
    const gw_update update = decoded(KEY, value);
    cr_assert_eq(update.kind, GW_UPDATE_CHANGE, "%s", reason.message);
    const gw_value read =
        gw_feature_get(&(gw_feature){schema, .packed = update.packed.data}, index);
    gw_buffer_clear(&text);
    gw_buffer_add_value(&text, &read);
    return read.kind == GW_NULL ? "null" : gw_buffer_string(&text);
}

Test(records, match_the_published_vectors)
{
    const char *line = strstr(read_file(SOURCE_DIR "/schemas/record.md").data, "| String | Zo");
    gw_arena *arena = gw_arena_new();
    char type[40], spelling[80], hex[200];
    int rows = 0;
    for (; sscanf(line, "| %39s | %79[^|]| %199[^|]|", type, spelling, hex) == 3;
         line = strchr(line, '\n') + 1, rows++) {
        spelling[strlen(spelling) - 1] = hex[strlen(hex) - 1] = 0;
        use_spec(formatted("v:%s", type), NULL);
        gw_value value;
        gw_buffer written = {0};
        ASSERT_OK(
            gw_value_parse(schema->attributes, gw_text_of(spelling), arena, &value, &failure));
        ASSERT_OK(gw_encode_change(schema, &value, 1, &written, &failure));
        const gw_bytes expected = from_hex(hex);
        cr_assert(written.size == expected.size &&
                      memcmp(written.data, expected.data, expected.size) == 0,
                  "%s", type);
        ASSERT_TEXT(attribute_text(expected, 0), spelling);

        msgpack_unpacked foreign;
        msgpack_unpacked_init(&foreign);
        cr_assert_eq(msgpack_unpack_next(&foreign, (const char *)written.data, written.size, NULL),
                     MSGPACK_UNPACK_SUCCESS);
        msgpack_unpacked_destroy(&foreign);
        for (size_t size = 0; size < expected.size; size++)
            cr_assert_eq(decoded(KEY, (gw_bytes){expected.data, size}).kind, GW_UPDATE_REJECTED);
        gw_buffer_free(&written);
    }
    gw_arena_free(arena);
    cr_assert_eq(rows, 14);
}

Test(records, null_is_neither_zero_nor_empty)
{
    use_spec("s:String,n:Integer,t:String,u:Double", NULL);
    const gw_bytes value = from_hex("93 01 01 93 a0 00 c0");
    ASSERT_TEXT(attribute_text(value, 0), "");
    ASSERT_TEXT(attribute_text(value, 1), "0");
    ASSERT_TEXT(attribute_text(value, 2), "null");
    ASSERT_TEXT(attribute_text(value, 3), "null");
}

Test(records, reads_past_collections_and_takes_other_number_widths)
{
    use_spec("l:List[String],m:Map[Integer,Double],*p:Point,d:Double", NULL);
    const gw_bytes value =
        from_hex("93 01 01 94 92 a1 61 c0 81 01 02 92 05 ca 3f c0 00 00 d1 ff 00");
    ASSERT_TEXT(attribute_text(value, 2), "POINT (5 1.5)");
    cr_assert_eq(strtod(attribute_text(value, 3), NULL), -256);
}

Test(records, rejects_with_the_place_and_cause)
{
    static const char *const cases[][2] = {
        {"7b 6f 6f 70 73", "not a Geowake record"},
        {"93 03 01 90", "format version 3"},
        {"93 01 02 90", "no revision 2"},
        {"93 01 01 91 a1 ff", "s: the text is not UTF-8"},
        {"93 01 01 91 01", "s: expected String"},
        {"93 01 01 92 c0 ce 80 00 00 00", "n: 2147483648 does not fit"},
        {"93 01 01 93 c0 c0 92 cc b5 5b", "p: "},
        {"93 01 01 94 c0 c0 c0 c0", "4 values"},
        {"93 01 01 90 c0", "bytes follow"},
        {"93 01 01 dd ff ff ff ff", "not a msgpack array"}};
    use_spec("s:String,n:Integer,*p:Point", NULL);
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        cr_assert_eq(decoded(KEY, from_hex(cases[i][0])).kind, GW_UPDATE_REJECTED, "%s",
                     cases[i][0]);
        ASSERT_HOLDS(reason.message, "partition 2, offset 7");
        ASSERT_HOLDS(reason.message, cases[i][1]);
    }
    cr_assert_eq(decoded((gw_bytes){0}, from_hex("93 01 01 90")).kind, GW_UPDATE_REJECTED);
    cr_assert_eq(decoded(GW_CLEAR_KEY, (gw_bytes){0}).kind, GW_UPDATE_REJECTED);
    cr_assert_eq(decoded(KEY, (gw_bytes){0}).kind, GW_UPDATE_DELETE);
    const gw_update clear = decoded(GW_CLEAR_KEY, from_hex("93 01 2a 06"));
    cr_assert(clear.kind == GW_UPDATE_CLEAR && clear.clear_id == 42 && clear.copies == 6);
}

static gw_status encode(gw_value value)
{
    gw_buffer_clear(&bytes);
    return gw_encode_change(schema, &value, 1, &bytes, &failure);
}

Test(records, refuses_values_that_would_be_damaged)
{
    use_spec("v:Double", NULL);
    ASSERT_OK(encode(gw_integer_value(INT64_C(1) << 60)));
    ASSERT_FAILS(encode(gw_integer_value((INT64_C(1) << 53) + 1)), GW_ERR_INVALID, "exactly");
    ASSERT_FAILS(encode(gw_integer_value(INT64_MAX)), GW_ERR_INVALID, "exactly");
    ASSERT_FAILS(encode(gw_string_value("1")), GW_ERR_INVALID, "v: expected Double, got String");
    use_spec("v:Float", NULL);
    ASSERT_FAILS(encode(gw_real_value(1e300)), GW_ERR_INVALID, "does not fit");
    use_spec("v:Integer", NULL);
    ASSERT_FAILS(encode(gw_real_value(1.5)), GW_ERR_INVALID, "expected Integer");
    use_spec("v:LineString", NULL);
    ASSERT_FAILS(encode(gw_point_value(1, 2)), GW_ERR_INVALID,
                 "expected a LineString, got a Point");
}

Test(records, keeps_only_positions_in_range)
{
    use_spec("*geom:Point", NULL);
    ASSERT_FAILS(encode(gw_point_value(181, 91)), GW_ERR_INVALID, "181");
    ASSERT_FAILS(encode(gw_point_value(NAN, 0)), GW_ERR_INVALID, "geom");
    ASSERT_OK(encode(gw_point_value(180, 90)));
    use_spec("*geom:Point", "local");
    ASSERT_OK(encode(gw_point_value(250, 40)));
}

Test(records, choose_partitions_as_java_does)
{
    cr_assert_eq(gw_partition_of(gw_text_bytes(gw_text_of("TT0124")), 15), 10);
    cr_assert_eq(gw_partition_of(gw_text_bytes(gw_text_of("1")), INT32_MAX), 0x092e6f8f);
    cr_assert_eq(gw_partition_of(gw_text_bytes(gw_text_of("2")), INT32_MAX), 0x26ae77e8);
    cr_assert_eq(gw_partition_of(gw_text_bytes(gw_text_of("fid-42")), INT32_MAX), 0x740f343f);
}

#define ERASURE_KEY gw_text_bytes(gw_text_of("\377erase01234567"))

Test(records, an_erasure_has_a_key_of_its_own_and_the_published_value)
{
    use_spec("s:String", NULL);
    uint8_t keys[2][GW_ERASURE_KEY_SIZE];
    const gw_erasure written = {gw_text_of("a"), INT64_MIN, 300};
    for (int i = 0; i < 2; i++) {
        gw_buffer_clear(&text);
        gw_encode_erasure(&written, keys[i], &text);
    }
    cr_assert(memcmp(keys[0], keys[1], GW_ERASURE_KEY_SIZE) != 0);
    cr_assert(gw_bytes_equal(gw_buffer_bytes(&text), from_hex("94 02 a1 61 c0 cd 01 2c")));
    const gw_update update = decoded(ERASURE_KEY, from_hex("94 02 a1 61 ff c0"));
    cr_assert(update.kind == GW_UPDATE_ERASURE && gw_text_equals(update.erasure.id, written.id));
    cr_assert(update.erasure.from_ms == -1 && update.erasure.to_ms == INT64_MAX);
}

Test(records, a_malformed_erasure_is_rejected)
{
    static const char *const values[] = {"",
                                         "94 02 a1 61 c0",
                                         "94 03 a1 61 c0 c0",
                                         "94 02 a0 c0 c0",
                                         "94 02 a1 61 a0 c0",
                                         "94 02 01 c0 c0",
                                         "93 02 a1 61 c0 c0",
                                         "94 02 a1 61 c0 c0 c0"};
    use_spec("s:String", NULL);
    for (size_t i = 0; i < GW_COUNT_OF(values); i++)
        cr_assert_eq(decoded(ERASURE_KEY, from_hex(values[i])).kind, GW_UPDATE_REJECTED, "%s",
                     values[i]);
}
