/* Cuts delimited text into records. A cell is null if it is bare and empty, a string if it is
 * quoted, and plain otherwise. Bare cells are trimmed. */
#ifndef GW_FORMAT_CSV_RECORDS_H
#define GW_FORMAT_CSV_RECORDS_H

#include "format/reader.h"

typedef struct gw_csv_records gw_csv_records;

/* Passes over the lines before `first_line`. With no separator, a record is a line, and has no
 * cells. NULL if memory has run out. */
gw_csv_records *gw_csv_records_new(char separator, char line_end, uint64_t first_line,
                                   gw_row_fn on_record, void *ctx);
gw_status gw_csv_records_feed(gw_csv_records *csv, gw_text chunk, gw_error *err);
gw_status gw_csv_records_finish(gw_csv_records *csv, gw_error *err);
void gw_csv_records_free(gw_csv_records *csv);

uint64_t gw_csv_records_lines(const gw_csv_records *csv);

/* Counts lines that were read elsewhere. */
void gw_csv_records_pass(gw_csv_records *csv, uint64_t lines);

/* True if no part of a record waits for its rest. */
bool gw_csv_records_are_whole(const gw_csv_records *csv);

#endif
