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


@pytest.mark.parametrize("absent", ["NaN", "NA"])
def test_a_window_reads_text_as_a_double_does(geowake, tmp_path, absent):
    records = tmp_path / "records.jsonl"
    records.write_text("".join(json.dumps({"v": v}) + "\n" for v in [absent, 2]))
    window = {
        "assigner": "tumbling",
        "size": "3650d",
        "type": "processing_time",
        "aggregates": {"records": "count", "mean": "mean(v)"},
    }
    definition = {
        "name": "w",
        "source": {"file": str(records)},
        "stages": {"window": window},
        "sinks": {"file": "-"},
    }
    path = tmp_path / "w.json"
    path.write_text(json.dumps(definition))
    result = json.loads(geowake("run", path).stdout)
    assert (result["records"], result["mean"]) == (2, 2.0)
