"""Seeded fleets that are small and crowded, and whose feeds have every fault."""

import math
import random
from dataclasses import dataclass

import shapely
from movement.naive import MINUTE, WGS84, Floor, Globe

START = 1_711_836_000_000  # Three hours before Europe's clocks go forward in 2024.


@dataclass(frozen=True)
class World:
    crs: str
    centre: tuple[float, float]
    # How far a local plane may be from the truth, in metres.
    slack: float = 0.01

    @property
    def space(self):
        return Floor() if self.crs == "local" else Globe()

    def place(self, east, north):
        if self.crs == "local":
            return east, north
        azimuth = math.degrees(math.atan2(east, north))
        return WGS84.fwd(*self.centre, azimuth, math.hypot(east, north))[:2]

    def zones(self, seed):
        """They overlap, and some are concave, have a hole or are cut at the antimeridian."""
        chance, zones = random.Random(seed), {}
        for number in range(8):
            x, y = chance.gauss(0, 400), chance.gauss(0, 400)

            def ring(least, most, x=x, y=y):
                for corner in range(9):
                    radius, angle = chance.uniform(least, most), corner * math.tau / 9
                    a, b = self.place(x + radius * math.cos(angle), y + radius * math.sin(angle))
                    yield self.space.near(a, self.centre[0]), b

            zone = shapely.Polygon(ring(100, 500), [list(ring(40, 80))] * (number % 2))
            if self.crs != "local" and zone.bounds[2] > 180:
                beyond = shapely.transform(zone, lambda points: points - (360, 0))
                zone = shapely.union(zone, beyond) & shapely.box(-180, -90, 180, 90)
            zones[f"z{number}"] = zone
        return zones

    def records(self, seed, vehicles=16, fixes=160, prefix="v"):
        """In the order of the log, where some come late and some are corrected."""
        chance, arrivals = random.Random(seed), []
        for number in range(vehicles):
            count = fixes if number > 1 else number + 1
            for time, *place in wander(chance, count):
                record = (f"{prefix}{number}", time, *self.place(*place))
                arrival = time + (chance.random() < 0.05) * chance.uniform(0, 60 * MINUTE)
                arrivals.append((arrival, record))
                if chance.random() < 0.04:
                    wrong = self.place(chance.gauss(0, 500), chance.gauss(0, 500))
                    arrivals.append((arrival - chance.uniform(1, MINUTE), (*record[:2], *wrong)))
        return [record for _, record in sorted(arrivals)]


def wander(chance, count):
    """Most report on the same ticks of the clock, so that many times are tied."""
    period = chance.choice((10_000, 30_000, 30_000, 60_000, 47_123, 4 * MINUTE))
    time, drift = START + period * chance.randrange(20), chance.choice((0, 3, 30))
    x, y, heading, speed = chance.gauss(0, 300), chance.gauss(0, 300), 0.0, 0.0
    for _ in range(count):
        error = 20_000 if chance.random() < 0.03 else drift
        yield time, x + chance.uniform(-error, error), y + chance.uniform(-error, error)
        if chance.random() < 0.08:
            speed = chance.choice((0, 0, 40, 150, 300))
        heading = math.atan2(-y, -x) if math.hypot(x, y) > 700 else heading + chance.gauss(0, 0.6)
        x, y = x + speed * math.cos(heading), y + speed * math.sin(heading)
        gaps = 15 * MINUTE, 15 * MINUTE + 1, 20 * MINUTE, 21 * MINUTE, 70 * MINUTE
        time += chance.choice(gaps) if chance.random() < 0.03 else period


WORLDS = {
    "Austin": World("EPSG:4326", (-97.74, 30.27)),
    "antimeridian": World("EPSG:4326", (180, -16.8)),
    "Svalbard": World("EPSG:4326", (15.6, 78.2), slack=0.1),
    "local": World("local", (0, 0)),
}
