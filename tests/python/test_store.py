"""Queries, the past and events."""

import os
import subprocess
import sys
import threading
from datetime import datetime, timedelta

import geowake
import pandas as pd
import pytest
from support.programs import BUILD_DIR

FIXES = pd.DataFrame(
    {
        "id": ["a", "b", "a"],
        "time": pd.to_datetime(["2020-01-01T00:00", "2020-01-01T00:01", "2020-01-01T00:02"]),
        "speed": [1.0, 2.0, 3.0],
        "lon": [0, 10, 0.01],
        "lat": [0, 10, 0],
    }
)


def column(table, name="fid"):
    return table.to_arrow()[name].to_pylist()


def test_now_and_then(store):
    ships = store.write("ships", FIXES)
    assert column(ships.query(sort="fid"), "speed") == [3, 2]
    assert column(ships.query(at=datetime(2020, 1, 1, 0, 0, 30)), "speed") == [1]
    assert ships.count(at="2020-01-01T00:02", read_behind=timedelta(seconds=30)) == 1
    assert ships.count(log_time="2021-01-01") == ships.count("KafkaLogTime = '2021-01-01'") == 0
    assert column(ships.query("speed < 2.5")) == column(ships.query(bbox=(9, 9, 11, 11))) == ["b"]
    nearest = ships.query(near=(0, 0), within=2000, columns=["speed"])
    assert nearest.to_arrow().to_pylist() == [{"fid": "a", "speed": 3, "distance": 1113.195}]
    assert len(ships.query("speed > 9").to_geopandas()) == 0


def test_history_and_tracks(store):
    ships = store.write("ships", FIXES)
    assert column(ships.history()) == ["a", "b", "a"]
    assert column(ships.history("speed > 1", end="2020-01-01T00:01")) == ["b"]
    assert column(ships.track("a"), "speed") == [1, 3]
    line = ships.track("a", line=True).to_geopandas()
    assert (line.geometry[0].wkt, line["distance"][0]) == ("LINESTRING (0 0, 0.01 0)", 1113.195)


def test_a_live_view_follows_and_outlasts_its_store(store):
    ships = store.write("ships", FIXES)
    with ships.live() as view, ships.replay("2020-01-01T00:01") as past:
        ships.delete("a")
        view.sync()
        store.close()
        assert (column(view.query()), past.count()) == (["b"], 2)
    with pytest.raises(geowake.InvalidError, match="the view is closed"):
        view.count()
    with pytest.raises(geowake.InvalidError, match="the store is closed"):
        ships.count()


def test_events(store):
    ships = store.write("ships", FIXES[:1])
    with ships.events("speed < 2.5", idle=60) as events:
        ships.write(FIXES[1:])
        ships.clear()
        heard = [next(events) for _ in range(4)]
        assert [(event["event"], event.get("id")) for event in heard] == [
            ("changed", "b"),
            ("removed", "a"),
            ("removed", "b"),
            ("cleared", None),
        ]
        assert heard[0]["geometry"] == {"type": "Point", "coordinates": [10, 10]}
        ships.drop()
        with pytest.raises(geowake.NotFoundError):
            next(events)


def test_events_since_miss_nothing_however_slow_the_reader(local_store):
    count = 20_000
    times = pd.date_range("2020-01-01", periods=count, freq="s")
    frame = pd.DataFrame({"id": "a", "time": times, "n": range(count), "lon": 1, "lat": 2})
    ships = local_store.write("ships", frame)
    with ships.events(since="2020-01-01", idle=60) as events:
        assert [next(events)["properties"]["n"] for _ in range(count)] == list(range(count))
    with ships.events(since="2020-01-01") as unread:
        next(unread)
    assert list(ships.events(idle=0.01)) == []


def test_errors_carry_the_librarys_message(local_store):
    ships = local_store.write("ships", FIXES)
    with pytest.raises(geowake.InvalidError, match="sped.*speed"):
        ships.query("sped > 1")
    with pytest.raises(ValueError, match="yesterday"):
        ships.query(at="yesterday")
    with pytest.raises(geowake.NotFoundError, match="boats"):
        local_store["boats"]
    with pytest.raises(geowake.ExistsError):
        local_store.create("ships", "*geom:Point")


def run_python(code, directory):
    env = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    env |= {"PYTHONPATH": str(BUILD_DIR / "python"), "GEOWAKE_DATA": str(directory / "data")}
    return subprocess.run(
        [sys.executable, "-c", code],
        env=env,
        cwd=directory,
        text=True,
        capture_output=True,
        timeout=120,
    )


@pytest.mark.parametrize(
    "blocks",
    [
        "next(geowake.Store().create('ships', '*geom:Point').events())",
        "geowake.Store(brokers='127.0.0.1:%d' % silent.getsockname()[1], timeout='1h')",
    ],
)
def test_ctrl_c_ends_a_wait(tmp_path, blocks):
    """The timer's thread runs only if the GIL is free."""
    result = run_python(
        "import geowake, os, signal, socket, threading\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "silent = socket.create_server(('127.0.0.1', 0))\n"
        "threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()\n"
        f"try: {blocks}\nexcept KeyboardInterrupt: print('interrupted')",
        tmp_path,
    )
    assert (result.returncode, result.stdout) == (0, "interrupted\n"), result.stderr


def test_arguments_as_python_spells_them(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    with geowake.Store("~/data", brokers=[]) as store:
        ships = store.write("ships", FIXES)
        assert list(store) == ["ships"]
        assert [path.name for path in tmp_path.iterdir()] == ["data"]
        assert ships.count(at=timedelta(minutes=-5)) == 2
        assert ships.count(at=timedelta(days=-36500)) == 0
        assert list(ships.events(idle=timedelta(milliseconds=1))) == []


def test_a_forked_process_gets_an_error_and_no_stale_view(tmp_path):
    result = run_python(
        "import geowake, os, sys\n"
        "ships = geowake.Store().create('ships', '*geom:Point')\n"
        "live, table = ships.live(), ships.query()\n"
        "if os.fork(): sys.exit(os.wait()[1] != 0)\n"
        "for call in [live.count, ships.count, table.__len__]:\n"
        "    try: print(call())\n"
        "    except geowake.InvalidError as error: print('fork' in str(error))",
        tmp_path,
    )
    assert (result.returncode, result.stdout) == (0, "True\nTrue\n0\n"), result.stderr


def test_threads_share_a_store(local_store):
    def write(number):
        local_store.write("ships", FIXES.assign(id=f"{number}", **{f"own{number}": 1}))

    threads = [threading.Thread(target=write, args=[number]) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert column(local_store["ships"].query(sort="fid")) == ["0", "1", "2", "3"]


@pytest.mark.parametrize("kind", [list, tuple, set, iter, pd.Series, pd.Index])
def test_several_ids(local_store, kind):
    fixes = {"id": [1, 2, 3] * 2, "lon": [1.0] * 3 + [2.0] * 3, "lat": 1.0, "crew": range(6)}
    ships = local_store.write("ships", pd.DataFrame(fixes))

    def ids(table):
        return sorted(table.to_arrow()["fid"].to_pylist())

    assert ids(ships.history(id=kind([1, 3]))) == ["1", "1", "3", "3"]
    assert ids(ships.history("crew > 2", id=kind([1, 3, 9]))) == ["1", "3"]
    assert ids(ships.query(id=kind([3, 2, 3]))) == ["2", "3"]
    assert ids(ships.track(kind([1, 2]), line=True)) == ["1", "2"]
    assert ships.count(id=kind([2])) == 1
    assert ships.count(id=kind([])) == 0
    with pytest.raises(TypeError, match="no bytes"):
        ships.history(id=b"1")
