"""Jobs that are killed at random moments. GEOWAKE_TEST_KILLS=200 gives the full trial."""

import collections
import json
import os
import random
import signal
import time

import pytest
from confluent_kafka.admin import ConfigResource
from support.pipelines import run
from support.running import Running

KILLS = int(os.environ.get("GEOWAKE_TEST_KILLS", "3"))
EVENTS = "event:String,feature:String,fence:String,time:Date,reason:String,*geom:Point"
BUSES = 40
# A replay gives other records than the run that was killed.
FICKLE = """
import random
def transform(record, context):
    count = random.randint(1, 3)
    return [{"$id": str(random.random()), "n": record["n"], "of": count} for _ in range(count)]
"""


@pytest.fixture
def machines(on_kafka, topics, tmp_path):
    """Two data directories of one store. Its groups drop a dead member as soon as they may."""
    broker = ConfigResource("broker", str(next(iter(topics.admin.list_topics().brokers))))
    settings = topics.admin.describe_configs([broker])[broker].result()
    timeout_ms = max(1000, int(settings["group.min.session.timeout.ms"].value))
    path = tmp_path / "kafka.properties"
    path.write_text(f"session.timeout.ms={timeout_ms}\nheartbeat.interval.ms=100\n")
    on_kafka.env["GEOWAKE_KAFKA_CONFIG"] = str(path)
    other = type(on_kafka)(tmp_path / "other")
    other.env = on_kafka.env | {"GEOWAKE_DATA": str(other.data)}
    return [on_kafka, other]


def kill_often(machines, definition, feed, kills=KILLS):
    """A line on standard output is followed by its commit, so that is when the kills come."""
    chance = random.Random(7)
    for number in range(kills):
        feed()
        with Running(machines[number % len(machines)], definition) as running:
            if "topic" in definition["source"]:  # Another member has read that.
                running.wait_until(lambda: "connected to" in running.err.read_text())
                feed()
            running.take()
            if chance.random() < 0.5:
                running.taken = len(running.lines())
                feed()
                running.take()
            time.sleep(chance.random() ** 2 * 0.1)


def finish(geowake, definition):
    run(geowake, definition | {"source": definition["source"] | {"consumer_timeout": "300ms"}})


def versions(geowake, name):
    lines = geowake("history", name, "--format", "geojsonl").stdout.splitlines()
    return [json.loads(line) for line in lines]


def fence_job(name, topic):
    events = {"type": name, "spec": EVENTS, "time": "time", "partitions": 2}
    return {
        "name": name,
        "source": {"type": "buses"},
        "stages": {"fence": {"fences": "zones"}},
        "sinks": [
            {"file": "-"},
            events,
            {"topic": topic} if topic else events | {"type": f"{name}2"},
        ],
    }


def check_fence_job(machines, topics):
    geowake, chance, seconds = machines[0], random.Random(1), iter(range(1600000000, 1700000000))
    geowake("create", "zones", "--spec", "*geom:Geometry")
    for name, x in ("west", 0), ("east", 2):
        geowake("put", "zones", name, f"POLYGON (({x} 0, {x + 3} 0, {x + 3} 3, {x} 3, {x} 0))")
    geowake("create", "buses", "--spec", "dtg:Date,*geom:Point", "--time", "dtg", "--partitions", 3)

    def feed():
        lines = ["id,dtg,lon,lat"]
        for second in [next(seconds) for _ in range(5)]:
            stamp = time.strftime("%FT%TZ", time.gmtime(second))
            lines += [f"{bus},{stamp},{chance.uniform(-2, 7):.3f},1.5" for bus in range(BUSES)]
        geowake("ingest", "buses", "-", "--id", "id", stdin="\n".join(lines))

    def outputs(name):
        topic = topics and topics.create(name, 4)
        if name == "killed":
            kill_often(machines, fence_job(name, topic), feed)
        finish(geowake, fence_job(name, topic))
        in_order = collections.defaultdict(list)
        for _, key, value in topics.read(topic) if topics else []:
            in_order[key].append(value)
        types = [name] if topics else [name, f"{name}2"]
        return in_order, [sorted(map(json.dumps, versions(machines[-1], each))) for each in types]

    killed, unbroken = outputs("killed"), outputs("unbroken")
    assert len(unbroken[1][0]) > KILLS * BUSES
    assert killed == unbroken
    if topics:
        assert sum(map(len, killed[0].values())) == len(killed[1][0])
    print(f"{KILLS} kills, {len(killed[1][0])} events")


def test_a_fence_job_on_two_machines_leaves_the_events_of_an_unbroken_run(machines, topics):
    check_fence_job(machines, topics)


def test_so_does_one_that_writes_two_types_of_the_embedded_log(geowake):
    check_fence_job([geowake], None)


def test_members_that_share_a_topic_fence_one_that_was_frozen(machines, topics):
    source, copy, sent = topics.create("numbers", 4), topics.create("copy", 2), []

    def feed():
        for partition in range(4):
            numbers = range(len(sent), len(sent) + 20)
            topics.send(source, [{"n": n} for n in numbers], partition=partition)
            sent.extend(numbers)

    def is_all_copied():
        return len({each["n"] for each in topics.values(copy)}) == len(sent)

    definition = {
        "name": f"fickle{topics.suffix}",
        "source": {"topic": source},
        "stages": {"script": {"python": FICKLE}},
        "sinks": [{"file": "-"}, {"type": "kept", "spec": "n:Long,of:Long"}, {"topic": copy}],
    }
    with Running(machines[0], definition) as frozen:
        feed()
        frozen.take(len(sent))
        feed()
        frozen.wait_until(lambda: any(line["n"] >= 80 for line in frozen.lines()))
        frozen.process.send_signal(signal.SIGSTOP)
        with Running(machines[1], definition) as successor:
            feed()
            successor.wait_until(is_all_copied)
            frozen.process.send_signal(signal.SIGCONT)
            frozen.wait_until(lambda: "reading 2 of its 4" in frozen.err.read_text())
            feed()
            successor.wait_until(is_all_copied)
            frozen.kill()
            # Each of these can take Kafka's whole timeout for a transaction.
            kill_often(machines[:1], definition, feed, KILLS // 20)
    finish(machines[1], definition)
    kept, copied = versions(machines[0], "kept"), topics.values(copy)
    assert sorted(each["id"] for each in kept) == sorted(each["fid"] for each in copied)
    counts = collections.Counter(each["n"] for each in copied)
    assert sorted(counts) == sent and all(counts[each["n"]] == each["of"] for each in copied)


def test_of_two_machines_that_share_measurements_one_merges_them_all(machines, topics):
    source = topics.create("measurements", 2)
    sink = {"subjects": "cars", "auto_create": True, "spec": "dtg:Date,a:Long,b:Long"}
    definition = {"name": source, "source": {"topic": source}, "sinks": sink | {"time": "dtg"}}
    definition["dead_letters"] = {"type": "dead", "spec": "reason:String"}

    def says(running, words):
        return words in running.err.read_text().rpartition("connected to")[2]

    with Running(machines[0], definition) as first:
        first.wait_until(lambda: says(first, "reading 2 of"))
        with Running(machines[1], definition) as second:
            second.wait_until(lambda: says(first, "reading 0 of") or says(second, "reading 0 of"))
            for partition, name in enumerate("ab"):
                record = {"ingestionId": f"car${name}", "value": 1, "date": 1600000000 + partition}
                topics.send(source, [record, {}], key=name, partition=partition)
                second.wait_until(lambda n=partition: len(versions(machines[0], "dead")) > n)
    finish(machines[0], definition)
    merged = [each["properties"] for each in versions(machines[0], "cars")]
    assert [(each["a"], each["b"]) for each in merged] == [(1, None), (1, 1)]
    assert len(versions(machines[0], "dead")) == 2
