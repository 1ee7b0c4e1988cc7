"""Buses and one district, for the tests of the programs."""

import json
import subprocess
import threading
from contextlib import contextmanager

BOX = "POLYGON ((0 0, 0.01 0, 0.01 0.01, 0 0.01, 0 0))"
IN, OUT = "POINT (0.005 0.005)", "POINT (0.02 0.005)"
# Two buses that stand 1,670 m apart.
SIDE_BY_SIDE = "id,dtg,lon,lat\n" + "".join(
    f"{bus},2020-06-30T08:0{minute}:00Z,{x},0.005\n"
    for minute, (bus, x) in enumerate([("a", 0.005), ("b", 0.02)] * 2)
)


def create(geowake, *bus_options):
    geowake("create", "districts", "--spec", "name:String,filter:String,*geom:Geometry")
    geowake("put", "districts", "F", BOX)
    spec = "kind:String,dtg:Date,*geom:Point"
    geowake("create", "buses", "--spec", spec, "--time", "dtg", *bus_options)


def fix(geowake, bus, minute, place, *words):
    geowake("put", "buses", bus, place, f"dtg=2020-06-30T08:{minute:02}:00Z", *words)


def brief(line):
    """A GeoJSON event, as `enter a F moved`."""
    event = json.loads(line)["properties"]
    return " ".join(filter(None, (event[key] for key in ("event", "feature", "fence", "reason"))))


def briefs(result):
    return [brief(line) for line in result.stdout.splitlines()]


@contextmanager
def running(geowake, *words):
    """A program that is killed at the end, or if it hangs."""
    with geowake.start(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def hear(process, count=1):
    return [brief(process.stdout.readline()) for _ in range(count)]


def stop(process):
    """Gives the events that had not been read."""
    process.terminate()
    rest = [brief(line) for line in process.stdout]
    assert process.wait() == 0, process.stderr.read()
    return rest
