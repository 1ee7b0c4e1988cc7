/* The one way to read slabs: a block at a time, on several cores, in no order. Blocks are passed
 * over by their times, their boxes and the directory, and rows are chosen on their columns. */
#ifndef GW_HISTORY_SCAN_H
#define GW_HISTORY_SCAN_H

#include "base/parallel.h"
#include "base/text_set.h"
#include "feature/probe.h"
#include "history/corrections.h"
#include "history/removals.h"
#include "history/slab_reader.h"
#include "segments/erasures.h"

/* A visit that looks up each run's id itself gains nothing from a probe with so many. */
enum { GW_MANY_IDS = 16 << 10 };

typedef struct gw_history_scan gw_history_scan;

/* What one of a scan's threads is looking at. */
typedef struct {
    gw_slab_reader reader;
    gw_block *block; /* Some of its rows are chosen. */
    const gw_block_summary *summary;
    gw_history_scan *scan;
    size_t index; /* Below GW_MOST_THREADS. Lane 0 is on the caller's thread. */
    gw_decoder decoder;
    gw_batch batch;
    gw_blob_codec codec;
    const struct gw_listed_block *next, *end; /* That it has taken. */
    bool has_given_up;                        /* It leaves those to lane 0. */
    gw_error failure;
} gw_lane;

/* May read more of the block, and choose fewer rows. */
typedef gw_status gw_lane_fn(gw_lane *lane, gw_error *err);

/* Start with gw_history_scan_of_all, then narrow it. The fields may change between runs. */
struct gw_history_scan {
    gw_db *db;
    gw_decoder *decoder; /* It has reached the history's revision. */
    int64_t from_ms, to_ms;
    int64_t known_ms;      /* Versions with a later log time are left out. */
    const gw_probe *probe; /* Not one for the nearest. */
    /* If set, only the version of each run that is current at `to_ms`, unless these remove it. */
    const gw_removals *removals;
    /* If set, corrected versions are left out: these, and those that the history knows of. */
    const gw_corrections *corrections;
    const gw_corrections *reviewed; /* If set, it overrules those: see reinstating.h. */
    /* If set, what these remove is left out; with `removals`, every version of their ids. */
    const gw_erasures *erasures;
    gw_version_test *test; /* If set, only the versions that pass it. */
    gw_lane_fn *visit;     /* May be NULL. */
    void *ctx;
    gw_update_sink sink; /* If set, it then takes the chosen versions, from one lane at a time. */
    bool keeps_to_thread;
    bool uses_cache; /* For queries, which come again. Checks and upkeep read the file itself. */
    int64_t blocks_read;
    /* Private. */
    struct gw_scan_work *work;
};

static inline gw_history_scan gw_history_scan_of_all(gw_db *db, gw_decoder *decoder)
{
    static const gw_probe all = {.all = true};
    return (gw_history_scan){db, decoder, INT64_MIN, INT64_MAX, INT64_MAX, .probe = &all};
}

/* Within a transaction. Damage is reported with the span that it affects. */
gw_status gw_history_scan_run(gw_history_scan *scan, const gw_slab *slabs, size_t count,
                              gw_error *err);

/* Runs it on every slab that is no part of a keyframe. */
gw_status gw_history_scan_slabs(gw_history_scan *scan, gw_error *err);

/* Shows every version of the slabs to `see`, on the caller's thread. Its result does not count. */
gw_status gw_slabs_survey(const gw_slabs *slabs, gw_db *db, gw_decoder *decoder,
                          gw_version_test *see, void *ctx, gw_error *err);

/* Whether the scan, which has no visit, chooses anything in the slab, unless that has gone. It
 * makes its own transaction. */
gw_status gw_history_scan_finds(gw_history_scan scan, const gw_slab *slab, bool *finds,
                                gw_error *err);

/* Lets a visit look at what the sink changes. */
pthread_mutex_t *gw_history_scan_sink_mutex(const gw_history_scan *scan);

void gw_history_scan_free(gw_history_scan *scan);

/* Whether each feature has only one run in the slab that is current at a time. */
static inline bool gw_slab_hands_over(const gw_slab *slab, const gw_schema *schema,
                                      int64_t known_ms)
{
    return slab->max_log_ms <= known_ms || schema->time_index < 0;
}

#endif
