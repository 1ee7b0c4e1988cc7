"""Runs one part of the benchmark. Each line printed is a row of the report, and the figures of
every contender go to standard error."""

import math
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import geowake
import pyarrow.csv
from feeds import REAL_FEEDS, SHARED, Feed
from fleets import write_fleet
from ours import Asker, command, folder_bytes, ingest
from questions import Job, Question, Quiz

FULL_SIZE = 5_000_000
MOST_LOADS, SECONDS_OF_LOADS = 3, 10
LOAD, BYTES = "load a CSV until indexed", "bytes a fix"
TIMED_JOBS = [job for job in Job if job != Job.EVERYTHING]
TARGETS = {
    Job.NUMBER_COUNT.value: 1,
    Job.TEXT_COUNT.value: 1,
    Job.GROUPS.value: 2,
    Job.RECENT_BOX.value: 10,
    Job.STATE.value: 1,
    BYTES: 1.5,
    LOAD: 1,
}
# How much more of a thing still counts as the same.
SAME = 1 / 1.3
UNIQUE_LOAD_MEGABYTES, UNIQUE_FIRST_ROW_MEGABYTES = 400, 80

Figures = dict[str, float]


def report(name: str, unit: str, ours: float, peer: tuple[str, float], target: float) -> None:
    print(name, unit, peer[0], ours, peer[1], target, sep="\t", flush=True)


def unit_of(measure: str) -> str:
    return {LOAD: "s", BYTES: "bytes"}.get(measure, "ms")


def note(who: str, figures: Figures) -> Figures:
    listed = "; ".join(f"{name} {value:.4g} {unit_of(name)}" for name, value in figures.items())
    print(f"  {who}: {listed}", file=sys.stderr)
    return figures


def best_load(load: Callable[[], float], unload: Callable[[], None]) -> float:
    times = [load()]
    while len(times) < MOST_LOADS and sum(times) < SECONDS_OF_LOADS:
        unload()
        times.append(load())
    return min(times)


def ask_geowake(data: Path, quiz: Quiz) -> Figures:
    with geowake.Store(data, brokers="", kafka_config="") as store:
        asker = Asker(store, quiz.feed)
        figures = {
            job.value: quiz.mean_ms("Geowake", job, asker.ask, asker.as_rows) for job in TIMED_JOBS
        }
        everything = Question(Job.EVERYTHING)
        quiz.check("Geowake", everything, asker.as_rows(everything.job, asker.ask(everything)))
    return figures


def try_geowake(quiz: Quiz, work: Path) -> Figures:
    data = work / "geowake"
    seconds = best_load(lambda: ingest(data, quiz.feed.path).seconds, lambda: shutil.rmtree(data))
    figures = {LOAD: seconds, BYTES: folder_bytes(data) / len(quiz.feed.rows)}
    return note("Geowake", ask_geowake(data, quiz) | figures)


def try_peers(quiz: Quiz, work: Path) -> dict[str, Figures]:
    from peers import PEERS, Layout, Peer  # Geowake alone needs no ClickHouse.

    def measure(who: str, peer: Peer) -> Figures:
        def load() -> float:
            start = time.perf_counter()
            peer.load()
            return time.perf_counter() - start

        figures = {LOAD: best_load(load, peer.unload), BYTES: peer.settle() / len(quiz.feed.rows)}
        for job in filter(peer.layout.suits, TIMED_JOBS):
            figures[job.value] = quiz.mean_ms(who, job, peer.ask)
        everything = Question(Job.EVERYTHING)
        quiz.check(who, everything, peer.ask(everything))
        peer.close()
        return note(who, figures)

    results = {}
    for make in PEERS:
        for layout in Layout:
            who = f"{make.name}, {layout.value}"
            with tempfile.TemporaryDirectory(dir=work) as folder:
                results[who] = measure(who, make(quiz.feed, layout, Path(folder)))
    return results


def compare(part: str, quiz: Quiz, work: Path, is_alone: bool, has_targets: bool) -> None:
    ours = try_geowake(quiz, work)
    peers = {} if is_alone else try_peers(quiz, work)
    for measure, figure in ours.items():
        theirs = [(who, figures[measure]) for who, figures in peers.items() if measure in figures]
        best = min(theirs, key=lambda each: each[1], default=("", math.nan))
        target = TARGETS.get(measure, 0) * has_targets
        report(f"{part}: {measure}", unit_of(measure), figure, best, target)


def fleet_feed(path: Path) -> Feed:
    return Feed(path, ("speed", 15), ("status", "waiting"))


def longer_history(size: int, seed: int, work: Path) -> None:
    """The same fleet for ten times as long; and its first tenth once more, sorted by vehicle."""

    def measure(name: str, fixes: int) -> dict[tuple[str, str], float]:
        run = ingest(work / name, file)
        return {
            ("load, a fix", "us"): run.seconds * 1e6 / fixes,
            ("memory to load", "MB"): run.peak_megabytes,
            (BYTES, "bytes"): folder_bytes(work / name) / fixes,
        }

    def ask(name: str) -> dict[tuple[str, str], float]:
        with geowake.Store(work / name, brokers="", kafka_config="") as store:
            asker = Asker(store, quiz.feed)
            return {
                (job.value, "ms"): quiz.mean_ms(name, job, asker.ask, asker.as_rows)
                for job in (Job.RECENT_BOX, Job.STATE, Job.BOX, Job.TRACK)
            }

    file, fixes = work / "fleet.csv", size * 2 // 5
    write_fleet(file, 5_000, fixes, seed)
    quiz = Quiz(fleet_feed(file), seed)
    plain = measure("plain", fixes) | ask("plain")
    pyarrow.csv.write_csv(pyarrow.csv.read_csv(file).sort_by("vehicle"), file)
    by_vehicle = measure("sorted", fixes) | ask("sorted")
    write_fleet(file, 5_000, 10 * fixes, seed)
    longer = measure("longer", 10 * fixes) | ask("longer")
    for remark, figures, target in (("10x as long", longer, SAME), ("by vehicle", by_vehicle, 0)):
        for (name, unit), figure in figures.items():
            peer = (f"Geowake, {fixes} fixes", plain[name, unit])
            report(f"{remark}: {name}", unit, figure, peer, target * (size >= FULL_SIZE))


def unique_ids(size: int, seed: int, work: Path) -> None:
    """Ids that never repeat, as those of events."""

    def measure(ids: int) -> tuple[float, float, float]:
        file, data = work / "unique.csv", work / str(ids)
        write_fleet(file, ids, ids, seed)
        load = ingest(data, file)
        first = command(data, "history", "fixes", "--limit", "1")
        count = command(data, "history", "fixes", "--count")
        if len(first.output.splitlines()) != 2 or int(count.output) != ids:
            sys.exit(f"of {ids} records, the count is {count.output} and the first {first.output}")
        return load.peak_megabytes, folder_bytes(data) / ids, first.peak_megabytes

    ids, is_full = size * 4 // 5, size >= FULL_SIZE
    fewer, (load, size_each, first) = measure(ids // 10), measure(ids)
    name, peer = f"{ids} unique ids", f"Geowake, {ids // 10} ids"
    report(f"{name}: memory to load", "MB", load, (peer, fewer[0]), SAME * is_full)
    report(f"{name}: {BYTES}", "bytes", size_each, (peer, fewer[1]), SAME * is_full)
    report(f"{name}: peak of the load", "MB", load, ("the limit", UNIQUE_LOAD_MEGABYTES), +is_full)
    report(f"{name}: history --limit 1", "MB", first, (peer, fewer[2]), 0)
    limit = ("the limit", UNIQUE_FIRST_ROW_MEGABYTES)
    report(f"{name}: history --limit 1", "MB", first, limit, +is_full)


def main(part: str, work: Path, size: int, seed: int, is_alone: bool) -> None:
    file = work / f"{part}.csv"
    if part == "longer":
        longer_history(size, seed, work)
    elif part == "unique":
        unique_ids(size, seed, work)
    elif part not in REAL_FEEDS:
        write_fleet(file, {"5k": 5_000, "1m": max(size // 5, 1)}[part], size, seed)
        compare(part, Quiz(fleet_feed(file), seed), work, is_alone, size >= FULL_SIZE)
    elif (SHARED / REAL_FEEDS[part].file).exists():
        compare(part, Quiz(REAL_FEEDS[part].convert(file), seed), work, is_alone, True)
    else:
        print(f"  skipped: {SHARED / REAL_FEEDS[part].file} is absent", file=sys.stderr)


if __name__ == "__main__":
    part, work, size, seed, peers = sys.argv[1:]
    main(part, Path(work), int(size), int(seed), peers == "alone")
