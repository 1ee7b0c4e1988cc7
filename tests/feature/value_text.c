#include "feature/value_text.h"
#include "feature/schema.h"
#include "support/support.h"

static gw_arena *arena;
static gw_schema *schema;
static gw_buffer written;

static gw_status parse(const char *type_name, const char *text, gw_value *value)
{
    if (!arena) arena = gw_arena_new();
    gw_schema_free(schema);
    const gw_type_options options = {.name = "t", .spec = formatted("a:%s", type_name)};
    ASSERT_OK(gw_schema_new(&options, "t", 1, &schema, &failure));
    return gw_value_parse(schema->attributes, gw_text_of(text), arena, value, &failure);
}

Test(value_text, every_kind_reads_back)
{
    /* The type, the text read, and the JSON written; as plain text, that less its quotes. */
    static const char *const cases[][3] = {
        {"String", " é ", "\" é \""},
        {"Integer", " -2147483648", "-2147483648"},
        {"Long", "9007199254740993", "9007199254740993"},
        {"Float", "0.1", "0.1"},
        {"Double", "20", "20.0"},
        {"Double", "-0", "-0.0"},
        {"Double", "1e21", "1e21"},
        {"Double", "nan", "\"NaN\""},
        {"Float", "-Infinity", "\"-Infinity\""},
        {"Boolean", "TRUE", "true"},
        {"Date", "2020-06-30 02:10+02", "\"2020-06-30T00:10:00Z\""},
        {"Timestamp", "1593475800001", "\"2020-06-30T00:10:00.001Z\""},
        {"UUID", "123E4567-e89b-12d3-a456-426614174000",
         "\"123e4567-e89b-12d3-a456-426614174000\""},
        {"Bytes", "", "\"\""},
        {"Bytes", "Zg", "\"Zg==\""},
        {"Bytes", "+/8=", "\"+/8=\""},
        {"Bytes", "Zm9vYmFy", "\"Zm9vYmFy\""},
        {"List[Double]", " [1, null, \"NaN\"]", "[1.0,null,\"NaN\"]"},
        {"List[String]", "[\"a\\\"\",\"\",7]", "[\"a\\\"\",\"\",\"7\"]"},
        {"Map[Integer,Boolean]", "{\"01\":true,\"2\":false}", "{\"1\":true,\"2\":false}"},
        {"Map", "{}", "{}"},
        {"Point", "point(180 90)", "\"POINT (180 90)\""},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        const char *json = cases[i][2];
        const char *plain =
            *json == '"' ? formatted("%.*s", (int)strlen(json) - 2, json + 1) : json;
        for (int pass = 0; pass < 2; pass++) {
            gw_value value;
            ASSERT_OK(parse(cases[i][0], pass ? plain : cases[i][1], &value));
            gw_buffer_clear(&written);
            gw_buffer_add_value(&written, &value);
            gw_json_add_value(&written, &value);
            cr_assert_str_eq(gw_buffer_string(&written), formatted("%s%s", plain, json));
        }
    }
}

Test(value_text, bytes_are_base64)
{
    gw_value value;
    ASSERT_OK(parse("Bytes", "Zm9vYmE=", &value));
    cr_assert(value.bytes.size == 5 && memcmp(value.bytes.data, "fooba", 5) == 0);
}

Test(value_text, empty_text_is_null_but_for_strings_and_bytes)
{
    static const char *const types[] = {"Long", "Double", "Boolean", "Date", "List", "Point"};
    gw_value value;
    for (size_t i = 0; i < GW_COUNT_OF(types); i++) {
        ASSERT_OK(parse(types[i], "", &value));
        cr_assert_eq(value.kind, GW_NULL);
    }
    ASSERT_OK(parse("String", "", &value));
    cr_assert_eq(value.kind, GW_STRING);
}

Test(value_text, errors_name_the_attribute_and_the_text)
{
    static const char *const cases[][3] = {
        {"String", "\xff", "a: the text is not UTF-8"},
        {"Integer", "2147483648", "a: '2147483648' is not an Integer"},
        {"Long", "1.5", "not a Long"},
        {"Float", "1e39", "not a Float"},
        {"Boolean", "yes", "not true or false"},
        {"Date", "now", "not a time"},
        {"Date", "20200630", "ambiguous"},
        {"UUID", "123e4567-e89b-12d3-a456-42661417400g", "not a UUID"},
        {"Bytes", "Z", "not base64"},
        {"Bytes", "Zg=a", "not base64"},
        {"List", "a,b", "not a JSON array"},
        {"Map", "[]", "not a JSON object"},
        {"List[Long]", "[1,\"x\"]", "a: item 2: 'x' is not a Long"},
        {"List[Long]", "[[]]", "item 1: '[]' is not a Long"},
    };
    gw_value value;
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++)
        ASSERT_FAILS(parse(cases[i][0], cases[i][1], &value), GW_ERR_INVALID, cases[i][2]);
}
