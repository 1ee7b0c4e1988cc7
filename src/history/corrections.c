#include "history/corrections.h"

#include "base/pages.h"
#include "feature/feature.h"

/* A version whose event time is null or lies ahead goes by its log time, which many may share. */
static gw_status goes_by_event_time(const gw_entries *entries, const gw_entry *entry,
                                    gw_decoder *decoder, bool *does, gw_error *err)
{
    *does = true;
    if (entry->time_ms < entry->log_time_ms) return GW_OK;
    const gw_record record = gw_entry_record(entries, entry);
    gw_update update;
    const gw_status status = gw_decode(decoder, &record, &update, err);
    if (status != GW_OK || update.kind != GW_UPDATE_CHANGE) return status;
    const gw_feature feature = {.schema = decoder->schema, .packed = update.packed.data};
    const gw_value time = gw_feature_get(&feature, decoder->schema->time_index);
    *does = time.kind != GW_NULL && time.time_ms == entry->time_ms;
    return GW_OK;
}

static void correct(gw_entry *earlier, gw_entry *later, bool keeps_places)
{
    if (keeps_places) {
        earlier->value = later->value;
        earlier->value_size = later->value_size;
    }
    (keeps_places ? later : earlier)->kind = GW_UPDATE_NOTHING;
}

gw_status gw_entries_correct(gw_entries *entries, gw_decoder *decoder, gw_correcting how,
                             gw_error *err)
{
    if (decoder->schema->time_index < 0 || entries->count < 2) return GW_OK;
    const size_t size = entries->id_count * sizeof(gw_entry *);
    gw_entry **standing = (gw_entry **)gw_pages_grow(NULL, 0, size),
             *end = entries->all + entries->count;
    if (!standing) return gw_fail_memory(err);
    gw_status status = GW_OK;
    for (gw_entry *entry = entries->all; status == GW_OK && entry < end; entry++) {
        if (entry->kind != GW_UPDATE_CHANGE || entry->log_time_ms > how.known_ms) continue;
        gw_entry *earlier = standing[entry->id];
        bool corrects = earlier && earlier->time_ms == entry->time_ms;
        if (corrects) status = goes_by_event_time(entries, entry, decoder, &corrects, err);
        if (corrects && status == GW_OK)
            status = goes_by_event_time(entries, earlier, decoder, &corrects, err);
        if (corrects) correct(earlier, entry, how.keeps_places);
        if (!corrects || !how.keeps_places) standing[entry->id] = entry;
    }
    gw_pages_free((void *)standing, size);
    entries->count = 0;
    for (const gw_entry *entry = entries->all; entry < end; entry++)
        if (entry->kind != GW_UPDATE_NOTHING) entries->all[entries->count++] = *entry;
    return status;
}
