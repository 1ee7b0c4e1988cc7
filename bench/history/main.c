/* The history beside DuckDB, ClickHouse and Parquet. compare.py does the timing, in a process for
 * each part. --size counts the fixes of a fleet. */
#include "common/bench.h"
#include "common/python.h"

int main(int argc, char **argv)
{
    const char *const *parts =
        BENCH_WORDS("5k", "1m", "ships", "buses", "aircraft", "buffalo", "longer", "unique");
    const bench_options options = bench_parse_parts(argc, argv, 5000000, parts);
    bench_python_parts(&options, "history/compare.py", parts);
    return 0;
}
