/* Cuts delimited text into records. A cell is null if it is bare and empty, a string if it is
 * quoted, and plain otherwise. Bare cells are trimmed. */
#ifndef GW_FORMAT_CSV_RECORDS_H
#define GW_FORMAT_CSV_RECORDS_H

#include "format/parser.h"

/* Cells past about this many are not kept: the record is too wide for any header anyway. */
enum { GW_CSV_MOST_CELLS = GW_MAX_COLUMNS + 128 };

typedef struct {
    gw_file_parser parser;
    uint64_t lines; /* So far. */

    /* Private. */
    char separator, line_end;
    uint64_t first_line;
    gw_row_fn on_record;
    void *ctx;
    gw_buffer partial_line;
    gw_row record;
    gw_cell cells[GW_CSV_MOST_CELLS];
    bool in_quotes; /* This and the rest are of a record that is copied. */
    gw_buffer source, cell;
    gw_arena *arena;
} gw_csv_records;

/* Passes over the lines before the layout's header. With no separator, a record is a line, and has
 * no cells. NULL if memory has run out. */
gw_csv_records *gw_csv_records_new(const gw_file_layout *layout, gw_row_fn on_record, void *ctx);

/* True if no part of a record waits for its rest. */
static inline bool gw_csv_records_are_whole(const gw_csv_records *csv)
{
    return !csv->partial_line.size && !csv->in_quotes;
}

/* csv_line.c: sets the cells of `record`, their count, and what it notes of its text. `readable`
 * bytes may be read from the line's start. False if it has a quote that does not open or close a
 * whole cell, or has both quotes and padding. */
bool gw_csv_cut_line(gw_text line, size_t readable, char separator, gw_row *record);

#endif
