"""Groups by values of every kind, and their order, against loops over the rows."""

import math
import random
import statistics
import uuid
from datetime import UTC, datetime, timedelta

import geowake
import numpy as np
import pyarrow as pa
import pytest

START = datetime(2024, 5, 1, tzinfo=UTC)
LONG = "a text that many begin with, "
VALUES = {
    "name": ["", "a", "a\0", "a7", "a07", "a10", "é", "z", LONG, LONG + "2", LONG + "10"],
    "small": [-(2**31), -1, 0, 1, 2**31 - 1],
    "large": [-(2**63), -(2**40), 0, 7, 2**63 - 1],
    "short": [-1.5, 0.0, 0.25, 3.0],
    "real": [-math.inf, -1e300, -0.1, 0.0, 0.1, 1 / 3, 2.5, math.inf],
    "flag": [False, True],
    "seen": [START + timedelta(milliseconds=each) for each in (-(10**13), 0, 1, 1024)],
    "tag": [str(uuid.UUID(int=each)) for each in (0, 0x3137, 0x3138, 2**127, 2**128 - 1)],
    "blob": [b"", b"\0", b"\0\0", b"1", b"\xff"],
}
SPEC = (
    "name:String,small:Integer,large:Long,short:Float,real:Double,flag:Boolean,seen:Date,tag:UUID,"
    "blob:Bytes,dtg:Date"
)
# Each hour has ids of its own forms, so that blocks hold one id as a number here and a text there.
ID_FORMS = (["v{}"], ["v{}", "v{:03}", "w{}x"], ["v{:03}"], ["{:012}"], ["v{}", "{:012}"])


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """A type with many blocks, and its versions in order of time."""
    dice, rows = random.Random(3), []
    with geowake.Store(tmp_path_factory.mktemp("kinds"), brokers="") as store:
        things = store.create("things", SPEC, time="dtg")
        for hour, forms in enumerate(ID_FORMS):
            some = [
                {name: dice.choice([*values, None]) for name, values in VALUES.items()}
                | {"fid": dice.choice(forms).format(dice.randrange(2500))}
                | {"dtg": START + timedelta(hours=hour, milliseconds=900 * each)}
                for each in range(3000)
            ]
            store.write("things", pa.Table.from_pylist(some), id="fid", geometry="none")
            rows += some
        yield things, rows


def in_order(rows, sort):
    """Nulls come last in both directions."""
    for key in reversed(sort):
        name = key.lstrip("-")
        known = [row for row in rows if row[name] is not None]
        known.sort(key=lambda row, name=name: row[name], reverse=key != name)
        rows = known + [row for row in rows if row[name] is None]
    return rows


def expected(rows, by, of, sort=()):
    members = {}
    for row in rows:
        members.setdefault(tuple(row[name] for name in by), []).append(row)
    groups = []
    for key, some in members.items():
        values = [row[of] for row in some if row[of] is not None]
        groups.append(
            dict(zip(by, key, strict=True))
            | {"count": len(some), "distinct_fid": len({row["fid"] for row in some})}
            | {f"count_{of}": len(values), f"distinct_{of}": len(set(values))}
            | {f"min_{of}": min(values, default=None), f"max_{of}": max(values, default=None)}
            | {f"first_{of}": (values or [None])[0], f"last_{of}": (values or [None])[-1]}
        )
    return in_order(groups, [*sort, *by])


def measures_of(name):
    functions = ("count", "distinct", "min", "max", "first", "last")
    return ["count", "distinct(fid)", *(f"{function}({name})" for function in functions)]


@pytest.mark.parametrize("place", range(len(VALUES)), ids=list(VALUES))
def test_each_kind_as_a_key_as_a_measure_and_as_an_order(fleet, place):
    things, rows = fleet
    first, second, third, of = (list(VALUES)[(place + step) % len(VALUES)] for step in (0, 1, 3, 5))
    latest = sorted({row["fid"]: row for row in rows}.values(), key=lambda row: row["dtg"])
    by, sort = [first, second, third], [f"-first_{of}", f"-{second}"]
    for ask, given in ((things.history, rows), (things.query, latest)):
        found = ask(group_by=first, aggregate=measures_of(of))
        assert found.to_arrow().to_pylist() == expected(given, [first], of)
        found = ask(group_by=by, aggregate=measures_of(of), sort=",".join(sort), limit=90)
        assert found.to_arrow().to_pylist() == expected(given, by, of, sort)[:90]


def test_an_id_is_the_same_however_its_blocks_hold_it(fleet):
    things, rows = fleet
    found = things.history(group_by="fid,flag", aggregate=measures_of("name"))
    assert found.to_arrow().to_pylist() == expected(rows, ["fid", "flag"], "name")
    found = things.history(group_by="name", aggregate=measures_of("tag"), sort="distinct_fid")
    assert found.to_arrow().to_pylist() == expected(rows, ["name"], "tag", ["distinct_fid"])
    found = things.history(aggregate="distinct(fid),min(fid),max(fid),last(fid)").to_arrow()
    ids = [row["fid"] for row in rows]
    assert list(found.to_pylist()[0].values()) == [len(set(ids)), min(ids), max(ids), ids[-1]]


def test_buckets_can_be_sorted_by_their_ends_and_numbers_leave_out_nulls(fleet):
    things, rows = fleet
    found = things.history(
        "large >= 0",
        every="1h",
        aggregate="sum(small),mean(short),median(small),sum(large)",
        sort="-end_time",
    )
    wanted = []
    for hour in reversed(range(len(ID_FORMS))):
        some = [
            row for row in rows if row["dtg"].hour == hour and row["large"] in (0, 7, 2**63 - 1)
        ]
        small, short, large = (
            [row[name] for row in some if row[name] is not None]
            for name in ("small", "short", "large")
        )
        times = [START + timedelta(hours=hour + step) for step in (0, 1)]
        numbers = [sum(small), statistics.mean(short), statistics.median(small), float(sum(large))]
        wanted.append([*times, *map(pytest.approx, numbers)])
    assert [list(row.values()) for row in found.to_arrow().to_pylist()] == wanted


def test_more_groups_than_a_batch_of_a_table_holds(tmp_path):
    count = 140_000
    numbers = np.random.default_rng(4).permutation(count)
    with geowake.Store(tmp_path, brokers="") as store:
        store.write(
            "many",
            pa.table({"id": np.arange(count), "n": numbers, "half": numbers / 2}),
            geometry="none",
        )
        found = store["many"].history(
            group_by="n", aggregate="count,max(half)", sort="-n", columns="max_half,n"
        )
        table = found.to_arrow()
    assert table.column_names == ["max_half", "n"]
    assert (table["n"].to_numpy() == np.arange(count)[::-1]).all()
    assert (table["max_half"].to_numpy() * 2 == np.arange(count)[::-1]).all()
