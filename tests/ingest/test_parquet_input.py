"""Parquet and GeoParquet, from other people's writers and our own."""

import json
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import geopandas
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from support.pipelines import parse_lines, piped, run

NOON = datetime(2020, 6, 13, 12, 0, 1, 234567)
KEY = uuid.UUID(int=7)

# A value and its Arrow type, and the attribute's type and value.
COLUMNS = {
    "small": (-7, pa.int8(), "Integer", -7),
    "wide": (7, pa.int64(), "Long", 7),
    "unsigned": (4_000_000_000, pa.uint32(), "Long", 4_000_000_000),
    "float": (0.1, pa.float32(), "Float", 0.1),
    "whole": (3.0, pa.float64(), "Double", 3.0),
    "huge": (4e300, pa.float64(), "Double", 4e300),
    "big_real": (1.2345678901234567e19, pa.float64(), "Double", 1.2345678901234567e19),
    "flag": (True, pa.bool_(), "Boolean", True),
    "digits": ("7", pa.string(), "String", "7"),
    "na": ("NA", pa.large_string(), "String", "NA"),
    "empty": ("", pa.string(), "String", ""),
    "category": ("x", pa.dictionary(pa.int8(), pa.string()), "String", "x"),
    "price": (Decimal("-12.34"), pa.decimal128(9, 2), "Double", -12.34),
    "count": (Decimal(2**60 + 1), pa.decimal128(30, 0), "Long", 2**60 + 1),
    "raw": (b"\0\xff", pa.binary(), "Bytes", "AP8="),
    "key": (KEY.bytes, pa.uuid(), "UUID", str(KEY)),
    "zoned": (NOON, pa.timestamp("ns", "Asia/Tokyo"), "Date", "2020-06-13T12:00:01.234Z"),
    "seconds": (NOON.replace(microsecond=0), pa.timestamp("s"), "Date", "2020-06-13T12:00:01Z"),
    "born": (date(1950, 1, 2), pa.date32(), "Date", "1950-01-02T00:00:00Z"),
    "clock": (time(14, 5), pa.time64("us"), "String", "14:05:00"),
    "span": (timedelta(minutes=1), pa.duration("ms"), "Double", 60.0),
    "list": ([1, None], pa.list_(pa.int64()), "List[Long]", [1, None]),
    "map": ([("k", 1.5)], pa.map_(pa.string(), pa.float64()), "Map[String,Double]", {"k": 1.5}),
    "deep": ([{"a": [1]}], None, "String", '[{"a":[1]}]'),
    "unfilled": (None, pa.int32(), "Integer", None),
}


def features(geowake, name="t"):
    lines = geowake("query", name, "--format", "geojsonl", "--sort", "fid").stdout.splitlines()
    return [json.loads(line) for line in lines]


def write(path, **options):
    columns = {name: pa.array([each[0], None], each[1]) for name, each in COLUMNS.items()}
    place = pa.array([{"lon": 1.5, "lat": 2.5}, {"lon": 3.0, "lat": 4.0}])
    pq.write_table(pa.table({"id": ["a", "b"], "at": place, **columns}), path, **options)
    return path


@pytest.mark.parametrize(
    "options",
    [{}, {"row_group_size": 1, "compression": "brotli", "data_page_version": "2.0"}],
    ids=["default", "groups"],
)
def test_each_type_is_kept(geowake, tmp_path, options):
    path = write(tmp_path / "in", **options)
    told = geowake("ingest", "t", path, "--time", "none").stderr
    assert "Created t: id:String," in told
    spec = geowake("describe", "t").stdout
    assert [name for name, each in COLUMNS.items() if f"{name}:{each[2]}" not in spec] == []
    first, second = features(geowake)
    assert first["properties"] == {"id": "a", **{name: each[3] for name, each in COLUMNS.items()}}
    assert second["properties"] == {"id": "b", **dict.fromkeys(COLUMNS)}
    assert first["geometry"]["coordinates"] == [1.5, 2.5]


def test_our_own_loads_back(geowake, tmp_path):
    geowake("ingest", "t", write(tmp_path / "in"), "--time", "none")
    with open(tmp_path / "out", "wb") as out:
        assert geowake.start("query", "t", "--format", "parquet", stdout=out).wait() == 0
    geowake("ingest", "copy", tmp_path / "out", "--time", "none")
    assert features(geowake, "copy") == features(geowake)


@pytest.mark.parametrize(("zone", "expected"), [(None, "10:00"), (UTC, "12:00")])
def test_only_a_time_with_no_zone_takes_the_users(geowake, tmp_path, zone, expected):
    frame = pd.DataFrame({"id": [7], "lon": 1.0, "lat": 2.0, "time": NOON.replace(tzinfo=zone)})
    frame.set_axis([5]).to_parquet(tmp_path / "in", index=True)
    geowake("ingest", "t", tmp_path / "in", "--time-zone", "+02:00")
    assert features(geowake)[0]["properties"] == {"id": 7, "time": f"2020-06-13T{expected}:01.234Z"}


def test_duckdb(geowake, tmp_path):
    duckdb.sql(f"""COPY (SELECT 'a' AS id, DATE '2020-06-13' AS date, TIME '14:05:00' AS time,
        '{KEY}'::UUID AS key, 1.25 AS v, INTERVAL 1 MONTH AS span, 'POINT (1 2)'::GEOMETRY AS place)
        TO '{tmp_path}/in' (FORMAT parquet)""")
    told = geowake("ingest", "t", tmp_path / "in").stderr
    assert "key:UUID,v:Double" in told and "*place:Point" in told and "Left out 'span'" in told
    [found] = features(geowake)
    assert found["properties"]["date"] == "2020-06-13T14:05:00Z"
    assert (found["properties"]["key"], found["properties"]["v"]) == (str(KEY), 1.25)
    assert found["geometry"]["coordinates"] == [1, 2]


@pytest.mark.parametrize(
    "options",
    [{"write_covering_bbox": True}, {"geometry_encoding": "geoarrow"}],
    ids=["wkb", "geoarrow"],
)
def test_each_geometry_comes_from_its_own_crs(geowake, tmp_path, options):
    points = geopandas.GeoSeries([shapely.Point(3, 50)], crs=4326)
    columns = {"id": ["a"], "lon": 9.0, "lat": 9.0, "geom": points.to_crs(3857)}
    frame = geopandas.GeoDataFrame({**columns, "spot": points.to_crs(32631)}, geometry="spot")
    frame.to_parquet(tmp_path / "in", **options)
    assert "Position: 'spot', in EPSG:32631" in geowake("ingest", "t", tmp_path / "in").stderr
    [found] = features(geowake)
    assert found["geometry"]["coordinates"] == pytest.approx([3, 50])
    assert shapely.from_wkt(found["properties"].pop("geom")).coords[0] == pytest.approx((3, 50))
    assert found["properties"] == {"id": "a", "lon": 9, "lat": 9}
    geowake("ingest", "axes", tmp_path / "in", "--lon", "lon", "--lat", "lat")
    assert features(geowake, "axes")[0]["geometry"]["coordinates"] == [9, 9]


def test_a_crs_with_no_code_must_be_given(geowake, tmp_path):
    line = shapely.LineString([(0, 0, 5), (1, 1, 6)])
    frame = geopandas.GeoDataFrame({"id": ["a"]}, geometry=[line], crs="+proj=ortho +lat_0=5")
    frame.to_parquet(tmp_path / "in")
    assert "no EPSG code" in geowake("ingest", "t", tmp_path / "in", status=1).stderr
    geowake("ingest", "t", tmp_path / "in", "--crs", "4326")
    assert features(geowake)[0]["geometry"]["coordinates"] == [[0, 0, 5], [1, 1, 6]]


def test_a_bad_value_costs_its_row_and_files_may_differ(geowake, tmp_path):
    wkb = shapely.Point(1, 2).wkb
    pq.write_table(pa.table({"id": [1, 2], "v": [1, 2], "geom": [wkb, b"\1"]}), tmp_path / "a")
    pq.write_table(pa.table({"id": [3], "v": ["x"], "geom": [wkb]}), tmp_path / "b")
    told = geowake("ingest", "t", tmp_path / "a", tmp_path / "b", status=1).stderr
    assert "unreadable value: 1 row" in told and "/a:2 (geom: " in told
    assert [each["properties"]["v"] for each in features(geowake)] == ["1", "x"]


def test_damage_writes_nothing(geowake, tmp_path):
    data = write(tmp_path / "in", write_page_checksum=True, compression="none").read_bytes()
    for damaged in data[:-9], data[:50] + data[200:], data.replace(b"\1\0\0\0a", b"\1\0\0\0z", 1):
        (tmp_path / "in").write_bytes(damaged)
        told = geowake("ingest", "t", tmp_path / "in", status=1).stderr
        assert "Parquet data is damaged" in told and "Nothing was written" in told


def test_a_dictionary_that_unpacks_without_end_is_refused(geowake, tmp_path):
    texts = pa.DictionaryArray.from_arrays([0] * 1000, ["x" * 100_000])
    pq.write_table(pa.table({"text": texts}), tmp_path / "in", compression="zstd")
    assert "1000 times its size" in geowake("ingest", "t", tmp_path / "in", status=1).stderr


def test_a_pipeline_reads_it(geowake, tmp_path):
    pq.write_table(pa.table({"n": range(3000)}), tmp_path / "in", row_group_size=2000)
    found = parse_lines(run(geowake, piped(source={"file": "in"})).stdout)
    assert [each["n"] for each in found] == list(map(str, range(3000)))
