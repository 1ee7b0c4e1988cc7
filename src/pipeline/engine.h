/* The inside of a pipeline, for the engine and its own sources and sinks. */
#ifndef GW_PIPELINE_ENGINE_H
#define GW_PIPELINE_ENGINE_H

#include "pipeline/job.h"
#include "wire/record.h"

#include <pthread.h>

typedef struct gw_owner gw_owner;
typedef struct gw_membership gw_membership;

/* What a definition is read into. A retry makes all of it anew. */
typedef struct {
    gw_definition definition;
    gw_source *source;
    gw_stage *stages; /* The last is `outlet`. */
    gw_stage outlet;  /* Writes to the sinks. */
    gw_sink *sinks, *dead_letters;
    gw_saving saving;
    gw_membership *membership; /* Of a source that reads a consumer group. */
    gw_buffer sink_prints;     /* A varint for each sink, of where it writes. */
    gw_buffer queue_prints;    /* One for each that saves a queue: its `identity`. */
    bool keeps_place;          /* Even if all the sinks are others. */
    bool is_active, has_state, spans_partitions;
    bool remembers; /* A stage's output may tell of earlier messages. */
} gw_parts;

typedef struct {
    gw_buffer label;           /* Asks for all the store's authorizations. Set at the start. */
    bool is_in_force;          /* For the message at hand. */
    bool is_lasting;           /* For all later ones too. */
    _Atomic bool was_in_force; /* For any so far. */
} gw_labelling;

struct gw_pipeline {
    gw_arena *file_arena; /* Holds the JSON, the directory and the name. */
    const gw_json *json;
    const char *directory;
    gw_pipeline_builder *build;
    void *build_ctx;
    gw_store *store;
    pthread_t thread;
    bool has_thread;
    _Atomic bool stopping;

    /* The thread's own. */
    gw_parts parts;
    gw_owner *owner; /* NULL unless the source is open, and has a position. */
    struct gw_transaction *transaction;
    gw_labelling labelling;
    gw_progress progress;
    bool has_begun[GW_MAX_PARTITIONS]; /* This run, or an earlier one, has read the partition. */
    gw_pipeline_info info;
    bool has_news; /* Since the last checkpoint. */
    bool is_ending;
    bool has_saved; /* This run, or another beside it, has a place. */
    int64_t checkpoint_at_ms;
    int64_t committed_at_ms, commit_took_ms; /* Of the last checkpoint, as is the next. */
    size_t state_size;
    int64_t retry_at_ms, retry_pause_ms; /* The first is 0 unless it waits out an outage. */
    struct {
        int64_t until_ms;
        uint64_t count;
    } logged; /* Bad records, in the present span of time. */
    gw_buffer rejected_record;

    pthread_mutex_t mutex; /* Guards the rest. */
    pthread_cond_t changed;
    gw_pipeline_info published;
    bool is_working;
    gw_pipeline_fault *faults;
    size_t fault_count, fault_capacity;
};

/* definition.c */

/* Fills `parts` from the JSON. Close them after a failure too. */
gw_status gw_parts_read(gw_pipeline *pipeline, gw_error *err);
void gw_parts_close(gw_parts *parts);

/* kinds.c. Each gives NULL if the definition is at fault. */

gw_source *gw_source_read(gw_config config);
gw_stage *gw_stage_read(gw_config config);
gw_sink *gw_sink_read(gw_config config);

/* False unless the definition is of a kind with a shape of its own. */
bool gw_special_definition_read(gw_config config);

/* engine.c */

gw_status gw_outlet_push(gw_stage *outlet, const gw_message *message, gw_error *err);

/* Waits. False, at once, if the pipeline is asked to stop. */
bool gw_pipeline_pause(gw_pipeline *pipeline, int64_t duration_ms);

/* Makes the parts anew, but not the owner. */
gw_status gw_pipeline_reopen(gw_pipeline *pipeline, gw_error *err);

/* owner.c and place.c: which process runs the pipeline, and its checkpoints. */

gw_status gw_owner_open(gw_pipeline *pipeline, gw_error *err);
void gw_owner_leave(gw_owner *owner); /* Before the source is closed. */
void gw_owner_close(gw_owner *owner);

/* Takes partitions over, and gives them up. While there are none to read, it does the waiting. */
gw_status gw_owner_poll(gw_owner *owner, int timeout_ms, bool *may_read, gw_error *err);

/* If it `reports`, the group gets the offsets too. */
gw_status gw_owner_commit(gw_owner *owner, bool reports, gw_error *err);

/* spill.c: for a sink whose queue outgrows memory, if the source saves its place. */

/* Durably. The spill lasts for as long as each checkpoint names it. */
gw_status gw_spill_write(const gw_sink *sink, int partition, const gw_buffer *own,
                         const char *label, uint64_t *id, gw_error *err);

/* `own` lies in `room`. GW_ERR_CORRUPT if it is damaged or gone. */
gw_status gw_spill_read(const gw_sink *sink, uint64_t id, gw_buffer *room, gw_bytes *own,
                        gw_error *err);

/* For the sink's `save`, which names it. */
void gw_spill_keep(const gw_sink *sink, uint64_t id);

/* faults.c */

/* Of parts that are closed. A loss stays. */
void gw_faults_forget(gw_pipeline *pipeline);
void gw_faults_note_loss(gw_pipeline *pipeline, const char *cause);

/* rejects.c */

/* If `status` is GW_ERR_INVALID or GW_ERR_DENIED, rejects the message for the reason in `err`,
 * which arose at `label`. Otherwise returns `status`. */
gw_status gw_pipeline_settle(gw_pipeline *pipeline, const char *label, const gw_message *message,
                             gw_status status, gw_error *err);

/* Rejects a record for the reason in `err`, and tells only its place: its bytes may be labelled. */
gw_status gw_pipeline_reject_unread(gw_pipeline *pipeline, const gw_place *place, gw_error *err);

/* Says how many bad records went unlogged, once their span of time is over or `at_once`. */
void gw_pipeline_log_unlogged(gw_pipeline *pipeline, bool at_once);

/* labelling.c */

gw_status gw_labelling_open(gw_pipeline *pipeline, gw_error *err);

/* The one that gw_pipeline_output_label gives while it is in force. */
const char *gw_pipeline_strictest_label(const gw_pipeline *pipeline);

/* Call it with the label, which may be empty, of each record of a topic and each saved state.
 * False if that is hidden from the run. Otherwise what is made from it is labelled. */
bool gw_pipeline_admits(gw_pipeline *pipeline, gw_text label);

/* For a record that was not admitted. */
gw_status gw_pipeline_reject_hidden(gw_pipeline *pipeline, const gw_place *place, gw_error *err);

/* Whether `reader` may see all that the pipeline has read so far. From any thread. */
bool gw_pipeline_is_open_to(const gw_pipeline *pipeline, const gw_store *reader);

/* state.c. Partition 0 also holds the state of stages that span partitions. */

void gw_state_add_part(gw_buffer *state, gw_text kind, uint64_t ordinal, const gw_buffer *own);
/* `own` is empty if there is none. False if the state is damaged. */
bool gw_state_find_part(gw_bytes state, const char *kind, uint64_t ordinal, gw_bytes *own);

/* Whether a list of varints has that one. */
bool gw_prints_have(gw_bytes prints, uint64_t print);

gw_status gw_pipeline_save(gw_pipeline *pipeline, int partition, gw_buffer *state, gw_error *err);
gw_status gw_pipeline_restore(gw_pipeline *pipeline, int partition, gw_bytes state, gw_error *err);

/* Makes the partition this process's, with what was saved of it. Either may be empty. */
gw_status gw_pipeline_assign(gw_pipeline *pipeline, int partition, gw_bytes position,
                             gw_bytes state, gw_error *err);

bool gw_pipeline_has_partitions(const gw_pipeline *pipeline);

/* Appends saved state without what is erased. False if it is damaged. */
bool gw_pipeline_state_erase(gw_bytes state, const gw_erased *erased, gw_buffer *out);

#endif
