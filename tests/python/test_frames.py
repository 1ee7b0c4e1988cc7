"""Frames go in and come back with their values and types."""

import io
import uuid
from datetime import datetime, timezone
from decimal import Decimal

import duckdb
import geopandas
import geowake
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shapely
from geopandas.testing import assert_geodataframe_equal

UTC = timezone.utc


def rows(table):
    return sorted(table.to_arrow().to_pylist(), key=lambda row: row["fid"])


def test_a_geodataframe_comes_back_whole(store):
    frame = geopandas.GeoDataFrame(
        {
            "fid": ["a", "b/é", "c"],
            "name": ["Zoë", "", None],
            "big": pd.array([2**53 + 1, None, -(2**63)], "Int64"),
            "speed": [0.1, None, 1e300],
            "moored": pd.array([True, None, False], "boolean"),
            "seen": pd.to_datetime(
                ["1969-12-31T23:59:59.001Z", None, "2020-06-30T00:10:00.000Z"]
            ).as_unit("ms"),
            "geometry": shapely.from_wkt(
                ["POINT Z (1 2 3)", "POLYGON ((0 0, 1 0, 1 1, 0 0))", None]
            ),
        },
        crs=4326,
    )
    things = store.write("things", frame)
    assert_geodataframe_equal(things.query(sort="fid").to_geopandas(), frame)


def test_every_attribute_type(local_store):
    key = uuid.uuid4()
    things = local_store.create(
        "things", "i:Integer,f:Float,u:UUID,b:Bytes,l:List[Long],m:Map[String,Double],*geom:Point"
    )
    table = pa.table(
        {
            "fid": ["a", "b", "c"],
            "i": [1.0, None, -7.0],
            "f": pa.array([0.5, None, 2], pa.float32()),
            "u": [str(key), None, None],
            "b": [b"\0\1", b"", None],
            "l": [[1, None, 3], [], None],
            "m": pa.array(
                [[("x", 1.5), ("y", None)], None, []], pa.map_(pa.string(), pa.float64())
            ),
            "geom": ["POINT (1 2)", None, None],
        }
    )
    things.write(table)
    expected = table.to_pylist()
    expected[0]["geom"] = shapely.Point(1, 2).wkb
    assert rows(things.query()) == expected
    things.query().to_arrow().validate(full=True)


@pytest.mark.parametrize(
    ("array", "kind", "expected"),
    [
        (pa.array([9, -128, 127], pa.int8()), "Integer", [-128, 127]),
        (pa.array([9, 0, 65535], pa.uint16()), "Integer", [0, 65535]),
        (pa.array([9, None, 2**32 - 1], pa.uint32()), "Long", [None, 2**32 - 1]),
        (pa.array([None, Decimal("-1.25"), Decimal("0.10")]), "Double", [-1.25, 0.1]),
        (pa.array([0, 2**53 + 1, -1], pa.decimal128(38, 0)), "Long", [2**53 + 1, -1]),
        (pa.array(["x", "short", "longer than a view holds"], pa.string_view()), "String", None),
        (pa.array(["x", None, "y"], pa.large_string()), "String", None),
        (pa.array(["x", "y", "x"]).dictionary_encode(), "String", None),
        (pa.array([False, True, None]), "Boolean", None),
        (pa.array([b"ab", b"cd", b"ef"], pa.binary(2)), "Bytes", None),
        (pa.array([[1], [2, 3], None], pa.large_list(pa.int16())), "List[Integer]", None),
        (pa.array([{"a": 1}, {"b": 2}, None]), "Map[String,Long]", [[("b", 2)], None]),
        (
            pa.array([0, -1, 1_500_000], pa.timestamp("ns")),
            "Date",
            [
                datetime(1969, 12, 31, 23, 59, 59, 999000, UTC),
                datetime(1970, 1, 1, 0, 0, 0, 1000, UTC),
            ],
        ),
        (pa.array([0, 1_500_000, None], pa.duration("us")), "Double", [1.5, None]),
        (pa.array([0, 3_723_000, 5], pa.time32("ms")), "String", ["01:02:03", "00:00:00.005"]),
        (pa.array([0, 1, None], pa.date32()), "Date", [datetime(1970, 1, 2, tzinfo=UTC), None]),
    ],
)
def test_arrow_types_in_a_slice(local_store, array, kind, expected):
    table = pa.table({"fid": ["skipped", "a", "b"], "value": array}).slice(1)
    things = local_store.write("things", table, geometry="none")
    assert things.spec == f"value:{kind}"
    assert [row["value"] for row in rows(things.query())] == (expected or array[1:].to_pylist())


def test_roles_are_found_by_name(local_store):
    frame = pd.DataFrame(
        {
            "MMSI": [7, 8],
            "BaseDateTime": ["2020-06-30T00:00:00", "2020-06-30T00:05:00"],
            "LAT": [40.5, 41],
            "LON": [-74, -73],
            "Vessel Name": ["x", "y"],
        }
    )
    ships = local_store.write("ships", frame)
    assert ships.spec.startswith("MMSI:Long,BaseDateTime:Date,*geom:Point")
    (then,) = rows(ships.query(at="2020-06-30T00:01:00"))
    assert (then["fid"], then["Vessel_Name"]) == ("7", "x")
    assert shapely.from_wkb(then["geom"]) == shapely.Point(-74, 40.5)


@pytest.mark.parametrize(
    "time", [1_600_000_000, 1_600_000_000.0004, 1_600_000_000_000, "13/09/2020 12:26:40"]
)
def test_times_and_coordinates_as_files_spell_them(local_store, time):
    frame = pd.DataFrame({"fid": ["a"], "timestamp": [time], "lon": [" 1.5"], "lat": ["2"]})
    (row,) = rows(local_store.write("things", frame).query(at="2020-09-14"))
    assert row["timestamp"] == datetime(2020, 9, 13, 12, 26, 40, tzinfo=UTC)
    assert shapely.from_wkb(row["geom"]) == shapely.Point(1.5, 2)


def test_a_frame_is_surveyed_as_a_file_is(local_store):
    times = ["01/06/2020 02:00", "13/06/2020 02:00"]
    columns = {"id": ["a", "b"], "time UTC+2": times, "Lon (W)": 74, "lat": 2, "a b": 1, "a_b": 2}
    first, _ = rows(local_store.write("things", pd.DataFrame(columns), time="time UTC+2").query())
    assert first["time_UTC+2"] == datetime(2020, 6, 1, tzinfo=UTC)
    assert shapely.from_wkb(first["geom"]) == shapely.Point(-74, 2)
    assert (first["a_b_2"], first["a_b"]) == (1, 2)


def test_a_frame_with_no_rows_makes_its_type(local_store):
    frame = pd.DataFrame({"id": [1], "time": pd.to_datetime(["2020"]), "x": 1.5, "y": 2, "v": 1.5})
    things = local_store.write("things", frame[:0])
    assert things.spec == "id:Long,time:Date,*geom:Point,v:Double"
    things.write(frame)
    assert things.count(at="2020-01-02") == 1


def test_each_geometry_column_has_its_own_system(local_store):
    points = geopandas.GeoSeries([shapely.Point(10, 50)], crs=4326)
    frame = geopandas.GeoDataFrame({"id": ["a"], "home": points.to_crs(3857)}, geometry=points)
    (row,) = rows(local_store.write("things", frame).query())
    assert shapely.from_wkb(row["home"]).distance(points[0]) < 1e-9


def test_plain_bytes_may_be_wkb(local_store):
    point = shapely.Point(1, 2).wkb
    things = local_store.write("things", pa.table({"id": ["a"], "geom": [point], "wkb": [point]}))
    assert things.spec == "id:String,*geom:Point,wkb:Bytes"
    assert rows(things.query()) == [{"fid": "a", "id": "a", "geom": point, "wkb": point}]


def test_small_numbers_are_not_taken_for_times(local_store):
    frame = pd.DataFrame({"fid": ["a"], "time": [12.5], "lon": [1], "lat": [2]})
    assert local_store.write("laps", frame).spec == "time:Double,*geom:Point"


def test_a_file_read_in_chunks_whose_types_differ(local_store):
    text = io.StringIO("fid,lon,lat,sign\na,1,2,\nb,1,2,WYR3\nc,1,2,42\nd,1,2,\n")
    for chunk in pd.read_csv(text, chunksize=1):
        things = local_store.write("things", chunk)
    assert [row["sign"] for row in rows(things.query())] == [None, "WYR3", "42", None]


def test_an_index_without_a_name_is_kept_unless_it_numbers_rows(local_store):
    frame = pd.DataFrame({"id": ["a"], "x": [1], "y": [3]})
    by_time = local_store.write("by_time", frame.set_axis(pd.to_datetime(["2020-01-01"])))
    assert by_time.count(at="2020-01-02") == 1
    assert local_store.write("by_text", frame.set_axis(["q"])).count("index = 'q'") == 1
    assert local_store.write("by_row", frame.set_axis([7])).spec == "id:String,*geom:Point"
    twice = frame.assign(n=5).set_index("id", drop=False).set_index("n", append=True)
    assert local_store.write("twice", twice).spec == "n:Long,id:String,*geom:Point"


def test_geometries_in_a_plain_frame_keep_their_system(local_store):
    shapes = geopandas.GeoSeries([shapely.Point(5e5, 4e6)], crs=32618)
    things = local_store.write("things", pd.DataFrame({"fid": ["a"], "place": shapes}))
    assert (things.spec, things.crs) == ("*place:Point", "EPSG:32618")


def test_a_history_can_be_written_as_it_is(local_store):
    frame = pd.DataFrame({"id": "a", "time": pd.date_range("2020", periods=2), "x": 1, "y": 2})
    copy = local_store.write("copy", local_store.write("things", frame).history())
    assert len(copy.history(end="2020-01-01")) == 1


def test_a_whole_real_is_the_same_id_everywhere(local_store):
    frame = pd.DataFrame({"id": [1.0, 2.0], "x": 1, "y": 2})
    things = local_store.write("things", frame)
    assert things.count(id=frame.id[1]) == len(things.track(frame.id[1])) == 1
    things.delete(frame.id[0])
    assert [row["fid"] for row in rows(things.query())] == ["2"]
    with pytest.raises(TypeError, match="None"):
        things.delete(None)


def test_a_long_beside_a_null_in_a_list_is_not_rounded(local_store):
    things = local_store.write(
        "t", pa.table({"fid": ["a"], "n": [[2**53 + 1, None]]}), geometry="none"
    )
    assert list(things.query().to_pandas().n[0]) == [2**53 + 1, None]


def test_a_named_index_is_a_column(local_store):
    frame = pd.DataFrame({"id": ["a", "b"], "x": [1, 2], "y": [3, 4]}).set_index("id")
    assert [row["fid"] for row in rows(local_store.write("things", frame).query())] == ["a", "b"]


@pytest.mark.parametrize("encoding", ["WKB", "geoarrow"])
@pytest.mark.parametrize("interleaved", [True, False])
def test_other_systems_are_reprojected(local_store, encoding, interleaved):
    frame = geopandas.GeoDataFrame({"fid": ["a"]}, geometry=[shapely.Point(10, 50)], crs=4326)
    things = local_store.create("things", "*geom:Point", crs=32632)
    table = frame.to_crs(3857).to_arrow(geometry_encoding=encoding, interleaved=interleaved)
    things.write(table)
    things.write(pd.DataFrame({"fid": ["b"], "lon": [10], "lat": [50]}))
    found = things.query().to_geopandas()
    assert found.crs.to_epsg() == 32632
    assert list(found.distance(frame.to_crs(32632).geometry[0]) < 1e-3) == [True, True]
    assert things.query(crs=4326).to_geopandas().geometry.x.tolist() == pytest.approx([10, 10])


def test_polars_and_duckdb_take_and_give_tables(local_store):
    things = local_store.write(
        "things",
        pl.DataFrame({"id": ["a", "b"], "n": [1, 2], "lon": [1.0, 2.0], "lat": [3.0, 4.0]}),
    )
    things.write(duckdb.sql("SELECT 'c' AS id, 4 AS n, 5.5 AS lon, 6.5 AS lat"))
    result = things.query(sort="n")
    assert pl.DataFrame(result)["n"].to_list() == [1, 2, 4]
    assert duckdb.sql("SELECT sum(n), max(ST_AsText(geom)) FROM result").fetchall() == [
        (7, "POINT (5.5 6.5)")
    ]
    assert geopandas.GeoDataFrame.from_arrow(result).geometry.y.tolist() == [3, 4, 6.5]


def test_a_table_of_several_batches_outlives_its_store(tmp_path):
    count = 300_000
    with geowake.Store(tmp_path, brokers="") as store:
        frame = pd.DataFrame({"id": range(count), "lon": 1.0, "lat": 2.0})
        table = store.write("things", frame).query().to_arrow()
    assert len(table.to_batches()) > 1
    assert sorted(table["id"].to_pylist()) == list(range(count))


def test_new_columns_extend_the_type(store):
    things = store.write(
        "things", pd.DataFrame({"fid": ["a"], "lon": [1], "lat": [2], "n": [None]})
    )
    things.write(pd.DataFrame({"fid": ["b"], "lon": [1], "lat": [2], "n": [2.5]}))
    assert [row["n"] for row in rows(things.query())] == [None, 2.5]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lat": [1, 92]}, "row 1: .*92"),
        ({"lat": [1, None]}, "row 1: "),
        ({"fid": ["a", None]}, "row 1: fid: "),
        ({"time": ["2020-01-01", "soon"]}, "'time', such as 'soon'"),
        ({"n": pd.array([1, 2**63], "UInt64")}, "row 1: n: the number does not fit"),
        ({"n": pd.Series([1, 2], dtype="float16")}, "column 'n': no attribute holds"),
        ({"n": pd.period_range("2020-01", periods=2, freq="M")}, "column 'n': .*period"),
        ({"lat": ["1", "north"]}, "row 1: 'north' in 'lat' is not a number"),
        ({"time": ["02/06/2020", "01/06/2020"]}, "'02/06/2020' .* is ambiguous"),
        ({"time": [1_600_000_000, 5]}, "cannot read the times in 'time'"),
        ({"fid": None}, "no column looks like an id"),
        ({"longitude": 1}, "both 'lon' and 'longitude' could be the lon"),
    ],
)
def test_a_bad_frame_changes_nothing(local_store, change, message):
    frame = pd.DataFrame({"fid": ["a", "b"], "lon": [1, 2], "lat": [1, 2]})
    bad = frame.assign(**change).dropna(axis="columns", how="all")
    with pytest.raises(geowake.InvalidError, match=message):
        local_store.write("things", bad)
    assert local_store.types() == []


def test_ais_s_word_for_no_position_is_null_and_zeros_stay(local_store):
    frame = pd.DataFrame({"mmsi": [1, 2, 3], "lon": [-74.0, 181, 0], "lat": [40.0, 91, 0]})
    found = rows(local_store.write("ships", frame).query())
    assert [row["geom"] and shapely.from_wkb(row["geom"]).x for row in found] == [-74, None, 0]


def test_with_no_id_each_row_is_a_feature_and_replaces_only_itself(local_store):
    frame = pd.DataFrame({"fid": ["a", "a"], "lon": [1, 1], "lat": [2, 2], "n": [7, 7]})
    for each in (frame, frame, frame.assign(n=8)):
        things = local_store.write("things", each, id="none")
    found = sorted((row["n"], row["source_fid"]) for row in rows(things.query()))
    assert found == [(7, "a"), (7, "a"), (8, "a"), (8, "a")]


def test_a_time_that_stands_still_is_asked_about(local_store):
    times = pd.to_datetime(["2024-01-01T10:00Z", "2024-01-01T10:01Z"])
    frame = pd.DataFrame({"id": 1, "x": [1, 2], "y": 3, "trip_time": times[0], "reported": times})
    with pytest.raises(geowake.InvalidError, match="'reported' may be"):
        local_store.write("buses", frame)
