/* The history against SQLite, PostGIS and DuckDB. Each loads the same feed and answers the same
 * questions, and every answer is checked against playing the feed. --size counts updates. */
#include "real_feeds.h"
#include "trial.h"

#include "base/buffer.h"

#include <stdio.h>

enum { TARGET_SIZE = 10000000, LONGER = 10, TRACK_LIMIT_MS = 2 };

#define SLOWDOWN_LIMIT 1.3

static const struct {
    const char *name, *unit;
    double target; /* At TARGET_SIZE updates or more. */
} measures[FIGURES] = {
    [STATE] = {"whole state at T", "ms", 4},   [BOX] = {"box of 100 at T", "us", 100},
    [TRACK] = {"track of 100", "us", 0},       [RATE] = {"indexing", "k/s", 2},
    [BYTES] = {"disk per update", "bytes", 3}, [MEMORY] = {"memory to index", "MiB", 0}};

static bench_row row_of(int measure, const figures *ours, const figures *peer,
                        const char *peer_name)
{
    const double scale = measure == BOX || measure == TRACK ? 1e3 : 1;
    return (bench_row){.name = measures[measure].name,
                       .unit = measures[measure].unit,
                       .peer_name = peer_name,
                       .ours = ours->of[measure] * scale,
                       .peer = peer->of[measure] * scale,
                       .more_is_better = measure == RATE};
}

static void show(const bench_options *options, bench_row row, const char *remark, double target)
{
    char name[64];
    snprintf(name, sizeof name, "%s%s", row.name, remark);
    row.name = name;
    row.target = options->size >= TARGET_SIZE ? target : 0;
    bench_report(options, &row);
}

static void compare_with_peers(const bench_options *options, const feed_shape *shape,
                               const figures *ours)
{
    feed *source = feed_new(shape);
    const quiz questions = quiz_for(source);
    const contender *const peers[] = {sqlite_contenders,      postgis_contenders,
                                      duckdb_contenders,      sqlite_contenders + 1,
                                      postgis_contenders + 1, duckdb_contenders + 1};
    figures theirs[GW_COUNT_OF(peers)];
    for (size_t i = 0; i < GW_COUNT_OF(peers); i++)
        theirs[i] = run_trial(peers[i], source, &questions);
    feed_free(source);
    for (int measure = 0; measure < MEMORY; measure++) {
        size_t best = 0;
        for (size_t i = 0; i < GW_COUNT_OF(peers); i++)
            if ((theirs[i].of[measure] > theirs[best].of[measure]) == (measure == RATE)) best = i;
        for (size_t i = 0; i < GW_COUNT_OF(peers); i++) {
            const bool has_target =
                measure != BYTES || peers[i]->engine == sqlite_contenders->engine;
            show(options, row_of(measure, ours, &theirs[i], peers[i]->name),
                 i == best ? ", best peer" : "", has_target ? measures[measure].target : 0);
        }
    }
    show(options, row_of(TRACK, ours, &(figures){.of[TRACK] = TRACK_LIMIT_MS}, "the limit"),
         ", warm", 1);
}

static figures try_geowake(const feed_shape *shape, bool by_vehicle)
{
    feed *source = feed_new(shape);
    const quiz questions = quiz_for(source);
    if (by_vehicle) feed_sort_by_vehicle(source);
    const figures ours = run_trial(&geowake_contender, source, &questions);
    feed_free(source);
    return ours;
}

static void compare_with_plain(const bench_options *options, figures ours, const figures *plain,
                               const char *remark, double job_target)
{
    for (int measure = 0; measure < FIGURES; measure++)
        show(options, row_of(measure, &ours, plain, "Geowake, plain feed"), remark,
             measure < JOBS ? job_target : 0);
}

int main(int argc, char **argv)
{
    const bench_options options = bench_parse_options(argc, argv, TARGET_SIZE);
    const size_t features = options.size / UPDATES_PER_FEATURE;
    const feed_shape plain = {options.seed, features, .updates = features * UPDATES_PER_FEATURE};
    feed_shape longer = plain, wordy = plain;
    longer.updates *= LONGER;
    wordy.wordy = true;

    const figures ours = try_geowake(&plain, false);
    compare_with_plain(&options, try_geowake(&longer, false), &ours, ", 10 times the history",
                       1 / SLOWDOWN_LIMIT);
    compare_with_plain(&options, try_geowake(&wordy, false), &ours, ", variable lengths", 0);
    compare_with_plain(&options, try_geowake(&plain, true), &ours, ", sorted by vehicle", 0);
    measure_real_feeds(&options);
    compare_with_peers(&options, &plain, &ours);
    return 0;
}
