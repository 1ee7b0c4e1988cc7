/* history and track. */
#include "geowake/commands.h"
#include "geowake/readers.h"

#include <inttypes.h>

typedef struct {
    gw_history_query query;
    gw_output_options output;
    optional_integer from, to, limit;
    gw_basis basis;
    bool count, line;
} request;

typedef struct {
    gw_output *output; /* NULL if they are only counted. */
    uint64_t count;
} versions;

static bool take_version(const gw_feature *feature, void *ctx)
{
    versions *found = ctx;
    found->count++;
    return !found->output || gw_output_visit(feature, found->output);
}

/* An empty track is more often a mistyped id than an answer. */
static void say_none(gw_type *type, const request *r, const char *what)
{
    say("%s holds no %s of '%s'%s.", gw_type_schema(type)->name, what, r->query.id,
        r->from.given || r->to.given ? " in that span" : "");
}

static gw_status print_versions(gw_type *type, void *ctx, gw_error *err)
{
    request *r = ctx;
    versions found = {0};
    r->output.with_time = true;
    gw_status status =
        r->count ? GW_OK : gw_output_open(gw_type_schema(type), &r->output, &found.output, err);
    if (status == GW_OK) status = gw_type_history(type, &r->query, take_version, &found, err);
    if (status == GW_OK && r->count) printf("%" PRIu64 "\n", found.count);
    if (status == GW_OK && !r->count) status = gw_output_finish(found.output, err);
    if (status == GW_OK && r->query.id && found.count == 0) say_none(type, r, "version");
    if (status == GW_OK) say_basis(r->basis, type);
    gw_output_free(found.output);
    return status;
}

static gw_status print_line(gw_type *type, void *ctx, gw_error *err)
{
    const request *r = ctx;
    gw_track *track;
    gw_status status = gw_type_track(type, &r->query, &track, err);
    if (status != GW_OK) return status;
    const gw_feature *line = gw_track_feature(track);
    gw_output *output = NULL;
    status = gw_output_open(gw_track_schema(track), &r->output, &output, err);
    if (status == GW_OK && line) status = gw_output_add(output, line, err);
    if (status == GW_OK) status = gw_output_finish(output, err);
    if (status == GW_OK && !line) say_none(type, r, "position");
    if (status == GW_OK) say_basis(r->basis, type);
    gw_output_free(output);
    gw_track_free(track);
    return status;
}

/* Reads the options that both commands take, and one more. */
static command_line parse_request(usage how, option own, int argc, char **argv, request *r)
{
    const option options[] = {
        {"from", "TIME", read_time, &r->from, "from this time on; default the earliest held"},
        {"to", "TIME", read_time, &r->to, "up to and including this time; default now"},
        own,
        {"limit", "N", read_count, &r->limit, "only the first N versions"},
        {"columns", "A,B", read_text, &r->output.columns,
         "only these attributes, with the id and the time"},
        {"crs", "CRS", read_text, &r->query.crs, "of the coordinates given and printed"},
        format_option(&r->output.format),
        {"count", NULL, read_flag, &r->count, "print only how many versions there are"},
        only_partitions_option(),
        {0},
    };
    how.options = options;
    const command_line line = parse_command_line(&how, argc, argv);
    check_span(how.command, &r->from, &r->to);
    r->query.from_ms = if_given(&r->from);
    r->query.to_ms = if_given(&r->to);
    r->query.limit = (size_t)r->limit.value;
    r->output.crs = r->query.crs;
    r->output.basis = r->query.basis = &r->basis;
    return line;
}

int run_history(int argc, char **argv)
{
    const usage how = {
        .command = "geowake history",
        .arguments = "TYPE [FILTER]",
        .least = 1,
        .most = 2,
        .about = "Prints every version that matches, in order of time, also of features that have\n"
                 "been deleted since. FILTER is CQL2, ECQL or @FILE.",
        .example = "geowake history ships --from -1h --to -30m --bbox -74.05,40.65,-74.0,40.7"};
    request r = {0};
    optional_numbers bbox = {0};
    const option own = {"bbox", "W,S,E,N", read_box, &bbox, "only versions that meet this box"};
    const command_line line = parse_request(how, own, argc, argv, &r);
    const gw_box box = box_of(&bbox);
    r.query.box = bbox.given ? &box : NULL;

    gw_error err;
    gw_filter *filter = NULL;
    if (line.count > 1 && read_filter(line.arguments[1], &filter, &err) != GW_OK)
        return exit_status(err.status, &err);
    r.query.filter = filter;
    const int result = act_on_types(&line, print_versions, &r);
    gw_filter_free(filter);
    return result;
}

int run_track(int argc, char **argv)
{
    const usage how = {.command = "geowake track",
                       .arguments = "TYPE ID",
                       .least = 2,
                       .most = 2,
                       .about = "Prints one feature's versions in order of time, or as one line.",
                       .example = "geowake track ships 367000140 --from -1h --line"};
    request r = {0};
    const option own = {"line", NULL, read_flag, &r.line,
                        "one row: the line, and the distance run in metres"};
    const command_line line = parse_request(how, own, argc, argv, &r);
    if (r.line && r.count)
        exit_wrong_usage(how.command, "--count cannot go with --line, which has the column points");
    r.query.id = line.arguments[1];
    return act_on_types(&line, r.line ? print_line : print_versions, &r);
}
