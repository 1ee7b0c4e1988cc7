/* An excerpt of the backlog as one track for each feature. Blocks hold their rows in that way, so
 * this takes only the columns of times, places and points, and sorts next to nothing. */
#include "base/pages.h"
#include "base/task.h"
#include "base/varint.h"
#include "column/cells.h"
#include "store/cursor.h"
#include "store/label_note.h"

#include <stdlib.h>

enum { USUAL_FIXES = 1 << 20, MOST_BYTES = 96 << 20 };
enum { WIDEST_FIX = sizeof(gw_point) + 4 * GW_VARINT_MAX_SIZE };

/* Some fixes of one feature, in order of time. Fresh memory costs more than all else here, so they
 * are kept as steps from one to the next. */
typedef struct {
    uint32_t start, count;
    uint32_t earlier; /* The piece of the feature that was added before, or GW_NO_NUMBER. */
} piece;

typedef struct {
    gw_cursor_input *input;
    uint8_t *bytes;
    size_t size, capacity;
    piece open;         /* That is being added. */
    gw_cursor_fix last; /* Of that. */
    piece *pieces;
    size_t piece_count, piece_capacity;
    gw_text_set ids;
    uint32_t *last_pieces; /* By id. */
    size_t id_capacity;
    gw_cursor_fix *joined;
    size_t joined_capacity;
    _Atomic bool is_unfit; /* The excerpt has something that no track can hold. */
} tracks;

static bool make_room(tracks *self, size_t fixes)
{
    if (self->size + fixes * WIDEST_FIX > self->capacity) self->is_unfit = true;
    return !self->is_unfit;
}

static inline void add_fix(tracks *self, const gw_cursor_fix *fix)
{
    uint8_t *at = mempcpy(self->bytes + self->size, &fix->point, sizeof fix->point);
    at = gw_varint_put(at, gw_step_between(self->last.time_ms, fix->time_ms));
    at = gw_varint_put(at, gw_step_between(self->last.log_time_ms, fix->log_time_ms));
    at = gw_varint_put(at, gw_step_between(self->last.offset, fix->offset));
    at = gw_varint_put(at, (uint64_t)fix->partition << 1 | fix->is_delete);
    self->size = (size_t)(at - self->bytes);
    self->last = *fix;
    self->open.count++;
}

static void read_piece(const tracks *self, const piece *part, gw_cursor_fix *fixes)
{
    gw_unread in = {.at = self->bytes + part->start, .end = self->bytes + self->size};
    gw_cursor_fix fix = {0};
    for (size_t i = 0; i < part->count; i++) {
        memcpy(&fix.point, in.at, sizeof fix.point);
        in.at += sizeof fix.point;
        fix.time_ms = gw_step_from(fix.time_ms, gw_take_varint(&in));
        fix.log_time_ms = gw_step_from(fix.log_time_ms, gw_take_varint(&in));
        fix.offset = gw_step_from(fix.offset, gw_take_varint(&in));
        const uint64_t rest = gw_take_varint(&in);
        fix.partition = (int)(rest >> 1);
        fix.is_delete = rest & 1;
        fixes[i] = fix;
    }
}

/* False if memory has run out. */
static bool end_piece(tracks *self, gw_text id)
{
    const size_t known = self->ids.count;
    if (self->open.count == 0) return true;
    if (!GW_RESERVE(self->pieces, self->piece_capacity, self->piece_count + 1) ||
        !GW_RESERVE(self->last_pieces, self->id_capacity, known + 1))
        return false;
    const uint32_t number = gw_text_set_add(&self->ids, id);
    if (number == GW_NO_NUMBER) return false;
    self->open.earlier = number == known ? GW_NO_NUMBER : self->last_pieces[number];
    self->last_pieces[number] = (uint32_t)self->piece_count;
    self->pieces[self->piece_count++] = self->open;
    gw_task_count((int64_t)(self->size - self->open.start));
    self->open = (piece){.start = (uint32_t)self->size};
    self->last = (gw_cursor_fix){0};
    return true;
}

static bool read_point(const gw_cells *cells, size_t row, gw_point *point)
{
    const gw_column *column = gw_cells_column(cells, cells->source->geometry_index);
    gw_value value;
    if (column->form == GW_FORM_POINT && gw_column_has_number(column, row)) {
        *point = gw_column_point(column, row);
        return true;
    }
    if (gw_cells_value(cells, cells->source->geometry_index, row, &value, NULL) != GW_OK)
        return false;
    *point = value.kind == GW_GEOMETRY ? value.geometry.point : (gw_point){NAN, NAN};
    return value.kind != GW_GEOMETRY || !value.geometry.wkb.data;
}

static gw_status add_block(tracks *self, const gw_cells *cells, gw_error *err)
{
    const gw_block *block = cells->block;
    const gw_runs *runs = &block->context.runs;
    const int64_t *times = gw_block_numbers(block, GW_COLUMN_TIME);
    const bool has_event_time = cells->source->time_index >= 0;
    bool fits = make_room(self, block->rows);
    for (size_t run = 0; fits && run < runs->count; run++) {
        for (size_t row = runs->starts[run]; row < runs->starts[run + 1]; row++) {
            const gw_place place = gw_block_place(block, row);
            if (!block->chosen[row] || gw_place_at_or_after(&place, &self->input->done)) continue;
            gw_cursor_fix fix = {times[row], place.log_time_ms, place.offset,
                                 .partition = place.partition};
            /* One that goes by its log time may have a correction at another time. */
            fits &= read_point(cells, row, &fix.point) &&
                    !(has_event_time && fix.time_ms == fix.log_time_ms);
            add_fix(self, &fix);
        }
        if (!end_piece(self, gw_block_id(block, run))) return gw_fail_memory(err);
    }
    if (!fits) self->is_unfit = true;
    return GW_OK;
}

static gw_status visit(gw_lane *lane, gw_error *err)
{
    tracks *self = lane->scan->ctx;
    gw_block *block = lane->block;
    const gw_cells cells = {block, lane->decoder.schema, NULL};
    if (lane->summary->flags & GW_HAS_LABELS) self->is_unfit = true;
    gw_status status = self->is_unfit ? GW_OK : gw_block_read_places(block, err);
    if (status == GW_OK && !self->is_unfit) status = gw_block_read(block, GW_COLUMN_IDS, err);
    if (status == GW_OK && !self->is_unfit) status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (status == GW_OK && !self->is_unfit)
        status = gw_cells_read(&cells, cells.source->geometry_index, err);
    if (status == GW_OK && !self->is_unfit) {
        pthread_mutex_lock(gw_history_scan_sink_mutex(lane->scan));
        status = add_block(self, &cells, err);
        pthread_mutex_unlock(gw_history_scan_sink_mutex(lane->scan));
    }
    memset(block->chosen, 0, block->rows);
    return status;
}

/* A delete in a type with labels may name a hidden id, and so needs the screen. */
static gw_status add_removals(tracks *self, const gw_entries *entries, gw_error *err)
{
    const gw_cursor_input *input = self->input;
    if (entries->count > 0 && gw_type_label_note(input->type) != GW_LABELS_NONE)
        self->is_unfit = true;
    for (size_t i = 0; i < entries->count && make_room(self, 1); i++) {
        const gw_entry *entry = &entries->all[i];
        if (entry->offset >= input->done.of[entry->partition].offset) continue;
        self->is_unfit = entry->kind != GW_UPDATE_DELETE;
        add_fix(self, &(gw_cursor_fix){entry->time_ms, entry->log_time_ms, entry->offset,
                                       .partition = entry->partition, .is_delete = true});
        if (!end_piece(self, entries->ids[entry->id])) return gw_fail_memory(err);
    }
    return GW_OK;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_time(const void *left, const void *right)
{
    const gw_cursor_fix *a = left, *b = right;
    int order = COMPARE(a->time_ms, b->time_ms);
    if (!order) order = COMPARE(a->log_time_ms, b->log_time_ms);
    if (!order) order = a->partition - b->partition;
    return order ? order : COMPARE(a->offset, b->offset);
}

/* Puts a feature's pieces in `joined`, in order. Gives how many fixes that is; 0 with no memory. */
static size_t join(tracks *self, uint32_t id)
{
    size_t count = 0;
    for (uint32_t i = self->last_pieces[id]; i != GW_NO_NUMBER; i = self->pieces[i].earlier)
        count += self->pieces[i].count;
    if (!GW_RESERVE(self->joined, self->joined_capacity, count)) return 0;
    gw_cursor_fix *const end = self->joined + count, *at = end;
    bool is_sorted = true;
    for (uint32_t i = self->last_pieces[id]; i != GW_NO_NUMBER; i = self->pieces[i].earlier) {
        const piece *part = &self->pieces[i];
        gw_cursor_fix *const later = at;
        read_piece(self, part, at -= part->count);
        is_sorted &= later == end || by_time(later - 1, later) < 0;
    }
    if (!is_sorted) qsort(self->joined, count, sizeof *at, by_time);
    return count;
}

/* A fix takes the point of its correction. An excerpt that had to start again on a shorter span has
 * been seen twice, and beyond its end. */
static size_t settle(gw_cursor_fix *fixes, size_t count, int64_t until_ms, bool has_event_time)
{
    size_t kept = 0;
    for (size_t i = 0; i < count && fixes[i].time_ms <= until_ms; i++) {
        gw_cursor_fix *last =
            kept && fixes[kept - 1].time_ms == fixes[i].time_ms ? &fixes[kept - 1] : NULL;
        if (last && (by_time(last, &fixes[i]) == 0 ||
                     (has_event_time && !last->is_delete && !fixes[i].is_delete)))
            last->point = fixes[i].point;
        else
            fixes[kept++] = fixes[i];
    }
    return kept;
}

static gw_status give(tracks *self, gw_error *err)
{
    enum { AHEAD = 4 };
    const gw_cursor_input *input = self->input;
    const gw_cursor *cursor = input->cursor;
    gw_status status = GW_OK;
    for (uint32_t id = 0; status == GW_OK && id < self->ids.count; id++) {
        if (id + AHEAD < self->ids.count)
            __builtin_prefetch(self->bytes + self->pieces[self->last_pieces[id + AHEAD]].start);
        size_t count = join(self, id);
        if (count == 0) return gw_fail_memory(err);
        count = settle(self->joined, count, input->excerpt.until_ms,
                       input->decoder.schema->time_index >= 0);
        if (count > 0)
            status = cursor->take_track(gw_text_set_get(&self->ids, id), self->joined, count,
                                        input->excerpt.until_ms >= cursor->to_ms,
                                        cursor->options.ctx, err);
    }
    return status;
}

void gw_cursor_allow_tracks(gw_cursor *cursor, gw_cursor_track_fn take)
{
    cursor->take_track = take;
}

bool gw_cursor_may_read_tracks(const gw_cursor_input *input)
{
    const gw_cursor *cursor = input->cursor;
    const gw_cursor_order *order = &cursor->order;
    return cursor->take_track && !input->left && order->prompt_ms == 0 && !order->replays_beside &&
           !order->uncorrected && input->type == input->type->source &&
           input->decoder.schema->geometry_index >= 0 && !cursor->screen.shown.slots &&
           input->read_ms >= cursor->no_tracks_until_ms;
}

gw_status gw_cursor_read_tracks(gw_cursor_input *input, gw_error *err)
{
    tracks self = {.input = input};
    gw_excerpt *excerpt = &input->excerpt;
    const int64_t breadth = excerpt->breadth;
    excerpt->breadth = USUAL_FIXES;
    /* Growing would copy them, and room that is not written costs nothing, so a task counts
     * only the pieces. */
    gw_status status =
        GW_RESERVE_PAGES(self.bytes, self.capacity, MOST_BYTES) ? GW_OK : gw_fail_memory(err);
    gw_task_count(-(int64_t)self.capacity);
    if (status == GW_OK) status = gw_cursor_read_excerpt(input, visit, &self, err);
    excerpt->breadth = breadth;
    if (status == GW_OK) status = add_removals(&self, &excerpt->entries, err);
    if (status == GW_OK && !self.is_unfit) status = give(&self, err);
    *(self.is_unfit ? &input->cursor->no_tracks_until_ms : &input->read_ms) = excerpt->until_ms;
    gw_task_count((int64_t)(self.capacity - self.open.start));
    GW_FREE_PAGES(self.bytes, self.capacity);
    gw_text_set_free(&self.ids);
    free(self.joined);
    free(self.pieces);
    free(self.last_pieces);
    return status;
}
