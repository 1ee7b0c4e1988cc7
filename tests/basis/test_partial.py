"""Answers after Kafka has dropped records, and from some of the partitions."""

import json
import subprocess
from itertools import product

import pytest
from basis import ways
from support.events import Events
from support.features import ITEMS, found
from support.mishaps import drop_records_before
from support.nginx import Nginx
from support.server import DEADLINE_S, Server

COMMANDS = [
    ("query", "ships"),
    ("query", "ships", "--count"),
    ("query", "ships", "--group-by", "crew"),
    ("history", "ships"),
    ("history", "ships", "--count"),
    ("track", "ships", "a"),
    ("track", "ships", "a", "--line"),
]
SPAN = {"from": "2020-01-01", "to": "2020-01-02"}


def load(geowake, minutes):
    rows = "".join(f"a,2020-01-01T00:{m:02}:00Z,{m / 100},1,3\n" for m in minutes)
    geowake("ingest", "ships", "-", stdin="id,time,lon,lat,crew\n" + rows)


@pytest.mark.parametrize("is_lost", [False, True])
def test_every_answer_says_whether_records_are_gone(on_kafka, is_lost):
    load(on_kafka, range(2))
    on_kafka("query", "ships")
    load(on_kafka, range(2, 10))
    if is_lost:
        drop_records_before(on_kafka, 8)
    marks = {"partial": True} if is_lost else {}

    for words in [*COMMANDS, ("history", "ships", "--from", SPAN["from"], "--to", SPAN["to"])]:
        assert ways.command_marks(on_kafka, *words) == set(marks), words
    on_kafka("create", "ports", "--spec", "*geom:Polygon")
    for span in ((), ("--from", SPAN["from"], "--to", SPAN["to"])):
        result = on_kafka("fence", "ships", "--fences", "ports", "--format", "geojson", *span)
        assert ways.said(result.stderr) == set(marks)
        assert ways.members(json.loads(result.stdout)) == marks
    with Server(on_kafka) as server:
        answers = ways.http_marks(server, ways.STATE_PATHS + ways.PAST_PATHS)
        answers += ways.http_marks(server, ways.STATE_PATHS, at="2020-01-02")
        answers += ways.http_marks(server, ways.PAST_PATHS, **SPAN)
        answers += [ways.marks(server.get(path)) for path in ways.OTHER_PATHS]
        answers += [ways.marks(server.get(f"{ITEMS}/z{end}", 404)) for end in ("", "/track")]
        assert answers == [marks] * len(answers)
        events = Events(server)
        assert [events.next() for _ in range(3)][-1] == ("ready", {"features": 1, **marks})
    with ways.python_ships(on_kafka) as ships, ships.live() as view:
        for call in (
            lambda: ships.query(),
            lambda: ships.count(),
            lambda: ships.history(),
            lambda: ships.track("a"),
            lambda: ships.track("a", line=True),
            lambda: ships.events().close(),
            lambda: view.query(),
            lambda: view.count(),
        ):
            assert ways.python_marks(call) - {"asOf"} == set(marks)
        assert view.basis.partial == is_lost


def test_a_long_response_says_so_before_its_first_byte(on_kafka):
    rows = "".join(f"s{i},2020-01-01,1,1,{'x' * 100}\n" for i in range(20000))
    on_kafka("ingest", "ships", "-", stdin="id,time,lon,lat,note\n" + rows)
    drop_records_before(on_kafka, 5)
    # nginx asks in HTTP/1.0, for which the answer is gathered piece by piece.
    with Server(on_kafka) as server, Nginx(server.url) as proxy:
        for base, path in product((server.url, proxy.url), (ITEMS, "/collections/ships/history")):
            response = server.session.get(base + path, params={"f": "csv"}, timeout=DEADLINE_S)
            assert len(response.content) > 2 << 20
            assert response.headers["Geowake-Partial"] == "true"


def test_answers_from_some_partitions_name_them(on_kafka):
    on_kafka("create", "ships", "--spec", "crew:Integer,*geom:Point", "--partitions", 2)
    for id in "abcdef":
        on_kafka("put", "ships", id, "POINT (1 1)")
    only, marks = ("--only-partitions", " 0 "), {"partitions": "0"}
    for words in COMMANDS:
        assert ways.command_marks(on_kafka, *words, *only) == set(marks), words
        assert ways.command_marks(on_kafka, *words, "--only-partitions", "0-1") == set()
    with Server(on_kafka, *only) as server:
        elsewhere = min(set("abcdef") - set(found(server)))
        answers = ways.http_marks(server, ways.STATE_PATHS + ways.PAST_PATHS)
        answers += [ways.marks(server.get(path)) for path in ways.OTHER_PATHS]
        answers += [ways.marks(server.get(f"{ITEMS}/{elsewhere}{e}", 404)) for e in ("", "/track")]
        assert answers == [marks] * len(answers)

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with on_kafka.start("listen", "ships", "--format", "geojsonl", *only, **pipes) as listener:
        try:
            assert ways.said(listener.stderr.readline()) == set(marks)
            assert "Listening" in listener.stderr.readline()
            on_kafka("put", "ships", "a", "POINT (2 2)")
            assert ways.members(json.loads(listener.stdout.readline())) == marks
        finally:
            listener.kill()


def test_an_answer_names_fences_or_zones_whose_records_are_gone(on_kafka):
    on_kafka("create", "ships", "--spec", "*geom:Polygon")
    for id in "ab":
        on_kafka("put", "ships", id, "POLYGON ((0 0, 2 0, 2 2, 0 2, 0 0))")
    drop_records_before(on_kafka, 1)
    on_kafka("ingest", "divers", "-", stdin="id,time,lon,lat\nd,2020-01-01,1,1\n")
    elsewhere = ("--data", on_kafka.data.with_name("elsewhere"))
    for words in (("fence", "divers", "--fences"), ("history", "divers", "--zones")):
        result = on_kafka(*words, "ships", "--format", "geojson", *elsewhere)
        assert "partial: some records of ships " in result.stderr
        assert "divers" not in result.stderr
        assert ways.members(json.loads(result.stdout)) == {"partial": True}
    with Server(on_kafka, *elsewhere) as server:
        marks = ways.http_marks(server, ["/collections/divers/fence"], fences="ships")
        assert marks == [{"partial": True}] * len(ways.FORMATS)
