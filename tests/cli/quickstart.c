#include "cli/helpers.h"

#include <signal.h>
#include <stdlib.h>

static void check_states(const char *out)
{
    const char *replay = strstr(out, "Consuming with the replay consumer...\n");
    cr_assert(replay, "%s", out);
    const char *live = formatted("%.*s", (int)(replay - out), out);
    ASSERT_HOLDS(live, "Consuming with the live consumer...\n2 features were written to Kafka\n"
                       "Here are the two SimpleFeatures that were obtained with the live "
                       "consumer:\nfid:1 | name:James | age:20 | dtg:");
    ASSERT_HOLDS(live, " | geom:POINT (180 90)\nfid:2 | name:John | age:62 | dtg:");
    ASSERT_HOLDS(live, " | geom:POINT (180 -90)\n");

    char *rest;
    const long x = strtol(strstr(replay, "POINT (") + strlen("POINT ("), &rest, 10);
    cr_assert(x < 180 && strtol(rest, NULL, 10) * 2 == x, "%s", replay);
    cr_assert_eq(occurrences(replay, ") | KafkaLogTime:"), 2);
}

TEST_ON_BOTH_LOGS(quickstart, runs_again_and_again_with_a_listener)
{
    process listener = START("geowake", "listen");
    wait_for_err(&listener, "Listening to");
    check_states(ASSERT_EXITS(RUN("geowake-quickstart", "--step", "1ms"), 0, "step 180 of 180"));
    check_states(ASSERT_EXITS(
        RUN("geowake-quickstart", "-automated", "-Dclear=true", "--step", "0"), 0, "Cleared"));
    ASSERT_TEXT(GEOWAKE("query", "KafkaQuickStart", "--count"), "0\n");

    wait_for_out(&listener, "Received Delete for filter: Filter.INCLUDE\n");
    cr_assert_eq(occurrences(listener.out, "Type: CHANGED\n"), 2 * 2 * 181);
    cr_assert_eq(occurrences(listener.out, "POINT (0 0)\n"), 2 * 2);
    kill(listener.pid, SIGINT);
    ASSERT_EXITS(finish_process(listener), 0, "");
}

Test(quickstart, replays_five_seconds_before_the_last_update)
{
    const process ended = RUN("geowake-quickstart", "--step", "28ms");
    check_states(ASSERT_EXITS(ended, 0, ""));
    cr_assert_eq(occurrences(ended.err, "midpoint"), 0);
    int64_t replayed, last;
    ASSERT_OK(gw_time_parse(word_after(ended.out, "KafkaLogTime:"), &replayed, &failure));
    ASSERT_OK(gw_time_parse(word_after(GEOWAKE("status"), "newest record:"), &last, &failure));
    cr_assert_eq(last - replayed, 5000);
}

Test(quickstart, waits_for_enter_on_a_terminal_unless_automated)
{
    ASSERT_EXITS(run_on_terminal(WORDS("geowake-quickstart", "--step", "0"), "\n"), 0, "<Enter>");
    const process ended =
        run_on_terminal(WORDS("geowake-quickstart", "--step=0", "-automated"), "");
    ASSERT_HOLDS(ASSERT_EXITS(ended, 0, ""), "POINT (180 -90)");
}
