import csv
import io
import json

import pytest
from support.features import ITEMS, found, ids, link, ship
from support.server import Server, wait_until

EPSG = "http://www.opengis.net/def/crs/EPSG/0/"
EARLY = "2020-06-30T00:05:00Z"


def position(server, id, **params):
    return server.get(f"{ITEMS}/{id}", params=params).json()["geometry"]["coordinates"]


def test_a_feature_keeps_its_values(server):
    response = server.get(f"{ITEMS}/s24")
    assert response.headers["Content-Type"] == "application/geo+json"
    assert response.json()["properties"] == {
        "name": "Ship 24",
        "sog": 29.5,
        "mmsi": 2**53 + 1,
        "crew": 0,
        "dtg": "2020-06-30T00:10:00Z",
    }
    assert '"sog":12.0,' in server.get(f"{ITEMS}/s12").text
    assert server.get(link(response.json(), "self")).json() == response.json()


def test_links_lead_somewhere_and_keep_the_moment(server):
    landing = server.get("/", params={"at": EARLY}).json()
    collection = server.get(link(landing, "data")).json()["collections"][0]
    assert collection["extent"]["spatial"]["bbox"] == [[0, 10, 24, 10]]
    for each in landing["links"] + collection["links"]:
        assert each["href"].endswith(f"?at={EARLY}")
        with server.get(each["href"], stream=True) as response:
            assert response.headers["Content-Type"].startswith(each["type"])
    assert server.get("/collections/ships").json()["extent"]["spatial"]["bbox"] == [[0, 20, 24, 20]]
    browser = server.get("/", 302, headers={"Accept": "text/html"}, allow_redirects=False)
    assert browser.headers["Location"] == f"{server.url}/map"


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"bbox": "1,19,2,21"}, ["s01", "s02"]),
        ({"bbox": "1,19,0,2,21,9"}, ["s01", "s02"]),
        ({"bbox": "24,0,0,30"}, ["s00", "s24"]),
        ({"bbox": "19,1,21,2", "bbox-crs": EPSG + "4326"}, ["s01", "s02"]),
        ({"bbox": "1e5,2e6,3e5,3e6", "bbox-crs": EPSG + "3857"}, ["s01", "s02"]),
        ({"bbox": "1e5,2e6,3e5,3e6", "bbox-crs": "3857", "filter": "sog > 1"}, ["s02"]),
        ({"filter": "sog > 23 OR name = 'Ship 3'"}, ["s03", "s24"]),
        ({"filter": '{"op":">","args":[{"property":"sog"},23]}'}, ["s24"]),
        ({"filter": "S_INTERSECTS(geom, POINT(20 3))", "filter-crs": EPSG + "4326"}, ["s03"]),
        ({"filter": "sog < 2 OR sog > 22", "crew": 0}, ["s00", "s24"]),
        ({"name": "Ship 7"}, ["s07"]),
        ({"name": "x' OR 'a' = 'a"}, []),
        ({"datetime": f"../{EARLY}"}, []),
        ({"datetime": f"{EARLY}/", "sog": 4}, ["s04"]),
        ({"datetime": "2020-06-30T00:00:00Z", "sog": 4, "at": EARLY}, ["s04"]),
        ({"near": "3.1,20", "within": "100km"}, ["s03", "s04"]),
    ],
)
def test_conditions(server, params, expected):
    assert found(server, **params) == expected


def test_a_box_keeps_all_of_a_type_without_geometry(geowake):
    geowake("ingest", "ships", "-", "--geometry", "none", stdin="id,crew\na,3")
    with Server(geowake) as server:
        assert found(server, bbox="0,0,1,1") == ["a"]


def test_nearest(server):
    page = server.get(ITEMS, params={"near": "3.1,20", "limit": 3}).json()
    assert ids(page) == ["s03", "s04", "s02"]
    assert page["features"][0]["properties"]["distance"] == pytest.approx(10464.7, abs=0.1)
    assert link(page, "next") is None


def test_other_systems_have_their_official_axes(server):
    assert position(server, "s03", crs=EPSG + "4326") == [20, 3]
    assert position(server, "s03", crs="EPSG:4326") == [3, 20]
    assert position(server, "s03", crs=EPSG + "3857") == pytest.approx([333958.47, 2273030.93])
    assert position(server, "s10", crs=EPSG + "3035")[1] == pytest.approx(4321000)
    assert server.get(ITEMS, params={"crs": EPSG + "3857"}).headers["Content-Crs"] == (
        f"<{EPSG}3857>"
    )


def test_a_crs_with_x_first_is_not_called_by_a_uri_that_says_otherwise(server):
    response = server.get(f"{ITEMS}/s10", params={"crs": "EPSG:3035"})
    assert response.json()["geometry"]["coordinates"][0] == pytest.approx(4321000)
    named = {"Content-Crs": response.headers["Content-Crs"]}
    server.request("PUT", f"{ITEMS}/s10", data=response.content, headers=named)
    assert position(server, "s10") == pytest.approx([10, 20])


def test_head_leads_to_the_queryables(server):
    (each,) = server.request("HEAD", ITEMS).links.values()
    assert each["rel"].endswith("/queryables")
    queryables = server.get(each["url"]).json()
    assert queryables["additionalProperties"] is False
    assert queryables["properties"]["geom"]["format"] == "geometry-point"


def test_a_projected_type_is_served_in_wgs84(geowake):
    geowake("create", "ships", "--spec", "*geom:Point:srid=32631")
    geowake("put", "ships", "a", "POINT (500000 0)")
    with Server(geowake) as server:
        assert position(server, "a") == pytest.approx([3, 0])
        assert found(server, bbox="2.9,-0.1,3.1,0.1") == ["a"]
        assert found(server, near="3,0", within="1m") == ["a"]
        assert server.get("/collections/ships").json()["storageCrs"] == EPSG + "32631"


def test_time_travel_sees_late_data(server, ships):
    assert position(server, "s03", at=EARLY) == [3, 10]
    assert server.get(f"{ITEMS}/s03?at=2020-06-30T02:05:00+02:00").json()["id"] == "s03"
    server.get(ITEMS)  # The metrics wait for no live view.
    before = server.get("/metrics").text.split('timestamp_seconds{type="ships"} ')[1].split()[0]
    known = round(float(before) * 1000)
    ships("put", "ships", "s03", "POINT (7 7)", "dtg=2020-06-30T00:04:00Z")
    assert position(server, "s03", at=EARLY) == [7, 7]
    assert position(server, "s03") == [3, 20]
    assert position(server, "s03", at=EARLY, **{"log-time": known}) == [3, 10]
    assert found(server, at=EARLY, bbox="7,7,7,7", filter=f"KafkaLogTime = {known}") == []
    for params, points in [({}, 3), ({"log-time": known}, 2), ({"at": EARLY}, 2)]:
        track = server.get(f"{ITEMS}/s03/track", params=params).json()
        assert len(track["geometry"]["coordinates"]) == points


def test_history(server):
    versions = server.get(f"{ITEMS}/s03/history").json()["features"]
    assert [(each["properties"]["time"], each["geometry"]["coordinates"]) for each in versions] == [
        ("2020-06-30T00:00:00Z", [3, 10]),
        ("2020-06-30T00:10:00Z", [3, 20]),
    ]
    history = "/collections/ships/history"
    assert len(found(server, history)) == 50
    assert found(server, history, to=EARLY, filter="sog > 22") == ["s23", "s24"]
    assert found(server, history, bbox="1,0,1,30", **{"from": EARLY}) == ["s01"]
    server.get(f"{ITEMS}/nobody/track", 404)


def test_other_formats_are_not_paged(ships):
    with Server(ships, "--max-page", 5) as server:
        text = server.get(ITEMS, params={"f": "csv", "properties": "sog", "sortby": "-sog"}).text
        rows = list(csv.reader(io.StringIO(text)))
        assert (rows[:2], len(rows)) == ([["fid", "sog"], ["s24", "29.5"]], 26)
        lines = server.get(ITEMS, params={"f": "geojsonl"}).text.splitlines()
        assert len({json.loads(line)["id"] for line in lines}) == 25
        assert len(found(server, limit=1000)) == 5


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/nowhere", 404, "nothing is at this path"),
        ("/collections/boats/items", 404, "boats"),
        (f"{ITEMS}/nobody", 404, "no feature 'nobody'"),
        (f"{ITEMS}/%ff", 400, "UTF-8"),
        (f"{ITEMS}/s01%00", 400, "UTF-8"),
        (f"{ITEMS}?colour=red", 400, "no parameter 'colour'"),
        (f"{ITEMS}?limit=1&limit=2", 400, "given twice"),
        (f"{ITEMS}?limit=0", 400, "limit"),
        (f"{ITEMS}?BBOX=0,0,1,1", 400, "did you mean bbox?"),
        (f"{ITEMS}?MMSI=1", 400, "did you mean mmsi?"),
        (f"{ITEMS}?cursor=x", 400, "cursor"),
        (f"{ITEMS}?bbox=1,2,3", 400, "west,south,east,north"),
        (f"{ITEMS}?bbox=0,0,1,91", 400, "91"),
        (f"{ITEMS}?crs=EPSG:1", 400, "unknown CRS"),
        (f"{ITEMS}?at=soon", 400, "at: 'soon' is not a time"),
        (f"{ITEMS}?sog=fast", 400, "'fast' is not a Double"),
        (f"{ITEMS}?filter=nmae=1", 400, "did you mean name"),
        (f"{ITEMS}?within=1km", 400, "needs near"),
        (f"{ITEMS}?at={'é' * 29}xé", 400, "is not a time"),
    ],
)
def test_errors_are_problems(server, path, status, words):
    response = server.get(path, status)
    assert response.headers["Content-Type"] == "application/problem+json"
    problem = json.loads(response.content.decode())
    assert problem["status"] == status
    assert words in problem["detail"]


def test_types_come_change_and_go(geowake):
    def names():
        return [each["id"] for each in server.get("/collections").json()["collections"]]

    with Server(geowake) as server:
        assert names() == []
        geowake("create", "ships", "--spec", "*geom:Point")
        assert names() == ["ships"]
        server.request("PUT", f"{ITEMS}/a", json=ship(1, 2))
        geowake("alter", "ships", "--add", "flag:String")
        assert "flag" in server.get("/collections/ships/schema").json()["properties"]
        server.request("PUT", f"{ITEMS}/b", json=ship(1, 2, flag="NO"))
        assert found(server, flag="NO") == ["b"]
        geowake("drop", "ships")
        wait_until(lambda: server.session.get(server.url + ITEMS).status_code == 404)
        geowake("create", "ships", "--spec", "size:Integer,*geom:Point")
        assert found(server) == []


def test_health_metrics_and_the_access_log(server):
    wait_until(lambda: server.session.get(f"{server.url}/ready").ok)
    server.get("/health")
    server.get(f"{ITEMS}/nobody?password=hunter2", 400)
    metrics = server.get("/metrics").text.splitlines()
    assert "geowake_ready 1" in metrics
    assert 'geowake_features{type="ships"} 25' in metrics
    assert 'geowake_http_requests_total{code="400"} 1' in metrics
    server.stop()
    assert f" 127.0.0.1 - GET {ITEMS}/nobody 400 " in server.messages()
    assert "hunter2" not in server.messages()


def test_a_server_without_tokens_loads_its_types_unasked(geowake):
    geowake("create", "boats", "--spec", "*geom:Point")
    with Server(geowake) as server:
        wait_until(lambda: server.session.get(f"{server.url}/ready").ok)
        assert 'geowake_type_loaded{type="boats"} 1' in server.get("/metrics").text
