/* The step that adopts another history's records dies at each of its disk operations. */
#include "faults/children.h"
#include "faults/disk.h"
#include "history/draft.h"
#include "history/graft.h"
#include "store/store.h"

#include <signal.h>
#include <stdlib.h>

enum { VERSIONS = 300, IDS = 20, STEP_STRIDE = 7 };

static gw_type *make_type(gw_store *store, const char *name)
{
    gw_type *type = NULL;
    ASSERT_OK(gw_store_create_type(store, &(gw_type_options){name, "n:Integer", .partitions = 2},
                                   &type, &failure));
    set_slab_size(type, VERSIONS / 3);
    return type;
}

static void write_donor(gw_type *donor)
{
    gw_writer *writer = open_writer(donor);
    for (int i = 0; i < VERSIONS; i++) {
        const char *id = formatted("f%d", i % IDS);
        const gw_value value = {GW_INTEGER, .integer = i};
        ASSERT_OK(i % 7 ? gw_writer_put(writer, id, &value, 1, &failure)
                        : gw_writer_delete(writer, id, &failure));
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
}

static const char *taker_name(int number)
{
    return formatted("taker%d", number);
}

static void adopt(int number)
{
    gw_store *store = NULL;
    gw_type *donor = NULL, *taker = NULL;
    gw_db *offered = NULL, *draft = NULL, *own = NULL;
    CHILD_OK(gw_store_open(NULL, &store, &failure));
    CHILD_OK(gw_store_open_type(store, "donor", &donor, &failure));
    CHILD_OK(gw_store_open_type(store, taker_name(number), &taker, &failure));
    gw_decoder decoder = gw_type_decoder(taker, false);
    CHILD_OK(gw_db_open(&donor->history.file, &offered, &failure));
    CHILD_OK(gw_db_open(&taker->history.file, &own, &failure));
    CHILD_OK(
        gw_draft_make(offered, gw_db_draft_path(taker->path).text, &decoder, &draft, &failure));
    CHILD_OK(gw_graft(own, draft, &decoder, &(gw_subset){0}, &(uint64_t){0}, &failure));
    gw_draft_discard(draft);
    gw_db_close(own);
    gw_db_close(offered);
    gw_store_close(store);
}

static void adopt_and_die(int number)
{
    die_at_step(number);
    adopt(number);
}

static uint64_t check(int number, const char *expected)
{
    gw_store *store = open_store(NULL);
    gw_type *taker = open_type(store, taker_name(number));
    uint64_t records = 0;
    ASSERT_OK(gw_type_verify(taker, NULL, NULL, &records, &failure));
    cr_assert(records == 0 || records == VERSIONS);
    ASSERT_TEXT(replayed(taker, NULL, NULL), records ? expected : "");
    gw_store_close(store);
    return records;
}

Test(grafts, a_death_leaves_all_or_nothing_and_a_repeat_finishes)
{
    use_new_store(false);
    use_test_disk((disk_options){0});
    gw_store *store = open_store(NULL);
    gw_type *donor = make_type(store, "donor");
    write_donor(donor);
    const char *expected = replayed(donor, NULL, NULL);
    gw_store_close(store);
    int before = 0, after = 0;
    for (int number = 0, ending = -1; ending != 0; number += STEP_STRIDE) {
        store = open_store(NULL);
        make_type(store, taker_name(number));
        gw_store_close(store);
        ending = finish_child(start_child(adopt_and_die, number));
        cr_assert(ending == 0 || ending == 128 + SIGKILL);
        restore_power(getenv("GEOWAKE_DATA"));
        ++*(check(number, expected) ? &after : &before);
        adopt(number);
        cr_assert_eq(check(number, expected), VERSIONS);
    }
    cr_assert(before > 10 && after > 1, "%d died before the commit, %d after", before, after);
}
