/* What the reader needs of each format. */
#ifndef GW_FORMAT_PARSER_H
#define GW_FORMAT_PARSER_H

#include "format/reader.h"

enum { GW_RECORD_SEPARATOR = 0x1e }; /* RFC 8142 puts one before each record. */

typedef struct {
    void *(*open)(const gw_reader_options *options); /* NULL if memory has run out. */
    gw_status (*feed)(void *parser, gw_text chunk, gw_error *err);
    gw_status (*finish)(void *parser, gw_error *err);
    void (*close)(void *parser);
} gw_format_driver;

extern const gw_format_driver gw_csv_parser, gw_json_parser, gw_gpx_parser, gw_lines_parser;

/* As their namesakes in reader.h. */
bool gw_csv_can_branch(const void *parser);
void *gw_csv_branch(const void *parser, const gw_reader_options *options);
bool gw_csv_is_between_rows(const void *parser);
void gw_csv_pass(void *parser, const void *branch);

/* Finds the separator and the header from the start of a file. Unless `must`, it leaves the format
 * unknown if the sample is too short to tell. */
gw_status gw_csv_find_layout(gw_text sample, bool must, gw_file_layout *layout, gw_error *err);

/* Sets the layout if the input is to be given as lines. False if the sample is too short to tell,
 * which it never is with `must`. */
bool gw_lines_find_layout(gw_text sample, bool must, const gw_reader_options *options);

/* Names the line of a fault in the file, and returns `status`. */
gw_status gw_at_line(gw_status status, uint64_t line, gw_error *err);

gw_status gw_fail_row_size(uint64_t line, gw_error *err);

#endif
