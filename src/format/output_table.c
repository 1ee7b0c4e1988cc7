/* A table for people. Rows are held back a page at a time, to measure the columns; a later page
 * can only widen them. Held cells each end in a NUL, which escaping keeps out of their text. */
#include "format/output.h"

#include "base/text.h"
#include "feature/schema.h"
#include "feature/value_text.h"

enum {
    PAGE_SIZE = 256 << 10,
    WIDEST = 60,       /* A longer cell is written whole, and pushes the rest of its row along. */
    LONGEST_WKT = 120, /* A coastline would fill many screens. */
    GAP = 2
};

static void hold_cell(gw_output *output, gw_output_column *column, const gw_value *value)
{
    const size_t start = output->cells.size;
    gw_buffer_add_printable_value(&output->cells, value);
    if (value->kind == GW_GEOMETRY && output->cells.size - start > LONGEST_WKT) {
        output->cells.size = start + WIDEST - strlen("...");
        gw_buffer_add_string(&output->cells, "...");
    }
    const gw_text held = gw_buffer_text(&output->cells);
    const size_t width = gw_character_count((gw_text){held.data + start, held.size - start});
    if (width > column->width) column->width = width < WIDEST ? width : WIDEST;
    gw_buffer_add_char(&output->cells, 0);
}

static void hold_header(gw_output *output)
{
    for (size_t i = 0; i < output->column_count; i++) {
        const gw_value name = gw_string_value(output->columns[i].name);
        hold_cell(output, &output->columns[i], &name);
    }
}

/* Adds the row whose cells start at `cells`, and returns the next. */
static const char *add_held_row(gw_output *output, const char *cells)
{
    size_t owed = 0; /* Spaces wait for the next text, so that none ends a line. */
    for (size_t i = 0; i < output->column_count; i++) {
        const gw_output_column *column = &output->columns[i];
        const gw_text cell = gw_text_of(cells);
        const size_t width = gw_character_count(cell);
        const size_t padding = width < column->width ? column->width - width : 0;
        if (gw_kind_is_number(column->kind)) owed += padding;
        for (; cell.size && owed; owed--)
            gw_buffer_add_char(&output->text, ' ');
        gw_buffer_add(&output->text, cell.data, cell.size);
        owed += GAP + (gw_kind_is_number(column->kind) ? 0 : padding);
        cells += cell.size + 1;
    }
    gw_buffer_add_char(&output->text, '\n');
    return cells;
}

static void release_page(gw_output *output)
{
    if (output->cells.failed) return;
    const gw_text held = gw_buffer_text(&output->cells);
    for (const char *row = held.data; row < held.data + held.size;)
        row = add_held_row(output, row);
    gw_buffer_clear(&output->cells);
}

static void hold_row(gw_output *output)
{
    for (size_t i = 0; i < output->column_count; i++)
        hold_cell(output, &output->columns[i], output->columns[i].value);
    if (output->cells.size >= PAGE_SIZE) release_page(output);
}

const gw_output_writer gw_table_output = {
    .name = "table", .begin = hold_header, .row = hold_row, .release = release_page};
