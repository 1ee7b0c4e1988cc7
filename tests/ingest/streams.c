/* Streams, live feeds and the command. */
#include "ingest/loading.h"

#include "base/clock.h"

/* Gives its pieces a byte at a time. `PAUSE` is a silence that lasts until a row has been loaded,
 * and `FAIL` breaks the stream. */
typedef struct {
    const char *const *pieces;
    size_t offset;
} script;

static gw_status read_script(void *buffer, size_t capacity, int timeout_ms, size_t *size,
                             bool *ended, void *ctx, gw_error *err)
{
    (void)capacity;
    script *s = ctx;
    const char *piece = *s->pieces;
    if (!piece) {
        *ended = true;
    } else if (strcmp(piece, "FAIL") == 0) {
        *err = (gw_error){GW_ERR_IO, "the line dropped"};
        return GW_ERR_IO;
    } else if (strcmp(piece, "PAUSE") == 0) {
        gw_sleep_us(timeout_ms * 1000);
        s->pieces += type_exists();
    } else {
        *(char *)buffer = piece[s->offset++];
        *size = 1;
        if (!piece[s->offset]) s->pieces++, s->offset = 0;
    }
    return GW_OK;
}

#define STREAM(...)                                                                                \
    load_inputs(&(gw_ingest_input){"feed", read_script,                                            \
                                   &(script){(const char *const[]){__VA_ARGS__, NULL}, 0}},        \
                1, (gw_ingest_options){0})

Test(streams, one_that_ends_is_surveyed_whole)
{
    ASSERT_OK(STREAM("\xef\xbb\xbfid,lon,lat,v\na,1,2,7\n", "b,1,2,\"007\""));
    cr_assert_str_eq(rows("v"), "a,\"7\"\nb,\"007\"\n");
    cr_assert_not(report.live);
}

Test(streams, a_live_feed_extends_and_widens_its_type)
{
    ASSERT_OK(STREAM("{\"id\":\"z\"}\n{\"id\":\"a\",\"lon\":1,\"lat\":2,\"v\":7,\"w\":null}\n",
                     "PAUSE", "{\"id\":\"b\",\"lon\":1,\"lat\":2,\"v\":7.5,\"w\":1,\"new\":true}\n",
                     "{\"id\":\"c\",\"lon\":1,\"lat\":2,\"v\":\"high\"}\n"));
    cr_assert_str_eq(spec(), "id:String,v:Double,*geom:Point:srid=4326,w:Integer,new:Boolean");
    cr_assert_str_eq(rows("v,w,new"), "a,7.0,,\nb,7.5,1,true\n");
    cr_assert(report.live && report.skipped == 1 && report.rejected == 1);
}

Test(streams, a_live_feed_never_guesses_the_order_of_a_date)
{
    ASSERT_OK(STREAM("id,lon,lat,time\na,1,2,01/01/2020\n", "PAUSE",
                     "b,1,2,02/01/2020\nc,1,2,13/01/2020\nd,1,2,01/02/2020\n"));
    cr_assert_str_eq(rows("time"),
                     "a,2020-01-01T00:00:00Z\nc,2020-01-13T00:00:00Z\nd,2020-02-01T00:00:00Z\n");
    ASSERT_HOLDS(report.reasons[0].first_detail, "ambiguous");
}

Test(streams, a_failure_says_what_was_written)
{
    ASSERT_FAILS(STREAM("id,lon,lat\na,1,2\n", "FAIL"), GW_ERR_IO,
                 "feed: the line dropped. Nothing was written.");
    ASSERT_FAILS(STREAM("id,lon,lat\na,1,2\n", "PAUSE", "b,1,2\nc,1,2", "FAIL"), GW_ERR_IO,
                 "Written: 2 rows, up to line 3 of feed.");
    cr_assert_eq(count_at(NULL, NULL), 2);
}

static bool stop_at_third_row(const gw_ingest_progress *progress, void *ctx)
{
    (void)ctx;
    return progress->stage != GW_INGEST_LOADING || progress->rows < 3;
}

Test(streams, speed_holds_a_row_back_until_its_time)
{
    ASSERT_OK(LOAD("id,lon,lat,time\na,1,2,2020-01-01T00:00:00\nb,1,2,2020-01-01T00:00:01\n"
                   "c,1,2,2021-01-01T00:00:00\n",
                   .speed = 100, .progress = stop_at_third_row));
    cr_assert(report.stopped && report.written == 2);
}

Test(streams, speed_plays_a_file_in_the_order_of_its_times)
{
    ASSERT_OK(
        LOAD("{\"id\":\"a\",\"x\":1,\"y\":2,\"time\":\"2020-01-01T00:00:00\",\"tags\":[1,2]}\n"
             "{\"id\":\"a\",\"x\":3,\"y\":4,\"time\":\"2021-01-01T00:00:00\"}\n"
             "{\"id\":\"b\",\"x\":5,\"y\":6,\"time\":\"2020-01-01T00:00:01\"}\n",
             .speed = 100, .progress = stop_at_third_row));
    cr_assert(report.stopped && report.written == 2);
    ASSERT_TEXT(rows("tags,geom"), "a,\"[1,2]\",POINT (1 2)\nb,,POINT (5 6)\n");
}

Test(command, rejected_rows_fail_it_unless_a_file_takes_them)
{
    const char *file = scratch_file("in.csv", "id,lon,lat\na,1,2\nb,,\nc,1,x\n");
    const char *data = scratch_path("data"), *kept = scratch_path("rejects.csv");
    ASSERT_EXITS(RUN("geowake", "ingest", "t", file, "--data", data), 1,
                 "Loaded 1 row into t.\nSkipped 1 row without a position.\nRejected 1 row");
    ASSERT_EXITS(RUN("geowake", "ingest", "t", file, "--data", data, "--rejects", kept), 0,
                 "bad position: 1 row, line 4 ('x' in 'lat' is not a number)");
    cr_assert_str_eq(read_file(kept).data, "id,lon,lat\nc,1,x\n");
    ASSERT_EXITS(RUN("geowake", "ingest", "t", kept, "--data", data, "--rejects", kept), 1,
                 "would overwrite");
    ASSERT_EXITS(RUN("geowake", "ingest", "t", file, "--speed", "0"), 2, "--speed");
}
