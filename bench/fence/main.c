/* Ships moving among as many polygon fences, beside Tile38's channels and a Shapely STRtree. */
#include "common/bench.h"
#include "common/python.h"
#include "common/resp.h"
#include "fence/work.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOVES_PER_SHIP = 9 };

result shapely_bulk(const work *w)
{
    char count[24], corners[24], fixes[24], line[256], *at = line;
    snprintf(count, sizeof count, "%zu", w->count);
    snprintf(corners, sizeof corners, "%d", CORNERS + 1);
    snprintf(fixes, sizeof fixes, "%zu", w->report_count);
    bench_child python = bench_python("fence/strtree.py", BENCH_WORDS(count, corners, fixes));
    fwrite(w->fences, sizeof *w->fences, w->count, python.input);
    for (const ship_report *r = w->reports; r < w->reports + w->report_count; r++)
        fwrite((double[]){strtod(r->id, NULL) - SHIPS_FIRST_ID, r->at.x, r->at.y}, sizeof(double),
               3, python.input);
    fflush(python.input);
    bench_require(fgets(line, sizeof line, python.output) && bench_finish(python),
                  "Shapely failed");
    result measured = {.rate = (double)w->report_count / strtod(at, &at) / 1000};
    for (int kind = GW_FENCE_ENTER; kind <= GW_FENCE_EXIT; kind++) {
        measured.answer.counts[kind] = strtoull(at, &at, 10);
        measured.answer.sums[kind] = strtoull(at, &at, 10);
    }
    return measured;
}

static void require_agreement(const result *ours, const result *theirs, const char *peer,
                              gw_fence_kind last)
{
    const answer *a = &ours->answer, *b = &theirs->answer;
    for (gw_fence_kind kind = GW_FENCE_ENTER; kind <= last; kind++)
        bench_require(a->counts[kind] == b->counts[kind] && a->sums[kind] == b->sums[kind],
                      "%s disagrees about the events of kind %s: it has %" PRIu64 ", not %" PRIu64,
                      peer, gw_fence_kind_name(kind), b->counts[kind], a->counts[kind]);
}

/* Where fences are larger, they overlap, and many more fixes need a polygon test. */
static void compare_crowded(const bench_options *options)
{
    work w = work_new(options->size, 0.025, MOVES_PER_SHIP, options->seed);
    const result alone = geowake_in_memory(&w), shapely = shapely_bulk(&w);
    require_agreement(&alone, &shapely, "Shapely", GW_FENCE_EXIT);
    bench_report(options, &(bench_row){"fences of 5 km, fixes in memory, CPU", "k/s",
                                       "Shapely STRtree", alone.rate, shapely.rate, true, 2});
    work_free(&w);
}

int main(int argc, char **argv)
{
    const bench_options options = bench_parse_options(argc, argv, 100000);
    compare_crowded(&options);
    work w = work_new(options.size, 0.005, MOVES_PER_SHIP, options.seed);
    const result alone = geowake_in_memory(&w), shapely = shapely_bulk(&w), past = geowake_past(&w);
    require_agreement(&past, &alone, "the engine alone", GW_FENCE_CROSS);
    require_agreement(&past, &shapely, "Shapely", GW_FENCE_EXIT);
    bench_report(&options, &(bench_row){"fences of 1 km, fixes in memory, CPU", "k/s",
                                        "Shapely STRtree", alone.rate, shapely.rate, true, 2});
    bench_report(&options,
                 &(bench_row){"fences, fixes read from history, CPU", "k/s",
                              "Shapely STRtree, in memory", past.rate, shapely.rate, true, 2});
    result tile38 = {.rate = NAN};
    if (resp_has_tile38()) {
        tile38 = tile38_live(&w);
        require_agreement(&past, &tile38, "Tile38", GW_FENCE_CROSS);
    } else {
        fputs("tile38-server is not on the PATH, so Tile38 is left out.\n", stderr);
    }
    for (int on_kafka = 0; on_kafka < 2; on_kafka++) {
        const result live = geowake_live(&w, on_kafka ? ships_brokers() : "");
        require_agreement(&past, &live, "the live run", GW_FENCE_CROSS);
        bench_report(&options,
                     &(bench_row){on_kafka ? "live fences, Kafka" : "live fences, embedded log",
                                  "k/s", "Tile38 channels", live.rate, tile38.rate, true, 10});
    }
    work_free(&w);
    return 0;
}
