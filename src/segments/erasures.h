/* The erasures that a file has stored, but not yet carried out. Each is noted in the commit of its
 * segment, so no reader can see the one without the other. */
#ifndef GW_SEGMENTS_ERASURES_H
#define GW_SEGMENTS_ERASURES_H

#include "base/text_set.h"
#include "segments/database.h"
#include "wire/update.h"

/* False unless the record is an erasure. */
bool gw_erasure_note(gw_db *db, const gw_record *record);

/* The same for each record of an uncompressed segment. */
void gw_erasures_note_segment(gw_db *db, gw_bytes segment, gw_place first);

bool gw_erasures_exist(gw_db *db);

/* Zero is empty. Any number of threads may ask at once. */
typedef struct {
    gw_text_set ids;
    struct gw_noted_erasure *all;
    size_t count, capacity;
    uint32_t *lists; /* By id: its last erasure, from 1. */
    size_t list_capacity;
} gw_erasures;

/* False if memory has run out. */
bool gw_erasures_add(gw_erasures *erasures, gw_erasure erasure, gw_place place);

/* Adds those that the file has noted. */
gw_status gw_erasures_read(gw_erasures *erasures, gw_db *db, gw_error *err);
void gw_erasures_free(gw_erasures *erasures);

gw_erasure gw_erasures_get(const gw_erasures *erasures, size_t index);

/* One that a file has only noted has no log time. */
gw_place gw_erasures_place(const gw_erasures *erasures, size_t index);

/* Gives in turn the places of those of that id whose span has that time. `at` starts at 0. */
bool gw_erasures_next(const gw_erasures *erasures, gw_text id, int64_t time_ms, uint32_t *at,
                      gw_place *place);

/* Their ids, which last as long as they do. Free the array. NULL if memory has run out. */
gw_text *gw_erasures_list_ids(const gw_erasures *erasures);

/* Whether one of them removes that version. */
bool gw_erasures_cover(const gw_erasures *erasures, gw_text id, int64_t time_ms,
                       const gw_place *place);

static inline bool gw_erasures_name(const gw_erasures *erasures, gw_text id)
{
    return erasures->count > 0 && gw_text_set_find(&erasures->ids, id) != GW_NO_NUMBER;
}

static inline bool gw_erasures_hide(const gw_erasures *erasures, const gw_update *update)
{
    return erasures->count > 0 && update->kind == GW_UPDATE_CHANGE &&
           gw_erasures_cover(erasures, gw_bytes_text(update->key), update->time_ms, &update->place);
}

/* Call it once no indexed record is one that they remove. It leaves those that a segment may still
 * hold versions for. */
void gw_erasures_settle(const gw_erasures *erasures, gw_db *db);

#endif
