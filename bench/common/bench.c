#include "common/bench.h"

#include "base/json.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char *const *part_names;

static _Noreturn void exit_with_usage(void)
{
    fprintf(stderr, "usage: %s [--seed N] [--size N] [--quick] [--json]",
            program_invocation_short_name);
    for (size_t i = 0; part_names[i]; i++)
        fprintf(stderr, "%s%s", i ? "," : " [--alone] [--only ", part_names[i]);
    fputs(*part_names ? "]\n" : "\n", stderr);
    exit(2);
}

static uint64_t parse_number(const char *option, const char *text, int64_t least)
{
    int64_t number = 0;
    if (gw_integer_parse(gw_text_of(text), &number) && number >= least && number <= UINT32_MAX)
        return (uint64_t)number;
    fprintf(stderr, "%s is '%s', expected a whole number from %" PRId64 " to %" PRIu32 "\n", option,
            text, least, UINT32_MAX);
    exit_with_usage();
}

static unsigned parse_parts(char *list)
{
    unsigned chosen = 0;
    for (const char *name; (name = strsep(&list, ","));) {
        size_t i = 0;
        while (part_names[i] && strcmp(part_names[i], name) != 0)
            i++;
        if (!part_names[i]) {
            fprintf(stderr, "no part is named '%s'\n", name);
            exit_with_usage();
        }
        chosen |= 1U << i;
    }
    return chosen;
}

bool bench_has_part(const bench_options *options, size_t part)
{
    return !options->parts || options->parts >> part & 1;
}

bench_options bench_parse_options(int argc, char **argv, size_t default_size)
{
    static const char *const none[] = {NULL};
    return bench_parse_parts(argc, argv, default_size, none);
}

bench_options bench_parse_parts(int argc, char **argv, size_t default_size,
                                const char *const *parts)
{
    enum { FOR_PARTS = 2 };
    static const struct option all[] = {{"only", required_argument, NULL, 'o'},
                                        {"alone", no_argument, NULL, 'a'},
                                        {"seed", required_argument, NULL, 's'},
                                        {"size", required_argument, NULL, 'n'},
                                        {"quick", no_argument, NULL, 'q'},
                                        {"json", no_argument, NULL, 'j'},
                                        {0}};
    const struct option *known = *parts ? all : all + FOR_PARTS;
    part_names = parts;
    bench_options options = {.seed = 1};
    for (int option; (option = getopt_long_only(argc, argv, "", known, NULL)) != -1;) {
        switch (option) {
        case 's': options.seed = parse_number("--seed", optarg, 0); break;
        case 'n': options.size = parse_number("--size", optarg, 1); break;
        case 'q': options.quick = true; break;
        case 'o': options.parts |= parse_parts(optarg); break;
        case 'a': options.alone = true; break;
        case 'j': options.json = true; break;
        default: exit_with_usage();
        }
    }
    if (optind < argc) exit_with_usage();
    if (!options.size) options.size = options.quick ? default_size / 10 : default_size;
    return options;
}

static double read_seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

double bench_wall_seconds(void)
{
    return read_seconds(CLOCK_MONOTONIC);
}

double bench_cpu_seconds(void)
{
    return read_seconds(CLOCK_PROCESS_CPUTIME_ID);
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double bench_percentile(double *samples, size_t count, size_t percent)
{
    qsort(samples, count, sizeof *samples, compare_reals);
    return samples[count * percent / 100];
}

static void add_text(gw_buffer *line, const char *key, const char *text)
{
    gw_buffer_printf(line, "%c\"%s\":", line->size ? ',' : '{', key);
    gw_json_add_string(line, gw_text_of(text));
}

static void add_number(gw_buffer *line, const char *key, double number)
{
    gw_buffer_printf(line, isfinite(number) ? ",\"%s\":%.10g" : ",\"%s\":null", key, number);
}

static void print_json(const bench_options *options, const bench_row *row, double ratio)
{
    gw_buffer line = {0};
    add_text(&line, "benchmark", program_invocation_short_name);
    add_text(&line, "name", row->name);
    add_text(&line, "unit", row->unit);
    add_text(&line, "peer_name", row->peer_name);
    add_number(&line, "ours", row->ours);
    add_number(&line, "peer", row->peer);
    add_number(&line, "ratio", ratio);
    add_number(&line, "target", row->target > 0 ? row->target : NAN);
    add_number(&line, "seed", (double)options->seed);
    const char *text = gw_buffer_string(&line);
    bench_require(text != NULL, "out of memory");
    printf("%s}\n", text);
    gw_buffer_free(&line);
}

static void print_table(const bench_row *row, double ratio)
{
    static bool has_heading;
    if (!has_heading)
        printf("%-46s %11s %11s %-6s %7s  %-12s %s\n", "", "Geowake", "peer", "", "ratio", "target",
               "peer");
    has_heading = true;
    char target[32] = "";
    if (row->target > 0)
        snprintf(target, sizeof target, "%.3g %s", row->target,
                 ratio >= row->target ? "met" : "MISSED");
    printf("%-46s %11.2f ", row->name, row->ours);
    if (isnan(row->peer))
        printf("%11s %-6s %7s  %-12s %s%s\n", "", row->unit, "", "", row->peer_name,
               *row->peer_name ? " is absent" : "");
    else
        printf("%11.2f %-6s %7.2f  %-12s %s\n", row->peer, row->unit, ratio, target,
               row->peer_name);
}

void bench_report(const bench_options *options, const bench_row *row)
{
    const double ratio = row->more_is_better ? row->ours / row->peer : row->peer / row->ours;
    if (options->json)
        print_json(options, row, ratio);
    else
        print_table(row, ratio);
    fflush(stdout);
}

void bench_require(bool holds, const char *format, ...)
{
    if (holds) return;
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void *bench_array(size_t count, size_t item_size)
{
    void *array = calloc(count, item_size);
    bench_require(array != NULL, "out of memory");
    return array;
}
