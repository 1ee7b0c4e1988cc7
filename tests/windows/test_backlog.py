"""What a type holds at a window's first start comes in order of time."""

import json

import pandas as pd
import pytest
from windows import oracle


def run(geowake, tmp_path, column, *stages, size=100, **settings):
    aggregates = {"n": "count", "metres": "distance"}
    window = oracle.window(size, aggregates=aggregates, position=None, **settings)
    definition = {
        "name": "w",
        "source": {"type": "buses", "consumer_timeout": "10ms", "auto_commit": False},
        "stages": [*stages, {"window": {**window, "watermark_column": column}}],
        "sinks": {"file": "-"},
    }
    (tmp_path / "w.json").write_text(json.dumps(definition))
    return pd.DataFrame(map(json.loads, geowake("run", tmp_path / "w.json").stdout.splitlines()))


def load(geowake, rows, *options):
    spec = "t:Date,heard:Date,*geom:Point"
    geowake("create", "buses", "--spec", spec, "--time", "t", "--crs", "local", *options)
    lines = [
        f"{bus},{pd.Timestamp(t, unit='s')},{pd.Timestamp(heard, unit='s')},{x},0"
        for bus, t, heard, x in rows
    ]
    text = "\n".join(["bus,t,heard,x,y", *lines])
    geowake("ingest", "buses", "-", "--id", "bus", "--lon", "x", "--lat", "y", stdin=text)


BY_BUS = [
    (bus, 1.6e9 + 60 * i, 1.6e9 + 600 * bus + 60 * i, 100 * i)
    for bus in range(3)
    for i in range(10)
]


@pytest.mark.parametrize("partitions", [1, 8])
def test_a_file_in_order_of_feature_has_no_late_records(geowake, tmp_path, partitions):
    load(geowake, BY_BUS + BY_BUS[:5], "--partitions", partitions)
    renamed = {"map": {"when": "t", "geom": "geom"}}
    for column, stages, key in [("t", [], "$id"), ("$time", [], None), ("when", [renamed], "$id")]:
        results = run(geowake, tmp_path, column, *stages, key=key)
        assert (results.n.sum(), results.metres.sum()) == (30, pytest.approx(2700)), column


def test_another_time_goes_by_the_log(geowake, tmp_path):
    load(geowake, BY_BUS, "--partitions", 1)
    assert run(geowake, tmp_path, "heard", key="$id").n.sum() == 30


def test_austin_s_buses_as_they_come(geowake, tmp_path, shared_data):
    buses = shared_data / "feeds" / "bus_austin_2015-03-07.csv"
    geowake("ingest", "buses", buses, "--id", "vehicle_id", "--time", "timestamp")
    results = run(geowake, tmp_path, "timestamp", size=300, key="$id")
    lines = json.loads(geowake("track", "buses", "--line", "--format", "geojson").stdout)
    tracks = {line["id"]: line["properties"]["distance"] for line in lines["features"]}
    assert sum(tracks.values()) > 22e6
    assert results.groupby("key").metres.sum().to_dict() == pytest.approx(tracks, rel=1e-6)
