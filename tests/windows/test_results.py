"""Windows over files."""

import json
import math

import pandas as pd
import pytest
import shapely
from windows import oracle


@pytest.fixture
def run(geowake, tmp_path):
    """Gives the results, the late records and the dead letters."""

    def lines(name):
        return [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]

    def run_window(window, records, status=0):
        definition = {
            "name": "test",
            "source": {"file": "-"},
            "stages": [{"window": {**window, "late": {"file": "late"}}}],
            "sinks": [{"file": "results"}],
            "dead_letters": {"file": "dead"},
        }
        (tmp_path / "window.json").write_text(json.dumps(definition))
        text = "".join(json.dumps(record) + "\n" for record in records)
        ended = geowake("run", tmp_path / "window.json", stdin=text, status=status)
        return ended.stderr if status else (lines("results"), lines("late"), lines("dead"))

    return run_window


def define(folder, source, window):
    definition = {"name": "w", "source": source, "stages": {"window": window}}
    (folder / "w.json").write_text(json.dumps({**definition, "sinks": {"file": "-"}}))
    return folder / "w.json"


def at(seconds, **fields):
    return {"t": oracle.START_MS + seconds * 1000, **fields}


@pytest.mark.parametrize(("size", "slide"), [(20, None), (30, 10), (25, 7), (5, 12), (60, 1)])
@pytest.mark.parametrize("key", ["bus", "route", None])
def test_equals_pandas(run, size, slide, key):
    records = oracle.make_records(size, 600, 90_000)
    columns = [key] if key else []
    # A sliding window that waits for a leg takes records which pandas would find too late for it.
    aggregates = oracle.PLAIN_AGGREGATES if slide else oracle.AGGREGATES
    results, late, dead = run(oracle.window(size, slide, key=key, aggregates=aggregates), records)
    wanted, wanted_late = oracle.expected(
        records, size, slide, 10, lambda record: [tuple(record[c] for c in columns)], not slide
    )
    assert wanted_late and late == wanted_late and not dead
    assert len(results) == len(wanted)
    oracle.check(results, wanted, columns)
    for result in results:
        assert (
            oracle.ms_of(result["window_end"]) - oracle.ms_of(result["window_start"]) == size * 1e3
        )


@pytest.mark.parametrize(("size", "slide"), [(25, 7), (5, 12)])
def test_distance_in_windows_that_overlap_or_leave_gaps(run, size, slide):
    records = oracle.make_records(size, 300, 5000)
    results, _, _ = run(oracle.window(size, slide, key="route"), records)
    wanted, _ = oracle.expected(records, size, slide, groups=lambda record: [(record["route"],)])
    assert len(results) == len(wanted)
    oracle.check(results, wanted, ["route"])


def test_grid(run):
    def cell(record):
        return [(math.floor(record["lon"] / 0.01), math.floor(record["lat"] / 0.01))]

    records = oracle.make_records(1, 600, 5000)
    results, _, _ = run(oracle.window(60, 30, grid=0.01), records)
    oracle.check(results, oracle.expected(records, 60, 30, groups=cell)[0], ["cell_x", "cell_y"])
    corner = next(result for result in results if result["fid"] == "-2/5149")
    assert shapely.geometry.shape(corner["geom"]).bounds == (-0.02, 51.49, -0.01, 51.5)


def test_fences_that_overlap(run, geowake):
    fences = {
        "west": shapely.box(-0.02, 51.49, 0.005, 51.51),
        "wedge": shapely.Polygon([(-0.01, 51.49), (0.02, 51.49), (0.0, 51.52)]),
    }
    geowake("create", "zones", "--spec", "*geom:Polygon")
    for name, shape in fences.items():
        geowake("put", "zones", name, shape.wkt)

    def groups(record):
        point = shapely.Point(record["lon"], record["lat"])
        return [(record["route"], name) for name, shape in fences.items() if shape.covers(point)]

    records = oracle.make_records(2, 600, 5000)
    assert {len(groups(record)) for record in records} == {0, 1, 2}
    results, _, _ = run(oracle.window(60, 20, key="route", fences="zones"), records)
    oracle.check(results, oracle.expected(records, 60, 20, groups=groups)[0], ["route", "fence"])


@pytest.mark.parametrize(
    "script",
    [
        {"python": "def join(a, b):\n    return {**a, 'v': f\"({a['v']}{b['v'].lower()})\"}"},
        {"javascript": "function f(a, b) { return {...a, v: `(${a.v}${b.v.toLowerCase()})`} }"},
    ],
)
def test_reduce_folds_each_window_in_order_of_arrival(run, script):
    records = [at(1, v="a"), at(12, v="b"), at(11, v=5), at(2, v="c"), at(13, v="d")]
    results, _, dead = run(oracle.window(20, 10, aggregates={"n": "count"}, reduce=script), records)
    assert [(r["v"], r["n"]) for r in results] == [("(ac)", 2), ("(((ab)c)d)", 4), ("(bd)", 2)]
    assert len(dead) == 1 and "reduce" in json.dumps(dead)


def test_a_pyflink_reduce_function(run):
    code = [
        "from pyflink.common import Row",
        "def add_up(a, b):",
        "    return Row(max(a[0], b[0]), a.till, a[2] + b[2])",
    ]
    records = [at(1, till="a", paid=5), {"paid": 7, "till": "b", **at(3)}, at(2, till="c", paid=1)]
    (result,), _, _ = run(oracle.window(10, aggregates=None, reduce={"python": code}), records)
    assert (result["t"], result["till"], result["paid"]) == (at(3)["t"], "a", 13)


def test_a_field_that_no_record_has_is_logged(geowake, tmp_path):
    window = oracle.window(10, aggregates={"a": "max(sped)", "b": "max(speed)"}, position=None)
    path = define(tmp_path, {"file": "-"}, window)
    log = geowake("run", path, stdin=f"{json.dumps(at(0))}\n{json.dumps(at(1, speed=2))}\n").stderr
    assert log.count("no record so far") == 1 and "field 'sped'" in log


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"key": "rout"}, "window: buses has no attribute 'rout'; did you mean route?"),
        ({"aggregates": {"a": "max(sped)"}}, "no attribute 'sped'"),
        ({"watermark_column": "time"}, "no attribute 'time'"),
        ({"fences": "routes"}, "fences: routes has no geometry"),
        ({"fences": "rooms"}, "local"),
    ],
)
def test_what_the_store_lacks_ends_the_pipeline(geowake, tmp_path, changes, words):
    geowake("create", "buses", "--spec", "t:Date,route:String,*geom:Point")
    geowake("create", "routes", "--spec", "name:String")
    geowake("create", "rooms", "--spec", "*geom:Polygon", "--crs", "local")
    geowake("put", "buses", "a", "POINT (0 0)", "t=2020-01-01")
    window = {**oracle.window(10, aggregates={"n": "count"}, position=None), **changes}
    assert words in geowake("run", define(tmp_path, {"type": "buses"}, window), status=1).stderr


@pytest.mark.parametrize(("auths", "counts"), [("", {"open": 1}), ("vip", {"open": 2, "vault": 2})])
def test_labels_hide_records_and_fences(geowake, tmp_path, auths, counts):
    geowake("create", "buses", "--spec", "t:Date,*geom:Point")
    geowake("create", "zones", "--spec", "*geom:Polygon")
    geowake("put", "zones", "open", shapely.box(-1, -1, 1, 1).wkt)
    geowake("put", "zones", "vault", shapely.box(-1, -1, 1, 1).wkt, "--label", "vip")
    geowake("put", "buses", "a", "POINT (0 0)", "t=2020-01-01")
    geowake("put", "buses", "b", "POINT (0 0)", "t=2020-01-01", "--label", "vip")
    window = oracle.window(10, aggregates={"n": "count"}, position=None, fences="zones")
    geowake.env["GEOWAKE_AUTHS"] = auths
    lines = geowake("run", define(tmp_path, {"type": "buses", "consumer_timeout": 1}, window))
    assert {r["fence"]: r["n"] for r in map(json.loads, lines.stdout.splitlines())} == counts


def test_austin_buses_by_neighbourhood(geowake, tmp_path, shared_data):
    buses = shared_data / "feeds" / "bus_austin_2015-03-07.csv"
    hoods = shared_data / "geofences" / "austin_neighbourhoods.geojson"
    geowake("ingest", "buses", buses, "--id", "vehicle_id", "--time", "timestamp")
    geowake("ingest", "hoods", hoods, "--id", "name")
    aggregates = {"n": "count", "mean": "mean(speed)", "top": "max(speed)", "metres": "distance"}
    window = oracle.window(3600, 1800, "1d", fences="hoods", aggregates=aggregates, position=None)
    source = {"type": "buses", "consumer_timeout": 1}
    path = define(tmp_path, source, {**window, "watermark_column": "timestamp"})
    results = [json.loads(line) for line in geowake("run", path).stdout.splitlines()]

    names = {"vehicle_id": "bus", "longitude": "lon", "latitude": "lat"}
    frame = pd.read_csv(buses).rename(columns=names).assign(load=0, stop=None)
    frame["t"] = pd.to_datetime(frame.timestamp, utc=True).dt.as_unit("ms").astype("int64")
    frame = frame.drop_duplicates(["bus", "t"], keep="last")  # The later is a correction.
    features = json.loads(hoods.read_text())["features"]
    tree = shapely.STRtree([shapely.geometry.shape(each["geometry"]) for each in features])
    records = [{**record, "hoods": []} for record in frame.to_dict("records")]
    for row, hood in tree.query(shapely.points(frame.lon, frame.lat), "intersects").T:
        records[row]["hoods"].append((features[hood]["properties"]["name"],))
    wanted, _ = oracle.expected(records, 3600, 1800, 86400, lambda record: record["hoods"])
    wanted = {group: {name: row[name] for name in aggregates} for group, row in wanted.items()}
    assert len(results) == len(wanted) > 1000
    oracle.check(results, wanted, ["fence"])


def test_the_windows_of_austin_s_buses_add_up_to_their_tracks(geowake, tmp_path, shared_data):
    names = {"vehicle_id": "bus", "longitude": "lon", "latitude": "lat"}
    frame = pd.read_csv(shared_data / "feeds" / "bus_austin_2015-03-07.csv").rename(columns=names)
    frame["t"] = pd.to_datetime(frame.timestamp, utc=True).dt.as_unit("ms").astype("int64")
    frame = frame[frame.bus % 4 == 0].sort_values("t", kind="stable")[["bus", "t", "lon", "lat"]]
    frame.to_json(tmp_path / "buses.jsonl", orient="records", lines=True)
    tracks = {
        bus: sum(leg[2] for leg in oracle.legs_of(fixes.to_dict("records")))
        for bus, fixes in frame.drop_duplicates(["bus", "t"], keep="last").groupby("bus")
    }
    assert sum(tracks.values()) > 4e6
    for size in (60, 300, 86400):
        window = oracle.window(size, key="bus", aggregates={"metres": "distance"})
        lines = geowake("run", define(tmp_path, {"file": "buses.jsonl"}, window)).stdout
        results = pd.DataFrame(map(json.loads, lines.splitlines()))
        assert results.groupby("bus").metres.sum().to_dict() == pytest.approx(tracks, rel=1e-6)


def test_a_bad_record_counts_in_nothing(run):
    window = oracle.window(10, aggregates={"n": "count", "sum": "sum(v)", "top": "max(v)"})
    records = [at(0, v="9"), at(500, v="fast"), {"v": 1}, {"t": "noon", "v": 1}, at(1, v="10")]
    (result,), late, dead = run(window, [*records, at(2, v="n/a")])
    assert (result["n"], result["sum"], result["top"], late) == (3, 19, 10, [])
    assert len(dead) == 3 and "fast" in json.dumps(dead[0])


def test_integers_stay_exact_and_values_keep_their_kind(run):
    aggregates = {"sum": "sum(v)", "top": "max(v)", "last": "last(tags)", "when": "min(seen)"}
    records = [
        at(0, k=7, v=2**62 + 1, seen="2020-01-01T01:00:00+02:00"),
        at(1, k=7.0, v=2, seen="2019-12-31T23:30:00Z", tags={"a": [1, None, "é"]}),
    ]
    (result,), _, _ = run(oracle.window(10, key="k", aggregates=aggregates), records)
    assert (result["sum"], result["top"]) == (2**62 + 3, 2**62 + 1)
    assert (result["last"], result["when"]) == ({"a": [1, None, "é"]}, "2019-12-31T23:00:00Z")


@pytest.mark.parametrize("slide", [None, 1])
@pytest.mark.parametrize(
    "keys", [(1, "1"), ("1", 1.0), (1.5, "1.5"), (True, "true"), (None, "null"), ([1], "[1]")]
)
def test_keys_that_are_spelt_alike_are_one_group(run, keys, slide):
    records = [at(i, k=key) for i, key in enumerate([*keys, "01"])]
    results, _, _ = run(oracle.window(10, slide, key="k", aggregates={"n": "count"}), records)
    whole = [each for each in results if oracle.ms_of(each["window_start"]) == oracle.START_MS]
    assert [(each["k"], each["n"]) for each in whole] == [(keys[0], 2), ("01", 1)]


def test_slashes_do_not_give_two_groups_one_id(geowake, run):
    geowake("create", "zones", "--spec", "*geom:Polygon")
    for fence in ["c", "b/c"]:
        geowake("put", "zones", fence, "POLYGON ((-1 -1, 1 -1, 1 1, -1 1, -1 -1))")
    window = oracle.window(
        10, key="k", fences="zones", position=["x", "y"], aggregates={"n": "count"}
    )
    results, _, _ = run(window, [at(0, k="a", x=0, y=0), at(1, k="a/b", x=0, y=0)])
    assert sorted(each["fid"] for each in results) == ["a/b%2Fc", "a/b/b%2Fc", "a/b/c", "a/c"]


def test_a_mover_may_be_a_number_or_its_text(run):
    records = [at(0, k=1, x=0, y=0), at(1, k="1", x=1, y=0)]
    window = oracle.window(10, position=["x", "y"], aggregates={"m": "distance(k)"})
    (result,), _, _ = run(window, records)
    assert result["m"] == pytest.approx(111_319.49)


def test_a_bad_clock_makes_no_other_record_late(run):
    records = [at(0), {"t": "2999-01-01T00:00:00Z"}, at(1)]
    results, late, _ = run(oracle.window(10, aggregates={"n": "count"}), records)
    assert ([result["n"] for result in results], late) == ([2, 1], [])


def test_times_before_1970(run):
    records = [{"t": "1969-12-31T23:59:55Z"}]
    (result,), _, _ = run(oracle.window(10, aggregates={"n": "count"}), records)
    assert result["window_start"] == "1969-12-31T23:59:50Z"


def test_distance_over_the_antimeridian(run):
    records = [at(0, bus="a", lon=179.99, lat=0), at(1, bus="a", lon=-179.99, lat=0)]
    (result,), _, _ = run(oracle.window(10, key="bus", aggregates={"m": "distance"}), records)
    assert result["m"] == pytest.approx(2226.39, abs=0.01)


def test_memory_limit(run):
    window = oracle.window(3600, key="k", aggregates={"n": "count"}, memory="100KiB")
    assert 'raise "memory"' in run(window, [at(0, k=k) for k in range(5000)], status=1)
