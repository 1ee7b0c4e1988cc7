/* Writing a row at its time, or counting why not. */
#include "ingest/loader.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "feature/packed.h"

#include <stdio.h>

enum { PROGRESS_INTERVAL_MS = 100 };

static const int64_t NO_TIME = INT64_MIN;

gw_status gw_tell_progress(gw_loader *loader, gw_error *err)
{
    const gw_ingest_options *options = loader->options;
    const int64_t now_ms = gw_monotonic_ms();
    if (!options->progress || now_ms < loader->next_progress_ms) return GW_OK;
    loader->next_progress_ms = now_ms + PROGRESS_INTERVAL_MS;
    loader->report->stopped = !options->progress(&loader->progress, options->ctx);
    return loader->report->stopped ? gw_fail(err, GW_ERR_UNAVAILABLE, "stopped") : GW_OK;
}

static gw_status keep_pace(gw_loader *loader, int64_t time_ms, gw_error *err)
{
    if (!loader->pace_started) {
        loader->pace_started = true;
        loader->pace_clock_ms = gw_monotonic_ms();
        loader->pace_time_ms = time_ms;
    }
    const double due_ms = (double)(time_ms - loader->pace_time_ms) / loader->options->speed;
    for (;;) {
        const double wait_ms = due_ms - (double)(gw_monotonic_ms() - loader->pace_clock_ms);
        const gw_status status = gw_tell_progress(loader, err);
        if (status != GW_OK || wait_ms <= 0) return status;
        gw_sleep_us(wait_ms < PROGRESS_INTERVAL_MS ? (int64_t)(wait_ms * 1000) + 1
                                                   : PROGRESS_INTERVAL_MS * 1000);
    }
}

/* The report outlasts the name of an archive's file, so that goes into the detail. */
static void count_rejection(gw_ingest_report *report, const gw_rejected_row *row,
                            const gw_input *archive)
{
    gw_reject_count *entry = report->reasons, *last = report->reasons + GW_REJECT_REASONS - 1;
    while (entry < last && entry->count && strcmp(entry->reason, row->reason) != 0)
        entry++;
    if (entry->count == 0) {
        report->reason_count++;
        snprintf(entry->reason, sizeof entry->reason, "%s",
                 entry == last ? "other reasons" : row->reason);
        snprintf(entry->first_detail, sizeof entry->first_detail, "%.255s", row->detail);
        if (archive)
            snprintf(entry->first_detail, sizeof entry->first_detail, "%.60s: %.193s",
                     row->input + strlen(archive->name) + 1, row->detail);
    }
    if (entry->count < GW_REJECT_PLACES) {
        entry->first[entry->count].input = archive ? archive->name : row->input;
        entry->first[entry->count].line = row->line;
    }
    entry->count++;
    report->rejected++;
}

static gw_status reject(gw_loader *loader, const gw_row *row, const char *reason,
                        const char *detail, gw_error *err)
{
    gw_rejected_row rejected = {loader->input->name, row->line,  reason, detail,
                                row->header,         row->source};
    count_rejection(loader->report, &rejected, loader->input->archive);
    if (!loader->options->reject) return GW_OK;
    if (row->json) {
        gw_buffer_clear(&loader->text);
        gw_json_add(&loader->text, row->json);
        if (loader->text.failed) return gw_fail_memory(err);
        rejected.text = gw_buffer_text(&loader->text);
    }
    return loader->options->reject(&rejected, loader->options->ctx, err);
}

/* Without times, a repeated id is as likely a poor choice of column as an update. The table
 * forgets, so a repeat that is rare and far apart may pass unnoticed. */
static void notice_repeated_id(gw_loader *loader, const char *id, const gw_row *row)
{
    if (gw_role_column(loader, GW_ROLE_TIME) || !gw_role_column(loader, GW_ROLE_ID) ||
        loader->told_of_repeat || loader->report->live)
        return;
    const uint64_t hash = gw_hash(id, strlen(id), 0);
    uint64_t *slot = &loader->recent_ids[hash % GW_COUNT_OF(loader->recent_ids)];
    loader->told_of_repeat = *slot == hash;
    *slot = hash;
    if (loader->told_of_repeat)
        gw_notify(&loader->notifier,
                  "Ids repeat, such as '%.60s' (%s, line %" PRIu64
                  "), and the last row of each is its "
                  "feature. With `id=none`, every row is one.",
                  id, loader->input->name, row->line);
}

gw_status gw_loader_open_writer(gw_loader *loader, gw_error *err)
{
    if (loader->writer || !loader->type) return GW_OK;
    const gw_status status = gw_writer_open(loader->type, &loader->writer, err);
    return status == GW_OK ? gw_writer_set_label(loader->writer, loader->options->label, err)
                           : status;
}

/* The type is made for the first row that can go into it, so a refused file leaves nothing. */
static gw_status prepare_writer(gw_loader *loader, gw_error *err)
{
    if (loader->writer && !loader->survey.changed) return GW_OK;
    const gw_status status = gw_settle_attributes(loader, loader->report->live, err);
    if (status != GW_OK) return status;
    gw_propose_mapping(loader);
    return gw_loader_open_writer(loader, err);
}

/* A position that is GeoJSON goes from its tree to a geometry, with no text between. */
static gw_status take_cells(gw_loader *loader, const gw_row *row, gw_error *err)
{
    for (uint32_t i = 0; i < loader->survey.count; i++)
        loader->cells[i].kind = GW_NULL;
    gw_arena *arena = loader->mapping.arena;
    gw_status status = GW_OK;
    for (const gw_cell *cell = row->cells; status == GW_OK && cell < row->cells + row->count;
         cell++) {
        gw_value *value = &loader->cells[cell->column];
        if (cell->kind == GW_CELL_GEOMETRY &&
            (int)cell->column == loader->roles[GW_ROLE_GEOMETRY] &&
            gw_json_as_geometry(cell->json, arena, &value->geometry, NULL) == GW_OK)
            value->kind = GW_GEOMETRY;
        else
            status = gw_cell_value(cell, arena, value, err);
    }
    return status;
}

static gw_status reject_by_rule(gw_loader *loader, const gw_row *row, const gw_rule *rule,
                                gw_error *err)
{
    char reason[sizeof loader->report->reasons->reason];
    const gw_value *given = rule->inputs[GW_FROM];
    const char *role = rule->is_id ? "id" : rule->is_event_time ? "time" : NULL;
    const bool is_empty = role && given && given->kind == GW_NULL;
    if (role || rule->result == &loader->position)
        snprintf(reason, sizeof reason, "%s %s", is_empty ? "no" : "bad", role ? role : "position");
    else
        snprintf(reason, sizeof reason, "bad value for %s", rule->as.name);
    const bool is_untimed = rule->is_event_time && loader->input->layout.format == GW_INPUT_GPX;
    if (is_empty)
        gw_error_set(err, GW_ERR_INVALID, "'%s' is empty%s", rule->paths[GW_FROM],
                     is_untimed ? ": with `time=none` and `id=none`, every point is a feature"
                                : "");
    const gw_error cause = *err;
    if (!loader->mapping.was_ahead) return reject(loader, row, reason, cause.message, err);
    loader->mapping.was_ahead = false;
    char detail[256];
    snprintf(detail, sizeof detail, "%.200s; `forecasts` allows that", cause.message);
    return reject(loader, row, "time in the future", detail, err);
}

static gw_status reject_by_type(gw_loader *loader, const gw_row *row, gw_status status,
                                gw_error *err)
{
    if (status != GW_ERR_DENIED && status != GW_ERR_INVALID) return status;
    const gw_error cause = *err;
    return reject(loader, row,
                  status == GW_ERR_DENIED ? "hidden by its label" : "refused by the type",
                  cause.message, err);
}

static gw_status put_feature(gw_loader *loader, const char *id, const gw_row *row, gw_error *err)
{
    gw_status status = loader->options->speed > 0 && loader->time.kind
                           ? keep_pace(loader, loader->time.time_ms, err)
                           : GW_OK;
    if (status != GW_OK) return status;
    status =
        gw_writer_put(loader->writer, id, loader->values, loader->schema->attribute_count, err);
    if (status != GW_OK) return reject_by_type(loader, row, status, err);
    loader->last_input = loader->input->name, loader->last_line = row->line;
    notice_repeated_id(loader, id, row);
    return GW_OK;
}

static gw_status defer_feature(gw_loader *loader, const char *id, const gw_row *row, gw_error *err)
{
    gw_buffer *text = &loader->text;
    gw_buffer_clear(text);
    const gw_status status = gw_attributes_pack(loader->schema, loader->values,
                                                loader->schema->attribute_count, text, err);
    if (status != GW_OK) return reject_by_type(loader, row, status, err);
    const size_t packed = text->size;
    if (row->json) gw_json_add(text, row->json);
    if (text->failed) return gw_fail_memory(err);
    const gw_text all = gw_buffer_text(text), json = {all.data + packed, all.size - packed};
    const gw_played feature = {
        loader->time.kind ? loader->time.time_ms : NO_TIME,
        loader->input,
        row->line,
        {gw_text_of(id), {all.data, packed}, row->header, row->json ? json : row->source}};
    return gw_playlist_add(&loader->playlist, &feature, err);
}

gw_status gw_play_rows(gw_loader *loader, gw_error *err)
{
    gw_playlist *list = &loader->playlist;
    int indexes[GW_MAX_ATTRIBUTES];
    for (int i = 0; i < GW_MAX_ATTRIBUTES; i++)
        indexes[i] = i;
    gw_status status = gw_playlist_sort(list, err);
    for (size_t i = 0; status == GW_OK && i < list->count; i++) {
        gw_played feature;
        status = gw_playlist_get(list, i, &feature, err);
        if (status != GW_OK) break;
        const gw_text *parts = feature.parts;
        gw_attributes_read(loader->schema, (const uint8_t *)parts[GW_PLAYED_VALUES].data, indexes,
                           loader->schema->attribute_count, loader->values);
        loader->time =
            (gw_value){feature.time_ms == NO_TIME ? GW_NULL : GW_DATE, .time_ms = feature.time_ms};
        loader->input = feature.input;
        loader->progress.rows++;
        loader->progress.bytes = loader->progress.total_bytes / list->count * i;
        const gw_row row = {.line = feature.line,
                            .header = parts[GW_PLAYED_HEADER],
                            .source = parts[GW_PLAYED_SOURCE]};
        status = put_feature(loader, parts[GW_PLAYED_ID].data, &row, err);
    }
    return status;
}

static gw_status write_feature(gw_loader *loader, const gw_row *row, gw_error *err)
{
    for (const gw_cell *cell = row->cells; cell < row->cells + row->count; cell++) {
        const gw_column_use *target = &loader->targets[cell->column];
        if (!target->attribute && !target->consumed && cell->kind != GW_CELL_NULL)
            return gw_fail(err, GW_ERR_IO, "the file changed while it was read");
    }
    char id[GW_MAX_ID_SIZE + 1];
    gw_gather_feature(loader, id);
    return (gw_defers_rows(loader) ? defer_feature : put_feature)(loader, id, row, err);
}

static gw_status load(gw_loader *loader, gw_row *row, gw_error *err)
{
    gw_mapping *mapping = &loader->mapping;
    row->number = ++loader->input->rows;
    /* The survey of a feed goes on. */
    if (row->number == 1 || loader->report->live) gw_propose_mapping(loader);
    if (row->fault) return reject(loader, row, row->fault, row->detail, err);
    gw_arena_reset(mapping->arena);
    mapping->row = row;
    const gw_rule *stopper = NULL;
    gw_status status = take_cells(loader, row, err);
    if (status == GW_OK)
        status = gw_mapping_apply(mapping, 0, loader->role_rule_count, &stopper, err);
    if (status == GW_OK && !stopper) status = prepare_writer(loader, err);
    if (status == GW_OK && !stopper)
        status = gw_mapping_apply(mapping, loader->role_rule_count, mapping->count, &stopper, err);
    if (status == GW_ERR_INVALID && stopper) return reject_by_rule(loader, row, stopper, err);
    loader->report->skipped += status == GW_OK && stopper;
    return status != GW_OK || stopper ? status : write_feature(loader, row, err);
}

gw_status gw_load_row(gw_loader *loader, gw_row *row, gw_error *err)
{
    gw_error fault; /* A reader would take that of a rejected row for its own. */
    const gw_status status = load(loader, row, &fault);
    if (status != GW_OK) *err = fault;
    return status;
}
