/* verify, backup and restore. */
#include "geowake/commands.h"

#include <inttypes.h>

static void say_problem(const char *message, void *ctx)
{
    (void)ctx;
    say("%s", message);
}

static void say_stray(const char *path, void *ctx)
{
    (void)ctx;
    say("%s belongs to no type in the catalog, and is left out; 'geowake restore' can read it.",
        path);
}

/* A check of nothing is no success. */
static int finish_verifying_all(gw_store *store, size_t type_count)
{
    gw_error err;
    gw_status status = gw_store_each_stray(store, say_stray, NULL, &err);
    if (status == GW_OK && type_count == 0)
        status = fail(&err, GW_ERR_NOT_FOUND,
                      "there is nothing to verify: the catalog has no types (are --data, --brokers "
                      "and --catalog right?)");
    return exit_status(status, &err);
}

void print_loss(const gw_loss *loss)
{
    char found[GW_TIME_TEXT_SIZE];
    printf("offsets %" PRId64 " to %" PRId64 " of partition %d (found at %s)\n", loss->first_offset,
           loss->last_offset, loss->partition, gw_time_format(loss->found_ms, found));
}

static void print_divergence(const gw_loss *loss, void *type)
{
    printf("%s: differs from Kafka, which has lost ", gw_type_schema(type)->name);
    print_loss(loss);
}

static gw_status verify(gw_type *type, void *ctx, gw_error *err)
{
    ++*(size_t *)ctx;
    uint64_t records;
    const gw_status status = gw_type_verify(type, say_problem, NULL, &records, err);
    if (status != GW_OK) return status;
    printf("%s: ok, %" PRIu64 " record%s checked\n", gw_type_schema(type)->name, records,
           records == 1 ? "" : "s");
    return gw_type_each_loss(type, print_divergence, type, err);
}

int run_verify(int argc, char **argv)
{
    const usage how = {
        .command = "geowake verify",
        .arguments = "[TYPE]",
        .most = 1,
        .about = "Reads all of this machine's history of a type, or of every type, and checks\n"
                 "that it holds each record once and undamaged. Writers may go on meanwhile.\n"
                 "It also lists the records that Kafka has lost since they were read.",
        .example = "geowake verify ships"};
    command_line line = parse_command_line(&how, argc, argv);
    line.store.spares_old_files = true;
    gw_error err;
    gw_store *store = NULL;
    const gw_status status = gw_store_open(&line.store, &store, &err);
    if (status != GW_OK) return exit_status(status, &err);
    size_t type_count = 0;
    int ending = act_on_types_of(store, &line, verify, &type_count);
    if (ending == 0 && line.count == 0) ending = finish_verifying_all(store, type_count);
    gw_store_close(store);
    return ending;
}

static gw_status back_up(gw_store *store, const command_line *line, const char *partitions,
                         gw_error *err)
{
    if (line->count == 1) {
        const gw_status status = gw_store_backup(store, line->arguments[0], err);
        if (status == GW_OK) gw_store_each_stray(store, say_stray, NULL, NULL);
        return status;
    }
    gw_type *type = NULL;
    const gw_status status = gw_store_open_type(store, line->arguments[1], &type, err);
    return status == GW_OK ? gw_type_backup(type, partitions, line->arguments[0], err) : status;
}

int run_backup(int argc, char **argv)
{
    const char *partitions = NULL;
    const option options[] = {{"partitions", "LIST", read_text, &partitions,
                               "with TYPE: copy only these, as in 0-3,6,8-"},
                              only_partitions_option(),
                              {0}};
    const usage how = {
        .command = "geowake backup",
        .arguments = "PATH [TYPE]",
        .least = 1,
        .most = 2,
        .about = "Copies the catalog and the history of every type to PATH, which must not exist.\n"
                 "Writers may go on meanwhile. The copy is a data directory: give it as --data.\n"
                 "With Kafka and a TYPE, it is one file, which another machine can restore.",
        .example = "geowake backup /backups/monday",
        .options = options};
    const command_line line = parse_command_line(&how, argc, argv);
    if (line.count == 1 && (partitions || line.store.only_partitions))
        exit_wrong_usage(how.command, "name the TYPE whose partitions are to be copied");
    gw_error err;
    gw_store *store = NULL;
    gw_status status = gw_store_open(&line.store, &store, &err);
    if (status == GW_OK) status = back_up(store, &line, partitions, &err);
    gw_store_close(store);
    if (status == GW_OK) say("Backed up to %s.", line.arguments[0]);
    return exit_status(status, &err);
}

int run_restore(int argc, char **argv)
{
    const option options[] = {only_partitions_option(), {0}};
    const usage how = {
        .command = "geowake restore",
        .arguments = "FILE [TYPE]",
        .least = 1,
        .most = 2,
        .about =
            "Makes a type on the embedded log from a history file, with its whole past. FILE is\n"
            "a type's .sqlite file in a backup or a data directory, from Kafka or not.\n"
            "With Kafka, the type must exist: this machine's history takes what it lacks from "
            "FILE.",
        .example = "geowake restore /backups/monday/embedded/geowake-catalog-ships-1a2b3c4d.sqlite "
                   "old_ships",
        .options = options};
    const command_line line = parse_command_line(&how, argc, argv);
    gw_error err;
    gw_store *store = NULL;
    gw_type *type = NULL;
    gw_status status = gw_store_open(&line.store, &store, &err);
    if (status == GW_OK)
        status = gw_store_restore(store, line.arguments[0],
                                  line.count > 1 ? line.arguments[1] : NULL, &type, &err);
    if (status == GW_OK) say("Restored %s.", gw_type_schema(type)->name);
    gw_store_close(store);
    return exit_status(status, &err);
}
