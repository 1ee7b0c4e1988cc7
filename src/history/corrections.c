#include "history/corrections.h"

#include "base/pages.h"
#include "base/sort.h"
#include "history/choose.h"
#include "history/corrected_ranges.h"
#include "history/tombstones.h"

#include <stdlib.h>

enum { SUSPECTS = 1 << 18, PAGE_OFFSETS = 64 };

gw_status gw_corrections_add(gw_corrections *list, gw_correction correction, gw_error *err)
{
    if (!GW_RESERVE(list->all, list->capacity, list->count + 1)) return gw_fail_memory(err);
    list->all[list->count++] = correction;
    return GW_OK;
}

void gw_corrections_free(gw_corrections *list)
{
    free(list->all);
}

typedef struct {
    const gw_entries *entries;
    gw_corrections *found;
    int64_t ahead_until_ms; /* No stored version that is ahead has a later event time. */
    /* How far a stored version, and an entry, may be ahead; 0 where none that matters is. */
    int64_t stored_lead_ms, lead_ms;
} search;

static bool can_be_corrected(const gw_entry *entry)
{
    return entry->lead_ms || entry->flags & GW_ENTRY_BY_EVENT_TIME;
}

static bool has_event_time(const gw_entry *entry, int64_t event_ms)
{
    return entry->time_ms + entry->lead_ms == event_ms && can_be_corrected(entry);
}

const gw_entry *gw_entry_correction(const gw_entries *entries, const gw_entry *entry)
{
    const gw_entry *end = entries->all + entries->starts[entry->id + 1];
    const int64_t event_ms = entry->time_ms + entry->lead_ms;
    for (const gw_entry *later = entry + 1;
         can_be_corrected(entry) && later < end && later->time_ms <= event_ms; later++)
        if (has_event_time(later, event_ms)) return later;
    return NULL;
}

/* A slab notes only a correction that comes next, and at the same time. */
static gw_status find_within(search *job, gw_error *err)
{
    const gw_entries *entries = job->entries;
    gw_corrections *found = job->found;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && entries->has_log_timed && i < entries->count; i++) {
        const gw_entry *entry = &entries->all[i], *later = gw_entry_correction(entries, entry);
        const int64_t event_ms = entry->time_ms + entry->lead_ms;
        if (entry->lead_ms) job->lead_ms = GW_CLOCK_SKEW_MS;
        if (entry->lead_ms && event_ms > found->ahead_until_ms) found->ahead_until_ms = event_ms;
        if (later && !gw_entry_corrects(entry + 1, entry))
            status = gw_corrections_add(
                found, (gw_correction){entry->time_ms, gw_entry_place(entry), later->log_time_ms},
                err);
    }
    return status;
}

static const gw_entry *entries_of(const gw_entries *entries, gw_text id, const gw_entry **end)
{
    const uint32_t number = gw_entries_find_id(entries, id);
    *end = entries->all + (number == GW_NO_NUMBER ? 0 : entries->starts[number + 1]);
    return entries->all + (number == GW_NO_NUMBER ? 0 : entries->starts[number]);
}

/* Of several in a slab only the last is taken, or a stuck clock would cost more and more. */
static gw_status choose_ties(gw_lane *lane, gw_error *err)
{
    const search *job = lane->scan->ctx;
    gw_block *block = lane->block;
    gw_status status = gw_block_read(block, GW_COLUMN_IDS, err);
    if (status == GW_OK) status = gw_block_read(block, GW_COLUMN_TIME, err);
    if (status == GW_OK && job->stored_lead_ms)
        status = gw_block_read(block, GW_COLUMN_LOG_TIME, err);
    if (status == GW_OK) status = gw_choose_uncorrected(lane, &(gw_places){0}, err);
    const gw_runs runs = block->context.runs;
    for (size_t run = 0; status == GW_OK && run < runs.count; run++) {
        if (!gw_block_any_chosen(block, runs.starts[run], runs.starts[run + 1])) continue;
        const gw_entry *end, *entry = entries_of(job->entries, gw_block_id(block, run), &end);
        for (size_t row = runs.starts[run]; row < runs.starts[run + 1]; row++) {
            const int64_t time_ms = gw_block_numbers(block, GW_COLUMN_TIME)[row];
            if (entry < end && entry->time_ms < time_ms - job->lead_ms)
                entry = gw_entries_first_from(entry, end, time_ms - job->lead_ms);
            const bool may_be_ahead = job->stored_lead_ms && time_ms < job->ahead_until_ms &&
                                      time_ms == gw_block_numbers(block, GW_COLUMN_LOG_TIME)[row];
            block->chosen[row] &=
                entry < end && entry->time_ms <= time_ms + (may_be_ahead ? job->stored_lead_ms : 0);
        }
    }
    return status;
}

static gw_status note_tie(const search *job, const gw_update *stored, gw_error *err)
{
    const gw_entry *end, *entry = entries_of(job->entries, gw_bytes_text(stored->key), &end);
    const int64_t event_ms = stored->summary.event_time_ms;
    gw_status status = GW_OK;
    for (entry = gw_entries_first_from(entry, end, event_ms - job->lead_ms);
         status == GW_OK && entry < end && entry->time_ms <= event_ms; entry++) {
        if (!has_event_time(entry, event_ms)) continue;
        const gw_place place = gw_entry_place(entry);
        if (gw_place_before(&stored->place, &place))
            return gw_corrections_add(
                job->found, (gw_correction){stored->time_ms, stored->place, place.log_time_ms},
                err);
        if (gw_place_before(&place, &stored->place))
            status = gw_corrections_add(
                job->found, (gw_correction){entry->time_ms, place, stored->place.log_time_ms}, err);
    }
    return status;
}

static gw_status note_ties(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++)
        if (gw_update_goes_by_event_time(&updates[i]) || gw_update_lead(&updates[i]))
            status = note_tie(ctx, &updates[i], err);
    return status;
}

/* Lists the ids and the times of the entries up to `until_ms`. The times count from GW_TIME_MIN. */
static gw_status list_suspects(const gw_entries *entries, int64_t until_ms, gw_buffer *ids,
                               gw_buffer *times, gw_error *err)
{
    for (size_t id = 0; id < entries->id_count; id++) {
        const gw_entry *first = entries->all + entries->starts[id], *entry = first;
        for (; entry < entries->all + entries->starts[id + 1] && entry->time_ms <= until_ms;
             entry++)
            gw_buffer_add(times, &(int64_t){entry->time_ms - GW_TIME_MIN}, sizeof(int64_t));
        if (entry > first) gw_buffer_add(ids, &entries->ids[id], sizeof(gw_text));
    }
    return !ids->failed && !times->failed &&
                   gw_sort_numbers((uint64_t *)times->data, times->size / sizeof(int64_t), 0)
               ? GW_OK
               : gw_fail_memory(err);
}

static int by_time(const void *left, const void *right)
{
    const int64_t *time_ms = right;
    const int64_t *span_ms = left;
    return (*time_ms + GW_TIME_MIN < span_ms[0]) - (*time_ms + GW_TIME_MIN > span_ms[1]);
}

static gw_status find_between(search *job, gw_db *db, gw_decoder *decoder, const gw_slabs *others,
                              gw_error *err)
{
    const int64_t latest_ms = gw_slabs_total(others->all, others->count).max_ms;
    GW_SCOPED(gw_buffer_free) gw_buffer ids = {0}, times = {0};
    GW_SCOPED(gw_slabs_free) gw_slabs slabs = {0};
    GW_SCOPED(gw_history_scan_free) gw_history_scan scan = gw_history_scan_of_all(db, decoder);
    gw_status status =
        list_suspects(job->entries, latest_ms + job->stored_lead_ms, &ids, &times, err);
    const size_t count = times.size / sizeof(int64_t);
    /* One stray time must not make every slab since then worth reading. */
    for (size_t i = 0; status == GW_OK && count > 0 && i < others->count; i++)
        if (bsearch((int64_t[]){others->all[i].min_ms - job->lead_ms,
                                others->all[i].max_ms + job->stored_lead_ms},
                    times.data, count, sizeof(int64_t), by_time))
            status = gw_slabs_add(&slabs, &others->all[i], err);
    if (slabs.count > 0) {
        scan.from_ms = ((int64_t *)times.data)[0] + GW_TIME_MIN - job->stored_lead_ms;
        scan.to_ms = ((int64_t *)times.data)[count - 1] + GW_TIME_MIN + job->lead_ms;
    }
    const gw_probe probe = {.ids = (gw_text *)ids.data, .id_count = ids.size / sizeof(gw_text)};
    if (probe.id_count < GW_MANY_IDS) scan.probe = &probe;
    scan.visit = choose_ties;
    scan.ctx = job;
    scan.sink = (gw_update_sink){note_ties, job};
    return status == GW_OK ? gw_history_scan_run(&scan, slabs.all, slabs.count, err) : status;
}

gw_status gw_corrections_find(gw_corrections *found, gw_db *db, gw_decoder *decoder,
                              const gw_slabs *others, const gw_entries *entries, gw_error *err)
{
    if (decoder->schema->time_index < 0) return GW_OK;
    search job = {entries, found, .ahead_until_ms = gw_db_fact(db, "ahead_until")};
    if (found->ahead_until_ms > job.ahead_until_ms) job.ahead_until_ms = found->ahead_until_ms;
    if (job.ahead_until_ms && entries->min_ms <= job.ahead_until_ms)
        job.stored_lead_ms = GW_CLOCK_SKEW_MS;
    const gw_status status = find_within(&job, err);
    return status == GW_OK && others->count ? find_between(&job, db, decoder, others, err) : status;
}

void gw_corrections_insert(gw_db *db, gw_corrections *corrections)
{
    gw_corrected_ranges_store(db, corrections);
    if (corrections->ahead_until_ms > gw_db_fact(db, "ahead_until"))
        gw_db_set_fact(db, "ahead_until", corrections->ahead_until_ms);
    for (size_t i = 0; i < corrections->count; i++) {
        const gw_correction *each = &corrections->all[i];
        gw_db_run(db,
                  "INSERT INTO corrections VALUES (?1, ?2, ?3, ?4)"
                  " ON CONFLICT DO UPDATE SET log_time = min(log_time, ?4)",
                  each->time_ms, each->place.partition, each->place.offset, each->log_time_ms);
    }
}

gw_status gw_corrections_list_settled(gw_corrections *settled, const gw_entries *entries,
                                      gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i + 1 < entries->count; i++) {
        const gw_entry *entry = &entries->all[i];
        if (gw_entry_corrects(entry + 1, entry))
            status = gw_corrections_add(
                settled,
                (gw_correction){entry->time_ms, gw_entry_place(entry), entry[1].log_time_ms}, err);
    }
    return status;
}

void gw_corrections_delete(gw_db *db, const gw_corrections *corrections)
{
    for (size_t i = 0; i < corrections->count; i++) {
        const gw_correction *each = &corrections->all[i];
        gw_db_run(db,
                  "DELETE FROM corrections WHERE time = ?1 AND partition = ?2 AND offset = ?3"
                  " AND log_time >= ?4",
                  each->time_ms, each->place.partition, each->place.offset, each->log_time_ms);
    }
}

void gw_places_add(gw_places *places, gw_place place)
{
    const uint64_t offset = (uint64_t)place.offset;
    const int64_t key[] = {place.partition, (int64_t)(offset / PAGE_OFFSETS)};
    if (!places->suspects) places->suspects = calloc(SUSPECTS / 8, 1);
    const uint32_t page =
        places->suspects &&
                GW_RESERVE_PAGES(places->words, places->word_capacity, places->pages.count + 1)
            ? gw_text_set_add(&places->pages, (gw_text){(const char *)key, sizeof key})
            : GW_NO_NUMBER;
    if ((places->failed |= page == GW_NO_NUMBER)) return;
    places->words[page] |= UINT64_C(1) << offset % PAGE_OFFSETS;
    places->suspects[offset % SUSPECTS / 8] |= (uint8_t)(1 << offset % 8);
}

gw_status gw_places_add_corrected(gw_places *places, gw_db *db, const gw_corrections *more,
                                  int64_t from_ms, int64_t to_ms, int64_t known_ms, size_t most,
                                  gw_error *err)
{
    gw_rows *rows = gw_db_query(db,
                                "SELECT offset, time, partition FROM corrections"
                                " WHERE time BETWEEN ?1 AND ?2 AND log_time <= ?3",
                                from_ms, to_ms, known_ms);
    const gw_status status = gw_places_add_ranges(places, db, from_ms, to_ms, known_ms, err);
    for (size_t left = most; !places->are_too_many && gw_rows_next(rows); left--) {
        places->are_too_many = left == 0;
        gw_places_span(places, gw_rows_number(rows, 1), gw_rows_number(rows, 1));
        gw_places_add(places, gw_tombstone_place(rows));
    }
    for (size_t i = 0; i < more->count; i++) {
        const gw_correction *each = &more->all[i];
        if (each->time_ms < from_ms || each->time_ms > to_ms || each->log_time_ms > known_ms)
            continue;
        gw_places_span(places, each->time_ms, each->time_ms);
        gw_places_add(places, each->place);
    }
    return gw_db_status(db, places->failed ? gw_fail_memory(err) : status, err);
}

bool gw_is_corrected(gw_db *db, int64_t time_ms, const gw_place *place, int64_t known_ms)
{
    return gw_db_run(db,
                     "SELECT 1 FROM corrections WHERE time = ?1 AND partition = ?2 AND offset = ?3"
                     " AND log_time <= ?4",
                     time_ms, place->partition, place->offset, known_ms);
}

bool gw_places_have(const gw_places *places, gw_place place)
{
    const uint64_t offset = (uint64_t)place.offset;
    if (gw_places_have_in_ranges(places, &place)) return true;
    if (!places->suspects || !(places->suspects[offset % SUSPECTS / 8] >> offset % 8 & 1))
        return false;
    const int64_t key[] = {place.partition, (int64_t)(offset / PAGE_OFFSETS)};
    const uint32_t page =
        gw_text_set_find(&places->pages, (gw_text){(const char *)key, sizeof key});
    return page != GW_NO_NUMBER && places->words[page] >> offset % PAGE_OFFSETS & 1;
}

void gw_places_free(gw_places *places)
{
    gw_text_set_free(&places->pages);
    GW_FREE_PAGES(places->words, places->word_capacity);
    free(places->suspects);
    free(places->ranges);
    *places = (gw_places){0};
}

/* It goes backwards, so that each correction has the value of its own correction by then. */
gw_status gw_entries_correct_in_place(gw_entries *entries, gw_error *err)
{
    if (entries->count < 2) return GW_OK;
    /* By entry, the next change of its id; then by id, the one last met. They count from 1. */
    uint32_t *next = gw_pages_grow(NULL, 0, (entries->count + entries->id_count) * sizeof *next);
    if (!next) return gw_fail_memory(err);
    gw_entry *all = entries->all;
    size_t kept = entries->count; /* Those before it all stay. */
    for (uint32_t i = (uint32_t)entries->count; i-- > 0;) {
        if (all[i].kind != GW_UPDATE_CHANGE) continue;
        uint32_t *last = &next[entries->count + all[i].id], later = next[i] = *last;
        *last = i + 1;
        const int64_t event_ms = all[i].time_ms + all[i].lead_ms;
        if (!can_be_corrected(&all[i])) continue;
        while (later && all[later - 1].time_ms <= event_ms &&
               !has_event_time(&all[later - 1], event_ms))
            later = next[later - 1];
        if (!later || all[later - 1].time_ms > event_ms) continue;
        all[i].value = all[later - 1].value;
        all[i].value_size = all[later - 1].value_size;
        if (later != next[i] || !gw_entry_corrects(&all[later - 1], &all[i])) continue;
        all[later - 1].kind = GW_UPDATE_NOTHING;
        kept = i;
    }
    GW_FREE_PAGES(next, entries->count + entries->id_count);
    for (size_t i = kept; i < entries->count; i++)
        if (all[i].kind != GW_UPDATE_NOTHING) all[kept++] = all[i];
    entries->count = kept;
    return GW_OK;
}
