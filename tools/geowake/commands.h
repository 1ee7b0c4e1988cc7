/* The commands of `geowake`. Each takes its own name as argv[0], and returns the exit status. */
#ifndef TOOLS_GEOWAKE_COMMANDS_H
#define TOOLS_GEOWAKE_COMMANDS_H

#include "common/options.h"
#include "common/report.h"

#include <geowake/geowake.h>

typedef int command_fn(int argc, char **argv);

command_fn run_create, run_alter, run_drop;
command_fn run_types, run_describe, run_status;
command_fn run_ingest;
command_fn run_put, run_delete, run_clear, run_erase;
command_fn run_query;
command_fn run_history, run_track;
command_fn run_trips, run_stops, run_distance, run_visits, run_encounters;
command_fn run_listen;
command_fn run_export;
command_fn run_verify, run_backup, run_restore;
command_fn run_serve, run_fence, run_pipelines, run_monitor, run_attach, run_layer;

typedef gw_status type_action(gw_type *type, void *ctx, gw_error *err);

/* Opens the store, acts on the type that the first argument names (or, with no argument, on each
 * type), and returns the exit status. */
int act_on_types(const command_line *line, type_action *act, void *ctx);

/* The same, on a store that is open. */
int act_on_types_of(gw_store *store, const command_line *line, type_action *act, void *ctx);

/* Says on standard error how an answer about the type may fall short, if it may. */
void say_basis(gw_basis basis, gw_type *type);

void say_left_out(const gw_left_out *left_out);

/* A gw_notice_fn. */
void say_sentence(const char *sentence, void *ctx);

/* Asks a person at a terminal, unless it is `confirmed`. `question` has a %s for `name`. */
bool agrees(bool confirmed, const char *question, const char *name);

/* Ends a line with what Kafka has lost. */
void print_loss(const gw_loss *loss);

#endif
