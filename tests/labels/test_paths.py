"""A labelled feature is hidden on every way out of the store.

Each walk says, for each path, whether it told of the spy. A reader with the authorization takes the
same paths, which shows that each of them can tell.
"""

import json
import struct
from contextlib import ExitStack

import pytest
from labels.clients import CANVAS, following, open_store
from support.programs import Geowake
from support.server import Server

START, THEN = "2020-01-01T00:00:00Z", "2020-01-01T00:00:30Z"
ZONE = "POLYGON ((0 0, 60 0, 60 60, 0 60, 0 0))"
READERS = ["admin", "guest"]


def put(geowake, fid, second=10, label=None):
    """Ids with `spy` are far from the others, and labelled."""
    is_spy = "spy" in fid
    time = f"dtg=2020-01-01T00:00:{second}Z"
    place = "POINT (50 50)" if is_spy else "POINT (1 1)"
    label = label or ("admin" if is_spy else "")
    geowake("put", "ships", fid, place, f"name={fid}", time, "--label", label, "--auths", "admin")


def run_pipeline(geowake, name, auths, stages=(), **reading):
    """Its records since the last run."""
    path = geowake.data.with_name("pipeline.json")
    source = {"type": name, "consumer_timeout": "50ms", **reading}
    parts = {"source": source, "stages": stages, "sinks": {"file": "-"}}
    path.write_text(json.dumps({"name": f"{name}-{auths}-{len(stages)}", **parts}))
    return [json.loads(line) for line in geowake("run", path, "--auths", auths).stdout.splitlines()]


def walk_commands(geowake, name, auths):
    def ask(command, *words):
        return geowake(command, name, *words, "--auths", auths).stdout

    for path in [
        ["query"],
        ["query", "--id", "spy"],
        ["query", "--bbox", "40,40,60,60"],
        ["query", "--near", "50,50", "--limit", 1],
        ["query", "--group-by", "name"],
        ["query", "--at", THEN],
        ["query", "--log-time", "now"],
        ["history"],
        ["track", "spy"],
        ["listen", "--from", START, "--to", "now"],
        ["fence", "--fences", "zones"],
        ["fence", "--near", "9000km"],
    ]:
        yield path, "spy" in ask(*path)
    yield "count", ask("query", "--count") != "1\n"
    yield "count of the past", ask("query", "--count", "--at", THEN) != "1\n"
    yield "status", "features: 1 " not in " ".join(ask("status").split())
    yield "a labelled fence", "lair" in ask("fence", "--fences", "zones")
    yield "pipeline", "spy" in str(run_pipeline(geowake, name, auths))
    visits = str(run_pipeline(geowake, name, auths, [{"fence": {"fences": "zones"}}]))
    yield "fence stage", "spy" in visits
    yield "a labelled fence in a stage", "lair" in visits


def walk_python(geowake, name, auths):
    with open_store(geowake, auths) as store:
        ships = store[name]
        with ships.live() as live, ships.replay(THEN) as replay:
            tables = [live.query(), replay.query(), ships.history(), ships.track("spy")]
            for path, table in enumerate(tables):
                yield f"Arrow table {path}", "spy" in str(table.to_arrow().to_pylist())
            yield "Python's count", live.count() != 1


def bearer(auths):
    return {"Authorization": f"Bearer {auths}-0123456789abcdef"}


def walk_server(server, name, auths):
    def ask(path, **params):
        return server.session.get(server.url + path, params=params, headers=bearer(auths))

    base, layer = f"/collections/{name}", f"/map/layers/{name}"
    for path, params in [
        (f"{base}/items", {}),
        (f"{base}/items", {"at": THEN}),
        (f"{base}/items", {"bbox": "40,40,60,60"}),
        (f"{base}/items", {"near": "50,50", "limit": 1}),
        (f"{base}/history", {}),
        (f"{base}/tiles/0/0/0", {}),
        (f"{base}/tiles/0/0/0", {"at": THEN}),
        (f"{layer}/rows", {}),
    ]:
        answer = ask(path, **params)
        answer.raise_for_status()
        yield (path, params), b"spy" in answer.content
    for path in ["", "/history", "/track"]:
        yield f"item{path}", "coordinates" in ask(f"{base}/items/spy{path}").text
    yield "numberMatched", ask(f"{base}/items").json()["numberMatched"] != 1
    yield "extent", ask(base).json()["extent"]["spatial"]["bbox"][0][2] > 2
    yield "crowded tile", ask(f"{base}/tiles/0/0/0", limit=1).headers["Geowake-Tile"] != "features"
    yield "metrics", f'geowake_features{{type="{name}"}} 1' not in ask("/metrics").text
    yield "map bounds", ask(f"{layer}/bounds").json()[2] > 2
    summary = ask(layer).json()
    yield "map count", summary["features"] != 1
    yield "map histogram", summary["total"] != 1
    for path, params in [("positions", {}), ("positions", {"at": THEN}), ("wakes", {})]:
        frame = ask(f"{layer}/{path}", **CANVAS, **params).content
        (head_size,) = struct.unpack_from("<I", frame)
        yield f"map {path} {params}", len(frame) != 4 + head_size + 12


def start_listeners(geowake, server, name, auths, stack):
    for command, *words in [["listen"], ["fence", "--fences", "zones", "--follow"]]:
        words += ["--format", "geojsonl", "--auths", auths]
        yield command, stack.enter_context(following(geowake, command, name, *words))
    store = stack.enter_context(open_store(geowake, auths))
    yield "Python's events", stack.enter_context(store[name].events(idle=60))
    stream = server.get(f"/collections/{name}/stream", headers=bearer(auths), stream=True)
    yield "stream", stack.enter_context(stream).iter_lines(chunk_size=None)


def hears_of_spy(events):
    heard = ""
    while "sentinel" not in heard:
        heard += str(next(events))
    return "spy" in heard


@pytest.fixture(params=["geowake", "geomesa"])
def geowake(request, tmp_path):
    """With Geowake's own records on the embedded log, or GeoMesa's on Kafka."""
    brokers = request.getfixturevalue("brokers") if request.param == "geomesa" else ""
    geowake = Geowake(tmp_path / "data", brokers)
    spec = "name:String,dtg:Date,*geom:Point"
    geowake("create", "ships", "--spec", spec, "--time", "dtg", "--wire", request.param)
    return geowake


@pytest.mark.parametrize("name", ["ships", "named"])
def test_no_path_tells_of_a_labelled_feature(geowake, tmp_path, name):
    geowake("layer", "named", "ships", "name IS NOT NULL", "--columns", "name")
    geowake("create", "zones", "--spec", "*geom:Polygon")
    geowake("put", "zones", "sea", ZONE)
    geowake("put", "zones", "lair", ZONE, "--label", "admin")
    for fid in ["ferry", "spy", "retired-spy"]:
        put(geowake, fid)
    for fid in ["spy", "retired-spy"]:
        put(geowake, fid, 20)
    geowake("delete", "ships", "retired-spy", "--auths", "admin")
    tokens = [
        {"token": f"{auths}-0123456789abcdef", "read": ["*"], "authorizations": [auths]}
        for auths in READERS
    ]
    (tmp_path / "tokens.json").write_text(json.dumps({"tokens": tokens}))

    with Server(geowake, "--tokens", tmp_path / "tokens.json") as server, ExitStack() as stack:
        told = {
            auths: [
                *walk_commands(geowake, name, auths),
                *walk_python(geowake, name, auths),
                *walk_server(server, name, auths),
            ]
            for auths in READERS
        }
        listeners = {
            auths: list(start_listeners(geowake, server, name, auths, stack)) for auths in READERS
        }
        put(geowake, "new-spy", 40)
        geowake("delete", "ships", "spy", "--auths", "admin")
        put(geowake, "sentinel", 50)
        for auths in READERS:
            told[auths] += [(path, hears_of_spy(events)) for path, events in listeners[auths]]
    assert [path for path, tells in told["guest"] if tells] == []
    assert [path for path, tells in told["admin"] if not tells] == []


def test_a_pipeline_deletes_what_it_saw_and_no_more_across_restarts(geowake):
    def run():
        records = run_pipeline(geowake, "ships", "guest")
        return [(record["fid"], record.get("event", "change")) for record in records]

    for fid in "abc":
        put(geowake, fid)
    assert run() == [(fid, "change") for fid in "abc"]
    put(geowake, "spy")
    put(geowake, "a", 20, label="admin")
    put(geowake, "a", 30, label="admin")
    assert run() == [("a", "delete")]
    geowake("delete", "ships", "spy", "b", "--auths", "admin")
    put(geowake, "a", 40)
    assert run() == [("b", "delete"), ("a", "change")]


@pytest.mark.parametrize("has_labels", [True, False])
def test_a_pipeline_from_latest_hears_only_deletes_of_what_was_in_sight(geowake, has_labels):
    def run():
        records = run_pipeline(geowake, "ships", "guest", initial_position="latest")
        return [record["fid"] for record in records]

    for fid in ["a", "b", "turned"]:
        put(geowake, fid)
    if has_labels:
        put(geowake, "spy")
        put(geowake, "turned", 20, label="admin")
    assert run() == []
    geowake("delete", "ships", "spy", "turned", "a", "--auths", "admin")
    assert run() == (["a"] if has_labels else ["spy", "turned", "a"])
    geowake("delete", "ships", "b")
    assert run() == ["b"]


def test_a_dead_letter_has_no_bytes_of_a_record_whose_label_is_unread(tmp_path, brokers):
    geowake = Geowake(tmp_path / "data", brokers)
    geowake("create", "ships", "--wire", "geomesa", "--spec", "name:String,dtg:Date,*geom:Point")
    put(geowake, "spy")
    topic = f"{geowake.env['GEOWAKE_CATALOG']}-ships"
    geowake("attach", "stale", "--topic", topic, "--spec", "name:String")
    source = {"type": "stale", "consumer_timeout": "50ms"}
    pipeline = {"name": "p", "source": source, "sinks": {"file": "out"}}
    (tmp_path / "p.json").write_text(json.dumps(pipeline | {"dead_letters": {"file": "-"}}))
    letter = json.loads(geowake("run", tmp_path / "p.json").stdout)
    assert (letter["offset"], letter["key"], letter["payload"]) == (0, None, None)
    assert run_pipeline(geowake, "stale", "guest", initial_position="latest") == []
    geowake("delete", "ships", "spy", "--auths", "admin")
    assert run_pipeline(geowake, "stale", "guest", initial_position="latest") == []
    geowake("run", tmp_path / "p.json")
    assert "spy" not in (tmp_path / "out").read_text()
