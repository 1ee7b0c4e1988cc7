"""Of two versions with one id and event time, the later counts."""

import pandas as pd
import pytest
from faults.machines import Machine, with_faketime
from groups.asking import by_command, frame_of
from support.server import Server

ROUTE = [(0, "POINT (0 0)"), (1, "POINT (10 10)"), (2, "POINT (0.002 0)"), (1, "POINT (0.001 0)")]
RIGHT = "POLYGON ((0.0009 -1, 0.0011 -1, 0.0011 1, 0.0009 1, 0.0009 -1))"


@pytest.fixture
def ships(geowake):
    geowake("create", "ships", "--spec", "dtg:Date,*geom:Point", "--time", "dtg")
    start = pd.Timestamp.now("UTC").floor("s") - pd.Timedelta(minutes=5)
    for minute, point in ROUTE:
        geowake(
            "put", "ships", "a", point, f"dtg={(start + pd.Timedelta(minutes=minute)).isoformat()}"
        )
    return by_command(geowake, "history", "ships", columns="geom,KafkaLogTime")


def test_lines_and_groups_take_the_later_and_plain_lists_give_both(geowake, ships):
    assert len(ships) == len(frame_of(geowake("track", "ships", "a").stdout)) == 4
    assert geowake("history", "ships", "--count").stdout == "4\n"
    line = frame_of(geowake("track", "ships", "a", "--line").stdout)
    assert (line.points[0], round(line.distance[0])) == (3, 223)
    assert list(by_command(geowake, "history", "ships", aggregate="count")["count"]) == [3]
    with Server(geowake) as server:
        path = "/collections/ships/items/a/track"
        assert round(server.get(path).json()["properties"]["distance"]) == 223
        before = {"log-time": ships.KafkaLogTime.iloc[-1].isoformat()}
        assert server.get(path, params=before).json()["properties"]["distance"] > 3e6


def test_a_fence_ignores_a_fix_that_was_corrected(geowake, ships):
    geowake("create", "zones", "--spec", "*geom:Polygon")
    geowake("put", "zones", "wrong", "POLYGON ((9 9, 11 9, 11 11, 9 11, 9 9))")
    geowake("put", "zones", "right", RIGHT)
    result = geowake("fence", "ships", "--fences", "zones", "--columns", "event,fence")
    assert frame_of(result.stdout)[["event", "fence"]].values.tolist() == [
        ["enter", "right"],
        ["exit", "right"],
    ]
    assert "Left out" not in result.stderr


def test_a_fix_from_a_clock_that_is_a_little_ahead_is_corrected_too(tmp_path):
    machine = Machine(tmp_path / "data")

    def at(clock, *words):
        """The wall clock stands still at that time of day."""
        return machine.twin(**with_faketime(FAKETIME=f"2020-06-30 {clock}", TZ="UTC"))(*words)

    at("08:00:00", "create", "ships", "--spec", "dtg:Date,*geom:Point", "--time", "dtg")
    for minute, point, written in (
        (0, "POINT (0 0)", 0),
        (1, "POINT (10 10)", 1),
        (2, "POINT (0.002 0)", 2),
        (1, "POINT (0.001 0)", 3),
    ):
        at(f"08:0{written}:00", "put", "ships", "a", point, f"dtg=2020-06-30T08:0{minute}:00.3Z")
    times = frame_of(machine("track", "ships", "a").stdout).time
    assert [pd.Timestamp(each).microsecond for each in times] == [0, 0, 300_000, 0]
    line = frame_of(machine("track", "ships", "a", "--line").stdout)
    assert (line.points[0], round(line.distance[0])) == (3, 223)
    machine("create", "zones", "--spec", "*geom:Polygon")
    machine("put", "zones", "wrong", "POLYGON ((9 9, 11 9, 11 11, 9 11, 9 9))")
    machine("put", "zones", "right", RIGHT)
    # The second span ends between the fix and its correction.
    for span, count, events in (
        ((), "3", ["enter right", "exit right"]),
        (("--to", "2020-06-30T08:01:00.1Z"), "1", ["enter right"]),
    ):
        assert machine.rows("history", "ships", "--aggregate", "count", *span) == [{"count": count}]
        found = machine.rows("fence", "ships", "--fences", "zones", *span)
        assert [f"{row['event']} {row['fence']}" for row in found] == events


def test_versions_that_only_share_a_log_time_all_count(geowake):
    geowake("create", "ships", "--spec", "dtg:Date,*geom:Point", "--time", "dtg")
    geowake("ingest", "ships", "-", stdin="fid,dtg,geom\n" + "a,,POINT (1 1)\n" * 50)
    assert list(by_command(geowake, "history", "ships", aggregate="count")["count"]) == [50]


def test_the_log_time_is_a_column_and_a_condition(geowake, ships):
    written = sorted(ships.KafkaLogTime)
    assert list(ships.KafkaLogTime) == [written[i] for i in (0, 1, 3, 2)]
    for test, count in ((">", 1), ("=", 1), ("<=", 3)):
        filter = f"KafkaLogTime {test} '{written[2].isoformat()}'"
        assert int(geowake("history", "ships", filter, "--count").stdout) == count
    last = by_command(geowake, "history", "ships", aggregate="max(KafkaLogTime)")
    assert list(last.max_KafkaLogTime) == [written[3]]
    assert (
        "can only equal a time"
        in geowake("query", "ships", "KafkaLogTime > now()", status=1).stderr
    )
