"""Other people's clients."""

import json

from owslib.ogcapi.features import Features
from support.features import ITEMS
from support.gdal import export, gdal
from support.server import Server


def test_ogr2ogr_exports_every_row_with_its_types(server):
    features, _ = export(server.url, "ships")
    assert len(features) == 25
    assert features["s24"]["properties"]["sog"] == 29.5
    assert features["s24"]["properties"]["mmsi"] == 2**53 + 1
    assert features["s24"]["geometry"]["coordinates"] == [24, 20]


def test_an_empty_type_is_a_point_layer_with_all_its_fields(geowake):
    spec = "a:String,b:Integer,c:Long,d:Double,e:Date,f:Boolean,g:List[Double],*geom:Point"
    geowake("create", "empty", "--spec", spec)
    with Server(geowake) as server:
        text, _ = gdal("ogrinfo", "-so", f"OAPIF:{server.url}", "empty")
    assert "Geometry: Point" in text
    assert "Feature Count: 0" in text
    kinds = ["String", "Integer", "Integer64", "Real", "DateTime", "Integer(Boolean)", "RealList"]
    for name, kind in zip("abcdefg", kinds, strict=True):
        assert f"\n{name}: {kind} " in text


def test_gdal_pushes_filters_down(server):
    for options, expected, sent in [
        (["-where", "name = 'Ship 3'"], ["s03"], "Ship%203"),
        (["-where", "sog > 22 AND name ILIKE 'ship%'"], ["s23", "s24"], "filter="),
        (["-where", "dtg > '2020-06-30T00:05:00Z' AND crew = 2 AND sog < 3"], ["s02"], "dtg"),
        (["-spat", "0.5", "19", "2.5", "21"], ["s01", "s02"], "bbox="),
    ]:
        features, fetched = export(server.url, "ships", *options)
        assert sorted(features) == expected
        assert sent in fetched[-1]


def test_gdal_travels_in_time(server):
    for url in (server.url, f"{server.url}/collections/ships"):
        features, _ = export(f"{url}?at=2020-06-30T00:05:00Z", "ships")
        assert [each["geometry"]["coordinates"][1] for each in features.values()] == [10] * 25


def test_gdal_logs_in(ships, tmp_path):
    token = "0123456789abcdef"
    (tmp_path / "t.json").write_text(json.dumps({"tokens": [{"token": token, "read": ["*"]}]}))
    with Server(ships, "--tokens", tmp_path / "t.json") as server:
        features, _ = export(server.url, "ships", "-oo", f"USERPWD=me:{token}")
    assert features["s24"]["properties"]["sog"] == 29.5
    assert features["s24"]["properties"]["mmsi"] == str(2**53 + 1)


def test_owslib(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    client = Features(server.url)
    assert client.feature_collections() == ["ships"]
    assert ITEMS in client.api()["paths"]
    assert any(name.endswith("/conf/core") for name in client.conformance()["conformsTo"])
    assert client.collection_queryables("ships")["properties"]["sog"]["type"] == "number"
    page = client.collection_items("ships", bbox=[0, 0, 5, 30], filter="sog > 3")
    assert page["numberMatched"] == 2
    feature = client.collection_item("ships", "s03")
    feature["properties"]["name"] = "Renamed"
    assert client.collection_item_update("ships", "s03", json.dumps(feature))
    assert client.collection_item("ships", "s03")["properties"]["name"] == "Renamed"
    assert client.collection_item_delete("ships", "s03")
    assert client.collection_items("ships")["numberMatched"] == 24
