/* Commits the fault that its argument names, to show that the sanitizers' set-up reports it. */
#include <librdkafka/rdkafka.h>

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int unguarded;
static atomic_bool is_set, was_called;

static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *line)
{
    (void)handle, (void)level, (void)facility, (void)line;
    if (gettid() == getpid()) return;
    /* Relaxed, so that TSan takes neither flag for an order of the two writes. */
    while (!atomic_load_explicit(&is_set, memory_order_relaxed))
        usleep(1000);
    unguarded = 1;
    atomic_store_explicit(&was_called, true, memory_order_relaxed);
}

/* The client has no broker. Its threads log their first steps. */
static void race_with_a_callback(void)
{
    char reason[256];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "debug", "broker", reason, sizeof reason);
    rd_kafka_conf_set_log_cb(conf, on_log);
    rd_kafka_t *client = rd_kafka_new(RD_KAFKA_PRODUCER, conf, reason, sizeof reason);
    unguarded = 2;
    atomic_store_explicit(&is_set, true, memory_order_relaxed);
    while (!atomic_load_explicit(&was_called, memory_order_relaxed))
        usleep(1000);
    rd_kafka_destroy(client);
}

int main(int argc, char **argv)
{
    if (argc != 2) return EXIT_FAILURE;
    static char *volatile block;
    if (strcmp(argv[1], "race") == 0) race_with_a_callback();
    if (strcmp(argv[1], "undefined") == 0) unguarded = INT_MAX - 1 + argc;
    if (strcmp(argv[1], "overflow") == 0 && (block = malloc(1))) block[argc] = 0;
    /* Several, since a register may still point at the last. */
    for (int i = 0; strcmp(argv[1], "leak") == 0 && i < 10; i++)
        block = malloc(1);
    return EXIT_SUCCESS;
}
