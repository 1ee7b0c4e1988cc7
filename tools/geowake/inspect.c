/* types, describe and status. */
#include "geowake/commands.h"

#include <inttypes.h>

#define LABEL "%-20s"

static gw_status print_name(gw_type *type, void *ctx, gw_error *err)
{
    (void)ctx, (void)err;
    puts(gw_type_schema(type)->name);
    return GW_OK;
}

int run_types(int argc, char **argv)
{
    const usage how = {.command = "geowake types",
                       .arguments = "",
                       .about = "Lists the names of the types, one on each line.",
                       .example = "geowake types --brokers localhost:9092"};
    const command_line line = parse_command_line(&how, argc, argv);
    return act_on_types(&line, print_name, NULL);
}

static void print_limit(const char *label, int64_t limit_ms)
{
    char text[GW_TIME_TEXT_SIZE];
    printf(LABEL "%s\n", label, limit_ms ? gw_duration_format(limit_ms, text) : "none");
}

static void print_thinning(const gw_schema *schema)
{
    char after[GW_TIME_TEXT_SIZE], every[GW_TIME_TEXT_SIZE];
    if (schema->thin_after_ms)
        printf(LABEL "after %s, keep every %s\n",
               "thinning:", gw_duration_format(schema->thin_after_ms, after),
               gw_duration_format(schema->keep_every_ms, every));
}

static gw_status describe(gw_type *type, void *ctx, gw_error *err)
{
    (void)ctx, (void)err;
    const gw_schema *schema = gw_type_schema(type);
    printf(LABEL "%s\n", "type:", schema->name);
    if (schema->layer_of) printf(LABEL "%s\n", "layer of:", schema->layer_of);
    if (schema->layer_filter) printf(LABEL "%s\n", "filter:", schema->layer_filter);
    printf(LABEL "%s\n", "spec:", schema->spec);
    printf(LABEL "%s\n", "crs:", schema->crs.name);
    printf(LABEL "%s\n", "event time:",
           schema->time_index < 0 ? "none (replay goes by log time)"
                                  : schema->attributes[schema->time_index].name);
    print_limit("expiry:", schema->expiry_ms);
    print_limit("retention:", schema->retention_ms);
    print_thinning(schema);
    if (schema->of_events) printf(LABEL "%s\n", "events:", "yes (its ids never repeat)");
    printf(LABEL "%d\n", "partitions:", schema->partitions);
    printf(LABEL "%s\n", "topic:", schema->topic);
    if (schema->wire == GW_WIRE_GEOMESA)
        printf(LABEL "geomesa%s\n", "wire:", schema->attached ? " (attached)" : "");
    printf(LABEL "%" PRIu32 "\n", "revision:", schema->revision);
    puts("attributes:");
    for (int i = 0; i < (int)schema->attribute_count; i++)
        printf("  %-16s %s%s\n", schema->attributes[i].name, schema->attributes[i].type_name,
               i == schema->geometry_index ? " (default geometry)"
               : i == schema->time_index   ? " (event time)"
                                           : "");
    return GW_OK;
}

int run_describe(int argc, char **argv)
{
    const usage how = {.command = "geowake describe",
                       .arguments = "TYPE",
                       .least = 1,
                       .most = 1,
                       .about = "Shows a type's attributes and settings.",
                       .example = "geowake describe ships"};
    const command_line line = parse_command_line(&how, argc, argv);
    return act_on_types(&line, describe, NULL);
}

/* `meaning` is shown unless the count is 0. */
static void print_count(const char *label, uint64_t count, const char *meaning)
{
    printf(LABEL "%" PRIu64 "%s\n", label, count, count ? meaning : "");
}

static void print_time(const char *label, int64_t time_ms, const char *if_none)
{
    char text[GW_TIME_TEXT_SIZE];
    printf(LABEL "%s\n", label, time_ms == GW_TIME_MIN ? if_none : gw_time_format(time_ms, text));
}

static void print_lost(const gw_loss *loss, void *ctx)
{
    (void)ctx;
    printf(LABEL, "lost by Kafka:");
    print_loss(loss);
}

static gw_status print_status(gw_type *type, void *ctx, gw_error *err)
{
    bool *printed_one = ctx;
    const char *name = gw_type_schema(type)->name;
    gw_type_info held;
    const gw_status status = gw_type_status(type, &held, err);
    if (status != GW_OK) return status;
    const gw_view_info info = held.log;

    printf("%s" LABEL "%s\n", *printed_one ? "\n" : "", "type:", name);
    *printed_one = true;
    print_count("features:", held.features, "");
    print_count("records:", info.records, "");
    print_time("newest record:", info.log_time_ms, "none");
    print_time("replay from:", info.earliest_ms, "the start");
    if (gw_type_schema(type)->thin_after_ms || info.thinned_before_ms != GW_TIME_MIN)
        print_time("thinned before:", info.thinned_before_ms, "nothing yet");
    if (held.held_until_ms != GW_TIME_MAX)
        print_time("Kafka unread after:", held.held_until_ms, "the start");
    else
        print_count("lag:", held.lag, " (offsets that the history lacked, and has now fetched)");
    print_count("unindexed:", held.unindexed, " (stored and queried, but not yet in slabs)");
    print_count("epochs:", held.epochs, "");
    print_count("history bytes:", held.disk_bytes, "");
    if (held.erasing)
        printf(LABEL "%s\n", "erasure:", "unfinished (the files may still hold erased versions)");
    printf(LABEL "%s\n", "partial:",
           info.partial ? "yes (records were lost; features silent since then are missing)" : "no");
    print_count("late:", info.late, " (older than the version that they would replace)");
    print_count("future-dated:", info.future_dated, " (replayed by their log time instead)");
    print_count("rejected:", info.rejected, " (could not be decoded, and were skipped)");
    print_count("unfinished clears:", info.unfinished_clears, " (reached only some partitions)");
    if (info.unfinished_clears)
        printf("To finish, run 'geowake clear %s'. That also removes the features written since.\n",
               name);
    return gw_type_each_loss(type, print_lost, NULL, err);
}

int run_status(int argc, char **argv)
{
    const usage how = {
        .command = "geowake status",
        .arguments = "[TYPE]",
        .most = 1,
        .about = "Shows what the log of a type, or of every type, holds: features, records, how\n"
                 "far back replay reaches, records that were late or unreadable, and clears that\n"
                 "their writer did not finish.",
        .example = "geowake status ships"};
    const command_line line = parse_command_line(&how, argc, argv);
    bool printed_one = false;
    return act_on_types(&line, print_status, &printed_one);
}
