"""Event streams over HTTP."""

import json
import socket
from urllib.parse import urlsplit

import pytest
from support.events import Events
from support.server import Server, wait_until


def metric(server, name):
    lines = server.get("/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(name + " "))


@pytest.fixture
def ships(geowake):
    geowake("create", "ships", "--spec", "name:String,speed:Double,*geom:Point")
    geowake("put", "ships", "a", "POINT (1 1)", "name=one\n\nevent: clear", "speed=5")
    geowake("put", "ships", "b", "POINT (50 1)", "speed=5")
    return geowake


def test_a_feature_enters_and_leaves_across_a_reconnection(ships):
    asked = {"bbox": "0,0,10,10", "filter": "speed > 1"}
    with Server(ships) as server:
        events = Events(server, **asked)
        (a,) = events.snapshot().values()
        assert a["properties"] == {"name": "one\n\nevent: clear", "speed": 5}
        ships("put", "ships", "b", "POINT (2 2)", "speed=6")
        name, b = events.next()
        assert (name, b["id"], b["geometry"]["coordinates"]) == ("change", "b", [2, 2])
        events.response.close()
        ships("put", "ships", "b", "POINT (2 2)", "speed=0")
        ships("delete", "ships", "a")
        events = Events(server, events.last_id, **asked)
        assert events.next() == ("remove", {"id": "b", "cause": "filter"})
        assert events.next() == ("remove", {"id": "a", "cause": "delete"})
        server.stop()
        assert events.next() is None
    with Server(ships) as server:
        assert Events(server, events.last_id, **asked).snapshot("cannot-resume") == {}


def test_each_stream_has_its_own_columns_and_crs(ships):
    with Server(ships) as server:
        plain = Events(server, near="1,1", within="1km")
        chosen = Events(server, properties="speed", crs="EPSG:3857")
        official = Events(server, crs="urn:ogc:def:crs:EPSG::4326")
        assert official.snapshot()["b"]["geometry"]["coordinates"] == [1, 50]
        assert list(plain.snapshot()) == ["a"]
        assert chosen.snapshot()["a"]["properties"] == {"speed": 5}
        ships("put", "ships", "c", "POINT (1 1)", "name=c", "speed=1")
        assert plain.next()[1]["properties"] == {"name": "c", "speed": 1}
        feature = chosen.next()[1]
        assert feature["properties"] == {"speed": 1}
        assert feature["geometry"]["coordinates"][0] == pytest.approx(111319.49)


def test_a_label_hides_a_feature_from_streams_and_tiles(ships, tmp_path):
    public, navy = "p" * 32, "n" * 32
    tokens = [
        {"token": public, "read": ["*"]},
        {"token": navy, "read": ["*"], "authorizations": ["navy"]},
    ]
    (tmp_path / "tokens.json").write_text(json.dumps({"tokens": tokens}))
    ships("put", "ships", "submarine", "POINT (1 1)", "--label", "navy")
    with Server(ships, "--tokens", tmp_path / "tokens.json") as server:
        cleared, other = Events(server, token=navy), Events(server, token=public)
        assert sorted(cleared.snapshot()) == ["a", "b", "submarine"]
        assert sorted(other.snapshot()) == ["a", "b"]
        cleared_id = cleared.last_id
        ships("put", "ships", "submarine", "POINT (2 2)", "--label", "navy")
        ships("put", "ships", "a", "POINT (3 3)", "name=secret", "--label", "navy")
        assert [cleared.next()[1]["id"] for _ in range(2)] == ["submarine", "a"]
        assert other.next() == ("remove", {"id": "a", "cause": "filter"})
        assert list(Events(server, cleared_id, token=public).snapshot("cannot-resume")) == ["b"]
        for params in ({}, {"at": "2100-01-01"}):
            for token in (navy, public):
                path = "/collections/ships/tiles/0/0/0"
                tile = server.get(path, params=params, auth=("", token)).content
                assert (b"submarine" in tile, b"secret" in tile) == (token == navy,) * 2
        ships("delete", "ships", "submarine", "--auths", "navy")
        ships("put", "ships", "a", "POINT (4 4)", "--label", "", "--auths", "navy")
        name, a = other.next()
        assert (name, a["id"]) == ("change", "a")


def test_a_layer_streams_its_own_rows_and_columns(ships):
    ships("layer", "quick", "ships", "speed > 9", "--columns", "speed")
    with Server(ships) as server:
        events = Events(server, name="quick")
        assert events.snapshot() == {}
        ships("put", "ships", "b", "POINT (1 1)", "name=private", "speed=10")
        assert events.next()[1]["properties"] == {"speed": 10}
        ships("put", "ships", "b", "POINT (1 1)", "speed=1")
        assert events.next() == ("remove", {"id": "b", "cause": "filter"})


def test_a_stream_across_the_antimeridian_and_a_clear(ships):
    with Server(ships) as server:
        events = Events(server, bbox="170,-10,-170,10")
        assert events.snapshot() == {}
        for lon, expected in [(179, "change"), (-179, "change"), (0, "remove"), (180, "change")]:
            ships("put", "ships", "a", f"POINT ({lon} 0)")
            assert events.next()[0] == expected
        ships("clear", "ships")
        assert events.next() == ("remove", {"id": "a", "cause": "clear"})
        assert events.next()[0] == "clear"


def test_a_stalled_client_is_dropped_and_stalls_no_one(ships):
    rows = "fid,name,speed,lon,lat\n" + "".join(f"{i},{'x' * 2000},1,1,1\n" for i in range(8000))
    with Server(ships, "--idle-timeout", "3s") as server, socket.socket() as stalled:
        address = urlsplit(server.url)
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect((address.hostname, address.port))
        request = f"GET /collections/ships/stream HTTP/1.1\r\nHost: {address.netloc}\r\n\r\n"
        stalled.sendall(request.encode())
        events = Events(server, properties="speed")
        events.snapshot()
        wait_until(lambda: metric(server, "geowake_streams") == 2)
        ships("ingest", "ships", "-", "--id", "fid", stdin=rows)
        assert {events.next()[1]["id"] for _ in range(8000)} == set(map(str, range(8000)))
        wait_until(lambda: metric(server, "geowake_streams") == 1)
        ships("delete", "ships", "a")
        assert events.next() == ("remove", {"id": "a", "cause": "delete"})


def test_bad_requests_say_why(ships):
    with Server(ships) as server:
        for query, words in [
            ("at=-5m", "follows the present"),
            ("near=1,1", "near needs within"),
            ("filter=sped>1", "speed"),
            ("properties=nope", "nope"),
            ("limit=3", "limit"),
        ]:
            assert words in server.get(f"/collections/ships/stream?{query}", 400).json()["detail"]
        assert metric(server, "geowake_stream_filters") == 0
