/* A task that must not wait, as Python's on its main thread. */
#include "support/stores.h"

#include "history/erasure.h"
#include "history/upkeep.h"
#include "store/store.h"
#include "support/tasks.h"

static gw_status refuse(gw_task *task, gw_error *err)
{
    (void)task;
    return gw_fail(err, GW_ERR_UNAVAILABLE, "it would wait");
}

static gw_status count_without_waiting(gw_type *type)
{
    gw_task task = {.check = go_on, .rest = refuse, .may_spread = never_spread};
    gw_task_enter(&task);
    const gw_status status = gw_type_count(type, NULL, &(uint64_t){0}, &failure);
    gw_task_enter(NULL);
    return status;
}

Test(waits, an_unfinished_erasure_is_left_to_a_reader_that_may_wait)
{
    use_new_store(false);
    gw_store *store = open_store(NULL);
    gw_type *type = NULL;
    ASSERT_OK(gw_store_create_type(store, &(gw_type_options){.name = "ships", .spec = "n:Long"},
                                   &type, &failure));
    gw_db *db = NULL;
    ASSERT_OK(gw_history_connect(&type->history, &db, &failure));
    gw_db_begin_write(db);
    gw_db_set_fact(db, "erasing", GW_ERASING_PAGES);
    ASSERT_OK(gw_history_end(&type->history, db, GW_OK, &failure));

    ASSERT_FAILS(count_without_waiting(type), GW_ERR_UNAVAILABLE, "it would wait");
    cr_assert(gw_history_awaits_erasing(&type->history));
    ASSERT_OK(gw_type_count(type, NULL, &(uint64_t){0}, &failure));
    cr_assert_not(gw_history_awaits_erasing(&type->history));
    ASSERT_OK(count_without_waiting(type));
    gw_store_close(store);
}
