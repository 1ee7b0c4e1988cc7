"""Groups of the history, against pandas, Shapely and Python's own time zones."""

import json
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import geopandas
import numpy as np
import pandas as pd
import pytest
from groups.asking import assert_same, by_command, by_every_way, by_python
from support.features import bearer
from support.server import Server

AGGREGATES = {
    "count": ("fid", "size"),
    "count_sog": ("sog", "count"),
    "distinct_fid": ("fid", "nunique"),
    "distinct_sog": ("sog", "nunique"),
    "sum_crew": ("crew", "sum"),
    "mean_sog": ("sog", "mean"),
    "median_sog": ("sog", "median"),
    "min_fid": ("fid", "min"),
    "max_sog": ("sog", "max"),
    "first_sog": ("sog", "first"),
    "last_crew": ("crew", "last"),
}
AGGREGATE = ",".join(name.replace("_", "(") + ")" * ("_" in name) for name in AGGREGATES)


@pytest.fixture
def fixes(geowake):
    """Loads fixes out of order, some of them corrected later; gives those that count."""
    random, count = np.random.default_rng(5), 6000
    rows = pd.DataFrame(
        {
            "fid": [f"s{each}" for each in random.integers(0, 40, count)],
            "time": pd.to_datetime(
                1710000000 + 600 * random.integers(0, 430, count), unit="s", utc=True
            ),
            "flag": random.choice(["NO", "DE", "SE"], count),
            "sog": np.where(
                random.random(count) < 0.1, np.nan, random.integers(0, 200, count) / 10
            ),
            "crew": random.integers(0, 30, count),
            "lon": random.uniform(-1, 1, count).round(5),
            "lat": random.uniform(-1, 1, count).round(5),
        }
    )
    geowake("ingest", "ships", "-", stdin=rows.to_csv(index=False))
    kept = rows.drop_duplicates(["fid", "time"], keep="last").sort_values("time", kind="stable")
    assert len(kept) < 0.9 * count
    assert int(geowake("history", "ships", "--count").stdout) == count
    return kept


def grouped(frame, *keys):
    return frame.groupby(list(keys)).agg(**AGGREGATES).reset_index()


def test_by_attribute_day_cell_and_zone(geowake, fixes):
    geowake("create", "zones", "--spec", "name:String,*geom:Polygon")
    shapes = {"a": "POLYGON ((0 0, 1 0, 0 1, 0 0))", "b": "POLYGON ((-1 -1, .5 -1, .5 .5, -1 -1))"}
    for id, shape in shapes.items():
        geowake("put", "zones", id, shape, f"name={id.upper()}")
    with Server(geowake) as server:

        def ask(**options):
            return by_every_way(geowake, server, "history", "ships", aggregate=AGGREGATE, **options)

        assert_same(ask(), grouped(fixes.assign(all=1), "all").drop(columns="all"))
        assert_same(ask(group_by="flag", filter="crew > 9"), grouped(fixes[fixes.crew > 9], "flag"))
        busiest = grouped(fixes, "fid").sort_values(["count", "fid"], ascending=[False, True])
        assert_same(ask(group_by="fid", sort="-count", limit=3), busiest[:3])

        days = ask(every="1d", time_zone="America/New_York", group_by="flag")
        midnight = fixes.time.dt.tz_convert("America/New_York").dt.normalize().dt.tz_convert("UTC")
        wanted = grouped(fixes.assign(start_time=midnight.dt.as_unit("ms")), "start_time", "flag")
        assert_same(days.drop(columns="end_time"), wanted)
        assert set(days.end_time - days.start_time) == {timedelta(hours=h) for h in (23, 24)}

        cells = fixes.assign(cell_x=np.floor(fixes.lon / 0.5), cell_y=np.floor(fixes.lat / 0.5))
        assert_same(ask(grid=0.5), grouped(cells, "cell_x", "cell_y"))

        points = geopandas.points_from_xy(fixes.lon, fixes.lat)
        zones = geopandas.GeoSeries.from_wkt(list(shapes.values()), index=list(shapes))
        inside = pd.concat(
            fixes[points.intersects(shape)].assign(zone=id, zone_name=id.upper())
            for id, shape in zones.items()
        )
        assert_same(ask(zones="zones"), grouped(inside, "zone", "zone_name"))

        latest = fixes.groupby("fid").tail(1).groupby("flag").agg(median_crew=("crew", "median"))
        found = by_every_way(
            geowake, server, "query", "ships", group_by="flag", aggregate="median(crew)"
        )
        assert_same(found, latest.reset_index())


@pytest.mark.parametrize(("count", "filter"), [(6, None), (6, "crew > 9"), (40, None)])
def test_zones_that_overlap_or_have_a_filter(geowake, fixes, count, filter):
    """Zone n is a square around the origin, with sides of n / 10. Only the odd ones have names."""
    lines, inside = [], []
    for n in range(1, count + 1):
        half, name = n / 20, f"Z{n}" if n % 2 else None
        ring = [(-half, -half), (half, -half), (half, half), (-half, half), (-half, -half)]
        properties = {"name": name, "filter": filter if n == 4 else None}
        geometry = {"type": "Polygon", "coordinates": [ring]}
        lines.append({"type": "Feature", "id": n, "properties": properties, "geometry": geometry})
        held = fixes[(fixes.lon.abs() <= half) & (fixes.lat.abs() <= half)]
        inside.append((held.query(filter) if properties["filter"] else held).assign(zone=str(n)))
    geowake("create", "zones", "--spec", "name:String,filter:String,*geom:Polygon")
    geowake(
        "ingest", "zones", "-", stdin=json.dumps({"type": "FeatureCollection", "features": lines})
    )
    found = by_command(
        geowake, "history", "ships", zones="zones", group_by="flag", aggregate=AGGREGATE
    )
    assert_same(found.drop(columns="zone_name"), grouped(pd.concat(inside), "flag", "zone"))
    assert list(found.zone_name.fillna("")) == [f"Z{n}" * (int(n) % 2) for n in found.zone]


def test_a_correction_outside_the_box_replaces_a_fix_within_it(geowake, fixes):
    within = fixes[fixes.lon.between(0, 0.3) & fixes.lat.between(0, 0.3)]
    found = by_command(geowake, "history", "ships", bbox="0,0,0.3,0.3", aggregate="count")
    assert list(found["count"]) == [len(within)]


def test_cells_have_outlines_in_the_crs_asked_for(geowake):
    geowake("create", "ships", "--spec", "*geom:Point")
    geowake("put", "ships", "a", "POINT (0.001 0.002)")
    geowake("put", "ships", "b", "")
    cells = by_command(
        geowake, "history", "ships", grid=100, crs=3857, aggregate="count,last(geom)"
    )
    assert cells.drop(columns="last_geom").to_dict("records") == [
        {
            "cell_x": 1,
            "cell_y": 2,
            "count": 1,
            "geom": "POLYGON ((100 200, 200 200, 200 300, 100 300, 100 200))",
        }
    ]
    assert cells.last_geom[0].startswith("POINT (111.3")


def test_the_edge_of_the_world_is_in_a_cell_with_an_area(geowake):
    geowake("create", "ships", "--spec", "*geom:Point")
    for id, position in enumerate(["175 85", "180 90", "-180 -90"]):
        geowake("put", "ships", id, f"POINT ({position})")
    assert by_command(geowake, "history", "ships", grid=10).values.tolist() == [
        [-18, -9, 1, "POLYGON ((-180 -90, -170 -90, -170 -80, -180 -80, -180 -90))"],
        [17, 8, 2, "POLYGON ((170 80, 180 80, 180 90, 170 90, 170 80))"],
    ]


def test_an_empty_list_in_python_names_no_attribute(geowake, fixes):
    def ask(**options):
        return by_python(geowake, "history", "ships", **options)

    assert ask(group_by=[], sort=[], aggregate="count").values.tolist() == [[len(fixes)]]
    assert ask(sort=[]).equals(ask())
    assert list(ask(columns=[]).columns) == ["fid", "_time"]


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("America/New_York", "2024-11-03"),
        ("Europe/Oslo", "2020-03-29"),
        ("America/Havana", "2023-11-05"),  # Midnight comes twice.
        ("America/Santiago", "2023-09-03"),  # Midnight never comes.
        ("Australia/Lord_Howe", "2024-04-07"),
        ("Pacific/Apia", "2011-12-30"),  # The day never came.
        ("Asia/Kathmandu", "1969-12-31"),
    ],
)
def test_buckets_follow_the_clocks(geowake, zone, day):
    start = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(days=9)
    times = [start + timedelta(minutes=15 * i) for i in range(18 * 96)]
    geowake("ingest", "t", "-", stdin="id,time,lon,lat\n" + "".join(f"a,{t},1,1\n" for t in times))
    clocks = [each.astimezone(ZoneInfo(zone)) for each in times]
    keys = {
        "1d": lambda clock: clock.date(),
        "1w": lambda clock: clock.isocalendar()[:2],
        "6h": lambda clock: (clock.date(), clock.hour // 6),
        "1h": lambda clock: (clock.date(), clock.hour),
    }
    for every, key in keys.items():
        hours = {"1h": 1, "6h": 6}.get(every)
        starts = [
            after.astimezone(UTC)
            for before, after in pairwise(clocks)
            if key(before) != key(after) or (hours and after.hour % hours == after.minute == 0)
        ]
        found = by_command(geowake, "history", "t", every=every, time_zone=zone)
        assert list(found.start_time[1:]) == list(found.end_time[:-1]) == starts, every
        assert found["count"].sum() == len(times)


def test_real_buses_by_hour_and_neighbourhood(geowake, shared_data):
    feed, areas = (
        shared_data / "feeds/bus_austin_2015-03-07.csv",
        shared_data / "geofences/austin_neighbourhoods.geojson",
    )
    geowake("ingest", "buses", feed)
    geowake("ingest", "areas", areas, "--time", "none")
    rows = pd.read_csv(feed).drop_duplicates(["vehicle_id", "timestamp"], keep="last")
    rows = geopandas.GeoDataFrame(
        rows, geometry=geopandas.points_from_xy(rows.longitude, rows.latitude), crs=4326
    )
    joined = rows.sjoin(geopandas.read_file(areas))
    hours = pd.to_datetime(joined.timestamp, utc=True).dt.floor("h")
    wanted = joined.groupby([hours, "name"]).vehicle_id.agg(["size", "nunique"])
    found = by_command(
        geowake, "history", "buses", every="1h", zones="areas", aggregate="count,distinct(fid)"
    )
    found = found.sort_values(["start_time", "zone_name"])
    assert found[["count", "distinct_fid"]].values.tolist() == wanted.values.tolist()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--every", "1h", "--time-zone", "Mars/Olympus"], "is no time zone"),
        (["--every", "1h", "--time-zone", "/etc/localtime"], "is no time zone"),
        (["--time-zone", "UTC"], "needs every"),
        (["--grid", "1", "--zones", "ships"], "not by both"),
        (["--grid", "1e-9"], "at least 1e-7"),
        (["--sort", "fid"], "only groups can be sorted"),
        (["--aggregate", "median(time)"], "aggregate: median needs numbers"),
    ],
)
def test_mistakes_are_named(geowake, words, message):
    geowake("create", "ships", "--spec", "*geom:Point")
    status = 2 if "--time-zone" in words else 1
    assert message in geowake("history", "ships", *words, status=status).stderr


def test_groups_show_only_what_a_token_may_read(geowake, tmp_path):
    geowake("create", "ships", "--spec", "*geom:Point")
    geowake("create", "zones", "--spec", "*geom:Polygon")
    for id, label in (("a", ""), ("b", "navy")):
        geowake("put", "ships", id, "POINT (1 1)", "--label", label)
        geowake("put", "zones", id, "POLYGON ((0 0, 3 0, 0 3, 0 0))", "--label", label)
    tokens = [{"token": "1" * 16, "read": ["ships"]}, {"token": "2" * 16, "read": ["*"]}]
    (tmp_path / "tokens").write_text(json.dumps({"tokens": tokens}))
    path = "/collections/ships/history/groups?zones=zones&group-by=fid&f=csv"
    with Server(geowake, "--tokens", tmp_path / "tokens") as server:
        server.get(path, 403, **bearer("1" * 16))
        assert server.get(path, **bearer("2" * 16)).text.split() == [
            "fid,zone,zone_name,count",
            "a,a,,1",
        ]
