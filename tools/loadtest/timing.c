#include "loadtest/timing.h"

#include <math.h>
#include <time.h>

enum { SECOND_NS = 1000000000, BUCKETS = sizeof(histogram) / sizeof(_Atomic uint64_t) };

int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * SECOND_NS + now.tv_nsec;
}

void sleep_ns(int64_t span_ns)
{
    nanosleep(&(struct timespec){span_ns / SECOND_NS, span_ns % SECOND_NS}, NULL);
}

void histogram_add(histogram *h, int64_t duration_ns)
{
    h->buckets[duration_ns > 1 ? (int)(log2((double)duration_ns) * BUCKETS_PER_DOUBLING) : 0]++;
}

uint64_t histogram_count(histogram *h)
{
    uint64_t count = 0;
    for (int i = 0; i < BUCKETS; i++)
        count += h->buckets[i];
    return count;
}

double histogram_percentile_ms(histogram *h, double fraction)
{
    const double wanted = fraction * (double)histogram_count(h);
    uint64_t count = 0;
    for (int i = 0; i < BUCKETS; i++) {
        count += h->buckets[i];
        if (count > 0 && (double)count >= wanted)
            return exp2((i + 0.5) / BUCKETS_PER_DOUBLING) / 1e6;
    }
    return 0;
}
