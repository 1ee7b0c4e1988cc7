/* Turns the bytes of a file, in chunks cut anywhere, into rows of named cells. It tells the format
 * from the content, and gives the cells no types beyond those that the format states. */
#ifndef GW_FORMAT_READER_H
#define GW_FORMAT_READER_H

#include "feature/convert.h"
#include "format/columns.h"
#include "format/track_names.h"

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

/* Null, or text: an array or object is its JSON. */
static inline gw_status gw_cell_value(const gw_cell *cell, gw_arena *arena, gw_value *value,
                                      gw_error *err)
{
    if (cell->kind > GW_CELL_STRING) return gw_value_of_json(cell->json, arena, value, err);
    value->kind = cell->kind == GW_CELL_NULL ? GW_NULL : GW_STRING;
    value->text = cell->text;
    return GW_OK;
}

/* Lent for one call. */
typedef struct {
    uint64_t line;   /* Where it starts. */
    uint64_t number; /* Among the rows of its input, from 1, if whoever takes them counts. */
    gw_cell *cells;
    size_t count;
    /* It names its own id as results do, so a null in it is meant, and is no gap in a feed. */
    bool literal;
    bool is_typed;              /* The columns have the types of its cells. */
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
    GW_INPUT_GPX, /* Or TCX or KML, whose rows are alike. */
    GW_INPUT_PARQUET,
    GW_INPUT_LINES, /* Each row has only its source. */
} gw_input_format;

/* When an input is given as lines, for the caller to decode. */
typedef enum {
    GW_LINES_NEVER,
    GW_LINES_IF_JSON,       /* If each looks like a record of its own. */
    GW_LINES_UNLESS_SPREAD, /* Unless it is JSON that is spread over them. */
    GW_LINES_ALWAYS,
    GW_LINES_OF_BYTES /* Always, and only LF ends one. */
} gw_line_policy;

/* What a first reading finds out about an input. A second reading starts from it. */
typedef struct {
    gw_input_format format;
    char separator, line_end;         /* Of CSV, */
    uint64_t header_line, units_line; /* and 0 if there is no such line. */
    bool has_title;                   /* Some text above the header is passed over. */
    bool quotes_numbers;              /* Its first row starts with a number in quotes. */
    /* Whether the header's line holds names. If nobody gives any, it must, unless it clearly
     * cannot. */
    enum { GW_HEADER_CLEAR, GW_HEADER_DOUBTFUL, GW_HEADER_MISSING } header;
    bool has_crs;
    gw_crs crs;
} gw_file_layout;

/* Bytes, of one input and of all that is packed in it. */
typedef struct {
    uint64_t packed, unpacked;
} gw_allowance;

typedef struct {
    const char *name; /* Of the file: its extension is a hint, and it names GPX tracks. */
    gw_file_layout *layout;
    gw_columns *columns;
    gw_row_fn on_row;
    /* An object in a JSON record becomes a cell for each member, and an array stays whole. But
     * what one of these paths names is whole, and what it reaches into is not. */
    const char *const *paths;
    size_t path_count;
    void *ctx;
    gw_line_policy lines;
    const char *names;      /* Of CSV's columns, with commas between. NULL: its header has them. */
    gw_row_fn on_units;     /* Gets the row of units, if there is one. May be NULL. */
    gw_track_names *tracks; /* Those that this reading of the inputs has met. */
    /* If set, a JSON record with no key that it accepts may be an envelope, and give many rows. */
    bool (*names_position)(gw_text key);
    gw_notifier notifier;
    /* Hears of each file of an archive before its rows, as `a.zip/b.csv`, and gives its layout. */
    gw_status (*on_member)(const char *name, gw_file_layout **layout, void *ctx, gw_error *err);
    const char *path;     /* If the bytes are all of this file. Then an archive needs no copy. */
    const char *encoding; /* Of text with no byte order mark. NULL: as it declares, or UTF-8. */
    bool ignores_crs;     /* The caller knows better than the file. */
    /* Private. */
    int depth;
    gw_allowance *allowance;
} gw_reader_options;

typedef struct gw_reader gw_reader;

/* NULL if memory has run out. */
gw_reader *gw_reader_new(const gw_reader_options *options);
void gw_reader_free(gw_reader *reader);

gw_status gw_reader_feed(gw_reader *reader, gw_text chunk, gw_error *err);

/* For a feed that pauses: settles the layout on the bytes so far, if they are enough. */
gw_status gw_reader_hurry(gw_reader *reader, gw_error *err);

/* After the last chunk, call it until it is `done`. The rows of an archive or a Parquet file come
 * only now, some at each call. */
gw_status gw_reader_finish(gw_reader *reader, bool *done, gw_error *err);

#endif
