/* Streams that start, stall and resume while the features move. */
#include "http/streams/stream_parts.h"
#include "streams/reader.h"
#include "support/support.h"

enum { READERS = 40, FEATURES = 300 };

static const char *random_filter(uint64_t *seed)
{
    const int x = (int)random_below(seed, 80), y = (int)random_below(seed, 40);
    switch (random_below(seed, 6)) {
    case 0: return NULL;
    case 1: return formatted("v %% 3 = %d", x % 3);
    case 2: return formatted("IN ('%d', '%d', '%d')", x, y, x);
    case 3: return formatted("BBOX(geom, %d, 0, -170, 20)", x);
    case 4: return formatted("DWITHIN(geom, POINT (%d %d), 2000, kilometers) OR IN ('7')", x, y);
    default: return formatted("BBOX(geom, %d, %d, %d, %d)", x, y, x + 20, y + 10);
    }
}

static void write_some(stage *s, uint64_t *seed, int64_t *version)
{
    for (int i = 0; i < 100; i++) {
        const int id = (int)random_below(seed, FEATURES);
        if (random_below(seed, 10))
            put(s, id, ++*version, random_between(seed, 0, 100), random_between(seed, 0, 50));
        else
            ASSERT_OK(gw_writer_delete(s->writer, formatted("%d", id), &failure));
    }
    if (!random_below(seed, 40)) ASSERT_OK(gw_writer_clear(s->writer, &failure));
    ASSERT_OK(gw_writer_flush(s->writer, &failure));
}

/* The view runs on meanwhile, so snapshots fall anywhere among its changes. */
static gw_stream_counts churn(const gw_stream_limits *limits, uint64_t seed)
{
    stage s = open_stage(limits, 0);
    reader *readers[READERS];
    size_t count = 0;
    int64_t version = 0;
    for (int round = 0; round < 3 * READERS; round++) {
        write_some(&s, &seed, &version);
        if (round % 3 == 0) readers[count++] = open_reader(&s, random_filter(&seed));
        for (size_t i = 0; i < count; i++) {
            if (readers[i]->has_ended || !random_below(&seed, 20)) resume(&s, readers[i]);
            for (uint64_t turns = random_below(&seed, 3); turns > 0; turns--)
                read_piece(readers[i]);
        }
    }
    settle(&s);
    /* Once the last change is heard, the journal stands still. */
    reader *witness = open_reader(&s, "IN ('5999')");
    read_until(witness, "ready:0 ");
    put(&s, 5999, ++version, -50, -50);
    settle(&s);
    read_until_current(&s, witness);
    for (size_t i = 0; i < count; i++) {
        resume(&s, readers[i]);
        read_until_current(&s, readers[i]);
    }
    const gw_stream_counts counts = counts_of(&s);
    close_stage(&s);
    return counts;
}

Test(load, every_stream_mirrors_its_query)
{
    cr_assert_eq(churn(&gw_default_stream_limits, 1).resyncs, 0);
}

Test(load, streams_recover_from_a_full_journal)
{
    gw_stream_limits limits = gw_default_stream_limits;
    limits.journal_bytes = 40000;
    const gw_stream_counts counts = churn(&limits, 2);
    cr_assert_gt(counts.resyncs, 0);
    cr_assert_leq(counts.journal_bytes, limits.journal_bytes);
}

Test(load, streams_recover_from_a_full_inbox)
{
    gw_stream_limits limits = gw_default_stream_limits;
    limits.inbox_bytes = 2000;
    cr_assert_gt(churn(&limits, 3).resyncs, 0);
}

Test(load, a_burst_is_carried_however_late_the_dispatcher_runs)
{
    stage s = open_stage(&gw_default_stream_limits, 0);
    reader *r = open_reader(&s, "BBOX(geom, 0, 0, 0, 9)");
    read_until(r, "ready:0 ");
    pthread_mutex_lock(&s.streams->routing);
    for (int i = 0; i < 300000; i++)
        put(&s, i % IDS, i + 1, i % 100, 5);
    settle(&s);
    const size_t queued_bytes = s.streams->inbox_bytes;
    pthread_mutex_unlock(&s.streams->routing);
    read_until_current(&s, r);
    cr_assert_eq(r->snapshots, 1);
    cr_assert_gt(queued_bytes, GW_DEFAULT_QUEUE_BYTES);
    close_stage(&s);
}

static stage open_crowded_stage(const gw_stream_limits *limits)
{
    stage s = open_stage(limits, 0);
    for (int id = 0; id < 5000; id++)
        put(&s, id, 1, id % 100, 5);
    settle(&s);
    return s;
}

Test(load, a_large_snapshot_waits_for_room_and_a_small_one_does_not)
{
    gw_stream_limits limits = gw_default_stream_limits;
    limits.snapshot_features = 6000;
    limits.heartbeat_ms = 20;
    stage s = open_crowded_stage(&limits);
    reader *stalled = open_reader(&s, NULL), *large = open_reader(&s, NULL);
    read_piece(stalled);
    read_piece(large);
    read_until(open_reader(&s, "BBOX(geom, 0, 0, 0, 9)"), "ready:50 ");
    cr_assert_eq(large->snapshots, 0);
    hang_up(stalled);
    read_until(large, "ready:5000 ");
    close_stage(&s);
}

Test(load, a_snapshot_that_is_read_too_slowly_ends)
{
    gw_stream_limits limits = gw_default_stream_limits;
    limits.snapshot_ms = 1;
    stage s = open_crowded_stage(&limits);
    reader *r = open_reader(&s, NULL);
    read_piece(r);
    wait_past(gw_now_ms() + 2);
    read_until(r, "end:the snapshot took too long: narrow the filter ");
    close_stage(&s);
}

Test(load, a_filter_that_keeps_the_others_waiting_ends)
{
    gw_stream_limits limits = gw_default_stream_limits;
    limits.filter_debt_ms = 20;
    stage s = open_stage(&limits, 0);
    gw_buffer filter = {0};
    for (int i = 0; i < 50000; i++)
        gw_buffer_printf(&filter, "%sv + %d < 0", i ? " OR " : "", i);
    reader *slow = open_reader(&s, gw_buffer_string(&filter)), *other = open_reader(&s, NULL);
    read_until(slow, "ready:0 ");
    for (int id = 0; id < 5000; id++)
        put(&s, id, 1, 5, 5);
    settle(&s);
    read_until(slow, "end:the filter is too slow for so many changes ");
    read_until_current(&s, other);
    close_stage(&s);
    gw_buffer_free(&filter);
}
