"""Answers questions with PyMEOS, from JSON to JSON. It has a process of its own, since it brings
its own PROJ and GEOS, and points the environment at them."""

import json
import sys
from datetime import UTC, datetime, timedelta

from pymeos import TGeogPointSeqSet, TGeomPointSeqSet, TsTzSpan, pymeos_initialize


def moment(milliseconds):
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)


def span(start, end):
    """From text, since PyMEOS cuts a `datetime` to the second."""
    return TsTzSpan(f"[{moment(start)}, {moment(end)}]")


def answer(is_local, tracks, positions, meetings):
    """A track is its runs of fixes between silences."""

    def text(run):
        return "[" + ", ".join(f"POINT({x!r} {y!r})@{moment(time)}" for time, x, y in run) + "]"

    def position(id, time):
        found = tracks[id].at(span(time, time))
        return found and found.start_value().coords[0]

    def closest(id, other, start, end):
        one, another = (tracks[each].at(span(start, end)) for each in (id, other))
        return one.nearest_approach_distance(another)

    kind = TGeomPointSeqSet if is_local else TGeogPointSeqSet
    tracks = {id: kind("{" + ", ".join(map(text, runs)) + "}") for id, runs in tracks.items()}
    return [position(*each) for each in positions], [closest(*each) for each in meetings]


if __name__ == "__main__":
    pymeos_initialize("UTC")
    json.dump(answer(**json.load(sys.stdin)), sys.stdout)
