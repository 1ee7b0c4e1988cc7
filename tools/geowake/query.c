#include "geowake/commands.h"
#include "geowake/readers.h"

#include <inttypes.h>

typedef struct {
    gw_query query;
    gw_replay_options replay;
    gw_grouping grouping;
    gw_output_options output;
    gw_basis basis;
    bool count, explain;
} request;

static bool is_grouped(const request *r)
{
    return r->grouping.by || r->grouping.measures;
}

static gw_status print_rows(gw_view *view, const request *r, gw_error *err)
{
    gw_groups *groups = NULL;
    gw_output *output = NULL;
    gw_status status =
        is_grouped(r) ? gw_view_group(view, &r->query, &r->grouping, &groups, err) : GW_OK;
    if (status == GW_OK)
        status = gw_output_open(groups ? gw_groups_schema(groups) : gw_view_schema(view),
                                &r->output, &output, err);
    if (status == GW_OK && groups)
        gw_groups_each(groups, gw_output_visit, output);
    else if (status == GW_OK)
        status = gw_view_query(view, &r->query, gw_output_visit, output, err);
    if (status == GW_OK) status = gw_output_finish(output, err);
    gw_output_free(output);
    gw_groups_free(groups);
    return status;
}

static gw_status print_count(gw_view *view, const request *r, gw_error *err)
{
    uint64_t count;
    const gw_status status = gw_view_count(view, &r->query, &count, err);
    if (status == GW_OK) printf("%" PRIu64 "\n", count);
    return status;
}

static gw_status print_plan(gw_view *view, const request *r, gw_error *err)
{
    return is_grouped(r) ? gw_view_explain_groups(view, &r->query, &r->grouping, stdout, err)
                         : gw_view_explain(view, &r->query, stdout, err);
}

static gw_status answer(gw_type *type, void *ctx, gw_error *err)
{
    request *r = ctx;
    gw_view *view;
    gw_status status = gw_view_open_replay(type, &r->replay, &view, err);
    if (status != GW_OK) return status;
    r->basis = gw_view_basis(view);
    r->output.basis = &r->basis;
    status = r->explain ? print_plan(view, r, err)
             : r->count ? print_count(view, r, err)
                        : print_rows(view, r, err);
    if (status == GW_OK) say_basis(r->basis, type);
    gw_view_close(view);
    return status;
}

static int filter_and_answer(const command_line *line, request *r)
{
    gw_error err;
    gw_filter *filter = NULL;
    gw_status status = line->count > 1 ? read_filter(line->arguments[1], &filter, &err) : GW_OK;
    const int64_t *log_time = filter ? gw_filter_log_time(filter) : NULL;
    if (log_time && r->replay.log_time_ms && *log_time != *r->replay.log_time_ms)
        status = fail(&err, GW_ERR_INVALID,
                      "--log-time and the filter's " GW_LOG_TIME_ATTRIBUTE " are different times");
    if (log_time) r->replay.log_time_ms = log_time;
    r->query.filter = filter;
    const int result = status == GW_OK ? act_on_types(line, answer, r) : exit_status(status, &err);
    gw_filter_free(filter);
    return result;
}

int run_query(int argc, char **argv)
{
    request r = {0};
    optional_integer at = {0}, log_time = {0}, read_behind = {0}, limit = {0};
    optional_numbers bbox = {0}, near = {0}, within = {0};
    const option options[] = {
        {"at", "TIME", read_time, &at, "the state at this time; default now"},
        {"log-time", "TIME", read_time, &log_time, "as the log knew it at this time"},
        {"read-behind", "DURATION", read_duration, &read_behind,
         "hide features that were silent for longer"},
        {"id", "ID", read_text, &r.query.id, "only this feature"},
        {"bbox", "W,S,E,N", read_box, &bbox, "only features that meet this box"},
        {"near", "X,Y", read_point, &near, "nearest first, with the distance in metres"},
        {"within", "DISTANCE", read_distance, &within, "with --near: no farther, as in 2km"},
        {"sort", "A,-B", read_text, &r.query.sort, "by attributes, fid or distance; - reverses"},
        {"limit", "N", read_count, &limit, "at most this many rows"},
        {"columns", "A,B", read_text, &r.output.columns, "only these attributes, after the id"},
        {"crs", "CRS", read_text, &r.query.crs, "of the coordinates given and printed"},
        format_option(&r.output.format),
        {"count", NULL, read_flag, &r.count, "print only how many match"},
        {"group-by", "A,B", read_text, &r.grouping.by, "one row for each group, with its count"},
        {"aggregate", "LIST", read_text, &r.grouping.measures,
         "count, min(A), max(A), mean(A) or sum(A), with commas between"},
        {"explain", NULL, read_flag, &r.explain, "print how the query would run"},
        only_partitions_option(),
        {0},
    };
    const usage how = {
        "geowake query",
        "TYPE [FILTER]",
        1,
        2,
        "Prints the features that match, now or at a past time. FILTER is CQL2, ECQL or @FILE.\n"
        "A TIME is ISO 8601 (UTC unless it says otherwise), epoch milliseconds, or relative: -5m.",
        "geowake query ships 'sog > 5' --at -10m --near -74.02,40.68 --within 2km --limit 5",
        options};
    const command_line line = parse_command_line(&how, argc, argv);
    if (within.given && !near.given) exit_wrong_usage(how.command, "--within needs --near");
    if (read_behind.given && read_behind.value == 0)
        exit_wrong_usage(how.command, "--read-behind must be more than 0");
    if (r.count && r.grouping.measures)
        exit_wrong_usage(how.command, "--count cannot go with --aggregate: list count there");
    if (r.grouping.by) r.count = false; /* Each group has its count. */

    const gw_box box = box_of(&bbox);
    const gw_point point = {near.values[0], near.values[1]};
    r.query.box = bbox.given ? &box : NULL;
    r.query.near = near.given ? &point : NULL;
    r.query.within_m = within.given ? within.values : NULL;
    r.query.limit = (size_t)limit.value;
    r.replay = (gw_replay_options){if_given(&at), if_given(&log_time), read_behind.value};
    r.output.crs = r.query.crs;
    r.output.without_id = is_grouped(&r);
    r.output.with_distance = near.given && !is_grouped(&r);
    return filter_and_answer(&line, &r);
}
