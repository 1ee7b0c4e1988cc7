"""The events of whole fleets, against a computation that shares no code with the engine."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely
from support.pipelines import run

DWELL_MS = 600_000
KEY = ["event", "feature", "fence"]


def milliseconds(times):
    return (pd.to_datetime(times, utc=True, format="ISO8601") - pd.Timestamp(0, tz="UTC")) / (
        pd.Timedelta(milliseconds=1)
    )


def visits(fence, track, inside):
    edges = np.flatnonzero(np.diff(inside, prepend=False))
    for first, after in zip(edges[::2], [*edges[1::2], None], strict=False):
        entered = track[first, 0]
        yield "enter", fence, entered, np.nan, *track[first, 1:]
        if after is not None:
            yield "exit", fence, track[after, 0], np.nan, *track[after, 1:]
        if after is None or track[after, 0] >= entered + DWELL_MS:
            last = max(first, np.searchsorted(track[:, 0], entered + DWELL_MS) - 1)
            yield "dwell", fence, entered + DWELL_MS, np.nan, *track[last, 1:]


def is_silence(track, step):
    intervals = np.diff(track[max(step - 9, 0) : step + 2, 0])
    before = sorted(intervals[:-1]) or [0]
    return intervals[-1] > max(900_000, 5 * before[(len(before) - 1) // 2])


def cross(fence, area, before, after):
    step = shapely.LineString([before[1:], after[1:]])
    touches = shapely.points(shapely.get_coordinates(step.intersection(area)))
    fractions = step.project(touches, normalized=True)
    way_in, way_out = (before + f * (after - before) for f in (fractions.min(), fractions.max()))
    return "cross", fence, way_in[0], way_out[0], *way_in[1:]


def events_of_track(track, tree):
    """`track` has rows of time, x and y."""
    points = track[:, 1:]
    inside = np.zeros((len(tree), len(track)), bool)
    fix, fence = tree.query(shapely.points(points), predicate="intersects")
    inside[fence, fix] = True
    for each in np.unique(fence):
        yield from visits(each, track, inside[each])
    steps = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))
    for step, each in tree.query(steps, predicate="intersects").T:
        if not inside[each, step : step + 2].any() and not is_silence(track, step):
            yield cross(each, tree.geometries[each], track[step], track[step + 1])


def expected_events(fixes, areas):
    tree = shapely.STRtree(areas)
    fixes = fixes.assign(ms=milliseconds(fixes.timestamp)).sort_values("ms", kind="stable")
    rows = [
        (vehicle, *event)
        for vehicle, track in fixes.groupby("vehicle_id")
        for event in events_of_track(track[["ms", "longitude", "latitude"]].to_numpy(), tree)
    ]
    return pd.DataFrame(rows, columns=["feature", "event", "fence", "time", "exit_time", "x", "y"])


def assert_same(lines, expected):
    features = [json.loads(line) for line in lines.splitlines()]
    assert len({each["id"] for each in features}) == len(features)
    found = pd.DataFrame(each["properties"] for each in features).astype(
        {"feature": int, "fence": int}
    )
    found[["x", "y"]] = [each["geometry"]["coordinates"] for each in features]
    found = found.assign(time=milliseconds(found.time), exit_time=milliseconds(found.exit_time))
    found, expected = (each.sort_values([*KEY, "time"]) for each in (found, expected))
    assert expected.event.value_counts().min() > 100 and expected.event.nunique() == 4
    assert found[KEY].to_numpy().tolist() == expected[KEY].to_numpy().tolist()
    for columns, tolerance in ((["time", "exit_time"], 0.51), (["x", "y"], 1e-9)):
        np.testing.assert_allclose(found[columns], expected[columns], rtol=0, atol=tolerance)
    return {each["id"] for each in features}


def load(geowake, fixes, areas):
    geowake("create", "areas", "--spec", "*geom:Geometry")
    outlines = pd.DataFrame({"wkt": shapely.to_wkt(areas, rounding_precision=-1)})
    geowake("ingest", "areas", "-", "--id", "id", stdin=outlines.to_csv(index_label="id"))
    spec = "timestamp:Date,*geom:Point"
    geowake("create", "buses", "--spec", spec, "--time", "timestamp", "--partitions", 3)
    columns = ["vehicle_id", "timestamp", "longitude", "latitude"]
    geowake("ingest", "buses", "-", stdin=fixes[columns].to_csv(index=False))


def run_command(geowake):
    options = ["--fences", "areas", "--dwell", "10m", "--format", "geojsonl"]
    return geowake("fence", "buses", *options).stdout


def run_stage(geowake, *before):
    stages = [*before, {"fence": {"fences": "areas", "dwell": "10m"}}]
    source = {"type": "buses", "consumer_timeout": "100ms", "auto_commit": False}
    sinks = [{"file": "-", "format": "geojson"}]
    return run(geowake, {"name": "city", "source": source, "stages": stages, "sinks": sinks}).stdout


def test_austin_buses_in_the_neighbourhoods(geowake, shared_data):
    fixes = pd.read_csv(shared_data / "feeds" / "bus_austin_2015-03-07.csv")
    collection = (shared_data / "geofences" / "austin_neighbourhoods.geojson").read_text()
    areas = shapely.get_parts(shapely.from_geojson(collection))
    load(geowake, fixes, areas)
    expected = expected_events(fixes, areas)
    assert assert_same(run_stage(geowake), expected) == assert_same(run_command(geowake), expected)


@pytest.fixture(scope="module")
def city():
    """Overlapping areas, half with a hole; and buses that mostly creep, and sometimes leap."""
    random = np.random.default_rng(7)
    centres = shapely.points(random.uniform(0, 0.2, (400, 2)))
    radii = random.uniform(0.001, 0.008, len(centres))
    areas = shapely.buffer(centres, radii, quad_segs=2)
    areas[::2] = shapely.difference(areas, shapely.buffer(centres, radii / 2, quad_segs=8))[::2]
    buses, count = 30, 200
    steps = random.normal(size=(count, buses, 2))
    steps *= random.choice([0.0007, 0.02], (count, buses, 1), p=[0.95, 0.05])
    places = random.uniform(0, 0.2, (buses, 2)) + steps.cumsum(axis=0)
    times = pd.date_range("2020-06-30", periods=count, freq="70s").strftime("%Y-%m-%dT%H:%M:%SZ")
    fixes = pd.DataFrame(places.reshape(-1, 2), columns=["longitude", "latitude"]).assign(
        vehicle_id=np.tile(np.arange(buses), count), timestamp=times.repeat(buses)
    )
    return fixes, areas, expected_events(fixes, areas)


def test_the_command_and_the_stage_give_the_same_events(on_both_logs, city):
    fixes, areas, expected = city
    load(on_both_logs, fixes.sample(frac=1, random_state=1), areas)
    ids = assert_same(run_command(on_both_logs), expected)
    assert assert_same(run_stage(on_both_logs), expected) == ids
    assert assert_same(run_stage(on_both_logs, {"map": {"*": True}}), expected) == ids


def test_a_polygon_that_touches_itself(geowake, shared_data):
    geowake("ingest", "boroughs", shared_data / "geofences" / "nyc_boroughs.geojson")
    geowake("create", "cabs", "--spec", "*geom:Point")
    geowake("put", "cabs", "a", "POINT (-73.8 40.72)")
    result = geowake("fence", "cabs", "--fences", "boroughs", "--format", "geojsonl")
    assert json.loads(result.stdout)["properties"]["fence_name"] == "Queens"
