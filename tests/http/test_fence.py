"""The fence events of the past."""

import io
import json

import pyarrow.parquet as pq
import pytest
import shapely
from support.crowd import metric
from support.features import bearer
from support.programs import Geowake
from support.server import Server, wait_until

FENCE = "/collections/ships/fence"
NAVY, PUBLIC, CREW = (bearer(f"{name}-0123456789abcdef") for name in ("navy", "public", "crew"))


@pytest.fixture(scope="module")
def harbour(tmp_path_factory):
    """Ships go east by 0.01 degrees a minute, 111 m apart. `sub` and `base` are hidden."""
    geowake = Geowake(tmp_path_factory.mktemp("harbour") / "data")

    def sail(lats, *options):
        rows = [
            f"{name},{i},2020-06-30T00:{i:02}:00Z,{i / 100},{lat}"
            for name, lat in lats.items()
            for i in range(10)
        ]
        text = "\n".join(["id,radius,time,lon,lat", *rows])
        geowake("ingest", "ships", "-", "--id", "id", *options, stdin=text)

    sail({"a": 0, "b": 0.001})
    sail({"sub": 0.002}, "--label", "navy", "--auths", "navy")
    geowake("create", "ports", "--spec", "*geom:Polygon")
    geowake("put", "ports", "quay", shapely.box(0.015, -1, 0.045, 1).wkt)
    geowake("put", "ports", "base", shapely.box(0.065, -1, 0.075, 1).wkt, "--label", "navy")
    return geowake


@pytest.fixture(scope="module")
def server(harbour):
    tokens = [
        {"token": "navy-0123456789abcdef", "read": ["*"], "authorizations": ["navy"]},
        {"token": "public-0123456789abcdef", "read": ["*"]},
        {"token": "crew-0123456789abcdef", "read": ["ships"]},
    ]
    path = harbour.data.with_name("tokens.json")
    path.write_text(json.dumps({"tokens": tokens}))
    least_memory = ("--max-memory", "64MiB")
    with Server(harbour, "--tokens", path, "--auths", "navy", *least_memory) as running:
        yield running


def test_each_option_gives_the_events_of_the_command(harbour, server):
    ports = {"fences": "ports"}
    answers = []
    for options in [
        ports,
        ports | {"from": "2020-06-30T00:03:00Z"},
        ports | {"to": "2020-06-30T00:03:00Z"},
        ports | {"radius": "1km"},  # The ships have an attribute of that name.
        ports | {"margin": "1km", "hold": "0s"},
        ports | {"hold": "1m", "dwell": "2m"},
        ports | {"carry": "radius", "columns": "event,radius"},
        ports | {"as-arrived": "true"},
        {"near": "200m"},
        {"silences": "true", "max-gap": "30s"},
    ]:
        words = [w for k, v in options.items() for w in (f"--{k}", v) if w != "true"]
        answers.append(server.get(FENCE, params={"f": "csv", **options}, **PUBLIC).text)
        assert answers[-1] == harbour("fence", "ships", *words, "--format", "csv").stdout
        assert answers[-1].count("\n") > 1
    assert len(set(answers)) == len(answers)


def test_formats_and_crs(server):
    def get(**params):
        return server.get(FENCE, params={"fences": "ports", **params}, **PUBLIC)

    events = get().json()["features"]
    assert [each["properties"]["event"] for each in events] == ["enter"] * 2 + ["exit"] * 2
    assert [json.loads(line)["id"] for line in get(f="geojsonl").text.splitlines()] == [
        each["id"] for each in events
    ]
    assert pq.read_table(io.BytesIO(get(f="parquet").content)).num_rows == 4
    moved = get(crs="EPSG:3857").json()["features"][0]
    assert moved["geometry"]["coordinates"][0] == pytest.approx(2226.39, abs=0.01)


def test_rights_and_labels_hold_for_both_types(server):
    def pairs(token):
        events = server.get(f"{FENCE}?fences=ports", **token).json()["features"]
        return {(each["properties"]["feature"], each["properties"]["fence"]) for each in events}

    assert pairs(NAVY) == {(ship, port) for ship in ("a", "b", "sub") for port in ("quay", "base")}
    assert pairs(PUBLIC) == {("a", "quay"), ("b", "quay")}
    server.get(f"{FENCE}?fences=ports", 403, **CREW)
    server.get("/collections/ports/fence?fences=ships", 403, **CREW)
    assert "sub" not in server.get(f"{FENCE}?near=1km", **CREW).text
    server.get(f"{FENCE}?near=1km", 401)


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ("", 400, "give either fences"),
        ("silences=true&radius=1km", 400, "give either fences"),
        ("fences=ships", 400, "another type"),
        ("fences=ports&near=1km", 400, "near cannot go with"),
        ("near=0m", 400, "near: it must be more than 0"),
        ("near=1km&hold=soon", 400, "hold: "),
        ("near=1km&from=2021-01-01&to=2020-01-01", 400, "to is before from"),
        ("near=1km&carry=speed", 400, "speed"),
        ("near=1km&properties=speed", 400, "speed"),
        ("near=1km&into=events", 400, "no parameter 'into'"),
        ("fence=ports", 400, "did you mean fences?"),
        ("fences=docks", 404, "no type docks"),
    ],
)
def test_a_wrong_question_is_told_why(server, query, status, words):
    assert words in server.get(f"{FENCE}?{query}", status, **PUBLIC).json()["detail"]


def test_a_run_is_held_to_the_limits_on_time_and_memory(geowake):
    """All ships meet, and the hold keeps the pairs from giving events."""
    rows = (f"{i},2020-06-30T00:0{t}:00Z,{i / 1e6},{t / 100}" for t in (0, 1) for i in range(1500))
    geowake("ingest", "ships", "-", stdin="\n".join(["id,time,lon,lat", *rows]))
    crowd = f"{FENCE}?near=1km&hold=1h"
    with Server(geowake, "--query-timeout", "1ms") as server:
        assert "time limit" in server.get(crowd, 503).text
    with Server(geowake, "--max-memory", "64MiB", "--query-timeout", "1h") as server:
        assert "of the server's memory" in server.get(crowd, 503).text
        wait_until(lambda: metric(server, "limit_used", "memory_bytes") < 1 << 20)
