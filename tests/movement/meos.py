"""Compares positions and closest approaches with those of PyMEOS."""

import json
import subprocess
import sys
from pathlib import Path

from movement.naive import Floor
from movement.rows import among, rows_of

# Not `sys.executable`, which may load a sanitizer.
ASK = [Path(sys.prefix) / "bin" / "python3", Path(__file__).with_name("ask_meos.py")]


def assert_meos_agrees(fixes, fleet, times, metres):
    """PyMEOS knows no spikes or silences, so `fleet` takes those out for it."""
    ids = list(fleet.tracks)
    places = {
        (row["fid"], time): row["geom"][0]
        for time in times
        for row in rows_of(fixes.query(id=ids, at=time, interpolate=True, columns="geom"))
    }
    meetings = among(rows_of(fixes.encounters(within="50m")), fleet)
    assert len(places) > 30 and len(meetings) > 30
    question = {
        "is_local": isinstance(fleet.space, Floor),
        "tracks": {id: track.lines() for id, track in fleet.tracks.items()},
        "positions": [(id, time) for id in ids for time in times],
        "meetings": [
            [row[name] for name in ("feature", "other", "start_time", "end_time")]
            for row in meetings
        ],
    }
    answer = subprocess.check_output(ASK, input=json.dumps(question), text=True)
    their_places, their_closest = json.loads(answer)
    for key, place in zip(question["positions"], their_places, strict=True):
        assert fleet.space.length(places[key], place) <= metres if place else key not in places, key
    for row, closest in zip(meetings, their_closest, strict=True):
        assert abs(row["closest"] - closest) <= metres, (row, closest)
