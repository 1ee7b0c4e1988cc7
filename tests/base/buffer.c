#include "base/buffer.h"
#include "base/arena.h"
#include "support/support.h"

Test(buffer, grows_and_terminates)
{
    gw_buffer buffer = {0};
    cr_assert_str_eq(gw_buffer_string(&buffer), "");
    for (int i = 0; i < 1000; i++)
        gw_buffer_printf(&buffer, "%d,", i % 10);
    cr_assert_eq(strlen(gw_buffer_string(&buffer)), 2000);
    gw_buffer_free(&buffer);
}

Test(buffer, stays_failed_until_cleared)
{
    gw_buffer buffer = {0};
    gw_buffer_add_string(&buffer, "a");
    cr_assert_null(gw_buffer_reserve(&buffer, SIZE_MAX - 1));
    gw_buffer_add_string(&buffer, "b");
    cr_assert_eq(buffer.size, 1);
    ASSERT_FAILS(gw_buffer_status(&buffer, &failure), GW_ERR_NOMEM, "memory");
    gw_buffer_clear(&buffer);
    gw_buffer_add_string(&buffer, "cd");
    cr_assert_str_eq(gw_buffer_string(&buffer), "cd");
    gw_buffer_free(&buffer);
}

Test(arena, keeps_earlier_copies_as_it_grows)
{
    gw_arena *arena = gw_arena_new();
    const char *first = gw_arena_string(arena, "first");
    for (int i = 0; i < 1000; i++)
        cr_assert_not_null(gw_arena_alloc(arena, 100));
    cr_assert_str_eq(first, "first");
    gw_arena_free(arena);
}

Test(error, prefixes_and_disarms_control_characters)
{
    gw_error_set(&failure, GW_ERR_IO, "bad \x1b[31m");
    gw_error_prefix(&failure, "line %d", 3);
    cr_assert_str_eq(failure.message, "line 3: bad ?[31m");
}

Test(error, is_utf8_wherever_a_quotation_was_cut)
{
    gw_error_set(&failure, GW_ERR_IO, "'%.4s' é \xff%s", "é€", "x");
    cr_assert_str_eq(failure.message, "'é?\?' é ?x");
}
