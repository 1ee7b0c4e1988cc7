/* The history beside DuckDB, ClickHouse and Parquet. compare.py does the timing, in a process for
 * each part. --size counts the fixes of a fleet. */
#include "common/bench.h"
#include "common/python.h"

#include <inttypes.h>
#include <stdlib.h>

enum { NAME, UNIT, PEER_NAME, OURS, PEER, TARGET, FIELDS };

static void report_line(const bench_options *options, char *line)
{
    const char *fields[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
        fields[i] = strsep(&line, "\t");
        bench_require(fields[i] != NULL, "compare.py printed a line that is no row");
    }
    bench_report(options, &(bench_row){fields[NAME], fields[UNIT], fields[PEER_NAME],
                                       strtod(fields[OURS], NULL), strtod(fields[PEER], NULL),
                                       .target = strtod(fields[TARGET], NULL)});
}

static void run_part(const bench_options *options, const char *part)
{
    char size[24], seed[24], line[256];
    snprintf(size, sizeof size, "%zu", options->size);
    snprintf(seed, sizeof seed, "%" PRIu64, options->seed);
    const gw_file_path folder = bench_folder(part, NULL);
    const bench_child script =
        bench_python("history/compare.py", BENCH_WORDS(part, folder.text, size, seed,
                                                       options->alone ? "alone" : "peers"));
    while (fgets(line, sizeof line, script.output))
        report_line(options, line);
    bench_require(bench_finish(script), "compare.py failed");
    bench_folder_remove(folder.text);
}

int main(int argc, char **argv)
{
    const char *const *parts =
        BENCH_WORDS("5k", "1m", "ships", "buses", "aircraft", "buffalo", "longer", "unique");
    const bench_options options = bench_parse_parts(argc, argv, 5000000, parts);
    setenv("PYTHONPATH", PACKAGE_DIR, 1);
    setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
    setenv("GEOWAKE_PROGRAM", GEOWAKE_PROGRAM, 1);
    for (size_t i = 0; parts[i]; i++)
        if (bench_has_part(&options, i)) run_part(&options, parts[i]);
    return 0;
}
