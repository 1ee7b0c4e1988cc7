"""Labels and layers."""

import json
from itertools import takewhile

import pytest
from support.features import ITEMS, bearer, ids, link, ship
from support.server import Server, wait_until

PUBLIC, NAVY, GUEST = (bearer(f"{name}-0123456789abcdef") for name in ("public", "navy", "guest"))
CANVAS = "left=-2e7&top=2e7&resolution=4e4&width=1000&height=1000"
# Each would show something of a feature at (100, 50), or of its past.
READS = [
    "/collections/{}",
    "/collections/{}?at=2020-06-30T00:05:00Z",
    "/collections/{}/items",
    "/collections/{}/items?f=csv&sortby=fid",
    "/collections/{}/items?bbox=90,40,110,60",
    "/collections/{}/items?near=100,50&limit=1",
    "/collections/{}/items?filter=sog>90",
    "/collections/{}/items?at=2020-06-30T00:05:00Z&sortby=fid",
    "/collections/{}/items?log-time=2999-01-01&sortby=fid",
    "/collections/{}/items/sub",
    "/collections/{}/items/sub/history",
    "/collections/{}/items/sub/track",
    "/collections/{}/history?bbox=90,40,110,60",
    "/collections/{}/fence?silences=true",
    "/collections/{}/tiles/2/3/1",
    "/collections/{}/tiles/0/0/0?limit=1",
    "/map/layers/{}?slices=2&start=1593475200000&step=600000",
    "/map/layers/{}/bounds",
    f"/map/layers/{{}}/positions?{CANVAS}",
    f"/map/layers/{{}}/wakes?{CANVAS}&from=2020-06-30&to=2020-07-01",
    "/map/layers/{}/rows?id=sub",
]


@pytest.fixture
def server(ships, tmp_path):
    """The server's own authorizations must not pass to a token that names none."""
    tokens = [
        {"token": "public-0123456789abcdef", "read": ["*"], "write": ["*"]},
        {"token": "guest-0123456789abcdef", "read": ["slow"]},
        {
            "token": "navy-0123456789abcdef",
            "read": ["*"],
            "write": ["*"],
            "manage": ["*"],
            "roles": ["monitor"],
            "authorizations": ["night", "navy"],
        },
    ]
    (tmp_path / "t.json").write_text(json.dumps({"tokens": tokens}))
    ships("layer", "slow", "ships", "sog < 3", "--columns", "sog")
    ships("layer", "fast", "ships", "sog > 20")
    with Server(ships, "--tokens", tmp_path / "t.json", "--auths", "navy,night") as running:
        wait_until(lambda: running.session.get(f"{running.url}/ready").ok)
        yield running


def all_about(server, name, token):
    answers = {
        path: server.session.get(server.url + path.format(name), **token).content for path in READS
    }
    with server.get(f"/collections/{name}/stream", stream=True, **token) as stream:
        lines = takewhile(lambda line: line != b"event: ready", stream.iter_lines(1))
        answers["stream"] = sorted(line for line in lines if line.startswith(b"data:"))
    metrics = server.get("/metrics", **token).text.splitlines()
    answers["metrics"] = [line for line in metrics if f'"{name}"' in line]
    return answers


def write_sub(server, query=""):
    for minute in (1, 9):
        sub = ship(100 + minute, 50, sog=99, dtg=f"2020-06-30T00:0{minute}:00Z")
        server.request("PUT", f"{ITEMS}/sub{query}", json=sub, **NAVY)


@pytest.mark.parametrize("name", ["ships", "fast"])
def test_a_labelled_feature_changes_no_answer_but_to_those_cleared_for_it(server, name):
    public, navy = all_about(server, name, PUBLIC), all_about(server, name, NAVY)
    write_sub(server, "?label=navy%26night")
    assert all_about(server, name, PUBLIC) == public
    after = all_about(server, name, NAVY)
    assert [path for path in navy if after[path] == navy[path]] == []


def test_a_layer_tells_nothing_of_the_rest_of_its_type(server):
    before = all_about(server, "slow", GUEST)
    write_sub(server)
    assert all_about(server, "slow", GUEST) == before
    page = server.get("/collections/slow/items?sortby=fid", **GUEST).json()
    assert ids(page) == ["s00", "s01", "s02"]
    assert list(page["features"][0]["properties"]) == ["sog", "dtg"]
    server.get("/collections/slow/items?filter=crew=1", 400, **GUEST)
    server.get(ITEMS, 403, **GUEST)
    (listed,) = server.get("/collections", **GUEST).json()["collections"]
    assert (listed["id"], listed["extent"]["spatial"]["bbox"]) == ("slow", [[0, 20, 2, 20]])


def test_layers_and_the_past_are_read_only(server):
    for method, path in [
        ("POST", "items"),
        ("PUT", "items/s01"),
        ("DELETE", "items/s01"),
        ("POST", "clear"),
        ("POST", "ingest"),
    ]:
        refusal = server.request(method, f"/collections/slow/{path}", 405, json=ship(1, 2), **NAVY)
        assert "read-only" in refusal.text
        assert method not in refusal.headers["Allow"]
    for path in ("/collections/slow/items", "/collections/slow/items/s01", f"{ITEMS}?at=-5m"):
        assert server.request("OPTIONS", path, **NAVY).headers["Allow"] == "GET, HEAD, OPTIONS"


def test_a_label_is_not_removed_unawares(server):
    write_sub(server, "?label=navy")
    sub = server.get(f"{ITEMS}/sub", **NAVY).json()
    server.request("PUT", f"{ITEMS}/sub", 204, json=sub, **NAVY)
    server.post(ITEMS, 409, json=sub, **NAVY)
    server.request("PUT", f"{ITEMS}/sub?label=a%26", 400, json=sub, **NAVY)
    server.get(f"{ITEMS}/sub", 404, **PUBLIC)
    server.request("DELETE", f"{ITEMS}/sub", 404, **PUBLIC)
    for id in ("s01", "new"):
        server.request("PUT", f"{ITEMS}/{id}", json=ship(1, 2), **NAVY)
        assert server.get(f"{ITEMS}/{id}", **PUBLIC).json()["geometry"]["coordinates"] == [1, 2]
    server.request("PUT", f"{ITEMS}/sub?label=", json=sub, **NAVY)
    server.get(f"{ITEMS}/sub", **PUBLIC)


def test_held_pages_belong_to_their_authorizations(server):
    write_sub(server, "?label=navy")
    first = server.get(f"{ITEMS}?sortby=sog&limit=20", **NAVY).json()
    assert first["numberMatched"] == 26
    assert "sub" in ids(server.get(link(first, "next"), **NAVY).json())
    server.get(link(first, "next"), 410, **PUBLIC)
    assert server.get(f"{ITEMS}?limit=1", **PUBLIC).json()["numberMatched"] == 25


def test_ready_means_loaded_for_every_token(server):
    for token in (PUBLIC, NAVY):
        assert 'geowake_features{type="ships"} 25' in server.get("/metrics", **token).text
