"""The OpenAPI document and the manual, held against the server."""

import json
import os
import re
import subprocess

from support.features import ITEMS, bearer, found
from support.programs import SOURCE_DIR
from support.server import Server

MANUAL = (SOURCE_DIR / "docs" / "http.md").read_text()
PLACES = {"type": "ships", "id": "s03", "z": 0, "x": 0, "y": 0}
CRS = "http://www.opengis.net/def/crs/OGC/1.3/CRS84"
# What each parameter is tried with. The cursor has tests of its own.
SAMPLES = {
    **{name: {name: "now"} for name in ("at", "log-time", "to")},
    **{name: {name: CRS} for name in ("crs", "bbox-crs", "filter-crs")},
    **{name: {name: "fid"} for name in ("sortby", "sort", "properties", "columns")},
    **dict.fromkeys(("near", "within"), {"near": "3,20", "within": "9km"}),
    "read-behind": {"read-behind": "100000d"},
    "from": {"from": "2020-01-01"},
    "limit": {"limit": 5},
    "bbox": {"bbox": "0,0,9,30"},
    "datetime": {"datetime": "2020-01-01/.."},
    "filter": {"filter": "sog > 1"},
    "filter-lang": {"filter-lang": "cql2-text"},
    "f": {"f": "json"},
    "cursor": {},
    "group-by": {"group-by": "fid"},
    "aggregate": {"aggregate": "median(sog)"},
    **dict.fromkeys(("every", "time-zone"), {"every": "1h", "time-zone": "+02:00"}),
    "grid": {"grid": 5},
    "zones": {"zones": "ports"},
    "interpolate": {"interpolate": "true", "at": "now"},
    "max-gap": {"interpolate": "true", "at": "now", "max-gap": "1h"},
    "keep-spikes": {"interpolate": "true", "at": "now", "keep-spikes": "true"},
    "id": {"id": "s04"},
    **{name: {name: "true"} for name in ("count", "line")},
}
OF_GROUPS = {name: {name: "count"} for name in ("sortby", "sort", "properties", "columns")}
OF_LINES = {
    "simplify": {"simplify": "5m"},
    "max-gap": {"max-gap": "1h"},
    "keep-spikes": {"keep-spikes": "true"},
}
OF_TRACKS = {name: {"line": "true"} | sample for name, sample in OF_LINES.items()}
OF_MOVEMENT = {
    **OF_LINES,
    **{name: {name: "feature"} for name in ("sortby", "sort", "properties", "columns")},
    **{name: {name: "50m"} for name in ("stop-radius", "within")},
    "stop-duration": {"stop-duration": "1h"},
    "time-zone": {"time-zone": "+02:00"},
    "moving": {"moving": "true"},
    "with": {"with": "buoys"},
}
OF_FENCES = {
    **OF_MOVEMENT,
    **{name: {name: "1km"} for name in ("radius", "margin")},
    **{name: {name: "1m"} for name in ("hold", "dwell", "backfill")},
    **{name: {name: "true"} for name in ("silences", "as-arrived", "fences-of-the-time")},
    "fences": {},
    "near": {"near": "9km", "fences": None},
    "carry": {"carry": "sog,name"},
}
MOVEMENT = ("trips", "stops", "distance", "visits", "encounters", "fence")
# By the last two steps of a path: the samples that differ there, and what it must be given.
DIFFERING = {
    "{type}/groups": OF_GROUPS,
    "{type}/track": OF_TRACKS,
    "{id}/track": OF_LINES,
    **{f"{{type}}/{name}": OF_MOVEMENT for name in MOVEMENT},
    "{type}/fence": OF_FENCES,
}
NEEDED = {
    "{type}/fence": {"fences": "ports"},
    "{type}/track": {"id": "s03"},
    "{type}/visits": {"zones": "ports"},
    "{type}/encounters": {"within": "9km"},
}


def resolved(api, node):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return api["components"][section][name]


def objects_in(node):
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from objects_in(child)


def test_the_document_refers_only_to_what_it_defines(server):
    api = server.get("/api").json()
    assert all(resolved(api, node) for node in objects_in(api) if "$ref" in node)
    parameters = api["paths"][ITEMS]["get"]["parameters"]
    assert {"$ref": "#/components/parameters/limit"} in parameters
    assert "sog" in [each.get("name") for each in parameters]


def test_each_read_takes_its_parameters_and_gives_what_is_promised(ships, server):
    ships("create", "ports", "--spec", "*geom:Polygon")
    ships("create", "buoys", "--spec", "*geom:Point")
    api = server.get("/api").json()
    reads = {path: item["get"] for path, item in api["paths"].items() if "get" in item}
    for path, read in reads.items():
        if re.fullmatch(r"/collections/\w+/items|/(pipelines|views).*", path):
            continue
        parameters = [resolved(api, each) for each in read.get("parameters", [])]
        end = "/".join(path.split("/")[-2:])
        samples = SAMPLES | DIFFERING.get(end, {})
        tries = [samples[each["name"]] for each in parameters if each["in"] == "query"]
        moments = (
            [] if end.endswith(("stream", *MOVEMENT)) else [{"at": "now"}, {"log-time": "now"}]
        )
        for params in [{}, *tries, *moments]:
            asked = NEEDED.get(end, {}) | params
            with server.get(path.format(**PLACES), params=asked, stream=True) as response:
                promised = resolved(api, read["responses"]["200"])["content"]
                assert response.headers["Content-Type"].startswith(tuple(promised)), path


def test_the_examples_of_the_manual(geowake, tmp_path):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", MANUAL, re.DOTALL))
    with Server(geowake) as server:
        script = script.replace("localhost:8080", server.url.removeprefix("http://"))
        printed = subprocess.run(
            ["sh", "-ec", script.replace("curl ", "curl --fail-with-body ")],
            cwd=tmp_path,
            env={**os.environ, "no_proxy": "*"},
            text=True,
            capture_output=True,
            check=True,
        ).stdout
        assert found(server) == ["a", "c"]
    assert "Ada,8.5,2020-06-30T00:00:00Z,POINT (-74.02 40.68)" in printed
    assert "Feature Count: 2" in printed
    assert (tmp_path / "then.gpkg").exists()


def test_the_tokens_and_metrics_of_the_manual(ships, tmp_path):
    (text,) = re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL)
    (tmp_path / "t.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    admin = bearer(json.loads(text)["tokens"][2]["token"])
    with Server(ships, "--tokens", tmp_path / "t.json") as server:
        server.get(ITEMS, **admin)
        served = set(re.findall(r"# TYPE (\w+)", server.get("/metrics", **admin).text))
    assert set(re.findall(r"`(geowake_\w+)`", MANUAL)) <= served
