/* What the rows hold, column by column, in memory that does not grow with their number. */
#ifndef GW_INGEST_SURVEY_H
#define GW_INGEST_SURVEY_H

#include "base/text.h"
#include "feature/numbers.h"
#include "feature/stamp.h"
#include "format/mapping.h"
#include "ingest/names.h"

#include <inttypes.h>

/* Once a column has this much text, it is a String whatever follows, and is read no further. */
enum { GW_ENOUGH_TEXTS = 16 };

/* Hashes of the first values, which show how columns change together. 0 stands for null. */
enum { GW_SAMPLE_ROWS = 1000, GW_SAMPLE_COLUMNS = 256 };
typedef uint32_t gw_column_sample[GW_SAMPLE_ROWS];

/* A value that a message can point at. */
typedef struct {
    const char *input; /* NULL if there is none. */
    uint64_t line;
    char text[48];
} gw_example;

#define GW_EXAMPLE_FORMAT "'%s' (%s, line %" PRIu64 ")"
#define GW_EXAMPLE(example) (example).text, (example).input, (example).line

typedef struct {
    uint64_t count;
    unsigned readings; /* Those that every stamp so far allows. */
    gw_example ambiguous, short_year;
    gw_example decisive, contrary; /* One that ruled readings out, and one that needs them. */
    gw_example zoneless;           /* A time, or a time of day, that gives no zone. */
    gw_example other_zone;         /* In a column that may hold zones, what is not UTC. */
    bool has_clock, finer;
    bool has_old_year; /* One is written in full, and lies before 1969. */
} gw_time_survey;

/* Of a column of geometries, or of one of their coordinates. */
typedef struct {
    uint64_t count, outside; /* The second cannot be degrees. */
    gw_example first_outside, long_way;
    gw_example positive, negative;          /* Of a coordinate that can be degrees. */
    bool has_west, near_180, past_180;      /* What its longitudes reach. */
    bool at_zero, near_zero, far_from_zero; /* Where its points are. A latitude has these. */
    bool is_spelt;                          /* A coordinate is written with a letter or a mark. */
    unsigned types;                         /* A bit for each gw_geometry_type. */
    bool has_other_text;                    /* Some WKT would not be written back as it was. */
    const char *last_input;
    size_t inputs; /* How many have a value in it. */
} gw_place_survey;

/* survey_ahead.c adds up the counts in here. */
typedef struct {
    gw_text name;
    int ranks[GW_ROLE_COUNT];
    gw_stated_zone zone;   /* What its name or its unit says. */
    size_t unit_zones;     /* How many inputs give it that zone as its unit. */
    gw_attribute declared; /* The type that a frame or Parquet gives it, or of kind null. */
    int divisor;           /* Of an axis, as its name says. 0 once a value has a fraction. */
    enum { GW_NO_HALF, GW_DATE_HALF, GW_CLOCK_HALF } half; /* Of a pattern, that it may have. */
    bool may_be_time, may_be_pair, is_axis, is_float;

    bool is_text; /* Nothing that follows can matter. */
    bool listed;  /* A row that counts has it, if only as null. */
    unsigned seen, items_seen;
    uint64_t filled, texts;
    uint64_t blanks; /* Of the filled, those such as `NA`, until it is known to be text. */
    gw_example first, first_text;
    bool outgrows_float;
    bool outgrows_integer; /* A real or a decimal comma does, unlike `1e3`. */
    bool proves_comma;     /* A comma that can only be decimal came before any point. */
    gw_time_survey time;
    gw_place_survey place;
    uint64_t pairs[GW_LAT_LON + 1]; /* Its values with two coordinates, by the order they show. */
} gw_column_survey;

typedef struct {
    /* Set by the caller. */
    const char *typed[GW_ROLE_COUNT]; /* The columns that the user named. */
    gw_time_spelling spelling;
    const gw_schema *schema; /* NULL if the type is new. */
    char separator;          /* Of the input being read, if it is CSV. */
    bool placeless;          /* No row needs a position. */
    const gw_columns *names;
    gw_arena *arena;
    gw_column_sample *samples; /* GW_SAMPLE_COLUMNS of them, zeroed. */

    uint64_t rows;
    uint64_t counted; /* Rows that may have a position. Only they say anything of types. */
    uint64_t literal; /* Of those. */
    const char *input;
    size_t inputs; /* How many have rows that count. */
    bool changed;  /* The attributes may have to, since the caller last cleared this. */
    bool lacks_memory;
    gw_buffer scratch;
    uint32_t count;
    gw_column_survey columns[GW_MAX_COLUMNS];
    struct {
        gw_last_time time;
        unsigned class;
    } last[GW_MAX_COLUMNS];
} gw_survey;

/* Gives each name that the readers have met a column. */
void gw_survey_catch_up(gw_survey *survey);

gw_status gw_survey_row(gw_survey *survey, const char *input, const gw_row *row, gw_error *err);

/* For a row of units, which may give zones. */
void gw_survey_units(gw_survey *survey, const gw_row *row);

/* For one column of a frame: a value that is not null. */
gw_status gw_survey_value(gw_survey *survey, const char *input, uint64_t line, uint32_t column,
                          const gw_value *value, gw_error *err);

/* True if every row is written as results are. */
static inline bool gw_survey_is_literal(const gw_survey *survey)
{
    return survey->counted && survey->literal == survey->counted;
}

#endif
