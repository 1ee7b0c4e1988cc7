"""A pipeline takes the mapping that `ingest` prints as it is, and writes the same features."""

import gzip
import json

import jsonschema
import pytest
from support.pipelines import piped, rows, run
from support.programs import SOURCE_DIR, Geowake
from support.server import Server

SCHEMA = json.loads((SOURCE_DIR / "schemas" / "pipeline.schema.json").read_text())
POINT = {"type": "Point", "coordinates": [1.5, 2]}


def feature(geometry=POINT, **members):
    return {"type": "Feature", "geometry": geometry, "properties": {"geometry": 1.50}, **members}


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records)


GPX = """<gpx><wpt lat='6' lon='5'><name>Pier</name></wpt><trk><name>Run</name><trkseg>
<trkpt lat='2' lon='1'><time>2020-06-13T10:00:00Z</time></trkpt><trkpt lat='9' lon='9'/>
</trkseg></trk></gpx>"""
MERCATOR = {"type": "name", "properties": {"name": "EPSG:3857"}}

FILES = {
    "title and commas": "Report\n\nid;Lon (W);lat;v;a b\na;1,5;2,5;1,234;x\nb;3;4;NA;\nc;;4;1;\n",
    "day first": "id,lon,lat,date,time\na,1,2,01/02/2020,10:00\nb,1,2,13/02/2020,11:00\nc,1,2,,\n",
    "zone in a name": "id,lon,lat,time UTC+2,eta (EST)\na,1,2,2020-06-13 14:05,2020-06-14 10:00\n",
    "century": ("id,lon,lat,time,y\na,1,2,6/13/55,1855\n", "--century", "y"),
    "pattern": ("id,lon,lat,time\na,1,2,70 165\n", "--time-format", "%y %j", "--time-zone", "+01"),
    "named zone": (
        "id,lon,lat,time\na,1,2,2024-11-03 01:50\nb,1,2,2024-11-03 01:10\nc,1,2,2880-01-01\n",
        *("--time-zone", "America/New_York"),
    ),
    "zones": "id,lon,lat,Lcl Date,Lcl Time,UTCOfst\na,1,2,2024-01-01,10:00:00,-06:00\n",
    "zone as a unit": "id,lon,lat,time\n,,,UTC-5\na,1,2,2024-01-01 10:00\n",
    "no header": (
        "a,240724,13418,502500000,10000000\nb,240724,173418,0,0\n",
        *("--columns", "id,date,time,lat_e7,lon_e7", "--time-format", "%y%m%d %H%M%S"),
    ),
    "pairs": "id;Position\na;33.5,-118.25\nb;N2 15.0 W11 30.0\nc;0,0\n",
    "hemispheres": "id,lat,ns,lon,ew\n17.0,40.5,S,74.1,W\n",
    "to 360": "id,lon,lat\na,179.5,1\nb,181,1\nc,181,91\n",
    "stray": "id,lon,lat\na,-74,40\nb,181,40\nc,250,40\n",
    "no id": "lon,lat,v\n1,2,7\nbroken\n1,2,7\n",
    "fixed id": ("lon,lat,ts\n1,2,1592057109\n1,3,1592057110\n3,4,5\n", "--fixed-id", "w"),
    "metres": ("x,y\n500000,0\n", "--crs", "32631"),
    "local": ("id,x,y\na,250,40\n", "--crs", "local", "--partitions", "2", "--expire", "1d"),
    "srid": "id,geom\na,SRID=32631;POINT (500000 0)\nb,POINT EMPTY\n",
    "results": 'fid,dtg,s,geom\na,,"",\nb,2020-06-30T00:00:00Z,"7",POINT (1 2)\n',
    "no position": ("id,v\na,1\n", "--geometry", "none"),
    "nested": lines(
        {"car": {"id": 1}, "at": POINT, "v": None, "tags": [1, 2.5]},
        {"car": {"id": 2}, "at": POINT, "v": {"a": 1}, "a.b": {"c": "x"}},
    ),
    "array": (lines([{"at": [3, 4.10]}, {"at": [5, 6]}]), "--lon", "at.0", "--lat", "at.1"),
    "features": lines(feature(id="a"), feature(None, id="b"), feature(), feature(None)),
    "late crs": lines({"features": [feature(id=1)], "type": "FeatureCollection", "crs": MERCATOR}),
    "gpx": GPX,
    "envelope": (lines({"car": "a", "at": [{"lon": 1, "lat": 2}]}), "--id", "car"),
    "encoding": ("id,lon,lat\né,1,2\n", "--encoding", "latin1"),
}


def assert_same(geowake, tmp_path, *words):
    definition = json.loads(geowake("ingest", "t", *words, "--print-mapping").stdout)
    assert "unknown type" in geowake("query", "t", status=1).stderr
    jsonschema.validate(definition, SCHEMA)
    run(geowake, definition | {"dead_letters": {"file": "dead"}})
    direct = Geowake(tmp_path / "direct")
    direct("ingest", "t", *words, "--rejects", tmp_path / "rejects")
    found, expected = (each("history", "t").stdout.splitlines() for each in (geowake, direct))
    assert len(found) == len(expected) > 1
    assert rows(geowake, "t") == rows(direct, "t") != []
    assert found[0] == expected[0]


@pytest.mark.parametrize("name", FILES)
def test_a_pipeline_gives_what_ingest_gives(geowake, tmp_path, name):
    text, *options = FILES[name] if isinstance(FILES[name], tuple) else [FILES[name]]
    (tmp_path / "in").write_text(text)
    assert_same(geowake, tmp_path, tmp_path / "in", *options)


def test_several_files_zipped_or_not(geowake, tmp_path):
    (tmp_path / "a").write_text("lon,lat,v\n1,2,3\n")
    (tmp_path / "b").write_bytes(gzip.compress(b"LAT\tLON\tw\n4\t5\tx\n"))
    assert_same(geowake, tmp_path, tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize(
    "name",
    ["roedeer_collar_semicolon.csv", "bus_limerick_304.gpx", "ais_noaa_nyharbor_2020-06-30.csv"],
)
def test_real_files(geowake, tmp_path, shared_data, name):
    assert_same(geowake, tmp_path, shared_data / "feeds" / name)


def test_printing_alters_no_type_and_says_what_it_lacks(geowake):
    geowake("create", "t", "--spec", "n:Integer,*geom:Point")
    result = geowake("ingest", "t", "-", "--print-mapping", stdin="id,lon,lat,n\na,1,2,1.5\n")
    assert "First add to t: id:String" in result.stderr and "widen in t: n:Double" in result.stderr
    assert geowake("query", "t").stdout == "fid,n,geom\n"


def test_a_label_is_never_dropped(geowake, tmp_path):
    (tmp_path / "in").write_text("id,lon,lat\na,1,2\n")
    printed = geowake("ingest", "t", tmp_path / "in", "--print-mapping", "--label", "navy")
    definition = json.loads(printed.stdout)
    jsonschema.validate(definition, SCHEMA)
    run(geowake, definition)
    assert rows(geowake, "t") == []
    assert rows(geowake, "t", "--auths", "navy") == ["a,a,POINT (1 2)"]


def test_http_prints_a_mapping_that_suits_nested_records_too(geowake):
    record = {"car": {"id": 7}, "ts": "2020/06/30 00:10", "at": [1, 2]}
    with Server(geowake) as server:
        url = "/collections/t/ingest?print-mapping=true&lon=at.0&lat=at.1"
        definition = server.request("POST", url, json=record).json()
    run(geowake, piped(definition["stages"], sinks=definition["sinks"]), [record])
    assert rows(geowake, "t") == ["7,7,2020-06-30T00:10:00Z,POINT (1 2)"]


def test_an_empty_column_is_not_taken_for_a_misspelt_path(geowake, tmp_path):
    (tmp_path / "in").write_text("id,lon,lat,remarks\na,1,2,\n")
    definition = json.loads(geowake("ingest", "t", tmp_path / "in", "--print-mapping").stdout)
    definition["stages"]["map"]["more"] = "remark"
    log = run(geowake, definition).stderr
    assert log.count("no record so far") == 1 and "a value at remark\n" in log
