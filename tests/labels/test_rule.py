"""What a writer may write, by the commands, Python and HTTP; and which rights a token needs."""

import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow
import pytest
from support.features import ITEMS, bearer, ship
from support.programs import Geowake
from support.server import Server

ALL = {"read": ["*"], "write": ["*"]}
TOKENS = {
    "navy": {**ALL, "manage": ["*"], "authorizations": ["navy"]},
    "public": {**ALL, "manage": ["*"]},
    "phone": {"write": ["*"], "manage": ["boats"]},
    "janitor": {"manage": ["ships"]},
}
NAVY, PUBLIC, PHONE, JANITOR = (bearer(f"{name}-0123456789abcdef") for name in TOKENS)
INGEST, CLEAR = "/collections/ships/ingest", "/collections/ships/clear"


@pytest.fixture(params=["embedded", "geomesa"])
def store(request, tmp_path):
    wire = "geomesa" if request.param == "geomesa" else "geowake"
    brokers = "" if request.param == "embedded" else request.getfixturevalue("brokers")
    geowake = Geowake(tmp_path / "data", brokers)
    geowake("create", "ships", "--spec", "name:String,*geom:Point", "--wire", wire)
    geowake("put", "ships", "ferry", "POINT (1 1)", "name=old")
    geowake("put", "ships", "sub", "POINT (2 2)", "name=old", "--label", "navy")
    return geowake


def serve(geowake):
    tokens = [{"token": f"{name}-0123456789abcdef", **rights} for name, rights in TOKENS.items()]
    path = geowake.data.with_name("tokens.json")
    path.write_text(json.dumps({"tokens": tokens}))
    return Server(geowake, "--tokens", path)


def names(geowake, auths="", type="ships"):
    rows = geowake("query", type, "--columns", "name", "--auths", auths).stdout.split()[1:]
    return dict(row.split(",") for row in rows)


def rows(name, *ids):
    return "fid,name,lon,lat\n" + "".join(f"{id},{name},3,3\n" for id in ids)


def test_the_commands_keep_set_and_remove_a_label(store):
    export = store("query", "ships", "--auths", "navy").stdout.replace("old", "new")
    store("ingest", "ships", "-", "--auths", "navy", stdin=export)
    assert names(store) == {"ferry": "new"}
    assert names(store, "navy") == {"ferry": "new", "sub": "new"}
    store("put", "ships", "sub", "POINT (2 2)", "name=put", "--auths", "navy")
    store("ingest", "ships", "-", "--label", "army", stdin=rows("army", "ferry", "ferry"))
    assert names(store) == {}
    assert names(store, "army") == {"ferry": "army"}
    store("ingest", "ships", "-", "--label", "", "--auths", "navy", stdin=rows("open", "sub"))
    assert names(store) == {"sub": "open"}
    store("ingest", "boats", "-", "--label", "a&", stdin=rows("x", "a"), status=1)
    store("describe", "boats", status=1)


def test_the_commands_cannot_touch_what_they_cannot_see(store):
    for words in [
        ["put", "ships", "sub", "POINT (3 3)"],
        ["put", "ships", "sub", "POINT (3 3)", "--label", ""],
        ["put", "ships", "sub", "POINT (3 3)", "--label", "army", "--auths", "army"],
        ["delete", "ships", "sub"],
        ["clear", "ships"],
    ]:
        said = store(*words, status=1).stderr
        assert "do not satisfy" in said and "navy" not in said
    said = store("ingest", "ships", "-", stdin=rows("new", "sub", "ferry"), status=1).stderr
    assert "hidden by its label" in said
    assert names(store, "navy") == {"ferry": "new", "sub": "old"}
    store("put", "ships", "sub", "POINT (3 3)", "name=again", "--label", "navy")
    assert names(store, "navy")["sub"] == "again"


@pytest.mark.parametrize("removal", [["delete", "ships", "sub"], ["clear", "ships"]])
def test_a_feature_comes_back_with_its_label(store, removal):
    store(*removal, "--auths", "navy")
    store("clear", "ships")
    store("put", "ships", "sub", "POINT (3 3)", status=1)
    store("put", "ships", "sub", "POINT (3 3)", "name=back", "--auths", "navy")
    assert (names(store), names(store, "navy")) == ({}, {"sub": "back"})


def test_python_keeps_sets_and_removes_a_label(store):
    import geowake

    def write(name, auths, **label):
        frame = {"fid": ["ferry", "sub"], "name": [name] * 2, "lon": [1.0, 2.0], "lat": [1.0, 2.0]}
        brokers, catalog = (store.env[f"GEOWAKE_{name}"] for name in ("BROKERS", "CATALOG"))
        opened = geowake.Store(store.data, brokers=brokers, catalog=catalog, authorizations=auths)
        opened["ships"].write(pyarrow.table(frame), **label)

    with pytest.raises(geowake.DeniedError, match="'sub'"):
        write("denied", "")
    assert names(store) == {"ferry": "old"}
    write("kept", "navy")
    assert (names(store), names(store, "navy")["sub"]) == ({"ferry": "kept"}, "kept")
    write("set", "", label="navy")
    assert names(store) == {}
    write("removed", "navy", label="")
    assert names(store) == {"ferry": "removed", "sub": "removed"}


def test_a_token_writes_only_what_it_can_see(store):
    with serve(store) as server:
        export = server.get(f"{ITEMS}?f=csv", **NAVY).text.replace("old", "new")
        server.post(INGEST, data=export, **NAVY)
        for token in (PUBLIC, PHONE):
            for query in ("", "?label="):
                refusal = server.request(
                    "PUT", f"{ITEMS}/sub{query}", 403, json=ship(3, 3), **token
                )
                assert "navy" not in refusal.text
            server.post(ITEMS, 403, json={**ship(3, 3), "id": "sub"}, **token)
            report = server.post(INGEST, 422, data=rows("new", "sub", "ferry"), **token).json()
            assert (report["written"], report["reasons"][0]["reason"]) == (1, "hidden by its label")
            for id in ("sub", "ferry", "other"):
                server.request("PUT", f"{ITEMS}/{id}?label=navy", 403, json=ship(3, 3), **token)
            server.post(f"{INGEST}?label=navy", 403, data=rows("x", "sub"), **token)
        server.request("PUT", f"{ITEMS}/sub?label=navy%26army", 403, json=ship(3, 3), **NAVY)
        server.request("DELETE", f"{ITEMS}/sub", 403, **PHONE)
        server.post(CLEAR, 403, **PUBLIC)
        assert names(store) == {"ferry": "new"}
        assert names(store, "navy") == {"ferry": "new", "sub": "new"}

        server.post(f"{INGEST}?label=navy", data=rows("set", "ferry"), **NAVY)
        server.request("PUT", f"{ITEMS}/ferry", 403, json=ship(3, 3), **PUBLIC)
        server.post(f"{INGEST}?label=", data=rows("open", "sub"), **NAVY)
        assert names(store) == {"sub": "open"}
        server.post(CLEAR, 204, **NAVY)


def test_no_request_has_the_label_of_the_one_before(store):
    with Server(store) as server:
        server.request("PUT", f"{ITEMS}/sub?label=navy", 204, json=ship(3, 3, name="new"))
        server.request("PUT", f"{ITEMS}/sub", 403, json=ship(3, 3))
        server.request("PUT", f"{ITEMS}/ferry", 204, json=ship(3, 3, name="new"))
    assert names(store) == {"ferry": "new"}


def test_only_a_manager_clears_makes_or_alters(geowake):
    geowake("create", "ships", "--spec", "name:String,*geom:Point")
    described = geowake("describe", "ships").stdout
    with serve(geowake) as server:
        server.post(INGEST, data=rows("old", "ferry"), **PHONE)
        wider = "fid,name,lon,lat,extra\nferry,new,3,3,\nb,new,3,3,1\n"
        line = 'fid,name,geom\nferry,new,POINT (1 1)\nb,new,"LINESTRING (0 0, 1 1)"\n'
        for method, path, body in [
            ("POST", CLEAR, None),
            ("POST", INGEST, wider),
            ("POST", INGEST, line),
            ("POST", "/collections/planes/ingest", rows("new", "a")),
            ("PUT", "/map/layers/planes", None),
        ]:
            assert (
                "manage" in server.request(method, path, 403, data=body, **PHONE).json()["detail"]
            )
        for change in ("expire=1s", "retention=1s"):
            server.post(f"{INGEST}?{change}", 400, data=rows("new", "ferry"), **PHONE)
        assert names(geowake) == {"ferry": "old"}
        assert geowake("describe", "ships").stdout == described
        geowake("describe", "planes", status=1)

        server.post("/collections/boats/ingest", data=rows("new", "a"), **PHONE)
        server.post("/collections/boats/ingest", data=wider, **PHONE)
        server.request("PUT", f"{ITEMS}/a", 403, json=ship(3, 3), **JANITOR)
        server.post(CLEAR, 204, **JANITOR)
        assert names(geowake) == {}


@pytest.mark.parametrize("on_kafka", [False, True])
def test_one_post_of_an_id_wins(request, tmp_path, on_kafka):
    geowake = Geowake(tmp_path / "data", request.getfixturevalue("brokers") if on_kafka else "")
    geowake("create", "ships", "--spec", "name:String,*geom:Point")
    with serve(geowake) as server, ThreadPoolExecutor(6) as pool:

        def post(id, racer):
            feature = {**ship(3, 3, name=f"racer{racer}"), "id": id}
            token = (NAVY, PUBLIC, PHONE)[racer % 3]
            return server.session.post(server.url + ITEMS, json=feature, **token).status_code

        winners = {}
        for id in "abcdefgh":
            statuses = list(pool.map(post, [id] * 6, range(6)))
            assert sorted(statuses) == [201] + [409] * 5
            winners[id] = f"racer{statuses.index(201)}"
        assert names(geowake) == winners
        geowake("put", "ships", "local", "POINT (1 1)")
        geowake("delete", "ships", "a")
        assert (post("local", 0), post("a", 0)) == (409, 201)
