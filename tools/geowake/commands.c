#include "geowake/commands.h"

#include <strings.h>
#include <unistd.h>

typedef struct {
    type_action *act;
    void *ctx;
    int exit_status;
} type_visit;

/* One type that fails does not hide the others. */
static bool visit_type(gw_type *type, void *ctx)
{
    type_visit *visit = ctx;
    gw_error err;
    const gw_status status = visit->act(type, visit->ctx, &err);
    if (status != GW_OK) visit->exit_status = exit_status(status, &err);
    return true;
}

int act_on_types_of(gw_store *store, const command_line *line, type_action *act, void *ctx)
{
    type_visit visit = {act, ctx, 0};
    gw_error err;
    gw_type *type = NULL;
    gw_status status = line->count ? gw_store_open_type(store, line->arguments[0], &type, &err)
                                   : gw_store_each_type(store, visit_type, &visit, &err);
    if (status == GW_OK && type) status = act(type, ctx, &err);
    return exit_status(status, &err) | visit.exit_status;
}

int act_on_types(const command_line *line, type_action *act, void *ctx)
{
    gw_error err;
    gw_store *store = NULL;
    const gw_status status = gw_store_open(&line->store, &store, &err);
    const int ending =
        status == GW_OK ? act_on_types_of(store, line, act, ctx) : exit_status(status, &err);
    gw_store_close(store);
    return ending;
}

void say_sentence(const char *sentence, void *ctx)
{
    (void)ctx;
    say("%s", sentence);
}

void say_basis(gw_basis basis, gw_type *type)
{
    gw_basis_explain(&basis, gw_type_schema(type)->name, say_sentence, NULL);
}

void say_left_out(const gw_left_out *left_out)
{
    gw_left_out_explain(left_out, say_sentence, NULL);
}

bool agrees(bool confirmed, const char *question, const char *name)
{
    if (confirmed || !isatty(STDIN_FILENO)) return true;
    fprintf(stderr, question, name);
    fputs(" This cannot be undone. [y/N] ", stderr);
    char answer[16];
    return fgets(answer, sizeof answer, stdin) &&
           (strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0);
}
