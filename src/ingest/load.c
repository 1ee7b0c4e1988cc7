/* Writing a row, or counting why not. */
#include "ingest/job.h"

#include "base/hash.h"
#include "base/text.h"
#include "geo/geometry.h"

#include <stdio.h>

static void count_rejection(gw_ingest_report *report, const gw_rejected_row *row)
{
    gw_reject_count *entry = report->reasons, *last = report->reasons + GW_REJECT_REASONS - 1;
    while (entry < last && entry->count && strcmp(entry->reason, row->reason) != 0)
        entry++;
    if (entry->count == 0) {
        report->reason_count++;
        snprintf(entry->reason, sizeof entry->reason, "%s",
                 entry == last ? "other reasons" : row->reason);
        snprintf(entry->first_detail, sizeof entry->first_detail, "%.255s", row->detail);
    }
    if (entry->count < GW_REJECT_PLACES) {
        entry->first[entry->count].input = row->input;
        entry->first[entry->count].line = row->line;
    }
    entry->count++;
    report->rejected++;
}

static gw_status reject(gw_job *job, const gw_row *row, const char *reason, const char *detail,
                        gw_error *err)
{
    gw_rejected_row rejected = {job->input->name, row->line,   reason,
                                detail,           row->header, row->source};
    count_rejection(job->report, &rejected);
    if (!job->options->reject) return GW_OK;
    if (row->json) {
        gw_buffer_clear(&job->text);
        gw_json_add(&job->text, row->json);
        if (job->text.failed) return gw_fail_memory(err);
        rejected.text = gw_buffer_text(&job->text);
    }
    return job->options->reject(&rejected, job->options->ctx, err);
}

/* Null cells count as absent. */
static inline const gw_cell *cell_of(gw_job *job, const gw_row *row, gw_role role)
{
    if (job->roles[role] == GW_NO_COLUMN) return NULL;
    const uint32_t column = (uint32_t)job->roles[role];
    size_t *place = &job->role_places[role];
    if (*place >= row->count || row->cells[*place].column != column)
        for (*place = 0; *place < row->count && row->cells[*place].column != column;)
            ++*place;
    return *place < row->count && row->cells[*place].kind != GW_CELL_NULL ? &row->cells[*place]
                                                                          : NULL;
}

/* The row's number and a hash of what it holds: loading a file again replaces its features, and
 * loading another never does. */
static void make_id(const gw_job *job, const gw_row *row, const gw_value *position,
                    char id[GW_MAX_ID_SIZE + 1])
{
    uint64_t hash = 0;
    for (size_t i = 0; i < row->count; i++) /* A sum, which the order of columns does not change. */
        if (row->cells[i].text.size)
            hash += gw_hash(row->cells[i].text.data, row->cells[i].text.size, 0);
    const gw_geometry *geometry = &position->geometry;
    if (position->kind)
        hash = geometry->wkb.data ? gw_hash(geometry->wkb.data, geometry->wkb.size, hash)
                                  : gw_hash(&geometry->point, sizeof geometry->point, hash);
    snprintf(id, GW_MAX_ID_SIZE + 1, "%" PRIu64 "-%010" PRIx64, job->input->rows, hash >> 24);
}

static gw_status copy_id(const gw_job *job, const gw_cell *cell, char id[GW_MAX_ID_SIZE + 1],
                         gw_error *err)
{
    gw_text text = cell->text;
    double number;
    if (text.size && memchr(text.data, '+', text.size) && memmem(text.data, text.size, "E+", 2) &&
        cell->column != GW_OWN_ID && gw_coordinate_parse(text, &number))
        return gw_fail(err, GW_ERR_INVALID,
                       "a spreadsheet has rounded '%.*s', so it may stand for several ids",
                       GW_QUOTED(text));
    /* Data frames write 17 as 17.0 once a column has a gap. It is still the same vehicle. */
    const unsigned seen = job->survey.columns[cell->column].seen & ~(GW_IS_INTEGER | GW_IS_MISSING);
    const char *point = seen == GW_IS_WHOLE ? memchr(text.data, '.', text.size) : NULL;
    if (point && point > text.data && cell->column != GW_OWN_ID)
        text.size = (size_t)(point - text.data);
    if (text.size == 0 || text.size > GW_MAX_ID_SIZE || memchr(text.data, 0, text.size))
        return gw_fail(err, GW_ERR_INVALID, "an id must be text of 1 to %d bytes, with no NUL",
                       GW_MAX_ID_SIZE);
    memcpy(id, text.data, text.size);
    id[text.size] = 0;
    return GW_OK;
}

/* A row on its way to the writer. */
typedef struct {
    const gw_row *row;
    const gw_cell *cells[GW_ROLE_COUNT];
    gw_value position, time;
    const char *id;
    char id_text[GW_MAX_ID_SIZE + 1];
    char reason_text[sizeof((gw_reject_count){0}.reason)];
    const char *reason; /* Why a GW_ERR_INVALID rejects this row. NULL if it ends the ingest. */
} parcel;

static gw_status fail_empty(const gw_job *job, gw_role role, gw_error *err)
{
    return gw_fail(err, GW_ERR_INVALID, "'%s' is empty", gw_role_column(job, role)->name.data);
}

/* Without times, a repeated id is as likely a poor choice of column as an update. The table
 * forgets, so a repeat that is rare and far apart may pass unnoticed. */
static void notice_repeated_id(gw_job *job, const parcel *p)
{
    if (gw_role_column(job, GW_ROLE_TIME) || !p->cells[GW_ROLE_ID] || job->told_of_repeat ||
        job->report->live)
        return;
    const uint64_t hash = gw_hash(p->id, strlen(p->id), 0);
    uint64_t *slot = &job->recent_ids[hash % GW_COUNT_OF(job->recent_ids)];
    job->told_of_repeat = *slot == hash;
    *slot = hash;
    if (job->told_of_repeat)
        gw_notify(&job->notifier,
                  "Ids repeat, such as '%.60s' (%s, line %" PRIu64
                  "), and the last row of each is its "
                  "feature. With --id none, every row is one.",
                  p->id, job->input->name, p->row->line);
}

/* A text is read the same way again, unless other cells or a feed's later rows have a say. */
static gw_status read_event_time(gw_job *job, parcel *p, gw_error *err)
{
    const gw_cell *time = p->cells[GW_ROLE_TIME];
    if (gw_last_time_is(&job->last_time, time->text)) {
        p->time.time_ms = job->last_time_ms;
        return GW_OK;
    }
    const gw_status status = gw_read_time(job, time, p->cells, &p->time.time_ms, err);
    if (status == GW_OK && !job->report->live && !gw_role_column(job, GW_ROLE_CLOCK) &&
        !gw_role_column(job, GW_ROLE_CENTURY)) {
        gw_last_time_set(&job->last_time, time->text);
        job->last_time_ms = p->time.time_ms;
    }
    return status;
}

static gw_status read_time_and_id(gw_job *job, parcel *p, bool keeps_nulls, gw_error *err)
{
    const gw_cell *time = p->cells[GW_ROLE_TIME], *id = p->cells[GW_ROLE_ID];
    p->reason = time ? "bad time" : "no time";
    p->time.kind = time ? GW_DATE : GW_NULL;
    gw_status status = time ? read_event_time(job, p, err) : GW_OK;
    /* Dated now, it would hide every true report of its feature. */
    if (!time && gw_role_column(job, GW_ROLE_TIME) && !keeps_nulls)
        status = fail_empty(job, GW_ROLE_TIME, err);
    if (status != GW_OK) return status;

    p->reason = id ? "bad id" : "no id";
    p->id = job->options->fixed_id ? job->options->fixed_id : p->id_text;
    if (id) return copy_id(job, id, p->id_text, err);
    if (job->roles[GW_ROLE_ID] >= GW_FIRST_NAMED_COLUMN) return fail_empty(job, GW_ROLE_ID, err);
    if (!job->options->fixed_id) make_id(job, p->row, &p->position, p->id_text);
    return GW_OK;
}

static gw_status read_values(gw_job *job, parcel *p, gw_error *err)
{
    const gw_schema *schema = job->schema;
    gw_value *values = job->values;
    for (size_t i = 0; i < schema->attribute_count; i++)
        values[i].kind = GW_NULL;
    for (const gw_cell *cell = p->row->cells; cell < p->row->cells + p->row->count; cell++) {
        const gw_target *target = &job->targets[cell->column];
        if (cell->kind == GW_CELL_NULL || target->consumed) continue;
        if (!target->attribute)
            return gw_fail(err, GW_ERR_IO, "the file changed while it was read");
        if (target->attribute->kind == GW_STRING && cell->kind <= GW_CELL_STRING) {
            values[target->index].kind = GW_STRING;
            values[target->index].text = cell->text;
            continue;
        }
        const gw_status status =
            gw_read_value(job, cell, target->attribute, &values[target->index], err);
        if (status == GW_OK) continue;
        snprintf(p->reason_text, sizeof p->reason_text, "bad value for %s",
                 target->attribute->name);
        p->reason = p->reason_text;
        return status;
    }
    if (gw_has_position(job)) values[schema->geometry_index] = p->position;
    if (job->time_index >= 0) {
        values[job->time_index] = p->time;
        if (p->time.kind) values[job->time_index].kind = schema->attributes[job->time_index].kind;
    }
    return GW_OK;
}

/* The type is made for the first row that can go into it, so a refused file leaves nothing. */
static gw_status prepare_writer(gw_job *job, gw_error *err)
{
    gw_status status = GW_OK;
    if (job->survey.changed || !job->writer)
        status = gw_settle_attributes(job, job->report->live, err);
    if (status != GW_OK || job->writer) return status;
    status = gw_writer_open(job->type, &job->writer, err);
    return status == GW_OK ? gw_writer_set_label(job->writer, job->options->label, err) : status;
}

static gw_status deliver(gw_job *job, parcel *p, gw_error *err)
{
    const gw_row *row = p->row;
#pragma GCC unroll 16
    for (gw_role role = 0; role < GW_ROLE_COUNT; role++)
        p->cells[role] = cell_of(job, row, role);
    const bool keeps_nulls = row->literal && (!gw_role_column(job, GW_ROLE_LON) ||
                                              job->input->layout.format == GW_INPUT_GPX);
    gw_status status = GW_OK;
    p->position.kind = GW_NULL;
    if (gw_has_position(job)) {
        p->reason = "bad position";
        status = gw_read_position(job, p->cells, &p->position, err);
        if (status != GW_OK) return status;
        gw_box box;
        const bool nowhere =
            !p->position.kind ||
            (p->position.geometry.wkb.data && !gw_geometry_bounds(&p->position.geometry, &box));
        if (nowhere && (!keeps_nulls || gw_role_column(job, GW_ROLE_LON))) {
            job->report->skipped++;
            return GW_OK;
        }
    }
    status = read_time_and_id(job, p, keeps_nulls, err);
    if (status != GW_OK) return status;
    p->reason = NULL;
    status = prepare_writer(job, err);
    if (status == GW_OK) status = read_values(job, p, err);
    if (status == GW_OK && job->options->speed > 0 && p->time.kind)
        status = gw_keep_pace(job, p->time.time_ms, err);
    if (status != GW_OK) return status;
    p->reason = "refused by the type";
    status = gw_writer_put(job->writer, p->id, job->values, job->schema->attribute_count, err);
    if (status == GW_ERR_DENIED) {
        p->reason = "hidden by its label";
        return GW_ERR_INVALID;
    }
    if (status != GW_OK) return status;
    job->last_input = job->input->name, job->last_line = row->line;
    notice_repeated_id(job, p);
    return GW_OK;
}

gw_status gw_load_row(gw_job *job, const gw_row *row, gw_error *err)
{
    job->input->rows++;
    if (row->fault) return reject(job, row, row->fault, row->detail, err);
    gw_arena_reset(job->arena);
    parcel p;
    p.row = row;
    p.reason = NULL;
    gw_error fault;
    const gw_status status = deliver(job, &p, &fault);
    if (status == GW_OK) return GW_OK;
    if (status == GW_ERR_INVALID && p.reason) return reject(job, row, p.reason, fault.message, err);
    return gw_error_copy(err, &fault);
}
