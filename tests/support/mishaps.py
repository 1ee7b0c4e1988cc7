"""What can befall the topic of the type `ships` on Kafka."""

from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from support.server import DEADLINE_S
from support.topics import topic_of


def settings(geowake):
    return {"bootstrap.servers": geowake.env["GEOWAKE_BROKERS"]}


def drop_records_before(geowake, offset):
    admin = AdminClient(settings(geowake))
    for done in admin.delete_records(
        [TopicPartition(topic_of(geowake, "ships"), 0, offset)]
    ).values():
        done.result()


def open_transaction(geowake):
    """No reader gets past it until the producer that is returned ends it."""
    topic = topic_of(geowake, "ships")
    producer = Producer({**settings(geowake), "transactional.id": topic})
    producer.init_transactions(DEADLINE_S)
    producer.begin_transaction()
    producer.produce(topic, None, "z")
    producer.flush(DEADLINE_S)
    return producer
