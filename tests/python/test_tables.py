"""Answers in Arrow's layout."""

import numpy as np
import pyarrow as pa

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
