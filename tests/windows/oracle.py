"""Random records, and their windows as pandas works them out."""

import math
import random
import statistics
from collections import defaultdict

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
PLAIN_AGGREGATES = {name: each for name, each in AGGREGATES.items() if name != "metres"}
GEOD = pyproj.Geod(ellps="WGS84")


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


def legs_of(fixes):
    """One feature's legs, without spikes and silences, as (first fix, end time, metres)."""

    def metres(a, b):
        return GEOD.inv(a["lon"], a["lat"], b["lon"], b["lat"])[2]

    def speed(a, b):
        return metres(a, b) / (b["t"] - a["t"])

    def is_silence(interval, earlier):
        return interval > max(900_000, 5 * statistics.median_low(earlier[-9:] or [0]))

    legs, intervals, speeds, a = [], [], [], fixes[0]
    for b, c in zip(fixes[1:], [*fixes[2:], None], strict=False):
        length, interval = metres(a, b), b["t"] - a["t"]
        if (
            c
            and len(speeds) >= 3
            and length > 100
            and length / interval > 10 * max(speeds[-9:])
            and metres(b, c) > 100
            and min(length / interval, speed(b, c)) > 10 * max(speed(a, c), *speeds[-9:])
            and not is_silence(c["t"] - b["t"], [*intervals[-9:], interval])
        ):
            continue
        if not is_silence(interval, intervals):
            legs.append((a, b["t"], length))
        intervals.append(interval)
        speeds.append(length / interval)
        a = b
    return legs


def metres_by_window(tracks, size_ms, slide_ms, groups):
    metres = defaultdict(float)
    for track in tracks.values():
        for first, end, length in legs_of([track[t] for t in sorted(track)]):
            for start in range(end // slide_ms * slide_ms, first["t"] - size_ms, -slide_ms):
                shared = min(end, start + size_ms) - max(first["t"], start)
                for group in groups(first) if shared > 0 and length else []:
                    metres[(start, *group)] += length * shared / (end - first["t"])
    return metres


def expected(records, size, slide=None, lateness=10, groups=lambda record: [()], distance=True):
    """Results by (start, *group), and the late records. One partition, read in this order."""
    size_ms, slide_ms = size * 1000, (slide or size) * 1000
    rows, late, watermark, tracks = [], [], -math.inf, defaultdict(dict)
    for record in records:
        last = record["t"] // slide_ms * slide_ms
        starts = range(last, record["t"] - size_ms, -slide_ms)
        still_open = [start for start in starts if start + size_ms > watermark]
        track = tracks[record["bus"]]
        if starts and not still_open:
            late.append(record)
        elif record["t"] >= watermark or not any(record["t"] <= t < watermark for t in track):
            track[record["t"]] = record
        rows += [{**record, "start": start, "groups": groups(record)} for start in still_open]
        watermark = max(watermark, record["t"] - lateness * 1000)
    frame = pd.DataFrame(rows).sort_values("t", kind="stable")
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
    )
    table = table.astype(object).where(table.notna(), None)
    names = list(numbers)
    wanted = {(start, *names[n]): row for (start, n), row in table.to_dict("index").items()}
    if distance:
        metres = metres_by_window(tracks, size_ms, slide_ms, groups)
        empty = dict.fromkeys(PLAIN_AGGREGATES) | {"n": 0, "speeds": 0, "stops": 0, "loads": 0}
        wanted = {
            group: wanted.get(group, empty) | {"metres": metres.get(group, 0.0)}
            for group in {*wanted, *metres}
        }
    return wanted, late


def ms_of(text):
    return int(pd.Timestamp(text).timestamp() * 1000)


def identity(result, columns):
    return (ms_of(result["window_start"]), *(result[column] for column in columns))


def check(results, wanted, columns):
    """A result may come twice, but never with other values."""
    assert {identity(result, columns) for result in results} == set(wanted)
    for result in results:
        for name, value in wanted[identity(result, columns)].items():
            error = 1e-6 if name == "metres" else 1e-9
            assert result[name] == (
                pytest.approx(value, rel=error) if type(value) is float else value
            )
