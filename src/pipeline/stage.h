/* The parts of a pipeline. Each is made from its definition with no input or output, in memory from
 * gw_config_alloc, and kinds.c lists the functions that do so. Every callback but `close` runs on
 * the pipeline's one thread. `close` is called once on each part that was returned, opened or not.
 *
 * The engine repeats: poll the source, then tick each stage in order. Now and then it takes a
 * checkpoint: it flushes the sinks, and stores the stages' state with the source's position, as
 * one. After a crash, or when a partition changes hands, it restores that state and reads on from
 * that position. So state counts each record once, and sinks get each result at least once: exactly
 * once if they write through the pipeline's transaction.
 *
 * A message has no visibility label, so no stage can drop one: the pipeline has it. */
#ifndef GW_PIPELINE_STAGE_H
#define GW_PIPELINE_STAGE_H

#include "base/files.h"
#include "pipeline/config.h"
#include "pipeline/message.h"

typedef struct {
    bool assigned;        /* This process reads it. */
    bool caught_up;       /* Nothing more is waiting in it. */
    int64_t last_read_ms; /* When it last gave a record, or else was assigned. */
    /* When `caught_up` was last known to be so. 0 from a source that is never in doubt. */
    int64_t caught_up_ms;
} gw_partition_progress;

typedef struct {
    int64_t now_ms;
    bool ended; /* The last tick of a source that has no more: emit what is open. Not on a stop. */
    int partition_count;
    gw_partition_progress of[GW_MAX_PARTITIONS];
} gw_progress;

enum { GW_ALL_PARTITIONS = -1 };

/* Of a partition that has caught up. A stage may take it as silent until then, and no longer. */
static inline int64_t gw_progress_silent_until(const gw_progress *progress, int partition)
{
    const int64_t known_ms = progress->of[partition].caught_up_ms;
    return known_ms && known_ms < progress->now_ms ? known_ms : progress->now_ms;
}

typedef struct gw_stage gw_stage;
struct gw_stage {
    /* GW_ERR_INVALID refuses this message only: it goes to the dead letters, with the reason. Any
     * other failure ends the pipeline. Messages of every kind come here. */
    gw_status (*push)(gw_stage *, const gw_message *, gw_error *);

    /* The rest may be NULL. */
    gw_status (*open)(gw_stage *, gw_error *);
    /* After each batch, and about ten times a second while nothing comes. Emit here whatever has
     * been held back and will not be saved. */
    gw_status (*tick)(gw_stage *, const gw_progress *, gw_error *);
    /* Appends the state that came from one partition. Start it with a version. */
    gw_status (*save)(gw_stage *, int partition, gw_buffer *state, gw_error *);
    /* Replaces that state with what was saved. Empty: forget it, as the partition is new or gone.
     */
    gw_status (*restore)(gw_stage *, int partition, gw_bytes state, gw_error *);
    void (*close)(gw_stage *);

    /* One key's state draws on several partitions. `save` and `restore` then get GW_ALL_PARTITIONS,
     * and the pipeline refuses to be shared: one member of its group reads every partition, and the
     * others stand by. */
    bool spans_partitions;
    /* What it emits comes from the message at hand alone, before `push` returns. */
    bool is_memoryless;

    /* Set by the engine. */
    gw_pipeline *pipeline;
    gw_stage *next;
    const char *label; /* `stages[1].window` */
    const char *kind;  /* `window` */
};

typedef struct gw_sink gw_sink;
struct gw_sink {
    gw_status (*open)(gw_sink *, gw_store *, gw_error *);
    /* GW_ERR_INVALID and GW_ERR_DENIED refuse this message only. */
    gw_status (*write)(gw_sink *, const gw_message *, gw_error *);
    /* Sends what has gathered, after each batch. May be NULL. */
    gw_status (*send)(gw_sink *, gw_error *);
    /* Returns once all that was written is acknowledged. */
    gw_status (*flush)(gw_sink *, gw_error *);
    void (*close)(gw_sink *);

    /* The rest may be NULL. As a stage's: what `flush` has left undelivered, which is the sink's
     * own place. Such a sink is also given erasures. */
    gw_status (*save)(gw_sink *, int partition, gw_buffer *state, gw_error *);
    gw_status (*restore)(gw_sink *, int partition, gw_bytes state, gw_error *);
    gw_status (*committed)(gw_sink *, gw_error *); /* After each checkpoint. */
    uint32_t identity;    /* Tells it from others that save, wherever it stands in the list. */
    bool is_new;          /* Its `open` has had to create what it writes to. */
    bool needs_one_owner; /* The pipeline cannot be shared. */

    /* Set by the engine. */
    gw_pipeline *pipeline;
    gw_sink *next;
    const char *label, *kind;
    bool is_side;
};

typedef struct gw_source gw_source;
struct gw_source {
    gw_status (*open)(gw_source *, gw_error *);
    /* Gives a batch to gw_pipeline_take, or waits up to `timeout_ms` for one. Keeps `progress`
     * true, all but its times. */
    gw_status (*poll)(gw_source *, int timeout_ms, gw_progress *progress, gw_error *);
    void (*close)(gw_source *);

    /* These three are NULL if it has no position. Once this process owns the partitions, each that
     * has a saved position is restored, and then the source starts. `offset` is Kafka's. */
    gw_status (*save)(gw_source *, int partition, gw_buffer *position, int64_t *offset, gw_error *);
    gw_status (*restore)(gw_source *, int partition, gw_bytes position, gw_error *);
    gw_status (*start)(gw_source *, bool is_new, gw_error *);
    /* May be NULL. Before it starts with no checkpoint: restores itself and the stages from a file
     * of an earlier release, if there is one, and names that for the engine to delete. */
    gw_status (*adopt)(gw_source *, gw_file_path *file, gw_error *);
    const char *topic; /* That the positions are of. Set it in `open`. */
    bool commits;      /* Otherwise a saved place is read, but none is written. */

    bool resumes;          /* It can start again after an outage, though it has no position. */
    bool is_sample;        /* It leaves records out anyway, so a bad one is no loss. */
    bool has_lines;        /* Its offsets are line numbers. */
    gw_pipeline *pipeline; /* Set by the engine. */
};

/* For sources and stages: the only way to the store's features. From now on the output may tell of
 * any that the store can see, and so it is labelled with all its authorizations. */
gw_store *gw_pipeline_read_store(gw_pipeline *pipeline);

/* For sinks: the label that the message at hand must carry, or NULL. The text lasts for the run. */
const char *gw_pipeline_output_label(const gw_pipeline *pipeline);

/* For stages. None of these returns GW_ERR_INVALID, so a caller may pass their status on. */

/* Hands a message to the next stage, or to the sinks. */
gw_status gw_emit(gw_stage *stage, const gw_message *message, gw_error *err);

/* Counts a late message, and writes it to `sink` unless that is NULL. Then the first is logged,
 * with `advice`. */
gw_status gw_emit_late(gw_stage *stage, gw_sink *sink, const gw_message *message,
                       const char *advice, gw_error *err);

/* Sends a message to the dead letters, where `push` cannot do so by its status. `reason` may be
 * `err`. */
gw_status gw_pipeline_reject(gw_pipeline *pipeline, const gw_message *message,
                             const gw_error *reason, gw_error *err);

/* Its partition count and `assigned` are true before the first message comes. */
const gw_progress *gw_pipeline_progress(gw_pipeline *pipeline);

void gw_pipeline_count_filtered(gw_pipeline *pipeline);

/* One line, after the pipeline's name. */
void gw_pipeline_log(gw_pipeline *pipeline, const char *format, ...) GW_PRINTF(2);
void gw_pipeline_inform(gw_pipeline *pipeline, const char *format, ...) GW_PRINTF(2); /* Routine. */

/* Shows a fault in the pipeline's status until it is cleared, and logs each change. */
void gw_pipeline_raise(gw_pipeline *pipeline, const char *name, const char *format, ...)
    GW_PRINTF(3);
void gw_pipeline_clear(gw_pipeline *pipeline, const char *name);

/* For a sink's `open`: what is written through it appears with the next checkpoint, or never. NULL
 * if the store's log holds no checkpoint of the pipeline. */
struct gw_transaction *gw_pipeline_transaction(const gw_pipeline *pipeline);

/* A further sink, which the engine opens, flushes and closes. NULL if the field is absent. */
gw_sink *gw_config_side_sink(gw_config config);

/* For sources. */

gw_status gw_pipeline_take(gw_pipeline *pipeline, const gw_message *message, gw_error *err);

/* For one that reads every partition. Those that are new to the pipeline start with no state. */
gw_status gw_pipeline_assign_up_to(gw_pipeline *pipeline, int count, gw_error *err);

/* Retention has removed records before they were read. */
void gw_pipeline_lose(gw_pipeline *pipeline, int partition);

/* For a kind of definition with a shape of its own. Its reader calls these, and the engine has read
 * nothing of it. Each takes NULL, after an error. */

void gw_pipeline_set_name(gw_config name);
void gw_pipeline_set_source(gw_pipeline *pipeline, gw_source *source);
void gw_pipeline_add_stage(gw_pipeline *pipeline, gw_stage *stage, const char *kind);
void gw_pipeline_add_sink(gw_pipeline *pipeline, gw_sink *sink);

typedef struct {
    int64_t interval_ms; /* Between checkpoints. */
    bool starts_afresh;  /* The run ignores the place that earlier runs saved, and replaces it. */
    bool is_local;       /* The place is this machine's own, even with Kafka. */
} gw_saving;

void gw_pipeline_set_saving(gw_pipeline *pipeline, gw_saving saving);

/* A topic on the store's brokers, which is created if need be. Errors name `config`. */
gw_sink *gw_topic_sink_new(gw_config config, const char *topic);
/* A type, likewise; `options` is copied, but not its texts. After a fence stage, it leaves out the
 * events that the type has from other runs. */
/* Unless `skipped` is NULL, it leaves out the events that the type has, and counts them there. */
gw_sink *gw_type_sink_new(gw_config config, const gw_type_options *options, uint64_t *skipped);
gw_sink *gw_standard_output_sink_new(gw_config config);

#endif
