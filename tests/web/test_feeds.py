"""The routes behind the page, with no browser."""

import json
import random
import struct
from collections import Counter

import pytest
from support.programs import BUILD_DIR
from support.server import wait_until
from web.ships import load_ships

START_MS = 1_600_000_000_000
CANVAS = {"left": -2e7, "top": 2e7, "resolution": 4e4, "width": 1000, "height": 1000}


def load_times(geowake, times):
    rows = (f"f{i % 50},{START_MS + time},1,2" for i, time in enumerate(times))
    geowake("ingest", "t", "-", stdin="\n".join(["id,time,lon,lat", *rows]))


def activity(server, start, step, slices, name="t"):
    asked = {"start": START_MS + start, "step": step, "slices": slices}
    return server.get(f"/map/layers/{name}", params=asked).json()


def test_a_short_history_is_counted_exactly_with_its_late_changes(geowake, server):
    chance = random.Random(1)
    times = sorted(int(chance.triangular(1000, 1_000_000)) for _ in range(90_000))
    late = [0, *(chance.randrange(500_000) for _ in range(500))]
    load_times(geowake, times)
    load_times(geowake, late)
    answer = activity(server, 0, 10_000, 100)
    exact = Counter(time // 10_000 for time in times + late)
    assert answer["counts"] == [exact[i] for i in range(100)]
    assert (answer["first"], answer["last"]) == (START_MS, START_MS + times[-1])
    assert (answer["total"], answer["features"], answer["estimated"]) == (90_501, 50, False)


def test_a_long_history_is_estimated_but_a_part_of_it_is_exact(geowake, server):
    load_times(geowake, [*range(300_000), *range(300_000, 900_000, 4)])
    answer = activity(server, 0, 300_000, 3)
    assert answer["estimated"]
    assert answer["counts"] == pytest.approx([300_000, 75_000, 75_000], rel=0.25)
    assert (answer["first"], answer["last"]) == (START_MS, START_MS + 899_996)
    wait_until(lambda: not activity(server, 299_000, 1000, 2)["estimated"])
    assert activity(server, 299_000, 1000, 2)["counts"] == [1000, 250]


def test_hidden_changes_are_not_counted(geowake, server):
    load_times(geowake, [1000, 2000])
    geowake("put", "t", "spy", "POINT (1 2)", f"time={START_MS + 3000}", "--label", "secret")
    geowake("layer", "few", "t", "id = 'f0'")
    answer = activity(server, 0, 1000, 4)
    assert (answer["counts"], answer["last"]) == ([0, 1, 1, 0], START_MS + 2000)
    assert activity(server, 0, 1000, 4, "few")["counts"] == [0, 1, 0, 0]


def test_positions_are_sent_again_only_after_a_change(geowake, server):
    load_ships(geowake)
    path = "/map/layers/ships/positions"
    first = server.get(path, params=CANVAS)
    (size,) = struct.unpack_from("<I", first.content)
    assert json.loads(first.content[4 : 4 + size])["points"]["count"] == 2
    assert len(first.content) == 4 + size + 2 * 12
    held = {**CANVAS, "held": first.headers["Map-Revision"]}
    server.get(path, 204, params=held)
    geowake("delete", "ships", "bo")
    wait_until(lambda: server.get(path, params=held).status_code == 200)


@pytest.mark.parametrize(
    ("name", "value"),
    [("resolution", 0), ("left", "NaN"), ("width", 8193), ("colour", "nope"), ("latest", 1001)],
)
def test_a_bad_parameter_is_named(geowake, server, name, value):
    load_ships(geowake)
    answer = server.get("/map/layers/ships/positions", 400, params={**CANVAS, name: value})
    assert (value if name == "colour" else name) in answer.json()["detail"]


def test_the_page_files_are_those_of_the_source_and_can_be_cached(server):
    answer = server.get("/map/files/vendor/ol.js")
    assert answer.content == (BUILD_DIR / "vendor/ol.js").read_bytes()
    server.get("/map/files/vendor/ol.js", 304, headers={"If-None-Match": answer.headers["ETag"]})
    server.get("/map/files/folder.cmake", 404)
    server.get("/map/floor-plan", 404)
