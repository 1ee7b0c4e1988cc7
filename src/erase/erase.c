/* Erasing: the records, and then this machine's files. */
#include "fence/bookmark.h"
#include "history/upkeep.h"
#include "pipeline/source_type.h"
#include "store/catch_up.h"
#include "store/writer.h"

#include <stdlib.h>

static gw_status read_span(const int64_t *from_ms, const int64_t *to_ms, gw_erased *erased,
                           gw_error *err)
{
    if ((from_ms && (*from_ms < GW_TIME_MIN || *from_ms > GW_TIME_MAX)) ||
        (to_ms && (*to_ms < GW_TIME_MIN || *to_ms > GW_TIME_MAX)))
        return gw_fail(err, GW_ERR_INVALID, "erase: the span is outside the years 0001 to 9999");
    erased->from_ms = from_ms ? *from_ms : INT64_MIN;
    erased->to_ms = to_ms ? *to_ms : INT64_MAX;
    return erased->from_ms > erased->to_ms
               ? gw_fail(err, GW_ERR_INVALID, "the span ends before it begins")
               : GW_OK;
}

static gw_status write_erasures(gw_type *type, const char *const *ids, const gw_erased *erased,
                                gw_error *err)
{
    gw_erasure *erasures = calloc(erased->count, sizeof *erasures);
    gw_status status = erasures ? GW_OK : gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < erased->count; i++) {
        erasures[i] =
            (gw_erasure){gw_text_of(ids[i] ? ids[i] : ""), erased->from_ms, erased->to_ms};
        status = gw_id_check(erasures[i].id, err);
        if (status != GW_OK) gw_error_prefix(err, "id %zu", i + 1);
    }
    gw_writer *writer = NULL;
    if (status == GW_OK) status = gw_writer_open(type, &writer, err);
    if (status == GW_OK) status = gw_writer_erase(writer, erasures, erased->count, err);
    const gw_status closed = gw_writer_close(writer, status == GW_OK ? err : NULL);
    free(erasures);
    return status == GW_OK ? closed : status;
}

static gw_status clean_jobs(gw_type *type, const char *const *ids, gw_erased erased, gw_error *err)
{
    uint64_t *hashes = calloc(erased.count, sizeof *hashes);
    if (!hashes) return gw_fail_memory(err);
    for (size_t i = 0; i < erased.count; i++)
        hashes[i] = gw_id_hash(gw_text_of(ids[i]));
    qsort(hashes, erased.count, sizeof *hashes, gw_hash_order);
    erased.id_hashes = hashes;
    const gw_store *store = type->store;
    gw_positions ends;
    gw_status status = gw_type_ends(type, store->log->timeout_ms, &ends, err);
    if (status == GW_OK)
        status = gw_saved_jobs_erase(type, gw_bookmarks_folder(store).text, gw_bookmark_erase,
                                     &erased, &ends, err);
    if (status == GW_OK)
        status = gw_saved_jobs_erase(type, gw_checkpoints_folder(store).text, gw_checkpoint_erase,
                                     &erased, &ends, err);
    free(hashes);
    return status;
}

/* A machine that has no history of the topic need not fetch one. */
static gw_status clean_history(gw_type *type, gw_error *err)
{
    gw_positions held;
    gw_status status = gw_history_ends(type, &held, err);
    if (status != GW_OK || held.count == 0) return status;
    status = gw_type_catch_up(type, INT64_MAX, NULL, err);
    gw_decoder decoder = gw_type_decoder(type, false);
    return status == GW_OK ? gw_history_erase(&type->history, &decoder, err) : status;
}

gw_status gw_type_erase(gw_type *type, const char *const *ids, size_t count, const int64_t *from_ms,
                        const int64_t *to_ms, gw_error *err)
{
    if (!ids || count == 0) return gw_fail(err, GW_ERR_INVALID, "erase: no id is given");
    gw_erased erased = {.count = count};
    gw_status status = gw_type_check_writable(type, err);
    if (status == GW_OK) status = gw_store_check_whole(type->store, "erasing", err);
    if (status == GW_OK) status = read_span(from_ms, to_ms, &erased, err);
    if (status == GW_OK) status = write_erasures(type, ids, &erased, err);
    if (status != GW_OK) return status;
    status = clean_jobs(type, ids, erased, err);
    const gw_status cleaned = clean_history(type, status == GW_OK ? err : NULL);
    if (status == GW_OK && cleaned == GW_OK) return GW_OK;
    gw_error_prefix(err, "the erasure is in the log, but this machine's files may still hold the "
                         "versions; erase them again to finish");
    return status == GW_OK ? cleaned : status;
}
