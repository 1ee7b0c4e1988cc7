#include "common/options.h"
#include "common/report.h"
#include "common/stop.h"
#include "loadtest/trial.h"

#include <inttypes.h>
#include <unistd.h>

enum { MOST_FEATURES = 1000000000, LONGEST_DAYS = 365 };

static const struct {
    const char *key, *title;
} query_names[] = {[BY_ID] = {"id", "by id"},
                   [BY_BOX] = {"box", "2-degree box"},
                   [BY_NEAREST] = {"nearest", "nearest 10"}};

static void print_text(const trial_plan *plan, trial_result *result)
{
    printf("\n%-14s%12s%16s%12s%16s%16s\n", "phase", "updates", "acknowledged/s", "applied/s",
           "latency p50 ms", "latency p99 ms");
    for (phase_result *p = result->phases; p < result->phases + result->phase_count; p++)
        printf("%-14s%12" PRIu64 "%16.0f%12.0f%16.3f%16.3f\n", p->name, p->updates,
               p->acknowledged_per_s, p->applied_per_s, histogram_percentile_ms(&p->latency, 0.5),
               histogram_percentile_ms(&p->latency, 0.99));
    printf("\n%-14s%12s%16s\n", "live query", "p50 ms", "p99 ms");
    for (int i = 0; i < QUERY_KINDS; i++)
        printf("%-14s%12.4f%16.4f\n", query_names[i].title,
               histogram_percentile_ms(&result->queries[i], 0.5),
               histogram_percentile_ms(&result->queries[i], 0.99));
    printf("\n%-14s%12s%16s\n", "replay", "updates", "ms");
    for (size_t i = 0; i < result->replay_count; i++)
        printf("%-14zu%12" PRIu64 "%16.1f\n", i + 1, result->replays[i].updates,
               result->replays[i].elapsed_ms);
    printf("\nLatency during the queries and replays: p50 %.3f ms, p99 %.3f ms.\n",
           histogram_percentile_ms(&result->latency_during_reads, 0.5),
           histogram_percentile_ms(&result->latency_during_reads, 0.99));
    printf("Peak memory: %.0f MiB while live, %.0f MiB with the replays.\n", result->live_peak_mib,
           result->peak_mib);
    printf("Passed: all %" PRIu64 " features are as written, live and in %zu replayed states.\n",
           plan->fleet.count, result->replay_count);
}

static void print_percentiles(histogram *h)
{
    printf("{\"p50_ms\":%.6f,\"p99_ms\":%.6f}", histogram_percentile_ms(h, 0.5),
           histogram_percentile_ms(h, 0.99));
}

static void print_json(const trial_plan *plan, trial_result *result)
{
    printf("{\"passed\":true,\"features\":%" PRIu64 ",\"phases\":[", plan->fleet.count);
    for (phase_result *p = result->phases; p < result->phases + result->phase_count; p++) {
        printf("%s{\"name\":\"%s\",\"updates\":%" PRIu64
               ",\"acknowledged_per_s\":%.0f,\"applied_per_s\":%.0f,\"latency\":",
               p == result->phases ? "" : ",", p->name, p->updates, p->acknowledged_per_s,
               p->applied_per_s);
        print_percentiles(&p->latency);
        putchar('}');
    }
    printf("],\"queries\":{");
    for (int i = 0; i < QUERY_KINDS; i++) {
        printf("%s\"%s\":", i ? "," : "", query_names[i].key);
        print_percentiles(&result->queries[i]);
    }
    printf("},\"replays\":[");
    for (size_t i = 0; i < result->replay_count; i++)
        printf("%s{\"updates\":%" PRIu64 ",\"ms\":%.3f}", i ? "," : "", result->replays[i].updates,
               result->replays[i].elapsed_ms);
    printf("],\"latency_during_reads\":");
    print_percentiles(&result->latency_during_reads);
    printf(",\"live_peak_mib\":%.1f,\"peak_mib\":%.1f}\n", result->live_peak_mib, result->peak_mib);
}

/* The type is new, so that the test can neither harm users' data nor be misled by it. */
static gw_status run_in_own_type(gw_store *store, const trial_plan *plan, int partitions, bool json,
                                 gw_error *err)
{
    static trial_result result;
    char name[64];
    snprintf(name, sizeof name, "LoadTest-%" PRId64 "-%ld", gw_now_ms(), (long)getpid());
    const gw_type_options options = {.name = name, .spec = FLEET_SPEC, .partitions = partitions};
    gw_type *type;
    gw_status status = gw_store_create_type(store, &options, &type, err);
    if (status != GW_OK) return status;
    say("Testing with %" PRIu64 " features in the type %s", plan->fleet.count, name);

    status = run_trial(type, plan, &result, err);
    if (status == GW_OK) (json ? print_json : print_text)(plan, &result);
    gw_error cause;
    if (gw_type_drop(type, &cause) == GW_OK) return status;
    say("%s is left behind; remove it with 'geowake drop %s'.", name, name);
    if (status == GW_OK) *err = cause;
    return err->status;
}

int main(int argc, char **argv)
{
    optional_integer count = {.value = 1000}, duration = {.value = 2000}, rate = {0},
                     partitions = {0};
    bool json = false;
    const option options[] = {
        {"count", "N", read_count, &count, "how many features; default 1000"},
        {"duration", "DURATION", read_duration, &duration, "how long they move; default 2s"},
        {"rate", "N", read_count, &rate, "updates a second; default flat out, then 1000"},
        {"partitions", "N", read_count, &partitions, "default 1"},
        {"json", NULL, read_flag, &json, "report as one JSON object"},
        {0},
    };
    const usage how = {
        .command = "geowake-loadtest",
        .arguments = "",
        .about = "Steps features east or west at random latitudes, in a type of its own that it\n"
                 "drops afterwards. Reports throughput, latency, query and replay times and\n"
                 "memory. Fails unless the live state and several replayed states are as written.",
        .example = "geowake-loadtest -brokers localhost:9092 -count 1000000",
        .options = options};
    const command_line line = parse_command_line(&how, argc, argv);
    if (count.value > MOST_FEATURES)
        exit_wrong_usage(how.command, "--count: expected 1 to %d", MOST_FEATURES);
    if (duration.value == 0 || duration.value > LONGEST_DAYS * INT64_C(86400000))
        exit_wrong_usage(how.command, "--duration: expected 1ms to %dd", LONGEST_DAYS);
    if (partitions.value > GW_MAX_PARTITIONS)
        exit_wrong_usage(how.command, "--partitions: expected 1 to %d", GW_MAX_PARTITIONS);
    const trial_plan plan = {
        {(uint64_t)count.value, (uint64_t)now_ns()}, duration.value, rate.value};

    catch_stop_signals();
    gw_error err;
    gw_store *store = NULL;
    gw_status status = gw_store_open(&line.store, &store, &err);
    if (status == GW_OK) status = run_in_own_type(store, &plan, (int)partitions.value, json, &err);
    gw_store_close(store);
    return exit_status(status, &err);
}
