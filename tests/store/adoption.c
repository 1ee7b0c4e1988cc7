/* Joining two histories of one partition, where the outcome is not simply the whole log. */
#include "history/graft.h"
#include "segments/appender.h"
#include "store/store.h"
#include "support/stores.h"

#define START_MS INT64_C(1700000000000)

static gw_store *store;

static int64_t time_of(int64_t offset)
{
    return START_MS + offset * 1000;
}

static gw_record record_at(gw_type *type, const char *log, int offset, gw_buffer *value)
{
    static const char ids[] = "abcdefghijklmnopqrstuvwxyz";
    gw_record record = {.place = {offset, time_of(offset), 0}};
    if (log[offset] == '.' || log[offset] == 'c') {
        int first = offset;
        while (first > 0 && log[first - 1] == log[offset])
            first--;
        gw_encode_hole(first ? time_of(first - 1) : INT64_MIN,
                       gw_buffer_reserve(value, GW_HOLE_VALUE_SIZE));
        value->size = GW_HOLE_VALUE_SIZE;
        record.kind = log[offset] == '.' ? GW_RECORD_LOST : GW_RECORD_COMPACTED;
        record.place.log_time_ms = time_of(offset + 1);
    } else if (log[offset] == 'd') {
        record.key = (gw_bytes){(const uint8_t *)ids, 1};
        return record;
    } else {
        ASSERT_OK(gw_encode_change(type->schema, &(gw_value){GW_INTEGER, .integer = offset}, 1,
                                   value, &failure));
        record.key = (gw_bytes){(const uint8_t *)&ids[offset], 1};
        record.place.log_time_ms += log[offset] == 'y' ? 60000 : 0;
    }
    record.value = gw_buffer_bytes(value);
    return record;
}

/* `log` has a letter for each offset: x is a record, y one that took the place of a lost one, d
 * deletes the feature of offset 0, a point is in a gap, and c was compacted. */
static gw_type *having_read(const char *log)
{
    static int count;
    if (!store) use_new_store(false);
    if (!store) store = open_store(NULL);
    gw_type *type = NULL;
    ASSERT_OK(gw_store_create_type(
        store, &(gw_type_options){.name = formatted("t%d", count++), .spec = "n:Integer"}, &type,
        &failure));
    set_slab_size(type, 2);
    gw_db *db = NULL;
    ASSERT_OK(gw_history_connect(&type->history, &db, &failure));
    gw_db_begin_write(db);
    for (int offset = 0; log[offset]; offset++) {
        gw_buffer value = {0};
        const gw_record record = record_at(type, log, offset, &value);
        if (record.kind == GW_RECORD_DATA || log[offset + 1] != log[offset])
            ASSERT_OK(gw_segments_append(db, &record, 1, &failure));
        gw_buffer_free(&value);
    }
    ASSERT_OK(gw_history_end(&type->history, db, GW_OK, &failure));
    index_history(type);
    return type;
}

static gw_type *with_fact(gw_type *type, const char *name, int64_t value)
{
    gw_db *db = NULL;
    ASSERT_OK(gw_history_connect(&type->history, &db, &failure));
    gw_db_begin_write(db);
    gw_db_set_fact(db, name, value);
    ASSERT_OK(gw_history_end(&type->history, db, GW_OK, &failure));
    return type;
}

static gw_type *pruned_to(gw_type *type, int offset)
{
    return with_fact(with_fact(type, "pruned_log_time", time_of(offset - 1)), "pruned 0", offset);
}

static gw_status adopt(gw_type *taker, gw_type *donor)
{
    gw_decoder decoder = gw_type_decoder(taker, false);
    gw_db *own = NULL, *offered = NULL;
    ASSERT_OK(gw_db_open(&taker->history.file, &own, &failure));
    ASSERT_OK(gw_db_open(&donor->history.file, &offered, &failure));
    const gw_status status =
        gw_graft(own, offered, &decoder, &(gw_subset){0}, &(uint64_t){0}, &failure);
    gw_db_close(offered);
    gw_db_close(own);
    return status;
}

/* At the time of each offset: x if a replay answers, and a point if that time is gone. */
static const char *held_after(const char *taken, const char *offered)
{
    gw_type *taker = having_read(taken), *donor = having_read(offered);
    ASSERT_OK(adopt(taker, donor));
    ASSERT_OK(adopt(taker, donor));
    const char *held = "";
    for (size_t offset = 0; offset < strlen(taken) || offset < strlen(offered); offset++) {
        gw_view *view = NULL;
        const gw_replay_options options = {.at_ms = &(int64_t){time_of((int64_t)offset)}};
        const gw_status status = gw_view_open_replay(taker, &options, &view, &failure);
        cr_assert(status == GW_OK || status == GW_ERR_GONE, "%s", failure.message);
        held = formatted("%s%c", held, status == GW_OK ? 'x' : '.');
        gw_view_close(view);
    }
    return held;
}

static void close_store(void)
{
    gw_store_close(store);
}

TestSuite(adoption, .fini = close_store);

Test(adoption, only_what_both_lack_stays_a_gap)
{
    ASSERT_TEXT(held_after("....xx", "xxxx"), "xxxxxx");
    ASSERT_TEXT(held_after("....xx", "xx"), "xx..xx");
    ASSERT_TEXT(held_after("....xx", "..xxx"), "..xxxx");
    ASSERT_TEXT(held_after("....xx", "x...xxx"), "x...xxx");
    ASSERT_TEXT(held_after("x...xx", "xx...xx"), "xx..xxx");
    ASSERT_TEXT(held_after("..xxxx", "xx..x"), "xxxxxx");
    ASSERT_TEXT(held_after("xx", "....xx"), "xx..xx");
    ASSERT_TEXT(held_after("x..x..x", "..xxx"), "x.xxx.x");
    ASSERT_TEXT(held_after("xxxx", "..xxxx"), "xxxxxx");
    ASSERT_TEXT(held_after("", "xccx"), "x..x");
}

Test(adoption, histories_that_cannot_be_joined_are_refused)
{
    ASSERT_FAILS(adopt(having_read("xxx"), having_read("xxyy")), GW_ERR_INVALID, "the same ones");
    ASSERT_FAILS(adopt(having_read("xxy"), having_read("xxxx")), GW_ERR_INVALID, "the same ones");
    ASSERT_FAILS(adopt(having_read("..yy"), having_read("xxx")), GW_ERR_INVALID, "the same ones");
    ASSERT_FAILS(adopt(having_read("x"), having_read("xccx")), GW_ERR_INVALID, "compacted");
    ASSERT_FAILS(adopt(pruned_to(having_read("..xxxx"), 4), having_read("xxx")), GW_ERR_INVALID,
                 "ends before what has been pruned");
    ASSERT_FAILS(adopt(having_read("xx"), pruned_to(having_read("x..xxx"), 5)), GW_ERR_INVALID,
                 "the copy has a gap");
}

Test(adoption, what_a_gap_had_hidden_is_back)
{
    gw_type *taker = having_read("xx.xxxx");
    ASSERT_TEXT(replayed(taker, NULL, NULL), "d=3 e=4 f=5 g=6 ");
    ASSERT_OK(adopt(taker, having_read("xxx")));
    ASSERT_TEXT(replayed(taker, NULL, NULL), "a=0 b=1 c=2 d=3 e=4 f=5 g=6 ");
}

static gw_type *prune_all(gw_type *type)
{
    ASSERT_OK(gw_type_alter(type, &(gw_alteration){.retention_ms = &(int64_t){1}}, &failure));
    ASSERT_OK(gw_type_alter(type, &(gw_alteration){.retention_ms = &(int64_t){0}}, &failure));
    return type;
}

Test(adoption, a_delete_that_either_has_pruned_still_counts)
{
    gw_type *const pairs[][2] = {{prune_all(having_read("..dx")), having_read("xxdx")},
                                 {having_read("xx"), prune_all(having_read("xxdx"))}};
    for (size_t i = 0; i < GW_COUNT_OF(pairs); i++) {
        ASSERT_OK(adopt(pairs[i][0], pairs[i][1]));
        ASSERT_TEXT(replayed(pairs[i][0], NULL, NULL), "b=1 d=3 ");
    }
}

static gw_basis basis_after(const char *taken, gw_type *donor)
{
    gw_type *taker = having_read(taken);
    ASSERT_OK(adopt(taker, donor));
    gw_view *view = NULL;
    ASSERT_OK(gw_view_open_replay(taker, &(gw_replay_options){.at_ms = &(int64_t){time_of(1)}},
                                  &view, &failure));
    const gw_basis basis = gw_view_basis(view);
    gw_view_close(view);
    return basis;
}

Test(adoption, a_span_is_thinned_only_if_it_was_taken_so)
{
    gw_type *donor = with_fact(having_read("xxxxx"), "thinned_before", time_of(2));
    cr_assert_eq(basis_after("x", donor).thinned_before_ms, time_of(2));
    cr_assert_eq(basis_after("xxxx", donor).thinned_before_ms, 0);
}
