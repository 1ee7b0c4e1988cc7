#include "store/uncovered.h"

#include "log/scan.h"
#include "segments/erasures.h"
#include "store/view.h"
#include "wire/branch.h"

#include <stdlib.h>

void gw_uncovered_free(gw_uncovered *uncovered)
{
    gw_text_set_free(&uncovered->ids);
    free(uncovered->before_ms);
    *uncovered = (gw_uncovered){0};
}

gw_status gw_view_note_erasure(gw_view *view, const gw_erasure *erasure, gw_error *err)
{
    if (view->live) view->type->erasures++;
    if (erasure->from_ms == INT64_MIN) return GW_OK;
    gw_uncovered *uncovered = &view->uncovered;
    const size_t count = uncovered->ids.count;
    const uint32_t number = GW_RESERVE(uncovered->before_ms, uncovered->capacity, count + 1)
                                ? gw_text_set_add(&uncovered->ids, erasure->id)
                                : GW_NO_NUMBER;
    if (number == GW_NO_NUMBER) return gw_fail_memory(err);
    if (number == count || erasure->from_ms > uncovered->before_ms[number])
        uncovered->before_ms[number] = erasure->from_ms;
    return GW_OK;
}

/* It is not enough to ask whose version was erased: a slow reader may have skipped that one. */
static gw_status list_doubtful(gw_view *view, gw_text *ids, size_t *count, gw_error *err)
{
    const gw_uncovered *uncovered = &view->uncovered;
    gw_status status = GW_OK;
    for (uint32_t i = 0; status == GW_OK && i < uncovered->ids.count; i++) {
        const gw_text id = gw_text_set_get(&uncovered->ids, i);
        gw_selection held;
        status = gw_state_select(
            view->state, &(gw_probe){.ids = &id, .id_count = 1, .with_hidden = true}, &held, err);
        if (held.count == 0 || held.features[0]->time_ms < uncovered->before_ms[i])
            ids[(*count)++] = id;
        gw_state_release(view->state, &held);
    }
    return status;
}

typedef struct {
    const gw_text_set *ids;
    const gw_positions *until;
    gw_view *fresh;
    gw_erasures erasures;
    bool knows_erasures;
} rereading;

static gw_status reread_update(rereading *job, const gw_update *update, gw_error *err)
{
    if (!job->knows_erasures)
        return update->kind != GW_UPDATE_ERASURE ||
                       gw_erasures_add(&job->erasures, update->erasure, update->place)
                   ? GW_OK
                   : gw_fail_memory(err);
    const gw_text id = gw_bytes_text(update->key);
    const bool is_passed_over =
        update->kind == GW_UPDATE_CHANGE && (gw_text_set_find(job->ids, id) == GW_NO_NUMBER ||
                                             gw_erasures_hide(&job->erasures, update));
    return is_passed_over ? GW_OK : gw_view_apply(job->fresh, update, 1, false, err);
}

static gw_status reread(const gw_record *records, size_t count, void *ctx, gw_error *err)
{
    rereading *job = ctx;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        gw_record record = records[i];
        gw_place *place = &record.place;
        place->offset =
            gw_offset_on(gw_branch_of(job->until->of[place->partition].offset), place->offset);
        if (gw_place_at_or_after(place, job->until)) continue;
        gw_update update;
        status = gw_decode(&job->fresh->decoder, &record, &update, err);
        if (status == GW_OK) status = reread_update(job, &update, err);
    }
    return status;
}

/* Reads twice, so as to keep only the erasures and one version of each feature. */
static gw_status load_from_topic(gw_view *view, const gw_probe *probe, const gw_positions *until,
                                 gw_view *fresh, gw_error *err)
{
    gw_log *log = view->type->store->log;
    const gw_schema *schema = view->decoder.schema;
    rereading job = {&view->uncovered.ids, until, .fresh = fresh};
    bool is_wanted[GW_MAX_PARTITIONS] = {0};
    for (size_t i = 0; i < probe->id_count; i++)
        is_wanted[gw_partition_of(gw_text_bytes(probe->ids[i]), schema->partitions)] = true;
    gw_status status = GW_OK;
    for (int pass = 0; status == GW_OK && pass < 2; pass++) {
        gw_scan scan = {schema->topic, .timeout_ms = log->timeout_ms, .visit = reread, .ctx = &job};
        for (int i = 0; i < until->count; i++)
            if (is_wanted[i] || until->count > schema->partitions)
                gw_scan_include(&scan, i, 0, gw_kafka_offset(until->of[i].offset));
        status = gw_scan_run(&scan, log, err);
        job.knows_erasures = true;
    }
    gw_erasures_free(&job.erasures);
    return status;
}

static gw_status load(gw_view *view, gw_uncovering how, const gw_probe *probe,
                      const gw_positions *until, gw_view **fresh, gw_error *err)
{
    gw_type *type = view->visibility.type;
    const gw_status status =
        how == GW_FROM_HISTORY
            ? gw_view_new_caught_up(type, false, INT64_MAX, &(gw_catch_up){0}, fresh, err)
            : gw_view_new(type, false, fresh, err);
    if (status != GW_OK) return status;
    return how == GW_FROM_TOPIC ? load_from_topic(view, probe, until, *fresh, err)
                                : gw_view_load(*fresh, false, NULL, err);
}

gw_status gw_view_uncover(gw_view *view, gw_uncovering how, const gw_positions *until, bool heard,
                          gw_error *err)
{
    if (view->uncovered.ids.count == 0) return GW_OK;
    gw_text *ids = calloc(view->uncovered.ids.count, sizeof *ids);
    gw_probe probe = {.ids = ids};
    gw_view *fresh = NULL;
    gw_status status = ids ? list_doubtful(view, ids, &probe.id_count, err) : gw_fail_memory(err);
    if (status == GW_OK && probe.id_count > 0) status = load(view, how, &probe, until, &fresh, err);
    if (status == GW_OK && fresh) status = gw_view_adopt(view, fresh, &probe, until, heard, err);
    gw_view_close(fresh);
    free(ids);
    if (status == GW_OK) gw_uncovered_free(&view->uncovered);
    return status;
}
