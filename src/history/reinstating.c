#include "history/reinstating.h"

#include "history/corrected_ranges.h"
#include "history/scan.h"

static gw_status list_ahead(gw_corrections *reviewed, const gw_entries *entries, int64_t before_ms,
                            gw_error *err)
{
    gw_status status = GW_OK;
    for (const gw_entry *entry = entries->all;
         status == GW_OK && entry < entries->all + entries->count; entry++) {
        if (!entry->lead_ms || entry->time_ms >= before_ms) continue;
        const gw_entry *correction = gw_entry_correction(entries, entry);
        status = gw_corrections_add(
            reviewed,
            (gw_correction){entry->time_ms, gw_entry_place(entry),
                            correction ? correction->log_time_ms : GW_UNCORRECTED},
            err);
    }
    return status;
}

gw_status gw_reinstating_list(gw_corrections *reviewed, gw_db *db, gw_decoder *decoder,
                              const gw_slabs *slabs, const gw_erasures *erasures, gw_error *err)
{
    gw_history_scan scan = gw_history_scan_of_all(db, decoder);
    scan.erasures = erasures;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < erasures->count; i++) {
        const gw_erasure erasure = gw_erasures_get(erasures, i);
        if (erasure.from_ms < GW_TIME_MIN || erasure.from_ms > GW_TIME_MAX) continue;
        const gw_probe probe = {.ids = &erasure.id, .id_count = 1};
        gw_entries entries = {0};
        scan.from_ms = erasure.from_ms - GW_CLOCK_SKEW_MS;
        scan.to_ms = erasure.from_ms + GW_CLOCK_SKEW_MS;
        scan.probe = &probe;
        scan.sink = gw_entries_sink(&entries);
        status = gw_history_scan_run(&scan, slabs->all, slabs->count, err);
        if (status == GW_OK) status = gw_entries_sort_by_feature(&entries, err);
        if (status == GW_OK) status = list_ahead(reviewed, &entries, erasure.from_ms, err);
        gw_entries_free(&entries);
    }
    gw_history_scan_free(&scan);
    return status;
}

void gw_reinstating_store(gw_db *db, const gw_corrections *reviewed)
{
    for (size_t i = 0; i < reviewed->count; i++) {
        gw_correction each = reviewed->all[i];
        gw_corrected_ranges_leave_out(db, &each);
        gw_db_run(db, "DELETE FROM corrections WHERE time = ?1 AND partition = ?2 AND offset = ?3",
                  each.time_ms, each.place.partition, each.place.offset);
        if (each.log_time_ms != GW_UNCORRECTED)
            gw_corrections_insert(db, &(gw_corrections){&each, .count = 1});
    }
}
