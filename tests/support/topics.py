"""Topics of a test's own, through another client."""

import json
import re
import uuid

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
)
from support.server import DEADLINE_S, wait_until


def encode(value):
    return value if value is None or isinstance(value, bytes | str) else json.dumps(value)


def topic_of(geowake, type_name):
    return re.search(r"^topic:? +(\S+)", geowake("describe", type_name).stdout, re.M | re.I)[1]


class Topics:
    """Every name ends in `suffix`, and those topics are deleted by `close`."""

    def __init__(self, brokers):
        self.settings = {"bootstrap.servers": brokers, "log_level": 2}
        self.suffix = f"-{uuid.uuid4().hex[:12]}"
        self.admin = AdminClient(self.settings)
        self.producer = Producer({**self.settings, "enable.idempotence": True})

    def close(self):
        names = [name for name in self.admin.list_topics().topics if self.suffix in name]
        for deleted in self.admin.delete_topics(names).values() if names else []:
            deleted.result()

    def partitions(self, topic):
        return list(self.admin.list_topics(topic).topics[topic].partitions)

    def create(self, name, partitions=1, config=None):
        topic = name + self.suffix
        self.admin.create_topics([NewTopic(topic, partitions, config=config or {})])[topic].result()
        wait_until(lambda: len(self.partitions(topic)) == partitions)
        return topic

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
        self.admin.incremental_alter_configs([resource])[resource].result()
        wait_until(lambda: self.settings_of(topic).items() >= wanted.items())

    def send(self, topic, values, key=None, partition=0):
        for value in values:
            self.producer.produce(topic, encode(value), encode(key), partition)
        assert self.producer.flush(DEADLINE_S) == 0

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
