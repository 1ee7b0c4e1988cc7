/* DuckDB, through its shell. */
#include "contender.h"

#include "common/bench.h"
#include "common/child.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static gw_file_path folder;
static bench_child shell;

/* The last of the statements gives one row. */
static void select_numbers(const char *sql, double *numbers, int count)
{
    char line[512] = "", *at = line;
    fprintf(shell.input, "%s;\n", sql);
    fflush(shell.input);
    bench_require(fgets(line, sizeof line, shell.output), "DuckDB failed at: %s", sql);
    for (int i = 0; i < count; i++)
        numbers[i] = strtod(at + (i > 0), &at);
}

static void run(const char *sql)
{
    select_numbers(sql_of("%s; SELECT 1", sql).text, NULL, 0);
}

static void stage(feed *source)
{
    const gw_file_path path = gw_file_path_of("%s/feed.csv", folder.text);
    FILE *file = fopen(path.text, "w");
    bench_require(file != NULL, "cannot write %s", path.text);
    for (report next; feed_next(source, &next);)
        fprintf(file, "%s,%" PRId64 ",%.17g,%.17g,%s,%g,%d\n", next.id, next.time_ms, next.at.x,
                next.at.y, next.label, next.speed, next.heading);
    bench_require(fclose(file) == 0, "cannot write %s", path.text);
    run(sql_of("CREATE TEMP TABLE staged (id text, t bigint, x double, y double,"
               " label text, speed double, heading int);"
               "COPY staged FROM '%s' (HEADER false)",
               path.text)
            .text);
    remove(path.text);
}

/* The clock starts with the reports in DuckDB's own memory, which no way of loading can beat. */
static double load(const contender *who, feed *source)
{
    bench_require(access(DUCKDB_PROGRAM, X_OK) == 0, "%s is missing: `tools/dev bench` installs it",
                  DUCKDB_PROGRAM);
    folder = bench_folder("duckdb", NULL);
    shell =
        bench_start(BENCH_WORDS(DUCKDB_PROGRAM, "-init", "/dev/null", "-batch", "-bail", "-csv",
                                "-noheader", gw_file_path_of("%s/history.db", folder.text).text),
                    NULL);
    run("SET autoinstall_known_extensions = false");
    stage(source);
    const double since = bench_wall_seconds();
    run(who->indexing);
    run("CHECKPOINT");
    const double seconds = bench_wall_seconds() - since;
    run("DROP TABLE staged");
    for (job kind = STATE; kind < JOBS; kind++)
        run(prepare_statement(who, kind).text);
    return seconds;
}

static answer ask(job kind, const question *asked)
{
    answer total;
    select_numbers(execute_statement(kind, asked).text, total.sum, SUMS);
    return total;
}

static double close_db(void)
{
    bench_require(bench_finish(shell), "DuckDB failed to close");
    const double size = bench_folder_size(folder.text);
    bench_folder_remove(folder.text);
    return size;
}

static const engine duckdb = {load, ask, close_db};

#define SUM SELECT_SUMS("x", "y")
#define IN_BOX " x BETWEEN $2 AND $4 AND y BETWEEN $3 AND $5"
#define OF_TRACK SUM "FROM updates WHERE id = $3 AND t BETWEEN $2 AND $1"
#define LATEST "FROM updates SEMI JOIN (SELECT id, max(t) AS t FROM updates WHERE t <= $1"
#define HOLDING SUM "FROM updates WHERE t <= $1 AND until > $1"

/* Its indexes are the least and greatest values of each group of rows, so their order matters. */
const contender duckdb_contenders[DESIGNS] = {
    {"DuckDB",
     &duckdb,
     "CREATE TABLE updates AS FROM staged",
     {SUM LATEST " GROUP BY id) USING (id, t)",
      SUM LATEST " AND id IN (SELECT id FROM updates WHERE t <= $1 AND" IN_BOX ")"
                 " GROUP BY id) USING (id, t) WHERE" IN_BOX,
      OF_TRACK}},
    {"DuckDB, intervals",
     &duckdb,
     "CREATE TABLE updates AS SELECT *, " UNTIL " AS until FROM staged ORDER BY until",
     {HOLDING, HOLDING " AND" IN_BOX, OF_TRACK}}};
