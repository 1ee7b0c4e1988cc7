/* ingest: the command line, the progress bar, the rejects file and the summary. */
#include "common/stop.h"
#include "geowake/commands.h"
#include "geowake/readers.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BAR_WIDTH = 30 };

typedef struct {
    bool on_terminal, bar_shown;
    const char *rejects_path;
    FILE *rejects;
    char *header; /* The last one written there. */
} console;

static void erase_bar(console *c)
{
    if (c->bar_shown) fputs("\r\033[K", stderr);
    c->bar_shown = false;
}

static bool show_progress(const gw_ingest_progress *progress, void *ctx)
{
    static const char *const stages[] = {"Surveying", "Loading", "Finishing"};
    console *c = ctx;
    if (c->rejects) fflush(c->rejects);
    if (c->on_terminal) {
        char bar[BAR_WIDTH + 16] = "";
        if (progress->total_bytes) {
            const double share = (double)progress->bytes / (double)progress->total_bytes;
            char done[BAR_WIDTH];
            memset(done, '#', sizeof done);
            snprintf(bar, sizeof bar, "[%-*.*s] %3.0f%% ", BAR_WIDTH, (int)(share * BAR_WIDTH),
                     done, share * 100);
        }
        fprintf(stderr, "\r%-9s %s%" PRIu64 " rows\033[K", stages[progress->stage], bar,
                progress->rows);
        c->bar_shown = true;
    }
    return !stop_requested();
}

static void show_notice(const char *message, void *ctx)
{
    erase_bar(ctx);
    say("%s", message);
}

static void print_mapping(const char *json, void *ctx)
{
    erase_bar(ctx);
    puts(json);
}

static gw_status fail_rejects(const console *c, gw_error *err)
{
    return fail(err, GW_ERR_IO, "cannot write %s: %s", c->rejects_path, strerror(errno));
}

static void write_line(gw_text text, FILE *out)
{
    fwrite(text.data, 1, text.size, out);
    fputc('\n', out);
}

static gw_status keep_rejected(const gw_rejected_row *row, void *ctx, gw_error *err)
{
    console *c = ctx;
    const gw_text header = row->header;
    if (header.size && (!c->header || strlen(c->header) != header.size ||
                        memcmp(c->header, header.data, header.size) != 0)) {
        free(c->header);
        c->header = strndup(header.data, header.size);
        write_line(header, c->rejects);
    }
    write_line(row->text, c->rejects);
    return ferror(c->rejects) ? fail_rejects(c, err) : GW_OK;
}

static gw_status open_rejects(console *c, char **paths, gw_error *err)
{
    struct stat rejects, input;
    const bool exists = stat(c->rejects_path, &rejects) == 0 && S_ISREG(rejects.st_mode);
    for (; exists && *paths; paths++)
        if ((strcmp(*paths, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(*paths, &input)) == 0 &&
            input.st_dev == rejects.st_dev && input.st_ino == rejects.st_ino)
            return fail(err, GW_ERR_INVALID, "--rejects would overwrite the input %s", *paths);
    c->rejects = strcmp(c->rejects_path, "-") == 0 ? fdopen(dup(STDOUT_FILENO), "w")
                                                   : fopen(c->rejects_path, "w");
    return c->rejects ? GW_OK : fail_rejects(c, err);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void say_reason(const gw_reject_count *reason, bool several_inputs)
{
    char places[600] = "";
    size_t size = 0;
    for (uint64_t i = 0; i < reason->count && i < GW_REJECT_PLACES; i++)
        size += (size_t)snprintf(places + size, sizeof places - size, "%s%.80s%s%" PRIu64,
                                 i ? ", " : "", several_inputs ? reason->first[i].input : "",
                                 several_inputs ? ":" : "", reason->first[i].line);
    say("  %s: %" PRIu64 " row%s, line%s %s%s (%s)", reason->reason, reason->count,
        plural(reason->count), plural(reason->count), places,
        reason->count > GW_REJECT_PLACES ? ", ..." : "", reason->first_detail);
}

static void say_summary(const gw_ingest_report *report, const command_line *line, const console *c,
                        bool failed)
{
    if (!failed)
        say("%s %" PRIu64 " row%s into %s.", report->stopped ? "Stopped after loading" : "Loaded",
            report->written, plural(report->written), line->arguments[0]);
    if (report->skipped)
        say("Skipped %" PRIu64 " row%s without a position.", report->skipped,
            plural(report->skipped));
    if (!report->rejected) return;
    say("Rejected %" PRIu64 " row%s%s%s:", report->rejected, plural(report->rejected),
        c->rejects_path ? ", now in " : " (--rejects FILE keeps them)",
        c->rejects_path ? c->rejects_path : "");
    for (size_t i = 0; i < report->reason_count; i++)
        say_reason(&report->reasons[i], line->count > 2);
}

static int ingest(const command_line *line, const gw_ingest_options *options, console *c)
{
    gw_error err;
    gw_ingest_report report = {0};
    gw_store *store = NULL;
    const size_t count = (size_t)line->count - 1;
    gw_ingest_input *inputs = calloc(count, sizeof *inputs);
    gw_status status = inputs ? gw_store_open(&line->store, &store, &err)
                              : fail(&err, GW_ERR_NOMEM, "out of memory");
    if (status == GW_OK && c->rejects_path) status = open_rejects(c, line->arguments + 1, &err);
    if (status == GW_OK) {
        for (size_t i = 0; i < count; i++)
            inputs[i].name = line->arguments[i + 1];
        catch_stop_signals();
        status = gw_ingest(store, inputs, count, options, &report, &err);
    }
    erase_bar(c);
    if (!options->print_mapping) say_summary(&report, line, c, status != GW_OK);
    if (c->rejects && (ferror(c->rejects) | fclose(c->rejects)) && status == GW_OK)
        status = fail_rejects(c, &err);
    gw_store_close(store);
    free(inputs);
    free(c->header);
    const bool incomplete =
        (report.rejected && !c->rejects_path) || (report.stopped && !report.live);
    return exit_status(status, &err) || incomplete;
}

int run_ingest(int argc, char **argv)
{
    console c = {.on_terminal = isatty(STDERR_FILENO)};
    gw_ingest_options o = {.notice = show_notice, .progress = show_progress, .ctx = &c};
    bool only_prints = false;
    optional_integer expiry = {0}, retention = {0}, partitions = {0};
    const option options[] = {
        {"id", "COLUMN", read_text, &o.id, "the feature id, or none for a feature each row"},
        {"fixed-id", "ID", read_text, &o.fixed_id, "every row is a version of this one feature"},
        {"time", "COLUMN", read_text, &o.time, "the event time, or none to go by log time"},
        {"time-of-day", "COLUMN", read_text, &o.time_of_day, "if --time holds only the date"},
        {"time-format", "FORMAT", read_text, &o.time_format,
         "dmy, mdy, ymd, compact, excel, epoch-s, -ms, -us, -ns, or as in strptime"},
        {"time-zone", "ZONE", read_text, &o.time_zone,
         "of times that have none: America/New_York, -05:00, UTC, or a column"},
        {"century", "YEAR|COLUMN", read_text, &o.century,
         "two-digit years run from YEAR, or are near the one in COLUMN"},
        {"lon", "COLUMN", read_text, &o.lon, "the longitude, or x"},
        {"lat", "COLUMN", read_text, &o.lat, "the latitude, or y"},
        {"geometry", "COLUMN", read_text, &o.geometry, "WKT or GeoJSON, or none"},
        {"forecasts", NULL, read_flag, &o.forecasts, "take event times that are over a day ahead"},
        {"axis-order", "ORDER", read_text, &o.axis_order,
         "of positions in one column, such as 33.5,-118.25: lat-lon or lon-lat"},
        {"columns", "A,B,...", read_text, &o.columns,
         "the names of a CSV file's columns, if it has no header"},
        {"crs", "CRS", read_text, &o.crs, "of the file's coordinates: an EPSG code, or local"},
        {"label", "LABEL", read_text, &o.label,
         "of every row, or '' for none; default: each keeps its own"},
        {"encoding", "NAME", read_text, &o.encoding, "of text that is not UTF-8: windows-1252"},
        {"rejects", "FILE", read_text, &c.rejects_path, "write the rows that cannot be used here"},
        {"speed", "N", read_speed, &o.speed, "play the rows at N times their own pace"},
        {"whole", NULL, read_flag, &o.whole, "survey a pipe to its end, however slow it is"},
        {"print-mapping", NULL, read_flag, &only_prints,
         "load nothing, but print a pipeline with the mapping that was chosen"},
        {"type-crs", "CRS", read_text, &o.type.crs, "of a new type; default EPSG:4326"},
        {"expire", "DURATION", read_limit, &expiry, "of a new type"},
        {"retention", "DURATION", read_limit, &retention, "of a new type"},
        {"partitions", "N", read_count, &partitions, "of a new type; default 1"},
        {0},
    };
    const usage how = {
        "geowake ingest",
        "TYPE FILE...",
        2,
        ANY_NUMBER,
        "Loads CSV, JSON, GeoJSON, Parquet, GPX, KML or TCX, packed or not; - is standard input.\n"
        "It makes TYPE if need be, finds the id, time and position columns, and says which.",
        "geowake ingest ships ais.csv --id MMSI --time BaseDateTime --lon LON --lat LAT",
        options};
    const command_line line = parse_command_line(&how, argc, argv);
    if (o.geometry && (o.lon || o.lat))
        exit_wrong_usage(how.command, "give --geometry, or --lon and --lat, but not both");
    if (o.id && o.fixed_id) exit_wrong_usage(how.command, "give --id or --fixed-id, but not both");
    if (partitions.value > GW_MAX_PARTITIONS)
        exit_wrong_usage(how.command, "--partitions: expected 1 to %d", GW_MAX_PARTITIONS);
    o.type.name = line.arguments[0];
    o.type.expiry_ms = expiry.value;
    o.type.retention_ms = retention.value;
    o.type.partitions = (int)partitions.value;
    if (only_prints) o.print_mapping = print_mapping;
    if (c.rejects_path) o.reject = keep_rejected;
    return ingest(&line, &o, &c);
}
