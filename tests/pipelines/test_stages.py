"""Filters, mappings, and the sinks and sources of the store."""

import gzip
import json

import pytest
from support.pipelines import example, piped, rows, run, transform

POINT = {"type": "Point", "coordinates": [1.5, 2]}
NOON = "2020-01-01T12:00:00Z"


def test_the_transform_example(geowake):
    ships = [{"ship": "MV Ada", "kmh": 18.52}, {"ship": "MV Bo", "kmh": 0}]
    result = run(geowake, example("transform"), ships)
    assert result.records == [{"ship": "Ada", "knots": 10}]
    assert "2 read, 1 written, 1 filtered, 0 failed" in result.stderr


@pytest.mark.parametrize(
    ("rule", "value", "expected"),
    [
        ("v.a[1]", {"a": [1, 2**63 - 1]}, 2**63 - 1),
        ("v.missing", {}, None),
        ({"from": "v", "default": 7}, None, 7),
        ({"from": "v", "default": 7}, 0, 0),
        ({"value": "bus"}, 1, "bus"),
        ({"from": "v", "as": "Double"}, " 1.5", 1.5),
        ({"from": "v", "as": "String"}, 12, "12"),
        ({"from": "v", "as": "Date"}, 1577880000, NOON),
        ({"from": "v", "as": "Date"}, 1577880000000, NOON),
        ({"from": "v", "as": "Date"}, "2020-01-01T13:00:00+01:00", NOON),
        ({"from": "v", "as": "Date", "unit": "s"}, 60, "1970-01-01T00:01:00Z"),
        ({"from": "v", "as": "Geometry"}, "POINT (1.5 2)", POINT),
        ({"from": "v", "as": "Geometry"}, {"Lat": 2, "lng": 1.5}, POINT),
        ({"x": "v[0]", "y": "v[1]"}, ["1.5", 2], POINT),
        ("$offset", 0, 1),
        ({"from": "v", "as": "Integer"}, "60.0", 60),
        ({"from": "v", "as": "Long"}, " 9007199254740993", 2**53 + 1),
        ({"from": "v", "as": "Integer"}, " ", None),
        ({"from": "v", "as": "Integer", "leading_zeros": True}, "007", 7),
        ({"from": "v", "as": "Double", "default": 7}, "", 7),
        ({"from": "v", "default": 7}, "", ""),
        ({"from": "v", "as": "Date", "unit": "s"}, "", None),
        ({"x": "v[0]", "y": "v[1]"}, ["", " "], None),
    ],
)
def test_mapping(geowake, rule, value, expected):
    made, dead, _ = transform(geowake, {"map": {"out": rule}}, [{"v": value}])
    assert (made, dead) == ([{"out": expected}], [])


def test_a_misspelt_path_is_logged(geowake):
    _, _, log = transform(geowake, {"map": {"a": "Speed", "b": "speed"}}, [{}, {"speed": 1}])
    assert "stages[0].map.a: no record so far has a value at Speed" in log and "map.b" not in log


def test_a_filter_s_misspelt_path_is_logged(geowake):
    _, _, log = transform(geowake, {"filter": "Speed > 0 OR kmh > 0"}, [{}, {"kmh": 1}])
    assert "stages[0].filter: no record so far has a value at Speed" in log and "at kmh" not in log


@pytest.mark.parametrize("text", ["1.5", "3000000000.0", "x"])
def test_text_that_is_no_integer_is_refused(geowake, text):
    made, dead, _ = transform(
        geowake, {"map": {"n": {"from": "n", "as": "Integer"}}}, [{"n": text}]
    )
    assert made == [] and "is not an Integer" in dead[0]["reason"]


def test_one_number_is_one_id(geowake):
    made, _, _ = transform(geowake, {"map": {"$id": "n"}}, [{"n": n} for n in (5, 5.0, 5.5, "5.0")])
    assert [each["fid"] for each in made] == ["5", "5", "5.5", "5.0"]


@pytest.mark.parametrize("test", ["a > 9", "a BETWEEN 9.5 AND 11", "a IN (10, 11)", "a * a > 81"])
def test_a_filter_reads_numbers_that_come_as_text(geowake, test):
    kept = [{"a": a, "code": "007"} for a in ("10", " 10.0", 10)]
    others = [{"a": a, "code": "007"} for a in ("9", "")] + [{"a": "10", "code": "7"}]
    made, dead, _ = transform(geowake, {"filter": f"{test} AND code = '007'"}, kept + others)
    assert (made, dead) == (kept, [])


@pytest.mark.parametrize("stage", [{"map": {"$id": "$offset", "a": "a"}}, {"filter": "a = 1"}])
def test_a_record_that_is_no_object_does_not_pass_for_nulls(geowake, stage):
    lines = ['[{"a":1}]', json.dumps('{"a":1}'), "null", "7"]
    made, dead, _ = transform(geowake, stage, lines)
    assert (made, [each["payload"] for each in dead]) == ([], lines)
    assert all("expected a JSON object" in each["reason"] for each in dead)


def test_a_record_that_is_no_object_has_a_path(geowake):
    made, _, _ = transform(geowake, {"map": {"a": "a", "b": "$value[0]"}}, ["[1]"])
    assert made == [{"a": None, "b": 1}]


FEATURE = {"type": "Feature", "id": 7, "geometry": POINT, "properties": {"a": 1}}
COLLECTION = {"type": "FeatureCollection", "features": [FEATURE]}
FLAT = [{"fid": "7", "a": 1, "geometry": POINT}]
FILES = {
    "object": (json.dumps({"a": {"b": [1]}}, indent=1), [{"a": {"b": [1]}}]),
    "array": (json.dumps([{"a": 1}], indent=1), [{"a": 1}]),
    "one line.json": ('[{"a":1},{"a":2}]', [{"a": 1}, {"a": 2}]),
    "rows": ('[{"a":1},\r\n{"a":2}]', [{"a": 1}, {"a": 2}]),
    "collection": (json.dumps(COLLECTION, indent=1), FLAT),
    "collection on one line": (json.dumps(COLLECTION), FLAT),
    "features": (json.dumps(FEATURE), [FEATURE]),
    "geometry": (json.dumps(POINT, indent=1), [{"geometry": POINT}]),
    "csv": ('a;b\n007;"x\ny"\n2;\n', [{"a": "007", "b": "x\ny"}, {"a": "2", "b": None}]),
    "x.gpx": ("<gpx><wpt lat='2' lon='1'/></gpx>", [{"fid": "x-wpt-1", "lat": "2", "lon": "1"}]),
    "empty": ("", []),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_a_file_source_reads_what_ingest_reads(geowake, tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(FILES[name][0].encode()))
    assert run(geowake, piped(source={"file": name})).records == FILES[name][1]


@pytest.mark.parametrize(
    ("contents", "message"),
    [('{"a":1}'.encode("utf-16")[:-1], "not UTF-16LE"), (b'[\n{"a":1},\n', "ends too soon")],
    ids=["utf-16", "cut"],
)
def test_a_file_that_cannot_be_read_fails(geowake, tmp_path, contents, message):
    (tmp_path / "in").write_bytes(contents)
    assert message in run(geowake, piped(source={"file": "in"}), status=1).stderr


def test_a_remark_above_json_is_a_dead_letter(geowake):
    for text in (json.dumps({"a": [1]}), json.dumps({"a": [1]}, indent=1)):
        made, (letter,), _ = transform(geowake, {"map": {"a": "a"}}, ["// saved today", text])
        assert (made, letter["offset"]) == ([{"a": [1]}], 1)


def test_a_bad_row_of_csv_is_a_dead_letter(geowake):
    made, (letter,), _ = transform(geowake, {"filter": "a > 1"}, ["a,b", "2,x", "3,y,z", "1,x"])
    assert (made, letter["offset"], letter["payload"]) == ([{"a": "2", "b": "x"}], 3, "3,y,z")


def test_what_a_type_accepts_a_pipeline_carries(geowake):
    record = {"id": "a", "text": "x" * (5 << 20)}
    run(geowake, piped(sinks={"type": "t", "spec": "text:String"}), [record])
    assert rows(geowake, "t") == [f"a,{record['text']}"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("first_line", [20, 2**16 - 1, 2**16])
def test_any_line_end_gives_the_same_records(geowake, tmp_path, end, first_line):
    records = [{"a": "x" * (first_line - len('{"a": ""}'))}, *({"a": i} for i in range(9000))]
    (tmp_path / "in").write_bytes(end.join(map(json.dumps, records)).encode())
    assert run(geowake, piped(source={"file": "in"})).records == records


def test_a_later_carriage_return_ends_no_line(geowake):
    assert run(geowake, piped(), ['{"a":1}', '{"a":\r2}']).records == [{"a": 1}, {"a": 2}]


@pytest.mark.parametrize(
    ("properties", "fields"),
    [
        ({"geometry": "round"}, {"_geometry": "round"}),
        ({"geometry": 1, "_geometry": 2}, {"__geometry": 1, "_geometry": 2}),
        ({"_geometry": 2}, {"_geometry": 2}),
    ],
)
def test_a_property_named_geometry_is_kept_apart(geowake, properties, fields):
    feature = {"type": "Feature", "geometry": POINT, "properties": properties}
    result = run(geowake, piped(source={"file": "-", "format": "geojson"}), [feature])
    assert result.records == [{**fields, "geometry": POINT}]


def test_another_format_is_told_from_broken_json(geowake):
    _, (text, framed), _ = transform(geowake, {"filter": "a = 1"}, ["a,b", '\0\0\0\0\7{"a":1}'])
    assert '"format": "text"' in text["reason"] and "schema registry" in framed["reason"]


def counting(**fields):
    window = {"assigner": "tumbling", "size": 60, "type": "event_time", "watermark_column": "t"}
    return {"window": {**window, "allowed_lateness": 1, "aggregates": {"n": "count"}, **fields}}


def test_geojson_in_a_field_is_the_record_s_geometry(geowake):
    record = {"id": "a", "t": NOON, "at": POINT}
    sinks = [{"type": "t", "spec": "t:Date,*geom:Point"}, {"file": "-", "format": "geojson"}]
    (feature,) = run(geowake, piped(sinks=sinks), [record]).records
    assert (feature["geometry"], feature["properties"]) == (POINT, {"id": "a", "t": NOON})
    assert rows(geowake, "t") == [f"a,{NOON},POINT (1.5 2)"]
    assert [each["fid"] for each in transform(geowake, counting(grid=1), [record])[0]] == ["1/2"]
    fence = {"fence": {"fences": "t", "radius": "1km"}}
    (event,) = run(geowake, piped({"map": {"$id": "id", "*": True}}, fence), [record]).records
    assert (event["event"], event["fence"]) == ("enter", "a")


def test_features_read_as_plain_json_get_advice(geowake):
    feature = {"type": "Feature", "id": 1, "geometry": POINT, "properties": {"n": 1}}
    result = run(geowake, piped(sinks={"type": "t", "spec": "n:Integer,*geom:Point"}), [feature], 1)
    assert '"format": "geojson"' in result.stderr and rows(geowake, "t") == []


def test_a_window_takes_blank_text_as_no_position_and_as_a_key(geowake):
    stage = counting(key="k", position=["x", "y"], aggregates={"n": "count", "m": "distance"})
    (made,), dead, _ = transform(geowake, stage, [{"t": NOON, "k": "", "x": "", "y": ""}])
    assert (made["fid"], made["n"], dead) == ('""', 1, [])


def test_a_window_says_that_no_record_has_the_id_that_it_groups_by(geowake):
    assert "'$id'" in transform(geowake, counting(key="$id"), [{"t": NOON}])[2]
    with_ids = piped({"map": {"$id": "t", "t": "t"}}, counting(key="$id"))
    assert "'$id'" not in run(geowake, with_ids, [{"t": NOON}]).stderr


def test_python_s_nan_is_null(geowake):
    stage = {"script": {"python": "def f(r): return {'a': [float('nan'), 1.5], 'b': 'NaN'}"}}
    assert transform(geowake, stage, [{}])[0] == [{"a": [None, 1.5], "b": "NaN"}]


def test_the_first_late_record_is_logged(geowake):
    records = [{"t": t} for t in (NOON, "2020-01-01T11:00:00Z", "2020-01-01T10:00:00Z")]
    first, counts = transform(geowake, counting(), records)[2].splitlines()
    assert "line 2: stages[0].window: late records" in first and "allowed_lateness" in first
    assert counts.endswith("2 late")


def test_bad_records_go_to_the_dead_letters_whole(geowake):
    lines = ['{"id":1,"n":1.5}', "{oops", '{"n":1}', '{"id":2,"n":3,"more":true}']
    mapping = {"$id": "id", "n": {"from": "n", "as": "Integer"}, "*": True}
    made, dead, log = transform(geowake, {"map": mapping}, lines)
    assert made == [{"fid": "2", "n": 3, "id": 2, "more": True}]
    assert [(each["offset"], each["payload"]) for each in dead] == list(enumerate(lines[:3], 1))
    assert dead[0]["reason"].startswith("stages[0].map: n: '1.5' is not an Integer")
    assert dead[2]["reason"] == "stages[0].map: $id: id is missing"
    assert "line 2: invalid JSON" in log


def test_a_flood_of_bad_records_is_counted_but_not_all_logged(geowake):
    _, dead, log = transform(geowake, {"filter": "a = 1"}, ["{oops"] * 500)
    assert len(dead) == 500 and "500 failed" in log and len(log.splitlines()) < 50


def test_filters_see_nested_fields_and_geometries(geowake):
    records = [{"gps": {"kmh": 5}, "at": POINT}, {"gps": {"kmh": 1}, "at": POINT}, {"at": POINT}]
    made, dead, _ = transform(geowake, {"filter": '"gps.kmh" > 2 AND BBOX(at,1,1,2,3)'}, records)
    assert (made, dead) == (records[:1], [])


def test_a_type_source_resumes_and_passes_on_deletes(geowake):
    geowake("create", "a", "--spec", "n:Integer,*geom:Point")
    geowake("put", "a", "one", "POINT (1 2)", "n=1")
    sinks = [{"type": "b", "spec": "n:Long,*geom:Point"}, {"file": "-", "format": "geojson"}]
    copy = piped(source={"type": "a", "consumer_timeout": 1}, sinks=sinks)
    assert [each["properties"] for each in run(geowake, copy).records] == [{"n": 1}]
    geowake("put", "a", "two", "POINT (3 4)", "n=2")
    geowake("delete", "a", "one")
    events = [(each["id"], each["properties"].get("event")) for each in run(geowake, copy).records]
    assert events == [("two", None), ("one", "delete")]
    assert rows(geowake, "b") == ["two,2,POINT (3 4)"]


def test_a_payload_of_another_shape_does_not_blank_its_feature(geowake):
    mapping = {"map": {"$id": "id", "dtg": "t", "geom": "at"}}
    sink = {"type": "t", "spec": "dtg:Date,*geom:Point", "time": "dtg"}
    records = [{"id": "a", "t": NOON, "at": POINT}, {"id": "a", "heartbeat": True}]
    (letter,) = run(
        geowake, piped(mapping, sinks=sink, dead_letters={"file": "-"}), records
    ).records
    assert "every attribute would be null" in letter["reason"]
    assert rows(geowake, "t") == [f"a,{NOON},POINT (1.5 2)"]


def test_a_source_s_crs_is_transformed_to_the_type_s(geowake):
    source = {"file": "-", "format": "geojson", "crs": "EPSG:3857"}
    geometry = {"type": "Point", "coordinates": [111319.49079327357, 0]}
    feature = {"type": "Feature", "id": 7, "geometry": geometry, "properties": {}}
    run(geowake, piped(source=source, sinks={"type": "t", "spec": "*geom:Point"}), [feature])
    found = json.loads(geowake("query", "t", "--format", "geojsonl").stdout)
    assert (found["id"], found["geometry"]["coordinates"]) == ("7", pytest.approx([1, 0]))


def measure(geowake, measurements, **fields):
    sink = {"subjects": "cars", "spec": "dtg:Date,Fuel:Long,*Location:Point", "time": "dtg"}
    records = [
        {"ingestionId": address, "value": value, "date": f"2020-01-01T00:00:0{second}Z"}
        for address, value, second in measurements
    ]
    definition = piped(sinks={**sink, **fields}, dead_letters={"file": "-"})
    return [letter["reason"] for letter in run(geowake, definition, records).records]


def test_measurements_merge_into_their_subject_across_runs(geowake):
    first = [("MyCar$Location", {"lat": 2, "lon": 1}, 1), ("MyCar$Fuel", 80, 1)]
    assert measure(geowake, first, auto_create=True) == []
    later = [("MyCar$Fuel", 70, 5), ("MyCar$Fuel", 75, 3), ("New$Fuel", 1, 5), ("MyCar$Oil", 1, 5)]
    unknown_subject, unknown_metric = measure(geowake, later)
    assert "no subject New, and auto_create is off" in unknown_subject
    assert "MyCar$Oil" in unknown_metric
    assert rows(geowake, "cars") == ["MyCar,2020-01-01T00:00:05Z,70,POINT (1 2)"]
    past = rows(geowake, "cars", "--at", "2020-01-01T00:00:04Z")
    assert past == ["MyCar,2020-01-01T00:00:03Z,75,POINT (1 2)"]
