/* A reader of the embedded log whose records were thinned before it read them. */
#include "base/clock.h"
#include "support/stores.h"

static void count_change(const gw_feature *before, const gw_feature *after, void *count)
{
    (void)before, (void)after;
    ++*(int *)count;
}

/* With so many partitions, it is given a few thousand offsets of each at a time. */
Test(reader, gets_every_version_that_is_left_however_far_behind_it_is)
{
    enum { PARTITIONS = 256, ROUNDS = 5, EACH = 2000, EVERY_MS = 100 };
    use_new_store(false);
    gw_store *store = open_store(NULL);
    gw_type *type;
    const gw_type_options options = {"ships", "serial:Integer,time:Date", "time",
                                     .partitions = PARTITIONS};
    ASSERT_OK(gw_store_create_type(store, &options, &type, &failure));
    set_slab_size(type, EACH);
    for (int64_t round = 0; round < ROUNDS; round++) {
        gw_writer *writer = open_writer(type);
        for (int64_t i = round * EACH; i < (round + 1) * EACH; i++)
            ASSERT_OK(gw_writer_put(
                writer, "a", (gw_value[]){gw_integer_value(i), gw_time_value(i)}, 2, &failure));
        ASSERT_OK(gw_writer_close(writer, &failure));
        wait_past(gw_now_ms() + 1);
    }
    const gw_alteration thinning = {.thin_after_ms = &(int64_t){1},
                                    .keep_every_ms = &(int64_t){EVERY_MS}};
    ASSERT_OK(gw_type_alter(type, &thinning, &failure));

    int changes = 0;
    gw_view *view;
    const gw_listener listener = {.changed = count_change, .ctx = &changes};
    ASSERT_OK(gw_view_open_live(type, &(gw_live_options){&listener, .listen_from_start = true},
                                &view, &failure));
    ASSERT_TEXT(state_of(view, NULL), "a=9999 ");
    cr_assert_not(gw_view_basis(view).thinned);
    gw_view_close(view);
    cr_assert_eq(changes, ROUNDS * EACH / EVERY_MS);
    ASSERT_HOLDS(notices(), "ships is thinned: this reader gets only some");
    gw_store_close(store);
}
