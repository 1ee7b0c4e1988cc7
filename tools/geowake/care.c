/* verify and backup. */
#include "geowake/commands.h"

#include <inttypes.h>

static void say_problem(const char *message, void *ctx)
{
    (void)ctx;
    say("%s", message);
}

static gw_status verify(gw_type *type, void *ctx, gw_error *err)
{
    (void)ctx;
    uint64_t records;
    const gw_status status = gw_type_verify(type, say_problem, NULL, &records, err);
    if (status == GW_OK)
        printf("%s: ok, %" PRIu64 " record%s checked\n", gw_type_schema(type)->name, records,
               records == 1 ? "" : "s");
    return status;
}

int run_verify(int argc, char **argv)
{
    const usage how = {
        .command = "geowake verify",
        .arguments = "[TYPE]",
        .most = 1,
        .about = "Reads all of this machine's history of a type, or of every type, and checks\n"
                 "that it holds each record once and undamaged. Writers may go on meanwhile.",
        .example = "geowake verify ships"};
    const command_line line = parse_command_line(&how, argc, argv);
    return act_on_types(&line, verify, NULL);
}

int run_backup(int argc, char **argv)
{
    const usage how = {
        .command = "geowake backup",
        .arguments = "DIR",
        .least = 1,
        .most = 1,
        .about = "Copies the catalog and the history of every type to DIR, which must not exist.\n"
                 "Writers may go on meanwhile. The copy is a data directory: give it as --data.",
        .example = "geowake backup /backups/monday"};
    const command_line line = parse_command_line(&how, argc, argv);
    gw_error err;
    gw_store *store = NULL;
    gw_status status = gw_store_open(&line.store, &store, &err);
    if (status == GW_OK) status = gw_store_backup(store, line.arguments[0], &err);
    gw_store_close(store);
    if (status == GW_OK) say("Backed up to %s.", line.arguments[0]);
    return exit_status(status, &err);
}
