#include "store/model.h"

#include "base/buffer.h"
#include "wire/update.h"

#include <stdlib.h>

const char *model_id(int id)
{
    static char names[MODEL_IDS][8];
    if (!names[id][0]) snprintf(names[id], sizeof names[id], "f%03d", id % 1000);
    return names[id];
}

int model_partition(const model *log, int id)
{
    return gw_partition_of(gw_text_bytes(gw_text_of(model_id(id))), log->partitions);
}

int64_t model_time(const model *log, const model_record *record)
{
    const bool has_earlier =
        record->kind == CHANGE && log->by_event_time && record->event_time_ms < record->log_time_ms;
    return has_earlier ? record->event_time_ms : record->log_time_ms;
}

void model_values(const model *log, int serial, gw_value values[3])
{
    const model_record *record = &log->records[serial];
    values[0] = gw_integer_value(serial);
    values[1] = record->event_time_ms == NO_EVENT_TIME ? (gw_value){0}
                                                       : gw_time_value(record->event_time_ms);
    values[2] =
        record->has_point ? gw_point_value(record->point.x, record->point.y) : (gw_value){0};
}

static int64_t random_bound(const model *log, int id, int64_t open_ms, uint64_t *seed)
{
    uint64_t newer = random_below(seed, 4);
    if (newer == 3) return open_ms;
    for (int i = log->count - 1; i >= 0; i--) {
        const model_record *record = &log->records[i];
        if (record->kind == CHANGE && record->id == id && newer-- == 0)
            return model_time(log, record) + (int64_t)random_below(seed, 5) / 4;
    }
    return open_ms;
}

gw_erasure model_erase(model *log, int id, int64_t log_time_ms, uint64_t *seed)
{
    gw_erasure erasure = {gw_text_of(model_id(id)),
                          .from_ms = random_bound(log, id, INT64_MIN, seed)};
    erasure.to_ms = random_bound(log, id, INT64_MAX, seed);
    if (erasure.from_ms > erasure.to_ms) erasure.to_ms = erasure.from_ms;
    for (model_record *record = log->records; record < log->records + log->count; record++)
        record->is_erased |= record->kind == CHANGE && record->id == id &&
                             model_time(log, record) >= erasure.from_ms &&
                             model_time(log, record) <= erasure.to_ms;
    log->records[log->count++] = (model_record){ERASURE,
                                                id,
                                                model_partition(log, id),
                                                log_time_ms,
                                                .from_ms = erasure.from_ms,
                                                .to_ms = erasure.to_ms};
    return erasure;
}

static bool is_swept(const model *log, const model_record *change, model_moment moment)
{
    for (const model_record *sweep = log->records; sweep < log->records + log->count; sweep++)
        if (sweep->kind == SWEEP && sweep->log_time_ms <= moment.at_ms &&
            sweep->log_time_ms <= moment.log_time_ms &&
            (sweep->partition == change->partition ? sweep > change
                                                   : sweep->log_time_ms > change->log_time_ms))
            return true;
    return false;
}

void model_state(const model *log, model_moment moment, int shown[MODEL_IDS])
{
    bool deleted[MODEL_IDS] = {0}, cleared[GW_MAX_PARTITIONS] = {0};
    for (int id = 0; id < MODEL_IDS; id++)
        shown[id] = -1;
    /* Backwards, so that what follows a change is known; of equal times the later is met first. */
    for (int i = log->count - 1; i >= 0; i--) {
        const model_record *record = &log->records[i];
        const int64_t time_ms = model_time(log, record);
        if (record->is_erased || record->log_time_ms > moment.log_time_ms || time_ms > moment.at_ms)
            continue;
        if (record->kind == DELETE) deleted[record->id] = true;
        if (record->kind == CLEAR) cleared[record->partition] = true;
        if (record->kind != CHANGE || deleted[record->id] || cleared[record->partition]) continue;
        if (log->has_sweeps && is_swept(log, record, moment)) continue;
        if (shown[record->id] < 0 || time_ms > model_time(log, &log->records[shown[record->id]]))
            shown[record->id] = i;
    }
    for (int id = 0; id < MODEL_IDS; id++)
        if (shown[id] >= 0 && log->records[shown[id]].is_hidden) shown[id] = -1;
    const int64_t now_ms = moment.now_ms ? moment.now_ms : moment.at_ms;
    for (int id = 0; moment.read_behind_ms && id < MODEL_IDS; id++)
        if (shown[id] >= 0 &&
            now_ms - model_time(log, &log->records[shown[id]]) > moment.read_behind_ms)
            shown[id] = -1;
}

const char *model_text(const model *log, const int shown[MODEL_IDS], const gw_box *box)
{
    gw_buffer text = {0};
    for (int id = 0; id < log->ids; id++) {
        if (shown[id] < 0) continue;
        const model_record *record = &log->records[shown[id]];
        const gw_point at = record->point;
        if (!box || (record->has_point && at.x >= box->west && at.x <= box->east &&
                     at.y >= box->south && at.y <= box->north))
            gw_buffer_printf(&text, "%s=%d ", model_id(id), shown[id]);
    }
    const char *kept = formatted("%s", gw_buffer_string(&text));
    gw_buffer_free(&text);
    return kept;
}

const char *model_state_text(const model *log, model_moment moment)
{
    int shown[MODEL_IDS];
    model_state(log, moment, shown);
    return model_text(log, shown, NULL);
}

uint64_t model_late(const model *log)
{
    uint64_t late = 0;
    for (int i = 0; i < log->count; i++) {
        const model_record *record = &log->records[i];
        bool is_late = false;
        for (int j = i - 1; record->kind == CHANGE && j >= 0 && !is_late; j--) {
            const model_record *before = &log->records[j];
            if (before->kind == CLEAR ? before->partition != record->partition
                                      : before->id != record->id)
                continue;
            if (before->kind != CHANGE) break;
            is_late = model_time(log, before) > model_time(log, record);
        }
        late += is_late;
    }
    return late;
}

static int serial_of(const gw_feature *feature)
{
    return feature ? (int)gw_feature_get(feature, 0).integer : -1;
}

static void on_changed(const gw_feature *before, const gw_feature *after, void *ctx)
{
    mirror *copy = ctx;
    int *shown = &copy->shown[strtol(gw_feature_id(after ? after : before) + 1, NULL, 10)];
    copy->misfits += *shown != serial_of(before);
    copy->changes += after != NULL;
    *shown = serial_of(after);
}

static void on_expired(const gw_feature *before, void *ctx)
{
    on_changed(before, NULL, ctx);
}

static void on_removed(const gw_feature *before, gw_removal cause, void *ctx)
{
    (void)cause;
    on_changed(before, NULL, ctx);
}

static void on_cleared(void *ctx)
{
    ((mirror *)ctx)->clears++;
}

void mirror_start(mirror *copy, const int *shown)
{
    *copy = (mirror){.listener = {.changed = on_changed,
                                  .removed = on_removed,
                                  .expired = on_expired,
                                  .cleared = on_cleared,
                                  .ctx = copy}};
    for (int id = 0; id < MODEL_IDS; id++)
        copy->shown[id] = shown ? shown[id] : -1;
}
