"""A broker loses the end of its logs, as in a power cut at replication 1.

A broker takes seconds to start, so the stories share two power cuts: each yields to wait for one.
"""

import ctypes
import json
import sqlite3
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

import pytest
from confluent_kafka import Consumer, TopicPartition
from faults.machines import VALUE, Follower, Listener, Machine, named, run_pipeline
from support.brokers import plain_broker
from support.server import DEADLINE_S, Server, wait_until
from support.stopping import stopped
from support.topics import Topics, topic_of

KEPT, LOST = named("kept", 10), named("lost", 10)
NOTICE = "Kafka has lost offsets 10 to 19 of partition 0"


class Disk:
    """Loses, at the next power cut, what a topic has taken since it was last synced."""

    def __init__(self, folder):
        self.folder = folder
        self.sizes = {}

    def sync(self, topic):
        for log in self.folder.glob(f"{topic}-[0-9]/*.log"):
            self.sizes[log] = log.stat().st_size

    def cut(self):
        for log, size in self.sizes.items():
            with log.open("r+b") as file:
                file.truncate(size)
            for pattern in ("*index", "*.snapshot"):
                for derived in log.parent.glob(pattern):
                    derived.unlink()
        self.sizes = {}


def begin(machine, disk, *options):
    topic = machine.create(*options)
    machine.write(KEPT)
    disk.sync(topic)
    machine.write(LOST)
    return topic


def assert_reported(machine, *spans):
    for command, label in (("status", "lost by Kafka:"), ("verify", "differs from Kafka")):
        lines = [line for line in machine(command, "cars").stdout.splitlines() if label in line]
        assert len(lines) == len(spans), lines
        assert all(f"offsets {span}" in line for span, line in zip(spans, lines, strict=True))


def stopped_history(count, machine, disk):
    begin(machine, disk)
    assert machine.ids() == KEPT + LOST
    assert_reported(machine)
    yield
    new = named("new", count)
    if new:
        machine.write(new)
    assert NOTICE in machine("query", "cars").stderr
    assert machine.ids() == machine.versions() == KEPT + LOST + new
    assert_reported(machine, "10 to 19")
    stranger = machine.another()
    assert stranger.ids() == KEPT + new
    assert_reported(stranger)


def erased_records_lie_around_the_fork(machine, disk):
    begin(machine, disk)
    machine.ids()
    machine("erase", "cars", *KEPT[8:], *LOST[:2])
    yield
    new = named("new", 30)
    machine.write(new)
    assert machine.ids() == machine.versions() == KEPT[:8] + LOST[2:] + new
    assert_reported(machine, "10 to 27")
    machine("erase", "cars", KEPT[0], LOST[2], new[0])
    assert machine.versions() == KEPT[1:8] + LOST[3:] + new[1:]


def verify_is_the_first_to_look(machine, disk):
    begin(machine, disk)
    machine.ids()
    yield
    assert "has lost offsets 10 to 19" in machine("verify", "cars").stdout


def adopted_history(machine, disk):
    topic = machine.create()
    machine.write(KEPT)
    older, stranger, heir = (machine.another() for _ in range(3))
    older.ids()
    disk.sync(topic)
    machine.write(LOST)
    before, after = (machine.data.with_name(name) for name in ("before", "after"))
    machine("backup", before, "cars")
    yield
    new = named("new", 5)
    machine.write(new)
    machine("backup", after, "cars")
    assert stranger.ids() == KEPT + new
    for file in (before, after):
        assert "did not read the same" in stranger("restore", file, status=1).stderr
    machine.write(["newer"])
    for taker, file in ((older, after), (heir, before)):
        taker("restore", file)
        assert taker.versions() == [*KEPT, *LOST, *new, "newer"]
        assert_reported(taker, "10 to 19")
        taker("restore", after)


def seal_pages(path):
    """Gives each page its checksum, so that damage within it reaches the reader."""
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    xxh3.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
    xxh3.restype = ctypes.c_uint64
    pages = bytearray(path.read_bytes())
    for number, start in enumerate(range(0, len(pages), 4096), 1):
        b, a = divmod(xxh3(bytes(pages[start : start + 4080]), 4080, number), 2**32)
        struct.pack_into("<4I", pages, start + 4080, a, b, -(2 * a + b) % 2**32, -(a + b) % 2**32)
    path.write_bytes(pages)


def damage_is_named_by_kafkas_offsets(machine, disk):
    begin(machine, disk)
    machine.ids()
    yield
    machine.write(["new"])
    machine.ids()
    (history,) = machine.data.glob("kafka/*/*-cars-*.sqlite")
    with closing(sqlite3.connect(history)) as db, db:
        db.execute("UPDATE segments SET data = x'00' WHERE id = (SELECT max(id) FROM segments)")
    seal_pages(history)
    assert "partition 0, offsets 10 to 10," in machine("history", "cars", status=1).stderr


def running_view(count, machine, disk):
    topic = machine.create()
    with Listener(machine) as listener:
        machine.write(KEPT)
        disk.sync(topic)
        machine.write(LOST)
        listener.hear(KEPT + LOST)
        wait_until(lambda: "20 records" in machine("verify", "cars").stdout)
        new = named("new", count)
        with stopped(listener.process.pid):
            yield
            machine.another().write(new)
        listener.hear(KEPT + LOST + new)
        listener.wait_for_notice(NOTICE)
    assert machine.versions() == KEPT + LOST + new
    assert_reported(machine, "10 to 19")


def server_that_wrote_the_lost_records(machine, disk):
    topic = machine.create()
    with Server(machine) as server:

        def put(name):
            feature = {"type": "Feature", "geometry": None}
            return server.session.put(
                f"{server.url}/collections/cars/items/{name}", json=feature
            ).ok

        def served():
            return sorted(f["id"] for f in server.get("/collections/cars/items").json()["features"])

        put("a")
        disk.sync(topic)
        for name in "bcd":
            put(name)
        wait_until(lambda: served() == list("abcd"))
        yield
        server.session.close()
        assert put("e") or put("e")  # The broker refuses a producer whose records it has lost.
        wait_until(lambda: served() == list("abcde"))
    assert machine.versions() == list("abcde")


def server_that_checks_labels(options, machine, disk):
    topic = machine.create("--partitions", 2)

    def hide(ids):
        rows = "id,n,lon,lat\n" + "".join(f"{each},0,1,2\n" for each in ids)
        machine("ingest", "cars", "-", "--id", "id", "--label", "navy", stdin=rows)

    with Server(machine, *options) as server:

        def assert_refused(ids):
            for each in ids:
                feature = {"type": "Feature", "geometry": None}
                server.request("PUT", f"/collections/cars/items/{each}", 403, json=feature)

        hide(KEPT)
        for cut in ("first", "second"):
            disk.sync(topic)
            hide(named(f"lost-{cut}", 30))
            assert_refused(named(f"lost-{cut}", 3))
            yield
            server.session.close()
            hide(named(cut, 8))
            assert_refused(KEPT + named(cut, 8))


def twice_with_partitions(machine, disk):
    """The second loss reaches back past the first. The history is indexed in between."""
    topic = machine.create("--partitions", 3)
    many = named("many", 5000)
    with Listener(machine) as listener:
        machine.write(KEPT)
        disk.sync(topic)
        first_sync = dict(disk.sizes)
        machine.write(LOST)
        disk.sync(topic)
        machine.write(many)
        listener.hear(KEPT + LOST + many)
        machine.ids()
        yield
        machine.write(named("new", 20))
        listener.hear(KEPT + LOST + many + named("new", 20))
        machine.ids()
        disk.sizes |= {log: size for log, size in first_sync.items() if topic in str(log)}
        yield
        machine.write(named("newer", 40))
        machine("delete", "cars", "lost00")
        written = sorted(KEPT + LOST + many + named("new", 20) + named("newer", 40))
        listener.hear(written)
        listener.hear(["lost00"], "removed")
    assert machine.versions() == written
    assert machine.ids() == [each for each in written if each != "lost00"]
    assert machine("verify", "cars").stdout.count("differs from Kafka") == 6
    assert machine.another().ids() == KEPT + named("newer", 40)

    embedded = machine.twin(GEOWAKE_BROKERS="")
    embedded("restore", *machine.data.glob("kafka/*/*-cars-*.sqlite"))
    embedded.write(named("restored", 5000))
    assert run_pipeline(embedded) == sorted(written + named("restored", 5000))
    embedded("verify", "cars")


def pipeline(count, history_reads, machine, disk):
    begin(machine, disk)
    assert run_pipeline(machine) == KEPT + LOST
    yield
    machine.write(named("new", count))
    if history_reads:
        assert machine.ids() == KEPT + named("new", count)
    assert run_pipeline(machine) == named("new", count)
    machine.write(["last"])
    assert run_pipeline(machine) == ["last"]
    assert machine.versions() == KEPT + ["last"] + named("new", count)
    assert_reported(machine, "10 to 19")


def bad_record(machine, disk):
    """Its place must lead to it in Kafka."""
    begin(machine, disk)
    path, letters = machine.data.with_suffix(".json"), machine.data.with_suffix(".jsonl")
    definition = {
        "name": "copy",
        "source": {"type": "cars", "consumer_timeout": "200ms"},
        "sinks": [{"file": "-"}],
        "dead_letters": {"file": str(letters)},
    }
    path.write_text(json.dumps(definition))
    machine("run", path)
    yield
    machine.topics().send(topic_of(machine, "cars"), [b"\x93junk"], "bad", 0)
    assert "copy: partition 0, offset 10: " in machine("run", path).stderr
    assert json.loads(letters.read_text())["offset"] == 10


def pipeline_that_began_at_the_end(machine, disk):
    begin(machine, disk)
    assert run_pipeline(machine, initial_position="latest") == []
    yield
    machine.write(named("new", 15))
    assert run_pipeline(machine, initial_position="latest") == named("new", 15)


def fence_run(machine, disk):
    def assert_enters(ids):
        words = ("fence", "cars", "--fences", "zones", "--follow", "--from", "-1h")
        with Follower(machine, *words, "--format", "geojsonl") as run:
            run.wait_until(lambda: len(run.lines()) >= len(ids))
            run.process.terminate()
            assert run.process.wait(DEADLINE_S) == 0
            assert sorted(line["properties"]["feature"] for line in run.lines()) == ids

    machine("create", "zones", "--spec", "*geom:Polygon")
    machine("put", "zones", "z", "POLYGON ((0 0, 5 0, 5 5, 0 5, 0 0))")
    begin(machine, disk)
    assert_enters(KEPT + LOST)
    yield
    machine.write(named("new", 15))
    assert_enters(named("new", 15))


def catalog(machine, disk):
    machine.create()
    disk.sync(machine.env["GEOWAKE_CATALOG"])
    machine("create", "lost", "--spec", "*geom:Point")
    with Server(machine) as server:

        def listed():
            return sorted(each["id"] for each in server.get("/collections").json()["collections"])

        assert listed() == ["cars", "lost"]
        with stopped(server.process.pid):
            yield
            machine.another()("create", "new", "--spec", "*geom:Point")
        server.session.close()
        wait_until(lambda: listed() == ["cars", "new"])


def send_with_old_stamps(machine, topic, ids, value_of=lambda _: VALUE):
    pairs = [(each, value_of(each)) for each in ids]
    machine.topics().send_pairs(topic, pairs, timestamp=1_600_000_000_000)


def stamps_that_tell_nothing(count, machine, disk):
    topic = machine.create()
    machine.configure(topic, {"message.timestamp.type": "CreateTime"})
    send_with_old_stamps(machine, topic, KEPT)
    disk.sync(topic)
    send_with_old_stamps(machine, topic, LOST)
    assert run_pipeline(machine) == machine.ids() == KEPT + LOST
    yield
    send_with_old_stamps(machine, topic, named("new", count))
    assert machine.versions() == KEPT + LOST + named("new", count)
    assert run_pipeline(machine) == named("new", count)
    assert_reported(machine, "10 to 19")


def restart_that_loses_nothing(machine, disk):
    topic = machine.create()
    with Listener(machine) as listener:
        machine.write(KEPT)
        listener.hear(KEPT)
        disk.sync(topic)
        yield
        machine.write(["new"])
        listener.hear([*KEPT, "new"])
    assert machine.versions() == [*KEPT, "new"]
    assert_reported(machine)


def topic_refilled_with_the_old_stamps(count, machine, disk):
    topic = machine.create()
    machine.configure(topic, {"message.timestamp.type": "CreateTime"})
    send_with_old_stamps(machine, topic, KEPT)
    assert machine.ids() == KEPT
    disk.sync(topic)
    yield
    topics = machine.topics()
    topics.delete(topic)
    topics.create_exactly(topic, config={"retention.ms": "-1"})
    send_with_old_stamps(machine, topic, named("impostor", count))
    assert "made again" in machine("query", "cars", status=1).stderr
    assert machine.ids("--at", "2021-01-01") == KEPT


def connector(machine, **source):
    """Gives a plain topic, and the words that read it."""
    topic = f"plain-{machine.env['GEOWAKE_CATALOG']}"
    machine.topics().create_exactly(topic, config={"retention.ms": "-1"})
    path = machine.data.with_suffix(".json")
    source = {"topic": topic, **source}
    path.write_text(json.dumps({"name": topic, "source": source, "sinks": [{"file": "-"}]}))
    return topic, ("run", path)


def group_of(machine, name):
    return Consumer({"bootstrap.servers": machine.env["GEOWAKE_BROKERS"], "group.id": name})


def send_json(machine, topic, ids):
    send_with_old_stamps(machine, topic, ids, lambda each: json.dumps({"fid": each}))


def assert_read_again(ids, new, log):
    """Offset 8 is the latest of the records that a connector remembers and Kafka still has."""
    assert ids == KEPT[9:] + new
    assert "Kafka has lost records of partition 0, which was read up to offset 19" in log


def stopped_connector(count, machine, disk, position="earliest"):
    topic, words = connector(machine, consumer_timeout="200ms", initial_position=position)

    def run():
        result = machine(*words)
        return [json.loads(line)["fid"] for line in result.stdout.splitlines()], result.stderr

    send_json(machine, topic, KEPT)
    disk.sync(topic)
    send_json(machine, topic, LOST)
    assert run()[0] == (KEPT + LOST if position == "earliest" else [])
    yield
    send_json(machine, topic, named("new", count))
    ids, log = run()
    assert_read_again(ids, named("new", count), log)
    send_json(machine, topic, ["last"])
    ids, log = run()
    assert ids == ["last"] and "has lost" not in log


def connector_whose_offset_is_moved(machine, disk):
    """Its metadata stays, as in a mirror of the cluster. That is no loss."""
    topic, words = connector(machine, consumer_timeout="200ms")
    send_json(machine, topic, KEPT)
    of_offset_5 = f" @5 {1_600_000_000_000:x} abc000004"
    with closing(group_of(machine, topic)) as group:
        group.commit(offsets=[TopicPartition(topic, 0, 9, of_offset_5)], asynchronous=False)
    disk.sync(topic)
    yield
    assert [json.loads(line)["fid"] for line in machine(*words).stdout.splitlines()] == KEPT[9:]


def running_connector(count, machine, disk):
    topic, words = connector(machine, kafka={"session.timeout.ms": "300000"})
    send_json(machine, topic, KEPT)
    disk.sync(topic)
    send_json(machine, topic, LOST)
    with Follower(machine, *words) as run:

        def read_until(last):
            run.wait_until(lambda: last in (line["fid"] for line in run.lines()))
            return [line["fid"] for line in run.lines()]

        assert read_until(LOST[-1]) == KEPT + LOST
        with closing(group_of(machine, topic)) as group:
            places = [TopicPartition(topic, 0)]
            wait_until(lambda: group.committed(places, DEADLINE_S)[0].offset == 20)
        new = named("new", count)
        with stopped(run.process.pid):
            yield
            send_json(machine, topic, new)
        send_json(machine, topic, ["last"])
        assert_read_again(read_until("last")[20:], [*new, "last"], run.err.read_text())


REGROWTH = {"less": 5, "exactly": 10, "more": 15}
STORIES = {
    "erased": erased_records_lie_around_the_fork,
    "stopped_history_not_regrown": partial(stopped_history, 0),
    **{
        f"{story.__name__}_regrown_{name}": partial(story, count)
        for story in (
            stopped_history,
            running_view,
            stamps_that_tell_nothing,
            stopped_connector,
            running_connector,
        )
        for name, count in REGROWTH.items()
    },
    "connector_that_began_at_the_end": partial(stopped_connector, 15, position="latest"),
    "labels": partial(server_that_checks_labels, []),
    "labels_of_other_partitions": partial(server_that_checks_labels, ["--only-partitions", "0"]),
    "refilled_exactly": partial(topic_refilled_with_the_old_stamps, 10),
    "refilled_longer": partial(topic_refilled_with_the_old_stamps, 15),
    "pipeline_alone": partial(pipeline, 10, False),
    "pipeline_after_the_history": partial(pipeline, 15, True),
    **{
        story.__name__: story
        for story in (
            verify_is_the_first_to_look,
            adopted_history,
            damage_is_named_by_kafkas_offsets,
            server_that_wrote_the_lost_records,
            twice_with_partitions,
            pipeline_that_began_at_the_end,
            bad_record,
            connector_whose_offset_is_moved,
            fence_run,
            catalog,
            restart_that_loses_nothing,
        )
    },
}


@pytest.fixture(scope="module")
def endings(tmp_path_factory):
    """Each story's last step, which is a future."""
    broker = plain_broker(tmp_path_factory.mktemp("broker"))
    address = broker.address
    disk = Disk(broker.folder / "data")
    with ExitStack() as stack:
        stack.callback(broker.kill)
        broker.start()
        going, steps = {}, {}
        for name, story in STORIES.items():
            going[name] = story(Machine(tmp_path_factory.mktemp(name) / "data", address), disk)
            stack.callback(going[name].close)
        while True:
            with ThreadPoolExecutor(4) as pool:
                steps |= {name: pool.submit(next, story, True) for name, story in going.items()}
            going = {
                name: story
                for name, story in going.items()
                if not steps[name].exception() and not steps[name].result()
            }
            if not going:
                return steps
            broker.stop()
            disk.cut()
            broker.start()
            await_leaders(address)


def await_leaders(address):
    topics = Topics(address)
    wait_until(
        lambda: all(
            partition.leader >= 0
            for topic in topics.admin.list_topics(timeout=DEADLINE_S).topics.values()
            for partition in topic.partitions.values()
        )
    )
    topics.await_applied()


@pytest.mark.parametrize("story", STORIES)
def test_no_new_record_is_skipped(endings, story):
    endings[story].result()
