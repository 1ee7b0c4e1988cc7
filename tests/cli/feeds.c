/* The past of real feeds, against what a plain scan of their files gives. */
#include "base/buffer.h"
#include "cli/helpers.h"
#include "support/stores.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    const char *file;
    int id, time, x, y; /* Columns. */
    const char *from, *to;
    gw_box box;
} feed;

typedef struct {
    const char *id;
    int64_t time_s;
    gw_point point;
    int row;
} fix;

enum { MOST_FIXES = 50000, COLUMNS = 8, TRACKS = 5 };

static fix fixes[MOST_FIXES];
static size_t fix_count;

static int64_t seconds_of(const char *text)
{
    struct tm parts = {0};
    const char *zone = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    cr_assert(zone, "%s is no time", text);
    return timegm(&parts) - strtol(zone, NULL, 10) * 3600;
}

static void read_fixes(const feed *f)
{
    char *text = (char *)read_file(shared_data(f->file)).data;
    strsep(&text, "\n");
    for (char *line; (line = strsep(&text, "\n")) && *line; fix_count++) {
        const char *cells[COLUMNS];
        for (int i = 0; i < COLUMNS; i++)
            cells[i] = strsep(&line, ",");
        if (fix_count == MOST_FIXES) cr_assert_fail("too many rows");
        fixes[fix_count] = (fix){cells[f->id],
                                 seconds_of(cells[f->time]),
                                 {strtod(cells[f->x], NULL), strtod(cells[f->y], NULL)},
                                 (int)fix_count};
    }
}

static void write_fixes(void)
{
    GEOWAKE("create", "t", "--spec", "row:Int,dtg:Date,*geom:Point", "--time", "dtg");
    gw_store *store = open_store(NULL);
    gw_type *type = open_type(store, "t");
    set_slab_size(type, 2000);
    gw_writer *writer = open_writer(type);
    for (const fix *at = fixes; at < fixes + fix_count; at++) {
        const gw_value values[] = {gw_integer_value(at->row), gw_time_value(at->time_s * 1000),
                                   gw_point_value(at->point.x, at->point.y)};
        ASSERT_OK(gw_writer_put(writer, at->id, values, 3, &failure));
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_store_close(store);
    cr_assert(strtol(word_after(GEOWAKE("status", "t"), "epochs:"), NULL, 10) > 1);
}

static int by_time(const void *left, const void *right)
{
    const fix *a = left, *b = right;
    return a->time_s != b->time_s ? (a->time_s > b->time_s) - (a->time_s < b->time_s)
                                  : a->row - b->row;
}

static bool is_in(const gw_box *box, gw_point p)
{
    return p.x >= box->west && p.x <= box->east && p.y >= box->south && p.y <= box->north;
}

/* Checks that the next line of CSV starts with the fix's id and row. */
static const char *expect_row(const char *lines, const fix *expected)
{
    char *end = NULL;
    const size_t size = strlen(expected->id);
    lines = strchr(lines, '\n') + 1;
    if (strncmp(lines, expected->id, size) != 0 ||
        strtol(lines + size + 1, &end, 10) != expected->row)
        cr_assert_fail("got %.40s, expected row %d", lines, expected->row);
    return lines;
}

static void expect_end(const char *lines)
{
    ASSERT_TEXT(strchr(lines, '\n'), "\n");
}

/* From the ellipsoid's two radii of curvature at the middle of a step that is short. */
static double metres_between(gw_point a, gw_point b)
{
    const double radians = M_PI / 180, flattening = 1 / 298.257223563;
    const double e2 = flattening * (2 - flattening), latitude = (a.y + b.y) / 2 * radians;
    const double w = 1 - e2 * pow(sin(latitude), 2), normal_m = 6378137 / sqrt(w);
    return hypot((b.x - a.x) * radians * normal_m * cos(latitude),
                 (b.y - a.y) * radians * normal_m * (1 - e2) / w);
}

static void check_track(const char *id)
{
    const char *lines = GEOWAKE("track", "t", id);
    const fix *last = NULL;
    double metres = 0;
    for (const fix *at = fixes; at < fixes + fix_count; at++) {
        if (strcmp(at->id, id) != 0) continue;
        lines = expect_row(lines, at);
        if (last) metres += metres_between(last->point, at->point);
        last = at;
    }
    expect_end(lines);
    const char *row = GEOWAKE("track", "t", id, "--line", "--columns", "distance", "--keep-spikes",
                              "--max-gap", "9999w");
    const double distance = strtod(word_after(row, formatted("\n%s,", id)), NULL);
    cr_assert(fabs(distance - metres) <= 0.001 + metres * 1e-6, "%s ran %f m, not %f", id, metres,
              distance);
}

static void check_span_in_box(const feed *f, const char *box)
{
    const char *lines = GEOWAKE("history", "t", "--from", f->from, "--to", f->to, "--bbox", box);
    const int64_t from_s = seconds_of(f->from), to_s = seconds_of(f->to);
    size_t in_span = 0, in_box = 0;
    for (const fix *at = fixes; at < fixes + fix_count; at++) {
        if (at->time_s < from_s || at->time_s > to_s) continue;
        in_span++;
        if (!is_in(&f->box, at->point)) continue;
        in_box++;
        lines = expect_row(lines, at);
    }
    expect_end(lines);
    cr_assert(in_box > 100 && in_box < in_span);
    const char *played = GEOWAKE("listen", "t", "--from", f->from, "--to", f->to);
    cr_assert(occurrences(played, "CHANGED") == in_span);
}

static void check_state_in_box(const feed *f, const char *box)
{
    const char *lines = GEOWAKE("query", "t", "--at", f->from, "--bbox", box);
    const int64_t at_s = seconds_of(f->from);
    gw_buffer seen = {0};
    size_t count = 0;
    gw_buffer_add_char(&seen, ' ');
    for (size_t i = fix_count; i-- > 0;) {
        const fix *at = &fixes[i];
        char word[32];
        snprintf(word, sizeof word, " %s ", at->id);
        if (at->time_s > at_s || strstr(gw_buffer_string(&seen), word)) continue;
        gw_buffer_add_string(&seen, word + 1);
        if (!is_in(&f->box, at->point)) continue;
        count++;
        ASSERT_HOLDS(lines, formatted("\n%s,%d,", at->id, at->row));
    }
    gw_buffer_free(&seen);
    cr_assert(count > 5 && occurrences(lines, "\n") == 1 + count);
}

static void check_feed(const feed *f)
{
    read_fixes(f);
    write_fixes();
    qsort(fixes, fix_count, sizeof *fixes, by_time);
    const char *box =
        formatted("%g,%g,%g,%g", f->box.west, f->box.south, f->box.east, f->box.north);
    check_span_in_box(f, box);
    check_state_in_box(f, box);
    for (size_t i = 0; i < TRACKS; i++)
        check_track(fixes[i * fix_count / TRACKS].id);
    ASSERT_TEXT(GEOWAKE("verify"), formatted("t: ok, %zu records checked\n", fix_count));
}

TEST_ON_BOTH_LOGS(feeds, austin_buses)
{
    check_feed(&(feed){"feeds/bus_austin_2015-03-07.csv",
                       0,
                       1,
                       6,
                       5,
                       "2015-03-07T17:00:00",
                       "2015-03-07T18:00:00",
                       {-97.76, 30.25, -97.72, 30.29}});
}

TEST_ON_BOTH_LOGS(feeds, new_york_ships)
{
    check_feed(&(feed){"feeds/ais_noaa_nyharbor_2020-06-30.csv",
                       3,
                       0,
                       1,
                       2,
                       "2020-06-30T00:20:00",
                       "2020-06-30T00:40:00",
                       {-74.08, 40.62, -74.0, 40.7}});
}
