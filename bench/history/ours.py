"""Geowake as a user meets it: the command loads a file, and the Python package asks."""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geowake
import numpy as np
import pyarrow as pa
from feeds import Feed, times_as_milliseconds
from questions import BUCKET_MS, CELL_DEGREES, GROUP_COLUMNS, SPAN_MS, Job, Question

LONGEST_TAIL = 4096
WKB_POINT = np.dtype([("head", "V5"), ("lon", "<f8"), ("lat", "<f8")])


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    peak_megabytes: float


def command(data: Path, *words: str | Path) -> Run:
    """Under `time`, since a child of this process would count this one's memory as its own."""
    program = [os.environ["GEOWAKE_PROGRAM"], *words, "--data", data, "--brokers", ""]
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%M", "-o", peak.name, *program], capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"geowake {words[0]} failed: {done.stderr}")
        return Run(done.stdout, seconds, int(peak.read()) * 1024 / 1e6)


def ingest(data: Path, file: Path) -> Run:
    """Fails if the indexing is left for later."""
    roles = ("--id", "vehicle", "--time", "time", "--lon", "lon", "--lat", "lat")
    run = command(data, "ingest", "fixes", file, *roles)
    status = command(data, "status", "fixes").output
    counts = dict(re.findall(r"^(\w+): +(\d+)", status, re.MULTILINE))
    if int(counts["unindexed"]) > min(LONGEST_TAIL, int(counts["records"]) // 10):
        sys.exit(f"ingest has left records unindexed:\n{status}")
    return run


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


class Asker:
    def __init__(self, store: geowake.Store, feed: Feed) -> None:
        self.fixes = store["fixes"]
        self.feed = feed
        # The id comes with every answer.
        attributes = [name for name in feed.columns if name not in ("vehicle", "lon", "lat")]
        self.columns = ",".join([*attributes, "geom"])

    def ask(self, question: Question) -> Any:
        fixes: Any = self.fixes  # `count` is an option that the package's types do not list.
        at, columns = question.at_ms, self.columns
        match question.job:
            case Job.NUMBER_COUNT:
                return fixes.history("{} > {}".format(*self.feed.number_filter), count=True)
            case Job.TEXT_COUNT:
                return fixes.history("{} = '{}'".format(*self.feed.text_filter), count=True)
            case Job.GROUPS:
                rows = fixes.history(
                    every=f"{BUCKET_MS}ms",
                    grid=CELL_DEGREES,
                    aggregate="count,distinct(fid)",
                    columns=GROUP_COLUMNS,
                )
            case Job.RECENT_BOX:
                rows = fixes.history(start=at - SPAN_MS, end=at, bbox=question.box, columns=columns)
            case Job.STATE:
                rows = fixes.query(at=at, columns=columns)
            case Job.BOX:
                rows = fixes.query(at=at, bbox=question.box, columns=columns)
            case Job.TRACK:
                rows = fixes.track(question.vehicle, start=at, end=question.track_end_ms)
            case Job.EVERYTHING:
                rows = fixes.history(columns=columns)
        return rows.to_arrow()

    def as_rows(self, job: Job, answer: Any) -> Any:
        """In the columns of the file."""
        if isinstance(answer, int):
            return pa.table({"count": [answer]})
        rows = times_as_milliseconds(answer)
        if job == Job.GROUPS:
            return rows
        wkb = rows["geom"].cast(pa.binary(WKB_POINT.itemsize)).combine_chunks()
        points = np.frombuffer(wkb.buffers()[1] or b"", WKB_POINT, len(wkb))
        renamed = {"vehicle": rows["fid"], "lon": points["lon"].copy(), "lat": points["lat"].copy()}
        return pa.table(
            {name: renamed[name] if name in renamed else rows[name] for name in self.feed.columns}
        )
