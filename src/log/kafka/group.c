/* Membership of a consumer group. A rebalance is only noted in its callback, and answered between
 * batches, so that the caller can finish and commit the records that came before it. */
#include "base/clock.h"
#include "log/cluster.h"
#include "log/kafka/fetcher.h"
#include "log/kafka/label.h"

#include <stdio.h>
#include <stdlib.h>

struct gw_group {
    gw_kafka_client client;
    gw_group_options options;
    gw_fetcher fetcher;
    rd_kafka_topic_partition_list_t *offered; /* An assignment that awaits its answer. */
    enum { KEEPING, ASKED_BACK, GIVING_BACK, LEAVING } hold;
    gw_group_news news;
    gw_group_partition partitions[GW_MAX_PARTITIONS];
    gw_record records[GW_FETCH_BATCH];
};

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

/* The assigned partitions, or all, with their offsets and notes. */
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
        added->metadata = own->note[0] ? strdup(own->note) : NULL;
        added->metadata_size = added->metadata ? strlen(own->note) : 0;
    }
    return list;
}

static rd_kafka_resp_err_t send_commit(gw_group *self, const rd_kafka_topic_partition_list_t *list)
{
    for (int i = 0; i < list->cnt; i++)
        if (list->elems[i].metadata_size && !list->elems[i].metadata)
            return RD_KAFKA_RESP_ERR__CRIT_SYS_RESOURCE;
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

static gw_status commit(gw_group *self, bool all, bool *accepted, gw_error *err)
{
    rd_kafka_topic_partition_list_t *list = list_partitions(self, all);
    const rd_kafka_resp_err_t code =
        list->cnt ? send_commit(self, list) : RD_KAFKA_RESP_ERR_NO_ERROR;
    rd_kafka_topic_partition_list_destroy(list);
    *accepted = !code;
    if (!code || code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS ||
        code == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION ||
        code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID || code == RD_KAFKA_RESP_ERR__ASSIGNMENT_LOST)
        return GW_OK;
    return gw_kafka_fail(&self->client, "commit the offsets of the group", self->options.group,
                         code, NULL, err);
}

gw_status gw_group_commit(gw_group *group, bool *accepted, gw_error *err)
{
    *accepted = false;
    return rd_kafka_assignment_lost(group->client.handle) ? GW_OK
                                                          : commit(group, false, accepted, err);
}

static gw_status read_committed(gw_group *self, bool *is_known, gw_error *err)
{
    rd_kafka_topic_partition_list_t *list = list_partitions(self, true);
    rd_kafka_resp_err_t code =
        rd_kafka_committed(self->client.handle, list, gw_ms_until(deadline_of(self)));
    if (!code) code = first_error(list);
    for (int i = 0; !code && i < list->cnt; i++) {
        const rd_kafka_topic_partition_t *found = &list->elems[i];
        gw_group_partition *own = &self->partitions[found->partition];
        own->offset = found->offset;
        *is_known |= found->offset >= 0;
        if (found->metadata)
            snprintf(own->note, sizeof own->note, "%.*s", (int)found->metadata_size,
                     (const char *)found->metadata);
    }
    rd_kafka_topic_partition_list_destroy(list);
    return code ? gw_kafka_fail(&self->client, "read the offsets of the group", self->options.group,
                                code, NULL, err)
                : GW_OK;
}

/* A partition that was added after the group began is read from its start, so nothing is missed. */
static gw_status find_starts(gw_group *self, gw_error *err)
{
    bool is_known = false;
    gw_status status = read_committed(self, &is_known, err);
    const bool from_latest = self->options.from_latest && !is_known;
    gw_positions edges = {.count = self->news.partition_count};
    for (int i = 0; i < edges.count; i++)
        edges.of[i].offset = from_latest ? RD_KAFKA_OFFSET_END : RD_KAFKA_OFFSET_BEGINNING;
    if (status == GW_OK)
        status = gw_kafka_find_offsets(&self->client, self->options.topic, deadline_of(self),
                                       &edges, err);
    if (status != GW_OK) return status;
    for (int i = 0; i < edges.count; i++)
        if (self->partitions[i].offset < 0) self->partitions[i].offset = edges.of[i].offset;
    return from_latest && self->options.commits ? commit(self, true, &(bool){false}, err) : GW_OK;
}

static gw_status accept_offer(gw_group *self, gw_error *err)
{
    const char *topic = self->options.topic;
    gw_group_news *news = &self->news;
    memset(self->partitions, 0, sizeof self->partitions);
    gw_status status = gw_kafka_partition_count(&self->client, topic, deadline_of(self),
                                                &news->partition_count, err);
    if (status == GW_OK) status = find_starts(self, err);
    if (status != GW_OK) return status;
    for (int i = 0; i < news->partition_count; i++)
        self->partitions[i].assigned =
            rd_kafka_topic_partition_list_find(self->offered, topic,
                                               self->options.is_exclusive ? 0 : i) != NULL;
    drop_offer(self);
    rd_kafka_topic_partition_list_t *list = list_partitions(self, false);
    const rd_kafka_resp_err_t code = rd_kafka_assign(self->client.handle, list);
    rd_kafka_topic_partition_list_destroy(list);
    news->kind = GW_GROUP_ASSIGNED;
    news->is_settled = true;
    return code ? gw_kafka_fail(&self->client, "read", topic, code, NULL, err) : GW_OK;
}

static void give_back(gw_group *self)
{
    rd_kafka_assign(self->client.handle, NULL);
    memset(self->partitions, 0, sizeof self->partitions);
    self->hold = KEEPING;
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
    own->caught_up = message->err != RD_KAFKA_RESP_ERR_NO_ERROR;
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
    if (group->offered) return accept_offer(group, err);
    gw_fetcher *fetcher = &group->fetcher;
    gw_fetcher_fetch(fetcher, &group->client, group->options.topic, group->news.partition_count,
                     timeout_ms);
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < fetcher->count; i++)
        status = take_message(group, fetcher->messages[i], err);
    return status == GW_OK && !fetcher->count ? check_contact(group, err) : status;
}

static gw_status subscribe(gw_group *self, gw_kafka_log *log, gw_error *err)
{
    /* Heartbeats show that a member lives; a slow script or webhook is no reason to drop it. */
    static const char *const defaults[] = {GW_FETCH_SETTINGS,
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
    gw_status status =
        gw_kafka_client_open(&self->client, log, RD_KAFKA_CONSUMER, conf, defaults, fixed, err);
    if (status == GW_OK)
        status = gw_kafka_partition_count(&self->client, self->options.topic, deadline_of(self),
                                          &self->news.partition_count, err);
    if (status != GW_OK) return status;
    self->fetcher.queue = rd_kafka_queue_get_consumer(self->client.handle);
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, self->options.topic, RD_KAFKA_PARTITION_UA);
    const rd_kafka_resp_err_t code = rd_kafka_subscribe(self->client.handle, topics);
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
