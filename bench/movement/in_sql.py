"""The jobs in DuckDB and ClickHouse. Each answer is a table whose first column is `vehicle`."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet
from chdb.session import Session
from course import CORNERS, SILENCE_S, STOP_RADIUS_M, STOP_S, WITHIN_M, Course, Task
from fleets import METRES_A_DEGREE

ZONE_CELLS_A_DEGREE, PAIR_CELLS_A_DEGREE, SLICE_S = 100, 150, 60
CELL = "(CAST({} AS BIGINT) * 100000 + CAST({} AS BIGINT))"
EAST_M = f"({METRES_A_DEGREE} * cos(radians(y0)))"


def zone_cells(course: Course) -> Any:
    """Each zone, under every cell that may hold the middle of a leg that reaches it.

    A point is inside if a * x + b * y + c >= 0 for each side."""
    zones = course.zones
    low, high = zones.min(axis=1), zones.max(axis=1)
    reach = np.array([course.longest_step(axis) for axis in "xy"]) / 2
    first, last = np.floor(np.stack([low - reach, high + reach]) * ZONE_CELLS_A_DEGREE).astype(int)
    zone, cell = np.transpose(
        [
            (number, x * 100_000 + y)
            for number in range(len(zones))
            for x in range(first[number, 0], last[number, 0] + 1)
            for y in range(first[number, 1], last[number, 1] + 1)
        ]
    )
    x, y = zones.T
    a, b = y - np.roll(y, -1, axis=0), np.roll(x, -1, axis=0) - x
    sides = {"a": a, "b": b, "c": -a * x - b * y}
    columns = {f"{name}{n}": each[n] for name, each in sides.items() for n in range(CORNERS)}
    columns |= dict(zip(("west", "south", "east", "north"), [*low.T, *high.T], strict=True))
    return pa.table({"cell": cell, "zone": zone} | {n: each[zone] for n, each in columns.items()})


class SqlPeer(ABC):
    name: str
    each_from_to: str  # Makes a row for each integer.
    legs: str  # vehicle, t0, t1, x0, x1, y0, y1
    distance: str
    trips: str

    @abstractmethod
    def select(self, sql: str) -> Any: ...

    @abstractmethod
    def close(self) -> None: ...

    def share(self, task: Task) -> int:
        return 1

    def ask(self, task: Task) -> Any:
        return self.select(getattr(self, task.value))

    @property
    def visits(self) -> str:
        """Clips each leg by the sides of the zones near it, and joins the pieces that touch."""
        middle = (f"floor(({v}0 + {v}1) * {ZONE_CELLS_A_DEGREE / 2})" for v in "xy")
        sides = range(CORNERS)
        depths = ", ".join(
            f"a{n} * x0 + b{n} * y0 + c{n} AS p{n}, a{n} * x1 + b{n} * y1 + c{n} AS q{n}"
            for n in sides
        )
        enters = ", ".join(f"if(p{n} < 0, p{n} / (p{n} - q{n}), 0)" for n in sides)
        leaves = ", ".join(f"if(q{n} < 0, p{n} / (p{n} - q{n}), 1)" for n in sides)
        in_order = "OVER (PARTITION BY vehicle, zone ORDER BY since ROWS UNBOUNDED PRECEDING)"
        return f"""
            WITH near AS (
                SELECT vehicle, zone, t0, t1, {depths}
                FROM (SELECT *, {CELL.format(*middle)} AS cell FROM ({self.legs})) AS legs
                JOIN zone_cells USING (cell)
                WHERE greatest(x0, x1) >= west AND least(x0, x1) <= east
                  AND greatest(y0, y1) >= south AND least(y0, y1) <= north),
            pieces AS (
                SELECT vehicle, zone, t0 + (t1 - t0) * greatest({enters}) AS since,
                       t0 + (t1 - t0) * least({leaves}) AS until
                FROM near WHERE {" AND ".join(f"(p{n} >= 0 OR q{n} >= 0)" for n in sides)}),
            marked AS (
                SELECT *, if(since = lag(until) OVER (PARTITION BY vehicle, zone ORDER BY since),
                             0, 1) AS is_new
                FROM pieces WHERE since <= until)
            SELECT vehicle, zone, min(since) AS start_time, max(until) - min(since) AS duration
            FROM (SELECT *, sum(is_new) {in_order} AS visit FROM marked)
            GROUP BY vehicle, zone, visit"""

    @property
    def encounters(self) -> str:
        """Joins the legs that share a slice of time and a cell, and finds how near they come."""
        each = self.each_from_to.format

        def cells(v: str, metres: str) -> str:
            pad = f"{WITHIN_M / 2} / {metres}"
            ends = f"least({v}0, {v}1) - {pad}", f"greatest({v}0, {v}1) + {pad}"
            return each(*(f"CAST(floor(({end}) * {PAIR_CELLS_A_DEGREE}) AS INT)" for end in ends))

        slices = each(*(f"CAST(floor({t} / {SLICE_S}) AS INT)" for t in ("t0", "(t1 - 1)")))
        return f"""
            WITH moves AS (
                SELECT *, (x1 - x0) / (t1 - t0) AS u, (y1 - y0) / (t1 - t0) AS v, {EAST_M} AS m
                FROM ({self.legs})),
            placed AS (
                SELECT vehicle, t0, t1, x0, y0, u, v, m,
                       {CELL.format("cx", "cy")} * 100000 + slice % 100000 AS place
                FROM (SELECT *, {slices} AS slice
                      FROM (SELECT *, {cells("y", str(METRES_A_DEGREE))} AS cy
                            FROM (SELECT *, {cells("x", "m")} AS cx FROM moves)))),
            relative AS (
                SELECT a.vehicle AS one, b.vehicle AS other, greatest(a.t0, b.t0) AS since,
                       CAST(least(a.t1, b.t1) - since AS DOUBLE) AS span,
                       (b.x0 + b.u * (since - b.t0) - a.x0 - a.u * (since - a.t0)) * a.m AS dx,
                       (b.y0 + b.v * (since - b.t0) - a.y0 - a.v * (since - a.t0))
                           * {METRES_A_DEGREE} AS dy,
                       (b.u - a.u) * a.m AS du, (b.v - a.v) * {METRES_A_DEGREE} AS dv
                FROM placed AS a JOIN placed AS b ON a.place = b.place
                WHERE a.vehicle < b.vehicle AND a.t0 < b.t1 AND b.t0 < a.t1),
            nearest AS (
                SELECT one, other,
                       least(greatest(-(dx * du + dy * dv) / (du * du + dv * dv + 1e-30), 0), span)
                           AS s,
                       (dx + s * du) * (dx + s * du) + (dy + s * dv) * (dy + s * dv) AS square
                FROM relative)
            SELECT one AS vehicle, other, sqrt(min(square)) AS closest
            FROM nearest WHERE square <= {WITHIN_M**2} GROUP BY one, other"""


class DuckDB(SqlPeer):
    """A window with no order of its own streams through the sorted table, with no sort. It has
    one thread, so each core gets a range of the vehicles."""

    name = "DuckDB"
    each_from_to = "unnest(range({}, {} + 1))"

    def __init__(self, course: Course, folder: Path) -> None:
        self.db = duckdb.connect(folder / "peer.db", config={"autoinstall_known_extensions": False})
        for name, rows in ("fixes", course.fixes), ("zone_cells", zone_cells(course)):
            self.db.from_arrow(rows).create(name)
        self.db.execute("CHECKPOINT")
        cuts = np.linspace(0, len(course.ids), pa.cpu_count() + 1).astype(int)
        ranges = [
            f"""SELECT vehicle, t0, t1, x0, x1, y0, y1 FROM (
                    SELECT vehicle, lag(vehicle) OVER () AS before, lag(t) OVER () AS t0, t AS t1,
                           lag(x) OVER () AS x0, x AS x1, lag(y) OVER () AS y0, y AS y1
                    FROM fixes WHERE vehicle >= {first} AND vehicle < {end})
                WHERE vehicle = before AND t1 - t0 <= {SILENCE_S}"""
            for first, end in zip(cuts, cuts[1:], strict=False)
        ]
        length = f"""sqrt(((x1 - x0) * {EAST_M}) * ((x1 - x0) * {EAST_M})
                          + (y1 - y0) * (y1 - y0) * {METRES_A_DEGREE**2})"""
        self.legs = " UNION ALL ".join(ranges)
        self.distance = f"SELECT vehicle, sum({length}) AS distance FROM ({self.legs}) GROUP BY 1"
        numbered = " UNION ALL ".join(
            f"""SELECT *, sum(is_new) OVER (ROWS UNBOUNDED PRECEDING) AS trip FROM (
                    SELECT *, if(t0 - lag(t1) OVER () >= {STOP_S}, 1, 0) AS is_new
                    FROM (SELECT vehicle, t0, t1, {length} AS metres FROM ({legs}))
                    WHERE metres > {STOP_RADIUS_M})"""
            for legs in ranges
        )
        self.trips = f"""SELECT vehicle, min(t0) AS start_time, max(t1) AS end_time,
                         sum(metres) AS distance FROM ({numbered}) GROUP BY vehicle, trip"""

    def select(self, sql: str) -> Any:
        return self.db.sql(sql).to_arrow_table()

    def close(self) -> None:
        self.db.close()


class ClickHouse(SqlPeer):
    """Arrays for each vehicle are much faster here than windows."""

    name = "ClickHouse"
    each_from_to = "arrayJoin(range({}, {} + 1))"
    # Threads may put the parts of an array together in any order.
    tracks = """
        SELECT vehicle, arrayPopBack(ts) AS t0s, arrayPopFront(ts) AS t1s, arrayPopBack(xs) AS x0s,
               arrayPopFront(xs) AS x1s, arrayPopBack(ys) AS y0s, arrayPopFront(ys) AS y1s
        FROM (SELECT vehicle, groupArray(t) AS times, arraySort(times) AS ts,
                     arraySort((x, t) -> t, groupArray(x), times) AS xs,
                     arraySort((y, t) -> t, groupArray(y), times) AS ys
              FROM fixes GROUP BY vehicle)"""
    legs = f"""SELECT vehicle, t0, t1, x0, x1, y0, y1 FROM ({tracks})
               ARRAY JOIN t0s AS t0, t1s AS t1, x0s AS x0, x1s AS x1, y0s AS y0, y1s AS y1
               WHERE t1 - t0 <= {SILENCE_S}"""
    lengths = "arrayMap((a, b, c, d) -> geoDistance(a, b, c, d), x0s, y0s, x1s, y1s)"
    distance = f"SELECT vehicle, arraySum({lengths}) AS distance FROM ({tracks})"
    trips = f"""
        WITH {lengths} AS lengths,
             arrayMap((m, t0, t1) -> m > {STOP_RADIUS_M} AND t1 - t0 <= {SILENCE_S},
                      lengths, t0s, t1s) AS moves,
             arrayFilter((t, is) -> is, t0s, moves) AS starts,
             arrayFilter((t, is) -> is, t1s, moves) AS ends,
             arrayFilter((m, is) -> is, lengths, moves) AS metres,
             arrayMap((t0, t1) -> t0 - t1 >= {STOP_S}, starts, arrayShiftRight(ends, 1)) AS cuts
        SELECT vehicle, s[1] AS start_time, e[-1] AS end_time, arraySum(m) AS distance
        FROM ({tracks})
        ARRAY JOIN arraySplit((t, cut) -> cut, starts, cuts) AS s,
                   arraySplit((t, cut) -> cut, ends, cuts) AS e,
                   arraySplit((m, cut) -> cut, metres, cuts) AS m"""

    def __init__(self, course: Course, folder: Path) -> None:
        self.session = Session(str(folder / "peer"))
        self.session.query("""SET use_query_condition_cache = 0,
            output_format_arrow_compression_method = 'none',
            schema_inference_make_columns_nullable = 0""")
        tables = ("fixes", course.fixes, "vehicle, t"), ("zone_cells", zone_cells(course), "cell")
        for name, rows, order in tables:
            pyarrow.parquet.write_table(rows, folder / name, compression="none")
            self.session.query(f"""CREATE TABLE {name} ENGINE MergeTree ORDER BY ({order})
                                   AS SELECT * FROM file('{folder / name}', Parquet)""")
            self.session.query(f"OPTIMIZE TABLE {name} FINAL")

    def select(self, sql: str) -> Any:
        return self.session.query(sql, "ArrowTable")

    def close(self) -> None:
        self.session.close()
