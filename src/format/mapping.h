/* The one mapping, which makes features of rows. A `map` stage reads it from JSON, and the survey
 * of a file proposes one. Its owner points each rule at its inputs and at room for its result. */
#ifndef GW_FORMAT_MAPPING_H
#define GW_FORMAT_MAPPING_H

#include "base/text.h"
#include "feature/convert.h"
#include "feature/degrees.h"
#include "format/reader.h"

typedef enum {
    GW_FROM, /* The value itself, or a point's x. */
    GW_FROM_Y,
    GW_FROM_EAST_WEST,
    GW_FROM_NORTH_SOUTH,
    GW_FROM_CLOCK,
    GW_FROM_CENTURY,
    GW_FROM_ZONE,
    GW_RULE_INPUTS
} gw_rule_input;

/* The key of each input in a rule's JSON. That of the first is `x` beside a `y`. */
extern const char *const gw_rule_keys[GW_RULE_INPUTS];

/* The last time that a column had. In a feed, the next row often has the same. */
typedef struct {
    size_t size; /* 0 if there is none. */
    char text[40];
} gw_last_time;

static inline bool gw_last_time_is(const gw_last_time *last, gw_text text)
{
    return text.size && gw_text_equals(text, (gw_text){last->text, last->size});
}

static inline void gw_last_time_set(gw_last_time *last, gw_text text)
{
    last->size = text.size <= sizeof last->text ? text.size : 0;
    if (last->size) memcpy(last->text, text.data, last->size);
}

/* The zone of times that give none. */
typedef struct {
    const char *name; /* `America/New_York`, or NULL for a fixed offset. */
    int offset_ms;    /* Ahead of UTC. */
} gw_local_zone;

/* `UTC`, `-05:00` or `America/New_York`. The zone borrows `text`. */
bool gw_local_zone_parse(const char *text, gw_local_zone *zone);

/* Zero is the default for every option. docs/pipelines.md describes them. */
typedef struct {
    const gw_value *inputs[GW_RULE_INPUTS]; /* NULL for those that it does not take. */
    gw_value *result;
    gw_attribute as; /* It names the field. Of kind null, the value stays as it is. */
    gw_value otherwise;
    enum { GW_NULL_STAYS, GW_NULL_REJECTS, GW_NULL_SKIPS } on_null;
    bool spares_literal; /* In a literal row, null stays. */
    bool is_id, is_event_time;
    bool is_own_id;    /* It takes the id that the row came with, which no spreadsheet rounds. */
    bool numbers_rows; /* For want of an id, a file's row gets its number and a hash. */
    gw_spelling spelling;
    gw_local_zone zone;
    int64_t max_ahead_ms; /* Of the present. A later time is refused, unless this is 0. */
    bool needs_zone;      /* Times that give none are refused. */
    enum { GW_LONGITUDES_UNSTATED, GW_LONGITUDES_SIGNED, GW_LONGITUDES_TO_360 } longitudes;
    bool is_ais;              /* Latitude 91 is no position, and so is longitude 181. */
    bool null_island;         /* The point 0,0 is no position. */
    gw_axis_order axis_order; /* If it is known, the value is two coordinates in one text. */
    int divisor;              /* Of a point's coordinates, unless it is 0. */
    int signs[2]; /* Of an x that means west, or a y that means south: that of its values. */
    const char *paths[GW_RULE_INPUTS]; /* The names of the inputs. */

    gw_last_time last_time; /* Private: the last text, */
    int64_t last_time_ms;   /* and what it was read as. */
} gw_rule;

typedef struct {
    gw_rule *rules;
    size_t count;
    /* Geometries are in `from`, or else in what they or their input state, or else in `otherwise`.
     * They are brought to `to`. Each is nameless if it is not given. */
    gw_crs from, otherwise, to;
    gw_arena *arena; /* For one row. */

    /* Set before each row. Either may be NULL. */
    const gw_row *row; /* If it is a file's. */
    const gw_crs *stated;

    int64_t now_ms;        /* When a time last seemed to lie ahead. */
    bool was_ahead;        /* That is why a rule failed. Its owner may clear this. */
    int64_t last_event_ms; /* It settles a time that the clocks showed twice. */
    bool met_clock_change; /* It has read such a time, or one that they skipped. */
    uint64_t zeros;        /* Points that `null_island` has made null. */
    uint64_t wrapped;      /* Geometries, by rules that know their longitudes to run to 360. */
} gw_mapping;

/* Applies the rules from `first` to before `end`. `*stopper` is the one that failed, or that skips
 * the row; otherwise NULL. A failure does not name it. */
gw_status gw_mapping_apply(gw_mapping *mapping, size_t first, size_t end, const gw_rule **stopper,
                           gw_error *err);

/* As a `map` stage has it, with a line for each rule. */
void gw_json_add_mapping(gw_buffer *json, const gw_mapping *mapping);

/* 0 unless the text starts with one. */
int gw_leading_year(gw_text text);

#endif
