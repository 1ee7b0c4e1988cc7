"""What can befall the topic of the type `ships` on Kafka."""

import re

from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from support.server import DEADLINE_S


def topic_of_ships(geowake):
    return re.search(r"test-\S+-ships-\w+", geowake("describe", "ships").stdout)[0]


def settings(geowake):
    return {"bootstrap.servers": geowake.env["GEOWAKE_BROKERS"]}


def drop_records_before(geowake, offset):
    admin = AdminClient(settings(geowake))
    for done in admin.delete_records([TopicPartition(topic_of_ships(geowake), 0, offset)]).values():
        done.result()


def open_transaction(geowake):
    """No reader gets past it until the producer that is returned ends it."""
    topic = topic_of_ships(geowake)
    producer = Producer({**settings(geowake), "transactional.id": topic})
    producer.init_transactions(DEADLINE_S)
    producer.begin_transaction()
    producer.produce(topic, None, "z")
    producer.flush(DEADLINE_S)
    return producer
