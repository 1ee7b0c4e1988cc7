"""What can befall the topic of the type `ships` on Kafka."""

from confluent_kafka import Producer
from support.server import DEADLINE_S
from support.topics import Topics, topic_of


def drop_records_before(geowake, offset):
    Topics(geowake.env["GEOWAKE_BROKERS"]).drop_before(topic_of(geowake, "ships"), offset)


def open_transaction(geowake):
    """No reader gets past it until the producer that is returned ends it."""
    topic = topic_of(geowake, "ships")
    brokers = geowake.env["GEOWAKE_BROKERS"]
    producer = Producer({"bootstrap.servers": brokers, "transactional.id": topic})
    producer.init_transactions(DEADLINE_S)
    producer.begin_transaction()
    producer.produce(topic, None, "z")
    assert producer.flush(DEADLINE_S) == 0
    return producer
