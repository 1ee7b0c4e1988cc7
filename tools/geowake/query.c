/* query, history and track. Their options are the library's. */
#include "geowake/commands.h"
#include "geowake/readers.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_OPTIONS = 64 };

typedef struct {
    gw_question *question;
    gw_output_format format;
    bool explains;
    const char *tracked; /* The id of a track, if it has just one. */
    bool has_span, has_condition, is_line;
    gw_output *output;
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

static bool print_row(const gw_feature *feature, void *ctx)
{
    return gw_output_visit(feature, ((request *)ctx)->output);
}

static gw_status finish_output(void *ctx, gw_error *err)
{
    return gw_output_finish(((request *)ctx)->output, err);
}

static gw_status print_answer(gw_type *type, void *ctx, gw_error *err)
{
    request *r = ctx;
    if (r->explains) return gw_type_explain(type, r->question, stdout, err);
    gw_answer answer;
    const gw_receiver printer = {open_output, print_row, finish_output, .ctx = r};
    const gw_status status = gw_type_ask(type, r->question, &printer, &answer, err);
    gw_output_free(r->output);
    if (status != GW_OK) return status;
    if (answer.is_count) printf("%" PRIu64 "\n", answer.count);
    /* An empty track is more often a mistyped id than an answer. */
    if (r->tracked && !r->has_condition && answer.count == 0)
        say("%s holds no %s of '%s'%s.", gw_type_schema(type)->name,
            r->is_line ? "position" : "version", r->tracked, r->has_span ? " in that span" : "");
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
    const int result =
        status == GW_OK ? act_on_types(&line, print_answer, &r) : exit_status(status, &err);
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
                       .arguments = "TYPE ID...",
                       .least = 2,
                       .most = ANY_NUMBER,
                       .about = "Prints features' versions in order of time, or a line for each.",
                       .example = "geowake track ships 367000140 --from -1h --line"};
    return ask(GW_ASK_TRACK, how, argc, argv);
}
