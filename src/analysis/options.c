/* The one table of query options. */
#include "aggregate/buckets.h"
#include "analysis/question.h"
#include "base/arena.h"
#include "base/text.h"
#include "base/time.h"

static gw_status read_time(gw_setting *setting, gw_error *err)
{
    return gw_time_parse_at(setting->text, setting->integer, &setting->integer, err);
}

static gw_status read_delay(gw_setting *setting, gw_error *err)
{
    return gw_duration_parse(setting->text, &setting->integer, err);
}

static gw_status read_duration(gw_setting *setting, gw_error *err)
{
    const gw_status status = read_delay(setting, err);
    return status == GW_OK && setting->integer == 0
               ? gw_fail(err, GW_ERR_INVALID, "it must be more than 0")
               : status;
}

static gw_status read_distance(gw_setting *setting, gw_error *err)
{
    return gw_distance_parse(setting->text, &setting->real, err);
}

static gw_status read_length(gw_setting *setting, gw_error *err)
{
    const gw_status status = read_distance(setting, err);
    return status == GW_OK && setting->real == 0
               ? gw_fail(err, GW_ERR_INVALID, "it must be more than 0")
               : status;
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

/* OGC API lets a box have heights, which rule nothing out here. */
static gw_status read_box(gw_setting *setting, gw_error *err)
{
    double n[6];
    const size_t count = gw_reals_parse(setting->text, n, 6);
    if (count != 4 && count != 6)
        return refuse(setting, "four numbers: west,south,east,north", err);
    setting->box = (gw_box){n[0], n[1], n[count / 2], n[count / 2 + 1]};
    return GW_OK;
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
    TRIPS = 1 << GW_ASK_TRIPS,
    STOPS = 1 << GW_ASK_STOPS,
    DISTANCE = 1 << GW_ASK_DISTANCE,
    VISITS = 1 << GW_ASK_VISITS,
    ENCOUNTERS = 1 << GW_ASK_ENCOUNTERS,
    MOVEMENT = TRIPS | STOPS | DISTANCE | VISITS | ENCOUNTERS,
    VERSIONS = QUERY | HISTORY | TRACK,
    ALL = VERSIONS | MOVEMENT
};

/* clang-format off */
const gw_option_row gw_option_rows[GW_OPTIONS] = {
    [GW_OPTION_FILTER] = {{"filter", "FILTER", "CQL2 or ECQL"},
        GW_TOPIC_FILTER, ALL, NULL, "filter"},
    [GW_OPTION_AT] = {{"at", "TIME", "the state at this time; default now"},
        GW_TOPIC_MOMENT, QUERY, read_time, "at"},
    [GW_OPTION_LOG_TIME] = {{"log-time", "TIME", "as the log knew it at this time"},
        GW_TOPIC_MOMENT, VERSIONS, read_time, "log-time"},
    [GW_OPTION_READ_BEHIND] = {{"read-behind", "DURATION", "hide features that were silent for longer"},
        GW_TOPIC_MOMENT, QUERY, read_duration, "read-behind"},
    [GW_OPTION_FROM] = {{"from", "TIME", "from this time on; default the earliest held"},
        GW_TOPIC_SPAN, ALL & ~QUERY, read_time, "from"},
    [GW_OPTION_TO] = {{"to", "TIME", "up to and including this time; default now"},
        GW_TOPIC_SPAN, ALL & ~QUERY, read_time, "to"},
    [GW_OPTION_ID] = {{"id", "ID", "only this feature; may repeat"},
        GW_TOPIC_IDS, VERSIONS, NULL, NULL},
    [GW_OPTION_ID_LIST] = {{"id", "ID,...", "only these features; may repeat"},
        GW_TOPIC_ID_LIST, MOVEMENT, NULL, NULL},
    [GW_OPTION_BBOX] = {{"bbox", "W,S,E,N", "only what meets this box"},
        GW_TOPIC_BOX, VERSIONS, read_box, "bbox"},
    [GW_OPTION_NEAR] = {{"near", "X,Y", "nearest first, with the distance in metres"},
        GW_TOPIC_NEAR, QUERY, read_point, "near"},
    [GW_OPTION_WITHIN] = {{"within", "DISTANCE", "with near: no farther, as in 2km"},
        GW_TOPIC_NEAR, QUERY, read_distance, "within"},
    [GW_OPTION_LINE] = {{"line", NULL, "one row for each feature: its line, and the metres run"},
        GW_TOPIC_LINE, TRACK, read_flag, NULL},
    [GW_OPTION_SIMPLIFY] = {{"simplify", "DISTANCE", "leave out the fixes that the line passes this near"},
        GW_TOPIC_SIMPLIFY, TRACK | TRIPS, read_length, NULL},
    [GW_OPTION_INTERPOLATE] = {{"interpolate", NULL, "with at: where each was then, between its fixes"},
        GW_TOPIC_INTERPOLATE, QUERY, read_flag, NULL},
    [GW_OPTION_APART] = {{"within", "DISTANCE", "how near two features must come, as in 500m"},
        GW_TOPIC_PAIRS, ENCOUNTERS, read_length, "within"},
    [GW_OPTION_WITH] = {{"with", "TYPE", "encounters with the features of this other type"},
        GW_TOPIC_PAIRS, ENCOUNTERS, NULL, "with"},
    [GW_OPTION_MOVING] = {{"moving", NULL, "leave out the pairs that were both stopped throughout"},
        GW_TOPIC_PAIRS, ENCOUNTERS, read_flag, NULL},
    [GW_OPTION_GROUP_BY] = {{"group-by", "A,B", "one row for each group of these attributes, or of fid"},
        GW_TOPIC_GROUPS, QUERY | HISTORY, NULL, "group-by"},
    [GW_OPTION_AGGREGATE] = {{"aggregate", "LIST",
        "count, and count, distinct, sum, mean, median, min, max, first or last of an attribute"},
        GW_TOPIC_GROUPS, QUERY | HISTORY, NULL, "aggregate"},
    [GW_OPTION_EVERY] = {{"every", "DURATION", "group by time, in buckets of this length"},
        GW_TOPIC_BUCKETS, QUERY | HISTORY | DISTANCE, read_duration, "every"},
    [GW_OPTION_TIME_ZONE] = {{"time-zone", "ZONE", "of from, to and buckets, such as Europe/Oslo; default UTC"},
        GW_TOPIC_TIME_ZONE, ALL & ~TRACK, NULL, "time-zone"},
    [GW_OPTION_GRID] = {{"grid", "SIZE", "group by square cells with this side, such as 0.01 degrees"},
        GW_TOPIC_GROUPS, QUERY | HISTORY, read_size, "grid"},
    [GW_OPTION_ZONES] = {{"zones", "TYPE", "group by the features of this type that hold each version"},
        GW_TOPIC_ZONES, HISTORY, NULL, "zones"},
    [GW_OPTION_HOLDERS] = {{"zones", "TYPE", "the type whose features are the zones"},
        GW_TOPIC_HOLDERS, QUERY | VISITS, NULL, NULL},
    [GW_OPTION_MAX_GAP] = {{"max-gap", "DURATION",
        "a longer gap between fixes is a silence; default 5 times the usual, and at least 15m"},
        GW_TOPIC_LEGS | GW_TOPIC_FENCES, ALL & ~HISTORY, read_duration, NULL},
    [GW_OPTION_KEEP_SPIKES] = {{"keep-spikes", NULL, "keep the single fixes that lie far off the track"},
        GW_TOPIC_LEGS, ALL & ~HISTORY, read_flag, NULL},
    [GW_OPTION_STOP_RADIUS] = {{"stop-radius", "DISTANCE", "a stop stays this near its first fix; default 100m"},
        GW_TOPIC_STOPS, MOVEMENT & ~VISITS, read_length, NULL},
    [GW_OPTION_STOP_DURATION] = {{"stop-duration", "DURATION", "a stop lasts at least this long; default 5m"},
        GW_TOPIC_STOPS, MOVEMENT & ~VISITS, read_duration, NULL},
    [GW_OPTION_FENCES] = {{"fences", "TYPE", "the type whose features are the fences"},
        GW_TOPIC_FENCES, 0, NULL, "fences"},
    [GW_OPTION_PROXIMITY] = {{"near", "DISTANCE", "in place of fences: when features come this close together"},
        GW_TOPIC_FENCES, 0, read_length, "near"},
    [GW_OPTION_RADIUS] = {{"radius", "DISTANCE", "fences reach this far around their geometry"},
        GW_TOPIC_FENCES, 0, read_distance, "radius"},
    [GW_OPTION_HOLD] = {{"hold", "DURATION", "an enter or exit must last this long"},
        GW_TOPIC_FENCES, 0, read_delay, "hold"},
    [GW_OPTION_MARGIN] = {{"margin", "DISTANCE", "an exit must go this far past the fence"},
        GW_TOPIC_FENCES, 0, read_distance, "margin"},
    [GW_OPTION_DWELL] = {{"dwell", "DURATION", "report a visit that lasts this long"},
        GW_TOPIC_FENCES, 0, read_delay, "dwell"},
    [GW_OPTION_SILENCES] = {{"silences", NULL, "report a feature that falls silent"},
        GW_TOPIC_FENCES, 0, read_flag, "silences"},
    [GW_OPTION_CARRY] = {{"carry", "A,B", "copy these attributes of the feature to its events"},
        GW_TOPIC_FENCES, 0, NULL, "carry"},
    [GW_OPTION_AS_ARRIVED] = {{"as-arrived", NULL, "take the past as a live run saw it, not in order of time"},
        GW_TOPIC_FENCES, 0, read_flag, "as-arrived"},
    [GW_OPTION_FENCES_OF_THE_TIME] = {{"fences-of-the-time", NULL, "as-arrived, and with the fences as they were"},
        GW_TOPIC_FENCES, 0, read_flag, "fences-of-the-time"},
    [GW_OPTION_BACKFILL] = {{"backfill", "DURATION", "sort only the fixes that were written this long after their time"},
        GW_TOPIC_FENCES, 0, read_delay, "backfill"},
    [GW_OPTION_SORT] = {{"sort", "A,-B", "the order, by columns; - reverses one"},
        GW_TOPIC_SORT, ALL & ~TRACK, NULL, "sortby"},
    [GW_OPTION_LIMIT] = {{"limit", "N", "at most this many rows"},
        GW_TOPIC_LIMIT, ALL, read_count, "limit"},
    [GW_OPTION_COLUMNS] = {{"columns", "A,B", "only these attributes"},
        GW_TOPIC_COLUMNS, ALL, NULL, "properties"},
    [GW_OPTION_CRS] = {{"crs", "CRS", "of the coordinates in the question and the answer"},
        GW_TOPIC_CRS, ALL, NULL, "crs"},
    [GW_OPTION_COUNT] = {{"count", NULL, "give only how many match"},
        GW_TOPIC_COUNT, ALL, read_flag, NULL},
};
/* clang-format on */

const gw_question_option *gw_question_option_at(gw_question_kind kind, size_t index)
{
    for (const gw_option_row *r = gw_option_rows; r < gw_option_rows + GW_OPTIONS; r++)
        if (r->kinds & 1 << kind && index-- == 0) return &r->option;
    return NULL;
}

gw_status gw_question_new(gw_question_kind kind, gw_question **question, gw_error *err)
{
    if (!question || (size_t)kind > GW_ASK_ENCOUNTERS)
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
    if (question) gw_arena_free(question->arena);
}

static bool add_id(gw_question *question, const char *id)
{
    const size_t count = question->id_count;
    if ((count & (count - 1)) == 0) { /* The room doubles. */
        gw_text *ids = gw_arena_alloc(question->arena, (2 * count + 1) * sizeof *ids);
        if (!ids) return false;
        if (count) memcpy(ids, question->ids, count * sizeof *ids);
        question->ids = ids;
    }
    question->ids[question->id_count++] = gw_text_of(id);
    return true;
}

/* An id may hold a comma itself, so the whole counts too. One before a space is part of a name. */
static bool add_id_list(gw_question *question, const char *list)
{
    const char *start = list;
    for (const char *at = list; (at = strchr(at, ',')); at++) {
        if (at[1] == ' ') continue;
        const char *id = gw_arena_copy(question->arena, start, (size_t)(at - start));
        if (!id || !add_id(question, id)) return false;
        start = at + 1;
    }
    return (start == list || add_id(question, start)) && add_id(question, list);
}

/* Reads the ends of the span that name no offset again, by the clocks of the zone. */
static gw_status place_span(gw_question *question, const char *zone, gw_error *err)
{
    gw_buckets clocks;
    const gw_status status = gw_buckets_open(&clocks, 1, zone, err);
    if (status != GW_OK) return status;
    for (gw_setting *end = &question->of[GW_OPTION_FROM]; end <= &question->of[GW_OPTION_TO];
         end++) {
        int64_t clock_ms;
        gw_iso_details details;
        if (!end->text ||
            !gw_time_read_iso(gw_text_trim(gw_text_of(end->text)), &clock_ms, &details) ||
            details.has_zone)
            continue;
        const int64_t time_ms = gw_buckets_time_of_clock(&clocks, clock_ms);
        end->integer = time_ms < GW_TIME_MIN   ? GW_TIME_MIN
                       : time_ms > GW_TIME_MAX ? GW_TIME_MAX
                                               : time_ms;
    }
    gw_buckets_close(&clocks);
    return GW_OK;
}

gw_status gw_question_put(gw_question *question, gw_option option, const char *text, gw_error *err)
{
    const gw_option_row *row = &gw_option_rows[option];
    gw_setting setting = {.text = text};
    if (!text || (option == GW_OPTION_ID && !add_id(question, text)) ||
        (option == GW_OPTION_ID_LIST && !add_id_list(question, text)))
        return gw_fail_memory(err);
    if (row->read == read_time) setting.integer = question->now_ms ? question->now_ms : gw_now_ms();
    const gw_status status = option == GW_OPTION_TIME_ZONE ? place_span(question, text, err)
                             : row->read                   ? row->read(&setting, err)
                                                           : GW_OK;
    if (status != GW_OK) return status;
    question->of[option] = setting;
    question->is_grouped |= row->topic & (GW_TOPIC_GROUPS | GW_TOPIC_BUCKETS | GW_TOPIC_ZONES) &&
                            !gw_asks_movement(question->kind);
    const char *zone = question->of[GW_OPTION_TIME_ZONE].text;
    return zone && row->topic == GW_TOPIC_SPAN ? place_span(question, zone, err) : GW_OK;
}

gw_status gw_question_set(gw_question *question, const char *name, const char *text, gw_error *err)
{
    if (!question || !name || !text) return gw_fail(err, GW_ERR_INVALID, "an argument is NULL");
    for (gw_option i = 0; i < GW_OPTIONS; i++)
        if (gw_option_rows[i].kinds & 1 << question->kind &&
            strcmp(name, gw_option_rows[i].option.name) == 0)
            return gw_question_put(question, i, gw_arena_string(question->arena, text), err);
    return gw_fail(err, GW_ERR_INVALID, "there is no such option here");
}

gw_query gw_question_query(const gw_question *question)
{
    const gw_setting *of = question->of;
    return (gw_query){.id = question->id_count == 1 ? question->ids->data : NULL,
                      .box = of[GW_OPTION_BBOX].text ? &of[GW_OPTION_BBOX].box : NULL,
                      .near = of[GW_OPTION_NEAR].text ? &of[GW_OPTION_NEAR].point : NULL,
                      .within_m = of[GW_OPTION_WITHIN].text ? &of[GW_OPTION_WITHIN].real : NULL,
                      .crs = of[GW_OPTION_CRS].text,
                      .sort = of[GW_OPTION_SORT].text,
                      .limit = (size_t)of[GW_OPTION_LIMIT].integer};
}

gw_status gw_question_moment(const gw_question *question, const gw_filter *filter,
                             gw_replay_options *moment, gw_error *err)
{
    const int64_t *given = gw_question_integer(question, GW_OPTION_LOG_TIME);
    const int64_t *in_filter = gw_filter_log_time(filter);
    *moment = (gw_replay_options){.at_ms = gw_question_integer(question, GW_OPTION_AT),
                                  .log_time_ms = given ? given : in_filter,
                                  .read_behind_ms = question->of[GW_OPTION_READ_BEHIND].integer};
    if (!given || !in_filter || *given == *in_filter) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "the log time and the filter's " GW_LOG_TIME_ATTRIBUTE " are different times");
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
    if (of[GW_OPTION_TIME_ZONE].text && !gw_asks_movement(question->kind) &&
        !of[GW_OPTION_EVERY].text && !of[GW_OPTION_FROM].text && !of[GW_OPTION_TO].text)
        return "a time zone needs every, the length of a bucket, or a span to place";
    const bool has_legs = gw_asks_movement(question->kind) || of[GW_OPTION_LINE].integer ||
                          of[GW_OPTION_INTERPOLATE].integer;
    if (!has_legs && (of[GW_OPTION_MAX_GAP].text || of[GW_OPTION_KEEP_SPIKES].integer ||
                      of[GW_OPTION_SIMPLIFY].text))
        return question->kind == GW_ASK_TRACK ? "simplify, max-gap and keep-spikes need line"
                                              : "max-gap and keep-spikes need interpolate";
    if (of[GW_OPTION_INTERPOLATE].integer && !of[GW_OPTION_AT].text)
        return "interpolate needs at, a time in the past";
    if (gw_question_has_overlay(question) && of[GW_OPTION_LOG_TIME].text)
        return "interpolate and zones cannot go with log-time";
    if (question->kind == GW_ASK_VISITS && !of[GW_OPTION_HOLDERS].text)
        return "visits need zones, the type of the places";
    if (question->kind == GW_ASK_ENCOUNTERS && !of[GW_OPTION_APART].text)
        return "encounters need within, a distance such as 500m";
    return question->kind == GW_ASK_TRACK && !question->id_count && !of[GW_OPTION_LINE].integer
               ? "a track needs an id, or else line for every feature"
               : NULL;
}

gw_status gw_question_check(const gw_question *question, gw_error *err)
{
    const char *clash = question ? find_clash(question) : "question is NULL";
    return clash ? gw_fail(err, GW_ERR_INVALID, "%s", clash) : GW_OK;
}
