"""Real feeds, against the naive implementation and PyMEOS."""

import gzip
import json
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.csv
import pytest
import shapely
from movement.meos import assert_meos_agrees
from movement.naive import Fleet, Globe
from movement.rows import among, assert_encounters, assert_rows, load, load_zones, rows_of

FEEDS = {
    "ships": ("ais_noaa_nyharbor_2020-06-30.csv", "MMSI BaseDateTime LON LAT"),
    "buses": ("bus_austin_2015-03-07.csv", "vehicle_id timestamp longitude latitude"),
    "aircraft": ("adsb_toulouse_2024-06-06.jsonl.gz", "icao24 timestamp longitude latitude"),
    "buffalo": (
        "buffalo_kruger_movebank.csv.gz",
        "individual-local-identifier timestamp location-long location-lat",
    ),
}
ZONES = {"ships": "nyc_boroughs.geojson", "buses": "austin_neighbourhoods.geojson"}


def read(path, columns):
    if ".jsonl" in path.name:
        with gzip.open(path, "rt") as file:
            rows = [json.loads(line) for line in file if '"latitude"' in line]
        records = ([row[name] for name in columns] for row in rows)
        return [(id, round(1000 * time), x, y) for id, time, x, y in records if x is not None]
    options = pyarrow.csv.ConvertOptions(include_columns=columns)
    id, time, x, y = pyarrow.csv.read_csv(path, convert_options=options).columns
    time = time.cast(pa.timestamp("ms", time.type.tz)).cast(pa.int64())
    return list(
        zip(*(each.to_pylist() for each in (id.cast(pa.string()), time, x, y)), strict=True)
    )


@pytest.fixture(scope="module")
def feeds(store, shared_data):
    def feed(file, columns):
        records = read(shared_data / "feeds" / file, columns.split())
        return SimpleNamespace(
            records=records, fixes=load(store, records), fleet=Fleet(Globe(), records)
        )

    return {name: feed(*each) for name, each in FEEDS.items()}


# Another program counted these. It measured on a sphere, which moves a few fixes across the
# radius of a stop: it had 786 stops of buses, and 4,262 stops and 3,960 trips of buffalo.
@pytest.mark.parametrize(
    ("name", "fixes", "silences", "stops", "trips", "spikes"),
    [
        ("ships", 8_687, 6, 272, 92, 0),
        ("buses", 44_425, 22, 785, 926, 0),
        ("aircraft", 12_559, 0, 0, 4, 0),
        ("buffalo", 24_663, 222, 4_267, 3_962, 4),
    ],
)
def test_stops_trips_and_distance(feeds, name, fixes, silences, stops, trips, spikes):
    feed = feeds[name]
    tracks = feed.fleet.tracks.values()
    assert sum(len(track.fixes) for track in tracks) == fixes - spikes
    assert sum(leg.is_silent for track in tracks for leg in track.legs) == silences
    found = {job: rows_of(getattr(feed.fixes, job)()) for job in ("stops", "trips", "distance")}
    for job, rows in found.items():
        assert_rows(rows, getattr(feed.fleet, job)(), distance=0.005)  # In up to 3,000 km.
    assert (len(found["stops"]), len(found["trips"])) == (stops, trips)
    assert sum(row["spikes"] for row in found["distance"]) == spikes


def some_of(feed, count):
    """The naive way is slow at some jobs."""
    ids = set(list(feed.fleet.tracks)[:count])
    return Fleet(Globe(), [record for record in feed.records if record[0] in ids])


@pytest.mark.parametrize(("name", "count"), [("ships", 295), ("buses", 15)])
def test_visits(store, shared_data, feeds, name, count):
    shapes = shapely.from_geojson((shared_data / "geofences" / ZONES[name]).read_text()).geoms
    zones = {f"z{number}": shape for number, shape in enumerate(shapes) if shape.is_valid}
    fleet = some_of(feeds[name], count)
    found = rows_of(feeds[name].fixes.visits(zones=load_zones(store, zones), id=list(fleet.tracks)))
    assert len(found) > 20
    assert_rows(found, fleet.visits(zones))


@pytest.mark.parametrize(
    ("name", "count", "pairs"), [("ships", 295, 150), ("buses", 35, 2_558), ("buffalo", 6, 4)]
)
def test_encounters(feeds, name, count, pairs):
    found, fleet = rows_of(feeds[name].fixes.encounters(within="50m")), some_of(feeds[name], count)
    assert len({(row["feature"], row["other"]) for row in found}) == pairs
    assert_encounters(among(found, fleet), fleet.encounters(50), 50, fleet, metres=0.05)


def test_moored_ships_can_be_left_out(feeds):
    ships = feeds["ships"]
    found = rows_of(ships.fixes.encounters(within="50m", moving=True))
    assert_encounters(found, ships.fleet.encounters(50, moving=True), 50, ships.fleet)


@pytest.mark.parametrize(("name", "count"), [("ships", 150), ("buses", 20)])
def test_pymeos_agrees(feeds, name, count):
    """It follows great circles, which part a little from lines that are straight in degrees."""
    feed = feeds[name]
    times = [record[1] + 500 for record in feed.records[:: len(feed.records) // 10]]
    assert_meos_agrees(feed.fixes, some_of(feed, count), times, metres=0.25)
