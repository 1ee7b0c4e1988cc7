/* What every benchmark shares: options, clocks and the report. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t seed;  /* --seed */
    size_t size;    /* --size; else the program's default, or a tenth of it with --quick. */
    bool quick;     /* --quick: finish within seconds. */
    bool json;      /* --json: one object per line, not a table. */
    bool alone;     /* --alone: without the peers. */
    unsigned parts; /* --only A,B: a bit for each. Zero is all of them. */
} bench_options;

/* Exits with status 2 on wrong usage. */
bench_options bench_parse_options(int argc, char **argv, size_t default_size);

/* For a benchmark that also takes --only and --alone. NULL ends the names of its parts. */
bench_options bench_parse_parts(int argc, char **argv, size_t default_size,
                                const char *const *parts);
bool bench_has_part(const bench_options *options, size_t part);

double bench_wall_seconds(void);

/* Of all this process's threads. Other work on the machine disturbs it less. */
double bench_cpu_seconds(void);

/* Sorts the samples. */
double bench_percentile(double *samples, size_t count, size_t percent);

/* One job, done by Geowake and by a peer. */
typedef struct {
    const char *name, *unit, *peer_name;
    double ours, peer;   /* NaN if there is no peer, or if the one named is absent. */
    bool more_is_better; /* A rate rather than a time. */
    double target;       /* For the ratio, which is above 1 when Geowake is ahead. Zero is none. */
} bench_row;

/* A missed target is shown, but is no failure: timings depend on the machine. */
void bench_report(const bench_options *options, const bench_row *row);

/* Unless `holds`, prints the message and exits with status 1: for errors and wrong answers. */
void bench_require(bool holds, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A zeroed array to be freed, or an exit. */
void *bench_array(size_t count, size_t item_size);

#endif
