"""The same loose records give the same features, or are refused, by every way in."""

import csv
import json
import os
import random

import geowake as package
import pyarrow
import pytest
from support.pipelines import parse_lines, piped, rows, run
from support.server import Server

SPEC = (
    "dtg:Date,id:String,n:Integer,big:Long,r:Double,ok:Boolean,seen:Date,tags:List[Long],"
    "s:String,*geom:Point"
)
NAMES = [each.split(":")[0] for each in SPEC.split(",")[:-1]]
SEEDS = range(int(os.environ.get("GEOWAKE_TEST_SEEDS", "2")))
MISSING = [None, "", " ", "NA", "null"]


def spellings(rng):
    """For each field, values that can be read and values that cannot. A file has one unit of time
    and one order of day and month."""
    epoch = 1593475800 * rng.choice([1, 1000, 10**6])
    times = ["2020-06-30T00:10:00Z", "2020/06/30 00:10:00", "30 Jun 2020 02:10 +02:00", epoch]
    times += [str(epoch), rng.choice(["30.06.2020 00:10", "6/30/2020 12:10 AM"])]
    return {
        "dtg": (times, ["soon", "NA", 5, "2020-02-30"]),
        "n": ([7, "7", " -7 ", 60.0, "60.0", "1e3", "\u22127", *MISSING], ["007", "+7", "x", True]),
        "big": ([2**53 + 1, str(-(2**63)), "1e3", *MISSING], [1.5, "1.5", str(2**63), "1,5"]),
        "r": ([0.1, "045.5", 3, "1e-7", "-Infinity", *MISSING], [2**53 + 1, "007", "1.2.3"]),
        "ok": ([True, "FALSE", 1, "0", *MISSING], ["yes", 2]),
        "seen": ([*times, *MISSING], ["never", 12.5]),
        "tags": ([[1, 2], ["3", None], "[4]", *MISSING], [["a"], [1.5], "1,2"]),
        "s": (["007", "NA", " a b ", 'é"\\', 12, 1.5, False, None], []),
        "lon": ([1.5, "-74", " 2.5", 190, "359.5", 179], ["west", 361, None]),
        "lat": ([40, "40.5", "\u221233"], [91, "north", "NA", -95]),
    }


def loose_records(seed, count=150):
    """Also gives the ids of those that are sound, and the field at fault in each of the others."""
    rng = random.Random(seed)
    pools, records, sound, faults = spellings(rng), [], set(), {}
    for i in range(count):
        record = {"id": f"v{i}"} | {name: rng.choice(good) for name, (good, _) in pools.items()}
        if rng.random() < 0.4:
            name = rng.choice([name for name, (_, bad) in pools.items() if bad])
            record[name] = rng.choice(pools[name][1])
            faults[record["id"]] = name
        else:
            sound.add(record["id"])
        records.append(record)
    return records, sound, faults


def as_feature(record):
    point = {"lon": record["lon"], "lat": record["lat"]}
    return {"type": "Feature", "geometry": point, "properties": {k: record[k] for k in NAMES}}


def as_words(record):
    def text(value):
        return value if isinstance(value, str) else json.dumps(value)

    point = json.dumps([record["lon"], record["lat"]])
    return [point, *(f"{k}={text(record[k])}" for k in NAMES if record[k] is not None)]


def complaints(faults, messages):
    """Without the place, which each way names as it can. Only some take a position in parts."""
    texts = [messages[fid] for fid, name in faults.items() if name not in ("lon", "lat")]
    return [text[text.index("'") :] for text in texts]


@pytest.mark.parametrize("seed", SEEDS)
def test_every_way_in_has_one_rule(geowake, tmp_path, seed):
    records, sound, faults = loose_records(seed)
    refusals = {"python": {}, "http_put": {}}
    path = tmp_path / "in.jsonl"
    path.write_text("".join(json.dumps(each) + "\n" for each in records))
    ways = ["ingest", "printed", "written", "http_ingest", "http_put", "python"]
    with package.Store(geowake.data, brokers="", catalog=geowake.env["GEOWAKE_CATALOG"]) as store:
        for way in [*ways, "put"]:
            store.create(way, SPEC, time="dtg")
        for record in records:
            frame = pyarrow.table({name: [value] for name, value in record.items()})
            if record["id"] in sound:
                store.write("python", frame, lon="lon", lat="lat")
            elif record["lat"] != 91:  # No position, with which a frame's row is still written.
                with pytest.raises(package.InvalidError) as refusal:
                    store.write("python", frame, lon="lon", lat="lat")
                refusals["python"][record["id"]] = str(refusal.value)

    geowake("ingest", "ingest", path, "--rejects", tmp_path / "rejects")
    printed = json.loads(geowake("ingest", "printed", path, "--print-mapping").stdout)
    mapping = {"$id": "id", "geom": {"x": "lon", "y": "lat"}} | {name: name for name in NAMES}
    written = piped({"map": mapping}, sinks={"type": "written"})
    for way, definition, lines in [("printed", printed, []), ("written", written, records)]:
        run(geowake, definition | {"dead_letters": {"file": f"{way}.dead"}}, lines)
        letters = parse_lines((geowake.data.parent / f"{way}.dead").read_text())
        refusals[way] = {json.loads(each["payload"])["id"]: each["reason"] for each in letters}
    with Server(geowake) as server:
        server.request("POST", "/collections/http_ingest/ingest", 422, data=path.read_bytes())
        for record in records:
            url = f"/collections/http_put/items/{record['id']}"
            status = 204 if record["id"] in sound else 400
            response = server.request("PUT", url, status, json=as_feature(record))
            if status == 400:
                refusals["http_put"][record["id"]] = response.json()["detail"]
    # `put` also takes the commands' times, where 5 is milliseconds.
    typed = [record for record in records[:20] if 5 not in (record["dtg"], record["seen"])]
    for record in typed:
        geowake("put", "put", record["id"], *as_words(record), status=record["id"] not in sound)

    expected = rows(geowake, "ingest")
    assert {row[0] for row in csv.reader(expected)} == sound
    assert {row[1] for row in csv.reader(expected)} == {"2020-06-30T00:10:00Z"}
    for way in ways[1:]:
        assert rows(geowake, way) == expected, way

    for way, messages in refusals.items():
        # A frame of one row has no time that can be read, which is a fault of its column.
        alike = {fid: name for fid, name in faults.items() if (way, name) != ("python", "dtg")}
        assert complaints(alike, messages) == complaints(alike, refusals["printed"]), way
    typed_ids = {record["id"] for record in typed}
    assert rows(geowake, "put") == [row for row in expected if row.split(",")[0] in typed_ids]


def test_what_the_rule_gives(geowake):
    geowake("create", "t", "--spec", "dtg:Date,n:Integer,*geom:Point", "--time", "dtg")
    geowake("put", "t", "a", "POINT (190 10)", "dtg=2020/06/30 00:10:00", "n=NA")
    geowake("put", "t", "b", "SRID=3857;POINT (0 0)", "dtg=1901010100", "n=60.0")
    assert rows(geowake, "t") == [
        "a,2020-06-30T00:10:00Z,,POINT (-170 10)",
        "b,2030-03-29T10:21:40Z,60,POINT (0 0)",
    ]
    assert "leading 0" in geowake("put", "t", "c", "", "n=007", status=1).stderr
    assert "181" in geowake("put", "t", "c", "POINT (181 10)", status=1).stderr


def test_an_integer_widens_only_for_what_it_cannot_hold(geowake):
    geowake("create", "t", "--spec", "a:Integer,b:Integer,c:Integer,*geom:Point")
    text = "id,lon,lat,a,b,c\nv,1,2,1e3,2000000000.0,1e3\nw,1,2,1.5e1,7,3e9\n"
    assert "Widened in t: c:Double\n" in geowake("ingest", "t", "-", stdin=text).stderr
    assert rows(geowake, "t")[0] == "v,1000,2000000000,1000.0,POINT (1 2),v"


def test_a_feature_s_own_crs_counts_in_a_pipeline_too(geowake):
    geometry = {"type": "Point", "coordinates": [100, 50]}
    feature = {"type": "Feature", "id": "a", "geometry": geometry, "properties": {}}
    mercator = feature | {"crs": {"type": "name", "properties": {"name": "EPSG:3857"}}}
    geowake("ingest", "expected", "-", stdin=json.dumps(mercator))
    records = [mercator, feature | {"id": "b"}, feature | {"id": "c", "properties": [7]}]
    sink, letters = {"type": "t", "spec": "*geom:Point"}, {"file": "-"}
    source = {"file": "-", "format": "geojson"}
    result = run(geowake, piped(source=source, sinks=sink, dead_letters=letters), records)
    assert rows(geowake, "t") == [*rows(geowake, "expected"), "b,POINT (100 50)"]
    assert ["properties" in letter["reason"] for letter in result.records] == [True]
