"""Every kind of file, plain and gzipped, from other people's writers. It needs no outside data."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, datetime, timedelta
from functools import partial
from xml.etree import ElementTree

import pytest

NOTES = ["plain", 'a "quote"', "a, b; c", "two\nlines", "tab\there", "<&>", "Ærø ⛵"]


def make_fixes():
    """More than a reader's buffer holds."""
    chance = random.Random(1)
    start = datetime(2020, 6, 30, tzinfo=UTC)
    return [
        {
            "id": f"ship{n % 7}",
            "time": f"{start + timedelta(seconds=n):%Y-%m-%dT%H:%M:%SZ}",
            "lon": round(chance.uniform(-180, 180), 6),
            "lat": round(chance.uniform(-90, 90), 6),
            "desc": chance.choice(NOTES) + "." * chance.randrange(400),
        }
        for n in range(5000)
    ]


def as_csv(delimiter, fixes):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(fixes[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(fixes)
    return text.getvalue()


def as_lines(records):
    return "".join(json.dumps(each) + "\n" for each in records)


def features(fixes):
    return [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [fix["lon"], fix["lat"]]},
            "properties": {name: fix[name] for name in ("id", "time", "desc")},
        }
        for fix in fixes
    ]


def as_collection(fixes):
    collection = {"type": "FeatureCollection", "features": features(fixes)}
    return json.dumps(collection, indent=1, ensure_ascii=False)


def as_gpx(fixes):
    root = ElementTree.Element("gpx", version="1.1", xmlns="http://www.topografix.com/GPX/1/1")
    segments = {}
    for fix in fixes:
        if fix["id"] not in segments:
            track = ElementTree.SubElement(root, "trk")
            ElementTree.SubElement(track, "name").text = fix["id"]
            segments[fix["id"]] = ElementTree.SubElement(track, "trkseg")
        place = {name: str(fix[name]) for name in ("lat", "lon")}
        point = ElementTree.SubElement(segments[fix["id"]], "trkpt", place)
        for name in "time", "desc":
            ElementTree.SubElement(point, name).text = fix[name]
    return ElementTree.tostring(root, "unicode")


WRITERS = {
    "commas.csv": partial(as_csv, ","),
    "semicolons.csv": partial(as_csv, ";"),
    "tabs.tsv": partial(as_csv, "\t"),
    "records.jsonl": as_lines,
    "features.geojsonl": lambda fixes: as_lines(features(fixes)),
    "collection.geojson": as_collection,
    "tracks.gpx": as_gpx,
}


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("name", WRITERS)
def test_every_fix_is_loaded_as_it_was_written(geowake, tmp_path, name, suffix):
    fixes = make_fixes()
    data = WRITERS[name](fixes).encode()
    path = tmp_path / (name + suffix)
    path.write_bytes(gzip.compress(data, 1) if suffix else data)
    geowake("ingest", "ships", path)
    lines = geowake("history", "ships", "--format", "geojsonl").stdout.splitlines()
    found = [
        {
            "id": each["id"],
            "time": each["properties"]["time"],
            "lon": each["geometry"]["coordinates"][0],
            "lat": each["geometry"]["coordinates"][1],
            "desc": each["properties"]["desc"],
        }
        for each in map(json.loads, lines)
    ]
    assert found == fixes
