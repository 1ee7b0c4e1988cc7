/* A run that follows has a type's source and a movement stage. One of the past has an answer as its
 * source, so that it gives the very rows of the question. */
#include "pipeline/run.h"

#include "analysis/movement_answer.h"
#include "base/fit.h"
#include "feature/feature.h"
#include "feature/schema.h"
#include "pipeline/kinds.h"
#include "pipeline/movement/stage.h"

#include <geowake/serving.h>

#include <stdlib.h>

struct gw_movement_run {
    gw_run run;
    gw_question question;
    gw_movement_run_options options;
    int64_t lateness_ms;
    gw_type_options rows; /* Named after `into`, if that is given. */
    gw_schema *schema;
    gw_json filter;
    gw_movement_counts counts;
    gw_error failure; /* Of the job, while it takes an answer. */
};

static gw_status give_row(const gw_message *message, void *ctx, gw_error *err)
{
    const gw_movement_run *self = ctx;
    if (!self->options.row || message->kind != GW_MESSAGE_CHANGE) return GW_OK;
    gw_value values[GW_MOST_ROW_VALUES];
    for (size_t i = 0; i < message->count; i++)
        values[i] = message->fields[i].value;
    gw_feature row =
        gw_feature_of(self->schema, message->id.data, NULL, message->time_ms, message->log_time_ms);
    row.values = values;
    return self->options.row(&row, self->options.ctx, err);
}

static gw_status begin_answer(const gw_schema *schema, const gw_output_options *options, void *ctx,
                              gw_error *err)
{
    (void)schema, (void)options;
    return gw_pipeline_assign_up_to(((gw_movement_run *)ctx)->run.job, 1, err);
}

static bool take_answer(const gw_feature *row, void *ctx)
{
    gw_movement_run *self = ctx;
    gw_member fields[GW_MOST_ROW_VALUES];
    char id[GW_ROW_ID_SIZE];
    const gw_message message = gw_movement_message(self->run.job, row, fields, id);
    gw_error cause;
    if (gw_pipeline_take(self->run.job, &message, &cause) != GW_OK) self->failure = cause;
    return self->failure.status == GW_OK;
}

static gw_status end_answer(void *ctx, gw_error *err)
{
    return gw_error_copy(err, &((gw_movement_run *)ctx)->failure);
}

typedef struct {
    gw_source source;
    gw_movement_run *run;
} answer_source;

static gw_status open_answer(gw_source *source, gw_error *err)
{
    (void)err;
    gw_pipeline_read_store(source->pipeline);
    return GW_OK;
}

static gw_status poll_answer(gw_source *source, int timeout_ms, gw_progress *progress,
                             gw_error *err)
{
    (void)timeout_ms;
    gw_movement_run *self = ((answer_source *)source)->run;
    const gw_receiver receiver = {begin_answer, take_answer, end_answer, .ctx = self};
    gw_answer answer = {0};
    const gw_status status = gw_type_ask(self->run.type, &self->question, &receiver, &answer, err);
    self->counts = (gw_movement_counts){answer.count, answer.left_out, .basis = answer.basis};
    progress->ended = true;
    return status;
}

static void close_answer(gw_source *source)
{
    (void)source;
}

static void build(gw_config config, void *ctx)
{
    gw_movement_run *self = ctx;
    gw_pipeline *job = config.definition->pipeline;
    if (!self->options.follow) {
        answer_source *source = gw_config_alloc(config, sizeof *source);
        if (!source) return;
        *source = (answer_source){{open_answer, poll_answer, .close = close_answer}, self};
        gw_pipeline_set_source(job, &source->source);
    } else if (gw_run_add_source(&self->run, config)) {
        const gw_config filter = {config.definition, &self->filter, .key = "filter"};
        if (self->filter.text.data)
            gw_pipeline_add_stage(job, gw_filter_stage_read(filter), "filter");
        gw_pipeline_add_stage(job,
                              gw_movement_stage_new(config, &self->question,
                                                    self->options.lateness_ms, &self->counts),
                              gw_movement_stage_name(self->question.kind));
    }
    gw_run_add_sinks(&self->run, config, &self->rows);
}

static const char *find_fault(const gw_question *question, const gw_movement_run_options *options)
{
    const gw_setting *of = question->of;
    if (!gw_asks_movement(question->kind)) return "the question is not about movement";
    if (!options->follow && (options->name || options->fresh || options->lateness_ms))
        return "`name`, `fresh` and `lateness` are for a run with `follow`";
    if (!options->follow && !options->into) return "a run needs `follow` or `into`";
    if (options->into &&
        (of[GW_OPTION_COUNT].integer || of[GW_OPTION_COLUMNS].text || of[GW_OPTION_CRS].text))
        return "`into` writes whole rows, so it takes no `count`, `columns` or `crs`";
    return options->follow ? gw_movement_stage_fault(question) : NULL;
}

/* One that writes a type is known by that, and one that does not by what it is asked. */
static gw_status claim(gw_movement_run *self, gw_type *with, const char *name, gw_error *err)
{
    const gw_question *question = &self->question;
    const char *kind = gw_movement_stage_name(question->kind);
    GW_SCOPED(gw_buffer_free) gw_buffer text = {0};
    gw_buffer_printf(&text, "%s\n%s\n%s", kind, name ? name : "",
                     self->rows.name ? self->rows.name : "");
    for (gw_option i = 0; i < GW_OPTIONS && !name && !self->rows.name; i++)
        if (question->of[i].text && !(gw_option_rows[i].topic & (GW_TOPIC_SPAN | GW_TOPIC_ID_LIST |
                                                                 GW_TOPIC_COLUMNS | GW_TOPIC_CRS)))
            gw_buffer_printf(&text, "\n%s=%s", gw_option_rows[i].option.name, question->of[i].text);
    for (size_t i = 0; i < question->id_count && !name && !self->rows.name; i++)
        gw_buffer_printf(&text, "\n%s", question->ids[i].data);
    const char *whole = gw_buffer_string(&text);
    return whole ? gw_run_claim(&self->run, kind, with, self->options.follow ? whole : NULL, err)
                 : gw_fail_memory(err);
}

static gw_status start(gw_movement_run *self, gw_error *err)
{
    gw_type *type = self->run.type, *into = NULL, *with = NULL;
    const gw_schema *features = gw_type_schema(type);
    gw_movement_run_options *options = &self->options;
    const char *filter = self->question.of[GW_OPTION_FILTER].text;
    self->question.with_row_ids = true;
    if (filter) self->filter = (gw_json){GW_JSON_STRING, .text = gw_text_of(filter)};
    if (options->lateness_ms) self->lateness_ms = *options->lateness_ms;
    if (options->lateness_ms) options->lateness_ms = &self->lateness_ms;
    self->rows = gw_movement_row_type(gw_question_movement(&self->question, features).kind,
                                      options->into ? options->into : features->name, features);
    gw_status status = gw_schema_of_results(&self->rows, &self->schema, err);
    const char *other = self->question.of[GW_OPTION_WITH].text;
    if (status == GW_OK && other)
        status = gw_store_open_type(gw_type_store(type), other, &with, err);
    if (status == GW_OK && with) status = gw_movement_check_with(type, with, err);
    if (status == GW_OK && options->into)
        status = gw_store_ensure_type(gw_type_store(type), &self->rows, &into, err);
    if (status == GW_OK && into) status = gw_run_check_into(type, into, err);
    if (status == GW_OK && into) status = gw_run_check_into(with, into, err);
    if (status != GW_OK) return status;
    self->rows.name = into ? gw_type_schema(into)->name : NULL;
    status = claim(self, with, options->name, err);
    return status == GW_OK ? gw_run_start(&self->run, build, self, err) : status;
}

static void free_run(gw_movement_run *self)
{
    gw_run_free(&self->run);
    gw_schema_free(self->schema);
    free(self);
}

gw_status gw_movement_run_open(gw_type *type, const gw_question *question,
                               const gw_movement_run_options *options, gw_movement_run **run,
                               gw_error *err)
{
    if (!type || !options || !run)
        return gw_fail(err, GW_ERR_INVALID, "movement: type, options or run is NULL");
    *run = NULL;
    gw_status status = gw_question_check(question, err);
    if (status == GW_OK) status = gw_store_check_whole(gw_type_store(type), "a movement run", err);
    if (status != GW_OK) return status;
    const char *fault = find_fault(question, options);
    if (fault) return gw_fail(err, GW_ERR_INVALID, "%s", fault);
    gw_movement_run *made = malloc(sizeof *made);
    if (!made) return gw_fail_memory(err);
    *made =
        (gw_movement_run){{type, give_row, options->flush, options->ctx, .fresh = options->fresh},
                          *question,
                          .options = *options};
    gw_error failure;
    if (start(made, &failure) == GW_OK) {
        *run = made;
        return GW_OK;
    }
    free_run(made);
    return gw_error_copy(err, &failure);
}

gw_status gw_movement_run_open_sized(size_t options_size, gw_type *type,
                                     const gw_question *question,
                                     const gw_movement_run_options *options, gw_movement_run **run,
                                     gw_error *err)
{
    if (!GW_FIT(gw_movement_run_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_movement_run_open(type, question, options, run, err);
}

gw_status gw_movement_run_poll(gw_movement_run *run, int wait_ms, bool *caught_up, gw_error *err)
{
    if (!run || !caught_up)
        return gw_fail(err, GW_ERR_INVALID, "movement: run or caught_up is NULL");
    const gw_status status = gw_run_poll(&run->run, wait_ms, caught_up, err);
    run->counts.resumed = run->run.reader.has_resumed;
    if (run->options.follow) run->counts.basis = run->run.reader.progress.basis;
    return status;
}

gw_status gw_movement_run_close(gw_movement_run *run, gw_error *err)
{
    if (!run) return GW_OK;
    const gw_status status = gw_run_stop(&run->run, err);
    free_run(run);
    return status;
}

const gw_schema *gw_movement_run_schema(const gw_movement_run *run)
{
    return run->schema;
}

const gw_movement_counts *gw_movement_run_counts(const gw_movement_run *run)
{
    return &run->counts;
}
