/* A replay that answers from the history's columns, and holds only a few features. */
#include "store/ships.h"

#include "store/view.h"
#include "support/tasks.h"

enum { SHIPS = 4000 };

static gw_view *open_replay(void)
{
    gw_view *view = NULL;
    ASSERT_OK(gw_view_open_replay(ships, NULL, &view, &failure));
    return view;
}

/* The lock keeps them for one slab, however slowly they are written. */
static void put_ships(int first, int end, int64_t time_ms)
{
    gw_lock indexer = {0};
    hold_indexer(ships, &indexer);
    for (int i = first; i < end; i++) {
        const gw_value values[] = {gw_integer_value(i), gw_time_value(time_ms),
                                   gw_point_value(i / 1000.0, 0)};
        ASSERT_OK(gw_writer_put(ships_writer, formatted("s%d", i), values, 3, &failure));
    }
    ASSERT_OK(gw_writer_flush(ships_writer, &failure));
    gw_lock_release(&indexer);
    gw_lock_close(&indexer);
}

typedef struct {
    gw_view *view;
    _Atomic uint64_t in_cells;
    int features;
} scanned;

static gw_status note_cells(const gw_cells *cells, size_t thread, void *ctx, gw_error *err)
{
    return gw_count_cells(cells, thread, (void *)&((scanned *)ctx)->in_cells, err);
}

static bool ask_again(const gw_feature *feature, void *ctx)
{
    scanned *found = ctx;
    found->features++;
    cr_assert_eq(pthread_mutex_trylock(&found->view->moving), 0, "asking would never end");
    pthread_mutex_unlock(&found->view->moving);
    uint64_t count;
    ASSERT_OK(gw_view_count(found->view, &(gw_query){.id = feature->id}, &count, &failure));
    return count == 1;
}

/* Python's signal handlers run there. */
Test(scans, a_row_s_callback_may_ask_the_same_view)
{
    use_new_store(false);
    open_ships((gw_type_options){.time_attribute = "dtg"});
    put_ships(0, SHIPS, 1000);
    index_history(ships);
    put_ships(0, 3, 2000);
    scanned found = {.view = open_replay()};
    ASSERT_OK(gw_view_scan(found.view, NULL, note_cells, ask_again, &found, &failure));
    cr_assert_eq(found.features, 3);
    cr_assert_eq(found.in_cells, SHIPS - 3);
    gw_view_close(found.view);
    close_ships();
}

/* The two slabs overlap in time, so the smaller one's features go through the view. */
Test(scans, what_a_count_loads_is_charged_to_the_view)
{
    use_new_store(false);
    open_ships((gw_type_options){.time_attribute = "dtg"});
    put_ships(0, 5 * SHIPS, 1000);
    index_history(ships);
    put_ships(0, SHIPS / 2 - 1, 999);
    put_ships(SHIPS, SHIPS + 1, 1001);
    index_history(ships);
    gw_view *view = open_replay();
    gw_task task = {.check = go_on, .rest = go_on, .may_spread = never_spread};
    uint64_t count;
    gw_task_enter(&task);
    const gw_status status = gw_view_count(view, NULL, &count, &failure);
    gw_task_enter(NULL);
    ASSERT_OK(status);
    cr_assert_eq(count, 5 * SHIPS);
    cr_assert_gt(view->unread, 0);
    cr_assert_gt(view->grown, 0);
    gw_view_close(view);
    close_ships();
}
