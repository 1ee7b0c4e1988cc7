/* Rows of CSV and TSV: records held against their header. */
#ifndef GW_FORMAT_CSV_READER_H
#define GW_FORMAT_CSV_READER_H

#include "format/csv_records.h"

typedef struct {
    gw_file_parser parser;
    gw_csv_records *records;

    /* Private. */
    gw_reader_options options;
    gw_arena *arena; /* Holds the reader too. */
    gw_text header;
    size_t width, named_width; /* The second leaves out the unnamed columns at the end. */
    bool is_result;            /* It starts with `fid`, so it follows the conventions of results. */
    uint32_t columns[GW_MAX_COLUMNS];
    bool taken[GW_MAX_COLUMNS], unnamed[GW_MAX_COLUMNS], has_unnamed;
} gw_csv_reader;

/* NULL unless later lines can be read on their own: it is CSV, not zipped, and past its header. */
gw_csv_reader *gw_reader_plain_csv(const gw_reader *reader);

/* A reader of some later rows, for any thread, which counts their lines as if they came next. It
 * borrows from `csv`. NULL if memory has run out. */
gw_csv_reader *gw_csv_branch(const gw_csv_reader *csv, gw_row_fn on_row, void *ctx);

#endif
