/* One ingest, as its steps share it: survey, choose the roles, settle the attributes, load. */
#ifndef GW_INGEST_LOADER_H
#define GW_INGEST_LOADER_H

#include "ingest/input.h"
#include "ingest/playlist.h"
#include "ingest/survey.h"

#include <geowake/writer.h>

enum { GW_NO_COLUMN = -1 };

/* Where a column's values go. */
typedef struct {
    const gw_attribute *attribute; /* NULL until it has one. */
    int index;
    bool consumed; /* Its role takes care of it, so it needs no attribute of its own. */
} gw_column_use;

typedef struct {
    gw_store *store;
    const gw_ingest_options *options;
    gw_ingest_report *report;
    gw_notifier notifier;
    gw_input *inputs, *input; /* All of them, and the one being read. */
    size_t input_count;
    bool is_frame; /* Its columns have types, and a null in it is meant. */
    gw_columns *names;
    gw_track_names tracks;
    gw_survey survey;
    gw_column_sample samples[GW_SAMPLE_COLUMNS];
    const char *paths[GW_ROLE_COUNT + GW_MAX_ATTRIBUTES]; /* For the readers. */
    size_t path_count;
    gw_buffer text;
    char chunk[256 << 10];

    int roles[GW_ROLE_COUNT]; /* Columns, or GW_NO_COLUMN. */
    bool keeps_nulls;         /* A literal row loads even with no position or time. */
    bool decimal_comma;       /* The coordinates have them, so every column does. */
    gw_stated_zone zone;      /* What the user said. */
    int signs[GW_ROLE_COUNT]; /* Of a coordinate named west or south, that of its values. Or 0. */
    gw_axis_order axis_order; /* Unknown unless the geometry's column holds pairs. */
    int first_year;           /* For two-digit years. 0 if unknown. */
    gw_crs unstated_crs, crs; /* Of an input that does not state one, and of the type. */

    gw_type *type; /* NULL until it exists. */
    const gw_schema *schema;
    bool only_plans;    /* The type is not made or altered, */
    gw_schema *planned; /* and this is what it would be. */
    gw_writer *writer;
    int time_index; /* The attribute that takes the time, or -1. */
    gw_column_use targets[GW_MAX_COLUMNS];

    /* The rules for the position, the time and the id come first. Only they need no type. */
    gw_mapping mapping;
    size_t role_rule_count;
    gw_rule rules[GW_MAX_COLUMNS + 3];
    gw_value cells[GW_MAX_COLUMNS], values[GW_MAX_ATTRIBUTES], position, time, id;

    bool has_untyped_rows; /* Then the types that some inputs declare may not hold them. */
    bool row_failed;       /* The failure is not the input's own. */
    bool told_of_repeat;
    bool pace_started;
    uint64_t recent_ids[1 << 16]; /* Hashes, of rows without a time. */
    const char *last_input;       /* Where the last row that the writer took is. */
    uint64_t last_line;
    gw_ingest_progress progress;
    int64_t next_progress_ms;
    int64_t pace_clock_ms, pace_time_ms;
    gw_playlist playlist;
} gw_loader;

static inline const gw_column_survey *gw_role_column(const gw_loader *loader, gw_role role)
{
    return loader->roles[role] == GW_NO_COLUMN ? NULL
                                               : &loader->survey.columns[loader->roles[role]];
}

static inline bool gw_has_position(const gw_loader *loader)
{
    return gw_role_column(loader, GW_ROLE_LON) || gw_role_column(loader, GW_ROLE_GEOMETRY);
}

/* A feed cannot go back on its first rows, so in one a later point changes nothing. */
static inline bool gw_has_decimal_commas(const gw_loader *loader, const gw_column_survey *column)
{
    return loader->decimal_comma ||
           (column->proves_comma &&
            (loader->report->live || !(column->seen & (GW_IS_WHOLE | GW_IS_REAL))));
}

static inline bool gw_is_none(const char *column)
{
    return column && strcmp(column, "none") == 0;
}

/* ingest.c: takes the options, and opens the type if there is one. With no `inputs`, it is for a
 * frame. Free the loader after a failure too. */
gw_status gw_loader_open(gw_store *store, const gw_ingest_input *inputs, size_t input_count,
                         const gw_ingest_options *options, gw_ingest_report *report,
                         gw_loader **opened, gw_error *err);
void gw_loader_free(gw_loader *loader);

/* Completes `values` with what the rules of the roles have given. */
static inline void gw_gather_feature(gw_loader *loader, char id[GW_MAX_ID_SIZE + 1])
{
    if (gw_has_position(loader)) loader->values[loader->schema->geometry_index] = loader->position;
    if (loader->time_index >= 0) loader->values[loader->time_index] = loader->time;
    memcpy(id, loader->id.text.data, loader->id.text.size);
    id[loader->id.text.size] = 0;
}

/* survey_ahead.c: takes the survey through some more of the input on several cores, if that is a
 * large CSV file. */
gw_status gw_survey_ahead(gw_loader *loader, gw_reader *reader, bool *advanced, gw_error *err);

/* roles.c: fails, naming the option that settles it, if the survey leaves a choice open. */
gw_status gw_choose_roles(gw_loader *loader, gw_error *err);

/* behaviour.c: true if the column may be the time of each row, whatever its name. Of a column of
 * numbers that is a guess, from its first. */
bool gw_holds_times(const gw_loader *loader, const gw_column_survey *column);
bool gw_may_hold_epoch_times(const gw_column_survey *column);

/* True of a spreadsheet's days, from 1954 to 2064. */
bool gw_may_be_serial(const char *text);

/* True if the column mostly stays the same where a feature of the first rows has moved. */
bool gw_stands_still(const gw_loader *loader, const gw_column_survey *column);

/* announce.c */
void gw_announce_roles(gw_loader *loader);
void gw_announce_readings(const gw_loader *loader); /* Those that the mapping has counted. */

/* position.c */
gw_status gw_choose_crs(gw_loader *loader, gw_error *err);
const gw_crs *gw_input_crs(const gw_loader *loader, const gw_input *input);

/* True if most of the column's values are two coordinates in one text. */
bool gw_holds_pairs(const gw_column_survey *column);

/* Fails if the position is such a column, and nothing tells their order. */
gw_status gw_choose_axis_order(gw_loader *loader, gw_error *err);

/* Fails if a coordinate that is named west or south has values of both signs. */
gw_status gw_choose_signs(gw_loader *loader, gw_error *err);
void gw_announce_signs(const gw_loader *loader);

/* times.c: fails if the column's times have more than one reading. */
gw_status gw_check_times(const gw_loader *loader, const gw_column_survey *column, gw_error *err);

/* Finds the column that gives the event times their zones, if they need one. Fails if the file
 * speaks of a zone, and does not settle it. */
gw_status gw_choose_zone(gw_loader *loader, gw_error *err);

/* Says in which zone a column of times is read, unless that is plainly UTC. */
void gw_announce_zone(const gw_loader *loader, const gw_column_survey *column);

void gw_propose_times(gw_loader *loader, const gw_column_survey *column, gw_rule *rule);

/* proposal.c: draws up the mapping from the survey, the roles and the targets as they are now. */
void gw_propose_mapping(gw_loader *loader);
void gw_propose_input(gw_loader *loader, gw_rule *rule, gw_rule_input input, int column);
gw_status gw_print_mapping(gw_loader *loader, gw_error *err);

/* inference.c: adds the narrowest type that holds the column, as a spec writes it. */
gw_kind gw_buffer_add_inferred_type(gw_buffer *spec, const gw_loader *loader,
                                    const gw_column_survey *column);

/* What `attribute` must be widened to for the column to fit. NULL if it fits, or cannot. */
const char *gw_wider_type(const gw_loader *loader, const gw_attribute *attribute,
                          const gw_column_survey *column);

/* Tells the user of a reading that they might not expect. */
void gw_explain_inference(const gw_loader *loader, const gw_column_survey *column, gw_kind kind);

/* attributes.c: makes or alters the type to hold what the survey has seen, and sets the targets.
 * While `more` rows may come, a column that has had only nulls waits for its first value. */
gw_status gw_settle_attributes(gw_loader *loader, bool more, gw_error *err);

/* load.c: writes, skips or rejects a row. */
gw_status gw_load_row(gw_loader *loader, gw_row *row, gw_error *err);

/* A file that is paced may be in any order, so its features wait for gw_play_rows. */
static inline bool gw_defers_rows(const gw_loader *loader)
{
    return loader->options->speed > 0 && !loader->report->live;
}

gw_status gw_play_rows(gw_loader *loader, gw_error *err);

/* Unless it is open already, or there is no type yet. */
gw_status gw_loader_open_writer(gw_loader *loader, gw_error *err);

/* Fails, and sets report->stopped, once the caller asks for a stop. */
gw_status gw_tell_progress(gw_loader *loader, gw_error *err);

#endif
