#include "cli/helpers.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define CHANGED "Received FeatureEvent of Type: CHANGED\n"
#define REMOVED "Received FeatureEvent of Type: REMOVED\nReceived Delete for filter: "

static process ready(process listener)
{
    wait_for_err(&listener, "Listening to");
    return listener;
}

/* Stops the listener once it has printed `last`, and gives all that it printed. */
static const char *heard_until(process listener, const char *last, int signal_number)
{
    wait_for_out(&listener, last);
    kill(listener.pid, signal_number);
    return ASSERT_EXITS(finish_process(listener), 0, "");
}

TEST_ON_BOTH_LOGS(listen, prints_the_tutorials_lines)
{
    GEOWAKE("create", "t", "--spec", "geom:Point");
    GEOWAKE("put", "t", "old", "POINT (0 0)");
    const process listener = ready(START("geowake", "listen"));
    GEOWAKE("put", "t", "a\n", "POINT (1 2)");
    GEOWAKE("delete", "t", "a\n");
    GEOWAKE("clear", "t");
    ASSERT_TEXT(heard_until(listener, "INCLUDE\n", SIGINT),
                CHANGED "fid:a\\n | geom:POINT (1 2)\n" REMOVED "[ a? ]\n" REMOVED
                        "[ old ]\n" REMOVED "Filter.INCLUDE\n");
}

TEST_ON_BOTH_LOGS(listen, finds_a_type_that_is_created_and_recreated)
{
    process listener = ready(START("geowake", "listen", "t"));
    ASSERT_HOLDS(listener.err, "does not exist yet");
    GEOWAKE("create", "other", "--spec", "n:Int");
    GEOWAKE("put", "other", "x", "n=0");
    GEOWAKE("create", "t", "--spec", "n:Int");
    GEOWAKE("put", "t", "a", "n=1");
    wait_for_out(&listener, "n:1");
    GEOWAKE("drop", "t");
    GEOWAKE("create", "t", "--spec", "s:String");
    GEOWAKE("put", "t", "a", "s=again");
    ASSERT_TEXT(heard_until(listener, "again\n", SIGTERM),
                CHANGED "fid:a | n:1\n" CHANGED "fid:a | s:again\n");
}

Test(listen, filters_and_follows_an_alteration_as_geojson)
{
    GEOWAKE("create", "t", "--spec", "n:Int");
    GEOWAKE("create", "unfit", "--spec", "s:String");
    process listener = ready(START("geowake", "listen", "n > 5", "--format", "geojsonl"));
    ASSERT_HOLDS(listener.err, "Not listening to unfit");
    GEOWAKE("put", "t", "low", "n=1");
    GEOWAKE("put", "t", "a", "n=6");
    wait_for_out(&listener, "\n");
    GEOWAKE("alter", "t", "--add", "m:Int");
    GEOWAKE("put", "t", "a", "n=7", "m=8");
    GEOWAKE("put", "t", "a", "n=2");
    const char *line = "{\"type\":\"Feature\",\"event\":\"%s\",\"typeName\":\"t\",\"id\":\"a\","
                       "\"geometry\":null,\"properties\":{%s}}\n";
    ASSERT_TEXT(heard_until(listener, "removed", SIGINT),
                formatted("%s%s%s", formatted(line, "changed", "\"n\":6"),
                          formatted(line, "changed", "\"n\":7,\"m\":8"),
                          formatted(line, "removed", "\"n\":7,\"m\":8")));
    ASSERT_EXITS(RUN("geowake", "listen", "unfit", "n > 5"), 1, "no attribute");
}

Test(listen, tells_of_expiry)
{
    GEOWAKE("create", "t", "--spec", "n:Int", "--expire", "200ms");
    const process listener = ready(START("geowake", "listen", "t"));
    GEOWAKE("put", "t", "a", "n=1");
    ASSERT_TEXT(heard_until(listener, "]\n", SIGINT), CHANGED "fid:a | n:1\n" REMOVED "[ a ]\n");
}

Test(listen, ends_when_its_reader_leaves_but_fails_on_a_full_disk)
{
    GEOWAKE("create", "t", "--spec", "n:Int");
    int ends[2];
    cr_assert(pipe(ends) == 0);
    process listener =
        ready(start_process(WORDS("geowake", "listen"), (redirection){.output = ends[1]}));
    close(ends[0]);
    ASSERT_EXITS(finish_process(listener), 0, "");

    const redirection full = {.output = open("/dev/full", O_WRONLY)};
    listener = ready(start_process(WORDS("geowake", "listen"), full));
    GEOWAKE("put", "t", "a", "n=1");
    ASSERT_EXITS(finish_process(listener), 1, "No space");
}
