"""Object views on a real broker."""

import json
import uuid

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from objects import plant
from support.programs import Geowake
from support.running import Running


def read(run, consumer, count):
    messages = []

    def has_enough():
        messages.extend(m for m in consumer.consume(count - len(messages), 0.1) if not m.error())
        return len(messages) == count

    run.wait_until(has_enough)
    return [
        (m.partition(), json.loads(m.key()), m.value() and json.loads(m.value())) for m in messages
    ]


def test_topics_keys_discards_and_tombstones(brokers, topics, tmp_path):
    geowake = Geowake(tmp_path / "data", brokers)
    plant.build(geowake)
    unique = uuid.uuid4().hex[:12]
    own, shared = f"All_Stations_{unique}", topics.create("shared", 3)
    views = [
        {**plant.stations(transport=["Kafka", "monitor"]), "view": f"All Stations {unique}"},
        plant.stations(transport="kafka", topic=shared),
    ]
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": unique})
    consumer.assign([TopicPartition(shared, each, OFFSET_BEGINNING) for each in range(3)])
    with Running(geowake, views) as run:
        messages = read(run, consumer, 3 + 2)
        firsts = {partition: value for partition, _, value in reversed(messages)}
        assert [firsts[each]["type"] for each in range(3)] == ["discard"] * 3
        run.take(3)
        geowake("delete", "Station", "station1")
        partition, key, value = next(m for m in messages if m[1].get("id") == "station1")
        assert (value["view"], value["val"]) == ("Stations", {"lane": 1, "cars": ["car1"]})
        assert read(run, consumer, 1) == [(partition, key, None)]

        run.take()
        consumer.assign([TopicPartition(own, 0, OFFSET_BEGINNING)])
        published = [{"key": key, "value": value} for _, key, value in read(run, consumer, 4)]
        assert [{"stream": f"ObjectView__{own}", **each} for each in published] == run.lines()
        run.stop()
    consumer.close()
    topics.delete(own)
