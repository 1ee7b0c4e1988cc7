"""Seeded fleets of vehicles that stop and go, as CSV files in order of time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

START_S = 1_714_521_600
FIXES_A_SECOND = 5_000 / 30
METRES_A_DEGREE = 111_320
LONGEST_LEG_S = 120

CITIES = np.array(
    [
        (-73.97, 40.75),
        (-97.74, 30.27),
        (-122.33, 47.61),
        (-0.12, 51.51),
        (13.40, 52.52),
        (-46.63, -23.55),
        (139.69, 35.69),
        (151.21, -33.87),
    ]
)
STATUSES = pa.array(["parked", "waiting", "driving"])
PARKED, WAITING, DRIVING = range(3)
# For each status, the chances that the next fix has each of them, summed from the left.
NEXT_STATUS = np.cumsum([(0.97, 0, 0.03), (0.04, 0.46, 0.5), (0.005, 0.145, 0.85)], axis=1)
OPERATORS = pa.array(
    f"{name} {trade}"
    for name in ("Metro", "Blue Line", "Northern", "Rapid", "Evergreen", "Union", "Star", "Harbour")
    for trade in ("Transit", "Couriers", "Taxis", "Freight and Haulage", "Rentals")
)
DESTINATIONS = pa.array(
    f"{side} {place} {number}"
    for side in ("North", "South", "East", "West", "Central")
    for place in ("Station", "Depot", "Market Street", "Airport Terminal", "Hospital")
    for number in range(1, 21)
)


def each_round(vehicles: int, seed: int) -> Iterator[Any]:
    """Tables in which each vehicle reports once. The fleet's rate is the same at any size."""
    random = np.random.default_rng(seed)
    period_s = max(round(vehicles / FIXES_A_SECOND), 1)
    leg_s = min(period_s, LONGEST_LEG_S)

    def chance(share: float) -> Any:
        return random.random(vehicles) < share

    numbers = random.choice(90_000_000, vehicles, replace=False) + 10_000_000
    ids = pc.binary_join_element_wise("V", pa.array(numbers).cast(pa.string()), "")
    home = CITIES[random.integers(len(CITIES), size=vehicles)]
    metres = METRES_A_DEGREE * np.stack([np.cos(np.radians(home[:, 1])), np.ones(vehicles)], 1)
    scale = 10.0 ** random.integers(5, 8, (vehicles, 1))
    # Some receivers hold their position at rest, and the others drift about it.
    drift_m = 3.0 * chance(0.5)[:, None]
    phase_s = random.integers(period_s, size=vehicles)
    operator = OPERATORS.take(random.integers(len(OPERATORS), size=vehicles))
    cruise = random.uniform(6, 22, vehicles)

    place = random.normal(0, 7_000, (vehicles, 2))
    heading = random.uniform(0, 360, vehicles)
    status = random.choice(3, vehicles, p=(0.3, 0.15, 0.55))
    destination = random.integers(len(DESTINATIONS), size=vehicles)
    for start_s in range(START_S, 2**62, period_s):
        was_parked = status == PARKED
        status = (random.random((vehicles, 1)) > NEXT_STATUS[status, :2]).sum(axis=1)
        drives = status == DRIVING
        elsewhere = random.integers(len(DESTINATIONS), size=vehicles)
        destination = np.where(was_parked & drives, elsewhere, destination)
        turn = random.normal(0, 8, vehicles) + chance(0.15) * random.choice((-90, 90), vehicles)
        homeward = np.degrees(np.arctan2(-place[:, 0], -place[:, 1]))
        turns_home = (np.hypot(*place.T) > 12_000) & chance(0.2)
        heading = np.where(drives, np.where(turns_home, homeward, heading + turn) % 360, heading)
        speed = drives * np.abs(random.normal(cruise, 3))
        angle = np.radians(heading)
        place += (speed * leg_s)[:, None] * np.stack([np.sin(angle), np.cos(angle)], 1)
        seen = place + random.normal(0, 1, (vehicles, 2)) * np.where(drives[:, None], 3, drift_m)
        lon, lat = (np.round((home + seen / metres) * scale) / scale).T
        delay_s = np.minimum(phase_s + random.geometric(0.7, vehicles) - 1, period_s - 1)
        columns = {
            "vehicle": ids,
            "time": pa.array(start_s + delay_s, pa.timestamp("s")),
            "lon": lon,
            "lat": lat,
            "speed": speed.round(1),
            "heading": heading.astype(np.int32),
            "status": STATUSES.take(status),
            "destination": DESTINATIONS.take(destination),
            "operator": operator,
        }
        yield pa.table(columns).take(np.argsort(delay_s, kind="stable"))


def write_fleet(path: Path, vehicles: int, fixes: int, seed: int) -> None:
    write_rounds(path, each_round(vehicles, seed), fixes)


def write_rounds(path: Path, rounds: Iterator[Any], fixes: int) -> None:
    table = next(rounds)
    plain = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    with pyarrow.csv.CSVWriter(path, table.schema, write_options=plain) as file:
        while fixes > len(table):
            file.write(table)
            fixes -= len(table)
            table = next(rounds)
        file.write(table[:fixes])
