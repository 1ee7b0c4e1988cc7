"""The catalog's note that a type has labels."""

from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from support.server import wait_until
from support.topics import topic_of

OLDEST_CATALOG_MS = 1200  # Of a running writer.


def first_stamp_ms(topics, topic, text):
    with closing(topics.consumer("unused")) as consumer:
        consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
        while True:
            (message,) = wait_until(lambda: consumer.consume(1, 0.05))
            if not message.error() and text in message.value():
                return message.timestamp()[1]


def test_a_label_waits_also_for_a_note_that_another_process_has_just_made(on_kafka, topics):
    on_kafka("create", "ships", "--spec", "*geom:Point")
    catalog = on_kafka.env["GEOWAKE_CATALOG"]
    with on_kafka.start("put", "ships", "first", "POINT (1 1)", "--label", "navy"):
        first_stamp_ms(topics, catalog, b'"labels":"some"')
        on_kafka("put", "ships", "second", "POINT (1 1)", "--label", "navy")
    notes = [note for note in topics.values(catalog) if note["labels"] == "some"]
    written_ms = first_stamp_ms(topics, topic_of(on_kafka, "ships"), b"navy")
    assert written_ms >= min(note["noted_ms"] for note in notes) + OLDEST_CATALOG_MS
