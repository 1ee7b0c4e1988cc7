#include "real_feeds.h"

#include "common/child.h"

#include <geowake/geowake.h>

#include <math.h>
#include <sys/stat.h>

enum { ROUNDS = 20, TRACK_POINTS = 100 };

static gw_error err;

static void check(gw_status status)
{
    bench_require(status == GW_OK, "%s", err.message);
}

/* The version in the middle of the history gives the time and the feature to ask about. */
typedef struct {
    uint64_t seen, middle, points;
    int64_t time_ms, track_end_ms;
    char id[GW_MAX_ID_SIZE + 1];
} survey;

static bool note_version(const gw_feature *feature, void *ctx)
{
    survey *found = ctx;
    if (found->seen++ == found->middle) {
        found->time_ms = gw_feature_time(feature);
        snprintf(found->id, sizeof found->id, "%s", gw_feature_id(feature));
    }
    if (strcmp(gw_feature_id(feature), found->id) == 0 && found->points++ < TRACK_POINTS)
        found->track_end_ms = gw_feature_time(feature);
    return true;
}

static bool count(const gw_feature *feature, void *counter)
{
    (void)feature;
    ++*(uint64_t *)counter;
    return true;
}

static uint64_t ask(gw_type *type, const survey *about, bool for_track)
{
    uint64_t found = 0;
    if (for_track) {
        const gw_history_query track = {&about->time_ms, &about->track_end_ms, .id = about->id};
        check(gw_type_history(type, &track, count, &found, &err));
        return found;
    }
    gw_view *view = NULL;
    check(gw_view_open_replay(type, &(gw_replay_options){.at_ms = &about->time_ms}, &view, &err));
    check(gw_view_query(view, NULL, count, &found, &err));
    gw_view_close(view);
    return found;
}

static double best_us(gw_type *type, const survey *about, bool for_track)
{
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        const double since = bench_wall_seconds();
        bench_require(ask(type, about, for_track) > 0, "%s is not in the history", about->id);
        best = fmin(best, bench_wall_seconds() - since);
    }
    return best * 1e6;
}

static void measure(const bench_options *options, const char *title, const char *file)
{
    const gw_file_path path = gw_file_path_of(SOURCE_DIR "/../shared/data/feeds/%s", file);
    struct stat info;
    if (stat(path.text, &info) != 0) {
        fprintf(stderr, "skipped %s: %s is absent\n", title, path.text);
        return;
    }
    const gw_file_path folder = bench_folder("feed", NULL);
    gw_store *store = NULL;
    gw_type *type = NULL;
    gw_ingest_report loaded;
    check(gw_store_open(&(gw_store_options){.brokers = "", .kafka_config = "", .data = folder.text},
                        &store, &err));
    const double since = bench_wall_seconds();
    check(gw_ingest(store, &(gw_ingest_input){.name = path.text}, 1,
                    &(gw_ingest_options){.type.name = "feed"}, &loaded, &err));
    const double seconds = bench_wall_seconds() - since, written = (double)loaded.written;
    check(gw_store_open_type(store, "feed", &type, &err));
    survey about = {.middle = loaded.written / 2};
    check(gw_type_history(type, NULL, note_version, &about, &err));
    bench_require(about.seen == loaded.written, "%s: the history lacks some versions", title);
    const double state_us = best_us(type, &about, false), track_us = best_us(type, &about, true);
    gw_store_close(store);

    bench_row rows[] = {{"whole state at T", "us", "", state_us, .peer = NAN},
                        {"track up to 100", "us", "", track_us, .peer = NAN},
                        {"parsing and indexing", "k/s", "", written / seconds / 1e3, .peer = NAN},
                        {"disk per update", "bytes", "its file",
                         bench_folder_size(folder.text) / written,
                         .peer = (double)info.st_size / written}};
    for (bench_row *row = rows; row < rows + GW_COUNT_OF(rows); row++) {
        char name[64];
        snprintf(name, sizeof name, "%s, %s", row->name, title);
        bench_row named = *row;
        named.name = name;
        bench_report(options, &named);
    }
}

void measure_real_feeds(const bench_options *options)
{
    measure(options, "New York ships", "ais_noaa_nyharbor_2020-06-30.csv");
    measure(options, "Austin buses", "bus_austin_2015-03-07.csv");
    measure(options, "Toulouse aircraft", "adsb_toulouse_2024-06-06.jsonl.gz");
    measure(options, "Kruger buffalo", "buffalo_kruger_movebank.csv.gz");
}
