/* Cuts delimited text into records. A cell is null if it is bare and empty, a string if it is
 * quoted, and plain otherwise. Bare cells are trimmed. */
#ifndef GW_FORMAT_CSV_RECORDS_H
#define GW_FORMAT_CSV_RECORDS_H

#include "format/reader.h"

typedef struct gw_csv_records gw_csv_records;

/* Passes over the lines before `first_line`. NULL if memory has run out. */
gw_csv_records *gw_csv_records_new(char separator, char line_end, uint64_t first_line,
                                   gw_row_fn on_record, void *ctx);
gw_status gw_csv_records_feed(gw_csv_records *csv, gw_text chunk, gw_error *err);
gw_status gw_csv_records_finish(gw_csv_records *csv, gw_error *err);
void gw_csv_records_free(gw_csv_records *csv);

#endif
