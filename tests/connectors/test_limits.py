"""Clusters that cap what a topic takes. TopicPolicy.java says which topics get which caps."""

import pyarrow
import pytest
from confluent_kafka.admin import AclOperation, ResourcePatternType, ResourceType
from support.pipelines import piped
from support.running import Running
from support.secure_broker import configured
from support.server import Server
from support.topics import topic_of

MIB = 1 << 20
SPEC = "text:String,*geom:Point"


@pytest.fixture
def store(broker, tmp_path):
    def named(word, settings=""):
        geowake = configured(tmp_path, broker.password_login() + settings)
        geowake.env["GEOWAKE_CATALOG"] += f"-{word}"
        return geowake

    return named


def ingest(geowake, sizes):
    """Gives the ids that arrived, and the reasons for the rest. An id is its place in `sizes`."""
    rows = "".join(f"{id},{'x' * size},1,2\n" for id, size in enumerate(sizes))
    result = geowake(
        "ingest", "notes", "-", "--id", "id", stdin=f"id,text,lon,lat\n{rows}", status=1
    )
    lines = geowake("query", "notes", "--columns", "geom").stdout.splitlines()[1:]
    return sorted(int(line.split(",")[0]) for line in lines), result.stderr


@pytest.mark.parametrize("form", [[], ["--wire", "geomesa"]])
def test_a_type_works_within_the_cap_and_a_larger_feature_is_refused_alone(broker, store, form):
    geowake = store("capped")
    geowake(
        "create", "notes", "--spec", SPEC + ";geomesa.kafka.topic='capped-mesa'" * bool(form), *form
    )
    topic = topic_of(geowake, "notes")
    arrived, said = ingest(geowake, [10, 8 * MIB - 1000, 8 * MIB, 10, 7 * MIB, 7 * MIB, 10])
    assert arrived == [0, 1, 3, 4, 5, 6]
    assert f"over the limit of {8 * MIB} for the topic {topic}" in said
    geowake("alter", "notes", "--retention", "2d")
    settings = broker.topics.settings_of(topic)
    assert (settings["retention.ms"], settings["max.message.bytes"]) == ("172800000", str(8 * MIB))
    assert settings["message.timestamp.type"] == "LogAppendTime"


def test_a_frame_with_a_row_over_the_cap_writes_nothing(broker, tmp_path):
    import geowake

    frame = pyarrow.table({"id": ["a", "b", "c"], "text": ["x", "x" * 8 * MIB, "x"]})
    with geowake.Store(tmp_path, brokers=broker.address, catalog="capped-frames") as store:
        notes = store.create("notes", SPEC)
        with pytest.raises(geowake.InvalidError, match=f"row 1: .* limit of {8 * MIB}"):
            notes.write(frame, geometry="none")
        assert notes.count() == 0


def test_a_cluster_that_keeps_its_own_sizes(store):
    geowake = store("strict")
    assert "own retention.bytes holds" in geowake("create", "notes", "--spec", SPEC).stderr
    arrived, said = ingest(geowake, [10, 2 * MIB, 10])
    assert arrived == [0, 2] and "over the limit of 1048588" in said


def test_a_cap_on_retention_is_never_accepted_unasked(store):
    geowake = store("brief")
    assert (
        "asks to keep records for ever"
        in geowake("create", "notes", "--spec", SPEC, status=1).stderr
    )
    geowake("create", "notes", "--spec", SPEC, "--retention", "30d")
    error = geowake("alter", "notes", "--retention", "31d", status=1).stderr
    assert "That retention.ms is not allowed" in error
    assert "30d" in geowake("describe", "notes").stdout


def test_batches_keep_within_a_limit_that_was_lowered(broker, store):
    geowake = store("open")
    geowake("create", "notes", "--spec", SPEC)
    broker.topics.alter(topic_of(geowake, "notes"), {"max.message.bytes": 20000})
    arrived, said = ingest(geowake, [1000] * 5000 + [20000, 19000])
    assert arrived == [*range(5000), 5001] and "over the limit of 20000" in said


def test_a_writer_that_is_open_follows_the_limit(broker, store):
    geowake = store("open")
    geowake("create", "notes", "--spec", SPEC)

    def put(size, status=None):
        feature = {"type": "Feature", "geometry": None, "properties": {"text": "x" * size}}
        return server.request("PUT", "/collections/notes/items/a", status, json=feature)

    with Server(geowake) as server:
        put(10)
        broker.topics.alter(topic_of(geowake, "notes"), {"max.message.bytes": 100000})
        assert "over the limit of 100000" in put(200000, 400).text
        put(90000)
        broker.topics.alter(topic_of(geowake, "notes"), {"max.message.bytes": 300000})
        put(200000)
    assert geowake("history", "notes", "--count").stdout == "3\n"


def test_an_account_that_may_not_read_the_limit(broker, store):
    geowake = store("capped")
    geowake("create", "notes", "--spec", SPEC)
    topic = ResourceType.TOPIC, topic_of(geowake, "notes"), ResourcePatternType.LITERAL
    broker.allow_only(topic, "fleet", AclOperation.READ, AclOperation.WRITE)
    arrived, said = ingest(geowake, [10, 7 * MIB, 9 * MIB, 10, 9 * MIB, 7 * MIB])
    assert arrived == [0, 1, 3, 5]
    assert "over the limit of the topic" in said
    broker.topics.alter(topic[1], {"max.message.bytes": 20000})
    assert "max.request.size says the same" in ingest(geowake, [1000] * 5000)[1]


def test_the_client_s_own_limit_is_named(store):
    geowake = store("open", "max.request.size=50000")
    geowake("create", "notes", "--spec", SPEC)
    arrived, said = ingest(geowake, [49000, 50000, 10])
    assert arrived == [0, 2] and "limit of 50000" in said and "max.request.size" in said


def test_a_connector_s_topics_and_saved_state_keep_within_the_cap(broker, store):
    geowake = store("capped", "max.request.size=4000")
    source, out = broker.topics.create("in"), f"capped-out{broker.topics.suffix}"
    window = {"assigner": "tumbling", "size": "1h", "key": "bus", "aggregates": {"n": "count"}}
    window |= {"type": "event_time", "watermark_column": "t", "allowed_lateness": 1}
    definition = piped(
        {"window": window}, source={"topic": source, "group": out}, sinks={"topic": out}
    )
    broker.topics.send(source, [{"bus": bus, "t": "2020-01-01T00:00:00Z"} for bus in range(1000)])
    with Running(geowake, {**definition, "checkpoint": "50ms"}) as first:
        first.wait_until(lambda: "connected to" in first.err.read_text())
        first.wait_until(lambda: broker.topics.committed(out, source) == 1000)
        first.stop()
    broker.topics.send(source, [{"bus": 0, "t": "2020-01-02T00:00:00Z"}])
    with Running(geowake, definition) as second:
        second.wait_until(lambda: len(broker.topics.read(out)) == 1000)
    assert broker.topics.settings_of(out)["max.message.bytes"] == str(8 * MIB)
