#include "history/choose.h"

#include <math.h>

static gw_status choose_between(gw_block *block, size_t column, int64_t least, int64_t most,
                                gw_error *err)
{
    const gw_status status = gw_block_read(block, column, err);
    if (status == GW_OK)
        gw_block_choose_between(block, gw_block_numbers(block, column), least, most);
    return status;
}

gw_status gw_choose_span(const gw_lane *lane, gw_error *err)
{
    const gw_history_scan *scan = lane->scan;
    gw_status status = GW_OK;
    if (lane->summary->min_ms < scan->from_ms || lane->summary->max_ms > scan->to_ms)
        status = choose_between(lane->block, GW_COLUMN_TIME, scan->from_ms, scan->to_ms, err);
    if (status == GW_OK && lane->reader.slab->max_log_ms > scan->known_ms)
        status = choose_between(lane->block, GW_COLUMN_LOG_TIME, INT64_MIN, scan->known_ms, err);
    return status;
}

static size_t ending_of(gw_text id)
{
    uint64_t last = 0;
    if (id.size >= sizeof last)
        memcpy(&last, id.data + id.size - sizeof last, sizeof last);
    else
        for (size_t i = 0; i < id.size; i++)
            last = last << 8 | (uint8_t)id.data[i];
    return (last * UINT64_C(0x9e3779b97f4a7c15) >> 48) % (sizeof((gw_wanted_ids){0}).endings * 8);
}

bool gw_wanted_ids_add(gw_wanted_ids *ids, gw_text id)
{
    if (ids->set.count == 0) memset(ids->endings, 0, sizeof ids->endings);
    ids->endings[ending_of(id) / 64] |= UINT64_C(1) << ending_of(id) % 64;
    return gw_text_set_add(&ids->set, id) != GW_NO_NUMBER;
}

static bool has_id(const gw_probe *probe, const gw_wanted_ids *ids, gw_text id)
{
    if (ids->set.count > 0)
        return ids->endings[ending_of(id) / 64] >> ending_of(id) % 64 & 1 &&
               gw_text_set_find(&ids->set, id) != GW_NO_NUMBER;
    bool found = false;
    for (size_t i = 0; !found && i < probe->id_count; i++)
        found = gw_text_equals(probe->ids[i], id);
    return found;
}

static int64_t digits_near(double edge, int places, int side)
{
    const double scaled = edge * gw_powers_of_ten[places];
    return (int64_t)fmax(-0x1p60, fmin(0x1p60, scaled)) + (int64_t)side * 4;
}

/* Quick, and rough: it only passes over points that lie well outside all of the boxes. */
static void choose_near_boxes(gw_block *block, const gw_column *column, const gw_probe *probe)
{
    if (column->form != GW_FORM_POINT || column->codes || probe->id_count > 0 ||
        probe->box_count == 0)
        return;
    gw_box all = probe->boxes[0];
    for (size_t i = 1; i < probe->box_count; i++)
        gw_box_include(&all, &probe->boxes[i]);
    if (column->places == GW_AS_BITS) {
        gw_block_choose_bits_between(block, column->numbers, all.west, all.east);
        gw_block_choose_bits_between(block, column->ys, all.south, all.north);
        return;
    }
    gw_block_choose_between(block, column->numbers, digits_near(all.west, column->places, -1),
                            digits_near(all.east, column->places, 1));
    gw_block_choose_between(block, column->ys, digits_near(all.south, column->places, -1),
                            digits_near(all.north, column->places, 1));
}

static gw_status choose_by_place(const gw_lane *lane, size_t first, size_t end, gw_error *err)
{
    const gw_probe *probe = lane->scan->probe;
    uint8_t *chosen = lane->block->chosen;
    gw_status status = GW_OK;
    for (size_t row = first; status == GW_OK && row < end; row++) {
        if (!chosen[row]) continue;
        gw_box bounds;
        bool has_bounds;
        status = gw_block_bounds(lane->block, lane->decoder.schema, row, &bounds, &has_bounds, err);
        chosen[row] = gw_probe_finds(probe, has_bounds ? &bounds : NULL);
    }
    return status;
}

gw_status gw_choose_probed(const gw_lane *lane, const gw_wanted_ids *ids, gw_error *err)
{
    const gw_probe *probe = lane->scan->probe;
    gw_block *block = lane->block;
    const int geometry = lane->decoder.schema->geometry_index;
    if (probe->all || (geometry < 0 && probe->with_placeless)) return GW_OK;
    const bool goes_by_place = geometry >= 0 && gw_probe_goes_by_place(probe);
    const size_t column = GW_FIRST_ATTRIBUTE_COLUMN + (size_t)geometry;
    gw_status status = probe->id_count ? gw_block_read(block, GW_COLUMN_IDS, err) : GW_OK;
    if (status == GW_OK && goes_by_place) status = gw_block_read(block, column, err);
    if (status == GW_OK && goes_by_place) choose_near_boxes(block, &block->columns[column], probe);
    const gw_runs runs = block->context.runs;
    for (size_t run = 0; status == GW_OK && run < runs.count; run++) {
        const size_t first = runs.starts[run], end = runs.starts[run + 1];
        if (probe->id_count && has_id(probe, ids, gw_block_id(block, run))) continue;
        if (!goes_by_place)
            gw_block_leave_run(block, run);
        else if (gw_block_first_chosen(block, run))
            status = choose_by_place(lane, first, end, err);
    }
    return status;
}

gw_status gw_choose_unerased(const gw_lane *lane, gw_error *err)
{
    const gw_erasures *erasures = lane->scan->erasures;
    gw_block *block = lane->block;
    gw_status status = gw_block_read(block, GW_COLUMN_IDS, err);
    const gw_runs runs = block->context.runs;
    for (size_t run = 0; status == GW_OK && run < runs.count; run++) {
        if (!gw_erasures_name(erasures, gw_block_id(block, run))) continue;
        status = gw_block_read(block, GW_COLUMN_TIME, err);
        if (status == GW_OK) status = gw_block_read_places(block, err);
        for (size_t row = runs.starts[run]; status == GW_OK && row < runs.starts[run + 1]; row++) {
            const gw_place place = gw_block_place(block, row);
            block->chosen[row] &=
                !lane->scan->removals &&
                !gw_erasures_cover(erasures, gw_block_id(block, run),
                                   gw_block_numbers(block, GW_COLUMN_TIME)[row], &place);
        }
    }
    return status;
}

/* `*current` is the run's end if it has none. */
static gw_status find_current(const gw_lane *lane, size_t run, size_t *current, gw_error *err)
{
    const gw_history_scan *scan = lane->scan;
    const gw_block *block = lane->block;
    const gw_slab *slab = lane->reader.slab;
    const int64_t *times = gw_block_numbers(block, GW_COLUMN_TIME);
    const size_t first = block->context.runs.starts[run];
    size_t row = *current = block->context.runs.starts[run + 1];
    const int64_t handover_ms = gw_block_handover(block, run);
    if (handover_ms <= scan->to_ms && handover_ms != GW_NO_HANDOVER &&
        gw_slab_hands_over(slab, lane->decoder.schema, scan->known_ms))
        return GW_OK;
    while (row > first && times[row - 1] > scan->to_ms)
        row--;
    if (slab->max_log_ms <= scan->known_ms && !gw_removals_any(scan->removals)) {
        if (row > first) *current = row - 1;
        return GW_OK;
    }
    gw_place deleted;
    gw_status status = GW_OK;
    if (row > first)
        status = gw_removals_last_delete(scan->removals, scan->db, lane->reader.mutex,
                                         gw_block_id(block, run), &deleted, err);
    while (status == GW_OK && row-- > first) {
        const gw_place place = gw_block_place(block, row);
        if (place.log_time_ms > scan->known_ms ||
            gw_removals_cover(scan->removals, &deleted, &place))
            continue;
        *current = row;
        break;
    }
    return status;
}

gw_status gw_choose_current(const gw_lane *lane, gw_error *err)
{
    const gw_history_scan *scan = lane->scan;
    gw_block *block = lane->block;
    gw_status status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (lane->reader.slab->max_log_ms > scan->known_ms || gw_removals_any(scan->removals)) {
        if (status == GW_OK) status = gw_block_read(block, GW_COLUMN_IDS, err);
        if (status == GW_OK) status = gw_block_read_places(block, err);
    }
    const gw_runs runs = block->context.runs;
    for (size_t run = 0; status == GW_OK && run < runs.count; run++) {
        const size_t end = runs.starts[run + 1];
        if (!gw_block_first_chosen(block, run)) continue;
        size_t current;
        status = find_current(lane, run, &current, err);
        const bool is_chosen = current < end && block->chosen[current] &&
                               gw_block_numbers(block, GW_COLUMN_TIME)[current] >= scan->from_ms;
        gw_block_leave_run(block, run);
        if (is_chosen) block->chosen[current] = 1;
    }
    return status;
}

gw_status gw_choose_tested(const gw_lane *lane, gw_error *err)
{
    gw_block *block = lane->block;
    gw_status status = GW_OK;
    for (size_t i = GW_COLUMN_IDS; status == GW_OK && i <= GW_COLUMN_OFFSET; i++)
        status = gw_block_read(block, i, err);
    const int64_t *times = gw_block_numbers(block, GW_COLUMN_TIME);
    for (size_t row = 0, run = 0; status == GW_OK && row < block->rows; row++) {
        run += row == block->context.runs.starts[run + 1];
        const gw_version_key key = {gw_block_id(block, run), times[row],
                                    gw_block_place(block, row)};
        block->chosen[row] = block->chosen[row] && lane->scan->test(&key, lane->scan->ctx);
    }
    return status;
}

/* Only the few versions just before a pending erasure are listed. */
static bool is_reinstated(const gw_history_scan *scan, const gw_place *place)
{
    for (size_t i = 0; scan->reviewed && i < scan->reviewed->count; i++) {
        const gw_correction *each = &scan->reviewed->all[i];
        if (each->place.partition == place->partition && each->place.offset == place->offset)
            return each->log_time_ms == GW_UNCORRECTED || each->log_time_ms > scan->known_ms;
    }
    return false;
}

static gw_status choose_unlisted(const gw_lane *lane, const gw_places *listed, gw_error *err)
{
    const gw_history_scan *scan = lane->scan;
    gw_block *block = lane->block;
    const bool asks = listed->are_too_many;
    gw_status status = gw_block_read_places(block, err);
    if (status == GW_OK && asks) status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (asks) pthread_mutex_lock(lane->reader.mutex);
    for (size_t row = 0; status == GW_OK && row < block->rows; row++) {
        if (!block->chosen[row]) continue;
        const gw_place place = gw_block_place(block, row);
        if (gw_places_have(listed, place) ||
            (asks && gw_is_corrected(scan->db, gw_block_numbers(block, GW_COLUMN_TIME)[row], &place,
                                     scan->known_ms)))
            block->chosen[row] = is_reinstated(scan, &place);
    }
    if (!asks) return status;
    status = gw_db_status(scan->db, status, err);
    pthread_mutex_unlock(lane->reader.mutex);
    return status;
}

gw_status gw_choose_uncorrected(const gw_lane *lane, const gw_places *elsewhere, gw_error *err)
{
    gw_block *block = lane->block;
    gw_status status = GW_OK;
    if (lane->summary->flags & GW_HAS_CORRECTED) {
        status = gw_block_read(block, GW_COLUMN_CORRECTED, err);
        if (status == GW_OK) status = gw_block_read(block, GW_COLUMN_LOG_TIME, err);
        const int64_t *waits = gw_block_numbers(block, GW_COLUMN_CORRECTED),
                      *log_times = gw_block_numbers(block, GW_COLUMN_LOG_TIME);
        for (size_t row = 0; status == GW_OK && row < block->rows; row++)
            block->chosen[row] &=
                !waits[row] || log_times[row] + (waits[row] - 1) > lane->scan->known_ms;
    }
    return status == GW_OK &&
                   gw_places_meet(elsewhere, lane->summary->min_ms, lane->summary->max_ms)
               ? choose_unlisted(lane, elsewhere, err)
               : status;
}
