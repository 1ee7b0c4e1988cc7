"""The rules of docs/movement.md, as plainly as they can be written, with whole tracks in memory.

Times are epoch milliseconds. Each result is a list of rows, with the columns of the product.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, groupby, pairwise, product
from statistics import median_low
from typing import NamedTuple

import numpy as np
import pyproj
import shapely

MINUTE = 60_000
WGS84 = pyproj.Geod(ellps="WGS84")


class Fix(NamedTuple):
    time: int
    x: float
    y: float

    @property
    def place(self):
        return self.x, self.y


class Floor:
    """A `local` CRS."""

    turns = (0,)

    def length(self, a, b):
        return math.dist(a, b)

    def near(self, x, other):
        return x

    def in_space(self, x, y):
        return np.stack([x, y], axis=-1)


class Globe:
    turns = (-360, 0, 360)

    def length(self, a, b):
        return WGS84.inv(*a, *b)[2]

    def near(self, x, other):
        """The same meridian, within half a turn of the other."""
        return x - 360 * round((x - other) / 360)

    def in_space(self, x, y):
        """From the centre of the Earth, so that no meridian and no pole is special."""
        lon, lat = np.radians(x), np.radians(y)
        sin = np.sin(lat)
        radius = WGS84.a / np.sqrt(1 - WGS84.es * sin**2)
        across, up = radius * np.cos(lat), radius * (1 - WGS84.es) * sin
        return np.stack([across * np.cos(lon), across * np.sin(lon), up], axis=-1)


@dataclass
class Leg:
    start: Fix
    end: Fix
    length: float
    is_silent: bool = False
    is_stopped: bool = False
    # Later fixes could still make a stop of it.
    is_undecided: bool = False

    @property
    def duration(self):
        return self.end.time - self.start.time

    @property
    def kind(self):
        return "stopped" if self.is_stopped else "silent" if self.is_silent else "moving"


def interval(start, end, **more):
    return {"start_time": start, "end_time": end, "duration": (end - start) / 1000, **more}


def joined(pieces):
    """Groups those that touch. Each is (start, end, ...)."""
    groups, end = [], -math.inf
    for piece in sorted(pieces):
        if piece[0] > end + 1e-3:
            groups.append([])
        groups[-1].append(piece)
        end = max(end, piece[1])
    return [(group[0][0], max(piece[1] for piece in group), group) for group in groups]


class Track:
    """Of fixes in the order of the log. `max_gap` and `stop_duration` are in seconds."""

    def __init__(
        self, space, fixes, max_gap=None, keep_spikes=False, stop_radius=100, stop_duration=300
    ):
        self.space, self.max_gap, self.stop_radius = space, max_gap, stop_radius
        given = sorted({fix.time: fix for fix in fixes}.values())
        self.fixes, self.legs, self.spikes = given[:1], [], []
        for fix, following in zip(given[1:], [*given[2:], None], strict=False):
            leg = self.leg(self.fixes[-1], fix)
            if not keep_spikes and following and self.is_spike(leg, following):
                self.spikes.append(fix)
            else:
                leg.is_silent = self.is_silence(leg, self.legs)
                self.legs.append(leg)
                self.fixes.append(fix)
        self.times = [fix.time for fix in self.fixes]
        self.stays = [
            (first, last)
            for first, last in self.anchors()
            if self.times[last] - self.times[first] >= 1000 * stop_duration
        ]
        for first, last in self.stays:
            for leg in self.legs[first:last]:
                leg.is_stopped = True
        *_, (first, last) = self.anchors()
        for leg in self.legs[first:last]:
            leg.is_undecided = not leg.is_stopped

    def leg(self, start, end):
        return Leg(start, end, self.space.length(start.place, end.place))

    def is_silence(self, leg, earlier):
        if self.max_gap is not None:
            return leg.duration > 1000 * self.max_gap
        return leg.duration > 15 * MINUTE and (
            not earlier or leg.duration > 5 * median_low(each.duration for each in earlier[-9:])
        )

    def is_spike(self, out, following):
        if len(self.legs) < 3 or out.length <= 100:
            return False
        fastest = max(leg.length / leg.duration for leg in self.legs[-9:])
        if out.length / out.duration <= 10 * fastest:
            return False
        back, direct = self.leg(out.end, following), self.leg(out.start, following)
        reference = max(fastest, direct.length / direct.duration)
        return not self.is_silence(back, [*self.legs, out]) and all(
            leg.length > 100 and leg.length / leg.duration > 10 * reference for leg in (out, back)
        )

    def is_away(self, fix, other):
        return self.space.length(fix.place, other.place) > self.stop_radius

    def anchors(self):
        """The numbers of the first and the last fix of each."""
        first = 0
        for number, fix in enumerate(self.fixes):
            if self.is_away(self.fixes[first], fix):
                yield first, number - 1
                first = number
        yield first, len(self.legs)

    def ends_at(self, time):
        return abs(time - self.times[-1]) < 1e-3

    def between(self, start, end, time):
        share = (time - start.time) / (end.time - start.time)
        x = start.x + share * (self.space.near(end.x, start.x) - start.x)
        return self.space.near(x, 0), start.y + share * (end.y - start.y)

    def position(self, time):
        number = bisect_left(self.times, time)
        if number < len(self.times) and self.times[number] == time:
            return self.fixes[number].place
        if not 0 < number < len(self.times) or (leg := self.legs[number - 1]).is_silent:
            return None
        return self.between(leg.start, leg.end, time)

    def stops(self):
        for first, last in self.stays:
            start, end = self.times[first], self.times[last]
            yield interval(start, end, open=self.ends_at(end), geom=[self.fixes[first].place])

    def trips(self):
        for kind, run in groupby(self.legs, lambda leg: leg.kind):
            legs = list(run)
            start, end = legs[0].start, legs[-1].end
            if kind == "moving" and any(self.is_away(start, leg.end) for leg in legs):
                yield interval(
                    start.time,
                    end.time,
                    distance=sum(leg.length for leg in legs),
                    origin=[start.place],
                    destination=[end.place],
                    open=self.ends_at(end.time),
                )

    def distance(self, start=-math.inf, end=math.inf):
        sums = Counter(spikes=sum(start <= fix.time < end for fix in self.spikes))
        first = max(bisect_left(self.times, start) - 1, 0)
        for leg in self.legs[first : bisect_left(self.times, end)]:
            time = min(leg.end.time, end) - max(leg.start.time, start)
            sums[f"{leg.kind}_time"] += time / 1000
            name = "distance" if leg.kind == "moving" else f"{leg.kind}_distance"
            sums[name] += leg.length * time / leg.duration
        return {name: sums[name] for name in SUMS}

    def visits(self, zones):
        """`zones` maps ids to Shapely's polygons."""
        names, shapes = list(zones), np.array(list(zones.values()))
        pieces = defaultdict(list)
        shapely.prepare(shapes)

        def pairs(things, predicate):
            found = shapely.STRtree(things).query(shapes, predicate)
            return {(number, zone) for zone, number in found.T.tolist()}

        inside = pairs(shapely.points([fix.place for fix in self.fixes]), "intersects")
        for number, zone in inside:
            time = self.times[number]
            leg = self.legs[number] if (number + 1, zone) in inside else None
            goes_on = leg and (leg.is_silent or leg.start.place == leg.end.place)
            pieces[zone].append((time, leg.end.time if goes_on else time))
        heard = [
            (leg, [(leg.start.x + turn, leg.start.y), (x + turn, leg.end.y)])
            for leg in self.legs
            if not leg.is_silent and leg.start.place != leg.end.place
            for x in [self.space.near(leg.end.x, leg.start.x)]
            for turn in (self.space.turns if x != leg.end.x else (0,))
        ]
        lines = shapely.linestrings(np.reshape([ends for _, ends in heard], (-1, 2, 2)))
        whole = pairs(lines, "covers")
        for number, zone in pairs(lines, "intersects"):
            leg, (start, end) = heard[number]
            if (number, zone) in whole:
                shares = [(0, 1)]
            else:
                parts = shapely.get_parts(lines[number].intersection(shapes[zone]))
                shares = [
                    [math.dist(start, each) / math.dist(start, end) for each in part.coords]
                    for part in parts
                    if not part.is_empty
                ]
            for each in shares:
                pieces[zone].append([leg.start.time + f(each) * leg.duration for f in (min, max)])
        for zone, found in pieces.items():
            for start, end, _ in joined(map(tuple, found)):
                yield interval(start, end, zone=names[zone], open=self.ends_at(end))

    @cached_property
    def arrays(self):
        """Times, coordinates that never jump by a turn, and which legs are silences."""
        xs = [self.fixes[0].x]
        for fix in self.fixes[1:]:
            xs.append(self.space.near(fix.x, xs[-1]))
        silent = np.array([leg.is_silent for leg in self.legs], bool)
        return np.array(self.times), np.array(xs), np.array([f.y for f in self.fixes]), silent

    def in_space(self, times):
        own, xs, ys, _ = self.arrays
        return self.space.in_space(np.interp(times, own, xs), np.interp(times, own, ys))

    def leg_numbers(self, starts):
        return np.searchsorted(self.arrays[0], starts, "right") - 1

    @cached_property
    def ticks(self):
        """Times between which the path is straight in space, which a long leg is not."""
        legs = [leg for leg in self.legs if leg.length > 300 and not leg.is_silent]
        steps = (np.linspace(e.start.time, e.end.time, 2 + int(e.length / 300)) for e in legs)
        return np.unique(np.concatenate([self.times, *steps]))

    @cached_property
    def box(self):
        points = self.in_space(self.ticks)
        return points.min(axis=0), points.max(axis=0)

    def apart(self, other, time):
        return float(np.linalg.norm(self.in_space(time) - other.in_space(time)))

    def encounters(self, other, within, moving=False):
        (low, high), (other_low, other_high) = self.box, other.box
        if np.maximum(low - other_high, other_low - high).max() > 2 * within:
            return
        times = np.union1d(self.ticks, other.ticks)
        first, last = max(self.times[0], other.times[0]), min(self.times[-1], other.times[-1])
        times = times[(first <= times) & (times <= last)]
        gaps = other.in_space(times) - self.in_space(times)
        mine, theirs = self.leg_numbers(times[:-1]), other.leg_numbers(times[:-1])
        steps = np.diff(gaps, axis=0)
        a, b = (steps**2).sum(axis=1), (steps * gaps[:-1]).sum(axis=1)
        nearest = np.clip(-b / np.where(a > 0, a, 1), 0, 1)
        least = np.linalg.norm(gaps[:-1] + nearest[:, None] * steps, axis=1)
        are_heard = ~self.arrays[3][mine] & ~other.arrays[3][theirs]
        pieces = []
        for i in np.flatnonzero(are_heard & (least <= within)).tolist():
            legs = self.legs[mine[i]], other.legs[theirs[i]]
            root = math.sqrt(max(b[i] ** 2 - a[i] * (gaps[i] @ gaps[i] - within**2), 0))
            ends = (max((-b[i] - root) / a[i], 0), min((root - b[i]) / a[i], 1)) if a[i] else (0, 1)
            start, end, when = (
                times[i] + s * (times[i + 1] - times[i]) for s in (*ends, nearest[i])
            )
            pieces.append((start, end, least[i], when, legs))
        for start, end, group in joined(pieces):
            closest, when = min(piece[2:4] for piece in group)
            unstopped = [leg for piece in group for leg in piece[4] if not leg.is_stopped]
            if moving and not unstopped:
                continue
            is_open = self.ends_at(end) or other.ends_at(end)
            is_open |= moving and all(leg.is_undecided for leg in unstopped)
            yield interval(start, end, closest=closest, closest_time=when, open=is_open)

    def lines(self, tolerance=None):
        """The fixes that are kept of each run between silences."""
        cuts = [0, *(n + 1 for n, leg in enumerate(self.legs) if leg.is_silent), len(self.fixes)]
        runs = [self.fixes[start:end] for start, end in pairwise(cuts)]
        return runs if tolerance is None else [self.simplified(run, tolerance) for run in runs]

    def simplified(self, fixes, tolerance):
        def fits(first, last):
            return last - first <= 64 and all(
                self.space.length(fix.place, self.between(fixes[first], fixes[last], fix.time))
                <= tolerance
                for fix in fixes[first + 1 : last]
            )

        kept = [0]
        for last in range(1, len(fixes)):
            if not fits(kept[-1], last):
                kept.append(last - 1)
        return [fixes[number] for number in sorted({*kept, len(fixes) - 1})]


SUMS = (
    "distance",
    "moving_time",
    "stopped_distance",
    "stopped_time",
    "silent_distance",
    "silent_time",
    "spikes",
)


class Fleet:
    """Of records (id, time, x, y), in the order of the log."""

    def __init__(self, space, records, **rules):
        fixes = defaultdict(list)
        for id, *fix in records:
            fixes[id].append(Fix(*fix))
        self.space = space
        self.tracks = {id: Track(space, fixes[id], **rules) for id in sorted(fixes)}

    def rows(self, rows_of):
        return [{"feature": id, **row} for id, each in self.tracks.items() for row in rows_of(each)]

    def stops(self):
        return self.rows(Track.stops)

    def trips(self):
        return self.rows(Track.trips)

    def distance(self, *span):
        return self.rows(lambda track: [track.distance(*span)])

    def visits(self, zones):
        return self.rows(lambda track: track.visits(zones))

    def encounters(self, within, others=None, moving=False):
        own = self.tracks.items()
        pairs = product(own, others.tracks.items()) if others else combinations(own, 2)
        return [
            {"feature": id, "other": other_id, **row}
            for (id, track), (other_id, other) in pairs
            for row in track.encounters(other, within, moving)
        ]
