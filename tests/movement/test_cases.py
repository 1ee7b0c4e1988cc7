"""Cases that can be worked by hand, laid along a straight road in several parts of the world."""

from dataclasses import dataclass
from datetime import datetime

import geowake
import pytest
import shapely
from movement.naive import WGS84
from movement.rows import assert_rows, load, load_zones, rows_of

MIDNIGHT = 1_714_521_600_000  # 1 May 2024


@dataclass
class Road:
    """A meridian or the equator, since they are both straight in the CRS and geodesic."""

    crs: str
    origin: tuple[float, float]
    azimuth: float | None = None
    # Near a pole, what runs beside a meridian is not straight.
    slack: float = 0.001

    def place(self, along, aside=0):
        if self.azimuth is None:
            return self.origin[0] + along, self.origin[1] + aside
        x, y, back = WGS84.fwd(*self.origin, self.azimuth, along)
        return WGS84.fwd(x, y, back + 90, aside)[:2] if aside else (x, y)

    def records(self, text, id="a", aside=0):
        """From `seconds:metres ...`."""
        fixes = (map(float, word.split(":")) for word in text.split())
        return [(id, at(seconds), *self.place(along, aside)) for seconds, along in fixes]

    def zone(self, start, end):
        middle = (start + end) / 2
        sides = (start, 0), (end, 0), (middle, -20), (middle, 20)
        xs, ys = zip(*(self.place(*each) for each in sides), strict=True)
        if max(xs) - min(xs) < 180:
            return shapely.box(min(xs), min(ys), max(xs), max(ys))
        east = min(x for x in xs if x > 0), min(ys), 180, max(ys)
        west = -180, min(ys), max(x for x in xs if x < 0), max(ys)
        return shapely.MultiPolygon([shapely.box(*east), shapely.box(*west)])


ROADS = {
    "Oslo": Road("EPSG:4326", (10.7, 59.9), 0),
    "antimeridian, eastward": Road("EPSG:4326", (179.9988, 0), 90),
    "antimeridian, westward": Road("EPSG:4326", (-179.9999, 0), 270),
    "north pole": Road("EPSG:4326", (30, 89.9), 0, slack=0.1),
    "south pole": Road("EPSG:4326", (-120, -89.9), 180, slack=0.1),
    "local": Road("local", (0, 0)),
    "UTM": Road("EPSG:32633", (500_000, 6_000_000)),
}


def at(seconds):
    return MIDNIGHT + round(1000 * seconds)


def span(start, end, **more):
    return {"start_time": at(start), "end_time": at(end), **more}


def every(seconds, text):
    return " ".join(f"{seconds * number}:{word}" for number, word in enumerate(text.split()))


# Each is a feature of one type, so that a road costs one load.
TRACKS = {
    "gap": "0:0 60:600 1260:1500",
    "hourly": "0:0 3600:1000 7200:2000 10800:3000 32400:4000",
    "midnight": "-30:0 90:1200",
    "halt": every(60, "0 600 1200 1210 1190 1205 1200 1210 1800 2400"),
    "asleep": "0:0 60:600 7260:620 7320:1200",
    "spike": every(10, "0 100 200 300 5000 500 600"),
    "jump": every(10, "0 100 200 300 5000 5100 5200"),
    "early spike": every(10, "0 100 200 5000 400"),
    "spike, then silence": "0:0 10:100 20:200 30:300 40:-200000 1040:310",
    "corrected": "0:0 60:5000 120:1200 60:600",
    "through": "0:0 30:300",
    "silent inside": "0:0 15:150 2015:160 2029:300",
    "silent outside": "0:0 15:150 2015:300",
    "waits": "0:0 10:100 20:200 80:200 90:300",
}


@pytest.fixture(scope="module", params=ROADS)
def road(request):
    return ROADS[request.param]


@pytest.fixture(scope="module")
def fixes(store, road):
    records = [each for id, text in TRACKS.items() for each in road.records(text, id)]
    return load(store, records, road.crs)


def check(table, *wanted, **tolerances):
    assert_rows(rows_of(table), list(wanted), **tolerances)


def test_a_silence_has_no_position_and_its_own_distance(road, fixes):
    def position(seconds, **options):
        return fixes.query(id="gap", at=at(seconds), interpolate=True, **options)

    check(position(15), {"geom": [road.place(150)], "leg_duration": 60}, geom=1e-7)
    check(position(60), {"geom": [road.place(600)]})
    for seconds in -1, 600, 1261:
        check(position(seconds))
    check(position(660, max_gap="20m"), {"geom": [road.place(1050)]}, geom=1e-7)
    sums = {"distance": 600, "moving_time": 60, "silent_distance": 900, "silent_time": 1200}
    check(fixes.distance(id="gap"), sums)
    check(fixes.distance(id="gap", max_gap="20m"), {"distance": 1500, "silent_time": 0})
    check(fixes.track("gap", line=True), {"distance": 600})


def test_a_silence_is_judged_by_the_earlier_intervals(fixes):
    check(fixes.distance(id="hourly"), {"distance": 2000, "silent_time": 7 * 3600})
    check(fixes.trips(id="hourly"), span(3600, 10800, distance=2000, open=False))


def test_a_leg_is_split_at_midnight(fixes):
    days = fixes.distance(id="midnight", every="1d")
    check(days, span(-86400, 0, distance=300), span(0, 86400, distance=900))
    days = fixes.distance(id="midnight", every="1d", time_zone="Europe/Oslo")
    check(days, span(-7200, 79200, distance=1200))


def test_a_stop_parts_two_trips(road, fixes):
    check(fixes.stops(id="halt"), span(120, 420, duration=300, geom=[road.place(1200)], open=False))
    ends = {"origin": [road.place(1210)], "destination": [road.place(2400)]}
    first = span(0, 120, distance=1200, open=False)
    check(fixes.trips(id="halt"), first, span(420, 540, distance=1190, open=True, **ends))
    check(
        fixes.distance(id="halt"), {"distance": 2390, "stopped_distance": 60, "stopped_time": 300}
    )
    check(fixes.stops(id="halt", stop_duration="301s"))
    check(fixes.trips(id="halt", stop_radius="9m"), span(0, 540, distance=2450))


def test_a_stop_lasts_through_a_silence(fixes):
    check(fixes.stops(id="asleep"), span(60, 7260))
    check(fixes.trips(id="asleep"), span(0, 60, distance=600), span(7260, 7320, distance=580))
    check(fixes.distance(id="asleep"), {"stopped_distance": 20, "silent_distance": 0})


def test_a_spike_is_dropped_and_counted(fixes):
    check(fixes.distance(id="spike"), {"distance": 600, "spikes": 1})
    check(fixes.track("spike", line=True), {"distance": 600, "points": 6})
    check(fixes.distance(id="spike", keep_spikes=True), {"distance": 9600, "spikes": 0})
    assert fixes.history(id="spike", count=True) == 7
    check(fixes.distance(id="jump"), {"distance": 5200, "spikes": 0})
    check(fixes.distance(id="early spike"), {"distance": 9600, "spikes": 0})
    check(fixes.distance(id="spike, then silence"), {"spikes": 0, "silent_time": 1000})


def test_the_later_of_two_records_with_one_time_wins(fixes):
    check(fixes.distance(id="corrected"), {"distance": 1200})


def test_a_visit_begins_and_ends_between_fixes(store, road, fixes):
    zones = load_zones(store, {"yard": road.zone(100, 200)}, road.crs)
    visit = span(10, 20, duration=10, zone="yard", zone_name="YARD", open=False)
    check(fixes.visits(id="through", zones=zones), visit)
    check(fixes.visits(id="silent inside", zones=zones), span(10, 2019))
    check(fixes.visits(id="silent outside", zones=zones), span(10, 15, open=False))


def test_two_meet_between_their_fixes(store, road):
    records = road.records("0:-500 100:500", "a") + road.records("10:400 90:-400", "b", aside=30)
    pair = load(store, records, road.crs)
    meeting = span(48, 52, feature="a", other="b", closest=30, closest_time=at(50), open=False)
    slack = dict.fromkeys(("start_time", "end_time", "closest_time"), max(1, 100 * road.slack))
    check(pair.encounters(within="50m"), meeting, closest=road.slack, **slack)
    check(pair.encounters(within="29m"))


@pytest.mark.parametrize(
    ("a", "b", "moving"),
    [
        ("1620:0 2520:5", "930:20 2130:22 2160:18", 0),
        ("470:0 500:20 800:25", "0:10 480:10", 0),
        ("470:0 500:20 1960:25", "0:10 480:10", 0),  # Only the silence makes a stop of it.
        ("470:0 500:20 1960:900", "0:10 480:10", 1),
        ("470:0 500:20", "0:10 480:10", 1),
    ],
)
def test_a_pair_may_prove_later_to_have_been_stopped(store, a, b, moving):
    road = ROADS["local"]
    pair = load(store, road.records(a, "a") + road.records(b, "b", aside=40), road.crs)
    assert len(pair.encounters(within="120m")) == 1
    assert len(pair.encounters(within="120m", moving=True)) == moving


def test_a_simplified_line_keeps_a_wait(road, fixes):
    [line] = rows_of(fixes.track("waits", line=True, simplify="25m"))
    line["geom"] = [point for point in line["geom"] if abs(point[0]) != 180]
    assert_rows([line], [{"geom": [road.place(metres) for metres in (0, 200, 200, 300)]}])


def test_a_leg_goes_the_short_way_round(store):
    fixes = load(store, [("a", at(0), 179.99, 0), ("a", at(60), -179.99, 0)])
    assert rows_of(fixes.distance())[0]["distance"] == 2226.390


def test_a_crowd_meets_in_every_pair_once(store):
    """So many meet at once that they are not held for their turn."""
    crowd = [(f"{n}", at(seconds), n, seconds) for n in range(300) for seconds in (0, 10, 20)]
    rows = load(store, crowd, "local").encounters(within="1km", columns="duration").to_arrow()
    assert rows["duration"].to_pylist() == [20] * (300 * 299 // 2)


def test_features_that_come_and_go_meet_only_those_of_their_time(store):
    fixes = [(f"{n}", at(100 * n + seconds), 0, 0) for n in range(3000) for seconds in (0, 150)]
    rows = load(store, fixes, "local").encounters(within="1m", columns="duration").to_arrow()
    assert rows["duration"].to_pylist() == [50] * 2999


@pytest.mark.parametrize(
    ("zone", "clock", "utc"),
    [
        ("Europe/Oslo", "2024-03-31", "2024-03-30T23:00"),
        ("Europe/Oslo", "2024-03-31T02:30", "2024-03-31T01:30"),  # The clocks skip it.
        ("Europe/Oslo", "2024-03-31T03:00", "2024-03-31T01:00"),
        ("Europe/Oslo", "2024-10-27T02:30", "2024-10-27T00:30"),  # They show it twice.
        ("Europe/Oslo", "2024-10-27T03:00", "2024-10-27T02:00"),
        ("Europe/Oslo", "2024-10-27T03:00Z", "2024-10-27T03:00"),
        ("-05:00", "2024-03-31", "2024-03-31T05:00"),
    ],
)
def test_a_span_is_read_by_the_clocks_of_the_time_zone(store, zone, clock, utc):
    time = round(datetime.fromisoformat(f"{utc}+00:00").timestamp() * 1000)
    ends = {"before": time - 1, "at": time, "after": time + 600_001}
    stays = [(id, end - back, 0, 0) for id, end in ends.items() for back in (600_000, 0)]
    fixes = load(store, stays, "local")
    check(fixes.stops(start=clock, time_zone=zone, end=clock), {"feature": "at"})
    counts = fixes.history(time_zone=zone, start=clock, end=clock, every="1d", group_by="fid")
    check(counts, {"fid": "at", "count": 1})
    assert len(fixes.history(time_zone=zone, start=clock, end=clock).to_arrow()) == 1


def test_an_unknown_time_zone_is_refused(store):
    with pytest.raises(geowake.InvalidError, match="is no time zone"):
        load(store, [("a", at(0), 0, 0)]).trips(time_zone="Mars/Olympus")


def test_an_id_with_a_comma_names_its_parts_and_itself(store):
    ids = "a", "a,b", "b", "c"
    fixes = load(store, [(id, at(seconds), 0, 0) for id in ids for seconds in (0, 600)], "local")
    check(fixes.stops(id="a,b", sort="feature"), *({"feature": id} for id in ids[:3]))
    check(fixes.stops("IN ('a,b')"), {"feature": "a,b"})
    check(fixes.query(id="a,b"), {"fid": "a,b"})


def test_too_many_buckets_are_refused(store):
    years = load(store, [("a", at(0), 0, 0), ("a", at(10**7), 1000, 0)], "local")
    with pytest.raises(geowake.InvalidError, match="over 20 million rows"):
        years.distance(every="1ms")


def test_the_segments_of_a_recording_stay_apart(store, tmp_path):
    def segment(hour, lon):
        point = '<trkpt lat="50" lon="{}"><time>2024-05-01T{:02}:00:{:02}Z</time></trkpt>'.format
        return f"<trkseg>{point(lon, hour, 0)}{point(lon + 0.001, hour, 30)}</trkseg>"

    file = tmp_path / "walks.gpx"
    file.write_text(f"<gpx><trk><name>a</name>{segment(8, 10)}{segment(9, 11)}</trk></gpx>")
    store.ingest("walks", file)
    [line] = store["walks"].track("a", line=True).to_arrow().to_pylist()
    assert round(line["distance"], 1) == 143.4
    assert len(shapely.from_wkb(line["geom"]).geoms) == 2
