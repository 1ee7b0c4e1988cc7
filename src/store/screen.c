#include "store/screen.h"

#include "base/hash.h"
#include "store/label_note.h"
#include "store/versions.h"

#include <geowake/view.h>

/* Notes whether downstream holds the id, and gives whether it did. Needs room for one more. */
static bool set_shown(gw_screen *screen, gw_bytes id, bool is_shown)
{
    const uint64_t print = gw_hash(id.data, id.size, screen->seed);
    const uint32_t hash = (uint32_t)print, rest = (uint32_t)(print >> 33);
    uint32_t found;
    GW_ID_MAP_FIND(&screen->shown, hash, found, found == rest);
    if (is_shown && found != rest) gw_id_map_add(&screen->shown, hash, rest);
    if (!is_shown && found == rest) gw_id_map_remove(&screen->shown, hash, rest);
    return found == rest;
}

/* The history shows no hidden version, but it may have lost one, or be unable to read it. */
static gw_status recall_unread(gw_screen *screen, gw_error *err)
{
    gw_view *present = NULL;
    const gw_status status = gw_view_open_replay(screen->visibility.type, NULL, &present, err);
    if (status != GW_OK) return status;
    const gw_view_info info = gw_view_describe(present);
    if (info.earliest_ms > GW_TIME_MIN ||
        (info.rejected > 0 && gw_dialect_of(screen->visibility.source).is_transcoded))
        screen->secrecy = GW_SOME_HIDDEN;
    gw_view_close(present);
    return GW_OK;
}

typedef struct {
    gw_screen *screen;
    gw_positions last_shown;
} recollection;

/* These come by time. A hidden one counts only if nothing shown came after it in the log. */
static gw_status recall_some(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    recollection *job = ctx;
    gw_screen *screen = job->screen;
    if (!gw_id_map_reserve(&screen->shown, count)) return gw_fail_memory(err);
    for (const gw_update *update = updates; update < updates + count; update++) {
        if (gw_update_is_hidden(update)) screen->secrecy = GW_SOME_HIDDEN;
        if (update->kind != GW_UPDATE_CHANGE ||
            (screen->backlog_ms && update->time_ms > *screen->backlog_ms) ||
            gw_place_at_or_after(&update->place, &screen->passed))
            continue;
        const bool is_shown = !gw_update_is_hidden(update);
        const bool is_latest =
            !screen->backlog_ms && gw_place_at_or_after(&update->place, &job->last_shown);
        if (is_shown || is_latest) set_shown(screen, update->key, is_shown);
        if (is_shown && is_latest)
            gw_positions_pass(&job->last_shown, &(gw_record){.place = update->place});
    }
    return GW_OK;
}

/* The history knows what this run and earlier ones may have passed on, and what they skipped. */
static gw_status recall_shown(gw_screen *screen, gw_error *err)
{
    screen->seed = gw_random();
    const bool is_at_start = gw_positions_reached(&(gw_positions){0}, &screen->passed);
    if (is_at_start && screen->secrecy == GW_SOME_HIDDEN) return GW_OK;
    recollection job = {.screen = screen};
    gw_status status =
        gw_type_versions(screen->visibility.type, (gw_update_sink){recall_some, &job}, err);
    if (status == GW_OK && screen->secrecy == GW_MAYBE_HIDDEN) status = recall_unread(screen, err);
    if (status == GW_OK && screen->secrecy == GW_MAYBE_HIDDEN) screen->secrecy = GW_NONE_HIDDEN;
    if (status != GW_OK || screen->secrecy == GW_NONE_HIDDEN) gw_id_map_free(&screen->shown);
    return status;
}

/* Gives whether any of the updates could become a delete downstream. */
static bool survey(gw_screen *screen, const gw_update *updates, size_t count)
{
    bool removes = false;
    for (const gw_update *update = updates; update < updates + count; update++) {
        const bool is_hole = update->kind == GW_UPDATE_LOST || update->kind == GW_UPDATE_COMPACTED;
        if (is_hole && screen->secrecy == GW_NONE_HIDDEN) screen->secrecy = GW_MAYBE_HIDDEN;
        if (gw_update_is_hidden(update) || (update->kind == GW_UPDATE_REJECTED &&
                                            gw_dialect_of(screen->visibility.source).is_transcoded))
            screen->secrecy = GW_SOME_HIDDEN;
        removes |= update->kind == GW_UPDATE_DELETE || gw_update_is_hidden(update);
    }
    return removes;
}

/* In a type with labels, even a delete with no change before it may tell of a hidden id: a pipeline
 * with authorizations may have copied it there alone. */
static gw_status ask_catalog(gw_screen *screen, gw_error *err)
{
    gw_type *type = screen->visibility.type;
    /* With Kafka, a type's first label waits until every process has read the note. */
    const gw_status status = type->store->log->is_remote ? GW_OK : gw_type_refresh(type, err);
    const gw_label_note note = gw_type_label_note(type);
    if (note == GW_LABELS_SOME) screen->secrecy = GW_SOME_HIDDEN;
    if (note == GW_LABELS_NONE && !screen->visibility.predicate) screen->secrecy = GW_NONE_HIDDEN;
    return status;
}

gw_status gw_screen_begin(gw_screen *screen, const gw_schema *schema, gw_error *err)
{
    screen->secrecy = GW_SOME_HIDDEN;
    gw_status status = gw_visibility_focus(&screen->visibility, schema, err);
    if (status == GW_OK) status = ask_catalog(screen, err);
    if (status != GW_OK || screen->secrecy == GW_NONE_HIDDEN) return status;
    screen->seed = gw_random();
    return gw_id_map_reserve(&screen->shown, 1) ? GW_OK : gw_fail_memory(err);
}

gw_status gw_screen_show(gw_screen *screen, gw_text id, gw_error *err)
{
    if (!screen->shown.slots) return GW_OK;
    if (!gw_id_map_reserve(&screen->shown, 1)) return gw_fail_memory(err);
    set_shown(screen, gw_text_bytes(id), true);
    return GW_OK;
}

gw_status gw_screen_pass(gw_screen *screen, const gw_schema *schema, const gw_update **updates,
                         size_t count, gw_error *err)
{
    gw_status status = gw_visibility_focus(&screen->visibility, schema, err);
    if (status == GW_OK) status = gw_visibility_pass(&screen->visibility, updates, count, err);
    if (status != GW_OK) return status;
    const bool removes = survey(screen, *updates, count);
    if (removes && screen->secrecy != GW_SOME_HIDDEN) status = ask_catalog(screen, err);
    if (status == GW_OK && removes && screen->secrecy != GW_NONE_HIDDEN && !screen->shown.slots)
        status = recall_shown(screen, err);
    for (const gw_update *update = *updates; !screen->backlog_ms && update < *updates + count;
         update++)
        gw_positions_pass(&screen->passed, &(gw_record){.place = update->place});
    if (status != GW_OK || screen->secrecy != GW_SOME_HIDDEN || !(removes || screen->shown.slots))
        return status;
    if (!gw_id_map_reserve(&screen->shown, count)) return gw_fail_memory(err);

    gw_update *passed = memmove(screen->visibility.passed, *updates, count * sizeof *passed);
    *updates = passed;
    for (gw_update *update = passed; update < passed + count; update++) {
        if (update->kind == GW_UPDATE_DELETE || gw_update_is_hidden(update)) {
            if (!set_shown(screen, update->key, false)) update->kind = GW_UPDATE_NOTHING;
        } else if (update->kind == GW_UPDATE_CHANGE) {
            set_shown(screen, update->key, true);
        }
    }
    return GW_OK;
}

void gw_screen_forget(gw_screen *screen)
{
    gw_id_map_free(&screen->shown);
}

void gw_screen_free(gw_screen *screen)
{
    gw_visibility_free(&screen->visibility);
    gw_id_map_free(&screen->shown);
}
