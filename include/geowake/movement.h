/** Trips, stops, distances, visits and encounters as a job, which follows a type or writes one.
 *  For the past alone, ask the question of the type. */
#ifndef GEOWAKE_MOVEMENT_H
#define GEOWAKE_MOVEMENT_H

#include <geowake/question.h>

/** Zero is the default for every field, but there must be `follow` or `into`. */
typedef struct {
    bool follow;                /**< After the history, goes on with what is written from now on. */
    bool fresh;                 /**< Ignores what was saved. */
    const int64_t *lateness_ms; /**< How long a fix waits for earlier ones. NULL: 30 s. */
    /** A run that follows saves its place. This tells it from others that are otherwise alike. */
    const char *name;
    const char *into; /**< A type to write the rows to. It is created if need be. */

    /** Each may be NULL. A row is a feature of gw_movement_run_schema. A failure ends the run. */
    gw_status (*row)(const gw_feature *row, void *ctx, gw_error *err);
    /** Called before the place is saved. Rows given so far will not be given again. */
    gw_status (*flush)(void *ctx, gw_error *err);
    void *ctx;
} gw_movement_run_options;

/** Opaque. For one thread at a time, on which its callbacks run. */
typedef struct gw_movement_run gw_movement_run;

/** Gives no row yet. Keeps `type`, `question` and `ctx`. Fails with GW_ERR_EXISTS if the same run
 * is going on the data directory. */
GW_API gw_status gw_movement_run_open(gw_type *type, const gw_question *question,
                                      const gw_movement_run_options *options, gw_movement_run **run,
                                      gw_error *err);

/** As gw_fence_run_poll. A run that does not follow does all its work in one call. */
GW_API gw_status gw_movement_run_poll(gw_movement_run *run, int wait_ms, bool *caught_up,
                                      gw_error *err);

/** Flushes and saves, then frees the run whatever the result. */
GW_API gw_status gw_movement_run_close(gw_movement_run *run, gw_error *err);

GW_API const gw_schema *gw_movement_run_schema(const gw_movement_run *run);

typedef struct {
    uint64_t rows;
    gw_left_out left_out;
    gw_basis basis; /**< Of the past. */
    bool resumed;   /**< It went on from a saved place. */
    uint64_t reserved[8];
} gw_movement_counts;

/** They last as long as the run, and each poll brings them up to date. */
GW_API const gw_movement_counts *gw_movement_run_counts(const gw_movement_run *run);

/* This passes the size of the struct: see GW_API. */
GW_API gw_status gw_movement_run_open_sized(size_t options_size, gw_type *type,
                                            const gw_question *question,
                                            const gw_movement_run_options *options,
                                            gw_movement_run **run, gw_error *err);
#ifndef GW_LIBRARY
#define gw_movement_run_open(...)                                                                  \
    gw_movement_run_open_sized(sizeof(gw_movement_run_options), __VA_ARGS__)
#endif

#endif
