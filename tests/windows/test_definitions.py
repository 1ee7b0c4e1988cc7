"""What `geowake run --check` says of a window."""

import json

import pytest
from windows import oracle


@pytest.fixture
def check(geowake, tmp_path):
    def check_window(changes, status):
        window = {**oracle.window(60, 10, key="bus"), **changes}
        stages = [{"window": {name: value for name, value in window.items() if value is not None}}]
        definition = {
            "name": "w",
            "source": {"file": "-"},
            "stages": stages,
            "sinks": {"file": "-"},
        }
        (tmp_path / "w.json").write_text(json.dumps(definition))
        return geowake("run", "--check", tmp_path / "w.json", status=status).stderr

    return check_window


@pytest.mark.parametrize("field", ["size", "slide", "allowed_lateness"])
@pytest.mark.parametrize("value", [0, -5, 1.5, "1.5", "0s", "500ms", "ten", True, [5], 10**18])
def test_seconds_are_positive_integers(check, field, value):
    assert f"stages[0].window.{field}: " in check({field: value}, 1)


@pytest.mark.parametrize(
    "field", ["assigner", "size", "slide", "type", "watermark_column", "allowed_lateness"]
)
@pytest.mark.parametrize(("value", "words"), [(None, "is required"), (" ", "must not be blank")])
def test_required_fields(check, field, value, words):
    assert f"window.{field}: {words}" in check({field: value}, 1)


@pytest.mark.parametrize(
    "changes",
    [
        {"assigner": "Tumbling", "slide": None},
        {"assigner": "tumbling", "slide": -1},
        {"assigner": "tumbling", "slide": ""},
        {"type": "processing_time", "watermark_column": None, "allowed_lateness": None},
        {"type": "processing_time", "watermark_column": "", "allowed_lateness": ""},
        {"size": "60", "slide": "1m", "key": None},
    ],
)
def test_what_does_not_apply_is_ignored(check, changes):
    check(changes, 0)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"assigner": "global"}, "assigner: expected one of"),
        ({"assigner": "session"}, "gap: is required"),
        ({"assigner": "session", "gap": 5, "reduce": {"python": "f"}}, "reduce: sessions take"),
        ({"time_zone": "Mars"}, "time_zone: 'Mars' is no time zone"),
        ({"time_zone": "UTC", "size": 90, "slide": 60}, "a multiple of the slide"),
        ({"max_gap": 0}, "max_gap: expected a positive"),
        ({"type": "ingest_time"}, "type: expected one of"),
        ({"key": ""}, "key: must not be blank"),
        ({"size": "2d", "slide": 1}, "slide: a record would lie in more than"),
        ({"aggregates": None}, 'needs "aggregates"'),
        ({"aggregates": ["count"]}, "aggregates: expected an object"),
        ({"aggregates": {"a": "mode(x)"}}, "aggregates.a: cannot read 'mode(x)'"),
        ({"aggregates": {"a": "sum"}}, "aggregates.a: cannot read 'sum'"),
        ({"aggregates": {"bus": "count"}}, "aggregates.bus: "),
        ({"aggregates": {"window_end": "count"}}, "aggregates.window_end: "),
        ({"aggregates": {"a": "distance", "b": "distance"}}, "one distance only"),
        ({"reduce": {"python": ""}}, "reduce.python"),
        ({"grid": 0}, "grid: expected"),
        ({"grid": 1, "fences": "zones"}, "not by both"),
        ({"position": ["x", "y", "z"]}, "position: expected"),
        ({"sise": 5}, "did you mean size"),
    ],
)
def test_errors_name_the_field(check, changes, words):
    assert words in check(changes, 1)
