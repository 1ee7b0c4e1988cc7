"""Files, changes to types, fences and pipelines, against the commands where those print."""

import contextlib
import csv
import gzip
import io
import json
import logging
import os
import queue
import signal
import threading
from datetime import timedelta

import geowake
import numpy as np
import pandas as pd
import pytest
from support.programs import Geowake

SQUARE = "POLYGON ((1 -1, 3 -1, 3 1, 1 1, 1 -1))"
MINUTES = pd.date_range("2020-01-01", periods=5, freq="min")
COPY = {
    "name": "copy",
    "source": {"type": "ships"},
    "sinks": {"type": "copies", "spec": "*geom:Point"},
}


def rows(table):
    return table.to_arrow().to_pylist()


def column(table, name):
    return table.to_arrow()[name].to_pylist()


def command_on(data):
    command = Geowake(data)
    del command.env["GEOWAKE_CATALOG"]
    return command


def fleet(store):
    """a sails through the port, in which b lies."""
    store.write("ports", pd.DataFrame({"id": ["p"], "name": "Port", "wkt": SQUARE}))
    fixes = {"id": ["a"] * 5 + ["b"] * 5, "time": [*MINUTES] * 2, "lat": 0.0}
    return store.write("ships", pd.DataFrame({**fixes, "lon": [0, 1.5, 2, 2.5, 4] + [2.001] * 5}))


@contextlib.contextmanager
def interrupted_when(wait):
    """Sends Ctrl-C once `wait` has returned. Python can miss one that comes as it takes a lock."""
    is_heard = threading.Event()

    def hear(*_):
        signal.signal(signal.SIGINT, lambda *_: None)
        raise KeyboardInterrupt

    def send():
        wait()
        while not is_heard.wait(0.01):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, hear)
    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
        is_heard.set()
        sender.join()
    finally:
        is_heard.set()
        signal.signal(signal.SIGINT, before)


def test_ingest_loads_several_files_and_keeps_the_rejects(local_store, tmp_path):
    header = b"boat,day,e,n\n"
    (tmp_path / "a.csv").write_bytes(header + b"1,02/01/2020,5,6\n2,02/01/2020,,\n")
    (tmp_path / "b.gz").write_bytes(gzip.compress(header + b"3,03/01/2020,7,8\n4,caf\xe9,1,2\n"))
    files = tmp_path / "a.csv", str(tmp_path / "b.gz")
    roles = {"id": "boat", "time": "day", "time_format": "dmy", "lon": "e", "lat": "n"}
    with pytest.warns(geowake.IncompleteWarning, match="1 of 4 rows") as warned:
        report = local_store.ingest("ships", *files, **roles, time_zone="+01:00", expire="never")
    assert warned[0].filename == __file__
    assert report[:3] == (4, 2, 1)
    (reject,) = rows(report.rejects)
    assert (reject["file"], reject["line"], reject["text"][:5]) == (files[1], 3, "4,caf")
    found = local_store["ships"].history().to_geopandas()
    assert [point.wkt for point in found.geometry] == ["POINT (5 6)", "POINT (7 8)"]
    assert found["time"][0] == pd.Timestamp("2020-01-01T23:00Z")


def test_ingest_refuses_bad_arguments_and_makes_no_type(local_store, tmp_path):
    (path := tmp_path / "a.csv").write_text("id,lon,lat\n1,2,3\n")
    for files, options, message in [
        ([], {}, "expected a file"),
        ([tmp_path / "none.csv"], {}, "none.csv"),
        ([f"{path}\0"], {}, "NUL"),
        ([path], {"id": "id", "fixed_id": 7}, "not both"),
        ([path], {"expire": "soon"}, "soon"),
        ([path], {"partitions": -1}, "partitions"),
    ]:
        with pytest.raises(geowake.Error, match=message):
            local_store.ingest("ships", *files, **options)
    with pytest.raises(TypeError, match="'longitude'"):
        local_store.ingest("ships", path, longitude="lon")
    assert local_store.types() == []


def test_ctrl_c_ends_the_load_of_a_pipe(local_store, tmp_path):
    os.mkfifo(pipe := tmp_path / "feed")
    ends = []
    with interrupted_when(lambda: ends.append(os.open(pipe, os.O_WRONLY))):
        local_store.ingest("ships", pipe)
    os.close(ends[0])


def test_alter_changes_only_what_is_named(local_store):
    ships = fleet(local_store)
    ships.alter(add="crew:Integer", expire=timedelta(minutes=5))
    ships.alter(widen="crew:Long")
    assert "crew:Long" in ships.spec
    assert ships.count() == 0
    ships.alter(expire="never")
    assert ships.count() == 2
    for change, message in [({}, "something"), ({"widen": "crew:Integer"}, "crew")]:
        with pytest.raises(geowake.InvalidError, match=message):
            ships.alter(**change)


def test_alter_sets_what_the_command_does(local_store, tmp_path):
    command = command_on(tmp_path)
    first, _ = (local_store.create(name, "*geom:Point") for name in ("first", "other"))
    first.alter(retention="30d", thin_after="2d", keep_every="1h", events=False)
    command("alter", "other", "--retention=30d", "--thin-after=2d", "--keep-every=1h")

    def settings(name):
        return [line for line in command("describe", name).stdout.split("\n") if name not in line]

    assert settings("first") == settings("other")


def test_a_layer_shows_part_of_its_type(local_store):
    frame = pd.DataFrame({"id": [1, 2], "n": [1, 2], "m": 0, "o": 0})
    ships = local_store.write("ships", frame, geometry="none")
    large = ships.layer("large", "n > 1", columns=["o", "n"])
    assert rows(large.query()) == [{"fid": "2", "o": 0, "n": 2}]
    assert ships.layer("all").count() == 2
    with pytest.raises(geowake.ExistsError):
        ships.layer("large")
    for columns in "nothing", []:
        with pytest.raises(geowake.InvalidError):
            ships.layer("bad", columns=columns)


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        (
            {"fences": "ports", "hold": timedelta(minutes=1), "dwell": "2m", "margin": 10},
            "--fences ports --hold 1m --dwell 2m --margin 10m",
        ),
        (
            {"fences": "ports", "radius": "200km", "end": MINUTES[3], "columns": ["event", "time"]},
            "--fences ports --radius 200km --to 2020-01-01T00:03 --columns event,time",
        ),
        (
            {"near": 500, "start": MINUTES[1], "backfill": "0s"},
            "--near 500m --from 2020-01-01T00:01 --backfill 0s",
        ),
        (
            {"silences": True, "max_gap": "30s", "carry": ["time"]},
            "--silences --max-gap 30s --carry time",
        ),
    ],
)
def test_fence_events_are_those_of_the_command(local_store, tmp_path, options, arguments):
    found = fleet(local_store).fence(**options)
    printed = command_on(tmp_path)("fence", "ships", *arguments.split()).stdout
    header, *expected = csv.reader(io.StringIO(printed))
    assert found.to_arrow().column_names == header
    assert expected
    for name in "fid", "event":
        assert column(found, name) == [row[header.index(name)] for row in expected]


def test_fence_events_go_into_a_type_once(store):
    ships = fleet(store)
    found = ships.fence(store["ports"]).to_geopandas()
    assert list(found.event[found.feature == "a"]) == ["enter", "exit"]
    assert found.crs == "EPSG:4326"
    for _ in range(2):
        calls = ships.fence("ports", into="calls")
        assert sorted(column(calls.history(), "fid")) == sorted(found.fid)


def test_a_fence_run_refuses_bad_arguments(local_store, caplog):
    ships = fleet(local_store)
    for options, message in [
        ({}, "silences"),
        ({"silences": True, "dwell": "5m"}, "`dwell` does not apply"),
        ({"fences": "ports", "near": 5}, "either"),
        ({"near": 5, "radius": 5}, "radius"),
        ({"near": 0}, "radius"),
        ({"near": 5, "max_gap": "0s"}, "above 0"),
        ({"near": "far"}, "far"),
        ({"near": 5, "start": MINUTES[1], "end": MINUTES[0]}, "after"),
        ({"near": 5, "columns": "colour"}, "colour"),
        ({"near": 5, "into": ships}, "ships"),
        ({"fences": "harbours"}, "harbours"),
        ({"fences": "harbours", "follow": True}, "harbours"),
        ({"near": 5, "follow": True, "end": MINUTES[1]}, "no end"),
        ({"near": 5, "follow": True, "columns": "colour"}, "colour"),
        ({"near": 5, "fresh": True}, "follow"),
    ]:
        with pytest.raises(geowake.Error, match=message):
            ships.fence(**options)
    with pytest.raises(TypeError, match="'lateness'"):
        ships.fence("ports", follow=True, lateness="1s")
    assert len(ships.fence(local_store.create("none", "*geom:Polygon"))) == 0
    assert "none has no fences" in caplog.text


def test_specs_come_as_text_lists_or_dicts(local_store):
    things = local_store.create("things", {"a": "Integer", "*geom": "Point"})
    things.alter(add=["q:Float", "m:Map[String,Long]"], widen={"a": "Long"})
    assert things.spec == "a:Long,*geom:Point,q:Float,m:Map[String,Long]"


def test_an_argument_of_the_wrong_kind_is_named(local_store):
    store, ships, frame = local_store, fleet(local_store), pd.DataFrame({"name": ["p"]})
    for call, message in [
        (lambda: ships.fence(frame), "fences: .* Write it to a type first"),
        (lambda: ships.visits(zones=frame), "zones: .* Write it to a type first"),
        (lambda: ships.query(zones=ships.query()), "zones: .* Write it to a type first"),
        (lambda: ships.encounters(within=5, with_=frame), "with_: .* Write it to a type first"),
        (lambda: ships.trips(into=5), "into: expected a type"),
        (lambda: ships.alter(add=5), "add: expected text or a list"),
        (lambda: ships.alter(add={"q": float}), r"add\['q'\]: expected text"),
        (lambda: ships.layer("fast", ["a"]), "filter: expected text"),
        (lambda: ships.events(5), "filter: expected text"),
        (lambda: ships.events(idle="5s"), "idle: expected seconds"),
        (lambda: ships.query(columns=[1]), "columns: expected text"),
        (lambda: ships.query(bbox=5), "bbox: expected a list of numbers"),
        (lambda: ships.fence(near=[5]), "near: expected metres"),
        (lambda: ships.export(5), "directory: expected a path"),
        (lambda: store[5], "name: expected a type"),
        (lambda: store.create("t", "a:Long", partitions="2"), "partitions: expected a whole"),
        (lambda: store.ingest("t", ["a.csv"]), "files: expected a path"),
        (lambda: store.write("t", frame, id=["name"]), "id: expected one value"),
        (lambda: geowake.Store(catalog=5), "catalog: expected text"),
    ]:
        with pytest.raises(TypeError, match=message):
            call()
    assert len(ships.visits(zones=store["ports"])) == 2


def test_routine_notices_are_no_warnings(local_store, caplog):
    caplog.set_level(logging.INFO, "geowake")
    ships = fleet(local_store)
    for _ in range(2):
        ships.fence("ports", into="calls")
    assert "Created ships" in caplog.text and "calls already had 3 of" in caplog.text
    assert {record.levelname for record in caplog.records} == {"INFO"}
    assert all(message.isprintable() for message in caplog.messages)
    ships.fence(local_store.create("none", "*geom:Polygon"))
    assert caplog.record_tuples[-1] == ("geowake", logging.WARNING, "none has no fences.")


def test_late_fixes_are_told_in_python_s_words(local_store, caplog):
    ships = fleet(local_store)
    ships.write(pd.DataFrame({"id": ["a"], "time": MINUTES[:1], "lon": 9.0, "lat": 0.0}))
    ships.fence("ports", as_arrived=True)
    assert "Left out 1 fix that came after a newer one." in caplog.text
    assert 'add backfill="0s".' in caplog.text


def sail(ships, name, lon):
    ships.write(pd.DataFrame({"id": [name], "time": MINUTES[-1:], "lon": lon, "lat": 0.0}))


def test_a_fence_run_follows_and_loses_no_event_that_was_not_dealt_with(local_store):
    ships = fleet(local_store)

    def follow(**options):
        return ships.fence("ports", follow=True, columns=["event", "feature"], **options)

    def heard(events):
        return ["{feature} {event}".format(**each["properties"]) for each in events]

    with follow(idle=0) as events:
        assert heard(events) == ["b enter"]
        with pytest.raises(geowake.ExistsError):
            follow()
    with pytest.raises(KeyError), follow() as events:
        sail(ships, "c", 2.0)
        assert next(events)["geometry"] == {"type": "Point", "coordinates": [2, 0]}
        raise KeyError
    with follow() as events:
        assert heard([next(events)]) == ["c enter"]
    with follow() as events:
        sail(ships, "d", 2.0)
        assert heard([next(events)]) == ["d enter"]
    with follow(idle=0, fresh=True) as events:
        assert sorted(heard(events)) == ["b enter", "c enter", "d enter"]


def test_a_run_with_into_works_in_the_background_until_it_fails(local_store):
    ships = fleet(local_store)
    run = ships.fence("ports", follow=True, into="calls")
    with local_store["calls"].events("feature = 'c'") as calls:
        sail(ships, "c", 2.0)
        assert next(calls)["properties"]["event"] == "enter"
    ships.drop()
    with pytest.raises(geowake.NotFoundError):
        next(run)
    run.close()


def test_movement_is_followed_and_written_to_a_type(local_store):
    ships = fleet(local_store)
    ships.delete("a", "b")
    past = column(ships.visits(zones="ports", id="a"), "duration")
    assert (
        past
        and column(ships.visits(zones="ports", id="a", into="calls").history(), "duration") == past
    )
    with ships.visits(zones="ports", id="a", follow=True, lateness="0s") as visits:
        assert [next(visits)["properties"]["duration"]] == past
    for options in {"lateness": "1s"}, {"name": "x"}, {"follow": True, "limit": 1}:
        with pytest.raises(geowake.InvalidError, match="follow"):
            ships.trips(**options)


def test_export_reports_what_it_wrote(local_store, tmp_path):
    ships = fleet(local_store)
    lake = tmp_path / "lake"
    assert ships.export(lake) == (10, 1, 0, 0, 0, 0, 0, geowake.Basis())
    ships.erase("a")
    assert ships.export(lake, start="2021-01-01").rows_erased == 5
    assert set(pd.read_parquet(lake).fid) == {"b"}
    with pytest.raises(geowake.InvalidError, match="another type"):
        local_store["ports"].export(lake)


def test_run_takes_dicts_and_files_with_their_own_folders(local_store, tmp_path, monkeypatch):
    def piped(name, **rest):
        return {"name": name, "source": {"file": "in"}, "sinks": {"file": tmp_path / name}, **rest}

    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/in").write_text('{"n": 5}\n')
    (tmp_path / "sub/p.json").write_text(json.dumps(piped("filed"), default=str))
    (tmp_path / "in").write_text('{"n": 1}\n{"n": 2}\n')
    monkeypatch.chdir(tmp_path)
    stages = [{"filter": "n > 1"}, {"script": {"python": "data_out = {'m': data_prev['n'] * 2}"}}]
    given = [piped("given", stages=stages, checkpoint=timedelta(1)), piped("off", active=np.False_)]
    status = local_store.run(given, "sub/p.json")
    assert {name: each[:4] for name, each in status.items()} == {
        "given": ("finished", 2, 1, 1),
        "off": ("inactive", 0, 0, 0),
        "filed": ("finished", 1, 1, 0),
    }
    assert [(tmp_path / name).read_text() for name in ("given", "filed")] == [
        '{"m":4}\n',
        '{"n":5}\n',
    ]


def test_no_pipeline_starts_if_a_definition_is_bad(local_store):
    fleet(local_store)
    with pytest.raises(geowake.InvalidError, match=r"definition: stages\[0\]"):
        local_store.start(COPY, {**COPY, "name": "bad", "stages": [{"filtre": ""}]})
    with pytest.raises(TypeError, match="cannot hold a set"):
        local_store.start({**COPY, "stages": set()})
    assert "copies" not in local_store


def test_a_failure_is_raised_and_a_loss_is_warned_of(local_store, tmp_path, caplog):
    run = local_store.start(COPY)
    with pytest.raises(geowake.NotFoundError, match="copy: .*ships"):
        run.wait()
    assert repr(run) == "<geowake.Run copy: failed>"
    (tmp_path / "in").write_text("{}\n{\n")
    lossy = {"name": "p", "source": {"file": tmp_path / "in"}, "sinks": {"file": tmp_path / "out"}}
    with pytest.warns(geowake.IncompleteWarning, match="p: bad records") as warned:
        status = local_store.run(lossy)["p"]
    assert warned[0].filename == __file__
    assert (status.failed, status.faults[0].name) == (1, "lost records")
    assert "p: line 2" in caplog.text


@pytest.mark.parametrize("ending", ["stop", "drop", "ctrl-c"])
def test_a_pipeline_that_is_ended_goes_on_from_its_place(local_store, monkeypatch, ending):
    ships = fleet(local_store)
    copies = local_store.create("copies", "*geom:Point")
    with copies.events() as events:

        def await_copies(count=10):
            return [next(events)["id"] for _ in range(count)]

        if ending == "ctrl-c":
            runs, look = queue.SimpleQueue(), geowake.Run._look
            monkeypatch.setattr(geowake.Run, "_look", lambda *a: runs.put(a[0]) or look(*a))
            with interrupted_when(lambda: (runs.get(), await_copies())):
                local_store.run(COPY)
            assert runs.get().status()["copy"].state == "stopped"
        else:
            run = local_store.start(COPY)
            await_copies()
            assert not run.wait(0) and not run.wait(timedelta(milliseconds=1))
            if ending == "stop":
                run.stop()
                assert run.status()["copy"][:3] == ("stopped", 10, 10)
            del run
        ships.write(pd.DataFrame({"id": ["c"], "time": MINUTES[:1], "lon": 0.0, "lat": 0.0}))
        with local_store.start(COPY) as run:
            assert await_copies(1) == ["c"]
    assert run.status()["copy"].read == 1
