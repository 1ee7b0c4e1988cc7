#include "common/python.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_WORDS = 16 };

bench_child bench_python(const char *script, const char *const *arguments)
{
    bench_require(*PYTHON_PROGRAM, "%s needs a build with -DGEOWAKE_PYTHON", script);
    const gw_file_path path = gw_file_path_of("%s/%s", BENCH_SOURCE_DIR, script);
    const char *words[MOST_WORDS + 1] = {PYTHON_PROGRAM, path.text};
    for (size_t i = 2; *arguments; i++) {
        bench_require(i < MOST_WORDS, "%s has too many arguments", script);
        words[i] = *arguments++;
    }
    return bench_start(words, NULL);
}

enum { NAME, UNIT, PEER_NAME, OURS, PEER, TARGET, FIELDS };

static void report_line(const bench_options *options, char *line)
{
    const char *fields[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
        fields[i] = strsep(&line, "\t");
        bench_require(fields[i] != NULL, "the script printed a line that is no row");
    }
    bench_report(options, &(bench_row){fields[NAME], fields[UNIT], fields[PEER_NAME],
                                       strtod(fields[OURS], NULL), strtod(fields[PEER], NULL),
                                       .target = strtod(fields[TARGET], NULL)});
}

static void run_part(const bench_options *options, const char *script, const char *part)
{
    char size[24], seed[24], line[256];
    snprintf(size, sizeof size, "%zu", options->size);
    snprintf(seed, sizeof seed, "%" PRIu64, options->seed);
    const gw_file_path folder = bench_folder(part, NULL);
    const bench_child child = bench_python(
        script, BENCH_WORDS(part, folder.text, size, seed, options->alone ? "alone" : "peers"));
    while (fgets(line, sizeof line, child.output))
        report_line(options, line);
    bench_require(bench_finish(child), "%s failed", script);
    bench_folder_remove(folder.text);
}

void bench_python_parts(const bench_options *options, const char *script, const char *const *parts)
{
    setenv("PYTHONPATH", PACKAGE_DIR ":" BENCH_SOURCE_DIR "/history", 1);
    setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
    setenv("GEOWAKE_PROGRAM", GEOWAKE_PROGRAM, 1);
    for (size_t i = 0; parts[i]; i++)
        if (bench_has_part(options, i)) run_part(options, script, parts[i]);
}
