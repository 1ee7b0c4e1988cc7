"""Zones with filters, and stages whose records come from elsewhere than straight from a type."""

import json
from datetime import datetime

import geowake as package
import pyarrow as pa
import pytest
import shapely
from movement.fleets import WORLDS
from movement.naive import Fleet
from movement.rows import GEOMETRIES, assert_rows, frame_of, load, load_zones, rows_of
from support.pipelines import piped, run, transform

WORLD = WORLDS["Austin"]
START = 1_714_521_600_000
MAP = {"map": {"$id": "id", "$time": "t", "at": {"x": "x", "y": "y"}}}


@pytest.fixture
def own_store(geowake):
    with package.Store(geowake.data, brokers="", catalog=geowake.env["GEOWAKE_CATALOG"]) as store:
        yield store


def as_json(records):
    return [dict(zip(("id", "t", "x", "y"), each, strict=True)) for each in records]


def rows_of_json(records):
    """Of those with one identity, the last."""

    def read(name, value):
        is_time = name.endswith("_time") and isinstance(value, str)
        return round(datetime.fromisoformat(value).timestamp() * 1000) if is_time else value

    rows = [{k: read(k, v) for k, v in each.items() if k not in GEOMETRIES} for each in records]
    keys = "feature", "other", "zone", "start_time"
    return list({tuple(map(row.get, keys)): row for row in rows}.values())


def assert_same(records, table):
    wanted = [{k: v for k, v in row.items() if k not in GEOMETRIES} for row in rows_of(table)]
    assert wanted
    assert_rows(rows_of_json(records), wanted)


@pytest.mark.parametrize(
    ("job", "options"),
    [
        ("trips", {}),
        ("visits", {"zones": "yards"}),
        ("encounters", {"within": "120m", "moving": True}),
    ],
)
def test_a_file_gives_the_rows_of_a_type(geowake, own_store, job, options):
    records = WORLD.records(7, vehicles=6)
    load_zones(own_store, WORLD.zones(7), name="yards")
    found = run(geowake, piped(MAP, {job: {**options, "lateness": "1h"}}), as_json(records))
    assert_same(found.records, getattr(load(own_store, records), job)(**options))


def test_a_topic_gives_them_across_partitions_and_a_restart(geowake, own_store, brokers, topics):
    tracks = Fleet(WORLD.space, WORLD.records(8, vehicles=3), keep_spikes=True).tracks
    records = [(id, *fix) for id, track in tracks.items() for fix in track.fixes]
    records.sort(key=lambda record: record[1])
    topic = topics.create("fixes", 2)
    source = {"topic": topic, "brokers": brokers, "consumer_timeout": 1}
    job = piped(MAP, {"stops": {"lateness": "1h"}}, source=source, name=f"stops{topics.suffix}")
    found = []
    for half in records[:100], records[100:]:
        for partition in range(2):
            topics.send(topic, as_json(half[partition::2]), partition=partition)
        found += run(geowake, job).records
    assert_same(found, load(own_store, records).stops())


def test_a_record_that_is_no_fix_is_a_dead_letter(geowake):
    stage = {"stops": {"crs": "local"}}
    place = {"type": "Point", "coordinates": [1, 2]}
    assert "map a field to $id" in json.dumps(transform(geowake, stage, [{"at": place}])[1])


def test_a_type_may_be_mapped_but_must_keep_its_ids(geowake, own_store):
    vans = load(own_store, WORLD.records(9, vehicles=3), name="vans")
    source = {"type": "vans", "consumer_timeout": 1, "auto_commit": False}
    kept = piped({"map": {"at": "geom"}}, {"stops": {}}, source=source)
    assert_same(run(geowake, kept).records, vans.stops())
    renamed = piped({"map": {"$id": "time", "at": "geom"}}, {"stops": {}}, source=source)
    assert "an erasure could not find them" in run(geowake, renamed, status=1).stderr


# Every ten seconds: metres along x, and the speed that is reported.
DRIVE = [(0, 1), (100, 1), (150, 9), (150, 9), (150, 1), (150, 9), (250, 1), (350, 9)]
FILTERS = {"all": None, "fast": "speed > 5", "slow": "speed < 5", "b": "IN ('b')", "odd": "no = 1"}
VISITS = {
    "all": [(5, 65)],
    "fast": [(20, 40), (50, 60)],
    "slow": [(5, 20), (40, 50), (60, 65)],
}


def test_a_zone_counts_from_each_fix_that_its_filter_matches(geowake, own_store):
    records = [("a", START + 10_000 * n, x, 0) for n, (x, _) in enumerate(DRIVE)]
    speeds = [speed for _, speed in DRIVE]
    frame = frame_of(records).append_column("speed", pa.array(speeds))
    vans = own_store.write("vans", frame, lon="x", lat="y", crs="local")
    boxes = [shapely.box(50, -5, 300, 5).wkb] * len(FILTERS)
    zones = pa.table({"fid": list(FILTERS), "filter": list(FILTERS.values()), "geom": boxes})
    own_store.write("yards", zones, geometry="geom", time="none", crs="local")
    wanted = [
        {"zone": zone, "start_time": START + 1000 * start, "end_time": START + 1000 * end}
        for zone, spans in VISITS.items()
        for start, end in spans
    ]
    assert_rows(rows_of(vans.visits(zones="yards")), wanted)
    moment = START + 30_000
    within = [row for row in wanted if row["start_time"] <= moment <= row["end_time"]]
    assert_rows(rows_of(vans.visits(zones="yards", start=moment, end=moment)), within)
    assert rows_of(vans.query(at=moment, zones="yards"))[0]["zones"] == ["all", "fast"]

    fixes = [each | {"speed": speed} for each, speed in zip(as_json(records), speeds, strict=True)]
    stage = {"visits": {"zones": "yards", "crs": "local", "attributes": "speed:Integer"}}
    result = run(geowake, piped({"map": {**MAP["map"], "speed": "speed"}}, stage), fixes)
    assert_rows(rows_of_json(result.records), wanted)
    assert "odd" in result.stderr


def test_a_stage_breaks_at_the_start_of_a_segment(geowake):
    fixes = as_json(("a", START + 10_000 * n, 150 * n, 0) for n in range(5))
    fixes[3]["paused"] = True
    stages = {"map": {**MAP["map"], "segment_start": "paused"}}, {"trips": {"crs": "local"}}
    assert [row["distance"] for row in run(geowake, piped(*stages), fixes).records] == [300, 150]
