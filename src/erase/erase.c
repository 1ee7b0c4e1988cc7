/* Erasing: the records, and then this machine's files. */
#include "erase/checkpoints.h"
#include "erase/subsets.h"
#include "history/excerpt.h"
#include "history/upkeep.h"
#include "pipeline/old_bookmark.h"
#include "store/catch_up.h"
#include "store/writer.h"

#include <stdlib.h>

enum { MOST_NAMED = 10 }; /* Of the ids that had no version. */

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

static gw_status check_ids(const char *const *ids, size_t count, gw_error *err)
{
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        status = gw_id_check(gw_text_of(ids[i] ? ids[i] : ""), err);
        if (status != GW_OK) gw_error_prefix(err, "id %zu", i + 1);
    }
    return status;
}

static gw_status write_erasures(gw_type *type, const char *const *ids, const gw_erased *erased,
                                gw_error *err)
{
    gw_erasure *erasures = calloc(erased->count, sizeof *erasures);
    gw_status status = erasures ? GW_OK : gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < erased->count; i++)
        erasures[i] = (gw_erasure){gw_text_of(ids[i]), erased->from_ms, erased->to_ms};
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
        status = gw_saved_jobs_erase(type, gw_old_places_folder(store).text, gw_old_place_erase,
                                     &erased, &ends, err);
    if (status == GW_OK) status = gw_checkpoints_erase(type, &erased, &ends, err);
    free(hashes);
    return status;
}

/* A machine that has no history of the topic need not fetch one. */
static gw_status catch_up_if_held(gw_type *type, bool *is_held, gw_error *err)
{
    gw_positions held;
    const gw_status status = gw_history_ends(type, &held, err);
    *is_held = status == GW_OK && (held.count > 0 || !type->store->log->is_remote);
    return *is_held ? gw_type_catch_up(type, INT64_MAX, NULL, err) : status;
}

static gw_status clean_history(gw_type *type, gw_error *err)
{
    bool is_held;
    const gw_status status = catch_up_if_held(type, &is_held, err);
    gw_decoder decoder = gw_type_decoder(type, false);
    return status == GW_OK && is_held ? gw_history_erase(&type->history, &decoder, err) : status;
}

/* Each kind of file is cleaned whatever became of the others, and the first failure is told. */
static gw_status clean_files(gw_type *type, const char *const *ids, gw_erased erased,
                             const gw_positions *since, gw_error *err)
{
    const gw_status jobs = clean_jobs(type, ids, erased, err);
    const gw_status history = clean_history(type, jobs ? NULL : err);
    const gw_status subsets = gw_subsets_erase(type, since, jobs || history ? NULL : err);
    if (!jobs && !history && !subsets) return GW_OK;
    gw_error_prefix(err, "the erasure is in the log, but this machine's files may still hold the "
                         "versions; erase them again to finish");
    return jobs ? jobs : history ? history : subsets;
}

static gw_status note_ids(const gw_update *updates, size_t count, void *found, gw_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (gw_text_set_add(found, gw_bytes_text(updates[i].key)) == GW_NO_NUMBER)
            return gw_fail_memory(err);
    return GW_OK;
}

/* Which of the ids have versions in the span. False if this machine cannot tell. */
static bool find_ids(gw_type *type, const char *const *ids, const gw_erased *erased,
                     gw_text_set *found)
{
    gw_text *texts = calloc(erased->count, sizeof *texts);
    for (size_t i = 0; texts && i < erased->count; i++)
        texts[i] = gw_text_of(ids[i]);
    const gw_span span = {erased->from_ms, erased->to_ms,
                          .probe = &(gw_probe){.ids = texts, .id_count = erased->count}};
    bool is_held = false;
    bool knows = texts && catch_up_if_held(type, &is_held, NULL) == GW_OK && is_held;
    gw_decoder decoder = gw_type_decoder(type, false);
    knows = knows && gw_excerpts_emit(&type->history, &decoder, span,
                                      (gw_update_sink){note_ids, found}, NULL) == GW_OK;
    free(texts);
    return knows;
}

/* An id that is misspelt would otherwise pass for erased. */
static void tell_of_missing(gw_type *type, const char *const *ids, const gw_erased *erased,
                            const gw_text_set *found)
{
    const bool has_span = erased->from_ms != INT64_MIN || erased->to_ms != INT64_MAX;
    const gw_notifier *notifier = &type->store->notifier;
    const char *name = gw_type_schema(type)->name, *where = has_span ? " in that span" : "";
    size_t missing = 0;
    for (size_t i = 0; i < erased->count; i++)
        if (gw_text_set_find(found, gw_text_of(ids[i])) == GW_NO_NUMBER && ++missing <= MOST_NAMED)
            gw_notify(notifier, "this machine's history of %s had no version of '%.*s'%s", name,
                      GW_QUOTED(gw_text_of(ids[i])), where);
    if (missing > MOST_NAMED)
        gw_notify(notifier, "this machine's history of %s had no version of %zu of the ids%s", name,
                  missing, where);
}

gw_status gw_type_erase(gw_type *type, const char *const *ids, size_t count, const int64_t *from_ms,
                        const int64_t *to_ms, gw_error *err)
{
    if (!ids || count == 0) return gw_fail(err, GW_ERR_INVALID, "erase: no id is given");
    gw_erased erased = {.count = count};
    gw_positions since;
    gw_status status = gw_type_check_writable(type, err);
    if (status == GW_OK) status = gw_store_check_whole(type->store, "erasing", err);
    if (status == GW_OK) status = read_span(from_ms, to_ms, &erased, err);
    if (status == GW_OK) status = check_ids(ids, count, err);
    if (status == GW_OK) status = gw_type_ends(type, type->store->log->timeout_ms, &since, err);
    if (status != GW_OK) return status;
    gw_text_set found = {0};
    const bool knows_ids = find_ids(type, ids, &erased, &found);
    status = write_erasures(type, ids, &erased, err);
    if (status == GW_OK && knows_ids) tell_of_missing(type, ids, &erased, &found);
    gw_text_set_free(&found);
    return status == GW_OK ? clean_files(type, ids, erased, &since, err) : status;
}
