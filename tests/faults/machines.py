"""Machines that share a Kafka catalog, and what tests of one type `cars` do on them."""

import csv
import json
import tempfile
import time
from glob import glob
from pathlib import Path

from support.programs import Geowake
from support.server import wait_until
from support.topics import Topics, topic_of

VALUE = b"\x93\x01\x01\x91\x07"  # A car with n = 7.


def with_faketime(**settings):
    """The environment for a program whose clock, but not its deadlines, libfaketime moves."""
    (library,) = glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    monotonic = {"FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0"}
    return {"LD_PRELOAD": library, **monotonic, **settings}


class Machine(Geowake):
    def another(self, **env):
        """One with the same catalog and an empty data directory."""
        return self.twin(GEOWAKE_DATA=tempfile.mkdtemp(dir=self.data.parent), **env)

    def twin(self, **env):
        """The same machine, with more in its environment."""
        twin = Machine(Path(env.get("GEOWAKE_DATA", self.data)))
        twin.env = {**self.env, **env}
        return twin

    def create(self, *options):
        """Gives the topic."""
        self("create", "cars", "--spec", "n:Integer,*geom:Point", *options)
        return topic_of(self, "cars")

    def topics(self):
        return Topics(self.env["GEOWAKE_BROKERS"])

    def configure(self, topic, settings):
        self.topics().alter(topic, settings)

    def write(self, ids, n=0):
        rows = "".join(f"{each},{n},1,2\n" for each in ids)
        self("ingest", "cars", "-", "--id", "id", stdin=f"id,n,lon,lat\n{rows}")

    def rows(self, *words):
        return list(csv.DictReader(self(*words).stdout.splitlines()))

    def ids(self, *options, command="query"):
        return sorted(row["fid"] for row in self.rows(command, "cars", *options))

    def versions(self):
        return self.ids(command="history")


class Follower:
    """A command that goes on until it is killed. Its output is in files."""

    def __init__(self, machine, *words):
        folder = Path(tempfile.mkdtemp(dir=machine.data.parent))
        self.out, self.err = folder / "out", folder / "err"
        with self.out.open("w") as out, self.err.open("w") as err:
            self.process = machine.start(*words, stdout=out, stderr=err)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def wait_until(self, condition):
        def holds():
            assert self.process.poll() is None, self.err.read_text()
            return condition()

        return wait_until(holds)

    def wait_for_notice(self, text):
        self.wait_until(lambda: text in self.err.read_text())

    def lines(self):
        return [json.loads(line) for line in self.out.read_text().split("\n")[:-1]]


class Listener(Follower):
    def __init__(self, machine):
        super().__init__(machine, "listen", "cars", "--format", "geojsonl")
        self.wait_for_notice("Listening")

    def heard(self, event="changed"):
        return sorted(line["id"] for line in self.lines() if line.get("event") == event)

    def hear(self, ids, event="changed"):
        """Waits until it has heard these, and checks that it heard nothing else, nor twice."""
        self.wait_until(lambda: set(self.heard(event)) >= set(ids))
        assert self.heard(event) == sorted(ids)


def named(prefix, count):
    return [f"{prefix}{i:02}" for i in range(count)]


def run_pipeline(machine, event=None, **source):
    """Goes on from where it last stopped. Gives the ids of the changes, or of those events."""
    path = machine.data.with_suffix(".json")
    source = {"type": "cars", "consumer_timeout": "200ms", **source}
    path.write_text(json.dumps({"name": "copy", "source": source, "sinks": [{"file": "-"}]}))
    lines = map(json.loads, machine("run", path).stdout.splitlines())
    return sorted(line["fid"] for line in lines if line.get("event") == event)


def compact(machine, topic, gone=frozenset()):
    """Until the topic has no delete left, nor any of those keys. Only a segment that has rolled is
    compacted, so this writes on."""
    eager = {"segment.ms": "50", "min.cleanable.dirty.ratio": "0.01", "delete.retention.ms": "1"}
    machine.configure(topic, {"cleanup.policy": "compact", **eager})
    topics = machine.topics()

    def is_compact():
        time.sleep(0.2)
        for partition in topics.partitions(topic):
            topics.send(topic, [VALUE], f"filler{partition}", partition)
        return all(value is not None and key not in gone for _, key, value in topics.read(topic))

    wait_until(is_compact)
