#include "geowake/commands.h"

#include <signal.h>

static const struct {
    const char *name;
    command_fn *run;
    const char *summary;
} commands[] = {
    {"create", run_create, "make a type from a spec"},
    {"types", run_types, "list the types"},
    {"describe", run_describe, "show a type's attributes and settings"},
    {"alter", run_alter, "add or widen attributes; set the expiry, retention or thinning"},
    {"drop", run_drop, "remove a type and all its records, for good"},
    {"status", run_status, "show what a type's log holds, and anything wrong with it"},
    {"ingest", run_ingest, "load CSV, JSON, Parquet, GPX and other files"},
    {"put", run_put, "write one feature"},
    {"delete", run_delete, "remove features by id"},
    {"clear", run_clear, "remove every feature; the past stays"},
    {"erase", run_erase, "remove features' versions from every history, for good"},
    {"query", run_query, "find features, now or at any past time"},
    {"history", run_history, "list every version in a span of time"},
    {"track", run_track, "show where features went, as versions or as lines"},
    {"trips", run_trips, "list each feature's journeys from stop to stop"},
    {"stops", run_stops, "list where features stayed, and for how long"},
    {"distance", run_distance, "sum how far and how long each feature moved"},
    {"visits", run_visits, "list the times that features spent in zones"},
    {"encounters", run_encounters, "list the times that two features spent near each other"},
    {"listen", run_listen, "print changes as they happen, or play the past"},
    {"serve", run_serve, "publish every type over HTTP, with a map and a time slider"},
    {"fence", run_fence, "report who enters, leaves or crosses a set of fences"},
    {"run", run_pipelines, "run pipelines: connectors, object views and windows"},
    {"monitor", run_monitor, "sample a Kafka topic for a set time"},
    {"attach", run_attach, "read a GeoMesa topic as a type"},
    {"layer", run_layer, "name a filter and columns of a type as a read-only type"},
    {"export", run_export, "keep the history as GeoParquet, in a folder for each day"},
    {"verify", run_verify, "check this machine's history for damage"},
    {"backup", run_backup, "copy the store to a new data directory while it runs"},
    {"restore", run_restore, "make a type from a history file, or adopt another machine's"},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static int print_help(void)
{
    puts("usage: geowake COMMAND [ARGUMENT...] [OPTION...]\n\n"
         "Keeps where everything is now, and where it was at any past moment.\n\nCommands:");
    for (int i = 0; i < COMMAND_COUNT; i++)
        printf("  %-12s%s\n", commands[i].name, commands[i].summary);
    print_store_options();
    puts("\n'geowake COMMAND --help' gives a command's options and an example.\n"
         "'geowake --version' gives the version.");
    return exit_status(GW_OK, NULL);
}

static command_fn *find_command(const char *name)
{
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(name, commands[i].name) == 0) return commands[i].run;
    exit_wrong_usage("geowake", "unknown command '%s'", name);
}

int main(int argc, char **argv)
{
    /* A limit on the size of files is then an error like a full disk, and no silent death. */
    signal(SIGXFSZ, SIG_IGN);
    /* Store options, which all take a value, may come before the command. */
    int at = 1;
    for (const char *name; at < argc && (name = option_name(argv[at]));) {
        if (asks_for_help(argv[at])) return print_help();
        if (strcmp(name, "version") == 0) {
            printf("geowake %s\n", gw_version());
            return exit_status(GW_OK, NULL);
        }
        at += strchr(name, '=') ? 1 : 2;
    }
    if (at >= argc) exit_wrong_usage("geowake", "expected a command, such as types or query");

    char *command = argv[at];
    if (strcmp(command, "help") == 0) {
        if (at + 1 == argc) return print_help();
        return find_command(argv[at + 1])(2, (char *[]){argv[at + 1], "--help", NULL});
    }
    memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
    argv[1] = command;
    return find_command(command)(argc - 1, argv + 1);
}
