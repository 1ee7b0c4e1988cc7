/* Handing the history of some partitions from one machine to another. */
#include "base/hash.h"
#include "history/draft.h"
#include "history/graft.h"
#include "history/outline.h"
#include "history/scan.h"
#include "history/upkeep.h"
#include "store/catch_up.h"
#include "store/definition.h"
#include "store/label_note.h"

#include <geowake/history.h>

#include <inttypes.h>
#include <unistd.h>

static gw_status check_on_kafka(gw_type *type, const char *file, gw_error *err)
{
    const gw_status status = gw_type_check(type, err);
    if (status != GW_OK) return status;
    if (!file || !*file) return gw_fail(err, GW_ERR_INVALID, "no file is given");
    if (type->store->log->is_remote) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "handing over partitions needs Kafka: the embedded log is one history");
}

static gw_status choose_partitions(gw_type *type, const char *list, gw_subset *chosen,
                                   gw_error *err)
{
    const gw_subset *held = &type->store->log->subset;
    const gw_schema *schema = type->schema;
    *chosen = *held;
    const gw_status status = list ? gw_subset_parse(list, chosen, err) : GW_OK;
    if (status != GW_OK) return status;
    const int count = type->partitions > schema->partitions ? type->partitions : schema->partitions;
    for (int i = 0; i < count; i++)
        if (gw_subset_has(chosen, i) && !gw_subset_has(held, i))
            return gw_fail(err, GW_ERR_INVALID, "partition %d is not among those being read", i);
    if (gw_subset_count(chosen, count) == 0)
        return gw_fail(err, GW_ERR_INVALID, "%s has none of those partitions: its last is %d",
                       schema->name, count - 1);
    chosen->is_partial = held->is_partial || gw_subset_count(chosen, count) < count;
    return GW_OK;
}

/* Someone may be about to give up the only machine that has those records. */
static gw_status report_gaps(gw_type *type, gw_db *db, const char *holder, gw_error *err)
{
    int64_t before_ms[GW_MAX_PARTITIONS] = {0};
    char until[GW_TIME_TEXT_SIZE];
    gw_db_begin_read(db);
    gw_outline_gaps(db, before_ms);
    for (int i = 0; i < GW_MAX_PARTITIONS; i++)
        if (before_ms[i])
            gw_notify(&type->store->notifier,
                      "%s: %s is partial: it lacks records of partition %d from before %s",
                      gw_type_schema(type)->name, holder, i, gw_time_format(before_ms[i], until));
    return gw_db_end(db, GW_OK, err);
}

static gw_status describe(gw_db *copy, gw_db *draft, const gw_schema *schema, bool is_subset,
                          gw_error *err)
{
    gw_db_begin_read(draft);
    gw_db_begin_write(copy);
    const gw_status status = gw_definition_write(copy, schema, is_subset, err);
    gw_db_set_fact(copy, "whole_until", gw_db_fact(draft, "whole_until"));
    return gw_db_end(copy, gw_db_end(draft, status, err), err);
}

static gw_status write_partitions(gw_type *type, const gw_subset *chosen, const char *folder,
                                  const char *file, gw_error *err)
{
    const gw_file_path whole = gw_file_path_of("%s/whole", folder),
                       part = gw_file_path_of("%s/part", folder);
    gw_decoder decoder = gw_type_decoder(type, false);
    gw_db *own = NULL, *draft = NULL, *copy = NULL;
    gw_status status = gw_history_connect(&type->history, &own, err);
    if (status == GW_OK) status = gw_draft_make(own, whole.text, &decoder, &draft, err);
    gw_connections_return(type->history.connections, own);
    if (status == GW_OK)
        status = gw_db_open(&(gw_db_options){part.text, true, .timeout_ms = 0}, &copy, err);
    if (status == GW_OK) status = gw_graft(copy, draft, &decoder, chosen, &(uint64_t){0}, err);
    if (status == GW_OK) status = describe(copy, draft, decoder.schema, chosen->is_partial, err);
    if (status == GW_OK) status = report_gaps(type, copy, "the copy", err);
    gw_draft_discard(draft);
    /* Only a copy is sure to need no write-ahead log beside it. */
    if (status == GW_OK) status = gw_db_copy(copy, whole.text, err);
    gw_db_close(copy);
    if (status == GW_OK && rename(whole.text, file) != 0) status = gw_fail_errno(err, "make", file);
    return status == GW_OK ? gw_sync_entry(file, err) : status;
}

gw_status gw_type_backup(gw_type *type, const char *partitions, const char *file, gw_error *err)
{
    gw_status status = check_on_kafka(type, file, err);
    if (status != GW_OK) return status;
    if (access(file, F_OK) == 0)
        return gw_fail(err, GW_ERR_EXISTS, "%s exists: a backup needs a new file", file);
    type = type->source;
    gw_subset chosen;
    const gw_file_path folder =
        gw_file_path_of("%s.unfinished-%08" PRIx32, file, (uint32_t)gw_random());
    status = gw_type_catch_up(type, INT64_MIN, NULL, err);
    if (status == GW_OK) status = choose_partitions(type, partitions, &chosen, err);
    if (status == GW_OK) status = gw_make_directories(folder.text, 0700, err);
    if (status == GW_OK) status = write_partitions(type, &chosen, folder.text, file, err);
    gw_remove_tree(folder.text);
    return status;
}

static gw_status check_kinship(gw_type *type, gw_db *offered, gw_error *err)
{
    gw_arena *arena = gw_arena_new();
    if (!arena) return gw_fail_memory(err);
    gw_catalog_entry entry = {0};
    gw_decoder decoder = gw_type_decoder(type, false);
    gw_db_begin_read(offered);
    gw_status status = gw_definition_read(offered, arena, &entry, err);
    if (status == GW_OK &&
        (strcmp(entry.id, decoder.schema->id) != 0 || gw_db_fact(offered, "restored")))
        status = gw_fail(err, GW_ERR_INVALID,
                         "it is the history of another type: %s in the topic %s, not in %s",
                         entry.name, entry.topic, decoder.schema->topic);
    if (status == GW_OK && gw_db_fact(offered, "is_subset") &&
        /* A file with no records is harmless, whatever its partitions. */
        gw_outline_has_only_others(offered, &type->store->log->subset))
        status = gw_fail(err, GW_ERR_INVALID, "it has none of the partitions that are being read");
    if (status == GW_OK) status = gw_decoder_reach(&decoder, entry.revision, err);
    if (status == GW_OK && entry.revision > decoder.schema->revision)
        status = gw_fail(err, GW_ERR_INVALID,
                         "it has revision %" PRId64 " of the type, which the catalog lacks",
                         entry.revision);
    gw_arena_free(arena);
    return gw_db_end(offered, status, err);
}

static gw_status note_whole(gw_type *type, gw_db *draft, gw_error *err)
{
    gw_db_begin_read(draft);
    const int64_t until_ms = gw_db_fact(draft, "is_subset") ? 0 : gw_db_fact(draft, "whole_until");
    const gw_status status = gw_db_end(draft, GW_OK, err);
    return status == GW_OK && until_ms ? gw_history_note_whole(type, until_ms, err) : status;
}

static gw_status look_for_labels(gw_lane *lane, gw_error *err)
{
    (void)err;
    if (lane->summary->flags & GW_HAS_LABELS) *(bool *)lane->scan->ctx = true;
    return GW_OK;
}

/* A writer with a gap may have found a type of an earlier release to have none. */
static gw_status note_labels(gw_type *type, gw_db *draft, gw_decoder *decoder, gw_error *err)
{
    if (gw_type_label_note(type) == GW_LABELS_SOME) return GW_OK;
    bool has_labels = false;
    gw_history_scan scan = gw_history_scan_of_all(draft, decoder);
    scan.visit = look_for_labels;
    scan.ctx = &has_labels;
    scan.keeps_to_thread = true;
    gw_db_begin_read(draft);
    gw_status status = gw_history_scan_slabs(&scan, err);
    gw_history_scan_free(&scan);
    status = gw_db_end(draft, status, err);
    return status == GW_OK && has_labels ? gw_type_announce_labels(type, err) : status;
}

static gw_status adopt(gw_type *type, gw_db *offered, uint64_t *gained, gw_error *err)
{
    gw_decoder decoder = gw_type_decoder(type, false);
    gw_turn turn;
    gw_db *draft = NULL;
    gw_history_note_definition(type);
    gw_status status = gw_turn_begin(&turn, &type->history, true, err);
    if (status == GW_OK)
        status = gw_draft_make(offered, gw_db_draft_path(type->path).text, &decoder, &draft, err);
    if (status == GW_OK) status = note_labels(type, draft, &decoder, err);
    if (status == GW_OK) status = gw_history_index_all(turn.db, &decoder, err);
    if (status == GW_OK)
        status = gw_graft(turn.db, draft, &decoder, &type->store->log->subset, gained, err);
    if (status == GW_OK) status = note_whole(type, draft, err);
    if (status == GW_OK) status = report_gaps(type, turn.db, "the history", err);
    gw_draft_discard(draft);
    return gw_turn_end(&turn, status);
}

gw_status gw_type_adopt(gw_type *type, const char *file, uint64_t *records, gw_error *err)
{
    gw_status status = check_on_kafka(type, file, err);
    if (status != GW_OK) return status;
    type = type->source;
    uint64_t gained = 0;
    gw_db *offered = NULL;
    status = gw_db_open_source(file, type->store->log->timeout_ms, &offered, err);
    if (status == GW_OK) status = check_kinship(type, offered, err);
    if (status == GW_OK) status = adopt(type, offered, &gained, err);
    gw_db_close(offered);
    if (records) *records = gained;
    if (status != GW_OK) {
        gw_error_prefix(err, "%s cannot adopt %s", gw_type_schema(type)->name, file);
        return status;
    }
    type->erasures++;
    type->has_reread = false;
    gw_maintenance_finish(type, gained, true);
    return GW_OK;
}
