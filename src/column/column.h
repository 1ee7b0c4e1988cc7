/* One attribute of a block's versions. A cell is a MessagePack item, and comes back byte for byte:
 * from its number if it has the column's form, and otherwise from the column's list of items. */
#ifndef GW_COLUMN_COLUMN_H
#define GW_COLUMN_COLUMN_H

#include "column/dictionary.h"
#include "column/numbers.h"
#include "segments/blob.h"

#include <geowake/schema.h>

/* These numbers are stored. */
typedef enum {
    GW_FORM_NONE,
    GW_FORM_INTEGER,
    GW_FORM_TIME, /* Integers that are stored less the versions' times. */
    GW_FORM_FLOAT,
    GW_FORM_DOUBLE,
    GW_FORM_POINT,
    GW_FORM_ID,       /* Each cell is its version's id, as a string, */
    GW_FORM_ID_NUMBER /* or as an integer. Neither stores anything. */
} gw_form;

/* A real is a whole number over 10^places; or with GW_AS_BITS, its own bits. */
enum { GW_MOST_PLACES = 9, GW_AS_BITS = 10 };

/* Is added to the decimals of a column whose codes go on into its slab's dictionary. */
enum { GW_SHARES_ITEMS = 16 };

extern const double gw_powers_of_ten[GW_MOST_PLACES + 1];

/* Zero is ready to be read into. */
typedef struct {
    gw_form form;
    int places;
    int64_t *numbers, *ys; /* A point's x is its number. */
    int64_t *codes;  /* 0 for a number, or one more than the index of an item. NULL: all are 0. */
    gw_bytes *items; /* An empty one is an attribute that the record ends before. */
    size_t item_count;
    size_t shared_count; /* The last so many are those of the slab's dictionary, */
    uint64_t dictionary; /* and are the same wherever this is. */
    size_t widest;       /* No cell has more bytes. */
    gw_buffer memory, texts;
    bool is_read; /* For its block. */
} gw_column;

/* What the columns of a block share while they are read or written. */
typedef struct {
    gw_runs runs;
    const int64_t *times; /* Needed only for GW_FORM_TIME. */
    const gw_bytes *ids;  /* By run. Needed only for the forms of ids. */
    gw_blob_codec *codec;
    gw_buffer work[2];
} gw_column_context;

void gw_column_context_free(gw_column_context *context);

typedef struct {
    gw_number_habit codes, numbers, ys;
    gw_dictionary *dictionary; /* May be NULL. */
} gw_column_habit;

void gw_column_add(gw_buffer *out, const gw_bytes *cells, bool is_geometry,
                   gw_column_context *context, gw_column_habit *habit);

/* The same for cells that are all integers. They are spoilt. */
void gw_column_add_integers(gw_buffer *out, int64_t *numbers, gw_column_context *context,
                            gw_column_habit *habit);

static inline bool gw_column_needs_times(gw_bytes stored)
{
    return stored.size > 0 && stored.data[0] == GW_FORM_TIME;
}

static inline bool gw_column_needs_ids(gw_bytes stored)
{
    return stored.size > 0 && stored.data[0] >= GW_FORM_ID;
}

static inline bool gw_column_needs_dictionary(gw_bytes stored)
{
    return stored.size > 1 && stored.data[1] & GW_SHARES_ITEMS;
}

/* Adds nothing if it is empty. */
void gw_column_add_dictionary(gw_buffer *out, const gw_dictionary *dictionary,
                              gw_column_context *context);

/* As a column that has only items. It borrows from the bytes. */
gw_status gw_column_read_dictionary(gw_column *dictionary, gw_bytes stored,
                                    gw_column_context *context, gw_error *err);

/* Writes the cell that an id has in that form, which is at most this much longer than the id. */
enum { GW_ID_CELL_EXTRA = 9 };
uint8_t *gw_put_id_cell(gw_bytes id, gw_form form, uint8_t *at);

/* No bytes stand for a column of empty cells. The column borrows from them, and from the
 * dictionary, which is NULL unless it needs one. */
gw_status gw_column_read(gw_column *column, gw_bytes stored, const gw_column *dictionary,
                         gw_column_context *context, gw_error *err);
void gw_column_free(gw_column *column);

/* A list of texts, as a column holds its items. Reserve them before reading. */
void gw_column_add_items(gw_buffer *out, const gw_bytes *items, size_t count,
                         gw_column_context *context);
gw_status gw_column_read_items(gw_column *column, gw_unread *in, gw_column_context *context,
                               gw_error *err);

/* Makes room for `items`, and gives that for `numbers` more numbers. NULL if memory has run out. */
int64_t *gw_column_reserve(gw_column *column, size_t items, size_t numbers);

static inline bool gw_column_has_number(const gw_column *column, size_t row)
{
    return !column->codes || column->codes[row] == 0;
}

static inline double gw_real_from(gw_form form, int places, int64_t number)
{
    double real;
    float short_real;
    if (places != GW_AS_BITS) {
        real = (double)number / gw_powers_of_ten[places];
        return form == GW_FORM_FLOAT ? (double)(float)real : real;
    }
    memcpy(&real, &number, sizeof real);
    memcpy(&short_real, &number, sizeof short_real);
    return form == GW_FORM_FLOAT ? (double)short_real : real;
}

static inline gw_point gw_column_point(const gw_column *column, size_t row)
{
    if (column->places == GW_AS_BITS)
        return (gw_point){gw_real_from(GW_FORM_POINT, GW_AS_BITS, column->numbers[row]),
                          gw_real_from(GW_FORM_POINT, GW_AS_BITS, column->ys[row])};
    /* One instruction divides both. */
    typedef double pair __attribute__((vector_size(2 * sizeof(double))));
    const pair both = (pair){(double)column->numbers[row], (double)column->ys[row]} /
                      gw_powers_of_ten[column->places];
    return (gw_point){both[0], both[1]};
}

/* Writes the cell at `at`, and returns where it ends. */
uint8_t *gw_column_put_cell(const gw_column *column, size_t row, uint8_t *at);

/* As gw_feature_get would give it. GW_ERR_CORRUPT if it does not fit the attribute. */
gw_status gw_column_value(const gw_column *column, size_t row, const gw_attribute *attribute,
                          gw_value *value, gw_error *err);

#endif
