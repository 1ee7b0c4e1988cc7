/* test_parquet.py reads the files. This follows the log under them. */
#include "base/clock.h"
#include "support/stores.h"

enum { DAY_MS = 86400000, SHIPS = 20 };

static void sail(gw_type *type, int64_t time_ms)
{
    gw_writer *writer = open_writer(type);
    for (int i = 0; i < SHIPS; i++) {
        const gw_value values[] = {gw_time_value(time_ms), gw_point_value(i, 1)};
        ASSERT_OK(gw_writer_put(writer, formatted("s%d", i), values, 2, &failure));
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
}

static gw_type *create_ships(gw_store *store)
{
    gw_type *type;
    const gw_type_options options = {"ships", "dtg:Date,*geom:Point", "dtg", .partitions = 3};
    ASSERT_OK(gw_store_create_type(store, &options, &type, &failure));
    return type;
}

static const char *exported(gw_type *type)
{
    gw_export_report done;
    ASSERT_OK(gw_type_export(type, scratch_path("lake"), NULL, &done, &failure));
    return formatted("%d rows, %d written, %d unchanged, %d kept", (int)done.rows,
                     (int)done.days_written, (int)done.days_unchanged, (int)done.days_kept);
}

TEST_ON_BOTH_LOGS(export, indexing_changes_no_day_and_a_correction_does)
{
    gw_store *store = open_store(NULL);
    gw_type *type = create_ships(store);
    sail(type, -1);
    sail(type, 0);
    ASSERT_TEXT(exported(type), "40 rows, 2 written, 0 unchanged, 0 kept");
    index_history(type);
    ASSERT_TEXT(exported(type), "0 rows, 0 written, 2 unchanged, 0 kept");
    sail(type, 0);
    ASSERT_TEXT(exported(type), "20 rows, 1 written, 1 unchanged, 0 kept");
    index_history(type);
    ASSERT_TEXT(exported(type), "0 rows, 0 written, 2 unchanged, 0 kept");
    gw_store_close(store);
}

Test(export, files_outlast_the_retention)
{
    use_new_store(false);
    gw_store *store = open_store(NULL);
    gw_type *type = create_ships(store);
    sail(type, 0);
    sail(type, DAY_MS);
    ASSERT_TEXT(exported(type), "40 rows, 2 written, 0 unchanged, 0 kept");
    gw_store_close(store);

    wait_past(gw_now_ms() + 2);
    GEOWAKE("alter", "ships", "--retention", "1ms");
    GEOWAKE("alter", "ships", "--retention", "never");
    store = open_store(NULL);
    type = open_type(store, "ships");
    ASSERT_TEXT(exported(type), "0 rows, 0 written, 2 unchanged, 1 kept");
    sail(type, 1);
    ASSERT_TEXT(exported(type), "20 rows, 1 written, 1 unchanged, 1 kept");
    ASSERT_TEXT(exported(type), "0 rows, 0 written, 2 unchanged, 1 kept");
    gw_store_close(store);
}

TEST_ON_BOTH_LOGS(export, an_erasure_reaches_the_days_outside_the_span)
{
    gw_store *store = open_store(NULL);
    gw_type *type = create_ships(store);
    for (int64_t day = 0; day < 3; day++)
        sail(type, day * DAY_MS);
    ASSERT_TEXT(exported(type), "60 rows, 3 written, 0 unchanged, 0 kept");
    GEOWAKE("erase", "ships", "s0", "s7", "s8", "--from", "1970-01-02");
    const gw_export_options last_day = {.from_ms = &(int64_t){INT64_C(2) * DAY_MS}};
    for (int run = 0; run < 2; run++) {
        gw_export_report done;
        ASSERT_OK(gw_type_export(type, scratch_path("lake"), &last_day, &done, &failure));
        cr_assert_eq(done.rows_erased, run ? 0 : 3);
        cr_assert_eq(done.rows, run ? 0 : 17);
    }
    ASSERT_TEXT(exported(type), "17 rows, 1 written, 2 unchanged, 0 kept");
    gw_store_close(store);
}
