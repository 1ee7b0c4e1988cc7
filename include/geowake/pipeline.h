/** Pipelines: a source, stages and sinks, defined in JSON. docs/pipelines.md gives the format. */
#ifndef GEOWAKE_PIPELINE_H
#define GEOWAKE_PIPELINE_H

#include <geowake/store.h>

#define GW_MAX_PIPELINE_FILE_SIZE (16 << 20)
#define GW_MAX_PIPELINE_FAULTS 256

/** Opaque; may be shared between threads. It runs once, on a thread of its own. */
typedef struct gw_pipeline gw_pipeline;

/** Zero is empty. */
typedef struct {
    gw_pipeline **items;
    size_t count;
} gw_pipelines;

typedef enum {
    GW_PIPELINE_READY,    /**< Not started. */
    GW_PIPELINE_INACTIVE, /**< Switched off in its definition. */
    GW_PIPELINE_STARTING,
    GW_PIPELINE_RUNNING,
    GW_PIPELINE_STANDBY,  /**< Other members of its consumer group have all the work. */
    GW_PIPELINE_RETRYING, /**< A broker or webhook is down. It will go on from its checkpoint. */
    GW_PIPELINE_FINISHED, /**< Its source ended. */
    GW_PIPELINE_STOPPED,
    GW_PIPELINE_FAILED
} gw_pipeline_state;

/** Counts are of this run. */
typedef struct {
    const char *name; /**< Lasts as long as the pipeline. */
    gw_pipeline_state state;
    uint64_t read;           /**< Records taken from the source. */
    uint64_t written;        /**< Records that every sink has taken. */
    uint64_t filtered;       /**< Dropped by a filter or a script. */
    uint64_t failed;         /**< Bad records, which went to the dead letters or the log. */
    uint64_t late;           /**< Too late for their window. */
    uint64_t checkpoints;    /**< Times that the output was acknowledged and the position saved. */
    int partitions;          /**< Of the source, that this process reads. */
    int64_t started_ms;      /**< 0 if it has not started. */
    int64_t last_read_ms;    /**< 0 if it has read nothing. */
    gw_error error;          /**< Why it failed, or is retrying. */
    gw_error last_rejection; /**< Why the latest bad record was refused. */
    /** Retention overtook the source, or a record was bad and there are no dead letters. */
    bool has_lost_records;
} gw_pipeline_info;

/** Something that is wrong with a pipeline, though it may go on running. */
typedef struct {
    char name[128]; /**< Of the part, such as `sinks[1]`; or `lost records`. */
    char message[512];
    int64_t since_ms;
    bool is_loss; /**< It stays for the rest of the run. Any other goes when its cause does. */
} gw_pipeline_fault;

/** Checks the definitions in a file, and appends them. It reaches no broker and runs no script.
 *  An error names the field, and appends nothing. Names must differ within `pipelines`. */
GW_API gw_status gw_pipelines_load(const char *path, gw_pipelines *pipelines, gw_error *err);

/** The same for text. `path` names it in errors, and relative paths start from its directory. */
GW_API gw_status gw_pipelines_parse(gw_text json, const char *path, gw_pipelines *pipelines,
                                    gw_error *err);

/** Stops each pipeline, waits for it and frees it. Call it before closing their store. */
GW_API void gw_pipelines_free(gw_pipelines *pipelines);

/** Returns at once, and does nothing for an inactive pipeline. The pipeline's log, scripts'
 *  messages included, goes to the store's notice function. */
GW_API gw_status gw_pipeline_start(gw_pipeline *pipeline, gw_store *store, gw_error *err);

/** Asks the pipeline to deliver what it has read, save its position and end. Returns at once. */
GW_API void gw_pipeline_stop(gw_pipeline *pipeline);

/** False if it is still at work after `timeout_ms`. A negative timeout waits for ever. */
GW_API bool gw_pipeline_wait(gw_pipeline *pipeline, int64_t timeout_ms);

GW_API gw_pipeline_info gw_pipeline_describe(gw_pipeline *pipeline);

/** Copies a fault, of which the oldest has the index 0. False if there are no more. */
GW_API bool gw_pipeline_get_fault(gw_pipeline *pipeline, size_t index, gw_pipeline_fault *fault);

/** In lower case: `running`. */
GW_API const char *gw_pipeline_state_name(gw_pipeline_state state);

/* These pass the sizes of the structs: see GW_API. */
GW_API void gw_pipeline_describe_sized(size_t size, gw_pipeline *pipeline,
                                       gw_pipeline_info *result);
static inline gw_pipeline_info gw_pipeline_describe_returned(gw_pipeline *pipeline)
{
    gw_pipeline_info result;
    gw_pipeline_describe_sized(sizeof result, pipeline, &result);
    return result;
}
GW_API bool gw_pipeline_get_fault_sized(size_t size, gw_pipeline *pipeline, size_t index,
                                        gw_pipeline_fault *fault);
#ifndef GW_LIBRARY
#define gw_pipeline_get_fault(...)                                                                 \
    gw_pipeline_get_fault_sized(sizeof(gw_pipeline_fault), __VA_ARGS__)
#define gw_pipeline_describe(...) gw_pipeline_describe_returned(__VA_ARGS__)
#endif

#endif
