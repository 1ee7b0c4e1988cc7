#include "base/clock.h"
#include "cli/helpers.h"
#include "support/kafka.h"
#include "support/stores.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define DAY "2020-06-30T"

/* Each GeoJSON line in short: `changed a 1;`. */
static const char *events(const char *lines)
{
    const char *list = "";
    for (const char *at = lines; (at = strstr(at, "\"event\":\"")); at++) {
        const char *event = at + strlen("\"event\":\"");
        list = formatted("%s%.7s", list, event);
        if (strncmp(event, "cleared", 7) != 0)
            list = formatted("%s %c %c", list, strstr(at, "\"id\":\"")[6], strstr(at, "\"n\":")[4]);
        list = formatted("%s;", list);
    }
    return list;
}

#define PLAYED(...) events(GEOWAKE("listen", "t", "--format", "geojsonl", __VA_ARGS__))

static void write_morning(const char *expiry)
{
    GEOWAKE("create", "t", "--spec", "n:Int,dtg:Date", "--time", "dtg", "--expire", expiry);
    GEOWAKE("put", "t", "a", "n=1", "dtg=2020-06-30T10:00:00Z");
    GEOWAKE("put", "t", "a", "n=4", "dtg=2020-06-30T10:20:00Z");
    GEOWAKE("put", "t", "b", "n=2", "dtg=2020-06-30T10:01:00Z");
    GEOWAKE("put", "t", "a", "n=3", "dtg=2020-06-30T10:09:00Z");
}

TEST_ON_BOTH_LOGS(playback, plays_a_span_with_both_ends)
{
    write_morning("15m");
    ASSERT_TEXT(PLAYED("--from", "2020-06-30T10:01:00", "--to", "2020-06-30T10:20:00"),
                "changed b 2;changed a 3;expired b 2;changed a 4;");
    ASSERT_TEXT(PLAYED("n < 3", "--from", "0001-01-01", "--to", "2020-06-30T10:10:00"),
                "changed a 1;changed b 2;removed a 1;");
    ASSERT_TEXT(
        GEOWAKE("listen", "t", "--from", "2020-06-30T10:00:00", "--to", "2020-06-30T10:00:00"),
        "Received FeatureEvent of Type: CHANGED\nfid:a | n:1 | dtg:" DAY "10:00:00Z\n");

    /* Twenty minutes in half a second. A busy machine can only make that longer. */
    const int64_t start_ms = gw_monotonic_ms();
    ASSERT_TEXT(
        PLAYED("--from", "2020-06-30T10:00:00", "--to", "2020-06-30T10:20:00", "--speed", "2400"),
        "changed a 1;changed b 2;changed a 3;expired b 2;changed a 4;");
    cr_assert(gw_monotonic_ms() - start_ms >= 500);
}

TEST_ON_BOTH_LOGS(playback, ends_at_the_present_and_expires_nothing_early)
{
    GEOWAKE("create", "t", "--spec", "n:Int", "--expire", "1h");
    GEOWAKE("put", "t", "a", "n=1");
    GEOWAKE("delete", "t", "a");
    GEOWAKE("put", "t", "b", "n=2");
    GEOWAKE("clear", "t");
    GEOWAKE("put", "t", "c", "n=3");
    ASSERT_TEXT(PLAYED("--from", "-1h", "--to", "9999-01-01"),
                "changed a 1;removed a 1;changed b 2;removed b 2;cleared;changed c 3;");
}

TEST_ON_BOTH_LOGS(playback, goes_on_live_under_a_writer_with_nothing_missed)
{
    GEOWAKE("create", "t", "--spec", "n:Long");
    gw_store *store = open_store(NULL);
    gw_writer *writer = open_writer(open_type(store, "t"));
    process listener = {0};
    int64_t written = 0;
    for (int after_live = 0; after_live < 100; written++) {
        const gw_value n = gw_integer_value(written);
        ASSERT_OK(gw_writer_put(writer, "a", &n, 1, &failure));
        if (written == 100) {
            ASSERT_OK(gw_writer_flush(writer, &failure));
            listener = START("geowake", "listen", "t", "--from", "-1h");
        }
        gw_sleep_us(500);
        after_live += after_live > 0 || (written > 100 && read_file(listener.err_path).size > 0);
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_store_close(store);

    wait_for_out(&listener, formatted("n:%d\n", (int)written - 1));
    kill(listener.pid, SIGINT);
    int64_t heard = 0;
    const char *lines = ASSERT_EXITS(finish_process(listener), 0, "Listening to t.");
    for (; (lines = strstr(lines, "| n:")); lines++)
        cr_assert(strtol(lines + 4, NULL, 10) == heard++, "event %d is wrong", (int)heard);
    cr_assert(heard == written);
}

Test(playback, goes_live_when_an_old_feed_has_ended)
{
    write_morning("never");
    process listener = START("geowake", "listen", "t", "--format", "geojsonl", "--from",
                             "2020-06-30T10:05:00", "--speed", "500");
    wait_for_err(&listener, "Listening to");
    GEOWAKE("put", "t", "c", "n=5");
    wait_for_out(&listener, "\"n\":5");
    ASSERT_TEXT(events(listener.out), "changed a 3;changed a 4;changed c 5;");
}

Test(playback, stops_on_a_signal_or_when_its_reader_leaves)
{
    write_morning("never");
    const char *const *slow =
        WORDS("geowake", "listen", "t", "--from", "2020-06-30T10:00:00", "--speed", "0.01");
    process listener = start_process(slow, (redirection){0});
    wait_for_out(&listener, "n:1");
    kill(listener.pid, SIGINT);
    cr_assert(occurrences(ASSERT_EXITS(finish_process(listener), 0, ""), "CHANGED") == 1);

    int ends[2];
    cr_assert(pipe(ends) == 0);
    close(ends[0]);
    ASSERT_EXITS(finish_process(start_process(slow, (redirection){.output = ends[1]})), 0, "");
}

Test(playback, starts_at_the_earliest_time_held_and_no_earlier)
{
    use_new_store(true);
    GEOWAKE("create", "t", "--spec", "n:Int");
    GEOWAKE("put", "t", "a", "n=1");
    GEOWAKE("put", "t", "b", "n=2");
    GEOWAKE("put", "t", "c", "n=3");
    kafka_delete_records(word_after(GEOWAKE("describe", "t"), "topic:"), 0, 1);
    const char *earliest = word_after(GEOWAKE("status", "t"), "replay from:");
    ASSERT_EXITS(RUN("geowake", "listen", "t", "--from", "-1h"), 1, earliest);
    ASSERT_EXITS(RUN("geowake", "history", "t", "--from", "-1h"), 1, earliest);
    ASSERT_TEXT(ASSERT_EXITS(RUN("geowake", "history", "t", "--count"), 0, earliest), "2\n");
    ASSERT_TEXT(PLAYED("--from", earliest, "--to", "now"), "changed b 2;changed c 3;");
}

Test(playback, refuses_what_makes_no_sense)
{
    GEOWAKE("create", "t", "--spec", "n:Int");
    ASSERT_EXITS(RUN("geowake", "listen", "--from", "-1m"), 2, "needs a TYPE");
    ASSERT_EXITS(RUN("geowake", "listen", "t", "--to", "now"), 2, "--to needs --from");
    ASSERT_EXITS(RUN("geowake", "listen", "t", "--speed", "2"), 2, "--speed needs --from");
    ASSERT_EXITS(RUN("geowake", "listen", "t", "--from", "-1m", "--speed", "0"), 2, "above 0");
    ASSERT_EXITS(RUN("geowake", "listen", "t", "--from", "9999-01-01"), 2, "future");
    ASSERT_EXITS(RUN("geowake", "listen", "t", "--from", "-1m", "--to", "-2m"), 2, "before");
    ASSERT_EXITS(RUN("geowake", "listen", "u", "--from", "-1m"), 1, "unknown type");
    ASSERT_EXITS(RUN("geowake", "listen", "t", "m > 1", "--from", "-1m"), 1, "no attribute");
}
