#include "base/json.h"
#include "support/support.h"

#include <stdlib.h>

static gw_status note(gw_json_kind kind, gw_text text, void *tokens, gw_error *err)
{
    gw_buffer_printf(tokens, " %d:%zu:", kind, text.size);
    gw_buffer_add(tokens, text.data, text.size);
    return gw_buffer_status(tokens, err);
}

/* Each chunk has memory of its own, so that a sanitizer sees a read past its end. */
static bool read_in_chunks(gw_text text, size_t size, gw_buffer *tokens)
{
    gw_json_stream *stream = gw_json_stream_new(note, tokens);
    for (size_t at = 0; at < text.size; at += size) {
        const size_t length = at + size < text.size ? size : text.size - at;
        char *exact = memcpy(malloc(length), text.data + at, length);
        gw_json_stream_feed(stream, (gw_text){exact, length}, &failure);
        free(exact);
    }
    const bool is_sound = gw_json_stream_finish(stream, &failure) == GW_OK;
    gw_json_stream_free(stream);
    if (!is_sound) gw_buffer_add_string(tokens, failure.message);
    return is_sound;
}

/* The tokens, and any fault, must not depend on where it is cut. */
static bool is_json(gw_text text, size_t chunk_size)
{
    gw_buffer whole = {0}, cut = {0};
    set_context(formatted("%.*s", (int)text.size, text.data));
    const bool is_sound = read_in_chunks(text, text.size, &whole);
    read_in_chunks(text, chunk_size, &cut);
    ASSERT_TEXT(gw_buffer_string(&whole), gw_buffer_string(&cut));
    gw_buffer_free(&whole);
    gw_buffer_free(&cut);
    return is_sound;
}

Test(json_stream, holds_to_the_grammar)
{
    const char *const wrong[] = {"01",       "[1,]",  "{\"a\":1,}", "-",         "1.",      "1e",
                                 "\"\xc3\"", "[1 2]", "{\"a\"}",    "{1:2}",     "[}",      "]",
                                 "nul",      "nullx", "+1",         ".5",        "\"\\x\"", "1,2",
                                 "\"\t\"",   "[,1]",  "{\"a\":}",   "\"\\u12\"", "NaN"};
    for (size_t i = 0; i < GW_COUNT_OF(wrong); i++)
        cr_assert_not(is_json(gw_text_of(wrong[i]), 1), "%s", wrong[i]);
    const char *const right[] = {"\"a\\n\"", "1 2", "-0e-0", " ", "[[],{}]{}", "null"};
    for (size_t i = 0; i < GW_COUNT_OF(right); i++)
        cr_assert(is_json(gw_text_of(right[i]), 1), "%s", right[i]);
}

Test(json_stream, escapes_become_utf8)
{
    gw_buffer tokens = {0};
    cr_assert(read_in_chunks(gw_text_of("\"\\u0041\\u00e9\\u20AC\\udbff\\udfff\\/\\b\\f\\r\\t\""),
                             3, &tokens));
    ASSERT_TEXT(gw_buffer_string(&tokens), " 4:15:Aé€\xf4\x8f\xbf\xbf/\b\f\r\t");
    gw_buffer_free(&tokens);
}

Test(json_stream, a_damaged_record_may_be_cut_anywhere)
{
    static const char record[] =
        " {\"a\":[true,false,null,[],{ }],\"é\" : {\"b\":-0.5e+10,\"\":\"x "
        "y\\\\\\u00e9\"},\"c\":[10, 0]}\r\n";
    static const char bytes[] = "{}[],:\"\\ \t\v\n0019-+.eEtn\x7f\x80\xc3";
    cr_assert(is_json(gw_text_of(record), 1));
    uint64_t seed = 1;
    int taken = 0;
    for (int round = 0; round < 10000; round++) {
        char text[sizeof record];
        memcpy(text, record, sizeof record);
        for (uint64_t left = 1 + random_below(&seed, 2); left; left--)
            text[random_below(&seed, sizeof record - 1)] = bytes[random_below(&seed, sizeof bytes)];
        const size_t cut = round % 4 ? 0 : random_below(&seed, sizeof record - 1);
        taken += is_json((gw_text){text, sizeof record - 1 - cut}, 1 + random_below(&seed, 12));
    }
    cr_assert(taken > 200 && taken < 5000);
}
