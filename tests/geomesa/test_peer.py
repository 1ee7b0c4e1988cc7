"""Real GeoMesa and Geowake read what the other writes, on a real broker."""

import json
import time

import pytest
from support.pipelines import piped, run

each_form = pytest.mark.parametrize("form", ["kryo", "avro", "avro-native"])

SHIPS = "name:String,*geom:Point:srid=4326"

SAMPLES = {
    "s:String": ["Zoë 🚢 " + "x" * 70, "", "ab"],
    "i:Integer": [-(2**31), 2**31 - 1, 0],
    "l:Long": [-(2**63), 2**53 + 1, 0],
    "f:Float": [0.1, "NaN", 3.4028235e38],
    "d:Double": [5e-324, "-Infinity", 0.30000000000000004],
    "b:Boolean": [True, False],
    "dtg:Date": ["1969-07-20T20:17:40.001Z", "9999-12-31T23:59:59Z"],
    "ts:Timestamp": ["2020-06-30T00:10:00.250Z"],
    "u:UUID": ["ffffffff-0000-4000-8000-000000000001"],
    "raw:Bytes": ["AP8Q", ""],
    "doc:String:json=true": [
        '{"a":[1,2.5,"é",null,{"b":true}],"n":9007199254740993}',
        "[1.0]",
    ],
    "ls:List[String]": [["a", "", "🚢"], []],
    "ld:List[Double]": [[0.5, -1e300]],
    "lt:List[Date]": [["2020-01-01T01:02:03.004Z"]],
    "lts:List[Timestamp]": [["1960-06-01T00:00:00Z"]],
    "lu:List[UUID]": [["123e4567-e89b-12d3-a456-426614174000"]],
    "m:Map[String,Long]": [{"k": 2**40, "ключ": -1}, {}],
    "mr:Map[String,Bytes]": [{"k": "AQI="}],
    "big:String": ["y" * 70_000],
    "shape:Geometry:srid=4326": [
        "POINT Z (8.5 47.25 408.76)",
        "LINESTRING (0 1, 179.9999999 -89.1234567)",
        "LINESTRING EMPTY",
        "POLYGON ((0 0, 10 0, 10 10, 0 0), (5 1, 7 1, 7 3, 5 1))",
        "POLYGON EMPTY",
        "MULTIPOINT Z ((1 2 3), (4 5 6))",
        "MULTILINESTRING ((0 0, 1 1), (2 2, 3 3, 4 2))",
        "MULTIPOLYGON (((0 0, 3 0, 3 3, 0 0)), ((10 10, 20 10, 20 20, 10 10)))",
        "GEOMETRYCOLLECTION (POINT (1 2), GEOMETRYCOLLECTION (LINESTRING (3 4, 5 6)))",
        "GEOMETRYCOLLECTION (" * 3 + "MULTIPOINT ((1 2))" + ")" * 3,
    ],
    "rounded:LineString:srid=4326:precision=6": ["LINESTRING (-179.999999 2, 179.999999 4.5)"],
}

# What only some forms hold.
EXTRA_SAMPLES = {
    "kryo": {
        "mi:Map[Integer,Boolean]": [{"7": True}],
        "measured:Geometry:srid=4326": ["POINT M (1 2 99.5)", "LINESTRING ZM (0 0 1 2, 1 1 3 4)"],
    },
    "avro": {"mi:Map[Integer,Boolean]": [{"7": True}], "none:Point:srid=4326": ["POINT EMPTY"]},
    "avro-native": {"li:List[Integer]": [[1, None]]},
}

LABELS = ["admin", "admin&user", "(ops|audit)&user", '"night shift"|admin', "a-b_c.d:e/f"]
MALFORMED_LABELS = ["admin&user|ops", "admin|", "(admin", "admin user", "admin|()"]
AUTHS = ["", "admin", "user,audit", "admin,user,ops", "night shift,a-b_c.d:e/f"]


def samples(form):
    """A spec and features in which every attribute has each of its samples, and null."""
    columns = SAMPLES | EXTRA_SAMPLES[form]
    features = {
        f"é/{row}": {
            name.split(":")[0]: values[row] if row < len(values) else None
            for name, values in columns.items()
        }
        | {"geom": f"POINT ({row} -45.5)"}
        for row in range(max(map(len, columns.values())) + 1)
    }
    return ",".join([*columns, "*geom:Point:srid=4326"]), features


def ships(*ids, **attributes):
    return {str(i): {"name": f"ship {i}", "geom": f"POINT ({i} 1)", **attributes} for i in ids}


def state(geowake, type_name, *options):
    features = {}
    for line in geowake("query", type_name, "--format", "geojsonl", *options).stdout.splitlines():
        feature = json.loads(line)
        x, y = feature["geometry"]["coordinates"]
        features[feature["id"]] = feature["properties"] | {"geom": f"POINT ({x:g} {y:g})"}
    return features


def create(geowake, spec, form, *options):
    spec += f";geomesa.geowake.serialization='{form}'"
    geowake("create", "t", "--wire", "geomesa", "--spec", spec, *options)


def put(geowake, features):
    for fid, feature in features.items():
        values = [
            f"{name}={value if isinstance(value, str) else json.dumps(value)}"
            for name, value in feature.items()
            if name not in ("geom", "@label") and value is not None
        ]
        label = ["--label", feature["@label"]] if "@label" in feature else []
        geowake("put", "t", fid, feature["geom"], *values, *label)


def next_millisecond():
    """A clear is ordered against other partitions by time alone."""
    time.sleep(0.002)
    return time.time_ns() // 1_000_000


def labelled(labels):
    features = {}
    for i, label in enumerate(labels):
        features |= ships(i, **{"@label": label})
    return features


@each_form
def test_we_read_every_kind_of_value(geomesa, geowake, form):
    spec, features = samples(form)
    writer = geomesa(writes=form)
    writer("create", "t", spec=spec)
    writer("put", "t", features=features)
    assert geowake("types").stdout == "t\n"
    assert state(geowake, "t") == features


@each_form
def test_geomesa_reads_every_kind_of_value(geomesa, geowake, form):
    spec, features = samples(form)
    create(geowake, spec, form)
    put(geowake, features)
    reader = geomesa()
    assert reader("types") == ["t"]
    reader.await_state("t", features)
    first_bytes = {"kryo": [2, 3], "avro": [3, 10], "avro-native": [3, 12]}[form]
    assert [record["head"] for record in reader("records", "t")] == [first_bytes] * len(features)


@each_form
def test_we_follow_deletes_and_clears_and_replay_them(geomesa, geowake, form):
    writer = geomesa(writes=form, partitions=3)
    writer("create", "t", spec=SHIPS)
    writer("put", "t", features=ships(*range(12)))
    writer("delete", "t", id="3")
    before = ships(*set(range(12)) - {3})
    assert state(geowake, "t") == before
    moment = next_millisecond() - 1
    writer("clear", "t")
    next_millisecond()
    writer("put", "t", features=ships(1, 20, 21, 22))
    assert state(geowake, "t") == ships(1, 20, 21, 22)
    assert state(geowake, "t", "--at", moment) == before


@each_form
def test_geomesa_follows_deletes_and_clears(geomesa, geowake, form):
    create(geowake, SHIPS, form, "--partitions", 3)
    put(geowake, ships(*range(6)))
    reader = geomesa()
    reader.await_state("t", ships(*range(6)))
    geowake("delete", "t", 2, 3)
    reader.await_state("t", ships(0, 1, 4, 5))
    geowake("clear", "t")
    reader.await_state("t", {})
    put(geowake, ships(1, 7))
    reader.await_state("t", ships(1, 7))


@pytest.mark.parametrize("partitioning", ["default", "legacy"])
def test_both_put_an_id_in_the_same_partition(geomesa, geowake, partitioning):
    def places():
        return sorted((record["partition"], record["key"]) for record in writer("records", "t"))

    writer = geomesa(writes="kryo", partitions=5)
    writer("create", "t", spec=f"{SHIPS};geomesa.kafka.partitioning='{partitioning}'")
    ids = ["1", "22", "333", "4444", "fid-42", "Zoë", "🚢🚢", "x" * 31]
    writer("put", "t", features={fid: {"geom": "POINT (1 2)"} for fid in ids})
    theirs = places()
    geowake("delete", "t", *ids)
    assert len({partition for partition, _ in theirs}) > 1
    assert places() == sorted(theirs * 2)


@each_form
def test_we_hide_what_geomesa_hides(geomesa, geowake, form):
    writer = geomesa(writes=form)
    writer("create", "t", spec=SHIPS)
    writer("put", "t", features=labelled(["", *LABELS, *MALFORMED_LABELS]))
    seen = [sorted(state(geowake, "t", "--auths", auths)) for auths in AUTHS]
    assert seen == [list(ids) for ids in ["0", "014", "03", "01234", "045"]]
    assert [sorted(geomesa(auths=auths)("read", "t")) for auths in AUTHS] == seen


@each_form
def test_geomesa_honours_our_labels(geomesa, geowake, form):
    create(geowake, SHIPS, form)
    features = labelled(LABELS)
    put(geowake, features | ships(9))
    geomesa().await_state("t", ships(9))
    geomesa(auths="admin,user").await_state("t", {i: features[i] for i in "013"} | ships(9))


@each_form
def test_we_follow_geomesas_schema_changes(geomesa, geowake, form):
    writer = geomesa(writes=form)
    writer("create", "t", spec=SHIPS)
    writer("put", "t", features=ships(1) | ships(2, **{"@label": "admin"}))
    assert state(geowake, "t") == ships(1)

    writer("update", "t", spec=f"{SHIPS},speed:Double,tags:List[String]")
    writer("put", "t", features=ships(3, speed=5.5) | ships(4, tags=["a"], **{"@label": "admin"}))
    everything = (
        ships(1, 2, speed=None, tags=None)
        | ships(3, speed=5.5, tags=None)
        | ships(4, speed=None, tags=["a"])
    )
    # With the history that was kept under the old schema, and without one.
    for data in [geowake.data, geowake.data.with_name("fresh")]:
        assert state(geowake, "t", "--data", data, "--auths", "admin") == everything
        assert sorted(state(geowake, "t", "--data", data)) == ["1", "3"]

    writer("update", "t", name="renamed", spec=f"{SHIPS},knots:Double,tags:List[String]")
    assert geowake("types").stdout == "renamed\n"
    assert state(geowake, "renamed", "knots > 5") == ships(3, knots=5.5, tags=None)
    writer("remove", "renamed")
    assert geowake("types").stdout == ""


@each_form
def test_geomesa_follows_our_schema_changes(geomesa, geowake, form):
    create(geowake, SHIPS, form)
    put(geowake, ships(1))
    geomesa().await_state("t", ships(1))
    geowake("alter", "t", "--add", "speed:Double", "--widen", "geom:Geometry")
    line = {"2": {"name": "wake", "geom": "LINESTRING (0 0, 1 1)", "speed": 5.5}}
    follower = geomesa(reads_back=False)
    follower.await_state("t", {})
    put(geowake, line)
    follower.await_state("t", line)
    # GeoMesa cannot read Avro records from before an attribute was appended, its own included.
    if form == "kryo":
        geomesa().await_state("t", ships(1, speed=None) | line)
    geowake("drop", "t", "--yes")
    assert geomesa()("types") == []


def test_geomesa_takes_over_a_type_with_our_settings(geomesa, geowake):
    spec = f"dtg:Date,{SHIPS}"
    create(geowake, spec, "kryo", "--time", "dtg", "--expire", "9999w", "--retention", "7d")
    geowake("layer", "named", "t", "name IS NOT NULL")
    rows = "id,dtg,name,lon,lat\n1,2020-06-30T00:10:00Z,ship 1,1,1\n"
    geowake("ingest", "t", "-", "--id", "id", stdin=rows)
    reader = geomesa()
    assert reader("types") == ["t"]
    reader.await_state("t", ships(1, dtg="2020-06-30T00:10:00Z"))

    writer = geomesa(writes="kryo")
    writer("update", "t", spec=f"{spec},speed:Double")
    writer("put", "t", features=ships(1, dtg="2020-06-30T00:05:00Z", speed=2.5))
    assert state(geowake, "named") == ships(1, dtg="2020-06-30T00:10:00Z", speed=None)
    late = state(geowake, "t", "--at", "2020-06-30T00:07:00Z")
    assert late == ships(1, dtg="2020-06-30T00:05:00Z", speed=2.5)


def test_avro_under_a_stale_spec_is_counted_and_never_shown(geomesa, geowake):
    writer = geomesa(writes="avro")
    writer("create", "t", spec=f"{SHIPS},speed:Double")
    writer("put", "t", features=ships(1, speed=5.5, **{"@label": "admin"}))
    topic = f"{geowake.env['GEOWAKE_CATALOG']}-t"
    geowake.env["GEOWAKE_CATALOG"] += "-ours"
    geowake("attach", "stale", "--topic", topic, "--spec", SHIPS)
    assert state(geowake, "stale") == {}
    assert "rejected: 1" in " ".join(geowake("status", "stale").stdout.split())
    geowake("alter", "stale", "--add", "speed:Double")
    assert state(geowake, "stale") == {}
    assert state(geowake, "stale", "--auths", "admin") == ships(1, speed=5.5)


def test_geomesa_loads_what_a_pipeline_wrote(geowake, geomesa):
    geomesa("kryo")("create", "ships", spec=SHIPS)
    geowake("create", "feed", "--spec", "name:String,*geom:Point")
    geowake("put", "feed", "a", "POINT (1 2)", "name=Ada")
    run(geowake, piped(source={"type": "feed", "consumer_timeout": 1}, sinks={"type": "ships"}))
    geomesa().await_state("ships", {"a": {"name": "Ada", "geom": "POINT (1 2)"}})
