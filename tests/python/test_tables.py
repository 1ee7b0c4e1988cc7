"""Answers in Arrow's layout."""

from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
import shapely

ROWS = 140_003  # More than one batch, and no whole number of bytes of bits.


def test_nulls_and_booleans_keep_their_rows_across_batches(local_store):
    rows = np.arange(ROWS)
    flags = np.random.default_rng(1).random(ROWS) < 0.5
    columns = {
        "first_null": pa.array(rows, mask=rows == 0),
        "last_null": pa.array(rows, mask=rows == ROWS - 1),
        "flag": pa.array(flags, mask=rows % 1000 == 7),
        "true_later": pa.array(rows > 8),
        "text": pa.array(np.char.mod("%d", rows**2), mask=flags & (rows > 135_000)),
    }
    time = pa.array(1_600_000_000_000 + rows, pa.timestamp("ms", "UTC"))
    frame = pa.table({"id": rows % 10, "time": time, **columns})
    found = local_store.write("rows", frame, geometry="none").history().to_arrow()
    found.validate(full=True)
    assert found["flag"].num_chunks > 1
    assert found.select(list(columns)).to_pydict() == pa.table(columns).to_pydict()


@pytest.mark.parametrize("nulls", [0, 0.01])
def test_a_past_state_from_columns_equals_the_same_from_features(local_store, nulls):
    """A sorted answer goes feature by feature, and one with no order does not."""
    random = np.random.default_rng(2)
    rows = np.arange(90_000)
    start = 1_600_000_000_000

    def column(values, kind=None):
        return pa.array(values, kind, mask=random.random(len(rows)) < nulls)

    points = shapely.points(random.uniform(-9, 9, (len(rows), 2)).round(5))
    frame = pa.table(
        {
            "id": np.char.mod("v%d", random.integers(20_000, size=len(rows))),
            "time": pa.array(start + rows // 50, pa.timestamp("ms", "UTC")),
            "small": column(rows % 700 - 9, pa.int32()),
            "large": column(rows << 33),
            "speed": column(random.integers(300, size=len(rows)) / 10),
            "knots": column(random.integers(300, size=len(rows)) / 1.852),
            "any": column(random.random(len(rows))),
            "heat": column(rows % 9 / 4, pa.float32()),
            "is_on": column(rows % 3 == 0),
            "kind": column(np.char.mod("kind %d", rows % 400)),
            "note": column(np.char.mod("é%d", rows)),
            "tags": column([[row % 3] * (row % 3) for row in rows], pa.list_(pa.int64())),
            "geom": column(shapely.to_wkb(points)),
        }
    )
    things = local_store.write("things", frame[:89_700], geometry="geom")
    local_store.write("things", frame[89_700:], geometry="geom")
    for at in (start + 700, start + 1_799):
        for options in ({}, {"filter": "knots > 90 AND kind <> 'kind 7'", "columns": "tags,note"}):
            found = things.query(at=at, **options).to_arrow()
            found.validate(full=True)
            assert len(found) > 5_000
            assert found.sort_by("fid") == things.query(at=at, sort="fid", **options).to_arrow()


def test_a_table_shows_its_first_rows_with_users_text_escaped(local_store):
    text = ["<script>&\x1b[2J\0\n", None, "é" * 61, *"abcdefgh"]
    frame = pa.table({"fid": [*"abcdefghijk"], "text": text, "tags": [[1, 2]] * 11})
    things = local_store.write("things", frame, geometry="none")
    table = things.query(sort="fid")
    lines = repr(table).split("\n")
    assert lines[0] == "<geowake.Table of 11 rows>"
    assert [line.split()[0] for line in lines[1:]] == ["fid", *"abcdefghij", "..."]
    assert all(line.isprintable() for line in lines)
    assert lines[4] == f"c    {'é' * 57}...  [1,2]"
    shown = ElementTree.fromstring(table._repr_html_())
    assert not list(shown.iter("script"))
    cells = [[cell.text for cell in row] for row in shown.iter("tr")]
    assert cells[1][1].startswith("<script>&") and cells[2] == ["b", None, "[1,2]"]
    assert repr(things.query(id="z")) == "<geowake.Table of 0 rows>\nfid  text  tags"


def test_a_wide_table_shows_its_first_columns(local_store):
    names = [f"<c{number}>" for number in range(30)]
    wide = local_store.create("wide", ",".join(f"{name}:Long" for name in names)).query()
    header = [cell.text for cell in ElementTree.fromstring(wide._repr_html_()).iter("th")]
    assert header == ["fid", *names[:19], "..."]
