/* What the reader needs of each format. */
#ifndef GW_FORMAT_PARSER_H
#define GW_FORMAT_PARSER_H

#include "format/reader.h"
#include "format/signature.h"

#include <stdio.h>

enum { GW_RECORD_SEPARATOR = 0x1e }; /* RFC 8142 puts one before each record. */

/* Each format's own parser starts with this. */
typedef struct gw_file_parser gw_file_parser;
struct gw_file_parser {
    gw_status (*feed)(gw_file_parser *, gw_text chunk, bool is_last, gw_error *);
    void (*close)(gw_file_parser *);
};

/* NULL if memory has run out. The parser borrows the options. */
typedef gw_file_parser *gw_open_parser_fn(const gw_reader_options *options);
gw_open_parser_fn gw_csv_open, gw_json_open, gw_xml_open, gw_lines_open;

/* That of a format which needs all of its file at hand starts with this. */
typedef struct gw_whole_parser gw_whole_parser;
struct gw_whole_parser {
    gw_status (*read_on)(gw_whole_parser *, bool *done, gw_error *); /* Some more of the rows. */
    void (*close)(gw_whole_parser *);
};

/* They borrow the file. Close what they have opened after a failure too. */
gw_status gw_archive_open(const gw_reader_options *options, gw_file_kind kind, FILE *file,
                          uint64_t size, gw_whole_parser **opened, gw_error *err);
gw_status gw_parquet_open(const gw_reader_options *options, FILE *file, gw_whole_parser **opened,
                          gw_error *err);

/* For what is packed inside the file that `options` are of. */
gw_status gw_reader_open_inner(const gw_reader_options *options, gw_reader **inner, gw_error *err);

/* Counts more bytes, and fails once they are out of all proportion to the input. */
gw_status gw_allow_unpacking(gw_allowance *allowance, uint64_t size, gw_error *err);

#define GW_JSON_EXTENSIONS "json jsonl ndjson geojson geojsonl geojsons geojsonseq"

/* Spaces are between them. One such as `.gz` may follow. */
bool gw_has_extension(const char *name, const char *extensions);

/* Finds the separator and the header from the start of a file. Unless `must`, it leaves the format
 * unknown if the sample is too short to tell. */
gw_status gw_csv_find_layout(gw_text sample, bool must, gw_file_layout *layout, gw_error *err);

/* Sets the layout if the input is to be given as lines. False if the sample is too short to tell,
 * which it never is with `must`. */
bool gw_lines_find_layout(gw_text sample, bool must, const gw_reader_options *options);

/* For a format whose rows are not lines: passes the row on with its cells, as JSON, for its source.
 * That is how a rejected one is kept. */
gw_status gw_pass_on_cells(const gw_reader_options *options, gw_row *row, gw_buffer *source,
                           gw_error *err);

/* Names the line of a fault in the file, and returns `status`. */
gw_status gw_at_line(gw_status status, uint64_t line, gw_error *err);

#define gw_fail_line(line, err, ...)                                                               \
    gw_at_line(gw_fail((err), GW_ERR_INVALID, __VA_ARGS__), (line), (err))
#define gw_fail_row_size(line, err)                                                                \
    gw_fail_line((line), (err), "the row is longer than %d MiB", GW_MAX_ROW_SIZE >> 20)

#endif
