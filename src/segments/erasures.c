#include "segments/erasures.h"

#include "segments/segment.h"

#define NAME "printf('erasure %d %d', ?1, ?2)"
#define NOTED " FROM facts WHERE name BETWEEN 'erasure 0' AND 'erasure :'"

typedef struct gw_noted_erasure {
    gw_erasure erasure; /* Without its id. */
    gw_place place;
    uint32_t id, next;
} noted;

bool gw_erasure_note(gw_db *db, const gw_record *record)
{
    if (!gw_is_erasure_key(record->key) ||
        gw_decode_erasure(record->value, &(gw_erasure){0}, NULL) != GW_OK)
        return false;
    gw_rows *rows = gw_db_query(db, "REPLACE INTO facts VALUES (" NAME ", ?3)",
                                record->place.partition, record->place.offset);
    gw_rows_run(gw_rows_with(rows, 3, record->value));
    return true;
}

void gw_erasures_note_segment(gw_db *db, gw_bytes segment, gw_place first)
{
    gw_record record = {.place = first};
    for (gw_unread unread = gw_unread_of(segment); unread.at != unread.end && !unread.failed;) {
        gw_segment_next(&unread, &record);
        if (!unread.failed) gw_erasure_note(db, &record);
    }
}

bool gw_erasures_exist(gw_db *db)
{
    return gw_db_run_plain(db, "SELECT 1" NOTED " LIMIT 1");
}

bool gw_erasures_add(gw_erasures *erasures, gw_erasure erasure, gw_place place)
{
    const size_t known = erasures->ids.count;
    if (!GW_RESERVE(erasures->all, erasures->capacity, erasures->count + 1) ||
        !GW_RESERVE(erasures->lists, erasures->list_capacity, known + 1))
        return false;
    const uint32_t number = gw_text_set_add(&erasures->ids, erasure.id);
    if (number == GW_NO_NUMBER) return false;
    erasure.id = (gw_text){0};
    erasures->all[erasures->count++] =
        (noted){erasure, place, number, number == known ? 0 : erasures->lists[number]};
    erasures->lists[number] = (uint32_t)erasures->count;
    return true;
}

gw_status gw_erasures_read(gw_erasures *erasures, gw_db *db, gw_error *err)
{
    gw_rows *rows = gw_db_prepare(db,
                                  "SELECT value, substr(name, 9) + 0,"
                                  " substr(name, 9 + instr(substr(name, 9), ' ')) + 0" NOTED,
                                  NULL, 0);
    while (gw_rows_next(rows)) {
        const gw_place place = {.partition = (int32_t)gw_rows_number(rows, 1),
                                .offset = gw_rows_number(rows, 2)};
        gw_erasure erasure;
        if (gw_decode_erasure(gw_rows_bytes(rows, 0), &erasure, NULL) != GW_OK)
            gw_db_note_damage(db, "an erasure cannot be read");
        else if (!gw_erasures_add(erasures, erasure, place))
            return gw_fail_memory(err);
    }
    return gw_db_status(db, GW_OK, err);
}

void gw_erasures_free(gw_erasures *erasures)
{
    gw_text_set_free(&erasures->ids);
    free(erasures->all);
    free(erasures->lists);
    *erasures = (gw_erasures){0};
}

gw_erasure gw_erasures_get(const gw_erasures *erasures, size_t index)
{
    gw_erasure erasure = erasures->all[index].erasure;
    erasure.id = gw_text_set_get(&erasures->ids, erasures->all[index].id);
    return erasure;
}

gw_place gw_erasures_place(const gw_erasures *erasures, size_t index)
{
    return erasures->all[index].place;
}

static uint32_t first_of(const gw_erasures *erasures, gw_text id)
{
    const uint32_t number = gw_text_set_find(&erasures->ids, id);
    return number == GW_NO_NUMBER ? 0 : erasures->lists[number];
}

bool gw_erasures_next(const gw_erasures *erasures, gw_text id, int64_t time_ms, uint32_t *at,
                      gw_place *place)
{
    do
        *at = *at ? erasures->all[*at - 1].next : first_of(erasures, id);
    while (*at && !gw_erasure_spans(&erasures->all[*at - 1].erasure, time_ms));
    if (*at) *place = erasures->all[*at - 1].place;
    return *at;
}

gw_text *gw_erasures_list_ids(const gw_erasures *erasures)
{
    gw_text *ids = calloc(erasures->ids.count + 1, sizeof *ids);
    for (uint32_t i = 0; ids && i < erasures->ids.count; i++)
        ids[i] = gw_text_set_get(&erasures->ids, i);
    return ids;
}

bool gw_erasures_cover(const gw_erasures *erasures, gw_text id, int64_t time_ms,
                       const gw_place *place)
{
    for (uint32_t i = first_of(erasures, id); i;) {
        const noted *each = &erasures->all[i - 1];
        if (gw_erasure_covers(&each->erasure, &each->place, time_ms, place)) return true;
        i = each->next;
    }
    return false;
}

void gw_erasures_settle(const gw_erasures *erasures, gw_db *db)
{
    for (size_t i = 0; i < erasures->count; i++)
        gw_db_run(db,
                  "DELETE FROM facts WHERE name = " NAME " AND NOT EXISTS"
                  " (SELECT 1 FROM segments WHERE partition = ?1 AND first_offset <= ?2)",
                  erasures->all[i].place.partition, erasures->all[i].place.offset);
}
