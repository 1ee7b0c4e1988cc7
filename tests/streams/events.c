/* What a stream says, and when. */
#include "base/clock.h"
#include "streams/reader.h"
#include "support/support.h"

#define BOX "BBOX(geom, 0, 0, 10, 10)"

Test(events, tell_a_snapshot_and_then_each_way_in_and_out)
{
    stage s = open_stage(&gw_default_stream_limits, 0);
    put(&s, 1, 1, 5, 5);
    put(&s, 2, 1, 50, 5);
    settle(&s);
    reader *r = open_reader(&s, BOX);
    ASSERT_TEXT(read_until(r, "ready:1 "), "snapshot:start ready:1 ");
    put(&s, 2, 2, 51, 5);
    put(&s, 2, 3, 6, 5);
    put(&s, 2, 4, 7, 5);
    put(&s, 2, 5, 52, 5);
    put(&s, 2, 6, 8, 5);
    ASSERT_OK(gw_writer_delete(s.writer, "2", &failure));
    ASSERT_TEXT(read_until(r, "delete "),
                "change:2 change:2 remove:2:filter change:2 remove:2:delete ");
    ASSERT_OK(gw_writer_clear(s.writer, &failure));
    ASSERT_TEXT(read_until(r, " clear "), "remove:1:clear clear ");
    ASSERT_OK(gw_writer_clear(s.writer, &failure));
    ASSERT_TEXT(read_until(r, "clear "), "clear ");
    close_stage(&s);
}

Test(events, tell_of_expiry)
{
    stage s = open_stage(&gw_default_stream_limits, 2000);
    reader *r = open_reader(&s, NULL);
    read_until(r, "ready:0 ");
    put(&s, 1, 1, 5, 5);
    ASSERT_TEXT(read_until(r, "expiry "), "change:1 remove:1:expiry ");
    close_stage(&s);
}

Test(events, resume_without_loss_or_say_that_they_cannot)
{
    stage s = open_stage(&gw_default_stream_limits, 0);
    reader *r = open_reader(&s, BOX), *other = open_reader(&s, NULL);
    read_until(r, "ready:0 ");
    hang_up(r);
    put(&s, 1, 1, 5, 5);
    put(&s, 1, 2, 50, 5);
    settle(&s);
    resume(&s, r);
    ASSERT_TEXT(read_until(r, "filter "), "change:1 remove:1:filter ");

    memcpy(other->last_id, r->last_id, sizeof r->last_id);
    resume(&s, other);
    ASSERT_TEXT(read_until(other, "ready:1 "), "snapshot:cannot-resume ready:1 ");
    strchr(r->last_id, '-')[1] = 'x';
    resume(&s, r);
    ASSERT_TEXT(read_until(r, "ready:0 "), "snapshot:cannot-resume ready:0 ");
    close_stage(&s);
}

Test(events, do_not_resume_with_what_has_been_erased)
{
    stage s = open_stage(&gw_default_stream_limits, 0);
    reader *away = open_reader(&s, BOX), *prompt = open_reader(&s, BOX);
    read_until(away, "ready:0 ");
    read_until(prompt, "ready:0 ");
    hang_up(away);
    put(&s, 1, 1, 5, 5);
    ASSERT_OK(gw_writer_delete(s.writer, "1", &failure));
    put(&s, 2, 1, 5, 5);
    read_until(prompt, "change:2 ");
    hang_up(prompt);
    ASSERT_OK(gw_type_erase(s.type, (const char *[]){"1"}, 1, NULL, NULL, &failure));
    settle(&s);
    resume(&s, away);
    resume(&s, prompt);
    read_until_current(&s, away);
    ASSERT_TEXT(read_until(away, " "), "snapshot:cannot-resume ready:1 ");
    put(&s, 2, 2, 6, 5);
    ASSERT_TEXT(read_until(prompt, "change:2 "), "change:2 ");
    close_stage(&s);
}

Test(events, do_not_resume_on_half_a_snapshot)
{
    gw_stream_limits limits = gw_default_stream_limits;
    limits.journal_bytes = 1000;
    stage s = open_stage(&limits, 0);
    reader *r = open_reader(&s, NULL), *witness = open_reader(&s, "IN ('0')");
    read_until(r, "ready:0 ");
    for (int id = 0; id < 1000; id++)
        put(&s, id, 1, 5, 5);
    settle(&s);
    read_until(witness, "ready:1 ");
    put(&s, 0, 2, 5, 5);
    settle(&s);
    read_until_current(&s, witness);
    read_until(r, "snapshot:behind ");
    read_piece(r);
    cr_assert(!r->is_ready);
    ASSERT_TEXT(r->last_id, "");
    resume(&s, r);
    read_until_current(&s, r);
    close_stage(&s);
}

Test(events, are_encoded_once_for_all_filters)
{
    stage s = open_stage(&gw_default_stream_limits, 0);
    const char *const filters[] = {
        BOX, BOX, NULL, "v > 0", "IN ('1')", "v < dateToLong(now())", "v < dateToLong(now())"};
    reader *readers[GW_COUNT_OF(filters)];
    for (size_t i = 0; i < GW_COUNT_OF(filters); i++)
        read_until(readers[i] = open_reader(&s, filters[i]), "ready:0 ");
    put(&s, 1, 1, 5, 5);
    for (size_t i = 0; i < GW_COUNT_OF(filters); i++)
        ASSERT_TEXT(read_until(readers[i], "change:1 "), "change:1 ");
    const gw_stream_counts counts = counts_of(&s);
    cr_assert_eq(counts.streams, 7);
    cr_assert_eq(counts.filters, 6, "only the boxes are shared: each `now()` is its own");
    cr_assert_eq(counts.events, 1);
    close_stage(&s);
}

Test(events, beat_while_idle_and_forget_an_unused_filter)
{
    gw_stream_limits limits = gw_default_stream_limits;
    limits.heartbeat_ms = limits.linger_ms = 10;
    stage s = open_stage(&limits, 0);
    reader *r = open_reader(&s, BOX);
    const int64_t deadline_ms = gw_monotonic_ms() + 60000;
    for (; r->heartbeats < 3 && gw_ms_until(deadline_ms); gw_sleep_us(1000))
        read_piece(r);
    cr_assert_eq(r->heartbeats, 3);
    hang_up(r);
    while (counts_of(&s).filters && gw_ms_until(deadline_ms))
        gw_sleep_us(1000);
    resume(&s, r);
    read_until(r, "snapshot:cannot-resume ready:0 ");
    close_stage(&s);
}

Test(events, end_when_the_type_is_altered_or_dropped)
{
    stage s = open_stage(&gw_default_stream_limits, 0);
    reader *r = open_reader(&s, NULL);
    read_until(r, "ready:0 ");
    ASSERT_OK(gw_type_alter(s.type, &(gw_alteration){.add = "name:String"}, &failure));
    read_until(r, "end:the type was altered ");
    cr_assert(r->has_ended);
    resume(&s, r);
    read_until(r, "snapshot:cannot-resume ready:0 ");
    ASSERT_OK(gw_type_drop(s.type, &failure));
    read_until(r, "dropped ");
    cr_assert(r->has_ended);
    close_stage(&s);
}
