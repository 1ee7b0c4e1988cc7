/* tests/python holds Arrow against other people's libraries. This gives groups to the sanitizers.
 */
#include "arrow/table.h"
#include "support/stores.h"

enum { ROWS = 70000 /* Enough for several threads. */ };

Test(groups, fill_a_table_a_column_at_a_time)
{
    use_new_store(false);
    gw_store *store = open_store(NULL);
    gw_type *type = NULL;
    ASSERT_OK(gw_store_create_type(store, &(gw_type_options){"things", .spec = "n:Long"}, &type,
                                   &failure));
    gw_writer *writer = open_writer(type);
    for (int64_t row = 0; row < ROWS; row++) {
        char id[24];
        snprintf(id, sizeof id, "r%d", (int)row);
        const gw_value n = gw_integer_value(row * 7919 % ROWS);
        if (gw_writer_put(writer, id, &n, 1, &failure) != GW_OK) break;
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_groups *groups = NULL;
    ASSERT_OK(gw_type_group(type, NULL, &(gw_grouping){"n", .measures = "distinct(fid)"}, &groups,
                            &failure));

    gw_table *table = NULL;
    ASSERT_OK(gw_table_open(gw_groups_schema(groups), &(gw_output_options){.without_id = true},
                            &table, &failure));
    ASSERT_OK(gw_table_add_groups(table, groups, &failure));
    ASSERT_OK(gw_table_finish(table, &failure));
    gw_groups_free(groups);

    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    ASSERT_OK(gw_table_export(table, &stream, &failure));
    cr_assert_eq(stream.get_next(&stream, &batch), 0);
    cr_assert_eq(batch.length, ROWS);
    const int64_t *keys = batch.children[0]->buffers[1], *ids = batch.children[1]->buffers[1];
    int64_t right = 0;
    while (right < ROWS && keys[right] == right && ids[right] == 1)
        right++;
    cr_assert_eq(right, ROWS);
    batch.release(&batch);
    stream.release(&stream);
    gw_table_free(table);
    gw_store_close(store);
}
