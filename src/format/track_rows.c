#include "format/track_rows.h"

#include "base/arena.h"
#include "base/text.h"
#include "base/time.h"
#include "format/parser.h"

#include <inttypes.h>

void gw_track_rows_free(gw_track_rows *rows)
{
    gw_arena_free(rows->group_arena);
    gw_arena_free(rows->point_arena);
    gw_buffer_free(&rows->held);
    gw_buffer_free(&rows->scratch);
    gw_buffer_free(&rows->source);
}

void gw_track_rows_begin_group(gw_track_rows *rows, const char *group)
{
    rows->group = group;
    rows->tracks += strcmp(group, "track") == 0;
}

void gw_track_rows_begin_segment(gw_track_rows *rows)
{
    rows->is_new = rows->awaits_time = rows->has_points;
}

void gw_track_rows_begin_point(gw_track_rows *rows, uint64_t line)
{
    rows->in_point = true;
    rows->row.line = line;
    rows->has_time = rows->has_position = false;
}

/* A name that a point repeats, as `link` may, gets a number. */
static gw_status find_column(gw_track_rows *rows, const char *name, uint32_t *column, gw_error *err)
{
    for (size_t copy = 1, i = 0; i < rows->row.count || copy == 1; copy++) {
        gw_buffer_clear(&rows->scratch);
        if (!rows->in_point) gw_buffer_printf(&rows->scratch, "%s_", rows->group);
        gw_buffer_add_string(&rows->scratch, name);
        if (copy > 1) gw_buffer_printf(&rows->scratch, "_%zu", copy);
        if (rows->scratch.failed) return gw_fail_memory(err);
        const gw_status status =
            gw_columns_add(rows->options.columns, gw_buffer_text(&rows->scratch), column, err);
        if (status != GW_OK) return status;
        for (i = 0; i < rows->row.count && rows->cells[i].column != *column;)
            i++;
    }
    return GW_OK;
}

static void note_time(gw_track_rows *rows, gw_text text)
{
    gw_track_span *span = &rows->span;
    int64_t time_ms;
    rows->has_time = true;
    if (!rows->group || !gw_time_parse_iso(text, &time_ms)) return;
    if (!span->has_times || time_ms < span->first_ms) span->first_ms = time_ms;
    if (!span->has_times || time_ms > span->last_ms) span->last_ms = time_ms;
    span->has_times = true;
}

gw_status gw_track_rows_add(gw_track_rows *rows, const char *name, gw_text text, gw_error *err)
{
    static const char *const texts[] = {"name", "cmt", "desc", "description", "src", "sym", "type"};
    gw_cell cell = {.kind = GW_CELL_PLAIN, .column = GW_OWN_GEOMETRY, .text.size = text.size};
    for (size_t i = 0; name && i < GW_COUNT_OF(texts); i++)
        if (strcmp(name, texts[i]) == 0) cell.kind = GW_CELL_STRING;
    cell.text.data =
        gw_arena_copy(rows->in_point ? rows->point_arena : rows->group_arena, text.data, text.size);
    if (!cell.text.data) return gw_fail_memory(err);
    const gw_status status = name ? find_column(rows, name, &cell.column, err) : GW_OK;
    if (status != GW_OK) return status;
    if (rows->row.count == GW_MAX_POINT_VALUES)
        return gw_fail(err, GW_ERR_INVALID, "a point has more than %d values", GW_MAX_POINT_VALUES);
    rows->cells[rows->row.count++] = cell;
    if (!rows->in_point)
        rows->group_cells = rows->row.count;
    else if (!name || strcmp(name, "lat") == 0)
        rows->has_position = true;
    else if (strcmp(name, "time") == 0)
        note_time(rows, text);
    if (!rows->in_point && name && strcmp(name, "name") == 0) rows->group_name = cell.text;
    return GW_OK;
}

/* Without its folder and extension. In a KMZ, that of the archive. */
static gw_text file_stem(const char *path)
{
    static const char *const extensions[] = {".gpx", ".tcx", ".kml", ".kmz"};
    static const char inner[] = "/doc.kml";
    const char *end = path + strlen(path), *archive = strcasestr(path, ".kmz/");
    if (archive && strcmp(archive + strlen(".kmz"), inner) == 0) end -= strlen(inner);
    const char *slash = memrchr(path, '/', (size_t)(end - path)), *file = slash ? slash + 1 : path;
    for (size_t i = 0; i < GW_COUNT_OF(extensions); i++) {
        const char *dot = strcasestr(file, extensions[i]);
        if (dot && dot < end) end = dot;
    }
    return (gw_text){file, (size_t)(end - file)};
}

/* What has no name of its own is named after the file, so that two files do not collide. */
static gw_status pass_on(gw_track_rows *rows, gw_row *row, const char *kind, gw_error *err)
{
    gw_buffer *id = &rows->scratch;
    gw_buffer_clear(id);
    const bool is_named = !kind && rows->group_name.size;
    const gw_text name = is_named ? rows->group_name : file_stem(rows->options.name);
    gw_buffer_add(id, name.data, name.size);
    if (!is_named)
        gw_buffer_printf(id, "-%s-%" PRIu64, kind ? kind : "trk",
                         kind ? ++rows->points : rows->tracks);
    else if (rows->span.copy > 1)
        gw_buffer_printf(id, " (%" PRIu32 ")", rows->span.copy);
    if (id->failed) return gw_fail_memory(err);
    row->cells[row->count++] =
        (gw_cell){.text = gw_buffer_text(id), .column = GW_OWN_ID, .kind = GW_CELL_STRING};
    return gw_pass_on_cells(&rows->options, row, &rows->source, err);
}

static gw_status hold(gw_track_rows *rows, gw_error *err)
{
    const gw_row *row = &rows->row;
    gw_buffer_add(&rows->held, row, sizeof *row);
    for (const gw_cell *cell = rows->cells; cell < rows->cells + row->count; cell++) {
        gw_buffer_add(&rows->held, cell, sizeof *cell);
        gw_buffer_add(&rows->held, cell->text.data, cell->text.size + 1);
    }
    return gw_buffer_status(&rows->held, err);
}

/* Settles the track's id on its times so far, and passes on the points that waited for that. */
static gw_status release(gw_track_rows *rows, gw_error *err)
{
    const gw_text held = gw_buffer_text(&rows->held), name = rows->group_name;
    rows->span.copy = gw_track_names_choose(rows->options.tracks, name, &rows->span);
    if (rows->span.copy > 1 && !rows->has_told) {
        rows->has_told = true;
        gw_notify(&rows->options.notifier,
                  "Tracks named '%.*s' overlap in time, so one in %s is the feature '%.*s (%" PRIu32
                  ")'.",
                  GW_QUOTED(name), rows->options.name, GW_QUOTED(name), rows->span.copy);
    }
    gw_status status = GW_OK;
    for (const char *at = held.data; status == GW_OK && at < held.data + held.size;) {
        gw_row row;
        gw_cell cells[GW_COUNT_OF(rows->cells)];
        memcpy(&row, at, sizeof row);
        at += sizeof row;
        row.cells = cells;
        for (gw_cell *cell = cells; cell < cells + row.count; cell++) {
            memcpy(cell, at, sizeof *cell);
            cell->text.data = at + sizeof *cell;
            at += sizeof *cell + cell->text.size + 1;
        }
        status = pass_on(rows, &row, NULL, err);
    }
    gw_buffer_clear(&rows->held);
    return status;
}

/* A point without a time may be rejected, so the first with one is marked too. */
static gw_status mark_segment(gw_track_rows *rows, gw_error *err)
{
    const bool starts = rows->is_new || (rows->awaits_time && rows->has_time);
    rows->has_points = true;
    rows->is_new = false;
    rows->awaits_time &= !rows->has_time;
    return starts ? gw_track_rows_add(rows, "segment_start", gw_text_of("true"), err) : GW_OK;
}

static gw_status end_track_point(gw_track_rows *rows, gw_error *err)
{
    gw_status status = rows->has_position ? mark_segment(rows, err) : GW_OK;
    if (status != GW_OK) return gw_at_line(status, rows->row.line, err);
    if (!rows->span.copy &&
        gw_text_set_find(&rows->options.tracks->names, rows->group_name) == GW_NO_NUMBER)
        rows->span.copy = 1;
    if (rows->span.copy) return pass_on(rows, &rows->row, NULL, err);
    status = hold(rows, err);
    return status == GW_OK && rows->held.size > GW_MAX_ROW_SIZE ? release(rows, err) : status;
}

gw_status gw_track_rows_end_point(gw_track_rows *rows, const char *kind, const char *fault,
                                  gw_error *err)
{
    gw_row *row = &rows->row;
    row->cells = rows->cells;
    row->literal = kind && rows->has_position;
    row->fault = fault ? "bad position" : NULL;
    row->detail = fault;
    const gw_status status = kind ? pass_on(rows, row, kind, err) : end_track_point(rows, err);
    row->count = rows->group_cells;
    rows->in_point = false;
    gw_arena_reset(rows->point_arena);
    return status;
}

gw_status gw_track_rows_end_group(gw_track_rows *rows, gw_error *err)
{
    gw_status status = rows->held.size ? release(rows, err) : GW_OK;
    if (status == GW_OK && rows->span.copy && rows->group_name.size)
        status = gw_track_names_add(rows->options.tracks, rows->group_name, rows->span, err);
    rows->group = NULL;
    rows->span = (gw_track_span){0};
    rows->has_points = rows->is_new = rows->awaits_time = false;
    rows->group_name = gw_text_of("");
    rows->group_cells = rows->row.count = 0;
    gw_arena_reset(rows->group_arena);
    return status;
}
