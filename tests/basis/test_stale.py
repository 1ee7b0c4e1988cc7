"""Readers that cannot read: the broker is silent, or they are stopped themselves."""

import fcntl
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import pairwise

import pyarrow
import pytest
import requests
from basis import ways
from support.brokers import plain_broker
from support.events import Events
from support.features import ITEMS, found
from support.mishaps import open_transaction
from support.programs import Geowake
from support.running import Running
from support.server import DEADLINE_S, Server, wait_until
from support.stopping import stopped

EXPIRY_S = 3
SPEC = ("--spec", "dtg:Date,*geom:Point", "--time", "dtg")


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    # A pause must not fence it, since it would then name no broker to the next test's clients.
    broker = plain_broker(tmp_path_factory.mktemp("broker"), "broker.session.timeout.ms=600000\n")
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()


@pytest.fixture(scope="module")
def brokers(broker):
    """In place of the one that all tests share, since these pause it."""
    return broker.address


def now():
    return datetime.now(UTC)


def test_an_outage_gives_the_last_known_state_and_its_time(broker, on_kafka):
    on_kafka("create", "ships", *SPEC, "--expire", "6s")
    with Server(on_kafka) as server, ways.python_ships(on_kafka) as ships, ships.live() as view:
        events = Events(server)
        events.snapshot()
        server.request("PUT", f"{ITEMS}/a", json={"type": "Feature", "geometry": None})
        view.sync()
        with stopped(broker.pid()):
            paused_at = now()
            time.sleep(7)
            assert found(server) == ["a"]
            for marks in ways.http_marks(server, ways.STATE_PATHS):
                assert datetime.fromisoformat(marks.pop("asOf")) <= paused_at
                assert not marks
            assert ways.python_marks(lambda: view.query()) == {"asOf"}
            assert view.basis.as_of <= paused_at
            assert events.next()[0] == "change"
            event, basis = events.next()
            assert (event, set(basis)) == ("basis", {"whole", "asOf"})
        assert sorted([events.next(), events.next()]) == [
            ("basis", {"whole": True}),
            ("remove", {"id": "a", "cause": "expiry"}),
        ]
        wait_until(lambda: not ways.marks(server.get(ITEMS)))
        assert found(server) == []


def test_requests_in_an_outage_do_not_wait_for_the_broker_one_after_another(broker, on_kafka):
    on_kafka("create", "ships", *SPEC)
    on_kafka("put", "ships", "a", "POINT (1 1)", "dtg=2020-01-01")
    on_kafka("query", "ships")
    # In turn they would take far longer than a client's deadline.
    count = DEADLINE_S
    with Server(on_kafka, "--timeout", "2s") as server, ThreadPoolExecutor(count) as pool:
        url = f"{server.url}/collections/ships/history?to=2020-01-02"
        requests.get(url, timeout=DEADLINE_S).raise_for_status()
        with stopped(broker.pid()):
            answers = list(pool.map(lambda _: requests.get(url, timeout=DEADLINE_S), range(count)))
    assert [set(ways.marks(each)) for each in answers] == [{"asOf"}] * count
    assert {each.status_code for each in answers} == {200}


def test_the_past_in_an_outage_is_stale(broker, on_kafka):
    on_kafka("create", "ships", *SPEC)
    on_kafka("put", "ships", "a", "POINT (1 1)", "dtg=2020-01-01")
    on_kafka("query", "ships")
    with stopped(broker.pid()):
        for words in (("query", "ships", "--at"), ("track", "ships", "a", "--line", "--to")):
            result = on_kafka(*words, "2020-01-02", "--timeout", "500ms", "--format", "geojson")
            assert ways.said(result.stderr) == {"asOf"}
            assert set(ways.members(json.loads(result.stdout))) == {"asOf"}


def test_an_open_transaction_makes_answers_stale(on_kafka):
    on_kafka("create", "ships", *SPEC)
    on_kafka("put", "ships", "a", "POINT (1 1)")
    other = open_transaction(on_kafka)
    on_kafka("put", "ships", "b", "POINT (1 1)")
    written_at = now()
    with Server(on_kafka) as server:
        as_of = wait_until(lambda: ways.marks(server.get(ITEMS)).get("asOf"))
        assert datetime.fromisoformat(as_of) < written_at
        assert ways.command_marks(on_kafka, "query", "ships") == {"asOf"}
        other.abort_transaction(DEADLINE_S)
        wait_until(lambda: not ways.marks(server.get(ITEMS)))
        assert found(server) == ["a", "b"]


def report(send, seconds):
    """Gives the times, from before the first report to after the last."""
    times = [time.monotonic()]
    while times[-1] < times[0] + seconds:
        send()
        times.append(time.monotonic())
        time.sleep(0.1)
    return times


def silences(times):
    """How often a slow machine may really have let the feature run out."""
    return sum(later - earlier > EXPIRY_S / 2 for earlier, later in pairwise(times))


@pytest.mark.parametrize("log", ["embedded", "kafka"])
def test_a_stopped_reader_expires_nothing_that_went_on_reporting(tmp_path, log, request):
    brokers = request.getfixturevalue("brokers") if log == "kafka" else ""
    geowake = Geowake(tmp_path / "data", brokers)
    geowake(
        "create", "ships", "--spec", "*geom:Point", "--expire", f"{EXPIRY_S}s", "--partitions", 3
    )
    geowake("create", "ports", "--spec", "*geom:Polygon")
    geowake("put", "ports", "P", "POLYGON ((0 0, 2 0, 2 2, 0 2, 0 0))")
    stage = {"source": {"type": "ships"}, "stages": [{"fence": {"fences": "ports"}}]}
    fix = pyarrow.table({"fid": ["a"], "lon": [1.0], "lat": [1.0]})
    out = tmp_path / "heard"

    def heard():
        return [json.loads(line)["event"] for line in out.read_text().split("\n")[:-1]]

    with (
        out.open("w") as file,
        geowake.start("listen", "ships", "--format", "geojsonl", stdout=file) as listener,
        Running(geowake, {"name": "test", **stage, "sinks": {"file": "-"}}) as run,
        ways.python_ships(geowake) as ships,
    ):
        try:
            times = []
            while not (heard() and run.lines()):
                times += report(lambda: ships.write(fix), 0.2)
            with ExitStack() as stops:
                # One that was stopped with a file's lock would hold up the writer.
                with ExitStack() as locks:
                    for path in geowake.data.rglob("*.sqlite-lock"):
                        fcntl.flock(locks.enter_context(path.open()), fcntl.LOCK_EX)
                    stops.enter_context(stopped(listener.pid))
                    stops.enter_context(stopped(run.process.pid))
                times += report(lambda: ships.write(fix), EXPIRY_S + 2)
            times += report(lambda: ships.write(fix), 0.5)
            wait_until(lambda: heard()[-1] == "expired")
            run.wait_until(lambda: run.lines()[-1]["event"] == "exit")
        finally:
            listener.kill()
        assert heard().count("expired") <= 1 + silences(times)
        assert len(run.lines()) <= 2 + 2 * silences(times)


def test_a_slow_run_over_the_past_expires_nothing_after_what_it_read(geowake):
    geowake("create", "ships", "--spec", "*geom:Point", "--expire", f"{EXPIRY_S}s")
    geowake("create", "ports", "--spec", "*geom:Polygon")
    geowake("put", "ports", "P", "POLYGON ((0 0, 2 0, 2 2, 0 2, 0 0))")
    fixes = pyarrow.table({"fid": range(5000), "lon": [1.0] * 5000, "lat": [1.0] * 5000})
    with ways.python_ships(geowake) as ships:
        times = [time.monotonic()]
        ships.write(fixes)
    with geowake.start("fence", "ships", "--fences", "ports", stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        times.append(time.monotonic())
        time.sleep(EXPIRY_S + 0.5)  # It waits for room in the pipe.
        events = run.stdout.read()
    assert events.count(",enter,") == 5000
    assert silences(times) or ",exit," not in events


def test_a_silent_broker_closes_no_window(broker, on_kafka, topics):
    topic = topics.create("fixes")
    window = {"assigner": "tumbling", "size": "1s", "type": "event_time", "key": "$id"}
    window |= {
        "watermark_column": "t",
        "allowed_lateness": 1,
        "idle": "1s",
        "aggregates": {"n": "count"},
    }
    definition = {"name": topic, "source": {"topic": topic}, "stages": [{"window": window}]}
    with Running(on_kafka, {**definition, "sinks": {"file": "-"}, "checkpoint": "1h"}) as run:
        topics.send(topic, [{"t": f"2020-01-01T00:00:0{t}Z"} for t in (0, 2)], key="a")
        assert run.take()[0]["window_start"] == "2020-01-01T00:00:00Z"
        time.sleep(0.5)  # For it to learn that it has read all.
        with stopped(broker.pid()):
            before = len(run.lines())
            time.sleep(4)
            assert len(run.lines()) == before
        assert run.take()[0]["window_start"] == "2020-01-01T00:00:02Z"
