"""Types of events, through the commands, HTTP and Python."""

import json
import time
from datetime import datetime, timedelta, timezone

import pytest
from basis import ways
from faults.machines import Machine
from support.events import Events
from support.features import ITEMS, found, ids, pages
from support.mishaps import drop_records_before
from support.server import Server, wait_until
from support.topics import topic_of

from fence import harbour

HELD = 100_000
START = datetime(2020, 1, 1, tzinfo=timezone.utc)
SPEC = "n:Integer,time:Date,*geom:Point"
EVENT_SPEC = "event:String,feature:String,time:Date,*geom:Point"


def at(second):
    return (START + timedelta(seconds=second)).strftime("%Y-%m-%dT%H:%M:%SZ")


def evicted_through(second):
    return {"eventsFrom": at(second).replace("Z", ".001Z")}


def load(geowake, numbers):
    rows = "".join(f"e{n},{n},{at(n)},{n % 100},1\n" for n in numbers)
    geowake("ingest", "ships", "-", stdin="id,n,time,lon,lat\n" + rows)


def is_of_events(geowake, name):
    return "its ids never repeat" in geowake("describe", name).stdout


def held_by(server):
    summary = server.get("/map/layers/ships")
    return summary.json()["features"], ways.marks(summary)


@pytest.fixture
def crowded(geowake):
    """Ten events more than a live view holds."""
    geowake("create", "ships", "--spec", SPEC, "--time", "time", "--events")
    load(geowake, range(HELD + 10))
    return geowake


def test_queries_give_every_event_though_the_server_holds_only_the_newest(crowded):
    result = crowded("query", "ships", "--count")
    assert (int(result.stdout), result.stderr) == (HELD + 10, "")
    with Server(crowded) as server:
        assert held_by(server) == (HELD, evicted_through(9))
        assert server.get(ITEMS, params={"limit": 1}).json()["numberMatched"] == HELD + 10
        oldest = pages(server, ITEMS, filter="n < 12", limit=5)
        assert sorted(i for page in oldest for i in ids(page)) == sorted(f"e{n}" for n in range(12))
        assert found(server, bbox="2.5,0,3.5,2", datetime=f"../{at(200)}") == ["e103", "e3"]
        answers = ways.http_marks(server, [f"{ITEMS}/e0"])
        tile = server.get("/collections/ships/tiles/0/0/0", params={"filter": "n = 0"})
        assert b"e0" in tile.content
        past = server.get("/map/layers/ships/rows", params={"at": at(0)})
        assert [row["id"] for row in past.json()] == ["e0"]
        assert [*answers, ways.marks(tile), ways.marks(past)] == [{}] * 5
        assert "extent" not in server.get("/collections/ships").json()

        server.request("DELETE", f"{ITEMS}/e0")
        server.request("DELETE", f"{ITEMS}/e0", 404)
        server.get(f"{ITEMS}/e0", 404)

        crowded("alter", "ships", "--no-events")
        wait_until(lambda: held_by(server) == (HELD + 9, {}))
        crowded("alter", "ships", "--events")
        wait_until(lambda: held_by(server) == (HELD, evicted_through(9)))
        crowded("clear", "ships")
        wait_until(lambda: held_by(server) == (0, {}))


def test_a_stream_says_what_it_lacks_and_tells_of_every_new_event(geowake):
    geowake("create", "ships", "--spec", SPEC, "--time", "time", "--events")
    load(geowake, range(HELD))
    with Server(geowake) as server:
        events = Events(server, filter="n < 2")
        assert set(events.snapshot()) == {"e0", "e1"}
        load(geowake, [HELD])
        assert dict(events.next() for _ in range(2)) == {
            "remove": {"id": "e0", "cause": "expiry"},
            "basis": {"whole": False, **evicted_through(0)},
        }
        load(geowake, [-5])
        assert [(kind, data["id"]) for kind, data in (events.next(), events.next())] == [
            ("change", "e-5"),
            ("remove", "e-5"),
        ]
        later = Events(server, filter="n < 2")
        assert [later.next() for _ in range(3)][-1] == (
            "ready",
            {"features": 1, **evicted_through(0)},
        )


def test_python_says_that_a_live_view_has_only_the_newest(crowded):
    with ways.python_ships(crowded) as ships:
        assert ships.count() == HELD + 10
        with ships.live() as view:
            assert ways.python_marks(lambda: view.query("n < 12")) == {"eventsFrom"}
            assert view.basis.events_from == START + timedelta(seconds=9, milliseconds=1)
        with ships.live(all_events=True) as view:
            wait_until(lambda: view.basis.whole)  # A slow load leaves it stale for a moment.
            assert view.count() == HELD + 10


def test_into_declares_a_new_type_and_leaves_an_existing_one(geowake):
    harbour.create(geowake)
    harbour.fix(geowake, "a", 0, harbour.IN)
    fence = ("fence", "buses", "--fences", "districts", "--into", "visits")
    geowake(*fence)
    assert is_of_events(geowake, "visits")
    geowake("alter", "visits", "--no-events")
    geowake(*fence)
    assert not is_of_events(geowake, "visits")


FENCE = {"fence": {"fences": "districts"}}
WINDOW = {"assigner": "tumbling", "size": 60, "type": "processing_time"}


@pytest.mark.parametrize(
    ("stages", "sink", "expected"),
    [
        ([FENCE], {}, True),
        ([FENCE, {"filter": "event = 'enter'"}, {"map": {"*": True}}], {}, True),
        ([FENCE, {"map": {"$id": "feature", "*": True}}], {}, False),
        ([FENCE, {"window": {**WINDOW, "aggregates": {"event": "count"}}}], {}, False),
        ([FENCE], {"events": False}, False),
        ([], {"events": True}, True),
        ([], {}, False),
    ],
)
def test_a_sink_makes_a_type_of_events_where_ids_never_repeat(
    geowake, tmp_path, stages, sink, expected
):
    harbour.create(geowake)
    pipeline = {
        "name": "test",
        "source": {"type": "buses", "consumer_timeout": "100ms"},
        "stages": stages,
        "sinks": [{"type": "out", "spec": EVENT_SPEC, **sink}],
        "dead_letters": {"type": "dead", "spec": "reason:String"},
    }
    (tmp_path / "pipeline.json").write_text(json.dumps(pipeline))
    geowake("run", tmp_path / "pipeline.json")
    assert (is_of_events(geowake, "out"), is_of_events(geowake, "dead")) == (expected, False)


def held_ids(geowake, command):
    lines = geowake(command, "ships", "--format", "geojsonl").stdout.splitlines()
    return sorted(json.loads(line)["id"] for line in lines)


def test_events_leave_with_the_retention_and_other_features_do_not(geowake):
    geowake("create", "ships", "--spec", SPEC, "--time", "time", "--partitions", 2)
    load(geowake, range(3))
    geowake("delete", "ships", "e2")
    with Server(geowake) as server:
        assert found(server) == ["e0", "e1"]
        geowake("alter", "ships", "--retention", "1ms")
        assert held_ids(geowake, "query") == ["e0", "e1"]
        geowake("alter", "ships", "--events")
        wait_until(lambda: not held_ids(geowake, "history"))
        wait_until(lambda: not found(server))
    assert held_ids(geowake, "query") == []
    assert ways.said(geowake("history", "ships").stderr) == {"partial"}
    assert "ok, 0 records" in geowake("verify", "ships").stdout


@pytest.mark.parametrize(("kind", "marks"), [(["--events"], set()), ([], {"partial"})])
def test_lost_events_are_not_missed_beyond_the_retention(tmp_path, brokers, kind, marks):
    machine = Machine(tmp_path / "data", brokers)
    machine("create", "ships", "--spec", SPEC, "--retention", "100ms", *kind)
    machine.configure(topic_of(machine, "ships"), {"retention.ms": "-1"})
    load(machine, range(2))
    drop_records_before(machine, 1)
    assert ways.said(machine("query", "ships").stderr) == {"partial"}
    time.sleep(0.11)  # The next event is a retention younger than those.
    load(machine, [2])
    assert ways.said(machine("query", "ships").stderr) == marks
