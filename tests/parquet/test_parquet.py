"""GeoParquet from the commands and the server, as other people's readers see it."""

import fcntl
import io
import json
import os
import pty
import re
import struct
import subprocess
from datetime import UTC, date, datetime

import duckdb
import geopandas
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
import shapely
from support.programs import SOURCE_DIR
from support.server import Server

UUID = "123e4567-e89b-12d3-a456-426614174000"
MOMENT = datetime(1969, 12, 31, 23, 59, 59, 999000, UTC)
TIME = pa.timestamp("ms", "UTC")
# A type, a value as text, and what PyArrow must read.
KINDS = [
    ("String", 'Å "x"', pa.string(), 'Å "x"'),
    ("Integer", "-2147483648", pa.int32(), -(2**31)),
    ("Long", "9223372036854775807", pa.int64(), 2**63 - 1),
    ("Float", "1.5", pa.float32(), 1.5),
    ("Double", "0.1", pa.float64(), 0.1),
    ("Boolean", "true", pa.bool_(), True),
    ("Date", "1969-12-31T23:59:59.999Z", TIME, MOMENT),
    ("Timestamp", "1969-12-31T23:59:59.999Z", TIME, MOMENT),
    ("UUID", UUID, pa.string(), UUID),
    ("Bytes", "AP8=", pa.binary(), b"\0\xff"),
    ("List[String]", '["a",null,""]', pa.list_(pa.string()), ["a", None, ""]),
    ("List[Boolean]", "[]", pa.list_(pa.bool_()), []),
    ("Map[String,Double]", '{"a":1.5,"b":null}', None, [("a", 1.5), ("b", None)]),
    ("Map[Integer,Date]", '{"7":"1969-12-31T23:59:59.999Z"}', None, [(7, MOMENT)]),
    ("Date", "9999-12-31T00:00:00Z", TIME, datetime(9999, 12, 31, tzinfo=UTC)),
]


def parquet(geowake, *words):
    with geowake.start(*words, "--format", "parquet", stdout=subprocess.PIPE) as process:
        data = process.stdout.buffer.read()
    assert process.returncode == 0
    return io.BytesIO(data)


def geo_of(file):
    return json.loads(pq.read_schema(file).metadata[b"geo"])


def test_every_kind_of_value_and_null_comes_back(geowake, tmp_path):
    spec = ",".join(f"a{i}:{kind[0]}" for i, kind in enumerate(KINDS))
    geowake("create", "t", "--spec", spec + ",*geom:Point")
    geowake("put", "t", "full", "POINT (1 2)", *(f"a{i}={kind[1]}" for i, kind in enumerate(KINDS)))
    geowake("put", "t", "nulls", "")
    geowake("export", "t", tmp_path / "lake")
    for source in parquet(geowake, "history", "t"), tmp_path / "lake":
        table = pq.read_table(source).sort_by("fid")
        for i, (_, _, arrow_type, value) in enumerate(KINDS):
            assert table[f"a{i}"].to_pylist() == [value, None]
            assert arrow_type in (None, table[f"a{i}"].type)
        assert table["geom"].to_pylist() == [shapely.Point(1, 2).wkb, None]
        assert table["bbox"].to_pylist() == [{"xmin": 1, "ymin": 2, "xmax": 1, "ymax": 2}, None]
    found = duckdb.sql(f"SELECT a10, a12, a2 FROM '{tmp_path}/lake/*/*.parquet' ORDER BY fid")
    assert found.fetchall() == [(["a", None, ""], {"a": 1.5, "b": None}, 2**63 - 1), (None,) * 3]


def test_geometries_are_iso_wkb_with_their_types_and_boxes(geowake):
    geowake("create", "t", "--spec", "other:Point,bbox:String,fid:Long,*geom:Geometry:srid=3857")
    extended = struct.pack("<BIIddd", 1, 0xA0000001, 3857, 1, 2, 3).hex()
    shapes = {"a": "POLYGON ((0 0, 4 0, 4 3, 0 0))", "b": "LINESTRING EMPTY", "c": extended}
    for name, shape in shapes.items():
        geowake("put", "t", name, shape, "other=POINT (7 8)", "bbox=mine", "fid=5")
    file = parquet(geowake, "query", "t")
    table = pq.read_table(file).sort_by("_fid")
    assert table.column_names == ["_fid", "other", "bbox", "fid", "geom", "_bbox"]
    assert table["geom"][2].as_py() == struct.pack("<BIddd", 1, 1001, 1, 2, 3)
    boxes = [box and list(box.values()) for box in table["_bbox"].to_pylist()]
    assert boxes == [[0, 0, 4, 3], None, [1, 2, 1, 2]]
    geo = geo_of(file)
    assert (geo["version"], geo["primary_column"]) == ("1.1.0", "geom")
    assert geo["columns"]["geom"]["geometry_types"] == ["Point Z", "LineString", "Polygon"]
    assert geo["columns"]["other"]["bbox"] == [7, 8, 7, 8]
    frame = geopandas.read_parquet(file, bbox=(3, 0, 9, 9))
    assert (list(frame["_fid"]), frame.crs, frame["other"].crs) == (["a"], 3857, 3857)


def load(geowake, *rows, options=()):
    """Each row is an id, a day of March 2024 with a time, and a speed."""
    lines = "".join(f"{name},2024-03-{time}:00Z,{speed},1,2\n" for name, time, speed in rows)
    geowake("ingest", "t", "-", *options, stdin="id,dtg,speed,lon,lat\n" + lines)


@pytest.fixture
def fleet(geowake):
    geowake("create", "t", "--spec", "dtg:Date,speed:Long,*geom:Point", "--time", "dtg")
    load(geowake, ("a", "01T00:00", 1), ("b", "01T23:59", 2), ("a", "02T00:00", 3))
    return geowake


def test_options_groups_and_empty_answers(fleet):
    moved = geopandas.read_parquet(parquet(fleet, "track", "t", "a", "--crs", "EPSG:3857"))
    assert moved.crs == 3857 and list(moved.geometry.x.round()) == [111319] * 2
    groups = pq.read_table(parquet(fleet, "history", "t", "--every", "1d"))
    assert groups["count"].to_pylist() == [2, 1] and not groups.schema.metadata
    nothing = geopandas.read_parquet(parquet(fleet, "query", "t", "speed > 9"))
    assert list(nothing) == ["fid", "dtg", "speed", "geom", "id"]
    assert nothing.empty and nothing.crs == 4326
    fleet("create", "floor", "--spec", "*geom:Point", "--crs", "local")
    assert geopandas.read_parquet(parquet(fleet, "query", "floor")).crs is None


def test_the_server_gives_it_with_x_first(fleet):
    official = "http://www.opengis.net/def/crs/EPSG/0/4326"
    with Server(fleet) as server:
        for path, count in [("items", 2), ("items/a", 1), ("history", 3)]:
            response = server.get(
                f"/collections/t/{path}", params={"f": "parquet", "crs": official}
            )
            assert response.headers["Content-Type"] == "application/vnd.apache.parquet"
            table = pq.read_table(io.BytesIO(response.content))
            assert table["geom"].to_pylist() == [shapely.Point(1, 2).wkb] * count
        server.get("/collections/t/history", 400, params={"f": "parquet", "count": "true"})


def test_a_terminal_and_endless_outputs_are_refused(fleet):
    ours, theirs = pty.openpty()
    words = ["query", "t", "--format", "parquet"]
    with fleet.start(*words, stdout=theirs, stderr=subprocess.PIPE) as process:
        assert "the output is a terminal" in process.stderr.read()
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 2
    for words in ["listen", "t"], ["fence", "t", "--near", "1km", "--follow"]:
        assert "needs an end" in fleet(*words, "--format", "parquet", status=2).stderr


def test_what_gives_no_file_refuses_the_format(fleet):
    for words, status in [
        ("query t --count", 1),
        ("query t --explain", 2),
        ("fence t --near 1km --into e", 2),
        ("trips t --into e", 2),
    ]:
        result = fleet(*words.split(), "--format", "parquet", status=status)
        assert not result.stdout and "parquet" in result.stderr.lower()
    assert fleet("query", "t", "--count", "--format", "geojson").stdout == "2\n"
    assert len(pq.read_table(parquet(fleet, "history", "t", "--count", "--every", "1d"))) == 2


def test_a_url_is_no_folder(fleet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in (
        ["export", "t", "s3://b/x"],
        ["export", "t", "s3:/b"],
        ["backup", "s3://b/x"],
        ["types", "--data", "s3://b"],
    ):
        assert "URL (s3://): name a local folder" in fleet(*words, status=1).stderr
    assert not (tmp_path / "s3:").exists()


def test_readers_prune_by_day_and_box(geowake, tmp_path):
    # The first day has three row groups, and in order of time each would span the whole area.
    fixes = [(i, i * 7919 % 9000 / 100, i * 31 % 100 / 100) for i in range(70_000)]
    lines = "".join(f"v{i % 500},{1709251200000 + i * 1250},{x},{y}\n" for i, x, y in fixes)
    geowake("create", "t", "--spec", "dtg:Date,*geom:Point", "--time", "dtg")
    geowake("ingest", "t", "-", stdin="id,dtg,lon,lat\n" + lines)
    lake = tmp_path / "lake"
    geowake("export", "t", lake)
    wanted = sorted((x, y) for i, x, y in fixes[:69_120] if x <= 10 and y <= 0.5)

    dataset = ds.dataset(lake, partitioning="hive")
    in_box = (ds.field("bbox", "xmin") <= 10) & (ds.field("bbox", "ymin") <= 0.5)
    (file,) = dataset.get_fragments(ds.field("day") == "2024-03-01")
    assert (file.num_row_groups, len(file.split_by_row_group(in_box))) == (3, 1)
    times = file.split_by_row_group(in_box)[0].to_table()["time"].to_pylist()
    assert times == sorted(times) and dataset.count_rows() == len(fixes)

    frame = geopandas.read_parquet(lake, bbox=(0, 0, 10, 0.5), filters=[("day", "=", "2024-03-01")])
    assert sorted(zip(frame.geometry.x, frame.geometry.y, strict=True)) == wanted

    query = f"""SELECT bbox.xmin, bbox.ymin FROM '{lake}/*/*.parquet'
                WHERE day = '2024-03-01' AND bbox.xmin <= 10 AND bbox.ymin <= 0.5 ORDER BY ALL"""
    assert duckdb.sql(query).fetchall() == wanted
    assert "Total Files Read: 1" in duckdb.sql(f"EXPLAIN ANALYZE {query}").fetchall()[0][1]


def speeds(lake):
    """By day of the month."""
    table = ds.dataset(lake, partitioning="hive").to_table()
    rows = table.sort_by("speed").select(["day", "speed"]).to_pylist() if len(table) else []
    days = {row["day"] for row in rows}
    return {int(day[-2:]): [row["speed"] for row in rows if row["day"] == day] for day in days}


def test_another_run_writes_only_the_days_that_changed(fleet, tmp_path):
    lake = tmp_path / "lake"

    def export(*options):
        """The days whose files it made or replaced."""
        before = {(path, path.stat().st_ino) for path in lake.glob("*/*")}
        fleet("export", "t", lake, *options)
        after = {(path, path.stat().st_ino) for path in lake.glob("*/*")}
        return sorted(int(path.parent.name[-2:]) for path, _ in after - before)

    assert export("--to", "2024-03-01") == [1] and speeds(lake) == {1: [1, 2]}
    assert export("--from", "2024-03-02T12:00:00Z") == [2]
    assert export() == []
    load(fleet, ("c", "01T12:00", 4), ("a", "03T00:00", 5))  # One is late.
    assert export() == [1, 3]
    load(fleet, ("a", "02T00:00", 6))  # A correction.
    fleet("delete", "t", "b")
    assert export() == [2] and speeds(lake) == {1: [1, 2, 4], 2: [6], 3: [5]}
    fleet("erase", "t", "a", "--to", "2024-03-02")
    assert export() == [1] and speeds(lake) == {1: [2, 4], 3: [5]}
    assert sorted(os.listdir(lake)) == ["day=2024-03-01", "day=2024-03-03"]
    fleet("alter", "t", "--add", "name:String")
    assert export() == [1, 3] and "name" in ds.dataset(lake).schema.names


@pytest.mark.parametrize("is_lost", [False, True])
def test_every_file_gets_the_columns_of_an_altered_type(geowake, tmp_path, is_lost):
    spec = ",".join(f"a{i}:{kind[0]}" for i, kind in enumerate(KINDS))
    geowake("create", "t", "--spec", spec + ",f:Float,s:String,dtg:Date,*g:Point", "--time", "dtg")
    values = [f"a{i}={kind[1]}" for i, kind in enumerate(KINDS)]
    geowake("put", "t", "a", "POINT Z (1 2 3)", "dtg=2024-03-01", "f=0.1", "s=NA", *values)
    geowake("put", "t", "nulls", "", "dtg=2024-03-01")
    lake, day = tmp_path / "lake", "day=2024-03-01/part-0.parquet"
    geowake("export", "t", lake)
    # The second and third take the names of the export's own columns.
    added = "fuel:Integer,time:Long,BBOX:List[Long],to:Point"
    geowake("alter", "t", "--add", added, "--widen", "a1:Double,f:Double,g:Geometry")
    geowake("export", "t", tmp_path / "anew")
    if is_lost:
        geowake("alter", "t", "--retention", "1ms")
        geowake("alter", "t", "--retention", "never")
    geowake("put", "t", "b", "POINT (1 1)", "dtg=2024-03-02", "fuel=3")
    again = ["export", "t", lake, *([] if is_lost else ["--from", "2024-03-02"])]
    assert "Gave 1 earlier file " in geowake(*again).stderr
    assert pq.read_table(lake / day).equals(pq.read_table(tmp_path / "anew" / day))
    assert geo_of(lake / day) == geo_of(tmp_path / "anew" / day)
    assert geopandas.read_parquet(lake).fuel.sum() == 3
    said = geowake("export", "t", lake).stderr
    assert "Wrote 0" in said and "unchanged: 2" in said and "Gave" not in said


def test_a_file_keeps_a_column_that_the_type_lacks(fleet, tmp_path):
    """As after a restore from before the attribute was added."""
    file = tmp_path / "lake/day=2024-03-01/part-0.parquet"
    fleet("export", "t", tmp_path / "lake")
    pq.write_table(pq.ParquetFile(file).read().add_column(5, "gone", [[1, 2]]), file)
    fleet("alter", "t", "--add", "fuel:Long")
    failed = fleet("export", "t", tmp_path / "lake", "--from", "2024-03-02", status=1)
    assert "t lacks its column gone" in failed.stderr and "gone" in pq.read_schema(file).names


def test_files_outlast_thinning_and_still_gain_late_fixes(fleet, tmp_path):
    lake = tmp_path / "lake"
    load(fleet, ("a", "01T00:01", 4))
    fleet("export", "t", lake)
    fleet("alter", "t", "--thin-after", "1ms", "--keep-every", "1h")
    fleet("alter", "t", "--thin-after", "never")
    assert fleet("history", "t", "--count").stdout == "3\n"
    load(fleet, ("c", "01T12:00", 5))
    for _ in range(2):
        assert "files of 1 day hold versions that" in fleet("export", "t", lake).stderr
        assert speeds(lake) == {1: [1, 2, 4, 5], 2: [3]}
    added = pq.read_schema(lake / "day=2024-03-01/part-1.parquet")
    assert "thinnedBefore" in json.loads(added.metadata[b"geowake:basis"])


def test_an_erasure_reaches_the_days_that_the_history_has_lost(geowake, tmp_path):
    spec = ",".join(f"a{i}:{kind[0]}" for i, kind in enumerate(KINDS))
    geowake("create", "t", "--spec", spec + ",time:Date,*geom:Point", "--time", "time")
    values = [f"a{i}={kind[1]}" for i, kind in enumerate(KINDS)]
    for name, time, x in [("a", "1T01", 1), ("far", "1T02", 77.125), ("a", "1T03", 3)]:
        geowake("put", "t", name, f"POINT ({x} 2)", f"time=2024-03-0{time}:00:00Z", *values)
    lines = "b,2024-03-01T02:30:00Z,4,4\nfar,2024-03-02T00:00:00Z,5,5\nb,2024-03-03T00:00:00Z,5,5\n"
    geowake("ingest", "t", "-", stdin="id,time,lon,lat\n" + lines)
    lake = tmp_path / "lake"
    file = lake / "day=2024-03-01/part-0.parquet"
    geowake("export", "t", lake)
    before, columns, bytes_before = (
        pq.read_table(file),
        pq.read_metadata(file).schema,
        file.read_bytes(),
    )
    geowake("alter", "t", "--retention", "1ms")
    geowake("alter", "t", "--retention", "never")
    geowake("erase", "t", "far")

    assert "Took 2 erased" in geowake("export", "t", lake, "--from", "2024-03-03").stderr
    assert pq.read_table(file).to_pylist() == [r for r in before.to_pylist() if r["fid"] != "far"]
    assert pq.read_metadata(file).schema.equals(columns)
    assert not (lake / "day=2024-03-02").exists()
    for trace in b"far", b"77.125", struct.pack("<d", 77.125):
        assert trace in bytes_before and trace not in file.read_bytes()
    assert list(geopandas.read_parquet(file, bbox=(2, 0, 3, 9)).geometry.x) == [3]

    geowake("alter", "t", "--add", "_time:Long")
    file.write_bytes(bytes_before)  # As from a backup.
    assert "Took 1 erased" in geowake("export", "t", lake).stderr
    pq.write_table(pq.ParquetFile(file).read(), file, compression="brotli")
    geowake("erase", "t", "a", "--from", "2024-03-01T03:00:00Z")
    geowake("put", "t", "far", "POINT (6 6)", "time=2024-03-01T02:00:00Z")
    for _ in range(2):
        geowake("export", "t", lake)
        files = f"'{lake}/*/*.parquet'"
        found = duckdb.sql(f"SELECT fid, bbox.xmin FROM {files} ORDER BY 2").fetchall()
        assert found == [("a", 1), ("b", 4), ("b", 5), ("far", 6)]


def test_a_folder_has_one_type_and_one_set_of_authorizations(fleet, tmp_path):
    load(fleet, ("s", "01T12:00", 9), options=["--label", "secret", "--auths", "secret"])
    fleet("export", "t", tmp_path / "open")
    fleet("export", "t", tmp_path / "secret", "--auths", "secret,x")
    assert (speeds(tmp_path / "open")[1], speeds(tmp_path / "secret")[1]) == ([1, 2], [1, 2, 9])
    assert "Wrote 0" in fleet("export", "t", tmp_path / "secret", "--auths", "x,secret").stderr
    wider = ["export", "t", tmp_path / "open", "--auths", "secret", "--from", "2025-01-01"]
    assert "with other authorizations" in fleet(*wider, status=1).stderr
    fleet("layer", "fast", "t", "speed > 1", "--columns", "speed,dtg,geom")
    assert "from another type" in fleet("export", "fast", tmp_path / "open", status=1).stderr
    fleet("export", "fast", tmp_path / "fast")
    assert speeds(tmp_path / "fast") == {1: [2], 2: [3]}
    assert "Wrote 0" in fleet("export", "fast", tmp_path / "fast").stderr


def test_a_run_that_is_cut_short_leaves_the_files_as_they_were(fleet, tmp_path):
    lake = tmp_path / "lake"
    fleet("export", "t", lake)
    load(fleet, ("c", "01T12:00", 4))
    (lake / ".geowake-draft").write_bytes(b"PAR1 what a kill leaves")
    assert speeds(lake) == {1: [1, 2], 2: [3]}

    folder = os.open(lake, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert "another export is writing" in fleet("export", "t", lake, status=1).stderr
    os.close(folder)

    fleet("export", "t", lake)
    assert speeds(lake) == {1: [1, 2, 4], 2: [3]} and len(os.listdir(lake)) == 2
    file = lake / "day=2024-03-02/part-0.parquet"
    file.write_bytes(file.read_bytes()[:-9])
    assert f"{file} is damaged" in fleet("export", "t", lake, status=1).stderr


def test_the_folders_name_is_no_attributes(geowake, tmp_path):
    geowake("create", "t", "--spec", "Day:String,dtg:Date,*geom:Point", "--time", "dtg")
    geowake("put", "t", "a", "POINT (1 2)", "Day=Wed", "dtg=1969-12-31T12:00:00Z")
    geowake("export", "t", tmp_path / "lake")
    found = duckdb.sql(f"SELECT day, day_ FROM '{tmp_path}/lake/*/*.parquet'").fetchall()
    assert found == [("Wed", date(1969, 12, 31))]
    geowake("alter", "t", "--add", "day_:Long")
    assert "use another folder" in geowake("export", "t", tmp_path / "lake", status=1).stderr


def test_no_two_columns_differ_only_in_case(geowake, tmp_path):
    spec = "Time:Long,BBOX:Long,FID:Long,kafkalogtime:Long,v:Long,V:List[Long],_v:Long,*geom:Point"
    geowake("create", "t", "--spec", spec)
    geowake("put", "t", "a", "POINT (1 2)", "Time=7", "v=1", "V=[2]")
    geowake("export", "t", tmp_path / "lake")
    files = f"'{tmp_path}/lake/*/*.parquet'"
    names = [
        "_fid",
        "Time",
        "BBOX",
        "FID",
        "kafkalogtime",
        "v",
        "__V",
        "_v",
        "geom",
        "_time",
        "_KafkaLogTime",
        "_bbox",
        "day",
    ]
    assert duckdb.sql(f"FROM {files}").columns == names
    assert ds.dataset(tmp_path / "lake", partitioning="hive").schema.names == names
    assert duckdb.sql(f"SELECT _fid, time, __v, _bbox.xmin FROM {files}").fetchall() == [
        ("a", 7, [2], 1)
    ]
    geowake("alter", "t", "--add", "fuel:Long")
    assert "Gave 1" in geowake("export", "t", tmp_path / "lake", "--to", "2020-01-01").stderr
    assert len(geopandas.read_parquet(tmp_path / "lake", bbox=(0, 0, 3, 3))) == 1


def test_a_column_that_an_option_adds_gives_way_to_the_attributes(geowake):
    geowake("create", "t", "--spec", "zones:Long,_zones:Long,zone_names:Long,*geom:Point")
    geowake("create", "z", "--spec", "*geom:Polygon")
    names = pq.read_schema(parquet(geowake, "query", "t", "--zones", "z")).names
    assert names[-3:] == ["__zones", "_zone_names", "bbox"]


def test_the_manuals_recipes(geowake, tmp_path, monkeypatch):
    places = [("06-30", -74.02), ("06-30", -70), ("07-01", -74.02)]
    lines = "".join(f"a,2020-{day}T00:0{i}:00Z,{x},40.68\n" for i, (day, x) in enumerate(places))
    geowake("ingest", "ships", "-", stdin="id,dtg,lon,lat\n" + lines)
    geowake("export", "ships", tmp_path / "lake/ships")
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", (SOURCE_DIR / "docs/parquet.md").read_text(), re.S)
    found = {}
    exec(code, found)
    assert [len(found[name]) for name in ["rows", "frame", "table"]] == [1, 1, 1]
