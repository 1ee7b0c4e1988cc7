#include "base/json.h"
#include "support/support.h"

static gw_arena *arena;
static gw_buffer written;

static gw_status parse(const char *text, gw_json **root)
{
    if (!arena) arena = gw_arena_new();
    return gw_json_parse(gw_text_of(text), arena, root, &failure);
}

Test(json, a_tree_is_written_as_it_was_read)
{
    const char *text = "{\"a\":[1.50,-9007199254740993,[],{},null,true,false],"
                       "\"\":\"é\\\"\\\\\\n\\u0000\\u009b\",\"b\":{\"c\":1e999}}";
    gw_json *root;
    ASSERT_OK(parse(text, &root));
    gw_json_add(&written, root);
    cr_assert_str_eq(gw_buffer_string(&written), text);
    cr_assert_eq(gw_json_get(root, "a")->count, 7);
    cr_assert_str_eq(gw_json_get(gw_json_get(root, "b"), "c")->text.data, "1e999");
    cr_assert_null(gw_json_get(gw_json_get(root, "missing"), "c"));
}

Test(json, errors_name_the_place)
{
    static const char *const cases[][2] = {
        {"{\"a\": 1,\n \"é\" 2}", "line 2, column 6: invalid JSON"},
        {"", "empty"},
        {"[1, 2", "ends too soon"},
        {"1 \"open", "ends too soon"},
        {"{} {}", "more follows"},
        {"\"\xc0\xaf\"", "not UTF-8"},
        {"\"\\ud83d!\"", "surrogate"},
        {"\"\\ud83d\\u0041\"", "surrogate"},
        {"\"\\ude00\"", "surrogate"},
    };
    gw_json *root;
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++)
        ASSERT_FAILS(parse(cases[i][0], &root), GW_ERR_INVALID, cases[i][1]);
}

Test(json, nesting_is_limited)
{
    char text[2 * GW_JSON_MAX_DEPTH + 3] = "";
    memset(text, '[', GW_JSON_MAX_DEPTH + 1);
    memset(text + GW_JSON_MAX_DEPTH + 1, ']', GW_JSON_MAX_DEPTH);
    gw_json *root;
    ASSERT_OK(parse(text + 1, &root));
    ASSERT_FAILS(parse(text, &root), GW_ERR_INVALID, "nested more than 256");
}

static gw_status note_token(gw_json_kind kind, gw_text text, void *ctx, gw_error *err)
{
    (void)ctx;
    gw_buffer_printf(&written, "%d%.*s ", (int)kind, (int)text.size, text.data);
    return kind == GW_JSON_NULL ? gw_fail(err, GW_ERR_IO, "no nulls") : GW_OK;
}

Test(json, a_stream_may_be_cut_anywhere)
{
    const gw_text text = gw_text_of("{\"k\":\"\\ud83d\\ude00\\\\ud83d\\\"\\\\\"}\n[true]\n12");
    for (size_t size = 1; size <= text.size; size++) {
        gw_buffer_clear(&written);
        gw_json_stream *stream = gw_json_stream_new(note_token, NULL);
        for (size_t at = 0; at < text.size; at += size) {
            const gw_text chunk = {text.data + at, at + size < text.size ? size : text.size - at};
            ASSERT_OK(gw_json_stream_feed(stream, chunk, &failure));
        }
        ASSERT_OK(gw_json_stream_finish(stream, &failure));
        gw_json_stream_free(stream);
        cr_assert_str_eq(gw_buffer_string(&written), "6 7k 4😀\\ud83d\"\\ 8 5 2 8 312 ");
    }
}

Test(json, a_stream_passes_on_its_readers_failure)
{
    gw_json_stream *stream = gw_json_stream_new(note_token, NULL);
    ASSERT_FAILS(gw_json_stream_feed(stream, gw_text_of("[null,2]"), &failure), GW_ERR_IO, "nulls");
    cr_assert_eq(gw_json_stream_consumed(stream), 5);
    ASSERT_FAILS(gw_json_stream_finish(stream, &failure), GW_ERR_IO, "nulls");
    gw_json_stream_free(stream);
}

Test(json, an_endless_string_is_refused)
{
    gw_json_stream *stream = gw_json_stream_new(note_token, NULL);
    const gw_text text = gw_text_of(formatted("\"%*s", GW_JSON_MAX_TOKEN_SIZE, ""));
    ASSERT_FAILS(gw_json_stream_feed(stream, text, &failure), GW_ERR_INVALID, "longer than 32 MiB");
    gw_json_stream_free(stream);
}
