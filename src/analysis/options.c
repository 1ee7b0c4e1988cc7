/* The one table of query options. */
#include "analysis/question.h"
#include "base/arena.h"
#include "base/text.h"

#include <stdlib.h>

typedef gw_status reader(gw_setting *setting, gw_error *err);

static gw_status read_time(gw_setting *setting, gw_error *err)
{
    return gw_time_parse(setting->text, &setting->integer, err);
}

static gw_status read_duration(gw_setting *setting, gw_error *err)
{
    const gw_status status = gw_duration_parse(setting->text, &setting->integer, err);
    return status == GW_OK && setting->integer == 0
               ? gw_fail(err, GW_ERR_INVALID, "it must be more than 0")
               : status;
}

static gw_status read_distance(gw_setting *setting, gw_error *err)
{
    return gw_distance_parse(setting->text, &setting->real, err);
}

static gw_status refuse(const gw_setting *setting, const char *expected, gw_error *err)
{
    return gw_fail(err, GW_ERR_INVALID, "'%.*s' is not %s", GW_QUOTED(gw_text_of(setting->text)),
                   expected);
}

static gw_status read_count(gw_setting *setting, gw_error *err)
{
    return gw_integer_parse(gw_text_of(setting->text), &setting->integer) && setting->integer > 0
               ? GW_OK
               : refuse(setting, "a whole number from 1 up", err);
}

static gw_status read_size(gw_setting *setting, gw_error *err)
{
    return gw_real_parse(gw_text_of(setting->text), &setting->real) && setting->real > 0
               ? GW_OK
               : refuse(setting, "a number above 0, in the units of the coordinates", err);
}

static gw_status read_flag(gw_setting *setting, gw_error *err)
{
    setting->integer = strcmp(setting->text, "true") == 0;
    return setting->integer || strcmp(setting->text, "false") == 0
               ? GW_OK
               : refuse(setting, "true or false", err);
}

static gw_status read_box(gw_setting *setting, gw_error *err)
{
    return gw_box_parse(setting->text, &setting->box, err);
}

static gw_status read_point(gw_setting *setting, gw_error *err)
{
    double n[2];
    if (gw_reals_parse(setting->text, n, 2) != 2)
        return refuse(setting, "two numbers: x,y (longitude first)", err);
    setting->point = (gw_point){n[0], n[1]};
    return GW_OK;
}

enum {
    QUERY = 1 << GW_ASK_QUERY,
    HISTORY = 1 << GW_ASK_HISTORY,
    TRACK = 1 << GW_ASK_TRACK,
    ALL = QUERY | HISTORY | TRACK,
    THE_SERVERS = 1 << 8
};

typedef struct {
    gw_question_option option;
    const char *parameter;
    reader *read; /* NULL for plain text. */
    int flags;
} row;

/* clang-format off */
static const row ROWS[GW_OPTIONS] = {
    [GW_OPTION_FILTER] = {{"filter", "FILTER", "CQL2 or ECQL"},
        "filter", NULL, QUERY | HISTORY | THE_SERVERS},
    [GW_OPTION_AT] = {{"at", "TIME", "the state at this time; default now"},
        "at", read_time, QUERY | THE_SERVERS},
    [GW_OPTION_LOG_TIME] = {{"log-time", "TIME", "as the log knew it at this time"},
        "log-time", read_time, QUERY | THE_SERVERS},
    [GW_OPTION_READ_BEHIND] = {{"read-behind", "DURATION", "hide features that were silent for longer"},
        "read-behind", read_duration, QUERY | THE_SERVERS},
    [GW_OPTION_FROM] = {{"from", "TIME", "from this time on; default the earliest held"},
        "from", read_time, HISTORY | TRACK | THE_SERVERS},
    [GW_OPTION_TO] = {{"to", "TIME", "up to and including this time; default now"},
        "to", read_time, HISTORY | TRACK | THE_SERVERS},
    [GW_OPTION_ID] = {{"id", "ID", "only this feature; may repeat"},
        NULL, NULL, ALL},
    [GW_OPTION_BBOX] = {{"bbox", "W,S,E,N", "only what meets this box"},
        "bbox", read_box, QUERY | HISTORY | THE_SERVERS},
    [GW_OPTION_NEAR] = {{"near", "X,Y", "nearest first, with the distance in metres"},
        "near", read_point, QUERY | THE_SERVERS},
    [GW_OPTION_WITHIN] = {{"within", "DISTANCE", "with near: no farther, as in 2km"},
        "within", read_distance, QUERY | THE_SERVERS},
    [GW_OPTION_LINE] = {{"line", NULL, "one row: the line, and the distance run in metres"},
        NULL, read_flag, TRACK},
    [GW_OPTION_GROUP_BY] = {{"group-by", "A,B", "one row for each group of these attributes, or of fid"},
        "group-by", NULL, QUERY | HISTORY},
    [GW_OPTION_AGGREGATE] = {{"aggregate", "LIST",
        "count, and count, distinct, sum, mean, median, min, max, first or last of an attribute"},
        "aggregate", NULL, QUERY | HISTORY},
    [GW_OPTION_EVERY] = {{"every", "DURATION", "group by time, in buckets of this length"},
        "every", read_duration, QUERY | HISTORY},
    [GW_OPTION_TIME_ZONE] = {{"time-zone", "ZONE", "of the buckets, such as Europe/Oslo; default UTC"},
        "time-zone", NULL, QUERY | HISTORY},
    [GW_OPTION_GRID] = {{"grid", "SIZE", "group by square cells with this side, such as 0.01 degrees"},
        "grid", read_size, QUERY | HISTORY},
    [GW_OPTION_ZONES] = {{"zones", "TYPE", "group by the features of this type that hold each version"},
        "zones", NULL, HISTORY},
    [GW_OPTION_SORT] = {{"sort", "A,-B", "the order, by columns; - reverses one"},
        "sortby", NULL, QUERY | HISTORY},
    [GW_OPTION_LIMIT] = {{"limit", "N", "at most this many rows"},
        "limit", read_count, ALL},
    [GW_OPTION_COLUMNS] = {{"columns", "A,B", "only these attributes"},
        "properties", NULL, ALL | THE_SERVERS},
    [GW_OPTION_CRS] = {{"crs", "CRS", "of the coordinates in the question and the answer"},
        "crs", NULL, ALL | THE_SERVERS},
    [GW_OPTION_COUNT] = {{"count", NULL, "give only how many match"},
        NULL, read_flag, ALL},
};
/* clang-format on */

const gw_question_option *gw_question_option_at(gw_question_kind kind, size_t index)
{
    for (const row *r = ROWS; r < ROWS + GW_OPTIONS; r++)
        if (r->flags & 1 << kind && index-- == 0) return &r->option;
    return NULL;
}

const char *gw_option_parameter(const gw_question_option *option)
{
    return ((const row *)option)->parameter;
}

bool gw_option_is_the_servers(const gw_question_option *option)
{
    return ((const row *)option)->flags & THE_SERVERS;
}

gw_status gw_question_new(gw_question_kind kind, gw_question **question, gw_error *err)
{
    if (!question || (size_t)kind > GW_ASK_TRACK)
        return gw_fail(err, GW_ERR_INVALID, "question: it is NULL, or of no known kind");
    gw_arena *arena = gw_arena_new();
    *question = arena ? gw_arena_alloc(arena, sizeof **question) : NULL;
    if (!*question) {
        gw_arena_free(arena);
        return gw_fail_memory(err);
    }
    **question = (gw_question){kind, .arena = arena};
    return GW_OK;
}

void gw_question_free(gw_question *question)
{
    if (!question) return;
    free(question->ids);
    gw_arena_free(question->arena);
}

gw_status gw_question_set(gw_question *question, const char *name, const char *text, gw_error *err)
{
    if (!question || !name || !text) return gw_fail(err, GW_ERR_INVALID, "an argument is NULL");
    size_t i = 0;
    while (i < GW_OPTIONS &&
           !(ROWS[i].flags & 1 << question->kind && strcmp(name, ROWS[i].option.name) == 0))
        i++;
    if (i == GW_OPTIONS) return gw_fail(err, GW_ERR_INVALID, "there is no such option here");
    gw_setting setting = {.text = gw_arena_string(question->arena, text)};
    if (!setting.text || (i == GW_OPTION_ID && !GW_RESERVE(question->ids, question->id_capacity,
                                                           question->id_count + 1)))
        return gw_fail_memory(err);
    if (i == GW_OPTION_ID) question->ids[question->id_count++] = gw_text_of(setting.text);
    const gw_status status = ROWS[i].read ? ROWS[i].read(&setting, err) : GW_OK;
    if (status == GW_OK) question->of[i] = setting;
    return status;
}

bool gw_question_is_grouped(const gw_question *question)
{
    for (int i = GW_OPTION_GROUP_BY; i <= GW_OPTION_ZONES; i++)
        if (question->of[i].text) return true;
    return false;
}

gw_grouping gw_question_grouping(const gw_question *question)
{
    const gw_setting *of = question->of;
    return (gw_grouping){.by = of[GW_OPTION_GROUP_BY].text,
                         .measures = of[GW_OPTION_AGGREGATE].text,
                         .every_ms = of[GW_OPTION_EVERY].integer,
                         .time_zone = of[GW_OPTION_TIME_ZONE].text,
                         .grid = of[GW_OPTION_GRID].real,
                         .grid_crs = of[GW_OPTION_CRS].text};
}

static const char *find_clash(const gw_question *question)
{
    const gw_setting *of = question->of;
    if (of[GW_OPTION_WITHIN].text && !of[GW_OPTION_NEAR].text)
        return "within needs near, the point to measure from";
    if (of[GW_OPTION_COUNT].integer && of[GW_OPTION_AGGREGATE].text)
        return "count cannot go with aggregate: list count there";
    if (of[GW_OPTION_COUNT].integer && of[GW_OPTION_LINE].integer)
        return "count cannot go with line, which has the column points";
    if (of[GW_OPTION_FROM].text && of[GW_OPTION_TO].text &&
        of[GW_OPTION_TO].integer < of[GW_OPTION_FROM].integer)
        return "to is before from";
    return question->kind == GW_ASK_TRACK && !question->id_count ? "a track needs an id" : NULL;
}

gw_status gw_question_check(const gw_question *question, gw_error *err)
{
    const char *clash = question ? find_clash(question) : "question is NULL";
    return clash ? gw_fail(err, GW_ERR_INVALID, "%s", clash) : GW_OK;
}
