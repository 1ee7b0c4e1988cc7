/* The inside of a question. */
#ifndef GW_ANALYSIS_QUESTION_H
#define GW_ANALYSIS_QUESTION_H

#include "base/buffer.h"

#include <geowake/question.h>

typedef enum {
    GW_OPTION_FILTER,
    GW_OPTION_AT,
    GW_OPTION_LOG_TIME,
    GW_OPTION_READ_BEHIND,
    GW_OPTION_FROM,
    GW_OPTION_TO,
    GW_OPTION_ID,
    GW_OPTION_ID_LIST,
    GW_OPTION_BBOX,
    GW_OPTION_NEAR,
    GW_OPTION_WITHIN,
    GW_OPTION_LINE,
    GW_OPTION_SIMPLIFY,
    GW_OPTION_INTERPOLATE,
    GW_OPTION_APART,
    GW_OPTION_WITH,
    GW_OPTION_MOVING,
    GW_OPTION_GROUP_BY,
    GW_OPTION_AGGREGATE,
    GW_OPTION_EVERY,
    GW_OPTION_TIME_ZONE,
    GW_OPTION_GRID,
    GW_OPTION_ZONES,
    GW_OPTION_HOLDERS,
    GW_OPTION_MAX_GAP,
    GW_OPTION_KEEP_SPIKES,
    GW_OPTION_STOP_RADIUS,
    GW_OPTION_STOP_DURATION,
    GW_OPTION_FENCES,
    GW_OPTION_PROXIMITY,
    GW_OPTION_RADIUS,
    GW_OPTION_HOLD,
    GW_OPTION_MARGIN,
    GW_OPTION_DWELL,
    GW_OPTION_SILENCES,
    GW_OPTION_CARRY,
    GW_OPTION_AS_ARRIVED,
    GW_OPTION_FENCES_OF_THE_TIME,
    GW_OPTION_BACKFILL,
    GW_OPTION_SORT,
    GW_OPTION_LIMIT,
    GW_OPTION_COLUMNS,
    GW_OPTION_CRS,
    GW_OPTION_COUNT,
    GW_OPTIONS
} gw_option;

/* What an option is about. Each of the server's routes takes the options of some topics. */
enum {
    GW_TOPIC_MOMENT = 1 << 0,
    GW_TOPIC_SPAN = 1 << 1,
    GW_TOPIC_FILTER = 1 << 2,
    GW_TOPIC_IDS = 1 << 3,
    GW_TOPIC_BOX = 1 << 4,
    GW_TOPIC_NEAR = 1 << 5,
    GW_TOPIC_LINE = 1 << 6,
    GW_TOPIC_GROUPS = 1 << 7,
    GW_TOPIC_ZONES = 1 << 8,
    GW_TOPIC_SORT = 1 << 9,
    GW_TOPIC_LIMIT = 1 << 10,
    GW_TOPIC_COLUMNS = 1 << 11,
    GW_TOPIC_CRS = 1 << 12,
    GW_TOPIC_COUNT = 1 << 13,
    GW_TOPIC_BUCKETS = 1 << 14,
    GW_TOPIC_LEGS = 1 << 15,
    GW_TOPIC_STOPS = 1 << 16,
    GW_TOPIC_SIMPLIFY = 1 << 17,
    GW_TOPIC_PAIRS = 1 << 18,
    GW_TOPIC_HOLDERS = 1 << 19,
    GW_TOPIC_INTERPOLATE = 1 << 20,
    GW_TOPIC_TIME_ZONE = 1 << 21,
    GW_TOPIC_ID_LIST = 1 << 22,
    GW_TOPIC_FENCES = 1 << 23 /* Of a fence run, which is no kind of question. */
};

/* Zero until it is given. */
typedef struct {
    const char *text;
    union {
        int64_t integer; /* Also a time, a duration, or 1 for a flag. */
        double real;
        gw_box box;
        gw_point point;
    };
} gw_setting;

typedef struct {
    gw_question_option option;
    int topic, kinds; /* The latter has a bit for each gw_question_kind. */
    /* NULL for plain text. A time comes with `integer` set to the present. */
    gw_status (*read)(gw_setting *setting, gw_error *err);
    /* What it is always called in a URL; may be NULL. Its own name works there too, unless the type
     * has an attribute of that name. */
    const char *parameter;
} gw_option_row;

extern const gw_option_row gw_option_rows[GW_OPTIONS];

/* What the server settles itself, as OGC API and its tokens have rules for it. */
typedef struct {
    gw_query query;
    gw_filter *filter; /* In place of the query's, for a history. */
    gw_type *zones, *with;
    gw_basis *basis; /* In place of the answer's. */
} gw_served;

struct gw_question {
    gw_question_kind kind;
    gw_arena *arena;
    int64_t now_ms; /* What relative times count from. 0: the moment that each is set. */
    gw_setting of[GW_OPTIONS];
    gw_text *ids; /* Each has a NUL after it. */
    size_t id_count;
    bool is_grouped;
    bool with_row_ids;       /* Rows of movement get the ids that they have in a type. */
    const gw_served *served; /* May be NULL. */
};

/* As gw_question_set, but it keeps `text` itself, and takes an option of any kind. */
gw_status gw_question_put(gw_question *question, gw_option option, const char *text, gw_error *err);

/* It has no filter, and so no id if there are several. */
gw_query gw_question_query(const gw_question *question);

/* `filter` is the question's, parsed, or NULL. */
gw_status gw_question_moment(const gw_question *question, const gw_filter *filter,
                             gw_replay_options *moment, gw_error *err);

static inline bool gw_asks_movement(gw_question_kind kind)
{
    return kind >= GW_ASK_TRIPS;
}

/* Whether a query's features get more columns. */
static inline bool gw_question_has_overlay(const gw_question *question)
{
    return question->kind == GW_ASK_QUERY &&
           (question->of[GW_OPTION_INTERPOLATE].integer || question->of[GW_OPTION_HOLDERS].text);
}

static inline const int64_t *gw_question_integer(const gw_question *question, gw_option option)
{
    return question->of[option].text ? &question->of[option].integer : NULL;
}

#endif
