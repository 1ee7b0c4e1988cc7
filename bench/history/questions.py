"""What each contender is asked, and the answers that plain SQL gives on the file's own rows."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from feeds import Feed

BUCKET_MS = 15 * 60_000
CELL_DEGREES = 0.01
SPAN_MS = 10 * 60_000
TRACK_FIXES = 100
SPOTS = 8
LEAST_ROUNDS, MOST_ROUNDS, SECONDS_A_JOB = 3, 20, 1.0
GROUP_COLUMNS = ("start_time", "cell_x", "cell_y", "count", "distinct_fid")


class Job(Enum):
    NUMBER_COUNT = "count, filter on a number"
    TEXT_COUNT = "count, filter on text"
    GROUPS = "groups by 15 minutes and cell"
    RECENT_BOX = "box over ten minutes"
    STATE = "whole state at T"
    BOX = "box at T"
    TRACK = "track of 100"
    EVERYTHING = "every fix"


@dataclass(frozen=True)
class Question:
    """Most are about one fix: its time, a box of about 2 km around it, or its vehicle."""

    job: Job
    at_ms: int = 0
    box: tuple[float, ...] = ()
    vehicle: str = ""
    track_end_ms: int = 0


def best_seconds(work: Callable[[], Any], budget: float, least: int = LEAST_ROUNDS) -> float:
    """What is quick gets more rounds."""
    times: list[float] = []
    while len(times) < least or (len(times) < MOST_ROUNDS and sum(times) < budget):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
        del answer
    return min(times)


class Quiz:
    def __init__(self, feed: Feed, seed: int) -> None:
        self.feed = feed
        self.db = duckdb.connect()
        self.db.register("fixes", feed.rows)
        self.questions = [Question(job) for job in (Job.NUMBER_COUNT, Job.TEXT_COUNT, Job.GROUPS)]
        # One spot in each part of the feed but the first, when few vehicles have been seen.
        places = (np.arange(SPOTS) + 1 + np.random.default_rng(seed).random(SPOTS)) / (SPOTS + 1)
        for number, fix in enumerate(
            feed.rows.take((places * len(feed.rows)).astype(int)).to_pylist()
        ):
            x, y = (math.floor(fix[axis] * 100 + 0.5) for axis in ("lon", "lat"))
            box = ((x - 1) / 100, (y - 1) / 100, (x + 1) / 100, (y + 1) / 100)
            ((end_ms,),) = self.db.execute(
                "SELECT max(time) FROM (FROM fixes WHERE vehicle = ? AND time >= ?"
                f" ORDER BY time LIMIT {TRACK_FIXES})",
                (fix["vehicle"], fix["time"]),
            ).fetchall()
            jobs = [Job.RECENT_BOX, Job.BOX, Job.TRACK] + [Job.STATE] * (number % 4 == 2)
            self.questions += [Question(j, fix["time"], box, fix["vehicle"], end_ms) for j in jobs]
        self.expected = {
            question: self.digest(question.job, self.db.sql(self.sql(question)).to_arrow_table())
            for question in [*self.questions, Question(Job.EVERYTHING)]
        }

    def sql(self, question: Question) -> str:
        at_ms = question.at_ms
        state = f"""FROM fixes SEMI JOIN (SELECT vehicle, max(time) AS time FROM fixes
                    WHERE time <= {at_ms} GROUP BY vehicle) USING (vehicle, time)"""
        in_box = "lon BETWEEN {0!r}e0 AND {2!r}e0 AND lat BETWEEN {1!r}e0 AND {3!r}e0".format
        match question.job:
            case Job.NUMBER_COUNT:
                return "SELECT count(*) FROM fixes WHERE {} > {}".format(*self.feed.number_filter)
            case Job.TEXT_COUNT:
                return "SELECT count(*) FROM fixes WHERE {} = '{}'".format(*self.feed.text_filter)
            case Job.GROUPS:
                return f"""SELECT time // {BUCKET_MS} * {BUCKET_MS}, floor(lon / {CELL_DEGREES}),
                           floor(lat / {CELL_DEGREES}), count(*), count(DISTINCT vehicle)
                           FROM fixes GROUP BY ALL"""
            case Job.RECENT_BOX:
                span = f"time BETWEEN {at_ms - SPAN_MS} AND {at_ms}"
                return f"FROM fixes WHERE {span} AND {in_box(*question.box)}"
            case Job.STATE:
                return state
            case Job.BOX:
                return f"{state} WHERE {in_box(*question.box)}"
            case Job.TRACK:
                span = f"time BETWEEN {at_ms} AND {question.track_end_ms}"
                return f"FROM fixes WHERE vehicle = '{question.vehicle}' AND {span}"
            case Job.EVERYTHING:
                return "FROM fixes"

    def digest(self, job: Job, answer: Any) -> Any:
        """The number of rows, and a hash of every value that their order does not change."""
        if job in (Job.NUMBER_COUNT, Job.TEXT_COUNT, Job.GROUPS):
            kinds = ["BIGINT"] * answer.num_columns
        else:
            kinds = [column.answered for column in self.feed.columns.values()]
        numbered = pa.table(answer.columns, [f"c{place}" for place in range(answer.num_columns)])
        cells = ", ".join(f"c{place}::{kind}" for place, kind in enumerate(kinds))
        return self.db.from_arrow(numbered).aggregate(f"count(*), sum(hash({cells}))").fetchall()[0]

    def check(self, who: str, question: Question, answer: Any) -> None:
        found, expected = self.digest(question.job, answer), self.expected[question]
        if found != expected:
            raise SystemExit(
                f"{who} is wrong about {question} in {self.feed.path.name}:"
                f" (rows, hash) is {found}, expected {expected}"
            )

    def mean_ms(
        self,
        who: str,
        job: Job,
        ask: Callable[[Question], Any],
        as_rows: Callable[[Job, Any], Any] = lambda _, answer: answer,
    ) -> float:
        """Of the best time for each of the job's questions. `as_rows` is not on the clock."""
        asked = [question for question in self.questions if question.job == job]
        seconds = 0.0
        for question in asked:
            self.check(who, question, as_rows(job, ask(question)))
            seconds += best_seconds(partial(ask, question), SECONDS_A_JOB / len(asked))
        return 1000 * seconds / len(asked)
