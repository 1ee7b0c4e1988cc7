"""Topics of a test's own, through another client."""

import json
import re
import uuid

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import (
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
    OffsetSpec,
)
from support.server import DEADLINE_S, wait_until


def encode(value):
    return value if value is None or isinstance(value, bytes | str) else json.dumps(value)


def topic_of(geowake, type_name):
    return re.search(r"^topic:? +(\S+)", geowake("describe", type_name).stdout, re.M | re.I)[1]


def results(futures):
    return [each.result() for each in futures.values()]


class Topics:
    """The topics whose names have `suffix` are deleted by `close`.

    The controller answers a change before a broker shows it, and a broker shows it before it
    applies it. The methods here return once it is in force, so tests change nothing by `admin`.
    """

    def __init__(self, brokers):
        self.settings = {"bootstrap.servers": brokers, "log_level": 2}
        self.suffix = f"-{uuid.uuid4().hex[:12]}"
        self.admin = AdminClient(self.settings)
        self.producer = Producer({**self.settings, "enable.idempotence": True})

    def close(self):
        names = [name for name in self.admin.list_topics().topics if self.suffix in name]
        if names:
            results(self.admin.delete_topics(names))

    def partitions(self, topic):
        return list(self.admin.list_topics(topic).topics[topic].partitions)

    def is_served(self, topic, count):
        """Whether it has that many partitions, and the leader of each answers."""
        ends = {TopicPartition(topic, each): OffsetSpec.latest() for each in range(count)}
        try:
            return len(self.partitions(topic)) == count and results(self.admin.list_offsets(ends))
        except KafkaException:
            return False

    def create(self, name, partitions=1, config=None):
        return self.create_exactly(name + self.suffix, partitions, config)

    def create_exactly(self, topic, partitions=1, config=None):
        results(self.admin.create_topics([NewTopic(topic, partitions, config=config or {})]))
        wait_until(lambda: self.is_served(topic, partitions))
        return topic

    def widen(self, topic, partitions):
        results(self.admin.create_partitions([NewPartitions(topic, partitions)]))
        wait_until(lambda: self.is_served(topic, partitions))

    def delete(self, *names):
        """So a topic of such a name that is shown later is a new one."""
        results(self.admin.delete_topics(list(names)))
        wait_until(lambda: not any(map(self.partitions, names)))

    def drop_before(self, topic, offset, partitions=(0,)):
        """As the retention would."""
        results(self.admin.delete_records([TopicPartition(topic, p, offset) for p in partitions]))

    def await_applied(self):
        """A broker takes changes in order, so all earlier ones are in force with this one."""
        self.create(f"next-{uuid.uuid4().hex[:8]}")

    def add_acls(self, acls):
        results(self.admin.create_acls(acls))

        def is_shown(acl):
            resource = acl.restype, acl.name, acl.resource_pattern_type
            every = AclBindingFilter(*resource, None, None, AclOperation.ANY, AclPermissionType.ANY)
            return acl in self.admin.describe_acls(every).result()

        wait_until(lambda: all(map(is_shown, acls)))

    def add_login(self, login):
        """`login` is a user's password for one mechanism of SCRAM."""
        results(self.admin.alter_user_scram_credentials([login]))

        def mechanisms():
            user = self.admin.describe_user_scram_credentials().result().get(login.user)
            return [each.mechanism for each in user.scram_credential_infos] if user else []

        wait_until(lambda: login.scram_credential_info.mechanism in mechanisms())
        self.await_applied()

    def settings_of(self, topic):
        (described,) = self.admin.describe_configs([ConfigResource("topic", topic)]).values()
        return {name: entry.value for name, entry in described.result().items()}

    def alter(self, topic, settings):
        wanted = {name: str(value) for name, value in settings.items()}
        entries = [
            ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
            for name, value in wanted.items()
        ]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        results(self.admin.incremental_alter_configs([resource]))
        wait_until(lambda: self.settings_of(topic).items() >= wanted.items())
        self.await_applied()

    def send(self, topic, values, key=None, partition=0, **fields):
        self.send_pairs(topic, [(key, value) for value in values], partition=partition, **fields)

    def send_pairs(self, topic, pairs, **fields):
        """Checks that Kafka took each key and value."""
        errors = []
        fields["on_delivery"] = lambda error, _: errors.append(error)
        for key, value in pairs:
            self.producer.produce(topic, encode(value), encode(key), **fields)
        assert self.producer.flush(DEADLINE_S) == 0 and not any(errors), errors

    def consumer(self, group):
        return Consumer({**self.settings, "group.id": group, "enable.partition.eof": True})

    def read(self, topic):
        """Every message, as (partition, key, value). Nothing may be writing."""
        consumer, unread, found = self.consumer("unused"), set(self.partitions(topic)), []
        consumer.assign([TopicPartition(topic, each, OFFSET_BEGINNING) for each in unread])

        def is_read():
            for message in consumer.consume(100000, 0.05):
                if message.error():
                    unread.discard(message.partition())
                else:
                    found.append((message.partition(), message.key(), message.value()))
            return not unread

        wait_until(is_read)
        consumer.close()
        return found

    def kept(self, topic):
        """What compaction would leave, by key."""
        last = {key: value for _, key, value in self.read(topic)}
        return {key: value for key, value in last.items() if value is not None}

    def values(self, topic):
        return [json.loads(value) for _, _, value in self.read(topic)]

    def committed(self, group, topic):
        consumer = self.consumer(group)
        places = consumer.committed([TopicPartition(topic, p) for p in self.partitions(topic)])
        consumer.close()
        return sum(max(place.offset, 0) for place in places)

    def own(self, definition):
        """The definition, with its topics, groups and name made unique."""
        if isinstance(definition, list):
            return [self.own(each) for each in definition]
        if not isinstance(definition, dict):
            return definition
        return {
            key: value + self.suffix
            if key in ("topic", "monitor", "group", "name")
            else self.own(value)
            for key, value in definition.items()
        }
