#include "base/clock.h"
#include "history/upkeep.h"
#include "store/catch_up.h"
#include "store/rejoin.h"
#include "wire/branch.h"

enum {
    ROUND_MS = 100,
    RESTING_ROUND_MS = 500, /* A thousand idle types must not keep a core busy. */
    CATALOG_MS = 900,
    TOPIC_MS = 2000,
    RETRY_MS = 1000,
    MANY_RECORDS = 1000
};

void gw_maintenance_init(gw_maintenance *maintenance)
{
    pthread_mutex_init(&maintenance->starting, NULL);
}

static gw_status run_upkeep(gw_type *type, gw_upkeep *upkeep, bool reports, gw_error *failure)
{
    gw_history_note_definition(type);
    gw_decoder decoder = gw_type_decoder(type, false);
    const gw_status status = gw_history_upkeep(&type->history, &decoder, upkeep, failure);
    if (reports && status != GW_OK && status != GW_ERR_NOT_FOUND)
        gw_notify(&type->store->notifier, "%s: %s must wait: %s", decoder.schema->name,
                  gw_history_awaits_erasing(&type->history)
                      ? "its files may still hold erased versions, and cleaning them"
                      : "its records are stored, but indexing them",
                  failure->message);
    return status;
}

void gw_maintenance_finish(gw_type *type, uint64_t added, bool insists)
{
    gw_error failure;
    run_upkeep(type, &(gw_upkeep){.finishing = true, .waits = insists || added >= MANY_RECORDS},
               true, &failure);
}

void gw_store_notice_drops(gw_store *store)
{
    gw_sleep_us(ROUND_MS * 1000);
    gw_store_refresh(store, GW_BACKGROUND_TIMEOUT_MS, NULL);
}

typedef struct {
    gw_positions ends;
    int64_t asked_at_ms; /* 0 if `ends` is unknown. */
} topic_sighting;

/* Notices new partitions, and a topic that is no longer the one that was read. */
static void watch_topic(gw_type *type, topic_sighting *last)
{
    gw_maintenance *maintenance = &type->maintenance;
    gw_positions stored = {0};
    gw_error failure;
    if (maintenance->history_users > 0 && gw_history_ends(type, &stored, &failure) != GW_OK) return;
    stored = gw_positions_in_kafka(&stored);
    if (maintenance->history_users > 0 && last->asked_at_ms &&
        gw_positions_reached(&stored, &last->ends))
        gw_history_note_whole(type, last->asked_at_ms, NULL);
    last->asked_at_ms = gw_now_ms();
    gw_log *log = type->store->log;
    const gw_status status =
        maintenance->history_users > 0
            ? gw_history_rejoin(type, false, GW_BACKGROUND_TIMEOUT_MS, &stored, &last->ends,
                                &failure)
            : gw_type_ends(type, GW_BACKGROUND_TIMEOUT_MS, &last->ends, &failure);
    if (status != GW_OK || maintenance->history_users == 0 ||
        log->written_ends(log, gw_type_schema(type)->topic, GW_BACKGROUND_TIMEOUT_MS, &last->ends,
                          NULL) != GW_OK)
        last->asked_at_ms = 0;
    if ((status != GW_ERR_GONE && status != GW_ERR_NOT_FOUND) || maintenance->topic_failed) return;
    gw_store_notice_drops(type->store);
    maintenance->topic_failure = failure;
    maintenance->topic_failed = true;
}

static int round_length_ms(const gw_upkeep *upkeep)
{
    return gw_ms_until(upkeep->rests_until_ms) > RESTING_ROUND_MS ? RESTING_ROUND_MS : ROUND_MS;
}

static void *run(void *argument)
{
    gw_type *type = argument;
    gw_store *store = type->store;
    gw_maintenance *maintenance = &type->maintenance;
    gw_upkeep upkeep = {.stop = &maintenance->thread.is_stopping};
    topic_sighting sighting = {0};
    gw_status upkeep_status = GW_OK;
    int64_t round_ms = gw_monotonic_ms(), topic_ms = round_ms, upkeep_ms = 0;
    while (gw_background_rest(&maintenance->thread, round_ms + round_length_ms(&upkeep)) &&
           !type->dropped) {
        round_ms = gw_monotonic_ms();
        if (round_ms - store->refreshed_at_ms >= CATALOG_MS)
            gw_store_refresh(store, GW_BACKGROUND_TIMEOUT_MS, NULL);
        if (store->log->is_remote && round_ms - topic_ms >= TOPIC_MS &&
            !maintenance->thread.is_stopping) {
            topic_ms = round_ms;
            watch_topic(type, &sighting);
        }
        if (maintenance->history_users == 0 || round_ms < upkeep_ms || type->dropped) continue;
        gw_error failure;
        upkeep_status = run_upkeep(type, &upkeep, upkeep_status == GW_OK, &failure);
        if (upkeep_status != GW_OK) upkeep_ms = gw_monotonic_ms() + RETRY_MS;
    }
    return NULL;
}

gw_status gw_maintenance_hold(gw_type *type, bool keeps_history, gw_error *err)
{
    gw_maintenance *maintenance = &type->maintenance;
    if (keeps_history) gw_history_note_definition(type);
    GW_LOCK_SCOPE(&maintenance->starting);
    if (maintenance->users == 0) {
        maintenance->topic_failed = false;
        const gw_status status = gw_background_start(&maintenance->thread, run, type, err);
        if (status != GW_OK) return status;
    }
    maintenance->users++;
    maintenance->history_users += keeps_history;
    return GW_OK;
}

void gw_maintenance_release(gw_type *type, bool keeps_history)
{
    gw_maintenance *maintenance = &type->maintenance;
    GW_LOCK_SCOPE(&maintenance->starting);
    maintenance->history_users -= keeps_history;
    if (--maintenance->users == 0) gw_background_stop(&maintenance->thread);
}
