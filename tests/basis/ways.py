"""Every way to ask about the type `ships`, and what each says of its basis."""

import json
import re
import warnings
from contextlib import contextmanager

import geowake as package
from support.features import ITEMS

HEADERS = {
    "partial": "Geowake-Partial",
    "asOf": "Geowake-As-Of",
    "partitions": "Geowake-Partitions",
    "thinnedBefore": "Geowake-Thinned-Before",
    "eventsFrom": "Geowake-Events-From",
}
SENTENCES = {
    "partial": "is partial",
    "asOf": "is stale",
    "partitions": "only some partitions",
    "thinnedBefore": "is thinned",
    "eventsFrom": "only the newest events",
}
FORMATS = ("json", "geojsonl", "csv")
STATE_PATHS = (ITEMS, f"{ITEMS}/a")
PAST_PATHS = ("/collections/ships/history", f"{ITEMS}/a/history", f"{ITEMS}/a/track")
OTHER_PATHS = ("/collections", "/collections/ships", "/collections/ships/tiles/0/0/0")


def members(document):
    return {name: document[name] for name in HEADERS if name in document}


def marks(response):
    """Those of the headers, which a body of JSON must repeat."""
    found = {name: response.headers[h] for name, h in HEADERS.items() if h in response.headers}
    if "partial" in found:
        found["partial"] = json.loads(found["partial"])
    if re.search("geo\\+json|problem", response.headers.get("Content-Type", "")):
        is_lines = "f=geojsonl" in response.url
        for text in response.text.splitlines() if is_lines else [response.text]:
            assert members(json.loads(text.lstrip("\x1e"))) == found, response.url
    return found


def http_marks(server, paths, **params):
    return [marks(server.get(p, params={"f": f, **params})) for p in paths for f in FORMATS]


def said(text):
    return {name for name, words in SENTENCES.items() if words in text}


def command_marks(geowake, *words):
    """The kinds that standard error names, which GeoJSON must repeat."""
    kinds = said(geowake(*words).stderr)
    if "--count" not in words:
        assert set(members(json.loads(geowake(*words, "--format", "geojson").stdout))) == kinds
        lines = geowake(*words, "--format", "geojsonl").stdout.splitlines()
        assert lines
        assert all(set(members(json.loads(line))) == kinds for line in lines)
    return kinds


@contextmanager
def python_ships(geowake, **options):
    env = geowake.env
    with package.Store(
        geowake.data, brokers=env["GEOWAKE_BROKERS"], catalog=env["GEOWAKE_CATALOG"], **options
    ) as store:
        yield store["ships"]


def python_marks(call):
    """The kinds that warnings name, which a table and its Arrow schema must repeat."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call()
    caught = [each for each in caught if each.category is package.IncompleteWarning]
    assert all("/tests/" in each.filename for each in caught)
    kinds = said(" ".join(str(each.message) for each in caught))
    if isinstance(result, package.Table):
        basis, metadata = result.basis, result.to_arrow().schema.metadata or {}
        assert set(members(json.loads(metadata.get(b"geowake:basis", "{}")))) == kinds
        assert (basis.partial, bool(basis.as_of)) == ("partial" in kinds, "asOf" in kinds)
        assert basis.whole == (not kinds)
    return kinds
