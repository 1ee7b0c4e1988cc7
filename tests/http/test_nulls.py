"""OGC API Features has `bbox` and `datetime` match what has no geometry or time."""

import re

import pytest
from support.features import ITEMS, found, ids, pages, ship
from support.server import Server

BOX = "1.5,19,3.5,21"


def nowhere(**properties):
    return {"type": "Feature", "geometry": None, "properties": properties}


@pytest.mark.parametrize(
    "params",
    [
        {"bbox": BOX},
        {"bbox": BOX, "at": "2999-01-01"},
        {"bbox": BOX, "sortby": "name"},
        {"bbox": "170000,2200000,380000,2300000", "bbox-crs": "EPSG:3857", "filter": "crew >= 0"},
    ],
    ids=str,
)
def test_a_null_geometry_meets_every_box(server, params):
    for id in ("s09", "x", "y", "z"):
        server.request("PUT", f"{ITEMS}/{id}", json=nowhere(crew=1))
    server.request("DELETE", f"{ITEMS}/y")
    server.request("PUT", f"{ITEMS}/z", json=ship(50, 50, crew=1))
    listed = list(pages(server, ITEMS, limit=3, **params))
    assert sorted(id for page in listed for id in ids(page)) == ["s02", "s03", "s09", "x"]
    assert listed[0]["numberMatched"] == 4


def test_all_else_leaves_a_null_geometry_out(server):
    server.request("PUT", f"{ITEMS}/x", json=nowhere(dtg="2020-06-30T00:10:00Z"))
    assert found(server, filter=f"BBOX(geom, {BOX})") == ["s02", "s03"]
    assert found(server, bbox=BOX, near="0,0") == ["s02", "s03"]
    assert found(server, "/collections/ships/history", bbox=BOX) == ["s02", "s03"]


def test_a_null_time_meets_every_datetime(geowake):
    geowake("create", "ships", "--spec", "built:Date,*geom:Point")
    with Server(geowake) as server:
        for id, built in (("old", "1990-01-01"), ("new", "2020-01-01"), ("unknown", None)):
            server.request("PUT", f"{ITEMS}/{id}", json=ship(0, 0, built=built))
        for span in ("2020-01-01", "2000-01-01/..", "2000-01-01/2021-01-01"):
            assert found(server, datetime=span) == ["new", "unknown"]
        assert found(server, filter="built > DATE('2000-01-01')") == ["new"]


def test_a_null_geometry_is_found_in_an_indexed_past(geowake):
    rows = ["id,time,lon,lat"] + [
        f"{i},2020-06-30T00:{minute:02}:00Z,{i / 100},0"
        for minute in range(20)
        for i in range(5000)
    ]
    geowake("create", "ships", "--spec", "id:Integer,time:Date,*geom:Point", "--time", "time")
    geowake("put", "ships", 77, "", "time=2020-06-30T00:05:10Z")
    geowake("ingest", "ships", "-", "--id", "id", stdin="\n".join(rows))
    # The minutes that are asked for are in epochs. A short tail may still wait.
    assert int(re.search(r"unindexed: +(\d+)", geowake("status", "ships").stdout)[1]) < 50_000
    with Server(geowake) as server:
        for minute, wanted in ((4, ["4000"]), (5, ["4000", "77"]), (6, ["4000"])):
            assert found(server, bbox="40,0,40,0", at=f"2020-06-30T00:0{minute}:30Z") == wanted
