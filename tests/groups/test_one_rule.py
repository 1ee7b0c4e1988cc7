"""A query, the history and a window work an aggregate out alike."""

import json

import pytest
from support.running import Running


@pytest.mark.parametrize(
    ("kind", "values", "function", "expected"),
    [
        ("Double", ["NaN", "2"], "mean", 2.0),
        ("Double", ["NaN", "2"], "count", 1),
        ("Double", ["NaN"], "max", None),
        ("Long", [2**63 - 1, 2**63 - 1], "sum", 2.0**64),
        ("Long", [2**63 - 1, 5, -6], "sum", 2**63 - 2),
    ],
)
def test_nan_and_overflow(geowake, kind, values, function, expected):
    aggregate = f"{function}(v)"
    geowake("create", "t", "--spec", f"v:{kind},seen:Date", "--time", "seen")
    for id, value in enumerate(values):
        geowake("put", "t", id, f"v={value}", "seen=2020-01-01T00:00:00Z")
    results = []
    for command in ["query", "history"]:
        row = geowake(command, "t", "--aggregate", aggregate, "--format", "geojsonl").stdout
        results += json.loads(row)["properties"].values()
    window = {
        "assigner": "tumbling",
        "size": 60,
        "type": "event_time",
        "watermark_column": "seen",
        "allowed_lateness": 1,
        "aggregates": {"result": aggregate},
    }
    definition = {
        "name": "w",
        "source": {"type": "t"},
        "stages": {"window": window},
        "sinks": {"file": "-"},
    }
    geowake("put", "t", "closer", "seen=2020-01-01T01:00:00Z")
    with Running(geowake, definition) as run:
        results.append(run.take()[0]["result"])
    assert list(map(repr, results)) == [repr(expected)] * 3
