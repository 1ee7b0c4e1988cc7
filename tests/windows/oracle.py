"""Random records, and their windows as pandas works them out."""

import math
import random

import pandas as pd
import pyproj
import pytest

START_MS = 1_600_000_000_000
AGGREGATES = {
    "n": "count",
    "speeds": "count(speed)",
    "riders": "sum(load)",
    "total": "sum(speed)",
    "mean": "mean(speed)",
    "middle": "median(speed)",
    "stops": "distinct(stop)",
    "loads": "distinct(load)",
    "low": "min(speed)",
    "top": "max(speed)",
    "from": "first(stop)",
    "to": "last(stop)",
    "metres": "distance(bus)",
}


def window(size, slide=None, lateness=10, **others):
    return {
        "assigner": "sliding" if slide else "tumbling",
        "size": size,
        **({"slide": slide} if slide else {}),
        "type": "event_time",
        "watermark_column": "t",
        "allowed_lateness": lateness,
        "position": ["lon", "lat"],
        "aggregates": AGGREGATES,
        **others,
    }


def make_records(seed, count, disorder_ms):
    """In order of arrival. Many share a time, and many lie on the edge of a window."""
    rng = random.Random(seed)
    records = []
    for index in range(count):
        bus = rng.randrange(12)
        records.append(
            {
                "bus": f"bus{bus}",
                "route": bus % 3 if rng.random() < 0.95 else None,
                "t": (START_MS + index * 300 - rng.randrange(disorder_ms)) // 1000 * 1000,
                "speed": rng.choice([None, rng.uniform(0, 30), rng.randrange(30)]),
                "load": rng.randrange(-5, 60),
                "stop": rng.choice([None, f"stop {rng.randrange(50)}"]),
                "lon": rng.uniform(-0.02, 0.02),
                "lat": rng.uniform(51.49, 51.52),
            }
        )
    return records


def expected(records, size, slide=None, lateness=10, groups=lambda record: [()]):
    """Results by (start, *group), and the late records. One partition, read in this order."""
    size_ms, slide_ms = size * 1000, (slide or size) * 1000
    rows, late, watermark = [], [], -math.inf
    for record in records:
        last = record["t"] // slide_ms * slide_ms
        starts = range(last, record["t"] - size_ms, -slide_ms)
        still_open = [start for start in starts if start + size_ms > watermark]
        if starts and not still_open:
            late.append(record)
        rows += [{**record, "start": start, "groups": groups(record)} for start in still_open]
        watermark = max(watermark, record["t"] - lateness * 1000)
    frame = pd.DataFrame(rows).sort_values("t", kind="stable")
    before = frame.groupby(["start", "bus"])[["lon", "lat"]].shift()
    frame["leg"] = pyproj.Geod(ellps="WGS84").inv(before.lon, before.lat, frame.lon, frame.lat)[2]
    frame = frame.explode("groups").dropna(subset="groups")
    numbers = {group: number for number, group in enumerate(set(frame.groups))}
    table = frame.groupby(["start", frame.groups.apply(numbers.get)]).agg(
        n=("t", "size"),
        speeds=("speed", "count"),
        riders=("load", "sum"),
        total=("speed", lambda speeds: speeds.sum(min_count=1)),
        mean=("speed", "mean"),
        middle=("speed", "median"),
        stops=("stop", "nunique"),
        loads=("load", "nunique"),
        low=("speed", "min"),
        top=("speed", "max"),
        **{"from": ("stop", "first"), "to": ("stop", "last")},
        metres=("leg", "sum"),
    )
    table = table.astype(object).where(table.notna(), None)
    names = list(numbers)
    return {(start, *names[n]): row for (start, n), row in table.to_dict("index").items()}, late


def ms_of(text):
    return int(pd.Timestamp(text).timestamp() * 1000)


def identity(result, columns):
    return (ms_of(result["window_start"]), *(result[column] for column in columns))


def check(results, wanted, columns):
    """A result may come twice, but never with other values."""
    assert {identity(result, columns) for result in results} == set(wanted)
    for result in results:
        for name, value in wanted[identity(result, columns)].items():
            assert result[name] == (
                pytest.approx(value, rel=1e-9) if type(value) is float else value
            )
