/* Files that are large enough to be surveyed on several cores. */
#include "ingest/loading.h"

#include "base/buffer.h"

enum { ROWS = 4000, NOTE_SIZE = 400 };

/* Row `i` is on line i + 2, unless a note has lines of its own. */
typedef struct {
    int first, last; /* The rows that are `odd`. */
    const char *odd, *usual, *note;
} recipe;

static const char *large_file(recipe r)
{
    gw_buffer text = {0};
    gw_buffer_add_string(&text, "id,lon,lat,v,note\n");
    for (int i = 0; i < ROWS; i++) {
        gw_buffer_printf(&text, "a%d,%s,", i % 10, i >= r.first && i <= r.last ? r.odd : r.usual);
        gw_buffer_printf(&text, "%-*s\n", NOTE_SIZE, r.note ? r.note : "x");
    }
    const char *path = scratch_file("input", gw_buffer_string(&text));
    gw_buffer_free(&text);
    return path;
}

Test(large, one_cell_anywhere_decides_a_type_and_is_named)
{
    for (int row = 700; row < ROWS; row += 1099) {
        ASSERT_OK(LOAD_PATH(large_file((recipe){row, row, "1,2,many", "1,2,3", NULL}), 0));
        ASSERT_HOLDS(spec(), "v:String");
        ASSERT_HOLDS(told, formatted("input, line %d) is not a plain number", row + 2));
        cr_assert_eq(report.written, ROWS);
        drop_type();
    }
}

Test(large, a_fault_at_the_end_has_its_line_and_nothing_is_loaded)
{
    ASSERT_FAILS(LOAD_PATH(large_file((recipe){ROWS - 1, ROWS, "1,2,\"3", "1,2,3", NULL}), 0),
                 GW_ERR_INVALID, formatted("line %d: a quote opens here", ROWS + 1));
    cr_assert_not(type_exists());
}

Test(large, every_row_counts_once)
{
    /* One row more than half is too many. */
    const recipe half = {ROWS / 2, ROWS, "1,2,3", "1,500,3", NULL};
    ASSERT_OK(LOAD_PATH(large_file(half), 0));
    cr_assert(report.written == ROWS / 2 && report.rejected == ROWS / 2);
    drop_type();
    const recipe more = {1, ROWS / 2 - 1, "1,2,3", "1,500,3", NULL};
    ASSERT_FAILS(LOAD_PATH(large_file(more), 0), GW_ERR_INVALID, "outside the range of degrees");
}

Test(large, the_lines_of_a_quoted_cell_are_no_rows)
{
    const char *note = "\"";
    for (int i = 0; i < 20; i++)
        note = formatted("%s\nb,1,2,many,x", note);
    ASSERT_OK(LOAD_PATH(large_file((recipe){0, ROWS, "1,2,3", NULL, formatted("%s\"", note)}), 0));
    ASSERT_HOLDS(spec(), "v:Integer");
    cr_assert(report.rows == ROWS && report.written == ROWS);
}
