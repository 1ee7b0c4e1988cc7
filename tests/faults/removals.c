/* Thinning and erasing are cut short, by kills and by power cuts. */
#include "faults/children.h"
#include "faults/disk.h"
#include "fixtures/write.h"

#include <signal.h>
#include <stdlib.h>

/* Each id has a version at each time. Then those of every third time are corrected. */
enum { IDS = 3, TIMES = 45, FIRST = IDS * TIMES, RECORDS = FIRST + FIRST / 3, EVERY_MS = 5 };

static gw_store *store;
static gw_type *type;

static int id_of(int serial)
{
    return serial % IDS;
}

static int time_of(int serial)
{
    return serial < FIRST ? serial / IDS : (serial - FIRST) / IDS * 3 + 1;
}

static bool is_corrected(int serial)
{
    return serial < FIRST && time_of(serial) % 3 == 1;
}

static void open_boats(void)
{
    CHILD_OK(gw_store_open(&(gw_store_options){.notice = remember_notice}, &store, &failure));
    CHILD_OK(gw_store_open_type(store, "boats", &type, &failure));
}

/* Gives the folder of a store that has them in several slabs. */
static const char *make_original(void)
{
    use_test_disk((disk_options){0});
    use_new_store(false);
    store = open_store(NULL);
    ASSERT_OK(gw_store_create_type(
        store, &(gw_type_options){"boats", "serial:Integer,time:Date", .time_attribute = "time"},
        &type, &failure));
    set_slab_size(type, FIRST / 3);
    for (int serial = 0; serial < RECORDS;) {
        gw_writer *writer = open_writer(type);
        do {
            const gw_value values[] = {gw_integer_value(serial), gw_time_value(time_of(serial))};
            ASSERT_OK(gw_writer_put(writer, formatted("%d", id_of(serial)), values, 2, &failure));
        } while (++serial % (FIRST / 3));
        ASSERT_OK(gw_writer_close(writer, &failure));
        index_history(type);
    }
    gw_type_info info;
    ASSERT_OK(gw_type_status(type, &info, &failure));
    cr_assert_gt(info.epochs, 2);
    wait_past(info.log.log_time_ms + 1);
    gw_store_close(store);
    return formatted("%s", getenv("GEOWAKE_DATA"));
}

static bool note_held(const gw_feature *feature, void *held)
{
    ((bool *)held)[gw_feature_get(feature, 0).integer] = true;
    return true;
}

typedef struct {
    gw_status (*remove)(void);
    bool (*is_kept)(int serial);
    void (*check_midway)(int missing, int all_missing, const gw_basis *basis);
} removal;

static const removal *chosen;

/* Gives how many versions are missing. */
static int check_versions(gw_basis *basis)
{
    bool held[RECORDS] = {0}, counted[RECORDS] = {0};
    ASSERT_OK(
        gw_type_history(type, &(gw_history_query){.basis = basis}, note_held, held, &failure));
    ASSERT_OK(gw_type_history(type, &(gw_history_query){.basis = basis, .corrected = true},
                              note_held, counted, &failure));
    int missing = 0;
    for (int serial = 0; serial < RECORDS; serial++) {
        cr_assert(held[serial] || !chosen->is_kept(serial), "%d is lost", serial);
        cr_assert_eq(counted[serial], held[serial] && !is_corrected(serial), "%d", serial);
        missing += !held[serial];
    }
    cr_assert(!basis->partial);
    ASSERT_OK(gw_type_verify(type, NULL, NULL, NULL, &failure));
    return missing;
}

static void remove_until(int step)
{
    die_at_step(step);
    open_boats();
    CHILD_OK(chosen->remove());
}

/* Gives how many deaths left some of the versions removed, but not all. */
static int cut_short(const removal *how, uint64_t stride)
{
    chosen = how;
    const char *original = make_original();
    int all_missing = 0, deaths = 0, halves = 0;
    for (int serial = 0; serial < RECORDS; serial++)
        all_missing += !how->is_kept(serial);
    uint64_t seed = 1;
    for (int step = 0, status = -1; status != 0; step += 1 + (int)random_below(&seed, stride)) {
        set_context(formatted("step %d", step));
        const char *data = scratch_path(formatted("step-%d", step));
        setenv("GEOWAKE_DATA", data, 1);
        copy_store(original, data);
        status = finish_child(start_child(remove_until, step));
        cr_assert(status == 0 || status == 128 + SIGKILL);
        restore_power(data);
        open_boats();
        gw_basis basis;
        const int missing = check_versions(&basis);
        how->check_midway(missing, all_missing, &basis);
        ASSERT_OK(how->remove());
        cr_assert_eq(check_versions(&basis), all_missing);
        gw_store_close(store);
        deaths += status != 0;
        halves += missing > 0 && missing < all_missing;
    }
    cr_assert_gt(deaths, 15);
    return halves;
}

static gw_status thin(void)
{
    const gw_alteration thinning = {.thin_after_ms = &(int64_t){1},
                                    .keep_every_ms = &(int64_t){EVERY_MS}};
    return gw_type_alter(type, &thinning, &failure);
}

static bool ends_an_interval(int serial)
{
    return time_of(serial) % EVERY_MS == EVERY_MS - 1 && !is_corrected(serial);
}

static void check_thinned(int missing, int all_missing, const gw_basis *basis)
{
    (void)all_missing;
    cr_assert_eq(basis->thinned, missing > 0);
    for (int64_t at_ms = EVERY_MS - 1; at_ms < TIMES; at_ms += EVERY_MS) {
        int first = 0;
        while (time_of(first) != at_ms || is_corrected(first))
            first++;
        ASSERT_TEXT(replayed(type, &at_ms, NULL),
                    formatted("0=%d 1=%d 2=%d ", first, first + 1, first + 2));
    }
    for (int serial = 0; serial < FIRST; serial += IDS)
        if (is_corrected(serial))
            cr_assert(!strstr(replayed(type, &(int64_t){time_of(serial)}, NULL),
                              formatted("=%d ", serial)),
                      "%d has outlived its correction", serial);
}

Test(removals, thinning_loses_no_kept_version_and_owns_to_what_is_gone)
{
    cr_assert_gt(cut_short(&(removal){thin, ends_an_interval, check_thinned}, 48), 2);
}

static gw_status erase(void)
{
    return gw_type_erase(type, (const char *[]){"1"}, 1, &(int64_t){5}, NULL, &failure);
}

static bool is_spared(int serial)
{
    return id_of(serial) != 1 || time_of(serial) < 5;
}

static void check_erased(int missing, int all_missing, const gw_basis *basis)
{
    cr_assert(!basis->thinned && (missing == 0 || missing == all_missing));
    gw_type_info info;
    ASSERT_OK(gw_type_status(type, &info, &failure));
    cr_assert(!info.erasing);
}

Test(removals, erasing_is_all_or_nothing_and_the_next_reader_finishes_it)
{
    cut_short(&(removal){erase, is_spared, check_erased}, 96);
}
