/* Bytes are wrong before their pages get checksums. Every question then gets its old answer, or an
 * error that names the span. */
#include "faults/boats.h"
#include "faults/ledger.h"

#include "base/buffer.h"
#include "history/slab.h"
#include "store/store.h"

enum { DAMAGED_TICK = 12 };

TestSuite(damage, .init = start_boats, .fini = close_boats);

static gw_db *begin_tampering(void)
{
    gw_db *db = NULL;
    ASSERT_OK(gw_history_connect(&boats->history, &db, &failure));
    gw_db_begin_write(db);
    return db;
}

typedef struct {
    const char *select, *update;
} table;

#define TABLE(name)                                                                                \
    {                                                                                              \
        "SELECT id, data FROM " name " WHERE id BETWEEN ?1 AND ?2",                                \
            "UPDATE " name " SET data = ?2 WHERE id = ?1"                                          \
    }

static const table CHUNKS = TABLE("chunks"), SEGMENTS = TABLE("segments");

/* Flips bits in a byte of each blob, or else in its middle; a second call mends them. */
static void flip(const table *rows_of, int64_t first_id, int64_t last_id, const size_t *place)
{
    gw_db *db = begin_tampering();
    gw_buffer blob = {0};
    for (gw_rows *rows; gw_rows_next(rows = gw_db_query(db, rows_of->select, first_id, last_id));) {
        const int64_t id = gw_rows_number(rows, 0);
        gw_buffer_clear(&blob);
        gw_buffer_add(&blob, gw_rows_bytes(rows, 1).data, gw_rows_bytes(rows, 1).size);
        if (blob.data) blob.data[place ? *place : blob.size / 2] ^= 0xff;
        gw_rows_run(gw_rows_with(gw_db_query(db, rows_of->update, id), 2, gw_buffer_bytes(&blob)));
        first_id = id + 1;
    }
    cr_assert(blob.size > 0, "there is nothing to damage");
    gw_buffer_free(&blob);
    ASSERT_OK(gw_history_end(&boats->history, db, GW_OK, &failure));
}

/* That of the changes around DAMAGED_TICK, or else of the keyframe before. */
static gw_slab damaged_slab(bool of_keyframe)
{
    gw_db *db = begin_tampering();
    gw_slabs slabs = {0};
    gw_slabs_query(&slabs, db,
                   "SELECT * FROM slabs WHERE (keyframe > 0) = ?1"
                   " AND min_time <= ?2 ORDER BY min_time DESC",
                   of_keyframe, time_of(DAMAGED_TICK));
    ASSERT_OK(gw_history_end(&boats->history, db, GW_OK, &failure));
    cr_assert(slabs.count > 0);
    const gw_slab slab = *slabs.all;
    gw_slabs_free(&slabs);
    return slab;
}

/* Reads the span in the last failure's message. */
static void read_span(int64_t *from_ms, int64_t *to_ms)
{
    char from[GW_TIME_TEXT_SIZE] = "", to[GW_TIME_TEXT_SIZE] = "";
    const char *span = strstr(failure.message, "the span from ");
    cr_assert(failure.status == GW_ERR_CORRUPT && strstr(failure.message, ".sqlite is damaged") &&
                  span && sscanf(span, "the span from %24s to %24s", from, to) == 2,
              "%s", failure.message);
    if (to[strlen(to) - 1] == ':') to[strlen(to) - 1] = 0;
    *to_ms = INT64_MAX;
    ASSERT_OK(gw_time_parse(from, from_ms, &failure));
    if (strcmp(to, "now") != 0) ASSERT_OK(gw_time_parse(to, to_ms, &failure));
}

static void assert_contained(question must_fail)
{
    cr_assert_eq(gw_type_verify(boats, NULL, NULL, NULL, &failure), GW_ERR_CORRUPT);
    int64_t from_ms, to_ms, told_from_ms, told_to_ms;
    read_span(&from_ms, &to_ms);
    int failed = 0, outside = 0;
    for (int i = 0; i < TICKS * QUESTIONS; i++) {
        const int tick = i / QUESTIONS;
        const char *answer = ask(tick, (question)(i % QUESTIONS));
        const bool in_span = time_of(tick) + TICK_MS / 2 >= from_ms && time_of(tick) <= to_ms;
        outside += !in_span;
        if (answer) {
            cr_assert_str_eq(answer, answers[tick][i % QUESTIONS]);
            continue;
        }
        cr_assert(in_span, "tick %d is outside the span: %s", tick, failure.message);
        read_span(&told_from_ms, &told_to_ms);
        cr_assert(told_from_ms >= from_ms && told_to_ms == to_ms);
        failed += i % QUESTIONS == (int)must_fail;
    }
    cr_assert(failed > 0 && outside > 0);
}

static void flip_byte(const gw_slab *slab, size_t place)
{
    const int64_t chunk = gw_chunk_id(slab->id, place);
    flip(&CHUNKS, chunk, chunk, &(size_t){place % GW_CHUNK_SIZE});
}

/* The present is elsewhere, and takes writes. */
static void assert_present_works(void)
{
    write_ticks(TICKS, 1, 0);
    index_history(boats);
    gw_view *live = NULL;
    ASSERT_OK(gw_view_open_live(boats, NULL, &live, &failure));
    cr_assert_str_eq(state_of(live, &(gw_query){.id = "0"}), formatted("0=%d ", TICKS * BOATS));
    gw_view_close(live);
}

Test(damage, a_block)
{
    const gw_slab slab = damaged_slab(false);
    flip_byte(&slab, (size_t)slab.bytes - 1);
    assert_contained(VERSIONS);
    assert_present_works();
}

Test(damage, a_keyframe)
{
    const gw_slab slab = damaged_slab(true);
    flip_byte(&slab, 0);
    assert_contained(WHOLE);
    assert_present_works();
}

Test(damage, a_missing_chunk)
{
    const gw_slab slab = damaged_slab(false);
    gw_db *db = begin_tampering();
    gw_db_run(db, "DELETE FROM chunks WHERE id = ?1", gw_chunk_id(slab.id, 0));
    ASSERT_OK(gw_history_end(&boats->history, db, GW_OK, &failure));
    assert_contained(TRACK);
}

Test(damage, any_byte_of_a_slab)
{
    const gw_slab slab = damaged_slab(false);
    uint64_t seed = 1;
    for (size_t place = 0; place < (size_t)slab.bytes;
         place += 1 + random_below(&seed, REPEATS(16, 128))) {
        set_context(formatted("byte %zu", place));
        flip_byte(&slab, place);
        ASSERT_FAILS(gw_type_verify(boats, NULL, NULL, NULL, &failure), GW_ERR_CORRUPT, "the span");
        for (question what = 0; what < QUESTIONS; what++) {
            const char *answer = ask(DAMAGED_TICK, what);
            if (answer) ASSERT_TEXT(answer, answers[DAMAGED_TICK][what]);
        }
        flip_byte(&slab, place);
    }
}

/* Indexing must neither drop the damaged rows nor build on them: once mended, they all count. */
Test(damage, a_segment)
{
    flip(&SEGMENTS, 0, INT64_MAX, NULL);
    assert_contained(WHOLE);
    ASSERT_FAILS(tidy(boats), GW_ERR_CORRUPT, "is damaged");
    flip(&SEGMENTS, 0, INT64_MAX, NULL);
    index_history(boats);
    for (int tick = 0; tick < TICKS; tick++)
        cr_assert_str_eq(ask(tick, WHOLE), answers[tick][WHOLE]);
    ASSERT_OK(gw_type_verify(boats, NULL, NULL, NULL, &failure));
}
