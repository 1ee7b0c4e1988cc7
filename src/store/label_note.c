#include "store/label_note.h"

#include "base/clock.h"

enum { ANNOUNCING_MS = GW_LABEL_NOTE_AGE_MS + 300 };

static gw_label_note note_in_catalog(gw_type *type, int64_t *noted_ms)
{
    return gw_catalog_label_note(type->store->catalog, gw_type_schema(type->source)->id, noted_ms);
}

/* Takes in what this process knows, and gives the result. A note only ever rises. */
static gw_label_note raise_note(gw_type *type, gw_label_note note)
{
    gw_type *shared = NULL;
    if (gw_type_shared(type->source, &shared, NULL) != GW_OK) return note;
    GW_LOCK_SCOPE(&shared->mutex);
    if (note > shared->label_note) shared->label_note = note;
    return shared->label_note;
}

gw_label_note gw_type_label_note(gw_type *type)
{
    return gw_dialect_of(gw_type_schema(type->source)).is_foreign
               ? GW_LABELS_UNKNOWN
               : raise_note(type, note_in_catalog(type, &(int64_t){0}));
}

static gw_status write_note(gw_type *type, gw_label_note note, gw_error *err)
{
    return gw_catalog_note_labels(type->store->catalog, type->source->schema, note, err);
}

/* The noter's clock may be ahead of this one. */
static void await_readers(int64_t noted_ms)
{
    const int64_t now_ms = gw_now_ms();
    if (noted_ms <= now_ms - ANNOUNCING_MS) return;
    gw_sleep_us((ANNOUNCING_MS - (noted_ms < now_ms ? now_ms - noted_ms : 0)) * 1000);
}

gw_status gw_type_announce_labels(gw_type *type, gw_error *err)
{
    if (gw_dialect_of(gw_type_schema(type->source)).is_foreign) return GW_OK;
    raise_note(type, GW_LABELS_SOME);
    int64_t noted_ms;
    gw_status status = GW_OK;
    if (note_in_catalog(type, &noted_ms) != GW_LABELS_SOME) {
        status = write_note(type, GW_LABELS_SOME, err);
        noted_ms = gw_now_ms();
    }
    if (status == GW_OK && type->store->log->is_remote) await_readers(noted_ms);
    return status;
}

void gw_type_note_found(gw_type *type, gw_label_note found)
{
    if (gw_dialect_of(gw_type_schema(type->source)).is_foreign || gw_type_label_note(type) >= found)
        return;
    raise_note(type, found);
    write_note(type, found, NULL);
}
