/* Membership of a consumer group. A rebalance is only noted in its callback, and answered between
 * batches, so that the caller can finish and commit the records that came before it. */
#include "base/clock.h"
#include "log/cluster.h"
#include "log/kafka/fetcher.h"
#include "log/kafka/label.h"
#include "log/kafka/trail.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* What is committed with an offset is the note, this, and the trail. */
#define BEFORE_TRAIL " @"

enum { METADATA_SIZE = GW_GROUP_NOTE_SIZE + sizeof BEFORE_TRAIL + GW_TRAIL_TEXT_SIZE };

struct gw_group {
    gw_kafka_client client;
    gw_group_options options;
    gw_fetcher fetcher;
    rd_kafka_topic_partition_list_t *offered; /* An assignment that awaits its answer. */
    enum { KEEPING, ASKED_BACK, GIVING_BACK, LEAVING } hold;
    gw_group_news news;
    gw_group_partition partitions[GW_MAX_PARTITIONS];
    gw_trail trails[GW_MAX_PARTITIONS];
    int32_t brokers[GW_MAX_PARTITIONS]; /* Which gave the last record; -1 if none has. */
    atomic_bool is_in_doubt;            /* Kafka may have lost records since the last check. */
    bool has_dropped;                   /* Messages, in that doubt. They must be fetched again. */
    bool is_beginning; /* At the ends, which the next commit fixes for the other members too. */
    gw_record records[GW_FETCH_BATCH];
};

const char *gw_cluster_id(const gw_log *cluster)
{
    return ((const gw_kafka_log *)cluster)->cluster;
}

bool gw_cluster_has_denied(const gw_error *failure)
{
    return strcasestr(failure->message, "authorization failed") != NULL;
}

static void drop_offer(gw_group *self)
{
    if (self->offered) rd_kafka_topic_partition_list_destroy(self->offered);
    self->offered = NULL;
}

static void on_rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t code,
                         rd_kafka_topic_partition_list_t *partitions, void *client)
{
    gw_group *self = client;
    drop_offer(self);
    if (self->hold == LEAVING)
        rd_kafka_assign(handle, NULL);
    else if (code == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS)
        self->offered = rd_kafka_topic_partition_list_copy(partitions);
    else
        self->hold = ASKED_BACK;
}

/* A broker that has started again may have lost what it gave before. */
static int close_socket(int socket, void *client)
{
    ((gw_group *)client)->is_in_doubt = true;
    return close(socket);
}

static int64_t deadline_of(const gw_group *self)
{
    return gw_monotonic_ms() + self->client.log->log.timeout_ms;
}

static rd_kafka_resp_err_t first_error(const rd_kafka_topic_partition_list_t *list)
{
    for (int i = 0; list && i < list->cnt; i++)
        if (list->elems[i].err) return list->elems[i].err;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* The assigned partitions, or all, with their offsets, notes and trails. */
static rd_kafka_topic_partition_list_t *list_partitions(const gw_group *self, bool all)
{
    rd_kafka_topic_partition_list_t *list =
        rd_kafka_topic_partition_list_new(self->news.partition_count);
    for (int i = 0; i < self->news.partition_count; i++) {
        const gw_group_partition *own = &self->partitions[i];
        if (!all && !own->assigned) continue;
        rd_kafka_topic_partition_t *added =
            rd_kafka_topic_partition_list_add(list, self->options.topic, i);
        added->offset = own->offset;
        char trail[GW_TRAIL_TEXT_SIZE], metadata[METADATA_SIZE];
        gw_trail_write(&self->trails[i], own->offset, trail);
        snprintf(metadata, sizeof metadata, "%s" BEFORE_TRAIL "%s", own->note, trail);
        added->metadata = strdup(metadata);
        added->metadata_size = added->metadata ? strlen(metadata) : 0;
    }
    return list;
}

static rd_kafka_resp_err_t send_commit(gw_group *self, const rd_kafka_topic_partition_list_t *list)
{
    for (int i = 0; i < list->cnt; i++)
        if (!list->elems[i].metadata) return RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE;
    rd_kafka_queue_t *queue = rd_kafka_queue_new(self->client.handle);
    rd_kafka_resp_err_t code = rd_kafka_commit_queue(self->client.handle, list, queue, NULL, NULL);
    rd_kafka_event_t *answer =
        code ? NULL : rd_kafka_queue_poll(queue, gw_ms_until(deadline_of(self)));
    if (!code) code = answer ? rd_kafka_event_error(answer) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    if (!code) code = first_error(rd_kafka_event_topic_partition_list(answer));
    if (answer) rd_kafka_event_destroy(answer);
    rd_kafka_queue_destroy(queue);
    return code;
}

bool gw_group_has_moved_on(gw_group *group)
{
    return rd_kafka_assignment_lost(group->client.handle);
}

gw_status gw_group_commit(gw_group *group, bool *accepted, gw_error *err)
{
    *accepted = false;
    if (gw_group_has_moved_on(group)) return GW_OK;
    rd_kafka_topic_partition_list_t *list = list_partitions(group, group->is_beginning);
    group->is_beginning = false;
    const rd_kafka_resp_err_t code =
        list->cnt ? send_commit(group, list) : RD_KAFKA_RESP_ERR_NO_ERROR;
    rd_kafka_topic_partition_list_destroy(list);
    *accepted = !code;
    if (!code || code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS ||
        code == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION ||
        code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID || code == RD_KAFKA_RESP_ERR__ASSIGNMENT_LOST)
        return GW_OK;
    return gw_kafka_fail(&group->client, "commit the offsets of the group", group->options.group,
                         code, NULL, err);
}

void gw_group_save(const gw_group *group, int partition, gw_buffer *position)
{
    char trail[GW_TRAIL_TEXT_SIZE];
    gw_trail_write(&group->trails[partition], group->partitions[partition].offset, trail);
    gw_buffer_add_string(position, trail);
}

void gw_group_restore(gw_group *group, int partition, gw_bytes position)
{
    char trail[GW_TRAIL_TEXT_SIZE];
    snprintf(trail, sizeof trail, "%.*s", (int)position.size, (const char *)position.data);
    group->partitions[partition].offset = strtoll(trail, NULL, 16);
    group->trails[partition] = gw_trail_parse(trail, group->partitions[partition].offset);
}

static gw_status read_committed(gw_group *self, gw_error *err)
{
    rd_kafka_topic_partition_list_t *list = list_partitions(self, true);
    rd_kafka_resp_err_t code =
        rd_kafka_committed(self->client.handle, list, gw_ms_until(deadline_of(self)));
    if (!code) code = first_error(list);
    for (int i = 0; !code && i < list->cnt; i++) {
        const rd_kafka_topic_partition_t *found = &list->elems[i];
        gw_group_partition *own = &self->partitions[found->partition];
        own->offset = found->offset;
        char metadata[METADATA_SIZE] = "";
        if (found->metadata)
            snprintf(metadata, sizeof metadata, "%.*s", (int)found->metadata_size,
                     (const char *)found->metadata);
        const char *trail = strstr(metadata, BEFORE_TRAIL);
        snprintf(own->note, sizeof own->note, "%.*s",
                 trail ? (int)(trail - metadata) : GW_GROUP_NOTE_SIZE - 1, metadata);
        self->trails[found->partition] =
            gw_trail_parse(trail ? trail + strlen(BEFORE_TRAIL) : "", own->offset);
    }
    rd_kafka_topic_partition_list_destroy(list);
    return code ? gw_kafka_fail(&self->client, "read the offsets of the group", self->options.group,
                                code, NULL, err)
                : GW_OK;
}

static gw_status go_back(gw_group *self, int partition, int64_t end, gw_error *err)
{
    gw_kafka_log *log = self->client.log;
    int64_t *offset = &self->partitions[partition].offset;
    const int64_t last_read = *offset - 1;
    const gw_status status = gw_trail_retrace(&self->trails[partition], &log->log,
                                              self->options.topic, partition, end, offset, err);
    if (status == GW_OK)
        gw_notify(log->notifier,
                  "%s: Kafka has lost records of partition %d, which was read up to offset %" PRId64
                  "; reading again from offset %" PRId64 ", so some records may come twice",
                  self->options.topic, partition, last_read, *offset);
    return status;
}

/* Moves back in each partition that no longer holds what was read: the assigned ones, or all. */
static gw_status check_trails(gw_group *self, bool all, gw_error *err)
{
    gw_log *log = &self->client.log->log;
    const char *topic = self->options.topic;
    self->is_in_doubt = false;
    gw_positions ends, read = {.count = self->news.partition_count};
    for (int i = 0; i < read.count; i++) {
        self->brokers[i] = -1;
        if (!all && !self->partitions[i].assigned) continue;
        read.of[i] = self->trails[i].read;
        read.of[i].offset = self->partitions[i].offset;
    }
    gw_changed changed = {0};
    gw_status status = gw_kafka_ends(log, topic, log->timeout_ms, &ends, err);
    if (status == GW_OK)
        status = gw_kafka_check_positions(log, topic, &read, &ends, true, &changed, err);
    if (status == GW_OK) status = gw_trails_begin(self->trails, log, topic, &read, &ends, err);
    for (int i = 0; status == GW_OK && i < read.count; i++)
        if (changed.of[i]) status = go_back(self, i, ends.of[i].offset, err);
    if (status != GW_OK) self->is_in_doubt = true;
    return status;
}

/* A partition that was added after the group began is read from its start, so nothing is missed. */
static gw_status find_starts(gw_group *self, gw_error *err)
{
    bool is_known = false;
    for (int i = 0; i < self->news.partition_count; i++)
        is_known |= self->partitions[i].offset >= 0;
    const bool from_latest = self->options.from_latest && !is_known;
    gw_positions edges = {.count = self->news.partition_count};
    for (int i = 0; i < edges.count; i++)
        edges.of[i].offset = from_latest ? RD_KAFKA_OFFSET_END : RD_KAFKA_OFFSET_BEGINNING;
    const gw_status status =
        gw_kafka_find_offsets(&self->client, self->options.topic, deadline_of(self), &edges, err);
    if (status != GW_OK) return status;
    for (int i = 0; i < edges.count; i++)
        if (self->partitions[i].offset < 0) self->partitions[i].offset = edges.of[i].offset;
    self->is_beginning = from_latest;
    return check_trails(self, from_latest, err);
}

static gw_status read_offer(gw_group *self, gw_error *err)
{
    const char *topic = self->options.topic;
    gw_group_news *news = &self->news;
    memset(self->partitions, 0, sizeof self->partitions);
    gw_status status = gw_kafka_partition_count(&self->client, topic, deadline_of(self),
                                                &news->partition_count, err);
    for (int i = 0; status == GW_OK && i < news->partition_count; i++)
        self->partitions[i].assigned =
            rd_kafka_topic_partition_list_find(self->offered, topic,
                                               self->options.is_exclusive ? 0 : i) != NULL;
    if (status == GW_OK) status = read_committed(self, err);
    news->kind = GW_GROUP_ASSIGNED;
    return status;
}

gw_status gw_group_start(gw_group *group, gw_error *err)
{
    const bool reads = !group->options.reads_nothing;
    const gw_status status = reads ? find_starts(group, err) : GW_OK;
    if (status != GW_OK) return status;
    drop_offer(group);
    group->has_dropped = false;
    rd_kafka_topic_partition_list_t *list =
        reads ? list_partitions(group, false) : rd_kafka_topic_partition_list_new(0);
    const rd_kafka_resp_err_t code = rd_kafka_assign(group->client.handle, list);
    rd_kafka_topic_partition_list_destroy(list);
    group->news.is_settled = true;
    return code ? gw_kafka_fail(&group->client, "read", group->options.topic, code, NULL, err)
                : GW_OK;
}

static void give_back(gw_group *self)
{
    rd_kafka_assign(self->client.handle, NULL);
    memset(self->partitions, 0, sizeof self->partitions);
    self->hold = KEEPING;
    self->has_dropped = false;
}

static gw_status take_message(gw_group *self, const rd_kafka_message_t *message, gw_error *err)
{
    if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        /* The group has dropped this member, which will join again. */
        if (message->err == RD_KAFKA_RESP_ERR__MAX_POLL_EXCEEDED) return GW_OK;
        return gw_kafka_fail(&self->client, "read", self->options.topic, message->err,
                             rd_kafka_message_errstr(message), err);
    }
    if (message->partition < 0 || message->partition >= self->news.partition_count) return GW_OK;
    gw_group_partition *own = &self->partitions[message->partition];
    if (!own->assigned) return GW_OK;
    /* A new leader may lack the end of what the old one gave. */
    int32_t *broker = &self->brokers[message->partition];
    const int32_t sender = message->err ? *broker : rd_kafka_message_broker_id(message);
    if ((*broker >= 0 && sender != *broker) || (!message->err && message->offset < own->offset))
        self->is_in_doubt = true;
    *broker = sender;
    self->has_dropped |= self->is_in_doubt;
    own->caught_up = message->err && !self->has_dropped;
    if (self->has_dropped) return GW_OK;
    int64_t start = 0, end = 0;
    if (message->offset > own->offset) /* Compaction and transactions leave gaps too. */
        rd_kafka_get_watermark_offsets(self->client.handle, self->options.topic, message->partition,
                                       &start, &end);
    own->has_lost |= start > own->offset;
    /* The end lies past the markers of transactions, which are never delivered. */
    if (own->caught_up && message->offset > own->offset) own->offset = message->offset;
    if (own->caught_up) return GW_OK;
    own->offset = message->offset + 1;
    self->records[self->news.count++] =
        (gw_record){.place = {.offset = message->offset, .partition = message->partition},
                    .stamp_ms = rd_kafka_message_timestamp(message, NULL),
                    .key = {message->key, message->key_len},
                    .value = {message->payload, message->len},
                    .label = gw_kafka_label_of(message)};
    return GW_OK;
}

static void extend_trails(gw_group *self)
{
    const gw_record *end = self->records + self->news.count;
    for (const gw_record *record = self->records; record < end; record++)
        gw_trail_pass(&self->trails[record->place.partition], record,
                      record + 1 == end || record[1].place.partition != record->place.partition);
}

/* A seek fails while the group rebalances. It is tried again, unless the partitions go. */
static gw_status fetch_again(gw_group *self, gw_error *err)
{
    const gw_status status = check_trails(self, false, err);
    if (status != GW_OK) return status;
    for (int i = 0; i < self->news.partition_count; i++)
        self->partitions[i].caught_up = false;
    rd_kafka_topic_partition_list_t *list = list_partitions(self, false);
    rd_kafka_error_t *failure =
        rd_kafka_seek_partitions(self->client.handle, list, gw_ms_until(deadline_of(self)));
    self->has_dropped = failure || first_error(list);
    if (failure) rd_kafka_error_destroy(failure);
    rd_kafka_topic_partition_list_destroy(list);
    return GW_OK;
}

/* librdkafka also says that all brokers are down when they close idle connections. */
static gw_status check_contact(gw_group *self, gw_error *err)
{
    if (!gw_kafka_client_lost_contact(&self->client)) return GW_OK;
    const int64_t deadline_ms = gw_monotonic_ms() + gw_kafka_request_timeout(self->client.log);
    return gw_kafka_partition_count(&self->client, self->options.topic, deadline_ms, &(int){0},
                                    err);
}

gw_status gw_group_poll(gw_group *group, int timeout_ms, const gw_group_news **news, gw_error *err)
{
    *news = &group->news;
    group->news.kind = GW_GROUP_RECORDS;
    group->news.count = 0;
    if (group->hold == GIVING_BACK) give_back(group);
    if (group->hold == ASKED_BACK) {
        group->hold = GIVING_BACK;
        group->news.kind = GW_GROUP_REVOKING;
        group->news.is_settled = false;
        return GW_OK;
    }
    if (group->offered) return read_offer(group, err);
    gw_status status = group->has_dropped ? fetch_again(group, err) : GW_OK;
    if (status != GW_OK) return status;
    gw_fetcher *fetcher = &group->fetcher;
    gw_fetcher_fetch(fetcher, &group->client, group->options.topic, group->news.partition_count,
                     timeout_ms);
    for (size_t i = 0; status == GW_OK && i < fetcher->count; i++)
        status = take_message(group, fetcher->messages[i], err);
    extend_trails(group);
    return status == GW_OK && !fetcher->count ? check_contact(group, err) : status;
}

/* librdkafka tells only the consumer's queue that an ACL hides the group's coordinator. */
static bool is_forbidden(gw_group *self)
{
    const int64_t deadline_ms = deadline_of(self);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR__TIMED_OUT;
    for (int wait_ms = 100; code && code != RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED &&
                            wait_ms < gw_ms_until(deadline_ms);
         wait_ms *= 2) {
        rd_kafka_topic_partition_list_t *list = list_partitions(self, true);
        code = rd_kafka_committed(self->client.handle, list, wait_ms);
        rd_kafka_topic_partition_list_destroy(list);
        rd_kafka_message_t *message = code ? rd_kafka_consume_queue(self->fetcher.queue, 0) : NULL;
        if (!message) continue;
        code = message->err;
        rd_kafka_message_destroy(message);
    }
    return code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED;
}

static gw_status subscribe(gw_group *self, gw_kafka_log *log, gw_error *err)
{
    /* The first partition goes to the first member by name, so a newcomer takes nothing over. */
    char name[32];
    snprintf(name, sizeof name, "geowake-%013" PRId64, gw_now_ms());
    /* Heartbeats show that a member lives; a slow script or webhook is no reason to drop it. */
    const char *const defaults[] = {GW_FETCH_SETTINGS,
                                    "client.id",
                                    self->options.is_exclusive ? name : "geowake",
                                    "session.timeout.ms",
                                    "10000",
                                    "heartbeat.interval.ms",
                                    "1000",
                                    "max.poll.interval.ms",
                                    "3600000",
                                    NULL};
    const char *const fixed[] = {"group.id",
                                 self->options.group,
                                 "group.protocol",
                                 "classic",
                                 "partition.assignment.strategy",
                                 "range",
                                 "enable.partition.eof",
                                 "true",
                                 "auto.offset.reset",
                                 "earliest",
                                 "enable.auto.commit",
                                 "false",
                                 "enable.auto.offset.store",
                                 "false",
                                 NULL};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    rd_kafka_conf_set_closesocket_cb(conf, close_socket);
    gw_status status =
        gw_kafka_client_open(&self->client, log, RD_KAFKA_CONSUMER, conf, defaults, fixed, err);
    if (status == GW_OK)
        status = gw_kafka_partition_count(&self->client, self->options.topic, deadline_of(self),
                                          &self->news.partition_count, err);
    if (status != GW_OK) return status;
    self->fetcher.queue = rd_kafka_queue_get_consumer(self->client.handle);
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, self->options.topic, RD_KAFKA_PARTITION_UA);
    const rd_kafka_resp_err_t code = self->options.reads_nothing && is_forbidden(self)
                                         ? RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED
                                         : rd_kafka_subscribe(self->client.handle, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    if (!code) return GW_OK;
    return gw_kafka_fail(&self->client, "join the group", self->options.group, code, NULL, err);
}

gw_status gw_group_join(gw_log *cluster, const gw_group_options *options, gw_group **group,
                        gw_error *err)
{
    gw_group *self = calloc(1, sizeof *self);
    if (!self) return gw_fail_memory(err);
    self->options = *options;
    self->news = (gw_group_news){.records = self->records, .partitions = self->partitions};
    const gw_status status = subscribe(self, (gw_kafka_log *)cluster, err);
    if (status == GW_OK)
        *group = self;
    else
        gw_group_leave(self);
    return status;
}

void gw_group_leave(gw_group *group)
{
    if (!group) return;
    gw_fetcher_release(&group->fetcher);
    if (group->offered || group->hold != KEEPING) give_back(group);
    group->hold = LEAVING;
    if (group->fetcher.queue) rd_kafka_queue_destroy(group->fetcher.queue);
    if (group->client.handle) rd_kafka_consumer_close(group->client.handle);
    drop_offer(group);
    gw_kafka_client_close(&group->client);
    free(group);
}
