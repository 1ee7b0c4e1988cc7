import gzip
from urllib.parse import quote

import pytest
from support.features import ITEMS, found, ship
from support.programs import Geowake
from support.server import Server


def test_create_replace_delete_and_clear(server):
    location = server.post(ITEMS, 201, json=ship(1, 2, name="New", sog=3)).headers["Location"]
    assert server.get(location).json()["properties"]["name"] == "New"
    server.request("PUT", location, 204, json=ship(5, 6, crew=4))
    replaced = server.get(location).json()
    assert replaced["geometry"]["coordinates"] == [5, 6]
    assert (replaced["properties"]["name"], replaced["properties"]["crew"]) == (None, 4)
    server.request("DELETE", location, 204)
    server.get(location, 404)
    server.request("DELETE", location, 404)
    server.post("/collections/ships/clear?filter=sog>5", 400)
    server.request("DELETE", f"{ITEMS}/", 405)
    assert len(found(server)) == 25
    server.post("/collections/ships/clear", 204)
    assert found(server) == []
    assert len(found(server, at="2020-07-01")) == 25


@pytest.mark.parametrize("id", ["a/b", "100%", "%2F", "a b+c", "Ærø 船", "?#&", "s03/track"])
def test_any_id_has_its_own_url(server, id):
    location = server.post(ITEMS, json={**ship(1, 2), "id": id}).headers["Location"]
    assert location == f"{server.url}{ITEMS}/{quote(id, safe='')}"
    assert server.get(location).json()["id"] == id


def test_every_kind_of_value_comes_back(geowake):
    spec = "b:Boolean,l:Long,f:Float,u:UUID,y:Bytes,t:List[Integer],m:Map[String,Double]"
    geowake("create", "ships", "--spec", spec + ",*geom:Point,route:LineString")
    values = {
        "b": True,
        "l": -(2**63),
        "f": 0.1,
        "u": "123e4567-e89b-12d3-a456-426614174000",
        "y": "AAE=",
        "t": [1, 2],
        "m": {"a": 1.5},
        "route": "LINESTRING (0 0, 1 1)",
    }
    with Server(geowake) as server:
        server.request("PUT", f"{ITEMS}/a", json=ship(1, 2, **values))
        assert server.get(f"{ITEMS}/a").json()["properties"] == values


def test_a_body_may_name_its_crs(server):
    headers = {"Content-Crs": "<http://www.opengis.net/def/crs/EPSG/0/4326>"}
    server.request("PUT", f"{ITEMS}/a", json=ship(60, 5), headers=headers)
    assert server.get(f"{ITEMS}/a").json()["geometry"]["coordinates"] == [5, 60]
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3035"}}
    server.request("PUT", f"{ITEMS}/a", json={**ship(4321000, 3210000), "crs": crs})
    assert server.get(f"{ITEMS}/a").json()["geometry"]["coordinates"] == pytest.approx([10, 52])


def test_a_condition_on_a_write_is_not_ignored(server):
    server.request("PUT", f"{ITEMS}/s01", 412, json=ship(1, 2), headers={"If-None-Match": "*"})
    assert server.get(f"{ITEMS}/s01").json()["properties"]["name"] == "Ship 1"


@pytest.mark.parametrize(
    ("body", "query", "words"),
    [
        (ship(1, 2, nmae="x"), "", "did you mean name"),
        (ship(1, 2, crew=1.5), "", "crew: '1.5' is not an Integer"),
        (ship(1, 91), "", "91"),
        ({**ship(1, 2), "id": "b"}, "", "the body has the id 'b'"),
        ({"type": "FeatureCollection", "features": []}, "", "/ingest"),
        (ship(1, 2), "?at=-5m", "the past cannot be changed"),
    ],
)
def test_a_bad_feature_changes_nothing(server, body, query, words):
    assert words in server.request("PUT", f"{ITEMS}/a{query}", 400, json=body).json()["detail"]
    assert len(found(server)) == 25


def test_ingest(geowake):
    ingest = "/collections/ships/ingest"
    with Server(geowake) as server:
        rows = "call,lon,lat\n" + "".join(f"c{i},{i},2\n" for i in range(50))
        report = server.post(f"{ingest}?id=call", data=gzip.compress(rows.encode())).json()
        assert (report["written"], len(found(server))) == (50, 50)
        report = server.post(f"{ingest}?id=call", 422, data=rows + "good,1,2\nbad,1,200\n").json()
        assert (report["written"], report["reasons"][0]["lines"]) == (51, [53])
        assert len(found(server)) == 51
        assert "empty" in server.post(ingest, 400).text
        assert "not in a form" in server.post(ingest, 415, files={"file": rows}).text


def test_a_client_reads_its_own_writes_on_kafka(tmp_path, brokers):
    geowake = Geowake(tmp_path, brokers)
    geowake("create", "ships", "--spec", "crew:Integer,*geom:Point", "--partitions", 3)
    with Server(geowake) as server:
        for i in range(10):
            server.request("PUT", f"{ITEMS}/s{i % 3}", json=ship(1, 2, crew=i))
            assert server.get(f"{ITEMS}/s{i % 3}").json()["properties"]["crew"] == i
        assert found(server, at="now") == ["s0", "s1", "s2"]
        server.post("/collections/ships/clear")
        assert found(server) == []
    geowake("drop", "ships")


def test_a_refused_write_says_what_to_do(server):
    packed = {"data": gzip.compress(b"{}"), "headers": {"Content-Encoding": "gzip"}}
    assert "only an ingest" in server.request("PUT", f"{ITEMS}/a", 415, **packed).text
    assert "does not take PATCH" in server.request("PATCH", f"{ITEMS}/a", 405).text
    rows = "id,time,lon,lat\na,01/02/2020 10:00,1,2\n"
    assert "`time-format=dmy`" in server.post("/collections/new/ingest", 400, data=rows).text
    server.post("/collections/new/ingest?time-format=dmy", data=rows)
