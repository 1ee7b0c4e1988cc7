#include "faults/checker.h"

#include "feature/feature.h"
#include "history/excerpt.h"
#include "store/store.h"

#include <stdlib.h>

enum { NONE = -1 };

typedef struct {
    int settled[LANES]; /* When the check began. */
    int64_t earliest_ms, retained_ms;
    const gw_schema *schema;
    const char *fault;
    int last_in_partition[LANES][GW_MAX_PARTITIONS];
    struct {
        int last_change, deletes_since;
    } ids[LANES][IDS];
} audit;

static fate fate_of(const audit *job, int lane, int number)
{
    return number < job->settled[lane] ? ledger[lane].lines[number].fate : UNKNOWN;
}

static bool must_be_held(const audit *job, int lane, int number)
{
    const ledger_line *line = &ledger[lane].lines[number];
    return fate_of(job, lane, number) == STORED &&
           (line->time_ms > job->earliest_ms || line->written_ms >= job->retained_ms);
}

/* Accounts for the lines of an id between its last change and `end`. A delete bears no number, so
 * deletes are counted. */
static const char *pass_lines(audit *job, int lane, int index, int end)
{
    const int last = job->ids[lane][index].last_change, found = job->ids[lane][index].deletes_since;
    int least = 0, most = 0;
    for (int number = last == NONE ? index : last + IDS; number < end; number += IDS) {
        const bool is_delete = ledger[lane].lines[number].is_delete;
        if (!is_delete && must_be_held(job, lane, number))
            return formatted("record %d of lane %d is lost", number, lane);
        least += is_delete && must_be_held(job, lane, number);
        most += is_delete && fate_of(job, lane, number) != REFUSED;
    }
    job->ids[lane][index].last_change = end;
    job->ids[lane][index].deletes_since = 0;
    if (found >= least && found <= most) return NULL;
    return formatted("a delete before record %d of lane %d is %s", end, lane,
                     found < least ? "lost" : "doubled");
}

static const char *pass_record(audit *job, const gw_update *update)
{
    const gw_feature feature = {.schema = job->schema,
                                .id = (const char *)update->key.data,
                                .packed = update->packed.data,
                                .time_ms = update->time_ms};
    int lane, index, number;
    if (update->kind == GW_UPDATE_DELETE && parse_id(feature.id, &lane, &index)) {
        job->ids[lane][index].deletes_since++;
        return NULL;
    }
    if (update->kind != GW_UPDATE_CHANGE || !identify(&feature, &lane, &number))
        return formatted("a record of kind %d was never written", update->kind);
    if (fate_of(job, lane, number) == REFUSED)
        return formatted("record %d of lane %d was refused, yet is stored", number, lane);
    int *last = &job->last_in_partition[lane][update->place.partition];
    if (number <= *last || number <= job->ids[lane][number % IDS].last_change)
        return formatted("record %d of lane %d is doubled or out of order", number, lane);
    *last = number;
    /* What has once been read may not vanish either. */
    if (number < job->settled[lane]) ledger[lane].lines[number].fate = STORED;
    return pass_lines(job, lane, number % IDS, number);
}

static gw_status take_records(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    (void)err;
    audit *job = ctx;
    for (size_t i = 0; !job->fault && i < count; i++)
        job->fault = pass_record(job, &updates[i]);
    return GW_OK;
}

static gw_status read_records(gw_type *fleet, audit *job)
{
    gw_decoder decoder = gw_type_decoder(fleet, false);
    gw_excerpt excerpt = {0};
    gw_entries records = {0};
    gw_span span = {INT64_MIN, INT64_MAX, &(gw_probe){.all = true}, .with_removals = true};
    gw_status status = GW_OK;
    for (bool more = true; status == GW_OK && more; span.from_ms = excerpt.until_ms + more) {
        status = gw_excerpt_read(&excerpt, &fleet->history, &decoder, &span, &failure);
        if (status == GW_OK)
            status = gw_entries_emit(&excerpt.entries, excerpt.entries.all, excerpt.entries.count,
                                     &decoder, gw_entries_sink(&records), &failure);
        more = excerpt.until_ms < INT64_MAX;
    }
    job->schema = decoder.schema;
    job->earliest_ms = gw_tally_earliest(&excerpt.tally);
    job->retained_ms = job->schema->retention_ms ? gw_now_ms() - job->schema->retention_ms : 0;
    if (status == GW_OK) status = gw_entries_sort_by_log(records.all, records.count, &failure);
    if (status == GW_OK)
        status = gw_entries_emit(&records, records.all, records.count, &decoder,
                                 (gw_update_sink){take_records, job}, &failure);
    gw_entries_free(&records);
    gw_excerpt_free(&excerpt);
    return status;
}

/* The number of the change that each id shows. */
typedef struct {
    int shown[LANES][IDS];
    const char *fault;
} fleet_state;

static bool take_feature(const gw_feature *feature, void *ctx)
{
    fleet_state *state = ctx;
    int lane, number;
    if (identify(feature, &lane, &number) && state->shown[lane][number % IDS] == NONE)
        state->shown[lane][number % IDS] = number;
    else
        state->fault = formatted("feature %s is doubled or garbled", gw_feature_id(feature));
    return !state->fault;
}

static const char *read_state(gw_view *view, fleet_state *state)
{
    memset(state->shown, NONE, sizeof state->shown);
    state->fault = NULL;
    return gw_view_query(view, NULL, take_feature, state, &failure) == GW_OK ? state->fault
                                                                             : failure.message;
}

static const char *read_present(gw_type *fleet, fleet_state *state, gw_view_info *info)
{
    gw_view *replay = NULL;
    if (gw_view_open_replay(fleet, NULL, &replay, &failure) != GW_OK) return failure.message;
    const char *fault = read_state(replay, state);
    *info = gw_view_describe(replay);
    gw_view_close(replay);
    return fault;
}

/* Exact if every fate is known; otherwise it allows for either outcome. Pruning is no excuse. */
static bool may_show(const audit *job, int lane, int index, int shown)
{
    const ledger_line *lines = ledger[lane].lines;
    int best = NONE;
    for (int number = index; number < ledger[lane].taken; number += IDS) {
        const fate outcome = fate_of(job, lane, number);
        if (lines[number].is_delete && outcome == STORED && shown != NONE && shown < number)
            return false;
        if (lines[number].is_delete && outcome != REFUSED)
            best = NONE;
        else if (outcome == STORED &&
                 (best == NONE || lines[number].time_ms >= lines[best].time_ms))
            best = number;
    }
    if (shown == NONE || best == NONE) return best == NONE;
    return lines[shown].time_ms > lines[best].time_ms ||
           (lines[shown].time_ms == lines[best].time_ms && shown >= best);
}

static const char *run_audit(gw_type *fleet, audit *job)
{
    fleet_state state;
    gw_view_info info;
    const char *fault = read_present(fleet, &state, &info);
    if (fault) return fault;
    if (read_records(fleet, job) != GW_OK) return failure.message;
    fault = job->fault;
    for (int id = 0; !fault && id < LANES * IDS; id++)
        fault = pass_lines(job, id / IDS, id % IDS, ledger[id / IDS].taken);
    for (int id = 0; !fault && id < LANES * IDS; id++)
        if (!may_show(job, id / IDS, id % IDS, state.shown[id / IDS][id % IDS]))
            fault = formatted("feature %d shows record %d", id, state.shown[id / IDS][id % IDS]);
    if (fault) return fault;
    return gw_type_verify(fleet, NULL, NULL, NULL, &failure) == GW_OK ? NULL : failure.message;
}

const char *fault_in_history(gw_type *fleet)
{
    audit job = {0};
    memset(job.last_in_partition, NONE, sizeof job.last_in_partition);
    for (int id = 0; id < LANES * IDS; id++)
        job.ids[id / IDS][id % IDS].last_change = NONE;
    for (int lane = 0; lane < LANES; lane++)
        job.settled[lane] = ledger[lane].settled;
    return run_audit(fleet, &job);
}

const char *fault_in_view(gw_type *fleet, gw_view *live)
{
    fleet_state followed, replayed;
    gw_view_info info;
    if (gw_view_sync(live, &failure) != GW_OK) return failure.message;
    const char *fault = read_state(live, &followed);
    if (!fault) fault = read_present(fleet, &replayed, &info);
    if (fault) return fault;
    if (gw_view_describe(live).records != info.records)
        return formatted("the live view has read %d records, and the replay %d",
                         (int)gw_view_describe(live).records, (int)info.records);
    return memcmp(followed.shown, replayed.shown, sizeof followed.shown) != 0
               ? "the live view differs from the replay"
               : NULL;
}

const char *fault_in_store(const char *machine)
{
    gw_type *fleet = open_fleet(machine);
    gw_view *live = NULL;
    const char *fault = fault_in_history(fleet);
    if (!fault)
        fault = gw_view_open_live(fleet, NULL, &live, &failure) == GW_OK
                    ? fault_in_view(fleet, live)
                    : failure.message;
    gw_view_close(live);
    close_fleet(fleet);
    return fault;
}

void assert_sound(const char *fault, const char *file, int line)
{
    cr_assert(!fault, "%s:%d: %s\n%s", file, line, fault, notices());
}
