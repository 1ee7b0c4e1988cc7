"""Compaction drops deletes, of a type or of the catalog, that a reader has yet to see."""

import json
import time
from datetime import UTC, datetime

import pytest
from faults.machines import Listener, compact, run_pipeline
from support.server import Server, wait_until
from support.stopping import stopped


def now():
    time.sleep(0.002)
    return datetime.now(UTC).isoformat()


def without_fillers(ids):
    return [each for each in ids if not each.startswith("filler")]


@pytest.mark.parametrize("partitions", [1, 3])
def test_every_reader_loses_the_features_whose_deletes_have_gone(machine, partitions):
    topic = machine.create("--partitions", partitions)
    machine.write("abcdef")
    stopped_history, running = machine.another(), machine.another()
    assert stopped_history.ids() == run_pipeline(stopped_history) == list("abcdef")
    with Listener(running) as listener:
        machine.write("f", 1)
        listener.hear("f")
        with stopped(listener.process.pid):
            time.sleep(0.5)  # The broker answers the fetch that was under way.
            before = now()
            for name in "abe":
                machine("delete", "cars", name)
            machine.write("ce", 2)
            compact(machine, topic, gone={b"a", b"b"})
        listener.hear("ab", "removed")
        machine.write(["last"])
        listener.wait_until(lambda: "last" in listener.heard())
        listener.hear("ab", "removed")
    present = machine.another().rows("query", "cars", "--sort", "fid")
    assert without_fillers(row["fid"] for row in present) == [*"cdef", "last"]
    for reader in (stopped_history, running):
        assert reader.rows("query", "cars", "--sort", "fid") == present
        assert reader.rows("query", "cars", "--sort", "fid", "--at", "now") == present
        assert "earliest time held" in reader("query", "cars", "--at", before, status=1).stderr
        assert "Kafka" not in reader("verify", "cars").stdout
    assert run_pipeline(stopped_history, "delete") == ["a", "b"]


def test_a_view_that_starts_from_an_old_history_lacks_them_too(machine):
    topic = machine.create()
    machine.write("ab")
    assert machine.ids() == ["a", "b"]
    machine("delete", "cars", "a")
    compact(machine, topic, gone={b"a"})
    with Server(machine) as server:
        features = server.get("/collections/cars/items").json()["features"]
        assert without_fillers(each["id"] for each in features) == ["b"]
    assert without_fillers(machine.ids()) == ["b"]


@pytest.mark.parametrize("options", [(), ("--wire", "geomesa")], ids=["own", "geomesa"])
def test_a_process_that_missed_a_drop_reads_the_catalog_afresh(machine, options):
    catalog = machine.env["GEOWAKE_CATALOG"]
    for name in ("cars", "dropped", "kept"):
        machine("create", name, "--spec", "*geom:Point", *options)
    machine("put", "cars", "old", "POINT (1 1)")
    serving = machine.another()
    with Server(serving) as server:

        def listed():
            return sorted(each["id"] for each in server.get("/collections").json()["collections"])

        def served():
            response = server.session.get(f"{server.url}/collections/cars/items")
            return [each["id"] for each in response.json().get("features", [])]

        assert (listed(), served()) == (["cars", "dropped", "kept"], ["old"])
        with stopped(server.process.pid):
            machine("drop", "dropped", "--yes")
            machine("drop", "cars", "--yes")
            machine("create", "cars", "--spec", "*geom:Point", *options)
            machine("put", "cars", "new", "POINT (1 1)")
            compact(machine, catalog)
        server.session.close()
        wait_until(lambda: listed() == ["cars", "kept"])
        wait_until(lambda: served() == ["new"])
    (copy,) = serving.data.glob("kafka/*/*.catalog")
    entries = map(json.loads, copy.read_text().split("\0")[1::2])
    assert sorted(entry["name"] for entry in entries) == ["cars", "kept"]
