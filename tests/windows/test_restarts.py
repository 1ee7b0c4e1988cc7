"""Windows over types and topics: restarts, idle partitions and shared groups."""

import json
import uuid
import zlib

import pytest
from confluent_kafka import Consumer, TopicPartition
from support.programs import SOURCE_DIR, Geowake
from support.running import Running
from support.server import DEADLINE_S
from windows import oracle

PARTITIONS = 4


def test_the_example_goes_on_after_a_stop(geowake):
    example = SOURCE_DIR / "schemas" / "examples" / "window.json"
    geowake("create", "buses", "--spec", "dtg:Date,speed:Double,*geom:Point", "--time", "dtg")

    def put(minute, x, speed):
        time = f"dtg=2020-01-01T08:{minute:02}:00Z"
        geowake("put", "buses", "2610", f"POINT ({x} 0)", time, f"speed={speed}")

    put(1, 0, 1)
    put(6, 0, 9.5)
    put(7, 0, 3)
    with Running(geowake, example) as run:
        assert run.take()[0]["window_end"] == "2020-01-01T08:05:00Z"
        run.stop()
    put(8, 0.001, 4)
    put(12, 0.002, 0)
    put(13, 0.002, 0)
    with Running(geowake, example) as run:
        (result,) = run.take()
    assert (result["key"], result["fixes"], result["top_speed"]) == ("2610", 3, 9.5)
    assert result["metres"] == pytest.approx(1.5 * 111.319, abs=0.01)


def test_distance_on_a_floor_plan_into_a_type(geowake):
    geowake("create", "carts", "--spec", "*geom:Point", "--crs", "local")
    for place in ("0 0", "3 4", "3 10"):
        geowake("put", "carts", "a", f"POINT ({place})")
    window = {
        "assigner": "tumbling",
        "size": "3660d",
        "type": "processing_time",
        "aggregates": {"metres": "distance"},
    }
    definition = {
        "name": "carts",
        "source": {"type": "carts", "consumer_timeout": 1},
        "stages": [{"map": {"place": "geom"}}, {"window": window}],
        "sinks": {"type": "totals", "spec": "metres:Double"},
    }
    with Running(geowake, definition) as run:
        assert run.process.wait(DEADLINE_S) == 0, run.err.read_text()
    assert geowake("query", "totals").stdout == "fid,metres\nall,11.0\n"


class Feed:
    """A topic whose last partition stays empty."""

    def __init__(self, brokers, topics, tmp_path):
        self.brokers, self.topics, self.folder = brokers, topics, tmp_path
        self.topic = topics.create("windows", PARTITIONS)
        self.group = Consumer({"bootstrap.servers": brokers, "group.id": self.topic})
        self.sent = 0

    def send(self, records):
        """In parts of less than the lateness, as a partition whose turn is late counts as idle."""
        for first in range(0, len(records), 250):
            for record in records[first : first + 250]:
                key = record["bus"].encode()
                partition = zlib.crc32(key) % (PARTITIONS - 1)
                self.topics.producer.produce(self.topic, json.dumps(record), key, partition)
            assert self.topics.producer.flush(DEADLINE_S) == 0
        self.sent += len(records)

    def is_committed(self):
        partitions = [TopicPartition(self.topic, each) for each in range(PARTITIONS)]
        return sum(max(p.offset, 0) for p in self.group.committed(partitions)) == self.sent

    def readers(self):
        """How many members of the group have partitions."""
        group = self.topics.admin.describe_consumer_groups([self.topic])[self.topic].result()
        return sum(bool(member.assignment.topic_partitions) for member in group.members)

    def run(self, window):
        """Each process is a machine of its own."""
        machine = Geowake(self.folder / uuid.uuid4().hex, self.brokers)
        machine.env["GEOWAKE_CATALOG"] = f"{self.topic}-catalog"
        kafka = {"session.timeout.ms": "6000", "heartbeat.interval.ms": "500"}
        definition = {
            "name": self.topic,
            "source": {"topic": self.topic, "group": self.topic, "kafka": kafka},
            "stages": {"window": window},
            "sinks": {"file": "-"},
            "checkpoint": "200ms",
        }
        return Running(machine, definition)


@pytest.fixture
def feed(brokers, topics, tmp_path):
    feed = Feed(brokers, topics, tmp_path)
    yield feed
    feed.group.close()


def closers(records, lateness):
    """Records that close every earlier window of their partitions."""
    time_ms = max(record["t"] for record in records) + (lateness + 3600) * 1000
    return [{**records[0], "bus": f"bus{bus}", "t": time_ms} for bus in range(12)]


def has_all(results, wanted):
    return {oracle.identity(result, ["fid"]) for result in results} >= set(wanted)


def by_bus(record):
    return [(record["bus"],)]


@pytest.mark.parametrize("key", ["$id", "bus"])
def test_open_windows_survive_kill_9(feed, key):
    # While the test waits, idle time must not use up the lateness.
    window = oracle.window(120, 40, lateness=300, key=key, idle="200ms")
    records = oracle.make_records(3, 4000, 5000)
    wanted, _ = oracle.expected(records, 120, 40, 300, by_bus)
    feed.send(records[:2000])
    with feed.run(window) as first:
        first.take()
        feed.send(records[2000:2001])  # Its checkpoint comes after that result.
        first.wait_until(feed.is_committed)
        feed.send(records[2001:3000])
        first.kill()
        before = first.lines()
    feed.send(records[3000:] + closers(records, 300))
    with feed.run(window) as second:
        second.wait_until(lambda: has_all(before + second.lines(), wanted))
        after = second.lines()
    oracle.check(before + after, wanted, ["fid"])
    assert oracle.identity(before[0], ["fid"]) not in {oracle.identity(r, ["fid"]) for r in after}


def test_a_group_shares_windows_and_takes_over_those_of_a_dead_member(feed):
    window = oracle.window(120, lateness=30, key="$id", idle="1h")
    records = oracle.make_records(4, 3000, 5000)
    wanted, _ = oracle.expected(records, 120, None, 30, by_bus)
    with feed.run(window) as one, feed.run(window) as other:
        one.wait_until(lambda: feed.readers() == 2)
        feed.send(records[:1500])
        one.take(), other.take()
        one.wait_until(feed.is_committed)
        one.kill()
        assert not {r["key"] for r in one.lines()} & {r["key"] for r in other.lines()}
        feed.send(records[1500:] + closers(records, 30))
        other.wait_until(lambda: has_all(one.lines() + other.lines(), wanted))
        oracle.check(one.lines() + other.lines(), wanted, ["fid"])


def test_a_key_that_spans_partitions_has_one_reader_and_a_standby(feed):
    window = oracle.window(120, lateness=300, key="route", idle="200ms")
    records = [r for r in oracle.make_records(5, 1500, 5000) if r["route"] is not None]
    for number, record in enumerate(records):  # Between partitions, a tie has no order.
        record["t"] = oracle.START_MS + number * 300
    wanted, _ = oracle.expected(records, 120, None, 300, lambda record: [(str(record["route"]),)])
    with feed.run(window) as one, feed.run(window) as other:

        def standby():
            logs = {run: run.err.read_text().splitlines() or [""] for run in (one, other)}
            return next((run for run in logs if "cannot be shared" in logs[run][-1]), None)

        heir = one.wait_until(standby)
        reader = one if heir is other else other
        feed.send(records[:1400])
        reader.take()
        assert not heir.lines()
        reader.stop()
        feed.send(records[1400:])
        feed.send(closers(records, 300))
        heir.wait_until(lambda: has_all(one.lines() + other.lines(), wanted))
        oracle.check(one.lines() + other.lines(), wanted, ["fid"])


def test_the_last_window_closes_when_every_partition_is_idle(feed):
    feed.send([{"bus": "a", "t": oracle.START_MS}])
    with feed.run(oracle.window(1, lateness=1, aggregates={"n": "count"}, idle="100ms")) as run:
        assert run.take()[0]["n"] == 1
