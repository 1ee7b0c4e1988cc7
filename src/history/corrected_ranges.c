#include "history/corrected_ranges.h"

#include <stdlib.h>

enum { SHORTEST_RANGE = 32 };

/* One more than the longest span of a range's times. While it is 0, the table may be absent. */
#define SPAN_FACT "corrected_span"

/* In the order of the table's columns. */
enum { MAX_TIME, PARTITION, FIRST_OFFSET, END_OFFSET, MIN_TIME, LOG_TIME, FIELDS };

typedef struct gw_offset_range {
    int64_t partition, first, end;
} range;

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_start(const void *left, const void *right)
{
    const range *a = left, *b = right;
    return a->partition != b->partition ? compare(a->partition, b->partition)
                                        : compare(a->first, b->first);
}

/* Leaves them in order, and apart. */
static void join_ranges(gw_places *places)
{
    range *ranges = places->ranges;
    qsort(ranges, places->range_count, sizeof *ranges, by_start);
    size_t last = 0;
    for (size_t i = 1; i < places->range_count; i++) {
        if (ranges[i].partition != ranges[last].partition || ranges[i].first > ranges[last].end)
            ranges[++last] = ranges[i];
        else if (ranges[i].end > ranges[last].end)
            ranges[last].end = ranges[i].end;
    }
    places->range_count = last + 1;
}

gw_status gw_places_add_ranges(gw_places *places, gw_db *db, int64_t from_ms, int64_t to_ms,
                               int64_t known_ms, gw_error *err)
{
    const int64_t span_ms = gw_db_fact(db, SPAN_FACT);
    if (!span_ms) return GW_OK;
    gw_rows *rows = gw_db_query(db,
                                "SELECT * FROM corrected_ranges WHERE max_time >= ?1"
                                " AND max_time < ?2 + ?3 AND min_time <= ?2 AND log_time <= ?4",
                                from_ms, to_ms, span_ms, known_ms);
    const size_t had = places->range_count;
    while (gw_rows_next(rows)) {
        if (!GW_RESERVE(places->ranges, places->range_capacity, places->range_count + 1))
            return gw_fail_memory(err);
        gw_places_span(places, gw_rows_number(rows, MIN_TIME), gw_rows_number(rows, MAX_TIME));
        places->ranges[places->range_count++] =
            (range){gw_rows_number(rows, PARTITION), gw_rows_number(rows, FIRST_OFFSET),
                    gw_rows_number(rows, END_OFFSET)};
    }
    if (places->range_count > had) join_ranges(places);
    return GW_OK;
}

static int by_holding(const void *key, const void *item)
{
    const gw_place *place = key;
    const range *held = item;
    return place->partition != held->partition
               ? compare(place->partition, held->partition)
               : (place->offset >= held->end) - (place->offset < held->first);
}

bool gw_places_have_in_ranges(const gw_places *places, const gw_place *place)
{
    return places->range_count > 0 &&
           bsearch(place, places->ranges, places->range_count, sizeof(range), by_holding);
}

static void insert(gw_db *db, const int64_t fields[FIELDS])
{
    const int64_t longest_ms = gw_db_fact(db, SPAN_FACT);
    if (!longest_ms) gw_db_complete_schema(db);
    const int64_t span_ms = (int64_t)((uint64_t)fields[MAX_TIME] - (uint64_t)fields[MIN_TIME] + 1);
    if (span_ms > longest_ms) gw_db_set_fact(db, SPAN_FACT, span_ms);
    gw_rows_run(gw_db_prepare(db, "INSERT OR IGNORE INTO corrected_ranges VALUES (?,?,?,?,?,?)",
                              fields, FIELDS));
}

static int by_place(const void *left, const void *right)
{
    const gw_place *a = &((const gw_correction *)left)->place,
                   *b = &((const gw_correction *)right)->place;
    return a->partition != b->partition ? compare(a->partition, b->partition)
                                        : compare(a->offset, b->offset);
}

/* Each further load corrects the first once more. Without memory they stay, which does no harm. */
static void drop_stored(gw_db *db, gw_corrections *list)
{
    int64_t from_ms = INT64_MAX, to_ms = INT64_MIN, known_ms = INT64_MAX;
    for (const gw_correction *each = list->all; each < list->all + list->count; each++) {
        if (each->time_ms < from_ms) from_ms = each->time_ms;
        if (each->time_ms > to_ms) to_ms = each->time_ms;
        if (each->log_time_ms < known_ms) known_ms = each->log_time_ms;
    }
    GW_SCOPED(gw_places_free) gw_places stored = {0};
    if (gw_places_add_ranges(&stored, db, from_ms, to_ms, known_ms, NULL) != GW_OK) return;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!gw_places_have_in_ranges(&stored, &list->all[i].place))
            list->all[kept++] = list->all[i];
    list->count = kept;
}

/* Fills the fields of the range that starts with `first`, and gives its length. */
static size_t find_range(const gw_correction *first, const gw_correction *end,
                         int64_t fields[FIELDS])
{
    fields[PARTITION] = first->place.partition;
    fields[FIRST_OFFSET] = fields[END_OFFSET] = first->place.offset;
    fields[MIN_TIME] = fields[MAX_TIME] = first->time_ms;
    fields[LOG_TIME] = first->log_time_ms;
    for (const gw_correction *each = first;
         each < end && each->place.partition == fields[PARTITION] &&
         each->place.offset == fields[END_OFFSET] && each->log_time_ms == fields[LOG_TIME];
         each++) {
        fields[END_OFFSET]++;
        if (each->time_ms < fields[MIN_TIME]) fields[MIN_TIME] = each->time_ms;
        if (each->time_ms > fields[MAX_TIME]) fields[MAX_TIME] = each->time_ms;
    }
    return (size_t)(fields[END_OFFSET] - fields[FIRST_OFFSET]);
}

void gw_corrected_ranges_store(gw_db *db, gw_corrections *corrections)
{
    if (corrections->count < SHORTEST_RANGE) return;
    drop_stored(db, corrections);
    gw_correction *all = corrections->all;
    qsort(all, corrections->count, sizeof *all, by_place);
    size_t kept = 0;
    for (size_t i = 0, length; i < corrections->count; i += length) {
        int64_t fields[FIELDS];
        length = find_range(all + i, all + corrections->count, fields);
        if (length >= SHORTEST_RANGE) {
            insert(db, fields);
        } else {
            memmove(all + kept, all + i, length * sizeof *all);
            kept += length;
        }
    }
    corrections->count = kept;
}

#define HOLDING                                                                                    \
    " FROM corrected_ranges WHERE max_time >= ?1 AND partition = ?2 AND first_offset <= ?3"        \
    " AND end_offset > ?3"

void gw_corrected_ranges_leave_out(gw_db *db, const gw_correction *version)
{
    static const char *const STEPS[] = {
        "INSERT OR IGNORE INTO corrected_ranges"
        " SELECT max_time, partition, first_offset, ?3, min_time, log_time" HOLDING
        " AND first_offset < ?3 UNION ALL"
        " SELECT max_time, partition, ?3 + 1, end_offset, min_time, log_time" HOLDING
        " AND end_offset > ?3 + 1",
        "DELETE" HOLDING};
    for (size_t i = 0; i < GW_COUNT_OF(STEPS) && gw_db_fact(db, SPAN_FACT); i++)
        gw_db_run(db, STEPS[i], version->time_ms, version->place.partition, version->place.offset);
}

void gw_corrected_ranges_prune(gw_db *db, int64_t until_ms, int64_t before_ms)
{
    if (gw_db_fact(db, SPAN_FACT))
        gw_db_run(db, "DELETE FROM corrected_ranges WHERE max_time <= ?1 AND log_time < ?2",
                  until_ms, before_ms);
}

void gw_corrected_ranges_copy(gw_db *from, gw_db *to, int partition)
{
    if (!gw_db_fact(from, SPAN_FACT)) return;
    gw_rows *rows =
        gw_db_query(from, "SELECT * FROM corrected_ranges WHERE partition = ?1", partition);
    while (gw_rows_next(rows)) {
        int64_t fields[FIELDS];
        for (int i = 0; i < FIELDS; i++)
            fields[i] = gw_rows_number(rows, i);
        insert(to, fields);
    }
}
