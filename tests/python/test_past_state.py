"""A past state is counted, and made into a table, from the history's columns."""

import numpy as np
import pyarrow as pa
import pytest
from geowake import Store

START = 1_600_000_000_000
IDS = 30_000
LABELS = ["", "a", "b", "a&b"]
LAYER = "speed > 9 AND kind <> 'kind 7'"


def write(store, label, numbers, time):
    rows = {
        "id": np.char.mod("v%d", numbers),
        "time": pa.array(np.full(len(numbers), START + time), pa.timestamp("ms", "UTC")),
        "secret": np.char.mod(f"{label} %d", numbers % 50),
        "kind": np.char.mod("kind %d", (numbers + time) % 20),
        "speed": (numbers + time) % 30,
        "lon": numbers / 1000,
        "lat": np.full(len(numbers), float(time)),
    }
    store.write("things", pa.table(rows), label=label)
    return [(f"v{n}", (label, time, int(n + time) % 30, int(n + time) % 20)) for n in numbers]


@pytest.mark.parametrize("name", ["things", "fast"])
def test_a_newer_hidden_version_hides_the_older_ones(geowake, name):
    """The last writes are small, so they stay in the segments."""
    random = np.random.default_rng(4)
    versions = []

    def open_store(authorizations):
        catalog = geowake.env["GEOWAKE_CATALOG"]
        return Store(geowake.data, brokers="", catalog=catalog, authorizations=authorizations)

    with open_store("a,b") as store:
        for time, count in enumerate([IDS, 9000, 9000, 9000, 20_000, 200, 200, 200]):
            numbers = random.permutation(IDS)[:count]
            versions += write(store, LABELS[time % len(LABELS)], numbers, time)
    geowake("layer", "fast", "things", LAYER, "--columns", "speed")
    for authorizations, allowed in (("", {""}), ("a", {"", "a"})):
        with open_store(authorizations) as store:
            for at in (3, 7):
                newest = {fid: version for fid, version in versions if version[1] <= at}
                expected = {
                    fid: speed
                    for fid, (label, _, speed, kind) in newest.items()
                    if label in allowed and (name == "things" or (speed > 9 and kind != 7))
                }
                found = store[name].query(at=START + at).to_arrow()
                assert ("secret" in found.column_names) == (name == "things")
                rows = zip(found["fid"].to_pylist(), found["speed"].to_pylist(), strict=True)
                assert sorted(rows) == sorted(expected.items())
                slow = sum(speed < 15 for speed in expected.values())
                assert store[name].count("speed < 15", at=START + at) == slow
