/* Cuts one line of delimited text into cells where it lies, sixteen bytes at a time. */
#ifndef GW_FORMAT_CSV_LINE_H
#define GW_FORMAT_CSV_LINE_H

#include "format/reader.h"

/* Cells past about this many are not kept: the record is too wide for any header anyway. */
enum { GW_CSV_MOST_CELLS = GW_MAX_COLUMNS + 128 };

/* Sets the cells of `record`, their count, and what it notes of its text. `readable` bytes may be
 * read from the line's start. False if it has a quote that does not open or close a whole cell,
 * or has both quotes and padding. */
bool gw_csv_cut_line(gw_text line, size_t readable, char separator, gw_row *record);

#endif
