/* Turns the bytes of a file, in chunks cut anywhere, into rows of named cells. It tells the format
 * from the content, and gives the cells no types beyond those that the format states. */
#ifndef GW_FORMAT_READER_H
#define GW_FORMAT_READER_H

#include "base/json.h"
#include "format/columns.h"

enum { GW_MAX_ROW_SIZE = 64 << 20 };

typedef enum {
    GW_CELL_NULL,
    GW_CELL_PLAIN,    /* Text that may stand for a value of any type. */
    GW_CELL_STRING,   /* Text that the file marks as text. */
    GW_CELL_NESTED,   /* An array or object, in `json`. */
    GW_CELL_GEOMETRY, /* What claims to be a GeoJSON geometry, in `json`. */
} gw_cell_kind;

typedef struct {
    gw_text text;
    const gw_json *json;
    uint32_t column;
    gw_cell_kind kind;
} gw_cell;

/* True of the words that exports put for a missing value: `NA`, `null`, `\N` and the like. */
bool gw_cell_says_missing(gw_text text);

/* Lent for one call. */
typedef struct {
    uint64_t line; /* Where it starts. */
    gw_cell *cells;
    size_t count;
    /* It names its own id as results do, so a null in it is meant, and is no gap in a feed. */
    bool literal;
    bool is_ascii;              /* Its source is known to be. */
    bool is_bare;               /* It is known to have no quoted cell. */
    const char *fault, *detail; /* Why it cannot be read: the kind of fault, and this one. */
    gw_text header, source;     /* As the file has them, if it is read by lines, */
    const gw_json *json;        /* or else as a tree. */
} gw_row;

/* A failure stops the reader and is passed on. */
typedef gw_status (*gw_row_fn)(gw_row *row, void *ctx, gw_error *err);

typedef enum {
    GW_INPUT_UNKNOWN,
    GW_INPUT_CSV,
    GW_INPUT_JSON,
    GW_INPUT_GPX,
} gw_input_format;

/* What a first reading finds out about an input. A second reading starts from it. */
typedef struct {
    gw_input_format format;
    char separator, line_end;         /* Of CSV, */
    uint64_t header_line, units_line; /* and 0 if there is no such line. */
    bool has_title;                   /* Some text above the header is passed over. */
    bool quotes_numbers;              /* Its first row starts with a number in quotes. */
    bool has_crs;
    gw_crs crs;
} gw_layout;

typedef struct {
    const char *name; /* Of the file: its extension is a hint, and it names GPX tracks. */
    gw_layout *layout;
    gw_columns *columns;
    gw_row_fn on_row;
    /* Whether the array or object at `path` becomes a cell for each member. NULL: as `usually`. */
    bool (*opens)(gw_text path, bool usually, void *ctx);
    void *ctx;
} gw_reader_options;

typedef struct gw_reader gw_reader;

/* NULL if memory has run out. */
gw_reader *gw_reader_new(const gw_reader_options *options);
void gw_reader_free(gw_reader *reader);

gw_status gw_reader_feed(gw_reader *reader, gw_text chunk, gw_error *err);

/* For a feed that pauses: settles the layout on the bytes so far, if they are enough. */
gw_status gw_reader_hurry(gw_reader *reader, gw_error *err);

gw_status gw_reader_finish(gw_reader *reader, gw_error *err);

/* True if later lines can be read on their own: it is CSV, not zipped, and past its header. */
bool gw_reader_can_branch(const gw_reader *reader);

/* A reader of some later rows, for any thread. It cannot know the numbers of their lines. NULL if
 * memory has run out. */
gw_reader *gw_reader_branch(const gw_reader *reader, gw_row_fn on_row, void *ctx);

/* For a reader that can branch: false within a line, or within a quoted cell. */
bool gw_reader_is_between_rows(const gw_reader *reader);

/* Counts the lines that a branch has read, as if the reader had been fed them. */
void gw_reader_pass(gw_reader *reader, const gw_reader *branch);

#endif
