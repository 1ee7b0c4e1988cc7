/* Plain topics on any Kafka cluster: other people's records, and consumer groups. */
#ifndef GW_LOG_CLUSTER_H
#define GW_LOG_CLUSTER_H

#include "log/log.h"

/* Appends a Java or librdkafka setting. No message quotes the value, which may be a secret. */
gw_status gw_cluster_setting_add(gw_buffer *settings, const char *name, const char *value,
                                 gw_error *err);

/* Appends to the value of `sasl.oauthbearer.extensions`. */
void gw_oauth_extension_add(gw_buffer *extensions, const char *name, const char *value);

/* A log with no directory, which fails unless the brokers answer. `settings` come after those of
 * `options`. If these name no brokers, it has the brokers and settings of `own`; other brokers are
 * never shown its credentials. */
gw_status gw_cluster_open(const gw_log *own, const gw_log_options *options, gw_bytes settings,
                          gw_log **cluster, gw_error *err);

const char *gw_cluster_id(const gw_log *cluster);

/* Whether an ACL was the cause of a failure. Its status is GW_ERR_UNAVAILABLE, as rights change. */
bool gw_cluster_has_denied(const gw_error *failure);

/* What a topic accepts. */
typedef struct {
    int partitions;
    bool needs_keys;
} gw_topic_rules;

gw_status gw_cluster_learn_rules(gw_log *cluster, const char *topic, gw_topic_rules *rules,
                                 gw_error *err);

/* Of key and value together, as far as it is known. */
size_t gw_cluster_max_record_size(gw_log *cluster, const char *topic);

/* Fails, as a producer would, if a key and value of that size are known to be too large. */
gw_status gw_cluster_check_size(gw_log *cluster, const char *topic, size_t size, gw_error *err);

/* A member of a consumer group, for one thread. Every change of the group first takes all its
 * partitions away. */
typedef struct gw_group gw_group;

typedef struct {
    const char *topic, *group;
    bool from_latest;   /* For a group that has never committed. */
    bool is_exclusive;  /* One member gets every partition, and the others none. */
    bool reads_nothing; /* The member has a reader of its own, and sets the offsets to commit. */
} gw_group_options;

enum { GW_GROUP_NOTE_SIZE = 80 };

typedef struct {
    bool assigned, caught_up;
    bool has_lost;                 /* Retention has removed unread records. The caller clears it. */
    int64_t offset;                /* Of the next record. Until the start, -1 if none is known. */
    char note[GW_GROUP_NOTE_SIZE]; /* Committed with the offset. */
} gw_group_partition;

typedef struct {
    enum {
        GW_GROUP_RECORDS,  /* Perhaps none. */
        GW_GROUP_ASSIGNED, /* The partitions hold what was last committed. Call gw_group_start. */
        GW_GROUP_REVOKING  /* The last chance to commit: the next poll gives the partitions up. */
    } kind;
    const gw_record *records;
    size_t count;
    bool is_settled; /* The group has shared out the partitions. */
    int partition_count;
    gw_group_partition *partitions; /* The caller may change the notes. */
} gw_group_news;

gw_status gw_group_join(gw_log *cluster, const gw_group_options *options, gw_group **group,
                        gw_error *err);

/* Lends the news until the next poll. GW_ERR_UNAVAILABLE once the brokers are out of reach. */
gw_status gw_group_poll(gw_group *group, int timeout_ms, const gw_group_news **news, gw_error *err);

/* A partition's offset, with what tells whether Kafka still holds the records before it. */
void gw_group_save(const gw_group *group, int partition, gw_buffer *position);
void gw_group_restore(gw_group *group, int partition, gw_bytes position);

/* Accepts the partitions that were assigned. */
gw_status gw_group_start(gw_group *group, gw_error *err);

/* Whether it has dropped this member, which may not have heard who has its partitions. */
bool gw_group_has_moved_on(gw_group *group);

/* Commits all that has been polled, with the notes, as one. It is no failure if the group has moved
 * on without this member, and refuses: `accepted` says so. */
gw_status gw_group_commit(gw_group *group, bool *accepted, gw_error *err);

/* Commits nothing. Takes NULL. */
void gw_group_leave(gw_group *group);

#endif
