"""A clock jumps a year, ahead or back, for one write."""

import os
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
from confluent_kafka import Producer
from faults.machines import Listener, Machine, named, with_faketime
from support.brokers import plain_broker
from support.server import DEADLINE_S, Server, wait_until
from support.topics import Topics

AHEAD, BACK = "+365d", "-365d"
MANY = named("many", 5000)  # Enough to be indexed, and so to be pruned.


class Clock:
    """That of the programs which are started with `env`."""

    def __init__(self, path, **settings):
        self.path = path
        self.set("+0")
        self.env = with_faketime(FAKETIME_TIMESTAMP_FILE=str(path), **settings)

    def set(self, offset):
        self.path.with_suffix(".new").write_text(offset)
        self.path.with_suffix(".new").replace(self.path)


@pytest.fixture
def embedded(tmp_path):
    return Machine(tmp_path / "data")


def at(offset, machine):
    return machine.twin(**with_faketime(FAKETIME=offset))


def state(machine, *options):
    return {row["fid"]: int(row["n"]) for row in machine.rows("query", "cars", *options)}


def assert_dated_today(machine):
    for row in machine.rows("history", "cars"):
        assert abs(datetime.fromisoformat(row["time"]) - datetime.now(UTC)) < timedelta(hours=1)
    machine("verify", "cars")


@pytest.mark.parametrize(
    ("offset", "before"), [(AHEAD, []), (AHEAD, MANY), (BACK, MANY)], ids=["first", "ahead", "back"]
)
def test_one_write_under_a_wrong_clock_changes_no_other(embedded, offset, before):
    embedded.create("--retention", "1d", "--partitions", 2)
    if before:
        embedded.write(before)
        embedded.write(before)
    at(offset, embedded).write("ab", 1)
    embedded.write("bc", 2)
    expected = dict.fromkeys(before, 0) | {"a": 1, "b": 2, "c": 2}
    assert state(embedded) == state(embedded, "--at", "now") == expected
    assert len(embedded.versions()) == 2 * len(before) + 4
    assert_dated_today(embedded)


def test_pruning_waits_until_later_records_confirm_the_time(embedded):
    embedded.create("--retention", "1d")
    embedded.write(MANY)
    embedded.write(MANY)
    at(AHEAD, embedded)("alter", "cars", "--retention", "2d")
    at(AHEAD, embedded).write("a")
    assert len(embedded.versions()) == 2 * len(MANY) + 1
    at("+8762h", embedded).write("a")
    assert "earliest time held" in embedded("query", "cars", "--at", "-1h", status=1).stderr


def test_a_running_view_lets_the_feature_expire(embedded):
    embedded.create("--expire", "2s")
    with Listener(embedded) as listener:
        at(AHEAD, embedded).write("a")
        listener.hear("a", "expired")


def test_a_view_whose_own_clock_jumps_comes_back(embedded, tmp_path):
    clock = Clock(tmp_path / "clock", FAKETIME_NO_CACHE="1")
    embedded.create("--expire", "1h")
    embedded.write("a")
    machine = embedded.twin(**clock.env)
    with Server(machine) as server:

        def served():
            features = server.get("/collections/cars/items").json()["features"]
            return {each["id"]: each["properties"]["n"] for each in features}

        assert served() == {"a": 0}
        clock.set(AHEAD)
        machine.write("bc", 1)
        wait_until(lambda: served() == {"b": 1, "c": 1})
        clock.set("+0")
        machine.write("b", 2)
        wait_until(lambda: served() == {"a": 0, "b": 2, "c": 1})
        clock.set("+2h")
        wait_until(lambda: served() == {})
    assert_dated_today(embedded)


@pytest.fixture(scope="module")
def jumping_broker(tmp_path_factory):
    """Its address, and a way to move its clock for a while."""
    folder = tmp_path_factory.mktemp("broker")
    broker = plain_broker(folder)
    address = broker.address
    clock = Clock(folder / "clock", FAKETIME_CACHE_DURATION="1")

    def move(offset, days):
        clock.set(offset)

        def has_moved():
            stamps = []
            producer.produce(probe, on_delivery=lambda _, sent: stamps.append(sent.timestamp()[1]))
            assert producer.flush(DEADLINE_S) == 0
            return round((stamps[0] / 1000 - time.time()) / 86400) == days

        wait_until(has_moved)

    @contextmanager
    def moved(offset):
        move(offset, int(offset[:-1]))
        try:
            yield
        finally:
            move("+0", 0)

    try:
        with mock.patch.dict(os.environ, clock.env):
            broker.start()
        probe = Topics(address).create("clock", config={"message.timestamp.type": "LogAppendTime"})
        producer = Producer({"bootstrap.servers": address})
        yield address, moved
    finally:
        broker.kill()


def test_a_brokers_clock_jumps(jumping_broker, tmp_path):
    address, moved = jumping_broker
    machine = Machine(tmp_path / "data", address)
    machine.create("--expire", "1h")
    machine.write("a")
    running, meanwhile = machine.another(), machine.another()
    with Listener(running) as listener:
        with moved(AHEAD):
            machine.write("bc", 1)
            assert state(meanwhile) == {"a": 0, "b": 1, "c": 1}
            assert state(meanwhile, "--at", "now") == {"a": 0, "b": 1, "c": 1}
        machine.write("b", 2)
        with moved(BACK):
            machine.write("a", 3)
        listener.hear("abbc")
    for reader in (machine, running, meanwhile):
        assert state(reader) == state(reader, "--at", "now") == {"a": 3, "b": 2, "c": 1}
        assert state(reader, "--at", "+2h") == {}
        assert_dated_today(reader)
