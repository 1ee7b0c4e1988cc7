/* Distance, trips, visits and encounters beside DuckDB, ClickHouse and PyMEOS. race.py does the
 * timing, in a process for each part. --size counts the fixes of a fleet. */
#include "common/bench.h"
#include "common/python.h"

int main(int argc, char **argv)
{
    const char *const *parts = BENCH_WORDS("5k", "longer", "wider");
    const bench_options options = bench_parse_parts(argc, argv, 5000000, parts);
    bench_python_parts(&options, "movement/race.py", parts);
    return 0;
}
