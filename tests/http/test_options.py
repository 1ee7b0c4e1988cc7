"""The commands, HTTP and Python take the same query options, and give the same answers."""

import csv
import io
import re

import geowake as package
import pytest
from support.features import ITEMS, found
from support.server import Server

PATHS = {"query": ["items", "groups"], "history": ["history", "history/groups"], "track": ["track"]}
NOT_OF_QUERIES = {"format", "explain", "only-partitions"}
TEN = "2020-06-30T00:10:00Z"
QUESTIONS = [
    ("query", "items", {"id": ["s02", "s24", "s07"], "sort": "-sog", "columns": "name"}),
    ("query", "items", {"id": ["s02"], "at": "2020-06-30T00:05:00Z"}),
    ("query", "items", {"bbox": "0,15,3,25", "filter": "sog > 1", "sort": "fid", "limit": 2}),
    ("query", "groups", {"id": ["s01", "s02", "s04"], "group-by": "crew", "sort": "-count"}),
    ("history", "history", {"id": ["s01", "s02"], "from": TEN, "log-time": "now"}),
    ("history", "history/groups", {"every": "10m", "aggregate": "max(sog)", "columns": "max_sog"}),
    ("track", "track", {"id": ["s01", "s02"], "line": True, "columns": "points"}),
    ("track", "track", {"id": ["s01", "s02"], "bbox": "0,15,9,25", "filter": "sog = 2"}),
]


@pytest.fixture
def typed(ships):
    with package.Store(ships.data, brokers=[], catalog=ships.env["GEOWAKE_CATALOG"]) as store:
        yield store["ships"]


def words(command, options):
    places = {"id" if command == "track" else "filter"}
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            yield str(each) if name in places else f"--{name}" + f"={each}" * (each is not True)


def keyword(name):
    return {"from": "start", "to": "end"}.get(name, name.replace("-", "_"))


def test_each_interface_lists_every_option(ships, server, typed):
    api = server.get("/api").json()["paths"]
    for command, paths in PATHS.items():
        own_help = ships(command, "--help").stdout.split("Store options")[0]
        names = set(re.findall(r"^  --([\w-]+)", own_help, re.MULTILINE)) - NOT_OF_QUERIES
        names |= {"id", "filter"}
        listed = {
            each.get("name")
            for path in paths
            for each in api["/collections/{type}/" + path]["get"]["parameters"]
        }
        assert names <= listed
        in_help = re.findall(r"^(\w+): ", getattr(typed, command).__doc__, re.MULTILINE)
        assert set(in_help) == set(map(keyword, names))


def test_each_interface_gives_the_same_answer(ships, server, typed):
    for command, path, options in QUESTIONS:
        printed = ships(command, "ships", *words(command, options), "--format", "csv").stdout
        params = {name: "true" if value is True else value for name, value in options.items()}
        served = server.get(f"/collections/ships/{path}", params={**params, "f": "csv"}).text
        header, *rows = csv.reader(io.StringIO(printed))
        assert rows
        assert list(csv.reader(io.StringIO(served))) == [header, *rows]
        keywords = {keyword(name): value for name, value in options.items()}
        if "bbox" in keywords:
            keywords["bbox"] = keywords["bbox"].split(",")
        table = getattr(typed, command)(**keywords).to_pandas()
        assert (list(table.columns), len(table)) == (header, len(rows))
        if header[0] == "fid":
            assert list(table.fid) == [row[0] for row in rows]


def test_counts(ships, server, typed):
    assert server.get(ITEMS, params={"count": "true", "crew": 1}).json() == {"count": 8}
    assert server.get("/collections/ships/history?count=true&id=s01&id=s02").json() == {"count": 4}
    assert typed.history(id=["s01", "s02"], count=True) == 4
    assert ships("history", "ships", "--log-time", "2021-01-01", "--count").stdout == "0\n"


def test_an_attribute_keeps_its_name(geowake):
    geowake("create", "ships", "--spec", "id:String,count:Integer,sort:String")
    geowake("put", "ships", "a", "id=b", "count=1", "sort=tug")
    geowake("put", "ships", "b", "id=a", "count=2", "sort=ferry")
    with Server(geowake) as server:
        assert (
            found(server, id="a") == found(server, count=2) == found(server, sort="ferry") == ["b"]
        )
        assert server.get(ITEMS, params={"sortby": "sort"}).json()["features"][0]["id"] == "b"
