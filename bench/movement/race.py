"""Runs one part of the benchmark. Each line printed is a row of the report, and the figures of
every contender go to standard error."""

import logging
import math
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import geowake
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from compare import FULL_SIZE, SAME, note, report
from course import WITHIN_M, Course, Task, make_zones, write_fleets
from ours import command, ingest
from questions import best_seconds

TARGET, SECONDS_A_JOB = 2, 2.0
# The peers follow simpler rules, and measure on planes.
TOLERANCE = 0.03
LENGTHS = ["distance", "stopped_distance", "silent_distance"]
OPTIONS: dict[Task, dict[str, str]] = {
    Task.DISTANCE: {"columns": f"feature,{','.join(LENGTHS)}"},
    Task.TRIPS: {"columns": "feature,start_time,end_time,distance"},
    Task.VISITS: {"columns": "feature,zone,start_time,duration", "zones": "zones"},
    Task.ENCOUNTERS: {"columns": "feature,other,closest", "within": f"{WITHIN_M}m"},
}


def load(work: Path, fixes: int, seed: int, copies: int = 1) -> Path:
    """So many fixes for each copy of the fleet. Gives the data directory."""
    data = Path(tempfile.mkdtemp(dir=work))
    write_fleets(work / "fleet.csv", fixes, seed, copies)
    ingest(data, work / "fleet.csv")
    shapes = shapely.to_wkt(shapely.polygons(make_zones(seed, copies)), rounding_precision=-1)
    with geowake.Store(data, brokers="", kafka_config="") as store:
        zones = pa.table({"id": np.arange(len(shapes)), "geom": shapes})
        store.write("zones", zones, geometry="geom", time="none")
    return data


def timed(ask: Any) -> tuple[float, Any]:
    """The best time in milliseconds, and an answer. What is slow is done once."""
    answers: dict[int, Any] = {}
    seconds = best_seconds(lambda: answers.update({0: ask()}), SECONDS_A_JOB, least=1)
    return 1000 * seconds, answers[0]


def ask_geowake(data: Path) -> dict[Task, tuple[float, Any]]:
    def ask(task: Task) -> Any:
        return getattr(store["fixes"], task.value)(**OPTIONS[task]).to_arrow()

    with geowake.Store(data, brokers="", kafka_config="") as store:
        return {task: timed(partial(ask, task)) for task in Task}


def as_a_peer(task: Task, rows: Any, course: Course) -> Any:
    """The vehicle's number first, and the value that is compared last."""
    if task == Task.ENCOUNTERS:
        rows = rows.group_by(["feature", "other"]).aggregate([("closest", "min")])
    value = sum(rows[name].to_numpy() for name in LENGTHS) if task == Task.DISTANCE else rows[-1]
    return pa.table({"vehicle": pc.index_in(rows["feature"], course.ids), "value": value})


def check(who: str, task: Task, share: int, theirs: Any, ours: Any) -> None:
    """Compares each vehicle's rows and their sum, so that errors cannot cancel."""

    def by_vehicle(rows: Any, is_sum: bool) -> Any:
        weights = rows[-1].to_numpy() if is_sum else None
        return np.bincount(rows[0].to_numpy(), weights, vehicles)[::share]

    vehicles = 1 + max(rows[0].to_numpy().max(initial=0) for rows in (ours, theirs))
    for what, is_sum in ("rows", False), ("sums", True):
        found, wanted = by_vehicle(theirs, is_sum), by_vehicle(ours, is_sum)
        if np.abs(found - wanted).sum() > TOLERANCE * wanted.sum():
            sys.exit(
                f"{who} and Geowake disagree on the {what} of {task.value}: by"
                f" {np.abs(found - wanted).sum():.0f}, in {found.sum():.0f} and {wanted.sum():.0f}"
            )


def try_peers(course: Course, ours: dict[Task, Any], work: Path) -> dict[str, dict[str, float]]:
    from in_meos import PyMEOS
    from in_sql import ClickHouse, DuckDB  # Geowake alone needs no ClickHouse.

    results = {}
    for make in DuckDB, ClickHouse, PyMEOS:
        with tempfile.TemporaryDirectory(dir=work) as folder:
            peer, figures = make(course, Path(folder)), {}
            for task in Task:
                time, answer = timed(partial(peer.ask, task))
                check(peer.name, task, peer.share(task), answer, ours[task])
                figures[task.value] = time * peer.share(task)
            peer.close()
        results[peer.name] = note(peer.name, figures)
    return results


def beside_peers(size: int, seed: int, work: Path, is_alone: bool) -> None:
    ours = ask_geowake(load(work, size, seed))
    figures = note("Geowake", {task.value: time for task, (time, _) in ours.items()})
    peers = {}
    if not is_alone:
        course = Course.read(work / "fleet.csv", make_zones(seed, 1))
        answers = {task: as_a_peer(task, rows, course) for task, (_, rows) in ours.items()}
        peers = try_peers(course, answers, work)
    for name, figure in figures.items():
        theirs = [(who, each[name]) for who, each in peers.items()]
        best = min(theirs, key=lambda each: each[1], default=("", math.nan))
        report(f"5k: {name}", "ms", figure, best, TARGET * (size >= FULL_SIZE))


def longer_history(size: int, seed: int, work: Path) -> None:
    """The peak memory of each command, when the same fleet goes on for ten times as long."""

    def peak(data: Path, task: Task) -> float:
        options = (f"--{name}={value}" for name, value in OPTIONS[task].items())
        return command(data, task.value, "fixes", *options).peak_megabytes

    fixes = size // 5
    short, long = load(work, fixes, seed), load(work, 10 * fixes, seed)
    for task in Task:
        peer = (f"Geowake, {fixes} fixes", peak(short, task))
        name = f"10x as long: memory of {task.value}"
        report(name, "MB", peak(long, task), peer, SAME * (size >= FULL_SIZE))


def wider_fleet(size: int, seed: int, work: Path) -> None:
    """The time for each fix, with ten times the vehicles and the zones in ten times the cities."""
    fixes = size // 10
    one, ten = (ask_geowake(load(work, fixes, seed, copies)) for copies in (1, 10))
    for task in Task:
        peer = (f"Geowake, {fixes} fixes", 1e6 * one[task][0] / fixes)
        name, figure = f"10x the fleet: {task.value}, a fix", 1e5 * ten[task][0] / fixes
        report(name, "ns", figure, peer, SAME * (size >= FULL_SIZE))


if __name__ == "__main__":
    logging.getLogger("geowake").setLevel(logging.ERROR)  # Each round would tell of its spikes.
    part, work, size, seed, peers = sys.argv[1:]
    run = {"longer": longer_history, "wider": wider_fleet}.get(
        part, partial(beside_peers, is_alone=peers == "alone")
    )
    run(int(size), int(seed), Path(work))
