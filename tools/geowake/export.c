#include "geowake/commands.h"
#include "geowake/readers.h"

#include <inttypes.h>

typedef struct {
    const char *directory;
    optional_integer from, to;
} request;

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static gw_status export_type(gw_type *type, void *ctx, gw_error *err)
{
    const request *r = ctx;
    const gw_export_options options = {if_given(&r->from), if_given(&r->to)};
    gw_export_report done;
    const gw_status status = gw_type_export(type, r->directory, &options, &done, err);
    if (status != GW_OK) return status;
    say("Wrote %" PRIu64 " version%s of %" PRIu64 " day%s to %s. Days unchanged: %" PRIu64
        ", removed: %" PRIu64 ".",
        done.rows, plural(done.rows), done.days_written, plural(done.days_written), r->directory,
        done.days_unchanged, done.days_removed);
    if (done.rows_erased)
        say("Took %" PRIu64 " erased version%s out of earlier files.", done.rows_erased,
            plural(done.rows_erased));
    if (done.files_converted)
        say("Gave %" PRIu64 " earlier file%s the type's present columns.", done.files_converted,
            plural(done.files_converted));
    if (done.days_kept)
        say("The files of %" PRIu64 " day%s hold versions that the history no longer has, and are "
            "kept.",
            done.days_kept, plural(done.days_kept));
    say_basis(done.basis, type);
    return GW_OK;
}

int run_export(int argc, char **argv)
{
    request r = {0};
    const option options[] = {
        {"from", "TIME", read_time, &r.from, "begin with the day of this time, in UTC"},
        {"to", "TIME", read_time, &r.to, "end with the day of this time, and take all of it"},
        {0},
    };
    const usage how = {
        .command = "geowake export",
        .arguments = "TYPE DIR",
        .least = 2,
        .most = 2,
        .about =
            "Writes the history to DIR as GeoParquet, in a folder for each day. Run it again,\n"
            "and it writes only the days that are new or have changed.",
        .example = "geowake export ships lake/ships --from -7d",
        .options = options};
    const command_line line = parse_command_line(&how, argc, argv);
    check_span(how.command, &r.from, &r.to);
    r.directory = line.arguments[1];
    return act_on_types(&line, export_type, &r);
}
