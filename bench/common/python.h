/* Peers that are Python libraries. */
#ifndef BENCH_PYTHON_H
#define BENCH_PYTHON_H

#include "common/bench.h"
#include "common/child.h"

/* Starts a script, named from `bench/` on, in the Python that has tools/requirements.txt.
 * `arguments` end with NULL. */
bench_child bench_python(const char *script, const char *const *arguments);

/* Runs the script once for each part that is asked for, with the package and the modules of
 * bench/history. It gets the part, a folder, the size, the seed, and "peers" or "alone". Each line
 * that it prints is a row: name, unit, peer, our figure, the peer's and the target, between tabs.
 */
void bench_python_parts(const bench_options *options, const char *script, const char *const *parts);

#endif
