"""The jobs in PyMEOS, through its C bindings, which spare it a Python object for each fix."""

import multiprocessing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pymeos_cffi as meos
import shapely
from course import STOP_RADIUS_M, STOP_S, WITHIN_M, Course, Task, metres_a_degree
from fleets import CITIES

EPOCH_S = 946_684_800
# One vehicle in so many is timed.
SHARES = {Task.DISTANCE: 1, Task.TRIPS: 20, Task.VISITS: 20, Task.ENCOUNTERS: 100}


def on_a_plane(places: Any) -> Any:
    """Each city has a plane of its own, in metres, far from the others."""
    lon, order = places[..., 0], np.argsort(CITIES[:, 0])
    city = order[np.searchsorted((CITIES[order[1:], 0] + CITIES[order[:-1], 0]) / 2, lon)]
    return (places - CITIES[city]) * metres_a_degree(CITIES[:, 1])[city] + 1e6 * city[..., None]


class Worker:
    """MEOS is not safe for threads, so each core has a process."""

    own: "Worker"

    def __init__(self, file: Path) -> None:
        meos.meos_initialize("UTC")
        with np.load(file) as arrays:
            self.x, self.y, self.t, self.cuts = (arrays[name] for name in ("x", "y", "t", "cuts"))
            zones = shapely.polygons(arrays["zones"])
        self.zone_tree = shapely.STRtree(zones)
        self.zones = [meos.geom_in(zone.wkt, -1) for zone in zones]
        sides = (
            f.reduceat(v, self.cuts[:-1])
            for f in (np.minimum, np.maximum)
            for v in (self.x, self.y)
        )
        self.boxes = shapely.box(*sides)
        self.track_tree = shapely.STRtree(self.boxes)
        self.tracks = [self.track(vehicle) for vehicle in range(len(self.boxes))]
        Worker.own = self

    def track(self, vehicle: int) -> Any:
        first, end = self.cuts[vehicle : vehicle + 2].tolist()
        x, y, t = (each[first:].ctypes.data for each in (self.x, self.y, self.t))
        linear = meos.InterpolationType.LINEAR
        return meos.tpointseq_make_coords(
            x, y, 0, t, end - first, 0, False, True, True, linear, False
        )

    def distance(self, vehicle: int) -> list[float]:
        return [meos.tpoint_length(self.track(vehicle))]

    def trips(self, vehicle: int) -> list[float]:
        track = self.track(vehicle)
        stops = meos.temporal_stops(
            track, STOP_RADIUS_M, meos.interval_make(0, 0, 0, 0, 0, 0, STOP_S)
        )
        moves = (
            meos.temporal_minus_tstzspanset(track, meos.temporal_time(stops)) if stops else track
        )
        runs, count = meos.temporal_sequences(moves) if moves else ([], 0)
        lengths = [meos.tpoint_length(runs[number]) for number in range(count)]
        return [length for length in lengths if length > STOP_RADIUS_M]

    def visits(self, vehicle: int) -> list[float]:
        track, durations = self.track(vehicle), []
        span = slice(*self.cuts[vehicle : vehicle + 2])
        line = shapely.linestrings(self.x[span], self.y[span])
        for zone in self.zone_tree.query(line, "intersects"):
            inside = meos.tgeo_at_geom(track, self.zones[zone])
            runs, count = meos.temporal_sequences(inside) if inside else ([], 0)
            durations += [meos.temporal_duration(runs[n], True).time / 1e6 for n in range(count)]
        return durations

    def encounters(self, vehicle: int) -> list[float]:
        """The closest approach of each pair. The tracks are made already."""
        others = self.track_tree.query(self.boxes[vehicle], "dwithin", WITHIN_M)
        track = self.tracks[vehicle]
        gaps = (meos.nad_tgeo_tgeo(track, self.tracks[each]) for each in others[others > vehicle])
        return [gap for gap in gaps if gap <= WITHIN_M]


def work(task: Task, vehicle: int) -> Any:
    return getattr(Worker.own, task.value)(vehicle)


class PyMEOS:
    """It stores nothing, so it starts from sorted and projected arrays in memory."""

    name = "PyMEOS"

    def __init__(self, course: Course, folder: Path) -> None:
        vehicle, t, *place = (column.to_numpy() for column in course.fixes.columns)
        x, y = on_a_plane(np.stack(place, -1)).T
        self.vehicles = len(course.ids)
        cuts = np.searchsorted(vehicle, np.arange(self.vehicles + 1))
        file, times = folder / "fixes.npz", (t.astype(np.int64) - EPOCH_S) * 10**6
        np.savez(file, x=x, y=y, t=times, cuts=cuts, zones=on_a_plane(course.zones))
        self.pool = multiprocessing.get_context("spawn").Pool(pa.cpu_count(), Worker, [file])
        self.ask(Task.DISTANCE)  # Waits until the processes have started.

    def share(self, task: Task) -> int:
        return SHARES[task]

    def ask(self, task: Task) -> Any:
        vehicles = range(0, self.vehicles, SHARES[task])
        found = self.pool.starmap(work, [(task, vehicle) for vehicle in vehicles])
        numbers = np.repeat(vehicles, [len(each) for each in found])
        return pa.table({"vehicle": numbers, "value": np.concatenate(found)})

    def close(self) -> None:
        self.pool.close()
        self.pool.join()
