#include "trial.h"

#include "base/files.h"
#include "common/bench.h"

#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Questions are asked round after round, and the best time of each counts. A slow contender gets
 * fewer rounds, but always one after that which warms it. */
enum { LEAST_ROUNDS = 2, MOST_ROUNDS = 10, SECONDS_PER_JOB = 3, STATE_STRIDE = 4 };

static double mean_ms(const contender *who, job kind, const question *questions)
{
    const size_t stride = kind == STATE ? STATE_STRIDE : 1;
    const double deadline = bench_wall_seconds() + SECONDS_PER_JOB;
    double best[QUESTIONS] = {0};
    for (int round = 0;
         round < LEAST_ROUNDS || (round < MOST_ROUNDS && bench_wall_seconds() < deadline); round++)
        for (size_t i = stride - 1; i < QUESTIONS; i += stride) {
            const double since = bench_wall_seconds();
            const answer found = who->engine->ask(kind, &questions[i]);
            best[i] = fmin(round ? best[i] : INFINITY, bench_wall_seconds() - since);
            bench_require(answers_agree(&found, &questions[i].expected),
                          "%s is wrong about question %zu of job %d: %.0f rows, expected %.0f",
                          who->name, i, kind, found.sum[ROWS], questions[i].expected.sum[ROWS]);
        }
    double sum = 0;
    for (size_t i = 0; i < QUESTIONS; i++)
        sum += best[i];
    return sum * 1e3 * (double)stride / QUESTIONS;
}

static double peak_megabytes(void)
{
    gw_buffer status = {0};
    const char *line = gw_file_read("/proc/self/status", 1 << 20, &status, NULL) == GW_OK
                           ? strstr(gw_buffer_string(&status), "VmHWM:")
                           : NULL;
    const double kilobytes = line ? strtod(line + strlen("VmHWM:"), NULL) : NAN;
    gw_buffer_free(&status);
    return kilobytes / 1024;
}

/* Gives what is in use now. */
static double reset_peak(void)
{
    malloc_trim(0);
    FILE *control = fopen("/proc/self/clear_refs", "w");
    if (!control) return NAN;
    fputs("5", control);
    return fclose(control) == 0 ? peak_megabytes() : NAN;
}

figures run_trial(const contender *who, feed *source, const quiz *questions)
{
    figures result;
    const double updates = (double)feed_rewind(source);
    fprintf(stderr, "trying %s with %.0f updates\n", who->name, updates);
    const double megabytes_before = reset_peak();
    result.of[RATE] = updates / who->engine->load(who, source) / 1e3;
    result.of[MEMORY] = peak_megabytes() - megabytes_before;
    for (job kind = STATE; kind < JOBS; kind++)
        result.of[kind] = mean_ms(who, kind, questions->of[kind]);
    result.of[BYTES] = who->engine->close() / updates;
    return result;
}
