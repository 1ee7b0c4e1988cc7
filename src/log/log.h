/* One interface to both logs: topics of partitions of records. A log may be shared between
 * threads; a producer or consumer is for one at a time. A missing topic is GW_ERR_NOT_FOUND. */
#ifndef GW_LOG_LOG_H
#define GW_LOG_LOG_H

#include "base/files.h"
#include "segments/connections.h"
#include "wire/subset.h"

#include <geowake/writer.h>

typedef struct gw_producer gw_producer;
struct gw_producer {
    /* Only queues the record, for its place's partition. `event_time_ms` is its event time, or
     * INT64_MAX. Once a record has failed, `produce` and `flush` return that failure. One that is
     * too large for the topic gives GW_ERR_INVALID, is not counted, and fails no other. */
    gw_status (*produce)(gw_producer *, const gw_record *record, int64_t event_time_ms, gw_error *);
    /* Lends how far the acknowledged records reach, if the log's ends might not show it yet. */
    gw_status (*flush)(gw_producer *, const gw_positions **written, gw_error *);
    gw_writer_counts (*count)(gw_producer *);
    void (*close)(gw_producer *);
};

typedef struct gw_consumer gw_consumer;
struct gw_consumer {
    /* Lends the next records, in order within each partition; none if `timeout_ms` passes first.
     * GW_ERR_GONE if the log cannot go on from where the consumer is. */
    gw_status (*poll)(gw_consumer *, int timeout_ms, const gw_record **records, size_t *count,
                      gw_error *);
    void (*close)(gw_consumer *);
    /* Ends the wait of a poll, from any thread. NULL if the log cannot. */
    void (*wake)(gw_consumer *);
    bool reads_labels;       /* Set it for a plain topic. A type's labels are in its values. */
    bool ignores_compaction; /* Set it if GW_RECORD_SKIP will do for GW_RECORD_COMPACTED. */
};

typedef struct {
    int partitions;
    int64_t retention_ms; /* 0: for ever. */
    bool compacted;       /* Keeps the last record of each key for ever. */
    bool stays_small;     /* It will hold few records, and short ones. */
} gw_topic_options;

#define GW_NOT_READ INT64_C(-1)

/* The partitions that no longer hold what a reader has read. */
typedef struct {
    bool any, of[GW_MAX_PARTITIONS];
} gw_changed;

typedef struct gw_log gw_log;
struct gw_log {
    /* GW_ERR_EXISTS if there is such a topic. */
    gw_status (*create_topic)(gw_log *, const char *topic, const gw_topic_options *, gw_error *);
    gw_status (*delete_topic)(gw_log *, const char *topic, gw_error *);
    gw_status (*set_retention)(gw_log *, const char *topic, int64_t retention_ms, gw_error *);
    /* Fails unless the topic keeps the last record of each key for ever. */
    gw_status (*check_compacted)(gw_log *, const char *topic, gw_error *);
    /* The offsets at which the partitions now end. */
    gw_status (*ends)(gw_log *, const char *topic, int64_t timeout_ms, gw_positions *, gw_error *);
    /* The same, but past the records that an open transaction still hides from consumers; and
     * zero outside the subset. */
    gw_status (*written_ends)(gw_log *, const char *topic, int64_t timeout_ms, gw_positions *,
                              gw_error *);
    /* Goes by the topic's ends and timestamps, which is quick. If it `rereads`, it also compares
     * the last record before each position, as a consumer does when it starts. */
    gw_status (*check_positions)(gw_log *, const char *topic, const gw_positions *positions,
                                 const gw_positions *ends, bool rereads, gw_changed *, gw_error *);
    gw_status (*open_producer)(gw_log *, const char *topic, gw_producer **, gw_error *);
    /* Reads the first `from->count` partitions, except those at GW_NOT_READ. */
    gw_status (*open_consumer)(gw_log *, const char *topic, const gw_positions *from,
                               gw_consumer **, gw_error *);
    void (*close)(gw_log *);

    gw_file_path directory;    /* Where this machine keeps the log's SQLite files. */
    gw_file_path cluster_file; /* With Kafka: names that directory while the brokers are down. */
    gw_connections *connections;
    bool is_remote; /* Those files hold copies. Otherwise they are the log. */
    int64_t timeout_ms;
    gw_subset subset; /* With Kafka: the partitions of its types that the store reads. */
};

typedef struct {
    const char *brokers, *kafka_config; /* Either may be NULL. */
    const char *data;
    int64_t timeout_ms;
    int64_t replication_factor;  /* 0: that of `kafka_config`, or else the cluster's. */
    const gw_notifier *notifier; /* These two must outlast the log. */
    gw_connections *connections;
} gw_log_options;

gw_status gw_log_open_embedded(const gw_log_options *options, gw_log **log, gw_error *err);

/* Succeeds while the brokers are down if this machine has reached them before, so that its
 * history can be read; whatever needs them then fails with GW_ERR_UNAVAILABLE. */
gw_status gw_log_open_kafka(const gw_log_options *options, gw_log **log, gw_error *err);

static inline gw_file_path gw_log_file(const gw_log *log, const char *topic)
{
    return gw_file_path_of("%s/%s.sqlite", log->directory.text, topic);
}

/* Makes the data directory, which is private to its owner, and `directory` in it. */
static inline gw_status gw_log_make_directory(const char *data, const char *directory,
                                              gw_error *err)
{
    const gw_status status = gw_make_directories(data, 0700, err);
    return status == GW_OK ? gw_make_directories(directory, 0777, err) : status;
}

#endif
