/* Cells and repeated times, wherever they fall in a line. */
#include "ingest/loading.h"

#include "base/buffer.h"

/* Lines are cut 64 bytes at a time. */
Test(cells, every_form_is_read_at_every_offset)
{
    static const struct {
        const char *written, *read;
    } forms[] = {{"b c", "b c"},
                 {" b", "b"},
                 {"b\t", "b"},
                 {"", ""},
                 {"\"b,c\"", "\"b,c\""},
                 {"\"\"", ""},
                 {" \"b\" ", "b"},
                 {"\"b\"\"c\"", "\"b\"\"c\""},
                 {"é", "é"},
                 {"5\" x", "\"5\"\" x\""},
                 {"\xe9", NULL}};
    gw_buffer file = {0}, expected = {0};
    gw_buffer_add_string(&file, "id,lon,lat,filler,v,w\n");
    for (int size = 1; size < 130; size++)
        for (size_t i = 0; i < GW_COUNT_OF(forms); i++) {
            const char *cell = forms[i].written;
            gw_buffer_printf(&file, "%03d_%02zu,1,2,x%0*d,%s,%s\n", size, i, size, 0, cell, cell);
            if (forms[i].read)
                gw_buffer_printf(&expected, "%03d_%02zu,%s,%s\n", size, i, forms[i].read,
                                 forms[i].read);
        }
    ASSERT_OK(LOAD(gw_buffer_string(&file), 0));
    ASSERT_TEXT(rows("v,w"), gw_buffer_string(&expected));
    cr_assert_eq(report.rejected, 129);
    cr_assert_str_eq(report.reasons[0].reason, "not UTF-8");
    gw_buffer_free(&file);
    gw_buffer_free(&expected);
}

Test(cells, a_return_alone_ends_a_row_after_an_empty_cell)
{
    ASSERT_OK(LOAD("id,lon,lat,v,w\ra,1,2,\"x\"\"y\",\rb,3,4,p,q\r", 0));
    ASSERT_TEXT(rows("v,w"), "a,\"x\"\"y\",\nb,p,q\n");
}

Test(cells, a_repeated_date_takes_each_row_s_time_of_day)
{
    ASSERT_OK(LOAD("id,lon,lat,date,time\na,1,2,2020-06-30,10:00\nb,1,2,2020-06-30,11:00\n", 0));
    ASSERT_TEXT(rows("date"), "a,2020-06-30T10:00:00Z\nb,2020-06-30T11:00:00Z\n");
}

Test(cells, a_repeated_time_counts_each_time)
{
    ASSERT_OK(LOAD("id,lon,lat,seen\na,1,2,2020-06-30 10:00\nb,1,2,2020-06-30 10:00\n"
                   "c,1,2,2020-06-30 10:00\n",
                   0));
    ASSERT_HOLDS(told, "Time: 'seen'");
    cr_assert_eq(count_at("2020-06-30T10:00:00Z", NULL), 3);
}
