"""Inbound and outbound connectors and the monitor, on a real broker."""

import base64
import json
import shutil
import subprocess

import pytest
from confluent_kafka import Producer
from support.pipelines import EXAMPLES, example, parse_lines, piped, rows, run
from support.running import Running

NOON = "2020-01-01T12:00:00Z"


def to_the_end(topics, name):
    definition = topics.own(example(name))
    definition["source"]["consumer_timeout"] = 1
    return definition


def test_the_mapping_and_outbound_examples(on_kafka, topics):
    topic = topics.create("vehicle-positions", 2)
    fix = {"time": NOON, "gps": {"lon": 1, "lat": 2, "kmh": 30}}
    at_limit = json.dumps(fix).ljust(200 * 1024)
    topics.send(topic, [at_limit, at_limit + " ", b"\xff\xfe"], {"vehicle": 7})
    topics.send(topic, [fix, None], {"vehicle": 8}, 1)
    definition = to_the_end(topics, "inbound-mapping")
    definition["source"]["max_size"] = "200KiB"
    log = run(on_kafka, definition).stderr
    assert rows(on_kafka, "fleet") == [f"7,{NOON},30.0,POINT (1 2)"]
    assert "partition 0, offset 1: the payload has 204801 bytes, and max_size is 204800" in log
    large, binary = topics.values(f"vehicle-positions-dead{topics.suffix}")
    assert (large["payload"], large["key"]) == (at_limit + " ", '{"vehicle": 7}')
    assert base64.b64decode(binary["payload_base64"]) == b"\xff\xfe"
    assert topics.committed(f"geowake-fleet{topics.suffix}", topic) == 5

    run(on_kafka, to_the_end(topics, "outbound-topic"))
    out = sorted(topics.values(f"fleet-geojson{topics.suffix}"), key=lambda each: each["id"])
    assert out[0] == {
        "type": "Feature",
        "id": "7",
        "geometry": {"type": "Point", "coordinates": [1, 2]},
        "properties": {"dtg": NOON, "speed": 30},
    }
    assert [each["properties"].get("event") for each in out] == [None, None, "delete"]


def test_the_measurements_example(on_kafka, topics, tmp_path):
    shutil.copy(EXAMPLES / "convert-payload.js", tmp_path)
    payloads = [
        {"car": "MyCar", "at": "2020-01-01T11:00:00Z", "position": {"lat": 2, "lon": 1}},
        {"at": NOON},
        {"car": "MyCar", "at": NOON, "fuel": {"percent": 5}},
    ]
    topics.send(topics.create("car-telemetry"), payloads)
    log = run(on_kafka, to_the_end(topics, "inbound-measurements")).stderr
    assert rows(on_kafka, "cars") == [f"MyCar,{NOON},5.0,POINT (1 2)"]
    assert "warning: MyCar is low on fuel" in log
    (letter,) = topics.values(f"car-telemetry-dead{topics.suffix}")
    assert "names no car (convert-payload.js, line 2)" in letter["reason"]


def reader(topic, brokers, **fields):
    source = {"topic": topic, "group": topic, "brokers": brokers, "consumer_timeout": 1}
    return piped(source={**source, **fields})


def test_the_initial_position_counts_only_for_a_new_group(geowake, topics, brokers):
    topic = topics.create("t")
    topics.send(topic, [1])
    latest = reader(topic, brokers, initial_position="latest")
    assert run(geowake, latest).records == []
    topics.send(topic, [2])
    assert run(geowake, latest).records == [2]
    assert run(geowake, reader(topic, brokers, initial_position="earliest")).records == []


def test_without_auto_commit_the_position_stays(geowake, topics, brokers):
    topic = topics.create("t")
    topics.send(topic, [1])
    for _ in range(2):
        assert run(geowake, reader(topic, brokers, auto_commit=False)).records == [1]


def test_nothing_is_committed_when_the_output_fails(geowake, topics, brokers):
    topic = topics.create("t")
    topics.send(topic, [1, 2])
    failing = {**reader(topic, brokers), "sinks": {"file": "/dev/full"}}
    assert "No space left" in run(geowake, failing, status=1).stderr
    assert run(geowake, reader(topic, brokers)).records == [1, 2]


def test_records_that_retention_took_are_reported(geowake, topics, brokers):
    topic = topics.create("t")
    topics.send(topic, [1])
    assert run(geowake, reader(topic, brokers)).records == [1]
    topics.send(topic, [2, 3])
    topics.drop_before(topic, 2)
    result = run(geowake, reader(topic, brokers), status=1)
    assert result.records == [3] and "retention removed" in result.stderr


def test_a_missing_topic_is_named_and_not_created(geowake, topics, brokers):
    topic = f"absent{topics.suffix}"
    assert f"cannot find the topic {topic}" in run(geowake, reader(topic, brokers), status=1).stderr
    assert topics.partitions(topic) == []


def test_ids_go_where_java_would_put_them(geowake, topics, brokers):
    ours, theirs = topics.create("ours", 5), topics.create("theirs", 5)
    sink = {"topic": ours, "brokers": brokers}
    run(geowake, piped({"map": {"$id": "n"}}, sinks=sink), [{"n": n} for n in range(40)])
    producer = Producer({"bootstrap.servers": brokers, "partitioner": "murmur2"})
    for n in range(40):
        producer.produce(theirs, f'{{"fid":"{n}"}}', str(n))
    producer.flush()
    assert sorted(topics.read(ours)) == sorted(topics.read(theirs))


def test_a_record_that_the_topic_would_refuse_costs_no_other(geowake, topics, brokers):
    topic = topics.create("t", config={"max.message.bytes": 2000, "cleanup.policy": "compact"})
    records = [{"$id": n, "text": "x" * 900} for n in range(50)]
    records += [{"$id": "big", "text": "x" * 2000}, {"text": "no id"}]
    definition = piped(
        {"script": {"command": ["cat"]}},
        sinks={"topic": topic, "brokers": brokers},
        dead_letters={"file": "-"},
    )
    large, keyless = run(geowake, definition, records).records
    assert "bytes" in large["reason"] and "compacted" in keyless["reason"]
    assert len(topics.read(topic)) == 50


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_two_processes_share_a_group_and_lose_nothing_when_one_ends(on_kafka, topics, ending):
    topic, out = topics.create("in", 4), topics.create("out", 2)
    definition = piped(
        source={"topic": topic, "group": topic, "kafka": {"session.timeout.ms": 6000}},
        sinks=[{"topic": out}, {"file": "-"}],
        checkpoint="100ms",
    )
    sent = 0

    def send(count):
        nonlocal sent
        for partition in range(4):
            topics.send(topic, range(sent, sent + count), partition=partition)
            sent += count

    # The one that ends never reports to the group of its own accord, so its offsets lag.
    with (
        Running(on_kafka, {**definition, "checkpoint": "1h"}) as one,
        Running(on_kafka, definition) as other,
    ):
        one.wait_until(lambda: all("reading 2 of" in r.err.read_text() for r in (one, other)))
        send(500)
        assert not set(one.take(1000)) & set(other.take(1000))
        send(5000)
        getattr(one, ending)()
        send(500)
        other.wait_until(lambda: topics.committed(topic, topic) == sent)
        other.stop()
    assert sorted(topics.values(out)) == list(range(sent))


def test_a_state_larger_than_a_record_is_restored_and_then_forgotten(on_kafka, topics):
    topic = topics.create("t")
    window = {"assigner": "tumbling", "size": "1h", "type": "event_time", "allowed_lateness": "1h"}
    window |= {"watermark_column": "t", "key": "k", "aggregates": {"n": "count"}}
    records = [{"t": NOON, "k": f"{n:0100}"} for n in range(12000)]
    definition = piped({"window": window}, source={"topic": topic, "group": topic})
    topics.send(topic, records)
    with Running(on_kafka, {**definition, "checkpoint": "100ms"}) as first:
        first.wait_until(lambda: topics.committed(topic, topic) == len(records))
    topics.send(topic, records)
    definition["source"]["consumer_timeout"] = 1
    assert [each["n"] for each in run(on_kafka, definition).records] == [2] * len(records)
    states = f"{on_kafka.env['GEOWAKE_CATALOG']}-jobs"
    last = {key: value for _, key, value in topics.read(states)}
    assert any(key.endswith(b"/2") for key in last)
    assert all(value is None for key, value in last.items() if key.endswith(b"/2"))


def test_the_monitor_shows_what_arrives_in_one_partition(on_kafka, topics):
    topic = topics.create("t", 3)
    topics.send(topic, ["before"], partition=1)
    words = ["monitor", topic, "--partition", 1, "--limit", 2, "--duration", "1m"]
    with on_kafka.start(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as monitor:
        assert "sampling" in monitor.stderr.readline()
        for partition in range(3):
            topics.send(topic, [{"p": partition}, b"\xff"], "k", partition)
        first, second = parse_lines(monitor.stdout.read())
    assert (first["offset"], first["key"], first["value"]) == (1, "k", {"p": 1})
    assert (second["partition"], second["value_base64"], monitor.returncode) == (1, "/w==", 0)
    assert on_kafka("monitor", topic, "--duration", "200ms").stdout == ""
    assert "has no partition 3" in on_kafka("monitor", topic, "--partition", 3, status=1).stderr


def test_the_monitor_shows_timestamps_as_they_are(on_kafka, topics):
    topic = topics.create("t", config={"retention.ms": -1})
    for time_ms in 1577880001000, 1577880000000:
        topics.producer.produce(topic, "v", timestamp=time_ms)
    topics.producer.flush()
    lines = on_kafka("monitor", topic, "--earliest", "--limit", 2, "--duration", "1m").stdout
    assert [each["time"] for each in parse_lines(lines)] == ["2020-01-01T12:00:01Z", NOON]


def test_the_monitor_example(on_kafka, topics):
    topics.send(topics.create("vehicle-positions"), ["a", "b", "c"])
    records = run(on_kafka, topics.own(example("monitor"))).records
    assert [each["value"] for each in records] == ["a", "b"]
