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
    GW_OPTION_BBOX,
    GW_OPTION_NEAR,
    GW_OPTION_WITHIN,
    GW_OPTION_LINE,
    GW_OPTION_GROUP_BY,
    GW_OPTION_AGGREGATE,
    GW_OPTION_EVERY,
    GW_OPTION_TIME_ZONE,
    GW_OPTION_GRID,
    GW_OPTION_ZONES,
    GW_OPTION_SORT,
    GW_OPTION_LIMIT,
    GW_OPTION_COLUMNS,
    GW_OPTION_CRS,
    GW_OPTION_COUNT,
    GW_OPTIONS
} gw_option;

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

struct gw_question {
    gw_question_kind kind;
    gw_arena *arena;
    gw_setting of[GW_OPTIONS];
    gw_text *ids; /* Each has a NUL after it. */
    size_t id_count, id_capacity;
};

/* What an option is called in a URL; NULL if the server does not take it there. */
const char *gw_option_parameter(const gw_question_option *option);

/* The server reads these itself, as OGC API has rules for them, such as the order of axes. */
bool gw_option_is_the_servers(const gw_question_option *option);

bool gw_question_is_grouped(const gw_question *question);

/* All but its zones. */
gw_grouping gw_question_grouping(const gw_question *question);

static inline const int64_t *gw_question_integer(const gw_question *question, gw_option option)
{
    return question->of[option].text ? &question->of[option].integer : NULL;
}

#endif
