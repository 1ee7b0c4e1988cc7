"""Thinning, through the commands, HTTP and Python."""

import csv
import json
import sqlite3
from contextlib import closing
from datetime import datetime

import geowake as package
import pytest
from basis import ways
from support.features import ITEMS
from support.programs import Geowake
from support.server import Server, wait_until

SPEC = "minute:Integer,time:Date,*geom:Point"
THIN_NOW = ("alter", "ships", "--thin-after", "1ms", "--keep-every", "10m")
THINNED = {"thinnedBefore"}
AT = "2020-01-01T00:25:00Z"


def load(geowake, minutes, *options):
    rows = "".join(f"a,{m},2020-01-01T00:{m:02}:00Z,{m / 100},1\n" for m in minutes)
    geowake("ingest", "ships", "-", *options, stdin="id,minute,time,lon,lat\n" + rows)


def create(geowake, *options):
    geowake("create", "ships", "--spec", SPEC, "--time", "time", *options)


def minutes_of(geowake, command="history", *options):
    lines = geowake(command, "ships", "--format", "csv", *options).stdout.splitlines()
    return [int(row["minute"]) for row in csv.DictReader(lines)]


def field(geowake, command, name):
    lines = geowake(command, "ships").stdout.splitlines()
    return next((line[20:] for line in lines if line.startswith(f"{name}:")), None)


@pytest.fixture
def thinned(geowake):
    create(geowake)
    load(geowake, range(35))
    geowake(*THIN_NOW)
    return geowake


def test_every_answer_about_the_thinned_span_says_so_and_no_other(thinned):
    assert minutes_of(thinned) == [9, 19, 29, 34]
    assert minutes_of(thinned, "query", "--at", AT) == [19]
    assert "ok, 4 records" in thinned("verify", "ships").stdout
    before = field(thinned, "status", "thinned before")
    thinned("alter", "ships", "--thin-after", "never")
    thinned("put", "ships", "a", "POINT (1 1)", "minute=99")

    for words, marks in [
        (("history", "ships"), THINNED),
        (("history", "ships", "--count"), THINNED),
        (("history", "ships", "--every", "1h"), THINNED),
        (("track", "ships", "a", "--line"), THINNED),
        (("query", "ships", "--at", AT), THINNED),
        (("query", "ships"), set()),
        (("query", "ships", "--at", before), set()),
        (("history", "ships", "--from", before), set()),
    ]:
        assert ways.command_marks(thinned, *words) == marks, words
    played = thinned("listen", "ships", "--from", AT, "--to", "2020-01-02", "--format", "geojsonl")
    assert ways.said(played.stderr) == THINNED
    assert ways.members(json.loads(played.stdout.splitlines()[0])) == {"thinnedBefore": before}
    thinned("create", "ports", "--spec", "*geom:Polygon")
    assert ways.said(thinned("fence", "ships", "--fences", "ports").stderr) == THINNED

    with Server(thinned) as server:
        past = ways.http_marks(server, ways.PAST_PATHS)
        past += ways.http_marks(server, ways.STATE_PATHS, at=AT)
        assert past == [{"thinnedBefore": before}] * len(past)
        # The second of these may be stepped to from the past.
        assert not any(ways.marks(server.get(ITEMS, params=p)) for p in ({}, {"at": before}))
    with ways.python_ships(thinned) as ships:
        assert ways.python_marks(lambda: ships.history()) == THINNED
        assert ways.python_marks(lambda: ships.query(at=AT)) == THINNED
        assert ways.python_marks(lambda: ships.query()) == set()
        with ships.replay(AT) as view:
            assert view.basis.thinned_before == datetime.fromisoformat(before)


def test_an_old_file_that_is_loaded_today_stays_whole(geowake):
    create(geowake)
    load(geowake, range(35))
    geowake("alter", "ships", "--thin-after", "1d", "--keep-every", "10m")
    assert field(geowake, "describe", "thinning") == "after 1d, keep every 10m"
    assert field(geowake, "status", "thinned before") == "nothing yet"
    assert minutes_of(geowake) == list(range(35))
    assert ways.command_marks(geowake, "history", "ships") == set()


def test_a_server_thins_versions_as_they_come_of_age(geowake):
    create(geowake, "--thin-after", "1s", "--keep-every", "10m")
    with Server(geowake):
        load(geowake, range(15))
        wait_until(lambda: minutes_of(geowake) == [9, 14])
        load(geowake, [3, 17, 18])
        wait_until(lambda: minutes_of(geowake) == [9, 18])


def test_a_type_without_event_time_is_thinned_by_log_time(geowake):
    geowake("create", "ships", "--spec", SPEC)
    for minutes in ([1, 2], [3, 4]):
        load(geowake, minutes)
    geowake("alter", "ships", "--thin-after", "1ms", "--keep-every", "36500d")
    assert minutes_of(geowake) == [4]


def test_a_label_keeps_its_first_version_and_still_covers_its_time(geowake):
    create(geowake)
    load(geowake, range(3))
    load(geowake, range(3, 7), "--label", "navy")
    load(geowake, range(7, 10), "--label", "", "--auths", "navy")
    geowake(*THIN_NOW)
    assert minutes_of(geowake, "history", "--auths", "navy") == [2, 3, 6, 9]
    assert minutes_of(geowake, "query", "--at", "2020-01-01T00:04:00Z") == []
    load(geowake, [4], "--auths", "navy")
    assert minutes_of(geowake) == [2, 9]


def test_a_reader_that_comes_late_gets_what_is_left_and_is_told(thinned, tmp_path):
    source = {"type": "ships", "consumer_timeout": "100ms"}
    pipeline = {"name": "copy", "source": source, "sinks": [{"file": "-"}]}
    (tmp_path / "pipeline.json").write_text(json.dumps(pipeline))
    result = thinned("run", tmp_path / "pipeline.json")
    assert [json.loads(line)["minute"] for line in result.stdout.splitlines()] == [9, 19, 29, 34]
    assert "thinned" in result.stderr


def test_a_restored_type_is_thinned_no_further_and_still_says_that_it_was(thinned, tmp_path):
    (file,) = thinned.data.glob("embedded/*-ships-*.sqlite")
    other = Geowake(tmp_path / "other")
    other("restore", file)
    assert field(other, "describe", "thinning") is None
    assert ways.command_marks(other, "history", "ships") == THINNED


def test_each_machine_thins_its_own_history_alike(on_kafka, tmp_path):
    create(on_kafka, "--partitions", 3)
    load(on_kafka, range(15))
    on_kafka(*THIN_NOW)
    assert minutes_of(on_kafka) == [9, 14]
    load(on_kafka, range(15, 35))
    for data in (on_kafka.data, tmp_path / "new"):
        wait_until(lambda at=data: minutes_of(on_kafka, "history", "--data", at) == [9, 19, 29, 34])
        on_kafka("verify", "ships", "--data", data)


def test_an_entry_has_the_lowest_format_that_can_say_it(geowake):
    def entry():
        load(geowake, [1])
        (file,) = geowake.data.glob("embedded/*-ships-*.sqlite")
        with closing(sqlite3.connect(file)) as db:
            return json.loads(
                *db.execute("SELECT value FROM facts WHERE name = 'definition'").fetchone()
            )

    with package.Store(geowake.data, brokers="", catalog=geowake.env["GEOWAKE_CATALOG"]) as store:
        store.create("ships", SPEC, time="time", thin_after="7d", keep_every="1m")
    geowake("alter", "ships", "--expire", "1h")
    assert (
        entry().items() >= {"format": 3, "thin_after_ms": 604800000, "keep_every_ms": 60000}.items()
    )
    geowake("alter", "ships", "--thin-after", "never")
    assert entry()["format"] == 1
    assert "keep_every_ms" not in entry()


def test_half_a_setting_is_refused(geowake):
    result = geowake("create", "ships", "--spec", SPEC, "--keep-every", "1m", status=2)
    assert "both --thin-after and --keep-every" in result.stderr
    create(geowake)
    for half in ("--thin-after", "--keep-every"):
        assert "needs both an age" in geowake("alter", "ships", half, "1d", status=1).stderr


def test_geomesas_catalog_cannot_hold_the_setting(on_kafka):
    create(on_kafka, "--wire", "geomesa")
    assert "attach its topic" in on_kafka(*THIN_NOW, status=1).stderr
    assert field(on_kafka, "describe", "thinning") is None
    on_kafka("drop", "ships")
