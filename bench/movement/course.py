"""The jobs, and the fleet and the zones that they are done on."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from fleets import CITIES, METRES_A_DEGREE, each_round, write_rounds

VEHICLES, ZONES, CORNERS = 5_000, 500, 8
WITHIN_M, STOP_RADIUS_M, STOP_S, SILENCE_S = 50, 100, 300, 900
# Copies of the world lie side by side, so that a larger fleet is no denser.
DEGREES_APART = 2


class Task(Enum):
    DISTANCE = "distance"
    TRIPS = "trips"
    VISITS = "visits"
    ENCOUNTERS = "encounters"


def metres_a_degree(lat: Any) -> Any:
    return METRES_A_DEGREE * np.stack([np.cos(np.radians(lat)), np.ones_like(lat)], -1)


def write_fleets(path: Path, fixes: int, seed: int, copies: int) -> None:
    def rounds() -> Iterator[Any]:
        for table in each_round(VEHICLES, seed):
            tables = [
                table.drop_columns(["vehicle", "lon"])
                .append_column("vehicle", pc.binary_join_element_wise(table["vehicle"], f"{n}", ""))
                .append_column("lon", pc.round(pc.add(table["lon"], n * DEGREES_APART), 7))
                for n in range(copies)
            ]
            yield pa.concat_tables(tables).sort_by("time")

    write_rounds(path, rounds(), fixes * copies)


def make_zones(seed: int, copies: int) -> Any:
    """For each zone, its corners anticlockwise. They are convex, so that SQL can clip a leg."""
    random = np.random.default_rng([seed, ZONES])
    city = CITIES[random.integers(len(CITIES), size=ZONES)][:, None]
    angles = (np.arange(CORNERS) + random.uniform(0, 0.8, (ZONES, CORNERS))) * 2 * np.pi / CORNERS
    ring = random.uniform(200, 800, (ZONES, 1, 1)) * np.stack([np.cos(angles), np.sin(angles)], -1)
    zones = city + (random.normal(0, 7_000, (ZONES, 1, 2)) + ring) / metres_a_degree(city[..., 1])
    return np.concatenate([zones + (n * DEGREES_APART, 0) for n in range(copies)])


@dataclass(frozen=True)
class Course:
    """What the peers start from: fixes sorted by vehicle and time, with numbers for ids."""

    ids: Any
    fixes: Any
    zones: Any

    @staticmethod
    def read(path: Path, zones: Any) -> "Course":
        wanted = pyarrow.csv.ConvertOptions(include_columns=["vehicle", "time", "lon", "lat"])
        rows = pyarrow.csv.read_csv(path, convert_options=wanted)
        ids = rows["vehicle"].unique().sort()
        numbers = pc.index_in(rows["vehicle"], ids)
        seconds = rows["time"].cast(pa.int64()).cast(pa.int32())
        fixes = pa.table({"vehicle": numbers, "t": seconds, "x": rows["lon"], "y": rows["lat"]})
        return Course(ids, fixes.take(np.argsort(numbers.to_numpy(), kind="stable")), zones)

    def longest_step(self, axis: str) -> float:
        is_leg = np.diff(self.fixes["vehicle"].to_numpy()) == 0
        return float(np.abs(np.diff(self.fixes[axis].to_numpy())[is_leg]).max())
