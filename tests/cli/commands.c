#include "cli/helpers.h"
#include "support/kafka.h"
#include "wire/update.h"

#include <fcntl.h>
#include <unistd.h>

static void make_ships(void)
{
    GEOWAKE("create", "ships", "--spec", "flag:String,sog:Double,dtg:Date,*geom:Point", "--time",
            "dtg", "--partitions", "3");
    GEOWAKE("put", "ships", "a", "POINT (0 0)", "flag=US", "sog=1", "dtg=2020-01-01");
    GEOWAKE("put", "ships", "a", "POINT (1 0)", "flag=US", "sog=2", "dtg=2020-01-03");
    GEOWAKE("put", "ships", "b", "POINT (179 0)", "flag=US", "sog=5", "dtg=2020-01-02");
    GEOWAKE("put", "ships", "c", "POINT (-179 0)", "dtg=2020-01-02");
}

#define IDS(...) GEOWAKE("query", "ships", "--columns", "fid", "--sort", "fid", __VA_ARGS__)

TEST_ON_BOTH_LOGS(commands, a_type_is_created_altered_and_dropped)
{
    ASSERT_TEXT(GEOWAKE("types"), "");
    GEOWAKE("create", "t", "--spec", "n:Int,g:Point", "--expire", "90m", "--crs", "local");
    ASSERT_EXITS(RUN("geowake", "create", "t", "--spec", "g:Point"), 1, "exists");
    ASSERT_EXITS(RUN("geowake", "create", "u", "--spec", "g:Pont"), 1, "did you mean Point?");
    ASSERT_TEXT(GEOWAKE("types"), "t\n");
    ASSERT_TEXT(word_after(GEOWAKE("describe", "t"), "expiry:"), "1h30m");
    GEOWAKE("put", "t", "a", "POINT (250 40)", "n=7");

    GEOWAKE("alter", "t", "--add", "tags:List", "--widen", "n:Double", "--expire", "never");
    const char *described = GEOWAKE("describe", "t");
    ASSERT_TEXT(word_after(described, "spec:"), "n:Double,*g:Point,tags:List[String]");
    ASSERT_TEXT(word_after(described, "expiry:"), "none");
    ASSERT_TEXT(word_after(described, "crs:"), "local");
    ASSERT_TEXT(GEOWAKE("query", "t"), "fid,n,g,tags\na,7.0,POINT (250 40),\n");

    GEOWAKE("drop", "t");
    ASSERT_TEXT(GEOWAKE("types"), "");
    ASSERT_EXITS(RUN("geowake", "query", "t"), 1, "unknown type");
}

TEST_ON_BOTH_LOGS(commands, query_selects_by_time_place_and_filter)
{
    make_ships();
    ASSERT_TEXT(GEOWAKE("query", "ships", "--at", "2020-01-01T12:00"),
                "fid,flag,sog,dtg,geom\na,US,1.0,2020-01-01T00:00:00Z,POINT (0 0)\n");
    ASSERT_TEXT(IDS("--at", "2020-01-03", "--read-behind", "1h"), "fid\na\n");
    ASSERT_TEXT(IDS("--bbox", "178,-45,-178,45"), "fid\nb\nc\n");
    ASSERT_TEXT(IDS("sog > 1 AND flag = 'US'", "--limit", "1"), "fid\na\n");
    ASSERT_TEXT(IDS("--id", "b"), "fid\nb\n");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--sort", "-sog", "--columns", "sog"),
                "fid,sog\nb,5.0\na,2.0\nc,\n");
    /* A degree of the equator is 6378137 m times pi / 180. */
    ASSERT_TEXT(GEOWAKE("query", "ships", "--near", "0,0", "--within", "112km", "--columns", "sog"),
                "fid,sog,distance\na,2.0,111319.491\n");
    ASSERT_EXITS(RUN("geowake", "query", "ships", "sgo > 1"), 1, "sog");
}

Test(commands, query_groups_explains_and_reprojects)
{
    make_ships();
    ASSERT_TEXT(GEOWAKE("query", "ships", "--group-by", "flag"), "flag,count\nUS,2\n,1\n");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--aggregate", "count,mean(sog),max(sog)"),
                "count,mean_sog,max_sog\n3,3.5,5.0\n");
    ASSERT_HOLDS(GEOWAKE("query", "ships", "--bbox", "0,0,1,1", "--explain"), "R-tree");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--near", "0,0", "--group-by", "flag", "--sort", "-count",
                        "--limit", "1", "--explain"),
                "scan: every feature\nmeasure: metres on the ellipsoid\ngroup into: flag,count\n"
                "sort: -count,flag\nlimit: 1\n");
    const char *moved = GEOWAKE("query", "ships", "--crs", "EPSG:3857", "--bbox",
                                "100000,-10,120000,10", "--format", "geojson");
    cr_assert_eq(occurrences(moved, "\"Feature\""), 1);
    ASSERT_HOLDS(moved, "\"coordinates\":[111319.49");
}

Test(commands, a_filter_may_be_in_a_file)
{
    make_ships();
    const char *large = formatted(
        "@%s", scratch_file("large", formatted("flag = 'US'%200000s\r\nAND sog < 3\r\n", "")));
    ASSERT_TEXT(IDS(large), "fid\na\n");
    ASSERT_TEXT(GEOWAKE("history", "ships", large, "--count"), "2\n");
    ASSERT_EXITS(RUN("geowake", "query", "ships", "@/dev/zero"), 1, "not UTF-8 text");
    ASSERT_EXITS(RUN("geowake", "listen", formatted("@%s", scratch_path("absent"))), 1,
                 "cannot read the filter in");
}

TEST_ON_BOTH_LOGS(commands, deletes_and_clears_leave_the_past)
{
    make_ships();
    const char *status = GEOWAKE("status");
    ASSERT_TEXT(word_after(status, "features:"), "3");
    ASSERT_TEXT(word_after(status, "records:"), "4");
    const char *before = word_after(status, "newest record:");
    GEOWAKE("delete", "ships", "a", "c");
    ASSERT_TEXT(IDS("--format", "csv"), "fid\nb\n");
    GEOWAKE("clear", "ships");
    ASSERT_TEXT(GEOWAKE("query", "ships", "--count"), "0\n");
    ASSERT_TEXT(word_after(GEOWAKE("status", "ships"), "unfinished clears:"), "0");

    ASSERT_TEXT(IDS("--log-time", before), "fid\na\nb\nc\n");
    const char *filter = formatted("KafkaLogTime = '%s' AND sog = 2", before);
    ASSERT_TEXT(GEOWAKE("query", "ships", filter, "--columns", "KafkaLogTime"),
                formatted("fid,KafkaLogTime\na,%s\n", before));
    ASSERT_EXITS(RUN("geowake", "query", "ships", filter, "--log-time", "-1h"), 1,
                 "different times");
}

Test(commands, status_tells_how_to_finish_a_clear)
{
    use_new_store(true);
    make_ships();
    gw_buffer clear = {0};
    gw_encode_clear(1, 3, &clear);
    rd_kafka_t *producer = kafka_client(RD_KAFKA_PRODUCER, NULL, NULL);
    kafka_send(producer, word_after(GEOWAKE("describe", "ships"), "topic:"), 0, GW_CLEAR_KEY,
               gw_buffer_bytes(&clear), 0);
    rd_kafka_destroy(producer);
    gw_buffer_free(&clear);
    const char *status = GEOWAKE("status", "ships");
    ASSERT_TEXT(word_after(status, "unfinished clears:"), "1");
    ASSERT_HOLDS(status, "run 'geowake clear ships'");
    GEOWAKE("clear", "ships");
    ASSERT_TEXT(word_after(GEOWAKE("status", "ships"), "unfinished clears:"), "0");
}

Test(commands, a_partial_answer_says_so)
{
    use_new_store(true);
    GEOWAKE("create", "t", "--spec", "n:Int");
    GEOWAKE("put", "t", "lost", "n=1");
    GEOWAKE("put", "t", "kept", "n=2");
    kafka_delete_records(word_after(GEOWAKE("describe", "t"), "topic:"), 0, 1);
    /* As on another machine, whose history never held the first record. */
    const char *data = formatted("--data=%s", scratch_path("other"));
    ASSERT_TEXT(ASSERT_EXITS(RUN("geowake", "query", "t", data), 0, "This answer is partial"),
                "fid,n\nkept,2\n");
    ASSERT_TEXT(word_after(GEOWAKE("status", "t", data), "partial:"), "yes");
    ASSERT_EXITS(RUN("geowake", "query", "t", data, "--at", "-1h"), 1, "earliest");
}

Test(commands, a_bad_put_writes_nothing)
{
    GEOWAKE("create", "t", "--spec", "age:Int,dtg:Date,geom:Point");
    ASSERT_EXITS(RUN("geowake", "put", "t", "a", "POINT (181 91)"), 1, "181");
    ASSERT_EXITS(RUN("geowake", "put", "t", "a", "age=1"), 1, "expected a geometry");
    ASSERT_EXITS(RUN("geowake", "put", "t", "a", "", "aeg=1"), 1, "did you mean age?");
    ASSERT_EXITS(RUN("geowake", "put", "t", "a", "", "age=x"), 1, "age: 'x' is not an Integer");
    ASSERT_EXITS(RUN("geowake", "put", "t", "a", "", "age=1", "age=2"), 1, "age is given twice");
    ASSERT_EXITS(RUN("geowake", "put", "t", "a", "", "dtg=2020"), 1, "dtg: '2020' is not a time");
    ASSERT_TEXT(word_after(GEOWAKE("status", "t"), "records:"), "0");
}

Test(commands, a_terminal_gets_a_table_and_a_question)
{
    GEOWAKE("create", "t", "--spec", "name:String");
    GEOWAKE("put", "t", "a", "name=x=\x1b[2J");
    ASSERT_TEXT(run_on_terminal(WORDS("geowake", "query", "t"), "").out,
                "fid  name\r\na    x=\\u001b[2J\r\n");
    ASSERT_EXITS(run_on_terminal(WORDS("geowake", "drop", "t"), "\n"), 1, "t was not dropped");
    ASSERT_TEXT(GEOWAKE("types"), "t\n");
    ASSERT_EXITS(run_on_terminal(WORDS("geowake", "drop", "t"), "y\n"), 0, "cannot be undone");
    GEOWAKE("create", "t", "--spec", "name:String");
    ASSERT_EXITS(run_on_terminal(WORDS("geowake", "drop", "t", "--yes"), ""), 0, "Dropped t");
}

Test(commands, a_full_disk_is_a_failure)
{
    GEOWAKE("create", "t", "--spec", "g:Point");
    const redirection full = {.output = open("/dev/full", O_WRONLY)};
    ASSERT_EXITS(finish_process(start_process(WORDS("geowake", "query", "t"), full)), 1,
                 "No space");
    ASSERT_EXITS(finish_process(start_process(WORDS("geowake", "types"), full)), 1, "No space");
    close(full.output);
}
