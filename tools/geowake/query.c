/* query, history, track and the questions about movement. Their options are the library's. */
#include "geowake/commands.h"
#include "geowake/movement_job.h"
#include "geowake/readers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_OPTIONS = 64, QUIET_SECONDS = 1 };

typedef struct {
    gw_question *question;
    gw_output_format format;
    bool explains;
    const char *tracked; /* The id of a track, if it has just one. */
    bool has_span, has_condition, is_line;
    gw_output *output;
    movement_job job;
    time_t began;
    bool shows_progress, has_printed;
} request;

typedef struct {
    request *of;
    const char *name;
} setting;

static gw_status read_setting(const char *text, void *target, gw_error *err)
{
    const setting *chosen = target;
    chosen->of->has_span |= strcmp(chosen->name, "from") == 0 || strcmp(chosen->name, "to") == 0;
    chosen->of->has_condition |= !strcmp(chosen->name, "filter") || !strcmp(chosen->name, "bbox") ||
                                 !strcmp(chosen->name, "log-time");
    chosen->of->is_line |= strcmp(chosen->name, "line") == 0;
    if (strcmp(chosen->name, "columns") == 0) chosen->of->job.output.columns = text;
    if (strcmp(chosen->name, "crs") == 0) chosen->of->job.output.crs = text;
    return gw_question_set(chosen->of->question, chosen->name, text, err);
}

static gw_status open_output(const gw_schema *schema, const gw_output_options *options, void *ctx,
                             gw_error *err)
{
    request *r = ctx;
    gw_output_options chosen = *options;
    chosen.format = r->format;
    return gw_output_open(schema, &chosen, &r->output, err);
}

static gw_status finish_output(void *ctx, gw_error *err)
{
    return gw_output_finish(((request *)ctx)->output, err);
}

static void clear_progress(request *r)
{
    if (r->shows_progress) fputs("\r\033[K", stderr);
    r->shows_progress = false;
}

/* Rows that go to the same terminal show the progress themselves. */
static void show_progress(double done, void *ctx)
{
    request *r = ctx;
    clear_progress(r);
    r->shows_progress = done < 1 && time(NULL) - r->began > QUIET_SECONDS &&
                        isatty(STDERR_FILENO) && !(r->has_printed && isatty(STDOUT_FILENO));
    if (r->shows_progress) fprintf(stderr, "Read %.0f%% of the span.", 100 * done);
}

static bool print_row(const gw_feature *feature, void *ctx)
{
    request *r = ctx;
    r->has_printed = true;
    clear_progress(r);
    return gw_output_visit(feature, r->output);
}

static gw_status print_answer(gw_type *type, void *ctx, gw_error *err)
{
    request *r = ctx;
    if (r->explains) return gw_type_explain(type, r->question, stdout, err);
    gw_answer answer;
    const gw_receiver printer = {open_output, print_row, finish_output, .ctx = r,
                                 .progress = show_progress};
    r->began = time(NULL);
    const gw_status status = gw_type_ask(type, r->question, &printer, &answer, err);
    clear_progress(r);
    gw_output_free(r->output);
    if (status != GW_OK) return status;
    /* Only the answer tells, since a count of groups has rows. */
    if (answer.is_count && r->format == GW_OUTPUT_PARQUET)
        return fail(err, GW_ERR_INVALID,
                    "--count prints one number, so it takes no --format parquet");
    if (answer.is_count) printf("%" PRIu64 "\n", answer.count);
    /* An empty track is more often a mistyped id than an answer. */
    if (r->tracked && !r->has_condition && answer.count == 0)
        say("%s holds no %s of '%s'%s.", gw_type_schema(type)->name,
            r->is_line ? "position" : "version", r->tracked, r->has_span ? " in that span" : "");
    say_left_out(&answer.left_out);
    say_basis(answer.basis, type);
    return GW_OK;
}

/* An argument after the type is a track's id, and otherwise a filter. */
static gw_status take_argument(request *r, gw_question_kind kind, const char *argument,
                               gw_error *err)
{
    if (kind == GW_ASK_TRACK) return gw_question_set(r->question, "id", argument, err);
    char *filter = NULL;
    gw_status status = read_filter_text(argument, &filter, err);
    if (status == GW_OK) status = gw_question_set(r->question, "filter", filter, err);
    free(filter);
    return status;
}

static int ask(gw_question_kind kind, usage how, int argc, char **argv)
{
    request r = {0};
    gw_error err;
    gw_status status = gw_question_new(kind, &r.question, &err);
    if (status != GW_OK) return exit_status(status, &err);
    setting settings[MOST_OPTIONS];
    option options[MOST_OPTIONS] = {0}, *next = options;
    const gw_question_option *known;
    for (size_t i = 0; (known = gw_question_option_at(kind, i)); i++) {
        if (strcmp(known->name, kind == GW_ASK_TRACK ? "id" : "filter") == 0) continue;
        settings[i] = (setting){&r, known->name};
        *next++ =
            (option){known->name, known->placeholder, read_setting, &settings[i], known->help};
    }
    if (kind >= GW_ASK_TRIPS) next = add_job_options(&r.job, next);
    *next++ = format_option(&r.format);
    if (kind == GW_ASK_QUERY)
        *next++ =
            (option){"explain", NULL, read_flag, &r.explains, "print how the query would run"};
    *next = only_partitions_option();
    how.options = options;
    const command_line line = parse_command_line(&how, argc, argv);
    for (int i = 1; status == GW_OK && i < line.count; i++)
        status = take_argument(&r, kind, line.arguments[i], &err);
    if (kind == GW_ASK_TRACK && line.count == 2) r.tracked = line.arguments[1];
    if (status == GW_OK && gw_question_check(r.question, &err) != GW_OK)
        exit_wrong_usage(how.command, "%s", err.message);
    check_format(how.command, r.format, r.job.options.follow, r.job.options.into);
    if (r.explains && r.format == GW_OUTPUT_PARQUET)
        exit_wrong_usage(how.command, "--explain prints text, so it takes no --format parquet");
    r.job.output.format = r.format;
    const int result = status != GW_OK  ? exit_status(status, &err)
                       : is_job(&r.job) ? run_movement_job(&r.job, r.question, &line)
                                        : act_on_types(&line, print_answer, &r);
    gw_question_free(r.question);
    return result;
}

int run_query(int argc, char **argv)
{
    const usage how = {
        .command = "geowake query",
        .arguments = "TYPE [FILTER]",
        .least = 1,
        .most = 2,
        .about = "Prints the features that match, now or at a past time. FILTER is CQL2, ECQL or "
                 "@FILE.\n"
                 "A TIME is ISO 8601 (UTC unless it says otherwise), epoch milliseconds, or "
                 "relative: -5m.",
        .example =
            "geowake query ships 'sog > 5' --at -10m --near -74.02,40.68 --within 2km --limit 5"};
    return ask(GW_ASK_QUERY, how, argc, argv);
}

int run_history(int argc, char **argv)
{
    const usage how = {
        .command = "geowake history",
        .arguments = "TYPE [FILTER]",
        .least = 1,
        .most = 2,
        .about = "Prints every version that matches, in order of time, also of features that have\n"
                 "been deleted since; or groups them. FILTER is CQL2, ECQL or @FILE.",
        .example =
            "geowake history ships --from -7d --every 1d --aggregate 'distinct(fid),mean(sog)'"};
    return ask(GW_ASK_HISTORY, how, argc, argv);
}

int run_track(int argc, char **argv)
{
    const usage how = {.command = "geowake track",
                       .arguments = "TYPE [ID...]",
                       .least = 1,
                       .most = ANY_NUMBER,
                       .about = "Prints features' versions in order of time, or a line for each.\n"
                                "With --line and no ID, every feature gets one.",
                       .example = "geowake track ships 367000140 --from -1h --line"};
    return ask(GW_ASK_TRACK, how, argc, argv);
}

static int ask_movement(gw_question_kind kind, const char *command, const char *about,
                        const char *example, int argc, char **argv)
{
    return ask(kind, (usage){command, "TYPE [FILTER]", 1, 2, about, example, NULL}, argc, argv);
}

#define MOVEMENT_TERMS                                                                             \
    "\nFILTER chooses the fixes, and is CQL2, ECQL or @FILE. Distances are in metres, and\n"       \
    "durations in seconds."

int run_trips(int argc, char **argv)
{
    return ask_movement(
        GW_ASK_TRIPS, "geowake trips",
        "Prints each feature's journeys from one stop or silence to the next." MOVEMENT_TERMS,
        "geowake trips buses --from -1d --sort -distance --limit 10", argc, argv);
}

int run_stops(int argc, char **argv)
{
    return ask_movement(GW_ASK_STOPS, "geowake stops",
                        "Prints where and when features stayed in one place." MOVEMENT_TERMS,
                        "geowake stops ships --stop-duration 1h --format geojson", argc, argv);
}

int run_distance(int argc, char **argv)
{
    return ask_movement(GW_ASK_DISTANCE, "geowake distance",
                        "Prints how far and how long each feature moved, outside stops and "
                        "silences." MOVEMENT_TERMS,
                        "geowake distance vans --from -7d --every 1d --time-zone Europe/Oslo", argc,
                        argv);
}

int run_visits(int argc, char **argv)
{
    return ask_movement(GW_ASK_VISITS, "geowake visits",
                        "Prints the times that features spent in zones, the features of another "
                        "type." MOVEMENT_TERMS,
                        "geowake visits ships --zones ports --from -7d", argc, argv);
}

int run_encounters(int argc, char **argv)
{
    return ask_movement(
        GW_ASK_ENCOUNTERS, "geowake encounters",
        "Prints the times that two features spent near each other, and how near they came.\n"
        "With --id, it gives the encounters of those features with any other." MOVEMENT_TERMS,
        "geowake encounters ships --within 500m --moving --id 367000140", argc, argv);
}
