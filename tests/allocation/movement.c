#include "allocation/trial.h"

#include <geowake/movement.h>

static gw_status make_question(gw_question_kind kind, const char *const *options,
                               gw_question **made)
{
    TRY(gw_question_new(kind, made, &failure));
    for (; *options; options += 2)
        TRY(gw_question_set(*made, options[0], options[1], &failure));
    return GW_OK;
}

static gw_status print_row(const gw_feature *row, void *answer, gw_error *err)
{
    (void)err;
    fprintf(answer, "%s\n", gw_feature_id(row));
    return GW_OK;
}

static gw_status begin_rows(const gw_schema *schema, const gw_output_options *options, void *ctx,
                            gw_error *err)
{
    (void)schema, (void)options, (void)ctx, (void)err;
    return GW_OK;
}

static bool take_row(const gw_feature *row, void *answer)
{
    return print_row(row, answer, NULL) == GW_OK;
}

static gw_status end_rows(void *ctx, gw_error *err)
{
    (void)ctx, (void)err;
    return GW_OK;
}

static gw_status ask_for_encounters(gw_store *store, FILE *answer)
{
    static const char *const options[] = {"within", "150km",
                                          "moving", "true",
                                          "sort",   "-closest",
                                          "from",   "1970-01-01T00:03:00Z",
                                          "to",     "1970-01-01T00:05:00Z",
                                          NULL};
    const gw_receiver receiver = {begin_rows, take_row, end_rows, .ctx = answer};
    gw_type *ships;
    gw_question *question = NULL;
    TRY(gw_store_open_type(store, "ships", &ships, &failure));
    gw_status status = make_question(GW_ASK_ENCOUNTERS, options, &question);
    if (status == GW_OK)
        status = gw_type_ask(ships, question, &receiver, &(gw_answer){0}, &failure);
    gw_question_free(question);
    return status;
}

Test(movement, a_question_with_a_span)
{
    make_fleet(false);
    run_trials((trial){.work = ask_for_encounters});
}

/* No row depends on the last fixes, which wait for the clock. */
static gw_status follow_distances(gw_store *store, FILE *answer)
{
    const gw_movement_run_options options = {true, true, &(int64_t){0}, .row = print_row,
                                             .ctx = answer};
    gw_type *ships;
    gw_question *question = NULL;
    TRY(gw_store_open_type(store, "ships", &ships, &failure));
    gw_status status =
        make_question(GW_ASK_DISTANCE, (const char *[]){"every", "5m", NULL}, &question);
    gw_movement_run *run = NULL;
    if (status == GW_OK) status = gw_movement_run_open(ships, question, &options, &run, &failure);
    for (bool caught_up = false; status == GW_OK && !caught_up;)
        status = gw_movement_run_poll(run, 0, &caught_up, &failure);
    const gw_status closing = gw_movement_run_close(run, status == GW_OK ? &failure : NULL);
    if (status == GW_OK) status = closing;
    gw_question_free(question);
    return status;
}

Test(movement, a_run)
{
    make_fleet(false);
    run_trials((trial){.work = follow_distances});
}
