/* Other processes, and a folder to work in. None outlasts the benchmark, however that ends. */
#ifndef BENCH_CHILD_H
#define BENCH_CHILD_H

#include "base/files.h"

#include <stdio.h>

#define BENCH_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    pid_t pid;
    FILE *input, *output; /* Its standard streams. Its errors go to the benchmark's own. */
} bench_child;

/* `user` is whom a benchmark that runs as root becomes, or NULL. */
bench_child bench_start(const char *const *words, const char *user);

/* Ends its input and waits for it. Gives whether it succeeded. */
bool bench_finish(bench_child child);

/* Makes a folder in $TMPDIR, or else in /var/tmp: /tmp is often memory, where fsync is free. */
gw_file_path bench_folder(const char *name, const char *user);

/* Spares the disk before the benchmark ends. */
void bench_folder_remove(const char *path);

/* The bytes of the files in a folder and below. */
double bench_folder_size(const char *path);

/* The memory that a process holds now, and the most that it has held. */
double bench_resident_bytes(pid_t pid);
double bench_peak_bytes(pid_t pid);

/* Gives this process's free memory back and starts its peak afresh, from what it then holds. */
double bench_reset_peak(void);

double bench_child_cpu_seconds(pid_t pid);

/* Waits until a process has been nearly idle for a while. Gives the wall time when that began. */
double bench_await_rest(pid_t pid);

#endif
